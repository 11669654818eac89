# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Checks that calls and includes go down only, and form no circles."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness.host import output

# From the top down. diag/ stands beside them, and may read them all.
LAYERS = ("", "exchange", "conn", "mad", "base")
DIAG = "diag"
# These have one header for others, named after the folder.
ONE_HEADER = ("exchange", "conn", "mad", DIAG)
MOST_AT_THE_TOP = 8

Graph = dict[str, dict[str, str]]


def layer(file: str) -> str:
    if file == "cm_msgs.h":
        return "base"
    return file.rpartition("/")[0]


def goes_up(source: str, target: str) -> bool:
    here, there = layer(source), layer(target)
    if here == DIAG:
        return not there
    if "ucm" in (here, there) or source == "ucm.c":
        return there != "ucm" or (here != "ucm" and source != "ucm.c")
    return (here in LAYERS and there in LAYERS and
            LAYERS.index(there) < LAYERS.index(here))


def uses(tree: Path, sources: list[str]) -> Graph:
    """For each source, the others whose symbols its object uses."""
    home, wanted = {}, defaultdict(list)
    for source in sources:
        symbols = output("nm", "-gP", (tree / source).with_suffix(".o"))
        for name, kind, *_ in map(str.split, symbols.splitlines()):
            if kind == "U":
                wanted[source].append(name)
            else:
                home[name] = source
    return {source: {home[name]: name for name in wanted[source]
                     if name in home} for source in sources}


def circles(graph: Graph) -> set[tuple[str, ...]]:
    """The largest sets of files outside diag/ that all reach each other."""
    def reached(start: str) -> set[str]:
        found, fresh = set(), {start}
        while fresh:
            found |= fresh
            fresh = {target for source in fresh for target in graph[source]
                     if layer(target) != DIAG} - found
        return found

    reach = {source: reached(source) for source in graph
             if layer(source) != DIAG}
    return {tuple(sorted(other for other in others if source in reach[other]))
            for source, others in reach.items()}


def check_calls(tree: Path, sources: list[str],
                largest_circle: int) -> Iterator[str]:
    """The sources are one program's, and their objects lie beside them."""
    graph = uses(tree, sources)
    for source, targets in graph.items():
        for target, symbol in targets.items():
            if goes_up(source, target):
                yield f"{source}: calls up, to {symbol} in {target}"
    for circle in sorted(circles(graph)):
        if len(circle) > largest_circle:
            yield f"{', '.join(circle)}: call each other in a circle"


def check_includes(tree: Path, files: list[str]) -> Iterator[str]:
    for file in files:
        for name in re.findall(r'^#include "(.*)"', (tree / file).read_text(),
                               re.M):
            beside = (tree / file).parent / name
            target = str((beside if beside.exists() else tree / name)
                         .resolve().relative_to(tree.resolve()))
            folder = layer(target)
            door = f"{folder}/{folder}.h"
            if goes_up(file, target):
                yield f"{file}: includes up, from {target}"
            elif folder in ONE_HEADER and folder != layer(file) and (
                    target != door):
                yield f"{file}: includes {target}, and not {door}"
    top = [file for file in files if "/" not in file]
    if len(top) > MOST_AT_THE_TOP:
        yield f"{', '.join(top)}: more than {MOST_AT_THE_TOP} at the top"
