# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""OpenSM and its tools on the fabric, and ibcm with a real SA."""

import ipaddress
import re

import pytest

from harness import build, subnet, tool
from harness.subnet import CLIENT, MANAGER, SERVER

from . import ipoib

pytestmark = pytest.mark.slow


def test_opensm_sets_the_subnet_up(guest):
    lids = [subnet.lid(guest, each) for each in (CLIENT, SERVER, MANAGER)]
    assert len({0, *lids}) == 4
    status = guest.run(f"ibstat ibf{CLIENT} 1")
    for line in "State: Active", f"Base lid: {lids[0]}", f"SM lid: {lids[2]}":
        assert f"{line}\n" in status
    assert guest.run(f"""
        cat {subnet.port_file(SERVER, "gids/0")}
        grep -h 0x[8f] {subnet.port_file(SERVER, "pkeys/*")}""").split() == [
        subnet.gid(SERVER), "0xffff", hex(subnet.BLUE)]

    found = guest.run("ibnetdiscover -t 10000")
    assert sorted(re.findall(r'^(Switch|Ca)\s.*# "(.*?)"', found, re.M)) == [
        *(("Ca", f"ibf{n}") for n in range(3)),
        ("Switch", "software fabric switch")]
    assert "software fabric switch" in guest.run("saquery -t 10000 NR")
    path = guest.run(f"saquery -t 10000 --src-to-dst {lids[0]}:{lids[1]}")
    assert re.search(rf"dlid\.+{lids[1]}\n", path)
    assert "ibf1" in guest.run(f"smpquery -t 10000 nodedesc {lids[1]}")


def test_ping_and_check_ask_the_sa(ours):
    gid, lid = subnet.gid(SERVER), subnet.lid(ours, SERVER)
    for options in "", f"--pkey {subnet.BLUE:#x}":
        answer = tool.records(ours, f"ping -c 1 -W 60 {options} {gid}")
        assert (answer["peer_lid"], answer["answered"]) == (lid, 1)
    nobody = ipaddress.ip_address(gid) + 0x1000
    assert "has no path" in tool.text(ours, f"ping -W 60 {nobody}", 1)

    ipoib.set_up(ours)
    ours.run("modprobe rdma_ucm")
    ours.start(f"exec {ipoib.inside(SERVER)} {build.program('rdma_ends')} "
               ":: 7001").wait_for("^READY")
    report = tool.records(ours, f"check -W 60 [{gid}]:7001")
    steps = {step["step"]: step for step in report["steps"]}
    assert steps["path"]["peer_lid"] == lid
    assert steps["listener"]["result"] == "ok"
    report = tool.records(ours, f"check -W 60 {nobody}", 1)
    assert report["steps"][-1]["cause"] == "no_path"
