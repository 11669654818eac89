# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from harness import cm, fabric


def set_up(guest):
    # Every timeline adds and removes its adapters; these make that quick.
    guest.run("""
        echo 1 >/sys/kernel/rcu_expedited
        modprobe ib_core recv_queue_size=128 send_queue_size=64""")


@pytest.fixture
def guest(lab):
    """The debug kernel, with no CM and no fabric loaded."""
    guest = lab.guest("debug", set_up)
    cm.unload(guest)
    fabric.unload(guest)
    return guest
