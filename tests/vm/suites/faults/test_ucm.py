# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ucm device under random writes, and without memory."""

import re
from shlex import quote

import pytest

from harness import build, failslab, ucm, ucm_fuzzer
from harness.host import ROOT

from .stage import IPV4

INPUTS = 10000


def test_fuzzed_writes(stage):
    counts = ucm_fuzzer.run(stage.guest, seed=1, count=INPUTS)
    assert counts["inputs"] >= INPUTS and all(counts.values())


@pytest.mark.slow
def test_every_allocation_fails_once(stage, record_case):
    program = build.programs("tests/ucm", "no_memory") / "no_memory"
    ucm.load(stage.guest)
    failslab.prepare(stage.guest)
    output = stage.guest.run(f"{quote(str(program))} {IPV4}", check=False,
                             timeout=900)
    results = re.findall(r"^(ok|FAIL) (\w+)", output, re.M)
    for verdict, case in results:
        record_case(f"faults/ucm/{case}", verdict == "ok")
    source = (ROOT / "tests/ucm/no_memory.c").read_text()
    assert len(results) == source.count("\nTEST(")
