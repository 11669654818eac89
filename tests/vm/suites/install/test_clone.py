# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""`make install` and `make uninstall`, from a fresh clone."""

import pytest

from .host import BUILD_FOLDER

MAKE = f"make -j2 -C {BUILD_FOLDER}"
FILES = """find /usr/local /lib/modules/*/updates /lib/modprobe.d \\
    /etc/initramfs-tools ! -type d 2>/dev/null || true"""


@pytest.mark.slow
def test_install_use_and_uninstall(host):
    before = host.run(FILES)
    host.run(f"""
        git config --global safe.directory '*'
        git clone file:///media/ib_cm.git {BUILD_FOLDER}""")

    host.add_vendor_core(host.release)
    assert "keeps its own CM: it uses a vendor's own ib_core" in host.fail(
        f"make -C {BUILD_FOLDER} install")
    host.run(f"rm -r {host.modules}/updates; depmod")
    assert host.run(FILES) == before

    host.run(f"""
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Cluster \\
            -keyout key.pem -outform DER -out certificate.der
        {MAKE} install SIGN_KEY=$PWD/key.pem SIGN_CERT=$PWD/certificate.der""")
    assert host.run("modinfo -F signer ib_cm ib_ucm") == "Cluster\nCluster\n"
    host.check_ours_works(f"{BUILD_FOLDER}/examples")

    host.run(f"{MAKE} uninstall")
    assert host.run(FILES) == before
    host.check_stock_works()
