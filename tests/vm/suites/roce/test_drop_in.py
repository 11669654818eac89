# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Our module takes the place of stock on Debian's own kernels."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import build, cm, kernels
from harness.host import ROOT, locked, output
from harness.plugin import slow

KERNELS = pytest.mark.parametrize("kernel", ["6.12", *slow("6.1", "7.3")])

CONSUMERS = {"rdma_cm", "ib_ipoib", "ib_srp", "ib_srpt"}
FORCED = "F"


def exports(folder):
    """Name: (CRC, kind of export) for each of ib_cm's symbols."""
    rows = map(str.split, (folder / "Module.symvers").read_text().splitlines())
    return {name: (crc, kind) for crc, name, module, kind, *_ in rows
            if Path(module).name == "ib_cm"}


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "7.3"])
def test_exports_have_the_kernels_crcs(kernel):
    kernel = kernels.get(kernel)
    stock, ours = exports(kernel.headers), exports(build.product(kernel))
    assert len(stock) == 16
    assert {name: ours.get(name) for name in stock} == stock


def check_consumers_load(guest):
    guest.run(f"modprobe -a {' '.join(CONSUMERS)}")
    cm.prove(guest, cm.OURS)
    assert CONSUMERS <= set(guest.run("ls /sys/module/ib_cm/holders").split())
    assert FORCED not in guest.run("cat /sys/module/*/taint")
    guest.run("rmmod ib_ipoib ib_srp ib_srpt")


@KERNELS
def test_debians_consumers_load_unforced(ours_on, kernel):
    check_consumers_load(ours_on(kernel))


def small_root(kernel, root):
    """A root with just the RDMA core's modules, on which depmod is quick."""
    modules = Path("lib/modules") / kernel.release
    core = modules / "kernel/drivers/infiniband/core"
    shutil.copytree(kernel.root / core, root / core, copy_function=os.symlink)
    for name in ("order", "builtin", "builtin.modinfo"):
        shutil.copy(kernel.root / modules / f"modules.{name}", root / modules)


def test_a_consumer_builds_against_a_staged_install(tmp_path):
    kernel = kernels.get("6.12")
    tree, stage = build.product(kernel), tmp_path / "stage"
    with locked(tree):
        output("make", "-C", tree, "install", f"KDIR={kernel.headers}",
               f"DESTDIR={os.path.relpath(stage, tree)}")
    assert (stage / "usr/local/bin/ibcm").exists()
    assert (stage / "usr/local/lib/libibcm.so").exists()
    assert not list(stage.glob("lib/modules/*/modules.*"))

    ours = stage / "lib/modules" / kernel.release / "updates/ib_cm"
    example = shutil.copytree(ROOT / "examples/kernel", tmp_path / "example")
    output("make", "-C", kernel.headers, f"M={example}",
           f"KCPPFLAGS=-I{ours}/include",
           f"KBUILD_EXTRA_SYMBOLS={ours}/Module.symvers")
    assert b"depends=ib_cm" in (example / "named_service.ko").read_bytes()


@KERNELS
def test_install_and_uninstall(ours_on, kernel):
    guest = ours_on(kernel)
    root = guest.share / "a root"
    small_root(guest.kernel, root)

    def make_then_modprobe(target):
        """Return what modinfo says of the ib_cm that rdma_cm pulled in."""
        tree = build.product(guest.kernel)
        with locked(tree):
            output("make", "-C", tree, target, f"DESTDIR={root}",
                   f"KDIR={guest.kernel.headers}")
        cm.unload(guest)
        info = guest.run("cd '/run/share/a root'\n"
                         'modprobe -d "$PWD" rdma_cm; modinfo -b . ib_cm')
        return dict(re.findall(r"^(\w+): +(.*)", info, re.M))

    ours = make_then_modprobe("install")
    cm.prove(guest, cm.OURS)
    stock = make_then_modprobe("uninstall")
    cm.prove(guest, cm.STOCK)

    assert "version" in ours and "version" not in stock
    assert ours["description"] != stock["description"]
    assert not list(root.glob("lib/modules/*/updates/*"))
