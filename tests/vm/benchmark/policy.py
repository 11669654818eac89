# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What rules and keepalive cost, with the kernel consumer."""

import statistics

from harness import bench, build, cm, roce, tool
from harness.guest import Guest, GuestError
from harness.host import say
from harness.lab import Lab

from .subjects import COUNTING, KERNEL, Figures, chosen

BUSY = "/sys/kernel/debug/cm_bench_busy_ns"
REPS = "/sys/class/infiniband/rxe0/ports/1/cm_tx_msgs/rep"
# Of these only the last matches, so both ends need their settings kept.
RULES = [
    *(f"peer 2001:db8:1::{n:x} deny" for n in range(400)),
    *(f"peer 198.51.100.{n % 256} service tcp:{n} allow" for n in range(300)),
    *(f"peer 2001:db8:{n:x}::/48 dead-after 30s" for n in range(2, 201)),
    *(f"dev rxe0 service {n} rnr-timer 960us" for n in range(1, 101)),
    "connect-timeout 10s disconnect-timeout 10s"]


def guest_with_tool(lab: Lab) -> Guest:
    build.programs("tools")
    guest = lab.guest(KERNEL, roce.set_up, COUNTING)
    tool.install(guest)
    return guest


def connection_cost(guest: Guest, lines: list[str]) -> float:
    connections = 10_000
    (guest.share / "rules").write_text("\n".join(lines))
    with bench.loaded(guest, cm.OURS, connections=connections):
        tool.text(guest, "policy load /run/share/rules")
        found = bench.run(guest, "listen connect disconnect drain")
    cost = (found["elapsed_ns"] + found["deferred_ns"]) / connections
    say(f"  {len(lines)} rules: {cost:,.0f}")
    return cost


def rules(lab: Lab) -> Figures:
    """Single runs differ by as much as the rules cost, so they take turns."""
    if not chosen(cm.OURS):
        return {}
    guest = guest_with_tool(lab)
    runs = [(connection_cost(guest, []), connection_cost(guest, RULES))
            for _ in range(5)]
    return {f"rules_{count}": {cm.OURS: statistics.median(costs)}
            for count, costs in zip((0, len(RULES)), zip(*runs))}


def keepalive(lab: Lab) -> Figures:
    """Both ends of each connection probe. The floor has no rule."""
    if not chosen(cm.OURS):
        return {}
    guest, seconds = guest_with_tool(lab), 10
    ends = build.program("rdma_ends")
    figures: Figures = {"keepalive_cpu": {}, "keepalive_connects": {}}
    with bench.loaded(guest, cm.OURS, connections=100_000):
        roce.use(guest)
        bench.run(guest, "listen connect drain")
        # The floor's first run only brings the programs into memory.
        for subject, rule in *2 * [(bench.FLOOR, "off")], (cm.OURS, "1m"):
            # In one command, since an idle guest's clock leaps.
            busy, reps, busier, more, start, end = map(int, guest.run(f"""
                ./ibcm policy add keepalive {rule}
                cat {BUSY} {REPS}; sleep {seconds}; cat {BUSY} {REPS}
                {ends} :: 7000 >server &
                until grep -q READY server; do sleep 0.1; done
                date +%s%N
                {ends} -c 500 {roce.ipv4(guest)} 7000 >client &
                until [ $(grep -c ESTABLISHED server) = 500 ]; do
                    sleep 0.01
                done
                date +%s%N
                ./ibcm policy flush
                pkill rdma_ends; wait""", timeout=bench.TIMEOUT).split())
            figures["keepalive_cpu"][subject] = (busier - busy) / seconds / 1e7
            figures["keepalive_connects"][subject] = (end - start) / 1e6
        figures["keepalive"] = {cm.OURS: (busier - busy) / (more - reps)}
        if ended := {name: count for name, count in cm.counters(guest).items()
                     if name.startswith("cm_endings") and count}:
            raise GuestError(f"Keepalive ended connections: {ended}")
    return figures


USUAL = {"rules": rules, "keepalive": keepalive}
