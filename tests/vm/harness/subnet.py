# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An InfiniBand subnet in a guest: three adapters, a switch and OpenSM."""

import functools
from pathlib import Path
from shlex import quote

from . import fabric
from .apt import Archive
from .guest import Guest
from .host import cached

# The adapters' numbers. OpenSM has the third to itself.
CLIENT, SERVER, MANAGER = range(3)
PREFIX = 0xfec0_0000_0000_0010
BLUE = 0x8001
# A QP's timeout follows from the subnet's, and is then a quarter of a second.
CONFIGURATION = f"""
subnet_prefix {PREFIX:#x}
subnet_timeout 15
transaction_timeout 10000
sweep_interval 5
force_log_flush TRUE
"""
PARTITIONS = """
Default=0x7fff, ipoib : ALL=full;
Blue=0x1, ipoib : ALL=full;
"""


@functools.cache
def _opensm() -> Path:
    """Unpacked, since installing it would start it on the host."""
    return cached("opensm", lambda folder: Archive().unpack(
        folder, "opensm", "libopensm9", "libosmcomp5", "libosmvendor5",
        "libwrap0", "libnsl2"))


def port_file(adapter: int, name: str, port: int = 1) -> str:
    return f"/sys/class/infiniband/ibf{adapter}/ports/{port}/{name}"


def guid(adapter: int, port: int = 1) -> int:
    return 0x02fa_b000_0000_0000 | (adapter + 1) << 8 | port


def gid(adapter: int) -> str:
    return (PREFIX << 64 | guid(adapter)).to_bytes(16).hex(":", 2)


def lid(guest: Guest, adapter: int) -> int:
    return int(guest.run(f"cat {port_file(adapter, 'lid')}"), 16)


def wait_until_active(guest: Guest) -> None:
    guest.run("""
        for state in /sys/class/infiniband/ibf*/ports/*/state; do
            until read -r _ name <$state && [ $name = ACTIVE ]; do
                sleep 0.2
            done
        done""")


def start_manager(guest: Guest, options: str = "") -> None:
    """It outlives the test. Returns when it has set the subnet up."""
    root = quote(str(_opensm()))
    (guest.share / "opensm.conf").write_text(CONFIGURATION)
    (guest.share / "partitions.conf").write_text(PARTITIONS)
    log = guest.share / "opensm.log"
    log.unlink(missing_ok=True)
    job = guest.start(f"""
        export LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu
        export OSM_TMP_DIR=$PWD OSM_CACHE_DIR=$PWD
        exec {root}/usr/sbin/opensm -g {guid(MANAGER):#x} {options} \\
            -F /run/share/opensm.conf -P /run/share/partitions.conf \\
            -f /run/share/opensm.log""")
    guest.jobs.remove(job)
    guest.wait_until(lambda: job.status is not None or log.exists() and
                     b"SUBNET UP" in log.read_bytes(), "OpenSM's first sweep")
    assert job.status is None, job.output
    wait_until_active(guest)


def stop_manager(guest: Guest) -> None:
    """As in a crash, so that the ports keep what it has set."""
    guest.run("""
        pkill -KILL -x opensm
        while pkill -0 -x opensm; do sleep 0.1; done""")


def plug(guest: Guest, adapter: int) -> None:
    fabric.plug(guest, adapter, "managed")


def set_up(guest: Guest) -> None:
    """This loads no CM."""
    guest.run("""
        echo 1 >/sys/kernel/rcu_expedited
        modprobe ib_core recv_queue_size=128 send_queue_size=64
        modprobe ib_umad""")
    fabric.load(guest, adapters=0)
    for adapter in CLIENT, SERVER, MANAGER:
        plug(guest, adapter)
    start_manager(guest)
