// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading a new alternate path with LAP and APR, and failing over to it. */

#include "../kit/on_fabric.h"

SUITE(lap, without_early_copies);

static struct connection *connect_in_blue(void)
{
	return establish(client_in(FABRIC_BLUE, A1, B1), listener_on(B1));
}

/* Returns the LAP, which leaves by the end's present port. */
static struct fabric_packet *propose(struct end *end, struct fabric_port *from,
				     struct fabric_port *to)
{
	end->alternate = path_between(from, to);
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

TEST(lap_and_apr_byte_for_byte)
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
	struct sa_path_rec path = path_between(A2, B2), *theirs;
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
	expect_eq(attr->alt_timeout, PATH_LIFE_TIME + 1);
	attr = &qp_setup(c->passive, IB_QPS_RTS)->attr;
	expect_eq(dlid_in(&attr->alt_ah_attr), lid_of(A2));
	expect_eq(attr->alt_port_num, 2);
	expect_eq(attr->alt_pkey_index, 4);
	expect_eq(attr->alt_timeout, PATH_LIFE_TIME + 1);
}

TEST(fail_over_rearm_and_fail_back)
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

TEST(a_routed_path_is_loaded)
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

TEST(a_refusal_keeps_the_earlier_path)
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

TEST(a_path_outside_the_partition_is_refused)
{
	struct connection *c = connect_in_blue();
	struct sa_path_rec path = path_between(A2, B1);

	fabric_set_pkey(B2, 4, 0);
	propose(c->active, A1, B2);
	expect_field(expect_packet(B1, MSG_APR), APR_STATUS, IB_CM_APR_INVALID_GID);
	expect_apr(c->active, IB_CM_APR_INVALID_GID);

	fabric_set_pkey(A2, 3, 0);
	expect_call(ib_send_cm_lap(c->active->id, &path, NULL, 0), -ENOENT);
	load_path(c->active, c->passive, A1, B1);
}

TEST(wrong_lap_calls_change_nothing)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct ib_cm_id *active = c->active->id, *passive = c->passive->id;
	struct sa_path_rec path = path_between(A2, B2), foreign = path_between(B2, A2);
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

TEST(repeats_and_old_answers_raise_no_event)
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

/*
 * LAP 1 ->    delayed, and given up
 * LAP 2 ->
 *       <- APR 2    lost
 *       -> LAP 1
 * LAP 2 ->    gets APR 2 again, before and after APR 1
 */
TEST(a_lap_is_overtaken)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct fabric_packet *first = forge_lap(c, A2, B1), *second = forge_lap(c, A2, B2);
	struct fabric_packet *apr;

	second->hdr.tid = cpu_to_be64(be64_to_cpu(first->hdr.tid) + 1);
	hold(B1, MSG_APR);
	deliver(second);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_SUCCESS, NULL, 0, DATA("second")));
	apr = expect_packet(B1, MSG_APR);

	deliver(first);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	deliver(second);
	expect_repeats(apr, 1);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_REJECT, NULL, 0, DATA("first")));
	expect_true(expect_packet(B1, MSG_APR)->hdr.tid == first->hdr.tid);
	deliver(second);
	expect_repeats(apr, 2);
}

TEST(an_mra_makes_a_lap_wait)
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

TEST(crossed_laps_active_first)
{
	cross_laps(true);
}

TEST(crossed_laps_passive_first)
{
	cross_laps(false);
}

TEST(a_dreq_ends_a_lap)
{
	struct connection *c = connect_in_blue();

	propose(c->active, A2, B2);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	disconnect(c, c->passive);
	expect_call(ib_send_cm_apr(c->passive->id, 0, NULL, 0, NULL, 0), -EINVAL);
}

MODULE_DESCRIPTION("CM scenarios that stock cannot run");
MODULE_LICENSE("Dual BSD/GPL");
