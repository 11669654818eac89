# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The timelines of tests/on_fabric; each counts as a test."""

from pprint import pformat

import pytest

from harness import cm, fabric, ktap
from harness.plugin import slow

from . import transcript
from .departures import DEPARTURES


@pytest.fixture
def transcribe(play, guest):
    """Run the timelines of the stock API once, and return their transcript."""
    def run(which):
        file = guest.folder.with_name(f"transcript-{which}.txt")
        if not file.exists():
            play("stock_api", which, "transcript=1")
            file.write_text(guest.run(f"cat {transcript.FILE}"))
            cm.unload(guest)
        return transcript.parse(file.read_text())
    return run


@pytest.mark.check
def test_the_stock_api(transcribe):
    timelines = transcribe(cm.OURS)
    assert ktap.CHOSEN or DEPARTURES.keys() <= timelines.keys()


@pytest.mark.check
def test_what_ours_adds(play):
    play("added_api", cm.OURS)


def test_stock_and_ours_are_alike(transcribe, guest, record_case):
    ours = transcribe(cm.OURS)
    # Here, because stock leaks in some of these timelines.
    fabric.unload(guest)
    cm.check_leaks(guest)
    stock = transcribe(cm.STOCK)
    assert stock.keys() == ours.keys()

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
    *slow(cm.STOCK), pytest.param(cm.OURS, marks=pytest.mark.check)])
def test_habits(play, which):
    play("adapter_habits", which, ethernet=True)


@pytest.mark.slow
def test_other_stacks_under_keepalive(play):
    play("probes", cm.OURS, rule="dev ibf0 keepalive 1s")


@pytest.mark.slow
def test_the_fabric_itself(play):
    play("fabric_itself", cm.STOCK, ethernet=True)
