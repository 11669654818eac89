# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the CM still holds, by the kernel's own count."""

import time

from .guest import Guest

SLABS = ("ib_cm_id", "ib_cm_seen", "ib_cm_reply")


def objects(guest: Guest) -> dict[str, int]:
    """The objects in each of the CM's slabs, which must not be merged."""
    # Until a slab is shrunk, KASAN's quarantine and the CPUs' spares count.
    counts = guest.run(f"""
        for slab in {" ".join(SLABS)}; do
            echo 1 >/sys/kernel/slab/$slab/shrink
            read -r count rest </sys/kernel/slab/$slab/objects
            echo $count
        done""")
    return dict(zip(SLABS, map(int, counts.split()), strict=True))


def wait_for_none(guest: Guest) -> None:
    """Wait until the last DREQ is given up and the last request forgotten."""
    def none_left() -> bool:
        left = any(objects(guest).values())
        time.sleep(left)
        return not left
    guest.wait_until(none_left, "the CM to free its objects")
