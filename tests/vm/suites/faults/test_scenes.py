# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The KUnit scenes of tests/faults; each counts as a test."""

from harness import build, cm, fabric, leftovers, roce


def test_scenes(stage, record_case):
    guest = stage.guest
    folder = build.modules(guest.kernel, "tests/faults", fabric.FOLDER)
    cm.unload(guest)
    cm.load(guest)
    fabric.load_kit(guest)
    for case in fabric.run_scenes(guest, folder / "faults_kunit.ko"):
        record_case(f"faults/{case.name}", case.passed)
    assert not leftovers.objects(guest)["ib_cm_id"]
    cm.unload(guest)
    fabric.unload(guest)
    cm.check_leaks(guest)
    roce.use(guest)
