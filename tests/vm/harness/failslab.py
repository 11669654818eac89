# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Sets the debug kernel up for tests that fail a task's nth allocation."""

from .guest import Guest


def prepare(guest: Guest) -> None:
    # Object debugging refills its pool in whichever task finds it low. Those
    # batches would shift the nth allocation, and some would never fail.
    symbols = guest.run("grep -A1 ' t fill_pool$' /proc/kallsyms")
    start, end = (line.split()[0] for line in symbols.splitlines())
    guest.run(f"""
        cd /sys/kernel/debug/failslab
        echo N >ignore-gfp-wait
        echo 0 >verbose
        echo 0x{start} >reject-start
        echo 0x{end} >reject-end""")
