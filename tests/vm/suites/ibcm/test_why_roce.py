# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Failures that operators have, with real programs between two guests."""

import contextlib
import re

import pytest

from harness import roce, tool

from ..roce import iser, nvme, srp
from .stage import changed, ends, explained, firewall, has

OTHER, AFAR = "192.0.2.22", "198.51.100.1"


def command_in(failure, number=0):
    return re.findall("`(.*?)`", failure["check"])[number]


def refused(client, address, port, source=""):
    assert "RDMA_CM_EVENT_REJECTED" in client.run(
        f"rping -c -C 1 -a {address} -p {port} {source}", check=False)


def test_the_server_has_another_address(guest, debian, port):
    with changed(debian, f"""
            ip address add {OTHER} dev eth0
            until grep -qs c000:0216 /sys/class/infiniband/rxe0/ports/1/gids/*
            do sleep 0.1; done""", f"ip address del {OTHER}/32 dev eth0"):
        ends(debian, OTHER, port)
        refused(guest, roce.ipv4(debian), port)
        found = explained(debian, port, wrong_address=f") on {OTHER}.")
    assert list(found) == ["wrong_address"]
    has(found["wrong_address"], asked_for=roce.ipv4(debian), process=None)
    has(*found["wrong_address"]["listening"], address=OTHER,
        process="rdma_ends", other_namespace=None)
    explained(guest, port, peer_consumer_rejected="only at another address")


def test_the_server_has_another_family(guest, debian, port):
    ends(debian, "0.0.0.0", port)
    refused(guest, roce.ipv6(debian), port)
    found = explained(debian, port, wrong_address="on any IPv4 address.")
    has(found["wrong_address"], asked_for=roce.ipv6(debian))


def test_the_server_is_in_another_namespace(guest, debian, port):
    ends(debian, "0.0.0.0", port, prefix="unshare --net")
    refused(guest, roce.ipv4(debian), port)
    explained(debian, port, wrong_address="in another network namespace")


def test_a_server_that_refuses_is_not_taken_for_those(guest, debian, port):
    ends(debian, "0.0.0.0", port, "-r")
    refused(guest, roce.ipv4(debian), port)
    assert list(explained(debian, port, consumer_rejected="rdma_ends(")
                ) == ["consumer_rejected"]


def test_the_server_has_the_port_for_datagrams(guest, debian, port):
    ends(debian, "0.0.0.0", port, "-u")
    refused(guest, roce.ipv4(debian), port)
    explained(debian, port, no_listener=f", for udp:{port}.")


def test_the_clients_mtu_is_greater(guest, debian, port):
    server = ends(debian, "0.0.0.0", port)
    ends(guest, roce.ipv4(debian), port, "-c 1").wait_for("^ESTABLISHED")
    assert tool.records(debian, f"why port {port}") == []

    with changed(guest, "ip link set eth0 mtu 9000",
                 "ip link set eth0 mtu 1500"):
        ends(guest, roce.ipv4(debian), port, "-c 1 -q 900")
        server.wait_for("(?s)ESTABLISHED.*ESTABLISHED")
    found = explained(debian, port, mtu_above_port="4096, but the port's is")
    has(found["mtu_above_port"], mtu=4096, port_mtu=1024, state="REQ_RCVD")


@pytest.mark.parametrize("kernel", [0, 1], ids=["6.12", "6.1"])
def test_a_failed_send_stops_the_port(pair, kernel, port):
    """The rule hides the route from soft-RoCE, and not from the CM."""
    guest, peer = pair[kernel], pair[1 - kernel]
    rule = f"to {roce.ipv6(peer)} ipproto udp prohibit"
    with changed(guest, f"ip -6 rule add {rule}", f"ip -6 rule del {rule}"):
        ends(guest, roce.ipv6(peer), port, "-c 1")
        found = explained(guest, port, port_stopped="stopped QP1 of rxe0",
                          send_failed="failed to send the REQ")
    has(found["send_failed"], peer=roce.ipv6(peer), service=f"tcp:{port}")
    assert roce.is_deaf(guest) or guest.kernel.name == "6.1"
    has(*tool.records(guest, "stats dev rxe0"), stopped=True)
    assert found["port_stopped"]["check"] in tool.text(guest, "stats")
    assert 'stopped{device="rxe0",port="1"} 1' in tool.text(guest, "metrics")

    guest.run(command_in(found["port_stopped"]))
    roce.wait_for_addresses(guest)
    has(*tool.records(guest, "stats dev rxe0"), stopped=None)
    refused(guest, roce.ipv4(peer), port)


def test_sends_that_never_complete(guest, debian, port):
    """The soft-RoCE of 6.1 tries again for as long as a firewall drops one."""
    with firewall(debian, "output"):
        client = ends(debian, roce.ipv4(guest), port, "-c 1")
        explained(debian, port, port_stuck="completed none of the CM's sends")
    client.wait_for("^REJECTED")
    has(*tool.records(debian, "stats"), stuck_ms=None, cause=None)


@contextlib.contextmanager
def a_client_from_afar(guest, debian, port, arp_ignore):
    """The server's only route to it is the default, on another interface."""
    mac = debian.run("cat /sys/class/net/eth0/address").strip()
    ends(debian, "0.0.0.0", port)
    with changed(debian, """
            modprobe dummy
            ip link add other up type dummy
            ip route add default via 203.0.113.1 dev other onlink
            ip neighbour flush dev eth0
            """, "ip link del other"), changed(guest, f"""
            ip address add {AFAR} dev eth0
            ip neighbour replace {roce.ipv4(debian)} dev eth0 lladdr {mac}
            echo {arp_ignore} >/proc/sys/net/ipv4/conf/eth0/arp_ignore
            until grep -qs c633:6401 /sys/class/infiniband/rxe0/ports/1/gids/*
            do sleep 0.1; done""", f"""
            echo 0 >/proc/sys/net/ipv4/conf/eth0/arp_ignore
            ip neighbour del {roce.ipv4(debian)} dev eth0
            ip address del {AFAR}/32 dev eth0"""):
        client = guest.start(
            f"exec rping -c -a {roce.ipv4(debian)} -p {port} -I {AFAR}")
        yield
        client.stop()


def test_no_way_back_though_the_client_answers_arp(guest, debian, port):
    with a_client_from_afar(guest, debian, port, arp_ignore=0):
        found = explained(debian, port, wrong_interface="came through eth0")
        assert " dev other " in debian.run(
            command_in(found["wrong_interface"]))


def test_no_way_back_through_the_interface(guest, debian, port):
    with a_client_from_afar(guest, debian, port, arp_ignore=2):
        failure = explained(debian, port, no_route="through eth0")["no_route"]
        assert f"from {roce.ipv4(debian)} oif eth0" in command_in(failure)
        assert " via " not in debian.run(command_in(failure))
        assert " dev other " in debian.run(command_in(failure, 1))


def test_a_firewall_is_told_from_a_slow_server(guest, debian, port):
    def resent():
        return tool.records(guest, "stats dev rxe0")[0]["resent"]["REQ"]

    ends(debian, "0.0.0.0", port, "-w")
    with firewall(debian, "input"):
        before = resent()
        client = ends(guest, roce.ipv4(debian), port, "-c 1")
        guest.wait_until(lambda: resent() > before, "a copy of the REQ")
        client.stop()
        found = explained(guest, port, nothing_heard="Nothing was ever heard")
    assert "UDP 4791" in found["nothing_heard"]["check"]

    client = ends(guest, roce.ipv4(debian), port, "-c 1")
    guest.wait_until(lambda: tool.records(
        guest, f"show port {port} state mra_req_rcvd"), "an MRA")
    client.stop()
    found = explained(guest, port, withdrawn="had asked for time")
    assert "slower than our client allows" in found["withdrawn"]["check"]


def test_a_client_connects_and_is_dropped_over_and_over(guest, debian, port):
    server = ends(debian, "0.0.0.0", port)
    for rounds in range(1, 6):
        assert tool.records(debian, f"why port {port}") == []
        client = ends(guest, roce.ipv4(debian), port, f"-c 2 -q {rounds}00")
        server.wait_for("(?s)" + "ESTABLISHED.*" * 2 * rounds)
        server.signal("USR1")
        client.wait_for("(?s)DISCONNECTED.*DISCONNECTED")
        client.stop()
    here = explained(debian, port, connection_loop="It is this host that")
    there = explained(guest, port, connection_loop="It is the peer that")
    has(here["connection_loop"], count=5, ended_by="local")
    has(there["connection_loop"], count=5, ended_by="peer")


@pytest.mark.slow
def test_nvme_gives_its_reason(guest, debian):
    """A client's first bytes are its number, which is no format of NVMe's."""
    nvme.export(debian)
    client = ends(guest, roce.ipv4(debian), nvme.PORT, "-c 2")
    words = "NVMe-oF says that the request's format is unknown"
    explained(guest, nvme.PORT, peer_consumer_rejected=words)
    explained(debian, nvme.PORT, consumer_rejected=words)
    client.stop()
    nvme.unexport(debian)


@pytest.mark.slow
def test_srp_gives_its_reason(guest, debian):
    srp.export(debian, debian)
    target = f"{roce.ipv4(debian)}:{srp.PORT}"
    debian.run(f"""
        modprobe ib_srp
        echo id_ext=1,ioc_guid=0000000000000001,dest={target} \\
            >/sys/class/infiniband_srp/srp-rxe0-1/add_target
        """, check=False)
    words = "SRP says that the channel cannot be associated"
    explained(debian, srp.PORT, peer_consumer_rejected=words,
              consumer_rejected=words)
    srp.unexport(debian)


def test_iser_gives_none(guest, debian):
    """ib_isert refuses only in a race or a shortage, so a program plays it."""
    ends(debian, "0.0.0.0", iser.PORT, "-r")
    refused(guest, roce.ipv4(debian), iser.PORT)
    explained(guest, iser.PORT, peer_consumer_rejected="iSER target")
    found = explained(debian, iser.PORT, consumer_rejected="said no")
    assert "cannot make a QP" in found["consumer_rejected"]["check"]
