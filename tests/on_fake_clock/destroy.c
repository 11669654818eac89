// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Destroying an id, and removing its device, in each state. */
#include "fake_clock.h"

SUITE(destroy, with_defaults);

/* What destroy sends, and what the other end then hears */
static const struct last_message {
	enum message type;
	int event;
	enum ib_cm_rej_reason reason;
	int about;
} last_messages[CM_STATE_COUNT] = {
	[CM_REQ_SENT] = { MSG_REJ, IB_CM_REJ_RECEIVED, 4, ABOUT_OTHER },
	[CM_MRA_REQ_RCVD] = { MSG_REJ, IB_CM_REJ_RECEIVED, 4, ABOUT_OTHER },
	[CM_REQ_RCVD] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_REQ },
	[CM_MRA_REQ_SENT] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_REQ },
	[CM_REP_RCVD] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_REP },
	[CM_MRA_REP_SENT] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_REP },
	[CM_REP_SENT] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_OTHER },
	[CM_MRA_REP_RCVD] = { MSG_REJ, IB_CM_REJ_RECEIVED, 28, ABOUT_OTHER },
	[CM_ESTABLISHED ... CM_MRA_LAP_SENT] = { MSG_DREQ, IB_CM_DREQ_RECEIVED },
	[CM_DREQ_RCVD] = { MSG_DREP, IB_CM_DREP_RECEIVED },
	[CM_SIDR_REQ_RCVD] = { MSG_SIDR_REP, IB_CM_SIDR_REP_RECEIVED },
};

TEST_EACH(destroy_in_each_state, every_live_state)
{
	enum cm_state state = (unsigned long)test->param_value;
	const struct last_message *last = &last_messages[state];
	struct connection *c = reach(state);
	struct end *end = c->subject;

	if (state == CM_REQ_SENT)
		advance(c, CM_REQ_RCVD);
	skip_the_rest();
	destroy(end);
	if (last->reason)
		expect_rej(end->port, last->reason, last->about);
	else if (last->type)
		expect_packet(end->port, last->type);
	if (last->type)
		expect_event(end == c->active ? c->passive : c->active, last->event);
	expect_silence(0);
	/* The kit warns of any event for a destroyed id. */
	pass_ms(FOREVER_MS);
	allow_leftovers();
}

TEST_EACH(remove_the_device_in_each_state, every_live_state)
{
	struct end *client = client_of(A1, B1), *end;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask;

	/* With a GRH, every path holds a GID entry. */
	client->path.hop_limit = 1;
	end = reach_from(client, listener_on(B1), (unsigned long)test->param_value)->subject;
	unplug(FABRIC_A);
	unplug(FABRIC_B);
	expect_true(!fake.gid_refs && !fake.handles);
	skip_the_rest();
	expect_call(ib_cm_init_qp_attr(end->id, &attr, &mask), -EINVAL);
	expect_call(ib_send_cm_req(end->id, &client->req), -EINVAL);
	pass_ms(FOREVER_MS);
	expect_true(!cm_state_resends(state_of(end)));
	destroy(end);
	kit_take_events(false);
	expect_silence(0);
}

TEST(an_xrc_target_leaves_in_silence)
{
	struct end *client = client_of(A1, B1);

	client->req.qp_type = IB_QPT_XRC_INI;
	destroy(establish(client, listener_on(B1))->passive);
	expect_silence(FOREVER_MS);
}

TEST(a_closing_id_does_not_hold_up_removal)
{
	hold(A1, MSG_DREQ);
	destroy(reach(CM_ESTABLISHED)->active);
	unplug(FABRIC_A);
	expect_packet(NULL, MSG_DREQ);
	expect_silence(FOREVER_MS);
}

TEST(a_queued_event_does_not_hold_up_removal)
{
	struct end *client = client_of(A1, B1);

	client->path.hop_limit = 1;
	hold(B1, MSG_SIDR_REP);
	must(ib_send_cm_sidr_rep(reach_from(client, listener_on(B1), CM_SIDR_REQ_RCVD)->passive->id,
				 &client->sidr_rep));
	deliver_only(expect_packet(B1, MSG_SIDR_REP));
	unplug(FABRIC_A);
	expect_eq(expect_event(client, IB_CM_SIDR_REP_RECEIVED)->sgid_index, -1);
}

TEST(a_peer_that_is_being_swept_is_made_anew)
{
	struct connection *c;
	struct cm_peer *idle;

	drop_next(A1, MSG_ANY, 2);
	c = reach(CM_REQ_SENT);
	idle = to_cm_id(c->active->id)->av.peer;
	destroy(c->active);
	expect_packet(A1, MSG_REJ);
	/* The sweeper's first step, after which it is preempted */
	expect_eq(refcount_read(&idle->refs), 0);
	list_del(&idle->idle);
	idle->forgotten = true;

	c = establish(client_of(A1, B1), c->listener);
	expect_true(to_cm_id(c->active->id)->av.peer != idle);
	list_add(&idle->idle, &idle->port->stale_peers);
}

TEST(a_closing_id_answers_a_crossing_dreq)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(A1, MSG_DREQ);
	destroy(c->active);
	expect_packet(A1, MSG_DREQ);
	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	expect_packet(B1, MSG_DREQ);
	expect_packet(A1, MSG_DREP);
	expect_event(c->passive, IB_CM_DREP_RECEIVED);
	expect_silence(FOREVER_MS);
}

TEST(queued_events_die_with_their_id)
{
	struct connection *c;

	hold(B1, MSG_REP);
	c = reach(CM_REP_SENT);
	deliver_only(c->rep);
	destroy(c->active);
	expect_rej(A1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REP);
	expect_rejected(c->passive, IB_CM_REJ_CONSUMER_DEFINED);
}

TEST(a_handler_that_destroys_its_id_hears_no_more)
{
	struct connection *c;

	hold(B1, MSG_ANY);
	c = reach(CM_REP_SENT);
	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	c->last = expect_packet(B1, MSG_REJ);

	c->active->result = -EIO;
	deliver_only(c->rep);
	deliver(c->last);
	expect_event(c->active, IB_CM_REP_RECEIVED);
	expect_true(!c->active->id);
}
