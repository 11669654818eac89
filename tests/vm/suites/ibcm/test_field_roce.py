# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ways in which a RoCE cluster is set up wrongly, or breaks."""

import pytest

from harness import roce, tool

from ..roce import nfs, nvme
from .stage import changed, ends, explained, firewall, has
from .test_check import BRIEFLY, fails, second_interface, serve

SECOND, WRONG_MAC = "192.0.2.23", "52:54:00:00:00:99"
# After UDP, a BTH, a DETH and 16 bytes of the MAD's header
IS_RTU = "@th,352,16 0x14"


def rping(client, address, port, options=""):
    return client.start(f"exec rping -c -C 1 -a {address} -p {port} {options}")


def rule(guest, words):
    return changed(guest, f"./ibcm policy add {words}", "./ibcm policy flush")


def second_address(guest):
    return changed(guest, f"""
        ip address add {SECOND} dev eth0
        until grep -qs c000:0217 /sys/class/infiniband/rxe0/ports/1/gids/*
        do sleep 0.1; done""", f"ip address del {SECOND}/32 dev eth0")


def wait_for_state(guest, port, state):
    guest.wait_until(lambda: tool.records(
        guest, f"show port {port} state {state}"), state)


def wait_for_a_copy(guest, start):
    """Returns the client that start() makes, once it has resent its REQ."""
    def resent():
        return tool.records(guest, "stats dev rxe0")[0]["resent"]["REQ"]

    before = resent()
    client = start()
    guest.wait_until(lambda: resent() > before, "a copy of the REQ")
    return client


def test_the_server_is_stopped_and_then_killed(guest, debian, port):
    server = serve(debian, port)
    server.signal("STOP")
    debian.run("until grep -q stopped /proc/$(pidof rping)/status; do :; done")
    client = rping(guest, roce.ipv4(debian), port)
    wait_for_state(guest, port, "mra_req_rcvd")
    client.stop()
    explained(guest, port, withdrawn="had asked for time")
    found = explained(debian, port, peer_gave_up="but its process is stopped")
    assert "had not answered" in found["peer_gave_up"]["explanation"]

    client = rping(guest, roce.ipv4(debian), port)
    wait_for_state(guest, port, "mra_req_rcvd")
    server.stop()
    assert "RDMA_CM_EVENT_REJECTED, error 28" in client.wait(check=False)
    explained(guest, port, peer_consumer_rejected="said no, or exited")
    explained(debian, port, id_destroyed="rping(")


def test_the_server_may_lock_no_memory(guest, debian, port):
    server = debian.start("ulimit -l 0; exec setpriv --bounding-set=-ipc_lock "
                          f"rping -s -p {port}")
    roce.wait_for_listener(debian, port)
    rping(guest, roce.ipv4(debian), port)
    assert "reg_mr failed" in server.wait(check=False)
    found = explained(debian, port, id_destroyed="rping(")
    assert "`ulimit -l`" in found["id_destroyed"]["check"]


def test_the_client_dies_after_the_rep(guest, debian, port):
    server = ends(debian, "0.0.0.0", port, "-w")
    client = ends(guest, roce.ipv4(debian), port, "-c 1")
    server.wait_for("^CONNECT_REQUEST")
    client.signal("STOP")
    wait_for_state(guest, port, "mra_req_rcvd")
    server.signal("USR2")
    wait_for_state(guest, port, "mra_rep_sent")
    client.stop()
    explained(guest, port, id_destroyed="after the server had accepted it")
    explained(debian, port, peer_consumer_rejected="The client on the peer")


def test_only_the_client_of_perftest_uses_rdma_cm(guest, debian, port):
    debian.start(f"exec ib_write_bw -d rxe0 -p {port}")
    debian.run(f"until ss -Hltn | grep -q ':{port} '; do sleep 0.1; done")
    assert "Unexpected CM event bl blka 8" in guest.run(
        f"ib_write_bw -d rxe0 -R -p {port} {roce.ipv4(debian)}", check=False)
    explained(debian, port, no_listener="A plain TCP socket listens")


@pytest.mark.slow
def test_nfs_without_its_rdma_port(debian):
    address = roce.ipv4(debian)
    nfs.export(debian, debian)
    assert "Connection refused" in debian.run(f"""
        echo 0 >{nfs.NFSD}/threads
        echo tcp 2049 >{nfs.NFSD}/portlist
        echo 2 >{nfs.NFSD}/threads
        modprobe nfsv4
        mount --internal-only -t nfs4 {address}:/ /mnt \\
            -o vers=4.2,proto=rdma,port={nfs.PORT},addr={address}
        """, check=False)
    found = explained(debian, nfs.PORT, no_listener="NFS over RDMA")
    assert f"{nfs.NFSD}/portlist" in found["no_listener"]["check"]
    nfs.unexport(debian)


@pytest.mark.slow
@pytest.mark.parametrize("nqn, logged", [
    ("nqn.2014-08.org.example:typo", "Connect Invalid Data Parameter"),
    (nvme.NQN, "is not allowed, hostnqn")], ids=["subsystem", "host"])
def test_nvme_refuses_an_nqn(guest, debian, nqn, logged):
    def entries(end):
        return tool.records(end, f"why port {nvme.PORT} cause closed_at_once")

    nvme.export(debian)
    any_host = f"{nvme.SUBSYSTEM}/attr_allow_any_host"
    with changed(debian, f"echo 0 >{any_host}", f"echo 1 >{any_host}"):
        guest.run(f"""
            [ -e /sys/module/nvme_rdma ] || modprobe nvme_rdma
            ! nvme connect -t rdma -a {roce.ipv4(debian)} -s {nvme.PORT} \\
                -n {nqn} --hostid {nvme.HOST} \\
                --hostnqn nqn.2014-08.org.nvmexpress:uuid:{nvme.HOST}""")
    assert logged in guest.console()
    for end in guest, debian:
        explained(end, nvme.PORT,
                  closed_at_once="no such NQN or does not allow this host")

    nvme.connect(guest, debian)
    nvme.disconnect(guest)
    guest.wait_until(lambda: entries(guest) == entries(debian) == [],
                     "a controller that worked to leave no entry")
    nvme.unexport(debian)


def test_a_firewall_drops_only_the_replies(guest, debian, port):
    server = ends(guest, "0.0.0.0", port, "-w")
    with firewall(debian, "input"):
        client = rping(debian, roce.ipv4(guest), port)
        server.wait_for("^CONNECT_REQUEST")
        client.stop()
        explained(guest, port, peer_gave_up="had not answered")

        server.signal("USR2")
        client = wait_for_a_copy(
            debian, lambda: rping(debian, roce.ipv4(guest), port))
        wait_for_state(guest, port, "rep_sent")
        client.stop()
        guest.wait_until(lambda: len(tool.records(
            guest, f"why port {port} cause peer_gave_up")) == 2, "both kinds")
        found = explained(guest, port, peer_gave_up="after we had answered it")
    assert "see its firewall" in found["peer_gave_up"]["check"]
    assert found["peer_gave_up"]["waited_ms"] > 0
    explained(debian, port, nothing_heard="Nothing was ever heard")


def test_only_the_rtu_is_lost(guest, debian, port):
    server = ends(debian, "0.0.0.0", port)
    with firewall(debian, "input"), rule(debian, "connect-timeout 1s"):
        debian.run(f"""nft 'flush chain inet test roce
            add rule inet test roce udp dport 4791 {IS_RTU} drop'""")
        ends(guest, roce.ipv4(debian), port, "-c 1").wait_for("^ESTABLISHED")
        server.wait_for("^UNREACHABLE")
    found = explained(debian, port, no_answer="no answer to the REP")
    assert "its RTU does not reach us" in found["no_answer"]["check"]


def test_a_connect_timeout_that_is_too_short(guest, debian, port):
    ends(debian, "0.0.0.0", port, "-w")
    with rule(guest, "connect-timeout 1s"):
        assert "RDMA_CM_EVENT_UNREACHABLE, error -110" in rping(
            guest, roce.ipv4(debian), port).wait(check=False)
    explained(guest, port, no_answer="A connect-timeout in `ibcm policy")


def test_a_disconnect_from_a_peer_that_has_gone(guest, debian, port):
    server = ends(debian, "0.0.0.0", port)
    with rule(guest, "disconnect-timeout 500ms"):
        client = ends(guest, roce.ipv4(debian), port, "-c 1")
        server.wait_for("^ESTABLISHED")
        with firewall(debian, "input"):
            client.signal("USR1")
            found = explained(guest, port, no_answer="No answer to the DREQ")
    assert "A disconnect-timeout" in found["no_answer"]["explanation"]


@pytest.mark.slow
def test_a_permanent_neighbour_is_out_of_date(guest, debian):
    entry = f"{roce.ipv4(guest)} dev eth0"
    with changed(debian, f"ip neighbour replace {entry} lladdr {WRONG_MAC}",
                 f"ip neighbour delete {entry}"):
        step = fails(debian, roce.ipv4(guest), "cm", "no_answer", WRONG_MAC,
                     f"`ip neighbour delete {entry}`", wait="-W 2")
    assert "permanent entry" in step["advice"][0]


@pytest.mark.slow
def test_another_host_has_the_servers_address(guest, debian):
    with second_address(debian), changed(debian, f"""
            modprobe macvlan
            ip netns add twin
            ip link add twin link eth0 address {WRONG_MAC} netns twin \\
                type macvlan
            ip -n twin address add {SECOND}/24 dev twin
            ip -n twin link set twin up
            ip netns exec twin bash -c 'echo >/dev/udp/{roce.ipv4(guest)}/9'
            """, "ip -n twin link delete twin; ip netns delete twin"):
        guest.run(f"until ip neighbour | grep -q {WRONG_MAC}; do sleep 0.1; "
                  "done")
        fails(guest, SECOND, "cm", "no_answer", f"If {WRONG_MAC} is not the",
              "another host or interface answers", wait="-W 2")
    guest.run(f"ip neighbour delete {SECOND} dev eth0")


@pytest.mark.slow
def test_a_vlan_on_one_side_only(guest, debian, port):
    there = "198.51.100.1"
    with changed(guest, f"ip address add {there}/24 dev eth0",
                 f"ip address del {there}/24 dev eth0"), changed(debian, """
            modprobe 8021q
            ip link add eth0.5 link eth0 up type vlan id 5
            ip address add 198.51.100.2/24 dev eth0.5
            until grep -qs c633:6402 /sys/class/infiniband/rxe0/ports/1/gids/*
            do sleep 0.1; done""", "ip link delete eth0.5"):
        assert "RDMA_CM_EVENT_ADDR_ERROR, error -110" in rping(
            debian, there, port).wait(check=False)
        fails(debian, there, "neighbour", "no_neighbour",
              "in the same VLAN as eth0.5", wait=BRIEFLY)


@pytest.mark.slow
def test_rp_filter_and_a_way_back_by_another_interface(guest, debian):
    strict = "/proc/sys/net/ipv4/conf/eth0/rp_filter"
    with second_interface(debian), changed(debian, f"""
            ip route add {roce.ipv4(guest)} dev d1
            ip neighbour flush dev eth0
            echo 1 >{strict}""", f"echo 0 >{strict}"):
        guest.run("ip neighbour flush dev eth0")
        fails(guest, roce.ipv4(debian), "neighbour", "no_neighbour",
              "rp_filter", f"`ip route get {roce.ipv4(guest)}` there",
              wait=BRIEFLY)
    guest.run("ip neighbour flush dev eth0")


@pytest.mark.slow
def test_the_servers_device_is_removed(guest, debian, port):
    server = serve(debian, port)
    guest.start(f"exec rping -c -a {roce.ipv4(debian)} -p {port}")
    server.wait_for("^ESTABLISHED")
    debian.run("rdma link delete rxe0")
    explained(debian, port, device_gone="rxe0 has been removed")
    fails(guest, roce.ipv4(debian), "cm", "no_answer", "no RDMA device",
          wait="-W 2")
    roce.add_device(debian)


@pytest.mark.slow
def test_our_address_is_removed_during_a_connect(guest, debian, port):
    with firewall(debian, "input"):
        with second_address(guest):
            client = wait_for_a_copy(guest, lambda: rping(
                guest, roce.ipv4(debian), port, f"-I {SECOND}"))
        explained(guest, port, no_local_address="is not in the GID table")
        client.stop()
    found = explained(guest, port, nothing_heard=f"{SECOND} has gone from")
    has(found["nothing_heard"], process="rping")
    # A copy may have been on its way as the address went, and stopped QP1.
    guest.run("rdma link delete rxe0")
    roce.add_device(guest)
