# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The suite's two guests, and the ends that its tests put on them."""

import contextlib
import itertools

from harness import build, cm, fabric, roce, tool, ucm

WITHOUT_ADMIN = "setpriv --bounding-set=-net_admin"
# Port 1 of the fabric's first two adapters, and a LID that no port has
A_LID, B_LID, NOBODY = 0x100, 0x200, 0x999
_services = itertools.count(0x5000_0001)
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


def has(record, **fields):
    assert {name: record.get(name) for name in fields} == fields
