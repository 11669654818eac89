# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IPoIB and SRP go on, or recover, through faults under their I/O."""

import time

import pytest

from harness import cm, fabric, subnet, tool
from harness.host import note
from harness.subnet import CLIENT, SERVER

from . import ipoib, srp

pytestmark = pytest.mark.slow

REQ, REP, RTU, DREQ, DREP = (1 << kind for kind in (0, 3, 4, 5, 6))


def expect_progress(*jobs):
    """Each finishes two more rounds, so one that began after this call."""
    start = time.monotonic()
    for job, rounds in [(job, job.output.count("round\n")) for job in jobs]:
        job.guest.wait_until(
            lambda: job.status is not None or
            job.output.count("round\n") >= rounds + 2, f"progress of {job}")
        assert job.status is None and "wrong data" not in job.output
    note(f"All had gone on after {time.monotonic() - start:.1f} s")


def start_traffic(guest):
    """Both are in the blue partition, whose P_Key may move in the tables."""
    ipoib.set_up(guest)
    srp.export(guest)
    jobs = (ipoib.keep_busy(guest, ipoib.add_blue(guest)),
            srp.keep_busy(guest, srp.connect(guest, subnet.BLUE)))
    expect_progress(*jobs)
    return jobs


def control(adapter, name):
    return f"{fabric.CONTROLS}/ibf{adapter}/1/{name}"


def until_srp_notices(guest):
    guest.run(f"until grep -qv running {srp.REMOTE_PORT}/state; do sleep 0.2; "
              "done")


def flap(guest, adapter, meanwhile=":"):
    guest.run(f"echo 0 >{control(adapter, 'active')}")
    until_srp_notices(guest)
    guest.run(f"{meanwhile}; echo 1 >{control(adapter, 'active')}")


@pytest.mark.parametrize("adapter", [CLIENT, SERVER], ids=["client", "server"])
def test_a_port_goes_down_and_returns(hosts, adapter):
    jobs = start_traffic(hosts)
    flap(hosts, adapter)
    expect_progress(*jobs)


def test_cm_messages_are_lost(hosts):
    jobs = start_traffic(hosts)
    lose = f"{fabric.CONTROLS}/lose"
    flap(hosts, SERVER, f"echo {REQ | REP | RTU | DREQ | DREP} >{lose}")
    expect_progress(*jobs)
    left = int(hosts.run(f"cat {lose}; echo 0 >{lose}"))
    assert not left & (REQ | REP | RTU)


def test_opensm_restarts_and_changes_the_lids(hosts):
    jobs = start_traffic(hosts)
    lids = {each: subnet.lid(hosts, each) for each in (CLIENT, SERVER)}
    subnet.stop_manager(hosts)
    # It gives each port the LID that this file has for it.
    hosts.run("printf '%s\\n\\n' " + " ".join(
        f"'{subnet.guid(each):#018x} {lid + 16:#06x} {lid + 16:#06x}'"
        for each, lid in lids.items()) + " >guid2lid")
    subnet.start_manager(hosts, "--honor_guid2lid")
    assert {each: subnet.lid(hosts, each) - 16 for each in lids} == lids
    expect_progress(*jobs)


@pytest.mark.parametrize("adapter", [CLIENT, SERVER], ids=["client", "server"])
def test_a_pkey_table_is_reordered(hosts, adapter):
    jobs = start_traffic(hosts)
    table = hosts.run(f"cat {subnet.port_file(adapter, 'pkeys/[0-7]')}")
    old = table.split().index(hex(subnet.BLUE))
    new = old % 7 + 1
    hosts.run(f"""
        echo {new << 16 | subnet.BLUE} >{control(adapter, "pkey")}
        echo {old << 16} >{control(adapter, "pkey")}""")
    expect_progress(*jobs)


@pytest.mark.parametrize("adapter", [CLIENT, SERVER], ids=["client", "server"])
def test_an_adapter_is_removed(hosts, adapter):
    pings, disk = start_traffic(hosts)
    hosts.run(f"echo {adapter} >{fabric.CONTROLS}/unplug")
    if adapter == SERVER:
        until_srp_notices(hosts)
        hosts.run(f"echo 1 | tee {srp.REMOTE_PORT}/delete")
    assert "dd: " in disk.wait(check=False)
    pings.stop()

    subnet.plug(hosts, adapter)
    subnet.wait_until_active(hosts)
    ipoib.add_host(hosts, adapter)
    ipoib.exchange_data(hosts)
    if adapter == SERVER:
        srp.take_down(hosts)
        srp.export(hosts)
    hosts.run(srp.one_round(srp.connect(hosts)))


def connections(guest, owner, filters=""):
    return {end["local_id"]: end for end in tool.records(
        guest, f"show state established owner {owner} {filters}")}


def test_keepalive_ends_none_and_kill_is_recovered_from(ours):
    jobs = start_traffic(ours)
    owners = "ib_ipoib", "ib_srp", "ib_srpt"
    before = [connections(ours, owner).keys() for owner in owners]
    tool.text(ours, "policy add keepalive 1s dead-after 1m")
    for owner, ids in zip(owners, before):
        assert ids
        ours.wait_until(lambda: all(
            "last_answer_ms" in connections(ours, owner)[each]
            for each in ids), "every probe's answer")
    expect_progress(*jobs)

    for owner in owners:
        killed = tool.records(ours, f"kill state established owner {owner}")
        expect_progress(*jobs)
        now = connections(ours, owner)
        assert now and not now.keys() & {end["local_id"] for end in killed}
    assert not cm.counters(ours, "ibf0")["cm_endings/peer_gone"]


def test_an_ipoib_interface_selects_its_port_and_partition(ours):
    start_traffic(ours)
    ours.run("ip -n client link set blue netns 1")
    found = tool.records(ours, "show dev blue")
    assert found and {(end["device"], end["pkey"]) for end in found} == {
        ("ibf0", hex(subnet.BLUE))}
