# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's SRP, iSER and NFS carry data between two guests."""

import pytest

from harness import cm

from . import iser, nfs, srp
from .pairings import between_guests

BLOCKS = "bs=256K count=4 status=none"


@pytest.fixture(scope="module", ids="-to-".join,
                params=between_guests(("ours-6.1", "ours-6.12")))
def ends(request):
    return request.param


def write_random(guest, file, flags=""):
    """Return the checksum of what was written."""
    return guest.run(f"""
        dd if=/dev/urandom of=blocks iflag=fullblock {BLOCKS}
        dd if=blocks of={file} conv=notrunc,nocreat {BLOCKS} {flags}
        md5sum <blocks""")


def checksum(guest, file, flags=""):
    return guest.run(f"dd if={file} {BLOCKS} {flags} | md5sum")


def connections(guest):
    """The rdma_cm ids that do not listen."""
    return [line for line in guest.run("rdma resource show cm_id").splitlines()
            if "state LISTEN" not in line]


def dreps_received(*guests):
    return sum(cm.counters(guest)["cm_rx_msgs/drep"] for guest in guests)


@pytest.mark.parametrize("protocol", [srp, iser, nfs],
                         ids=["srp", "iser", "nfs"])
def test_data_both_ways(client, server, protocol):
    stored = protocol.export(server, client)
    remote = protocol.connect(client, server)
    connected = connections(client)
    assert any("state CONNECT" in line for line in connected)

    # Direct, so that the client's cache takes no part.
    written = write_random(client, remote, "oflag=direct")
    assert checksum(server, stored) == written
    written = write_random(server, stored)
    assert checksum(client, remote, "iflag=direct") == written
    # Each of them would hide a broken connection by making another.
    assert connections(client) == connected

    before = dreps_received(client, server)
    protocol.disconnect(client)
    # An iSER target disconnects too, so either end may be the one answered.
    client.wait_until(lambda: dreps_received(client, server) > before,
                      "a DREP")
    for guest in client, server:
        guest.wait_until(lambda: not connections(guest), "its ids to go")
    protocol.unexport(server)
