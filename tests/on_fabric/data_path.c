// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* QPs that are given the CM's attributes carry data; and with one of those wrong, do not. */

#include "queue_pair.h"

SUITE_WITH(data_path, begin_with_qps, end_with_qps);

TEST(in_a_partition_and_with_path_bits)
{
	struct end *active = client_in(FABRIC_BLUE, A2, B1);

	sa_path_set_slid(&active->path, lid_of(A2) + 1);
	sa_path_set_dlid(&active->path, lid_of(B1) + 2);
	connect_qps(active, B1);
	expect_data_both_ways();
}

TEST(with_a_grh_between_second_gids)
{
	struct end *active = client_of(A1, B1);

	active->path.hop_limit = 1;
	active->path.sgid = A1->config.gids[1];
	active->path.dgid = B1->config.gids[1];
	connect_qps(active, B1);
	expect_data_both_ways();
}

TEST(across_the_router)
{
	connect_qps(client_in(FABRIC_BLUE, A1, D2), D2);
	expect_data_both_ways();
}

TEST(data_overtakes_the_rtu)
{
	struct connection *c = connect_up_to_the_rtu(client_of(A1, B1), B1);

	expect_eq(send_data(&client, &server), IB_WC_SUCCESS);
	expect_event(c->passive, IB_CM_USER_ESTABLISHED);
	must(move_to(&server, IB_QPS_RTS));
	expect_data_both_ways();
}

TEST(after_a_migration_to_the_alternate_path_of_the_req)
{
	struct end *active = client_in(FABRIC_BLUE, A1, B1);
	struct connection *c;

	add_alternate(active, A2, B2);
	c = connect_qps(active, B1);
	expect_data_both_ways();
	expect_migration(c, A2, B2);
	disconnect(c, c->active);
}

TEST(with_no_alternate_path_the_retries_run_out)
{
	connect_qps(client_of(A1, B1), B1);
	fabric_set_active(B1, false);
	expect_eq(send_data(&client, &server), IB_WC_RETRY_EXC_ERR);
}

TEST(states_come_in_order)
{
	struct end *active = client_of(A1, B1);

	open_queue_pair(&client, active);
	advance(request(active, listener_on(B1)), CM_REP_RCVD);
	expect_call(move_to(&client, IB_QPS_RTR), -EINVAL);
	must(move_to(&client, IB_QPS_INIT));
	expect_call(move_to(&client, IB_QPS_RTS), -EINVAL);
	expect_call(ib_post_send(client.qp, &(struct ib_send_wr){ .opcode = IB_WR_SEND }, NULL),
		    -EINVAL);
}

#define SPOILER(name, change) static void name(struct ib_qp_attr *attr) { change; }
SPOILER(lid, attr->ah_attr.ib.dlid++)
SPOILER(path_bits, attr->ah_attr.ib.src_path_bits++)
SPOILER(pkey_index, attr->pkey_index = 0)
SPOILER(qpn, attr->dest_qp_num++)
SPOILER(receive_psn, attr->rq_psn++)
SPOILER(mtu, attr->path_mtu--)
SPOILER(no_grh, attr->ah_attr.ah_flags = 0)
SPOILER(gid_index, attr->ah_attr.grh.sgid_index = 1; attr->ah_attr.grh.sgid_attr = NULL)
SPOILER(read_depth, attr->max_dest_rd_atomic = 1)
SPOILER(access, attr->qp_access_flags = 0)

static const struct mistake {
	const char *name;
	void (*spoil)(struct ib_qp_attr *attr);
	enum ib_wc_status status;
} mistakes[] = {
#define MISTAKE(spoiler, status) { #spoiler, spoiler, IB_WC_##status }
	{ "none", NULL, IB_WC_SUCCESS },
	MISTAKE(lid, RETRY_EXC_ERR), MISTAKE(path_bits, RETRY_EXC_ERR),
	MISTAKE(pkey_index, RETRY_EXC_ERR), MISTAKE(qpn, RETRY_EXC_ERR),
	MISTAKE(receive_psn, RETRY_EXC_ERR), MISTAKE(mtu, REM_INV_REQ_ERR),
	MISTAKE(no_grh, RETRY_EXC_ERR), MISTAKE(gid_index, RETRY_EXC_ERR),
	MISTAKE(read_depth, REM_INV_REQ_ERR), MISTAKE(access, REM_ACCESS_ERR),
};

KUNIT_ARRAY_PARAM_DESC(mistakes, mistakes, name);

TEST_EACH(one_wrong_value_at_the_server_fails_a_read, mistakes_gen_params)
{
	const struct mistake *mistake = test->param_value;
	struct end *active = client_in(FABRIC_BLUE, A1, B1);

	active->path.hop_limit = 1;
	server.spoil = mistake->spoil;
	connect_qps(active, B1);
	expect_eq(rdma(&client, &server, IB_WR_RDMA_READ), mistake->status);
}

MODULE_DESCRIPTION("Timelines in which QPs carry data");
MODULE_LICENSE("Dual BSD/GPL");
