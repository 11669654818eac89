# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from harness import cm, subnet, tool
from harness.plugin import slow
from harness.qemu import Options

from . import ipoib, srp


def set_up(guest):
    subnet.set_up(guest)
    tool.install(guest)


@pytest.fixture
def guest(lab, shell_kernel):
    """A subnet that OpenSM has set up."""
    return lab.guest(shell_kernel, set_up, Options(cpus=1, memory_mb=2048))


@pytest.fixture(params=[*slow(cm.STOCK), cm.OURS])
def which(request):
    """Stock is the control: a failure there is the fabric's."""
    return request.param


def hosts_under(guest, which):
    cm.unload(guest)
    cm.load(guest, which)
    yield guest
    while guest.jobs:
        guest.jobs.pop().stop()
    srp.take_down(guest)
    ipoib.take_down(guest)
    cm.unload(guest)


@pytest.fixture
def hosts(guest, which):
    """The same with a CM. What a test sets up is taken down after it."""
    yield from hosts_under(guest, which)


@pytest.fixture
def ours(guest):
    yield from hosts_under(guest, cm.OURS)
