// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each limit is set low and hit: that is counted, and the CM recovers. */

#include "../fabric/scenarios/scenarios.h"

#define expect_drops(port, reason, count) expect_counter(port, "cm_drops/" reason, count)

static struct fabric_packet *ask(struct end *client)
{
	must(send_req(client));
	return expect_packet(client->port, MSG_REQ);
}

static void requests_of_a_source(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct connection *first;
	struct fabric_packet *excess;

	scene_set_parameter("max_source_requests", "2");
	first = request(client_of(A1, B1), listener);
	request(client_of(A1, B1), listener);
	excess = ask(client_of(A1, B1));
	expect_drops(B1, "source_request_limit", 1);
	establish(client_of(A2, B1), listener);
	expect_quiet();

	complete_handshake(first);
	deliver(excess);
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

static void requests_of_a_port(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct connection *first;
	struct fabric_packet *excess;

	scene_set_parameter("max_port_requests", "1");
	first = request(client_of(A1, B1), listener);
	excess = ask(client_of(A2, B1));
	expect_drops(B1, "port_request_limit", 1);
	establish(client_of(A2, B2), listener);
	expect_quiet();

	complete_handshake(first);
	deliver(excess);
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

/* A rate's second may end at any moment, so ask until the limit is met. */
static void provoke_replies_until(const char *counter)
{
	struct fabric_packet *get = forge(A1, B1, MSG_CPI);

	hold(B1, MSG_CPI);
	wait_until(deliver(get) && deliver(get) && scene_counter(B1, counter));
	expect_packet(B1, MSG_CPI);
}

static void replies_to_a_source(struct kunit *test)
{
	struct end *other = client_of(A2, B1);

	scene_set_parameter("max_source_replies", "1");
	provoke_replies_until("cm_drops/source_reply_limit");
	ask(other);
	expect_rej(B1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_rejected(other, IB_CM_REJ_INVALID_SERVICE_ID);
}

static void replies_of_a_port(struct kunit *test)
{
	scene_set_parameter("max_port_replies", "1");
	provoke_replies_until("cm_drops/port_reply_limit");
	establish(client_of(A1, B1), listener_on(B1));
}

static void expect_limit_on_early_resends(const char *limit, const char *counter)
{
	struct end *listener = listener_on(B1);
	struct fabric_packet *req;

	scene_set_parameter("fast_retry", "1");
	scene_set_parameter(limit, "0");
	req = request(client_of(A1, B1), listener)->req;
	wait_until(scene_counter(A1, counter));
	expect_eq(repeats_of(req), 0);

	scene_set_parameter(limit, "1");
	expect_repeats(req, 1);
}

static void early_resends(struct kunit *test)
{
	expect_limit_on_early_resends("max_early_resends", "cm_drops/early_resend_limit");
}

static void early_resends_of_a_port(struct kunit *test)
{
	expect_limit_on_early_resends("max_port_early_resends",
				      "cm_drops/port_early_resend_limit");
}

static void sends_of_a_port(struct kunit *test)
{
	struct end *listener = listener_on(B1), *excess = client_of(A1, B1);

	scene_set_parameter("max_port_sends", "2");
	fabric_withhold_completions(A1, true);
	request(client_of(A1, B1), listener);
	request(client_of(A1, B1), listener);
	expect_call(send_req(excess), -ENOMEM);
	expect_drops(A1, "send_limit", 1);

	fabric_withhold_completions(A1, false);
	wait_until(!send_req(excess));
	expect_packet(A1, MSG_REQ);
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

static void replies_leave_room_for_consumers(struct kunit *test)
{
	struct fabric_packet *get = forge(B1, A1, MSG_CPI);

	scene_set_parameter("max_port_sends", "2");
	hold(A1, MSG_CPI);
	fabric_withhold_completions(A1, true);
	deliver(get);
	deliver(get);
	expect_drops(A1, "send_limit", 1);
	expect_packet(A1, MSG_CPI);
	request(client_of(A1, B1), listener_on(B1));
}

static void peers_of_a_port(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct fabric_packet *excess;
	struct connection *c;

	scene_set_parameter("max_port_peers", "1");
	c = request(client_of(A1, B1), listener);
	excess = ask(client_of(A2, B1));
	expect_drops(B1, "peer_limit", 1);

	/* The idle peer is forgotten to make room. */
	destroy(c->passive);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REQ);
	expect_rejected(c->active, IB_CM_REJ_CONSUMER_DEFINED);
	wait_until(deliver(excess) && scene_counter(B1, "cm_rx_duplicates/req"));
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

static void connected_peers_do_not_count(struct kunit *test)
{
	struct end *listener = listener_on(B1);

	scene_set_parameter("max_port_peers", "1");
	establish(client_of(A1, B1), listener);
	establish(client_of(A2, B1), listener);
	establish(client_of(D1, B1), listener);
	expect_drops(B1, "peer_limit", 0);
}

static void closing_connections(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct connection *first = establish(client_of(A1, B1), listener);
	struct connection *second = establish(client_of(A1, B1), listener);

	scene_set_parameter("fast_retry", "1");
	scene_set_parameter("max_closing", "1");
	hold(A1, MSG_DREQ);
	destroy(first->active);
	first->dreq = expect_packet(A1, MSG_DREQ);
	destroy(second->active);
	second->dreq = expect_packet(A1, MSG_DREQ);
	expect_drops(A1, "closing_limit", 1);
	expect_repeats(first->dreq, 2);
	expect_eq(repeats_of(second->dreq), 0);
}

static void remembered_requests(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct connection *c = establish(client_of(A1, B1), listener);

	scene_set_parameter("max_remembered", "0");
	disconnect(c, c->active);
	expect_drops(B1, "remember_limit", 1);
	deliver(c->req);
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

/* Unlimited, the REP's resends and timewait would each take hours. */
static void timers_that_the_peer_chose(struct kunit *test)
{
	struct end *listener = listener_on(B1), *client = client_of(A1, B1);
	struct fabric_packet *rej;
	struct connection *c;

	scene_set_parameter("max_peer_timeout_ms", "50");
	client->req.local_cm_response_timeout = 31;
	client->path.packet_life_time = 30;
	c = request(client, listener);
	hold(B1, MSG_ANY);
	must(send_rep(c->passive));
	expect_event(c->passive, IB_CM_REP_ERROR);
	expect_counter(B1, "cm_drops/peer_timeout_limit", 1);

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
	expect_event(c->passive, IB_CM_TIMEWAIT_EXIT);
	scene_allow_leftovers();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(requests_of_a_source),
	KUNIT_CASE(requests_of_a_port),
	KUNIT_CASE(replies_to_a_source),
	KUNIT_CASE(replies_of_a_port),
	KUNIT_CASE(early_resends),
	KUNIT_CASE(early_resends_of_a_port),
	KUNIT_CASE(sends_of_a_port),
	KUNIT_CASE(replies_leave_room_for_consumers),
	KUNIT_CASE(peers_of_a_port),
	KUNIT_CASE(connected_peers_do_not_count),
	KUNIT_CASE(closing_connections),
	KUNIT_CASE(remembered_requests),
	KUNIT_CASE(timers_that_the_peer_chose),
	{}
};

SCENE_SUITE(limits, cases);
