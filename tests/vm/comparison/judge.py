# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Finds where ours did worse than stock, in two records of one history."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .history import ENDS, FOR_EVER, History, Step, host_of

CALLS = ("connect", "accept", "reject", "establish", "disconnect", "destroy",
         "init_qp_attr", "notify")
# These say nothing about how far a connection has come.
REMARKS = ("UNREACHABLE", "TIMEWAIT_EXIT", "RIGHT_MAC", "WRONG_MAC")
# What these do to a connection depends on how far it has come.
BREAKS_ONE = ("disconnect", "destroy", "notify")
BREAKS_HOST = ("kill", "restart", "unlisten", "address", "mac", "link")
# A QP's MAC is compared only if the same number of these came before it.
CHANGES_HOPS = ("route", "mac")
# A host that has sent nothing for this many milliseconds is quiet.
QUIET = 5000

# Such as "client ESTABLISHED", "server accept" and "server accept failed"
Facts = frozenset[str]


class Difference(NamedTuple):
    kind: str
    subject: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.kind}"


@dataclass
class Moment:
    """One CM's side of a step."""
    # By "ID.COPY", just before the step
    connections: dict[str, Facts]
    # By host, if the step is a look
    holds: dict[str, dict[str, int]] = field(default_factory=dict)
    # Each host's GID indexes, when they changed after the step
    gids: list[tuple[str, list[int], dict[str, Facts]]] = field(
        default_factory=list)
    listen_failed: bool = False


def read(history: History, record: str) -> list[Moment]:
    moments: list[Moment] = []
    hop_changes = 0
    connections: dict[str, Facts] = defaultdict(Facts)
    for line in record.splitlines():
        _, what, name, *words = line.split()
        if what == "step":
            moments.append(Moment(connections.copy()))
            hop_changes += history[int(name)].verb in CHANGES_HOPS
        elif what in ENDS and words[0].endswith("_MAC"):
            connections[name] |= {f"{what} {hop_changes} {words[0]}"}
        elif what in ENDS:
            failed = words[0] in CALLS and words[1] != "0"
            connections[name] |= {f"{what} {words[0]}{' failed' * failed}"}
        elif what == "holds":
            moments[-1].holds[name] = dict(zip(words[::2],
                                               map(int, words[1::2])))
        elif what == "gids":
            moments[-1].gids.append((name, list(map(int, words)),
                                     connections.copy()))
        elif what == "listener":
            moments[-1].listen_failed |= words[1] != "0"
    return moments


def progress(facts: Facts) -> Facts:
    return Facts(fact for fact in facts if not fact.endswith(REMARKS))


def addresses(connect: Step) -> set[tuple[str, str]]:
    return {(host_of(connect, end), connect["ip"]) for end in ENDS}


def stands(facts: Facts) -> bool:
    return all(f"{end} ESTABLISHED" in facts and not any(
        f"{end} {ending}" in facts
        for ending in ("DISCONNECTED", "REJECTED", "disconnect", "destroy"))
        for end in ENDS)


def losses(connect: Step, stock: Facts, ours: Facts) -> Iterator[str]:
    """What one connection lacks on ours."""
    # If its refusal is lost, only stock asks the consumer a second time.
    if (connect["service"] == "udp" and "server destroy" in stock & ours and
            "server accept" not in ours):
        return
    lost, gained = stock - ours, ours - stock
    # Only ours ends a request whose client has given up without a word.
    withdrawn = ({"client UNREACHABLE", "client destroy"} & ours and
                 "client RESPONSE" not in stock)
    for end, other in zip(ENDS, reversed(ENDS)):
        for call in CALLS:
            if (f"{end} {call}" in lost and f"{end} {call} failed" in ours and
                    not (withdrawn and end == "server")):
                yield f"the {end}'s {call} succeeded only on stock"
        # Only stock's end may have missed that the other had gone.
        in_vain = (f"{other} ESTABLISHED" not in stock and
                   f"{other} destroy" in stock and f"{end} REJECTED" in ours)
        # A DREQ that follows the RTU at once may get there first.
        if (f"{end} ESTABLISHED" in lost and not in_vain and
                (end == "client" or connect["then"] == "stay")):
            yield f"the {end} was connected only on stock"
        if f"{end} DISCONNECTED" in lost:
            yield f"the {end} heard of the disconnect only on stock"
        if any(fact.startswith(end) and fact.endswith("WRONG_MAC") and
               fact.replace("WRONG", "RIGHT") in stock for fact in gained):
            yield f"the {end}'s QP got the right MAC only on stock"
        # Both CMs send a REJ for a consumer that destroys its id too early.
        if (f"{end} REJECTED" in gained and
                f"{end} ESTABLISHED" in stock & ours and
                f"{other} destroy" not in stock):
            yield f"the connected {end} was rejected only on ours"
    if {"server reject", "client REJECTED"} <= stock and not (
            {"client REJECTED", "client RESPONSE"} & ours):
        yield "the client heard of the rejection only on stock"
    if stands(stock) and not stands(ours) and not any(
            f"{end} ESTABLISHED" in lost for end in ENDS):
        yield "the connection still stands only on stock"


class Judge:
    """Goes through the steps, and compares at each look."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.connects = {f"{step['id']}.{copy}": step for step in history
                         if step.verb == "connect"
                         for copy in range(int(step["copies"]))}
        # A step met these in different states, so their stories have parted.
        self.parted: set[str] = set()
        self.parted_gids: set[str] = set()
        self.flushed: dict[str, int] = {}

    def on_host(self, host: str) -> list[str]:
        return [name for name, step in self.connects.items()
                if host in (step["host"], step["to"])]

    def sharing_a_qp(self, connect: Step) -> list[str]:
        return [name for name, step in self.connects.items()
                if {step[f"{end}_qp"] for end in ENDS} &
                {connect[f"{end}_qp"] for end in ENDS}]

    def note_partings(self, step: Step, stock: Moment, ours: Moment) -> None:
        def differing(names: list[str]) -> set[str]:
            return {name for name in names
                    if progress(stock.connections[name]) !=
                    progress(ours.connections[name])}

        own = [name for name, connect in self.connects.items()
               if connect["id"] == step["id"]]
        if step.verb in BREAKS_ONE:
            self.parted |= differing(own)
        elif step.verb in BREAKS_HOST or step["for"] == str(FOR_EVER):
            self.parted |= differing(self.on_host(step["host"]))
        elif step.verb == "connect":
            sharing = self.sharing_a_qp(step)
            if differing(sharing) or self.parted.intersection(sharing):
                self.parted.update(sharing)
            # Ours lets only a connection's own source declare it stale.
            self.parted.update(name for name in sharing
                               if addresses(self.connects[name]) !=
                               addresses(step))

    def note_unlucky(self, stock: Moment, ours: Moment) -> None:
        """If a listener cannot take all in time, only the number counts."""
        for listener in {step["listener"] for step in self.connects.values()}:
            on_stock, on_ours = (
                [name for name, step in self.connects.items()
                 if step["listener"] == listener and
                 "client UNREACHABLE" in moment.connections[name] and
                 "server REQUEST" not in moment.connections[name]]
                for moment in (stock, ours))
            if len(on_ours) <= len(on_stock):
                self.parted.update(on_ours)

    def waits(self, host: str, moment: Moment) -> bool:
        """Whether an end on this host still waits for an answer."""
        return any(
            host_of(self.connects[name], end) == host and
            f"{end} {call}" in facts and not any(
                f"{end} {outcome}" in facts for outcome in
                ("ESTABLISHED", "UNREACHABLE", "DISCONNECTED", "destroy"))
            for name, facts in moment.connections.items()
            for end, call in (("client", "connect"), ("server", "accept")))

    def nothing_since_flush(self, look: Step, moment: Moment) -> bool:
        """Otherwise the kernel's random timers decide which entries remain."""
        times = {self.flushed.get(host, -1) for host in moment.holds}
        return len(times) == 1 and all(
            look.time - held["silent_ms"] + QUIET < min(times)
            for held in moment.holds.values())

    def look(self, step: Step, stock: Moment,
             ours: Moment) -> Iterator[Difference]:
        self.note_unlucky(stock, ours)
        for name, connect in self.connects.items():
            if name not in self.parted:
                for kind in losses(connect, stock.connections[name],
                                   ours.connections[name]):
                    yield Difference(kind, f"connection {name}")
        for host, held in ours.holds.items():
            if held["silent_ms"] < QUIET or self.waits(host, ours):
                continue
            for what, kind in (("handles", "address handles"),
                               ("held", "neighbour entries")):
                if held[what] > stock.holds[host][what]:
                    yield Difference(f"only ours still holds {kind}",
                                     f"host {host}")
            if (held["neighbours"] > stock.holds[host]["neighbours"] and
                    self.nothing_since_flush(step, ours)):
                yield Difference("only ours keeps neighbour entries alive",
                                 f"host {host}")

    def gids(self, stock: Moment, ours: Moment) -> Iterator[Difference]:
        """An address takes the lowest index that nobody holds."""
        for (host, wanted, on_stock), (_, given, on_ours) in zip(*(
                sorted(moment.gids, key=lambda change: change[0])
                for moment in (stock, ours))):
            if wanted == given or host in self.parted_gids:
                continue
            self.parted_gids.add(host)
            if sum(given) > sum(wanted) and all(
                    is_gone(on_ours[name]) or (
                        progress(on_stock[name]) == progress(on_ours[name]) and
                        not may_be_in_a_backlog(on_ours[name]))
                    for name in self.on_host(host)):
                yield Difference("a GID index moved only on ours",
                                 f"host {host}")

    def differences(self, stock: str, ours: str) -> Iterator[Difference]:
        for step, *both in zip(self.history, read(self.history, stock),
                               read(self.history, ours), strict=True):
            self.note_partings(step, *both)
            if step.verb == "look":
                yield from self.look(step, *both)
            elif step.verb == "flush":
                self.flushed[step["host"]] = step.time
            yield from self.gids(*both)
            if both[1].listen_failed > both[0].listen_failed:
                yield Difference("a listen succeeded only on stock",
                                 f"host {step['host']}")


def is_gone(facts: Facts) -> bool:
    return "client destroy" in facts and (
        "server destroy" in facts or "server REQUEST" not in facts)


def may_be_in_a_backlog(facts: Facts) -> bool:
    """It then has an id, and a GID entry, of which no consumer has heard."""
    return "client connect" in facts and "server REQUEST" not in facts


def compare(history: History, stock: str, ours: str) -> list[Difference]:
    return list(dict.fromkeys(Judge(history).differences(stock, ours)))
