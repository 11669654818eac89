# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The layer check of `make lint` finds what is planted in a small tree."""

import pytest

import layers
from harness.host import output


@pytest.fixture
def check(tmp_path):
    def findings(**calls):
        """Each keyword, such as mad_a, is a file and its one function."""
        sources = [f"{name.replace('_', '/')}.c" for name in calls]
        for source, (name, callee) in zip(sources, calls.items()):
            file = tmp_path / source
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"void {callee}(void);"
                            f"void {name}(void) {{ {callee}(); }}")
            output("cc", "-c", "-o", file.with_suffix(".o"), file)
        return list(layers.check_calls(tmp_path, sources, largest_circle=2))
    return findings


def test_calls_may_go_down_and_through_diag(check):
    assert not check(conn_a="mad_a", mad_a="diag_a", diag_a="conn_a")


def test_an_upward_call_is_found(check):
    assert check(conn_a="elsewhere", mad_a="conn_a") == [
        "mad/a.c: calls up, to conn_a in conn/a.c"]


def test_a_circle_of_three_is_found(check):
    assert not check(mad_a="mad_b", mad_b="mad_a")
    assert check(mad_a="mad_b", mad_b="mad_c", mad_c="mad_a") == [
        "mad/a.c, mad/b.c, mad/c.c: call each other in a circle"]


@pytest.mark.parametrize("file, header, finding", [
    ("conn/a.c", "mad/mad.h", None),
    ("mad/a.c", "conn/conn.h", "includes up, from conn/conn.h"),
    ("mad/a.c", "../conn/conn.h", "includes up, from conn/conn.h"),
    ("conn/a.c", "mad/av.h", "includes mad/av.h, and not mad/mad.h"),
    ("ucm/a.c", "base/state.h", "includes up, from base/state.h")])
def test_includes(tmp_path, file, header, finding):
    for name in file, header.removeprefix("../"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f'#include "{header}"\n')
    assert list(layers.check_includes(tmp_path, [file])) == (
        [f"{file}: {finding}"] if finding else [])
