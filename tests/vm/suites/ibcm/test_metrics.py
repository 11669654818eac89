# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm metrics, its units and its alerts."""

import re
import subprocess

from harness import build, roce, tool
from harness.apt import Archive
from harness.host import ROOT, cached, output

from .stage import changed, connect, ends, listen, stock

ALERTS = ROOT / "tools/ibcm-alerts.yml"


def promtool(*arguments, text=None):
    """Unpacked, since installing it would start a server."""
    folder = cached("prometheus", lambda folder: Archive().unpack(
        folder, "prometheus"))
    done = subprocess.run([folder / "usr/bin/promtool", *arguments],
                          input=text, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr


def series(guest, filters=""):
    text = tool.text(guest, f"metrics {filters}")
    promtool("check", "metrics", text=text)
    return {name: float(value) for name, value in
            re.findall(r"^([^#].*) (\S+)$", text, re.M)}


def test_the_figures_move_and_the_series_stay(guest, service):
    port = 'device="ibf0",port="1"'
    before = series(guest)
    listener = listen(guest, service, count=3)
    connect(guest, service, count=3)
    listener.wait_for("established")
    after = series(guest)
    assert after.keys() == before.keys()
    for name in ('connections{%s,state="ESTABLISHED"}',
                 'handshake_seconds_count{%s}',
                 'handshake_seconds_bucket{%s,le="+Inf"}'):
        name = f"ibcm_{name % port}"
        assert after[name] - before[name] == 3
    assert after[f'ibcm_limit_maximum{{{port},limit="max_port_requests"}}'
                 ] == 131072
    assert len(series(guest, "dev ibf0/1")) < 200

    named = set(re.findall(r"ibcm_\w+|(?<=[|\"])[a-z_]+(?=[|\"])",
                           ALERTS.read_text()))
    assert len(named) > 15
    assert [word for word in named if word not in "".join(after)] == []


def test_a_slow_handshake_falls_into_its_bucket(guest, debian, port):
    def counts():
        return [count for name, count in series(debian).items()
                if "handshake_seconds_bucket" in name]

    before = counts()
    server = ends(debian, "0.0.0.0", port, "-d 300")
    client = ends(guest, roce.ipv4(debian), port, "-c 1")
    server.wait_for("^ESTABLISHED")
    after = counts()
    client.stop()
    entry, = debian.wait_until(
        lambda: tool.records(debian, f"history port {port}"), "the disconnect")
    assert [new - old for old, new in zip(before, after)] == [
        *(entry["handshake_us"] <= 64 * 4**n for n in range(11)), 1]


def test_a_devices_name_stays_text(debian):
    with changed(debian, r"""rdma dev set rxe0 name 'a"b\c'""",
                 r"""rdma dev set 'a"b\c' name rxe0"""):
        assert r'ibcm_port_stopped{device="a\"b\\x5cc",port="1"}' in series(
            debian)


def test_the_file_is_replaced_and_tells_of_stock(debian):
    debian.run("mkdir texts; ./ibcm metrics -w texts/ibcm.prom")
    assert "\nibcm_up 1\n" in debian.run("cat texts/ibcm.prom")
    with stock(debian):
        debian.run("./ibcm metrics -w texts/ibcm.prom")
    assert debian.run("cat texts/*").endswith("\nibcm_up 0\n")
    assert debian.run("stat -c '%a %n' texts/*") == "644 texts/ibcm.prom\n"
    assert "No such file" in tool.text(debian, "metrics -w none/ibcm.prom", 4)


def test_the_alerts():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ROOT / "tests/data/alerts.yml")


def test_the_units(tmp_path):
    output("make", "-C", build.programs("tools"), "install",
           f"PREFIX={tmp_path}", f"MODPROBEDIR={tmp_path}",
           "HOOKDIR=", "DRACUTDIR=")
    done = subprocess.run(
        ["systemd-analyze", "verify", "--man=no",
         *(tmp_path / "lib/systemd/system").iterdir()],
        capture_output=True, text=True)
    assert not done.returncode and "ibcm" not in done.stderr
