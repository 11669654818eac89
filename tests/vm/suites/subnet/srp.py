# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""SRP by GID: ib_srp asks the SA for the path, and ib_srpt listens itself."""

from harness import subnet
from harness.subnet import CLIENT, SERVER

from ..roce import scsi

# By default it is the adapter's GUID, and IDs that start with 02 are the CM's.
SERVICE = 0x00fa_b000_0000_5e5e
GID = subnet.gid(SERVER).replace(":", "")
PORTAL_GROUP = f"{scsi.TARGET}/srpt/0x{GID}/tpgt_1"
ADD_TARGET = f"/sys/class/infiniband_srp/srp-ibf{CLIENT}-1/add_target"
REMOTE_PORT = "/sys/class/srp_remote_ports/port-*"


def export(guest):
    guest.run(f"modprobe ib_srpt srpt_service_guid={SERVICE:#x}")
    scsi.add_lun(guest, PORTAL_GROUP, f"{subnet.guid(CLIENT):#034x}")


def connect(guest, pkey=0xffff):
    """Returns the disk. It waits for its target, and asks every second."""
    target = (f"id_ext={SERVICE:016x},ioc_guid={SERVICE:016x},dgid={GID},"
              f"pkey={pkey:x},service_id={SERVICE:016x},queue_size=16,"
              "max_cmd_per_lun=8,ch_count=1")
    guest.run(f"""
        [ -e /sys/module/ib_srp ] || modprobe ib_srp
        # It gives the SA only a second, which a busy host may not keep.
        until echo {target} >{ADD_TARGET}; do
            dmesg | grep ib_srp: | tail -n 2 | grep 'Path record query failed'
        done
        cd {REMOTE_PORT}
        echo off >fast_io_fail_tmo
        echo 1 >reconnect_delay""")
    return scsi.wait_for_disk(guest)


def compare(disk):
    return (f"dd status=none if={disk} bs=128k count=2 iflag=direct | "
            "cmp - written\n")


def one_round(disk):
    return f"""
        head -c 262144 /dev/urandom >written
        dd status=none if=written of={disk} bs=128k oflag=direct conv=nocreat
        {compare(disk)}"""


def keep_busy(guest, disk):
    """Prints "round" after each comparison, and ends if one fails."""
    return guest.start(f"while :; do {one_round(disk)} echo round; done")


def take_down(guest):
    guest.run("[ ! -e /sys/module/ib_srp ] || rmmod ib_srp")
    if guest.run(f"[ ! -e {PORTAL_GROUP} ] || echo exported"):
        scsi.remove_lun(guest, PORTAL_GROUP)
