# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""`make install` and `make uninstall`, from a fresh clone."""

import pytest

from .host import CLONE, Host

FILES = """find /usr/local /lib/modules/*/updates /lib/modules/*/ib* \\
    /lib/*.d /usr/libexec /usr/lib/dracut /etc/initramfs-tools \\
    ! -type d 2>/dev/null | sort"""


@pytest.mark.slow
def test_install_use_and_uninstall(sandbox, guest):
    make = f"make -j2 -C {CLONE} KDIR={sandbox.modules}/build"
    before = sandbox.run(FILES)
    sandbox.clone(CLONE)

    sandbox.add_vendor_core(sandbox.release)
    assert "keeps its own CM: it uses a vendor's own ib_core" in sandbox.run(
        f"! {make} -j1 install")
    sandbox.run(f"rm -r {sandbox.modules}/updates; depmod {sandbox.release}")
    assert sandbox.run(FILES) == before

    sandbox.run(f"""
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Cluster \\
            -keyout key.pem -outform DER -out certificate.der
        {make} install SIGN_KEY=$PWD/key.pem SIGN_CERT=$PWD/certificate.der""")

    host = Host(guest, sandbox.folder)
    assert host.run("modinfo -F signer ib_cm ib_ucm") == "Cluster\nCluster\n"
    host.check_ours_works(f"{CLONE}/examples")

    host.run(f"make -C {CLONE} uninstall")
    assert host.run(FILES) == before
    host.check_stock_works()
