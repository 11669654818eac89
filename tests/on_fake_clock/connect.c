// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each exchange, when nothing goes wrong. */
#include "timeline.h"

static void connect_and_disconnect(struct kunit *test)
{
	__be64 tid;

	req_param.private_data = "req";
	req_param.private_data_len = 4;
	OK(ib_send_cm_req(client.id, &req_param));
	DELIVER(REQ);
	tid = packet.msg.mad_hdr.tid;
	EVENT(server, REQ_RECEIVED);
	SAME(seen.data, "req", 4);

	rep_param.private_data = "rep";
	rep_param.private_data_len = 4;
	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	EQ(packet.msg.mad_hdr.tid, tid);
	EVENT(client, REP_RECEIVED);
	SAME(seen.data, "rep", 4);

	OK(ib_send_cm_rtu(client.id, "rtu", 4));
	DELIVER(RTU);
	EQ(packet.msg.mad_hdr.tid, tid);
	EVENT(server, RTU_RECEIVED);
	SAME(seen.data, "rtu", 4);
	EQ(client.id->state, IB_CM_ESTABLISHED);
	EQ(client.id->remote_id, server.id->local_id);
	EQ(server.id->remote_id, client.id->local_id);
	SILENT_FOR(FOREVER_MS);

	OK(ib_send_cm_dreq(server.id, "dreq", 5));
	DELIVER(DREQ);
	FIELD(DREQ_REMOTE_QPN_EECN, CLIENT_QPN);
	tid = packet.msg.mad_hdr.tid;
	EVENT(client, DREQ_RECEIVED);
	SAME(seen.data, "dreq", 5);

	OK(ib_send_cm_drep(client.id, "drep", 5));
	DELIVER(DREP);
	EQ(packet.msg.mad_hdr.tid, tid);
	EVENT(server, DREP_RECEIVED);
	SAME(seen.data, "drep", 5);

	SILENT_FOR(TIMEWAIT_MS - 1);
	QUIET(client);
	SILENT_FOR(1);
	EVENT(client, TIMEWAIT_EXIT);
	EVENT(server, TIMEWAIT_EXIT);
	STATE(client, IDLE);
	EQ(count_messages(CLIENT_HOST, CM_TX_MSGS, CM_MSG_REQ), 1);
	EQ(count_messages(SERVER_HOST, CM_RX_MSGS, CM_MSG_REQ), 1);
}

static void events_give_the_receivers_view(struct kunit *test)
{
	struct ib_cm_req_event_param *req = &seen.event.param.req_rcvd;
	struct ib_cm_rep_event_param *rep = &seen.event.param.rep_rcvd;

	req_param.local_cm_response_timeout = 19;
	req_param.ece = (struct rdma_ucm_ece){ 0x123456, 0x789abcde };
	primary_path.pkey = cpu_to_be16(SIM_OTHER_PKEY);
	OK(ib_send_cm_req(client.id, &req_param));
	DELIVER(REQ);
	EQ(packet.pkey_index, 1);
	EVENT(server, REQ_RECEIVED);
	TRUE(req->listen_id == listener.id && !req->alternate_path);
	EQ(req->port, 1);
	EQ(req->bth_pkey, SIM_OTHER_PKEY);
	EQ(be64_to_cpu(req->remote_ca_guid), SIM_GUID(CLIENT_HOST));
	EQ(req->remote_qpn, CLIENT_QPN);
	EQ(req->responder_resources, req_param.initiator_depth);
	EQ(req->initiator_depth, req_param.responder_resources);
	EQ((u8)req->remote_cm_response_timeout, 19);
	SAME(&req->ece, &req_param.ece, sizeof(req->ece));
	SAME(&seen.paths[0].sgid, &primary_path.dgid, sizeof(union ib_gid));
	EQ(seen.paths[0].ib.dlid, primary_path.ib.slid);
	EQ(seen.paths[0].service_id, SERVICE);
	EQ(seen.paths[0].packet_life_time, 16);

	rep_param.ece = (struct rdma_ucm_ece){ 0xabcdef, 7 };
	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	EVENT(client, REP_RECEIVED);
	EQ(rep->remote_qpn, SERVER_QPN);
	EQ(rep->responder_resources, rep_param.initiator_depth);
	EQ(rep->initiator_depth, rep_param.responder_resources);
	EQ((u8)rep->target_ack_delay, SIM_ACK_DELAY);
	SAME(&rep->ece, &rep_param.ece, sizeof(rep->ece));
}

static void the_server_rejects(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	OK(ib_send_cm_rej(server.id, IB_CM_REJ_NO_QP, "ari", 4, "no", 3));
	DELIVER(REJ);
	FIELD(REJ_LOCAL_COMM_ID, 0);
	FIELD(REJ_MESSAGE_REJECTED, CM_ABOUT_REQ);
	EVENT(client, REJ_RECEIVED);
	EQ(seen.event.param.rej_rcvd.reason, IB_CM_REJ_NO_QP);
	EQ(seen.event.param.rej_rcvd.ari_length, 4);
	SAME(seen.data, "no", 3);
	STATE(client, IDLE);
	STATE(server, IDLE);
	SILENT_FOR(FOREVER_MS);
}

static void the_client_rejects_the_reply(struct kunit *test)
{
	reach(CM_REP_RCVD);
	OK(ib_send_cm_rej(client.id, IB_CM_REJ_INVALID_MTU, NULL, 0, NULL, 0));
	DELIVER(REJ);
	FIELD(REJ_MESSAGE_REJECTED, CM_ABOUT_REP);
	EVENT(server, REJ_RECEIVED);
	STATE(server, IDLE);
	SILENT_FOR(FOREVER_MS);
}

static void a_rejected_reply_is_not_resent(struct kunit *test)
{
	reach(CM_REP_SENT);
	OK(ib_send_cm_rej(server.id, IB_CM_REJ_NO_RESOURCES, NULL, 0, NULL, 0));
	DELIVER(REP);
	DELIVER(REJ);
	EVENT(client, REP_RECEIVED);
	EVENT(client, REJ_RECEIVED);
	STATE(client, TIMEWAIT);
	STATE(server, TIMEWAIT);
	SILENT_FOR(FOREVER_MS);
}

static void a_delayed_mra_answers_only_a_duplicate(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	OK(ib_send_cm_mra(server.id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, "wait", 5));
	NOTHING_SENT();
	SENT_WITHIN(SOON_MS, REQ);
	deliver(&packet);
	DELIVER(MRA);
	EVENT(client, MRA_RECEIVED);
	EQ(seen.event.param.mra_rcvd.service_timeout, MRA_CODE);
	SAME(seen.data, "wait", 5);
	QUIET(server);
}

static void data_before_the_rtu_establishes(struct kunit *test)
{
	reach(CM_REP_RCVD);
	OK(ib_send_cm_rtu(client.id, NULL, 0));
	OK(ib_cm_notify(server.id, IB_EVENT_COMM_EST));
	EVENT(server, USER_ESTABLISHED);
	EQ(ib_cm_notify(server.id, IB_EVENT_COMM_EST), -EISCONN);
	DELIVER(RTU);
	QUIET(server);
	EQ(count_messages(SERVER_HOST, CM_RX_DUPLICATES, CM_MSG_RTU), 1);
	SILENT_FOR(FOREVER_MS);
}

static void both_ends_disconnect_at_once(struct kunit *test)
{
	reach(CM_DREQ_SENT);
	OK(ib_send_cm_dreq(server.id, NULL, 0));
	DELIVER(DREQ);
	DELIVER(DREQ);
	EVENT(client, DREQ_RECEIVED);
	EVENT(server, DREQ_RECEIVED);
	OK(ib_send_cm_drep(client.id, NULL, 0));
	DELIVER(DREP);
	EVENT(server, DREP_RECEIVED);
	SILENT_FOR(FOREVER_MS);
	EVENT(client, TIMEWAIT_EXIT);
	EVENT(server, TIMEWAIT_EXIT);
}

static void a_service_is_resolved(struct kunit *test)
{
	struct ib_cm_sidr_rep_event_param *rep = &seen.event.param.sidr_rep_rcvd;

	primary_path.hop_limit = 1;
	OK(ib_send_cm_sidr_req(client.id, &sidr_req_param));
	DELIVER(SIDR_REQ);
	EVENT(server, SIDR_REQ_RECEIVED);
	EQ(seen.event.param.sidr_req_rcvd.service_id, SERVICE);
	EQ(seen.event.param.sidr_req_rcvd.pkey, IB_DEFAULT_PKEY_FULL);
	TRUE(seen.event.param.sidr_req_rcvd.sgid_attr);

	sidr_rep_param.info = "info";
	sidr_rep_param.info_length = 5;
	OK(ib_send_cm_sidr_rep(server.id, &sidr_rep_param));
	DELIVER(SIDR_REP);
	EVENT(client, SIDR_REP_RECEIVED);
	EQ(rep->qpn, SERVER_QPN);
	EQ(rep->qkey, sidr_rep_param.qkey);
	EQ(rep->info_len, 5);
	TRUE(rep->sgid_attr);
	STATE(client, IDLE);
	STATE(server, IDLE);
	SILENT_FOR(FOREVER_MS);
}

static void a_redirected_request_is_a_new_one(struct kunit *test)
{
	struct sim_packet rej;

	reach(CM_REQ_RCVD);
	OK(ib_send_cm_rej(server.id, IB_CM_REJ_PORT_CM_REDIRECT, NULL, 0, NULL, 0));
	DELIVER(REJ);
	rej = packet;
	EVENT(client, REJ_RECEIVED);

	client.id->remote_cm_qpn = 77;
	OK(ib_send_cm_req(client.id, &req_param));
	deliver(&rej);
	QUIET(client);
	DELIVER(REQ);
	EQ(packet.qpn, 77);
	EVENT(servers[1], REQ_RECEIVED);
}

static void connections_to_one_peer_share_a_handle(struct kunit *test)
{
	reach(CM_TIMEWAIT);
	deliver_all();
	create(&servers[2], CLIENT_HOST);
	OK(ib_send_cm_req(servers[2].id, &req_param));
	DELIVER(REQ);
	EQ(sim.handles_made, 2);

	destroy(&servers[2]);
	deliver_all();
	destroy(&servers[1]);
	destroy(&server);
	destroy(&client);
	sim_pass(FOREVER_MS);
	EQ(sim.handles, 0);
}

static struct kunit_case connect_cases[] = {
	KUNIT_CASE(connect_and_disconnect),
	KUNIT_CASE(events_give_the_receivers_view),
	KUNIT_CASE(the_server_rejects),
	KUNIT_CASE(the_client_rejects_the_reply),
	KUNIT_CASE(a_rejected_reply_is_not_resent),
	KUNIT_CASE(a_delayed_mra_answers_only_a_duplicate),
	KUNIT_CASE(data_before_the_rtu_establishes),
	KUNIT_CASE(both_ends_disconnect_at_once),
	KUNIT_CASE(a_service_is_resolved),
	KUNIT_CASE(a_redirected_request_is_a_new_one),
	KUNIT_CASE(connections_to_one_peer_share_a_handle),
	{}
};

TIMELINE_SUITE("cm_connect", connect_cases);
