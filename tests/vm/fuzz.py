# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Long runs of the two fuzzers: of received packets and of ucm writes."""

import argparse
import random
import sys

from harness import build, cm, coverage, ktap, roce, ucm_fuzzer
from harness.guest import Guest
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab
from harness.qemu import Options

# KUnit ends a case that takes five minutes.
BATCH = 20_000
OPTIONS = Options(cpus=1, memory_mb=2048)


def packets(guest: Guest, seed: int, count: int) -> None:
    folder = build.modules(guest.kernel, "tests/on_fake_clock")
    cases = ktap.run(guest, folder / "ib_cm_kunit.ko",
                     f"fuzz_seed={seed} fuzz_packets={count}", "fuzz")
    if not cases or not all(case.passed for case in cases):
        raise HarnessError(f"the batch with seed {seed} failed")


def writes(guest: Guest, seed: int, count: int) -> None:
    ucm_fuzzer.run(guest, seed, count)


FUZZERS = {"packets": (packets, None), "writes": (writes, roce.set_up)}


def fuzz(name: str, count: int, seed: int) -> None:
    batch, set_up = FUZZERS[name]
    folder = run_folder(f"fuzz-{name}")
    lab = Lab(folder)
    try:
        guest = lab.guest("debug", set_up, OPTIONS)
        for number, done in enumerate(range(0, count, BATCH)):
            say(f"{name}: {done:,} of {count:,}")
            batch(guest, (seed + number) % 2**32, BATCH)
            lab.check()
        cm.unload(guest)
        cm.check_leaks(guest)
        lab.check()
    finally:
        lab.close()
    say(f"{name}: no report and no leak. {coverage.report(folder)}")


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="make fuzz", usage=argparse.SUPPRESS)
    parser.add_argument("--fuzzer", type=str.lower, choices=FUZZERS)
    parser.add_argument("--count", type=lambda text: int(text, 0),
                        default=1_000_000)
    parser.add_argument("--seed", type=lambda text: int(text, 0) % 2**32,
                        default=random.getrandbits(32))
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("COUNT must be 1 or more")
    for name in [arguments.fuzzer] if arguments.fuzzer else FUZZERS:
        say(f"make fuzz FUZZER={name} COUNT={arguments.count} "
            f"SEED={arguments.seed}")
        try:
            fuzz(name, arguments.count, arguments.seed)
        except HarnessError as error:
            return f"{error}\nFailed with SEED={arguments.seed}"
    return None


if __name__ == "__main__":
    sys.exit(main())
