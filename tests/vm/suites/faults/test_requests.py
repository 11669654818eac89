# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Requests that wait: who may have how many, and for how long."""

import time

from .ends import ACCEPTED, SHORT, End
from .messages import REJ_CONSUMER, REJ_SERVICE_ID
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
    first.expect("REP")
    last.expect("REP")
    assert listener.requests() == 2


def test_an_unanswered_request_expires(stage):
    stage.set_parameter("max_source_requests", 1)
    deaf, listener, host = stage.listen("-w"), stage.listen(), stage.host()
    End(host).request(deaf, **IMPATIENT)
    deaf.expect("CONNECT_REQUEST")

    end = End(host)
    host.insist(end.make_req(listener.port), lambda: host.has("REP"))


def test_a_request_outlasts_its_timers_after_an_mra(either):
    listener = either.listen("-w")
    end = End(host := either.host())
    # Its sender gives up after 2 s.
    end.request(listener, **IMPATIENT | dict(max_cm_retries=15))
    listener.expect("CONNECT_REQUEST")
    end.ask_until_answered()
    end.expect("MRA")

    time.sleep(3)
    listener.signal("USR2")
    end.expect("REP")
    end.send("RTU")
    listener.expect(*ACCEPTED)
    assert not host.has("REJ")


def test_four_sources_do_not_take_all_requests(stage):
    """The two limits are in the ratio of their defaults."""
    stage.set_parameter("max_source_requests", 16)
    stage.set_parameter("max_port_requests", 64)
    deaf, listener = stage.listen("-w"), stage.listen()
    for _ in range(4):
        host = stage.host()
        host.sync()
        host.send(*(End(host).make_req(deaf.port) for _ in range(20)))
        host.sync()
    End(stage.host()).connect(listener)


def test_four_sources_do_not_take_all_replies(stage):
    stage.set_parameter("max_source_replies", 16)
    stage.set_parameter("max_port_replies", 64)
    greedy = [stage.host() for _ in range(4)]
    for host in greedy:
        host.sync()
    # A rate's second may end at any moment, and hide the fault for one round.
    for _ in range(3):
        modest = stage.host()
        stage.set_neighbour(modest, modest.mac)
        for host in greedy:
            host.send(*(End(host).make_req(1) for _ in range(20)))
        modest.send(End(modest).make_req(1))
        modest.expect("REJ", reason=REJ_SERVICE_ID)


def test_one_source_does_not_take_all_that_is_remembered(stage):
    # Anew, so that the requests of earlier tests are forgotten.
    stage.reload()
    stage.set_parameter("max_remembered", 32)
    listener = stage.listen("-r")
    greedy, modest = stage.host(), stage.host()
    for _ in range(40):
        End(greedy).request(listener).expect("REJ", reason=REJ_CONSUMER)

    end = End(modest).request(listener, 1)
    rej = end.expect("REJ", reason=REJ_CONSUMER)
    modest.send(end.req)
    modest.expect_copies(rej, 2)
    End(modest).request(listener, 2).expect("REJ")
    listener.expect("CONNECT_REQUEST", number=2)
    listener.expect("CONNECT_REQUEST", number=1)


def test_check_source_cannot_change_under_a_request(stage):
    listener = stage.listen("-w")
    end = End(host := stage.host()).request(listener)
    listener.expect("CONNECT_REQUEST")
    answer = stage.guest.run(f"echo 0 >{PARAMETERS}/check_source", check=False)

    end.ask_until_answered()
    assert host.has("MRA") and "Permission denied" in answer
    listener.expect("CONNECT_REQUEST")
