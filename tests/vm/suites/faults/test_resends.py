# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Early copies, and remembered requests, only add to what stock does."""

import time

import pytest

from harness import cm

from .ends import ACCEPTED, SHORT, Consumer, End, pass_ms
from .messages import ABOUT_REP, ABOUT_REQ, REJ_STALE, message
from .stage import IPV4

# Time codes
HALF_A_SECOND, ONE_SECOND = 17, 18
UNREACHABLE = "UNREACHABLE -110"


@pytest.mark.slow
def test_a_busy_listener_serves_every_client(fast_either):
    """Each round of REQs gets 11 in, so this takes all 16 rounds on stock."""
    server = fast_either.listen("-b 10 -i 200")
    server.resume()
    client = Consumer(fast_either.guest, IPV4, server.port, "-c 170")
    client.expect_all(170, "ESTABLISHED")


def test_early_copies_use_up_no_retry(either):
    retries = 3
    timers = dict(local_cm_timeout=ONE_SECOND, max_cm_retries=retries)
    listener = either.listen()
    closed = End(either.host()).establish(listener, **timers)

    start = time.monotonic()
    listener.disconnect()
    dreq = closed.expect_packet("DREQ")
    waiting = End(either.host()).request(listener, 1, **timers)
    rep = waiting.expect_packet("REP")
    listener.expect_events(*ACCEPTED, "DISCONNECTED -110")
    listener.expect_events("CONNECT_REQUEST", UNREACHABLE, number=1)
    for host, sent in (closed.host, dreq), (waiting.host, rep):
        host.sync()
        assert sum(copy.time > start + 1
                   for copy in host.copies(sent)) >= retries


def test_a_silent_neighbour_does_not_put_off_the_error(stage):
    """Each retry waits a second for it, but does not hold up the next."""
    retries = 15
    listener, host = stage.listen(), stage.host()
    End(host).establish(listener, local_cm_timeout=SHORT - 3,
                        max_cm_retries=retries)
    host.answers_arp = False
    stage.guest.run(f"ip neighbour delete {host.address} dev eth0")
    waited_out = stage.counter("cm_drops/no_route")

    listener.disconnect()
    listener.expect_events(*ACCEPTED, "DISCONNECTED -110")
    assert waited_out.value() < retries


def test_a_lost_carrier_does_not_stop_the_port(stage):
    guest, port = stage.guest, "/sys/class/infiniband/rxe1/ports/1"
    stage.change("""
        modprobe dummy
        ip link add d1 up arp on type dummy
        ip neighbour add 2001:db8:1::2 lladdr 52:54:00:00:02:02 dev d1
        ip address add 2001:db8:1::1/64 dev d1 nodad
        rdma link add rxe1 type rxe netdev d1""",
                 "rdma link del rxe1; ip link del d1")
    guest.run(f"until grep -qs 2001:0db8 {port}/gids/*; do sleep 0.1; done")
    client = Consumer(guest, "2001:db8:1::2", 7000, "-c 1")
    guest.run(f"""
        until grep -qvx 0 {port}/cm_tx_msgs/req; do sleep 0.1; done
        ip link set d1 carrier off
        until grep -qvx 0 {port}/cm_drops/no_route {port}/cm_drops/send_failed
        do sleep 0.1; done""")
    assert "GSI state RTS" in guest.run("rdma resource show qp link rxe1/1")
    client.job.stop()


@pytest.mark.parametrize("kind", ["REQ", "REP"])
def test_a_long_round_trip_is_learnt(either, kind):
    host = either.host()
    listener = either.listen()
    copies = []
    while copies[-3:] != [1, 1, 1]:
        assert len(copies) < 12, copies
        end = End(host)
        if kind == "REQ":
            either.connect(host)
        else:
            end.request(listener, len(copies))
        sent = end.expect_packet(kind)
        pass_ms(300)
        end.send("REP" if kind == "REQ" else "RTU")
        host.sync()
        copies.append(len(host.copies(sent)))


@pytest.mark.parametrize("mra", [False, True], ids=["silence", "MRA"])
def test_giving_up_on_a_rep_sends_no_rej(either, mra):
    """Only the RTUs may have been lost, so the client may be established."""
    listener = either.listen()
    end = End(host := either.host())
    end.request(listener, local_cm_timeout=SHORT, max_cm_retries=3,
                ack_timeout=1)
    end.expect_packet("REP")
    if mra:
        end.send("MRA", message=ABOUT_REP, timeout=SHORT)
    listener.expect_events("CONNECT_REQUEST", UNREACHABLE)
    listener.job.stop()
    host.sync()
    assert not host.has("REJ")


def test_a_late_rep_for_an_old_connection_gets_no_rej(either):
    client = either.connect(host := either.host())
    end = End(host).accept()
    client.job.stop()
    end.expect_packet("DREQ")
    host.send(end.rep)
    host.sync()
    end.send("DREP")
    host.sync()
    host.send(end.rep)
    host.sync()
    assert not host.has("REJ")


def test_a_req_may_follow_the_dreq_for_its_qp_at_once(either):
    # Stock keeps them in order only if one CPU receives both.
    either.set_file("/sys/bus/workqueue/devices/ib-comp-unb-wq/cpumask", 1)
    listener, host = either.listen_in_kernel(), either.host()
    old = End(host).request(listener)
    old.expect_packet("REP")
    for _ in range(10):
        old.send("RTU")
        host.sync()
        new = End(host, old.qpn)
        host.send(old.forge("DREQ"), new.forge_req(listener.port))
        old.expect_packet("DREP")
        host.sync()
        assert not host.has("REJ")
        new.expect_packet("REP")
        old = new


@pytest.mark.parametrize("fresh", [None, "qpn", "local_id"])
def test_firmware_sends_its_one_req_to_a_restarted_server(either, fresh):
    """It answers no DREQ, and uses its id, its QPN or both again."""
    timers = dict(local_cm_timeout=HALF_A_SECOND, ack_timeout=1)
    listener = either.listen()
    end = End(host := either.host()).establish(listener, **timers)
    listener.job.stop()
    host.expect_packet("DREQ")

    listener = either.listen(port=listener.port)
    if fresh:
        setattr(end, fresh, getattr(end, fresh) + 0x10000)
    end.establish(listener, **timers)
    host.sync()
    dreqs = host.count("DREQ")
    pass_ms(600)     # in which the old connection would send another
    host.sync()
    assert host.count("DREQ") == dreqs


def test_a_proxy_renumbers_each_copy_of_our_req(either):
    """To a stock server, the copy is another connection of the same QP."""
    end = End(host := either.host())
    client = either.connect(host)
    req = end.expect_packet("REQ")
    if either.which == cm.OURS:
        host.expect_repeats(req, 1)
    pass_ms(500)
    for copy in host.copies(req)[1:]:
        host.send(message("REJ", copy.tid, remote_id=copy.local_id,
                          message=ABOUT_REQ, reason=REJ_STALE))
    end.send("REP")
    client.expect_events("ESTABLISHED")
