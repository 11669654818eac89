# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Plays histories on both CMs, and explains those on which ours does worse."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness import cm
from harness.guest import Guest

from . import judge, stage
from .history import History, generate, text
from .shrink import shrink


def seeded(first: int, count: int) -> dict[str, History]:
    return {f"seed-{seed}": generate(seed)
            for seed in range(first, first + count)}


def summary(name: str, found: list[judge.Difference]) -> str:
    """A line for each kind of difference."""
    first = {difference.kind: difference for difference in reversed(found)}
    return "\n".join(f"{name}: {difference}" for difference in first.values())


def differences(guest: Guest, histories: dict[str, History],
                folder: Path) -> dict[str, list[judge.Difference]]:
    """By name. The folder gets each history that differs, and its records."""
    found = {}
    for (name, history), records in zip(
            histories.items(),
            stage.play_on_both(guest, list(histories.values()))):
        if worse := judge.compare(history, *records):
            found[name] = worse
            for suffix, content in zip(("history", cm.STOCK, cm.OURS),
                                       (text(history), *records)):
                (folder / f"{name}.{suffix}").write_text(content)
    return found


def explain(guest: Guest, name: str, history: History, kind: str,
            folder: Path) -> str:
    """Shrink a history that shows this kind of difference."""
    def fails(histories: Sequence[History]) -> list[bool]:
        return [any(difference.kind == kind
                    for difference in judge.compare(history, *records))
                for history, records in zip(
                    histories, stage.play_on_both(guest, histories))]

    shrunk = shrink(history, fails)
    name = f"{name}-{re.sub('[^A-Za-z]+', '-', kind)}"
    again = differences(guest, {name: shrunk}, folder)
    return (f"{text(shrunk)}To play it again: make compare "
            f"HISTORY={folder / name}.history" if again else
            "It did not happen again. The records of the first time are in "
            f"{folder}.")
