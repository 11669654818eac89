// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rejects, redirection, disconnects and destroy. */

#include "../kit/on_fabric.h"

SUITE(endings, without_early_copies);

TEST(a_listener_on_another_device_does_not_count)
{
	struct end *client = client_of(A1, B2);
	struct fabric_packet *req, *rej;

	listener_on(A1);
	req = ask(client);
	rej = expect_rej(B2, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_local(rej, B2, A1);
	expect_true(rej->hdr.tid == req->hdr.tid);
	expect_field(rej, REJ_LOCAL_ID, 0);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);
	if (!is_stock())
		expect_counter(B2, "cm_rejects/no_listener", 1);
}

TEST(consumers_reject_a_req_and_a_rep)
{
	struct end *listener = listener_on(B1);
	struct connection *c = request(client_of(A1, B1), listener);
	struct event *event;

	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_NO_QP, DATA("why"), DATA("no")));
	expect_rej(B1, IB_CM_REJ_NO_QP, ABOUT_REQ);
	event = expect_event(c->active, IB_CM_REJ_RECEIVED);
	expect_eq(event->param.rej_rcvd.ari_length, sizeof("why"));
	expect_text(event->param.rej_rcvd.ari, "why");
	expect_text(event->data, "no");

	c = reach_from(client_of(A1, B1), listener, CM_REP_RCVD);
	must(ib_send_cm_rej(c->active->id, IB_CM_REJ_INVALID_MTU, NULL, 0, NULL, 0));
	expect_rej(A1, IB_CM_REJ_INVALID_MTU, ABOUT_REP);
	expect_rejected(c->passive, IB_CM_REJ_INVALID_MTU);
}

TEST(a_handler_refuses_by_its_result)
{
	struct end *listener = listener_on(B1);
	struct connection *c;

	listener->result = -EINVAL;
	c = request(client_of(A1, B1), listener);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REQ);
	expect_rejected(c->active, IB_CM_REJ_CONSUMER_DEFINED);
}

TEST(destroy_while_connecting)
{
	struct end *listener = listener_on(B1);
	struct connection *c = request(client_of(A1, B1), listener);
	struct fabric_packet *rej;

	destroy(c->active);
	rej = expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_bytes(field_at(rej, REJ_ARI), &A1->device->node_guid, 8);
	expect_rejected(c->passive, IB_CM_REJ_TIMEOUT);

	c = request(client_of(A1, B1), listener);
	must(ib_send_cm_mra(c->passive->id, IB_CM_MRA_FLAG_DELAY | 24, NULL, 0));
	destroy(c->passive);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REQ);
	expect_rejected(c->active, IB_CM_REJ_CONSUMER_DEFINED);

	c = reach_from(client_of(A1, B1), listener, CM_REP_RCVD);
	destroy(c->active);
	expect_rej(A1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REP);
	expect_rejected(c->passive, IB_CM_REJ_CONSUMER_DEFINED);

	c = reach_from(client_of(A1, B1), listener, CM_REP_RCVD);
	destroy(c->passive);
	expect_rej(B1, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_OTHER);
	expect_rejected(c->active, IB_CM_REJ_CONSUMER_DEFINED);
}

TEST(destroy_when_connected)
{
	struct connection *c = reach(CM_ESTABLISHED);

	destroy(c->active);
	expect_local(expect_packet(A1, MSG_DREQ), A1, B1);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	expect_call(ib_send_cm_dreq(c->passive->id, NULL, 0), -EINVAL);
	destroy(c->passive);
	expect_local(expect_packet(B1, MSG_DREP), B1, A1);
}

TEST(crossed_dreqs)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct fabric_packet *from_a, *from_b;

	hold(NULL, MSG_DREQ);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	from_a = expect_packet(A1, MSG_DREQ);
	from_b = expect_packet(B1, MSG_DREQ);
	deliver(from_a);
	deliver(from_b);
	expect_event(c->active, IB_CM_DREQ_RECEIVED);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);

	must(ib_send_cm_drep(c->active->id, NULL, 0));
	expect_true(expect_packet(A1, MSG_DREP)->hdr.tid == from_b->hdr.tid);
	expect_event(c->passive, IB_CM_DREP_RECEIVED);
}

TEST(a_repeated_dreq_gets_its_drep)
{
	struct connection *c = reach(CM_ESTABLISHED);

	disconnect(c, c->active);
	deliver(c->dreq);
	expect_repeats(c->drep, 1);
	destroy(c->passive);
	deliver(c->dreq);
	expect_repeats(c->drep, 2);
}

TEST(an_unanswered_dreq_ends_in_timewait)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *dreq;
	struct event *event;
	struct end *server;

	client->req.local_cm_response_timeout = SHORT_TIMEOUT;
	client->path.packet_life_time = SHORT_TIMEOUT;
	/* No RTU could be relied on to come in so little time. */
	server = request(client, listener_on(B1))->passive;
	hold(B1, MSG_REP);
	fabric_withhold_completions(B1, true);
	must(send_rep(server));
	must(ib_cm_notify(server->id, IB_EVENT_COMM_EST));
	fabric_withhold_completions(B1, false);
	expect_packet(B1, MSG_REP);
	expect_event(server, IB_CM_USER_ESTABLISHED);

	hold(B1, MSG_DREQ);
	must(ib_send_cm_dreq(server->id, NULL, 0));
	dreq = expect_packet(B1, MSG_DREQ);
	event = expect_event(server, IB_CM_DREQ_ERROR);
	expect_eq(event->param.send_status, IB_WC_RESP_TIMEOUT_ERR);
	expect_event(server, IB_CM_TIMEWAIT_EXIT);
	expect_repeats(dreq, client->req.max_cm_retries);
	expect_eq(repeats_of(dreq), client->req.max_cm_retries);
}

TEST(a_reused_qpn_is_stale)
{
	struct connection *old = reach(CM_ESTABLISHED);
	struct end *client = client_of(A1, B1);

	client->req.qp_num = old->active->req.qp_num;
	ask(client);
	expect_rej(B1, IB_CM_REJ_STALE_CONN, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_STALE_CONN);
	expect_field(expect_packet(B1, MSG_DREQ), DREQ_REMOTE_ID,
		     get_field(old->req, REQ_LOCAL_ID));
	expect_event(old->active, IB_CM_DREQ_RECEIVED);
}

TEST(rej_25_redirects_to_a_port)
{
	struct end *listener = listener_on(B1), *client;
	struct connection *c = request(client_of(A1, B1), listener);
	struct event *event;

	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_PORT_REDIRECT,
			    (void *)gid_of(B2), sizeof(union ib_gid), NULL, 0));
	expect_rej(B1, IB_CM_REJ_PORT_REDIRECT, ABOUT_REQ);
	event = expect_event(c->active, IB_CM_REJ_RECEIVED);
	expect_eq(event->param.rej_rcvd.ari_length, sizeof(union ib_gid));
	expect_gid(event->param.rej_rcvd.ari, gid_of(B2));

	client = client_of(A1, B2);
	client->req.qp_num = c->active->req.qp_num;
	expect_local(establish(client, listener)->rep, B2, A1);
}

/* As SRP does it: the same id asks again, at the QP that the REJ names. */
TEST(rej_24_redirects_to_another_cm)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct end *client = c->active, *listener = listener_on(C1), *server;
	struct ib_class_port_info info = {
		.redirect_lid = cpu_to_be16(lid_of(C1)),
		.redirect_qp = cpu_to_be32(0x77),
	};
	struct fabric_packet *packet;
	struct event *event;

	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_PORT_CM_REDIRECT, &info,
			    sizeof(info), NULL, 0));
	expect_rej(B1, IB_CM_REJ_PORT_CM_REDIRECT, ABOUT_REQ);
	event = expect_event(client, IB_CM_REJ_RECEIVED);
	expect_bytes(event->param.rej_rcvd.ari, &info, sizeof(info));

	client->path = path_between(A1, C1);
	client->id->remote_cm_qpn = 0x77;
	must(send_req(client));
	packet = copy_of(expect_packet(A1, MSG_REQ));
	expect_local(packet, A1, C1);
	expect_eq(packet->dest_qp, 0x77);
	expect_eq(packet->qkey, IB_QP1_QKEY);
	expect_eq(get_field(packet, REQ_LOCAL_ID) == get_field(c->req, REQ_LOCAL_ID),
		  is_stock());

	/* C's own CM stands in for the one at that QP. */
	packet->dest_qp = 1;
	deliver(packet);
	server = expect_event(listener, IB_CM_REQ_RECEIVED)->end;
	must(send_rep(server));
	expect_eq(expect_packet(C1, MSG_REP)->dest_qp, 1);
	expect_event(client, IB_CM_REP_RECEIVED);
	must(ib_send_cm_rtu(client->id, NULL, 0));
	expect_eq(expect_packet(A1, MSG_RTU)->dest_qp, 0x77);
	must(ib_send_cm_dreq(client->id, NULL, 0));
	expect_eq(expect_packet(A1, MSG_DREQ)->dest_qp, 0x77);
}

TEST(giving_up_on_a_rep_sends_nothing)
{
	struct end *client = client_of(A1, B1), *server;

	client->req.local_cm_response_timeout = SHORT_TIMEOUT;
	server = request(client, listener_on(B1))->passive;
	hold(B1, MSG_ANY);
	must(send_rep(server));
	expect_packet(B1, MSG_REP);
	expect_event(server, IB_CM_REP_ERROR);
}

TEST(a_refused_address_handle_fails_the_call)
{
	struct end *client = client_of(A1, A2);

	atomic_set(&A1->refuse_ahs, INT_MAX);
	expect_call(send_req(client), -ENOMEM);
}
