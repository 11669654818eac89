# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The probes, and the check of symbol versions. No guest is needed."""

import subprocess

import pytest

from harness import build, kernels
from harness.host import JOBS
from harness.plugin import slow

from .conftest import KERNELS


@pytest.mark.parametrize("name", slow(*KERNELS))
def test_the_build_warns_of_nothing(name):
    assert build.warnings(kernels.get(name)) == ""


def make(name, tree, *arguments):
    return subprocess.run(
        ["make", JOBS, "-C", kernels.get(name).headers, f"M={tree}",
         *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        text=True)


@pytest.fixture
def tree():
    return build.fresh_tree("probes")


def test_answers_are_kept_until_the_kernel_changes(tree):
    answers = tree / "compat/probed/has.h"
    assert "PROBE" in make("6.1", tree, "base/clock.o").stdout
    assert "CM_HAS_CONST_DEVNODE 0" in answers.read_text()
    assert "PROBE" not in make("6.1", tree, "base/clock.o").stdout
    assert "CC [M]" in make("6.12", tree, "base/clock.o").stdout
    assert "CM_HAS_CONST_DEVNODE 1" in answers.read_text()


def test_a_compiler_that_refuses_everything_is_not_believed(tree):
    done = make("6.12", tree, "KCFLAGS=-fno-such-thing", "base/clock.o")
    assert done.returncode and "RDMA headers do not compile" in done.stdout
    assert not (tree / "compat/probed/has.h").exists()


@pytest.mark.parametrize("name", slow("5.10", "6.12"))
def test_a_wrong_symbol_version_fails_the_build(tree, name):
    """As if a new kernel made its versions in a way that we do not know."""
    passing = tree / "compat/stock-symvers"
    passing.unlink()
    passing.write_text("#!/bin/sh\ncat\n")
    passing.chmod(0o755)
    for _ in "first", "second":
        done = make(name, tree, "modules")
        assert done.returncode
        assert "need ib_send_cm_req in version" in done.stdout
    assert not (tree / "ib_cm.ko").exists()
