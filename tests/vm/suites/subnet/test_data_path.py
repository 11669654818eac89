# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Timelines with QPs of our own: the router, migration, and wrong values."""

import pytest

from harness import build, cm, fabric, ktap
from harness.qemu import ONE_CPU

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("module, which", [
    ("data_path", cm.STOCK), ("data_path", cm.OURS), ("data_by_lap", cm.OURS)])
def test_timelines(lab, record_case, module, which):
    guest = lab.guest("debug", options=ONE_CPU)
    folder = build.modules(guest.kernel, "tests/on_fabric", *fabric.WITH_KIT)
    cm.unload(guest)
    cm.load(guest, which)
    fabric.load_kit(guest)
    for case in ktap.run(guest, folder / f"{module}.ko"):
        record_case(f"subnet/{which}/{case.name}", case.passed)
    cm.unload(guest)
    fabric.unload(guest)
    if which == cm.OURS:
        cm.check_leaks(guest)
