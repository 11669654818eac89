// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Address handles, CQs and datagram QPs. Only QP1 receives; other UD QPs can
 * send, which lets a test misuse the verbs without hurting ib_mad.
 *
 * Nothing here allocates once a queue exists.
 */

#include <linux/irq_work.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "fabric_priv.h"

#define GRH_VERSION	6
#define GRH_NEXT_HEADER	0x1b

struct fabric_cq {
	struct ib_cq cq;
	struct irq_work interrupt;
	bool armed;
	struct ib_wc *ring;
	u64 added, polled;
};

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

#define to_ah(ptr) container_of(ptr, struct fabric_ah, ah)
#define to_cq(ptr) container_of(ptr, struct fabric_cq, cq)
#define to_qp(ptr) container_of(ptr, struct fabric_qp, qp)

static spinlock_t *lock_of(struct ib_device *device)
{
	return &to_adapter(device)->lock;
}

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
	kvfree(to_cq(ibcq)->ring);
	return 0;
}

static void add_completion(struct ib_cq *ibcq, const struct ib_wc *wc)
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

static void retire_send(struct fabric_qp *qp)
{
	struct fabric_send *send = send_at(qp, qp->polled++);

	fabric_give_back(&send->loan);
	if (send->ah)
		send->ah->posted--;
	atomic_dec(&qp->port->stats.posted);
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
		if (wc->opcode == IB_WC_SEND)
			retire_send(to_qp(wc->qp));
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

static void forget_completions(struct ib_cq *ibcq, struct ib_qp *qp)
{
	struct fabric_cq *cq = to_cq(ibcq);
	u64 mark;

	scoped_guard(spinlock_irqsave, lock_of(ibcq->device))
		for (mark = cq->polled; mark < cq->added; mark++)
			if (cq->ring[mark % ibcq->cqe].qp == qp)
				cq->ring[mark % ibcq->cqe].qp = NULL;
	irq_work_sync(&cq->interrupt);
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

		add_completion(qp->qp.send_cq, &wc);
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
	const struct fabric_port_config *config = &qp->port->config;
	const struct rdma_ah_attr *attr = &send->attr;

	memset(packet, 0, sizeof(*packet));
	packet->sl = attr->sl;
	if (attr->ah_flags & IB_AH_GRH) {
		packet->has_grh = true;
		packet->traffic_class = attr->grh.traffic_class;
		packet->hop_limit = attr->grh.hop_limit;
		packet->flow_label = attr->grh.flow_label & IB_GRH_FLOWLABEL_MASK;
		packet->dgid = attr->grh.dgid;
	}
	packet->pkey = config->pkeys[send->pkey_index];
	packet->dest_qp = send->dest_qp;
	packet->src_qp = qp->qp.qp_num;
	packet->qkey = send->qkey & IB_QP_SET_QKEY ? qp->qkey : send->qkey;
	packet->length = send->loan.length;
	memcpy(packet->bytes, send->loan.bytes, packet->length);

	if (qp->port->netdev) {
		guard(spinlock_irqsave)(lock_of(qp->qp.device));
		return fabric_address_frame(qp->port, attr, packet) &&
		       !(send->ah && send->ah->dead);
	}
	packet->subnet = config->subnet;
	packet->slid = config->lid | (rdma_ah_get_path_bits(attr) &
				      fabric_path_mask(qp->port));
	packet->dlid = rdma_ah_get_dlid(attr);
	if (packet->has_grh)
		packet->sgid = config->gids[attr->grh.sgid_index];
	return true;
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
			if (build_packet(qp, send, &packet))
				send->status = fabric_transmit(qp->port, &packet);
			else
				atomic_inc(&qp->port->stats.dead_sends);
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

static void fill_ipv4_header(struct iphdr *ip, const struct fabric_packet *packet,
			     u16 payload)
{
	*ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(*ip) / 4,
		.tos = packet->traffic_class,
		.tot_len = htons(sizeof(*ip) + payload),
		.frag_off = htons(IP_DF),
		.ttl = packet->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	memcpy(&ip->saddr, packet->sgid.raw + 12, sizeof(ip->saddr));
	memcpy(&ip->daddr, packet->dgid.raw + 12, sizeof(ip->daddr));
	ip_send_check(ip);
}

static void fill_buffer(const struct ib_sge *sge,
			const struct fabric_packet *packet)
{
	bool udp = packet->network == RDMA_NETWORK_IPV4 ||
		   packet->network == RDMA_NETWORK_IPV6;
	u16 payload = (udp ? IB_UDP_BYTES : 0) + IB_BTH_BYTES + IB_DETH_BYTES +
		      packet->length + IB_ICRC_BYTES;
	union rdma_network_hdr *header = ib_virt_dma_to_ptr(sge->addr);
	struct ib_grh *grh = &header->ibgrh;

	memset(header, FABRIC_JUNK, sge->length);
	memcpy(header + 1, packet->bytes, packet->length);
	if (!packet->has_grh)
		return;
	if (packet->network == RDMA_NETWORK_IPV4) {
		fill_ipv4_header(&header->roce4grh, packet, payload);
		return;
	}

	grh->version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 |
					       packet->traffic_class << 20 |
					       packet->flow_label);
	grh->paylen = cpu_to_be16(payload);
	grh->next_hdr = udp ? IPPROTO_UDP : GRH_NEXT_HEADER;
	grh->hop_limit = packet->hop_limit;
	grh->sgid = packet->sgid;
	grh->dgid = packet->dgid;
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
	qp = to_priv(port)->qp1;
	if (!qp || packet->dest_qp != 1)
		return FABRIC_NO_SUCH_QP;
	if (packet->qkey != qp->qkey) {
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
	add_completion(qp->qp.recv_cq, &wc);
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
	if (init->qp_type != IB_QPT_GSI && init->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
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
	if (init->qp_type == IB_QPT_GSI) {
		ibqp->qp_num = 1;
		to_priv(qp->port)->qp1 = qp;
	} else {
		ibqp->qp_num = ++adapter->last_qpn;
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
		if (ibqp->qp_type == IB_QPT_GSI)
			to_priv(qp->port)->qp1 = NULL;
	}
	forget_completions(ibqp->send_cq, ibqp);
	forget_completions(ibqp->recv_cq, ibqp);
	/* ib_mad does not wait for a receive that is about to refill this QP. */
	if (ibqp->qp_type == IB_QPT_GSI)
		flush_work(&ibqp->recv_cq->work);
	scoped_guard(spinlock_irqsave, lock_of(ibqp->device))
		while (qp->polled < qp->posted)
			retire_send(qp);
	free_rings(qp);
	return 0;
}

const struct ib_device_ops fabric_queue_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,

	INIT_RDMA_OBJ_SIZE(ib_ah, fabric_ah, ah),
	INIT_RDMA_OBJ_SIZE(ib_cq, fabric_cq, cq),
	INIT_RDMA_OBJ_SIZE(ib_qp, fabric_qp, qp),
};
