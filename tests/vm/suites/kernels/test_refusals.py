# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Kernels that must keep their own CM. No guest is needed."""

import pytest

from harness import kernels
from harness.host import ROOT, output
from harness.plugin import slow

STOCK = "\tdrivers/infiniband/core/ib_cm\t"


def obstacle(release, build, root):
    return output(ROOT / "compat/check-host", release, build, root)


@pytest.mark.parametrize("name", ["6.1", "6.12", *slow("7.3")])
def test_debians_kernels_are_served(name):
    kernel = kernels.get(name)
    assert obstacle(kernel.release, kernel.headers, kernel.root) == ""


@pytest.mark.parametrize("release, old, new, message", [
    ("5.15.0-9", "", "", "older than Linux 6.1"),
    ("6.1.0-9", STOCK, "\tvmlinux\t", "has its CM built in"),
    ("6.1.0-9", "ib_create_cm_id", "other", "has no InfiniBand support"),
    ("10.0.0", "ib_cm_notify", "ib_cm_novelty", "ours lacks: ib_cm_novelty")],
    ids=["old", "built-in", "without-rdma", "new-export"])
def test_the_obstacle_is_named(tmp_path, release, old, new, message):
    symbols = (kernels.get("6.1").headers / "Module.symvers").read_text()
    (tmp_path / "Module.symvers").write_text(symbols.replace(old, new))
    assert message in obstacle(release, tmp_path, tmp_path)
