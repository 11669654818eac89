# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A host that loads only signed modules, as under Secure Boot.

Enforcement cannot be turned off again, so this is the suite's last test.
"""

import re

import pytest

from harness import cm

from .host import VERSION

CHECK = f"/usr/src/ib-cm-{VERSION}/compat/check-signature"


@pytest.mark.slow
def test_an_untrusted_key_leaves_stock_in_place(host):
    host.offer("deb")
    host.run("echo integrity >/sys/kernel/security/lockdown")
    said = host.run("dpkg -i /media/ib-cm-dkms_*.deb")
    assert "does not trust /var/lib/dkms/mok.pub" in said
    assert f"Linux {host.release} keeps its own CM" in said
    assert host.reload() == cm.STOCK

    # The refusal was needed.
    host.fail("modprobe -r rdma_ucm; modprobe ib_core; insmod "
              f"/var/lib/dkms/ib-cm/{VERSION}/*/*/module/ib-cm.ko")
    assert "unsigned module loading is restricted" in host.guest.console() or \
        "with unavailable key is rejected" in host.guest.console()

    check = f"{CHECK} {host.modules}/build"
    assert "ours are not signed" in host.run(check)

    # No key can be enrolled here, so one is given a trusted key's identifier.
    trusted = re.search(r": ([0-9a-f]{40})$", host.run(
        "keyctl list %:.builtin_trusted_keys"), re.M)[1]
    assert host.run(f"""
        openssl req -x509 -key /var/lib/dkms/mok.key -subj /CN=T -out twin \\
            -addext subjectKeyIdentifier={trusted}
        {check} twin""") == ""
