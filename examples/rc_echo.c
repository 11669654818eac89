// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connects two RC queue pairs. The server echoes the client's message. */

#include "common.h"

static struct endpoint end;

static void serve(__be64 service_id)
{
	struct ib_cm_rep_param rep;
	struct ib_cm_event *request;

	CHECK(!ib_cm_listen(end.id, service_id, 0));
	puts("listening");
	request = expect_event(&end, IB_CM_REQ_RECEIVED);
	CHECK(!ib_cm_init_rep_param(&rep, end.qp, request));
	CHECK(!ib_cm_connect_qp(request->cm_id, end.qp, &rep));
	post_receive(&end);
	CHECK(!ib_cm_send_rep(request->cm_id, &rep));
	ib_cm_ack_event(request);
	ib_cm_ack_event(expect_event(&end, IB_CM_RTU_RECEIVED));

	wait_for_completion(end.qp->recv_cq);
	printf("received: %.*s\n", MESSAGE_SIZE, end.received);
	send_text(&end, (struct ibv_send_wr){}, end.received);
	ib_cm_ack_event(expect_event(&end, IB_CM_DREQ_RECEIVED));
}

static void call(__be64 service_id, const char *text)
{
	struct ib_cm_req_param req;

	CHECK(!ib_cm_init_req_param(&req, end.qp, &end.path.rec, service_id));
	CHECK(!ib_cm_send_req(end.id, &req));
	ib_cm_ack_event(expect_event(&end, IB_CM_REP_RECEIVED));
	CHECK(!ib_cm_connect_qp(end.id, end.qp, NULL));
	post_receive(&end);
	CHECK(!ib_cm_send_rtu(end.id, NULL, 0));

	send_text(&end, (struct ibv_send_wr){}, text);
	wait_for_completion(end.qp->recv_cq);
	printf("echoed: %.*s\n", MESSAGE_SIZE, end.received);
	CHECK(!ib_cm_send_dreq(end.id, NULL, 0));
	ib_cm_ack_event(expect_event(&end, IB_CM_DREP_RECEIVED));
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
		errx(2, "usage: ADAPTER SERVICE_ID, or HOST SERVICE_ID TEXT");
	open_endpoint(&end, argv[1], argc == 4, IBV_QPT_RC);
	if (argc == 3)
		serve(parse_service_id(argv[2]));
	else
		call(parse_service_id(argv[2]), argv[3]);
	ib_cm_close_device(end.id->device);
}
