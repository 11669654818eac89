# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The software InfiniBand fabric in a guest that runs the debug kernel."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import build, cm, ktap
from .guest import Guest

FOLDER = "tests/fabric"
CONTROLS = "/sys/kernel/debug/ib_fabric"


@dataclass(frozen=True)
class Packet:
    port: str   # such as "ibf0/1"
    headers: dict[str, str]
    mad: bytes

    def __getitem__(self, header: str) -> int:
        return int(self.headers[header], 0)

    @property
    def attribute(self) -> int:
        return int.from_bytes(self.mad[16:18], "big")


def load(guest: Guest, adapters: int = 4) -> None:
    """Load the fabric anew, with that many of its standard adapters."""
    module = build.modules(guest.kernel, FOLDER) / "ib_fabric.ko"
    unload(guest)
    guest.run("modprobe ib_core")
    cm.insmod(guest, module, f"adapters={adapters}")


def unload(guest: Guest) -> None:
    guest.run("""
        for module in ib_scene ib_fabric; do
            [ ! -e /sys/module/$module ] || rmmod $module
        done""")


def load_kit(guest: Guest, parameters: str = "") -> None:
    """Load an empty fabric and the scene kit. A CM must be loaded first."""
    load(guest, adapters=0)
    cm.insmod(guest, build.modules(guest.kernel, FOLDER) / "ib_scene.ko",
              parameters)


def run_scenes(guest: Guest, module: Path,
               parameters: str = "") -> list[ktap.Case]:
    """Run a KUnit module, or the cases that match the glob in $SCENES."""
    return ktap.run(guest, module, parameters, os.environ.get("SCENES") or "*")


def start_capture(guest: Guest) -> None:
    guest.run(f"echo 1 >{CONTROLS}/capture")


def packets(guest: Guest) -> list[Packet]:
    """Those sent since start_capture(), as they left their ports."""
    found = []
    for line in guest.run(f"cat {CONTROLS}/packets").splitlines():
        headers = dict(word.split("=") for word in line.split())
        found.append(Packet(headers.pop("from"), headers,
                            bytes.fromhex(headers.pop("mad"))))
    return found
