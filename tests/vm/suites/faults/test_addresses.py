# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, neighbours, addresses and the device change under the CM."""

from harness import roce

from .ends import ACCEPTED, End
from .messages import REJ_SERVICE_ID
from .wire import GUEST_MAC

NEW_MAC = "52:54:00:00:02:02"


def test_unresolvable_sources_delay_no_other(stage):
    """Each lookup lasts a second, which stock spends in the receive queue."""
    listener = stage.listen()
    host, ghosts = stage.host(), [stage.host() for _ in range(4)]
    host.sync()
    no_route = stage.counter("cm_drops/no_route")
    for ghost in ghosts:
        ghost.answers_arp = False
        ghost.send(*(End(ghost).forge_req(listener.port, 1)
                     for _ in range(30)))
    End(host).establish(listener)
    no_route.wait_for(120)
    assert not listener.events(1)

    ghost.answers_arp = True
    End(ghost).request(listener, 2).ask_until_answered()
    listener.expect_events("CONNECT_REQUEST", number=2)


def test_the_peers_mac_changes(stage):
    """rxe ignores a handle's MAC, unless it is its own: that loops back."""
    listener = stage.listen()
    end = End(host := stage.host()).establish(listener)
    looped = stage.counter("cm_rx_msgs/rej")

    stage.set_neighbour(host, GUEST_MAC)
    host.send(End(host).forge_req(1))
    looped.wait_for(1)
    assert not host.has("REJ")

    stage.set_neighbour(host, NEW_MAC)
    listener.disconnect()
    assert end.expect_packet("DREQ").mac == NEW_MAC
    assert End(host).establish(listener, 1).rep.mac == NEW_MAC
    assert looped.value() == 1


def test_a_host_that_is_switched_off_delays_no_other(stage):
    """rxe stops sending while 65 of its packets wait for a neighbour.

    So only the first copy of each DREQ may be posted.
    """
    listener = stage.listen()
    dead, live = stage.host(), stage.host()
    for number in range(40):
        End(dead).establish(listener, number, local_cm_timeout=18)

    # The kernel would keep those packets for as long as it asks.
    stage.set_file("/proc/sys/net/ipv4/neigh/eth0/mcast_solicit", 1000)
    dead.answers_arp = False
    stage.guest.run(f"ip neighbour delete {dead.address} dev eth0")
    no_route = stage.counter("cm_drops/no_route")
    sent = stage.counter("cm_tx_msgs/dreq")
    listener.job.stop()
    no_route.wait_for(200)
    End(live).establish(stage.listen())
    assert sent.value() == 40

    stage.set_neighbour(dead, dead.mac)
    End(dead).establish(stage.listen())


def test_a_known_neighbour_waits_for_no_other_lookup(stage):
    host = stage.host()
    stage.set_neighbour(host, host.mac)
    stage.load("ib_addr_blocker")
    host.send(End(host).forge_req(1))
    host.expect_packet("REJ", reason=REJ_SERVICE_ID)


def test_our_address_goes_and_comes_back(stage):
    address = stage.second_address()
    listener = stage.listen()
    host = stage.host(guest_address=address)
    End(host).establish(listener, local_cm_timeout=18, max_cm_retries=1)
    waiting = End(host).request(listener, 1)
    waiting.expect_packet("REP")

    stage.delete_address(address)
    listener.disconnect()
    listener.expect_events(*ACCEPTED, "DISCONNECTED -110")
    assert not host.has("DREQ")
    End(stage.host()).establish(listener, 2)

    stage.add_address(address)
    End(host).establish(listener, 3).disconnect()


def test_a_route_goes_and_comes_back(stage):
    """On rxe, one send without a route would stop the port for good."""
    # IPv4 would take a host with no route to be on the link.
    gateway = stage.host(ipv6=True)
    far = stage.host(ipv6=True, address="2001:db8:1::1")
    route = f"2001:db8:1::/64 via {gateway.address}"
    stage.guest.run(f"ip route add {route}")
    listener = stage.listen()
    end = End(far).establish(listener)
    assert end.rep.mac == gateway.mac
    no_route = stage.counter("cm_drops/no_route")

    stage.guest.run(f"ip route del {route}")
    listener.disconnect()
    no_route.wait_for(1)
    End(stage.host()).establish(listener, 1)
    stage.guest.run(f"ip route add {route}")
    stage.undo.append(f"ip route del {route}")
    End(far).establish(listener, 2)


def test_a_redirect_is_followed(stage):
    """The new gateway has rxe's own MAC, so what goes there loops back."""
    old, new = (stage.host(ipv6=True, address=f"fe80::{n}") for n in (1, 2))
    far = stage.host(ipv6=True, address="2001:db8:2::1")
    stage.set_neighbour(new, GUEST_MAC)
    route = f"2001:db8:2::/64 via {old.address} dev eth0"
    stage.guest.run(f"ip route add {route}")
    stage.undo.append(f"ip route del {route}")
    looped = stage.counter("cm_rx_msgs/rej")
    far.sync()

    old.redirect(far.address, new.address)
    far.send(End(far).forge_req(1))
    looped.wait_for(1)
    assert not far.has("REJ")


def test_an_adapter_may_not_say_which_header_came(stage):
    guest = stage.guest
    stage.load("ib_untyped")
    listener = stage.listen()
    End(stage.host()).establish(listener).disconnect()
    End(stage.host(ipv6=True)).establish(listener, 1).disconnect()
    assert int(guest.run("cat /sys/module/ib_untyped/parameters/stripped"))
    guest.run("rdma link del rxe0; rmmod ib_untyped")
    roce.add_device(guest)


def test_each_vlan_is_answered_on_its_own(stage):
    """The guest has the same address on both, and a free GID between."""
    hosts = []
    for vlan in (5, 6):
        stage.guest.run(
            f"ip link add link eth0 v{vlan} up type vlan id {vlan}")
        stage.undo.append(f"ip link del v{vlan}")
        stage.add_address("192.0.2.3", f"v{vlan}")
        hosts.append(stage.host(guest_address="192.0.2.3", vlan=vlan))
        stage.guest.run(f"ip route add {hosts[-1].address} dev v{vlan}")
        stage.add_address(f"192.0.2.{vlan}", f"v{vlan}")
    stage.delete_address("192.0.2.5", "v5")
    listener = stage.listen()
    for host in hosts:
        host.send(End(host).forge_req(1))
        host.expect_packet("REJ", reason=REJ_SERVICE_ID)
    for number, host in enumerate(hosts):
        End(host).establish(listener, number).disconnect()


def test_a_resend_has_its_connections_flow_label(fast_stage):
    """rxe puts no label on the wire, so watch the handles that are made."""
    flow_label = "+24($arg2):u32"   # in struct rdma_ah_attr
    fast_stage.probe(f"p:handle rdma_create_ah label={flow_label}")
    host = fast_stage.host()
    fast_stage.connect(host, "-c 8")
    reqs = [host.expect_packet("REQ") for _ in range(8)]
    for req in reqs:
        host.expect_repeats(req, 1)
    made = {arguments for _, arguments in fast_stage.probed()}
    assert len(made) > 1 and made == {f"label={req.flow_label}"
                                      for req in reqs}


def test_the_device_goes_and_comes_back(stage):
    """Ids are in every state that a program can hold them in."""
    listener, slow = stage.listen(), stage.listen("-w")
    host = stage.host()
    old = End(host).establish(listener)
    End(host).establish(listener, 1).disconnect()
    End(host).request(listener, 2).expect_packet("REP")
    End(host).request(slow)
    slow.expect_events("CONNECT_REQUEST")
    client = stage.connect(host)
    guid = host.expect_packet("REQ").ca_guid

    stage.guest.run("rdma link del rxe0")
    client.expect_events("DEVICE_REMOVAL")
    listener.expect_events(*ACCEPTED, "DEVICE_REMOVAL")
    roce.add_device(stage.guest)
    assert End(host, old.qpn).establish(listener, 3).rep.ca_guid == guid


def test_unload_does_not_wait_for_a_closing_id(stage):
    listener = stage.listen()
    end = End(stage.host()).establish(listener)
    listener.job.stop()
    end.expect_packet("DREQ")
    stage.reload()
    End(stage.host()).establish(stage.listen())
