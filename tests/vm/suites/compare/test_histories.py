# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A short run of `make compare`, and histories on which ours once lost."""

from pathlib import Path

import pytest

from comparison import history, judge, search, stage
from comparison.shrink import shrink
from harness import cm

FIRST_SEED = 1
KEPT = Path(__file__).with_name("kept")

# Only ours resends the DREQ of a destroyed id.
LOST_DREQ = history.parse("""
     0 listen id=1 host=b ip=any service=tcp backlog=1 pace=0 think=0 \
answer=accept
   100 connect id=2 host=a to=b listener=1 service=tcp ip=4 copies=1 \
client_qp=1 server_qp=2 think=0 then=stay at_end=disconnect
   200 lose host=a what=dreq for=50
   200 destroy id=2 end=client
 20000 look""")

# A program that has both ends of a connection exits, and its address goes.
EXIT_THEN_LEAVE = """
     0 listen id=1 host=b ip=any service=tcp backlog=1 pace=0 think=0 \
answer=accept
   100 connect id=2 host=b to=b listener=1 service=tcp ip=6 copies=1 \
client_qp=1 server_qp=2 think=0 then=stay at_end=stay
   {0} kill host=b
   {0} address host=b ip=6 for=50
  1700 listen id=3 host=b ip=any service=tcp backlog=1 pace=0 think=0 \
answer=accept
  1800 connect id=4 host=b to=b listener=3 service=tcp ip=6 copies=1 \
client_qp=3 server_qp=4 think=0 then=stay at_end=stay
  2500 look"""


@pytest.fixture
def guest(lab):
    return stage.boot(lab)


def assert_no_worse(guest, histories):
    found = search.differences(guest, histories, guest.folder)
    for name, differences in list(found.items())[:1]:
        pytest.fail("\n".join([
            *(search.summary(*each) for each in found.items()),
            f"{name}, shrunk:",
            search.explain(guest, name, histories[name], differences[0].kind,
                           guest.folder)]), pytrace=False)


def test_random_histories(guest, whole):
    assert_no_worse(guest, search.seeded(FIRST_SEED, 50 if whole else 20))


def test_kept_histories(guest):
    kept = {file.stem: history.parse(file.read_text())
            for file in sorted(KEPT.glob("*.history"))}
    assert kept
    assert_no_worse(guest, kept)


def test_no_drep_follows_the_address_out(guest):
    """It would stop rxe's QP1. On stock, that depends on the scheduler."""
    histories = [history.parse(EXIT_THEN_LEAVE.format(time))
                 for time in range(1000, 1010)]
    for record in stage.play(guest, cm.OURS, histories):
        assert "server 4.0 ESTABLISHED" in record


def test_the_worse_cm_is_found_out(guest):
    (stock, ours), = stage.play_on_both(guest, [LOST_DREQ])
    assert not judge.compare(LOST_DREQ, stock, ours)
    assert judge.compare(LOST_DREQ, stock=ours, ours=stock) == [
        ("the server heard of the disconnect only on stock", "connection 2.0")]


def test_shrinking_leaves_only_the_steps_that_matter():
    whole = history.generate(FIRST_SEED)
    needed = whole[len(whole) // 2], whole[-1]

    def fails(histories):
        return [all(any((step.time, step.verb) == (one.time, one.verb)
                        for step in each) for one in needed)
                for each in histories]

    assert ([step.time for step in shrink(whole, fails)] ==
            [step.time for step in needed])
