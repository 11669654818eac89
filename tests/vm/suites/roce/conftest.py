# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's three guests: Debian's two kernels on a cable, and debug."""

import pytest

from harness import roce


@pytest.fixture
def boot(lab):
    """Gives the guest that runs a kernel, with rxe0 up."""
    def guest_on(kernel):
        if kernel == "debug":
            return lab.guest("debug", roce.set_up)
        pair = lab.pair("6.1", "6.12", roce.set_up)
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
