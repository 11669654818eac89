# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Measures stock, ours and the floor. Documentation/performance.rst."""

import json
import sys

from benchmark import measure, report
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab


def main(words: str) -> str | None:
    names = words.lower().replace(",", " ").split()
    if unknown := set(names) - measure.BY_NAME.keys():
        return (f"There is no measurement {unknown.pop()!r}; "
                f"they are {', '.join(measure.BY_NAME)}.")
    folder = run_folder("bench")
    results = folder / "bench.json"
    figures: measure.Figures = {}
    lab = Lab(folder)
    try:
        for part in [measure.BY_NAME[name] for name in names] or measure.USUAL:
            say(f"Measuring {part.__name__} ...")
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
