// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who a packet is from, on InfiniBand: LIDs, GIDs, routers and partitions. */

#include <rdma/opa_addr.h>

#include "../fabric/scenarios/scenarios.h"

/* A DREQ for the passive side with every field right, wherever it is from */
static struct fabric_packet *forge_dreq(struct connection *c, struct fabric_port *from,
					struct fabric_port *to)
{
	struct fabric_packet *dreq = forge(from, to, MSG_DREQ);

	set_field(dreq, DREQ_LOCAL_ID, get_field(c->rtu, RTU_LOCAL_ID));
	set_field(dreq, DREQ_REMOTE_ID, get_field(c->rtu, RTU_REMOTE_ID));
	set_field(dreq, DREQ_REMOTE_QPN, c->passive->rep.qp_num);
	return dreq;
}

static void only_the_primary_and_alternate_sources_count(struct kunit *test)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *dreq, *rej;
	struct connection *c;

	add_alternate(client, A2, B2);
	c = establish(client, listener_on(B1));
	/* From another LID, only a DREQ with the right QPN is taken. */
	dreq = forge_dreq(c, C1, B1);
	set_field(dreq, DREQ_REMOTE_QPN, c->passive->rep.qp_num + 1);
	deliver(dreq);
	rej = forge(C1, B1, MSG_REJ);
	set_field(rej, REJ_LOCAL_ID, get_field(dreq, DREQ_LOCAL_ID));
	set_field(rej, REJ_REMOTE_ID, get_field(dreq, DREQ_REMOTE_ID));
	set_field(rej, REJ_MESSAGE, ABOUT_OTHER);
	deliver(rej);
	deliver(forge_dreq(c, D1, B1));
	expect_counter(B1, "cm_drops/wrong_source", 3);
	/* The right source, but heard on another adapter */
	deliver(forge_dreq(c, A1, C1));
	expect_counter(C1, "cm_drops/wrong_source", 1);
	expect_quiet();

	deliver(forge_dreq(c, A2, B2));
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	expect_counter(B2, "cm_oddities/new_lid", 0);
}

static void a_neighbour_behind_the_router_is_a_third_host(struct kunit *test)
{
	struct connection *c = establish(client_of(D1, B1), listener_on(B1));

	deliver(forge_dreq(c, D2, B1));
	expect_counter(B1, "cm_drops/wrong_source", 1);
	expect_quiet();
	deliver(forge_dreq(c, D1, B1));
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

static void an_opa_peer_may_be_named_by_the_gid_of_its_lid(struct kunit *test)
{
	struct fabric_port *ours = scene_port(FABRIC_OPA_A, 1);
	struct fabric_port *theirs = scene_port(FABRIC_OPA_B, 1);
	struct fabric_port *other = scene_port(FABRIC_OPA_B, 2);
	struct connection *c = establish(client_of(ours, theirs), listener_on(theirs));
	struct fabric_packet *dreq;

	hold(theirs, MSG_DREQ);
	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	dreq = copy_of(expect_packet(theirs, MSG_DREQ));
	dreq->has_grh = true;
	dreq->dgid = *gid_of(ours);
	dreq->sgid = other->config.gids[OPA_GID_INDEX];
	deliver(dreq);
	expect_counter(ours, "cm_drops/wrong_source", 1);
	dreq->sgid = theirs->config.gids[OPA_GID_INDEX];
	deliver(dreq);
	expect_event(c->active, IB_CM_DREQ_RECEIVED);
}

static void two_hosts_share_a_guid_and_a_qpn(struct kunit *test)
{
	struct end *listener = listener_on(B1), *twin;
	struct fabric_adapter_config config;
	struct connection *first, *second;

	first = establish(client_of(A1, B1), listener);
	fabric_standard_config(FABRIC_C, &config);
	config.guid = A1->device->node_guid;
	scene_plug(FABRIC_C, &config);
	twin = client_of(C1, B1);
	twin->req.qp_num = first->active->req.qp_num;
	second = establish(twin, listener);
	expect_quiet();
	disconnect(first, first->active);
	disconnect(second, second->passive);
}

static void a_peer_reboots_under_a_new_lid(struct kunit *test)
{
	struct end *listener = listener_on(B1), *client;
	struct connection *old = establish(client_of(A1, B1), listener);
	struct fabric_adapter_config config;

	scene_unplug(FABRIC_A);
	fabric_standard_config(FABRIC_A, &config);
	config.ports[0].lid = 0x900;
	scene_plug(FABRIC_A, &config);

	client = client_of(A1, B1);
	client->req.qp_num = old->active->req.qp_num;
	must(send_req(client));
	expect_packet(A1, MSG_REQ);
	expect_rej(B1, IB_CM_REJ_STALE_CONN, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_STALE_CONN);
	expect_packet(B1, MSG_DREQ);
	expect_eq(old->passive->id->state, IB_CM_DREQ_SENT);

	client = client_of(A1, B1);
	client->req.qp_num = old->active->req.qp_num;
	establish(client, listener);
}

static void disconnect_from_a_new_lid(struct end *closer, struct end *idle)
{
	scene_set_parameter("fast_retry", "1");
	fabric_set_lid(closer->port, 0x900);
	must(ib_send_cm_dreq(closer->id, NULL, 0));
	expect_eq(expect_packet(closer->port, MSG_DREQ)->slid, 0x900);
	expect_event(idle, IB_CM_DREQ_RECEIVED);
	must(ib_send_cm_drep(idle->id, NULL, 0));
	expect_event(closer, IB_CM_DREP_RECEIVED);
	expect_true(scene_counter(idle->port, "cm_oddities/new_lid"));
	scene_allow_leftovers();
}

static void a_client_disconnects_from_a_new_lid(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));

	disconnect_from_a_new_lid(c->active, c->passive);
}

static void a_server_disconnects_from_a_new_lid(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));

	disconnect_from_a_new_lid(c->passive, c->active);
}

static void replies_go_to_the_source_whatever_the_req_says(struct kunit *test)
{
	static const u32 claimed[] = { 0x900, PERMISSIVE_LID };
	struct end *listener = listener_on(B1);

	hold(A1, MSG_REQ);
	for (int i = 0; i < ARRAY_SIZE(claimed); i++) {
		struct end *client = client_of(A1, B1), *server;
		struct fabric_packet *req;

		must(send_req(client));
		req = copy_of(expect_packet(A1, MSG_REQ));
		set_field(req, REQ_SUBNET_LOCAL, 0);
		set_field(req, REQ_LOCAL_LID, claimed[i]);
		deliver(req);
		server = expect_event(listener, IB_CM_REQ_RECEIVED)->end;
		expect_eq(dlid_in(&qp_setup(server, IB_QPS_RTR)->attr.ah_attr),
			  claimed[i] == PERMISSIVE_LID ? lid_of(A1) : claimed[i]);
		must(send_rep(server));
		expect_local(expect_packet(B1, MSG_REP), B1, A1);
		expect_event(client, IB_CM_REP_RECEIVED);
	}
}

/* It travels in the default partition. */
static void ask_naming_pkey(struct end *client, u16 pkey)
{
	struct fabric_packet *req;

	drop_next(A1, MSG_REQ, 1);
	must(send_req(client));
	req = copy_of(expect_packet(A1, MSG_REQ));
	set_field(req, REQ_PKEY, pkey);
	deliver(req);
}

static void partitions_hold(struct kunit *test)
{
	struct end *listener = listener_on(B1), *foreign = client_of(A1, B1);
	struct end *limited = client_in(FABRIC_LIMITED(FABRIC_RED), C1, B1);

	establish(client_in(FABRIC_LIMITED(FABRIC_BLUE), C1, B1), listener);

	ask_naming_pkey(foreign, FABRIC_GREEN);
	expect_rej(B1, IB_CM_REJ_INVALID_GID, ABOUT_REQ);
	expect_rejected(foreign, IB_CM_REJ_INVALID_GID);
	expect_counter(B1, "cm_rejects/pkey_missing", 1);

	ask_naming_pkey(client_of(A1, B1), FABRIC_BLUE);
	expect_event(listener, IB_CM_REQ_RECEIVED);
	expect_counter(B1, "cm_rejects/pkey_mismatch", 1);

	hurry(limited);
	must(send_req(limited));
	expect_packet(C1, MSG_REQ);
	expect_event(limited, IB_CM_REQ_ERROR);
	expect_rej(C1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_counter(C1, "cm_rejects/no_answer", 1);
	expect_true(atomic_read(&B1->stats.bad_pkeys));
}

static void a_listener_on_another_adapter_is_no_listener(struct kunit *test)
{
	struct end *client = client_of(C1, B1);

	listener_on(A1);
	must(send_req(client));
	expect_packet(C1, MSG_REQ);
	expect_rej(B1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);
	expect_counter(B1, "cm_rejects/no_listener", 1);
}

static void oversized_lengths_are_clamped(struct kunit *test)
{
	struct end *client = client_of(A1, B1), *asker = client_of(A1, B1);
	struct fabric_packet *rej = forge(B1, A1, MSG_REJ), *rep = forge(B1, A1, MSG_SIDR_REP);

	hold(A1, MSG_ANY);
	must(send_req(client));
	set_field(rej, REJ_REMOTE_ID, get_field(expect_packet(A1, MSG_REQ), REQ_LOCAL_ID));
	set_field(rej, REJ_ARI_LENGTH, 127);
	deliver(rej);
	expect_eq(expect_event(client, IB_CM_REJ_RECEIVED)->param.rej_rcvd.ari_length,
		  IB_CM_REJ_ARI_LENGTH);

	must(send_sidr_req(asker));
	set_field(rep, SIDR_REP_ID, get_field(expect_packet(A1, MSG_SIDR_REQ), SIDR_REQ_ID));
	set_field(rep, SIDR_REP_INFO_LENGTH, 255);
	deliver(rep);
	expect_eq(expect_event(asker, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.info_len,
		  IB_CM_SIDR_REP_INFO_LENGTH);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_the_primary_and_alternate_sources_count),
	KUNIT_CASE(a_neighbour_behind_the_router_is_a_third_host),
	KUNIT_CASE(an_opa_peer_may_be_named_by_the_gid_of_its_lid),
	KUNIT_CASE(two_hosts_share_a_guid_and_a_qpn),
	KUNIT_CASE(a_peer_reboots_under_a_new_lid),
	KUNIT_CASE(a_client_disconnects_from_a_new_lid),
	KUNIT_CASE(a_server_disconnects_from_a_new_lid),
	KUNIT_CASE(replies_go_to_the_source_whatever_the_req_says),
	KUNIT_CASE(partitions_hold),
	KUNIT_CASE(a_listener_on_another_adapter_is_no_listener),
	KUNIT_CASE(oversized_lengths_are_clamped),
	{}
};

SCENE_SUITE(strangers, cases);
