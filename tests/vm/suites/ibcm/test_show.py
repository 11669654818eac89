# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm show, listeners and stats."""

import ipaddress
import json
import os
import re

from harness import cm, roce, tool
from harness.host import ROOT

from .stage import (A_LID, B_LID, WITHOUT_ADMIN, act, connect,
                    connect_by_roce, has, listen, parameter, stock)

MANY_ENDS = 2 * int(os.environ.get("IBCM_CONNECTIONS") or 1000)


def pid_of(guest, name):
    return int(guest.run(f"pidof -s {name}"))


def test_infiniband_connection(guest, service):
    listener = listen(guest, service)
    connect(guest, service, qpn=55, pkey=0x8001, sl=3)
    listener.wait_for("established")
    active, passive = sorted(tool.records(guest, f"show service {service}"),
                             key=lambda end: end["role"])
    peer = str(ipaddress.ip_address(guest.gids[1]))
    has(active, device="ibf0", port=1, link="infiniband", role="active",
        state="ESTABLISHED", peer=peer, peer_lid=B_LID, qpn=55,
        peer_qpn=0x100037, pkey="0x8001", sl=3, mtu=1024, retries=0,
        module="ib_ucm", process="actor", service=f"{service:#018x}")
    has(passive, device="ibf1", peer_lid=A_LID, peer_qpn=55, process="actor",
        local_id=active["peer_id"], peer_id=active["local_id"])
    assert {active["pid"], passive["pid"]} == set(
        map(int, guest.run("pidof actor").split()))

    titles, row = tool.text(
        guest, f"show dev ibf0 service {service}").splitlines()
    cells = {title[0]: row[title.start():].split()[0]
             for title in re.finditer(r"\S+", titles)}
    has(cells, DEVICE="ibf0/1", STATE="ESTABLISHED", PEER=peer, QPN="55",
        PATH="sl=3,lid=512,pkey=0x8001,mtu=1024",
        OWNER=f"actor({active['pid']})")

    for filters, roles in {
            "dev ibf1/1": ["passive"], "dev ibf1/2": [],
            f"peer {B_LID:#x} state Established": ["active"],
            f"peer {guest.gids[0].upper()}": ["passive"],
            "state req-sent": []}.items():
        assert [end["role"] for end in tool.records(
            guest, f"service {service} {filters}")] == roles

    for end in tool.records(guest, f"-d show service {service}",
                            prefix=WITHOUT_ADMIN):
        has(end, state="ESTABLISHED", local_id=None, peer_id=None)


def test_a_held_request(guest, service):
    def held():
        port, = tool.records(guest, "stats dev ibf1/1")
        return port["limits"]["max_held"]["used"]

    listener = listen(guest, service)
    with parameter(guest, "ib_ucm", "max_backlog", 0):
        connect(guest, service, qpn=56)
        end, = guest.wait_until(lambda: tool.records(
            guest, f"show service {service} state held"), "a held request")
        has(end, device="ibf1", role="passive", peer_qpn=56, module="ib_ucm")
        assert held() == 1
    listener.wait_for("established")
    assert held() == 0


def test_rdma_cm_connection_has_its_process(guest, debian):
    # A name that would move the cursor, and is not UTF-8
    debian.run(r"ln -sf /usr/bin/rping $(printf 'r\033[A\377')")
    debian.start(r"exec ./$(printf 'r\033[A\377') -s -p 7100")
    roce.wait_for_listener(debian, 7100)
    listener, = tool.records(debian, "listeners service 7100")
    has(listener, device="rxe0", service="tcp:7100", module="rdma_cm",
        process=r"r\x1b[A\xff")

    client = guest.start(f"exec rping -c -p 7100 -a {roce.ipv4(debian)}")
    end, = debian.wait_until(
        lambda: tool.records(debian, "show state established service TCP:7100 "
                             f"peer {roce.ipv4(guest)}"), "the connection")
    has(end, link="roce", local=roce.ipv4(debian), peer=roce.ipv4(guest),
        service_id="0x0000000001061bbc", pid=listener["pid"], peer_lid=None)
    other, = tool.records(guest, "show service 7100")
    has(other, process="rping", pid=pid_of(guest, "rping"),
        qpn=end["peer_qpn"])
    client.stop()


def test_listener_with_mask_and_comparison(guest):
    listen(guest, 0x6600, mask=0xffffffffffffff00, prefix="hi")
    listener, = tool.records(guest, "listeners service 0x6642")
    has(listener, device="ibf1", service_id="0x0000000000006600",
        service_mask="0xffffffffffffff00", compare_data="6869" + "00" * 62,
        compare_mask="ffff" + "00" * 62, pid=pid_of(guest, "actor"))
    assert " 6869/ffff " in tool.text(guest, "listeners")
    hidden, = tool.records(guest, "listeners dev ibf1", prefix=WITHOUT_ADMIN)
    has(hidden, compares=True, compare_data=None, compare_mask=None,
        local_id=None)

    listen(guest, 0x6700, mask=0xffffffffffffff00)
    plain, = tool.records(guest, "listeners service 0x6742")
    has(plain, service_mask="0xffffffffffffff00", compares=None)


def test_stats(guest, service):
    listen(guest, service, hold=1)
    connect(guest, service, count=2)
    connect(guest, service + 0x1000)
    guest.wait_until(lambda: tool.records(
        guest, f"why dev ibf0 service {service + 0x1000}"), "the REJ")
    assert len(tool.records(guest, "stats")) == 7
    assert tool.records(guest, "stats", prefix="unshare --net") == []

    port, = tool.records(guest, "stats dev ibf1/1")
    counters = cm.counters(guest, "ibf1")
    for group in "drops", "rejects":
        assert port[group] == {name.split("/")[1]: value
                               for name, value in counters.items()
                               if name.startswith(f"cm_{group}/")}
    assert port["received"]["REQ"] == counters["cm_rx_msgs/req"] >= 3
    assert port["limits"]["max_port_requests"] == dict(used=2, maximum=131072)
    assert port["limits"]["max_source_requests"]["used"] == 2

    text = tool.text(guest, "stats dev ibf1/1")
    assert re.search(r"^no_listener +[1-9]", text, re.M)
    assert re.search(r"^max_port_requests +2 +131072", text, re.M)
    assert "lap_on_roce" not in text
    assert "lap_on_roce" in tool.text(guest, "-d stats dev ibf1/1")


def test_stats_of_more_ports_than_one_message_holds(guest):
    before = tool.records(guest, "stats")
    guest.run("""
        modprobe dummy
        for n in $(seq 8); do
            ip link add many$n type dummy
            rdma link add extra$n type rxe netdev many$n
        done""")
    ports = tool.records(guest, "stats")
    assert [port["device"] for port in ports] == (
        [port["device"] for port in before] +
        [f"extra{n}" for n in range(1, 9)])
    for port in ports:
        for group in "sent", "drops", "limits":
            assert port[group].keys() == before[0][group].keys()
    guest.run("""
        for n in $(seq 8); do rdma link del extra$n; ip link del many$n; done
        """)


def test_a_namespace_sees_only_its_own(debian, service):
    inside = "ip netns exec guest"
    debian.run("""
        modprobe -a macvlan dummy
        ip netns add guest
        ip link add link eth0 name m0 index 99 type macvlan
        ip link set m0 netns guest
        ip -n guest address add 198.51.100.1/24 dev m0
        ip -n guest link set m0 up
        ip -n guest neighbour add 198.51.100.2 lladdr 52:54:0:0:0:99 dev m0
        # rxe routes in the first namespace, by that address and index.
        ip link add twin index 99 up type dummy
        ip address add 198.51.100.1/24 dev twin
        until grep -qs c633:6401 /sys/class/infiniband/rxe0/ports/1/gids/*
        do sleep 0.1; done""")
    listener = act(debian, "rxe0", "listen", service=service)
    ours = connect_by_roce(debian, service, *[roce.ipv4(debian)] * 2)
    listener.wait_for("established")
    theirs = connect_by_roce(debian, service, "198.51.100.1", "198.51.100.2",
                             prefix_command=inside)

    def seen(command, prefix=""):
        return [record.get("local") for record in tool.records(
            debian, f"{command} service {service}", prefix=prefix)]
    assert seen("show") == [roce.ipv4(debian)] * 2
    assert seen("show", inside) == ["198.51.100.1"]
    assert seen("listeners") and not seen("listeners", inside)
    assert tool.records(debian, "stats", prefix=inside) == []
    theirs.stop()
    assert seen("why", inside) and not seen("why")
    ours.stop()
    debian.run("ip netns delete guest; ip link delete twin")


def test_many_connections_and_a_stalled_reader(debian, service):
    here = [roce.ipv4(debian)] * 2
    count = MANY_ENDS // 2
    timeout = 180 + count / 50
    show = f"show service {service}"
    listener = act(debian, "rxe0", "listen", service=service, count=count)
    connect_by_roce(debian, service, *here, count=count, retries=15)
    listener.wait_for("established", timeout=timeout)

    ends = tool.records(debian, show, timeout=timeout)
    assert len(ends) == len({end["local_id"] for end in ends}) == MANY_ENDS

    # The table comes in blocks, under one line of titles.
    titles, *rows = tool.text(debian, show, timeout=timeout).splitlines()
    assert len(rows) == MANY_ENDS
    assert {row.find("ESTABLISHED") for row in rows} == {titles.find("STATE")}
    assert rows[-1].index("actor") >= titles.index("OWNER")

    debian.start("./ibcm show | { read -r _; echo stalled; sleep 999; }"
                 ).wait_for("stalled")
    act(debian, "rxe0", "listen", service=service + 0x1000)
    connect_by_roce(debian, service + 0x1000, *here,
                    qpn=0x80000).wait_for("established")


def test_the_table_grows_under_a_reader(guest, service):
    """It gets each of those that were there all along, once."""
    count = 250
    listener = listen(guest, service, count=count)
    connect(guest, service, count=count)
    listener.wait_for("established")
    assert len(tool.records(guest, f"listeners service {service}")) == 1
    reader = guest.start(f"""
        rm -f grown
        ./ibcm -j show service {service} | {{
            head -c 1 >ends; echo stalled
            until [ -e grown ]; do sleep 0.2; done
            cat >>ends; }}""")
    reader.wait_for("stalled")

    # The smallest table has 4,096 buckets, and grows when 3,072 are used.
    listener = listen(guest, service + 0x1000, count=1300)
    connect(guest, service + 0x1000, count=1300, qpn=0x80000)
    listener.wait_for("established")
    guest.run("touch grown")
    reader.wait()
    ends = json.loads(guest.run("cat ends"))
    assert len(ends) == len({end["local_id"] for end in ends}) == 2 * count


def test_with_stock_or_no_cm(debian):
    with stock(debian):
        assert "(stock) ib_cm is loaded" in tool.text(debian, "show", 3)
        cm.unload(debian)
        assert "no CM is loaded" in tool.text(debian, "why", 3)


def test_every_state_can_be_asked_for():
    states = re.findall(r"^\tS\((\w+),", (ROOT / "base/state.h").read_text(),
                        re.M)
    tool_text = "".join((ROOT / "tools" / name).read_text()
                        for name in ("filter.c", "ibcm.h"))
    assert sorted(states) == sorted(re.findall(r'"([A-Z_]{3,})"[,\n]',
                                               tool_text))
