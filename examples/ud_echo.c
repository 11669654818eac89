// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds a UD queue pair through SIDR. The server echoes the client's message. */

#include <errno.h>

#include "common.h"

#define QKEY 0x01234567
#define PORT 1

static struct endpoint end;

static void start_qp(void)
{
	struct ibv_qp_attr attr = { .port_num = PORT, .qkey = QKEY };

	attr.qp_state = IBV_QPS_INIT;
	errno = ibv_modify_qp(end.qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
			      IBV_QP_PORT | IBV_QP_QKEY);
	CHECK(!errno);
	attr.qp_state = IBV_QPS_RTR;
	errno = ibv_modify_qp(end.qp, &attr, IBV_QP_STATE);
	CHECK(!errno);
	attr.qp_state = IBV_QPS_RTS;
	errno = ibv_modify_qp(end.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
	CHECK(!errno);
	post_receive(&end);
}

static void serve(struct ib_cm_id *listener, __be64 service_id)
{
	struct ib_cm_sidr_rep_param rep = {
		.qp_num = end.qp->qp_num,
		.qkey = QKEY,
		.status = IB_SIDR_SUCCESS,
	};
	struct ibv_send_wr wr = {};
	struct ib_cm_event *event;
	struct ibv_wc wc;

	CHECK(!ib_cm_listen(listener, service_id, 0));
	puts("listening");

	event = expect_event(listener->device, IB_CM_SIDR_REQ_RECEIVED);
	CHECK(!ib_cm_send_sidr_rep(event->cm_id, &rep));
	CHECK(!ib_cm_destroy_id(event->cm_id));
	ib_cm_ack_event(event);

	wc = wait_for_completion(end.qp->recv_cq);
	printf("received: %.*s\n", MESSAGE_SIZE, end.received + GRH_SIZE);
	wr.wr.ud.ah = ibv_create_ah_from_wc(end.pd, &wc, (void *)end.received,
					    PORT);
	CHECK(wr.wr.ud.ah);
	wr.wr.ud.remote_qpn = wc.src_qp;
	wr.wr.ud.remote_qkey = QKEY;
	send_text(&end, &wr, end.received + GRH_SIZE);
}

/* SIDR gives no address vector, so the client builds its own. */
static struct ibv_ah *create_ah(const struct ibv_sa_path_rec *path)
{
	struct ibv_ah_attr attr = {
		.grh = { .dgid = path->dgid, .hop_limit = path->hop_limit },
		.is_global = 1,
		.port_num = PORT,
	};
	struct ibv_gid_entry entry;
	int index;

	for (index = 0; index <= UINT8_MAX; index++) {
		if (ibv_query_gid_ex(end.pd->context, PORT, index, &entry, 0) ||
		    entry.gid_type != IBV_GID_TYPE_ROCE_V2 ||
		    memcmp(&entry.gid, &path->sgid, sizeof(entry.gid)))
			continue;
		attr.grh.sgid_index = index;
		return ibv_create_ah(end.pd, &attr);
	}
	errx(1, "the source is no RoCE v2 address of port %d", PORT);
}

static void call(struct ib_cm_id *id, __be64 service_id,
		 struct ibv_sa_path_rec path, const char *text)
{
	struct ib_cm_sidr_req_param req = {
		.path = &path,
		.service_id = service_id,
		.timeout_ms = 4000,
		.max_cm_retries = 15,
	};
	struct ib_cm_sidr_rep_event_param *rep;
	struct ibv_send_wr wr = {};
	struct ib_cm_event *event;

	CHECK(!ib_cm_send_sidr_req(id, &req));
	event = expect_event(id->device, IB_CM_SIDR_REP_RECEIVED);
	rep = &event->param.sidr_rep_rcvd;
	if (rep->status != IB_SIDR_SUCCESS)
		errx(1, "refused with status %d", rep->status);
	wr.wr.ud.remote_qpn = rep->qpn;
	wr.wr.ud.remote_qkey = rep->qkey;
	ib_cm_ack_event(event);

	wr.wr.ud.ah = create_ah(&path);
	CHECK(wr.wr.ud.ah);
	send_text(&end, &wr, text);
	wait_for_completion(end.qp->recv_cq);
	if (memcmp(end.received + GRH_SIZE, end.sent, MESSAGE_SIZE))
		errx(1, "the echo differs");
	printf("echoed: %s\n", end.received + GRH_SIZE);
}

int main(int argc, char **argv)
{
	struct ib_cm_device *cm;
	struct ib_cm_id *id;

	if (argc != 3 && argc != 6)
		errx(2, "usage: ADAPTER SERVICE_ID [SOURCE DESTINATION TEXT]");

	cm = open_cm(argv[1]);
	create_endpoint(&end, cm->device_context, IBV_QPT_UD);
	start_qp();
	CHECK(!ib_cm_create_id(cm, &id, NULL));
	if (argc == 3)
		serve(id, parse_service_id(argv[2]));
	else
		call(id, parse_service_id(argv[2]), roce_path(argv[3], argv[4]),
		     argv[5]);
	CHECK(!ib_cm_destroy_id(id));
	ib_cm_close_device(cm);
	return 0;
}
