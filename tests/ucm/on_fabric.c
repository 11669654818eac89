// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libibcm on the software fabric, which has no verbs device. */
#include <endian.h>
#include <stdio.h>

#include "library.h"

#define SERVICE_ID	htobe64(0x4242)
#define CLIENT_QPN	0x111
#define SERVER_QPN	0x222
#define ROUTER_LID(subnet) (0xa00 + (subnet))

/* See Documentation/fabric.rst. */
struct port {
	int adapter, number, subnet, lid;
};

static const struct port A1 = { 0, 1, 1, 0x100 }, A2 = { 0, 2, 1, 0x180 };
static const struct port B1 = { 1, 1, 1, 0x200 }, B2 = { 1, 2, 1, 0x280 };
static const struct port D1 = { 3, 1, 2, 0x400 };

static struct ib_cm_id *client, *server;

static struct ib_cm_id *new_id(struct port port)
{
	static struct ibv_device adapters[4];
	static struct ibv_context contexts[4];
	struct ib_cm_device *device;

	sprintf(adapters[port.adapter].name, "ibf%d", port.adapter);
	contexts[port.adapter].device = &adapters[port.adapter];
	device = ib_cm_open_device(&contexts[port.adapter]);
	expect_true(device);
	return new_id_on(device);
}

static union ibv_gid gid_of(struct port port)
{
	return (union ibv_gid){ .global = {
		htobe64(0xfec0ULL << 48 | port.subnet),
		htobe64(0x02fab00000000000 | (port.adapter + 1) << 8 | port.number),
	} };
}

static struct ibv_sa_path_rec path_between(struct port from, struct port to)
{
	bool routed = from.subnet != to.subnet;

	return (struct ibv_sa_path_rec){
		.sgid = gid_of(from), .dgid = gid_of(to), .slid = htobe16(from.lid),
		.dlid = htobe16(routed ? ROUTER_LID(from.subnet) : to.lid),
		.hop_limit = routed ? 8 : 0, .traffic_class = 0x60, .sl = 2,
		.pkey = 0xffff, .mtu = IBV_MTU_2048, .packet_life_time = 16,
	};
}

static void expect_event(struct ib_cm_id *id, enum ib_cm_event_type type)
{
	must(ib_cm_ack_event(next(id, type)));
}

static struct ibv_qp_attr qp_attr(struct ib_cm_id *id, enum ibv_qp_state state, int has)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	must(ib_cm_init_qp_attr(id, &attr, &mask));
	expect_eq(mask & has, has);
	return attr;
}

/* Returns the event, and leaves the request unanswered. */
static struct ib_cm_req_event_param *request(struct port from, struct port to)
{
	struct ibv_sa_path_rec path = path_between(from, to);
	struct ib_cm_req_param req = {
		.primary_path = &path, .service_id = SERVICE_ID, .qp_num = CLIENT_QPN,
		.qp_type = IBV_QPT_RC, .remote_cm_response_timeout = 24,
		.local_cm_response_timeout = 24,
	};
	struct ib_cm_id *listener = new_id(to);
	struct ib_cm_event *event;

	must(ib_cm_listen(listener, SERVICE_ID, 0));
	client = new_id(from);
	must(ib_cm_send_req(client, &req));
	event = next(listener, IB_CM_REQ_RECEIVED);
	server = event->cm_id;
	return &event->param.req_rcvd;
}

static void accept_request(void)
{
	must(ib_cm_send_rep(server, &(struct ib_cm_rep_param){ .qp_num = SERVER_QPN }));
	expect_event(client, IB_CM_REP_RECEIVED);
	must(ib_cm_send_rtu(client, NULL, 0));
	expect_event(server, IB_CM_RTU_RECEIVED);
}

static void disconnect(void)
{
	must(ib_cm_send_dreq(server, NULL, 0));
	expect_event(client, IB_CM_DREQ_RECEIVED);
	must(ib_cm_send_drep(client, NULL, 0));
	expect_event(server, IB_CM_DREP_RECEIVED);
}

TEST(across_the_router)
{
	struct ibv_sa_path_rec *seen = request(A1, D1)->primary_path;
	union ibv_gid client_gid = gid_of(A1), server_gid = gid_of(D1);
	struct ibv_ah_attr ah;

	/* The router wrote this LID, and took the SL from the traffic class. */
	expect_true(be16toh(seen->dlid) == ROUTER_LID(2) && seen->sl == 6);
	expect_same(seen->dgid, client_gid);
	accept_request();

	ah = qp_attr(client, IBV_QPS_RTR, IBV_QP_AV).ah_attr;
	expect_true(ah.is_global && ah.dlid == ROUTER_LID(1) && ah.sl == 2);
	expect_true(ah.grh.hop_limit == 8);
	expect_same(ah.grh.dgid, server_gid);
	ah = qp_attr(server, IBV_QPS_RTR, IBV_QP_AV).ah_attr;
	expect_true(ah.is_global && ah.dlid == ROUTER_LID(2) && ah.sl == 6);
	expect_same(ah.grh.dgid, client_gid);
	disconnect();
}

TEST(a_user_names_only_the_ports_own_lids)
{
	struct ibv_sa_path_rec path = path_between(A1, B1), alternate = path_between(A2, B2);
	struct ib_cm_req_param req = { .primary_path = &path, .qp_type = IBV_QPT_RC };

	become(1000);
	path.slid = htobe16(B2.lid);
	expect_errno(ib_cm_send_req(new_id(A1), &req), EINVAL);
	path.slid = htobe16(A1.lid);
	req.alternate_path = &alternate;
	alternate.slid = htobe16(A1.lid);
	expect_errno(ib_cm_send_req(new_id(A1), &req), EINVAL);

	request(A1, B1);
	accept_request();
	expect_errno(ib_cm_send_lap(client, &alternate, NULL, 0), EINVAL);
	alternate.slid = htobe16(A2.lid + 1);
	must(ib_cm_send_lap(client, &alternate, NULL, 0));
	expect_event(server, IB_CM_LAP_RECEIVED);
}

TEST(failover_to_the_other_port)
{
	struct ibv_sa_path_rec alternate = path_between(A2, B2);
	struct ib_cm_event *event;
	struct ibv_qp_attr attr;

	expect_true(!request(A1, B1)->alternate_path);
	accept_request();

	must(ib_cm_send_lap(client, &alternate, "why", 4));
	event = next(server, IB_CM_LAP_RECEIVED);
	expect_eq(be16toh(event->param.lap_rcvd.alternate_path->dlid), A2.lid);
	expect_bytes(event->private_data, "why", 4);
	attr = qp_attr(server, IBV_QPS_RTS, IBV_QP_ALT_PATH);
	expect_true(attr.alt_port_num == 2 && attr.alt_ah_attr.dlid == A2.lid);

	must(ib_cm_send_apr(server, IB_CM_APR_SUCCESS, "info", 5, "fine", 5));
	event = next(client, IB_CM_APR_RECEIVED);
	expect_eq(event->param.apr_rcvd.ap_status, IB_CM_APR_SUCCESS);
	expect_eq(event->param.apr_rcvd.info_len, 5);
	expect_bytes(event->param.apr_rcvd.apr_info, "info", 5);
	expect_bytes(event->private_data, "fine", 5);
	attr = qp_attr(client, IBV_QPS_RTS, IBV_QP_ALT_PATH);
	expect_true(attr.alt_port_num == 2 && attr.alt_ah_attr.dlid == B2.lid);

	write_file("/sys/kernel/debug/ib_fabric/ibf0/1/active", "0");
	must(ib_cm_notify(client, IBV_EVENT_PATH_MIG));
	must(ib_cm_notify(server, IBV_EVENT_PATH_MIG));
	expect_eq(qp_attr(client, IBV_QPS_INIT, IBV_QP_PORT).port_num, 2);
	disconnect();
}
