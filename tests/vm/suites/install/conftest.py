# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from harness.qemu import Options

from . import root
from .host import Host, set_up


@pytest.fixture
def host(lab):
    """A root in which nothing of ours is installed, and no CM is loaded."""
    return Host(lab.guest(root.KERNEL, set_up, Options(memory_mb=2048)))
