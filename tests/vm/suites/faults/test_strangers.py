# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, other hosts send what they should not."""

import itertools
import random

import pytest

from harness import cm, leftovers

from .ends import ACCEPTED, GUID, End
from .messages import (ABOUT_OTHER, ABOUT_REP, ABOUT_REQ, ATTRIBUTES, HEADER,
                       REJ_CONSUMER, REJ_SERVICE_ID, REJ_TIMEOUT,
                       REJ_TRANSPORT, SIZE, Message, service_id)
from .stage import TRACING

# Fewer than the port has receive buffers
BATCH = 100


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
def test_third_host_against_a_server(stage, ipv6):
    listener = stage.listen()
    end = End(stage.host(ipv6)).request(listener)
    third = stage.host(ipv6)
    wrong = stage.counter("cm_drops/wrong_source")
    end.expect("REP")
    forgeries = [
        end.make("RTU"), end.make("DREQ"), end.make("DREP"), end.make("REP"),
        end.make("MRA", message=ABOUT_REP),
        end.make("REJ", message=ABOUT_OTHER, reason=REJ_CONSUMER)]
    withdrawal = end.make("REJ", reason=REJ_TIMEOUT, ari_length=8,
                          ari=GUID.to_bytes(8, "big"))

    third.send(*forgeries, withdrawal)
    third.expect_nothing()
    end.send("RTU")
    listener.expect(*ACCEPTED)
    third.send(*forgeries, withdrawal)
    third.expect_nothing()
    assert wrong.value() == 2 * len(forgeries)

    twin = End(third, end.qpn)
    twin.local_id = end.local_id
    twin.connect(listener, 1)
    end.host.expect_nothing()
    listener.expect(*ACCEPTED)
    end.disconnect()
    listener.expect(*ACCEPTED, "DISCONNECTED")


def test_third_host_against_a_client(stage):
    end, third = End(stage.host()), stage.host()
    wrong = stage.counter("cm_drops/wrong_source")
    client = stage.connect(end.host)
    end.expect("REQ")
    third.send(end.make("REP", qpn=5), end.make("MRA", message=ABOUT_REQ),
               end.make("REJ", message=ABOUT_REQ, reason=REJ_CONSUMER))
    third.expect_nothing()
    assert wrong.value() == 3
    end.send("REP")
    client.expect("ESTABLISHED")


def test_check_source_off(stage):
    stage.reload("check_source=0")
    listener = stage.listen()
    end = End(stage.host()).connect(listener)
    stage.host().send(end.make("DREQ"))
    listener.expect(*ACCEPTED, "DISCONNECTED")
    listener.job.stop()
    stage.reload()


def test_shared_identity(stage):
    listener = stage.listen()
    ends = [End(stage.host(), 0x77, guid).connect(listener, number)
            for number, guid in enumerate([GUID, GUID, 0, 0])]
    for number, end in enumerate(ends):
        end.host.expect_nothing()
        listener.expect(*ACCEPTED, number=number)
        end.disconnect()


def test_ids_are_not_related(stage):
    host = stage.host()
    stage.connect(host, "-c 64")
    ids = [host.expect("REQ").local_id for _ in range(64)]
    steps = [before ^ after for before, after in itertools.pairwise(ids)]
    assert 0 not in ids and len(set(ids)) == len(ids)
    for bit in range(32):
        assert 8 <= sum(step >> bit & 1 for step in steps) <= 55


def test_short_packets(stage):
    listener = stage.listen()
    end = End(host := stage.host())
    short = stage.counter("cm_drops/short_packet")
    for length in (200, SIZE - 4):
        host.send(end.make_req(listener.port, 1), length=length)
    host.expect_nothing()
    assert short.value() == 2
    end.connect(listener)
    assert not listener.events(1)


def test_unknown_transport(stage):
    listener = stage.listen()
    End(host := stage.host()).request(listener, 1, transport=2)
    host.expect("REJ", reason=REJ_TRANSPORT)
    End(host).connect(listener)
    assert not listener.events(1)


def test_reason_8_is_explained(stage):
    host = stage.host()
    event = f"{TRACING}/events/ib_cm/enable"
    refused = stage.counter("cm_rejects/no_listener")
    stage.guest.run(f": >{TRACING}/trace; echo 1 >{event}")
    stage.undo.append(f"echo 0 >{event}")
    host.send(End(host).make_req(0xabcd))
    host.expect("REJ", reason=REJ_SERVICE_ID)
    assert refused.value() == 1
    line = stage.guest.run(f"grep no_listener {TRACING}/trace")
    for fact in ("rxe0", host.address, f"{service_id(0xabcd):x}"):
        assert fact in line


def test_flood(stage):
    """The same at a million is in test_crowds.py."""
    stage.set_parameter("max_source_requests", 20)
    deaf, listener = stage.listen("-w"), stage.listen()
    host = stage.host()
    dropped = stage.counter("cm_drops/source_request_limit")
    End(host).connect(listener)
    before = leftovers.objects(stage.guest)["ib_cm_id"]
    for batch in range(1, 11):
        host.send(*(End(host).make_req(deaf.port) for _ in range(BATCH)))
        dropped.wait_for(batch * BATCH - 20)
    assert leftovers.objects(stage.guest)["ib_cm_id"] <= before + 20
    End(stage.host()).connect(listener, 1)


def test_bad_packets_leave_the_log_alone(stage):
    dice = random.Random(1)
    listener = stage.listen()
    end = End(stage.host()).connect(listener)
    host = stage.host()
    host.sync()
    log, before = stage.guest.console(), cm.counters(stage.guest)

    def junk():
        attribute = dice.choice([*ATTRIBUTES.values(), 0x1b, 0x1c, 0xffff])
        return Message(HEADER.pack(1, 7, 2, 3, 1, attribute) +
                       dice.randbytes(SIZE - HEADER.size))

    for _ in range(10):
        host.send(*(junk() for _ in range(BATCH)))
        host.sync()
    after = cm.counters(stage.guest)
    assert sum(after[name] - before[name] for name in after
               if name.startswith(("cm_drops", "cm_rejects"))) >= 10 * BATCH
    assert "ib_cm" not in stage.guest.console()[len(log):]
    end.disconnect()
