// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues. Nothing here allocates once one exists. */

#include <linux/irq_work.h>

#include "fabric_priv.h"

struct fabric_cq {
	struct ib_cq cq;
	struct irq_work interrupt;
	bool armed;
	struct ib_wc *ring;
	u64 added, polled;
};

#define to_cq(ptr) container_of(ptr, struct fabric_cq, cq)

/* As on hardware, the consumer hears of completions in a hard interrupt. */
static void interrupt(struct irq_work *work)
{
	struct fabric_cq *cq = container_of(work, struct fabric_cq, interrupt);

	cq->cq.comp_handler(&cq->cq, cq->cq.cq_context);
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs)
{
	struct fabric_cq *cq = to_cq(ibcq);

	fabric_might_sleep();
	ibcq->cqe = attr->cqe;
	init_irq_work(&cq->interrupt, interrupt);
	cq->ring = kvcalloc(attr->cqe, sizeof(*cq->ring), GFP_KERNEL);
	return cq->ring ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	fabric_might_sleep();
	irq_work_sync(&to_cq(ibcq)->interrupt);
	kvfree(to_cq(ibcq)->ring);
	return 0;
}

/* Under the adapter's lock */
void fabric_complete(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct fabric_cq *cq = to_cq(ibcq);

	if (cq->added - cq->polled == ibcq->cqe) {
		fabric_report(FABRIC_QUEUE_OVERFLOW);
		return;
	}
	cq->ring[cq->added++ % ibcq->cqe] = *wc;
	if (cq->armed) {
		cq->armed = false;
		irq_work_queue(&cq->interrupt);
	}
}

static int poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wcs)
{
	struct fabric_cq *cq = to_cq(ibcq);
	int count = 0;

	guard(spinlock_irqsave)(lock_of(ibcq->device));
	while (count < room && cq->polled < cq->added) {
		struct ib_wc *wc = &cq->ring[cq->polled++ % ibcq->cqe];

		if (!wc->qp)
			continue;
		if (wc->opcode == IB_WC_SEND && fabric_carries_mads(wc->qp))
			fabric_retire_send(wc->qp);
		wcs[count++] = *wc;
	}
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct fabric_cq *cq = to_cq(ibcq);

	guard(spinlock_irqsave)(lock_of(ibcq->device));
	cq->armed = true;
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) && cq->polled < cq->added;
}

void fabric_forget_completions(struct ib_cq *ibcq, struct ib_qp *qp)
{
	struct fabric_cq *cq = to_cq(ibcq);
	u64 mark;

	scoped_guard(spinlock_irqsave, lock_of(ibcq->device))
		for (mark = cq->polled; mark < cq->added; mark++)
			if (cq->ring[mark % ibcq->cqe].qp == qp)
				cq->ring[mark % ibcq->cqe].qp = NULL;
	irq_work_sync(&cq->interrupt);
}

const struct ib_device_ops fabric_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, fabric_cq, cq),
};
