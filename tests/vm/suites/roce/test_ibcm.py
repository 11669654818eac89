# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm on the kernels that its own suite does not boot."""

import pytest

from harness import roce, tool
from harness.plugin import slow

from . import nvme

pytestmark = pytest.mark.parametrize("kernel", ["6.12", *slow("7.3")])


def test_rdma_cm_prepares_an_mra(ours_on, kernel):
    """On 7.3 it does so through the call in compat/."""
    guest = ours_on(kernel)
    tool.install(guest)
    monitor = guest.start("exec ./ibcm monitor service 6200")
    monitor.wait_for("monitoring")
    server = guest.start("ucmatose -p 6200")
    roce.wait_for_listener(guest, 6200)
    guest.run(f"ucmatose -p 6200 -s {roce.ipv4(guest)}")
    server.wait()
    monitor.wait_for("REP_RCVD -> MRA_REP_SENT on CALL_MRA")


def test_a_kernel_consumer_owns_its_listener(ours_on, kernel):
    guest = ours_on(kernel)
    tool.install(guest)
    nvme.export(guest)
    assert "[nvmet_rdma]" in tool.text(guest, f"listeners service {nvme.PORT}")
    nvme.unexport(guest)
