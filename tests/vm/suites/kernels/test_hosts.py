# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which hosts are served, and with which RDMA stack. No guest is needed."""

import os
import shutil
import subprocess

import pytest

from harness import build, kernels
from harness.host import ROOT, output
from harness.plugin import slow

from ..roce.test_drop_in import small_root

STOCK = "\tdrivers/infiniband/core/ib_cm\t"
CORE = "kernel/drivers/infiniband/core"


def ask(script, *arguments):
    return output(ROOT / "compat" / script, *arguments).strip()


@pytest.mark.parametrize("name", ["6.1", "6.12", *slow("5.10", "7.3")])
def test_debians_kernels_are_served(name):
    kernel = kernels.get(name)
    assert ask("check-host", kernel.release, kernel.headers, kernel.root) == ""


@pytest.mark.parametrize("old, new, message", [
    (STOCK, "\tvmlinux\t", "has its CM built in"),
    ("ib_create_cm_id", "other", "has no InfiniBand support"),
    ("ib_cm_notify", "ib_cm_novelty", "ours lacks: ib_cm_novelty")],
    ids=["built-in", "without-rdma", "new-export"])
def test_the_obstacle_is_named(tmp_path, old, new, message):
    symbols = (kernels.get("6.1").headers / "Module.symvers").read_text()
    (tmp_path / "Module.symvers").write_text(symbols.replace(old, new))
    assert message in ask("check-host", "6.1.0-9", tmp_path, tmp_path)


def root_with_ofed(root, release, place):
    """Its ib_core is in that place, and was built for Debian's 6.1."""
    kernel = kernels.get("6.1")
    folder = root / "lib/modules" / release / place
    folder.mkdir(parents=True)
    shutil.copy(kernel.root / "lib/modules" / kernel.release / CORE /
                "ib_core.ko", folder)
    output("depmod", "-b", root, release)


@pytest.mark.parametrize("release, place, headers", [
    ("{}", "updates/dkms", "x86_64/{}"),
    ("{}", "extra/mlnx-ofa_kernel", "{}"),
    ("{}", "updates", "default"),
    ("6.1.0-999-amd64", "weak-updates/mlnx-ofa_kernel", "x86_64/{}")])
def test_ofeds_headers_are_found(tmp_path, release, place, headers):
    kernel = kernels.get("6.1")
    release = release.format(kernel.release)
    root_with_ofed(tmp_path, release, place)
    host = release, kernel.headers, tmp_path
    assert "vendor's own ib_core, whose headers" in ask("check-host", *host)

    folder = tmp_path / "usr/src/ofa_kernel" / headers.format(kernel.release)
    folder.mkdir(parents=True)
    shutil.copy(kernel.headers / "Module.symvers", folder)
    (folder / "configure.mk.kernel").write_text(f"KVERSION={kernel.release}\n")
    assert ask("rdma-stack", release, tmp_path) == str(folder)
    assert ask("check-host", *host) == ""


@pytest.mark.parametrize("place, built_for, served", [
    ("updates", "5.10.0-9", False), (CORE, "{}", True)],
    ids=["of-another-kernel", "not-loaded"])
def test_ofeds_headers_are_passed_over(tmp_path, place, built_for, served):
    kernel = kernels.get("6.1")
    root_with_ofed(tmp_path, kernel.release, place)
    folder = tmp_path / "usr/src/ofa_kernel/default"
    folder.mkdir(parents=True)
    shutil.copy(kernel.headers / "Module.symvers", folder)
    (folder / "configure.mk.kernel").write_text(
        f"KVERSION={built_for.format(kernel.release)}\n")
    assert ask("rdma-stack", kernel.release, tmp_path) != str(folder)
    assert served == (
        ask("check-host", kernel.release, kernel.headers, tmp_path) == "")


def test_installed_consumers_of_another_stack_are_noticed(tmp_path):
    kernel = kernels.get("6.12")
    small_root(kernel, tmp_path)
    output("depmod", "-b", tmp_path, kernel.release)

    def misfit(built):
        return ask("check-consumers", kernel.release, built / "Module.symvers",
                   built / "ib_cm.ko", tmp_path)
    assert misfit(build.product(kernel)) == ""
    assert "rdma_cm.ko.xz needs " in misfit(build.product(kernels.get("6.1")))


def test_the_demo_says_that_it_needs_x86(tmp_path):
    (tmp_path / "dpkg").write_text("#!/bin/sh\necho arm64\n")
    (tmp_path / "dpkg").chmod(0o755)
    demo = subprocess.run(
        ["make", "-C", ROOT, "demo"], capture_output=True, text=True,
        env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert demo.returncode and "need an x86-64 host" in demo.stderr
