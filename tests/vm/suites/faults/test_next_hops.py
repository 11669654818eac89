# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A QP gets the next hop that the kernel would choose now."""

import pytest

from harness.plugin import slow
from harness.qemu import Options

from .ends import End, pass_ms

BOTH_FAMILIES = pytest.mark.parametrize("ipv6", [False, True],
                                        ids=["IPv4", "IPv6"])
NEW_MAC = "52:54:00:00:02:02"
NEIGHBOURS = "/proc/sys/net/ipv6/neigh"
# Fewer than the port has receive buffers
BATCH = 100
# For `ip -batch`: a way to the far host by the old gateway; the change that
# gives it the new one's MAC; and the end of both.
CHANGES = {
    "route": (
        "route add {far} via {old}",
        "route replace {far} via {new}",
        "route del {far}"),
    "rule": (
        "route add {far} via {old}; route add {far} via {new} table 9",
        "rule add to {far} table 9",
        "route del {far}; route del {far} table 9; rule del to {far}"),
    "nexthop": (
        "nexthop add id 1 via {old} dev eth0; route add {far} nhid 1",
        "nexthop replace id 1 via {new} dev eth0",
        "nexthop del id 1"),
    "group": (
        "nexthop add id 1 via {old} dev eth0; nexthop add id 3 group 1;"
        "nexthop add id 2 via {new} dev eth0; route add {far} nhid 3",
        "nexthop replace id 3 group 2",
        "nexthop del id 1; nexthop del id 2"),
    "neighbour": (
        "route add {far} via {old}",
        "neighbour replace {old} lladdr {new_mac} dev eth0",
        "route del {far}"),
}


def next_hop(listener, host):
    end = End(host).request(listener)
    rep = end.expect_packet("REP")
    end.send("RTU")
    return listener.next_hop(rep)


@BOTH_FAMILIES
def test_the_gateway_changes(fast_either, ipv6):
    stage = fast_either
    listener = stage.listen_in_kernel()
    old, new, far = (stage.host(ipv6) for _ in range(3))

    def ip(commands):
        lines = commands.replace(";", "\n").format(
            far=far.address, old=old.address, new=new.address, new_mac=new.mac)
        # Only a rule's family does not follow from its addresses.
        family = "-6" if ipv6 and "rule" in lines else ""
        stage.guest.run(f"echo '{lines}' | ip {family} -batch -")

    found = {}
    for name, (before, change, end) in CHANGES.items():
        ip(before)
        first = next_hop(listener, far)
        ip(change)
        found[name] = first, next_hop(listener, far)
        ip(end)
    assert found == dict.fromkeys(CHANGES, (old.mac, new.mac))


def test_a_gateway_in_a_vrf_is_found(fast_either):
    """rxe receives nothing in a VRF, so this shows only what we send."""
    stage, address = fast_either, "192.0.2.4"
    gateway, far = (stage.host(guest_address=address, vlan=7)
                    for _ in range(2))
    far.answers_arp = False
    stage.change(f"""
        modprobe vrf
        ip link add blue up type vrf table 7
        ip link add link eth0 v7 up master blue type vlan id 7
        ip route add {far.address} vrf blue via {gateway.address} dev v7 onlink
        """, "ip link del v7; ip link del blue")
    stage.add_address(address, "v7")
    client = stage.guest.start(f"rping -c -I {address} -a {far.address}")
    far.expect_repeats(far.expect_packet("REQ"), 1)
    client.stop()
    far.expect_packet("REJ")
    assert {sent.mac for sent in far.arrivals} == {gateway.mac}


def test_an_ipv4_route_has_an_ipv6_gateway(either):
    gateway, far = either.host(ipv6=True), either.host()
    route = f"{far.address} via inet6 {gateway.address} dev eth0"
    either.change(f"ip route add {route}", f"ip route del {route}")
    assert next_hop(either.listen_in_kernel(), far) == gateway.mac


@BOTH_FAMILIES
def test_a_peer_has_a_new_mac(either, ipv6):
    listener, host = either.listen_in_kernel(), either.host(ipv6)
    assert next_hop(listener, host) == host.mac
    host.mac = NEW_MAC
    either.guest.run(f"ip neighbour delete {host.address} dev eth0")
    assert next_hop(listener, host) == NEW_MAC


def test_the_mac_changes_while_a_users_request_waits(either):
    """ib_core finds the MAC of a user's QP for itself."""
    listener = either.listen("-w -a")
    end = End(host := either.host()).request(listener)
    listener.expect_events("CONNECT_REQUEST")

    either.set_neighbour(host, NEW_MAC)
    listener.resume()
    assert end.expect_packet("REP").mac == NEW_MAC
    end.send("RTU")
    listener.expect_events("CONNECT_REQUEST", "ESTABLISHED")


def test_the_mac_changes_while_the_kernels_request_waits(stage):
    listener = stage.listen_in_kernel(paused=True)
    end = End(host := stage.host()).request(listener)
    stage.guest.wait_until(listener.requests, "the request")

    stage.set_neighbour(host, NEW_MAC)
    listener.resume()
    assert listener.next_hop(end.expect_packet("REP")) == NEW_MAC


def send_each(stage, ends, forge):
    """One message from each end, at a pace that the port can take."""
    received = stage.counter(f"cm_rx_msgs/{forge(ends[0]).kind.lower()}")
    for count, end in enumerate(ends, 1):
        end.host.send(forge(end))
        if count % BATCH == 0 or count == len(ends):
            received.wait_for(count)


@pytest.fixture(params=[50, *slow(2000)])
def cold_ends(request, fast_either):
    """Each is on a host of its own, for which there is no neighbour entry."""
    stage = fast_either
    stage.undo.append("ip -6 neighbour flush dev eth0")
    return [End(host) for host in stage.crowd(request.param)]


def connect_all(stage, listener, ends):
    def answered_or_asked_again():
        waiting = [end for end in ends if not end.host.has("REP")]
        if waiting:
            send_each(stage, waiting, lambda end: end.forge_req(listener.port))
            pass_ms(1000)
        return not waiting
    stage.guest.wait_until(answered_or_asked_again, "every REP")
    for end in ends:
        end.expect_packet("REP")
    send_each(stage, ends, lambda end: end.forge("RTU"))
    listener.wait_for("ESTABLISHED", len(ends))
    assert len(listener.numbers("CONNECT_REQUEST")) == len(ends)


def test_cold_neighbours_do_not_fill_the_hosts_queue(fast_either, cold_ends):
    """Each rdma_resolve_addr() waits for all that is in ib_core's queue."""
    stage = fast_either
    listener = stage.listen()
    stage.load("ib_addr_blocker")
    stage.probe("p:queued rdma_resolve_ip")
    send_each(stage, cold_ends, lambda end: end.forge_req(listener.port))
    assert len(stage.probed()) <= Options().cpus

    stage.guest.run("rmmod ib_addr_blocker")
    connect_all(stage, listener, cold_ends)


def test_cold_neighbours_get_one_dreq_each(fast_either, cold_ends):
    """No copy piles up behind a DREQ that waits for its neighbour.

    Each DREP comes before the neighbour's answer. So a copy cannot be put
    down to a slow peer.
    """
    stage = fast_either
    listener = stage.listen()
    connect_all(stage, listener, cold_ends)
    stage.set_file(f"{NEIGHBOURS}/eth0/mcast_solicit", 1000)
    for end in cold_ends:
        end.host.answers_arp = False
    stage.guest.run("ip -6 neighbour flush dev eth0")

    listener.disconnect()
    pass_ms(500)     # for early copies to fall due
    stage.guest.wait_until(
        lambda: len(listener.numbers("DISCONNECTED")) == len(cold_ends) or
        send_each(stage, cold_ends, lambda end: end.forge("DREP")),
        "the DREPs")
    for end in cold_ends:
        end.host.answers_arp = True
        end.host.advertise()
    for end in cold_ends:
        end.expect_packet("DREQ")
    end.host.sync()
    assert {end.host.count("DREQ") for end in cold_ends} == {1}
