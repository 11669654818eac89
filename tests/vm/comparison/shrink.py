# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Makes a history as short and plain as it can be while it still fails."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .history import History, Step

# Changing the CM costs more than a history, so they are tried in batches.
Test = Callable[[Sequence[History]], list[bool]]
# What becomes of each step that it names; None takes the step out.
Edit = dict[Step, Step | None]

PLAIN = {"copies": "1", "think": "0", "pace": "0", "backlog": "128",
         "then": "stay", "at_end": "disconnect"}


def _apply(history: History, edits: Iterable[Edit]) -> History:
    merged = {old: new for edit in edits for old, new in edit.items()}
    return tuple(filter(None, (merged.get(step, step) for step in history)))


def _improve(history: History, edits: list[Edit], fails: Test) -> History:
    """Make as many of the edits together as still leave it failing."""
    if not edits:
        return history
    harmless = list(itertools.compress(
        edits, fails([_apply(history, [edit]) for edit in edits])))
    while len(harmless) > 1 and not fails([_apply(history, harmless)])[0]:
        del harmless[(len(harmless) + 1) // 2:]
    return _apply(history, harmless)


def _removals(groups: Iterable[Iterable[Step]],
              history: History) -> list[Edit]:
    """The last step stays, since the history ends with it."""
    edits: list[Edit] = [{step: None for step in group if step != history[-1]}
                         for group in groups]
    return list(filter(None, edits))


def _plainer(step: Step, key: str) -> Step:
    return replace(step, arguments=tuple(
        (name, PLAIN[key] if name == key else value)
        for name, value in step.arguments))


def shrink(history: History, fails: Test) -> History:
    verbs = dict.fromkeys(step.verb for step in history)
    history = _improve(history, _removals(
        ([step for step in history if step.verb == verb] for verb in verbs),
        history), fails)
    size = len(history) // 4 + 1
    while True:
        before = history
        history = _improve(history, _removals(
            (history[start:start + size]
             for start in range(0, len(history), size)), history), fails)
        if size == 1 and history == before:
            break
        size = min((size + 1) // 2, len(history) // 4 + 1)
    for key, value in PLAIN.items():
        history = _improve(history, [
            {step: _plainer(step, key)} for step in history
            if step[key] not in ("", value)], fails)
    return history
