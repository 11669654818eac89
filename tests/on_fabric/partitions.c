// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* P_Keys. The standard adapters' tables are in ../fabric/standard.c. */

#include "../kit/on_fabric.h"

SUITE(partitions, without_early_copies);

static u16 pkey_index_of(struct end *end)
{
	return qp_setup(end, IB_QPS_INIT)->attr.pkey_index;
}

TEST(each_end_uses_its_own_index)
{
	struct end *listener = listener_on(B1);
	struct connection *c;

	/* A connection in another partition goes first, to fill any cache. */
	establish(client_of(A1, B1), listener);
	c = establish(client_in(FABRIC_BLUE, A1, B1), listener);
	expect_field(c->req, REQ_PKEY, FABRIC_BLUE);
	expect_eq(c->request->param.req_rcvd.bth_pkey, FABRIC_BLUE);
	expect_eq(be16_to_cpu(c->request->param.req_rcvd.primary_path->pkey), FABRIC_BLUE);
	expect_eq(pkey_index_of(c->active), 1);
	expect_eq(pkey_index_of(c->passive), 2);

	disconnect(c, c->passive);
	expect_eq(c->req->pkey, FABRIC_BLUE);
	expect_eq(c->rep->pkey, FABRIC_BLUE);
	expect_eq(c->rtu->pkey, FABRIC_BLUE);
	expect_eq(c->dreq->pkey, FABRIC_BLUE);
	expect_eq(c->drep->pkey, FABRIC_BLUE);
}

TEST(limited_and_full_members_connect)
{
	struct connection *c;

	/* The REQ has the path's value; the header has the table's. */
	c = establish(client_in(FABRIC_RED, B1, A1), listener_on(A1));
	expect_field(c->req, REQ_PKEY, FABRIC_RED);
	expect_eq(c->req->pkey, FABRIC_LIMITED(FABRIC_RED));
	expect_eq(c->rep->pkey, FABRIC_RED);
	expect_eq(c->request->param.req_rcvd.bth_pkey, FABRIC_RED);
	expect_eq(pkey_index_of(c->active), 1);
	expect_eq(pkey_index_of(c->passive), 2);

	c = establish(client_in(FABRIC_LIMITED(FABRIC_RED), A1, B2), listener_on(B2));
	expect_field(c->req, REQ_PKEY, FABRIC_LIMITED(FABRIC_RED));
	expect_eq(c->req->pkey, FABRIC_RED);
	expect_eq(c->rep->pkey, FABRIC_LIMITED(FABRIC_RED));
	expect_eq(c->request->param.req_rcvd.bth_pkey, FABRIC_LIMITED(FABRIC_RED));
	expect_eq(pkey_index_of(c->passive), 3);
}

TEST(two_limited_members_cannot_talk)
{
	struct end *client = client_in(FABRIC_RED, B1, C1);

	listener_on(C1);
	must(send_req(client));
	expect_fate(expect_packet(B1, MSG_REQ), FABRIC_BAD_PKEY);
	expect_counter(C1, "cm_rx_msgs/req", 0);
	expect_true(atomic_read(&C1->stats.bad_pkeys));
}

TEST(a_full_entry_is_preferred)
{
	struct connection *c;

	fabric_set_pkey(B1, 6, FABRIC_RED);
	c = establish(client_in(FABRIC_LIMITED(FABRIC_RED), A1, B1), listener_on(B1));
	expect_eq(c->rep->pkey, FABRIC_RED);
	expect_eq(pkey_index_of(c->passive), 6);
}

TEST(a_missing_pkey_fails_the_call)
{
	struct end *client = client_in(FABRIC_GREEN, B1, A1);

	expect_call(send_req(client_in(FABRIC_GREEN, B1, A1)), -ENOENT);
	expect_call(send_sidr_req(client), -ENOENT);
	fabric_set_pkey(B1, 5, FABRIC_GREEN);
	expect_eq(establish(client, listener_on(A1))->req->pkey, FABRIC_GREEN);
	expect_eq(pkey_index_of(client), 5);
}

TEST(a_req_for_a_missing_pkey_is_rejected)
{
	struct end *client = client_in(FABRIC_GREEN, A1, B1);
	struct fabric_packet *req;

	listener_on(B1);
	must(send_req(client));
	req = copy_of(expect_packet(A1, MSG_REQ));
	expect_fate(req, FABRIC_BAD_PKEY);
	req->pkey = FABRIC_BLUE;
	deliver(req);
	expect_eq(expect_rej(B1, IB_CM_REJ_INVALID_GID, ABOUT_REQ)->pkey, FABRIC_BLUE);
	expect_rejected(client, IB_CM_REJ_INVALID_GID);
	if (!is_stock())
		expect_counter(B1, "cm_rejects/pkey_missing", 1);
}

TEST(stateless_replies_stay_in_the_partition)
{
	struct fabric_packet *dreq = forge(A1, B2, MSG_DREQ);
	struct end *client = client_in(FABRIC_BLUE, A1, B2);

	ask(client);
	expect_eq(expect_packet(B2, MSG_REJ)->pkey, FABRIC_BLUE);
	expect_event(client, IB_CM_REJ_RECEIVED);

	dreq->pkey = FABRIC_RED;
	set_field(dreq, DREQ_LOCAL_ID, 1);
	set_field(dreq, DREQ_REMOTE_ID, 2);
	deliver(dreq);
	expect_eq(expect_packet(B2, MSG_DREP)->pkey, FABRIC_LIMITED(FABRIC_RED));
}

TEST(sidr_stays_in_the_partition)
{
	struct end *client = client_in(FABRIC_RED, A2, B2), *listener = listener_on(B2);
	struct fabric_packet *req;
	struct event *event;

	must(send_sidr_req(client));
	req = expect_packet(A2, MSG_SIDR_REQ);
	expect_eq(req->pkey, FABRIC_RED);
	expect_field(req, SIDR_REQ_PKEY, FABRIC_RED);
	event = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
	expect_eq(event->param.sidr_req_rcvd.pkey, FABRIC_RED);
	expect_eq(event->param.sidr_req_rcvd.bth_pkey, FABRIC_LIMITED(FABRIC_RED));
	must(send_sidr_rep(event->end));
	expect_eq(expect_packet(B2, MSG_SIDR_REP)->pkey, FABRIC_LIMITED(FABRIC_RED));
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
}

TEST(a_partition_spans_the_router)
{
	struct connection *c = establish(client_in(FABRIC_BLUE, C1, D2), listener_on(D2));

	expect_eq(c->req->pkey, FABRIC_LIMITED(FABRIC_BLUE));
	expect_eq(c->rep->pkey, FABRIC_BLUE);
	expect_eq(pkey_index_of(c->active), 3);
	expect_eq(pkey_index_of(c->passive), 6);
}

TEST(requests_may_name_another_partition_than_their_header)
{
	struct fabric_port *from = plug_with(FABRIC_A, FABRIC_ONE_PKEY_INDEX);
	struct end *client = client_in(FABRIC_BLUE, from, B1), *listener = listener_on(B1);

	must(send_sidr_req(client));
	expect_eq(expect_packet(A1, MSG_SIDR_REQ)->pkey, IB_DEFAULT_PKEY_FULL);
	must(send_sidr_rep(expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end));
	expect_packet(B1, MSG_SIDR_REP);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);

	expect_eq(establish(client_in(FABRIC_BLUE, A1, B1), listener)->rep->pkey, FABRIC_BLUE);
	if (!is_stock())
		expect_counter(B1, "cm_rejects/pkey_mismatch", 2);
}
