// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An exchange that is over sends nothing more. */
#include "fake_clock.h"

SUITE(endings, with_defaults);

TEST(a_connection_is_silent_and_ends_in_one_timewait)
{
	struct connection *c = reach(CM_ESTABLISHED);

	expect_eq(c->active->id->state, IB_CM_ESTABLISHED);
	expect_eq(c->active->id->remote_id, c->passive->id->local_id);
	expect_eq(c->passive->id->remote_id, c->active->id->local_id);
	expect_silence(FOREVER_MS);

	disconnect(c, c->passive);
	expect_silence(TIMEWAIT_MS - 1);
	expect_true(!has_event(c->active) && !has_event(c->passive));
	pass_ms(1);
	expect_event(c->active, IB_CM_TIMEWAIT_EXIT);
	expect_event(c->passive, IB_CM_TIMEWAIT_EXIT);
	expect_state(c->active, CM_IDLE);
	expect_counter(A1, "cm_tx_msgs/req", 1);
	expect_counter(B1, "cm_rx_msgs/req", 1);
}

static void reject(struct end *end, struct end *other, int about, enum cm_state state)
{
	must(ib_send_cm_rej(end->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	expect_field(expect_rej(end->port, IB_CM_REJ_NO_QP, about), REJ_LOCAL_ID,
		     about == ABOUT_REQ ? 0 : be32_to_cpu(end->id->local_id));
	expect_rejected(other, IB_CM_REJ_NO_QP);
	expect_state(end, state);
	expect_state(other, state);
	expect_silence(FOREVER_MS);
}

TEST(a_rej_ends_the_resends)
{
	struct connection *c = reach(CM_REQ_RCVD);

	reject(c->passive, c->active, ABOUT_REQ, CM_IDLE);
	c = reach_from(client_of(A1, B1), c->listener, CM_REP_RCVD);
	reject(c->active, c->passive, ABOUT_REP, CM_IDLE);
	c = reach_from(client_of(A1, B1), c->listener, CM_REP_RCVD);
	reject(c->passive, c->active, ABOUT_OTHER, CM_TIMEWAIT);
}

TEST(data_before_the_rtu_ends_the_resends)
{
	struct end *server = reach(CM_REP_RCVD)->passive;

	must(ib_cm_notify(server->id, IB_EVENT_COMM_EST));
	expect_event(server, IB_CM_USER_ESTABLISHED);
	expect_silence(FOREVER_MS);
}

TEST(one_drep_ends_both_of_two_crossed_dreqs)
{
	struct connection *c;

	drop_next(A1, MSG_DREQ, 1);
	c = reach(CM_DREQ_SENT);
	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	deliver(c->dreq);
	advance(c, CM_TIMEWAIT);
	skip_the_rest();
	expect_silence(FOREVER_MS);
	expect_event(c->active, IB_CM_TIMEWAIT_EXIT);
	expect_event(c->passive, IB_CM_TIMEWAIT_EXIT);
}

TEST(an_old_rej_does_not_end_a_redirected_request)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *rej;

	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_PORT_CM_REDIRECT, NULL, 0, NULL, 0));
	rej = expect_packet(B1, MSG_REJ);
	expect_event(c->active, IB_CM_REJ_RECEIVED);

	c = request(c->active, c->listener);
	deliver(rej);
	complete_handshake(c);
}
