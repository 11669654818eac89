# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark's kernel module, tests/bench/, in a guest on soft-RoCE."""

import contextlib
from collections.abc import Iterator

from . import build, cm, roce
from .guest import Guest, GuestError

CONTROL = "/sys/kernel/debug/cm_bench"
FLOOR = "floor"
TIMEOUT = 3600


@contextlib.contextmanager
def loaded(guest: Guest, which: str, listener: Guest | None = None,
           **parameters: int | str) -> Iterator[None]:
    """Load it on a new CM. It connects to listener, or to its own guest."""
    listener = listener or guest
    mac = listener.run(f"cat /sys/class/net/{roce.netdev(listener)}/address")
    module = build.stock_consumer(guest.kernel, "tests/bench") / "cm_bench.ko"
    cm.unload(guest)
    cm.load(guest, cm.STOCK if which == FLOOR else which)
    parameters = {"address": roce.ipv4(guest), "peer": roce.ipv4(listener),
                  "peer_mac": mac.strip(), **parameters}
    cm.insmod(guest, module, " ".join(
        f"{name}={value}" for name, value in parameters.items()))
    yield
    guest.run("rmmod cm_bench", timeout=TIMEOUT)
    guest.check_console()


def run(guest: Guest, steps: str) -> dict[str, int]:
    """Run steps, and return the totals since the module was loaded."""
    text = guest.run(f"echo {steps} >{CONTROL}; cat {CONTROL}",
                     timeout=TIMEOUT)
    totals = {name: int(value)
              for name, value in map(str.split, text.splitlines())}
    if totals["failures"]:
        raise GuestError(f"{guest}: {totals['failures']} failures in {steps}")
    return totals
