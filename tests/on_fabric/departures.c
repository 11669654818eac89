// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where this CM means to differ from stock: each timeline shows both. */

#include "scenarios.h"

#define CAPABLE_RC	BIT(9)
#define CAPABLE_ECE	BIT(11)
#define CAPABLE_UC	BIT(12)
#define CAPABLE_SIDR	BIT(13)
#define CAPABLE_XRC	BIT(14)

static void giving_up_on_a_req(struct kunit *test)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req;

	hurry(client);
	hold(A1, MSG_ANY);
	must(send_req(client));
	req = expect_packet(A1, MSG_REQ);
	expect_eq(expect_event(client, IB_CM_REQ_ERROR)->param.send_status,
		  IB_WC_RESP_TIMEOUT_ERR);
	if (!scene_is_stock())
		expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_repeats(req, client->req.max_cm_retries);
}

static void a_rep_for_no_connection(struct kunit *test)
{
	struct fabric_packet *rep = forge(A2, A1, MSG_REP);

	set_field(rep, REP_LOCAL_ID, 1);
	set_field(rep, REP_REMOTE_ID, 2);
	deliver(rep);
	expect_counter(A1, "cm_rx_msgs/rep", 1);
	if (!scene_is_stock())
		expect_rej(A1, IB_CM_REJ_INVALID_COMM_ID, ABOUT_REP);
}

static void a_dreq_after_timewait(struct kunit *test)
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
	if (!scene_is_stock())
		expect_packet(B1, MSG_DREP);
}

static void a_dreq_from_a_third_host(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));

	hold(A1, MSG_DREQ);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	c->dreq = copy_of(expect_packet(A1, MSG_DREQ));
	/* With no GRH it could be the peer, under a new LID. */
	c->dreq->slid = lid_of(C1);
	c->dreq->has_grh = true;
	c->dreq->sgid = *gid_of(C1);
	c->dreq->dgid = *gid_of(B1);
	deliver(c->dreq);
	if (scene_is_stock())
		expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	else
		expect_counter(B1, "cm_drops/wrong_source", 1);
}

static void a_dreq_that_cannot_be_posted(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));

	atomic_set(&A1->refuse_posts, 1);
	expect_call(ib_send_cm_dreq(c->active->id, NULL, 0), scene_is_stock() ? -ENOMEM : 0);
	if (scene_is_stock())
		return;
	expect_packet(A1, MSG_DREQ);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

static void a_late_copy_of_a_req(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct connection *c = establish(client_of(A1, B1), listener);

	disconnect(c, c->active);
	deliver(c->req);
	if (scene_is_stock())
		expect_event(listener, IB_CM_REQ_RECEIVED);
	else
		expect_counter(B1, "cm_rx_duplicates/req", 1);
}

static void a_late_copy_of_a_sidr_req(struct kunit *test)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct fabric_packet *req, *rep;
	struct end *server;

	must(send_sidr_req(client));
	req = expect_packet(A1, MSG_SIDR_REQ);
	server = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end;
	must(send_sidr_rep(server));
	destroy(server);
	rep = expect_packet(B1, MSG_SIDR_REP);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
	deliver(req);
	if (scene_is_stock())
		expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
	else
		expect_repeats(rep, 1);
}

/* The client's REQ, for the test to spoil */
static struct fabric_packet *intercept(struct end *client)
{
	hold(client->port, MSG_REQ);
	must(send_req(client));
	return copy_of(expect_packet(client->port, MSG_REQ));
}

static void a_short_req(struct kunit *test)
{
	struct end *listener = listener_on(B1);
	struct fabric_packet *req = intercept(client_of(A1, B1));

	req->length = 200;
	deliver(req);
	if (scene_is_stock())
		expect_event(listener, IB_CM_REQ_RECEIVED);
	else
		expect_counter(B1, "cm_drops/short_packet", 1);
}

static void an_unknown_transport(struct kunit *test)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct fabric_packet *req = intercept(client);

	set_field(req, REQ_TRANSPORT, 2);
	deliver(req);
	if (scene_is_stock()) {
		expect_event(listener, IB_CM_REQ_RECEIVED);
		return;
	}
	expect_rej(B1, IB_CM_REJ_INVALID_TRANSPORT_TYPE, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_INVALID_TRANSPORT_TYPE);
}

static void a_path_from_another_device(struct kunit *test)
{
	struct end *client = client_of(A1, B1);

	client->path = scene_path(B2, B1);
	hold(NULL, MSG_ANY);
	expect_call(send_req(client), scene_is_stock() ? 0 : -EINVAL);
	if (scene_is_stock())
		expect_packet(B2, MSG_REQ);
}

static void migration_with_no_alternate_path(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));

	expect_call(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG),
		    scene_is_stock() ? 0 : -EINVAL);
}

static void a_lap_with_an_unusable_path(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));
	struct fabric_packet *lap = forge_lap(c, A2, B2);

	memset(field_at(lap, LAP_REMOTE_GID), 0xee, sizeof(union ib_gid));
	hold(B1, MSG_APR);
	deliver(lap);
	expect_counter(B1, "cm_rx_msgs/lap", 1);
	if (!scene_is_stock())
		expect_field(expect_packet(B1, MSG_APR), APR_STATUS, IB_CM_APR_INVALID_GID);
}

static void class_port_info(struct kunit *test)
{
	struct fabric_packet *get = forge(A2, A1, MSG_CPI), *answer;

	get->pkey = FABRIC_GREEN;
	deliver(get);
	answer = expect_packet(A1, MSG_CPI);
	expect_local(answer, A1, A2);
	expect_eq(answer->pkey, FABRIC_GREEN);
	expect_eq(answer->hdr.method, IB_MGMT_METHOD_GET_RESP);
	expect_true(answer->hdr.tid == get->hdr.tid);
	if (scene_is_stock()) {
		expect_eq(be16_to_cpu(answer->hdr.status),
			  IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
		return;
	}
	expect_eq(be16_to_cpu(answer->hdr.status), 0);
	expect_field(answer, CPI_BASE_VERSION, 1);
	expect_field(answer, CPI_CLASS_VERSION, 2);
	expect_field(answer, CPI_CAPABILITIES,
		     CAPABLE_RC | CAPABLE_UC | CAPABLE_XRC | CAPABLE_SIDR | CAPABLE_ECE);
}

static void the_vendor_id_in_a_rej(struct kunit *test)
{
	struct end *client = client_of(A1, A2);

	client->req.ece.vendor_id = 0xa1b2c3;
	must(send_req(client));
	expect_packet(A1, MSG_REQ);
	expect_field(expect_packet(A2, MSG_REJ), REJ_LOCAL_ID,
		     scene_is_stock() ? 0xa1b2c3 : 0);
	expect_event(client, IB_CM_REJ_RECEIVED);
}

static void the_lengths_in_a_sidr_rep(struct kunit *test)
{
	struct end *client = client_of(A1, A2), *listener = listener_on(A2), *server;
	struct fabric_packet *rep;

	must(send_sidr_req(client));
	expect_packet(A1, MSG_SIDR_REQ);
	server = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end;
	server->sidr_rep.info = "info";
	server->sidr_rep.info_length = 4;
	server->sidr_rep.ece.vendor_id = 0xa1b2c3;
	must(send_sidr_rep(server));
	rep = expect_packet(A2, MSG_SIDR_REP);
	expect_field(rep, SIDR_REP_INFO_LENGTH, scene_is_stock() ? 0 : 4);
	expect_field(rep, SIDR_REP_VENDOR_ID_H, scene_is_stock() ? 0xb2 : 0xa1b2);
	expect_event(client, IB_CM_SIDR_REP_RECEIVED);
}

static void the_data_in_an_automatic_drep(struct kunit *test)
{
	struct connection *c = request(client_of(A1, B1), listener_on(B1));
	struct fabric_packet *rej;

	must(send_rep(c->passive));
	expect_packet(B1, MSG_REP);
	expect_event(c->active, IB_CM_REP_RECEIVED);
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
		  scene_is_stock() ? 'R' : 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(giving_up_on_a_req),
	KUNIT_CASE(a_rep_for_no_connection),
	KUNIT_CASE(a_dreq_after_timewait),
	KUNIT_CASE(a_dreq_from_a_third_host),
	KUNIT_CASE(a_dreq_that_cannot_be_posted),
	KUNIT_CASE(a_late_copy_of_a_req),
	KUNIT_CASE(a_late_copy_of_a_sidr_req),
	KUNIT_CASE(a_short_req),
	KUNIT_CASE(an_unknown_transport),
	KUNIT_CASE(a_path_from_another_device),
	KUNIT_CASE(migration_with_no_alternate_path),
	KUNIT_CASE(a_lap_with_an_unusable_path),
	KUNIT_CASE(class_port_info),
	KUNIT_CASE(the_vendor_id_in_a_rej),
	KUNIT_CASE(the_lengths_in_a_sidr_rep),
	KUNIT_CASE(the_data_in_an_automatic_drep),
	{}
};

SCENE_SUITE(departures, cases);
