# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Requests that wait: who may have how many, and for how long."""

from .ends import ACCEPTED, SHORT, End, pass_ms
from .stage import PARAMETERS

# The sender gives up after a quarter of a second.
IMPATIENT = dict(remote_cm_timeout=SHORT, max_cm_retries=1, ack_timeout=1)


def test_withdrawn_requests_are_not_delivered(stage):
    listener, host = stage.listen_in_kernel(paused=True), stage.host()
    first = End(host).request(listener)
    stage.guest.wait_until(listener.requests, "the handler to block")
    for _ in range(40):
        End(host).request(listener).withdraw()
    last = End(host).request(listener)
    host.sync()

    listener.resume()
    first.expect_packet("REP")
    last.expect_packet("REP")
    assert listener.requests() == 2


def test_a_withdrawal_waits_with_its_request_for_the_neighbour(stage):
    listener, (cold,) = stage.listen_in_kernel(paused=True), stage.crowd(1)
    End(stage.host()).request(listener)
    stage.guest.wait_until(listener.requests, "the handler to block")
    cold.answers_arp = False
    End(cold).request(listener).withdraw()
    stage.host().sync()
    cold.answers_arp = True
    cold.advertise()

    last = End(cold).request(listener)
    cold.sync()
    listener.resume()
    cold.insist(last.req, lambda: cold.has("REP"))
    last.expect_packet("REP")
    assert listener.requests() == 2


def test_an_unanswered_request_expires(stage):
    stage.set_parameter("max_source_requests", 1)
    deaf, listener, host = stage.listen("-w"), stage.listen(), stage.host()
    End(host).request(deaf, **IMPATIENT)
    deaf.expect_events("CONNECT_REQUEST")

    end = End(host)
    host.insist(end.forge_req(listener.port), lambda: host.has("REP"))


def test_a_request_outlasts_its_timers_after_an_mra(either):
    listener = either.listen("-w")
    end = End(host := either.host())
    # Its sender gives up after 2 s.
    end.request(listener, **IMPATIENT | dict(max_cm_retries=15))
    listener.expect_events("CONNECT_REQUEST")
    end.ask_until_answered()
    end.expect_packet("MRA")

    pass_ms(3000)
    listener.resume()
    end.expect_packet("REP")
    end.send("RTU")
    listener.expect_events(*ACCEPTED)
    assert not host.has("REJ")


def test_check_source_cannot_change_under_a_request(stage):
    listener = stage.listen("-w")
    end = End(host := stage.host()).request(listener)
    listener.expect_events("CONNECT_REQUEST")
    answer = stage.guest.run(f"echo 0 >{PARAMETERS}/check_source", check=False)

    end.ask_until_answered()
    assert host.has("MRA") and "Permission denied" in answer
    listener.expect_events("CONNECT_REQUEST")
