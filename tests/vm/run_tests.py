# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs the suites: every folder in suites/ is one."""

import argparse
import os
import sys
from pathlib import Path

import pytest

from harness import coverage
from harness.host import run_folder
from harness.plugin import Plugin

HERE = Path(__file__).resolve().parent


def main() -> int:
    known = sorted({test.parent.name
                    for test in HERE.glob("suites/*/test_*.py")})
    parser = argparse.ArgumentParser(prog="make test", usage=argparse.SUPPRESS)
    parser.add_argument("--suites", default="")
    parser.add_argument("--tests", default="")
    arguments = parser.parse_args()
    suites = arguments.suites.lower().replace(",", " ").split() or known
    for suite in suites:
        if suite not in known:
            parser.error(f"there is no suite {suite!r}; "
                         f"the suites are {', '.join(known)}")

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder = run_folder("test")
    plugin = Plugin(folder)
    status = pytest.main(
        ["--rootdir", str(HERE), "-c", os.devnull, "-p", "no:cacheprovider",
         "-p", "no:logging", "--capture=no", "--tb=short", "-qq",
         "--continue-on-collection-errors", "-k", arguments.tests,
         *(str(HERE / "suites" / suite) for suite in suites)], [plugin])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print(f"No test matches {arguments.tests!r}.")
    print(coverage.report(folder))
    for name, log in plugin.failures:
        print(f"FAILED {name}\n  log: {log}")
    print(f"{plugin.passed} passed, {len(plugin.failures)} failed")
    return 1 if status or plugin.failures else 0


if __name__ == "__main__":
    sys.exit(main())
