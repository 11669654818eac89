# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Requests that wait: who may have how many, and for how long."""

from .ends import ACCEPTED, SHORT, End, pass_ms
from .stage import IPV4, PARAMETERS

# The sender gives up after a quarter of a second.
IMPATIENT = dict(remote_cm_timeout=SHORT, max_cm_retries=1, ack_timeout=1)


def test_withdrawn_requests_are_not_delivered(stage):
    listener, first = stage.blocked_listener()
    host = first.host
    for _ in range(40):
        End(host).request(listener).withdraw()
    last = End(host).request(listener)
    host.sync()

    listener.resume()
    first.expect_packet("REP")
    last.expect_packet("REP")
    assert listener.requests() == 2


def test_a_withdrawal_waits_with_its_request_for_the_neighbour(stage):
    (listener, _), (cold,) = stage.blocked_listener(), stage.crowd(1)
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


def test_a_full_backlog_needs_no_resend(stage):
    listener, host = stage.listen("-b 1 -i 20"), stage.host()
    full = stage.counter("cm_drops/backlog_full")
    ends = [End(host).request(listener, number) for number in range(20)]
    full.wait_for(1)
    host.expect_quiet()

    listener.resume()
    answered = {host.expect_packet("REP").remote_id for _ in ends}
    assert answered == {end.local_id for end in ends}
    assert listener.numbers("CONNECT_REQUEST") == list(range(len(ends)))


def test_a_full_listener_does_not_hold_up_another_on_its_port(stage):
    second = stage.second_address()
    full = stage.listen("-b 1", address=IPV4)
    other = stage.listen(port=full.port, address=second)
    refused, host = stage.counter("cm_drops/backlog_full"), stage.host()
    ends = [End(host).request(full, number) for number in range(20)]
    # Each has had its offer, so the line is stalled.
    refused.wait_for(len(ends) - 1)

    End(stage.host(guest_address=second)).establish(other)
    assert refused.value() == len(ends) - 1
    full.resume()
    full.wait_for("CONNECT_REQUEST", len(ends))


def test_held_requests_go_quietly_with_their_listener(stage):
    listener, host = stage.listen("-b 1"), stage.host()
    full = stage.counter("cm_drops/backlog_full")
    in_backlog, held = [End(host).request(listener, n) for n in range(2)]
    full.wait_for(1)
    listener.job.stop()
    in_backlog.expect_packet("REJ")
    host.expect_quiet()

    listener = stage.listen(port=listener.port)
    host.insist(held.req, lambda: host.has("REP"))
    listener.expect_events("CONNECT_REQUEST", number=1)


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
