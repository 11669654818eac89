# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A guest whose rxe0 faces scripted hosts, and what tests do with it."""

import itertools
import re
import shlex

from harness import build, cm, roce
from harness.host import note

from .ends import Consumer, End, KernelListener
from .messages import gid

PARAMETERS = "/sys/module/ib_cm/parameters"
COUNTERS = "/sys/class/infiniband/rxe0/ports/1"
TRACING = "/sys/kernel/tracing"
IPV4, IPV6 = "192.0.2.1", "2001:db8::1"

_hosts = itertools.cycle(range(10, 255))
_second_addresses = itertools.cycle(range(1, 255))
_ports = itertools.count(7000)


def set_up(guest):
    guest.cabled = True
    roce.set_up(guest)
    roce.use(guest)
    guest.run(f"""
        modprobe 8021q
        mount -t tracefs trace {TRACING}
        # A crowd's entries outlast its test.
        cd /proc/sys/net/ipv6/neigh/default
        for limit in gc_thresh2 gc_thresh3; do echo 20000 >$limit; done""")


def _gid_index(address, device):
    """A command that prints the entry's index, and fails if there is none."""
    return f"""(
        cd /sys/class/infiniband/rxe0/ports/1/gids
        for index in ? 1?; do
            read -r gid <$index && [ $gid = {gid(address).hex(":", 2)} ] &&
                read -r device <../gid_attrs/ndevs/$index &&
                [ $device = {device} ] && echo $index && exit
        done 2>/dev/null
        exit 1)"""


def _delete_address(address, device):
    return f"""
        ip address flush dev {device} to {address}
        while {_gid_index(address, device)}; do sleep 0.1; done"""


class Stage:
    """Each test has addresses and ports of its own, so leftovers miss it."""

    def __init__(self, guest, wire, which):
        self.guest = guest
        self.wire = wire
        self.which = which
        self.undo = []

    def __enter__(self):
        # The last test's clean-up may have met a resend inside soft-RoCE.
        if roce.is_deaf(self.guest):
            note("QP1 has stopped, so rxe0 is made anew")
            self.guest.run("rdma link delete rxe0")
            roce.add_device(self.guest)
        return self

    def __exit__(self, *_):
        if self.undo:
            self.guest.run("\n".join(reversed(self.undo)))

    def change(self, command, undo):
        self.guest.run(command)
        self.undo.append(undo)

    def host(self, ipv6=False, guest_address=None, vlan=None, address=None):
        number = next(_hosts)
        mac = f"52:54:00:00:01:{number:02x}"
        if not ipv6:
            return self.wire.host(f"192.0.2.{number}", guest_address or IPV4,
                                  mac, vlan)
        host = self.wire.host(address or f"2001:db8::{number}",
                              guest_address or IPV6, mac)
        self.set_neighbour(host, mac)
        return host

    def crowd(self, count):
        """IPv6 hosts, which the guest has to solicit."""
        group = next(_hosts)
        return [self.wire.host(f"2001:db8::{group}:{number}", IPV6,
                               f"52:54:00:01:{number.to_bytes(2).hex(':')}")
                for number in range(count)]

    def set_neighbour(self, host, mac):
        self.guest.run(
            f"ip neighbour replace {host.address} lladdr {mac} dev eth0")

    def gid_index(self, address, device="eth0"):
        """Waits until the table has the address."""
        return int(self.guest.run(
            f"until {_gid_index(address, device)}; do sleep 0.1; done"))

    def add_address(self, address, device="eth0"):
        self.guest.run(f"ip address add {address} dev {device}")
        return self.gid_index(address, device)

    def delete_address(self, address, device="eth0"):
        self.guest.run(_delete_address(address, device))

    def second_address(self, ipv6=False):
        """A new one, so that earlier tests' DREQs are not resent from it."""
        number = next(_second_addresses)
        address = f"2001:db8::2:{number}" if ipv6 else f"203.0.113.{number}"
        self.undo.append(_delete_address(address, "eth0"))
        self.add_address(address)
        return address

    def reload(self, parameters=""):
        cm.unload(self.guest)
        cm.load(self.guest, parameters=parameters)
        roce.use(self.guest)

    def load(self, module, parameters=""):
        """One of tests/modules, until the test ends."""
        cm.insmod(self.guest, build.module(self.guest.kernel, module),
                  parameters)
        self.undo.append(f"[ ! -e /sys/module/{module} ] || rmmod {module}")

    def listen(self, options="", port=None, address="::"):
        return Consumer(self.guest, address, port or next(_ports),
                        options).ready()

    def blocked_listener(self):
        """A kernel listener, and the end whose request blocks its handler."""
        listener = self.listen_in_kernel(paused=True)
        first = End(self.host()).request(listener)
        self.guest.wait_until(listener.requests, "the handler to block")
        return listener, first

    def listen_in_kernel(self, paused=False):
        port = next(_ports)
        self.load("ib_acceptor", f"port={port} paused={int(paused)}")
        return KernelListener(self.guest, port)

    def connect(self, host, options="-c 1"):
        return Consumer(self.guest, host.address, next(_ports), options)

    def set_parameter(self, name, value):
        self.set_file(f"{PARAMETERS}/{name}", value)

    def set_file(self, file, value):
        old = self.guest.run(f"cat {file}; echo {value} >{file}").strip()
        self.undo.append(f"echo {old} >{file}")

    def counter(self, name):
        return Counter(self.guest, name)

    def probe(self, *kprobes):
        """Each is as in kprobe_events. Debian's kernel alone has them."""
        self.change(f"""
            cd {TRACING}
            : >trace
            printf '%s\\n' {shlex.join(kprobes)} >kprobe_events
            echo 1 >events/kprobes/enable""", f"""
            echo 0 >{TRACING}/events/kprobes/enable
            : >{TRACING}/kprobe_events""")

    def probed(self):
        """The hits so far, in order, as (the probe's name, its arguments)."""
        return re.findall(r"\d: (\w+): \(.*\) ?(.*)",
                          self.guest.run(f"cat {TRACING}/trace"))


class Counter:
    """One of rxe0's, counting from now."""

    def __init__(self, guest, name):
        self.guest = guest
        self.name = name
        self._start = 0
        self._start = self.value()

    def value(self):
        return int(self.guest.run(f"read -r count <{COUNTERS}/{self.name}\n"
                                  "echo $count")) - self._start

    def wait_for(self, count):
        self.guest.run(f"""
            until read -r count <{COUNTERS}/{self.name}
                [ $count -ge {self._start + count} ]
            do sleep 0.1; done""")
