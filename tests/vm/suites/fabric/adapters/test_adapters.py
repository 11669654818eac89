# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The timelines of tests/on_fabric in which an adapter is odd or faulty."""

import pytest

from harness import cm, fabric
from harness.plugin import slow


@pytest.mark.check
def test_faults(play, guest):
    play("faults", cm.OURS)
    # An id that is left makes its slab's destruction warn.
    cm.unload(guest)
    fabric.unload(guest)
    cm.check_leaks(guest)


@pytest.mark.parametrize("which", [
    *slow(cm.STOCK), pytest.param(cm.OURS, marks=pytest.mark.check)])
def test_habits(play, which):
    play("adapter_habits", which, ethernet=True)


@pytest.mark.slow
def test_the_fabric_itself(play):
    play("fabric_itself", cm.STOCK, ethernet=True)
