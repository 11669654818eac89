# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm history."""

import re

from harness import roce, tool

from .stage import (A_LID, WITHOUT_ADMIN, act, connect, connect_by_roce, ends,
                    has, listen, parameter)


def ended(guest, filters, count):
    def found():
        entries = tool.records(guest, f"history {filters}")
        return len(entries) >= count and entries
    entries = guest.wait_until(found, f"{count} ended connections")
    assert len(entries) == count
    return entries


def test_a_disconnect_is_recorded_while_the_ids_live(guest, debian, port):
    server = ends(debian, "0.0.0.0", port, "-w")
    client = ends(guest, roce.ipv4(debian), port, "-c 1 -q 75")
    # Only a copy of the REQ draws the MRA.
    guest.wait_until(lambda: tool.records(
        guest, f"show port {port} state mra_req_rcvd"), "an MRA")
    guest.run("sleep 0.3")
    server.signal("USR2")
    server.wait_for("^ESTABLISHED")
    guest.run("sleep 0.5")
    assert tool.records(guest, f"history port {port}") == []
    client.signal("USR1")

    ours, = ended(guest, f"port {port}", 1)
    theirs, = ended(debian, f"port {port}", 1)
    has(ours, ended_by="local", cause="disconnected", role="active", qpn=77,
        peer=roce.ipv4(debian), process="rdma_ends", interface="eth0",
        pid=int(guest.run("pidof rdma_ends")))
    has(theirs, ended_by="peer", cause="disconnected", role="passive",
        process="rdma_ends", peer_id=ours["local_id"])
    assert ours["handshake_us"] > 300_000 and ours["lived_ms"] > 400
    assert ours["resends"] >= 1
    assert re.search(r" 77 +[\d.]+m?s +[\d.]+m?s +\d+ +local +disconnected +"
                     rf"rdma_ends\({ours['pid']}\)",
                     tool.text(guest, f"history port {port}"))

    client.stop()
    assert ended(guest, f"port {port} owner rdma_ends qpn 77", 1) == [ours]
    has(*tool.records(guest, f"history port {port}", prefix=WITHOUT_ADMIN),
        local_id=None, ended_by="local")
    assert tool.records(guest, "history", prefix="unshare --net") == []
    has(*tool.records(guest, f"history port {port}",
                      prefix="unshare --pid --fork"), pid=None)


def test_each_way_of_ending(guest, service):
    listener = listen(guest, service)
    ours, theirs = (f"service {service} dev ibf{n}" for n in (0, 1))

    def connection(**part):
        client = connect(guest, service, **part)
        client.wait_for("established")
        return client

    connection().stop()
    has(*ended(guest, ours, 1), ended_by="local", cause="destroyed")
    has(*ended(guest, theirs, 1), ended_by="peer", peer_lid=A_LID)

    connection()
    tool.text(guest, f"kill {ours}")
    has(*ended(guest, f"{ours} cause killed", 1), ended_by="local")

    connection(qpn=78)
    connect(guest, service, qpn=78)
    has(*ended(guest, f"{theirs} cause peer-forgot", 1), ended_by="peer")

    connection(qpn=79)
    with (parameter(guest, "ib_cm", "max_port_sends", 0),
          parameter(guest, "ib_cm", "max_closing", 0)):
        listener.stop()
    tool.text(guest, f"probe {ours} qpn 79", 1)
    has(*ended(guest, f"{ours} cause peer_gone", 1), ended_by="peer")


def test_the_record_is_bounded_and_keeps_the_latest(debian, service):
    here = [roce.ipv4(debian)] * 2
    for each, count in (service, 1300), (service + 0x1000, 50):
        listener = act(debian, "rxe0", "listen", service=each, count=count)
        client = connect_by_roce(debian, each, *here, count=count, retries=15,
                                 qpn=each % 0x8000 * 256)
        listener.wait_for("established")
        client.stop()
        debian.wait_until(lambda: not tool.records(
            debian, f"show service {each} state est"), "the disconnects")
    ended(debian, f"service {service + 0x1000}", 100)
    assert 1900 < int(debian.run("./ibcm history | wc -l")) - 1 <= 2048
