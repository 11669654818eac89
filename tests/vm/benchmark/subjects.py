# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What is measured beside what, and the guests that count instructions."""

import os
from collections.abc import Iterator

from harness import cm, roce
from harness.bench import FLOOR
from harness.guest import Guest
from harness.lab import Lab
from harness.qemu import Options

# By the row's name, and then by subject
Figures = dict[str, dict[str, float]]

KERNEL = "6.12"
NEW_STOCK = "stock-7.3"
ALL = (cm.STOCK, NEW_STOCK, cm.OURS, FLOOR)
CHOSEN = os.environ.get("SUBJECTS", "").replace(",", " ").split() or ALL
# The guest's clock then advances one nanosecond for each instruction.
COUNTING = Options(cpus=1, memory_mb=4096, emulate=True,
                   qemu_args=("-icount", "shift=0,sleep=off"))


def chosen(*subjects: str) -> list[str]:
    return [subject for subject in subjects if subject in CHOSEN]


def counting(lab: Lab, *subjects: str) -> Iterator[tuple[str, Guest, str]]:
    """Each chosen subject, its guest, and what to load there."""
    for subject in chosen(*subjects):
        if subject != NEW_STOCK:
            yield subject, lab.guest(KERNEL, roce.set_up, COUNTING), subject
    if chosen(NEW_STOCK) and NEW_STOCK in subjects:
        # An idle guest that counts instructions keeps a host CPU busy.
        lab.close()
        yield NEW_STOCK, lab.guest("7.3", roce.set_up, COUNTING), cm.STOCK
