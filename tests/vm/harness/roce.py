# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Soft-RoCE in a guest: device rxe0, on the cable or on loopback."""

import re

from . import cm
from .guest import Guest


def ipv4(guest: Guest) -> str:
    return f"192.0.2.{guest.number}"


def ipv6(guest: Guest) -> str:
    return f"2001:db8::{guest.number}"


def netdev(guest: Guest) -> str:
    return "eth0" if guest.cabled else "d0"


def add_device(guest: Guest) -> None:
    guest.run(f"rdma link add rxe0 type rxe netdev {netdev(guest)}")
    wait_for_addresses(guest)


def wait_for_addresses(guest: Guest) -> None:
    """Until both are in rxe0's GID table."""
    guest.run("""
        gids=/sys/class/infiniband/rxe0/ports/1/gids
        for prefix in 0000:ffff:c000 2001:0db8; do
            until grep -qs $prefix $gids/[0-7]; do sleep 0.1; done
        done""")


def is_deaf(guest: Guest) -> bool:
    """A send that soft-RoCE cannot route stops QP1 for good."""
    return "GSI state ERR" in guest.run("rdma resource show qp link rxe0/1")


def set_up(*guests: Guest) -> None:
    """Give each guest its addresses and rxe0. This loads no CM."""
    jobs = [guest.start(f"""
        {"" if guest.kernel.name == "7.3" else "modprobe crc32_generic"}
        modprobe -a rdma_rxe ib_uverbs \\
            {"virtio_net" if guest.cabled else "dummy"}
        {"" if guest.cabled else "ip link add d0 type dummy"}
        echo 0 >/proc/sys/net/ipv6/conf/{netdev(guest)}/accept_dad
        ip address add {ipv4(guest)}/24 dev {netdev(guest)}
        ip address add {ipv6(guest)}/64 dev {netdev(guest)} nodad
        ip link set {netdev(guest)} up""") for guest in guests]
    for job in jobs:
        job.wait()
        add_device(job.guest)


def use(guest: Guest, which: str = cm.OURS) -> None:
    """Have this CM loaded, with rdma_cm and its user interface on top."""
    if cm.loaded(guest) != which:
        cm.unload(guest)
        cm.load(guest, which)
    guest.run("[ -e /sys/module/rdma_ucm ] || modprobe rdma_ucm")


def wait_for_listener(guest: Guest, port: int) -> None:
    """Wait until something listens on a port of the RDMA CM."""
    guest.run(f"until rdma resource show cm_id | grep -q 'LISTEN.*:{port} '\n"
              "do sleep 0.1; done")


def cmtime_errors(output: str) -> list[str]:
    """Its status is 0 whatever becomes of its connections."""
    # When all is done, it closes the channel under its own event thread.
    at_exit = ("failure in rdma_get_cm_event in process_server_events: "
               "Bad file descriptor")
    return [line for line in output.splitlines()
            if re.search("error|fail", line, re.I) and line != at_exit]
