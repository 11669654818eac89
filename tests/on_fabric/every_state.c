// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults of the adapter, while it has ids in every state. */

#include "../kit/on_fabric.h"

SUITE(every_state, without_early_copies);

/* One adapter has both ends of each, so its ids are in the states of both sides. */
static const enum cm_state states[] = {
	CM_IDLE, CM_REQ_RCVD, CM_MRA_REQ_RCVD, CM_REP_RCVD, CM_MRA_REP_RCVD, CM_LAP_RCVD,
	CM_MRA_LAP_RCVD, CM_LAP_IDLE, CM_DREQ_RCVD, CM_TIMEWAIT, CM_SIDR_REQ_RCVD,
};

/* The listener, these, a migrated pair, a closing one, and NULL */
static struct end *ends[2 * ARRAY_SIZE(states) + 5];

#define for_each_end(end) for (struct end **at = ends, *end; (end = *at); at++)

static struct connection *add_connection(struct end ***next, enum cm_state state)
{
	struct end *client = client_of(A1, A2);
	struct connection *c;

	/* Timewait then lasts two minutes. */
	client->path.packet_life_time = 24;
	add_alternate(client, A2, A1);
	c = reach_from(client, ends[0], state);
	*(*next)++ = client;
	if (c->passive)
		*(*next)++ = c->passive;
	return c;
}

static void reach_every_state(void)
{
	unsigned long seen = 0, lap_seen = 0;
	struct end **next = ends;

	allow_leftovers();
	*next++ = listener_on(A2);
	for (int i = 0; i < ARRAY_SIZE(states); i++)
		add_connection(&next, states[i]);
	migrate(add_connection(&next, CM_ESTABLISHED), A2, A1);
	/* Its DREQ is never answered. */
	destroy(add_connection(&next, CM_ESTABLISHED)->active);
	*next = NULL;

	for_each_end(end) {
		if (end->id) {
			seen |= BIT(end->id->state);
			lap_seen |= BIT(end->id->lap_state);
		}
	}
	expect_eq(seen, GENMASK(IB_CM_SIDR_REQ_RCVD, IB_CM_IDLE));
	expect_eq(lap_seen, GENMASK(IB_CM_MRA_LAP_RCVD, IB_CM_LAP_UNINIT));
}

/* The fabric warns if a posted buffer is freed or changed, or its handle goes. */
TEST(destroy_with_a_stuck_send_queue)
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
	expect_call(ib_send_cm_mra(id, MRA_CODE, NULL, 0), -EINVAL);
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

TEST(removal_under_ids)
{
	reach_every_state();
	unplug(FABRIC_A);
	for_each_end(end) {
		if (end->id)
			expect_every_send_to_fail(end);
		destroy(end);
	}
}

TEST(removal_with_a_stuck_send_queue)
{
	fabric_withhold_completions(A1, true);
	reach_every_state();
	for_each_end(end)
		destroy(end);
	expect_true(atomic_read(&A1->stats.posted));
	unplug(FABRIC_A);
}

TEST(an_adapter_returns_with_its_guid)
{
	struct end *listener = listener_on(B1), *client;
	struct connection *old = establish(client_of(A1, B1), listener);

	unplug(FABRIC_A);
	client = client_of(A1, B1);
	establish(client, listener);
	establish(client_of(B1, A1), listener_on(A1));
	expect_eq(old->passive->id->state, IB_CM_ESTABLISHED);
}

MODULE_DESCRIPTION("The CM under faults, on the software fabric");
MODULE_LICENSE("Dual BSD/GPL");
