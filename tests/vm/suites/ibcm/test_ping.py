# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm ping, across the fabric's partitions and on RoCE."""

import re

import pytest

from harness import build, fabric, roce, tool

from .stage import A_LID, B_LID, NOBODY, has, stock

C_LID = 0x300
ONCE = "ping -c 1 -W 60"
BRIEFLY = "ping -c 1 -W 0.3"


def answers(result):
    return [probe.get("answer") for probe in result["probes"]]


def test_by_lid(guest):
    text = tool.text(guest, f"ping -c 2 -i 0.01 -W 60 {B_LID}")
    assert re.fullmatch(
        r"Asking the CM at LID 512 from ibf0/1, P_Key 0xffff \(index 0\)\n"
        r"(probe \d: [\d.]+ ms, ClassPortInfo\n){2}"
        r"2 sent, 2 answered; min/avg/max [\d./]+ ms\n", text)
    assert "probe 1: no answer" in tool.text(guest, f"{BRIEFLY} {NOBODY}", 1)


@pytest.mark.parametrize("port, lid, pkey, index, on_wire", [
    ("ibf0/1", B_LID, "0x8001", 1, 0x8001),
    ("ibf0/2", B_LID, "32769", 3, 0x8001),
    ("ibf1/1", A_LID, "0X8002", 1, 0x0002)])
def test_sends_in_the_partition(guest, port, lid, pkey, index, on_wire):
    fabric.start_capture(guest)
    result = tool.records(guest, f"{ONCE} dev {port} --pkey {pkey} {lid:#x}")
    has(result, pkey_index=index, pkey=f"{on_wire:#06x}")
    assert answers(result) == ["ClassPortInfo"]
    request = fabric.packets(guest)[0]
    assert (request.port, request["pkey"]) == (port, on_wire)


def test_partitions_keep_it_out(guest):
    # B is not in A's third partition; B and C are both limited in the second.
    tool.text(guest, f"{BRIEFLY} dev ibf0/1 --pkey 0x8003 {B_LID}", 1)
    tool.text(guest, f"{BRIEFLY} dev ibf1/1 --pkey 2 {C_LID}", 1)
    assert tool.text(guest, f"ping dev ibf1/1 --pkey 0x8003 {A_LID}", 4) == (
        "ibcm: ibf1/1 has no P_Key 0x8003; it has 0xffff 0x0002 0x8001\n")


def test_umad_without_pkey_indexes(guest):
    assert "has no P_Key indexes" in tool.text(
        guest, f"ping --pkey 0x8001 {B_LID}", 4,
        f"LD_PRELOAD={build.program('old_umad.so')}")


def test_by_gid(guest):
    gid = guest.gids[1]
    assert "no subnet manager" in tool.text(guest, f"ping {gid}", 4)
    tool.text(guest, f"{ONCE} --lid {B_LID} {gid}")

    # The fabric has no subnet manager, so C is made to look like one.
    guest.start(f"exec {build.program('umad_peer')} ibf2 {B_LID} {gid}"
                ).wait_for("started")
    sm_lid = "/sys/class/infiniband/ibf0/ports/1/sm_lid"
    guest.run(f"echo {C_LID:#x} >sm_lid; mount --bind sm_lid {sm_lid}")
    fabric.start_capture(guest)
    has(tool.records(guest, f"{ONCE} {gid}"), peer_lid=B_LID, answered=1)
    assert "has no path" in tool.text(guest, f"{ONCE} {gid[:-3]}bad", 1)
    guest.run(f"umount {sm_lid}")
    assert [packet.headers["sl"] for packet in fabric.packets(guest)
            if packet.port == "ibf0/1" and packet.attribute == 1] == ["5"]


def test_roce(guest, debian):
    def ask(address):
        result = tool.records(guest, f"{ONCE} {address}")
        has(result, device="rxe0", port=1, peer=address, pkey="0xffff",
            pkey_index=0)
        return answers(result)

    assert ask(roce.ipv6(debian)) == ["ClassPortInfo"]
    assert ask(roce.ipv4(debian)) == ["refused"]
    text = tool.text(guest, f"{ONCE} {roce.ipv4(debian)}")
    assert " ms, answered\n" in text and "refused" not in text
    assert "udp:0" not in tool.text(debian, "why")
    with stock(debian):
        assert ask(roce.ipv6(debian)) == ["unsupported"]
        assert ask(roce.ipv4(debian)) == ["refused"]
        tool.text(debian, f"{ONCE} dev rxe0 {roce.ipv6(guest)}")


def test_roce_without_an_answer(guest, debian):
    guest.run("ip neighbour add 192.0.2.98 lladdr 52:54:0:0:0:98 dev eth0")
    assert "0 answered" in tool.text(guest, f"{BRIEFLY} 192.0.2.98", 1)
    assert "0 answered" in tool.text(guest, f"{BRIEFLY} 2001:db8::99", 1)
    assert "no RDMA device has a route" in tool.text(
        debian, "ping 203.0.113.1", 4)
    assert "not 0x8001" in tool.text(
        debian, f"ping --pkey 0x8001 {roce.ipv4(guest)}", 4)
