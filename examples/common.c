// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <errno.h>
#include <unistd.h>

#include "common.h"

static void create_qp(struct endpoint *end, struct ibv_context *verbs, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = ibv_create_cq(verbs, 1, NULL, NULL, 0),
		.recv_cq = ibv_create_cq(verbs, 1, NULL, NULL, 0),
		.cap = {
			.max_send_wr = 1, .max_send_sge = 1,
			.max_recv_wr = 1, .max_recv_sge = 1,
		},
		.qp_type = type,
		.sq_sig_all = 1,
	};

	CHECK(attr.send_cq && attr.recv_cq);
	end->pd = ibv_alloc_pd(verbs);
	CHECK(end->pd);
	end->mr = ibv_reg_mr(end->pd, end, sizeof(*end), IBV_ACCESS_LOCAL_WRITE);
	CHECK(end->mr);
	end->qp = ibv_create_qp(end->pd, &attr);
	CHECK(end->qp);
}

void open_endpoint(struct endpoint *end, const char *name, bool is_client,
		   enum ibv_qp_type type)
{
	struct ib_cm_device *cm;

	setlinebuf(stdout);
	if (is_client && ib_cm_resolve_path(name, NULL, &end->path))
		err(1, "no path to %s%s", name, errno == EOPNOTSUPP ? " without rdma_ucm" : "");
	cm = ib_cm_open_device_by_name(is_client ? end->path.device_name : name);
	if (!cm && errno == EOPNOTSUPP)
		errx(1, "the module ib_ucm is not loaded");
	if (!cm)
		err(1, "cannot open the CM for %s", name);
	CHECK(!ib_cm_create_id(cm, &end->id, NULL));
	create_qp(end, cm->device_context, type);
}

__be64 parse_service_id(const char *text)
{
	uint64_t id;
	char *end;

	errno = 0;
	id = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
	if (errno || end == text || *end || *text == '-')
		errx(1, "%s is no service ID: give it in decimal or with 0x",
		     text);
	return htobe64(id);
}

struct ib_cm_event *expect_event(struct endpoint *end, enum ib_cm_event_type type)
{
	struct ib_cm_event *event;

	for (;; ib_cm_ack_event(event)) {
		CHECK(!ib_cm_get_event(end->id->device, &event));
		if (event->event == type)
			return event;
		if (event->event == IB_CM_REJ_RECEIVED)
			errx(1, "rejected: %s", ib_cm_rej_reason_str(event->param.rej_rcvd.reason));
		/* An MRA only asks for patience. */
		if (event->event != IB_CM_MRA_RECEIVED)
			errx(1, "got %s", ib_cm_event_str(event->event));
	}
}

void post_receive(struct endpoint *end)
{
	struct ibv_sge sge = {
		(uintptr_t)end->received, sizeof(end->received), end->mr->lkey
	};
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	errno = ibv_post_recv(end->qp, &wr, &bad);
	CHECK(!errno);
}

/* For UD, wr holds the address. */
void send_text(struct endpoint *end, struct ibv_send_wr wr, const char *text)
{
	struct ibv_sge sge = {
		(uintptr_t)end->sent, sizeof(end->sent), end->mr->lkey
	};
	struct ibv_send_wr *bad;

	snprintf(end->sent, sizeof(end->sent), "%.*s", MESSAGE_SIZE - 1, text);
	wr.opcode = IBV_WR_SEND;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	errno = ibv_post_send(end->qp, &wr, &bad);
	CHECK(!errno);
	wait_for_completion(end->qp->send_cq);
}

struct ibv_wc wait_for_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(1000);
	if (count < 0)
		errx(1, "cannot poll for completions");
	if (wc.status != IBV_WC_SUCCESS)
		errx(1, "the transfer failed: %s", ibv_wc_status_str(wc.status));
	return wc;
}
