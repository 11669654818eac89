// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each lost message, and peers that are slow or silent. */
#include "fake_clock.h"

SUITE(loss, with_defaults);

/* Three early copies, each waiting twice as long as the last */
#define EARLY_MS (7 * SOON_MS)

static const unsigned int loss_counts[] = { 1, 2, 3 };
KUNIT_ARRAY_PARAM(losses, loss_counts, NULL);

/*
 * The message that is about to leave is lost as often as the test's parameter says.
 * Each next try is byte for byte the same, and early. Returns the end's event.
 */
static struct event *lose(struct kunit *test, enum message type, struct end *end,
			  enum ib_cm_event_type event_type)
{
	unsigned int losses = *(const unsigned int *)test->param_value;
	u32 deadline = now_ms() + EARLY_MS;
	struct fabric_packet *lost;
	struct event *event;

	drop_next(NULL, type, losses);
	lost = expect_packet(NULL, type);
	expect_repeat_within(lost, SOON_MS);
	event = expect_event_within(end, event_type, deadline - now_ms());
	expect_eq(repeats_of(lost), losses);
	expect_quiet();
	skip_the_rest();
	return event;
}

TEST_EACH(a_lost_req, losses_gen_params)
{
	struct connection *c = reach(CM_IDLE);

	must(send_req(c->active));
	lose(test, MSG_REQ, c->listener, IB_CM_REQ_RECEIVED);
	expect_counter(A1, "cm_tx_retries/req", *(const unsigned int *)test->param_value);
}

TEST_EACH(a_lost_mra, losses_gen_params)
{
	struct connection *c = reach(CM_REQ_RCVD);

	must(ib_send_cm_mra(c->passive->id, MRA_CODE, NULL, 0));
	lose(test, MSG_MRA, c->active, IB_CM_MRA_RECEIVED);
}

TEST_EACH(a_lost_rep, losses_gen_params)
{
	struct connection *c = reach(CM_MRA_REQ_RCVD);

	must(send_rep(c->passive));
	lose(test, MSG_REP, c->active, IB_CM_REP_RECEIVED);
}

TEST_EACH(a_lost_rtu, losses_gen_params)
{
	struct connection *c = reach(CM_REP_RCVD);

	must(ib_send_cm_rtu(c->active->id, DATA("rtu")));
	expect_text(lose(test, MSG_RTU, c->passive, IB_CM_RTU_RECEIVED)->data, "rtu");
	expect_silence(FOREVER_MS);
}

TEST_EACH(a_lost_rej_of_a_req, losses_gen_params)
{
	struct end *client = client_of(A1, B1), *server;

	/* The REJ is kept for one timewait, and this one outlasts the early copies. */
	client->path.packet_life_time = 18;
	server = request(client, listener_on(B1))->passive;
	must(ib_send_cm_rej(server->id, IB_CM_REJ_NO_QP, NULL, 0, DATA("no")));
	destroy(server);
	expect_text(lose(test, MSG_REJ, client, IB_CM_REJ_RECEIVED)->data, "no");
}

TEST_EACH(a_lost_rej_of_a_rep, losses_gen_params)
{
	struct connection *c = reach(CM_REP_RCVD);

	must(ib_send_cm_rej(c->active->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	expect_eq(lose(test, MSG_REJ, c->passive, IB_CM_REJ_RECEIVED)->param.rej_rcvd.reason,
		  IB_CM_REJ_NO_QP);
}

TEST_EACH(a_lost_dreq_and_drep, losses_gen_params)
{
	struct connection *c = reach(CM_ESTABLISHED);

	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	lose(test, MSG_DREQ, c->passive, IB_CM_DREQ_RECEIVED);

	c = reach_from(client_of(A2, B1), c->listener, CM_DREQ_RCVD);
	must(ib_send_cm_drep(c->passive->id, DATA("bye")));
	expect_text(lose(test, MSG_DREP, c->active, IB_CM_DREP_RECEIVED)->data, "bye");
}

TEST_EACH(a_lost_lap_and_apr, losses_gen_params)
{
	struct connection *c = reach(CM_ESTABLISHED);

	must(ib_send_cm_lap(c->active->id, &client_of(A2, B2)->path, NULL, 0));
	lose(test, MSG_LAP, c->passive, IB_CM_LAP_RECEIVED);

	c = reach_from(client_of(A2, B1), c->listener, CM_LAP_RCVD);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	lose(test, MSG_APR, c->active, IB_CM_APR_RECEIVED);
	must(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG));
	must(ib_cm_notify(c->passive->id, IB_EVENT_PATH_MIG));
}

TEST_EACH(a_lost_dreq_of_a_closing_id, losses_gen_params)
{
	struct connection *c = reach(CM_ESTABLISHED);

	destroy(c->active);
	lose(test, MSG_DREQ, c->passive, IB_CM_DREQ_RECEIVED);
	destroy(c->passive);
	expect_packet(B1, MSG_DREP);
	expect_silence(FOREVER_MS);
}

TEST(a_lost_sidr_req_and_reply)
{
	struct connection *c;

	drop_next(A1, MSG_SIDR_REQ, 1);
	drop_next(B1, MSG_SIDR_REP, 1);
	c = reach(CM_SIDR_REQ_SENT);
	expect_repeat_after(c->req, SIDR_MS);
	deliver(c->req);
	advance(c, CM_SIDR_REQ_RCVD);
	must(send_sidr_rep(c->passive));
	expect_state(c->passive, CM_IDLE);
	destroy(c->passive);
	c->rep = expect_packet(B1, MSG_SIDR_REP);

	expect_repeat_after(c->req, SIDR_MS);
	expect_repeats(c->rep, 1);
	expect_eq(expect_event(c->active, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.qpn,
		  c->passive->sidr_rep.qp_num);
	expect_state(c->active, CM_IDLE);
	expect_silence(FOREVER_MS);
}

/* The message that leads to @state is lost every time, up to the error. */
static struct connection *lose_all(struct connection *c, enum cm_state state, u32 interval,
				   enum ib_cm_event_type error)
{
	bool sidr = state == CM_SIDR_REQ_SENT;
	struct event *event;

	hold(NULL, MSG_ANY);
	advance(c, state);
	pass_ms(interval - 1);
	expect_repeats(c->last, sidr ? 0 : CM_EARLY_COPIES);
	expect_silence(0);
	for (int left = sidr ? c->active->sidr_req.max_cm_retries : RETRIES; left; left--) {
		expect_repeat_within(c->last, 1);
		expect_silence(interval - 1);
	}
	event = expect_event_within(c->subject, error, 1);
	expect_eq(event->param.send_status, IB_WC_RESP_TIMEOUT_ERR);
	expect_true(!event->has_data);
	return c;
}

TEST(nobody_answers_the_req)
{
	struct connection *c = lose_all(reach(CM_IDLE), CM_REQ_SENT, REQ_MS, IB_CM_REQ_ERROR);

	expect_state(c->active, CM_IDLE);
	expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_silence(FOREVER_MS);
}

TEST(nobody_answers_the_rep)
{
	struct connection *c = reach(CM_REQ_RCVD);

	hold(A1, MSG_REJ);
	destroy(c->active);
	expect_packet(A1, MSG_REJ);
	lose_all(c, CM_REP_SENT, REP_MS, IB_CM_REP_ERROR);
	expect_state(c->passive, CM_IDLE);
	/* Perhaps only the RTUs were lost, and a REJ would reach a connection. */
	expect_silence(REP_MS);
}

TEST(nobody_answers_the_dreq)
{
	struct connection *c = lose_all(reach(CM_ESTABLISHED), CM_DREQ_SENT, REQ_MS,
					IB_CM_DREQ_ERROR);

	expect_silence(FOREVER_MS);
	expect_event(c->active, IB_CM_TIMEWAIT_EXIT);
	expect_true(!has_event(c->active));
}

static void lose_all_laps(struct connection *c, u32 interval)
{
	lose_all(c, CM_LAP_SENT, interval, IB_CM_LAP_ERROR);
	expect_state(c->active, CM_LAP_IDLE);
	expect_call(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG), -EINVAL);
	must(ib_send_cm_lap(c->active->id, &c->active->alternate, NULL, 0));
	expect_true(expect_packet(NULL, MSG_LAP)->hdr.tid != c->lap->hdr.tid);
}

/* The server takes the lead from here on. */
static struct connection *turn_round(struct connection *c)
{
	swap(c->active, c->passive);
	return c;
}

TEST(nobody_answers_the_lap)
{
	lose_all_laps(reach(CM_ESTABLISHED), REQ_MS);
	begin_anew();
	lose_all_laps(turn_round(reach(CM_ESTABLISHED)), REP_MS);
}

TEST(nobody_answers_the_sidr_req)
{
	lose_all(reach(CM_IDLE), CM_SIDR_REQ_SENT, SIDR_MS, IB_CM_SIDR_REQ_ERROR);
	expect_silence(FOREVER_MS);
}

TEST(nobody_answers_a_closing_id)
{
	hold(A1, MSG_DREQ);
	destroy(reach(CM_ESTABLISHED)->active);
	pass_ms(CM_CLOSING_MS);
	expect_true(repeats_of(expect_packet(A1, MSG_DREQ)) > CM_EARLY_COPIES);
	expect_quiet();
	skip_the_rest();
	expect_silence(FOREVER_MS);
}

static void expect_one_long_wait(struct end *end, struct fabric_packet *sent,
				 enum ib_cm_event_type error)
{
	hold(NULL, MSG_ANY);
	expect_repeat_after(sent, MRA_MS);
	expect_repeat_within(sent, REQ_MS);
	expect_event_within(end, error, (RETRIES - 1) * REQ_MS);
	expect_eq(repeats_of(sent), RETRIES);
	begin_anew();
}

TEST(an_mra_and_then_silence_gets_one_long_wait)
{
	struct connection *c = reach(CM_MRA_REQ_RCVD);

	expect_one_long_wait(c->active, c->req, IB_CM_REQ_ERROR);
	c = reach(CM_MRA_REP_RCVD);
	expect_one_long_wait(c->passive, c->rep, IB_CM_REP_ERROR);
	c = reach(CM_MRA_LAP_RCVD);
	expect_one_long_wait(c->active, c->lap, IB_CM_LAP_ERROR);
	c = advance(turn_round(reach(CM_ESTABLISHED)), CM_MRA_LAP_RCVD);
	expect_one_long_wait(c->active, c->lap, IB_CM_LAP_ERROR);
}

/* It may run a little early, or have waited for the lock while an MRA came. */
TEST(a_timer_that_is_not_due_waits_on)
{
	struct connection *c = reach(CM_MRA_REQ_RCVD);
	struct timer_list *timer = &to_cm_id(c->active->id)->timer.list;

	cm_timer_stop(timer);
	timer->function(timer);
	expect_repeat_after(c->req, MRA_MS);
}

TEST(steady_mras_get_as_long_as_stock_gives)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *mra;
	u32 start = now_ms();
	struct event *event;

	must(ib_send_cm_mra(c->passive->id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, DATA("wait")));
	expect_silence(0);
	event = expect_event_within(c->active, IB_CM_MRA_RECEIVED, SOON_MS);
	expect_eq(event->param.mra_rcvd.service_timeout, MRA_CODE);
	expect_text(event->data, "wait");
	mra = expect_packet(B1, MSG_MRA);
	expect_quiet();

	/* Only the first MRA for each send counts. */
	while (!within_ms(2 * REQ_MS, has_event(c->active)) && now_ms() - start < FOREVER_MS)
		deliver(mra);
	expect_event(c->active, IB_CM_REQ_ERROR);
	expect_repeats(mra, RETRIES);
	expect_true(now_ms() - start >= REQ_MS + RETRIES * MRA_MS);
	expect_true(now_ms() - start <= REQ_MS + (1 + RETRIES) * MRA_MS);
	allow_leftovers();
}

TEST(a_send_error_is_reported_at_once)
{
	struct end *client = client_of(A1, B1);

	fail_sends(A1, IB_WC_LOC_PROT_ERR);
	ask(client);
	expect_eq(expect_event(client, IB_CM_REQ_ERROR)->param.send_status, IB_WC_LOC_PROT_ERR);
	expect_state(client, CM_IDLE);
	allow_leftovers();
}
