# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs the suites, a few at a time: every folder in suites/ is one.

A folder within a suite is a part of it, which runs beside the rest.
"""

import argparse
import functools
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import coverage, ktap
from harness.host import CPUS, QUICK, run_folder
from harness.plugin import Failure, Plugin

HERE = Path(__file__).resolve().parent
SUITES = HERE / "suites"
# These start first, so that none is left to run alone at the end.
LONGEST = ("kernels", "fabric", "faults", "ibcm", "subnet", "roce", "install",
           "ucm", "fabric/faults", "kunit")
ALL = "all"


class Outcome(NamedTuple):
    status: int
    passed: int
    cases: int
    failures: list[Failure]


def run_part(run: Path, tests: str, marks: str, part: str) -> Outcome:
    (run / part).mkdir(parents=True, exist_ok=True)
    plugin = Plugin(run / part, whole=not marks)
    status = pytest.main(
        ["--rootdir", str(HERE), "-c", os.devnull, "-p", "no:cacheprovider",
         "-p", "no:logging", "--capture=no", "--tb=short", "-qq",
         "--continue-on-collection-errors", "-k", tests,
         "-m", marks,
         *sorted(map(str, (SUITES / part).glob("test_*.py")))], [plugin])
    if status == pytest.ExitCode.INTERRUPTED:
        os._exit(status)    # or the pool would start the next suite
    return Outcome(status, plugin.passed, plugin.cases, plugin.failures)


def summarise(outcomes: list[Outcome]) -> int:
    failures = [failure for found in outcomes for failure in found.failures]
    for name, log, gist in failures:
        print(f"FAILED {name}\n{gist}  log: {log}")
    print(f"{sum(found.passed for found in outcomes)} passed, "
          f"{len(failures)} failed")
    return int(not outcomes or any(found.status or found.failures
                                   for found in outcomes))


def main() -> int:
    parts = sorted({str(test.parent.relative_to(SUITES))
                    for test in SUITES.rglob("test_*.py")})
    known = [part for part in parts if "/" not in part]
    parser = argparse.ArgumentParser(prog="make test", usage=argparse.SUPPRESS)
    parser.add_argument("--suites", default="")
    parser.add_argument("--tests", default="")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--at-once", type=int, default=min(CPUS, 4))
    arguments = parser.parse_args()
    if arguments.at_once < 1:
        parser.error("AT_ONCE must be 1 or more")
    words = arguments.suites.lower().replace(",", " ").split()
    # A suite that is asked for runs whole.
    marks = "check" if QUICK else "" if words else "not slow"
    wanted = known if words in ([], [ALL]) else words
    for suite in wanted:
        if suite not in known:
            parser.error(f"there is no suite {suite!r}; "
                         f"the suites are {', '.join(known)}, or just {ALL}")
    parts = [part for part in dict.fromkeys([*LONGEST, *parts])
             if part.split("/")[0] in wanted]

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    run = run_folder("test")
    with ProcessPoolExecutor(min(arguments.at_once, len(parts))) as pool:
        outcomes = [found for found in pool.map(
            functools.partial(run_part, run, arguments.tests, marks), parts)
            if found.status != pytest.ExitCode.NO_TESTS_COLLECTED or
            found.failures]
    if not outcomes:
        print(f"No test matches {arguments.tests!r}." +
              ("" if words else " Slow tests need a SUITE."))
    if ktap.CHOSEN and not any(found.cases for found in outcomes):
        parser.error(f"no timeline matches SCENES={ktap.CHOSEN!r}")
    if not QUICK:
        print(coverage.report(run))
    return summarise(outcomes)


if __name__ == "__main__":
    sys.exit(main())
