// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Wrong calls, failed sends, and ids. */
#include "fake_clock.h"

SUITE(api, with_defaults);

#define UNLESS(states, call) \
	do { if (!cm_state_in(state, states)) expect_call(call, -EINVAL); } while (0)

TEST_EACH(wrong_calls_fail_and_change_nothing, every_live_state)
{
	enum cm_state state = (unsigned long)test->param_value;
	u32 handshake = CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU | CM_OWING_RTU;
	struct connection *c = reach(state);
	struct ib_cm_id *id = c->subject->id, before = *id;
	struct end *model = c->subject == c->active ? c->active : client_of(B1, A1);
	struct ib_qp_attr attr = {};
	int mask;

	expect_state(c->subject, state);
	skip_the_rest();
	UNLESS(CM_IN(IDLE), ib_cm_listen(id, cpu_to_be64(7)));
	UNLESS(CM_IN(IDLE), ib_send_cm_req(id, &model->req));
	UNLESS(CM_IN(IDLE), ib_send_cm_sidr_req(id, &model->sidr_req));
	UNLESS(CM_OWING_REP, ib_send_cm_rep(id, &model->rep));
	UNLESS(CM_OWING_RTU, ib_send_cm_rtu(id, NULL, 0));
	UNLESS(CM_IN(REQ_RCVD) | CM_IN(REP_RCVD) | CM_IN(LAP_RCVD),
	       ib_send_cm_mra(id, MRA_CODE, NULL, 0));
	UNLESS(handshake, ib_send_cm_rej(id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	UNLESS(CM_CONNECTED, ib_send_cm_dreq(id, NULL, 0));
	UNLESS(CM_IN(DREQ_RCVD), ib_send_cm_drep(id, NULL, 0));
	UNLESS(CM_IN(SIDR_REQ_RCVD), ib_send_cm_sidr_rep(id, &model->sidr_rep));
	UNLESS(CM_QUIET, ib_send_cm_lap(id, &model->path, NULL, 0));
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

	expect_bytes(id, &before, sizeof(before));
	expect_silence(0);
}

#define expect_spoilt(member, value, error) ({		\
	typeof(client->member) __good = client->member;	\
							\
	client->member = (value);			\
	expect_call(send_req(client), error);		\
	client->member = __good;			\
})

/* Stock warns, and refuses the id for ever. */
TEST(a_wrong_req_leaves_the_id_usable)
{
	struct end *client = client_of(A1, B1);

	expect_spoilt(req.primary_path, NULL, -EINVAL);
	expect_spoilt(req.qp_type, IB_QPT_UD, -EINVAL);
	expect_spoilt(path.sgid, *gid_of(C1), -EINVAL);
	expect_spoilt(path.pkey, cpu_to_be16(0x8077), -ENOENT);
	client->req.private_data = kit_alloc(U8_MAX);
	expect_spoilt(req.private_data_len, IB_CM_REQ_PRIVATE_DATA_SIZE + 1, -EINVAL);
	add_alternate(client, A2, B2);
	expect_spoilt(alternate.mtu, IB_MTU_256, -EINVAL);
	expect_spoilt(alternate.sgid, *gid_of(C1), -EINVAL);
	client->sidr_req.path = NULL;
	expect_call(send_sidr_req(client), -EINVAL);

	expect_quiet();
	establish(client, listener_on(B1));
}

TEST(a_port_may_have_no_cm)
{
	struct end *listener = listener_on(B1);
	struct fabric_adapter_config config;

	fabric_standard_config(FABRIC_A, &config);
	fake.plain_ports = BIT(1) | BIT(2);
	expect_true(IS_ERR(fabric_add_adapter(&config)));

	fake.plain_ports = BIT(1);
	plug(FABRIC_A, &config);
	expect_call(ib_send_cm_req(new_end(A1)->id, &client_of(A1, B1)->req), -EINVAL);
	establish(client_of(A2, B2), listener);
}

TEST(too_much_private_data_is_refused)
{
	struct ib_cm_id *id = reach(CM_REP_RCVD)->active->id;
	u8 data[U8_MAX] = {};

	expect_call(ib_send_cm_mra(id, 1, data, IB_CM_MRA_PRIVATE_DATA_SIZE + 1), -EINVAL);
	expect_call(ib_send_cm_rej(id, 1, data, IB_CM_REJ_ARI_LENGTH + 1, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_rtu(id, data, IB_CM_RTU_PRIVATE_DATA_SIZE + 1), -EINVAL);
	must(ib_send_cm_rtu(id, NULL, U8_MAX));
	expect_call(ib_send_cm_dreq(id, data, IB_CM_DREQ_PRIVATE_DATA_SIZE + 1), -EINVAL);
	must(ib_send_cm_dreq(id, data, IB_CM_DREQ_PRIVATE_DATA_SIZE));
	allow_leftovers();
}

TEST(a_failed_rtu_changes_nothing_but_a_rej_does)
{
	struct end *client = reach(CM_REP_RCVD)->active;

	fake.post_error = -EIO;
	expect_call(ib_send_cm_rtu(client->id, NULL, 0), -EIO);
	expect_state(client, CM_REP_RCVD);
	expect_call(ib_send_cm_rej(client->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0), -EIO);
	expect_state(client, CM_IDLE);
	expect_call(send_req(client), -EIO);
	expect_state(client, CM_IDLE);
}

TEST(a_failed_drep_ends_in_timewait)
{
	struct end *server = reach(CM_DREQ_RCVD)->passive;

	fake.post_error = -EIO;
	expect_call(ib_send_cm_drep(server->id, NULL, 0), -EIO);
	expect_event_within(server, IB_CM_TIMEWAIT_EXIT, TIMEWAIT_MS);
}

TEST(a_dreq_with_no_device_ends_in_timewait)
{
	struct end *client = reach(CM_ESTABLISHED)->active;

	unplug(FABRIC_A);
	expect_call(ib_send_cm_dreq(client->id, NULL, 0), -EINVAL);
	expect_state(client, CM_TIMEWAIT);
	expect_event_within(client, IB_CM_TIMEWAIT_EXIT, TIMEWAIT_MS);
}

TEST(every_number_has_a_reject_message)
{
	for (int reason = -2; reason < 300; reason++)
		expect_true(*ibcm_reject_msg(reason));
	expect_text(ibcm_reject_msg(IB_CM_REJ_STALE_CONN), "stale connection");
	expect_text(ibcm_reject_msg(INT_MIN), "unknown reason");
}

TEST(consecutive_ids_are_unrelated)
{
	u32 varied = 0, flipped = 0, last = be32_to_cpu(new_end(A1)->id->local_id);

	for (int i = 0; i < 256; i++) {
		struct end *end = new_end(A1);
		u32 number = be32_to_cpu(end->id->local_id);

		destroy(end);
		expect_true(number && number != last);
		varied |= number ^ last;
		flipped += hweight32(number ^ last);
		last = number;
	}
	expect_eq(varied, U32_MAX);
	/* Half the bits, give or take eleven standard deviations */
	expect_true(flipped > 256 * 14 && flipped < 256 * 18);
}
