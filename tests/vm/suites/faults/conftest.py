# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's guests."""

import pytest

from harness import cm, roce
from harness.plugin import slow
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

    def get(lab, kernel, which=cm.OURS):
        guest = lab.guest(kernel, set_up, Options(
            memory_mb=2048,
            kernel_args=("slab_nomerge", "rcupdate.rcu_expedited=1"),
            qemu_args=qemu_args(folder / kernel)))
        if kernel != "debug":
            roce.use(guest, which)
        return stages.Stage(guest, wires[guest], which)
    return get


@pytest.fixture
def stage(lab, stage_on, shell_kernel):
    """Our CM, facing scripted hosts."""
    with stage_on(lab, shell_kernel) as stage:
        yield stage


@pytest.fixture
def fast_stage(lab, stage_on):
    """The same on Debian's kernel, which has kprobes and no sanitizers."""
    with stage_on(lab, "6.12") as stage:
        yield stage


@pytest.fixture(scope="module", params=[cm.OURS, *slow(cm.STOCK)])
def which(request):
    """Its scope groups a file's tests, so that the CM is changed once."""
    return request.param


@pytest.fixture
def either(lab, stage_on, which, shell_kernel):
    """As stage, and again with stock on Debian's kernel as the control."""
    kernel = shell_kernel if which == cm.OURS else "6.12"
    with stage_on(lab, kernel, which) as stage:
        yield stage


@pytest.fixture
def fast_either(lab, stage_on, which):
    """As fast_stage, and again with stock."""
    with stage_on(lab, "6.12", which) as stage:
        yield stage
