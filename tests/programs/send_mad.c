// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * send_mad SOURCE_GID DESTINATION_GID <message
 *
 * Sends any bytes to QP1 over the first RoCE device. It takes a QP of its own,
 * because ib_mad pads every message to 256 bytes.
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

#define PORT		1
#define GSI_QPN		1
#define GSI_QKEY	0x80010000

#define MUST(ok) ((ok) ? (void)0 : err(1, "%s", #ok))

static int gid_index(struct ibv_context *device, const char *text)
{
	union ibv_gid wanted, gid;
	int index = 0;

	MUST(inet_pton(AF_INET6, text, &wanted) == 1);
	do {
		MUST(!ibv_query_gid(device, PORT, index++, &gid));
	} while (memcmp(&gid, &wanted, sizeof(gid)));
	return index - 1;
}

static struct ibv_qp *ready_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	MUST(qp);
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
			    IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	return qp;
}

int main(int argc, char **argv)
{
	struct ibv_ah_attr to = { .grh.hop_limit = 64, .is_global = 1, .port_num = PORT };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	static char message[1024];
	struct ibv_sge sge = { .addr = (uintptr_t)message };
	struct ibv_send_wr *refused, send = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { .remote_qpn = GSI_QPN, .remote_qkey = GSI_QKEY },
	};
	struct ibv_context *device;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_wc wc;
	int completed;

	if (argc != 3)
		errx(2, "usage: send_mad SOURCE_GID DESTINATION_GID <message");
	MUST(devices && devices[0]);
	MUST(device = ibv_open_device(devices[0]));
	MUST(pd = ibv_alloc_pd(device));
	MUST(cq = ibv_create_cq(device, 1, NULL, NULL, 0));
	MUST(mr = ibv_reg_mr(pd, message, sizeof(message), 0));
	to.grh.sgid_index = gid_index(device, argv[1]);
	MUST(inet_pton(AF_INET6, argv[2], &to.grh.dgid) == 1);
	MUST(send.wr.ud.ah = ibv_create_ah(pd, &to));
	sge.lkey = mr->lkey;
	sge.length = fread(message, 1, sizeof(message), stdin);

	MUST(!ibv_post_send(ready_qp(pd, cq), &send, &refused));
	do {
		completed = ibv_poll_cq(cq, 1, &wc);
	} while (!completed);
	MUST(completed == 1 && wc.status == IBV_WC_SUCCESS);
	return 0;
}
