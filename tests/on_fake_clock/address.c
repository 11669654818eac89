// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the CM holds of the host's, and for how long. */
#include "timeline.h"

static void destroy_posts_its_dreq_and_lets_go(struct kunit *test)
{
	move_to_roce();
	reach(CM_ESTABLISHED);
	destroy(&server);
	EQ(count_messages(SERVER_HOST, CM_TX_MSGS, CM_MSG_DREQ), 1);
	destroy(&client);
	sim_settle();

	/* Both are closing. */
	EQ(sim.gid_refs, 0);
	EQ(sim.handles, 0);
	LOSE(DREQ);
	LOSE(DREQ);
	SENT_WITHIN(SOON_MS, DREQ);
	EQ(sim.gid_refs, 0);
	EQ(sim.handles, 0);
}

static void destroy_posts_what_an_interrupt_left_to_the_worker(struct kunit *test)
{
	int ret;

	reach(CM_REP_RCVD);
	local_irq_disable();
	ret = ib_send_cm_rtu(client.id, NULL, 0);
	local_irq_enable();
	OK(ret);
	destroy(&client);
	EQ(count_messages(CLIENT_HOST, CM_TX_MSGS, CM_MSG_DREQ), 1);
	SENT(RTU);
	SENT(DREQ);
}

static void a_handle_serves_an_exchange_and_then_goes(struct kunit *test)
{
	move_to_roce();
	reach(CM_ESTABLISHED);
	EQ(sim.handles_made, 2);
	sim_pass(CM_HANDLE_SHARE_MS);
	EQ(sim.handles, 0);
}

static void a_handle_does_not_outlive_a_change_of_its_port_or_neighbour(struct kunit *test)
{
	move_to_roce();
	reach(CM_REP_RCVD);
	cm_handles_outdate();
	OK(ib_send_cm_rtu(client.id, NULL, 0));
	EQ(sim.handles_made, 3);
}

static void a_shared_handle_makes_room_for_a_message(struct kunit *test)
{
	struct sa_path_rec path = make_path(CLIENT_HOST, THIRD_HOST, 1);

	sim.hosts[CLIENT_HOST]->attrs.max_ah = 1;
	reach(CM_REQ_SENT);
	SENT(REQ);
	destroy(&third);
	create(&third, CLIENT_HOST);
	req_param.primary_path = &path;
	OK(ib_send_cm_req(third.id, &req_param));
	SENT(REQ);
}

static void a_connection_speaks_again_when_our_address_is_back(struct kunit *test)
{
	move_to_roce();
	reach(CM_ESTABLISHED);
	sim.addresses_gone = true;
	destroy(&client);
	SILENT_FOR(2 * REQ_MS);
	TRUE(count_refusals(CLIENT_HOST, CM_REASON_NO_LOCAL_ADDRESS));

	sim.addresses_gone = false;
	SENT_WITHIN(REQ_MS, DREQ);
	/* A packet for a connection needs no GID entry. */
	sim.addresses_gone = true;
	deliver(&packet);
	EVENT(server, DREQ_RECEIVED);
}

static struct kunit_case address_cases[] = {
	KUNIT_CASE(destroy_posts_its_dreq_and_lets_go),
	KUNIT_CASE(destroy_posts_what_an_interrupt_left_to_the_worker),
	KUNIT_CASE(a_handle_serves_an_exchange_and_then_goes),
	KUNIT_CASE(a_handle_does_not_outlive_a_change_of_its_port_or_neighbour),
	KUNIT_CASE(a_shared_handle_makes_room_for_a_message),
	KUNIT_CASE(a_connection_speaks_again_when_our_address_is_back),
	{}
};

TIMELINE_SUITE("cm_address", address_cases);
