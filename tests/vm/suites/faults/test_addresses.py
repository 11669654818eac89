# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, neighbours, addresses and the device change under the CM."""

import re

from harness import build, cm, fabric, roce

from .ends import ACCEPTED, End
from .messages import REJ_SERVICE_ID, gid
from .wire import GUEST_MAC

NEW_MAC = "52:54:00:00:02:02"
TRACING = "/sys/kernel/tracing"


def add_address(stage, address, device="eth0"):
    """Returns once the GID table has it."""
    tail = gid(address.split("/")[0])[-4:].hex(":", 2)
    stage.guest.run(f"""
        ip address add {address} dev {device}
        cd /sys/class/infiniband/rxe0/ports/1
        until for entry in $(grep -ls {tail} gids/? gids/1?); do
            cat gid_attrs/ndevs/${{entry#*/}}
        done | grep -qx {device}; do sleep 0.1; done""")


def test_unresolvable_sources_delay_no_other(stage):
    """Each lookup lasts a second, which stock spends in the receive queue."""
    listener = stage.listen()
    host, ghosts = stage.host(), [stage.host() for _ in range(4)]
    host.sync()
    no_route = stage.counter("cm_drops/no_route")
    for ghost in ghosts:
        ghost.answers_arp = False
        ghost.send(*(End(ghost).make_req(listener.port, 1) for _ in range(30)))
    End(host).connect(listener)
    no_route.wait_for(120)
    assert not listener.events(1)

    ghost.answers_arp = True
    End(ghost).request(listener, 2).ask_until_answered()
    assert listener.events(2) == ["CONNECT_REQUEST"]


def test_the_peers_mac_changes(stage):
    """rxe ignores a handle's MAC, unless it is its own: that loops back."""
    listener = stage.listen()
    end = End(host := stage.host()).connect(listener)
    looped = stage.counter("cm_drops/no_local_address")

    stage.set_neighbour(host, GUEST_MAC)
    host.send(End(host).make_req(1))
    looped.wait_for(1)
    assert not host.has("REJ")

    stage.set_neighbour(host, NEW_MAC)
    listener.disconnect()
    assert end.expect("DREQ").mac == NEW_MAC
    assert End(host).connect(listener, 1).rep.mac == NEW_MAC
    assert looped.value() == 1


def test_the_mac_changes_while_a_request_waits(stage):
    listener = stage.listen("-w -a")
    end = End(host := stage.host()).request(listener)
    listener.expect("CONNECT_REQUEST")
    changed = stage.counter("cm_drops/mac_changed")

    stage.set_neighbour(host, NEW_MAC)
    listener.signal("USR2")
    assert end.expect("REJ").mac == NEW_MAC
    listener.expect("CONNECT_REQUEST", "UNREACHABLE -110")
    changed.wait_for(1)
    assert End(host).connect(stage.listen()).rep.mac == NEW_MAC


def test_a_waiting_request_takes_a_mac_that_is_known_by_then(stage):
    listener = stage.listen("-w -a")
    end = End(host := stage.host()).request(listener)
    listener.expect("CONNECT_REQUEST")

    stage.set_neighbour(host, NEW_MAC)
    host.sync()
    listener.signal("USR2")
    assert end.expect("REP").mac == NEW_MAC


def test_a_host_that_is_switched_off_delays_no_other(stage):
    """rxe stops sending while 65 of its packets wait for a neighbour."""
    listener = stage.listen()
    dead, live = stage.host(), stage.host()
    for number in range(80):
        End(dead).connect(listener, number)

    # The kernel would keep those packets for as long as it asks.
    probes = "/proc/sys/net/ipv4/neigh/eth0/mcast_solicit"
    stage.undo.append(f"echo 3 >{probes}")
    dead.answers_arp = False
    stage.guest.run(f"echo 1000 >{probes}\n"
                    f"ip neighbour delete {dead.address} dev eth0")
    no_route = stage.counter("cm_drops/no_route")
    sent = stage.counter("cm_tx_msgs/dreq")
    listener.job.stop()
    stage.guest.wait_until(lambda: no_route.value() + sent.value() >= 80,
                           "the DREQs")
    End(live).connect(stage.listen())

    stage.set_neighbour(dead, dead.mac)
    End(dead).connect(stage.listen())


def test_a_known_neighbour_waits_for_no_other_lookup(stage):
    folder = build.modules(stage.guest.kernel, "tests/faults", fabric.FOLDER)
    host = stage.host()
    stage.set_neighbour(host, host.mac)
    cm.insmod(stage.guest, folder / "ib_addr_blocker.ko")
    stage.undo.append("rmmod ib_addr_blocker")
    host.send(End(host).make_req(1))
    host.expect("REJ", reason=REJ_SERVICE_ID)


def test_our_address_goes_and_comes_back(stage):
    address = "192.0.2.2"
    add_address(stage, f"{address}/24")
    listener = stage.listen()
    host = stage.host(guest_address=address)
    End(host).connect(listener, local_cm_timeout=18, max_cm_retries=1)
    waiting = End(host).request(listener, 1)
    waiting.expect("REP")

    stage.guest.run(f"""
        ip address del {address}/24 dev eth0
        while grep -qs c000:0202 /sys/class/infiniband/rxe0/ports/1/gids/[0-7]
        do sleep 0.1; done""")
    listener.disconnect()
    listener.expect(*ACCEPTED, "DISCONNECTED -110")
    assert not host.has("DREQ")
    End(stage.host()).connect(listener, 2)

    add_address(stage, f"{address}/24")
    stage.undo.append(f"ip address del {address}/24 dev eth0")
    End(host).connect(listener, 3).disconnect()


def test_a_route_goes_and_comes_back(stage):
    """On rxe, one send without a route would stop the port for good."""
    # IPv4 would take a host with no route to be on the link.
    gateway = stage.host(ipv6=True)
    far = stage.host(ipv6=True, address="2001:db8:1::1")
    route = f"2001:db8:1::/64 via {gateway.address}"
    stage.guest.run(f"ip route add {route}")
    listener = stage.listen()
    end = End(far).connect(listener)
    assert end.rep.mac == gateway.mac
    no_route = stage.counter("cm_drops/no_route")

    stage.guest.run(f"ip route del {route}")
    listener.disconnect()
    no_route.wait_for(1)
    End(stage.host()).connect(listener, 1)
    stage.guest.run(f"ip route add {route}")
    stage.undo.append(f"ip route del {route}")
    End(far).connect(listener, 2)


def test_a_redirect_is_followed(stage):
    """The new gateway has rxe's own MAC, so what goes there loops back."""
    old, new = (stage.host(ipv6=True, address=f"fe80::{n}") for n in (1, 2))
    far = stage.host(ipv6=True, address="2001:db8:2::1")
    stage.set_neighbour(new, GUEST_MAC)
    route = f"2001:db8:2::/64 via {old.address} dev eth0"
    stage.guest.run(f"ip route add {route}")
    stage.undo.append(f"ip route del {route}")
    looped = stage.counter("cm_drops/no_local_address")
    far.sync()

    old.redirect(far.address, new.address)
    far.send(End(far).make_req(1))
    looped.wait_for(1)
    assert not far.has("REJ")


def test_an_adapter_may_not_say_which_header_came(stage):
    guest = stage.guest
    folder = build.modules(guest.kernel, "tests/faults", fabric.FOLDER)
    cm.insmod(guest, folder / "ib_untyped.ko")
    listener = stage.listen()
    End(stage.host()).connect(listener).disconnect()
    End(stage.host(ipv6=True)).connect(listener, 1).disconnect()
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
        add_address(stage, "192.0.2.3/32", f"v{vlan}")
        hosts.append(stage.host(guest_address="192.0.2.3", vlan=vlan))
        stage.guest.run(f"ip route add {hosts[-1].address} dev v{vlan}")
        add_address(stage, f"192.0.2.{vlan}/32", f"v{vlan}")
    stage.guest.run("""
        ip address del 192.0.2.5/32 dev v5
        while grep -qs c000:0205 /sys/class/infiniband/rxe0/ports/1/gids/?
        do sleep 0.1; done""")
    listener = stage.listen()
    for host in hosts:
        host.send(End(host).make_req(1))
        host.expect("REJ", reason=REJ_SERVICE_ID)
    for number, host in enumerate(hosts):
        End(host).connect(listener, number).disconnect()


def test_a_resend_has_its_connections_flow_label(fast_stage):
    """rxe puts no label on the wire, so watch the handles that are made."""
    guest = fast_stage.guest
    flow_label = "+24($arg2):u32"   # in struct rdma_ah_attr
    guest.run(f"""
        cd {TRACING}
        echo 'p:handle rdma_create_ah label={flow_label}' >kprobe_events
        echo 1 >events/kprobes/enable""")
    host = fast_stage.host()
    fast_stage.connect(host, "-c 8")
    reqs = [host.expect("REQ") for _ in range(8)]
    for req in reqs:
        host.expect_copies(req, 2)
    made = re.findall(r"label=(\d+)", guest.run(f"""
        echo 0 >{TRACING}/events/kprobes/enable
        cat {TRACING}/trace"""))
    labels = {req.flow_label for req in reqs}
    assert len(labels) > 1 and labels == set(map(int, made))


def test_the_device_goes_and_comes_back(stage):
    """Ids are in every state that a program can hold them in."""
    listener, slow = stage.listen(), stage.listen("-w")
    host = stage.host()
    old = End(host).connect(listener)
    End(host).connect(listener, 1).disconnect()
    End(host).request(listener, 2).expect("REP")
    End(host).request(slow)
    slow.expect("CONNECT_REQUEST")
    client = stage.connect(host)
    guid = host.expect("REQ").ca_guid

    stage.guest.run("rdma link del rxe0")
    client.expect("DEVICE_REMOVAL")
    listener.expect(*ACCEPTED, "DEVICE_REMOVAL")
    roce.add_device(stage.guest)
    assert End(host, old.qpn).connect(listener, 3).rep.ca_guid == guid


def test_unload_does_not_wait_for_a_farewell(stage):
    listener = stage.listen()
    end = End(stage.host()).connect(listener)
    listener.job.stop()
    end.expect("DREQ")
    cm.unload(stage.guest)
    roce.use(stage.guest)
    End(stage.host()).connect(stage.listen())
