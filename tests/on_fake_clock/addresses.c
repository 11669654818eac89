// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the CM holds of the host's, and for how long. */
#include "fake_clock.h"

SUITE(addresses, with_defaults);

TEST(destroy_posts_its_dreq_and_lets_go)
{
	struct connection *c = reach_on_roce(CM_ESTABLISHED);

	hold(NULL, MSG_DREQ);
	destroy(c->passive);
	expect_eq(counter(EB1, "cm_tx_msgs/dreq"), 1);
	destroy(c->active);
	expect_packet(EA1, MSG_DREQ);
	c->dreq = expect_packet(EB1, MSG_DREQ);

	/* Both are closing. */
	expect_true(!fake.gid_refs && !fake.handles);
	expect_repeat_within(c->dreq, SOON_MS);
	expect_true(!fake.gid_refs && !fake.handles);
}

TEST(destroy_posts_what_an_interrupt_left_to_the_worker)
{
	struct connection *c = reach(CM_REP_RCVD);
	int ret;

	hold(A1, MSG_ANY);
	scoped_guard(irq)
		ret = ib_send_cm_rtu(c->active->id, NULL, 0);
	must(ret);
	destroy(c->active);
	expect_eq(counter(A1, "cm_tx_msgs/dreq"), 1);
	expect_eq(message_of(expect_packet(A1, MSG_ANY)), MSG_RTU);
	expect_packet(A1, MSG_DREQ);
}

static void expect_a_handle_each_way(struct fabric_port *from, struct fabric_port *to)
{
	struct connection *c = establish(client_of(from, to), listener_on(to));

	disconnect(c, c->active);
	establish(client_of(from, to), c->listener);
	expect_eq(xchg(&fake.handles_made, 0), 2);
	pass_ms(CM_HANDLE_SHARE_MS);
	expect_eq(fake.handles, 0);
}

TEST(a_handle_serves_a_peers_exchanges_and_then_goes)
{
	expect_a_handle_each_way(A1, B1);
	expect_a_handle_each_way(EA1, EB1);
}

TEST(a_handle_does_not_outlive_a_change_of_its_port_or_neighbour)
{
	struct connection *c = reach_on_roce(CM_REP_RCVD);

	cm_handles_outdate();
	complete_handshake(c);
	expect_eq(fake.handles_made, 3);
}

TEST(a_shared_handle_makes_room_for_a_message)
{
	A1->device->attrs.max_ah = 1;
	intercept(client_of(A1, B1));
	intercept(client_of(A1, B2));
}

TEST(a_connection_speaks_again_when_our_address_is_back)
{
	struct connection *c = reach_on_roce(CM_ESTABLISHED);

	fake_take_addresses(true);
	destroy(c->active);
	expect_silence(2 * REQ_MS);
	expect_true(counter(EA1, "cm_drops/no_local_address"));

	fake_take_addresses(false);
	hold(EA1, MSG_DREQ);
	expect_within(REQ_MS, counter(EA1, "cm_tx_msgs/dreq"));
	/* A packet for a connection needs no GID entry. */
	fake_take_addresses(true);
	deliver(expect_packet(EA1, MSG_DREQ));
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

TEST(a_sidr_id_keeps_no_gid_entry_after_its_answer)
{
	struct connection *c = reach_on_roce(CM_SIDR_REQ_RCVD);

	destroy(c->passive);
	expect_packet(EB1, MSG_SIDR_REP);
	expect_eq(expect_event(c->active, IB_CM_SIDR_REP_RECEIVED)->sgid_index, 0);
	pass_ms(CM_HANDLE_SHARE_MS);
	expect_eq(fake.gid_refs, 0);
}
