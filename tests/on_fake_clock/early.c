// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Early copies, which only add to what stock sends. */
#include "timeline.h"

static void a_known_peer_gets_its_copy_sooner(struct kunit *test)
{
	reach(CM_DREQ_SENT);
	LOSE(DREQ);
	SILENT_FOR(CM_EARLY_MIN_MS - 1);
	SENT_WITHIN(1 + CM_EARLY_MIN_MS / 8, DREQ);
}

static void a_long_round_trip_is_learnt(struct kunit *test)
{
	struct sim_packet first;

	for (int round = 0; round < 10; round++) {
		OK(ib_send_cm_req(client.id, &req_param));
		SENT(REQ);
		first = packet;
		sim_pass(300);
		EQ(next_packet(), round ? CM_MSG_NONE : CM_MSG_REQ);
		deliver(&first);
		destroy(&server);
		DELIVER(REJ);
		EVENT(client, REJ_RECEIVED);
	}
}

static void the_wait_starts_when_the_message_has_left(struct kunit *test)
{
	sim.hold_completions = true;
	reach(CM_REQ_SENT);
	sim_pass(FOREVER_MS);
	sim.hold_completions = false;
	QUIET(client);
	LOSE(REQ);
	SILENT_FOR(CM_EARLY_FIRST_MS - 1);
	SENT_WITHIN(SOON_MS, REQ);
}

static void a_caller_that_allows_no_retries_gets_no_copies(struct kunit *test)
{
	req_param.max_cm_retries = 0;
	reach(CM_REQ_SENT);
	LOSE(REQ);
	SILENT_FOR(REQ_MS - 1);
	EVENT_WITHIN(1, client, REQ_ERROR);
}

static void expect_budget(unsigned int *limit, enum cm_reason reason)
{
	*limit = 0;
	reach(CM_REQ_SENT);
	LOSE(REQ);
	SILENT_FOR(REQ_MS - 1);
	SENT_WITHIN(1, REQ);
	TRUE(count_refusals(CLIENT_HOST, reason));
}

static void a_peer_has_a_budget(struct kunit *test)
{
	expect_budget(&cm_params.max_early_resends, CM_REASON_EARLY_RESEND_LIMIT);
}

static void a_port_has_a_budget(struct kunit *test)
{
	expect_budget(&cm_params.max_port_early_resends, CM_REASON_PORT_EARLY_RESEND_LIMIT);
}

/* A faulty proxy gives each copy a new id. */
static void deliver_renumbered(void)
{
	u32 id = CM_GET(REQ_LOCAL_COMM_ID, &packet.msg);

	CM_SET(REQ_LOCAL_COMM_ID, &packet.msg, ~id);
	deliver(&packet);
	SENT(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_STALE_CONN);
	CM_SET(REJ_REMOTE_COMM_ID, &packet.msg, id);
	deliver(&packet);
}

static void rej_10_for_an_early_copy_is_not_believed(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	SENT_WITHIN(SOON_MS, REQ);
	deliver_renumbered();
	QUIET(client);
	REFUSALS(CLIENT_HOST, STALE_UNCONFIRMED, 1);

	SILENT_FOR(REQ_MS - SOON_MS);
	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	EVENT(client, REP_RECEIVED);
}

static void rej_10_for_a_retry_is_believed(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	SENT_WITHIN(SOON_MS, REQ);
	deliver_renumbered();
	SENT_WITHIN(REQ_MS, REQ);
	deliver_renumbered();
	EVENT(client, REJ_RECEIVED);
}

static void a_renumbered_copy_of_the_rep_draws_no_rej(struct kunit *test)
{
	reach(CM_REP_RCVD);
	SENT_WITHIN(SOON_MS, REP);
	CM_SET(REP_LOCAL_COMM_ID, &packet.msg, ~number_of(&server));
	deliver(&packet);
	NOTHING_SENT();
}

static void a_copy_does_not_leave_after_its_exchange_has_ended(struct kunit *test)
{
	struct timer_list *timer;

	reach(CM_REQ_SENT);
	LOSE(REQ);
	/* The copy is due, and goes to a worker that has yet to run. */
	to_cm_id(client.id)->timer.started -= SOON_MS;
	timer = &to_cm_id(client.id)->timer.list;
	timer->function(timer);
	destroy(&client);
	SENT(REJ);
	NOTHING_SENT();
}

static void a_send_error_for_an_early_copy_ends_nothing(struct kunit *test)
{
	reach(CM_REQ_SENT);
	LOSE(REQ);
	sim.send_status = IB_WC_GENERAL_ERR;
	sim_pass(REQ_MS - 1);
	TRUE(count_refusals(CLIENT_HOST, CM_REASON_SEND_FAILED));
	QUIET(client);
	sim.send_status = IB_WC_SUCCESS;
	SENT_WITHIN(1, REQ);
}

static void a_dreq_that_cannot_be_posted_is_sent_later(struct kunit *test)
{
	cm_params.fast_retry = false;
	cm_params.max_early_resends = 0;
	req_param.max_cm_retries = 0;
	reach(CM_ESTABLISHED);
	sim.post_error = -ENOMEM;
	OK(ib_send_cm_dreq(client.id, "bye", 4));
	SILENT_FOR(100);
	sim.post_error = 0;
	SENT_WITHIN(SOON_MS, DREQ);
	deliver(&packet);
	EVENT(server, DREQ_RECEIVED);
	SAME(seen.data, "bye", 4);
	SILENT_FOR(REQ_MS);
}

static struct kunit_case early_cases[] = {
	KUNIT_CASE(a_known_peer_gets_its_copy_sooner),
	KUNIT_CASE(a_long_round_trip_is_learnt),
	KUNIT_CASE(the_wait_starts_when_the_message_has_left),
	KUNIT_CASE(a_caller_that_allows_no_retries_gets_no_copies),
	KUNIT_CASE(a_peer_has_a_budget),
	KUNIT_CASE(a_port_has_a_budget),
	KUNIT_CASE(rej_10_for_an_early_copy_is_not_believed),
	KUNIT_CASE(rej_10_for_a_retry_is_believed),
	KUNIT_CASE(a_renumbered_copy_of_the_rep_draws_no_rej),
	KUNIT_CASE(a_copy_does_not_leave_after_its_exchange_has_ended),
	KUNIT_CASE(a_send_error_for_an_early_copy_ends_nothing),
	KUNIT_CASE(a_dreq_that_cannot_be_posted_is_sent_later),
	{}
};

TIMELINE_SUITE("cm_early", early_cases);
