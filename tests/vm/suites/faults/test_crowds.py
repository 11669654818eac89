# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Connections by the ten thousand, with the default limits.

The full numbers run on Debian's kernel. The sanitizers see a part of them.
"""

from collections import Counter

import pytest

from harness import build, cm, events, fabric, leftovers
from harness.host import note
from harness.plugin import slow

from .ends import Consumer
from .stage import IPV4

A, B, C, NOBODY = range(4)
SERVERS, CLIENTS, OTHERS = range(3)
CONTROL = "/sys/kernel/debug/ib_crowd"
COLUMNS = (*events.NAMES, "repeated", "longest_wait_ms")
# The timeout code and the retries of rdma_cm
TIMERS = "20 15"
DEBUG_SHARE = 40
SLOW = 900


class Crowd:
    def __init__(self, guest):
        self.guest = guest

    def scale(self, count):
        debug = self.guest.kernel.name == "debug"
        return count // DEBUG_SHARE if debug else count

    def start(self, order):
        return self.guest.start(f"echo {order} >{CONTROL}")

    def order(self, *orders):
        """They are carried out side by side."""
        for job in [self.start(order) for order in orders]:
            job.wait(timeout=SLOW)

    def tally(self, group):
        line = self.guest.run(f"cat {CONTROL}").splitlines()[group]
        return Counter(dict(zip(COLUMNS, map(int, line.split()), strict=True)))

    def expect(self, group, **totals):
        """Wait for these totals; nothing else but timewait may happen."""
        def reached():
            tally = self.tally(group)
            del tally["TIMEWAIT_EXIT"], tally["longest_wait_ms"]
            assert tally <= Counter(totals)
            return tally == Counter(totals) or self.guest.run("sleep 0.5")
        self.guest.wait_until(reached, f"{totals}", SLOW)

    def counters(self, host):
        return cm.counters(self.guest, f"ibf{host}")

    def available_kb(self):
        line = self.guest.run("grep MemAvailable /proc/meminfo")
        return int(line.split()[1])


@pytest.fixture(params=["6.12", *slow("debug")])
def crowd(request, lab, stage_on):
    guest = stage_on(lab, request.param).guest
    module = build.module(guest.kernel, "ib_crowd", fabric.FOLDER)
    fabric.load(guest, adapters=0)
    cm.insmod(guest, module)
    yield Crowd(guest)
    guest.run("rmmod ib_crowd ib_fabric", timeout=SLOW)


@pytest.mark.parametrize("listeners, routes, total", [
    pytest.param([B], [(A, B)], 20000, id="one-to-one",
                 marks=pytest.mark.slow),
    pytest.param([B], [(A, B), (C, B)], 10000, id="many-to-one",
                 marks=pytest.mark.slow),
    pytest.param([A, B], [(A, B), (B, A)], 10000, id="both-ways")])
def test_burst(crowd, listeners, routes, total):
    total = crowd.scale(total)
    crowd.order(*(f"listen {SERVERS} {host}" for host in listeners))
    crowd.order(*(f"connect {CLIENTS} {source} {target} "
                  f"{total // len(routes)} {TIMERS}"
                  for source, target in routes))
    # All are unfinished together before the first is answered.
    crowd.expect(SERVERS, REQ=total)
    crowd.order(f"accept {SERVERS}")
    crowd.expect(CLIENTS, REP=total)
    crowd.expect(SERVERS, REQ=total, RTU=total)

    crowd.order(f"disconnect {CLIENTS}")
    crowd.expect(CLIENTS, REP=total, DREP=total)
    crowd.expect(SERVERS, REQ=total, RTU=total, DREQ=total)
    assert not [name for name, count in crowd.counters(B).items()
                if count and name.endswith(("request_limit", "/send_limit"))]


@pytest.mark.slow
def test_burst_on_roce(fast_stage):
    """Through rdma_cm, whose backlog and rxe's queue both overflow."""
    total = 20000
    server = fast_stage.listen(f"-q {2 * total}")
    client = Consumer(fast_stage.guest, IPV4, server.port, f"-c {total} -q 1")
    for consumer in client, server:
        consumer.wait_for("ESTABLISHED", total, SLOW)
    client.disconnect()
    for consumer in client, server:
        consumer.wait_for("DISCONNECTED", total, SLOW)
        assert not any(status for _, _, status in consumer.lines())
        assert consumer.numbers("DISCONNECTED") == list(range(total))
    assert server.numbers("CONNECT_REQUEST") == list(range(total))


@pytest.mark.slow
def test_dead_peer(crowd):
    dead = crowd.scale(50000)
    log = crowd.guest.console()
    crowd.order(f"listen {SERVERS} {B}", f"accept {SERVERS}")
    burst = crowd.start(f"connect {CLIENTS} {A} {NOBODY} {dead} 19 1")
    live = 0
    while crowd.tally(CLIENTS)["REQ_ERROR"] < dead and not burst.status:
        # With no retries, each has only its first send to rely on.
        crowd.order(f"connect {OTHERS} {A} {B} 5 23 0")
        live += 5
        crowd.expect(OTHERS, REP=live)
    burst.wait()
    crowd.expect(CLIENTS, REQ_ERROR=dead)
    note(f"the live peer waited {crowd.tally(OTHERS)['longest_wait_ms']} ms")
    assert live
    assert crowd.counters(A)["cm_rejects/no_answer"] == dead
    assert "ib_cm" not in crowd.guest.console()[len(log):]


@pytest.mark.slow
@pytest.mark.parametrize("crowd", ["6.12"], indirect=True)
def test_flood(crowd):
    flood = 1000000
    limit = int(crowd.guest.run(
        "cat /sys/module/ib_cm/parameters/max_source_requests"))
    crowd.order(f"listen {SERVERS} {B}")
    ids = leftovers.objects(crowd.guest)["ib_cm_id"]
    available = crowd.available_kb()
    flooding = crowd.start(f"flood {CLIENTS} {A} {B} {flood}")
    crowd.expect(SERVERS, REQ=limit)

    crowd.order(f"connect {OTHERS} {C} {B} 1 {TIMERS}")
    flooding.wait(timeout=SLOW)
    crowd.expect(SERVERS, REQ=limit + 1)
    crowd.guest.wait_until(
        lambda: crowd.counters(B)["cm_drops/source_request_limit"] ==
        flood - limit, "the rest to be dropped")
    # The flood's model and the other source's two ends
    assert leftovers.objects(crowd.guest)["ib_cm_id"] <= ids + limit + 3
    note(f"the flood holds {available - crowd.available_kb()} kB")
    assert available - crowd.available_kb() < 2 * limit
    crowd.order(f"accept {SERVERS}")
    crowd.expect(OTHERS, REP=1)
