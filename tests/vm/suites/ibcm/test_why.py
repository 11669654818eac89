# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each cause that `ibcm why` knows is provoked, and named in both forms."""

import errno
import re
import struct

import pytest

from harness import build, fabric, roce, tool
from harness.host import ROOT

from .stage import (A_LID, B_LID, NOBODY, WITHOUT_ADMIN, connect,
                    connect_by_roce, ends, explained, has, listen, parameter)

RELIABLE_DATAGRAM = 2
TCP = 0x0106_0000
UDADDY_SERVICE = 0x0111_0000 + 7174


def send_req(guest, service, pkey, transport=0):
    """From A to B, in the default partition whatever the REQ says."""
    header = struct.pack(">4B4xQH6x", 1, 7, 2, 3, service, 0x10)
    body = struct.pack(">I4xQ27xB4xH", service, service, transport << 1, pkey)
    (guest.share / "req").write_bytes((header + body).ljust(256, b"\0"))
    guest.run(f"{build.program('umad_peer')} ibf0 {B_LID} </run/share/req")


def test_no_listener_with_repeats_counted(guest, service):
    connect(guest, service, count=3)
    guest.wait_until(
        lambda: [failure["count"] for failure in tool.records(
            guest, f"why service {service}")] == [3, 3], "three failures")
    found = explained(guest, service, no_listener="listens for it on ibf1",
                      peer_no_listener="has no listener")
    has(found["no_listener"], device="ibf1", port=1, peer_lid=A_LID)
    has(found["peer_no_listener"], device="ibf0", peer_lid=B_LID, code=8)
    assert tool.records(guest, f"why service {service} peer {guest.gids[0]}"
                        ) == [found["no_listener"]]


def test_a_listener_says_that_there_is_none(guest, service):
    """As ib_ucm does for an address in another namespace."""
    listen(guest, service, reject=8)
    connect(guest, service)
    explained(guest, service, no_listener="listens for it on ibf1")


def test_rdma_cm_has_no_interface_for_it(guest, port):
    """The fabric has no IPoIB, as a host whose interface lacks the address."""
    ends(guest, "0.0.0.0", port)
    addresses = "".join(f"{0xc0000200 + host:032x}" for host in (31, 32))
    connect(guest, TCP + port, data=f"00400000{addresses}")
    found = explained(guest, port, no_interface="came for 192.0.2.32 in")
    has(found["no_interface"], peer_ip="192.0.2.31", errno=errno.ENODEV)

    connect(guest, TCP + port, data="ff")
    explained(guest, port, turned_away="no program heard of it")


def test_no_listener_for_a_datagram_service(debian):
    debian.run(f"udaddy -s {roce.ipv4(debian)}", check=False)
    found = explained(debian, UDADDY_SERVICE, no_listener="udp:7174",
                      peer_no_listener="udp:7174")
    has(found["peer_no_listener"], message="SIDR_REP", code=1)


def test_the_record_is_bounded_and_keeps_the_latest(debian):
    first, count = 0x7000_0000, 600
    connect_by_roce(debian, first, *[roce.ipv4(debian)] * 2, count=count,
                    stride=1, retries=15)
    explained(debian, first + count - 1, peer_no_listener="has no listener")
    assert 400 < len(tool.records(debian, "why")) <= 512


def test_no_answer(guest, service):
    connect(guest, service, lid=NOBODY, timeout=12, retries=2)
    explained(guest, service, no_answer="the REQ after 3 tries")


def test_partitions(guest, service):
    listen(guest, service)
    connect(guest, service, pkey=0x8009)
    send_req(guest, service, pkey=0x8003)
    explained(guest, service, local_pkey_missing="partition 0x8009",
              pkey_missing="partition 0x8003")


def test_partition_taken_away(guest, service):
    table = f"{fabric.CONTROLS}/ibf0/1/pkey"
    guest.run(f"echo 0x78007 >{table}")
    connect(guest, service, lid=NOBODY, pkey=0x8007, timeout=20, retries=15)
    guest.run(f"echo 0x70000 >{table}")
    explained(guest, service, pkey_removed="has left")


def test_stale_qpn(guest, service):
    listener = listen(guest, service)
    connect(guest, service, qpn=77)
    listener.wait_for("established")
    connect(guest, service, qpn=77)
    explained(guest, service, stale_qpn="QP number", peer_forgot="QP 77",
              peer_stale_qpn="QP 77")


def test_bad_path(guest, service):
    listen(guest, service)
    connect(guest, service, destination="fec0::1:0:0:0:bad")
    explained(guest, service, bad_path="on ibf1", peer_bad_path="GID")


def test_no_route(guest, service):
    connect_by_roce(guest, service, roce.ipv4(guest), "192.0.2.99")
    found = explained(guest, service, no_route="MAC address")
    assert "ip route get 192.0.2.99" in found["no_route"]["check"]


@pytest.mark.parametrize("limit", [
    "max_port_requests", "max_source_requests", "max_port_sends"])
def test_limit(guest, service, limit):
    listen(guest, service)
    with parameter(guest, "ib_cm", limit, 0):
        connect(guest, service)
        explained(guest, service, limit_reached=limit)


def test_limit_on_peers(guest, service):
    with parameter(guest, "ib_cm", "max_port_peers", 0):
        connect(guest, service, lid=0x300)
        explained(guest, service, limit_reached="max_port_peers")


def test_backlog_full(guest, service):
    listen(guest, service)
    with parameter(guest, "ib_ucm", "max_backlog", 0):
        connect(guest, service)
        explained(guest, service, backlog_full="no room")


def test_limit_on_held_requests(guest, service):
    listen(guest, service)
    with (parameter(guest, "ib_ucm", "max_backlog", 0),
          parameter(guest, "ib_cm", "max_held", 0)):
        connect(guest, service)
        explained(guest, service, backlog_full="no room",
                  limit_reached="max_held")


def test_request_expires(guest, service):
    listen(guest, service, hold=1)
    with parameter(guest, "ib_cm", "max_peer_timeout_ms", 1):
        connect(guest, service, timeout=26, retries=0)
        explained(guest, service, request_expired="did not answer")


def test_consumer_rejects(guest, service):
    listen(guest, service, reject=26)
    connect(guest, service)
    explained(guest, service, consumer_rejected="26 (invalid path MTU)",
              peer_rejected="26 (invalid path MTU)")


@pytest.mark.parametrize("data, shown, words", [
    ("001b5b324a60", "001b5b324a60", "data is 001b5b324a60."),
    ("00000400", "000004", "If this is NVMe-oF, it says that the host's send"),
    ("00000a00", "00000a", "said no. The refusal's data is 00000a."),
    ("ff" * 148, "ff" * 148, "ff" * 148)], ids=["hex", "NVMe", "near", "all"])
def test_the_data_of_a_refusal(guest, service, data, shown, words):
    listen(guest, service, reject=28, data=data)
    connect(guest, service)
    found = explained(guest, service, peer_consumer_rejected=words,
                      consumer_rejected=shown)
    has(found["peer_consumer_rejected"], data=shown)
    for hidden in tool.records(guest, f"why service {service}",
                               prefix=WITHOUT_ADMIN):
        has(hidden, data=None, data_text=None, has_data=True)
        assert "root may see" in hidden["explanation"]


def test_consumer_drops_the_request(guest, service):
    listen(guest, service, destroy=1)
    connect(guest, service)
    found = explained(guest, service, id_destroyed="program actor(",
                      peer_consumer_rejected="on the peer said no")
    assert tool.records(guest, f"why pid {found['id_destroyed']['pid']} "
                        "owner ACTOR") == [found["id_destroyed"]]


def test_client_gives_up(guest, service):
    listen(guest, service, hold=1)
    connect(guest, service).stop()
    explained(guest, service, withdrawn="after 1 try",
              peer_gave_up="stopped waiting")


def test_a_rule_denies_it(guest, service):
    tool.text(guest, f"policy add 70: service {service} deny")
    connect(guest, service)
    explained(guest, service, denied="refused by rule 70",
              peer_denied="a rule denies")
    tool.text(guest, "policy flush")


def test_a_made_up_qpn_gives_way(guest, service):
    guest.run("chmod 666 /dev/infiniband/ucm*")
    listen(guest, service)
    connect(guest, service, qpn=77,
            prefix_command="setpriv --reuid=1000").wait_for("established")
    connect(guest, service, qpn=77).wait_for("established")
    explained(guest, service, displaced="made its QPN up")


def test_ended_by_a_probe_or_by_hand(guest, service):
    listener = listen(guest, service)
    ours = f"service {service} dev ibf0"
    connect(guest, service).wait_for("established")
    tool.text(guest, f"probe {ours}")
    with parameter(guest, "ib_cm", "max_source_replies", 0):
        tool.text(guest, f"policy add {ours} dead-after 2s")
        explained(guest, service, peer_silent="answered no probe")
    tool.text(guest, "policy flush")

    connect(guest, service).wait_for("established")
    with parameter(guest, "ib_cm", "max_port_sends", 0):
        tool.text(guest, f"kill service {service} dev ibf1 state established")
        explained(guest, service, killed="`ibcm kill`")
        with parameter(guest, "ib_cm", "max_closing", 0):
            listener.stop()
    has(*tool.records(guest, f"probe {ours}", 1), verdict="gone")
    explained(guest, service, peer_gone="had forgotten it")


def test_any_other_reason(guest, service):
    listen(guest, service)
    send_req(guest, service, 0xffff, RELIABLE_DATAGRAM)
    explained(guest, service, refused="bad_transport")


def test_a_rep_for_no_connection(guest):
    header = struct.pack(">4B4xQH6x", 1, 7, 2, 3, 1, 0x13)
    (guest.share / "rep").write_bytes((header + b"1234").ljust(256, b"\0"))
    guest.run(f"{build.program('umad_peer')} ibf0 {B_LID} </run/share/rep")
    failure, = guest.wait_until(lambda: tool.records(
        guest, "why dev ibf1 cause no-connection"), "the entry")
    has(failure, cause="no_connection", peer_lid=A_LID, message="REP")


def test_a_request_for_the_service_0_has_its_service(guest):
    send_req(guest, 0, 0xffff)
    explained(guest, 0, no_listener="0x0000000000000000")


def test_a_good_connection_leaves_nothing(guest, service):
    listener = listen(guest, service)
    client = connect(guest, service)
    listener.wait_for("established")
    client.stop()
    assert tool.records(guest, f"why service {service}") == []
    assert "`ibcm check ADDRESS:PORT`" in tool.text(guest,
                                                    f"why service {service}")


def test_every_cause_is_tested_and_every_reason_documented():
    causes = set(re.findall(r'^\t{ "(\w+)",$',
                            (ROOT / "tools/causes.c").read_text(), re.M))
    assert len(causes) > 30
    tests = "".join(file.read_text() for file in
                    (ROOT / "tests/vm/suites/ibcm").glob("test_*.py"))
    page = (ROOT / "Documentation/troubleshooting.rst").read_text()
    for cause in causes:
        assert re.search(rf'\b{cause}="|cause="{cause}"', tests)
        assert f"``{cause}``" in page
    manual = (ROOT / "tools/ibcm.8").read_text()
    reasons = re.findall(r"\tR\(\w+, (\w+),",
                         (ROOT / "base/reasons.h").read_text())
    assert len(reasons) > 50
    for reason in reasons:
        assert re.search(rf"\b{reason}\b", manual)
