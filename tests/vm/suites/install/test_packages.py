# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The Debian packages, from `make deb` to their removal."""

import pytest

from harness import cm
from harness.host import output

from .host import STAYS, STOCK_CM, VERSION
from .root import build_packages


def test_lintian_finds_nothing():
    folder = build_packages("deb")
    changes, = folder.glob("*.changes")
    assert sorted(deb.name.split("_")[:2] for deb in folder.glob("*.deb")
                  ) == [[name, VERSION] for name in
                        ("ib-cm-dkms", "ibcm", "libibcm-dev", "libibcm1")]
    assert output("lintian", "--fail-on=error,warning", changes) == ""


def install_under_a_listener(host):
    assert host.reload() == cm.STOCK
    connect = host.serve()
    said = host.run("apt-get -y install /media/*.deb")
    assert f"Linux {host.release} uses this CM from the next time" in said
    assert STAYS in said
    cm.prove(host.guest, cm.STOCK)
    connect()
    assert "(stock) ib_cm is loaded" in host.fail("ibcm")
    assert host.cm_in_initramfs() == ["updates/dkms/ib-cm.ko"]
    assert not host.ibcm_in_initramfs()
    assert "DKMS" in host.run("modinfo -F signer ib_cm")
    host.run(f"grep ib_cm_listen_match /var/lib/dkms/ib-cm/"
             f"kernel-{host.release}-*/Module.symvers")


def add_kernels_that_we_cannot_serve(host):
    """Each must still install, or it would get no initramfs."""
    def add(release, script=""):
        said = host.run(f"""
            mkdir -p /lib/modules/{release}/build
            cd /lib/modules/{release}/build
            cp {host.modules}/build/Module.symvers .
            echo '$(error This kernel cannot build)' >Makefile
            mkdir include
            {script}
            run-parts --regex=^dkms --arg={release} /etc/kernel/postinst.d
            [ ! -e ../updates/dkms ]""")
        assert f"Linux {release} keeps its own CM" in said
        return said

    host.add_vendor_core("6.1.0-vendor")
    assert "a vendor's own ib_core" in add("6.1.0-vendor")
    assert "are not installed" in add("6.1.0-bare", "rm -r Makefile include")
    assert "make.log" in add("99.0.0-future")


def remove_under_a_listener(host):
    connect = host.serve()
    said = host.run("apt-get -y purge ib-cm-dkms ibcm libibcm-dev libibcm1")
    assert f"Linux {host.release} uses its own CM" in said
    assert STAYS in said
    cm.prove(host.guest, cm.OURS)
    connect()
    assert host.cm_in_initramfs() == [STOCK_CM]
    assert host.traces() == ""


@pytest.mark.slow
def test_install_use_and_remove(host):
    host.offer("deb")
    install_under_a_listener(host)
    host.check_ours_works("/usr/share/doc/libibcm-dev/examples")
    host.check_policy_loads(
        f"update-initramfs -u; unmkinitramfs {host.initramfs} initramfs")
    add_kernels_that_we_cannot_serve(host)
    remove_under_a_listener(host)
    host.check_stock_works()
