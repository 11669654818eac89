// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each limit is set low and hit: that is counted, and the CM recovers. */
#include "fake_clock.h"

SUITE(limits, with_defaults);

#define expect_drops(port, reason, count) expect_counter(port, "cm_drops/" reason, count)
#define LID_OF_SOURCE(number) (0x900 + (number))

/* A REQ for B1 whose sender has gone */
static struct fabric_packet *model_req(void)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req = intercept(client);

	destroy(client);
	skip_the_rest();
	return req;
}

/* New requests from one source, with no worker running between them */
static void ask_from(int source, struct fabric_packet *req, int count)
{
	req->slid = LID_OF_SOURCE(source);
	while (count--) {
		set_field(req, REQ_LOCAL_ID, get_field(req, REQ_LOCAL_ID) + 1);
		set_field(req, REQ_QPN, get_field(req, REQ_QPN) + 1);
		deliver_only(req);
	}
}

static void expect_a_rej_for(int source)
{
	while (expect_packet(B1, MSG_REJ)->dlid != LID_OF_SOURCE(source))
		;
}

TEST(requests_of_a_source)
{
	struct connection *first = reach(CM_REQ_RCVD);
	struct fabric_packet *excess;

	set_parameter("max_source_requests", 2);
	request(client_of(A1, B1), first->listener);
	excess = ask(client_of(A1, B1));
	expect_drops(B1, "source_request_limit", 1);
	establish(client_of(A2, B1), first->listener);
	expect_quiet();

	complete_handshake(first);
	deliver(excess);
	expect_event(first->listener, IB_CM_REQ_RECEIVED);
}

TEST(requests_of_a_port)
{
	struct connection *first = reach(CM_REP_RCVD);
	struct fabric_packet *excess;

	set_parameter("max_port_requests", 1);
	excess = ask(client_of(A2, B1));
	expect_drops(B1, "port_request_limit", 1);
	establish(client_of(A2, B2), first->listener);
	expect_quiet();

	must(ib_cm_notify(first->passive->id, IB_EVENT_COMM_EST));
	expect_event(first->passive, IB_CM_USER_ESTABLISHED);
	deliver(excess);
	expect_event(first->listener, IB_CM_REQ_RECEIVED);
}

TEST(a_few_sources_cannot_take_all_requests)
{
	struct fabric_packet *req = model_req();
	u64 refused;

	set_parameter("max_port_requests", 32);
	listener_on(B1);
	for (int source = 1; source < 6; source++)
		ask_from(source, req, 32);
	refused = counter(B1, "cm_drops/port_request_limit");
	expect_true(refused);
	ask_from(6, req, 1);
	expect_drops(B1, "port_request_limit", refused);
	allow_leftovers();
}

TEST(replies)
{
	struct fabric_packet *req = model_req(), *get = forge(A1, B1, MSG_CPI);

	set_parameter("max_source_replies", 1);
	set_parameter("max_port_replies", 2);
	ask_from(1, req, 2);
	expect_a_rej_for(1);
	expect_drops(B1, "source_reply_limit", 1);
	get->slid = LID_OF_SOURCE(1);
	deliver(get);
	expect_drops(B1, "source_reply_limit", 2);
	expect_quiet();
	ask_from(2, req, 1);
	expect_a_rej_for(2);
	ask_from(3, req, 1);
	expect_drops(B1, "port_reply_limit", 1);
	destroy(reach(CM_ESTABLISHED)->listener);

	expect_silence(MSEC_PER_SEC);
	ask_from(3, req, 1);
	expect_a_rej_for(3);
}

/* The two limits are in the ratio of their defaults. */
TEST(a_few_sources_cannot_take_all_replies)
{
	struct fabric_packet *req = model_req();

	set_parameter("max_source_replies", 16);
	set_parameter("max_port_replies", 64);
	for (int source = 1; source < 5; source++)
		ask_from(source, req, 20);
	ask_from(5, req, 1);
	expect_a_rej_for(5);
	allow_leftovers();
}

static void expect_limit_on_early_copies(const char *limit, const char *drops)
{
	set_parameter(limit, 0);
	hold(A1, MSG_REQ);
	expect_repeat_after(ask(client_of(A1, B1)), REQ_MS);
	expect_true(counter(A1, drops));

	set_parameter(limit, 1);
	expect_repeat_within(ask(client_of(A1, B1)), REQ_MS - 1);
}

TEST(early_copies_to_a_peer)
{
	expect_limit_on_early_copies("max_early_resends", "cm_drops/early_resend_limit");
}

TEST(early_copies_of_a_port)
{
	expect_limit_on_early_copies("max_port_early_resends", "cm_drops/port_early_resend_limit");
}

TEST(one_source_does_not_take_all_sends)
{
	struct fabric_packet *req = model_req();

	set_parameter("max_port_sends", 16);
	ask_from(1, req, 16);
	ask_from(2, req, 1);
	expect_a_rej_for(2);
	allow_leftovers();
}

TEST(peers_of_a_port)
{
	struct connection *c = reach(CM_REQ_RCVD);

	set_parameter("max_port_peers", 1);
	ask(client_of(A2, B1));
	expect_drops(B1, "peer_limit", 1);

	/* The idle peer is forgotten to make room. */
	destroy(c->passive);
	skip_the_rest();
	expect_event_within(c->listener, IB_CM_REQ_RECEIVED, SOON_MS);
}

TEST(connected_peers_and_our_own_requests_do_not_count)
{
	struct end *listener = listener_on(B1);

	set_parameter("max_port_peers", 1);
	intercept(client_of(B1, C1));
	establish(client_of(A1, B1), listener);
	establish(client_of(A2, B1), listener);
	expect_drops(B1, "peer_limit", 0);
}

TEST(idle_peers_of_our_own_requests_do_not_pile_up)
{
	set_parameter("max_port_peers", 2);
	hold(A1, MSG_ANY);
	for (int source = 0; source < 4; source++) {
		struct end *client = client_of(A1, B1);

		sa_path_set_dlid(&client->path, LID_OF_SOURCE(source));
		must(send_req(client));
		destroy(client);
		skip_the_rest();
	}
	expect_within(SOON_MS, !atomic_read(&cm_port_of(A1)->peers.nelems));
}

TEST(closing_connections)
{
	struct connection *first = reach(CM_ESTABLISHED);
	struct connection *second = establish(client_of(A1, B1), first->listener);

	set_parameter("max_closing", 1);
	hold(A1, MSG_DREQ);
	destroy(first->active);
	destroy(second->active);
	expect_drops(A1, "closing_limit", 1);
	pass_ms(FOREVER_MS);
	expect_true(repeats_of(expect_packet(A1, MSG_DREQ)) > 2);
	expect_eq(repeats_of(expect_packet(A1, MSG_DREQ)), 0);
}

TEST(remembered_requests)
{
	struct connection *c = reach(CM_ESTABLISHED);

	set_parameter("max_remembered", 0);
	disconnect(c, c->active);
	expect_drops(B1, "remember_limit", 1);
	deliver(c->req);
	destroy(expect_event(c->listener, IB_CM_REQ_RECEIVED)->end);
	expect_packet(B1, MSG_REJ);
	expect_drops(B1, "remember_limit", 2);
	deliver(c->req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(one_source_cannot_take_all_that_is_remembered)
{
	struct fabric_packet *req = model_req();

	set_parameter("max_remembered", 32);
	listener_on(B1)->result = -EINVAL;
	ask_from(1, req, 40);
	wait_until(counter(B1, "cm_drops/remember_limit"));

	ask_from(2, req, 1);
	skip_the_rest();
	deliver(req);
	expect_drops(B1, "late_copy", 1);
}

TEST(the_wait_that_an_mra_asks_for)
{
	struct connection *c = reach(CM_REQ_RCVD);

	must(ib_send_cm_mra(c->passive->id, 31, NULL, 0));
	skip_the_rest();
	hold(A1, MSG_REQ);
	expect_repeat_within(c->req, cm_params.max_peer_timeout_ms + TIMEWAIT_MS);
	expect_drops(A1, "peer_timeout_limit", 1);
	expect_drops(B1, "peer_timeout_limit", 0);
}

/* Unlimited, the REP's resends and timewait would each take hours. */
TEST(the_timers_in_a_req)
{
	struct end *listener = listener_on(B1), *client = client_of(A1, B1);
	struct fabric_packet *rej;
	struct connection *c;

	set_parameter("max_peer_timeout_ms", 50);
	client->req.local_cm_response_timeout = 31;
	client->path.packet_life_time = 30;
	hold(B1, MSG_REP);
	c = reach_from(client, listener, CM_REP_SENT);
	expect_event_within(c->passive, IB_CM_REP_ERROR, (1 + RETRIES) * 50);
	expect_drops(B1, "peer_timeout_limit", 1);

	client = client_of(A2, B1);
	client->path.packet_life_time = 30;
	c = request(client, listener);
	rej = forge(A2, B1, MSG_REJ);
	set_field(rej, REJ_LOCAL_ID, get_field(c->req, REQ_LOCAL_ID));
	set_field(rej, REJ_REMOTE_ID, be32_to_cpu(c->passive->id->local_id));
	set_field(rej, REJ_MESSAGE, ABOUT_OTHER);
	set_field(rej, REJ_REASON, IB_CM_REJ_STALE_CONN);
	deliver(rej);
	expect_rejected(c->passive, IB_CM_REJ_STALE_CONN);
	expect_event_within(c->passive, IB_CM_TIMEWAIT_EXIT, 50);
}
