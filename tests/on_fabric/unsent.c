// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A DREQ that cannot be sent at first is sent later, from a call or a destroy. */

#include <rdma/ib_cache.h>

#include "../fabric/scenarios/scenarios.h"

static struct connection *connect_with_quick_resends(void)
{
	struct end *client = client_in(FABRIC_BLUE, A1, B1);

	scene_set_parameter("fast_retry", "1");
	client->path.packet_life_time = 16;
	client->req.remote_cm_response_timeout = 17;
	client->req.max_cm_retries = 15;
	return establish(client, listener_on(B1));
}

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
	scene_allow_leftovers();
}

static void the_adapter_refuses_the_dreq(struct kunit *test)
{
	struct connection *c = connect_with_quick_resends();

	fabric_flush();
	atomic_set(&A1->refuse_posts, 1);
	close_it(test, c);
	expect_the_peer_to_hear(c);
	expect_eq(atomic_read(&A1->refuse_posts), 0);
}

static void the_dreq_meets_a_limit(struct kunit *test)
{
	struct connection *c = connect_with_quick_resends();

	scene_set_parameter("max_port_sends", "0");
	close_it(test, c);
	scene_set_parameter("max_port_sends", "16");
	expect_the_peer_to_hear(c);
}

static void the_pkey_is_missing_for_a_moment(struct kunit *test)
{
	struct connection *c = connect_with_quick_resends();
	u16 index;

	must(ib_find_cached_pkey(A1->device, A1->num, FABRIC_BLUE, &index));
	fabric_set_pkey(A1, index, 0);
	close_it(test, c);
	fabric_set_pkey(A1, index, FABRIC_BLUE);
	expect_the_peer_to_hear(c);
}

static const bool destroys[] = { false, true };

static void describe(const bool *destroy, char *text)
{
	strscpy(text, *destroy ? "destroy" : "call", KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(ways, destroys, describe);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(the_adapter_refuses_the_dreq, ways_gen_params),
	KUNIT_CASE_PARAM(the_dreq_meets_a_limit, ways_gen_params),
	KUNIT_CASE_PARAM(the_pkey_is_missing_for_a_moment, ways_gen_params),
	{}
};

SCENE_SUITE(unsent, cases);
