# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Our own address goes and returns, and the CM holds on to nothing of it."""

import itertools

import pytest

from harness import roce

from .ends import ACCEPTED, Consumer, End, sidr_req
from .messages import REJ_SERVICE_ID

LAST = "192.0.2.9"
TOGGLE_A_LINK = "ip link set other up; ip link set other down"


def add_other_link(stage):
    stage.change("modprobe dummy; ip link add other type dummy",
                 "ip link del other")


def rping_ends(stage, host):
    address = host.guest_address
    server = stage.guest.start(f"rping -s -C 1 -a {address} -p 6000")
    roce.wait_for_listener(stage.guest, 6000)
    stage.guest.run(f"rping -c -C 1 -a {address} -p 6000")
    server.wait()


def a_server_ends(stage, host):
    listener = stage.listen()
    End(host).establish(listener).disconnect()
    listener.job.stop()


def a_server_is_killed(stage, host):
    """Nobody answers its DREQ."""
    listener = stage.listen()
    end = End(host).establish(listener)
    listener.job.stop()
    end.expect_packet("DREQ")


def nobody_listens(stage, host):
    host.send(End(host).forge_req(1))
    host.expect_packet("REJ", reason=REJ_SERVICE_ID)


def a_sidr_req_is_answered(stage, host):
    listener = stage.listen("-u")
    host.send(sidr_req(host, listener.port))
    host.expect_packet("SIDR_REP")
    listener.job.stop()


@pytest.mark.parametrize("story, ipv6", [
    (rping_ends, False), (a_server_ends, False), (a_server_is_killed, False),
    (a_server_is_killed, True), (nobody_listens, False),
    (a_sidr_req_is_answered, False)])
def test_the_gid_index_stays(fast_either, story, ipv6):
    """Jobs pin the index, and an entry that is still held keeps its slot."""
    stage = fast_either
    address = stage.second_address(ipv6)
    index = stage.gid_index(address)
    story(stage, stage.host(ipv6, address))
    stage.change(f"""
        ip address flush dev eth0 to {address}
        ip address add {address} dev eth0
        ip address add {LAST} dev eth0
        """, f"ip address flush dev eth0 to {LAST}")
    # ib_core sees to these in order.
    stage.gid_index(LAST)
    assert stage.gid_index(address) == index


def test_quiet_peers_hold_no_handle(fast_either):
    stage = fast_either
    add_other_link(stage)
    listener = stage.listen()
    stage.probe("p:made rxe_create_ah", "p:destroyed rxe_destroy_ah")
    hosts = stage.crowd(20)
    for number, host in enumerate(hosts):
        End(host).establish(listener, number)
    for _ in range(7):
        stage.guest.run(TOGGLE_A_LINK)
        for host in hosts:
            host.send(End(host).forge_req(1))
            host.expect_packet("REJ")

    def none_held():
        calls = [name for name, _ in stage.probed()]
        return calls.count("made") == calls.count("destroyed") >= len(hosts)
    stage.guest.wait_until(none_held, "the handles to be destroyed", 20)


@pytest.mark.parametrize("last_message", ["DREQ", "REJ"])
def test_destroy_posts_before_it_returns(fast_either, last_message):
    """So a script may stop a service, and then take its address away."""
    stage = fast_either
    add_other_link(stage)
    address = stage.second_address()
    listener = stage.listen("-w" if last_message == "REJ" else "")
    ends = [End(stage.host(guest_address=address)) for _ in range(16)]
    for number, end in enumerate(ends):
        if last_message == "DREQ":
            end.establish(listener, number)
        else:
            end.request(listener, number)
            listener.expect_events("CONNECT_REQUEST", number=number)
    stage.probe("p:posted ib_post_send_mad", "r:returned ib_destroy_cm_id")

    stage.guest.run(TOGGLE_A_LINK)
    listener.job.stop()
    stage.delete_address(address)
    for end in ends:
        end.expect_packet(last_message)
    calls = [name for name, _ in stage.probed()]
    assert calls.count("returned") == len(ends) + 1
    # The listener's own id sends nothing.
    unposted = itertools.accumulate(
        1 if call == "returned" else -1 for call in calls)
    assert max(unposted) <= 1


def test_destroy_sits_out_a_stall_of_rxe(fast_either):
    """It stalls at 65 packets for a dead host, until the neighbour fails."""
    stage = fast_either
    address = stage.second_address()
    listener, dead = stage.listen(), stage.host(guest_address=address)
    for number in range(70):
        End(dead).establish(listener, number)

    dead.answers_arp = False
    stage.guest.run(f"ip neighbour delete {dead.address} dev eth0")
    listener.job.stop()
    stage.delete_address(address)
    End(stage.host()).establish(stage.listen())


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
def test_older_connections_end_after_the_address_returns(stage, ipv6):
    address = stage.second_address(ipv6)
    listeners = closing, told, killed = [stage.listen() for _ in range(3)]
    ends = [End(stage.host(ipv6, address)).establish(listener)
            for listener in listeners]
    stage.delete_address(address)
    stage.add_address(address)

    closing.disconnect()
    ends[0].expect_packet("DREQ")
    ends[0].send("DREP")
    closing.expect_events(*ACCEPTED, "DISCONNECTED")

    ends[1].disconnect()
    told.expect_events(*ACCEPTED, "DISCONNECTED")

    killed.job.stop()
    ends[2].expect_packet("DREQ")


def test_our_address_goes_while_requests_wait(stage):
    """One is delivered if the address is back by its turn; else its retry."""
    listener, first = stage.blocked_listener()
    lucky, unlucky = [End(stage.host(ipv6, stage.second_address(ipv6)))
                      for ipv6 in (False, True)]
    for end in lucky, unlucky:
        stage.set_neighbour(end.host, end.host.mac)
        end.request(listener).host.sync()
        stage.delete_address(end.host.guest_address)
    stage.add_address(lucky.host.guest_address)

    lost = stage.counter("cm_drops/no_local_address")
    listener.resume()
    for end in first, lucky:
        end.expect_packet("REP")
        end.send("RTU")
    lost.wait_for(1)
    stage.add_address(unlucky.host.guest_address)
    unlucky.host.insist(unlucky.req, lambda: unlucky.host.has("REP"))
    assert listener.requests() == 3
    # Or a copy of the REP might be on its way when the address goes.
    unlucky.expect_packet("REP")
    unlucky.send("RTU")
    unlucky.host.sync()


def test_a_dreq_may_come_to_another_of_our_addresses(stage):
    listener = stage.listen()
    end = End(stage.host()).establish(listener)
    end.host.guest_address = stage.second_address()
    end.disconnect()
    listener.expect_events(*ACCEPTED, "DISCONNECTED")


def test_an_older_connection_ends_after_its_vlan_is_made_anew(stage):
    address, vlan = "192.0.2.5", "ip link add link eth0 v9 up type vlan id 9"
    host = stage.host(guest_address=address, vlan=9)
    route = f"ip route add {host.address} dev v9"
    stage.change(f"{vlan}; {route}", "ip link del v9")
    stage.add_address(address, "v9")
    listener = stage.listen()
    end = End(host).establish(listener)

    stage.guest.run(f"ip link del v9; {vlan}; {route}")
    stage.add_address(address, "v9")
    listener.disconnect()
    end.expect_packet("DREQ")


def test_older_connections_end_after_a_bond_fails_over(stage):
    """ib_core deletes the bond's GID entries, and adds them again."""
    address, guest = "192.0.2.7", stage.guest
    entry = "grep -ls c000:0207 /sys/class/infiniband/rxe1/ports/1/gids/?"
    stage.change(f"""
        modprobe bonding max_bonds=0
        modprobe dummy
        ip link add bond up type bond mode active-backup miimon 100
        ip link add first master bond type dummy
        ip link add second master bond type dummy
        ip address add {address} dev bond
        rdma link add rxe1 type rxe netdev bond
        until {entry}; do sleep 0.1; done""", """
        rdma link del rxe1
        for link in bond first second; do ip link del $link; done""")
    server = stage.listen()
    clients = [Consumer(guest, address, server.port, "-c 1") for _ in range(2)]
    server.wait_for("ESTABLISHED", 2)

    # Since the old entry is held, the new one has another index.
    guest.run(f"""
        old=$({entry})
        ip link set bond type bond active_slave second
        until {entry} | grep -qvx $old; do sleep 0.1; done""")
    for closer, client in zip([clients[0], server], clients):
        closer.disconnect()
        client.expect_events("ESTABLISHED", "DISCONNECTED")
    server.wait_for("DISCONNECTED", 2)
    assert not any(status for _, _, status in server.lines())


def test_another_namespace_has_our_address(fast_either):
    """Its entry comes first in the port's GID table."""
    stage, address = fast_either, "192.0.2.8"
    stage.change(f"""
        modprobe macvlan
        ip netns add other
        ip link add link eth0 twin netns other type macvlan
        ip -n other address add {address} dev twin
        ip -n other link set twin up
        """, "ip -n other link del twin; ip netns del other")
    first = stage.gid_index(address, "twin")
    assert stage.add_address(address) > first
    stage.undo.append(f"ip address flush dev eth0 to {address}")
    host = stage.host(guest_address=address)
    stage.guest.run(f"ip route add {host.address} dev eth0 src {address}")

    client = stage.connect(host)
    End(host).accept().disconnect()
    client.expect_events("ESTABLISHED", "DISCONNECTED")
