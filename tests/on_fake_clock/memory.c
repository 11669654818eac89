// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every allocation fails once. Each story is told again and again, with a later
 * allocation failing each time, and must reach its end by the means that a real
 * consumer has: calling again, and waiting for resends.
 */
#include "policy.h"

SUITE(memory, with_defaults);

static struct end *client, *listener, *server, *crossing, *ahead;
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
	must(__ret == -ENOMEM ? (call) : __ret);				\
})

/* Passes time until @end has an event. Returns whose it is. */
static struct end *hear(struct end *end, enum ib_cm_event_type type)
{
	cramp(true);
	kit_settle();
	cramp(false);
	return expect_event_within(end, type, FOREVER_MS)->end;
}

static void handshake(void)
{
	PERSIST(send_req(client));
	server = hear(listener, IB_CM_REQ_RECEIVED);
	PERSIST(ib_send_cm_mra(server->id, 10, "mra", 4));
	hear(client, IB_CM_MRA_RECEIVED);
	PERSIST(send_rep(server));
	hear(client, IB_CM_REP_RECEIVED);
	PERSIST(ib_send_cm_rtu(client->id, "rtu", 4));
	hear(server, IB_CM_RTU_RECEIVED);
}

static void story_of_an_alternate_path(void)
{
	client->alternate = path_between(A2, B2);
	handshake();
	PERSIST(ib_send_cm_lap(client->id, &client->alternate, NULL, 0));
	hear(server, IB_CM_LAP_RECEIVED);
	PERSIST(ib_send_cm_apr(server->id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	hear(client, IB_CM_APR_RECEIVED);
}

static void story_of_a_connection(void)
{
	if (lid_of(client->port))
		add_alternate(client, A2, B2);
	handshake();

	must(ib_send_cm_dreq(client->id, "dreq", 5));
	hear(server, IB_CM_DREQ_RECEIVED);
	ib_send_cm_drep(server->id, "drep", 5);
	hear(client, IB_CM_DREP_RECEIVED);
	hear(server, IB_CM_TIMEWAIT_EXIT);
	hear(client, IB_CM_TIMEWAIT_EXIT);
}

static void story_of_a_destroy(void)
{
	PERSIST(send_req(client));
	server = hear(listener, IB_CM_REQ_RECEIVED);
	PERSIST(send_rep(server));
	PERSIST(ib_cm_notify(server->id, IB_EVENT_COMM_EST));
	hear(server, IB_CM_USER_ESTABLISHED);
	destroy(server);
	pass_ms(SOON_MS);
	expect_true(counter(B1, "cm_tx_msgs/dreq"));
}

static void story_of_a_rejection(void)
{
	PERSIST(send_req(client));
	server = hear(listener, IB_CM_REQ_RECEIVED);
	ib_send_cm_rej(server->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0);
	expect_state(server, CM_IDLE);
	hear(client, IB_CM_REJ_RECEIVED);

	client->req.service_id = cpu_to_be64(1);
	PERSIST(send_req(client));
	hear(client, IB_CM_REJ_RECEIVED);
}

static void story_of_a_silent_peer(void)
{
	client->path.ib.dlid = cpu_to_be16(0x99);
	client->req.max_cm_retries = 2;
	PERSIST(send_req(client));
	hear(client, IB_CM_REQ_ERROR);
}

static void story_of_a_failed_send(void)
{
	fail_sends(A1, IB_WC_GENERAL_ERR);
	PERSIST(send_req(client));
	hear(client, IB_CM_REQ_ERROR);
}

static void story_of_a_service(void)
{
	PERSIST(send_sidr_req(client));
	server = hear(listener, IB_CM_SIDR_REQ_RECEIVED);
	PERSIST(send_sidr_rep(server));
	hear(client, IB_CM_SIDR_REP_RECEIVED);
}

static int refuse_once(struct end *end, const struct ib_cm_event *event)
{
	end->hook = NULL;
	listener->hook = NULL;
	return -ENOMEM;
}

static void story_of_a_full_backlog(void)
{
	listener->hook = refuse_once;
	PERSIST(send_req(client));
	hear(listener, IB_CM_REQ_RECEIVED);
	server = hear(listener, IB_CM_REQ_RECEIVED);
	PERSIST(send_rep(server));
	hear(client, IB_CM_REP_RECEIVED);
}

static void story_of_a_full_window(void)
{
	set_parameter("request_window", 1);
	hold(A1, MSG_SIDR_REQ);
	PERSIST(send_sidr_req(ahead));
	handshake();
}

static void story_of_two_peers(void)
{
	destroy(listener);
	PERSIST(ib_send_cm_req_peer_to_peer(client->id, &client->req));
	PERSIST(ib_send_cm_req_peer_to_peer(crossing->id, &crossing->req));
	hear(client, IB_CM_REQ_RECEIVED);
	PERSIST(send_rep(client));
	hear(crossing, IB_CM_REP_RECEIVED);
}

static int set_rule(enum cm_setting setting, u32 value)
{
	struct cm_policy_rule *rule = kzalloc(sizeof(*rule), GFP_KERNEL);

	if (!rule)
		return -ENOMEM;
	rule->settings.given = BIT(setting);
	rule->settings.value[setting] = value;
	return cm_policy_add(init_net.net_cookie, rule);
}

static void story_of_a_rule(void)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	PERSIST(set_rule(CM_RNR_TIMER, 7));
	handshake();
	must(ib_cm_init_qp_attr(client->id, &attr, &mask));
	expect_eq(attr.min_rnr_timer, 7);
	must(ib_cm_init_qp_attr(server->id, &attr, &mask));
	expect_eq(attr.min_rnr_timer, 7);
}

static void story_of_a_dead_host(void)
{
	handshake();
	PERSIST(cm_probe_now(to_cm_id(client->id)));
	expect_within(FOREVER_MS, to_cm_id(client->id)->policy->probe.has_answered);
	hold(B1, MSG_ANY);
	PERSIST(set_rule(CM_DEAD_AFTER, IB_CM_MIN_DEAD_MS));
	PERSIST(cm_rules_changed());
	hear(client, IB_CM_DREQ_RECEIVED);
}

static void story_of_a_kill(void)
{
	handshake();
	PERSIST(cm_kill(to_cm_id(client->id)));
	hear(client, IB_CM_DREQ_RECEIVED);
	hear(server, IB_CM_DREQ_RECEIVED);
}

static void story_of_listeners(void)
{
	struct ib_cm_private_data_compare compare = { .mask = { 1 } };
	ib_cm_handler handler = listener->id->cm_handler;
	struct ib_cm_id *own, *shared;

	PERSIST(PTR_ERR_OR_ZERO(own = ib_create_cm_id(A1->device, handler, NULL)));
	PERSIST(ib_cm_listen_match(own, client->req.service_id, 0, &compare));
	PERSIST(PTR_ERR_OR_ZERO(shared = ib_cm_insert_listen(A1->device, handler, 0)));
	ib_destroy_cm_id(own);
	ib_destroy_cm_id(shared);
}

static void story_of_a_device(void)
{
	struct fabric_adapter_config config;

	fabric_standard_config(FABRIC_C, &config);
	PERSIST(PTR_ERR_OR_ZERO(fabric_add_adapter(&config)));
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
	{ "full backlog", story_of_a_full_backlog },
	{ "full window", story_of_a_full_window },
	{ "two peers", story_of_two_peers },
	{ "rule", story_of_a_rule },
	{ "dead host", story_of_a_dead_host },
	{ "kill", story_of_a_kill },
	{ "listeners", story_of_listeners },
	{ "device", story_of_a_device },
};

KUNIT_ARRAY_PARAM_DESC(stories, stories, name);

static void set_stage(const struct story *story)
{
	begin_anew();
	client = story->roce ? client_of(EA1, EB1) : client_of(A1, B1);
	listener = listener_on(story->roce ? EB1 : B1);
	crossing = client_of(listener->port, client->port);
	ahead = client_of(client->port, listener->port);
	allow_leftovers();
}

/* Returns the number of allocations that were failed. */
static unsigned int fail_each_allocation(const struct story *story)
{
	unsigned int nth, failed = 0;

	for (nth = 1; failed == nth - 1; nth++) {
		set_stage(story);
		current->fail_nth = nth;
		story->tell();
		failed += !current->fail_nth;
		current->fail_nth = 0;
		expect_counter(client->port, "cm_drops/no_route", 0);
		expect_counter(listener->port, "cm_drops/no_route", 0);
	}
	return failed;
}

TEST_EACH(every_allocation_fails_once, stories_gen_params)
{
	KUNIT_EXPECT_GE(test, fail_each_allocation(test->param_value), 2);
}

static unsigned int count_allocations(const struct story *story)
{
	unsigned int count;

	set_stage(story);
	current->fail_nth = INT_MAX;
	story->tell();
	count = INT_MAX - current->fail_nth;
	current->fail_nth = 0;
	return count;
}

TEST(the_nth_allocation_stays_the_same_one)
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

static struct rhashtable *table_number(unsigned int number)
{
	struct cm_port *port = cm_port_of(listener->port);

	if (number >= 2)
		return fake_table(number - 2);
	/* A device's table of seen requests begins with its rhashtable. */
	return number ? (struct rhashtable *)port->dev->seen : &port->peers;
}

/* Returns the number of calls and packets that found no room. */
static unsigned int tell_with_a_full_table(const struct story *story, unsigned int table)
{
	set_stage(story);
	failed_calls = 0;
	cramped = table_number(table);
	story->tell();
	cramped = NULL;
	return failed_calls + counter(client->port, "cm_drops/no_memory") +
	       counter(listener->port, "cm_drops/no_memory");
}

TEST(every_table_refuses_an_entry)
{
	unsigned int table = 0;

	do {
		unsigned int refused = 0;

		for (int i = 0; i < ARRAY_SIZE(stories); i++)
			refused += tell_with_a_full_table(&stories[i], table);
		KUNIT_EXPECT_GT_MSG(test, refused, 0, "table %u", table);
	} while (table_number(++table));
	expect_true(table > 2);
}

TEST(sleeping_allocations_can_fail_too)
{
	struct ib_device *device = A1->device;
	struct ib_cm_id *id;

	current->fail_nth = 1;
	id = ib_create_cm_id(device, NULL, NULL);
	current->fail_nth = 0;
	KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(id), -ENOMEM, "failslab/ignore-gfp-wait must be N");
}
