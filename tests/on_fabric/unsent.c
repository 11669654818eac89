// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages that cannot be sent at first. A DREQ is sent later, from a call or a destroy. */

#include <linux/delay.h>
#include <rdma/ib_cache.h>

#include "../kit/on_fabric.h"

SUITE(unsent, without_early_copies);

static struct connection *connect_with_quick_resends(void)
{
	struct end *client = client_in(FABRIC_BLUE, A1, B1);

	set_parameter("fast_retry", 1);
	client->path.packet_life_time = 16;
	client->req.remote_cm_response_timeout = 17;
	client->req.max_cm_retries = 15;
	return establish(client, listener_on(B1));
}

static const bool destroys[] = { false, true };

static void describe(const bool *destroy, char *text)
{
	strscpy(text, *destroy ? "destroy" : "call", KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(ways, destroys, describe);

static void close_it(struct kunit *test, struct connection *c)
{
	if (*(const bool *)test->param_value)
		destroy(c->active);
	else
		ib_send_cm_dreq(c->active->id, NULL, 0);
}

static void expect_the_peer_to_hear(struct connection *c)
{
	expect_packet(A1, MSG_DREQ);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	allow_leftovers();
}

TEST_EACH(the_adapter_refuses_the_dreq, ways_gen_params)
{
	struct connection *c = connect_with_quick_resends();

	fabric_flush();
	atomic_set(&A1->refuse_posts, 1);
	close_it(test, c);
	expect_the_peer_to_hear(c);
	expect_eq(atomic_read(&A1->refuse_posts), 0);
}

TEST_EACH(the_dreq_meets_a_limit, ways_gen_params)
{
	struct connection *c = connect_with_quick_resends();

	set_parameter("max_port_sends", 0);
	close_it(test, c);
	set_parameter("max_port_sends", 16);
	expect_the_peer_to_hear(c);
}

TEST_EACH(the_pkey_is_missing_for_a_moment, ways_gen_params)
{
	struct connection *c = connect_with_quick_resends();
	u16 index;

	must(ib_find_cached_pkey(A1->device, A1->num, FABRIC_BLUE, &index));
	fabric_set_pkey(A1, index, 0);
	close_it(test, c);
	fabric_set_pkey(A1, index, FABRIC_BLUE);
	expect_the_peer_to_hear(c);
}

TEST(a_call_past_the_limit_on_sends_fails)
{
	struct end *listener = listener_on(B1), *excess = client_of(A1, B1);

	set_parameter("max_port_sends", 2);
	fabric_withhold_completions(A1, true);
	request(client_of(A1, B1), listener);
	request(client_of(A1, B1), listener);
	expect_call(send_req(excess), -ENOMEM);
	expect_counter(A1, "cm_drops/send_limit", 1);

	fabric_withhold_completions(A1, false);
	wait_until(!send_req(excess));
	expect_packet(A1, MSG_REQ);
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

static void lose_slowly(void *context, struct fabric_port *from, struct fabric_packet *packet,
			struct fabric_verdict *verdict)
{
	verdict->copies = 0;
	atomic_inc(context);
	msleep(20);
}

enum { SEND_QUEUE = 64, CROWD = SEND_QUEUE + 32 };

/* Each will send a REJ when it is destroyed. */
static struct end **unanswered_crowd(void)
{
	struct end **clients = kit_alloc(CROWD * sizeof(*clients));

	hold(A1, MSG_ANY);
	for (int i = 0; i < CROWD; i++) {
		clients[i] = client_of(A1, B1);
		ask(clients[i]);
	}
	fabric_flush();
	return clients;
}

TEST(destroy_leaves_nothing_with_ib_mad)
{
	struct end **clients = unanswered_crowd();
	atomic_t *left = kit_alloc(sizeof(*left));

	fabric_set_tap(lose_slowly, left);
	for (int i = 0; i < CROWD; i++)
		destroy(clients[i]);
	expect_true(atomic_read(left) >= CROWD - SEND_QUEUE);
}

TEST(destroy_gives_up_on_a_full_and_stuck_send_queue)
{
	struct end **clients = unanswered_crowd();

	fabric_withhold_completions(A1, true);
	for (int i = 0; i < CROWD; i++)
		destroy(clients[i]);
	fabric_withhold_completions(A1, false);
	for (int i = 0; i < CROWD; i++)
		expect_packet(A1, MSG_REJ);
}

TEST(replies_leave_room_for_consumers)
{
	struct fabric_packet *get = forge(B1, A1, MSG_CPI);

	set_parameter("max_port_sends", 2);
	hold(A1, MSG_CPI);
	fabric_withhold_completions(A1, true);
	deliver(get);
	deliver(get);
	expect_counter(A1, "cm_drops/send_limit", 1);
	expect_packet(A1, MSG_CPI);
	reach(CM_REQ_RCVD);
}
