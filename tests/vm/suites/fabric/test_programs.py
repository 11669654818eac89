# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Programs on the adapters that only the fabric has."""

import pytest

from harness import build, cm, fabric, tool

pytestmark = pytest.mark.slow

B_LID, C_LID = 0x200, 0x300
CLASS_PORT_INFO, PATH_RECORD = 0x01, 0x35
WELL_KNOWN_GID = "fec0::1:200:0:0:2"


def test_ping_from_a_port_that_requires_a_grh(guest):
    cm.load(guest)
    guest.run("modprobe ib_umad")
    tool.install(guest)
    fabric.load(guest, adapters=3)
    fabric.plug(guest, 0, "grh_required")
    gid = guest.run("cat /sys/class/infiniband/ibf1/ports/1/gids/0").strip()
    ping = "ping -c 1 -W 60 dev ibf0/1"
    assert "1 answered" in tool.text(guest, f"{ping} --lid {B_LID} {gid}")

    # The fabric has no subnet manager, so C is made to look like one.
    program = build.program("umad_peer")
    manager = guest.start(f"exec {program} ibf2 {B_LID} {gid}")
    manager.wait_for("started")
    sm_lid = "/sys/class/infiniband/ibf0/ports/1/sm_lid"
    guest.run(f"echo {C_LID:#x} >sm_lid; mount --bind sm_lid {sm_lid}")
    for target in gid, B_LID:
        fabric.start_capture(guest)
        assert "1 answered" in tool.text(guest, f"{ping} {target}")
        assert [(packet.attribute, packet["dlid"], packet.headers["dgid"])
                for packet in fabric.packets(guest)
                if packet.port == "ibf0/1"] == [
            (PATH_RECORD, C_LID, WELL_KNOWN_GID),
            (CLASS_PORT_INFO, B_LID, "fec0::1:2fa:b000:0:201")]
    assert "has no path" in tool.text(guest, f"{ping} 0x999", 1)

    guest.run(f"umount {sm_lid}")
    assert "requires a GRH" in tool.text(guest, f"{ping} {B_LID}", 4)
    manager.stop()
    guest.run("rmmod ib_umad")


@pytest.mark.parametrize("which", [cm.STOCK, cm.OURS])
def test_rdma_cm_over_ethernet(guest, which):
    program = build.program("rdma_ends")
    cm.load(guest, which)
    guest.run("modprobe rdma_ucm")
    fabric.load(guest, adapters=0)
    fabric.set_up_ethernet(guest)

    server = guest.start(
        f"exec ip netns exec ibf7 {program} -a 192.0.2.7 7000")
    server.wait_for("^READY")
    client = guest.start(
        f"exec ip netns exec ibf6 {program} -c 1 192.0.2.7 7000")
    server.wait_for("^ESTABLISHED")
    server.signal("USR1")
    for end in client, server:
        end.wait_for("^DISCONNECTED")
