// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Requests that wait for their consumer. */
#include "fake_clock.h"

SUITE(requests, with_defaults);

#define expect_none_unfinished() expect_eq(atomic_read(&cm_port_of(B1)->requests), 0)

TEST(a_withdrawn_request_is_not_delivered)
{
	struct fabric_packet *rej;
	struct connection *c;

	hold(A1, MSG_ANY);
	c = reach(CM_REQ_SENT);
	destroy(c->active);
	rej = expect_packet(A1, MSG_REJ);
	deliver_only(c->req);
	deliver(rej);
	expect_counter(B1, "cm_drops/request_withdrawn", 1);
	expect_none_unfinished();
}

TEST(a_request_expires_once_its_sender_has_given_up)
{
	struct connection *c = reach(CM_REQ_RCVD);

	/* No copy gets through, so this MRA is never sent. */
	hold(A1, MSG_ANY);
	must(ib_send_cm_mra(c->passive->id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
	expect_event_within(c->active, IB_CM_REQ_ERROR, FOREVER_MS);
	expect_packet(A1, MSG_REJ);
	expect_quiet();
	expect_event_within(c->passive, IB_CM_REP_ERROR, RETRIES * REQ_MS / 2);
	expect_counter(B1, "cm_drops/request_expired", 1);
	expect_none_unfinished();
	expect_call(send_rep(c->passive), -EINVAL);
}

TEST(an_mra_puts_off_the_expiry)
{
	struct end *server = reach(CM_MRA_REQ_RCVD)->passive;

	hold(A1, MSG_ANY);
	/* A stock sender would wait this long. */
	expect_true(!within_ms((1 + RETRIES) * MRA_MS, has_event(server)));
	expect_event_within(server, IB_CM_REP_ERROR, RETRIES * MRA_MS / 2);
	allow_leftovers();
}

TEST(a_sidr_request_lasts_while_its_sender_asks)
{
	struct connection *c = reach(CM_SIDR_REQ_RCVD);
	u32 limit = cm_params.max_peer_timeout_ms;

	destroy(c->active);
	pass_ms(limit - 1);
	deliver(c->req);
	pass_ms(limit - 1);
	expect_state(c->passive, CM_SIDR_REQ_RCVD);
	pass_ms(1);
	expect_state(c->passive, CM_IDLE);
	expect_none_unfinished();
}
