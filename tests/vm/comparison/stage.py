# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The guest in which tests/programs/player/ plays histories."""

import itertools
import re
from collections.abc import Sequence

from harness import build, cm, kernels, roce
from harness.guest import TIMEOUT, Guest
from harness.lab import Lab
from harness.qemu import Options

from .history import History, text

KERNEL = "6.12"
# The clock follows the instructions and skips idle time, so long timers cost
# little, and the load on the host changes nothing. The kernel's arguments save
# it work, above all when idle.
OPTIONS = Options(cpus=1, emulate=True,
                  qemu_args=("-icount", "shift=0,sleep=off"),
                  kernel_args=("rcupdate.rcu_expedited=1", "tsc=reliable",
                               "nowatchdog", "init_on_alloc=0", "psi=0",
                               "cgroup_disable=memory",
                               "sysctl.vm.compaction_proactiveness=0",
                               "sysctl.vm.stat_interval=1000"))
SECONDS_EACH = 30
HOSTS = "abc"

_batches = itertools.count(1)


def _ip(guest: Guest, options: str, commands: list[str]) -> None:
    guest.run("\n".join([f"ip {options} -batch - <<END", *commands, "END"]))


def _rules(net: str, bits: int) -> list[str]:
    """To each host only its own address is local."""
    rules = ["rule add pref 30 lookup local", "rule del pref 0"]
    for number, host in enumerate(HOSTS, 1):
        rules += [f"rule add pref 10 oif {host} to {net}{number} lookup local",
                  f"rule add pref 20 oif {host} lookup {100 + number}",
                  f"rule add pref 21 oif {host} to {net}0/{bits} unreachable"]
    return rules


def _set_up(guest: Guest) -> None:
    """Hosts a, b and c, whose packets to each other leave by their taps."""
    guest.run("""
        modprobe -a crc32_generic rdma_rxe ib_uverbs tun
        cd /proc/sys/net
        for name in accept_local arp_ignore; do
            echo 1 >ipv4/conf/all/$name
        done
        for name in accept_dad router_solicitations; do
            echo 0 >ipv6/conf/default/$name
        done
        echo 1 >ipv6/conf/default/addr_gen_mode
        # Unused neighbours expire, however few they are.
        for ip in ipv4 ipv6; do echo 0 >$ip/neigh/default/gc_thresh1; done""")
    links = ["tuntap add dev spare mode tap"]
    for number, host in enumerate(HOSTS, 1):
        # IPv4 routes would go with a link's last address.
        links += [f"tuntap add dev {host} mode tap", f"link set dev {host} up",
                  f"address add 192.0.2.{100 + number}/32 dev {host}",
                  f"address add fe80::{number}/64 dev {host}"]
    _ip(guest, "", links)
    _ip(guest, "-4", _rules("192.0.2.", 24))
    _ip(guest, "-6", _rules("2001:db8::", 64))
    cm.insmod(guest, build.module(guest.kernel, "ib_real_macs"))


def boot(lab: Lab) -> Guest:
    # An idle guest that skips time keeps a host CPU busy, so build first.
    build.module(kernels.get(KERNEL), "ib_real_macs")
    build.programs("tests/programs/player")
    return lab.guest(KERNEL, _set_up, OPTIONS)


def play(guest: Guest, which: str, histories: Sequence[History]) -> list[str]:
    """Return the player's record of each history."""
    roce.use(guest, which)
    batch = guest.share / f"histories{next(_batches)}"
    batch.write_text("".join(f"{text(history)}\n" for history in histories))
    guest.run(f"""
        cp /run/share/{batch.name} histories
        {build.programs("tests/programs/player")}/player <histories >records ||
            {{ tail -n 30 records; exit 1; }}
        cp records /run/share/{batch.name}""",
              timeout=TIMEOUT + SECONDS_EACH * len(histories))
    guest.check_console()
    records = re.findall(r"^begin\n(.*?)^end$", batch.read_text(), re.M | re.S)
    batch.unlink()
    return records


def play_on_both(guest: Guest,
                 histories: Sequence[History]) -> list[tuple[str, str]]:
    """Return stock's record and ours. The CM that is loaded goes first."""
    order = sorted((cm.STOCK, cm.OURS), key=str(cm.loaded(guest)).__ne__)
    records = {which: play(guest, which, histories) for which in order}
    return list(zip(records[cm.STOCK], records[cm.OURS], strict=True))
