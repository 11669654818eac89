# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm monitor, and the tracepoints."""

import json
import re

import pytest

from harness import cm, roce

from .stage import (B_LID, NOBODY, WITHOUT_ADMIN, act, connect,
                    connect_by_roce, has, listen, parameter, use_ours)


def monitor(guest, arguments="", prefix=""):
    job = guest.start(f"exec {prefix} ./ibcm monitor {arguments}")
    job.wait_for("monitoring")
    return job


def events(job, last):
    job.wait_for(f"{last}.*\n")
    return [json.loads(line) for line in job.stop().splitlines()[1:]]


def test_state_changes(guest, service):
    filters = f"service {service} dev ibf0"
    admin = monitor(guest, f"-j {filters}")
    user = monitor(guest, f"-j {filters}", WITHOUT_ADMIN)
    text = monitor(guest, filters)
    elsewhere = monitor(guest, "-j", "unshare --net")
    listen(guest, service)
    connect(guest, service)

    for job in admin, user:
        seen = events(job, "ESTABLISHED")
        assert [(event["old_state"], event["state"], event["input"])
                for event in seen] == [
            ("IDLE", "REQ_SENT", "CALL_REQ"),
            ("REQ_SENT", "REP_RCVD", "GOT_REP"),
            ("REP_RCVD", "ESTABLISHED", "CALL_RTU")]
        assert ("local_id" in seen[0]) == (job is admin)
    text.wait_for(r"^\d\d:\d\d:\d\d\.\d{6} ibf0/1 state +"
                  r"REP_RCVD -> ESTABLISHED on CALL_RTU peer fec0")
    assert "event" not in elsewhere.stop()


def test_resends_rejects_and_drops(guest, service):
    job = monitor(guest, f"-j service {service}")
    connect(guest, service, lid=NOBODY, timeout=12, retries=2)
    job.wait_for("GIVE_UP")
    connect(guest, service)
    job.wait_for("GOT_REJ")
    with parameter(guest, "ib_cm", "max_port_sends", 0):
        connect(guest, service)
    seen = [event for event in events(job, '"drop"')
            if event["event"] != "state"]
    assert [event["event"] for event in seen] == [
        "resend", "resend", "reject", "reject", "drop"]
    has(seen[0], message="REQ", peer_lid=NOBODY)
    has(seen[2], message="REJ", reason="no_answer")
    has(seen[3], message="REQ", reason="no_listener", device="ibf1")
    has(seen[4], reason="send_limit", peer_lid=B_LID)


def test_says_when_it_has_missed_some(debian, service):
    job = monitor(debian, prefix=WITHOUT_ADMIN)
    job.signal("STOP")
    listener = act(debian, "rxe0", "listen", service=service, count=300)
    connect_by_roce(debian, service, *[roce.ipv4(debian)] * 2, count=300,
                    retries=15)
    listener.wait_for("established")
    job.signal("CONT")
    job.wait_for("^missed some events")


def test_ends_when_the_cm_is_unloaded(guest):
    job = monitor(guest)
    cm.unload(guest)
    assert "has been unloaded" in job.wait(check=False)
    assert job.status == 3
    cm.check_leaks(guest)
    use_ours(guest)


@pytest.mark.slow
@pytest.mark.parametrize("record, report", [
    ("trace-cmd record -e ib_cm", "trace-cmd report"),
    ("perf record --no-buildid --synth=no -a -e ib_cm:*", "perf script")],
    ids=["trace-cmd", "perf"])
def test_tracepoints(guest, debian, service, record, report):
    debian.run("mountpoint -q /sys/kernel/tracing ||"
               " mount -t tracefs none /sys/kernel/tracing")
    recorder = debian.start(f"""
        rm -f enough
        {record} -- sh -c 'echo recording
            until [ -e enough ]; do sleep 0.2; done'
        {report}""")
    recorder.wait_for("^recording")
    # The peer's CM keeps quiet about the first request, and refuses the next.
    act(guest, "rxe0", "listen", service=service, hold=1)
    for client, server, asked in ((debian, guest, service),
                                  (guest, debian, service + 0x1000)):
        # An interval of 1 s outlasts any wait for the neighbour.
        connect_by_roce(client, asked, roce.ipv4(client), roce.ipv4(server),
                        timeout=18, retries=1)
    debian.run(f"""
        until ./ibcm why service {service} | grep -q no_answer &&
            ./ibcm why service {service + 0x1000} | grep -q no_listener
        do sleep 0.1; done
        touch enough""")
    trace = recorder.wait()
    for line in (r"send: +rxe0/1 REQ peer=::ffff:192.0.2.1 ",
                 r"resend: +rxe0/1 REQ ", r"receive: +rxe0/1 REQ ",
                 r"refuse: +rxe0/1 REQ .* reason=no_listener",
                 r"transition: .* REQ_SENT -> IDLE on GIVE_UP"):
        assert re.search(f"ib_cm_{line}", trace)
