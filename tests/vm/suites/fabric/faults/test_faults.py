# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The timelines with races, strangers and faulty adapters."""

import pytest

from harness import cm, fabric


@pytest.fixture
def cpus():
    return 2


@pytest.mark.check
def test_faults(play, guest):
    play("faults", cm.OURS)
    # An id that is left makes its slab's destruction warn.
    cm.unload(guest)
    fabric.unload(guest)
    cm.check_leaks(guest)
