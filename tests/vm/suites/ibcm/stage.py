# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's two guests, and the ends that its tests put on them."""

import contextlib
import itertools
import re

from harness import build, cm, fabric, roce, tool, ucm

WITHOUT_ADMIN = "setpriv --bounding-set=-net_admin"
# Port 1 of the fabric's first two adapters, and a LID that no port has
A_LID, B_LID, NOBODY = 0x100, 0x200, 0x999
_services = itertools.count(0x5000_0001)
_ports = itertools.count(21000)
_qpns = itertools.count(1000, 1000)


def set_up(first, debian):
    roce.set_up(first, debian)
    for guest in first, debian:
        guest.run("modprobe ib_umad")
        tool.install(guest)
    fabric.load(first, adapters=3)
    first.gids = [first.run(
        f"cat /sys/class/infiniband/ibf{n}/ports/1/gids/0").strip()
        for n in (0, 1)]
    for guest in first, debian:
        use_ours(guest)


def use_ours(guest):
    roce.use(guest, cm.OURS)
    ucm.load(guest)


@contextlib.contextmanager
def stock(guest):
    roce.use(guest, cm.STOCK)
    yield
    use_ours(guest)


@contextlib.contextmanager
def parameter(guest, module, name, value):
    file = f"/sys/module/{module}/parameters/{name}"
    old = guest.run(f"cat {file}; echo {value} >{file}").strip()
    yield
    guest.run(f"echo {old} >{file}")


def new_service():
    """The record of failures is never emptied, so each test has its own."""
    return next(_services)


def new_port():
    return next(_ports)


@contextlib.contextmanager
def changed(guest, command, undo):
    guest.run(command)
    yield
    guest.run(undo)


def firewall(guest, hook):
    """Drops RoCE's packets on their way in ("input") or out ("output")."""
    return changed(guest, f"""
        modprobe nf_tables
        nft 'add table inet test
             add chain inet test roce {{ type filter hook {hook} priority 0; }}
             add rule inet test roce udp dport 4791 drop'""",
                   "nft delete table inet test")


def ends(guest, address, port, options="", prefix=""):
    """tests/programs/rdma_ends. Without -c it listens."""
    job = guest.start(f"exec {prefix} {build.program('rdma_ends')} {options} "
                      f"{address} {port}")
    if "-c" not in options:
        job.wait_for("^READY")
    return job


def act(guest, device, role, prefix_command="", **part):
    settings = " ".join(f"{name}={value}" for name, value in part.items())
    job = guest.start(f"exec {prefix_command} env {settings} "
                      f"{build.program('actor')} {device} {role}")
    job.wait_for("^started$")
    return job


def listen(guest, service, **part):
    """Listen on the fabric's adapter B."""
    return act(guest, "ibf1", "listen", service=service, **part)


def connect(guest, service, **part):
    """Connect from the fabric's adapter A, by default to B."""
    return act(guest, "ibf0", "connect", **{
        "service": service, "source": guest.gids[0], "source_lid": A_LID,
        "destination": guest.gids[1], "lid": B_LID, "qpn": next(_qpns),
        **part})


def connect_by_roce(guest, service, source, destination, **part):
    part.setdefault("qpn", next(_qpns))
    return act(guest, "rxe0", "connect", service=service,
               source=f"::ffff:{source}", destination=f"::ffff:{destination}",
               **part)


def explained(guest, service, **words):
    """Wait for these causes; each one's text must have its words."""
    def all_there():
        found = {failure["cause"]: failure for failure in
                 tool.records(guest, f"why service {service}")}
        return words.keys() <= found.keys() and found
    found = guest.wait_until(all_there, f"the causes {list(words)}")
    text = tool.text(guest, f"why service {service:#x}")
    for failure in found.values():
        assert failure["cause"].startswith("port_") or (
            "service" in failure and {"peer", "peer_lid"} & failure.keys())
    for cause, expected in words.items():
        failure = found[cause]
        assert expected in failure["explanation"]
        assert re.search(rf"  {cause}  .*\n"
                         rf"    {re.escape(failure['explanation'])}\n"
                         rf"    Check: {re.escape(failure['check'])}\n", text)
    return found


def has(record, **fields):
    assert {name: record.get(name) for name in fields} == fields
