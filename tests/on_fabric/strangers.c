// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who a packet is from, on InfiniBand: LIDs, GIDs, routers and partitions. */

#include <rdma/opa_addr.h>

#include "../kit/on_fabric.h"

SUITE(strangers, without_early_copies);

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

TEST(only_the_primary_and_alternate_sources_count)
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

TEST(a_neighbour_behind_the_router_is_a_third_host)
{
	struct connection *c = establish(client_of(D1, B1), listener_on(B1));

	deliver(forge_dreq(c, D2, B1));
	expect_counter(B1, "cm_drops/wrong_source", 1);
	expect_quiet();
	deliver(forge_dreq(c, D1, B1));
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

TEST(an_opa_peer_may_be_named_by_the_gid_of_its_lid)
{
	struct fabric_port *ours = port_of(FABRIC_OPA_A, 1);
	struct fabric_port *theirs = port_of(FABRIC_OPA_B, 1);
	struct fabric_port *other = port_of(FABRIC_OPA_B, 2);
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

TEST(two_hosts_share_a_guid_and_a_qpn)
{
	struct end *listener = listener_on(B1), *twin;
	struct fabric_adapter_config config;
	struct connection *first, *second;

	first = establish(client_of(A1, B1), listener);
	fabric_standard_config(FABRIC_C, &config);
	config.guid = A1->device->node_guid;
	plug(FABRIC_C, &config);
	twin = client_of(C1, B1);
	twin->req.qp_num = first->active->req.qp_num;
	second = establish(twin, listener);
	expect_quiet();
	disconnect(first, first->active);
	disconnect(second, second->passive);
}

TEST(a_peer_reboots_under_a_new_lid)
{
	struct end *listener = listener_on(B1), *client;
	struct connection *old = establish(client_of(A1, B1), listener);
	struct fabric_adapter_config config;

	unplug(FABRIC_A);
	fabric_standard_config(FABRIC_A, &config);
	config.ports[0].lid = 0x900;
	plug(FABRIC_A, &config);

	client = client_of(A1, B1);
	client->req.qp_num = old->active->req.qp_num;
	ask(client);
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
	set_parameter("fast_retry", 1);
	fabric_set_lid(closer->port, 0x900);
	must(ib_send_cm_dreq(closer->id, NULL, 0));
	expect_eq(expect_packet(closer->port, MSG_DREQ)->slid, 0x900);
	expect_event(idle, IB_CM_DREQ_RECEIVED);
	must(ib_send_cm_drep(idle->id, NULL, 0));
	expect_event(closer, IB_CM_DREP_RECEIVED);
	expect_true(counter(idle->port, "cm_oddities/new_lid"));
	allow_leftovers();
}

TEST(a_client_disconnects_from_a_new_lid)
{
	struct connection *c = reach(CM_ESTABLISHED);

	disconnect_from_a_new_lid(c->active, c->passive);
}

TEST(a_server_disconnects_from_a_new_lid)
{
	struct connection *c = reach(CM_ESTABLISHED);

	disconnect_from_a_new_lid(c->passive, c->active);
}

TEST(replies_go_to_the_source_whatever_the_req_says)
{
	static const u32 claimed[] = { 0x900, PERMISSIVE_LID };
	struct end *listener = listener_on(B1);

	for (int i = 0; i < ARRAY_SIZE(claimed); i++) {
		struct end *client = client_of(A1, B1), *server;
		struct fabric_packet *req;

		req = intercept(client);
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

TEST(oversized_lengths_are_clamped)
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
