# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs tests/kunit on the debug kernel; each of its cases counts as a test."""

import os

from harness import build, cm, failslab, ktap


def test_kunit(lab, record_case):
    guest = lab.guest("debug")
    module = build.modules(guest.kernel, "tests/kunit") / "ib_cm_kunit.ko"
    failslab.prepare(guest)

    cases = ktap.run(guest, module, glob=os.environ.get("SCENES") or "*")
    assert cases
    for case in cases:
        record_case(f"kunit/{case.name}", case.passed)
    cm.check_leaks(guest)
