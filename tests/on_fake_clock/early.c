// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Early copies, which only add to what stock sends. */
#include "fake_clock.h"

SUITE(early, with_defaults);

TEST(a_known_peer_gets_its_copy_sooner)
{
	struct fabric_packet *dreq;

	hold(A1, MSG_DREQ);
	dreq = reach(CM_DREQ_SENT)->dreq;
	expect_silence(CM_EARLY_MIN_MS - 1);
	expect_repeat_within(dreq, 1 + CM_EARLY_MIN_MS / 8);
}

TEST(a_long_round_trip_is_learnt)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);

	hold(A1, MSG_REQ);
	for (int round = 0; round < 10; round++) {
		struct fabric_packet *req = ask(client);

		pass_ms(300);
		expect_eq(repeats_of(req), !round);
		deliver(req);
		destroy(expect_event(listener, IB_CM_REQ_RECEIVED)->end);
		expect_packet(B1, MSG_REJ);
		expect_event(client, IB_CM_REJ_RECEIVED);
	}
}

#define QUEUE 8

static void queue_requests(struct connection **queue)
{
	struct end *listener = listener_on(B1);

	for (int i = 0; i < QUEUE; i++) {
		queue[i] = request(client_of(A1, B1), listener);
		pass_ms(1);
	}
}

TEST(a_peer_that_answers_in_order_gets_no_copies_until_it_stops)
{
	struct connection *queue[QUEUE];

	queue_requests(queue);
	for (int i = 0; i < QUEUE - 1; i++) {
		expect_silence(CM_EARLY_FIRST_MS / 2);
		complete_handshake(queue[i]);
	}
	expect_repeat_within(queue[QUEUE - 1]->req, SOON_MS);
}

TEST(a_message_that_is_overtaken_gets_its_copy_in_time)
{
	struct connection *queue[QUEUE];

	queue_requests(queue);
	pass_ms(CM_EARLY_FIRST_MS - 2 * QUEUE);
	complete_handshake(queue[1]);
	expect_repeat_within(queue[0]->req, SOON_MS - CM_EARLY_FIRST_MS);
	expect_eq(repeats_of(queue[2]->req), 0);
}

TEST(the_wait_starts_when_the_message_has_left)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req;

	hold(A1, MSG_REQ);
	fabric_withhold_completions(A1, true);
	must(send_req(client));
	expect_silence(FOREVER_MS);
	fabric_withhold_completions(A1, false);
	req = expect_packet(A1, MSG_REQ);
	expect_silence(CM_EARLY_FIRST_MS - 1);
	expect_repeat_within(req, SOON_MS);
}

TEST(a_caller_that_allows_no_retries_gets_no_copies)
{
	struct end *client = client_of(A1, B1);

	client->req.max_cm_retries = 0;
	intercept(client);
	expect_silence(REQ_MS - 1);
	expect_event_within(client, IB_CM_REQ_ERROR, 1);
	expect_packet(A1, MSG_REJ);
}

TEST(without_fast_retry_intervals_are_fixed)
{
	struct fabric_packet *req;

	set_parameter("fast_retry", 0);
	hold(A1, MSG_REQ);
	req = reach(CM_REQ_SENT)->req;
	for (int retry = 0; retry < RETRIES; retry++)
		expect_repeat_after(req, REQ_MS);
}

/* A faulty proxy gives the early copy a new id. Returns the REJ that this draws. */
static struct fabric_packet *renumber_the_copy(struct connection *c)
{
	struct fabric_packet *req = copy_of(c->req), *rej;
	u32 id = get_field(req, REQ_LOCAL_ID);

	hold(A1, MSG_REQ);
	expect_repeat_within(c->req, SOON_MS);
	set_field(req, REQ_LOCAL_ID, ~id);
	deliver(req);
	rej = copy_of(expect_rej(B1, IB_CM_REJ_STALE_CONN, ABOUT_REQ));
	set_field(rej, REJ_REMOTE_ID, id);
	return deliver(rej);
}

TEST(rej_10_for_an_early_copy_is_not_believed)
{
	struct connection *c = reach(CM_REQ_RCVD);

	renumber_the_copy(c);
	expect_counter(A1, "cm_drops/stale_unconfirmed", 1);
	expect_silence(REQ_MS - SOON_MS);
	complete_handshake(c);
}

TEST(rej_10_for_a_retry_is_believed)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *rej = renumber_the_copy(c);

	expect_repeat_within(c->req, REQ_MS);
	deliver(rej);
	expect_rejected(c->active, IB_CM_REJ_STALE_CONN);
}

TEST(a_renumbered_copy_of_the_rep_draws_no_rej)
{
	struct fabric_packet *rep = copy_of(reach(CM_REP_RCVD)->rep);

	set_field(rep, REP_LOCAL_ID, ~get_field(rep, REP_LOCAL_ID));
	deliver(rep);
	expect_silence(0);
}

TEST(a_copy_does_not_leave_after_its_exchange_has_ended)
{
	struct end *client = client_of(A1, B1);
	struct cm_id *id = to_cm_id(client->id);

	intercept(client);
	/* The copy is due, and goes to a worker that has yet to run. */
	id->timer.started -= SOON_MS;
	id->timer.list.function(&id->timer.list);
	destroy(client);
	expect_packet(A1, MSG_REJ);
	expect_silence(0);
}

TEST(a_send_error_for_an_early_copy_ends_nothing)
{
	struct end *listener = listener_on(B1);

	intercept(client_of(A1, B1));
	fail_sends(A1, IB_WC_GENERAL_ERR);
	pass_ms(REQ_MS - 1);
	expect_true(counter(A1, "cm_drops/send_failed"));
	expect_quiet();
	clear_rules();
	expect_event_within(listener, IB_CM_REQ_RECEIVED, 1);
}

TEST(a_dreq_that_cannot_be_posted_is_sent_later)
{
	struct end *client = client_of(A1, B1), *server;

	set_parameter("fast_retry", 0);
	set_parameter("max_early_resends", 0);
	client->req.max_cm_retries = 0;
	server = establish(client, listener_on(B1))->passive;
	fake.post_error = -ENOMEM;
	must(ib_send_cm_dreq(client->id, DATA("bye")));
	expect_silence(100);
	fake.post_error = 0;
	expect_text(expect_event_within(server, IB_CM_DREQ_RECEIVED, SOON_MS)->data, "bye");
	expect_packet(A1, MSG_DREQ);
	expect_event_within(client, IB_CM_DREQ_ERROR, REQ_MS);
	expect_silence(0);
}

/* The slow end's MRA waits for a copy, and an early one draws it. */
static void expect_stocks_first_resend(struct end *slow, struct end *waiting,
				       struct fabric_packet *sent, u32 interval)
{
	u32 due = now_ms() + interval;

	must(ib_send_cm_mra(slow->id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
	expect_event_within(waiting, IB_CM_MRA_RECEIVED, SOON_MS);
	skip_the_rest();
	expect_repeat_within(sent, due - now_ms());
}

TEST(an_early_mra_does_not_make_a_lost_answer_dear)
{
	struct connection *c = reach(CM_REQ_RCVD);

	expect_stocks_first_resend(c->passive, c->active, c->req, REQ_MS);
	advance(c, CM_REP_RCVD);
	expect_stocks_first_resend(c->active, c->passive, c->rep, REP_MS);
	complete_handshake(c);
	deliver(c->rep);
	expect_repeats(c->rtu, 1);
}

TEST(a_client_that_is_still_asking_gets_no_early_rep)
{
	struct connection *first = reach(CM_REP_SENT);

	for (int i = 0; i < 5; i++) {
		pass_ms(CM_EARLY_FIRST_MS / 2);
		request(client_of(A1, B1), first->listener);
	}
	expect_eq(repeats_of(first->rep), 0);
	expect_repeat_within(first->rep, SOON_MS);
	allow_leftovers();
}
