# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The measurements through librdmacm, against played stock hosts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from harness import cm, storm
from harness.bench import FLOOR
from harness.guest import Guest, GuestError
from harness.host import say
from harness.lab import Lab
from harness.storm import Clients, Results, SlowHost

from .subjects import ALL, NEW_STOCK, Figures, chosen, counting

Work = Clients | SlowHost
IN_FLIGHT = 64


def memory_step(name: str) -> str:
    """Slabs and vmalloc, once what waits for RCU has been freed."""
    return ("sleep 3; awk '/^(SUnreclaim|VmallocUsed):/ { sum += $2 } "
            f'END {{ print "{name}_kb", sum }}\' /proc/meminfo')


def waited(work: Work, found: Results) -> dict[str, float]:
    figures = {"": found["connect_ns"] / 1e6,
               "_failures": found["connect_failures"]}
    if isinstance(work, SlowHost):
        return figures | {"_dropped": found["dropped"]}
    return figures | {"_resends": found["connect_resends"]}


def cost(work: Work, found: Results, step: str) -> float:
    if found[f"{step}_failures"]:
        raise GuestError(f"Some failed to {step}: {found}")
    return ((found[f"{step}_ns"] + found[f"{step}_deferred_ns"]) /
            work.connections)


def both_costs(work: Work, found: Results) -> dict[str, float]:
    return {"": cost(work, found, "connect") + cost(work, found, "disconnect")}


def each_cost(work: Work, found: Results) -> dict[str, float]:
    return {f"_{step}": cost(work, found, step)
            for step in ("connect", "disconnect")}


def upkeep(work: Work, found: Results) -> dict[str, float]:
    if found["connect_failures"]:
        raise GuestError(f"Some failed to connect: {found}")
    return {"_memory": (found["after_kb"] - found["before_kb"]) * 1024 / 1e6,
            "": found["idle_ns"]}


@dataclass(frozen=True)
class Row:
    work: Work
    # Gives figures by what their names add to the row's
    figures: Callable[[Work, Results], dict[str, float]]
    runs: int = 1


ROWS = {
    "small_backlog": Row(Clients(500, 500, backlog=32, accept_us=2_000),
                         waited),
    "slow_accept": Row(Clients(170, 170, backlog=10, accept_us=200_000),
                       waited),
    "burst": Row(Clients(3_000, 3_000), waited, runs=7),
    "slow_host": Row(SlowHost(5_000), waited),
    "collecting_host": Row(SlowHost(5_000, collects=True), waited),
    "job_start": Row(Clients(64, 64 * 200, backlog=128), waited, runs=3),
    "slow_job_start": Row(Clients(64, 64 * 200, backlog=128, accept_us=100),
                          waited),
    "one_peer": Row(Clients(1, 3_000, IN_FLIGHT), both_costs),
    "many_peers": Row(Clients(1_000, 3_000, IN_FLIGHT), both_costs),
    "routed_peers": Row(Clients(3_000, 3_000, IN_FLIGHT, routed=True),
                        both_costs),
    "strangers": Row(Clients(2_000, 2_000, IN_FLIGHT, known=False, steps=(
        "connect", storm.FORGET_NEIGHBOURS, "disconnect")), each_cost),
    # With neighbours, the kernel's sweep of them would be most of the figure.
    "idle": Row(Clients(10_000, 10_000, IN_FLIGHT, routed=True, steps=(
        memory_step("before"), "connect", memory_step("after"), "idle",
        "disconnect")), upkeep),
}


def floor(guest: Guest, row: Row) -> dict[str, float]:
    work = row.work
    if isinstance(work, SlowHost):
        each_us = work.req_us + work.other_us * work.collects
        return {"": work.connections * each_us / 1e3}
    if work.accept_us:
        return {"": work.connections * work.accept_us / 1e3}
    work = replace(work, in_flight=IN_FLIGHT)
    if row.figures is upkeep:
        work = replace(work, steps=(
            "connect", "idle", memory_step("before"),
            storm.command("client", work.connections, memory_step("after"))))
    return row.figures(work, storm.play(guest, FLOOR, work))


def median_run(guest: Guest, which: str, row: Row) -> dict[str, float]:
    """Whether a burst overflows the receive queue is the scheduler's luck."""
    runs = sorted((row.figures(row.work, storm.play(guest, which, row.work))
                   for _ in range(row.runs)), key=lambda run: run.get("", 0))
    if row.runs == 1:
        return runs[0]
    return runs[row.runs // 2] | {
        "_stalled": sum(bool(run["_resends"]) for run in runs)}


def new_guest(lab: Lab, subject: str) -> Guest:
    """Earlier runs leave room in the slabs, and a large neighbour table."""
    lab.close()
    (_, guest, _), = counting(lab, subject)
    return guest


def measure(names: list[str], lab: Lab) -> Figures:
    """The rows share a guest, since booting costs more than most of them."""
    figures: Figures = {}
    for subject, guest, which in counting(lab, *ALL):
        for name in names:
            row = ROWS[name]
            if row.figures is upkeep:
                guest = new_guest(lab, subject)
            found = (floor(guest, row) if subject == FLOOR else
                     median_run(guest, which, row))
            if row.figures is upkeep and subject == NEW_STOCK:
                # Its count of idle time is too coarse for an idle guest.
                del found[""]
            for suffix, value in found.items():
                say(f"  {name}{suffix}, {subject}: {value:,.1f}")
                figures.setdefault(name + suffix, {})[subject] = value
    return figures


def enlarged(work: Work, times: int) -> Work:
    if isinstance(work, Clients) and work.hosts > 1:
        work = replace(work, hosts=work.hosts * times)
    return replace(work, connections=work.connections * times)


def growth(name: str, lab: Lab) -> Figures:
    """Ours at the row's size and at ten times that, for each connection."""
    row = ROWS[name]
    figures: Figures = {}
    for times in (1, 10) if chosen(cm.OURS) else ():
        guest = new_guest(lab, cm.OURS)
        work = enlarged(row.work, times)
        if row.figures is waited and isinstance(work, Clients):
            # For each id that is destroyed, rdma_ucm walks all waiting events.
            work = replace(work, steps=("connect",))
        found = storm.play(guest, cm.OURS, work, storm.command("peak"))
        each = row.figures(work, found)
        if row.figures is waited:
            each[""] *= 1e3 / work.connections
        if row.figures is upkeep:
            # Sampling the peak would be most of what runs in an idle guest.
            each = upkeep(work, storm.play(guest, cm.OURS, work))
            each = {"": each[""] / work.connections}
        each["_peak"] = found["peak_bytes"] / work.connections
        for suffix, value in each.items():
            figures[f"{name}{suffix} x{times}"] = {cm.OURS: value}
    return figures


TENFOLD = {f"tenfold_{name}": partial(growth, name) for name in ROWS}
