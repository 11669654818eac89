# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Stock's tracepoints under our CM, against stock in the same guest."""

import itertools
import re

from harness import build, roce

from ..faults.ends import ACCEPTED, Consumer
from ..faults.messages import message
from . import stage

TRACING = "/sys/kernel/tracing"
EVENTS = f"{TRACING}/events/ib_cma"
MOUNT = f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}"
# Each kernel's stock has one of these two.
MRA_ERRORS = {"icm_send_mra_unknown_err", "icm_prepare_mra_unknown_err"}
# Any scenario may have these, if a message is copied or a call overtaken.
BY_CHANCE = set("""send_dup_req send_dup_rep no_listener_err remote_no_priv_err
    no_priv_err issue_rej issue_drep rej_unknown_err mra_unknown_err
    send_mra_unknown_err""".split())
# So may an MRA, which changes only the state's name.
WITHOUT_MRA = {"MRA_REQ_SENT": "REQ_RCVD", "MRA_REQ_RCVD": "REQ_SENT",
               "MRA_REP_RCVD": "REP_SENT"}
# The ids in forged messages
SENDER, RECEIVER = 0x01020304, 0x05060708

_ports = itertools.count(7600)


def formats(guest):
    text = guest.run(f"{MOUNT}; cat {EVENTS}/*/format")
    return dict(re.findall(r"^name: (\w+)\nID: \d+\n(.*?^print fmt: .*?)$",
                           text, re.M | re.S))


def wait_for(guest, event):
    guest.run(f"until grep -q icm_{event}: {TRACING}/trace\n"
              "do sleep 0.1; done")


def ends(guest, listener="", client=""):
    """A listener, unless it is None, and its client in the same guest."""
    place = guest, roce.ipv4(guest), next(_ports)
    return (listener is not None and Consumer(*place, listener).ready(),
            Consumer(*place, f"-c 1 {client}"))


def connect_and_disconnect(guest):
    """The server's rdma_disconnect() first tries a DREQ, in vain."""
    server, client = ends(guest)
    server.expect_events(*ACCEPTED)
    client.disconnect()
    client.expect_events("ESTABLISHED", "DISCONNECTED")
    server.expect_events(*ACCEPTED, "DISCONNECTED")


def no_listener(guest):
    ends(guest, None)[1].expect_events("REJECTED 8")


def consumer_reject(guest):
    ends(guest, "-r")[1].expect_events("REJECTED 28")


def sidr(guest):
    ends(guest, "-u", "-u")[1].expect_events("ESTABLISHED")


def sidr_without_listener(guest):
    ends(guest, None, "-u")[1].expect_events("UNREACHABLE 1")


def calls_in_the_wrong_state(guest):
    """The client disconnects before it has an answer, and then goes."""
    server, client = ends(guest, "-w")
    server.expect_events("CONNECT_REQUEST")
    client.disconnect()
    wait_for(guest, "send_drep_err")
    client.job.stop()
    wait_for(guest, "send_rej")


def dreq_for_nobody(guest):
    dreq = message("DREQ", local_id=SENDER, remote_id=RECEIVER)
    (guest.share / "dreq").write_bytes(dreq.raw)
    guest.run(f"{build.program('umad_peer')} ibf0 {stage.B_LID} "
              "</run/share/dreq")
    wait_for(guest, "no_priv_err")


SCENARIOS = {
    connect_and_disconnect:
        "send_req send_rep send_rtu send_dreq dreq_skipped send_drep",
    no_listener: "send_req issue_rej no_listener_err",
    consumer_reject: "send_req send_rej",
    sidr: "send_sidr_req send_sidr_rep",
    sidr_without_listener: "send_sidr_req send_sidr_rep",
    calls_in_the_wrong_state: "send_req dreq_skipped send_drep_err send_rej",
    dreq_for_nobody: "issue_drep no_priv_err",
}


def play(guest, scenario):
    """Its events, as a set of (name, text), with a role for each id."""
    guest.run(f": >{TRACING}/trace")
    earlier = len(guest.jobs)
    scenario(guest)
    trace = guest.run(f"cat {TRACING}/trace")
    for job in guest.jobs[earlier:]:
        if job.status is None:
            job.stop()

    roles = {"0": "0", str(SENDER): "sender", str(RECEIVER): "receiver"}
    for number in re.findall(r"send_(?:sidr_)?req: local_id=(\d+)", trace):
        roles[number] = "client"
    trace = re.sub(r"(?<=_id=)\d+",
                   lambda found: roles.get(found[0], "server"), trace)
    trace = re.sub("|".join(WITHOUT_MRA),
                   lambda found: WITHOUT_MRA[found[0]], trace)
    return set(re.findall(r" icm_(\w+): (.*)", trace))


def play_all(guest):
    """The events stay enabled, so the CM is unloaded with them on."""
    guest.run(f"{MOUNT}; echo 1 >{EVENTS}/enable")
    found = {}
    for scenario, names in SCENARIOS.items():
        events = play(guest, scenario)
        wanted = set(names.split())
        assert wanted <= dict(events).keys() <= wanted | BY_CHANCE, scenario
        found[scenario.__name__] = {each for each in events
                                    if each[0] in wanted}
    return found


def test_the_formats_are_stocks(pair):
    for guest in pair:
        ours = formats(guest)
        with stage.stock(guest):
            stock = formats(guest)
        assert ours.keys() == stock.keys() | MRA_ERRORS
        for name in stock:
            assert ours[name] == stock[name], name


def test_the_events_are_stocks(guest):
    ours = play_all(guest)
    with stage.stock(guest):
        stock = play_all(guest)
    # Stock makes an id even for a request that has no listener.
    for name in "no_listener", "sidr_without_listener":
        stock[name] = {(event, text.replace("local_id=server", "local_id=0"))
                       for event, text in stock[name]}
    assert ours == stock


def test_an_event_outlasts_the_others(guest):
    guest.run(f"""
        {MOUNT}
        echo 1 >{EVENTS}/enable
        for file in {EVENTS}/*/enable; do
            [ $file = {EVENTS}/icm_issue_rej/enable ] || echo 0 >$file
        done""")
    events = play(guest, no_listener)
    guest.run(f"echo 0 >{EVENTS}/enable")
    assert dict(events).keys() == {"issue_rej"}
