# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm policy, probe and kill."""

import subprocess

import pytest

from harness import build, cm, roce, tool
from harness.host import ROOT

from .stage import (A_LID, B_LID, WITHOUT_ADMIN, act, connect, connect_by_roce,
                    has, listen, parameter)

SAMPLE_FILE = ROOT / "tests/data/policy-1.conf"
SAMPLE = SAMPLE_FILE.read_text()
SHOWN = """\
5: peer 192.0.2.3 deny  # hits 0
10: peer 192.0.2.0/24 service tcp:4420 keepalive 5s dead-after 30s  # hits 0
20: dev mlx5_0/1 peer 18 service 4420 rnr-timer 960us ack-timeout 67.11ms \
allow  # hits 0
100: peer 2001:db8::/32 service 0x1122334455667788 keepalive off  # hits 0
110: connect-timeout 1500ms disconnect-timeout 2m  # hits 0
"""
FAILED = 4


@pytest.fixture
def pair(pair):
    yield pair
    for guest in pair:
        tool.text(guest, "policy flush")


def load(guest, text, status=0, prefix=""):
    (guest.share / "policy.conf").write_bytes(text.encode())
    return tool.text(guest, "policy load /run/share/policy.conf", status,
                     prefix)


@pytest.mark.parametrize("text", [
    SAMPLE, SHOWN, SAMPLE.replace("\n", "\r\n"), "\ufeff" + SAMPLE.strip(),
    SAMPLE.upper().replace("MLX", "mlx")],
    ids=["sample", "shown", "CRLF", "BOM", "upper"])
def test_the_first_format_loads(debian, text):
    assert load(debian, text) == ""
    assert tool.text(debian, "policy show") == SHOWN


@pytest.mark.parametrize("line, message", [
    ("keepalive 5", "takes a time with its unit"),
    ("keepalive 1,5s", "takes a time with its unit"),
    ("keepalive 10ms", "keepalive must be from 1s to 24h"),
    ("rnr-timer 1s", "must be from 10us to 655.4ms"),
    ("rnr-timer off", "takes a time"),
    ("keepalive", '"keepalive" needs a value'),
    ("keepalive 5s keepalive 6s", "given twice"),
    ("deny allow", "only one of"),
    ("peer 192.0.2.1", "needs a setting"),
    ("peer 192.0.2.0/33 deny", "must be from 0 to 32"),
    ("peer node7 deny", "not an IP address"),
    ("service http deny", "not a service ID"),
    ("dev lo deny", "is a network interface"),
    ("dev rxe0/0 deny", "must be a number from 1"),
    ("\x1b[2Jdrop", r'no word "\x1b[2Jdrop"'),
    ("10: allow", "line 1 has the number 10 too"),
    ("deny\rkeepalive 5s", "CR alone"),
    ("d\0e\0n\0y\0", "not UTF-16")])
def test_a_bad_line_is_named(line, message):
    done = subprocess.run(
        [build.programs("tools") / "ibcm", "policy", "load", "--check", "-"],
        input=f"deny\n\n{line}\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (FAILED, "")
    assert "line 3: " in done.stderr and message in done.stderr


def test_a_bad_file_leaves_the_old_rules_and_is_remembered(debian):
    load(debian, SAMPLE)
    complaint = 'line 2: a rule has no word "drop"'
    assert complaint in load(debian, "allow\ndrop\n", FAILED)
    assert tool.text(debian, "policy show") == SHOWN
    assert complaint in tool.text(debian, "stats")
    assert complaint in debian.run("dmesg")
    load(debian, "")
    assert tool.text(debian, f"policy load --first {SAMPLE_FILE}") == ""
    assert tool.records(debian, "policy") == []
    assert "policy_error" not in tool.records(debian, "stats")[0]


def test_add_and_delete(debian):
    assert tool.text(debian, "po add peer 192.0.2.7/24 rnr-timer 1ms"
                     ) == "ibcm: rnr-timer 1ms is rounded to 960us\n"
    tool.text(debian, "policy add deny")
    tool.text(debian, "policy add priority 15 allow")
    assert "has that number" in tool.text(debian, "policy add 15: deny",
                                          FAILED)
    tool.text(debian, "policy del 20")
    assert "no rule with" in tool.text(debian, "policy del 20", FAILED)
    assert tool.records(debian, "policy") == [
        dict(rule=10, peer="192.0.2.0", peer_prefix=24, rnr_timer=13,
             rnr_timer_ns=960_000, hits=0), dict(rule=15, deny=False, hits=0)]


def test_the_limit(debian):
    lines = [f"dev {'d' * 63}/1 peer 2001:db8::{n:x} service tcp:1 deny "
             "connect-timeout 1s disconnect-timeout 1s keepalive 1s "
             "dead-after 2s rnr-timer 10us ack-timeout 8.192us\n"
             for n in range(4097)]
    assert "line 4097: there can be at most 4096" in load(
        debian, "".join(lines), FAILED)
    load(debian, "".join(lines[1:]))
    assert "at most 4096" in tool.text(debian, "policy add deny", FAILED)
    assert debian.run("./ibcm policy | wc -l") == "4096\n"


def established(guest, service, count=2):
    guest.wait_until(lambda: len(tool.records(
        guest, f"show state established service {service}")) == count,
        "the connection")


def test_a_connection_shows_its_settings_and_its_last_answer(guest, service):
    listen(guest, service)
    tool.text(guest, f"policy add dev IBF0 service {service} rnr-timer 10us")
    connect(guest, service)
    established(guest, service)
    tool.text(guest, f"policy add peer {B_LID} keepalive 1s")
    ours = f"show service {service} dev ibf0"
    guest.wait_until(lambda: "last_answer_ms" in tool.records(guest, ours)[0],
                     "an answer")
    assert " keepalive=1s,rnr-timer=10us " in tool.text(guest, f"-d {ours}")
    assert [rule["hits"] for rule in tool.records(guest, "policy")] == [1, 0]


def test_probe(guest, service):
    listen(guest, service)
    connect(guest, service)
    established(guest, service)
    ours = f"probe service {service} peer {B_LID}"
    assert tool.text(guest, ours).splitlines()[1].startswith("stands   ibf0/1")
    with parameter(guest, "ib_cm", "max_source_replies", 0):
        has(*tool.records(guest, ours, 1), verdict="no answer")
    has(*tool.records(guest, ours), verdict="stands")


def test_kill(guest, service):
    listen(guest, service)
    connect(guest, service, count=2)
    established(guest, service, 4)
    assert "needs a filter" in tool.text(guest, "kill", 2)
    killed = tool.records(guest, f"kill service {service} peer {A_LID}")
    assert [end["device"] for end in killed] == ["ibf1", "ibf1"]
    established(guest, service, 0)
    assert "no connection matches" in tool.text(
        guest, f"kill service {service} peer {A_LID}", 1)


def test_only_an_administrator_and_only_in_its_namespace(debian, service):
    address = roce.ipv4(debian)
    debian.run("ip netns add apart")
    apart = "ip netns exec apart"
    tool.text(debian, "policy add deny", prefix=apart)
    assert tool.records(debian, "policy") == []
    act(debian, "rxe0", "listen", service=service)
    connect_by_roce(debian, service, address, address)
    established(debian, service)

    for command in ("policy add deny", "policy flush", "policy del 10",
                    f"probe service {service}", f"kill service {service}"):
        assert "needs CAP_NET_ADMIN" in tool.text(debian, command, FAILED,
                                                  WITHOUT_ADMIN)
    tool.text(debian, "kill peer 192.0.2.0/24", 1, apart)
    established(debian, service)
    debian.run("ip netns del apart")
    assert len(tool.records(debian, "kill peer 192.0.2.0/24 state established "
                            f"service {service}")) >= 1
    assert cm.counters(debian)["cm_endings/killed"] >= 1
