# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ways in which an InfiniBand cluster is set up wrongly, or breaks."""

import ipaddress

from harness import fabric, tool

from .stage import (A_LID, B_LID, act, changed, connect, explained, has,
                    listen)
from .test_check import BRIEFLY, fails
from .test_why_roce import command_in

C_LID = 0x300
HASTY = {"timeout": 12, "retries": 2}


def port_set(guest, device, control, value, usual):
    file = f"{fabric.CONTROLS}/{device}/1/{control}"
    return changed(guest, f"echo {value} >{file}", f"echo {usual} >{file}")


def gid_of(guest, device):
    return str(ipaddress.ip_address(guest.run(
        f"cat /sys/class/infiniband/{device}/ports/1/gids/0").strip()))


def test_two_limited_members(guest, service):
    """The path has the full member's bit, as IPoIB's do."""
    gid = gid_of(guest, "ibf2")
    act(guest, "ibf2", "listen", service=service)
    act(guest, "ibf1", "connect", service=service, source=guest.gids[1],
        source_lid=B_LID, destination=gid, lid=C_LID, pkey=0x8002, **HASTY)
    explained(guest, service, no_answer="Our port is a limited member")
    fails(guest, f"dev ibf1/1 --pkey 2 --lid {C_LID} {gid}", "cm", "no_answer",
          "a full member of partition 0x0002", "two of those cannot talk",
          wait=BRIEFLY)


def test_the_server_is_not_in_the_partition(guest, service):
    listen(guest, service)
    connect(guest, service, pkey=0x8003, **HASTY)
    failure = explained(guest, service, no_answer="Nothing was")["no_answer"]
    assert "Our " not in failure["explanation"]
    assert "is not in partition 0x8003" in failure["check"]
    # In the default partition, the check would pass.
    advised = command_in(failure).removeprefix("ibcm check")
    fails(guest, f"--lid {B_LID} {advised}", "cm", "no_answer",
          "in partition 0x8003", wait=BRIEFLY)


def test_the_server_has_a_new_lid(guest, service):
    listen(guest, service)
    with port_set(guest, "ibf1", "lid", 0x210, B_LID):
        connect(guest, service, **HASTY)
        found = explained(guest, service, no_answer="Nothing was heard")
    assert f"no longer has LID {B_LID}" in found["no_answer"]["check"]


def test_the_lid_is_now_an_idle_hosts(guest, service):
    listen(guest, service)
    connect(guest, service, lid=C_LID)
    found = explained(
        guest, service, peer_no_listener="has no listener",
        no_listener=f"meant for the GID {gid_of(guest, 'ibf1')}, which")
    has(found["no_listener"], device="ibf2")
    assert (f"LID {C_LID} is now another host's"
            in found["peer_no_listener"]["check"])


def test_the_lid_is_now_another_servers(guest, service):
    act(guest, "ibf2", "listen", service=service)
    connect(guest, service, lid=C_LID)
    found = explained(guest, service, peer_bad_path="refused the request's",
                      bad_path=f"to the GID {gid_of(guest, 'ibf1')}, which")
    assert "path is out of date" in found["bad_path"]["check"]
    assert f"Is LID {C_LID} still" in found["peer_bad_path"]["check"]


def test_a_path_without_a_lid(guest, service):
    listen(guest, service)
    connect(guest, service, lid=0, **HASTY)
    explained(guest, service, no_answer="has no LID for the peer")


def test_our_own_port_is_down(guest, service):
    listen(guest, service)
    with port_set(guest, "ibf0", "active", 0, 1):
        connect(guest, service, **HASTY)
        explained(guest, service, no_answer="Our own port is not active")
    failure, = tool.records(guest, f"why service {service}")
    assert "Our own port" not in failure["explanation"]


def test_an_adapter_is_removed_under_a_connection(guest, service):
    server = act(guest, "ibf2", "listen", service=service)
    connect(guest, service, destination=gid_of(guest, "ibf2"), lid=C_LID)
    server.wait_for("established")
    with changed(guest, f"echo 2 >{fabric.CONTROLS}/unplug",
                 f"echo 2 >{fabric.CONTROLS}/plug"):
        found = explained(guest, service, device_gone="ibf2 has been removed")
    has(found["device_gone"], peer_lid=A_LID)
