// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where this CM means to differ from stock: each timeline shows both. */

#include "../kit/on_fabric.h"

SUITE(departures, without_early_copies);

TEST(giving_up_on_a_req)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req;

	hurry(client);
	hold(A1, MSG_ANY);
	req = ask(client);
	expect_eq(expect_event(client, IB_CM_REQ_ERROR)->param.send_status,
		  IB_WC_RESP_TIMEOUT_ERR);
	expect_repeats(req, client->req.max_cm_retries);
	if (is_stock())
		return;
	expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_counter(A1, "cm_rejects/no_answer", 1);
}

TEST(a_rep_for_no_connection)
{
	struct fabric_packet *rep = forge(A2, A1, MSG_REP);

	set_field(rep, REP_LOCAL_ID, 1);
	set_field(rep, REP_REMOTE_ID, 2);
	deliver(rep);
	expect_counter(A1, "cm_rx_msgs/rep", 1);
	if (!is_stock())
		expect_field(expect_rej(A1, IB_CM_REJ_INVALID_COMM_ID, ABOUT_REP),
			     REJ_REMOTE_ID, 1);
}

TEST(a_dreq_after_timewait)
{
	struct end *client = client_of(A1, B1);
	struct connection *c;

	client->path.packet_life_time = 1;
	c = establish(client, listener_on(B1));
	disconnect(c, client);
	expect_event(c->passive, IB_CM_TIMEWAIT_EXIT);
	c->dreq = copy_of(c->dreq);
	c->dreq->hdr.tid = cpu_to_be64(1);
	deliver(c->dreq);
	if (!is_stock())
		expect_packet(B1, MSG_DREP);
}

TEST(a_dreq_from_a_third_host)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(A1, MSG_DREQ);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	c->dreq = copy_of(expect_packet(A1, MSG_DREQ));
	/* With no GRH it could be the peer, under a new LID. */
	c->dreq->slid = lid_of(C1);
	c->dreq->has_grh = true;
	c->dreq->sgid = *gid_of(C1);
	c->dreq->dgid = *gid_of(B1);
	deliver(c->dreq);
	if (is_stock())
		expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	else
		expect_counter(B1, "cm_drops/wrong_source", 1);
}

TEST(a_dreq_that_cannot_be_posted)
{
	struct connection *c = reach(CM_ESTABLISHED);

	atomic_set(&A1->refuse_posts, 1);
	expect_call(ib_send_cm_dreq(c->active->id, NULL, 0), is_stock() ? -ENOMEM : 0);
	if (is_stock())
		return;
	expect_packet(A1, MSG_DREQ);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

static int refuse_once(struct end *end, const struct ib_cm_event *event)
{
	struct end *listener = end->context;

	listener->hook = NULL;
	return -ENOMEM;
}

/* Neither CM sends a REJ. */
TEST(a_full_backlog)
{
	struct end *listener = listener_on(B1);

	listener->hook = refuse_once;
	listener->context = listener;
	request(client_of(A1, B1), listener);
	if (!is_stock())
		expect_event(listener, IB_CM_REQ_RECEIVED);
}

TEST(a_late_copy_of_a_req)
{
	struct end *listener = listener_on(B1);
	struct connection *c = establish(client_of(A1, B1), listener);

	disconnect(c, c->active);
	deliver(c->req);
	if (is_stock())
		expect_event(listener, IB_CM_REQ_RECEIVED);
	else
		expect_counter(B1, "cm_rx_duplicates/req", 1);
}

TEST(a_late_copy_of_a_sidr_req)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct fabric_packet *req, *rep;
	struct end *server;

	must(send_sidr_req(client));
	req = expect_packet(A1, MSG_SIDR_REQ);
	server = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end;
	must(send_sidr_rep(server));
	destroy(server);
	deliver(req);
	rep = expect_packet(B1, MSG_SIDR_REP);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
	if (is_stock())
		expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
	else
		expect_repeats(rep, 1);
}

TEST(a_short_req)
{
	struct end *listener = listener_on(B1);
	struct fabric_packet *req = intercept(client_of(A1, B1));

	req->length = 200;
	deliver(req);
	if (is_stock())
		expect_event(listener, IB_CM_REQ_RECEIVED);
	else
		expect_counter(B1, "cm_drops/short_packet", 1);
}

TEST(an_unknown_transport)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct fabric_packet *req = intercept(client);

	set_field(req, REQ_TRANSPORT, 2);
	deliver(req);
	if (is_stock()) {
		expect_event(listener, IB_CM_REQ_RECEIVED);
		return;
	}
	expect_rej(B1, IB_CM_REJ_INVALID_TRANSPORT_TYPE, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_INVALID_TRANSPORT_TYPE);
}

TEST(a_path_from_another_device)
{
	struct end *client = client_of(A1, B1);

	client->path = path_between(B2, B1);
	hold(NULL, MSG_ANY);
	expect_call(send_req(client), is_stock() ? 0 : -EINVAL);
	if (is_stock())
		expect_packet(B2, MSG_REQ);
}

TEST(migration_with_no_alternate_path)
{
	struct connection *c = reach(CM_ESTABLISHED);

	expect_call(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG),
		    is_stock() ? 0 : -EINVAL);
}

TEST(a_lap_with_an_unusable_path)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct fabric_packet *lap = forge_lap(c, A2, B2);

	memset(field_at(lap, LAP_REMOTE_GID), 0xee, sizeof(union ib_gid));
	hold(B1, MSG_APR);
	deliver(lap);
	expect_counter(B1, "cm_rx_msgs/lap", 1);
	if (!is_stock())
		expect_field(expect_packet(B1, MSG_APR), APR_STATUS, IB_CM_APR_INVALID_GID);
}

TEST(class_port_info)
{
	struct fabric_packet *get = forge(A2, A1, MSG_CPI), *answer;

	get->pkey = FABRIC_GREEN;
	deliver(get);
	answer = expect_packet(A1, MSG_CPI);
	expect_local(answer, A1, A2);
	expect_eq(answer->pkey, FABRIC_GREEN);
	expect_eq(answer->hdr.method, IB_MGMT_METHOD_GET_RESP);
	expect_true(answer->hdr.tid == get->hdr.tid);
	if (is_stock()) {
		expect_eq(be16_to_cpu(answer->hdr.status),
			  IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
		return;
	}
	expect_eq(be16_to_cpu(answer->hdr.status), 0);
	expect_field(answer, CPI_BASE_VERSION, 1);
	expect_field(answer, CPI_CLASS_VERSION, 2);
	/* RC, ECE, UC, SIDR and XRC */
	expect_field(answer, CPI_CAPABILITIES, BIT(9) | GENMASK(14, 11));
}

TEST(the_vendor_id_in_a_rej)
{
	struct end *client = client_of(A1, A2);

	client->req.ece.vendor_id = 0xa1b2c3;
	ask(client);
	expect_field(expect_packet(A2, MSG_REJ), REJ_LOCAL_ID,
		     is_stock() ? 0xa1b2c3 : 0);
	expect_event(client, IB_CM_REJ_RECEIVED);
}

TEST(the_lengths_in_a_sidr_rep)
{
	struct end *client = client_of(A1, A2), *listener = listener_on(A2), *server;
	struct fabric_packet *rep;

	server = reach_from(client, listener, CM_SIDR_REQ_RCVD)->passive;
	server->sidr_rep.info = "info";
	server->sidr_rep.info_length = 4;
	server->sidr_rep.ece.vendor_id = 0xa1b2c3;
	must(send_sidr_rep(server));
	rep = expect_packet(A2, MSG_SIDR_REP);
	expect_field(rep, SIDR_REP_INFO_LENGTH, is_stock() ? 0 : 4);
	expect_field(rep, SIDR_REP_VENDOR_ID_H, is_stock() ? 0xb2 : 0xa1b2);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
}

TEST(the_data_in_an_automatic_drep)
{
	struct connection *c = reach(CM_REP_RCVD);
	struct fabric_packet *rej;

	must(ib_send_cm_rtu(c->active->id, DATA("R")));
	c->rtu = expect_packet(A1, MSG_RTU);
	expect_event(c->passive, IB_CM_RTU_RECEIVED);

	/* A REJ takes the active side to timewait without a DREP of its own. */
	rej = forge(B1, A1, MSG_REJ);
	set_field(rej, REJ_LOCAL_ID, get_field(c->rtu, RTU_REMOTE_ID));
	set_field(rej, REJ_REMOTE_ID, get_field(c->rtu, RTU_LOCAL_ID));
	set_field(rej, REJ_MESSAGE, ABOUT_OTHER);
	set_field(rej, REJ_REASON, IB_CM_REJ_CONSUMER_DEFINED);
	deliver(rej);
	expect_event(c->active, IB_CM_REJ_RECEIVED);

	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	expect_packet(B1, MSG_DREQ);
	expect_packet(A1, MSG_DREP);
	expect_eq(expect_event(c->passive, IB_CM_DREP_RECEIVED)->data[0],
		  is_stock() ? 'R' : 0);
}
