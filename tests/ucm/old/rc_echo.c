// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connects two RC queue pairs. The server echoes the client's message. */

#include <errno.h>

#include "common.h"

#define CLIENT_PSN 0x123456
#define SERVER_PSN 0x654321

static struct endpoint end;

/* own_psn is the starting PSN in this side's REQ or REP. */
static void connect_qp(struct ib_cm_id *id, uint32_t own_psn)
{
	struct ibv_qp_attr attr;
	int state, mask;

	for (state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		attr.qp_state = state;
		CHECK(!ib_cm_init_qp_attr(id, &attr, &mask));
		/* The CM cannot know the server's before its REP. */
		attr.rq_psn = own_psn;
		errno = ibv_modify_qp(end.qp, &attr, mask);
		CHECK(!errno);
	}
	post_receive(&end);
}

static void serve(struct ib_cm_id *listener, __be64 service_id)
{
	struct ib_cm_rep_param rep = {
		.qp_num = end.qp->qp_num,
		.starting_psn = SERVER_PSN,
		.rnr_retry_count = 7,
	};
	struct ib_cm_device *cm = listener->device;
	struct ibv_send_wr wr = {};
	struct ib_cm_event *event;
	struct ib_cm_id *id;

	CHECK(!ib_cm_listen(listener, service_id, 0));
	puts("listening");

	event = expect_event(cm, IB_CM_REQ_RECEIVED);
	id = event->cm_id;
	ib_cm_ack_event(event);
	CHECK(!ib_cm_destroy_id(listener));

	connect_qp(id, SERVER_PSN);
	CHECK(!ib_cm_send_rep(id, &rep));
	ib_cm_ack_event(expect_event(cm, IB_CM_RTU_RECEIVED));

	wait_for_completion(end.qp->recv_cq);
	printf("received: %.*s\n", MESSAGE_SIZE, end.received);
	send_text(&end, &wr, end.received);

	ib_cm_ack_event(expect_event(cm, IB_CM_DREQ_RECEIVED));
	CHECK(!ib_cm_send_drep(id, NULL, 0));
	CHECK(!ib_cm_destroy_id(id));
}

static void call(struct ib_cm_id *id, __be64 service_id,
		 struct ibv_sa_path_rec path, const char *text)
{
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = service_id,
		.qp_num = end.qp->qp_num,
		.qp_type = IBV_QPT_RC,
		.starting_psn = CLIENT_PSN,
		.remote_cm_response_timeout = 20,	/* 4.3 seconds */
		.local_cm_response_timeout = 20,
		.max_cm_retries = 15,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct ibv_send_wr wr = {};

	CHECK(!ib_cm_send_req(id, &req));
	ib_cm_ack_event(expect_event(id->device, IB_CM_REP_RECEIVED));
	connect_qp(id, CLIENT_PSN);
	CHECK(!ib_cm_send_rtu(id, NULL, 0));

	send_text(&end, &wr, text);
	wait_for_completion(end.qp->recv_cq);
	if (memcmp(end.received, end.sent, MESSAGE_SIZE))
		errx(1, "the echo differs");
	printf("echoed: %s\n", end.received);

	CHECK(!ib_cm_send_dreq(id, NULL, 0));
	ib_cm_ack_event(expect_event(id->device, IB_CM_DREP_RECEIVED));
	CHECK(!ib_cm_destroy_id(id));
}

int main(int argc, char **argv)
{
	struct ib_cm_device *cm;
	struct ib_cm_id *id;

	if (argc != 3 && argc != 6)
		errx(2, "usage: ADAPTER SERVICE_ID [SOURCE DESTINATION TEXT]");

	cm = open_cm(argv[1]);
	create_endpoint(&end, cm->device_context, IBV_QPT_RC);
	CHECK(!ib_cm_create_id(cm, &id, NULL));
	if (argc == 3)
		serve(id, parse_service_id(argv[2]));
	else
		call(id, parse_service_id(argv[2]), roce_path(argv[3], argv[4]),
		     argv[5]);
	ib_cm_close_device(cm);
	return 0;
}
