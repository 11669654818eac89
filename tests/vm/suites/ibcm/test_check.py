# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm check: each step passes and fails, and no server notices."""

import contextlib
import ipaddress
import re

import pytest

from harness import build, cm, fabric, roce, tool
from harness.plugin import slow

from .stage import (B_LID, NOBODY, changed, connect, explained, has, stock,
                    use_ours)

PATIENTLY = "-W 60"
BRIEFLY = "-W 0.3"
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
BY_ROCE = ["modules", "route", "device", "port", "gid", "neighbour", "mtu",
           "cm", "listener"]
BY_GID = ["modules", "device", "port", "gid", "pkey", "path", "mtu", "cm",
          "listener"]


def passes(guest, target, prefix=""):
    """The steps, by name."""
    report = tool.records(guest, f"check {PATIENTLY} {target}", 0, prefix)
    assert report["result"] == "ok"
    return {step["step"]: step for step in report["steps"]}


def fails(guest, target, step, cause, *words, wait=PATIENTLY, prefix=""):
    """Both forms end at this step, with these words. Returns the step."""
    report = tool.records(guest, f"check {wait} {target}", 1, prefix)
    *earlier, last = report["steps"]
    has(last, step=step, result="failed", cause=cause)
    assert report["result"] == "failed"
    assert "failed" not in [each["result"] for each in earlier]
    text = tool.text(guest, f"check {wait} {target}", 1, prefix)
    ending = "\n    ".join([f"{step:11}FAILED   {last['summary']}",
                            *last["advice"]])
    assert text.endswith(f"{ending}\n")
    assert [word for word in words if word not in ending] == []
    return last


def second_interface(guest):
    """d1 has a subnet of its own, and no RDMA device."""
    return changed(guest, """
        [ -e /sys/module/dummy ] || modprobe dummy numdummies=0
        ip link add d1 up type dummy
        ip address add 198.51.100.1/24 dev d1""", "ip link delete d1")


def serve(guest, port, address="::"):
    """rping serves one client, and exits at any failure."""
    server = guest.start(f"exec stdbuf -oL rping -s -d -a {address} -p {port}")
    server.wait_for("^rdma_listen")
    roce.wait_for_listener(guest, port)
    return server


def ids(guest):
    return guest.run("rdma resource show cm_id").splitlines()


def test_a_good_way(guest, debian, port):
    server = serve(debian, port)
    text = tool.text(guest, f"check {PATIENTLY} 192.0.2.2:{port:#x}")
    text = re.sub(r"(index|in) [\d.]+", r"\1 N", text)
    assert text.splitlines()[:9] == [
        "modules    ok       rdma_ucm is loaded, on the replacement ib_cm",
        "route      ok       to 192.0.2.2 by eth0, from 192.0.2.1",
        "device     ok       rxe0/1, RoCE",
        "port       ok       rxe0/1 is active",
        "gid        ok       192.0.2.1, RoCE v2, at index N",
        "neighbour  ok       192.0.2.2 is at 52:54:00:00:00:02",
        "mtu        ok       connections use 1024, the port has 1024, "
        "eth0 has 1500; the path carries packets of 1084",
        "cm         ok       the peer's CM answered in N ms",
        f"listener   ok       something listens on tcp:{port}"]
    assert "The server's program saw nothing" in text

    steps = passes(guest, roce.ipv6(debian))
    assert list(steps) == BY_ROCE
    has(steps["route"], interface="eth0", source=roce.ipv6(guest))
    has(steps["mtu"], mtu=1024, port_mtu=1024, interface_mtu=1500,
        packet_size=1104, path_tested=True)
    has(steps["listener"], result="skipped", summary="no port was given")
    has(passes(debian, f"192.0.2.2:{port}")["listener"], result="ok")
    server.stop()


@pytest.mark.parametrize("stock_ends", ["none", "server", "client",
                                        *slow("both")])
def test_the_server_sees_nothing(guest, debian, port, stock_ends):
    with contextlib.ExitStack() as stack:
        if stock_ends in ("server", "both"):
            stack.enter_context(stock(debian))
        if stock_ends in ("client", "both"):
            stack.enter_context(stock(guest))
        server = serve(debian, port)
        before = ids(guest), ids(debian)
        for address in roce.ipv4(debian), f"[{roce.ipv6(debian)}]":
            steps = passes(guest, f"{address}:{port}")
            has(steps["modules"], cm="stock" if stock_ends in (
                "client", "both") else "replacement")
            has(steps["listener"], result="ok", code=12, seen_by_server=False)
            has(fails(guest, f"{address}:{port + 1000}", "listener",
                      "no_listener", "another device", "ibcm why"), code=8)

        assert (ids(guest), ids(debian)) == before
        for end in guest, debian:
            if cm.loaded(end) == cm.OURS:
                assert tool.records(end, f"show service {port}") == []
                assert tool.records(end, f"why service {port}") == []
        assert "cma_event" not in server.output
        guest.run(f"rping -c -V -C 3 -a {roce.ipv4(debian)} -p {port}")
        server.wait(check=False)
        assert server.output.count("RDMA_CM_EVENT_CONNECT_REQUEST") == 1


def test_as_an_ordinary_user(guest, debian, port):
    server = serve(debian, port)
    target = f"{roce.ipv4(debian)}:{port}"
    rdma_cm, uverbs = "/dev/infiniband/rdma_cm", "/dev/infiniband/uverbs*"
    groups = "/proc/sys/net/ipv4/ping_group_range"
    with changed(guest, f"chmod 600 {rdma_cm}", f"chmod 666 {rdma_cm}"):
        fails(guest, target, "modules", "no_access", prefix=AS_NOBODY)
    with changed(guest, f"chmod 600 {uverbs}", f"chmod 666 {uverbs}"):
        fails(guest, target, "device", "no_device", "cannot open rxe0",
              prefix=AS_NOBODY)
    steps = passes(guest, target, AS_NOBODY)
    has(steps["mtu"], result="ok", path_tested=False)
    has(steps["listener"], result="ok")
    with changed(guest, f"echo 0 65534 >{groups}", f"echo 1 0 >{groups}"):
        for address in roce.ipv4(debian), roce.ipv6(debian):
            has(passes(guest, address, AS_NOBODY)["mtu"], path_tested=True)
    server.stop()


def test_forms_of_the_target(guest, debian, port):
    server = serve(debian, port)
    link_local = "fe80::5054:ff:fe00:2"
    for target in (f"[{link_local}%eth0]:{port}", f"{link_local}%eth0:{port}",
                   f"[::FFFF:c000:0202]:{port:#X}"):
        has(passes(guest, target)["listener"], result="ok")
    fails(guest, link_local, "route", "no_scope", "%INTERFACE")
    server.stop()

    for target, words in [
            ("", "check needs"), ("512", "not an IP address"),
            ("192.0.2:1", "not an IP address"), ("[::1", "not an IP address"),
            ("192.0.2.2:65536", "the port must"), ("192.0.2.2:", "the port"),
            ("0.0.0.0", "no host's"), ("fe80::1%eth9", "no interface"),
            ("--lid 1 192.0.2.2", "InfiniBand GID")]:
        assert words in tool.text(debian, f"check {target}", 2)


def test_names(guest, debian):
    with changed(guest, """
            printf '192.0.2.2 storage\\n127.0.1.1 myself\\n' >hosts
            echo 'hosts: files' >nsswitch.conf
            mount --bind hosts /etc/hosts
            mount --bind nsswitch.conf /etc/nsswitch.conf""",
                 "umount /etc/hosts /etc/nsswitch.conf"):
        steps = passes(guest, "storage")
        assert list(steps) == ["name", *BY_ROCE]
        has(steps["name"], address="192.0.2.2")
        fails(guest, "myself:1", "route", "loopback")
        fails(guest, "\"$(printf 'no\\033such')\"", "name", "unknown_name",
              r"'no\x1bsuch' has no address")


def test_without_modules(guest, debian):
    debian.run("rmmod rdma_ucm")
    fails(debian, roce.ipv4(guest), "modules", "no_rdma_ucm",
          "modprobe rdma_ucm")
    cm.unload(debian)
    fails(debian, roce.ipv4(guest), "modules", "no_cm", "modprobe rdma_ucm")
    fails(guest, roce.ipv4(debian), "cm", "no_answer", "modprobe rdma_cm",
          "UDP 4791", "no RDMA device", "QP1",
          "ip route get 192.0.2.1 from 192.0.2.2", wait="-W 2")
    use_ours(debian)


def test_before_any_request(guest, debian):
    sent = cm.counters(debian)
    fails(debian, "203.0.113.1", "route", "no_route", "ip route replace")
    fails(debian, "192.0.2.255", "route", "not_unicast")
    fails(debian, "192.0.2.1%lo", "route", "other_interface")
    fails(debian, "dev rxe9 192.0.2.1", "device", "other_device", "rxe0/1")
    fails(debian, "--pkey 0x8001 192.0.2.1", "pkey", "other_pkey")
    fails(debian, "192.0.2.99", "neighbour", "no_neighbour",
          "192.0.2.99 does not answer ARP on eth0", wait=BRIEFLY)
    with changed(debian, "ip route add 2001:db8:1::/64 via 2001:db8::99",
                 "ip route delete 2001:db8:1::/64"):
        fails(debian, "2001:db8:1::1", "neighbour", "no_neighbour",
              "the gateway 2001:db8::99", wait=BRIEFLY)

    with second_interface(debian):
        fails(debian, "198.51.100.2", "device", "no_device",
              "rdma link add NAME type rxe netdev d1")
        with changed(debian,
                     "ip route add 192.0.2.1 dev eth0 src 198.51.100.1",
                     "ip route delete 192.0.2.1"):
            fails(debian, "192.0.2.1", "gid", "no_gid",
                  "ip address add 198.51.100.1 dev eth0")
        with changed(debian, """
                rdma link add rxe1 type rxe netdev d1
                ip link set d1 carrier off
                until grep -q DOWN /sys/class/infiniband/rxe1/ports/1/state
                do sleep 0.1; done""", "rdma link delete rxe1"):
            has(fails(debian, "198.51.100.2", "port", "port_down",
                      "rxe1/1 is down", "NO-CARRIER"), state="DOWN")
        debian.run("ip link set d1 down")
        fails(debian, "198.51.100.2", "route", "interface_down",
              "ip link set d1 up")
        with changed(debian, "ip link add d2 up type dummy\n"
                     "ip route add default dev d2", "ip link delete d2"):
            fails(debian, "198.51.100.2", "device", "interface_down",
                  "ip link set d1 up")
    assert cm.counters(debian) == sent


def test_mtu(guest, debian):
    with changed(guest, "ip link set eth0 mtu 4200",
                 "ip link set eth0 mtu 1500"):
        for address, size, limit in (("192.0.2.2", 4156, 1500),
                                     ("2001:db8::2", 4176, 1496)):
            has(fails(guest, address, "mtu", "peer_mtu", "ip link set eth0"),
                mtu=4096, port_mtu=4096, packet_size=size, limit=limit)
    with changed(guest, "ip route add 192.0.2.2 dev eth0 mtu 1000",
                 "ip route delete 192.0.2.2"):
        has(fails(guest, "192.0.2.2", "mtu", "path_mtu",
                  "ping -M do -s 1056 192.0.2.2"), limit=1000)


@pytest.mark.slow
def test_a_switch_that_drops_large_packets(guest, debian):
    with changed(debian, """
            modprobe sch_tbf
            tc qdisc add dev eth0 root tbf rate 10mbit burst 1000 limit 99999
            """, "tc qdisc delete dev eth0 root"):
        fails(guest, "192.0.2.2", "mtu", "path_mtu", "are lost", wait="-W 10")


@pytest.mark.slow
def test_an_interface_too_small_for_roce(debian):
    with second_interface(debian), changed(debian, """
            ip link set d1 mtu 300
            rdma link add rxe1 type rxe netdev d1""", "rdma link delete rxe1"):
        fails(debian, "198.51.100.2", "mtu", "interface_mtu", "at least 352")


@pytest.mark.parametrize("end, step", [(0, "port"), (1, "cm")])
def test_a_stopped_qp1(pair, end, step):
    """Linux 6.1 does not show the QP's state, so only a request tells."""
    guest, peer = pair[end], "2001:db8:1::2"
    firewall = f"to {peer} ipproto udp prohibit"
    with second_interface(guest), changed(guest, f"""
            ip address add 2001:db8:1::1/64 dev d1 nodad
            ip -6 rule add {firewall}
            rdma link add rxe1 type rxe netdev d1
            until grep -qs 2001:0db8 /sys/class/infiniband/rxe1/ports/1/gids/?
            do sleep 0.1; done
            """, f"rdma link delete rxe1; ip -6 rule delete {firewall}"):
        # Its own request is the send that fails.
        report = tool.records(guest, f"check {BRIEFLY} {peer}", 1)
        has(report["steps"][-1], step="cm", cause="qp1_stopped")
        fails(guest, peer, step, "qp1_stopped", "rdma link delete rxe1",
              wait=BRIEFLY)


def test_live_connections_stand(guest, debian, port):
    ends = build.program("rdma_ends")
    server = debian.start(f"exec {ends} 192.0.2.2 {port}")
    roce.wait_for_listener(debian, port)
    client = guest.start(f"exec {ends} -c 1 192.0.2.2 {port}")
    server.wait_for("^ESTABLISHED")
    seen = server.output
    checks = [guest.start(f"./ibcm check {PATIENTLY} 192.0.2.2:{port}")
              for _ in range(3)]
    for check in checks:
        assert "something listens" in check.wait()
    [connection] = tool.records(debian, f"show service {port}")
    has(connection, state="ESTABLISHED")
    assert server.stop() == seen
    client.stop()


def test_a_way_back_by_another_interface(guest, debian, port):
    """Only rdma_cm minds, and our request stops short of that."""
    server = serve(debian, port)
    route = "ip route replace 192.0.2.0/24 proto kernel src 192.0.2.2 dev"
    with second_interface(debian), changed(debian, f"{route} d1",
                                           f"{route} eth0"):
        report = tool.records(guest, f"check -W 3 192.0.2.2:{port}")
        assert "REJECTED" in guest.run(
            f"rping -c -C 1 -a 192.0.2.2 -p {port}", check=False)
    *_, mtu, _, listener = report["steps"]
    has(mtu, path_tested=False)
    assert "ip route get 192.0.2.1 from 192.0.2.2" in listener["advice"][-1]
    server.stop()


def test_denied(guest, debian, port):
    with changed(debian, f"./ibcm policy add service {port} deny",
                 "./ibcm policy flush"):
        has(fails(guest, f"192.0.2.2:{port}", "listener", "denied",
                  "names the rule"), code=5)


@pytest.mark.parametrize("which", [cm.OURS, *slow(cm.STOCK)])
def test_a_listener_on_infiniband(guest, port, which):
    target = f"--lid {B_LID} [{guest.gids[1]}]:{port}"
    with stock(guest) if which == cm.STOCK else contextlib.nullcontext():
        if which == cm.OURS:
            connect(guest, 0x0106_0000 + port)
            real = explained(guest, port, peer_no_listener="has no listener")
        fails(guest, target, "listener", "no_listener")
        server = guest.start(f"exec {build.program('rdma_ends')} :: {port}")
        roce.wait_for_listener(guest, port)
        before = server.output
        steps = passes(guest, target, AS_NOBODY)
        assert list(steps) == BY_GID
        has(steps["device"], device="ibf0", port=1, link_layer="InfiniBand")
        has(steps["gid"], gid=str(ipaddress.ip_address(guest.gids[0])))
        has(steps["listener"], result="ok", code=28, seen_by_server=False)
        if which == cm.OURS:
            # It neither adds to the record, nor hides a real failure there.
            assert [entry for entry in tool.records(guest, f"why port {port}")
                    if "role" in entry] == [real["peer_no_listener"]]
            assert tool.records(guest, f"show service {port}") == []
        assert server.stop() == before


def test_infiniband_ports_and_partitions(guest):
    gid = guest.gids[1]
    steps = passes(guest, f"dev ibf0/2 --pkey 1 --lid {B_LID} {gid}")
    has(steps["pkey"], pkey="0x8001", pkey_index=3)
    fails(guest, f"dev ibf0 --pkey 0x8009 {gid}", "pkey", "no_pkey",
          "it has 0xffff 0x8001 0x8002 0x8003")
    fails(guest, f"--pkey 0x8003 --lid {B_LID} {gid}", "cm", "no_answer",
          "partition 0x8003", wait=BRIEFLY)
    fails(guest, f"--lid {NOBODY} {gid}", "cm", "no_answer", "The LID",
          wait=BRIEFLY)
    fails(guest, f"dev ibf9 --lid {B_LID} {gid}", "device", "no_device")
    active = f"{fabric.CONTROLS}/ibf0/2/active"
    with changed(guest, f"echo 0 >{active}", f"echo 1 >{active}"):
        fails(guest, f"dev ibf0/2 {gid}", "port", "port_down", "cable")


def test_without_a_subnet_manager(guest):
    fails(guest, guest.gids[1], "path", "no_subnet_manager", "opensm", "--lid",
          wait=BRIEFLY)
