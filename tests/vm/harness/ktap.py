# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running KUnit modules, and their results in KTAP as debugfs gives them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from .guest import Guest
from .host import HarnessError

RESULT = re.compile(r"^( *)(ok|not ok) \d+ (.*)$")
PLAN = re.compile(r"^    1\.\.(\d+)$", re.M)
CASE_INDENT = 4
RESULTS = "/sys/kernel/debug/kunit"
TIMEOUT = 1800
# A glob for "suite.case"
CHOSEN = os.environ.get("SCENES")


@dataclass(frozen=True)
class Case:
    name: str
    passed: bool
    log: str


def cases(suite: str, text: str) -> list[Case]:
    """One suite's cases. A skip, even of one parameter row, is a failure."""
    found = []
    lines: list[str] = []
    passed = True
    for line in text.splitlines():
        lines.append(line)
        if not (result := RESULT.match(line)):
            continue
        indent, verdict, title = result.groups()
        passed &= verdict == "ok" and "# SKIP" not in title
        if len(indent) == CASE_INDENT:
            found.append(Case(f"{suite}.{title.split()[0]}", passed,
                              "\n".join(lines)))
            lines, passed = [], True
    if not found or PLAN.findall(text) != [str(len(found))]:
        raise HarnessError(f"KUnit suite {suite} did not run all its cases:\n"
                           f"{text}")
    return found


def run(guest: Guest, module: Path, parameters: str = "",
        glob: str = CHOSEN or "*") -> list[Case]:
    """Run those of a module's cases that match; print the ones that fail."""
    results = guest.run(f"""
        printf %s {quote(glob)} >/sys/module/kunit/parameters/filter_glob
        insmod {quote(str(module))} {parameters}
        grep -rH '' {RESULTS} --include=results || true
        rmmod {module.stem}""", timeout=TIMEOUT)
    suites: dict[str, str] = defaultdict(str)
    for suite, line in re.findall(r"/(\w+)/results:(.*\n)", results):
        suites[suite] += line
    found = [case for suite in suites for case in cases(suite, suites[suite])]
    if not found and not CHOSEN:
        raise HarnessError(f"{module.name} ran no case")
    for case in found:
        if not case.passed:
            print(case.log)
    return found
