# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The software InfiniBand fabric in a guest that runs the debug kernel."""

from dataclasses import dataclass

from . import build, cm
from .guest import Guest

FOLDER = "tests/fabric"
WITH_KIT = FOLDER, "tests/kit"
CONTROLS = "/sys/kernel/debug/ib_fabric"
ETHERNET_ADAPTERS = 6, 7
VLAN = 5
CM_CLASS = 7


@dataclass(frozen=True)
class Packet:
    port: str   # such as "ibf0/1"
    headers: dict[str, str]
    mad: bytes

    def __getitem__(self, header: str) -> int:
        return int(self.headers[header], 0)

    @property
    def is_cm(self) -> bool:
        return self.mad[1] == CM_CLASS

    @property
    def attribute(self) -> int:
        return int.from_bytes(self.mad[16:18], "big")


def load(guest: Guest, adapters: int = 4) -> None:
    """Load the fabric anew, with that many of its standard adapters."""
    module = build.modules(guest.kernel, FOLDER) / "ib_fabric.ko"
    unload(guest)
    guest.run(cm.NEED_CORE)
    cm.insmod(guest, module, f"adapters={adapters}")


def unload(guest: Guest) -> None:
    guest.run("""
        for module in ib_timeline ib_fabric; do
            [ ! -e /sys/module/$module ] || rmmod $module
        done""")


def _replug(adapter: int, *habits: str) -> str:
    return f"""
        [ ! -e {CONTROLS}/ibf{adapter} ] || echo {adapter} >{CONTROLS}/unplug
        echo {adapter} {" ".join(habits)} >{CONTROLS}/plug"""


def plug(guest: Guest, adapter: int, *habits: str) -> None:
    """Plug a standard adapter in anew, with habits such as "grh_required"."""
    guest.run(_replug(adapter, *habits))


def _make_host(number: int) -> str:
    port, vlan = f"ibf{number}p1", f"ibf{number}p1.{VLAN}"
    return f"""
        {_replug(number)}
        echo {number} >{CONTROLS}/unplug
        ip link set {port} netns ibf{number}
        echo "link set lo up
            link set {port} up
            address add 192.0.2.{number}/25 dev {port}
            address add 2001:db8::{number}/64 dev {port} nodad
            link add {vlan} link {port} up type vlan id {VLAN}
            address add 192.0.2.{128 + number}/25 dev {vlan}
            address add 2001:db8:5::{number}/64 dev {vlan} nodad
        " | ip -n ibf{number} -batch -"""


def set_up_ethernet(guest: Guest) -> None:
    """Plug in ibf6 and ibf7, and make each a host in a namespace of its name.

    Port 1 gets the addresses that fabric.h names. They last until the fabric
    is unloaded, even if the adapter is unplugged.
    """
    # The twin is the older namespace, so ib_core lists its address first. Its
    # 802.1ad VLAN is another interface with the same number. The adapters come
    # last, since a new one has all its GIDs at once.
    guest.run(f"""
        if [ ! -e /run/netns/ibf-twin ]; then
            modprobe 8021q
            printf 'netns add %s\\n' ibf-twin ibf6 ibf7 | ip -batch -
        fi
        {"".join(map(_make_host, ETHERNET_ADAPTERS))}
        ip -n ibf6 link add twin link ibf6p1 netns ibf-twin \\
            type vlan protocol 802.1ad id {VLAN}
        echo "link set twin up
            address add 2001:db8:5::6/64 dev twin nodad
        " | ip -n ibf-twin -batch -
        {"".join(map(_replug, ETHERNET_ADAPTERS))}""")


def load_kit(guest: Guest, parameters: str = "") -> None:
    """Load an empty fabric and the kit. A CM must be loaded first."""
    load(guest, adapters=0)
    kit = build.modules(guest.kernel, "tests/kit", FOLDER) / "ib_timeline.ko"
    cm.insmod(guest, kit, parameters)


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
