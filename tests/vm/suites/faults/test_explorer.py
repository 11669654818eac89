# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every interleaving of two state machines; see tests/explorer/."""

import subprocess

import pytest

from harness import build, kernels
from harness.host import ROOT, note

# name: (scenario, a piece of base/state.c, its replacement, the finding)
PLANTED = {
    "a_second_rtu_is_reported": (
        "connect", "{ CM_AWAITING_RTU,\tTO(ESTABLISHED), REPORT(RTU",
        "{ CM_AWAITING_RTU | CM_QUIET, TO(ESTABLISHED), REPORT(RTU",
        "an event comes twice"),
    "a_second_sidr_rep_is_reported": (
        "sidr", "TO(IDLE), REPORT(SIDR_REP_RECEIVED)",
        "REPORT(SIDR_REP_RECEIVED)", "an event comes twice"),
    "a_second_lap_is_reported": (
        "lap", "{ IN(LAP_IDLE) | CM_AWAITING_APR, ANSWER_COPY(APR) }",
        "{ IN(LAP_IDLE), TO(LAP_RCVD), REPORT(LAP_RECEIVED) }",
        "an event comes twice"),
    "a_closing_id_reports_the_drep": (
        "connect", "{ IN(DREQ_SENT) | IN(DREQ_RCVD),",
        "{ IN(DREQ_SENT) | IN(DREQ_RCVD) | IN(CLOSING),",
        "an event after destroy"),
    "an_rtu_needs_no_rep": (
        "peer_to_peer", "{ CM_OWING_RTU,\t\tTO(ESTABLISHED)",
        "{ CM_OWING_RTU | CM_AWAITING_REP, TO(ESTABLISHED)",
        "a connection to nobody"),
    "a_repeated_req_counts_as_an_rtu": (
        "connect", "{ IN(MRA_REQ_SENT),\tANSWER_COPY(MRA), ABOUT(REQ) },",
        "{ CM_AWAITING_RTU | CM_QUIET, TO(ESTABLISHED), ANSWER_COPY(REP) },",
        "two established ends disagree"),
    "a_lost_rtu_is_not_repeated": (
        "connect", "{ CM_CONNECTED,\t\tANSWER_COPY(RTU) },", "",
        "resending does not mend a loss"),
    "an_overtaken_lap_gets_no_apr": (
        "lap", "{ CM_CONNECTED,\t\tANSWER_COPY(APR) },", "",
        "resending does not mend a loss"),
    "a_closing_id_never_gives_up": (
        "connect", "REPORT(SIDR_REQ_ERROR) },\n\t\tSTOP_UNREPORTED_DREQ,",
        "REPORT(SIDR_REQ_ERROR) },", "never settles"),
    "a_held_request_reports_its_withdrawal": (
        "storm", "{ CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU,",
        "{ CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU | IN(HELD),",
        "that no consumer has"),
    "a_queued_request_never_leaves": (
        "storm", "{ IN(REQ_QUEUED),\tTO(REQ_SENT), SEND_QUEUED(REQ) },", "",
        "never settles"),
    "a_probe_is_answered_with_a_rej": (
        "probes", "{ CM_CONNECTED,\t\tANSWER_COPY(RTU) },",
        "{ CM_CONNECTED, REFUSE(NO_CONNECTION) },", "ends a live connection"),
    "rej_6_of_a_probe_is_a_rejection": (
        "probes", "IB_CM_REJ_INVALID_COMM_ID ? CM_GOT_GONE",
        "IB_CM_REJ_INVALID_COMM_ID ? CM_GOT_REJ", "reported as a rejection"),
    "a_killed_connection_reports_the_peers_dreq": (
        "probes", "IN(CUT_DREQ_SENT), TO(DREQ_RCVD) }",
        "IN(CUT_DREQ_SENT), TO(DREQ_RCVD), REPORT(DREQ_RECEIVED) }",
        "an event comes twice"),
    "timewait_never_ends": (
        "connect", "{ IN(TIMEWAIT),\t\tTO(IDLE), REPORT(TIMEWAIT_EXIT) },", "",
        "never settles"),
}


def explore(program, *scenario, table="../../base/state.c"):
    headers, = kernels.get("6.12").headers.parent.glob("*-common")
    folder = build.programs(
        "tests/explorer", f"KDIR={headers}",
        f"PROGRAM=build/{program}", f"TABLE={table}")
    done = subprocess.run([folder / "build" / program, *scenario], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    note(done.stdout)
    return done


@pytest.mark.check
def test_a_short_exploration():
    assert explore("explore", "connect").returncode == 0


@pytest.mark.slow
def test_no_interleaving_breaks_a_promise():
    done = explore("explore")
    print(done.stdout, end="")
    assert done.returncode == 0
    assert done.stdout.endswith("never seen: LISTEN\n")


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found(fault, tmp_path):
    scenario, right, wrong, finding = PLANTED[fault]
    table = (ROOT / "base/state.c").read_text()
    assert table.count(right) == 1
    (tmp_path / "state.c").write_text(table.replace(right, wrong))

    done = explore(fault, scenario, table=tmp_path / "state.c")
    assert done.returncode == 1
    assert finding in done.stdout.splitlines()[0]
