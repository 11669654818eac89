# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Long runs of the comparison with stock. Documentation/comparison.rst."""

import argparse
import random
import sys
from pathlib import Path

from comparison import history, search, stage
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab

BATCH = 50


def compare(histories: dict[str, history.History], shrink: bool) -> str | None:
    folder = run_folder("compare")
    names = list(histories)
    examples: dict[str, str] = {}
    failed = 0
    lab = Lab(folder)
    try:
        guest = stage.boot(lab)
        for done in range(0, len(names), BATCH):
            say(f"{done:,} of {len(names):,}")
            batch = {name: histories[name]
                     for name in names[done:done + BATCH]}
            for name, found in search.differences(guest, batch,
                                                  folder).items():
                failed += 1
                say(search.summary(name, found))
                for difference in found:
                    examples.setdefault(difference.kind, name)
        for kind, name in examples.items() if shrink else ():
            say(f"\nShrinking {name}: {kind} ...")
            say(search.explain(guest, name, histories[name], kind, folder))
    finally:
        lab.close()
    if failed:
        return (f"Ours did worse in {failed:,} of {len(names):,} histories. "
                f"Their records are in {folder}.")
    say(f"Ours did no worse in any of {len(names):,} histories.")
    return None


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="make compare",
                                     usage=argparse.SUPPRESS)
    parser.add_argument("--count", type=lambda text: int(text, 0),
                        default=1000)
    parser.add_argument("--seed", type=lambda text: int(text, 0),
                        default=random.getrandbits(32))
    parser.add_argument("--history", type=Path)
    parser.add_argument("--shrink", type=int, choices=(0, 1), default=1)
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("COUNT must be 1 or more")
    if arguments.history:
        try:
            histories = {arguments.history.stem:
                         history.parse(arguments.history.read_text())}
        except (OSError, ValueError) as error:
            return f"Cannot read {arguments.history}: {error}"
    else:
        say(f"make compare COUNT={arguments.count} SEED={arguments.seed}")
        histories = search.seeded(arguments.seed, arguments.count)
    try:
        return compare(histories, arguments.shrink)
    except HarnessError as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
