# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, a scripted peer loses, repeats and withholds messages."""

import time

import pytest

from .ends import ACCEPTED, LONG, SHORT, End, sidr_req
from .messages import (ABOUT_REP, ABOUT_REQ, REJ_COMM_ID, REJ_CONSUMER,
                       REJ_STALE, REJ_TIMEOUT, message)

TIMED_OUT = -110
# Between the REQs of rdma_cm under stock, or with fast_retry=0
INTERVAL_SECONDS = 4.608
LOSSES = (1, 2, 3)
EARLY_COPIES = 3


def test_lost_reqs_and_rtus(stage):
    for losses in LOSSES:
        end = End(host := stage.host())
        client = stage.connect(host)
        reqs = host.expect_copies(end.expect("REQ"), losses + 1)
        assert reqs[losses].time - reqs[0].time < losses * INTERVAL_SECONDS / 2

        rep = end.send("REP")
        rtu = end.expect("RTU")
        host.send(*losses * [rep])
        host.expect_copies(rtu, losses + 1)
        end.disconnect()
        client.expect("ESTABLISHED", "DISCONNECTED")


def test_lost_reps_and_dreqs(stage):
    """The REQ's timers are so long that only early resends can come."""
    listener = stage.listen()
    ends = {losses: End(stage.host()).request(listener, losses)
            for losses in LOSSES}
    for losses, end in ends.items():
        end.host.expect_copies(end.expect("REP"), losses + 1)
        end.send("RTU")
        listener.expect(*ACCEPTED, number=losses)

    listener.disconnect()
    for losses, end in ends.items():
        end.host.expect_copies(end.expect("DREQ"), losses + 1)
        end.send("DREP")
        listener.expect(*ACCEPTED, "DISCONNECTED", number=losses)
        end.host.expect_nothing()


def test_lost_dreps(stage):
    listener = stage.listen()
    end = End(host := stage.host()).connect(listener)
    end.disconnect()
    host.send(*3 * [end.dreq])
    host.expect_copies(end.drep, 4)
    listener.expect(*ACCEPTED, "DISCONNECTED")

    listener.job.stop()
    host.send(end.dreq)
    host.expect_copies(end.drep, 5)


def test_lost_rejs(stage):
    listener = stage.listen("-r")
    end = End(host := stage.host()).request(listener)
    rej = end.expect("REJ", reason=REJ_CONSUMER)
    host.send(*3 * [end.req])
    host.expect_copies(rej, 4)
    listener.expect("CONNECT_REQUEST")

    # Stock uses an id again for a new request.
    end.request(listener, 1)
    listener.expect("CONNECT_REQUEST", number=1)


def test_lost_mras(stage):
    listener = stage.listen("-w")
    end = End(host := stage.host()).request(listener)
    listener.expect("CONNECT_REQUEST")
    # rdma_cm asks for the MRA only after the event is out.
    end.ask_until_answered()
    host.sync()
    mra = end.expect("MRA", message=ABOUT_REQ)
    before = len(host.copies(mra))
    host.send(*3 * [end.req])
    host.expect_copies(mra, before + 3)
    listener.expect("CONNECT_REQUEST")


def test_fast_retry_off(stage):
    stage.set_parameter("fast_retry", 0)
    listener = stage.listen()
    waiting = End(stage.host()).request(listener)
    rep = waiting.expect("REP")
    # This one's resends take longer than an early one would.
    hurried = End(stage.host()).request(listener, 1, local_cm_timeout=SHORT)
    hurried.host.expect_copies(hurried.expect("REP"), 6)
    assert len(waiting.host.copies(rep)) == 1


def test_sidr_is_not_resent_early(stage):
    asked = stage.host()
    client = stage.connect(asked, "-u -c 1")
    request = asked.expect("SIDR_REQ")
    first, second = asked.expect_copies(request, 2)[:2]
    assert second.time - first.time > INTERVAL_SECONDS / 2
    asked.send(message("SIDR_REP", request.tid, id=request.id, qkey=0x1234567))
    client.expect("ESTABLISHED")


def test_lost_farewell(stage):
    listener = stage.listen()
    end = End(host := stage.host()).connect(listener)
    listener.job.stop()
    host.expect_copies(end.expect("DREQ"), 3)
    end.send("DREP")
    # Now the id is gone, and a second DREP finds nobody.
    unknown = stage.counter("cm_drops/unknown_id")
    stage.guest.wait_until(lambda: end.send("DREP") and unknown.value(),
                           "the id to go")


def test_silent_peer(stage):
    listener = stage.listen()
    end = End(host := stage.host())
    end.request(listener, local_cm_timeout=18, max_cm_retries=4,
                ack_timeout=SHORT)
    end.expect("REP")
    end.send("RTU")
    listener.expect(*ACCEPTED)

    listener.disconnect()
    dreq = end.expect("DREQ")
    listener.wait_for("TIMEWAIT_EXIT", 1)
    host.expect_nothing()
    assert 5 <= len(host.copies(dreq)) <= 5 + EARLY_COPIES
    assert listener.lines()[2:] == [("DISCONNECTED", 0, TIMED_OUT),
                                    ("TIMEWAIT_EXIT", 0, 0)]


def test_mra_then_silence(stage):
    """Stock would wait for the MRA's 4 s after every one of the 15 resends."""
    listener = stage.listen()
    end = End(host := stage.host())
    end.request(listener, local_cm_timeout=16, ack_timeout=1)
    rep = end.expect("REP")
    end.send("MRA", message=ABOUT_REP, timeout=20)
    listener.expect("CONNECT_REQUEST", f"UNREACHABLE {TIMED_OUT}")
    assert 4 < time.monotonic() - rep.time < 30
    host.expect_nothing()
    assert 16 <= len(host.copies(rep)) <= 16 + EARLY_COPIES


@pytest.mark.parametrize("about", ["REQ", "REP"])
def test_mra_then_loss(stage, about):
    """An early resend draws a long MRA, and then the answer is lost."""
    end = End(host := stage.host())
    if about == "REQ":
        stage.connect(host)
    else:
        end.request(stage.listen(), local_cm_timeout=20)
    sent = end.expect(about)
    host.expect_copies(sent, 2)
    end.send("MRA", message=ABOUT_REQ if about == "REQ" else ABOUT_REP,
             timeout=LONG)
    host.sync()
    host.expect_copies(sent, len(host.copies(sent)) + 1)


def test_abort_after_mra(stage):
    end = End(host := stage.host())
    client = stage.connect(host)
    req = end.expect("REQ")
    end.send("MRA", message=ABOUT_REQ, timeout=LONG)
    host.sync()
    client.job.stop()
    rej = end.expect("REJ", reason=REJ_TIMEOUT, ari_length=8,
                     local_id=req.local_id)
    assert rej.ari >> 512 == req.ca_guid


def test_withdrawn_request(stage):
    listener = stage.listen("-b 8")
    end = End(host := stage.host()).request(listener)
    end.ask_until_answered()
    end.expect("MRA")
    end.withdraw()
    host.sync()
    listener.signal("USR2")
    listener.expect("CONNECT_REQUEST", "CALL_FAILED -22")
    host.expect_nothing()


def test_full_backlog(stage):
    listener = stage.listen("-b 1")
    full = stage.counter("cm_drops/backlog_full")
    first = End(host := stage.host()).request(listener)
    second = End(host).request(listener, 1)
    full.wait_for(1)
    host.expect_nothing()

    listener.signal("USR2")
    first.expect("REP")
    second.connect(listener, 1)


def test_a_rep_for_no_connection(stage):
    end = End(stage.host())
    end.remote_id = 0x1234
    end.send("REP")
    end.expect("REJ", reason=REJ_COMM_ID, message=ABOUT_REP)


def test_repeats_in_every_state(stage):
    """After each step, all that the peer has said comes again, backwards."""
    listener = stage.listen()
    end = End(host := stage.host()).request(listener)
    said = [end.req]

    def repeat():
        host.send(*reversed(said), *said)
        host.sync()

    end.expect("REP")
    repeat()
    said.append(end.send("MRA", message=ABOUT_REP, timeout=LONG))
    repeat()
    said.append(end.send("RTU"))
    repeat()
    listener.expect(*ACCEPTED)
    said.append(end.send("DREQ"))
    end.expect("DREP")
    late = stage.counter("cm_drops/late_copy")
    repeat()
    assert late.value() == 2

    # The QPN is free at once, and this request queues behind any wrong one.
    End(host, end.qpn).connect(listener, 1)
    listener.expect(*ACCEPTED, "DISCONNECTED")


def test_a_repeated_sidr_req_gets_the_stored_reply(stage):
    listener = stage.listen("-u")
    host, other = stage.host(), stage.host()
    host.send(request := sidr_req(host, listener.port))
    reply = host.expect("SIDR_REP", status=0)
    host.send(request)
    host.expect_copies(reply, 2)

    other.send(sidr_req(other, listener.port, 1).but(id=request.id))
    other.expect("SIDR_REP", status=0)
    listener.wait_for("CONNECT_REQUEST", 2)
    assert listener.numbers("CONNECT_REQUEST") == [0, 1]


def test_rebooted_client(stage):
    listener = stage.listen()
    old = End(host := stage.host()).connect(listener)
    End(host, old.qpn).request(listener, 1).expect("REJ", reason=REJ_STALE)
    old.expect("DREQ")
    End(host, old.qpn).connect(listener, 2)
    old.send("DREP")
    listener.expect(*ACCEPTED, "DISCONNECTED")
    assert not listener.events(1)


def test_rebooted_server(stage):
    host = stage.host()
    old_client = stage.connect(host)
    old = End(host).accept()
    client = stage.connect(host)
    new = End(host, old.qpn)
    req = new.expect("REQ")
    new.send("REP")
    new.expect("REJ", reason=REJ_STALE, message=ABOUT_REP)
    old.expect("DREQ")
    old.send("DREP")
    old_client.expect("ESTABLISHED", "DISCONNECTED")

    # To the server, the REQ's next copy is a new request.
    host.expect_copies(req, len(host.copies(req)) + 1)
    again = End(host, old.qpn)
    again.tid, again.remote_id = new.tid, new.remote_id
    again.send("REP")
    again.expect("RTU")
    client.expect("ESTABLISHED")
