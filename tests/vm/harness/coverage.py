# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Line coverage of the modules, which the debug kernel's gcov counts."""

import json
from collections import defaultdict
from pathlib import Path
from shlex import quote

from .guest import Guest
from .host import BUILD, ROOT, output

TESTS = ROOT / "tests"


def collect(guest: Guest) -> None:
    """Save the counts, which outlast the unloading of a module."""
    tree = quote(f"/sys/kernel/debug/gcov{BUILD}")
    guest.run(f"""
        cd {tree} 2>/dev/null || exit 0
        mkdir /run/share/gcov
        find . -name '*.gcda' -exec cp --parents -t /run/share/gcov {{}} +""")


def _lines_run(counts: list[Path]) -> dict[tuple[str, int], bool]:
    ran: dict[tuple[str, int], bool] = defaultdict(bool)
    text = output("gcov", "--json-format", "--stdout", *counts)
    for unit in map(json.loads, text.splitlines()):
        for source in unit["files"]:
            path = Path(unit["current_working_directory"],
                        source["file"]).resolve()
            if not path.is_relative_to(ROOT) or path.is_relative_to(TESTS):
                continue
            name = str(path.relative_to(ROOT))
            for line in source["lines"]:
                ran[name, line["line_number"]] |= line["count"] > 0
    return ran


def report(run: Path) -> str:
    """List the lines that no guest of a run reached, and return a summary."""
    counts = []
    for folder in run.glob("**/share/gcov"):
        for file in folder.rglob("*.gcda"):
            notes = file.with_suffix(".gcno")
            notes.symlink_to(BUILD / notes.relative_to(folder))
            counts.append(file)
    if not counts:
        return "No line coverage: no module ran on the debug kernel."
    ran = _lines_run(counts)

    missed = run / "not-covered.txt"
    missed.write_text("".join(
        f"{name}:{number}: "
        f"{(ROOT / name).read_text().splitlines()[number - 1].strip()}\n"
        for name, number in sorted(ran) if not ran[name, number]))
    shares = [f"ib_{module} {sum(lines) / len(lines):.1%} of {len(lines)}"
              for module in ("cm", "ucm")
              if (lines := [hit for (name, _), hit in ran.items()
                            if name.startswith("ucm") == (module == "ucm")])]
    return f"Lines run: {', '.join(shares)}; the rest are in {missed}"
