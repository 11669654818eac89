// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The five datagrams of a connection, straight on ib_mad: one address handle, no
 * state, no timer, and each answered in the receive callback.
 */
#include "bench.h"

/* A vendor's class, since the CM has its own */
#define FLOOR_CLASS 9

/* The CM's attributes, which the played clients know */
enum { REQ = 0x10, REP = 0x13, RTU, DREQ, DREP };

/* Where a message names its sender's id, and its receiver's */
enum { LOCAL_ID, REMOTE_ID };

static struct ib_mad_agent *agent;
static struct ib_ah *handle;

static int send_datagram(u16 kind, __be32 remote_id)
{
	struct ib_mad_send_buf *buf;
	int ret;

	buf = ib_create_send_mad(agent, 1, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_ATOMIC, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	*(struct ib_mad_hdr *)buf->mad = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION, .mgmt_class = FLOOR_CLASS,
		.class_version = 2, .method = IB_MGMT_METHOD_SEND,
		.attr_id = cpu_to_be16(kind),
	};
	((__be32 *)(buf->mad + IB_MGMT_MAD_HDR))[REMOTE_ID] = remote_id;
	buf->ah = handle;
	ret = ib_post_send_mad(buf, NULL);
	if (ret)
		ib_free_send_mad(buf);
	return ret;
}

static void sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	ib_free_send_mad(wc->send_buf);
}

static void received(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
		     struct ib_mad_recv_wc *wc)
{
	u16 kind = be16_to_cpu(wc->recv_buf.mad->mad_hdr.attr_id);
	__be32 sender = ((__be32 *)wc->recv_buf.mad->data)[LOCAL_ID];

	ib_free_recv_mad(wc);
	if (kind == RTU || kind == DREP)
		bench_done(true);
	else if (send_datagram(kind == REQ ? REP : kind + 1, sender))
		bench_done(false);
}

int floor_connect(unsigned int index)
{
	return send_datagram(REQ, 0);
}

int floor_disconnect(unsigned int index)
{
	return send_datagram(DREQ, 0);
}

int floor_start(void)
{
	struct ib_mad_reg_req methods = { .mgmt_class = FLOOR_CLASS, .mgmt_class_version = 2 };
	struct rdma_ah_attr attr;
	int ret;

	__set_bit(IB_MGMT_METHOD_SEND, methods.method_mask);
	agent = ib_register_mad_agent(bench_device, BENCH_PORT, IB_QPT_GSI, &methods, 0,
				      sent, received, NULL, 0);
	ret = PTR_ERR_OR_ZERO(agent) ?:
	      ib_init_ah_attr_from_path(bench_device, BENCH_PORT, &bench_path, &attr,
					bench_sgid);
	if (ret)
		return ret;
	handle = rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&attr);
	return PTR_ERR_OR_ZERO(handle);
}

void floor_stop(void)
{
	if (!IS_ERR_OR_NULL(agent))
		ib_unregister_mad_agent(agent);
	if (!IS_ERR_OR_NULL(handle))
		rdma_destroy_ah(handle, RDMA_DESTROY_AH_SLEEPABLE);
}
