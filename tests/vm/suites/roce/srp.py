# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""SRP: ib_srp logs in to ib_srpt through rdma_cm."""

from harness import roce

from . import scsi

PORT = 5555
FABRIC = f"{scsi.TARGET}/srpt"


def _gid(guest):
    """SRP names a port after its first GID, whose second half is its GUID."""
    gid = guest.run("cat /sys/class/infiniband/rxe0/ports/1/gids/0")
    return gid.strip().replace(":", "")


def _portal_group(server):
    return f"{FABRIC}/0x{_gid(server)}/tpgt_1"


def export(server, client):
    """Return the name of the server's file that holds the data."""
    server.run("[ -e /sys/module/ib_srpt ] || modprobe ib_srpt")
    scsi.add_lun(server, _portal_group(server), f"0x{_gid(client)[16:]:0>32}")
    server.run(f"echo {PORT} >{FABRIC}/discovery_auth/rdma_cm_port")
    return scsi.BACKING_FILE


def unexport(server):
    server.run(f"echo 0 >{FABRIC}/discovery_auth/rdma_cm_port")
    scsi.remove_lun(server, _portal_group(server))


def connect(client, server):
    """Return the name of the client's new disk."""
    guid = _gid(server)[16:]
    client.run(f"""
        [ -e /sys/module/ib_srp ] || modprobe ib_srp
        echo id_ext={guid},ioc_guid={guid},dest={roce.ipv4(server)}:{PORT} \\
            >/sys/class/infiniband_srp/srp-rxe0-1/add_target""")
    return scsi.wait_for_disk(client)


def disconnect(client):
    client.run("""
        port=$(echo /sys/class/srp_remote_ports/port-*)
        echo 1 >$port/delete
        while [ -e $port ]; do sleep 0.1; done""")
