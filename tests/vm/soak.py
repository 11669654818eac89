# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Random use and random faults, on the fabric and on soft-RoCE at once."""

import argparse
import random
import sys
import time

from harness import (build, cm, events, fabric, kernels, leftovers, roce, tool,
                     ucm, ucm_fuzzer)
from harness.guest import Guest, Job
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab
from harness.qemu import Options

KERNELS = ("debug", "6.12")
OPTIONS = Options(cpus=2, memory_mb=2048, kernel_args=("slab_nomerge",))
PARAMETERS = "/sys/module/ib_cm/parameters"
FAULT_SECONDS = 8
PROGRESS_SECONDS = 60
# Values that the soak's own traffic reaches
TIGHT = {"fast_retry": 0, "max_port_early_resends": 4, "max_port_requests": 4,
         "max_source_requests": 2, "max_port_replies": 4,
         "max_source_replies": 2, "max_early_resends": 2, "max_port_sends": 4,
         "max_port_peers": 2, "max_closing": 1, "max_remembered": 8,
         "max_peer_timeout_ms": 10, "max_held": 1, "max_port_probes": 2}
RULES = ("keepalive 1s dead-after 2s", "keepalive 1s", "rnr-timer 10us",
         "connect-timeout 200ms disconnect-timeout 200ms", "dev ibf0 deny")


def show(title: str, counts: dict[str, int], *needed: str) -> None:
    say(f"{title}: " + ", ".join(f"{count} {name}"
                                 for name, count in counts.items()))
    for name in needed:
        if not counts.get(name):
            raise HarnessError(f"{title}: no {name}, so little was tested")


def roce_fault(guest: Guest, dice: random.Random) -> None:
    address = f"{roce.ipv4(guest)}/24 dev eth0"
    limit = dice.choice(list(TIGHT))
    fault = dice.choice([
        None,
        f"ip address del {address}; sleep 1; ip address add {address}",
        # ip gives 255 if the traffic keeps bringing the neighbours back.
        "ip neighbour flush dev eth0 || [ $? = 255 ]",
        f"tc qdisc change dev eth0 root netem loss {dice.randrange(20)}% "
        f"duplicate {dice.randrange(10)}% delay 20ms 20ms",
        *2 * [f"read -r old <{PARAMETERS}/{limit}\n"
              f"echo {TIGHT[limit]} >{PARAMETERS}/{limit}; sleep 3\n"
              f"echo $old >{PARAMETERS}/{limit}"]])
    if fault:
        guest.run(fault)
    else:
        guest.run("rdma link del rxe0")
        roce.add_device(guest)


def meddle(guest: Guest, dice: random.Random) -> None:
    """As an operator. Status 1 is for no answer, or nothing to act on."""
    command = dice.choice([
        *(f"policy add {rule}" for rule in RULES), "policy flush",
        "policy flush", "probe", "kill dev rxe0", "kill state established"])
    guest.run(f"./ibcm {command} >/dev/null || [ $? = 1 ]")


def start_churn(guest: Guest, guests: tuple[Guest, ...], seed: int) -> Job:
    addresses = " ".join(address(host) for host in guests
                         for address in (roce.ipv4, roce.ipv6))
    roce.use(guest)
    tool.install(guest)
    # What the fuzzer asks to have remembered must run out before the end.
    guest.run(f"""
        echo 10000 >{PARAMETERS}/max_peer_timeout_ms
        # So that its few connections wait for the window too
        echo 2 >{PARAMETERS}/request_window
        modprobe sch_netem
        tc qdisc add dev eth0 root netem loss 5%""")
    return guest.start(f"exec {build.program('rdma_churn')} {seed} "
                       f"{addresses}")


def start_fuzzers(guest: Guest, seed: int) -> Job:
    """One after another, each killed in the middle of its work."""
    ucm.load(guest)
    return guest.start(f"""
        seed={seed}
        while seed=$((seed + 1)); do
            timeout --foreground -s KILL $((seed % 4 + 2)) nice \\
                {ucm_fuzzer.program()} $seed {2**40} rxe0 ibf0 || [ $? = 137 ]
            sleep 2
        done""")


def check_the_end(guest: Guest) -> None:
    leftovers.wait_for_none(guest)
    say(f"{guest}: {leftovers.objects(guest)}")
    cm.unload(guest)
    fabric.unload(guest)
    # ib_core warns here of a GID entry or an address handle that is held.
    guest.run("rdma link del rxe0")
    if guest.kernel.name == "debug":
        cm.check_leaks(guest)


def soak(lab: Lab, seconds: float, seed: int) -> None:
    for name in KERNELS:
        build.product(kernels.get(name))
    module = build.modules(kernels.get("debug"), "tests/soak",
                           *fabric.WITH_KIT) / "ib_soak.ko"
    say("Booting two guests ...")
    guests = lab.pair(*KERNELS, roce.set_up, OPTIONS)
    debug = guests[0]
    churns = [start_churn(guest, guests, seed + guest.number)
              for guest in guests]
    fabric.load_kit(debug)
    cm.insmod(debug, module, f"seed={seed}")
    fuzzers = start_fuzzers(debug, seed)

    dice = random.Random(seed)
    start = shown = time.monotonic()
    while (now := time.monotonic()) < start + seconds:
        if now > shown + PROGRESS_SECONDS:
            shown = now
            say(f"{now - start:5.0f} s: {leftovers.objects(debug)}")
        time.sleep(FAULT_SECONDS)
        try:
            meddle(debug, dice)
            roce_fault(debug, dice)
        except HarnessError:
            # Whatever hangs, the console's log then shows where.
            debug.run("echo w >/proc/sysrq-trigger")
            raise
        for guest in guests:
            guest.check_console()
        for job in (*churns, fuzzers):
            if job.status is not None:
                raise HarnessError(f"{job} ended:\n{job.output}")

    fuzzers.stop()
    tool.text(debug, "policy flush")
    on_fabric = events.tally(debug.run("cat /sys/kernel/debug/ib_soak"))
    debug.run("rmmod ib_soak")
    on_roce = [events.tally(churn.stop("TERM")) for churn in churns]
    show("Fabric", on_fabric, "removals", "RTU", "DREP", "REJ", "SIDR_REP")
    for guest, counts in zip(guests, on_roce):
        show(f"RoCE, {guest}", counts, "established", "killed")
    for guest in guests:
        check_the_end(guest)
    lab.check()


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="make soak", usage=argparse.SUPPRESS)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=lambda text: int(text, 0) % 2**32,
                        default=random.getrandbits(32))
    arguments = parser.parse_args()
    say(f"make soak MINUTES={arguments.minutes:g} SEED={arguments.seed}")
    folder = run_folder("soak")
    lab = Lab(folder)
    try:
        soak(lab, arguments.minutes * 60, arguments.seed)
    except HarnessError as error:
        return f"{error}\nFailed with SEED={arguments.seed}; see {folder}"
    finally:
        lab.close()
    say("No report, no leak, and no object left.")
    return None


if __name__ == "__main__":
    sys.exit(main())
