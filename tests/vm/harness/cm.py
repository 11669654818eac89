# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The CM in a guest: loading ours or stock, proving which, and counters."""

import functools
import re
from pathlib import Path
from shlex import quote

from . import build
from .guest import TIMEOUT, Guest, GuestError
from .host import QUICK, output
from .kernels import Kernel

OURS = "ours"
STOCK = "stock"
# Even with nothing to do, modprobe takes seconds on the debug kernel.
NEED_CORE = "[ -e /sys/module/ib_core ] || modprobe ib_core"
KMEMLEAK = "/sys/kernel/debug/kmemleak"
KMEMLEAK_MIN_AGE_SECONDS = 5


def insmod(guest: Guest, module: Path, parameters: str = "",
           timeout: float = TIMEOUT) -> None:
    guest.run(f"insmod {quote(str(module))} {parameters}", timeout=timeout)


@functools.cache
def _our_identity(kernel: Kernel) -> list[str]:
    module = build.product(kernel) / "ib_cm.ko"
    return [output("modinfo", "-F", field, module).strip()
            for field in ("version", "srcversion")]


def loaded(guest: Guest) -> str | None:
    """OURS for this very build, STOCK for the kernel's own, or None."""
    identity = guest.run("""
        cd /sys/module/ib_cm 2>/dev/null || { echo none; exit; }
        for file in version srcversion taint; do
            [ ! -e $file ] || { read -r line <$file; echo "$line"; }
        done""").split()
    if identity == ["none"]:
        return None
    # Stock has no version, and as part of the kernel it taints nothing.
    if not identity:
        return STOCK
    if identity[:2] == _our_identity(guest.kernel):
        return OURS
    raise GuestError(f"{guest} runs an unknown ib_cm: {identity}")


def prove(guest: Guest, which: str | None) -> None:
    if (found := loaded(guest)) != which:
        raise GuestError(f"{guest}: ib_cm is {found}, not {which}")


def load(guest: Guest, which: str = OURS, parameters: str = "") -> None:
    """Load a CM. Do so before its consumers, or modprobe brings in stock."""
    if which == OURS:
        module = quote(str(build.product(guest.kernel) / "ib_cm.ko"))
        guest.run(f"{NEED_CORE}; insmod {module} {parameters}")
    else:
        guest.run(f"modprobe --first-time ib_cm {parameters}")
    prove(guest, which)


def unload(guest: Guest) -> None:
    """Unload the CM, if there is one, and every module that uses it."""
    guest.run("""
        remove() {
            for holder in /sys/module/$1/holders/*; do
                [ ! -e $holder ] || remove ${holder##*/}
            done
            # A closed file or a deleted controller lets go a little later.
            until read -r users </sys/module/$1/refcnt && [ $users = 0 ]; do
                sleep 0.1
            done
            rmmod $1
        }
        [ ! -e /sys/module/ib_cm ] || remove ib_cm""")


def counters(guest: Guest, device: str = "rxe0",
             port: int = 1) -> dict[str, int]:
    """A port's counters, by names such as "cm_rx_msgs/req"."""
    text = guest.run(f"cd /sys/class/infiniband/{device}/ports/{port}\n"
                     "grep . cm_*/*")
    return {name: int(value)
            for name, value in re.findall(r"^(\S+):(\d+)$", text, re.M)}


def check_leaks(guest: Guest) -> None:
    """Fail on memory that nothing points to, in a guest that has kmemleak."""
    if QUICK or guest.kernel.name != "debug":
        return
    # kmemleak reports an object once it is old enough and two scans agree.
    leaks = guest.run(f"""
        sleep {KMEMLEAK_MIN_AGE_SECONDS} &
        echo scan >{KMEMLEAK}
        wait
        echo scan >{KMEMLEAK}
        cat {KMEMLEAK}""")
    if leaks:
        raise GuestError(f"{guest} leaked memory:\n{leaks}")
