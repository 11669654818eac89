# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Measures stock, ours and the floor. Documentation/performance.rst."""

import json
import sys
from collections.abc import Callable
from functools import partial

from benchmark import cluster, measure, policy, report, subjects
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab

USUAL = [*cluster.ROWS, *measure.USUAL, *policy.USUAL]
BY_NAME: dict[str, Callable[[Lab], subjects.Figures]] = {
    **measure.USUAL, **policy.USUAL, "million": measure.million,
    **cluster.TENFOLD}
GROUPS = {"cluster": list(cluster.ROWS), "tenfold": list(cluster.TENFOLD)}


def main(words: str) -> str | None:
    names = [name for word in words.lower().replace(",", " ").split()
             for name in GROUPS.get(word, [word])] or USUAL
    if unknown := set(names) - {*cluster.ROWS, *BY_NAME}:
        return (f"There is no measurement {unknown.pop()!r}; "
                f"they are {', '.join([*cluster.ROWS, *BY_NAME, *GROUPS])}.")
    if unknown := set(subjects.CHOSEN) - set(subjects.ALL):
        return (f"There is no subject {unknown.pop()!r}; "
                f"they are {', '.join(subjects.ALL)}.")
    parts = {name: BY_NAME[name] for name in names if name in BY_NAME}
    if rows := [name for name in names if name in cluster.ROWS]:
        parts = {", ".join(rows): partial(cluster.measure, rows), **parts}
    folder = run_folder("bench")
    results = folder / "bench.json"
    figures: subjects.Figures = {}
    lab = Lab(folder)
    try:
        for title, part in parts.items():
            say(f"Measuring {title} ...")
            for name, values in part(lab).items():
                figures[name] = {subject: round(value, 2)
                                 for subject, value in values.items()}
            results.write_text(json.dumps(figures, indent=1) + "\n")
            # An idle guest that counts instructions keeps a host CPU busy.
            lab.close()
    except HarnessError as error:
        return str(error)
    finally:
        lab.close()
    results.with_suffix(".svg").write_text(report.chart(figures))
    print(f"{report.table(figures)}\nWrote {results}, and a chart beside it.")
    return None


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
