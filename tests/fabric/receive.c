// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receive queues: a QP's own, and shared ones. */

#include "data.h"

struct fabric_srq {
	struct ib_srq srq;
	struct fabric_receive_queue receives;
};

#define to_srq(ptr) container_of(ptr, struct fabric_srq, srq)

int fabric_receives_alloc(struct fabric_receive_queue *queue, u32 size)
{
	if (size > FABRIC_MAX_WR)
		return -EINVAL;
	queue->size = size;
	queue->ring = kvcalloc(size, sizeof(*queue->ring), GFP_KERNEL);
	return queue->ring ? 0 : -ENOMEM;
}

/* Under the adapter's lock */
int fabric_receives_post(struct fabric_receive_queue *queue, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		struct fabric_receive *receive;

		*bad_wr = wr;
		if (wr->num_sge > FABRIC_DATA_SGE)
			return -EINVAL;
		if (queue->posted - queue->used == queue->size)
			return -ENOMEM;
		receive = &queue->ring[queue->posted++ % queue->size];
		receive->wr_id = wr->wr_id;
		receive->buffer.count = wr->num_sge;
		memcpy(receive->buffer.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	}
	return 0;
}

/* Returns false if none is posted. A QP that has failed takes none from its SRQ. */
bool fabric_take_receive(struct fabric_data_qp *qp, struct fabric_receive *receive)
{
	struct fabric_receive_queue *queue = qp->qp.srq && qp->attr.qp_state != IB_QPS_ERR ?
					     &to_srq(qp->qp.srq)->receives : &qp->own_receives;

	guard(spinlock_irqsave)(lock_of(qp->qp.device));
	if (queue->used == queue->posted)
		return false;
	*receive = queue->ring[queue->used++ % queue->size];
	return true;
}

void fabric_complete_receive(struct fabric_data_qp *qp, const struct fabric_receive *receive,
			     struct ib_wc *wc)
{
	wc->wr_id = receive->wr_id;
	wc->opcode = IB_WC_RECV;
	wc->qp = &qp->qp;
	wc->port_num = qp->attr.port_num;
	guard(spinlock_irqsave)(lock_of(qp->qp.device));
	fabric_complete(qp->qp.recv_cq, wc);
}

static int create_srq(struct ib_srq *srq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	fabric_might_sleep();
	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	return fabric_receives_alloc(&to_srq(srq)->receives, init->attr.max_wr);
}

static int destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	fabric_might_sleep();
	kvfree(to_srq(srq)->receives.ring);
	return 0;
}

static int post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	guard(spinlock_irqsave)(lock_of(srq->device));
	return fabric_receives_post(&to_srq(srq)->receives, wr, bad_wr);
}

const struct ib_device_ops fabric_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.post_srq_recv = post_srq_recv,

	INIT_RDMA_OBJ_SIZE(ib_srq, fabric_srq, srq),
};
