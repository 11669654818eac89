// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults of the adapter, while it has ids in every state. */

#include <rdma/ib_cm_ext.h>

#include "../fabric/scenarios/scenarios.h"

#define MAX_ENDS 48
#define LONG_TIMEOUT 24

static struct {
	struct end *listener;
	struct end *ends[MAX_ENDS];
	int count;
} crowd;

#define for_each_end(end) \
	for (struct end **at = crowd.ends, *end; (end = *at); at++)

static struct end *keep(struct end *end)
{
	crowd.ends[crowd.count++] = end;
	return end;
}

/* One adapter has both ends, so its ids are in the states of both sides. */
static struct connection *requested(void)
{
	struct end *client = keep(client_of(A1, A2));
	struct connection *c;

	add_alternate(client, A2, A1);
	c = request(client, crowd.listener);
	keep(c->passive);
	return c;
}

static struct connection *replied(void)
{
	struct connection *c = requested();

	must(send_rep(c->passive));
	expect_packet(A2, MSG_REP);
	expect_event(c->active, IB_CM_REP_RECEIVED);
	return c;
}

static struct connection *established(void)
{
	return complete_handshake(requested());
}

static struct connection *proposed(void)
{
	struct connection *c = established();

	must(ib_send_cm_lap(c->active->id, &c->active->alternate, NULL, 0));
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	return c;
}

static void ask_for_time(struct end *end, struct end *other)
{
	must(ib_send_cm_mra(end->id, LONG_TIMEOUT, NULL, 0));
	expect_event(other, IB_CM_MRA_RECEIVED);
}

static void reach_every_state(void)
{
	unsigned long states = 0, lap_states = 0;
	struct connection *c;

	memset(&crowd, 0, sizeof(crowd));
	scene_allow_leftovers();
	keep(new_end(A1));
	crowd.listener = keep(listener_on(A2));

	requested();
	c = requested();
	ask_for_time(c->passive, c->active);
	replied();
	c = replied();
	ask_for_time(c->active, c->passive);
	established();
	migrate(established(), A2, A1);
	proposed();
	c = proposed();
	ask_for_time(c->passive, c->active);
	c = established();
	disconnect(c, c->active);
	c = established();
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	must(send_sidr_req(keep(client_of(A1, A2))));
	keep(expect_event(crowd.listener, IB_CM_SIDR_REQ_RECEIVED)->end);

	/* A destroyed id whose DREQ is never answered */
	c = established();
	destroy(c->active);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);

	for_each_end(end) {
		if (end->id) {
			states |= BIT(end->id->state);
			lap_states |= BIT(end->id->lap_state);
		}
	}
	expect_eq(states, GENMASK(IB_CM_SIDR_REQ_RCVD, IB_CM_IDLE));
	expect_eq(lap_states, GENMASK(IB_CM_MRA_LAP_RCVD, IB_CM_LAP_UNINIT));
}

/* The fabric warns if a posted buffer is freed or changed, or its handle goes. */
static void destroy_with_a_stuck_send_queue(struct kunit *test)
{
	fabric_withhold_completions(A1, true);
	fabric_withhold_completions(A2, true);
	reach_every_state();

	for_each_end(end)
		destroy(end);
	expect_true(atomic_read(&A1->stats.posted) && atomic_read(&A2->stats.posted));

	fabric_withhold_completions(A1, false);
	fabric_withhold_completions(A2, false);
	wait_until(!atomic_read(&A1->stats.posted) && !atomic_read(&A2->stats.posted));
	establish(client_of(B1, C1), listener_on(C1));
}

static void expect_every_send_to_fail(struct end *end)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct ib_cm_id *id = end->id;
	int mask;

	expect_call(ib_cm_init_qp_attr(id, &attr, &mask), -EINVAL);
	expect_call(send_req(end), -EINVAL);
	expect_call(send_sidr_req(end), -EINVAL);
	expect_call(send_sidr_rep(end), -EINVAL);
	expect_call(ib_send_cm_mra(id, LONG_TIMEOUT, NULL, 0), -EINVAL);
	expect_call(send_rep(end), -EINVAL);
	expect_call(ib_send_cm_rtu(id, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_lap(id, &end->alternate, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_apr(id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), -EINVAL);
	expect_call(ib_cm_notify(id, IB_EVENT_COMM_EST), -ENODEV);
	expect_call(ib_cm_notify(id, IB_EVENT_PATH_MIG), -EINVAL);
	expect_call(ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0),
		    -EINVAL);
	expect_call(ib_send_cm_dreq(id, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_drep(id, NULL, 0), -EINVAL);
}

static void removal_under_ids(struct kunit *test)
{
	reach_every_state();
	scene_unplug(FABRIC_A);
	for_each_end(end) {
		if (end->id)
			expect_every_send_to_fail(end);
		destroy(end);
	}
}

static void removal_with_a_stuck_send_queue(struct kunit *test)
{
	fabric_withhold_completions(A1, true);
	reach_every_state();
	for_each_end(end)
		destroy(end);
	expect_true(atomic_read(&A1->stats.posted));
	scene_unplug(FABRIC_A);
}

static void an_adapter_returns_with_its_guid(struct kunit *test)
{
	struct end *listener = listener_on(B1), *client;
	struct connection *old = establish(client_of(A1, B1), listener);

	scene_unplug(FABRIC_A);
	client = client_of(A1, B1);
	establish(client, listener);
	establish(client_of(B1, A1), listener_on(A1));
	expect_eq(old->passive->id->state, IB_CM_ESTABLISHED);
}

static void an_alternate_port_leaves_the_partition(struct kunit *test)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct end *client = client_of(A1, B1);
	int mask;

	add_alternate(client, A2, B2);
	establish(client, listener_on(B1));
	fabric_set_pkey(A2, 0, 0);
	expect_call(ib_cm_init_qp_attr(client->id, &attr, &mask), -ENOENT);
	fabric_set_pkey(A2, 5, IB_DEFAULT_PKEY_FULL);
	expect_eq(qp_setup(client, IB_QPS_RTR)->attr.alt_pkey_index, 5);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(destroy_with_a_stuck_send_queue),
	KUNIT_CASE(removal_under_ids),
	KUNIT_CASE(removal_with_a_stuck_send_queue),
	KUNIT_CASE(an_adapter_returns_with_its_guid),
	KUNIT_CASE(an_alternate_port_leaves_the_partition),
	{}
};

SCENE_SUITE(every_state, cases);

MODULE_DESCRIPTION("The CM under faults, on the software fabric");
MODULE_LICENSE("Dual BSD/GPL");
