// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connects two queue pairs. With a host as its argument it is the client. */
#include <err.h>
#include <stdio.h>
#include <infiniband/cm.h>

#define SERVICE_ID htobe64(0x1234)
#define CHECK(ok) do { if (!(ok)) err(1, "%s", #ok); } while (0)

static struct ibv_qp *create_qp(struct ibv_context *verbs)
{
	struct ibv_cq *cq = ibv_create_cq(verbs, 2, NULL, NULL, 0);
	struct ibv_pd *pd = ibv_alloc_pd(verbs);
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC,
	};

	return cq && pd ? ibv_create_qp(pd, &attr) : NULL;
}

int main(int argc, char **argv)
{
	struct ib_cm_req_param req;
	struct ib_cm_rep_param rep;
	struct ib_cm_device *cm;
	struct ib_cm_event *event;
	struct ib_cm_path path;
	struct ib_cm_id *id;
	struct ibv_qp *qp;

	CHECK(argc < 2 || !ib_cm_resolve_path(argv[1], NULL, &path));
	cm = ib_cm_open_device_by_name(argc < 2 ? NULL : path.device_name);
	CHECK(cm && !ib_cm_create_id(cm, &id, NULL));
	qp = create_qp(cm->device_context);
	CHECK(qp);

	if (argc < 2) {
		CHECK(!ib_cm_listen(id, SERVICE_ID, 0));
	} else {
		CHECK(!ib_cm_init_req_param(&req, qp, &path.rec, SERVICE_ID));
		CHECK(!ib_cm_send_req(id, &req));
	}

	for (int connected = 0; !connected; ib_cm_ack_event(event)) {
		CHECK(!ib_cm_get_event(cm, &event));
		if (event->event == IB_CM_REQ_RECEIVED) {
			CHECK(!ib_cm_init_rep_param(&rep, qp, event));
			CHECK(!ib_cm_connect_qp(event->cm_id, qp, &rep));
			CHECK(!ib_cm_send_rep(event->cm_id, &rep));
		} else if (event->event == IB_CM_REP_RECEIVED) {
			CHECK(!ib_cm_connect_qp(id, qp, NULL));
			CHECK(!ib_cm_send_rtu(id, NULL, 0));
			connected = 1;
		} else if (event->event == IB_CM_RTU_RECEIVED) {
			connected = 1;
		} else if (event->event == IB_CM_REJ_RECEIVED) {
			errx(1, "%s", ib_cm_rej_reason_str(event->param.rej_rcvd.reason));
		} else if (event->event != IB_CM_MRA_RECEIVED) {
			errx(1, "%s", ib_cm_event_str(event->event));
		}
	}
	printf("QP %u is ready to send\n", qp->qp_num);
	ib_cm_close_device(cm);
	return 0;
}
