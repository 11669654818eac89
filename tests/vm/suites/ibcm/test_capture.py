# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm capture, as tshark reads it."""

import re

from harness import capture, cm, roce, tool

from .stage import (A_LID, B_LID, WITHOUT_ADMIN, act, connect, connect_by_roce,
                    listen, use_ours)

REQ, REJ, REP, RTU, DREQ, DREP = 0x10, 0x12, 0x13, 0x14, 0x15, 0x16
KIND = "infiniband.mad.attributeid"


def start(guest, filters=""):
    guest.run("install -m 644 /dev/null /run/share/cm.pcap")
    job = guest.start(f"exec ./ibcm capture -w /run/share/cm.pcap {filters}")
    job.wait_for("capturing")
    return job


def read(guest, *fields):
    """Each message once, without its early copies."""
    rows = capture.messages(guest.share / "cm.pcap", KIND, *fields,
                            "_ws.malformed")
    return list(dict.fromkeys(
        (int(row.pop(KIND), 16), *row.values()) for row in rows))


def tally(job, signal="INT"):
    output = job.stop(signal)
    assert job.status == 0
    return tuple(map(int, re.search(
        r"(\d+) messages written, (\d+) missed", output).groups()))


def test_infiniband_in_both_directions(guest, service):
    job = start(guest, f"dev ibf0 service {service}")
    listener = listen(guest, service)
    connect(guest, service + 0x1000)
    client = connect(guest, service, pkey=0x8001, sl=3)
    listener.wait_for("established")
    listener.stop()
    guest.wait_until(lambda: tool.records(
        guest, f"show service {service} state dreq_rcvd"), "the DREQ")
    client.stop()
    written, missed = tally(job)

    out, back = (str(A_LID), str(B_LID)), (str(B_LID), str(A_LID))
    assert read(guest, "infiniband.lrh.slid", "infiniband.lrh.dlid",
                "infiniband.lrh.sl", "infiniband.bth.p_key") == [
        (kind, *way, "3", str(0x8001)) for kind, way in (
            (REQ, out), (REP, back), (RTU, out), (DREQ, back), (DREP, out))]
    assert read(guest, "infiniband.cm.req.serviceid")[0] == (
        REQ, f"{service:#018x}")
    assert written >= 5 and not missed
    assert guest.run("stat -c %a /run/share/cm.pcap") == "600\n"


def test_a_refusal_on_roce_follows_its_request(guest, debian, port):
    job = start(debian, f"port {port}")
    for each in port + 1000, port:
        guest.run(f"rping -c -a {roce.ipv4(debian)} -p {each}", check=False)
    tally(job, "TERM")
    assert read(debian, "infiniband.grh.sgid", "infiniband.cm.rej.reason") == [
        (REQ, "::ffff:192.0.2.1"), (REJ, "::ffff:192.0.2.2", "0x0008")]


def test_what_is_missed_is_counted(debian, service):
    def messages():
        return sum(count for name, count in cm.counters(debian).items()
                   if re.match("cm_[rt]x_msgs", name))

    earliest = messages()
    job = start(debian)
    job.signal("STOP")
    before = messages()
    listener = act(debian, "rxe0", "listen", service=service, count=1200)
    connect_by_roce(debian, service, *[roce.ipv4(debian)] * 2, count=1200,
                    retries=15)
    listener.wait_for("established")
    during = messages() - before
    job.signal("INT")
    written, missed = tally(job, "CONT")
    # Copies may pass at either end of the capture.
    assert written and missed
    assert during <= written + missed <= messages() - earliest
    assert len(capture.messages(debian.share / "cm.pcap", KIND)) == written


def test_it_needs_an_administrator_and_a_file(guest, service):
    assert "needs CAP_NET_ADMIN" in tool.text(guest, "capture -w denied", 4,
                                              WITHOUT_ADMIN)
    assert "No space left" in tool.text(guest, "capture -w /dev/full", 4)
    job = start(guest, "-c 1")
    elsewhere = guest.start("exec unshare --net ./ibcm capture -w other")
    elsewhere.wait_for("capturing")
    connect(guest, service)
    assert "1 messages written" in job.wait()
    assert tally(elsewhere) == (0, 0)
    guest.run("[ ! -e denied ]")


def test_the_file_is_whole_when_the_cm_is_unloaded(guest, service):
    job = start(guest, f"service {service}")
    connect(guest, service)
    guest.wait_until(lambda: len(read(guest)) == 2, "the REQ and its REJ")
    guest.jobs.pop().stop()
    cm.unload(guest)
    assert "has been unloaded" in job.wait(check=False)
    assert (job.status, read(guest)) == (3, [(REQ,), (REJ,)])
    cm.check_leaks(guest)
    use_ours(guest)
