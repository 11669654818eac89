# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Compares the transcripts of tests/kit/transcript.c."""

from difflib import SequenceMatcher

FILE = "/sys/kernel/debug/ib_timeline_transcript"


def parse(text):
    """For each test, its steps as (what, {name: value})."""
    tests = {}
    for line in text.splitlines():
        what, _, values = line.partition(":")
        if what.startswith("test "):
            steps = tests[what.removeprefix("test ")] = []
        else:
            steps.append((what, dict(word.split("=")
                                     for word in values.split())))
    return tests


def differences(stock, ours):
    """One line for each step that one side lacks, and each unequal value."""
    found = []
    matcher = SequenceMatcher(None, [what for what, _ in stock],
                              [what for what, _ in ours], autojunk=False)
    for tag, start, end, our_start, our_end in matcher.get_opcodes():
        theirs, mine = stock[start:end], ours[our_start:our_end]
        if tag != "equal":
            found += [f"only stock: {what}" for what, _ in theirs]
            found += [f"only ours: {what}" for what, _ in mine]
            continue
        for (what, old), (_, new) in zip(theirs, mine):
            found += [f"{what}: {name} {old.get(name)} -> {new.get(name)}"
                      for name in old | new if old.get(name) != new.get(name)]
    return found
