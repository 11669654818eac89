// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Destroying an id, and removing its device, in each state. */
#include "timeline.h"

/* What destroy sends, and what the other end then hears */
static const struct farewell {
	enum cm_msg_type type;
	int event;
	enum ib_cm_rej_reason reason;
	enum cm_subject about;
} farewells[CM_STATE_COUNT] = {
	[CM_REQ_SENT] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 4, CM_ABOUT_OTHER },
	[CM_MRA_REQ_RCVD] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 4, CM_ABOUT_OTHER },
	[CM_REQ_RCVD] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_REQ },
	[CM_MRA_REQ_SENT] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_REQ },
	[CM_REP_RCVD] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_REP },
	[CM_MRA_REP_SENT] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_REP },
	[CM_REP_SENT] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_OTHER },
	[CM_MRA_REP_RCVD] = { CM_MSG_REJ, IB_CM_REJ_RECEIVED, 28, CM_ABOUT_OTHER },
	[CM_ESTABLISHED ... CM_MRA_LAP_SENT] = { CM_MSG_DREQ, IB_CM_DREQ_RECEIVED },
	[CM_DREQ_RCVD] = { CM_MSG_DREP, IB_CM_DREP_RECEIVED },
	[CM_SIDR_REQ_RCVD] = { CM_MSG_SIDR_REP, IB_CM_SIDR_REP_RECEIVED },
};

static void destroy_in_each_state(struct kunit *test)
{
	enum cm_state state = (unsigned long)test->param_value;
	const struct farewell *want = &farewells[state];
	struct end *end = reach(state);
	struct end *other = end == &client ? &server : &client;

	deliver_all();
	other->read = other->delivered;
	destroy(end);
	EQ(next_packet(), want->type);
	if (want->reason) {
		FIELD(REJ_REASON, want->reason);
		FIELD(REJ_MESSAGE_REJECTED, want->about);
	}
	if (want->type) {
		deliver(&packet);
		EQ(next_event(other), want->event);
	}
	NOTHING_SENT();
	sim_pass(FOREVER_MS);
	QUIET(*end);
}

static void remove_the_device_in_each_state(struct kunit *test)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	struct end *end;
	int mask;

	/* With a GRH, every path holds a GID entry. */
	primary_path.hop_limit = 1;
	alternate_path.hop_limit = 1;
	end = reach((unsigned long)test->param_value);
	sim_remove_host(CLIENT_HOST);
	sim_remove_host(SERVER_HOST);
	EQ(sim.gid_refs, 0);
	EQ(sim.handles, 0);
	while (next_packet())
		;

	EQ(ib_cm_init_qp_attr(end->id, &attr, &mask), -EINVAL);
	EQ(ib_send_cm_req(end->id, &req_param), -EINVAL);
	EQ(ib_send_cm_rep(end->id, &rep_param), -EINVAL);
	EQ(ib_send_cm_rtu(end->id, NULL, 0), -EINVAL);
	EQ(ib_send_cm_lap(end->id, &alternate_path, NULL, 0), -EINVAL);
	EQ(ib_cm_notify(end->id, IB_EVENT_COMM_EST), -ENODEV);
	SILENT_FOR(FOREVER_MS);
	TRUE(!cm_state_resends(state_of(end)));
	destroy(end);
	NOTHING_SENT();
}

static void a_farewell_does_not_hold_up_removal(struct kunit *test)
{
	reach(CM_ESTABLISHED);
	destroy(&client);
	sim_remove_host(CLIENT_HOST);
	SENT(DREQ);
	SILENT_FOR(FOREVER_MS);
}

static void a_queued_event_does_not_hold_up_removal(struct kunit *test)
{
	primary_path.hop_limit = 1;
	reach(CM_SIDR_REQ_RCVD);
	OK(ib_send_cm_sidr_rep(server.id, &sidr_rep_param));
	SENT(SIDR_REP);
	sim_receive(&packet);
	sim_remove_host(CLIENT_HOST);
	EVENT(client, SIDR_REP_RECEIVED);
	TRUE(!seen.event.param.sidr_rep_rcvd.sgid_attr);
}

static void a_peer_that_is_being_swept_is_made_anew(struct kunit *test)
{
	struct cm_peer *idle;

	reach(CM_REQ_SENT);
	idle = to_cm_id(client.id)->av.peer;
	destroy(&client);
	LOSE(REQ);
	LOSE(REJ);
	/* The sweeper's first step, after which it is preempted */
	TRUE(refcount_dec_if_one(&idle->refs));

	create(&client, CLIENT_HOST);
	reach(CM_ESTABLISHED);
	TRUE(to_cm_id(client.id)->av.peer != idle);
	refcount_set(&idle->refs, 1);
	cm_peer_put(idle);
}

static void past_the_limit_a_farewell_is_sent_once(struct kunit *test)
{
	cm_params.max_closing = 0;
	reach(CM_ESTABLISHED);
	destroy(&client);
	SENT(DREQ);
	SILENT_FOR(FOREVER_MS);
	REFUSALS(CLIENT_HOST, CLOSING_LIMIT, 1);
}

static void a_farewell_answers_a_crossing_dreq(struct kunit *test)
{
	reach(CM_ESTABLISHED);
	destroy(&client);
	LOSE(DREQ);
	OK(ib_send_cm_dreq(server.id, NULL, 0));
	DELIVER(DREQ);
	DELIVER(DREP);
	EVENT(server, DREP_RECEIVED);
	SILENT_FOR(FOREVER_MS);
}

static void an_xrc_target_leaves_without_a_word(struct kunit *test)
{
	req_param.qp_type = IB_QPT_XRC_INI;
	reach(CM_ESTABLISHED);
	destroy(&server);
	SILENT_FOR(FOREVER_MS);
}

static void queued_events_die_with_their_id(struct kunit *test)
{
	reach(CM_REP_SENT);
	SENT(REP);
	sim_receive(&packet);
	destroy(&client);
	QUIET(client);
}

static void a_handler_destroys_by_its_return_value(struct kunit *test)
{
	struct sim_packet rep;

	reach(CM_REP_SENT);
	SENT(REP);
	rep = packet;
	OK(ib_send_cm_rej(server.id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	SENT(REJ);

	client.verdict = -EIO;
	sim_receive(&rep);
	sim_receive(&packet);
	EVENT(client, REP_RECEIVED);
	QUIET(client);
	TRUE(!client.id);
}

static void a_full_backlog_makes_the_peer_try_again(struct kunit *test)
{
	server.verdict = -ENOMEM;
	reach(CM_REQ_SENT);
	DELIVER(REQ);
	EVENT(server, REQ_RECEIVED);
	SENT_WITHIN(SOON_MS, REQ);
	deliver(&packet);
	EVENT(server, REQ_RECEIVED);
	REFUSALS(SERVER_HOST, BACKLOG_FULL, 1);
}

static struct kunit_case destroy_cases[] = {
	KUNIT_CASE_PARAM(destroy_in_each_state, every_live_state),
	KUNIT_CASE_PARAM(remove_the_device_in_each_state, every_live_state),
	KUNIT_CASE(a_farewell_does_not_hold_up_removal),
	KUNIT_CASE(a_queued_event_does_not_hold_up_removal),
	KUNIT_CASE(a_peer_that_is_being_swept_is_made_anew),
	KUNIT_CASE(past_the_limit_a_farewell_is_sent_once),
	KUNIT_CASE(a_farewell_answers_a_crossing_dreq),
	KUNIT_CASE(an_xrc_target_leaves_without_a_word),
	KUNIT_CASE(queued_events_die_with_their_id),
	KUNIT_CASE(a_handler_destroys_by_its_return_value),
	KUNIT_CASE(a_full_backlog_makes_the_peer_try_again),
	{}
};

TIMELINE_SUITE("cm_destroy", destroy_cases);
