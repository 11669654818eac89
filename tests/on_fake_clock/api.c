// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Wrong calls, failed sends, and QP attributes. */
#include "timeline.h"

#define UNLESS(states, call) \
	do { if (!cm_state_in(state, states)) EQ(call, -EINVAL); } while (0)

static void wrong_calls_fail_and_change_nothing(struct kunit *test)
{
	enum cm_state state = (unsigned long)test->param_value;
	u32 handshake = CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU | CM_OWING_RTU;
	struct end *end = reach(state);
	struct ib_cm_id *id = end->id, before = *id;
	struct ib_qp_attr attr = {};
	int mask;

	while (next_packet())
		;
	UNLESS(CM_IN(IDLE), ib_cm_listen(id, cpu_to_be64(7)));
	UNLESS(CM_IN(IDLE), ib_send_cm_req(id, &req_param));
	UNLESS(CM_IN(IDLE), ib_send_cm_sidr_req(id, &sidr_req_param));
	UNLESS(CM_OWING_REP, ib_send_cm_rep(id, &rep_param));
	UNLESS(CM_OWING_RTU, ib_send_cm_rtu(id, NULL, 0));
	UNLESS(CM_IN(REQ_RCVD) | CM_IN(REP_RCVD) | CM_IN(LAP_RCVD),
	       ib_send_cm_mra(id, MRA_CODE, NULL, 0));
	UNLESS(handshake, ib_send_cm_rej(id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	UNLESS(CM_CONNECTED, ib_send_cm_dreq(id, NULL, 0));
	UNLESS(CM_IN(DREQ_RCVD), ib_send_cm_drep(id, NULL, 0));
	UNLESS(CM_IN(SIDR_REQ_RCVD), ib_send_cm_sidr_rep(id, &sidr_rep_param));
	UNLESS(CM_QUIET, ib_send_cm_lap(id, &alternate_path, NULL, 0));
	UNLESS(CM_OWING_APR, ib_send_cm_apr(id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	UNLESS(CM_AWAITING_RTU | CM_CONNECTED, ib_cm_notify(id, IB_EVENT_COMM_EST));
	UNLESS(CM_IN(LAP_IDLE), ib_cm_notify(id, IB_EVENT_PATH_MIG));
	UNLESS(0, ib_cm_notify(id, IB_EVENT_QP_FATAL));
	UNLESS(0, ib_cm_init_qp_attr(id, &attr, &mask));
	attr.qp_state = IB_QPS_INIT;
	UNLESS(handshake | CM_CONNECTED, ib_cm_init_qp_attr(id, &attr, &mask));
	attr.qp_state = IB_QPS_RTR;
	UNLESS((handshake & ~CM_AWAITING_REP) | CM_CONNECTED,
	       ib_cm_init_qp_attr(id, &attr, &mask));

	SAME(id, &before, sizeof(before));
	NOTHING_SENT();
	QUIET(*end);
}

static void a_wrong_req_leaves_the_id_usable(struct kunit *test)
{
	struct ib_cm_req_param good = req_param;
	u8 data[IB_CM_REQ_PRIVATE_DATA_SIZE + 1] = {};

	req_param.primary_path = NULL;
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	req_param = good;
	req_param.qp_type = IB_QPT_UD;
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	req_param = good;
	req_param.private_data = data;
	req_param.private_data_len = sizeof(data);
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	req_param = good;
	req_param.alternate_path = &alternate_path;
	alternate_path.mtu = IB_MTU_256;
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	alternate_path = make_path(THIRD_HOST, SERVER_HOST, 2);
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	req_param.primary_path = &alternate_path;
	req_param.alternate_path = NULL;
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	alternate_path = primary_path;
	alternate_path.pkey = cpu_to_be16(0x8077);
	EQ(ib_send_cm_req(client.id, &req_param), -ENOENT);
	sidr_req_param.path = NULL;
	EQ(ib_send_cm_sidr_req(client.id, &sidr_req_param), -EINVAL);

	NOTHING_SENT();
	req_param = good;
	reach(CM_ESTABLISHED);
}

static void a_port_may_have_no_cm(struct kunit *test)
{
	destroy(&client);
	sim_remove_host(CLIENT_HOST);
	sim.plain_ports = BIT(1) | BIT(2);
	sim_add_host(CLIENT_HOST);
	TRUE(!sim.hosts[CLIENT_HOST]);

	sim.plain_ports = BIT(1);
	sim_add_host(CLIENT_HOST);
	create(&client, CLIENT_HOST);
	EQ(ib_send_cm_req(client.id, &req_param), -EINVAL);
	req_param.primary_path = &alternate_path;
	reach(CM_ESTABLISHED);
}

static void too_much_private_data_is_refused(struct kunit *test)
{
	u8 data[U8_MAX] = {};

	reach(CM_REP_RCVD);
	EQ(ib_send_cm_mra(client.id, 1, data, IB_CM_MRA_PRIVATE_DATA_SIZE + 1), -EINVAL);
	EQ(ib_send_cm_rej(client.id, 1, data, IB_CM_REJ_ARI_LENGTH + 1, NULL, 0), -EINVAL);
	EQ(ib_send_cm_rtu(client.id, data, IB_CM_RTU_PRIVATE_DATA_SIZE + 1), -EINVAL);
	OK(ib_send_cm_rtu(client.id, NULL, U8_MAX));
	EQ(ib_send_cm_dreq(client.id, data, IB_CM_DREQ_PRIVATE_DATA_SIZE + 1), -EINVAL);
	EQ(ib_send_cm_lap(client.id, &alternate_path, data, U8_MAX), -EINVAL);
	EQ(ib_send_cm_lap(client.id, NULL, NULL, 0), -EINVAL);
	STATE(client, ESTABLISHED);
	OK(ib_send_cm_dreq(client.id, data, IB_CM_DREQ_PRIVATE_DATA_SIZE));
}

static void a_failed_rtu_changes_nothing_but_a_rej_does(struct kunit *test)
{
	reach(CM_REP_RCVD);
	sim.post_error = -EIO;
	EQ(ib_send_cm_rtu(client.id, NULL, 0), -EIO);
	STATE(client, REP_RCVD);
	EQ(ib_send_cm_rej(client.id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0), -EIO);
	STATE(client, IDLE);
	EQ(ib_send_cm_req(client.id, &req_param), -EIO);
	STATE(client, IDLE);
}

static void a_failed_dreq_or_drep_ends_in_timewait(struct kunit *test)
{
	reach(CM_ESTABLISHED);
	OK(ib_send_cm_dreq(server.id, NULL, 0));
	DELIVER(DREQ);
	EVENT(client, DREQ_RECEIVED);
	sim.post_error = -EIO;
	EQ(ib_send_cm_drep(client.id, NULL, 0), -EIO);
	EVENT_WITHIN(TIMEWAIT_MS, client, TIMEWAIT_EXIT);

	reset_stage();
	reach(CM_ESTABLISHED);
	sim_remove_host(CLIENT_HOST);
	EQ(ib_send_cm_dreq(client.id, NULL, 0), -EINVAL);
	STATE(client, TIMEWAIT);
	EVENT_WITHIN(TIMEWAIT_MS, client, TIMEWAIT_EXIT);
}

static struct ib_qp_attr attr;

static int qp_mask(struct end *end, enum ib_qp_state state)
{
	int mask = -1;

	memset(&attr, 0x5a, sizeof(attr));
	attr.qp_state = state;
	OK(ib_cm_init_qp_attr(end->id, &attr, &mask));
	return mask;
}

static void qp_attributes_of_a_reliable_connection(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	EQ(qp_mask(&server, IB_QPS_INIT), 0x39);
	EQ(attr.qp_access_flags, IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ |
				 IB_ACCESS_REMOTE_ATOMIC);
	EQ(attr.port_num, 1);
	EQ(attr.pkey_index, 0);
	EQ(qp_mask(&server, IB_QPS_RTR), 0x129181);
	EQ(rdma_ah_get_dlid(&attr.ah_attr), SIM_LID(CLIENT_HOST, 1));
	EQ(attr.dest_qp_num, CLIENT_QPN);
	EQ(attr.path_mtu, IB_MTU_2048);
	EQ(attr.rq_psn, 0);
	EQ(attr.max_dest_rd_atomic, req_param.initiator_depth);
	EQ(attr.min_rnr_timer, 0);
	EQ(qp_mask(&server, IB_QPS_RTS), 0x12e01);
	EQ(attr.sq_psn, CLIENT_PSN);
	EQ(attr.retry_cnt, req_param.retry_count);
	EQ(attr.rnr_retry, req_param.rnr_retry_count);
	EQ(attr.timeout, 17);

	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	qp_mask(&server, IB_QPS_RTR);
	EQ(attr.rq_psn, SERVER_PSN);
	EQ(attr.max_dest_rd_atomic, rep_param.responder_resources);
	qp_mask(&client, IB_QPS_RTR);
	EQ(attr.rq_psn, CLIENT_PSN);
	EQ(attr.dest_qp_num, SERVER_QPN);
	EQ(attr.max_dest_rd_atomic, rep_param.initiator_depth);
	qp_mask(&client, IB_QPS_RTS);
	EQ(attr.sq_psn, SERVER_PSN);
	EQ(attr.rnr_retry, rep_param.rnr_retry_count);
	EQ(attr.max_rd_atomic, rep_param.responder_resources);
}

static void qp_attributes_of_the_other_transports(struct kunit *test)
{
	req_param.qp_type = IB_QPT_UC;
	req_param.responder_resources = 0;
	reach(CM_REQ_SENT);
	qp_mask(&client, IB_QPS_INIT);
	EQ(attr.qp_access_flags, IB_ACCESS_REMOTE_WRITE);
	DELIVER(REQ);
	EQ(qp_mask(&server, IB_QPS_RTR), 0x101181);
	EQ(qp_mask(&server, IB_QPS_RTS), 0x10001);

	reset_stage();
	req_param.qp_type = IB_QPT_XRC_INI;
	reach(CM_REP_RCVD);
	FIELD(REP_LOCAL_QPN, 0);
	EQ(qp_mask(&client, IB_QPS_RTR), 0x101181);
	EQ(attr.dest_qp_num, SERVER_QPN);
	EQ(qp_mask(&client, IB_QPS_RTS), 0x12e01);
	EQ(qp_mask(&server, IB_QPS_RTR), 0x129181);
	EQ(qp_mask(&server, IB_QPS_RTS), 0x10201);
}

static void every_number_has_a_reject_message(struct kunit *test)
{
	int reason;

	for (reason = -2; reason < 300; reason++)
		TRUE(*ibcm_reject_msg(reason));
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(IB_CM_REJ_STALE_CONN), "stale connection");
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(INT_MIN), "unknown reason");
}

static void consecutive_ids_are_unrelated(struct kunit *test)
{
	unsigned int flipped = 0, i;
	u32 varied = 0, last;

	for (i = 0; i < 256; i++) {
		last = number_of(&client);
		destroy(&client);
		create(&client, CLIENT_HOST);
		TRUE(number_of(&client) && number_of(&client) != last);
		varied |= number_of(&client) ^ last;
		flipped += hweight32(number_of(&client) ^ last);
	}
	EQ(varied, U32_MAX);
	/* Half the bits, give or take eleven standard deviations */
	TRUE(flipped > 256 * 14 && flipped < 256 * 18);
}

static struct kunit_case api_cases[] = {
	KUNIT_CASE_PARAM(wrong_calls_fail_and_change_nothing, every_live_state),
	KUNIT_CASE(a_wrong_req_leaves_the_id_usable),
	KUNIT_CASE(a_port_may_have_no_cm),
	KUNIT_CASE(too_much_private_data_is_refused),
	KUNIT_CASE(a_failed_rtu_changes_nothing_but_a_rej_does),
	KUNIT_CASE(a_failed_dreq_or_drep_ends_in_timewait),
	KUNIT_CASE(qp_attributes_of_a_reliable_connection),
	KUNIT_CASE(qp_attributes_of_the_other_transports),
	KUNIT_CASE(every_number_has_a_reject_message),
	KUNIT_CASE(consecutive_ids_are_unrelated),
	{}
};

TIMELINE_SUITE("cm_api", api_cases);
