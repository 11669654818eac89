// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Alternate paths, as far as the stock API reaches; lap.c has the rest. */

#include "../kit/on_fabric.h"

SUITE(alternate, without_early_copies);

static struct connection *establish_with_alternate(void)
{
	struct end *client = client_in(FABRIC_BLUE, A1, B1);

	add_alternate(client, A2, B2);
	client->alternate.sl = 5;
	client->alternate.rate = IB_RATE_56_GBPS;
	client->alternate.packet_life_time = 18;
	return establish(client, listener_on(B1));
}

TEST(a_req_carries_an_alternate_path)
{
	struct connection *c = establish_with_alternate();
	struct sa_path_rec *path = c->request->param.req_rcvd.alternate_path;
	struct qp_setup *qp;

	expect_field(c->req, REQ_ALT_LOCAL_LID, lid_of(A2));
	expect_field(c->req, REQ_ALT_REMOTE_LID, lid_of(B2));
	expect_gid(field_at(c->req, REQ_ALT_LOCAL_GID), gid_of(A2));
	expect_gid(field_at(c->req, REQ_ALT_REMOTE_GID), gid_of(B2));
	expect_field(c->req, REQ_ALT_SL, 5);
	expect_field(c->req, REQ_ALT_RATE, IB_RATE_56_GBPS);
	expect_field(c->req, REQ_ALT_ACK_TIMEOUT, 19);
	expect_eq(path_dlid(path), lid_of(A2));
	expect_gid(&path->sgid, gid_of(B2));
	expect_eq(path->packet_life_time, 18);

	qp = qp_setup(c->active, IB_QPS_RTR);
	expect_true(qp->mask & IB_QP_ALT_PATH);
	expect_eq(dlid_in(&qp->attr.alt_ah_attr), lid_of(B2));
	expect_eq(qp->attr.alt_port_num, 2);
	expect_eq(qp->attr.alt_pkey_index, 3);
	expect_eq(qp->attr.alt_timeout, 19);
	qp = qp_setup(c->passive, IB_QPS_RTR);
	expect_eq(dlid_in(&qp->attr.alt_ah_attr), lid_of(A2));
	expect_eq(qp->attr.alt_ah_attr.sl, 5);
	expect_eq(qp->attr.alt_port_num, 2);
	expect_eq(qp->attr.alt_pkey_index, 4);
	expect_eq(qp_setup(c->active, IB_QPS_RTS)->attr.path_mig_state, IB_MIG_REARM);
	expect_eq(qp_setup(c->passive, IB_QPS_RTS)->attr.path_mig_state, IB_MIG_REARM);
}

TEST(messages_follow_a_failover_to_the_other_port)
{
	struct connection *c = establish_with_alternate();

	fabric_set_active(A1, false);
	fabric_set_active(B1, false);
	migrate(c, A2, B2);
	expect_eq(qp_setup(c->active, IB_QPS_INIT)->attr.port_num, 2);
	expect_eq(qp_setup(c->passive, IB_QPS_INIT)->attr.pkey_index, 4);

	disconnect(c, c->active);
	expect_local(c->dreq, A2, B2);
	expect_eq(c->dreq->sl, 5);
	expect_eq(c->dreq->pkey, FABRIC_BLUE);
	expect_local(c->drep, B2, A2);
	expect_eq(c->drep->pkey, FABRIC_BLUE);
}

TEST(one_end_may_hear_of_a_failover_first)
{
	struct connection *c = establish_with_alternate();

	must(ib_cm_notify(c->passive->id, IB_EVENT_PATH_MIG));
	c->passive->port = B2;
	disconnect(c, c->passive);
	expect_local(c->dreq, B2, A2);
	expect_local(c->drep, A1, B1);
}

TEST(a_bad_alternate_path_is_refused)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *rej;

	listener_on(B1);
	add_alternate(client, A2, B2);
	client->alternate.mtu = IB_MTU_1024;
	expect_call(send_req(client), -EINVAL);
	add_alternate(client, A2, B2);
	client->alternate.pkey = cpu_to_be16(FABRIC_BLUE);
	expect_call(send_req(client), -EINVAL);
	add_alternate(client, A2, B2);
	client->alternate.sgid.raw[8]++;
	expect_call(send_req(client), -EINVAL);

	client = client_of(A1, B1);
	add_alternate(client, A2, B2);
	client->alternate.dgid.raw[8]++;
	ask(client);
	rej = expect_rej(B1, IB_CM_REJ_INVALID_ALT_GID, ABOUT_REQ);
	expect_gid(field_at(rej, REJ_ARI), gid_of(B1));
	expect_rejected(client, IB_CM_REJ_INVALID_ALT_GID);
}

TEST(a_lap_is_reported_and_gets_an_mra)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct fabric_packet *lap = forge_lap(c, A2, B2), *mra;
	struct sa_path_rec *path;
	struct event *event;
	struct qp_setup *qp;

	strscpy(field_at(lap, LAP_DATA), "try this", IB_CM_LAP_PRIVATE_DATA_SIZE);
	deliver(lap);
	event = expect_event(c->passive, IB_CM_LAP_RECEIVED);
	expect_text(event->data, "try this");
	path = event->param.lap_rcvd.alternate_path;
	expect_eq(path_dlid(path), lid_of(A2));
	expect_eq(path_slid(path), lid_of(B2));
	expect_eq(be32_to_cpu(path->flow_label), 0xfedcb);
	expect_eq(path->sl, 9);
	expect_eq(path->packet_life_time, 18);

	/* The QP takes the path before the APR says so. */
	qp = qp_setup(c->passive, IB_QPS_RTS);
	expect_eq(qp->mask, IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE);
	expect_eq(dlid_in(&qp->attr.alt_ah_attr), lid_of(A2));
	expect_eq(qp->attr.alt_port_num, 2);

	hold(B1, MSG_MRA);
	must(ib_send_cm_mra(c->passive->id, 21, DATA("thinking")));
	mra = expect_packet(B1, MSG_MRA);
	expect_field(mra, MRA_MESSAGE, ABOUT_OTHER);
	expect_true(mra->hdr.tid == lap->hdr.tid);
	deliver(lap);
	expect_repeats(mra, 1);
}
