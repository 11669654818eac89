// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "common.h"

struct ib_cm_device *open_cm(const char *adapter)
{
	struct ibv_device **devices, **device;
	struct ibv_context *verbs;
	struct ib_cm_device *cm;

	setlinebuf(stdout);
	devices = ibv_get_device_list(NULL);
	CHECK(devices);
	for (device = devices; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), adapter))
			break;
	if (!*device)
		errx(1, "there is no adapter %s", adapter);

	verbs = ibv_open_device(*device);
	CHECK(verbs);
	ibv_free_device_list(devices);

	cm = ib_cm_open_device(verbs);
	if (!cm && errno == EOPNOTSUPP)
		errx(1, "the module ib_ucm is not loaded");
	if (!cm)
		err(1, "cannot open the CM of %s", adapter);
	return cm;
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

static union ibv_gid parse_gid(const char *text)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	if (inet_pton(AF_INET, text, gid.raw + 12) != 1 &&
	    inet_pton(AF_INET6, text, gid.raw) != 1)
		errx(1, "%s is neither an IP address nor a GID", text);
	return gid;
}

/* On InfiniBand a path needs LIDs too, and comes from the subnet manager. */
struct ibv_sa_path_rec roce_path(const char *source, const char *destination)
{
	return (struct ibv_sa_path_rec) {
		.sgid = parse_gid(source),
		.dgid = parse_gid(destination),
		.pkey = htobe16(0xffff),
		.mtu = IBV_MTU_1024,
		.hop_limit = 64,
		.packet_life_time = 16,
		.reversible = 1,
	};
}

struct ib_cm_event *expect_event(struct ib_cm_device *cm,
				 enum ib_cm_event_type type)
{
	struct ib_cm_event *event;

	CHECK(!ib_cm_get_event(cm, &event));
	/* An MRA only asks for patience. */
	while (event->event == IB_CM_MRA_RECEIVED) {
		ib_cm_ack_event(event);
		CHECK(!ib_cm_get_event(cm, &event));
	}
	if (event->event == type)
		return event;
	if (event->event == IB_CM_REJ_RECEIVED)
		errx(1, "rejected with reason %d", event->param.rej_rcvd.reason);
	if (event->event == IB_CM_REQ_ERROR ||
	    event->event == IB_CM_SIDR_REQ_ERROR)
		errx(1, "the peer did not answer");
	errx(1, "got event %d in place of %d", event->event, type);
}

void create_endpoint(struct endpoint *end, struct ibv_context *verbs,
		     enum ibv_qp_type type)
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
void send_text(struct endpoint *end, struct ibv_send_wr *wr, const char *text)
{
	struct ibv_sge sge = {
		(uintptr_t)end->sent, sizeof(end->sent), end->mr->lkey
	};
	struct ibv_send_wr *bad;

	snprintf(end->sent, sizeof(end->sent), "%.*s", MESSAGE_SIZE - 1, text);
	wr->opcode = IBV_WR_SEND;
	wr->sg_list = &sge;
	wr->num_sge = 1;
	errno = ibv_post_send(end->qp, wr, &bad);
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
