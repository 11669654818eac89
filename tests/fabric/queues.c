// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Address handles, and the QPs that carry MADs. Only QP0 and QP1 receive. Others of
 * their kind can send, which lets a test misuse the verbs without hurting ib_mad.
 *
 * Nothing here allocates once a queue exists.
 */

#include "data.h"

struct fabric_send {
	struct ib_cqe *cqe;
	struct fabric_ah *ah;	/* NULL once destroyed */
	struct rdma_ah_attr attr;
	u32 dest_qp;
	u32 qkey;
	u16 pkey_index;
	enum ib_wc_status status;
	struct fabric_loan loan;
};

struct fabric_recv {
	struct ib_cqe *cqe;
	struct ib_sge sge;
};

struct fabric_qp {
	struct ib_qp qp;
	struct list_head node;
	struct fabric_port *port;
	struct work_struct transmit;
	u32 qkey;
	struct ib_qp_cap cap;
	struct fabric_send *sends;
	/* A send passes these marks in turn; at the last its buffer is free. */
	u64 posted, sent, completed, polled;
	struct fabric_recv *recvs;
	u64 recvs_posted, recvs_used;
};

#define to_qp(ptr) container_of(ptr, struct fabric_qp, qp)

static_assert(sizeof(struct fabric_qp) <= sizeof(struct fabric_data_qp));

static struct fabric_send *send_at(struct fabric_qp *qp, u64 mark)
{
	return &qp->sends[mark % qp->cap.max_send_wr];
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct fabric_port *port = fabric_port(to_adapter(ibah->device),
					       init->ah_attr->port_num);
	int ret;

	if (init->flags & RDMA_CREATE_AH_SLEEPABLE)
		fabric_might_sleep();
	if (atomic_dec_if_positive(&port->refuse_ahs) >= 0)
		return -ENOMEM;

	to_ah(ibah)->attr = *init->ah_attr;
	ret = fabric_habits_add_handle(to_adapter(ibah->device), to_ah(ibah));
	if (ret)
		return ret;
	atomic_inc(&port->stats.ahs_made);
	atomic_inc(&port->stats.ahs_alive);
	return 0;
}

/* ib_mad asks, to match a response with its request. */
static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ibah)->attr;
	attr->grh.sgid_attr = NULL;
	return 0;
}

static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct fabric_adapter *adapter = to_adapter(ibah->device);
	struct fabric_ah *ah = to_ah(ibah);
	struct fabric_qp *qp;
	u64 mark;

	if (flags & RDMA_DESTROY_AH_SLEEPABLE)
		fabric_might_sleep();
	atomic_dec(&fabric_port(adapter, ah->attr.port_num)->stats.ahs_alive);

	guard(spinlock_irqsave)(&adapter->lock);
	list_del(&ah->node);
	if (!ah->posted)
		return 0;
	fabric_report(FABRIC_AH_DESTROYED);
	list_for_each_entry(qp, &adapter->qps, node)
		for (mark = qp->polled; mark < qp->posted; mark++)
			if (send_at(qp, mark)->ah == ah)
				send_at(qp, mark)->ah = NULL;
	return 0;
}

/* Under the adapter's lock. Its oldest send's completion has been polled. */
void fabric_retire_send(struct ib_qp *ibqp)
{
	struct fabric_qp *qp = to_qp(ibqp);
	struct fabric_send *send = send_at(qp, qp->polled++);

	fabric_give_back(&send->loan);
	if (send->ah)
		send->ah->posted--;
	atomic_dec(&qp->port->stats.posted);
}

static void complete_sends(struct fabric_qp *qp)
{
	if (to_priv(qp->port)->withhold && !to_adapter(qp->qp.device)->leaving)
		return;

	while (qp->completed < qp->sent) {
		struct fabric_send *send = send_at(qp, qp->completed++);
		struct ib_wc wc = {
			.wr_cqe = send->cqe,
			.status = send->status,
			.opcode = IB_WC_SEND,
			.qp = &qp->qp,
		};

		fabric_complete(qp->qp.send_cq, &wc);
	}
}

void fabric_withhold_completions(struct fabric_port *port, bool withhold)
{
	struct fabric_adapter *adapter = to_adapter(port->device);
	struct fabric_qp *qp;

	guard(spinlock_irqsave)(&adapter->lock);
	to_priv(port)->withhold = withhold;
	list_for_each_entry(qp, &adapter->qps, node)
		complete_sends(qp);
}
EXPORT_SYMBOL_GPL(fabric_withhold_completions);

/*
 * A handle and a send hold indexes: the port's tables are read only now. Returns
 * false if an entry has gone.
 */
static bool build_packet(const struct fabric_qp *qp,
			 const struct fabric_send *send,
			 struct fabric_packet *packet)
{
	fabric_address_packet(packet, qp->port, &send->attr, send->pkey_index);
	packet->dest_qp = send->dest_qp;
	packet->src_qp = qp->qp.qp_num;
	packet->qkey = send->qkey & IB_QP_SET_QKEY ? qp->qkey : send->qkey;
	packet->length = send->loan.length;
	memcpy(packet->bytes, send->loan.bytes, packet->length);

	if (!qp->port->netdev)
		return true;
	guard(spinlock_irqsave)(lock_of(qp->qp.device));
	return fabric_address_frame(qp->port, &send->attr, packet) && !(send->ah && send->ah->dead);
}

static void transmit(struct work_struct *work)
{
	struct fabric_qp *qp = container_of(work, struct fabric_qp, transmit);
	spinlock_t *lock = lock_of(qp->qp.device);
	struct fabric_packet packet;
	u64 mark, end;

	/* Later posts queue the work again, behind that of other ports. */
	scoped_guard(spinlock_irqsave, lock)
		end = qp->posted;

	scoped_guard(mutex, &fabric_mutex) {
		for (mark = qp->sent; mark < end; mark++) {
			struct fabric_send *send = send_at(qp, mark);

			send->status = IB_WC_SUCCESS;
			if (!build_packet(qp, send, &packet))
				atomic_inc(&qp->port->stats.dead_sends);
			else if (qp->qp.qp_type == IB_QPT_SMI)
				fabric_switch_take_smp(qp->port, &packet);
			else
				send->status = fabric_transmit(qp->port, &packet);
		}
	}

	guard(spinlock_irqsave)(lock);
	qp->sent = end;
	complete_sends(qp);
}

static bool send_is_valid(struct fabric_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ud_wr *ud = ud_wr(wr);
	u64 length = 0;
	int i;

	if (wr->opcode != IB_WR_SEND || wr->num_sge < 1 ||
	    wr->num_sge > FABRIC_MAX_SGE)
		return false;
	for (i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length <= IB_MGMT_MAD_SIZE && ud->pkey_index < FABRIC_PKEYS &&
	       ud->ah->pd == qp->qp.pd &&
	       to_ah(ud->ah)->attr.port_num == qp->port->num;
}

static int post_one_send(struct fabric_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ud_wr *ud = ud_wr(wr);
	struct fabric_send *send;

	if (!send_is_valid(qp, wr)) {
		fabric_report(FABRIC_BAD_SEND);
		return -EINVAL;
	}
	if (qp->posted - qp->polled == qp->cap.max_send_wr) {
		fabric_report(FABRIC_QUEUE_OVERFLOW);
		return -ENOMEM;
	}
	if (atomic_dec_if_positive(&qp->port->refuse_posts) >= 0)
		return -ENOMEM;

	send = send_at(qp, qp->posted++);
	send->cqe = wr->wr_cqe;
	send->ah = to_ah(ud->ah);
	send->ah->posted++;
	send->attr = send->ah->attr;
	send->dest_qp = ud->remote_qpn;
	send->qkey = ud->remote_qkey;
	send->pkey_index = ud->pkey_index;
	fabric_borrow(&send->loan, wr);
	atomic_inc(&qp->port->stats.posted);
	queue_work(fabric_wq, &qp->transmit);
	return 0;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	guard(spinlock_irqsave)(lock_of(ibqp->device));
	for (; wr; wr = wr->next) {
		int ret = post_one_send(to_qp(ibqp), wr);

		if (ret) {
			*bad_wr = wr;
			return ret;
		}
	}
	return 0;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct fabric_qp *qp = to_qp(ibqp);

	guard(spinlock_irqsave)(lock_of(ibqp->device));
	for (; wr; wr = wr->next) {
		struct fabric_recv *recv;

		*bad_wr = wr;
		if (wr->num_sge != 1 || wr->sg_list->length <
		    sizeof(struct ib_grh) + IB_MGMT_MAD_SIZE)
			return -EINVAL;
		if (qp->recvs_posted - qp->recvs_used == qp->cap.max_recv_wr) {
			fabric_report(FABRIC_QUEUE_OVERFLOW);
			return -ENOMEM;
		}
		recv = &qp->recvs[qp->recvs_posted++ % qp->cap.max_recv_wr];
		recv->cqe = wr->wr_cqe;
		recv->sge = *wr->sg_list;
	}
	return 0;
}

static void fill_buffer(const struct ib_sge *sge, const struct fabric_packet *packet)
{
	union rdma_network_hdr *header = ib_virt_dma_to_ptr(sge->addr);

	memset(header, FABRIC_JUNK, sge->length);
	memcpy(header + 1, packet->bytes, packet->length);
	fabric_write_grh(header, packet, packet->length);
}

static void report_frame(struct fabric_port *port, const struct fabric_packet *packet,
			 struct ib_wc *wc)
{
	wc->wc_flags |= IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = packet->network;
	memcpy(wc->smac, packet->smac, ETH_ALEN);
	wc->vlan_id = packet->vlan;
	/* The SL travels as the tag's priority. */
	if (packet->vlan == FABRIC_NO_VLAN)
		wc->sl = 0;
	else
		wc->wc_flags |= IB_WC_WITH_VLAN;
	fabric_habits_report(port, wc);
}

enum fabric_fate fabric_receive(struct fabric_port *port,
				const struct fabric_packet *packet,
				u16 pkey_index)
{
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + packet->length,
		.src_qp = packet->src_qp,
		.slid = packet->slid,
		.wc_flags = packet->has_grh ? IB_WC_GRH : 0,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.dlid_path_bits = packet->dlid & fabric_path_mask(port),
		.port_num = port->num,
	};
	struct fabric_recv *recv;
	struct fabric_qp *qp;

	guard(spinlock_irqsave)(lock_of(port->device));
	/* Only QP0 reaches QP0, which has no Q_Key. */
	qp = packet->dest_qp == 1 || (!packet->dest_qp && !packet->src_qp) ?
	     to_priv(port)->mad_qps[packet->dest_qp] : NULL;
	if (!qp)
		return FABRIC_NO_SUCH_QP;
	if (packet->dest_qp && packet->qkey != qp->qkey) {
		atomic_inc(&port->stats.bad_qkeys);
		return FABRIC_BAD_QKEY;
	}
	if (qp->recvs_used == qp->recvs_posted) {
		atomic_inc(&port->stats.overruns);
		return FABRIC_NO_BUFFER;
	}

	recv = &qp->recvs[qp->recvs_used++ % qp->cap.max_recv_wr];
	fill_buffer(&recv->sge, packet);
	if (port->netdev)
		report_frame(port, packet, &wc);
	wc.wr_cqe = recv->cqe;
	wc.qp = &qp->qp;
	atomic_inc(&port->stats.received);
	fabric_complete(qp->qp.recv_cq, &wc);
	return FABRIC_DELIVERED;
}

static void free_rings(struct fabric_qp *qp)
{
	kvfree(qp->sends);
	kvfree(qp->recvs);
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct fabric_adapter *adapter = to_adapter(ibqp->device);
	struct fabric_qp *qp = to_qp(ibqp);

	fabric_might_sleep();
	if (!rdma_is_port_valid(ibqp->device, init->port_num))
		return -EINVAL;

	qp->port = fabric_port(adapter, init->port_num);
	qp->cap = init->cap;
	INIT_WORK(&qp->transmit, transmit);
	qp->sends = kvcalloc(qp->cap.max_send_wr, sizeof(*qp->sends), GFP_KERNEL);
	qp->recvs = kvcalloc(qp->cap.max_recv_wr, sizeof(*qp->recvs), GFP_KERNEL);
	if (!qp->sends || !qp->recvs) {
		free_rings(qp);
		return -ENOMEM;
	}

	guard(spinlock_irqsave)(&adapter->lock);
	list_add(&qp->node, &adapter->qps);
	if (init->qp_type == FABRIC_QPT_SENDER) {
		ibqp->qp_num = ++adapter->last_qpn;
	} else {
		ibqp->qp_num = init->qp_type == IB_QPT_GSI;
		to_priv(qp->port)->mad_qps[ibqp->qp_num] = qp;
	}
	return 0;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	fabric_might_sleep();
	guard(spinlock_irqsave)(lock_of(ibqp->device));
	if (mask & IB_QP_QKEY)
		to_qp(ibqp)->qkey = attr->qkey;
	return 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct fabric_qp *qp = to_qp(ibqp);

	fabric_might_sleep();
	cancel_work_sync(&qp->transmit);
	scoped_guard(spinlock_irqsave, lock_of(ibqp->device)) {
		list_del(&qp->node);
		if (ibqp->qp_type != FABRIC_QPT_SENDER)
			to_priv(qp->port)->mad_qps[ibqp->qp_num] = NULL;
	}
	fabric_forget_completions(ibqp->send_cq, ibqp);
	fabric_forget_completions(ibqp->recv_cq, ibqp);
	/* ib_mad does not wait for a receive that is about to refill this QP. */
	if (ibqp->qp_type != FABRIC_QPT_SENDER)
		flush_work(&ibqp->recv_cq->work);
	scoped_guard(spinlock_irqsave, lock_of(ibqp->device))
		while (qp->polled < qp->posted)
			fabric_retire_send(ibqp);
	free_rings(qp);
	return 0;
}

const struct ib_device_ops fabric_handle_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, fabric_ah, ah),
};

/* qp.c passes these on. */
const struct ib_device_ops fabric_mad_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
};
