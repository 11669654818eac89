# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The calls that must not sleep, made by tests/modules/cm_atomic.c."""

import pytest

from harness import build, cm, roce


def check_calls(guest, hardirq):
    module = build.module(guest.kernel, "cm_atomic")
    earlier = len(guest.console())
    cm.insmod(guest, module, f"address={roce.ipv4(guest)} hardirq={hardirq}")
    guest.run("rmmod cm_atomic")
    assert guest.console()[earlier:].count(" passed\n") == 6


@pytest.mark.parametrize("kernel, hardirq", [
    ("6.1", 0), ("6.12", 0), ("debug", 0),
    # Without lockdep, only a real interrupt shows up local_bh_enable(). With
    # it, rxe's own locks would be reported.
    ("6.1", 1), ("6.12", 1)])
def test_calls_with_interrupts_off(ours_on, kernel, hardirq):
    check_calls(ours_on(kernel), hardirq)
