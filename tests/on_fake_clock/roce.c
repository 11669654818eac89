// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What soft-RoCE cannot show: RoCE v1, and the habits of other drivers. */
#include <rdma/ib_cache.h>

#include "fake_clock.h"

SUITE(roce, with_defaults);

TEST(a_link_local_gid_holds_its_mac)
{
	struct connection *c = reach_on_roce(CM_ESTABLISHED);

	expect_eq(c->request->param.req_rcvd.primary_path->rec_type, SA_PATH_REC_TYPE_ROCE_V1);
	expect_bytes(qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr.roce.dmac,
		     "\x00\xfa\xb0\x00\x08\x01", ETH_ALEN);
	expect_bytes(qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr.roce.dmac,
		     "\x00\xfa\xb0\x00\x07\x01", ETH_ALEN);
}

TEST(a_path_must_suit_its_port)
{
	struct end *client = client_of(EA1, EB1);

	client->path.rec_type = SA_PATH_REC_TYPE_IB;
	client->req.ppath_sgid_attr = rdma_get_gid_attr(EA1->device, 1, 0);
	expect_call(send_req(client), -EINVAL);
}

TEST(a_partition_that_the_port_lacks_is_rejected)
{
	struct fabric_packet *req = intercept(client_of(EA1, EB1));

	listener_on(EB1);
	hold(EB1, MSG_REJ);
	req->pkey = 0x8077;
	set_field(req, REQ_PKEY, 0x8077);
	deliver(req);
	expect_packet(EB1, MSG_REJ);
	expect_counter(EB1, "cm_rejects/pkey_missing", 1);
}

TEST(with_no_route_an_adapter_tries_the_paths_mac)
{
	struct end *client = client_of(EA1, EB1);
	u8 mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 0x77 };

	/* This GID is not link-local, and the guest has no route to it. */
	client->path.dgid.raw[0] = 0x20;
	sa_path_set_dmac(&client->path, mac);
	expect_bytes(ask(client)->dmac, mac, ETH_ALEN);

	/* rxe would stop for good. */
	cm_port_of(EA1)->rxe = true;
	expect_silence(2 * REQ_MS);
	expect_true(counter(EA1, "cm_drops/no_route"));
}

static void deliver_short(struct fabric_packet *req, int missing_bytes)
{
	req->length = IB_MGMT_MAD_SIZE - missing_bytes;
	deliver(req);
}

TEST(an_adapter_may_not_count_the_grh)
{
	struct fabric_packet *req = intercept(client_of(EA1, EB1));
	struct end *listener = listener_on(EB1);

	cm_port_of(EB1)->rxe = true;
	deliver_short(req, sizeof(struct ib_grh));
	expect_counter(EB1, "cm_drops/short_packet", 1);
	cm_port_of(EB1)->rxe = false;
	deliver_short(req, sizeof(struct ib_grh));
	expect_event(listener, IB_CM_REQ_RECEIVED);
	deliver_short(req, sizeof(struct iphdr));
	expect_counter(EB1, "cm_oddities/length", 2);
	deliver_short(req, sizeof(struct ib_grh) + 1);
	expect_counter(EB1, "cm_drops/short_packet", 2);

	deliver_short(intercept(client_of(A1, B1)), sizeof(struct ib_grh));
	expect_counter(B1, "cm_drops/short_packet", 1);
}
