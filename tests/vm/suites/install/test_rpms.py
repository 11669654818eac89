# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The RPMs, from `make rpm` to their removal.

They go into the Debian root, whose rpm knows of none of their dependencies.
"""

import pytest

from harness import cm
from harness.host import ROOT, output

from .host import STAYS, STOCK_CM, VERSION
from .root import build_packages

pytestmark = pytest.mark.slow
NAMES = ["ib-cm-dkms", "ibcm", "libibcm-devel", "libibcm1"]
INSTALL = "rpm -U --nodeps /media/*.rpm"
REMOVE = f"rpm -e {' '.join(NAMES)}"


def test_rpmlint_finds_nothing():
    folder = build_packages("rpm")
    assert sorted(output("rpm", "-qp", "--qf", "%{NAME} %{VERSION}\n",
                         *folder.glob("*.rpm")).splitlines()
                  ) == [f"{name} {VERSION}" for name in NAMES]
    assert "5 packages and 0 specfiles checked; 0 errors, 0 warnings" in \
        output("rpmlint", "-c", ROOT / "packaging/rpm/rpmlint.toml",
               *folder.rglob("*.rpm"))


def test_install_use_and_remove(host):
    host.offer("rpm")
    host.act_as_enterprise_linux()
    assert host.reload() == cm.STOCK

    said = host.run(INSTALL)
    assert f"Linux {host.release} uses this CM from the next time" in said
    assert STAYS in said
    cm.prove(host.guest, cm.STOCK)
    assert host.cm_in_initramfs() == ["extra/ib-cm.ko"]
    assert not host.ibcm_in_initramfs()

    host.check_ours_works("/usr/share/doc/libibcm-devel*")
    host.check_policy_loads(f"""
        dracut --force {host.initramfs} {host.release}
        mkdir initramfs
        cpio -i -D initramfs <{host.initramfs}""")

    said = host.run(REMOVE)
    assert f"Linux {host.release} uses its own CM" in said
    cm.prove(host.guest, cm.OURS)
    assert host.cm_in_initramfs() == [STOCK_CM]
    assert host.traces() == ""
    host.check_stock_works()


def test_headers_may_come_after_their_kernel(sandbox):
    sandbox.offer("rpm")
    sandbox.act_as_enterprise_linux()
    sandbox.run(f"mv {sandbox.modules}/build link")
    missing = f"kernel-devel-{sandbox.release}, are not installed"
    assert sandbox.run(INSTALL).count(missing) == 1

    add = f"/usr/lib/kernel/install.d/45-ib-cm.install add {sandbox.release}"
    assert missing in sandbox.run(add)
    assert sandbox.picked() == STOCK_CM

    sandbox.run(f"mv link {sandbox.modules}/build")
    assert "uses this CM" in sandbox.install_rpm(
        "kernel-devel", "install -D /dev/null usr/src/kernels/any/Makefile")
    assert sandbox.picked() == "extra/ib-cm.ko"
    assert "has this CM already" in sandbox.run(add)


def test_an_upgrade_keeps_the_cm_and_the_rules(sandbox):
    sandbox.offer("rpm")
    sandbox.act_as_enterprise_linux()
    sandbox.run(f"""
        mkdir /etc/ibcm
        echo peer 7 deny >/etc/ibcm/policy.conf
        {INSTALL}
        # What weak-modules does for a later kernel
        mkdir -p /lib/modules/later/weak-updates
        ln -s {sandbox.modules}/extra/* /lib/modules/later/weak-updates""")

    source, = build_packages("rpm").glob("source/*.rpm")
    output("rpmbuild", "--rebuild", "--nodeps", "-D", "dist .next", "-D",
           f"_topdir {sandbox.media}", source)
    sandbox.run("rpm -U --nodeps /media/RPMS/*/*.rpm")
    assert sandbox.picked() == "extra/ib-cm.ko"
    assert sandbox.cm_in_initramfs() == ["extra/ib-cm.ko"]
    assert sandbox.run("cat /etc/ibcm/policy.conf") == "peer 7 deny\n"

    sandbox.run(REMOVE)
    assert sandbox.run("cat /etc/ibcm/policy.conf.rpmsave") == "peer 7 deny\n"
    assert sandbox.run("ls /lib/modules/later/weak-updates") == ""
