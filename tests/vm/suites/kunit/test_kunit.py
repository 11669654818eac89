# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs tests/kunit on the debug kernel; each of its cases counts as a test."""

from harness import build, cm, ktap

RESULTS = "/sys/kernel/debug/kunit"


def test_kunit(lab, record_case):
    guest = lab.guest("debug")
    module = build.modules(guest.kernel, "tests/kunit") / "ib_cm_kunit.ko"
    cm.insmod(guest, module, timeout=900)

    cases = [case for suite in guest.run(f"ls {RESULTS}").split()
             for case in ktap.cases(
                 suite, guest.run(f"cat {RESULTS}/{suite}/results"))]
    assert cases
    for case in cases:
        if not case.passed:
            print(case.log)
        record_case(f"kunit/{case.name}", case.passed)

    guest.run("rmmod ib_cm_kunit")
    cm.check_leaks(guest)
