// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds a UD queue pair through SIDR. The server echoes the client's message. */

#include <errno.h>

#include "common.h"

#define QKEY 0x01234567

static struct endpoint end;

static void start_qp(uint8_t port, __be16 pkey)
{
	int index = ibv_get_pkey_index(end.pd->context, port, pkey);
	struct ibv_qp_attr attr = { .port_num = port, .pkey_index = index, .qkey = QKEY };

	/* One of the two ports may be a limited member. */
	if (index < 0)
		attr.pkey_index = ibv_get_pkey_index(end.pd->context, port, pkey ^ htobe16(0x8000));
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

static void serve(__be64 service_id)
{
	struct ib_cm_sidr_rep_param rep = {
		.qp_num = end.qp->qp_num,
		.qkey = QKEY,
		.status = IB_SIDR_SUCCESS,
	};
	struct ibv_send_wr wr = {};
	struct ib_cm_event *event;
	struct ibv_wc wc;
	uint8_t port;

	CHECK(!ib_cm_listen(end.id, service_id, 0));
	puts("listening");

	event = expect_event(&end, IB_CM_SIDR_REQ_RECEIVED);
	port = event->param.sidr_req_rcvd.port;
	start_qp(port, htobe16(event->param.sidr_req_rcvd.pkey));
	CHECK(!ib_cm_send_sidr_rep(event->cm_id, &rep));
	CHECK(!ib_cm_destroy_id(event->cm_id));
	ib_cm_ack_event(event);

	wc = wait_for_completion(end.qp->recv_cq);
	printf("received: %.*s\n", MESSAGE_SIZE, end.received + GRH_SIZE);
	wr.wr.ud.ah = ibv_create_ah_from_wc(end.pd, &wc, (void *)end.received, port);
	CHECK(wr.wr.ud.ah);
	wr.wr.ud.remote_qpn = wc.src_qp;
	wr.wr.ud.remote_qkey = QKEY;
	send_text(&end, wr, end.received + GRH_SIZE);
}

/* SIDR gives no address vector, so the client builds its own. */
static struct ibv_ah *create_ah(const struct ib_cm_path *path)
{
	struct ibv_ah_attr attr = {
		.grh = { .dgid = path->rec.dgid, .hop_limit = path->rec.hop_limit },
		.dlid = be16toh(path->rec.dlid),
		.sl = path->rec.sl,
		.is_global = 1,
		.port_num = path->port_num,
	};
	struct ibv_gid_entry entry;

	for (int index = 0; index <= UINT8_MAX; index++) {
		if (ibv_query_gid_ex(end.pd->context, path->port_num, index, &entry, 0) ||
		    entry.gid_type == IBV_GID_TYPE_ROCE_V1 ||
		    memcmp(&entry.gid, &path->rec.sgid, sizeof(entry.gid)))
			continue;
		attr.grh.sgid_index = index;
		return ibv_create_ah(end.pd, &attr);
	}
	errx(1, "the port has the path's source only for RoCE v1");
}

static void call(__be64 service_id, const char *text)
{
	struct ib_cm_sidr_rep_event_param *rep;
	struct ib_cm_sidr_req_param req;
	struct ibv_send_wr wr = {};
	struct ib_cm_event *event;

	start_qp(end.path.port_num, end.path.rec.pkey);
	CHECK(!ib_cm_init_sidr_req_param(&req, &end.path.rec, service_id));
	CHECK(!ib_cm_send_sidr_req(end.id, &req));
	event = expect_event(&end, IB_CM_SIDR_REP_RECEIVED);
	rep = &event->param.sidr_rep_rcvd;
	if (rep->status != IB_SIDR_SUCCESS)
		errx(1, "refused: %s", ib_cm_sidr_status_str(rep->status));
	wr.wr.ud.remote_qpn = rep->qpn;
	wr.wr.ud.remote_qkey = rep->qkey;
	ib_cm_ack_event(event);

	wr.wr.ud.ah = create_ah(&end.path);
	CHECK(wr.wr.ud.ah);
	send_text(&end, wr, text);
	wait_for_completion(end.qp->recv_cq);
	printf("echoed: %.*s\n", MESSAGE_SIZE, end.received + GRH_SIZE);
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
		errx(2, "usage: ADAPTER SERVICE_ID, or HOST SERVICE_ID TEXT");
	open_endpoint(&end, argv[1], argc == 4, IBV_QPT_UD);
	if (argc == 3)
		serve(parse_service_id(argv[2]));
	else
		call(parse_service_id(argv[2]), argv[3]);
	ib_cm_close_device(end.id->device);
}
