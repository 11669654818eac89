# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark's programs, tests/programs/storm/, in a guest on soft-RoCE."""

import contextlib
import ipaddress
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from . import bench, build, cm, roce
from .guest import Guest

Results = dict[str, int]

NETWORK = ipaddress.IPv4Network("198.18.0.0/15")
GATEWAY = ipaddress.IPv4Address("192.0.2.254")
FORGET_NEIGHBOURS = "ip neighbour flush dev d0; sleep 3"


@dataclass(frozen=True)
class Clients:
    """Played stock hosts, and the guest's server to which they connect."""
    hosts: int
    connections: int
    in_flight: int = 0      # 0 is all at once
    backlog: int = 1024
    accept_us: int = 0
    routed: bool = False    # The guest's one neighbour is a gateway.
    known: bool = True      # It has a neighbour entry for each host.
    steps: tuple[str, ...] = ("connect", "disconnect")


@dataclass(frozen=True)
class SlowHost:
    """A played stock host, to which the guest's client connects."""
    connections: int
    req_us: int = 1_000
    other_us: int = 100
    collects: bool = False


def command(name: str, *arguments: object) -> str:
    return shlex.join(map(str, (build.programs("tests/programs/storm") / name,
                                *arguments)))


def _mac(address: ipaddress.IPv4Address) -> str:
    return f"02:00:{address.packed.hex(':')}"


def _results(text: str) -> Results:
    return {name: int(value)
            for name, value in re.findall(r"^(\w+) (-?\d+)$", text, re.M)}


@contextlib.contextmanager
def _on_tap(guest: Guest, subject: str, known_hosts: int,
            routed: bool = False) -> Iterator[None]:
    """A new rxe0 on a new tap device, and a new CM."""
    neighbours = [GATEWAY, *(NETWORK[1 + n] for n in range(known_hosts))]
    (guest.share / "neighbours").write_text("".join(
        f"neighbour add {address} lladdr {_mac(address)} dev d0\n"
        for address in neighbours))
    cm.unload(guest)
    guest.run(f"""
        rdma link delete rxe0
        ip link delete d0
        [ -e /dev/net/tun ] || modprobe tun
        ip tuntap add d0 mode tap
        ip link set d0 txqueuelen 32767 up
        ip address add {roce.ipv4(guest)}/24 dev d0
        ip address add {roce.ipv6(guest)}/64 dev d0 nodad
        ip route add {NETWORK} dev d0 {f"via {GATEWAY}" if routed else ""}
        ip -batch /run/share/neighbours
        cd /proc/sys/net/ipv4
        echo 1024 65535 >ip_local_port_range
        for limit in neigh/default/gc_thresh[23]; do
            echo {NETWORK.num_addresses} >$limit
        done""", timeout=bench.TIMEOUT)
    roce.add_device(guest)
    with bench.loaded(guest, subject, connections=2, peer=str(NETWORK[1]),
                      peer_mac=_mac(NETWORK[1])):
        guest.run("modprobe rdma_ucm")
        yield


def _face(guest: Guest, server: str, client: str) -> Results:
    job = guest.start(f"exec {server}")
    job.wait_for("^ready")
    text = guest.run(client, timeout=bench.TIMEOUT)
    job.signal("TERM")
    return _results(text + job.wait())


def play(guest: Guest, subject: str, work: Clients | SlowHost,
         wrapper: str = "") -> Results:
    """What both ends report. The wrapper is put before the clients' command.

    The guest has had roce.set_up, and is of no use for loopback afterwards.
    """
    if isinstance(work, SlowHost):
        with _on_tap(guest, subject, 1):
            return _face(
                guest,
                command("played_server", work.connections, work.req_us,
                        work.other_us,
                        "collect" if work.collects else "prompt"),
                f"{wrapper} {command('client', work.connections)}")
    known_hosts = work.hosts if work.known and not work.routed else 0
    with _on_tap(guest, subject, known_hosts, work.routed):
        return _face(
            guest, command("server", work.backlog, work.accept_us),
            f"{wrapper} " + command(
                "played_clients", work.hosts, work.connections,
                work.in_flight or work.connections,
                "floor" if subject == bench.FLOOR else "cm", *work.steps))
