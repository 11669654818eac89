# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from harness import roce
from harness.qemu import Options

from . import root
from .host import Host


@pytest.fixture
def guest(lab):
    return lab.guest(root.KERNEL, roce.set_up, Options(memory_mb=2048))


@pytest.fixture
def host(guest):
    """A root in which nothing of ours is installed, and no CM is loaded."""
    root.compile_for_guests()
    host = Host(guest, root.folder())
    host.configure()
    return host


@pytest.fixture
def sandbox(tmp_path):
    sandbox = root.Sandbox(tmp_path)
    yield sandbox
    sandbox.remove()
