# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's guests: 6.1 and 7.3, each on a cable to a 6.12; and debug."""

import pytest

from harness import cm, roce


@pytest.fixture
def boot(lab):
    """Gives the guest that runs a kernel, with rxe0 up."""
    def guest_on(kernel, peer=None):
        if kernel == "debug":
            return lab.guest("debug", roce.set_up)
        first = "7.3" if "7.3" in (kernel, peer) else "6.1"
        pair = lab.pair(first, "6.12", roce.set_up)
        return {guest.kernel.name: guest for guest in pair}[kernel]
    return guest_on


@pytest.fixture
def ours_on(boot):
    """Gives the guest that runs a kernel, with our CM proven to be loaded."""
    def guest_on(kernel):
        guest = boot(kernel)
        roce.use(guest)
        return guest
    return guest_on


def running(boot, end, other_end):
    which, kernel = end.split("-")
    guest = boot(kernel, peer=other_end.split("-")[1])
    roce.use(guest, which)
    yield guest
    cm.prove(guest, which)


@pytest.fixture
def client(boot, ends):
    """A module's own fixture `ends` gives one of pairings.py."""
    yield from running(boot, *ends)


@pytest.fixture
def server(boot, ends):
    yield from running(boot, *reversed(ends))
