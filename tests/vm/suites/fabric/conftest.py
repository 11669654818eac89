# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from harness import build, cm, fabric, ktap, tool
from harness.qemu import Options


def set_up(guest):
    # Every timeline adds and removes its adapters; these make that quick.
    guest.run("""
        echo 1 >/sys/kernel/rcu_expedited
        modprobe ib_core recv_queue_size=128 send_queue_size=64""")


@pytest.fixture
def cpus(whole):
    """A second one nearly doubles the cost of emulation."""
    return 2 if whole else 1


@pytest.fixture
def guest(lab, cpus):
    """The debug kernel, with no CM and no fabric loaded."""
    guest = lab.guest("debug", set_up, Options(cpus=cpus))
    cm.unload(guest)
    fabric.unload(guest)
    return guest


@pytest.fixture
def play(guest, record_case):
    """Run one module of timelines under one CM."""
    def run(module, which, kit="", ethernet=False, rule=""):
        folder = build.modules(guest.kernel, "tests/on_fabric",
                               *fabric.WITH_KIT)
        cm.load(guest, which)
        if module == "stock_api":
            guest.run("modprobe rdma_cm")
        if rule:
            tool.install(guest)
            tool.text(guest, f"policy add {rule}")
        fabric.load_kit(guest, kit)
        if ethernet:
            fabric.set_up_ethernet(guest)
        for case in ktap.run(guest, folder / f"{module}.ko"):
            record_case(f"fabric/{which}/{case.name}", case.passed)
    return run
