# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Random histories. Documentation/comparison.rst says why they are fair."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# All times are in milliseconds.
FOR_EVER = 10**8
SLOT = 100
# A round's steps all come before stock's first resend, at 4096 ms.
ROUND = 3500
# Longer than all retries, or than one wait after an MRA and a few more
RETRIES = 110_000
# A slow listener's queue is never so long that a client must give up.
LONGEST_QUEUE = 30_000
MESSAGES = ("req", "mra", "rej", "rep", "rtu", "dreq", "drep")
ENDS = ("client", "server")


@dataclass(frozen=True)
class Step:
    time: int
    verb: str
    arguments: tuple[tuple[str, str], ...]

    def __getitem__(self, key: str) -> str:
        return dict(self.arguments).get(key, "")

    def __str__(self) -> str:
        return " ".join([f"{self.time:7} {self.verb}",
                         *map("=".join, self.arguments)])


History = tuple[Step, ...]


def text(history: History) -> str:
    return "".join(f"{step}\n" for step in history)


def parse(lines: str) -> History:
    rows = filter(None, (line.partition("#")[0].split()
                         for line in lines.splitlines()))
    return tuple(
        Step(int(time), verb, tuple((word.partition("=")[0],
                                     word.partition("=")[2])
                                    for word in words))
        for time, verb, *words in rows)


def host_of(connect: Step, end: str) -> str:
    return connect["host" if end == "client" else "to"]


class Author:
    """Writes one history. Each kind of step is a method."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.steps: list[Step] = []
        self.time = 0
        self.ids = itertools.count(1)
        self.hosts = self.pick("ab", "ab", "ab", "abc")
        self.ips = self.pick("4", "6", "46")
        self.route_style = self.pick("route", "nexthop", "nexthop")
        self.listeners: list[Step] = []
        self.ends: list[tuple[Step, str]] = []
        self.free_qps: list[tuple[str, str]] = []
        self.queued: dict[Step, int] = {}
        self.needs_retries = False
        self.damaged = False
        # With few kinds of trouble in a history, each comes often.
        self.troubles: list[Callable[[], None]] = self.random.sample(
            [self.lose, self.lose, self.lose, self.delay, self.delay,
             self.restart, self.kill, self.address, self.leave, self.route,
             self.route, self.unroute, self.flush, self.mac, self.link,
             self.blip, self.unlisten, self.notify], self.pick(1, 2, 3, 5))

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def host(self) -> str:
        return self.random.choice(self.hosts)

    def add(self, verb: str, **arguments: object) -> Step:
        self.steps.append(Step(self.time, verb, tuple(
            (key.rstrip("_"), str(value))
            for key, value in arguments.items())))
        return self.steps[-1]

    def outage(self) -> int:
        """Short enough to leave every exchange some retries."""
        self.needs_retries = True
        return self.pick(50, 150, 450, 950, 2450, 5950, 11950, 19950)

    def listen(self) -> None:
        """On a new port, or it would race against some client's resends."""
        self.listeners.append(self.add(
            "listen", id=next(self.ids), host=self.host(),
            ip=self.pick("any", self.pick(*self.ips)),
            service=self.pick(*7 * ["tcp"], "udp"),
            backlog=self.pick(1, 2, 10, 128),
            pace=self.pick(0, 0, 0, 200, 1000),
            think=self.pick(*5 * [0], 110, 510, 510, 1510, 6010, 30010, 90010),
            answer=self.pick(*8 * ["accept"], "reject", "destroy")))

    def unlisten(self) -> None:
        if self.listeners:
            listener = self.pick(*self.listeners)
            self.listeners.remove(listener)
            self.add("unlisten", id=listener["id"], host=listener["host"])

    def qp(self, host: str, new: int) -> str:
        """Often one that the host has used before."""
        free = [entry for entry in self.free_qps if entry[0] == host]
        if not free or self.pick(True, False):
            return str(new)
        self.free_qps.remove(free[-1])
        return free[-1][1]

    def connect(self) -> None:
        if not self.listeners:
            self.listen()
        listener = self.pick(*self.listeners)
        server, backlog = listener["host"], int(listener["backlog"])
        client = self.pick(server, *6 * self.hosts.replace(server, ""))
        queued = self.queued.get(listener, 0)
        # A SIDR request that meets a full backlog is refused: which is luck.
        room = (backlog if listener["service"] == "udp" else
                LONGEST_QUEUE // (int(listener["pace"]) + 1))
        copies = min(self.pick(*14 * [1], 2, 4, 15, 30, 200), room - queued)
        if copies < 1:
            return
        self.queued[listener] = queued + copies
        self.needs_retries |= (queued + copies > backlog or
                               listener["pace"] != "0")
        number = next(self.ids)
        connect = self.add(
            "connect", id=number, host=client, to=server,
            listener=listener["id"], service=listener["service"],
            ip=listener["ip"].replace("any", self.pick(*self.ips)),
            copies=copies, client_qp=self.qp(client, 2 * number),
            server_qp=self.qp(server, 2 * number + 1),
            think=self.pick(*6 * [0], 310, 5010),
            then=self.pick(*5 * ["stay"], "disconnect", "destroy"),
            at_end=self.pick("disconnect", "disconnect", "destroy", "destroy",
                             "stay"))
        self.damaged |= connect["at_end"] == "stay"
        self.ends += [(connect, end) for end in ENDS]

    def disconnect(self) -> None:
        if self.ends:
            connect, end = self.pick(*self.ends)
            self.add("disconnect", id=connect["id"], end=end)

    def notify(self) -> None:
        if self.ends:
            self.add("notify", id=self.ends[-1][0]["id"], end="server")

    def forget(self, connect: Step, end: str) -> None:
        self.ends.remove((connect, end))
        # A server's end may be yet to come, from a request that still waits.
        if end == "client" or connect.time < self.time - ROUND:
            self.free_qps.append((host_of(connect, end), connect[f"{end}_qp"]))

    def forget_host(self, host: str) -> None:
        for connect, end in list(self.ends):
            if host_of(connect, end) == host:
                self.forget(connect, end)

    def destroy(self) -> None:
        if self.ends:
            connect, end = self.pick(*self.ends)
            self.add("destroy", id=connect["id"], end=end)
            self.forget(connect, end)

    def kill(self, host: str = "") -> None:
        host = self.add("kill", host=host or self.host())["host"]
        self.forget_host(host)
        self.listeners = [listener for listener in self.listeners
                          if listener["host"] != host]

    def restart(self) -> None:
        self.forget_host(self.add("restart", host=self.host(),
                                  for_=400 + self.outage())["host"])
        self.time += 4 * SLOT

    def lose(self) -> None:
        what = self.pick(*MESSAGES, "all", "all", "arp", "sidr_rep")
        lasting = what in MESSAGES and self.pick(*5 * [False], True)
        self.damaged |= lasting
        self.add("lose", host=self.host(), what=what,
                 for_=FOR_EVER if lasting else self.outage())

    def delay(self) -> None:
        lasting = self.pick(False, False, True)
        self.damaged |= lasting
        self.add("delay", host=self.host(),
                 what=self.pick(*MESSAGES, *5 * ["all"]),
                 by=self.pick(7, 157, 307, 1207, 5007),
                 for_=FOR_EVER if lasting else self.outage())

    def address(self, host: str = "") -> None:
        self.damaged = True
        self.add("address", host=host or self.host(), ip=self.pick(*self.ips),
                 for_=self.outage())

    def leave(self, host: str = "") -> None:
        """A service stops, and its address goes in the same instant."""
        host = host or self.host()
        self.kill(host)
        self.address(host)

    def route(self, host: str = "", ip: str = "") -> None:
        self.add("route", host=host or self.host(),
                 ip=ip or self.pick(*self.ips),
                 gateway=self.pick(0, 1, 1, 2, 2), as_=self.route_style)

    def unroute(self) -> None:
        self.damaged = True
        self.add("unroute", host=self.host(), for_=self.outage())

    def flush(self) -> None:
        self.add("flush", host=self.host())

    def mac(self) -> None:
        self.damaged = True
        self.add("mac", host=self.host())

    def link(self) -> None:
        self.damaged = True
        self.add("link", host=self.host(), for_=self.outage())

    def blip(self) -> None:
        self.add("blip")

    def settle(self) -> None:
        """Wait until both CMs must have finished, and compare them."""
        self.time += 12_000 + max([0, *(int(listener["think"])
                                        for listener in self.queued)])
        if self.needs_retries or self.damaged:
            self.time += RETRIES
        # A client may get in at its last retry, and then disconnect in vain.
        if self.needs_retries and self.damaged:
            self.time += RETRIES // 2
        self.time -= self.time % SLOT
        self.add("look")
        self.time += SLOT
        self.needs_retries = False
        self.queued.clear()

    def round(self) -> None:
        while self.pick(True, False, False):
            self.listen()
        start = self.time
        while self.time < start + ROUND - 5 * SLOT:
            self.time += SLOT * self.pick(1, 1, 1, 2, 3, 5)
            self.pick(self.connect, self.connect, self.connect,
                      self.disconnect, self.destroy,
                      *(self.pick(*self.troubles) for _ in range(3)))()
        self.settle()

    def write(self) -> History:
        if self.route in self.troubles or self.pick(True, False, False):
            for host, ip in itertools.product(self.hosts, self.ips):
                self.route(host, ip)
        for _ in range(self.pick(1, 2, 2, 3)):
            self.round()
        for host in self.random.sample(self.hosts, len(self.hosts)):
            self.pick(self.kill, self.kill, self.leave)(host)
            self.time += SLOT
        self.time += self.pick(0, 1000, 6000)
        for host in self.hosts:
            self.address(host)
        self.settle()
        for host in self.hosts:
            self.add("flush", host=host)
        self.time += 12_000
        self.add("look")
        return tuple(self.steps)


def generate(seed: int) -> History:
    return Author(seed).write()
