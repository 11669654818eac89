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


def stand_in(folder, program, script):
    """Returns an environment in which the script plays that program."""
    (folder / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / program).chmod(0o755)
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}


@pytest.mark.parametrize("version, trusted", [
    ("#define RHEL_MAJOR 9", True), ("#define LINUX_VERSION_CODE 1", False)])
def test_only_enterprise_linux_trusts_platform_keys(tmp_path, version,
                                                    trusted):
    (tmp_path / ".config").write_text("CONFIG_MODULE_SIG_FORCE=y\n")
    header = tmp_path / "include/generated/uapi/linux/version.h"
    header.parent.mkdir(parents=True)
    header.write_text(version)
    stand_in(tmp_path, "openssl", "echo Identifier; echo 12:AB")
    said = subprocess.check_output(
        [ROOT / "compat/check-signature", tmp_path, "mok.pub"], text=True,
        env=stand_in(tmp_path, "keyctl",
                     '[ "$2" = %:.platform ] && echo "DKMS: 12ab"'))
    assert said == "" if trusted else "does not trust mok.pub" in said


def test_a_kernel_rebuilt_under_its_name_is_noticed(tmp_path):
    release = kernels.get("6.1").release
    root_with_ofed(tmp_path, release, CORE)
    core_id = ROOT / "packaging/modules/core-id", release, tmp_path
    before = output(*core_id)
    with open(tmp_path / "lib/modules" / release / CORE / "ib_core.ko",
              "ab") as core:
        core.write(b"\0")
    assert output(*core_id) != before


def test_uninstall_without_hooks_leaves_the_root_alone(tmp_path):
    names = {"ib-cm", "90ib-cm", "ibcm", "90ibcm"}
    for name in names:
        (tmp_path / name).touch()
    for folder in "packaging", "tools":
        output("make", "-C", ROOT / folder, "uninstall", "HOOKDIR=",
               "DRACUTDIR=", f"DESTDIR={tmp_path}")
    assert set(os.listdir(tmp_path)) == names


def test_the_demo_says_that_it_needs_x86(tmp_path):
    demo = subprocess.run(
        ["make", "-C", ROOT, "demo"], capture_output=True, text=True,
        env=stand_in(tmp_path, "dpkg", "echo arm64"))
    assert demo.returncode and "need an x86-64 host" in demo.stderr
