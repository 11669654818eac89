# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""CM messages for a scripted peer, by the kit's table of fields."""

import ipaddress
import re
import struct

from harness.host import ROOT

SIZE = 256
HEADER = struct.Struct(">BBBB4xQH6x")
GET, SEND = 0x01, 0x03
ATTRIBUTES = {"CPI": 0x01} | {name: number for number, name in enumerate(
    "REQ MRA REJ REP RTU DREQ DREP SIDR_REQ SIDR_REP LAP APR".split(), 0x10)}
ABOUT_REQ, ABOUT_REP, ABOUT_OTHER = range(3)
REJ_TIMEOUT, REJ_COMM_ID, REJ_SERVICE_ID, REJ_STALE = 4, 6, 8, 10
REJ_CONSUMER = 28
# (message, field): (the bits that follow it, its width)
FIELDS = {
    (kind, name.lower()):
    ((SIZE - HEADER.size - int(byte)) * 8 - int(bit) - int(width), int(width))
    for kind, name, byte, bit, width in re.findall(
        r"^FIELD\((\w+), (\w+), (\d+), (\d+), (\d+),",
        (ROOT / "tests/kit/fields.h").read_text(), re.M)}


class Message:
    """Its fields read as attributes. Bytes fill a field from the left."""

    def __init__(self, raw):
        self.raw = raw
        *_, self.tid, attribute = HEADER.unpack_from(raw)
        self.kind = next((name for name, number in ATTRIBUTES.items()
                          if number == attribute), hex(attribute))

    def __repr__(self):
        return f"<{self.kind} {self.raw[HEADER.size:][:12].hex(' ', 4)}>"

    def __getattr__(self, name):
        shift, width = FIELDS[self.kind, name]
        return int.from_bytes(self.raw, "big") >> shift & (1 << width) - 1

    def but(self, **fields):
        number = int.from_bytes(self.raw, "big")
        for name, value in fields.items():
            shift, width = FIELDS[self.kind, name]
            if isinstance(value, bytes):
                value = int.from_bytes(value.ljust(width // 8, b"\0"), "big")
            number &= ~((1 << width) - 1 << shift)
            number |= value << shift
        return Message(number.to_bytes(SIZE, "big"))


def message(kind, tid=1, **fields):
    header = HEADER.pack(1, 7, 2, GET if kind == "CPI" else SEND, tid,
                         ATTRIBUTES[kind])
    return Message(header.ljust(SIZE, b"\0")).but(**fields)


def gid(address):
    return ipaddress.ip_address(
        address if ":" in address else f"::ffff:{address}").packed


def service_id(port, datagram=False):
    return (0x0111 if datagram else 0x0106) << 16 | port


def rdma_cm_data(source, destination, number):
    """The RDMA CM's header, and then the number that rdma_ends prints."""
    addresses = [ipaddress.ip_address(text) for text in (source, destination)]
    return (struct.pack(">BBH", 0, addresses[0].version << 4, 50000) +
            b"".join(address.packed.rjust(16, b"\0") for address in addresses)
            + struct.pack("<I", number))
