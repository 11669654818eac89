# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""tests/ucm/on_fabric.c checks events and QP attributes; this, the packets."""

import pytest

from harness import cm, fabric, ucm

REQ, REP, RTU, DREQ, DREP, LAP, APR = 0x10, 0x13, 0x14, 0x15, 0x16, 0x19, 0x1a


@pytest.fixture
def packets_of(guest):
    def run(case):
        program = ucm.program("on_fabric")
        cm.load(guest, cm.OURS, "fast_retry=0")
        fabric.load(guest)
        ucm.load(guest)
        guest.run("chmod 666 /dev/infiniband/ucm*")
        fabric.start_capture(guest)
        assert f"ok {case}" in guest.run(f"{program} - {case}")
        return [(packet.attribute, packet.port, packet["dlid"])
                for packet in fabric.packets(guest)]
    return run


@pytest.mark.slow
def test_libibcm_connects_across_the_router(packets_of):
    out, back = ("ibf0/1", 0xa01), ("ibf3/1", 0xa02)
    assert packets_of("across_the_router") == [
        (REQ, *out), (REP, *back), (RTU, *out), (DREQ, *back), (DREP, *out)]


def test_libibcm_fails_over(packets_of):
    out, back = ("ibf0/1", 0x200), ("ibf1/1", 0x100)
    assert packets_of("failover_to_the_other_port") == [
        (REQ, *out), (REP, *back), (RTU, *out), (LAP, *out), (APR, *back),
        (DREQ, "ibf1/2", 0x180), (DREP, "ibf0/2", 0x280)]


def test_a_user_names_only_the_ports_own_lids(packets_of):
    sent = [kind for kind, *_ in
            packets_of("a_user_names_only_the_ports_own_lids")]
    assert sent[:4] == [REQ, REP, RTU, LAP]
