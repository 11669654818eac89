# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ibcm command in a guest."""

import json
from shlex import quote
from typing import Any

from . import build
from .guest import TIMEOUT, Guest


def install(guest: Guest) -> None:
    """Put ibcm in the jobs' working folder, since 9p is slow to run from."""
    tools = build.programs("tools", machine=guest.kernel.machine)
    guest.run(f"cp {quote(str(tools / 'ibcm'))} .")


def text(guest: Guest, arguments: str, status: int = 0,
         prefix: str = "", timeout: float = TIMEOUT) -> str:
    """What ibcm prints; it must end with this status."""
    job = guest.start(f"{prefix} ./ibcm {arguments}")
    output = job.wait(check=False, timeout=timeout)
    assert job.status == status, f"{job} gave {job.status}:\n{output}"
    return output


def records(guest: Guest, arguments: str, status: int = 0,
            prefix: str = "", timeout: float = TIMEOUT) -> Any:
    return json.loads(text(guest, f"-j {arguments} 2>/dev/null", status,
                           prefix, timeout))
