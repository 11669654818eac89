# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The KUnit scenarios of tests/fabric/scenarios; each counts as a test."""

import os
from pprint import pformat

import pytest

from harness import build, cm, fabric

from . import transcript
from .departures import DEPARTURES


@pytest.fixture
def play(guest, record_case):
    """Run one module of scenarios under one CM."""
    def run(module, which, kit="", ethernet=False):
        folder = build.modules(guest.kernel, "tests/fabric/scenarios",
                               fabric.FOLDER)
        cm.load(guest, which)
        if module == "stock_api_kunit":
            guest.run("modprobe rdma_cm")
        fabric.load_kit(guest, kit)
        if ethernet:
            fabric.set_up_ethernet(guest)
        cases = fabric.run_scenes(guest, folder / f"{module}.ko")
        assert cases or os.environ.get("SCENES")
        for case in cases:
            record_case(f"fabric/{which}/{case.name}", case.passed)
    return run


@pytest.fixture
def transcribe(play, guest):
    """Run the scenarios of the stock API, and return their transcript."""
    def run(which):
        play("stock_api_kunit", which, "transcript=1")
        text = guest.run(f"cat {transcript.FILE}")
        (guest.folder / f"transcript-{which}.txt").write_text(text)
        cm.unload(guest)
        return transcript.parse(text)
    return run


def test_what_ours_adds(play):
    play("added_kunit", cm.OURS)


def test_stock_and_ours_are_alike(transcribe, guest, record_case):
    ours = transcribe(cm.OURS)
    # Here, because stock leaks in some of these scenarios.
    fabric.unload(guest)
    cm.check_leaks(guest)
    stock = transcribe(cm.STOCK)
    assert stock.keys() == ours.keys()
    assert os.environ.get("SCENES") or DEPARTURES.keys() <= ours.keys()

    wrong = {}
    for name in ours:
        found = transcript.differences(stock[name], ours[name])
        if name.startswith("rdma_cm"):  # which draws its PSNs at random
            found = [line for line in found if ": PSN " not in line]
        if found != DEPARTURES.get(name, []):
            wrong[name] = found
    record_case("fabric/differential", not wrong)
    assert not wrong, pformat(wrong)


@pytest.mark.parametrize("which", [
    pytest.param(cm.STOCK, marks=pytest.mark.slow), cm.OURS])
def test_habits(play, which):
    play("habits_kunit", which, ethernet=True)


def test_the_fabric_itself(play):
    play("fabric_kunit", cm.STOCK, ethernet=True)
