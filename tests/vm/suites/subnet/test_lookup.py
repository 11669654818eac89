# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""libibcm's lookups against OpenSM; the cases are in tests/ucm/on_subnet.c."""

import pytest

from harness import subnet, ucm
from harness.subnet import CLIENT, SERVER

from . import ipoib


@pytest.fixture
def users(ours):
    ucm.load(ours)
    ours.run("""
        modprobe rdma_ucm
        chmod 666 /dev/infiniband/ucm*""")
    return ours


@pytest.mark.parametrize("way", ["umad", "rdma_cm"])
def test_libibcm_finds_a_gid(users, way):
    assert "ok " in users.run(f"{ucm.program('on_subnet')} "
                              f"{subnet.gid(SERVER)} by_gid_through_{way}")


@pytest.mark.slow
def test_libibcm_finds_an_ipoib_address(users):
    ipoib.set_up(users)
    assert "ok " in users.run(
        f"{ipoib.inside(CLIENT)} {ucm.program('on_subnet')} "
        f"{ipoib.address(SERVER)} by_ipoib_address")
