// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each lost message, and peers that are slow or silent. */
#include "timeline.h"
#include "conn/alt.h"

/* Three resends, each waiting twice as long as the last */
#define EARLY_MS (7 * SOON_MS)

static const unsigned int loss_counts[] = { 1, 2, 3 };
KUNIT_ARRAY_PARAM(losses, loss_counts, NULL);

/*
 * A message, or the @answer to it, is lost as often as the test's parameter
 * says. The next try is byte for byte the same, early, and gets through.
 */
static void lose_then_deliver(struct kunit *test, int message, int answer)
{
	unsigned int losses = *(const unsigned int *)test->param_value;
	struct sim_packet first;
	u32 start = cm_now();
	unsigned int try;

	for (try = 0; try <= losses; try++) {
		if (try || !answer) {
			EQ(await_packet(try > 1 ? EARLY_MS : SOON_MS), message);
			if (answer || try == losses)
				deliver(&packet);
		}
		if (answer)
			EQ(next_packet(), answer);
		if (!try)
			first = packet;
		SAME(&packet.msg, &first.msg, sizeof(first.msg));
	}
	if (answer)
		deliver(&packet);
	TRUE(cm_now() - start <= EARLY_MS);
}

static void a_lost_req(struct kunit *test)
{
	reach(CM_REQ_SENT);
	lose_then_deliver(test, CM_MSG_REQ, 0);
	EVENT(server, REQ_RECEIVED);
	EQ(count_messages(CLIENT_HOST, CM_TX_RETRIES, CM_MSG_REQ),
	   *(const unsigned int *)test->param_value);
}

static void a_lost_rep(struct kunit *test)
{
	reach(CM_MRA_REQ_RCVD);
	OK(ib_send_cm_rep(server.id, &rep_param));
	lose_then_deliver(test, CM_MSG_REP, 0);
	EVENT(client, REP_RECEIVED);
	QUIET(client);
}

static void a_lost_rtu(struct kunit *test)
{
	reach(CM_REP_RCVD);
	OK(ib_send_cm_rtu(client.id, "rtu", 4));
	lose_then_deliver(test, CM_MSG_REP, CM_MSG_RTU);
	EVENT(server, RTU_RECEIVED);
	SAME(seen.data, "rtu", 4);
	SILENT_FOR(FOREVER_MS);
	QUIET(client);
}

static void a_lost_mra(struct kunit *test)
{
	reach(CM_MRA_REQ_SENT);
	lose_then_deliver(test, CM_MSG_REQ, CM_MSG_MRA);
	EVENT(client, MRA_RECEIVED);
	QUIET(server);
}

static void a_lost_rej_of_a_req(struct kunit *test)
{
	/* The REJ is kept for one timewait, and this one outlasts the early copies. */
	primary_path.packet_life_time = 18;
	reach(CM_REQ_RCVD);
	OK(ib_send_cm_rej(server.id, IB_CM_REJ_NO_QP, NULL, 0, "no", 3));
	destroy(&server);
	lose_then_deliver(test, CM_MSG_REQ, CM_MSG_REJ);
	EVENT(client, REJ_RECEIVED);
	SAME(seen.data, "no", 3);
	TRUE(!server.id);
}

static void a_lost_rej_of_a_rep(struct kunit *test)
{
	reach(CM_REP_RCVD);
	OK(ib_send_cm_rej(client.id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	lose_then_deliver(test, CM_MSG_REP, CM_MSG_REJ);
	EVENT(server, REJ_RECEIVED);
	EQ(seen.event.param.rej_rcvd.reason, IB_CM_REJ_NO_QP);
}

static void a_lost_dreq(struct kunit *test)
{
	reach(CM_DREQ_SENT);
	lose_then_deliver(test, CM_MSG_DREQ, 0);
	EVENT(server, DREQ_RECEIVED);
}

static void a_lost_drep(struct kunit *test)
{
	reach(CM_DREQ_RCVD);
	OK(ib_send_cm_drep(server.id, "bye", 4));
	lose_then_deliver(test, CM_MSG_DREQ, CM_MSG_DREP);
	EVENT(client, DREP_RECEIVED);
	SAME(seen.data, "bye", 4);
}

static void a_lost_lap(struct kunit *test)
{
	reach(CM_LAP_SENT);
	lose_then_deliver(test, CM_MSG_LAP, 0);
	EVENT(server, LAP_RECEIVED);
}

static void a_lost_apr(struct kunit *test)
{
	reach(CM_LAP_RCVD);
	OK(ib_send_cm_apr(server.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	lose_then_deliver(test, CM_MSG_LAP, CM_MSG_APR);
	EVENT(client, APR_RECEIVED);
	QUIET(server);
}

static void a_lost_farewell(struct kunit *test)
{
	reach(CM_ESTABLISHED);
	destroy(&client);
	lose_then_deliver(test, CM_MSG_DREQ, 0);
	EVENT(server, DREQ_RECEIVED);
	OK(ib_send_cm_drep(server.id, NULL, 0));
	DELIVER(DREP);
	SILENT_FOR(FOREVER_MS);
}

static void a_lost_sidr_req_and_reply(struct kunit *test)
{
	reach(CM_SIDR_REQ_SENT);
	LOSE(SIDR_REQ);
	SILENT_FOR(999);
	SENT_WITHIN(1, SIDR_REQ);
	deliver(&packet);
	deliver(&packet);
	EVENT(server, SIDR_REQ_RECEIVED);
	OK(ib_send_cm_sidr_rep(server.id, &sidr_rep_param));
	destroy(&server);
	LOSE(SIDR_REP);

	SENT_WITHIN(1000, SIDR_REQ);
	deliver(&packet);
	DELIVER(SIDR_REP);
	EVENT(client, SIDR_REP_RECEIVED);
	EQ(seen.event.param.sidr_rep_rcvd.qpn, SERVER_QPN);
	TRUE(!server.id && !servers[1].id);
}

/* Loses every copy of the message on the wire, up to the error. */
static void lose_all(struct end *end, int message, int sends, u32 interval, int error)
{
	u32 start = cm_now();
	int early = message == CM_MSG_SIDR_REQ ? 0 : CM_EARLY_COPIES;
	int send;

	for (send = 0; send < sends + early; send++) {
		EQ(await_packet(interval), message);
		if (send > early)
			EQ(cm_now() - start, (send - early) * interval);
	}
	EQ(await_event(end, interval - 1), NO_EVENT);
	EQ(await_event(end, 1), error);
	EQ(seen.event.param.send_status, IB_WC_RESP_TIMEOUT_ERR);
	TRUE(!seen.event.private_data);
}

static void nobody_answers_the_req(struct kunit *test)
{
	lose_all(reach(CM_REQ_SENT), CM_MSG_REQ, 1 + RETRIES, REQ_MS, IB_CM_REQ_ERROR);
	SENT(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_TIMEOUT);
	STATE(client, IDLE);
	SILENT_FOR(FOREVER_MS);
}

static void nobody_answers_the_rep(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	destroy(&client);
	LOSE(REJ);
	OK(ib_send_cm_rep(server.id, &rep_param));
	lose_all(&server, CM_MSG_REP, 1 + RETRIES, REP_MS, IB_CM_REP_ERROR);
	STATE(server, IDLE);
	/* Perhaps only the RTUs were lost, and a REJ would reach a connection. */
	SILENT_FOR(REP_MS);
}

static void nobody_answers_the_dreq(struct kunit *test)
{
	lose_all(reach(CM_DREQ_SENT), CM_MSG_DREQ, 1 + RETRIES, REQ_MS, IB_CM_DREQ_ERROR);
	SILENT_FOR(FOREVER_MS);
	EVENT(client, TIMEWAIT_EXIT);
	QUIET(client);
}

static void a_copy_of_an_earlier_lap_only_gets_its_apr(struct kunit *test)
{
	struct sim_packet earlier, answer;
	int later;

	reach(CM_LAP_RCVD);
	earlier = packet;
	OK(ib_send_cm_apr(server.id, IB_CM_APR_SUCCESS, NULL, 0, "first", 6));
	DELIVER(APR);
	answer = packet;
	for (later = 1; later < CM_LAPS_REMEMBERED; later++) {
		OK(ib_send_cm_lap(client.id, &alternate_path, NULL, 0));
		DELIVER(LAP);
		EVENT(server, LAP_RECEIVED);
		OK(ib_send_cm_apr(server.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
		DELIVER(APR);

		deliver(&earlier);
		QUIET(server);
		SENT(APR);
		SAME(&packet.msg, &answer.msg, sizeof(answer.msg));
	}
}

static void nobody_answers_the_lap(struct kunit *test)
{
	lose_all(reach(CM_LAP_SENT), CM_MSG_LAP, 1 + RETRIES, REQ_MS, IB_CM_LAP_ERROR);
	STATE(client, LAP_IDLE);
}

static void nobody_answers_the_sidr_req(struct kunit *test)
{
	lose_all(reach(CM_SIDR_REQ_SENT), CM_MSG_SIDR_REQ, 4, 1000, IB_CM_SIDR_REQ_ERROR);
	SILENT_FOR(FOREVER_MS);
}

static void nobody_answers_the_farewell(struct kunit *test)
{
	reach(CM_ESTABLISHED);
	destroy(&client);
	sim_pass(CM_CLOSING_MS);
	while (next_packet())
		EQ(cm_msg_type(&packet.msg), CM_MSG_DREQ);
	TRUE(count_messages(CLIENT_HOST, CM_TX_RETRIES, CM_MSG_DREQ) > CM_EARLY_COPIES);
	SILENT_FOR(FOREVER_MS);
}

static void without_fast_retry_intervals_are_fixed(struct kunit *test)
{
	int retry;

	cm_params.fast_retry = false;
	reach(CM_REQ_SENT);
	LOSE(REQ);
	for (retry = 0; retry < RETRIES; retry++) {
		SILENT_FOR(REQ_MS - 1);
		SENT_WITHIN(1, REQ);
	}
}

static void an_mra_and_then_silence_gets_one_long_wait(struct kunit *test)
{
	reach(CM_MRA_REQ_RCVD);
	SILENT_FOR(MRA_MS - 1);
	SENT_WITHIN(1, REQ);
	EQ(await_packet(REQ_MS), CM_MSG_REQ);
	EVENT_WITHIN((RETRIES - 1) * REQ_MS, client, REQ_ERROR);
	EQ(count_messages(CLIENT_HOST, CM_TX_MSGS, CM_MSG_REQ), 1 + RETRIES);
}

/* It may run a little early, or have waited for the lock while an MRA came. */
static void a_timer_that_is_not_due_waits_on(struct kunit *test)
{
	struct timer_list *timer;

	reach(CM_MRA_REQ_RCVD);
	timer = &to_cm_id(client.id)->timer.list;
	cm_timer_stop(timer);
	timer->function(timer);
	SILENT_FOR(MRA_MS - 1);
	SENT_WITHIN(1, REQ);
}

static void steady_mras_get_as_long_as_stock_gives(struct kunit *test)
{
	u32 start = cm_now();

	reach(CM_REQ_RCVD);
	OK(ib_send_cm_mra(server.id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
	while (await_packet(FOREVER_MS) == CM_MSG_REQ) {
		deliver(&packet);
		DELIVER(MRA);
		/* Only the first MRA for each send counts. */
		sim_pass(1);
		deliver(&packet);
	}
	EVENT(client, MRA_RECEIVED);
	EVENT(client, REQ_ERROR);
	TRUE(seen.time - start >= REQ_MS + RETRIES * MRA_MS);
	TRUE(seen.time - start <= REQ_MS + (1 + RETRIES) * MRA_MS);
}

static void an_early_mra_does_not_make_a_lost_rtu_dear(struct kunit *test)
{
	u32 start = cm_now();

	reach(CM_REP_RCVD);
	OK(ib_send_cm_mra(client.id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
	SENT_WITHIN(SOON_MS, REP);
	deliver(&packet);
	DELIVER(MRA);
	EVENT(server, MRA_RECEIVED);
	OK(ib_send_cm_rtu(client.id, NULL, 0));
	LOSE(RTU);

	SENT_WITHIN(start + REP_MS - cm_now(), REP);
	deliver(&packet);
	DELIVER(RTU);
	EVENT(server, RTU_RECEIVED);
}

static void a_peer_cannot_ask_for_any_wait_it_likes(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	OK(ib_send_cm_mra(server.id, 31, NULL, 0));
	DELIVER(MRA);
	SENT_WITHIN(cm_params.max_peer_timeout_ms + TIMEWAIT_MS, REQ);
	REFUSALS(CLIENT_HOST, PEER_TIMEOUT_LIMIT, 1);
	REFUSALS(SERVER_HOST, PEER_TIMEOUT_LIMIT, 0);
}

static void a_send_error_is_reported_at_once(struct kunit *test)
{
	sim.send_status = IB_WC_LOC_PROT_ERR;
	OK(ib_send_cm_req(client.id, &req_param));
	EVENT(client, REQ_ERROR);
	EQ(seen.event.param.send_status, IB_WC_LOC_PROT_ERR);
	STATE(client, IDLE);
}

static struct kunit_case loss_cases[] = {
	KUNIT_CASE_PARAM(a_lost_req, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_rep, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_rtu, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_mra, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_rej_of_a_req, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_rej_of_a_rep, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_dreq, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_drep, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_lap, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_apr, losses_gen_params),
	KUNIT_CASE_PARAM(a_lost_farewell, losses_gen_params),
	KUNIT_CASE(a_lost_sidr_req_and_reply),
	KUNIT_CASE(nobody_answers_the_req),
	KUNIT_CASE(nobody_answers_the_rep),
	KUNIT_CASE(nobody_answers_the_dreq),
	KUNIT_CASE(a_copy_of_an_earlier_lap_only_gets_its_apr),
	KUNIT_CASE(nobody_answers_the_lap),
	KUNIT_CASE(nobody_answers_the_sidr_req),
	KUNIT_CASE(nobody_answers_the_farewell),
	KUNIT_CASE(without_fast_retry_intervals_are_fixed),
	KUNIT_CASE(an_mra_and_then_silence_gets_one_long_wait),
	KUNIT_CASE(a_timer_that_is_not_due_waits_on),
	KUNIT_CASE(steady_mras_get_as_long_as_stock_gives),
	KUNIT_CASE(an_early_mra_does_not_make_a_lost_rtu_dear),
	KUNIT_CASE(a_peer_cannot_ask_for_any_wait_it_likes),
	KUNIT_CASE(a_send_error_is_reported_at_once),
	{}
};

TIMELINE_SUITE("cm_loss", loss_cases);
