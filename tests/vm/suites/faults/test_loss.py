# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, a scripted peer loses, repeats and withholds messages."""

from .ends import ACCEPTED, LONG, End, sidr_req
from .messages import ABOUT_REP, REJ_CONSUMER, REJ_STALE

LOSSES = (1, 2, 3)


def test_lost_reqs_and_rtus(stage):
    for losses in LOSSES:
        end = End(host := stage.host())
        client = stage.connect(host)
        host.expect_repeats(end.expect_packet("REQ"), losses)

        rep = end.send("REP")
        rtu = end.expect_packet("RTU")
        host.send(*losses * [rep])
        host.expect_repeats(rtu, losses)
        end.disconnect()
        client.expect_events("ESTABLISHED", "DISCONNECTED")


def test_lost_reps_and_dreqs(stage):
    """The REQ's timers are so long that only early resends can come."""
    listener = stage.listen()
    ends = {losses: End(stage.host()).request(listener, losses)
            for losses in LOSSES}
    for losses, end in ends.items():
        end.host.expect_repeats(end.expect_packet("REP"), losses)
        end.send("RTU")
        listener.expect_events(*ACCEPTED, number=losses)

    listener.disconnect()
    for losses, end in ends.items():
        end.host.expect_repeats(end.expect_packet("DREQ"), losses)
        end.send("DREP")
        listener.expect_events(*ACCEPTED, "DISCONNECTED", number=losses)
        end.host.expect_quiet()


def test_lost_dreps(stage):
    listener = stage.listen()
    end = End(host := stage.host()).establish(listener)
    end.disconnect()
    host.send(*3 * [end.dreq])
    host.expect_repeats(end.drep, 3)
    listener.expect_events(*ACCEPTED, "DISCONNECTED")

    listener.job.stop()
    host.send(end.dreq)
    host.expect_repeats(end.drep, 4)


def test_lost_rejs(stage):
    listener = stage.listen("-r")
    end = End(host := stage.host()).request(listener)
    rej = end.expect_packet("REJ", reason=REJ_CONSUMER)
    host.send(*3 * [end.req])
    host.expect_repeats(rej, 3)
    listener.expect_events("CONNECT_REQUEST")

    # Stock uses an id again for a new request.
    end.request(listener, 1)
    listener.expect_events("CONNECT_REQUEST", number=1)


def test_lost_dreqs_of_a_destroyed_id(stage):
    listener = stage.listen()
    end = End(host := stage.host()).establish(listener)
    listener.job.stop()
    host.expect_repeats(end.expect_packet("DREQ"), 2)
    end.send("DREP")
    # Now the id is gone, and a second DREP finds nobody.
    unknown = stage.counter("cm_drops/unknown_id")
    stage.guest.wait_until(lambda: end.send("DREP") and unknown.value(),
                           "the id to go")


def test_withdrawn_request(stage):
    listener = stage.listen("-b 8")
    end = End(host := stage.host()).request(listener)
    end.ask_until_answered()
    end.expect_packet("MRA")
    end.withdraw()
    host.sync()
    listener.resume()
    listener.expect_events("CONNECT_REQUEST", "CALL_FAILED -22")
    host.expect_quiet()


def test_repeats_in_every_state(stage):
    """After each step, all that the peer has said comes again, backwards."""
    listener = stage.listen()
    end = End(host := stage.host()).request(listener)
    said = [end.req]

    def repeat():
        host.send(*reversed(said), *said)
        host.sync()

    end.expect_packet("REP")
    repeat()
    said.append(end.send("MRA", message=ABOUT_REP, timeout=LONG))
    repeat()
    said.append(end.send("RTU"))
    repeat()
    listener.expect_events(*ACCEPTED)
    said.append(end.send("DREQ"))
    end.expect_packet("DREP")
    late = stage.counter("cm_drops/late_copy")
    repeat()
    assert late.value() == 2

    # The QPN is free at once, and this request queues behind any wrong one.
    End(host, end.qpn).establish(listener, 1)
    listener.expect_events(*ACCEPTED, "DISCONNECTED")


def test_a_repeated_sidr_req_gets_the_stored_reply(stage):
    listener = stage.listen("-u")
    host, other = stage.host(), stage.host()
    host.send(request := sidr_req(host, listener.port))
    reply = host.expect_packet("SIDR_REP", status=0)
    host.send(request)
    host.expect_repeats(reply, 1)

    other.send(sidr_req(other, listener.port, 1).but(id=request.id))
    other.expect_packet("SIDR_REP", status=0)
    listener.wait_for("CONNECT_REQUEST", 2)
    assert listener.numbers("CONNECT_REQUEST") == [0, 1]


def test_rebooted_client(stage):
    listener = stage.listen()
    old = End(host := stage.host()).establish(listener)
    End(host, old.qpn).request(listener, 1)
    host.expect_packet("REJ", reason=REJ_STALE)
    old.expect_packet("DREQ")
    End(host, old.qpn).establish(listener, 2)
    old.send("DREP")
    listener.expect_events(*ACCEPTED, "DISCONNECTED")
    assert not listener.events(1)


def test_rebooted_server(stage):
    host = stage.host()
    old_client = stage.connect(host)
    old = End(host).accept()
    client = stage.connect(host)
    new = End(host, old.qpn)
    req = new.expect_packet("REQ")
    new.send("REP")
    new.expect_packet("REJ", reason=REJ_STALE, message=ABOUT_REP)
    old.expect_packet("DREQ")
    old.send("DREP")
    old_client.expect_events("ESTABLISHED", "DISCONNECTED")

    # To the server, the REQ's next copy is a new request.
    host.expect_repeats(req, host.repeats_of(req) + 1)
    again = End(host, old.qpn)
    again.tid, again.remote_id = new.tid, new.remote_id
    again.send("REP")
    again.expect_packet("RTU")
    client.expect_events("ESTABLISHED")
