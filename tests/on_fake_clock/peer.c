// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that repeat themselves, forget, lie, or ask for too much. */
#include "timeline.h"

static struct sim_packet req;

/* Connects, and keeps the REQ. */
static void establish(void)
{
	reach(CM_REQ_SENT);
	DELIVER(REQ);
	req = packet;
	EVENT(server, REQ_RECEIVED);
	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	EVENT(client, REP_RECEIVED);
	OK(ib_send_cm_rtu(client.id, NULL, 0));
	DELIVER(RTU);
	EVENT(server, RTU_RECEIVED);
}

/* Makes the REQ its sender's next one, for the same QP. */
static void renumber(void)
{
	CM_SET(REQ_LOCAL_COMM_ID, &req.msg, CM_GET(REQ_LOCAL_COMM_ID, &req.msg) ^ 1);
}

static void a_req_is_remembered_for_a_timewait_after_the_rtu(struct kunit *test)
{
	establish();
	sim_pass(100);
	deliver(&req);
	OK(ib_send_cm_dreq(client.id, NULL, 0));
	DELIVER(DREQ);
	EVENT(server, DREQ_RECEIVED);
	destroy(&server);
	DELIVER(DREP);

	sim_pass(TIMEWAIT_MS - 101);
	deliver(&req);
	NOTHING_SENT();
	TRUE(!server.id);
	EQ(count_messages(SERVER_HOST, CM_RX_DUPLICATES, CM_MSG_REQ), 2);
	sim_pass(1);
	deliver(&req);
	EVENT(server, REQ_RECEIVED);
}

static void a_rej_after_a_lost_rep_is_repeated_for_the_req(struct kunit *test)
{
	reach(CM_REP_SENT);
	LOSE(REP);
	destroy(&server);
	LOSE(REJ);
	FIELD(REJ_MESSAGE_REJECTED, CM_ABOUT_OTHER);
	SENT_WITHIN(SOON_MS, REQ);
	deliver(&packet);
	DELIVER(REJ);
	FIELD(REJ_MESSAGE_REJECTED, CM_ABOUT_REQ);
	EVENT(client, REJ_RECEIVED);
}

static void other_bytes_under_an_old_id_are_a_new_request(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	req = packet;
	destroy(&server);
	SENT(REJ);
	CM_SET(REQ_STARTING_PSN, &req.msg, 1);
	deliver(&req);
	EVENT(server, REQ_RECEIVED);
}

static void past_the_limit_a_request_is_not_remembered(struct kunit *test)
{
	cm_params.max_remembered = 0;
	reach(CM_REQ_RCVD);
	req = packet;
	destroy(&server);
	SENT(REJ);
	deliver(&req);
	EVENT(server, REQ_RECEIVED);
	REFUSALS(SERVER_HOST, REMEMBER_LIMIT, 1);
}

static void a_rebooted_client_ends_its_old_connection(struct kunit *test)
{
	establish();
	renumber();
	/* It has come back with another LID. */
	req.slid = 0x99;
	deliver(&req);
	SENT(DREQ);
	SENT(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_STALE_CONN);
	STATE(server, DREQ_SENT);
	deliver(&req);
	EVENT(servers[1], REQ_RECEIVED);
}

static void a_rebooted_server_ends_its_old_connection(struct kunit *test)
{
	establish();
	destroy(&third);
	create(&third, CLIENT_HOST);
	req_param.qp_num++;
	OK(ib_send_cm_req(third.id, &req_param));
	DELIVER(REQ);
	OK(ib_send_cm_rep(servers[1].id, &rep_param));
	DELIVER(REP);
	QUIET(third);
	STATE(third, REQ_SENT);
	SENT(DREQ);
	STATE(client, DREQ_SENT);
	DELIVER(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_STALE_CONN);
	FIELD(REJ_MESSAGE_REJECTED, CM_ABOUT_REP);
	STATE(servers[1], TIMEWAIT);
}

static void a_rep_cannot_take_a_live_connections_id(struct kunit *test)
{
	struct sim_packet honest;

	establish();
	destroy(&third);
	create(&third, CLIENT_HOST);
	req_param.qp_num++;
	rep_param.qp_num++;
	OK(ib_send_cm_req(third.id, &req_param));
	DELIVER(REQ);
	OK(ib_send_cm_rep(servers[1].id, &rep_param));
	SENT(REP);
	honest = packet;
	CM_SET(REP_LOCAL_COMM_ID, &packet.msg, number_of(&server));
	CM_SET(REP_LOCAL_QPN, &packet.msg, SERVER_QPN);
	deliver(&packet);
	REFUSALS(CLIENT_HOST, REMOTE_ID_IN_USE, 1);
	QUIET(third);
	STATE(client, ESTABLISHED);

	deliver(&honest);
	EVENT(third, REP_RECEIVED);
}

static void a_closing_id_stops_once_its_qpn_is_reused(struct kunit *test)
{
	establish();
	renumber();
	destroy(&server);
	LOSE(DREQ);
	deliver(&req);
	EVENT(server, REQ_RECEIVED);
	SILENT_FOR(CM_CLOSING_MS);
}

static void firmware_may_send_the_same_req_at_each_start(struct kunit *test)
{
	establish();
	destroy(&server);
	LOSE(DREQ);
	deliver(&req);
	TRUE(!server.id);

	sim_pass(TIMEWAIT_MS);
	while (next_packet())
		EQ(cm_msg_type(&packet.msg), CM_MSG_DREQ);
	deliver(&req);
	EVENT(server, REQ_RECEIVED);
	SILENT_FOR(CM_CLOSING_MS);
}

static void a_req_may_come_right_behind_the_dreq(struct kunit *test)
{
	establish();
	sim_pass(TIMEWAIT_MS);
	OK(ib_send_cm_dreq(client.id, NULL, 0));
	SENT(DREQ);
	sim_receive(&packet);
	/* Both the id and the QPN are free before the consumer has run. */
	deliver(&req);
	EVENT(server, DREQ_RECEIVED);
	EVENT(servers[1], REQ_RECEIVED);
	NOTHING_SENT();
}

static void a_late_rep_for_an_ended_connection_draws_no_rej(struct kunit *test)
{
	struct sim_packet rep;

	reach(CM_REP_RCVD);
	rep = packet;
	OK(ib_send_cm_rtu(client.id, NULL, 0));
	DELIVER(RTU);
	OK(ib_send_cm_dreq(server.id, NULL, 0));
	DELIVER(DREQ);
	OK(ib_send_cm_drep(client.id, NULL, 0));
	DELIVER(DREP);
	sim_pass(REP_MS);
	deliver(&rep);
	NOTHING_SENT();
	REFUSALS(CLIENT_HOST, LATE_COPY, 1);
}

/* As mlx4's proxy does for the first connection of a virtual function */
static void carry_with_id_0(struct end *end)
{
	while (next_packet()) {
		if (CM_GET(ANY_LOCAL_COMM_ID, &packet.msg) == number_of(end))
			CM_SET(ANY_LOCAL_COMM_ID, &packet.msg, 0);
		else if (cm_msg_type(&packet.msg) != CM_MSG_REQ)
			CM_SET(ANY_REMOTE_COMM_ID, &packet.msg, number_of(end));
		deliver(&packet);
	}
}

static void a_peers_id_may_be_0(struct kunit *test)
{
	for (int host = CLIENT_HOST; host <= SERVER_HOST; host++) {
		struct end *renumbered = host == CLIENT_HOST ? &client : &server;

		reset_stage();
		reach(CM_REQ_SENT);
		if (host == CLIENT_HOST)
			carry_with_id_0(&client);
		deliver_all();
		OK(ib_send_cm_rep(server.id, &rep_param));
		carry_with_id_0(renumbered);
		OK(ib_send_cm_rtu(client.id, NULL, 0));
		LOSE(RTU);
		sim_pass(SOON_MS);
		carry_with_id_0(renumbered);
		STATE(server, ESTABLISHED);
		OK(ib_send_cm_dreq(renumbered->id, NULL, 0));
		carry_with_id_0(renumbered);
		EQ(state_of(host == CLIENT_HOST ? &server : &client), CM_DREQ_RCVD);
		REFUSALS(!host, ZERO_ID, 1);
	}
}

static void a_rej_of_our_req_may_name_another_message(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	destroy(&server);
	SENT(REJ);
	CM_SET(REJ_MESSAGE_REJECTED, &packet.msg, CM_ABOUT_OTHER);
	deliver(&packet);
	EVENT(client, REJ_RECEIVED);
}

static void a_dreq_may_come_from_a_new_lid(struct kunit *test)
{
	reach(CM_DREQ_SENT);
	SENT(DREQ);
	packet.slid = 0x99;
	deliver(&packet);
	EVENT(server, DREQ_RECEIVED);
	OK(ib_send_cm_drep(server.id, NULL, 0));
	SENT(DREP);
	EQ(packet.dlid, 0x99);
	REFUSALS(SERVER_HOST, NEW_LID, 1);
}

static void the_header_may_name_another_partition(struct kunit *test)
{
	reach(CM_REQ_SENT);
	SENT(REQ);
	CM_SET(REQ_PARTITION_KEY, &packet.msg, SIM_OTHER_PKEY);
	deliver(&packet);
	EVENT(server, REQ_RECEIVED);
	EQ(seen.event.param.req_rcvd.bth_pkey, IB_DEFAULT_PKEY_FULL);
	EQ(be16_to_cpu(seen.paths[0].pkey), SIM_OTHER_PKEY);
	REFUSALS(SERVER_HOST, PKEY_MISMATCH, 1);
}

static void a_third_host_cannot_touch_a_connection(struct kunit *test)
{
	union ib_gid third_gid = sim_gid(THIRD_HOST, 1);
	struct sim_packet dreq;

	establish();
	req.slid = SIM_LID(THIRD_HOST, 1);
	CM_SET_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, &req.msg, &third_gid, sizeof(third_gid));
	deliver(&req);
	EVENT(servers[1], REQ_RECEIVED);

	OK(ib_send_cm_dreq(client.id, NULL, 0));
	SENT(DREQ);
	dreq = packet;
	dreq.slid = SIM_LID(THIRD_HOST, 1);
	dreq.grh = true;
	deliver(&dreq);
	packet.slid = dreq.slid;
	CM_SET(DREQ_REMOTE_QPN_EECN, &packet.msg, SERVER_QPN + 1);
	deliver(&packet);
	NOTHING_SENT();
	STATE(server, ESTABLISHED);
	REFUSALS(SERVER_HOST, WRONG_SOURCE, 2);

	cm_params.check_source = false;
	deliver(&dreq);
	EVENT(server, DREQ_RECEIVED);
}

static void the_peer_may_add_a_grh_but_not_name_another_qp(struct kunit *test)
{
	struct sim_packet dreq;

	reach(CM_DREQ_SENT);
	SENT(DREQ);
	dreq = packet;
	CM_SET(DREQ_REMOTE_QPN_EECN, &packet.msg, SERVER_QPN + 1);
	deliver(&packet);
	REFUSALS(SERVER_HOST, WRONG_QPN, 1);
	dreq.grh = true;
	deliver(&dreq);
	EVENT(server, DREQ_RECEIVED);
}

static void a_rep_or_dreq_for_no_connection_is_answered(struct kunit *test)
{
	reach(CM_REP_SENT);
	SENT(REP);
	destroy(&client);
	deliver(&packet);
	LOSE(REJ);
	DELIVER(REJ);
	EVENT(server, REJ_RECEIVED);
	EQ(seen.event.param.rej_rcvd.reason, IB_CM_REJ_INVALID_COMM_ID);

	reset_stage();
	reach(CM_TIMEWAIT);
	destroy(&server);
	LOSE(DREP);
	SENT_WITHIN(SOON_MS, DREQ);
	deliver(&packet);
	DELIVER(DREP);
	EVENT(client, DREP_RECEIVED);
}

static void malformed_messages_are_dropped_and_counted(struct kunit *test)
{
	reach(CM_REQ_SENT);
	SENT(REQ);
	req = packet;
	packet.missing_bytes = 1;
	deliver(&packet);
	REFUSALS(SERVER_HOST, SHORT_PACKET, 1);

	packet = req;
	packet.msg.mad_hdr.attr_id = cpu_to_be16(0x1b);
	deliver(&packet);
	REFUSALS(SERVER_HOST, UNKNOWN_ATTRIBUTE, 1);

	packet = req;
	cm_msg_init(&packet.msg, CM_MSG_MRA);
	CM_SET(MRA_MESSAGE_MRAED, &packet.msg, 3);
	deliver(&packet);
	REFUSALS(SERVER_HOST, MALFORMED, 1);
	NOTHING_SENT();
	TRUE(!server.id);
}

static void expect_rej(enum cm_field field, u64 value, int reason)
{
	packet = req;
	cm_field_set(field, &packet.msg, value);
	deliver(&packet);
	SENT(REJ);
	FIELD(REJ_REASON, reason);
	TRUE(!server.id);
}

static void unusable_requests_are_rejected(struct kunit *test)
{
	reach(CM_REQ_SENT);
	SENT(REQ);
	req = packet;
	expect_rej(CM_FIELD_REQ_TRANSPORT_SERVICE_TYPE, CM_TRANSPORT_RD, 9);
	expect_rej(CM_FIELD_REQ_TRANSPORT_SERVICE_TYPE, CM_TRANSPORT_EXTENDED, 9);
	expect_rej(CM_FIELD_REQ_PARTITION_KEY, 0x8077, 12);
	REFUSALS(SERVER_HOST, PKEY_MISSING, 1);
	expect_rej(CM_FIELD_REQ_ALTERNATE_LOCAL_PORT_LID, 1, 18);

	CM_SET_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, &req.msg, "not ours", 8);
	expect_rej(CM_FIELD_REQ_SRQ, 0, 12);
	SAME(CM_BYTES(REJ_ARI, &packet.msg), &primary_path.dgid, sizeof(union ib_gid));
}

static void an_info_length_is_clamped(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	destroy(&server);
	SENT(REJ);
	CM_SET(REJ_REJECTED_INFO_LENGTH, &packet.msg, 127);
	deliver(&packet);
	EVENT(client, REJ_RECEIVED);
	EQ(seen.event.param.rej_rcvd.ari_length, IB_CM_REJ_ARI_LENGTH);
}

static void unfinished_requests_are_limited(struct kunit *test)
{
	cm_params.max_source_requests = 1;
	cm_params.max_port_requests = 2;
	reach(CM_REQ_RCVD);
	req = packet;
	renumber();
	CM_SET(REQ_LOCAL_QPN, &req.msg, 1);
	deliver(&req);
	REFUSALS(SERVER_HOST, SOURCE_REQUEST_LIMIT, 1);

	packet = req;
	packet.slid = 0x91;
	CM_SET(REQ_LOCAL_QPN, &packet.msg, 2);
	deliver(&packet);
	EVENT(servers[1], REQ_RECEIVED);
	packet.slid = 0x92;
	CM_SET(REQ_LOCAL_QPN, &packet.msg, 3);
	deliver(&packet);
	REFUSALS(SERVER_HOST, PORT_REQUEST_LIMIT, 1);
	NOTHING_SENT();

	OK(ib_send_cm_rep(server.id, &rep_param));
	OK(ib_cm_notify(server.id, IB_EVENT_COMM_EST));
	deliver(&req);
	EVENT(servers[2], REQ_RECEIVED);
}

static void replies_are_limited(struct kunit *test)
{
	cm_params.max_source_replies = 1;
	cm_params.max_port_replies = 2;
	destroy(&listener);
	reach(CM_REQ_SENT);
	DELIVER(REQ);
	req = packet;
	DELIVER(REJ);
	deliver(&req);
	REFUSALS(SERVER_HOST, SOURCE_REPLY_LIMIT, 1);
	req.slid = 0x91;
	deliver(&req);
	SENT(REJ);
	req.slid = 0x92;
	deliver(&req);
	REFUSALS(SERVER_HOST, PORT_REPLY_LIMIT, 1);

	SILENT_FOR(MSEC_PER_SEC);
	deliver(&req);
	SENT(REJ);
}

static void our_own_requests_do_not_use_up_the_peers(struct kunit *test)
{
	struct sa_path_rec outward = make_path(SERVER_HOST, THIRD_HOST, 1);
	struct ib_cm_req_param param = req_param;

	cm_params.max_port_peers = 1;
	destroy(&third);
	create(&third, SERVER_HOST);
	param.primary_path = &outward;
	OK(ib_send_cm_req(third.id, &param));
	LOSE(REQ);
	OK(ib_send_cm_req(client.id, &req_param));
	DELIVER(REQ);
	EVENT(server, REQ_RECEIVED);
}

static void one_source_does_not_take_all_sends(struct kunit *test)
{
	cm_params.max_port_sends = 16;
	req_param.service_id = cpu_to_be64(1);
	reach(CM_REQ_SENT);
	SENT(REQ);
	/* No worker runs meanwhile, so the replies pile up. */
	for (int i = 0; i < 16; i++)
		sim_receive(&packet);
	packet.slid = SIM_LID(THIRD_HOST, 1);
	deliver(&packet);
	do {
		SENT(REJ);
	} while (packet.dlid != SIM_LID(THIRD_HOST, 1));
}

static void sends_and_peers_are_limited(struct kunit *test)
{
	cm_params.max_port_sends = 0;
	EQ(ib_send_cm_req(client.id, &req_param), -ENOMEM);
	REFUSALS(CLIENT_HOST, SEND_LIMIT, 1);
	cm_params.max_port_sends = 2;

	cm_params.max_port_peers = 1;
	reach(CM_REQ_SENT);
	SENT(REQ);
	req = packet;
	packet.slid = 0x91;
	CM_SET(REQ_SERVICE_ID, &packet.msg, 1);
	deliver(&packet);
	SENT(REJ);
	deliver(&req);
	REFUSALS(SERVER_HOST, PEER_LIMIT, 1);

	/* By the first resend, the idle peer has been pushed out. */
	SENT_WITHIN(SOON_MS, REQ);
	deliver(&packet);
	EVENT(server, REQ_RECEIVED);
}

static struct kunit_case peer_cases[] = {
	KUNIT_CASE(a_req_is_remembered_for_a_timewait_after_the_rtu),
	KUNIT_CASE(a_rej_after_a_lost_rep_is_repeated_for_the_req),
	KUNIT_CASE(other_bytes_under_an_old_id_are_a_new_request),
	KUNIT_CASE(past_the_limit_a_request_is_not_remembered),
	KUNIT_CASE(a_rebooted_client_ends_its_old_connection),
	KUNIT_CASE(a_rebooted_server_ends_its_old_connection),
	KUNIT_CASE(a_rep_cannot_take_a_live_connections_id),
	KUNIT_CASE(a_closing_id_stops_once_its_qpn_is_reused),
	KUNIT_CASE(firmware_may_send_the_same_req_at_each_start),
	KUNIT_CASE(a_req_may_come_right_behind_the_dreq),
	KUNIT_CASE(a_late_rep_for_an_ended_connection_draws_no_rej),
	KUNIT_CASE(a_peers_id_may_be_0),
	KUNIT_CASE(a_rej_of_our_req_may_name_another_message),
	KUNIT_CASE(a_dreq_may_come_from_a_new_lid),
	KUNIT_CASE(the_header_may_name_another_partition),
	KUNIT_CASE(a_third_host_cannot_touch_a_connection),
	KUNIT_CASE(the_peer_may_add_a_grh_but_not_name_another_qp),
	KUNIT_CASE(a_rep_or_dreq_for_no_connection_is_answered),
	KUNIT_CASE(malformed_messages_are_dropped_and_counted),
	KUNIT_CASE(unusable_requests_are_rejected),
	KUNIT_CASE(an_info_length_is_clamped),
	KUNIT_CASE(unfinished_requests_are_limited),
	KUNIT_CASE(replies_are_limited),
	KUNIT_CASE(our_own_requests_do_not_use_up_the_peers),
	KUNIT_CASE(one_source_does_not_take_all_sends),
	KUNIT_CASE(sends_and_peers_are_limited),
	{}
};

TIMELINE_SUITE("cm_peer", peer_cases);
