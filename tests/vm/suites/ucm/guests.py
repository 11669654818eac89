# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One pair of guests for the whole suite, and other kernels on their own."""

from harness import cm, roce, ucm
from harness.qemu import Options


def set_up(*guests):
    roce.set_up(*guests)
    for guest in guests:
        # The cases put a second adapter on d1.
        guest.run("""
            modprobe -a dummy ib_umad
            ip link add d1 type dummy
            ip address add 192.0.2.129/32 dev d1
            ip link set d1 up
            mount -t cgroup2 none /sys/fs/cgroup
            echo +memory >/sys/fs/cgroup/cgroup.subtree_control""")
        # The first memory cgroup patches the allocators' code, and an emulated
        # CPU that runs it just then can stay on the patch's breakpoint.
        guest.run("""
            echo 0 >/sys/devices/system/cpu/cpu1/online
            mkdir /sys/fs/cgroup/first
            echo 1 >/sys/devices/system/cpu/cpu1/online""")


def ready(guest):
    roce.use(guest, cm.OURS)
    ucm.load(guest)
    return guest


def pair(lab):
    """The debug kernel and Debian's 6.1, with two CPUs each for the races."""
    guests = lab.pair("debug", "6.1", set_up, Options(cpus=2))
    return [ready(guest) for guest in guests]


def running(lab, kernel):
    if kernel in ("6.12", "7.3"):
        return ready(lab.guest(kernel, set_up))
    return {guest.kernel.name: guest for guest in pair(lab)}[kernel]
