// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting connections up within one subnet, and service ID resolution. */

#include "../kit/on_fabric.h"

SUITE(handshake, without_early_copies);

static void expect_masks(struct end *end, int rtr, int rts)
{
	expect_eq(qp_setup(end, IB_QPS_INIT)->mask, 0x39);
	expect_eq(qp_setup(end, IB_QPS_RTR)->mask, rtr);
	expect_eq(qp_setup(end, IB_QPS_RTS)->mask, rts);
}

TEST(a_req_byte_for_byte)
{
	static const u8 header[] = { 0x01, 0x07, 0x02, 0x03, 0, 0, 0, 0 };
	static const u8 after_tid[] = { 0x00, 0x10, 0, 0, 0xec, 0xe0, 0x00, 0x01 };
	static const u8 after_id[] = {
		0x00, 0xa1, 0xb2, 0xc3,				/* vendor */
		0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88,	/* service */
		0x02, 0xfa, 0xb0, 0x00, 0x00, 0x00, 0x01, 0x00,	/* CA GUID */
		0, 0, 0, 0, 0, 0, 0, 0,
		0x00, 0x01, 0x01, 0x08, 0, 0, 0, 0x09,		/* QPN, depths */
		0, 0, 0, 0xc1, 0xab, 0xcd, 0xef, 0xce,		/* timeouts, PSN */
		0xff, 0xff, 0x45, 0x38,				/* P_Key, MTU */
		0x01, 0x00, 0x02, 0x00,				/* LIDs */
		0xfe, 0xc0, 0, 0, 0, 0, 0, 1, 0x02, 0xfa, 0xb0, 0, 0, 0, 1, 1,
		0xfe, 0xc0, 0, 0, 0, 0, 0, 1, 0x02, 0xfa, 0xb0, 0, 0, 0, 2, 1,
		0x12, 0x34, 0x50, 0x10, 0x60, 0x00, 0x38, 0xb0,	/* flow, SL */
		[136] = 'h', 'i', [227] = 0,
	};
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req;

	client->req.srq = 1;
	client->req.ece = (struct rdma_ucm_ece){ 0xa1b2c3, 0xece00001 };
	client->req.private_data = "hi";
	client->req.private_data_len = 2;
	hold(A1, MSG_REQ);
	must(send_req(client));

	req = expect_packet(A1, MSG_REQ);
	expect_local(req, A1, B1);
	expect_eq(req->sl, PATH_SL);
	expect_eq(req->pkey, 0xffff);
	expect_eq(req->dest_qp, 1);
	expect_eq(req->qkey, 0x80010000);
	expect_eq(req->length, 256);
	expect_bytes(req->bytes, header, sizeof(header));
	expect_bytes(req->bytes + 16, after_tid, sizeof(after_tid));
	expect_bytes(req->bytes + 24, &client->id->local_id, 4);
	expect_bytes(req->bytes + 28, after_id, sizeof(after_id));
}

TEST(each_message_carries_its_data)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct fabric_packet *req, *rep, *dreq;
	struct event *event;
	struct end *server;

	client->req.private_data = "request";
	client->req.private_data_len = sizeof("request");
	client->req.ece = (struct rdma_ucm_ece){ 0xa1b2c3, 0x11111111 };
	req = ask(client);
	event = expect_event(listener, IB_CM_REQ_RECEIVED);
	server = event->end;
	expect_text(event->data, "request");
	expect_true(event->param.req_rcvd.listen_id == listener->id);
	expect_eq(event->param.req_rcvd.ece.vendor_id, 0xa1b2c3);

	server->rep.private_data = "reply";
	server->rep.private_data_len = sizeof("reply");
	server->rep.ece = (struct rdma_ucm_ece){ 0xd4e5f6, 0x22222222 };
	must(send_rep(server));
	rep = expect_packet(B1, MSG_REP);
	expect_local(rep, B1, A1);
	expect_true(rep->hdr.tid == req->hdr.tid);
	expect_field(rep, REP_REMOTE_ID, get_field(req, REQ_LOCAL_ID));
	expect_field(rep, REP_ACK_DELAY, FABRIC_ACK_DELAY);
	event = expect_event(client, IB_CM_REP_RECEIVED);
	expect_text(event->data, "reply");
	expect_eq(event->param.rep_rcvd.ece.vendor_id, 0xd4e5f6);

	must(ib_send_cm_rtu(client->id, DATA("ready")));
	expect_true(expect_packet(A1, MSG_RTU)->hdr.tid == req->hdr.tid);
	expect_text(expect_event(server, IB_CM_RTU_RECEIVED)->data, "ready");

	must(ib_send_cm_dreq(server->id, DATA("enough")));
	dreq = expect_packet(B1, MSG_DREQ);
	expect_field(dreq, DREQ_REMOTE_QPN, client->req.qp_num);
	expect_text(expect_event(client, IB_CM_DREQ_RECEIVED)->data, "enough");

	must(ib_send_cm_drep(client->id, DATA("goodbye")));
	expect_true(expect_packet(A1, MSG_DREP)->hdr.tid == dreq->hdr.tid);
	expect_text(expect_event(server, IB_CM_DREP_RECEIVED)->data, "goodbye");
}

TEST(rc_qps_get_what_was_agreed)
{
	struct connection *c = request(client_of(A1, B2), listener_on(B2));
	struct ib_qp_attr *attr;

	expect_eq(c->request->param.req_rcvd.port, 2);
	expect_eq(qp_setup(c->active, IB_QPS_INIT)->attr.port_num, 1);
	/* The passive side readies its QP before it replies. */
	expect_eq(qp_setup(c->passive, IB_QPS_INIT)->attr.port_num, 2);
	expect_eq(qp_setup(c->passive, IB_QPS_RTR)->attr.max_dest_rd_atomic, 9);
	expect_eq(qp_setup(c->passive, IB_QPS_RTS)->attr.max_rd_atomic, 8);
	expect_masks(c->passive, 0x129181, 0x12e01);
	complete_handshake(c);

	attr = &qp_setup(c->active, IB_QPS_RTR)->attr;
	expect_eq(dlid_in(&attr->ah_attr), lid_of(B2));
	expect_eq(attr->ah_attr.sl, PATH_SL);
	expect_eq(attr->ah_attr.static_rate, IB_RATE_100_GBPS);
	expect_eq(attr->path_mtu, IB_MTU_2048);
	expect_eq(attr->dest_qp_num, c->passive->rep.qp_num);
	expect_eq(attr->rq_psn, c->active->req.starting_psn);
	expect_eq(attr->max_dest_rd_atomic, 2);
	attr = &qp_setup(c->active, IB_QPS_RTS)->attr;
	expect_eq(attr->sq_psn, c->passive->rep.starting_psn);
	expect_eq(attr->max_rd_atomic, 7);
	expect_eq(attr->rnr_retry, 4);
	expect_eq(attr->timeout, PATH_LIFE_TIME + 1);

	attr = &qp_setup(c->passive, IB_QPS_RTR)->attr;
	expect_eq(dlid_in(&attr->ah_attr), lid_of(A1));
	expect_eq(attr->ah_attr.static_rate, IB_RATE_100_GBPS);
	expect_eq(attr->dest_qp_num, c->active->req.qp_num);
	expect_eq(attr->rq_psn, c->passive->rep.starting_psn);
	attr = &qp_setup(c->passive, IB_QPS_RTS)->attr;
	expect_eq(attr->sq_psn, c->active->req.starting_psn);
	expect_eq(attr->retry_cnt, 6);
	expect_eq(attr->rnr_retry, 5);
}

TEST(uc_and_xrc_connect)
{
	struct end *uc = client_of(A1, B1), *xrc = client_of(A1, B1);
	struct end *listener = listener_on(B1);
	struct connection *c;

	uc->req.qp_type = IB_QPT_UC;
	uc->req.responder_resources = 0;
	uc->path.packet_life_time = FABRIC_ACK_DELAY - 1;
	c = request(uc, listener);
	expect_eq(qp_setup(uc, IB_QPS_INIT)->attr.qp_access_flags, IB_ACCESS_REMOTE_WRITE);
	complete_handshake(c);
	expect_field(c->req, REQ_TRANSPORT, 1);
	expect_field(c->req, REQ_ACK_TIMEOUT, FABRIC_ACK_DELAY + 1);
	expect_masks(c->active, 0x101181, 0x10001);
	expect_masks(c->passive, 0x101181, 0x10001);

	xrc->req.qp_type = IB_QPT_XRC_INI;
	c = establish(xrc, listener);
	expect_field(c->req, REQ_TRANSPORT, 3);
	expect_field(c->req, REQ_EXTENDED_TRANSPORT, 1);
	expect_eq(c->request->param.req_rcvd.qp_type, IB_QPT_XRC_TGT);
	expect_field(c->rep, REP_EECN, c->passive->rep.qp_num);
	expect_eq(c->reply->param.rep_rcvd.remote_qpn, c->passive->rep.qp_num);
	expect_field(c->rep, REP_QPN, 0);
	expect_masks(c->active, 0x101181, 0x12e01);
	expect_masks(c->passive, 0x129181, 0x10201);
	/* An XRC target outlives its id, so no DREQ leaves. */
	destroy(c->passive);
}

TEST(an_adapter_connects_to_itself)
{
	struct end *listener = listener_on(A1);
	struct connection *c = establish(client_of(A1, A1), listener);

	expect_local(c->rep, A1, A1);
	disconnect(c, c->active);
	c = establish(client_of(A1, A2), listener);
	expect_local(c->rep, A2, A1);
	disconnect(c, c->passive);
}

TEST(an_mra_is_sent_at_once_or_for_a_repeat)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *mra;
	struct event *event;

	must(ib_send_cm_mra(c->passive->id, 23, DATA("soon")));
	mra = expect_packet(B1, MSG_MRA);
	expect_field(mra, MRA_MESSAGE, ABOUT_REQ);
	event = expect_event(c->active, IB_CM_MRA_RECEIVED);
	expect_eq(event->param.mra_rcvd.service_timeout, 23);
	expect_text(event->data, "soon");
	deliver(c->req);
	expect_repeats(mra, 1);
	expect_counter(A1, "cm_rx_duplicates/mra", 1);

	advance(c, CM_REP_RCVD);
	must(ib_send_cm_mra(c->active->id, IB_CM_MRA_FLAG_DELAY | 22, DATA("later")));
	expect_quiet();
	deliver(c->rep);
	mra = expect_packet(A1, MSG_MRA);
	expect_field(mra, MRA_MESSAGE, ABOUT_REP);
	expect_field(mra, MRA_TIMEOUT, 22);
	expect_text(expect_event(c->passive, IB_CM_MRA_RECEIVED)->data, "later");
}

TEST(a_lost_rtu_is_made_up_for)
{
	struct connection *c = reach(CM_REP_RCVD);

	drop_next(A1, MSG_RTU, 1);
	must(ib_send_cm_rtu(c->active->id, DATA("ready")));
	c->rtu = expect_packet(A1, MSG_RTU);

	must(ib_cm_notify(c->passive->id, IB_EVENT_COMM_EST));
	expect_event(c->passive, IB_CM_USER_ESTABLISHED);
	expect_call(ib_cm_notify(c->passive->id, IB_EVENT_COMM_EST), -EISCONN);
	deliver(c->rep);
	expect_repeats(c->rtu, 1);
	expect_counter(B1, "cm_rx_duplicates/rtu", 1);
}

TEST(wrong_calls_change_nothing)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	static const u8 big[255];
	struct connection *c;
	int mask;

	expect_call(ib_cm_listen(new_end(B1)->id, client->req.service_id), -EBUSY);
	expect_call(ib_cm_listen(listener->id, cpu_to_be64(1)), -EINVAL);
	expect_call(ib_cm_init_qp_attr(client->id, &attr, &mask), -EINVAL);
	expect_call(send_rep(client), -EINVAL);
	expect_call(ib_send_cm_dreq(client->id, NULL, 0), -EINVAL);
	client->req.qp_type = IB_QPT_UD;
	expect_call(send_req(client), -EINVAL);
	client->req.qp_type = IB_QPT_RC;
	client->req.private_data = big;
	client->req.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE + 1;
	expect_call(send_req(client), -EINVAL);
	client->req.private_data_len--;

	c = request(client, listener);
	attr.qp_state = IB_QPS_RTR;
	expect_call(ib_cm_init_qp_attr(client->id, &attr, &mask), -EINVAL);
	expect_call(send_req(client), -EINVAL);
	expect_call(ib_send_cm_rtu(client->id, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_mra(client->id, 20, NULL, 0), -EINVAL);
	expect_call(ib_cm_notify(c->passive->id, IB_EVENT_PATH_MIG), -EINVAL);

	complete_handshake(c);
	expect_call(ib_send_cm_rej(client->id, 28, NULL, 0, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_drep(client->id, NULL, 0), -EINVAL);
	expect_call(ib_send_cm_dreq(client->id, big, 221), -EINVAL);
	expect_call(ib_cm_notify(client->id, IB_EVENT_QP_FATAL), -EINVAL);
	disconnect(c, client);
}

TEST(sidr_resolves_a_service)
{
	struct end *client = client_of(A1, B2), *listener;
	struct fabric_packet *req, *rep;
	struct event *event;
	struct end *server;

	listener = listener_on(B2);
	client->sidr_req.private_data = "where";
	client->sidr_req.private_data_len = sizeof("where");
	must(send_sidr_req(client));
	req = expect_packet(A1, MSG_SIDR_REQ);
	event = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
	expect_eq(event->param.sidr_req_rcvd.port, 2);
	expect_text(event->data, "where");

	server = event->end;
	server->sidr_rep.private_data = "here";
	server->sidr_rep.private_data_len = sizeof("here");
	must(send_sidr_rep(server));
	rep = expect_packet(B2, MSG_SIDR_REP);
	expect_local(rep, B2, A1);
	expect_true(rep->hdr.tid == req->hdr.tid);
	event = expect_event(client, IB_CM_SIDR_REP_RECEIVED);
	expect_eq(event->param.sidr_rep_rcvd.qpn, server->sidr_rep.qp_num);
	expect_eq(event->param.sidr_rep_rcvd.qkey, server->sidr_rep.qkey);
	expect_text(event->data, "here");
}

TEST(sidr_is_refused_or_times_out)
{
	struct end *client = client_of(A1, B1), *listener;
	struct event *event;

	must(send_sidr_req(client));
	expect_packet(A1, MSG_SIDR_REQ);
	expect_field(expect_packet(B1, MSG_SIDR_REP), SIDR_REP_STATUS, IB_SIDR_UNSUPPORTED);
	expect_eq(expect_event(client, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.status,
		  IB_SIDR_UNSUPPORTED);
	if (!is_stock())
		expect_counter(B1, "cm_rejects/no_listener", 1);

	listener = listener_on(B1);
	client = client_of(A1, B1);
	must(send_sidr_req(client));
	expect_packet(A1, MSG_SIDR_REQ);
	destroy(expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end);
	expect_field(expect_packet(B1, MSG_SIDR_REP), SIDR_REP_STATUS, IB_SIDR_REJECT);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);

	client = client_of(A1, B1);
	client->sidr_req.timeout_ms = 10;
	hold(A1, MSG_SIDR_REQ);
	must(send_sidr_req(client));
	expect_packet(A1, MSG_SIDR_REQ);
	event = expect_event(client, IB_CM_SIDR_REQ_ERROR);
	expect_eq(event->param.send_status, IB_WC_RESP_TIMEOUT_ERR);
}

TEST(ports_advertise_a_cm)
{
	struct ib_port_attr attr;

	must(ib_query_port(A1->device, 1, &attr));
	expect_eq(attr.port_cap_flags, IB_PORT_CM_SUP);
	must(ib_query_port(A2->device, 2, &attr));
	expect_eq(attr.port_cap_flags, IB_PORT_CM_SUP);
}

MODULE_DESCRIPTION("CM scenarios that use only the stock API");
MODULE_LICENSE("Dual BSD/GPL");
