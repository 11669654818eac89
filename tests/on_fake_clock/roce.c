// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What soft-RoCE cannot show: RoCE v1, and the habits of other drivers. */
#include <rdma/ib_cache.h>

#include "timeline.h"

static void expect_mac_in_qp(struct end *end, int host)
{
	const u8 mac[] = { 0x02, 0x02, 0xc9, 0x00, 0x10, SIM_LID(host, 1) };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	OK(ib_cm_init_qp_attr(end->id, &attr, &mask));
	SAME(attr.ah_attr.roce.dmac, mac, sizeof(mac));
}

static void a_link_local_gid_holds_its_mac(struct kunit *test)
{
	move_to_roce();
	reach(CM_ESTABLISHED);
	EQ(server.events[0].paths[0].rec_type, SA_PATH_REC_TYPE_ROCE_V1);
	expect_mac_in_qp(&client, SERVER_HOST);
	expect_mac_in_qp(&server, CLIENT_HOST);
}

static void a_path_must_suit_its_port(struct kunit *test)
{
	struct sa_path_rec infiniband = primary_path;

	move_to_roce();
	req_param.primary_path = &infiniband;
	req_param.ppath_sgid_attr = rdma_get_gid_attr(sim.hosts[CLIENT_HOST], 1, 0);
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	rdma_put_gid_attr(req_param.ppath_sgid_attr);
	NOTHING_SENT();
}

static void a_partition_that_the_port_lacks_is_rejected(struct kunit *test)
{
	move_to_roce();
	reach(CM_REQ_SENT);
	SENT(REQ);
	/* The header's P_Key has left the table since the adapter checked it. */
	packet.pkey_index = 7;
	CM_SET(REQ_PARTITION_KEY, &packet.msg, 0x8077);
	deliver(&packet);
	SENT(REJ);
	REFUSALS(SERVER_HOST, PKEY_MISSING, 1);
	TRUE(!server.id);
}

static void with_no_route_an_adapter_tries_the_paths_mac(struct kunit *test)
{
	u8 mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 0x77 };

	move_to_roce();
	/* This GID is not link-local, and the guest has no route to it. */
	primary_path.dgid.raw[0] = 0x20;
	sa_path_set_dmac(&primary_path, mac);
	OK(ib_send_cm_req(client.id, &req_param));
	SENT(REQ);
	EQ(packet.dlid, mac[ETH_ALEN - 1]);

	/* rxe would stop for good. */
	first_port(CLIENT_HOST)->rxe = true;
	SILENT_FOR(2 * REQ_MS);
	TRUE(count_refusals(CLIENT_HOST, CM_REASON_NO_ROUTE));
}

static void an_adapter_may_not_count_the_grh(struct kunit *test)
{
	move_to_roce();
	reach(CM_REQ_SENT);
	SENT(REQ);
	packet.missing_bytes = sizeof(struct ib_grh);
	first_port(SERVER_HOST)->rxe = true;
	deliver(&packet);
	REFUSALS(SERVER_HOST, SHORT_PACKET, 1);
	first_port(SERVER_HOST)->rxe = false;
	deliver(&packet);
	EVENT(server, REQ_RECEIVED);
	packet.missing_bytes = sizeof(struct iphdr);
	deliver(&packet);
	REFUSALS(SERVER_HOST, LENGTH, 2);
	packet.missing_bytes = sizeof(struct ib_grh) + 1;
	deliver(&packet);
	REFUSALS(SERVER_HOST, SHORT_PACKET, 2);

	reset_stage_on(false);
	reach(CM_REQ_SENT);
	SENT(REQ);
	packet.missing_bytes = sizeof(struct ib_grh);
	deliver(&packet);
	REFUSALS(SERVER_HOST, SHORT_PACKET, 1);
}

static struct kunit_case roce_cases[] = {
	KUNIT_CASE(a_link_local_gid_holds_its_mac),
	KUNIT_CASE(a_path_must_suit_its_port),
	KUNIT_CASE(a_partition_that_the_port_lacks_is_rejected),
	KUNIT_CASE(with_no_route_an_adapter_tries_the_paths_mac),
	KUNIT_CASE(an_adapter_may_not_count_the_grh),
	{}
};

TIMELINE_SUITE("cm_roce", roce_cases);
