// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that repeat themselves, or restart. */
#include "conn/alt.h"
#include "fake_clock.h"

SUITE(copies, with_defaults);

TEST(a_req_is_remembered_for_a_timewait_after_the_rtu)
{
	struct connection *c = reach(CM_ESTABLISHED);

	pass_ms(100);
	deliver(c->req);
	disconnect(c, c->active);
	destroy(c->passive);

	pass_ms(TIMEWAIT_MS - 101);
	deliver(c->req);
	expect_silence(0);
	expect_counter(B1, "cm_rx_duplicates/req", 2);
	pass_ms(1);
	deliver(c->req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(a_rej_after_a_lost_rep_is_repeated_for_the_req)
{
	struct connection *c;

	drop_next(B1, MSG_ANY, 2);
	c = reach(CM_REP_SENT);
	destroy(c->passive);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_OTHER);
	expect_event_within(c->active, IB_CM_REJ_RECEIVED, SOON_MS);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REQ);
}

TEST(other_bytes_under_an_old_id_are_a_new_request)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *req = copy_of(c->req);

	destroy(c->passive);
	skip_the_rest();
	set_field(req, REQ_PSN, 1);
	deliver(req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(a_copy_of_an_earlier_lap_only_gets_its_apr)
{
	struct connection *first = reach(CM_LAP_IDLE);

	for (int count = 1; count < CM_LAPS_REMEMBERED; count++) {
		struct connection later = *first;

		later.reached = CM_IN(ESTABLISHED);
		advance(&later, CM_LAP_IDLE);
		deliver(first->lap);
		expect_repeats(first->apr, count);
		expect_silence(0);
	}
}

TEST(a_late_rep_for_an_ended_connection_draws_no_rej)
{
	struct connection *c = reach(CM_ESTABLISHED);

	disconnect(c, c->passive);
	pass_ms(REP_MS);
	deliver(c->rep);
	expect_silence(0);
	expect_counter(A1, "cm_drops/late_copy", 1);
}

TEST(a_rebooted_client_gets_in_at_its_next_try)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(B1, MSG_ANY);
	set_field(c->req, REQ_LOCAL_ID, get_field(c->req, REQ_LOCAL_ID) ^ 1);
	deliver(c->req);
	expect_packet(B1, MSG_DREQ);
	expect_rej(B1, IB_CM_REJ_STALE_CONN, ABOUT_REQ);
	deliver(c->req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(a_rebooted_server_ends_its_old_connection)
{
	struct connection *old = reach(CM_ESTABLISHED);
	struct connection *c = request(client_of(A1, B1), old->listener);

	hold(A1, MSG_DREQ);
	c->passive->rep.qp_num = old->passive->rep.qp_num;
	advance(c, CM_REP_SENT);
	expect_packet(A1, MSG_DREQ);
	expect_rej(A1, IB_CM_REJ_STALE_CONN, ABOUT_REP);
	expect_rejected(c->passive, IB_CM_REJ_STALE_CONN);
	expect_state(old->active, CM_DREQ_SENT);
	expect_state(c->active, CM_REQ_SENT);
	expect_state(c->passive, CM_TIMEWAIT);
}

static struct connection *with_a_closing_server(void)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(B1, MSG_DREQ);
	destroy(c->passive);
	expect_packet(B1, MSG_DREQ);
	return c;
}

TEST(a_closing_id_stops_once_its_qpn_is_reused)
{
	struct connection *c = with_a_closing_server();
	struct fabric_packet *req = copy_of(c->req);

	set_field(req, REQ_LOCAL_ID, get_field(req, REQ_LOCAL_ID) ^ 1);
	deliver(req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
	expect_silence(CM_CLOSING_MS);
}

TEST(firmware_may_send_the_same_req_at_each_start)
{
	struct connection *c = with_a_closing_server();

	deliver(c->req);
	pass_ms(TIMEWAIT_MS);
	expect_quiet();
	skip_the_rest();
	deliver(c->req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
	expect_silence(CM_CLOSING_MS);
}

TEST(a_req_may_come_right_behind_the_dreq)
{
	struct connection *c = reach(CM_ESTABLISHED);

	pass_ms(TIMEWAIT_MS);
	hold(A1, MSG_DREQ);
	deliver_only(advance(c, CM_DREQ_SENT)->dreq);
	/* Both the id and the QPN are free before the consumer has run. */
	deliver(c->req);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
	expect_silence(0);
}
