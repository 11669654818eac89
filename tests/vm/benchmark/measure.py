# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The measurements with the kernel consumer, and with cmtime."""

import contextlib
import re
import statistics
from collections.abc import Callable, Iterator, Sequence

from harness import bench, cm, roce
from harness.bench import FLOOR
from harness.guest import Guest, GuestError
from harness.lab import Lab
from harness.qemu import Options

from .subjects import ALL, COUNTING, KERNEL, Figures, chosen, counting

BOTH = chosen(cm.STOCK, cm.OURS)
CYCLE = "listen connect disconnect"
OUR_LOCKS = ("id->lock", "id->index.lock", "queue->lock", "turns->lock",
             "table->lookup_lock", "table->update_lock", "dev->calls",
             "rhashtable_bucket")


def totals(guest: Guest, subject: str, steps: str,
           **parameters: int) -> dict[str, int]:
    with bench.loaded(guest, subject, None, **parameters):
        return bench.run(guest, steps)


def instructions(lab: Lab, subjects: Sequence[str], connections: int,
                 steps: str = CYCLE, **parameters: int) -> dict[str, float]:
    figures = {}
    for subject, guest, which in counting(lab, *subjects):
        found = totals(guest, which,
                       f"{FLOOR if subject == FLOOR else steps} drain",
                       connections=connections, **parameters)
        figures[subject] = (
            (found["elapsed_ns"] + found["deferred_ns"]) / connections)
    return figures


def storm(lab: Lab) -> Figures:
    return {"storm": instructions(lab, ALL, 10_000)}


def single(lab: Lab) -> Figures:
    return {"single": instructions(lab, (*BOTH, FLOOR), 5_000, window=1)}


def backlog(lab: Lab) -> Figures:
    return {"backlog": instructions(
        lab, BOTH, 20_000, "listen connect answer disconnect", hold=1)}


def scale(lab: Lab) -> Figures:
    return {"scale": instructions(lab, [cm.OURS], 100_000)}


def million(lab: Lab) -> Figures:
    return {"million": instructions(lab, [cm.OURS], 1_000_000)}


def listens(lab: Lab) -> Figures:
    return {
        f"listens_{count}": instructions(lab, [cm.OURS], 5_000, listens=count)
        for count in (1, 1_000, 100_000)}


def handles(lab: Lab) -> Figures:
    guest = lab.guest(KERNEL, roce.set_up, COUNTING)
    return {"handles": {
        which: totals(guest, which, CYCLE, connections=1_000,
                      count_handles=1)["handles"] for which in BOTH}}


def slow_listener(lab: Lab) -> Figures:
    guest = lab.guest(KERNEL, roce.set_up, COUNTING)
    return {
        "slow_listener": {
            which: totals(guest, which, "listen connect", connections=1_000,
                          handler_ms=10)["elapsed_ns"] / 1e6
            for which in BOTH},
        "blocked_handler": {
            which: totals(guest, which, "listen connect", connections=1_000,
                          blocked_ms=1_000)["second_slowest_ns"] / 1e6
            for which in BOTH}}


def kernel_bytes(guest: Guest) -> int:
    """Slabs and vmalloc, once what waits for RCU has been freed."""
    text = guest.run("sleep 3; cat /proc/meminfo")
    return 1024 * sum(map(int, re.findall(
        r"^(?:SUnreclaim|VmallocUsed): +(\d+)", text, re.M)))


def memory(lab: Lab) -> Figures:
    guest = lab.guest(KERNEL, roce.set_up, Options(cpus=1, memory_mb=2048))
    connections = 20_000
    figures: Figures = {"established": {}, "timewait": {}}
    for which in BOTH:
        # Timewait lasts over four minutes on this path.
        with bench.loaded(guest, which, connections=connections, life_time=25):
            bench.run(guest, "listen")
            before = kernel_bytes(guest)
            for name, step in (("established", "connect"),
                               ("timewait", "disconnect")):
                bench.run(guest, step)
                figures[name][which] = (
                    (kernel_bytes(guest) - before) / (2 * connections))
    return figures


@contextlib.contextmanager
def lossy_pair(lab: Lab) -> Iterator[tuple[Guest, Guest]]:
    guests = lab.pair(KERNEL, KERNEL, roce.set_up)
    for guest in guests:
        guest.run("modprobe sch_netem\n"
                  "tc qdisc add dev eth0 root netem loss 5%")
    yield guests
    for guest in guests:
        guest.run("tc qdisc del dev eth0 root")


def loss(lab: Lab) -> Figures:
    slowest = {}
    with lossy_pair(lab) as (server, client):
        for which in BOTH:
            with (bench.loaded(server, which, connections=1_000, remote=1),
                  bench.loaded(client, which, server, connections=1_000,
                               remote=1)):
                bench.run(server, "listen")
                slowest[which] = bench.run(client, "connect")["p99_ns"] / 1e6
    return {"loss": slowest}


def cmtime_ms(server: Guest, client: Guest, which: str) -> float:
    """What cmtime gives for 300 connects and their disconnects."""
    for guest in server, client:
        cm.unload(guest)
        roce.use(guest, which)
    listener = server.start("exec cmtime -p 7000")
    roce.wait_for_listener(server, 7000)
    text = client.run(f"cmtime -c 300 -p 7000 -s {roce.ipv4(server)}",
                      timeout=bench.TIMEOUT)
    listener.stop()
    if roce.cmtime_errors(text):
        raise GuestError(f"cmtime failed on {which}:\n{text}")
    return sum(map(float, re.findall(r"^(?:dis)?connect +: +([\d.]+)", text,
                                     re.M)))


def medians(runs: int, measure: Callable[[str], float]) -> dict[str, float]:
    """The two take turns, so that the host's moods touch both."""
    rows = [[measure(which) for which in BOTH] for _ in range(runs)]
    return dict(zip(BOTH, map(statistics.median, zip(*rows))))


def cmtime(lab: Lab) -> Figures:
    server, client = lab.pair(KERNEL, KERNEL, roce.set_up)
    return {"cmtime": medians(
        21, lambda which: cmtime_ms(server, client, which))}


def cmtime_loss(lab: Lab) -> Figures:
    with lossy_pair(lab) as (server, client):
        return {"cmtime_loss": medians(
            3, lambda which: cmtime_ms(server, client, which))}


def throughput(lab: Lab) -> Figures:
    figures = {}
    for cpus in 1, 2:
        guest = lab.guest(KERNEL, roce.set_up, Options(cpus=cpus))
        figures[f"throughput_{cpus}"] = medians(3, lambda which: 3e12 / totals(
            guest, which, CYCLE, connections=3_000)["elapsed_ns"])
    return figures


def locks(lab: Lab) -> Figures:
    """Of each lock's acquisitions on two CPUs, the percentage that waited."""
    guest = lab.guest("debug", roce.set_up)
    with bench.loaded(guest, cm.OURS, connections=1_000):
        guest.run("echo 1 >/proc/sys/kernel/lock_stat\n"
                  "echo 0 >/proc/lock_stat")
        bench.run(guest, CYCLE)
        rows = re.findall(r"^ *&?(\S.*?): +((?:[\d.]+ *){12})$",
                          guest.run("cat /proc/lock_stat"), re.M)
    counts = {name: row.split() for name, row in rows
              if name.startswith(OUR_LOCKS)}
    return {f"lock {name}": {cm.OURS: 100 * int(row[1]) / int(row[7])}
            for name, row in counts.items() if int(row[7])}


USUAL = {part.__name__: part for part in (
    storm, single, backlog, scale, listens, handles, slow_listener, memory,
    loss, cmtime_loss, cmtime, throughput, locks)}
