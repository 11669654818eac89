// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every allocation fails once. Each story is told again and again, with a later
 * allocation failing each time, and must reach its end by the means that a real
 * consumer has: calling again, and waiting for resends.
 */
#include "timeline.h"

/* The table that cannot grow at each step's first try, or NULL */
static struct rhashtable *cramped;
static unsigned int failed_calls;

/* failslab would reach a table only if the worker that grows it were late. */
static void cramp(bool full)
{
	if (cramped)
		cramped->max_elems = full ? 0 : INT_MAX;
}

/* Only one allocation fails, so a second try must succeed. */
#define PERSIST(call) ({						\
	int __ret;							\
									\
	cramp(true);							\
	__ret = (call);							\
	cramp(false);							\
	failed_calls += __ret == -ENOMEM;				\
	OK(__ret == -ENOMEM ? (call) : __ret);				\
})

/* Carries packets and passes time until @end has an event. */
static int hear(struct end *end)
{
	u32 last = cm_now() + FOREVER_MS;
	int event;

	cramp(true);
	deliver_all();
	cramp(false);
	do {
		deliver_all();
		event = next_event(end);
	} while (event == NO_EVENT && sim_pass_to_timer(last - cm_now()));
	return event;
}

#define HEAR(end, type) EQ(hear(&(end)), IB_CM_##type)

static void handshake(void)
{
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(server, REQ_RECEIVED);
	PERSIST(ib_send_cm_mra(server.id, 10, "mra", 4));
	HEAR(client, MRA_RECEIVED);
	PERSIST(ib_send_cm_rep(server.id, &rep_param));
	HEAR(client, REP_RECEIVED);
	PERSIST(ib_send_cm_rtu(client.id, "rtu", 4));
	HEAR(server, RTU_RECEIVED);
}

static void story_of_an_alternate_path(void)
{
	handshake();
	PERSIST(ib_send_cm_lap(client.id, &alternate_path, NULL, 0));
	HEAR(server, LAP_RECEIVED);
	PERSIST(ib_send_cm_apr(server.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	HEAR(client, APR_RECEIVED);
}

static void story_of_a_connection(void)
{
	if (!sim.roce)
		req_param.alternate_path = &alternate_path;
	handshake();

	OK(ib_send_cm_dreq(client.id, "dreq", 5));
	HEAR(server, DREQ_RECEIVED);
	ib_send_cm_drep(server.id, "drep", 5);
	HEAR(client, DREP_RECEIVED);
	HEAR(server, TIMEWAIT_EXIT);
	HEAR(client, TIMEWAIT_EXIT);
}

static void story_of_a_destroy(void)
{
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(server, REQ_RECEIVED);
	PERSIST(ib_send_cm_rep(server.id, &rep_param));
	PERSIST(ib_cm_notify(server.id, IB_EVENT_COMM_EST));
	HEAR(server, USER_ESTABLISHED);
	destroy(&server);
	sim_pass(SOON_MS);
	TRUE(count_messages(SERVER_HOST, CM_TX_MSGS, CM_MSG_DREQ));
}

static void story_of_a_rejection(void)
{
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(server, REQ_RECEIVED);
	ib_send_cm_rej(server.id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0);
	STATE(server, IDLE);
	HEAR(client, REJ_RECEIVED);

	req_param.service_id = cpu_to_be64(1);
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(client, REJ_RECEIVED);
}

static void story_of_a_silent_peer(void)
{
	primary_path.ib.dlid = cpu_to_be16(0x99);
	req_param.max_cm_retries = 2;
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(client, REQ_ERROR);
}

static void story_of_a_failed_send(void)
{
	sim.send_status = IB_WC_GENERAL_ERR;
	PERSIST(ib_send_cm_req(client.id, &req_param));
	HEAR(client, REQ_ERROR);
}

static void story_of_a_service(void)
{
	PERSIST(ib_send_cm_sidr_req(client.id, &sidr_req_param));
	HEAR(server, SIDR_REQ_RECEIVED);
	PERSIST(ib_send_cm_sidr_rep(server.id, &sidr_rep_param));
	HEAR(client, SIDR_REP_RECEIVED);
}

static void story_of_two_peers(void)
{
	struct sa_path_rec back = make_path(THIRD_HOST, CLIENT_HOST, 1);

	primary_path = make_path(CLIENT_HOST, THIRD_HOST, 1);
	PERSIST(ib_send_cm_req_peer_to_peer(client.id, &req_param));
	req_param.primary_path = &back;
	PERSIST(ib_send_cm_req_peer_to_peer(third.id, &req_param));
	HEAR(client, REQ_RECEIVED);
	PERSIST(ib_send_cm_rep(client.id, &rep_param));
	HEAR(third, REP_RECEIVED);
}

static int keep(struct end *end, struct ib_cm_id *id)
{
	end->id = IS_ERR(id) ? NULL : id;
	return PTR_ERR_OR_ZERO(id);
}

static void story_of_listeners(void)
{
	struct ib_cm_private_data_compare compare = { .mask = { 1 } };
	struct ib_device *device = sim.hosts[THIRD_HOST];

	PERSIST(keep(&servers[0], ib_create_cm_id(device, record_event, NULL)));
	PERSIST(ib_cm_listen_match(servers[0].id, SERVICE, 0, &compare));
	PERSIST(keep(&servers[1], ib_cm_insert_listen(device, record_event, 0)));
}

static void story_of_a_device(void)
{
	destroy(&third);
	sim_remove_host(THIRD_HOST);
	PERSIST((sim_add_host(THIRD_HOST), sim.hosts[THIRD_HOST] ? 0 : -ENOMEM));
}

static const struct story {
	const char *name;
	void (*tell)(void);
	bool roce;
} stories[] = {
	{ "connection", story_of_a_connection },
	{ "connection on RoCE", story_of_a_connection, .roce = true },
	{ "alternate path", story_of_an_alternate_path },
	{ "destroy", story_of_a_destroy },
	{ "rejection", story_of_a_rejection },
	{ "silent peer", story_of_a_silent_peer },
	{ "failed send", story_of_a_failed_send },
	{ "service", story_of_a_service },
	{ "service on RoCE", story_of_a_service, .roce = true },
	{ "two peers", story_of_two_peers },
	{ "listeners", story_of_listeners },
	{ "device", story_of_a_device },
};

KUNIT_ARRAY_PARAM_DESC(stories, stories, name);

/* Returns the number of allocations that were failed. */
static unsigned int fail_each_allocation(const struct story *story)
{
	unsigned int nth, failed = 0;

	for (nth = 1; failed == nth - 1; nth++) {
		reset_stage_on(story->roce);
		current->fail_nth = nth;
		story->tell();
		failed += !current->fail_nth;
		current->fail_nth = 0;
		REFUSALS(CLIENT_HOST, NO_ROUTE, 0);
		REFUSALS(SERVER_HOST, NO_ROUTE, 0);
	}
	return failed;
}

static void every_allocation_fails_once(struct kunit *test)
{
	KUNIT_EXPECT_GE(test, fail_each_allocation(test->param_value), 2);
}

static unsigned int count_allocations(const struct story *story)
{
	unsigned int count;

	reset_stage_on(story->roce);
	current->fail_nth = INT_MAX;
	story->tell();
	count = INT_MAX - current->fail_nth;
	current->fail_nth = 0;
	return count;
}

static void the_nth_allocation_stays_the_same_one(struct kunit *test)
{
	unsigned int last = count_allocations(stories), changes = 0;

	for (int i = 0; i < 200; i++) {
		unsigned int count = count_allocations(stories);

		changes += count != last;
		last = count;
	}
	KUNIT_EXPECT_LE_MSG(test, changes, 4,
			    "failslab must not count the debugging code's pools");
}

/* Returns the number of calls and packets that found no room. */
static unsigned int tell_with_a_full_table(const struct story *story, unsigned int table)
{
	reset_stage_on(story->roce);
	failed_calls = 0;
	cramped = sim_table(table) ?: &first_port(SERVER_HOST)->peers;
	story->tell();
	cramped = NULL;
	return failed_calls + count_refusals(CLIENT_HOST, CM_REASON_NO_MEMORY) +
	       count_refusals(SERVER_HOST, CM_REASON_NO_MEMORY);
}

static void every_table_refuses_an_entry(struct kunit *test)
{
	unsigned int table = 0;

	do {
		unsigned int refused = 0;

		for (int i = 0; i < ARRAY_SIZE(stories); i++)
			refused += tell_with_a_full_table(&stories[i], table);
		KUNIT_EXPECT_GT_MSG(test, refused, 0, "table %u", table);
	} while (sim_table(table++));
	TRUE(table > 1);
}

static void sleeping_allocations_can_fail_too(struct kunit *test)
{
	struct ib_cm_id *id;

	current->fail_nth = 1;
	id = ib_create_cm_id(sim.hosts[CLIENT_HOST], record_event, NULL);
	current->fail_nth = 0;
	KUNIT_EXPECT_EQ_MSG(test, keep(&server, id), -ENOMEM,
			    "failslab/ignore-gfp-wait must be N");
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE(sleeping_allocations_can_fail_too),
	KUNIT_CASE_SLOW(the_nth_allocation_stays_the_same_one),
	KUNIT_CASE_PARAM_ATTR(every_allocation_fails_once, stories_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_SLOW(every_table_refuses_an_entry),
	{}
};

TIMELINE_SUITE("cm_memory", memory_cases);
