# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs tests/on_fake_clock; each of its cases counts as a test."""

import pytest

from harness import build, cm, failslab, ktap
from harness.qemu import ONE_CPU


@pytest.mark.check
def test_kunit(lab, record_case):
    guest = lab.guest("debug", options=ONE_CPU)
    folder = build.modules(guest.kernel, "tests/on_fake_clock")
    failslab.prepare(guest)
    for case in ktap.run(guest, folder / "ib_cm_kunit.ko"):
        record_case(f"kunit/{case.name}", case.passed)
    cm.check_leaks(guest)
