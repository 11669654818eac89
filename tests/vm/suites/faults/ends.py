# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The two ends of a timeline: rdma_ends in a guest, and a scripted peer.

The words are those of tests/kit/timeline.h.
"""

import itertools
import time
from collections import Counter

from harness import build
from harness.guest import TIMEOUT

from .messages import (ABOUT_OTHER, REJ_TIMEOUT, gid, message, rdma_cm_data,
                       service_id)

# Time codes: 262 s, so that no timer runs out unasked; and 128 ms
LONG, SHORT = 26, 15
GUID = 0x0002c90300c0ffee
ACCEPTED = ("CONNECT_REQUEST", "ESTABLISHED")

_numbers = itertools.count(0x1001)


def pass_ms(ms):
    time.sleep(ms / 1000)


class Consumer:
    """tests/programs/rdma_ends, which describes the options."""

    def __init__(self, guest, address, port, options=""):
        self.port = port
        self.job = guest.start(
            f"exec {build.program('rdma_ends')} {options} {address} {port}")

    def ready(self):
        self.job.wait_for("^READY")
        return self

    def resume(self):
        self.job.signal("USR2")

    def disconnect(self):
        self.job.signal("USR1")

    def lines(self):
        """Each event as (name, the connection's number, status)."""
        text = self.job.output
        return [(name, int(number), int(status)) for name, number, status
                in map(str.split, text[:text.rfind("\n") + 1].splitlines())
                if name != "READY"]

    def events(self, number=0):
        """One connection's, as "NAME" or "NAME STATUS", without timewait."""
        return [f"{name} {status}" if status else name
                for name, its_number, status in self.lines()
                if its_number == number and name != "TIMEWAIT_EXIT"]

    def expect_events(self, *events, number=0):
        """That these are all of a connection's events so far."""
        self.job.guest.wait_until(
            lambda: len(self.events(number)) >= len(events) or
            self.job.status is not None, f"{events} from {self.job}")
        assert self.events(number) == list(events), (number, self.job.name)

    def expect_all(self, count, event):
        """That this is the first event of each of that many connections."""
        self.job.guest.wait_until(lambda: len(self.lines()) >= count,
                                  f"{count} events from {self.job}")
        assert Counter(name for name, _, _ in self.lines()) == {event: count}

    def numbers(self, event):
        return sorted(number for name, number, _ in self.lines()
                      if name == event)

    def wait_for(self, event, count, timeout=TIMEOUT):
        self.job.guest.wait_until(
            lambda: self.job.output.count(f"\n{event} ") >= count,
            f"{count} of {event} from {self.job}", timeout)


class KernelListener:
    """tests/modules/ib_acceptor.c, which the caller has loaded."""

    PARAMETERS = "/sys/module/ib_acceptor/parameters"

    def __init__(self, guest, port):
        self.guest = guest
        self.port = port

    def requests(self):
        return int(self.guest.run(f"cat {self.PARAMETERS}/requests"))

    def resume(self):
        self.guest.run(f"echo 0 >{self.PARAMETERS}/paused")

    @staticmethod
    def next_hop(rep):
        """The MAC that the QP of this REP was given."""
        return rep.data.to_bytes(196, "big")[:6].hex(":")


class End:
    """A scripted host's end of one connection."""

    def __init__(self, host, qpn=None, guid=GUID):
        self.host = host
        self.local_id = next(_numbers)
        self.qpn = qpn or self.local_id
        self.guid = guid
        self.tid = self.local_id
        self.remote_id = self.remote_qpn = 0

    def forge(self, kind, **fields):
        """A message with the connection's ids."""
        if kind == "DREQ":
            fields = {"remote_qpn": self.remote_qpn} | fields
        if kind == "REP":
            fields = {"qpn": self.qpn, "ca_guid": self.guid} | fields
        return message(kind, self.tid, local_id=self.local_id,
                       remote_id=self.remote_id, **fields)

    def send(self, kind, **fields):
        self.host.send(made := self.forge(kind, **fields))
        return made

    def expect_packet(self, kind, **fields):
        found = self.host.expect_packet(kind, **fields)
        if kind in ("REQ", "REP"):
            self.remote_id, self.remote_qpn = found.local_id, found.qpn
        if kind in ("REQ", "DREQ"):
            self.tid = found.tid
        if kind != "REQ" and self.remote_id and found.remote_id:
            assert found.remote_id == self.local_id
        return found

    def forge_req(self, port, number=0, **fields):
        host = self.host
        return message(
            "REQ", self.tid, local_id=self.local_id, qpn=self.qpn,
            ca_guid=self.guid, service_id=service_id(port), pkey=0xffff, mtu=3,
            remote_cm_timeout=LONG, local_cm_timeout=LONG, max_cm_retries=15,
            local_lid=0xffff, remote_lid=0xffff, hop_limit=64,
            ack_timeout=LONG, local_gid=gid(host.address),
            remote_gid=gid(host.guest_address),
            data=rdma_cm_data(host.address, host.guest_address, number)
        ).but(**fields)

    def request(self, listener, number=0, **fields):
        self.req = self.forge_req(listener.port, number, **fields)
        self.host.send(self.req)
        return self

    def ask_until_answered(self):
        self.host.insist(self.req, lambda: self.host.arrivals)

    def establish(self, listener, number=0, **fields):
        self.request(listener, number, **fields)
        self.rep = self.expect_packet("REP")
        self.rtu = self.send("RTU")
        listener.expect_events(*ACCEPTED, number=number)
        return self

    def accept(self):
        self.req = self.expect_packet("REQ")
        self.rep = self.send("REP")
        self.rtu = self.expect_packet("RTU")
        return self

    def withdraw(self):
        self.send("REJ", message=ABOUT_OTHER, reason=REJ_TIMEOUT, ari_length=8,
                  ari=self.guid.to_bytes(8, "big"))

    def disconnect(self):
        self.dreq = self.send("DREQ")
        self.drep = self.expect_packet("DREP")


def sidr_req(host, port, number=0):
    return message(
        "SIDR_REQ", id=next(_numbers), pkey=0xffff,
        service_id=service_id(port, datagram=True),
        data=rdma_cm_data(host.address, host.guest_address, number))
