// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Our requests to one peer, of which only a window's worth are unanswered. */
#include "fake_clock.h"
#include "base/window.h"

#define WINDOW 4
#define OTHER_SERVICE cpu_to_be64(TEST_SERVICE + 1)

/* No REQ arrives until the test delivers it. With no listener, it then draws a REJ. */
static int begin(struct kunit *test)
{
	int ret = with_leftovers(test);

	set_parameter("request_window", WINDOW);
	hold(A1, MSG_ANY);
	return ret;
}

SUITE(window, begin);

/* Returns the last of them. */
static struct end *connect_to(__be64 service_id, unsigned int count)
{
	struct end *client = NULL;

	while (count--) {
		client = client_of(A1, B1);
		client->req.service_id = service_id;
		must(send_req(client));
	}
	return client;
}

#define connect(count) connect_to(cpu_to_be64(TEST_SERVICE), count)
#define expect_sent(count) expect_counter(A1, "cm_tx_msgs/req", count)
#define answer_the_oldest() deliver(expect_packet(A1, MSG_REQ))

TEST(each_answer_lets_the_next_request_go)
{
	struct end *last = connect(WINDOW + 2);

	expect_sent(WINDOW);
	expect_eq(last->id->state, IB_CM_REQ_SENT);
	qp_setup(last, IB_QPS_INIT);
	answer_the_oldest();
	expect_sent(WINDOW + 1);
	for (int i = 0; i < WINDOW; i++)
		answer_the_oldest();
	expect_field(expect_packet(A1, MSG_REQ), REQ_QPN, last->req.qp_num);
	expect_counter(A1, "cm_tx_retries/req", 0);
}

TEST(an_answer_speaks_for_the_requests_before_it)
{
	connect(3 * WINDOW);
	for (int i = 1; i < WINDOW; i++)
		expect_packet(A1, MSG_REQ);
	answer_the_oldest();
	expect_sent(2 * WINDOW);
}

TEST(a_queued_request_connects)
{
	struct end *listener = listener_on(B1), *last = connect(WINDOW + 1);
	struct end *server;

	for (int i = 0; i < WINDOW; i++)
		expect_packet(A1, MSG_REQ);
	clear_rules();
	server = expect_event_within(listener, IB_CM_REQ_RECEIVED, CM_WINDOW_FIRST_MS)->end;
	must(send_rep(server));
	expect_event(last, IB_CM_REP_RECEIVED);
}

TEST(silence_opens_the_window_ever_wider)
{
	connect(8 * WINDOW);
	for (int sent = WINDOW; sent < 8 * WINDOW; sent *= 2) {
		pass_ms(CM_WINDOW_FIRST_MS - 1);
		expect_sent(sent);
		pass_ms(1);
		expect_sent(2 * sent);
	}
}

TEST(a_peer_that_has_answered_may_pause_for_longer)
{
	connect(4 * WINDOW);
	answer_the_oldest();
	pass_ms(CM_WINDOW_PAUSE_MS - 1);
	expect_sent(WINDOW + 1);
	pass_ms(1);
	expect_sent(2 * WINDOW + 1);
}

TEST(an_mra_for_a_copy_is_no_answer)
{
	struct end *listener = listener_on(B1);
	struct fabric_packet *first;

	set_parameter("fast_retry", 1);
	connect(32 * WINDOW);
	first = expect_packet(A1, MSG_REQ);
	expect_repeat_within(first, SOON_MS);
	expect_sent(16 * WINDOW + counter(A1, "cm_tx_retries/req"));
	deliver(first);
	must(ib_send_cm_mra(expect_event(listener, IB_CM_REQ_RECEIVED)->end->id, MRA_CODE,
			    NULL, 0));
	pass_ms(CM_WINDOW_FIRST_MS);
	expect_sent(32 * WINDOW + counter(A1, "cm_tx_retries/req"));
}

TEST(a_slow_service_does_not_hold_up_another)
{
	struct end *other;

	connect(10 * WINDOW);
	expect_state(connect_to(OTHER_SERVICE, 1), CM_REQ_SENT);

	/* Past the overdraft, the two take turns. */
	other = connect_to(OTHER_SERVICE, 32);
	expect_state(other, CM_REQ_QUEUED);
	for (int i = 0; i < 32 + 2; i++)
		answer_the_oldest();
	expect_state(other, CM_REQ_SENT);
	expect_sent(WINDOW + 32 + 2);
}

TEST(another_service_passes_a_window_that_is_just_full)
{
	connect(WINDOW);
	expect_state(connect_to(OTHER_SERVICE, 1), CM_REQ_SENT);
}

TEST(answers_to_overtaken_requests_do_not_keep_it_shut)
{
	struct fabric_packet *slow[WINDOW - 1];

	connect(2 * WINDOW + 1);
	for (int i = 0; i < ARRAY_SIZE(slow); i++)
		slow[i] = expect_packet(A1, MSG_REQ);
	answer_the_oldest();
	for (int i = 0; i < ARRAY_SIZE(slow); i++) {
		expect_sent(2 * WINDOW);
		pass_ms(CM_WINDOW_PAUSE_MS / 4);
		deliver(slow[i]);
	}
	pass_ms(CM_WINDOW_PAUSE_MS / 4);
	expect_sent(2 * WINDOW + 1);
}

TEST(another_peer_has_its_own_window)
{
	connect(WINDOW + 1);
	must(send_req(client_of(A1, C1)));
	expect_sent(WINDOW + 1);
}

TEST(a_silent_peer_fails_requests_no_later_than_on_stock)
{
	struct end *last = connect(8 * WINDOW), *hasty = client_of(A1, B1);

	/* 32 ms and 2 for the path, with no retry */
	hasty->req.remote_cm_response_timeout = 13;
	hasty->path.packet_life_time = 8;
	hasty->req.max_cm_retries = 0;
	must(send_req(hasty));
	pass_ms(33);
	expect_sent(WINDOW + 1);
	expect_true(!has_event(hasty));
	expect_event_within(hasty, IB_CM_REQ_ERROR, 1);

	pass_ms((1 + RETRIES) * REQ_MS - 34 - 1);
	expect_true(!has_event(last));
	expect_event_within(last, IB_CM_REQ_ERROR, 1);
}

TEST(the_peers_own_requests_are_no_answers)
{
	struct end *last = connect(8 * WINDOW);
	u32 deadline = now_ms() + (1 + RETRIES) * REQ_MS;

	listener_on(A1);
	while (state_of(last) == CM_REQ_QUEUED) {
		must(send_req(client_of(B1, A1)));
		pass_ms(CM_WINDOW_FIRST_MS);
	}
	expect_event_within(last, IB_CM_REQ_ERROR, deadline - now_ms());
}

TEST(while_the_peer_answers_no_retry_is_used_up)
{
	struct end *hasty;

	connect(4 * WINDOW);
	hasty = client_of(A1, B1);
	/* 256 ms and 2 for the path, with no retry */
	hasty->req.remote_cm_response_timeout = 16;
	hasty->path.packet_life_time = 8;
	hasty->req.max_cm_retries = 0;
	must(send_req(hasty));
	while (state_of(hasty) == CM_REQ_QUEUED) {
		answer_the_oldest();
		if (!within_ms(0, state_of(hasty) == CM_REQ_SENT))
			pass_ms(100);
	}
	expect_sent(4 * WINDOW + 1);
	expect_true(counter(B1, "cm_tx_msgs/rej") > 2 * WINDOW);
	pass_ms(257);
	expect_true(!has_event(hasty));
	expect_event_within(hasty, IB_CM_REQ_ERROR, 1);
}

TEST(the_peer_never_hears_of_a_request_that_ends_in_the_queue)
{
	struct end *rejected;

	destroy(connect(WINDOW + 1));
	rejected = connect(1);
	must(ib_send_cm_rej(rejected->id, IB_CM_REJ_TIMEOUT, NULL, 0, NULL, 0));
	pass_ms(1000);
	expect_sent(WINDOW);
	expect_counter(A1, "cm_tx_msgs/rej", 0);
	must(send_req(rejected));
	expect_sent(WINDOW + 1);
}

TEST(sidr_requests_share_the_window)
{
	struct end *client = client_of(A1, B1);

	connect(WINDOW);
	must(send_sidr_req(client));
	expect_state(client, CM_SIDR_REQ_QUEUED);
	answer_the_oldest();
	deliver(expect_packet(A1, MSG_SIDR_REQ));
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
	connect(1);
	expect_sent(WINDOW + 1);
}

TEST(disconnects_and_peer_to_peer_requests_do_not_wait)
{
	struct end *crossing = client_of(A1, B1);
	struct connection *c;

	clear_rules();
	c = reach(CM_ESTABLISHED);
	hold(A1, MSG_ANY);
	connect(2 * WINDOW);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	expect_packet(A1, MSG_DREQ);
	must(ib_send_cm_req_peer_to_peer(crossing->id, &crossing->req));
	expect_state(crossing, CM_REQ_SENT);
}

TEST(a_queued_request_fails_after_its_device_has_gone)
{
	struct end *last = connect(2 * WINDOW);

	kit_settle();
	unplug(FABRIC_A);
	expect_event_within(last, IB_CM_REQ_ERROR, (1 + RETRIES) * REQ_MS);
}

TEST(with_no_window_all_go_at_once)
{
	set_parameter("request_window", 0);
	connect(300);
	expect_sent(300);
}
