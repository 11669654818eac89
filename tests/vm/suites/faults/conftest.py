# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's guests."""

import pytest

from harness.qemu import Options

from . import stage as stages
from .wire import Wire, qemu_args


@pytest.fixture(scope="session")
def stage_on(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wires")
    wires = {}

    def set_up(guest):
        wires[guest] = Wire(guest, folder / guest.kernel.name)
        stages.set_up(guest)

    def get(lab, kernel):
        guest = lab.guest(kernel, set_up, Options(
            memory_mb=2048,
            kernel_args=("slab_nomerge", "rcupdate.rcu_expedited=1"),
            qemu_args=qemu_args(folder / kernel)))
        return stages.Stage(guest, wires[guest])
    return get


@pytest.fixture
def stage(lab, stage_on):
    """Our CM on the debug kernel, facing scripted hosts."""
    stage = stage_on(lab, "debug")
    yield stage
    if stage.undo:
        stage.guest.run("\n".join(reversed(stage.undo)))


@pytest.fixture
def fast_stage(lab, stage_on):
    """The same on Debian's kernel, which has kprobes and no sanitizers."""
    return stage_on(lab, "6.12")
