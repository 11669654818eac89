# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""iSER: open-iscsi has ib_iser log in to ib_isert."""

import functools
from shlex import quote

from harness import roce
from harness.apt import Archive
from harness.host import cached

from . import scsi

PORT = 3260
IQN = "iqn.2014-08.org.example:disk"
INITIATOR = "iqn.2014-08.org.example:client"
GROUP = f"{scsi.TARGET}/iscsi/{IQN}/tpgt_1"


@functools.cache
def _open_iscsi():
    """Unpacked, since installing it would start its daemon on the host."""
    return cached("open-iscsi", lambda folder: Archive().unpack(
        folder, "open-iscsi", "libopeniscsiusr", "libisns0"))


def _with_open_iscsi(script):
    """Its programs keep their records in /etc, which a guest cannot write."""
    tools = quote(str(_open_iscsi()))
    return "unshare --mount sh -ec " + quote(f"""
        mount --bind iscsi-etc /etc
        export PATH={tools}/sbin:$PATH
        export LD_LIBRARY_PATH={tools}/usr/lib/x86_64-linux-gnu
        {script}""")


def export(server, client):
    """Return the name of the server's file that holds the data."""
    portal = f"{GROUP}/np/{roce.ipv4(server)}:{PORT}"
    digest = "" if server.kernel.name == "7.3" else "crc32c_generic"
    server.run(f"[ -e /sys/module/ib_isert ] || modprobe -a {digest} ib_isert")
    scsi.add_lun(server, GROUP, INITIATOR)
    server.run(f"""
        echo 0 >{GROUP}/attrib/authentication
        mkdir {portal}
        echo 1 >{portal}/iser""")
    return scsi.BACKING_FILE


def unexport(server):
    server.run(f"rmdir {GROUP}/np/*")
    scsi.remove_lun(server, GROUP)


def connect(client, server):
    """Return the name of the client's new disk."""
    # The timeouts are long, for a host that is busy.
    client.run(f"""
        [ -e /sys/module/ib_iser ] || modprobe ib_iser
        mkdir -p iscsi-etc/iscsi /run/lock
        cp /etc/passwd iscsi-etc
        cd iscsi-etc/iscsi
        echo InitiatorName={INITIATOR} >initiatorname.iscsi
        printf 'node.conn[0].timeo.%s_timeout = 120\\n' \\
            login logout noop_out >iscsid.conf""")
    client.start(_with_open_iscsi("exec iscsid --foreground"))
    client.run(_with_open_iscsi(f"""
        until grep -q @ISCSIADM /proc/net/unix; do sleep 0.1; done
        iscsiadm -m node -T {IQN} -p {roce.ipv4(server)}:{PORT} -I iser -o new
        iscsiadm -m node -T {IQN} --login"""))
    return scsi.wait_for_disk(client)


def disconnect(client):
    client.run(_with_open_iscsi(f"iscsiadm -m node -T {IQN} --logout"))
    client.run("rm -r iscsi-etc")
