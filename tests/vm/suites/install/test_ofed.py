# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""OFED comes, changes and goes, and the host always has a CM that loads."""

import re

import pytest

from harness import cm, roce
from harness.apt import Archive
from harness.host import cached
from harness.qemu import Options

from . import ofed, root
from .host import CLONE, STOCK_CM, VERSION, Host

pytestmark = pytest.mark.slow
USES_OURS = "uses this CM from the next time"
INSTALL_DEB = "dpkg -i /media/ib-cm-dkms_*.deb"


def misfits(host):
    """The RDMA modules that would be refused for a symbol's version"""
    said = host.run(f"""
        grep -w vmlinux {host.modules}/build/Module.symvers >symbols
        depmod -n -e -E symbols {host.release} >/dev/null""")
    return set(re.findall(r"/((?:ib|rdma)[-\w]*)\.ko (?:disagr|needs)", said))


def expect(host, file):
    assert host.picked() == file
    assert not misfits(host)
    assert host.cm_in_initramfs() == [file]


def trixies_dkms():
    def fill(folder):
        with Archive.of("trixie") as archive:
            archive.unpack(folder, "dkms")
    return cached("dkms-trixie", fill) / "usr/sbin/dkms"


@pytest.mark.parametrize("dkms", ["bookworm", "trixie"])
def test_beside_its_dkms_deb(sandbox, dkms):
    """From 3.1 on, DKMS moves away every module that it replaces."""
    ours, theirs = "updates/dkms/ib-cm.ko", "updates/dkms/ib_cm.ko"
    if dkms == "trixie":
        (sandbox.folder / "usr/sbin/dkms").write_bytes(
            trixies_dkms().read_bytes())
    sandbox.offer("deb")
    sandbox.run(INSTALL_DEB)
    sandbox.run(f"ls {sandbox.modules}/{STOCK_CM}")

    for version in 1, 2:
        assert USES_OURS in ofed.install_dkms_deb(sandbox, version)
        expect(sandbox, ours)

    sandbox.run("dpkg -r ib-cm-dkms")
    expect(sandbox, theirs)
    sandbox.run(INSTALL_DEB)
    expect(sandbox, ours)
    assert "ib-cm:" not in sandbox.install_deb("other", "mkdir -p usr/src/it")

    assert USES_OURS in sandbox.run("dpkg -P mlnx-ofed-kernel-dkms")
    expect(sandbox, ours)
    sandbox.run("dpkg -P ib-cm-dkms")
    expect(sandbox, STOCK_CM)
    assert sandbox.traces() == ""


def test_beside_its_rpms(sandbox):
    ours = "extra/ib-cm.ko"
    theirs = f"weak-updates/mlnx-ofa_kernel/{ofed.CORE}/ib_cm.ko"
    sandbox.offer("rpm")
    sandbox.act_as_enterprise_linux()
    sandbox.run("rpm -i --nodeps /media/ib-cm-dkms-*.rpm")

    said = ofed.install_kmod_rpm(sandbox, 1)
    assert "keeps its own CM: it uses a vendor's own ib_core" in said
    expect(sandbox, theirs)
    assert USES_OURS in ofed.install_devel_rpm(sandbox, 1)
    expect(sandbox, ours)

    # The headers are now those of another version.
    assert "in version 0x" in ofed.install_kmod_rpm(sandbox, 2)
    expect(sandbox, theirs)
    assert USES_OURS in ofed.install_devel_rpm(sandbox, 2)
    expect(sandbox, ours)

    assert USES_OURS in sandbox.run("rpm -e kmod-mlnx-ofa_kernel")
    expect(sandbox, ours)


def test_make_install_beside_it(sandbox):
    make = (f"make -j2 -C {CLONE} KDIR={sandbox.modules}/build "
            "install-modules")
    sandbox.clone(CLONE)
    ofed.install_dkms_deb(sandbox, 1)
    sandbox.run(f"{make}; update-initramfs -u")
    expect(sandbox, "updates/ib_cm/ib-cm.ko")

    ofed.install_dkms_deb(sandbox, 2)
    assert "Install it again" in sandbox.run("update-initramfs -u")
    sandbox.run(f"{make}; update-initramfs -u")
    expect(sandbox, "updates/ib_cm/ib-cm.ko")


def test_dracut_after_a_change_by_hand(sandbox):
    sandbox.offer("rpm")
    sandbox.act_as_enterprise_linux()
    sandbox.run("rpm -i --nodeps /media/ib-cm-dkms-*.rpm")
    ofed.install_by_hand(sandbox, 1)
    assert "ib-cm-fallback/ib_cm.ko" in sandbox.run(f"""
        dracut --force {sandbox.initramfs} {sandbox.release}
        lsinitrd -f usr{sandbox.modules}/modules.dep {sandbox.initramfs}""")


def test_modprobe_after_a_change_by_hand(sandbox, lab):
    sandbox.offer("deb")
    sandbox.run(INSTALL_DEB)
    ofed.install_by_hand(sandbox, 1)
    assert misfits(sandbox) >= {"ib-cm", "rdma_cm"}
    sandbox.run(f"""
        update-initramfs -u
        unmkinitramfs {sandbox.initramfs} initramfs
        cp -a {sandbox.modules} stale
        dpkg-reconfigure ib-cm-dkms
        mv {sandbox.modules} rebuilt
        mv stale {sandbox.modules}""")
    guest = lab.guest(root.KERNEL, None, Options(memory_mb=1024))
    host = Host(guest, sandbox.folder)

    def loads_theirs():
        guest.run("cd /sys/module; [ -e rdma_cm ] && [ ! -e ib_cm/version ]")
        cm.unload(guest)

    host.run("mv /lib/modprobe.d/ib-cm.conf .")
    host.fail("modprobe rdma_cm")
    host.run("rmmod ib_core; mv ib-cm.conf /lib/modprobe.d")

    assert "built for another ib_core" in host.run("modprobe rdma_cm")
    assert f"uses {host.modules}/updates/{ofed.CORE}" in guest.run("dmesg")
    loads_theirs()
    host.modprobe_in_initramfs("rdma_cm")
    loads_theirs()

    host.run(f"rm -r {host.modules}; ln -s ~/rebuilt {host.modules}")
    assert host.run("modprobe rdma_ucm; cat /sys/module/ib_cm/version"
                    ) == f"{VERSION}\n"
    roce.set_up(guest)
    host.serve()()
