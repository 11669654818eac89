# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A guest whose rxe0 faces scripted hosts, and what tests do with it."""

import itertools

from harness import roce

from .ends import Consumer

PARAMETERS = "/sys/module/ib_cm/parameters"
COUNTERS = "/sys/class/infiniband/rxe0/ports/1"
IPV4, IPV6 = "192.0.2.1", "2001:db8::1"

_hosts = itertools.count(10)
_ports = itertools.count(7000)


def set_up(guest):
    guest.cabled = True
    roce.set_up(guest)
    roce.use(guest)
    guest.run("modprobe 8021q; mount -t tracefs trace /sys/kernel/tracing")


class Stage:
    """Each test has addresses and ports of its own, so leftovers miss it."""

    def __init__(self, guest, wire):
        self.guest = guest
        self.wire = wire
        self.undo = []

    def host(self, ipv6=False, guest_address=IPV4, vlan=None, address=None):
        number = next(_hosts)
        mac = f"52:54:00:00:01:{number:02x}"
        if not ipv6:
            return self.wire.host(f"192.0.2.{number}", guest_address, mac,
                                  vlan)
        host = self.wire.host(address or f"2001:db8::{number}", IPV6, mac)
        self.set_neighbour(host, mac)
        return host

    def set_neighbour(self, host, mac):
        self.guest.run(
            f"ip neighbour replace {host.address} lladdr {mac} dev eth0")

    def listen(self, options=""):
        return Consumer(self.guest, "::", next(_ports), options).ready()

    def connect(self, host, options="-c 1"):
        return Consumer(self.guest, host.address, next(_ports), options)

    def set_parameter(self, name, value):
        file = f"{PARAMETERS}/{name}"
        old = self.guest.run(f"read -r old <{file}; echo $old\n"
                             f"echo {value} >{file}").strip()
        self.undo.append(f"echo {old} >{file}")

    def counter(self, name):
        return Counter(self.guest, name)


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
