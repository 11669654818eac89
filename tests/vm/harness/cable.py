# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The Ethernet cable between two guests: each frame follows its length."""

import contextlib
import socket
import threading

from .machines import Machine

# Where UDP begins, by Ethernet type, and where IP names its protocol
UDP_OFFSETS = {b"\x08\x00": (34, 23), b"\x86\xdd": (54, 20)}
ROCE_PORT = (4791).to_bytes(2, "big")


def _is_roce(frame: bytes) -> bool:
    udp, protocol = UDP_OFFSETS.get(frame[12:14], (0, 0))
    return bool(udp and frame[protocol] == socket.IPPROTO_UDP and
                frame[udp + 2:udp + 4] == ROCE_PORT)


def _turn_checksums(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError), source.makefile("rb") as stream:
        while length := stream.read(4):
            frame = stream.read(int.from_bytes(length, "big"))
            if _is_roce(frame):
                frame = frame[:-4] + frame[:-5:-1]
            sink.sendall(length + frame)


def plugs(one: Machine, two: Machine) -> tuple[socket.socket, socket.socket]:
    """Soft-RoCE writes a packet's ICRC in its host's byte order.

    So the cable turns that round between guests that differ in it.
    """
    first, near = socket.socketpair()
    if one.big_endian == two.big_endian:
        return first, near
    far, second = socket.socketpair()
    for way in (near, far), (far, near):
        threading.Thread(target=_turn_checksums, args=way, daemon=True).start()
    return first, second
