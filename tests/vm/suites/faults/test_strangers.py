# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, other hosts send what they should not."""

import random

import pytest

from harness import cm, leftovers
from harness.plugin import slow

from .ends import ACCEPTED, GUID, End
from .messages import (ABOUT_OTHER, ABOUT_REP, ABOUT_REQ, ATTRIBUTES, HEADER,
                       REJ_CONSUMER, REJ_SERVICE_ID, REJ_TIMEOUT, SIZE,
                       Message, service_id)
from .stage import TRACING

# Fewer than the port has receive buffers
BATCH = 100


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
def test_third_host_against_a_server(stage, ipv6):
    listener = stage.listen()
    end = End(stage.host(ipv6)).request(listener)
    third = stage.host(ipv6)
    wrong = stage.counter("cm_drops/wrong_source")
    end.expect_packet("REP")
    forgeries = [
        *map(end.forge, ("RTU", "DREQ", "DREP", "REP")),
        end.forge("MRA", message=ABOUT_REP),
        end.forge("REJ", message=ABOUT_OTHER, reason=REJ_CONSUMER)]
    withdrawal = end.forge("REJ", reason=REJ_TIMEOUT, ari_length=8,
                           ari=GUID.to_bytes(8, "big"))

    third.send(*forgeries, withdrawal)
    third.expect_quiet()
    end.send("RTU")
    listener.expect_events(*ACCEPTED)
    third.send(*forgeries, withdrawal)
    third.expect_quiet()
    assert wrong.value() == 2 * len(forgeries)

    twin = End(third, end.qpn)
    twin.local_id = end.local_id
    twin.establish(listener, 1)
    end.host.expect_quiet()
    listener.expect_events(*ACCEPTED)
    end.disconnect()
    listener.expect_events(*ACCEPTED, "DISCONNECTED")


def test_third_host_against_a_client(stage):
    end, third = End(stage.host()), stage.host()
    wrong = stage.counter("cm_drops/wrong_source")
    client = stage.connect(end.host)
    end.expect_packet("REQ")
    third.send(end.forge("REP", qpn=5), end.forge("MRA", message=ABOUT_REQ),
               end.forge("REJ", message=ABOUT_REQ, reason=REJ_CONSUMER))
    third.expect_quiet()
    assert wrong.value() == 3
    end.send("REP")
    client.expect_events("ESTABLISHED")


def test_check_source_off(stage):
    stage.reload("check_source=0")
    listener = stage.listen()
    end = End(stage.host()).establish(listener)
    stage.host().send(end.forge("DREQ"))
    listener.expect_events(*ACCEPTED, "DISCONNECTED")
    listener.job.stop()
    stage.reload()


def test_shared_identity(stage):
    listener = stage.listen()
    ends = [End(stage.host(), 0x77, guid).establish(listener, number)
            for number, guid in enumerate([GUID, GUID, 0, 0])]
    for number, end in enumerate(ends):
        end.host.expect_quiet()
        listener.expect_events(*ACCEPTED, number=number)
        end.disconnect()


@pytest.mark.parametrize("kernel", ["6.12", *slow("6.1", "debug")])
def test_short_packets(lab, stage_on, kernel):
    stage = stage_on(lab, kernel)
    listener = stage.listen()
    end = End(host := stage.host())
    short = stage.counter("cm_drops/short_packet")
    for length in (200, SIZE - 4):
        host.send(end.forge_req(listener.port, 1), length=length)
    host.expect_quiet()
    end.establish(listener)
    assert short.value() == 2 and not listener.events(1)


def test_reason_8_is_explained(stage):
    host = stage.host()
    event = f"{TRACING}/events/ib_cm/enable"
    refused = stage.counter("cm_rejects/no_listener")
    stage.guest.run(f": >{TRACING}/trace; echo 1 >{event}")
    stage.undo.append(f"echo 0 >{event}")
    host.send(End(host).forge_req(0xabcd))
    host.expect_packet("REJ", reason=REJ_SERVICE_ID)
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
    End(host).establish(listener)
    before = leftovers.objects(stage.guest)["ib_cm_id"]
    for batch in range(1, 11):
        host.send(*(End(host).forge_req(deaf.port) for _ in range(BATCH)))
        dropped.wait_for(batch * BATCH - 20)
    assert leftovers.objects(stage.guest)["ib_cm_id"] <= before + 20
    End(stage.host()).establish(listener, 1)


def test_bad_packets_leave_the_log_alone(stage):
    dice = random.Random(1)
    listener = stage.listen()
    end = End(stage.host()).establish(listener)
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
