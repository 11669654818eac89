# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The command line, its completion and its man page. No guest is needed."""

import re
import subprocess

import pytest

from harness import build
from harness.host import ROOT, output


@pytest.mark.parametrize("arguments, message", [
    ("frobnicate", 'no command "frobnicate"'),
    ("--frobnicate", "see ibcm --help"),
    ("show state open", "the states are IDLE LISTEN"),
    ("show peer 192.0.2.256", "not an IP address, a GID or a LID"),
    ("show service tcp:65536", "not a service ID"),
    ("show service -- -1", "not a service ID"),
    ("show dev", '"dev" takes one value'),
    ("show dev rxe0/x", "the port must be a number"),
    ("stats peer 1", "it takes dev"),
    ("show state re", "could be REQ_SENT REP_RCVD"),
    ("show port http", "port takes a number up to 65535"),
    ("why since yesterday", "since takes a time"),
    ("why cause none", 'no cause "none"'),
    ("h cause no_answer", "it has disconnected"),
    ("capture", "needs -w FILE"),
    ("show -w file", "is for capture and metrics"),
    ("-j metrics", "has no JSON"),
    ("show --pkey 1", "are for ping"),
    ("p", "needs a LID"),
    ("policy drop", "policy takes show, add"),
    ("policy flush all", 'does not take "all"'),
    ("policy del", "needs a rule's number"),
    ("policy add --check deny", "are for policy load"),
    ("reload stock", "what modprobe would pick"),
    ("show --force", "are for reload"),
    ("kill", "needs a filter"),
    ("ping", "needs a LID"),
    ("ping 0xc000", "is not a LID"),
    ("ping --pkey ffff 1", "the P_Key must be a number"),
    ("ping -W nan 1", "the timeout must be")])
def test_wrong_usage(arguments, message):
    done = subprocess.run([build.programs("tools") / "ibcm",
                           *arguments.split()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_man_page_has_every_option():
    usage = output(build.programs("tools") / "ibcm", "--help")
    page = (ROOT / "tools/ibcm.8").read_text().replace("\\-", "-")
    options = re.findall(r"--\w+", usage)
    assert len(options) >= 10
    assert [option for option in options if option not in page] == []


@pytest.mark.parametrize("line, choices", [
    ("s", "show stats"), ("-j why s", "service since"),
    ("ping --pk", "--pkey"), ("show state time", "timewait"),
    ("p", "ping policy probe"), ("policy s", "show"), ("kill pe", "peer"),
    ("r", "reload"), ("reload --dr", "--dry-run"),
    ("c", "check capture"), ("history cause peer_g", "peer_gone"),
    ("policy add deny k", "keepalive"), ("policy add keepalive d", "")])
def test_completion(line, choices):
    assert output("bash", "-c", """
        . "$0"
        COMP_WORDS=(ibcm "$@") COMP_CWORD=$#
        _ibcm ibcm "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
        """, ROOT / "tools/ibcm.bash", *line.split()).strip() == choices
