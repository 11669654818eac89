# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The harness as pytest sees it: fixtures, each test's log and the tally."""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from .host import LOG, HarnessError, note
from .lab import Lab

Record = Callable[[str, bool], None]


class Failure(NamedTuple):
    name: str
    log: Path
    gist: str


def slow(*values: object) -> list[object]:
    """Parameters with which a test runs only if a SUITE is given."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


class Plugin:
    def __init__(self, folder: Path, whole: bool) -> None:
        self.passed = self.cases = 0
        self.failures: list[Failure] = []
        self._folder = folder
        self._whole = whole
        self._lab = Lab(folder)
        self._log = folder / "collection.log"
        self._cases: list[tuple[str, bool]] = []
        self._problems: list[str] = []
        self._seconds = 0.0

    @pytest.fixture
    def lab(self) -> Lab:
        return self._lab

    @pytest.fixture
    def whole(self) -> bool:
        """A SUITE was given, so the slow tests run too."""
        return self._whole

    @pytest.fixture
    def shell_kernel(self) -> str:
        """For tests that start many programs, which is slow under KASAN."""
        return "debug" if self._whole else "6.12"

    @pytest.fixture
    def record_case(self) -> Record:
        """For a test that runs many cases: each counts as a test."""
        return lambda name, passed: self._cases.append((name, passed))

    def _gist(self) -> str:
        """Where and how it failed, for when only the run's end is kept."""
        lines = "\n".join(self._problems).splitlines()
        places = [line for line in lines if re.match(r"\S*test_\S+:\d", line)]
        errors = [line for line in lines if line.startswith("E ")] or lines
        return "".join(f"  {line[:200]}\n" for line in places[:1] + errors[:3])

    def _count(self, name: str, passed: bool, remark: str = "") -> None:
        print(f"{'ok  ' if passed else 'FAIL'} {name}{remark}", flush=True)
        if passed:
            self.passed += 1
        else:
            self.failures.append(Failure(name, self._log, self._gist()))

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "slow: runs only with a SUITE")
        config.addinivalue_line("markers", "check: runs in make check too")

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """Keep pytest's own dots and summary out of the output."""
        return "", "", ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            with self._log.open("a") as log:
                print(report.longreprtext, file=log)
            print(report.longreprtext)
            self._count(report.nodeid, False)

    def pytest_internalerror(self, excrepr: object) -> None:
        self._log.write_text(str(excrepr))
        self._count("pytest itself", False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        name = item.nodeid.removeprefix("suites/")
        self._log = self._folder / (re.sub(r"[^\w.]+", "-", name)[:200]
                                    .strip("-") + ".log")
        self._cases, self._problems, self._seconds = [], [], 0.0
        handler = logging.FileHandler(self._log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        LOG.setLevel(logging.INFO)
        LOG.addHandler(handler)
        outcome: Any = yield
        if outcome.excinfo:
            self._problems.append("interrupted")
        else:
            self._check_guests()
        for problem in self._problems:
            note(problem)
            print(problem)
        LOG.removeHandler(handler)
        handler.close()
        self.cases += len(self._cases)
        for case, passed in self._cases:
            self._count(case, passed)
        if self._problems or not self._cases:
            self._count(name, not self._problems, f" ({self._seconds:.1f} s)")
        self._lab.release(spoiled=bool(self._problems))

    def _check_guests(self) -> None:
        try:
            self._lab.check()
        except HarnessError as error:
            if not any(str(error).splitlines()[0] in problem
                       for problem in self._problems):
                self._problems.append(str(error))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._seconds += report.duration
        # A skip or an expected failure is a test that showed nothing.
        if not report.passed:
            self._problems.append(report.longreprtext or report.outcome)

    def pytest_sessionfinish(self) -> None:
        self._lab.close()
