# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The fuzzer of writes to the ucm device: tests/ucm/fuzz.c."""

from shlex import quote

from . import build, cm, events, fabric, roce, ucm
from .guest import TIMEOUT, Guest

# Far below what an emulated guest does, so that only a hang runs out of time
INPUTS_PER_SECOND = 100


def program() -> str:
    """As a word for the shell."""
    return quote(str(build.programs("tests/ucm", "fuzz") / "fuzz"))


def run(guest: Guest, seed: int, count: int) -> dict[str, int]:
    """Write at least count inputs, on soft-RoCE and on the fabric.

    The guest has been through roce.set_up(). Our CM and ib_ucm stay loaded,
    for the caller to look at coverage or for leaks. Returns the number of
    inputs, of each command's successes and of each event.
    """
    roce.use(guest, cm.OURS)
    ucm.load(guest)
    fabric.load(guest, adapters=1)
    text = guest.run(f"{program()} {seed} {count} rxe0 ibf0",
                     timeout=TIMEOUT + count / INPUTS_PER_SECOND)
    fabric.unload(guest)
    return events.tally(text)
