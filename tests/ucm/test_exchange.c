// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whole exchanges. Responses are compared whole, so unused bytes must be zero. */

#include "raw.h"

/* rxe's ACK delay, which outweighs the path's packet lifetime */
#define ACK_TIMEOUT 15

#define EVENT_OF(who, cookie, type, flags) \
	{ .uid = cookie, .id = (who).handle, .event = type, .present = flags }

/* The first `sent` bytes are the pattern, the rest of `size` zero, and no more is written. */
static void expect_buffer(const uint8_t *buffer, size_t sent, size_t size)
{
	uint8_t wanted[255];

	memset(wanted, POISON, sizeof(wanted));
	memset(wanted, 0, size);
	memcpy(wanted, pattern, sent);
	expect_bytes(buffer, wanted, sizeof(wanted));
}

static void expect_plain(struct id id, uint64_t uid, enum ib_cm_event_type type,
			 size_t sent, size_t size)
{
	struct ib_ucm_event_resp wanted = EVENT_OF(id, uid, type, size ? 0x1 : 0);
	struct event event = expect_event(id.fd, type);

	expect_same(event.resp, wanted);
	expect_buffer(event.data, sent, size);
	expect_buffer(event.info, 0, 0);
}

static uint8_t route_hop_limit(void)
{
	return atoi(read_file("/proc/sys/net/ipv4/ip_default_ttl"));
}

TEST(a_req_arrives_whole)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_req req = req_for(pair.client, service_id);
	struct ib_ucm_event_resp wanted = {
		.uid = LISTENER_UID, .event = IB_CM_REQ_RECEIVED, .present = 0x5,
		.u.req_resp = {
			.primary_path = {
				.flow_label = htobe32(0x12345), .traffic_class = 0x20, .sl = 3,
				.rate = IBV_RATE_10_GBPS, .hop_limit = route_hop_limit(),
				.reversible = 1, .mtu = IBV_MTU_1024, .pkey = 0xffff,
				.packet_life_time = ACK_TIMEOUT - 1,
				.packet_life_time_selector = 2,
				.mtu_selector = 2, .rate_selector = 2,
			},
			.remote_ca_guid = own_guid(), .remote_qpn = req.qpn,
			.qp_type = IBV_QPT_RC, .starting_psn = 0x111111,
			.responder_resources = 4, .initiator_depth = 3,
			.local_cm_response_timeout = 21, .remote_cm_response_timeout = 22,
			.flow_control = 1, .retry_count = 5, .rnr_retry_count = 6,
			.srq = 1, .port = 1,
		},
	};
	struct ib_ucm_attr_id_resp client, server;
	struct event event;

	memcpy(wanted.u.req_resp.primary_path.sgid, loopback.dgid, 16);
	memcpy(wanted.u.req_resp.primary_path.dgid, loopback.sgid, 16);
	loopback.flow_label = htobe32(0x12345);
	loopback.traffic_class = 0x20;
	loopback.sl = 3;
	loopback.rate = IBV_RATE_10_GBPS;
	/* Too wide for the wire, and so cut */
	req.psn |= 0x7f000000;
	req.retry_count |= 0xf8;

	must(COMMAND(pair.client.fd, SEND_REQ, req));
	event = expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
	expect_true(event.resp.id != pair.listener.handle);
	wanted.id = event.resp.id;
	expect_same(event.resp, wanted);
	expect_buffer(event.data, 92, 92);

	client = attr_id(pair.client);
	server = attr_id((struct id) { pair.listener.fd, event.resp.id });
	expect_eq(client.service_id, service_id);
	expect_eq(server.service_id, service_id);
	expect_eq(client.service_mask & server.service_mask, ALL_ONES);
	expect_eq(client.remote_id, 0);
	expect_eq(server.remote_id, client.local_id);
}

TEST(a_connection_lives_and_ends)
{
	struct pair pair = requested();
	struct ib_ucm_rep rep = rep_for(pair.server);
	struct ib_ucm_event_resp wanted = EVENT_OF(pair.client, CLIENT_UID, IB_CM_MRA_RECEIVED, 1);
	struct event event;

	must(send_mra(pair.server, 23, 222));
	event = expect_event(pair.client.fd, IB_CM_MRA_RECEIVED);
	wanted.u.mra_resp.timeout = 23;
	expect_same(event.resp, wanted);
	expect_buffer(event.data, 222, 222);

	must(COMMAND(pair.server.fd, SEND_REP, rep));
	event = expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
	wanted.event = IB_CM_REP_RECEIVED;
	wanted.u.rep_resp = (struct ib_ucm_rep_event_resp) {
		.remote_ca_guid = own_guid(), .remote_qpn = rep.qpn, .starting_psn = 0x222222,
		.responder_resources = 1, .initiator_depth = 2, .target_ack_delay = ACK_TIMEOUT,
		.failover_accepted = 1, .flow_control = 1, .rnr_retry_count = 4, .srq = 1,
	};
	expect_same(event.resp, wanted);
	expect_buffer(event.data, 196, 196);
	expect_eq(attr_id(pair.client).remote_id, attr_id(pair.server).local_id);

	must(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 224));
	expect_plain(pair.server, SERVER_UID, IB_CM_RTU_RECEIVED, 224, 224);
	must(send_data(pair.server, IB_USER_CM_CMD_SEND_DREQ, 10));
	expect_plain(pair.client, CLIENT_UID, IB_CM_DREQ_RECEIVED, 10, 220);
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_DREP, 224));
	expect_plain(pair.server, SERVER_UID, IB_CM_DREP_RECEIVED, 224, 224);
	expect_plain(pair.server, SERVER_UID, IB_CM_TIMEWAIT_EXIT, 0, 0);
	expect_plain(pair.client, CLIENT_UID, IB_CM_TIMEWAIT_EXIT, 0, 0);

	expect_eq(destroy_id(pair.listener), 1);
	expect_eq(destroy_id(pair.server), 3);
	expect_eq(destroy_id(pair.client), 4);
}

TEST(qp_attributes_follow_the_messages)
{
	struct pair pair = requested();
	struct ib_ucm_rep rep = rep_for(pair.server);
	struct ib_uverbs_qp_attr attr, init = {
		.qp_attr_mask = 0x39, .qp_state = IBV_QPS_INIT, .port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
				   IBV_ACCESS_REMOTE_ATOMIC,
	}, rtr = {
		.qp_attr_mask = 0x129181, .qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024,
		.dest_qp_num = rep.qpn, .rq_psn = 0x111111, .max_dest_rd_atomic = 1,
		.ah_attr = {
			.is_global = 1, .port_num = 1, .grh.hop_limit = route_hop_limit(),
			.grh.sgid_index = gid_index_of(loopback.sgid),
		},
	}, rts = {
		.qp_attr_mask = 0x12e01, .qp_state = IBV_QPS_RTS, .sq_psn = 0x111111,
		.timeout = ACK_TIMEOUT, .retry_cnt = 5, .rnr_retry = 6, .max_rd_atomic = 3,
	};

	must(init_qp_attr(pair.client, IBV_QPS_INIT, &attr));
	expect_same(attr, init);
	expect_eq(init_qp_attr(pair.client, IBV_QPS_RTR, &attr), EINVAL);
	expect_eq(init_qp_attr(pair.listener, IBV_QPS_INIT, &attr), EINVAL);
	expect_eq(init_qp_attr(pair.server, UINT32_MAX, &attr), EINVAL);
	must(init_qp_attr(pair.server, IBV_QPS_RTS, &attr));
	expect_same(attr, rts);

	must(COMMAND(pair.server.fd, SEND_REP, rep));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
	memcpy(rtr.ah_attr.grh.dgid, loopback.dgid, 16);
	must(init_qp_attr(pair.client, IBV_QPS_RTR, &attr));
	expect_same(attr, rtr);
}

TEST(an_xrc_request_shows_its_target_type)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_req req = req_for(pair.client, service_id);

	req.qp_type = IBV_QPT_XRC_SEND;
	must(COMMAND(pair.client.fd, SEND_REQ, req));
	expect_eq(expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED).resp.u.req_resp.qp_type, 10);
}

TEST(a_rej_carries_info_only_if_it_has_some)
{
	for (int info_len = 0; info_len <= 72; info_len += 36) {
		struct pair pair = requested();
		struct ib_ucm_event_resp wanted =
			EVENT_OF(pair.client, CLIENT_UID, IB_CM_REJ_RECEIVED, info_len ? 0x3 : 0x1);
		struct event event;

		must(send_rej(pair.server, IB_CM_REJ_INVALID_MTU, info_len, 148));
		event = expect_event(pair.client.fd, IB_CM_REJ_RECEIVED);
		wanted.u.rej_resp.reason = IB_CM_REJ_INVALID_MTU;
		expect_same(event.resp, wanted);
		expect_buffer(event.data, 148, 148);
		expect_buffer(event.info, info_len, info_len);
	}
}

TEST(sidr_finds_a_queue_pair)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_sidr_rep rep = {
		.qpn = 0xabcdef, .qkey = 0x87654321, .status = IB_SIDR_REDIRECT,
		.info = ADDRESS(pattern), .info_len = 72, .data = ADDRESS(pattern), .data_len = 136,
	};
	struct ib_ucm_event_resp request = {
		.uid = LISTENER_UID, .event = IB_CM_SIDR_REQ_RECEIVED, .present = 0x1,
		.u.sidr_req_resp = { .pkey = 0xffff, .port = 1 },
	}, reply = EVENT_OF(pair.client, CLIENT_UID, IB_CM_SIDR_REP_RECEIVED, 0x3);
	struct event event;

	must(send_sidr_req(pair.client, service_id));
	event = expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
	request.id = event.resp.id;
	expect_same(event.resp, request);
	expect_buffer(event.data, 216, 216);
	expect_eq(attr_id((struct id) { pair.listener.fd, request.id }).service_id, service_id);

	rep.id = request.id;
	must(COMMAND(pair.listener.fd, SEND_SIDR_REP, rep));
	expect_eq(COMMAND(pair.listener.fd, SEND_SIDR_REP, rep), EINVAL);
	event = expect_event(pair.client.fd, IB_CM_SIDR_REP_RECEIVED);
	reply.u.sidr_rep_resp = (struct ib_ucm_sidr_rep_event_resp) { 4, 0x87654321, 0xabcdef };
	expect_same(event.resp, reply);
	expect_buffer(event.data, 136, 136);
	expect_buffer(event.info, 72, 72);

	/* Idle again, so it can ask anew. */
	must(send_sidr_req(pair.client, service_id));
	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
}

TEST(unanswered_messages_end_in_errors)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_req req = req_for(pair.client, service_id);
	struct ib_ucm_sidr_req sidr = sidr_req_for(pair.client, service_id);
	struct ib_ucm_event_resp wanted = EVENT_OF(pair.client, CLIENT_UID, IB_CM_REQ_ERROR, 0);
	struct event event;

	wanted.u.send_status = IBV_WC_RESP_TIMEOUT_ERR;
	req.remote_cm_response_timeout = 10;
	req.max_cm_retries = 1;
	must(COMMAND(pair.client.fd, SEND_REQ, req));
	event = expect_event(pair.client.fd, IB_CM_REQ_ERROR);
	expect_same(event.resp, wanted);

	sidr.timeout = 10;
	sidr.max_cm_retries = 1;
	must(COMMAND(pair.client.fd, SEND_SIDR_REQ, sidr));
	event = expect_event(pair.client.fd, IB_CM_SIDR_REQ_ERROR);
	wanted.event = IB_CM_SIDR_REQ_ERROR;
	expect_same(event.resp, wanted);
}

TEST(notify_stands_in_for_the_rtu)
{
	struct pair pair = replied();

	expect_eq(notify(pair.client, IBV_EVENT_COMM_EST), EINVAL);
	expect_eq(notify(pair.server, IBV_EVENT_QP_FATAL), EINVAL);
	expect_eq(notify(pair.server, UINT32_MAX), EINVAL);
	must(notify(pair.server, IBV_EVENT_COMM_EST));
	expect_plain(pair.server, SERVER_UID, IB_CM_USER_ESTABLISHED, 0, 0);
	expect_eq(notify(pair.server, IBV_EVENT_COMM_EST), EISCONN);
	expect_eq(notify(pair.server, IBV_EVENT_PATH_MIG), EINVAL);
}

TEST(destroy_takes_leave_of_the_peer)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = requested();

	destroy_id(pair.server);
	expect_rej(pair.client, IB_CM_REJ_CONSUMER_DEFINED);

	pair = replied();
	destroy_id(pair.client);
	expect_rej(pair.server, IB_CM_REJ_CONSUMER_DEFINED);

	pair = established();
	close(pair.client.fd);
	expect_event(pair.server.fd, IB_CM_DREQ_RECEIVED);

	pair = established();
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_DREQ, 0));
	expect_event(pair.server.fd, IB_CM_DREQ_RECEIVED);
	destroy_id(pair.server);
	expect_event(pair.client.fd, IB_CM_DREP_RECEIVED);

	pair = listening(service_id);
	must(send_sidr_req(pair.client, service_id));
	destroy_id(expect_request(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED));
	expect_sidr_status(pair.client, IB_SIDR_REJECT);
}
