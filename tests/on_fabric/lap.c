// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading a new alternate path with LAP and APR, and failing over to it. */

#include <rdma/ib_cm_ext.h>

#include "scenarios.h"

static struct connection *connect_in_blue(void)
{
	return establish(client_in(FABRIC_BLUE, A1, B1), listener_on(B1));
}

/* Returns the LAP, which leaves by the end's present port. */
static struct fabric_packet *propose(struct end *end, struct fabric_port *from,
				     struct fabric_port *to)
{
	end->alternate = scene_path(from, to);
	must(ib_send_cm_lap(end->id, &end->alternate, NULL, 0));
	return expect_packet(end->port, MSG_LAP);
}

static struct fabric_packet *answer(struct end *end, enum ib_cm_apr_status status)
{
	must(ib_send_cm_apr(end->id, status, NULL, 0, NULL, 0));
	return expect_packet(end->port, MSG_APR);
}

#define expect_apr(end, status) \
	expect_eq(expect_event(end, IB_CM_APR_RECEIVED)->param.apr_rcvd.ap_status, status)

static void load_path(struct end *asker, struct end *other,
		      struct fabric_port *from, struct fabric_port *to)
{
	propose(asker, from, to);
	expect_event(other, IB_CM_LAP_RECEIVED);
	answer(other, IB_CM_APR_SUCCESS);
	expect_apr(asker, IB_CM_APR_SUCCESS);
}

static u32 alternate_dlid(struct end *end)
{
	struct qp_setup *qp = qp_setup(end, IB_QPS_RTS);

	expect_eq(qp->mask, IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE);
	expect_eq(qp->attr.path_mig_state, IB_MIG_REARM);
	return dlid_in(&qp->attr.alt_ah_attr);
}

static void lap_and_apr_byte_for_byte(struct kunit *test)
{
	static const u8 lap_after_ids[224] = {
		0, 0, 0, 0, 0x00, 0x0a, 0xbc, 0xc0,		/* QPN, timeout */
		0, 0, 0, 0, 0x01, 0x80, 0x02, 0x80,		/* LIDs */
		0xfe, 0xc0, 0, 0, 0, 0, 0, 1, 0x02, 0xfa, 0xb0, 0, 0, 0, 1, 2,
		0xfe, 0xc0, 0, 0, 0, 0, 0, 1, 0x02, 0xfa, 0xb0, 0, 0, 0, 2, 2,
		0x12, 0x34, 0x50, 0x60, 0x00, 0x10, 0x38, 0xb0,	/* flow, SL */
		'n', 'e', 'w',
	};
	static const u8 apr_after_ids[224] = { 2, 0, 0, 0, 'i', [76] = 'y', 'e', 's' };
	struct connection *c = request(client_in(FABRIC_BLUE, A1, B1), listener_on(B1));
	struct sa_path_rec path = scene_path(A2, B2), *theirs;
	struct fabric_packet *lap, *apr;
	struct ib_qp_attr *attr;
	struct event *event;

	c->passive->rep.qp_num = 0xabc;
	complete_handshake(c);
	must(ib_send_cm_lap(c->active->id, &path, DATA("new")));
	lap = expect_packet(A1, MSG_LAP);
	expect_local(lap, A1, B1);
	expect_eq(lap->pkey, FABRIC_BLUE);
	expect_true(lap->hdr.tid != c->req->hdr.tid);
	expect_bytes(lap->bytes + 24, c->rtu->bytes + 24, 8);
	expect_bytes(lap->bytes + 32, lap_after_ids, sizeof(lap_after_ids));
	expect_eq(c->active->id->lap_state, IB_CM_LAP_SENT);

	event = expect_event(c->passive, IB_CM_LAP_RECEIVED);
	expect_text(event->data, "new");
	theirs = event->param.lap_rcvd.alternate_path;
	expect_eq(path_dlid(theirs), lid_of(A2));
	expect_gid(&theirs->sgid, gid_of(B2));
	expect_eq(be16_to_cpu(theirs->pkey), FABRIC_BLUE);
	expect_eq(theirs->mtu, IB_MTU_2048);

	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_SUCCESS, DATA("i"), DATA("yes")));
	apr = expect_packet(B1, MSG_APR);
	expect_local(apr, B1, A1);
	expect_eq(apr->pkey, FABRIC_BLUE);
	expect_true(apr->hdr.tid == lap->hdr.tid);
	expect_bytes(apr->bytes + 24, c->rep->bytes + 24, 8);
	expect_bytes(apr->bytes + 32, apr_after_ids, sizeof(apr_after_ids));
	event = expect_event(c->active, IB_CM_APR_RECEIVED);
	expect_eq(event->param.apr_rcvd.info_len, 2);
	expect_text(event->param.apr_rcvd.apr_info, "i");
	expect_text(event->data, "yes");

	attr = &qp_setup(c->active, IB_QPS_RTS)->attr;
	expect_eq(dlid_in(&attr->alt_ah_attr), lid_of(B2));
	expect_eq(attr->alt_port_num, 2);
	expect_eq(attr->alt_pkey_index, 3);
	expect_eq(attr->alt_timeout, SCENE_LIFE_TIME + 1);
	attr = &qp_setup(c->passive, IB_QPS_RTS)->attr;
	expect_eq(dlid_in(&attr->alt_ah_attr), lid_of(A2));
	expect_eq(attr->alt_port_num, 2);
	expect_eq(attr->alt_pkey_index, 4);
	expect_eq(attr->alt_timeout, SCENE_LIFE_TIME + 1);
}

static void fail_over_rearm_and_fail_back(struct kunit *test)
{
	struct connection *c = connect_in_blue();

	load_path(c->active, c->passive, A2, B2);
	fabric_set_active(A1, false);
	migrate(c, A2, B2);
	expect_call(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG), -EINVAL);

	fabric_set_active(A1, true);
	load_path(c->passive, c->active, B1, A1);
	expect_eq(alternate_dlid(c->active), lid_of(B1));
	expect_eq(alternate_dlid(c->passive), lid_of(A1));
	fabric_set_active(B2, false);
	migrate(c, A1, B1);

	disconnect(c, c->active);
	expect_local(c->dreq, A1, B1);
	expect_local(c->drep, B1, A1);
	expect_eq(c->drep->pkey, FABRIC_BLUE);
}

static void a_routed_path_is_loaded(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, D1), listener_on(D1));
	struct fabric_packet *lap = propose(c->active, A2, D2);

	expect_field(lap, LAP_SUBNET_LOCAL, 0);
	expect_field(lap, LAP_LOCAL_LID, PERMISSIVE_LID);
	expect_field(lap, LAP_REMOTE_LID, PERMISSIVE_LID);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	answer(c->passive, IB_CM_APR_SUCCESS);
	expect_apr(c->active, IB_CM_APR_SUCCESS);
	expect_eq(alternate_dlid(c->active), FABRIC_ROUTER_LID(1));
	expect_eq(alternate_dlid(c->passive), FABRIC_ROUTER_LID(2));

	migrate(c, A2, D2);
	disconnect(c, c->passive);
	expect_gid(&c->dreq->sgid, gid_of(D2));
	expect_gid(&c->dreq->dgid, gid_of(A2));
}

static void a_refusal_keeps_the_earlier_path(struct kunit *test)
{
	struct connection *c = connect_in_blue();

	load_path(c->active, c->passive, A2, B2);
	propose(c->active, A2, B1);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	answer(c->passive, IB_CM_APR_INVALID_SL);
	expect_apr(c->active, IB_CM_APR_INVALID_SL);
	expect_eq(alternate_dlid(c->active), lid_of(B2));
	expect_eq(qp_setup(c->passive, IB_QPS_RTS)->attr.alt_port_num, 2);
}

static void a_path_outside_the_partition_is_refused(struct kunit *test)
{
	struct connection *c = connect_in_blue();
	struct sa_path_rec path = scene_path(A2, B1);

	fabric_set_pkey(B2, 4, 0);
	propose(c->active, A1, B2);
	expect_field(expect_packet(B1, MSG_APR), APR_STATUS, IB_CM_APR_INVALID_GID);
	expect_apr(c->active, IB_CM_APR_INVALID_GID);

	fabric_set_pkey(A2, 3, 0);
	expect_call(ib_send_cm_lap(c->active->id, &path, NULL, 0), -ENOENT);
	load_path(c->active, c->passive, A1, B1);
}

static void wrong_lap_calls_change_nothing(struct kunit *test)
{
	struct connection *c = request(client_of(A1, B1), listener_on(B1));
	struct ib_cm_id *active = c->active->id, *passive = c->passive->id;
	struct sa_path_rec path = scene_path(A2, B2), foreign = scene_path(B2, A2);
	static const u8 big[255];

	expect_call(ib_send_cm_lap(active, &path, NULL, 0), -EINVAL);
	complete_handshake(c);
	expect_call(ib_send_cm_apr(passive, 0, NULL, 0, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_lap(active, NULL, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_lap(active, &foreign, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_lap(active, &path, big, 169), -EINVAL);

	propose(c->active, A2, B2);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	expect_call(ib_send_cm_lap(active, &path, NULL, 0), -EINVAL);
	expect_call(ib_cm_notify(active, IB_EVENT_PATH_MIG), -EINVAL);
	expect_call(ib_send_cm_apr(passive, 0, big, 73, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_apr(passive, 0, NULL, 0, big, 149), -EINVAL);
	answer(c->passive, IB_CM_APR_SUCCESS);
	expect_apr(c->active, IB_CM_APR_SUCCESS);
}

static void repeats_and_old_answers_raise_no_event(struct kunit *test)
{
	struct connection *c = connect_in_blue();
	struct fabric_packet *lap = propose(c->active, A2, B2), *apr;

	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	deliver(lap);
	expect_counter(B1, "cm_rx_duplicates/lap", 1);
	drop_next(B1, MSG_APR, 1);
	apr = answer(c->passive, IB_CM_APR_SUCCESS);
	deliver(lap);
	expect_repeats(apr, 1);
	expect_apr(c->active, IB_CM_APR_SUCCESS);

	/* The first LAP's success must not pass for the second's. */
	propose(c->active, A2, B1);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	deliver(apr);
	answer(c->passive, IB_CM_APR_REJECT);
	expect_apr(c->active, IB_CM_APR_REJECT);
}

/* Its LAP, to a client that knows of no connection, is never answered. */
static struct end *hurried_server(void)
{
	struct end *client = client_of(A1, B1), *server;

	client->req.local_cm_response_timeout = SHORT_TIMEOUT;
	server = establish_hurried_server(client, listener_on(B1));
	hold(B1, MSG_LAP);
	return server;
}

static void an_unanswered_lap_times_out(struct kunit *test)
{
	struct end *server = hurried_server();
	struct fabric_packet *lap = propose(server, B2, A2);

	expect_eq(expect_event(server, IB_CM_LAP_ERROR)->param.send_status,
		  IB_WC_RESP_TIMEOUT_ERR);
	expect_repeats(lap, server->req.max_cm_retries);
	expect_eq(repeats_of(lap), server->req.max_cm_retries);
	expect_eq(server->id->state, IB_CM_ESTABLISHED);
	expect_call(ib_cm_notify(server->id, IB_EVENT_PATH_MIG), -EINVAL);

	expect_true(propose(server, B2, A2)->hdr.tid != lap->hdr.tid);
	destroy(server);
	scene_allow_leftovers();
}

static void an_mra_makes_a_lap_wait(struct kunit *test)
{
	struct connection *c = connect_in_blue();
	struct fabric_packet *lap = propose(c->active, A2, B2);
	struct event *event;

	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	must(ib_send_cm_mra(c->passive->id, 26, DATA("wait")));
	expect_true(expect_packet(B1, MSG_MRA)->hdr.tid == lap->hdr.tid);
	event = expect_event(c->active, IB_CM_MRA_RECEIVED);
	expect_eq(event->param.mra_rcvd.service_timeout, 26);
	expect_text(event->data, "wait");
	expect_eq(c->active->id->lap_state, IB_CM_MRA_LAP_RCVD);
	answer(c->passive, IB_CM_APR_SUCCESS);
	expect_apr(c->active, IB_CM_APR_SUCCESS);
}

static void an_mra_outlasts_the_laps_own_timer(struct kunit *test)
{
	struct end *server = hurried_server();
	struct fabric_packet *mra = forge(A1, B1, MSG_MRA), *lap;
	struct end *witness = client_of(B1, A1);

	lap = propose(server, B2, A2);
	mra->hdr.tid = lap->hdr.tid;
	set_field(mra, MRA_LOCAL_ID, get_field(lap, LAP_REMOTE_ID));
	set_field(mra, MRA_REMOTE_ID, get_field(lap, LAP_LOCAL_ID));
	set_field(mra, MRA_MESSAGE, ABOUT_OTHER);
	set_field(mra, MRA_TIMEOUT, 26);
	deliver(mra);
	expect_event(server, IB_CM_MRA_RECEIVED);

	/* A request with a longer timer, sent later, runs out first. */
	hold(B1, MSG_SIDR_REQ);
	witness->sidr_req.timeout_ms = 200;
	must(send_sidr_req(witness));
	expect_packet(B1, MSG_SIDR_REQ);
	expect_event(witness, IB_CM_SIDR_REQ_ERROR);
	expect_eq(server->id->lap_state, IB_CM_MRA_LAP_RCVD);
}

static void cross_laps(bool active_arrives_first)
{
	struct connection *c = connect_in_blue();
	struct fabric_packet *of_active, *of_passive;

	hold(NULL, MSG_LAP);
	of_active = propose(c->active, A2, B2);
	of_passive = propose(c->passive, B1, A2);
	if (active_arrives_first) {
		deliver(of_active);
		expect_counter(B1, "cm_drops/crossed", 1);
	}
	deliver(of_passive);
	expect_field(expect_packet(A1, MSG_APR), APR_STATUS, IB_CM_APR_REJECT);
	expect_apr(c->passive, IB_CM_APR_REJECT);

	deliver(of_active);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	answer(c->passive, IB_CM_APR_SUCCESS);
	expect_apr(c->active, IB_CM_APR_SUCCESS);
	expect_eq(alternate_dlid(c->active), lid_of(B2));
	expect_eq(qp_setup(c->passive, IB_QPS_RTS)->attr.alt_port_num, 2);

	/* A copy of the refused LAP must not come back as a new one. */
	deliver(of_passive);
	expect_counter(A1, "cm_rx_msgs/lap", 2);
}

static void crossed_laps_active_first(struct kunit *test)
{
	cross_laps(true);
}

static void crossed_laps_passive_first(struct kunit *test)
{
	cross_laps(false);
}

static void a_dreq_ends_a_lap(struct kunit *test)
{
	struct connection *c = connect_in_blue();

	propose(c->active, A2, B2);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	disconnect(c, c->passive);
	expect_call(ib_send_cm_apr(c->passive->id, 0, NULL, 0, NULL, 0), -EINVAL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(lap_and_apr_byte_for_byte),
	KUNIT_CASE(fail_over_rearm_and_fail_back),
	KUNIT_CASE(a_routed_path_is_loaded),
	KUNIT_CASE(a_refusal_keeps_the_earlier_path),
	KUNIT_CASE(a_path_outside_the_partition_is_refused),
	KUNIT_CASE(wrong_lap_calls_change_nothing),
	KUNIT_CASE(repeats_and_old_answers_raise_no_event),
	KUNIT_CASE(an_unanswered_lap_times_out),
	KUNIT_CASE(an_mra_makes_a_lap_wait),
	KUNIT_CASE(an_mra_outlasts_the_laps_own_timer),
	KUNIT_CASE(crossed_laps_active_first),
	KUNIT_CASE(crossed_laps_passive_first),
	KUNIT_CASE(a_dreq_ends_a_lap),
	{}
};

SCENE_SUITE(lap, cases);

MODULE_DESCRIPTION("CM scenarios that stock cannot run");
MODULE_LICENSE("Dual BSD/GPL");
