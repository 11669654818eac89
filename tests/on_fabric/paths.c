// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Path bits, GRHs, the router, and the extended LIDs of OPA. */

#include <rdma/opa_addr.h>

#include "../kit/on_fabric.h"

SUITE(paths, without_early_copies);

static void check_routed(const struct fabric_packet *packet,
			 struct fabric_port *from, struct fabric_port *to)
{
	kit_expect_eq("the DLID", packet->dlid, FABRIC_ROUTER_LID(from->config.subnet));
	kit_expect_eq("having a GRH", packet->has_grh, true);
	kit_expect_bytes("the SGID", &packet->sgid, gid_of(from), sizeof(union ib_gid));
	kit_expect_bytes("the DGID", &packet->dgid, gid_of(to), sizeof(union ib_gid));
	kit_expect_eq("the traffic class", packet->traffic_class, PATH_TRAFFIC_CLASS);
	kit_expect_eq("the flow label", packet->flow_label, PATH_FLOW_LABEL);
}

#define expect_routed(packet, from, to) AT_THIS_LINE(check_routed(packet, from, to))

TEST(path_bits_and_sl_are_kept_apart)
{
	struct end *listener = listener_on(B1);

	/* One pair of ports, so a cached handle must not serve them all. */
	for (int i = 0; i < 4; i++) {
		struct end *client = client_of(A1, B1);
		u32 slid = lid_of(A1) + (i > 0 ? 2 : 0);
		u32 dlid = lid_of(B1) + (i > 1 ? 3 : 0);
		u8 sl = i > 2 ? 15 : 0;
		struct rdma_ah_attr *ah;
		struct connection *c;

		sa_path_set_slid(&client->path, slid);
		sa_path_set_dlid(&client->path, dlid);
		client->path.sl = sl;
		c = establish(client, listener);
		expect_eq(c->req->slid, slid);
		expect_eq(c->req->dlid, dlid);
		expect_eq(c->req->sl, sl);
		expect_eq(c->rep->slid, dlid);
		expect_eq(c->rep->dlid, slid);
		expect_eq(c->rep->sl, sl);

		ah = &qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr;
		expect_eq(rdma_ah_get_path_bits(ah), slid & 3);
		ah = &qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr;
		expect_eq(rdma_ah_get_path_bits(ah), dlid & 3);
		expect_eq(dlid_in(ah), slid);
	}
}

TEST(hop_limit_1_has_a_grh_but_is_local)
{
	struct end *client = client_of(A1, B1);
	struct rdma_ah_attr *ah;
	struct connection *c;

	client->path.hop_limit = 1;
	client->path.sgid = A1->config.gids[1];
	client->path.dgid = B1->config.gids[1];
	c = establish(client, listener_on(B1));

	expect_eq(c->req->hop_limit, 1);
	expect_gid(&c->req->sgid, &A1->config.gids[1]);
	expect_field(c->req, REQ_SUBNET_LOCAL, 1);
	expect_field(c->req, REQ_LOCAL_LID, lid_of(A1));
	expect_field(c->req, REQ_REMOTE_LID, lid_of(B1));
	expect_eq(c->request->sgid_index, 1);
	expect_gid(&c->rep->sgid, &B1->config.gids[1]);
	expect_gid(&c->rep->dgid, &A1->config.gids[1]);

	ah = &qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr;
	expect_eq(ah->grh.sgid_index, 1);
	expect_eq(ah->grh.hop_limit, 1);
	ah = &qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr;
	expect_eq(ah->grh.sgid_index, 1);
	expect_eq(ah->grh.hop_limit, 255);
}

TEST(a_connection_crosses_the_router)
{
	struct connection *c = establish(client_of(A1, D2), listener_on(D2));
	struct sa_path_rec *path = c->request->param.req_rcvd.primary_path;
	struct rdma_ah_attr *ah;

	expect_routed(c->req, A1, D2);
	expect_eq(c->req->hop_limit, PATH_HOP_LIMIT);
	expect_field(c->req, REQ_SUBNET_LOCAL, 0);
	expect_field(c->req, REQ_LOCAL_LID, PERMISSIVE_LID);
	expect_field(c->req, REQ_REMOTE_LID, PERMISSIVE_LID);
	expect_field(c->req, REQ_SL, PATH_SL);

	/* LIDs and SL are those that the router wrote. */
	expect_eq(path_dlid(path), FABRIC_ROUTER_LID(2));
	expect_eq(path_slid(path), 1);
	expect_eq(path->sl, 6);
	expect_eq(path->hop_limit, 255);
	expect_gid(&path->dgid, gid_of(A1));
	expect_routed(c->rep, D2, A1);
	expect_eq(c->rep->slid, lid_of(D2) + 1);
	expect_eq(c->rep->sl, 6);
	expect_routed(c->rtu, A1, D2);

	ah = &qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr;
	expect_eq(dlid_in(ah), FABRIC_ROUTER_LID(1));
	expect_eq(ah->sl, PATH_SL);
	expect_gid(&ah->grh.dgid, gid_of(D2));
	ah = &qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr;
	expect_eq(dlid_in(ah), FABRIC_ROUTER_LID(2));
	expect_eq(rdma_ah_get_path_bits(ah), 1);
	expect_eq(ah->sl, 6);
	expect_gid(&ah->grh.dgid, gid_of(A1));

	disconnect(c, c->passive);
	expect_routed(c->dreq, D2, A1);
	expect_routed(c->drep, A1, D2);
}

TEST(hosts_behind_one_router_are_told_apart)
{
	struct end *listener = listener_on(D1);
	struct connection *from_a = request(client_of(A1, D1), listener);
	struct connection *from_b = request(client_of(B1, D1), listener);

	expect_routed(complete_handshake(from_b)->rep, D1, B1);
	expect_routed(complete_handshake(from_a)->rep, D1, A1);
}

TEST(stateless_replies_cross_the_router)
{
	struct fabric_packet *dreq = forge(A1, D1, MSG_DREQ);
	struct end *client = client_of(A1, D1);

	ask(client);
	expect_routed(expect_packet(D1, MSG_REJ), D1, A1);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);

	set_field(dreq, DREQ_LOCAL_ID, 1);
	set_field(dreq, DREQ_REMOTE_ID, 2);
	deliver(dreq);
	expect_routed(expect_packet(D1, MSG_DREP), D1, A1);
}

TEST(sidr_crosses_the_router)
{
	struct end *client = client_of(A1, D1), *listener = listener_on(D1);
	struct event *event;

	must(send_sidr_req(client));
	expect_routed(expect_packet(A1, MSG_SIDR_REQ), A1, D1);
	event = expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
	expect_eq(event->sgid_index, 0);
	must(send_sidr_rep(event->end));
	expect_routed(expect_packet(D1, MSG_SIDR_REP), D1, A1);
	expect_eq(expect_event(client, IB_CM_SIDR_REP_RECEIVED)->sgid_index, 0);
}

TEST(each_path_is_routed_or_not_by_itself)
{
	struct end *client = client_of(A1, C1), *listener = listener_on(C1);
	struct connection *c;

	add_alternate(client, A2, C2);
	c = establish(client, listener);
	expect_field(c->req, REQ_SUBNET_LOCAL, 1);
	expect_field(c->req, REQ_LOCAL_LID, lid_of(A1));
	expect_field(c->req, REQ_ALT_SUBNET_LOCAL, 0);
	expect_field(c->req, REQ_ALT_LOCAL_LID, PERMISSIVE_LID);
	expect_field(c->req, REQ_ALT_REMOTE_LID, PERMISSIVE_LID);
	expect_eq(c->request->param.req_rcvd.alternate_path->hop_limit, PATH_HOP_LIMIT);
	qp_setup(c->active, IB_QPS_RTR);
	qp_setup(c->passive, IB_QPS_RTR);

	client = client_of(A1, C2);
	add_alternate(client, A2, C1);
	c = establish(client, listener);
	expect_field(c->req, REQ_SUBNET_LOCAL, 0);
	expect_field(c->req, REQ_LOCAL_LID, PERMISSIVE_LID);
	expect_field(c->req, REQ_ALT_SUBNET_LOCAL, 1);
	expect_field(c->req, REQ_ALT_LOCAL_LID, lid_of(A2));
	expect_eq(dlid_in(&qp_setup(c->passive, IB_QPS_RTR)->attr.alt_ah_attr), lid_of(A2));
}

TEST(a_routed_connection_fails_over)
{
	struct end *client = client_of(A1, D1);
	struct connection *c;

	add_alternate(client, A2, D2);
	c = establish(client, listener_on(D1));
	expect_eq(path_dlid(c->request->param.req_rcvd.alternate_path), FABRIC_ROUTER_LID(2));

	migrate(c, A2, D2);
	disconnect(c, c->passive);
	expect_routed(c->dreq, D2, A2);
	expect_routed(c->drep, A2, D2);
}

TEST(inbound_and_outbound_records_steer_the_data)
{
	struct sa_path_rec inbound = path_between(D1, A1), outbound = path_between(A1, D1);
	struct end *client = client_of(A1, D1);
	struct connection *c;

	sa_path_set_dlid(&inbound, 0xb01);
	sa_path_set_dlid(&outbound, 0xb02);
	client->req.primary_path_inbound = &inbound;
	client->req.primary_path_outbound = &outbound;
	c = establish(client, listener_on(D1));

	expect_field(c->req, REQ_LOCAL_LID, 0xb01);
	expect_field(c->req, REQ_REMOTE_LID, PERMISSIVE_LID);
	expect_routed(c->req, A1, D1);
	expect_routed(c->rep, D1, A1);
	/* The LID was not permissive, so the SL stays the REQ's. */
	expect_eq(c->rep->sl, PATH_SL);
	expect_eq(dlid_in(&qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr), 0xb02);
	expect_eq(dlid_in(&qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr), 0xb01);
}

TEST(replies_go_to_the_source_and_data_to_the_reqs_lid)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1), *server;
	struct fabric_packet *req;

	req = intercept(client);
	set_field(req, REQ_LOCAL_LID, 0xb03);
	deliver(req);
	server = expect_event(listener, IB_CM_REQ_RECEIVED)->end;
	expect_eq(dlid_in(&qp_setup(server, IB_QPS_RTR)->attr.ah_attr), 0xb03);
	must(send_rep(server));
	expect_local(expect_packet(B1, MSG_REP), B1, A1);
	expect_event(client, IB_CM_REP_RECEIVED);
}

TEST(unknown_gids_are_refused)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *rej;

	listener_on(B1);
	client->path.sgid.raw[8]++;
	expect_call(send_req(client), -EINVAL);

	client = client_of(A1, B1);
	client->path.dgid.raw[8]++;
	ask(client);
	rej = expect_rej(B1, IB_CM_REJ_INVALID_GID, ABOUT_REQ);
	expect_gid(field_at(rej, REJ_ARI), gid_of(B1));
	expect_rejected(client, IB_CM_REJ_INVALID_GID);
}

TEST(opa_lids_travel_in_the_gids)
{
	struct fabric_port *from = port_of(FABRIC_OPA_A, 1);
	struct fabric_port *to = port_of(FABRIC_OPA_B, 1);
	struct end *client = client_of(from, to);
	struct sa_path_rec *path;
	struct connection *c;

	add_alternate(client, port_of(FABRIC_OPA_A, 2), port_of(FABRIC_OPA_B, 2));
	c = establish(client, listener_on(to));
	expect_local(c->req, from, to);
	expect_field(c->req, REQ_LOCAL_LID, 0);
	expect_field(c->req, REQ_REMOTE_LID, 0);
	expect_field(c->req, REQ_ALT_LOCAL_LID, 0);
	expect_gid(field_at(c->req, REQ_LOCAL_GID), &from->config.gids[OPA_GID_INDEX]);
	expect_gid(field_at(c->req, REQ_REMOTE_GID), &to->config.gids[OPA_GID_INDEX]);

	path = c->request->param.req_rcvd.primary_path;
	expect_eq(path->rec_type, SA_PATH_REC_TYPE_OPA);
	expect_eq(path_dlid(path), lid_of(from));
	expect_eq(path_slid(path), lid_of(to));
	expect_gid(&path->sgid, gid_of(to));
	path = c->request->param.req_rcvd.alternate_path;
	expect_eq(path_dlid(path), lid_of(from) + 0x80);
	expect_gid(&path->sgid, gid_of(port_of(FABRIC_OPA_B, is_stock() ? 1 : 2)));
	expect_local(c->rep, to, from);
	expect_eq(dlid_in(&qp_setup(c->active, IB_QPS_RTR)->attr.ah_attr), lid_of(to));
	expect_eq(dlid_in(&qp_setup(c->passive, IB_QPS_RTR)->attr.ah_attr), lid_of(from));
}

TEST(small_opa_lids_travel_in_their_fields)
{
	struct fabric_port *from = port_of(FABRIC_OPA_A, 1);
	struct fabric_port *to = port_of(FABRIC_OPA_B, 1);
	struct sa_path_rec *path;
	struct connection *c;

	fabric_set_lid(from, 0x500);
	fabric_set_lid(to, 0x600);
	c = establish(client_of(from, to), listener_on(to));
	expect_field(c->req, REQ_LOCAL_LID, 0x500);
	expect_gid(field_at(c->req, REQ_LOCAL_GID), gid_of(from));

	path = c->request->param.req_rcvd.primary_path;
	expect_eq(path->rec_type, SA_PATH_REC_TYPE_IB);
	expect_eq(path_dlid(path), 0x500);
	expect_local(c->rep, to, from);
}
