# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The far end of a guest's Ethernet adapter: scripted RoCE v2 hosts."""

import ipaddress
import socket
import struct
import threading
import time
import zlib

from harness.guest import TIMEOUT
from harness.host import note

from .messages import SIZE, Message, gid, message

GUEST_MAC = "52:54:00:00:00:01"
ARP, IPV4, IPV6, VLAN = 0x0806, 0x0800, 0x86dd, 0x8100
UDP, ROCE_PORT = 17, 4791
ICMPV6, SOLICITATION, ADVERTISEMENT, REDIRECT = 58, 135, 136, 137
UD_SEND_ONLY, QP1_QKEY = 0x64, 0x80010000
TRANSPORT = struct.Struct(">BxHIIII")   # BTH and DETH
ICRC_SIZE = 4


def qemu_args(path):
    return ("-netdev", f"stream,id=wire,server=on,addr.type=unix,"
            f"addr.path={path}", "-device",
            f"virtio-net-pci,netdev=wire,romfile=,mac={GUEST_MAC}")


def _mac(text):
    return bytes.fromhex(text.replace(":", ""))


def _ip_header(source, destination, length, masked):
    """With masked, the fields that the ICRC leaves out are all ones."""
    ones = 0xffffffff if masked else 0
    addresses = source.packed + destination.packed
    if source.version == 6:
        return struct.pack(">IHBB", 6 << 28 | ones >> 4, length, UDP,
                           64 | ones & 0xff) + addresses
    words = [0x4500 | ones & 0xff, 20 + length, 0, 0x4000,
             (64 | ones & 0xff) << 8 | UDP]
    total = sum(words) + sum(struct.unpack(">4H", addresses))
    return struct.pack(">6H", *words, -total % 0xffff | ones >> 16) + addresses


def _datagram(source, destination, mad):
    length = 8 + TRANSPORT.size + len(mad) + ICRC_SIZE

    def headers(masked):
        return (_ip_header(source, destination, length, masked) +
                struct.pack(">4H", 50000, ROCE_PORT, length, 0xffff * masked) +
                TRANSPORT.pack(UD_SEND_ONLY, 0xffff, 0xff000000 * masked | 1,
                               0, QP1_QKEY, 1))
    icrc = zlib.crc32(8 * b"\xff" + headers(True) + mad)
    return headers(False) + mad + struct.pack("<I", icrc)


class Host:
    """One address. It answers ARP and ND, and else does as it is told."""

    def __init__(self, wire, address, guest_address, mac, vlan):
        self.wire = wire
        self.address = address
        self.guest_address = guest_address
        self.mac = mac
        self.vlan = vlan
        self.answers_arp = True
        self.arrivals = []
        self._taken = set()

    def send(self, *messages, length=SIZE):
        addresses = [ipaddress.ip_address(text)
                     for text in (self.address, self.guest_address)]
        note(f"{self.address} sends {len(messages)}: {messages[:4]}")
        self.send_frames(IPV4 if addresses[0].version == 4 else IPV6,
                         *(_datagram(*addresses, each.raw[:length])
                           for each in messages))

    def insist(self, sent, done):
        """Send it every second, as a real peer would, until done()."""
        due = 0

        def resend_if_due():
            nonlocal due
            if time.monotonic() > due:
                self.send(sent)
                due = time.monotonic() + 1
        self.wire.guest.wait_until(lambda: done() or resend_if_due(),
                                   f"{sent} to have its effect")

    def redirect(self, destination, gateway):
        """As a router: send an ICMPv6 redirect, to another router."""
        self._send_icmpv6(REDIRECT, bytes(4) + gid(gateway) + gid(destination))

    def advertise(self):
        """Answer an IPv6 neighbour solicitation."""
        solicited, link_address_option = b"\x60\0\0\0", b"\2\1"
        self._send_icmpv6(ADVERTISEMENT, solicited + gid(self.address) +
                          link_address_option + _mac(self.mac))

    def _send_icmpv6(self, kind, body):
        addresses = gid(self.address) + gid(self.guest_address)
        total = (int.from_bytes(addresses + body, "big") +
                 4 + len(body) + ICMPV6 + (kind << 8))
        self.send_frames(
            IPV6, struct.pack(">IHBB", 6 << 28, 4 + len(body), ICMPV6, 255) +
            addresses + struct.pack(">BxH", kind, -total % 0xffff) + body)

    def send_frames(self, protocol, *payloads):
        tag = struct.pack(">HH", VLAN, self.vlan) if self.vlan else b""
        header = (_mac(GUEST_MAC) + _mac(self.mac) + tag +
                  struct.pack(">H", protocol))
        self.wire.send(header + payload for payload in payloads)

    def _news(self):
        return [each for each in self.arrivals if each.raw not in self._taken]

    def has(self, kind):
        return any(each.kind == kind for each in self.arrivals)

    def expect_packet(self, kind, **fields):
        """The oldest such message that is not a repeat."""
        found = self.wire.wait(
            lambda: [each for each in self._news() if each.kind == kind],
            lambda: f"{self.address} got no {kind}, but {self._news()}")[0]
        self._taken.add(found.raw)
        assert {name: getattr(found, name) for name in fields} == fields
        return found

    def count(self, kind):
        return sum(each.kind == kind for each in self.arrivals)

    def copies(self, original):
        """Its arrivals, the first included."""
        return [each for each in self.arrivals if each.raw == original.raw]

    def repeats_of(self, original):
        return len(self.copies(original)) - 1

    def expect_repeats(self, original, count):
        self.wire.wait(lambda: self.repeats_of(original) >= count,
                       lambda: f"{original} was not repeated {count} times")

    def sync(self):
        """Return once the CM has seen to all that this host has sent."""
        self.send(message("CPI", tid=len(self._taken)))
        self.expect_packet("CPI")

    def expect_quiet(self):
        self.sync()
        assert not self._news()


class Wire:
    def __init__(self, guest, path):
        self.guest = guest
        self._hosts = {}
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(path))
        threading.Thread(target=self._receive, daemon=True).start()

    def host(self, address, guest_address, mac, vlan=None):
        host = Host(self, address, guest_address, mac, vlan)
        self._hosts[ipaddress.ip_address(address).packed, vlan] = host
        return host

    def send(self, frames):
        """In one write, so that they arrive together."""
        with self._sending:
            self._socket.sendall(b"".join(
                struct.pack(">I", len(frame)) + frame for frame in frames))

    def wait(self, condition, complaint):
        with self._changed:
            found = self._changed.wait_for(condition, TIMEOUT / 3)
        assert found, complaint()
        return found

    def _receive(self):
        """Ends with the guest."""
        with self._socket, self._socket.makefile("rb") as stream:
            while size := stream.read(4):
                self._take_frame(stream.read(int.from_bytes(size, "big")))

    def _take_frame(self, frame):
        protocol, tag, inner = struct.unpack_from(">3H", frame, 12)
        vlan, payload = None, frame[14:]
        if protocol == VLAN:
            protocol, vlan, payload = inner, tag & 0xfff, frame[18:]

        if protocol == ARP:
            self._answer_arp(payload, vlan)
        elif protocol == IPV4 and payload[9] == UDP:
            self._deliver(frame, vlan, payload[16:20], payload[20:])
        elif protocol == IPV6 and payload[6] == UDP:
            self._deliver(frame, vlan, payload[24:40], payload[40:])
        elif protocol == IPV6 and payload[6] == ICMPV6:
            self._answer_solicitation(payload[40:], vlan)

    def _answer_arp(self, arp, vlan):
        host = self._hosts.get((arp[24:28], vlan))
        if host and host.answers_arp and arp[7] == 1:
            host.send_frames(ARP, arp[:7] + b"\2" + _mac(host.mac) +
                             arp[24:28] + arp[8:18])

    def _answer_solicitation(self, icmp, vlan):
        host = self._hosts.get((icmp[8:24], vlan))
        if host and host.answers_arp and icmp[0] == SOLICITATION:
            host.advertise()

    def _deliver(self, frame, vlan, address, udp):
        if not (host := self._hosts.get((address, vlan))):
            return
        arrival = Message(udp[8 + TRANSPORT.size:-ICRC_SIZE])
        arrival.time = time.monotonic()
        arrival.mac = frame[:6].hex(":")
        note(f"{host.address} gets {arrival}")
        with self._changed:
            host.arrivals.append(arrival)
            self._changed.notify_all()
