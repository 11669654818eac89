// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verbs of UD and RC QPs, and the worker that takes their requests in turn. */

#include "data.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

struct fabric_data_qp *fabric_find_qp(struct fabric_port *port, u32 qpn, enum ib_qp_type type)
{
	struct fabric_data_qp *qp;

	lockdep_assert_held(&fabric_mutex);
	list_for_each_entry(qp, &to_adapter(port->device)->data_qps, node)
		if (qp->qp.qp_num == qpn && qp->qp.qp_type == type)
			return qp;
	return NULL;
}

/* With interrupts off, as most drivers have them. */
void fabric_qp_event(struct fabric_data_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->qp.device, .element.qp = &qp->qp, .event = type };

	guard(irqsave)();
	if (qp->qp.event_handler)
		qp->qp.event_handler(&event, qp->qp.qp_context);
}

/* Under fabric_mutex. Its worker then flushes it. */
void fabric_qp_fail(struct fabric_data_qp *qp)
{
	guard(spinlock_irqsave)(lock_of(qp->qp.device));
	qp->owes_last_wqe |= qp->qp.srq && qp->attr.qp_state != IB_QPS_ERR;
	qp->attr.qp_state = IB_QPS_ERR;
	mod_delayed_work(fabric_wq, &qp->work, 0);
}

static int carry_out(struct fabric_data_qp *qp, const struct fabric_request *request)
{
	if (qp->attr.qp_state == IB_QPS_ERR)
		return IB_WC_WR_FLUSH_ERR;
	if (time_before(jiffies, qp->not_before))
		return FABRIC_LATER;
	if (request->opcode == IB_WR_REG_MR)
		return fabric_register(&qp->qp, request);
	if (request->opcode == IB_WR_LOCAL_INV)
		return fabric_invalidate(&qp->qp, request->key) ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
	if (!fabric_may_access(&qp->qp, &request->buffer,
			       request->opcode == IB_WR_RDMA_READ ? IB_ACCESS_LOCAL_WRITE : 0))
		return IB_WC_LOC_PROT_ERR;

	atomic_inc(&fabric_port_of(qp)->stats.data_sent);
	return qp->qp.qp_type == IB_QPT_UD ? fabric_send_datagram(qp, request) :
					     fabric_send_reliably(qp, request);
}

static void finish(struct fabric_data_qp *qp, const struct fabric_request *request,
		   enum ib_wc_status status)
{
	static const enum ib_wc_opcode opcodes[] = {
		[IB_WR_RDMA_WRITE] = IB_WC_RDMA_WRITE,
		[IB_WR_RDMA_READ] = IB_WC_RDMA_READ,
		[IB_WR_LOCAL_INV] = IB_WC_LOCAL_INV,
		[IB_WR_REG_MR] = IB_WC_REG_MR,
	};
	struct ib_wc wc = {
		.wr_id = request->wr_id,
		.status = status,
		.opcode = opcodes[request->opcode],
		.byte_len = request->length,
		.qp = &qp->qp,
	};

	static_assert(!IB_WC_SEND);
	if (status != IB_WC_SUCCESS)
		fabric_qp_fail(qp);
	qp->timeouts = 0;
	qp->not_ready = 0;
	guard(spinlock_irqsave)(lock_of(qp->qp.device));
	if (status != IB_WC_SUCCESS || request->signalled)
		fabric_complete(qp->qp.send_cq, &wc);
	qp->done++;
}

static void flush_receives(struct fabric_data_qp *qp)
{
	struct fabric_receive receive;

	while (fabric_take_receive(qp, &receive))
		fabric_complete_receive(qp, &receive,
					&(struct ib_wc){ .status = IB_WC_WR_FLUSH_ERR });
	if (qp->owes_last_wqe)
		fabric_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	qp->owes_last_wqe = false;
}

static void work(struct work_struct *work)
{
	struct fabric_data_qp *qp = container_of(work, struct fabric_data_qp, work.work);
	u64 end;

	guard(mutex)(&fabric_mutex);
	/* Later posts queue the work again, behind that of other QPs. */
	scoped_guard(spinlock_irqsave, lock_of(qp->qp.device))
		end = qp->posted;
	while (qp->done < end) {
		struct fabric_request *request = &qp->requests[qp->done % qp->attr.cap.max_send_wr];
		int outcome = carry_out(qp, request);

		if (outcome == FABRIC_LATER) {
			mod_delayed_work(fabric_wq, &qp->work,
					 max_t(long, qp->not_before - jiffies, 0));
			return;
		}
		finish(qp, request, outcome);
	}
	if (qp->attr.qp_state == IB_QPS_ERR)
		flush_receives(qp);
}

/* Returns false for a request that this kind of QP does not have. */
static bool read_request(struct fabric_request *request, const struct ib_qp *qp,
			 const struct ib_send_wr *wr)
{
	if (qp->qp_type == IB_QPT_UD && wr->opcode == IB_WR_SEND) {
		request->ud.ah = to_ah(ud_wr(wr)->ah)->attr;
		request->ud.qpn = ud_wr(wr)->remote_qpn;
		request->ud.qkey = ud_wr(wr)->remote_qkey;
		return ud_wr(wr)->ah->pd == qp->pd;
	}

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		request->key = wr->ex.invalidate_rkey;
		break;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		request->key = rdma_wr(wr)->rkey;
		request->remote_address = rdma_wr(wr)->remote_addr;
		break;
	case IB_WR_REG_MR:
		request->key = reg_wr(wr)->key;
		request->reg.mr = reg_wr(wr)->mr;
		request->reg.access = reg_wr(wr)->access;
		break;
	default:
		return false;
	}
	return qp->qp_type == IB_QPT_RC;
}

static int post_request(struct fabric_data_qp *qp, const struct ib_send_wr *wr)
{
	bool has_data = wr->opcode != IB_WR_REG_MR && wr->opcode != IB_WR_LOCAL_INV;
	u32 count = has_data ? wr->num_sge : 0, size = qp->attr.cap.max_send_wr;
	struct fabric_request *request;

	if (qp->posted - qp->done == size)
		return -ENOMEM;
	request = &qp->requests[qp->posted % size];
	if ((qp->attr.qp_state != IB_QPS_RTS && qp->attr.qp_state != IB_QPS_ERR) ||
	    count > qp->attr.cap.max_send_sge || wr->send_flags & IB_SEND_INLINE ||
	    !read_request(request, &qp->qp, wr))
		return -EINVAL;

	request->wr_id = wr->wr_id;
	request->opcode = wr->opcode;
	request->signalled = qp->signal_all || wr->send_flags & IB_SEND_SIGNALED;
	request->buffer.count = count;
	memcpy(request->buffer.sge, wr->sg_list, count * sizeof(*wr->sg_list));
	request->length = fabric_buffer_length(&request->buffer);
	qp->posted++;
	queue_delayed_work(fabric_wq, &qp->work, 0);
	return 0;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	int ret = 0;

	if (fabric_carries_mads(ibqp))
		return fabric_mad_qp_ops.post_send(ibqp, wr, bad_wr);
	guard(spinlock_irqsave)(lock_of(ibqp->device));
	for (; wr && !ret; wr = wr->next) {
		*bad_wr = wr;
		ret = post_request(to_data_qp(ibqp), wr);
	}
	return ret;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct fabric_data_qp *qp = to_data_qp(ibqp);

	if (fabric_carries_mads(ibqp))
		return fabric_mad_qp_ops.post_recv(ibqp, wr, bad_wr);
	guard(spinlock_irqsave)(lock_of(ibqp->device));
	*bad_wr = wr;
	if (qp->attr.qp_state == IB_QPS_RESET)
		return -EINVAL;
	if (qp->attr.qp_state == IB_QPS_ERR)
		queue_delayed_work(fabric_wq, &qp->work, 0);
	return fabric_receives_post(&qp->own_receives, wr, bad_wr);
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct fabric_adapter *adapter = to_adapter(ibqp->device);
	struct fabric_data_qp *qp = to_data_qp(ibqp);
	int ret;

	if (fabric_carries_mads(ibqp))
		return fabric_mad_qp_ops.create_qp(ibqp, init, udata);
	fabric_might_sleep();
	if ((init->qp_type != IB_QPT_UD && init->qp_type != IB_QPT_RC) || init->create_flags ||
	    fabric_port(adapter, 1)->netdev)
		return -EOPNOTSUPP;
	if (init->cap.max_send_wr > FABRIC_MAX_WR || init->cap.max_send_sge > FABRIC_DATA_SGE ||
	    init->cap.max_recv_sge > FABRIC_DATA_SGE || init->cap.max_inline_data)
		return -EINVAL;

	qp->requests = kvcalloc(init->cap.max_send_wr, sizeof(*qp->requests), GFP_KERNEL);
	ret = qp->requests ?
	      fabric_receives_alloc(&qp->own_receives, init->srq ? 0 : init->cap.max_recv_wr) :
	      -ENOMEM;
	if (ret) {
		kvfree(qp->requests);
		return ret;
	}
	qp->attr.cap = init->cap;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->not_before = jiffies;
	INIT_DELAYED_WORK(&qp->work, work);

	guard(mutex)(&fabric_mutex);
	guard(spinlock_irqsave)(&adapter->lock);
	ibqp->qp_num = ++adapter->last_qpn;
	list_add(&qp->node, &adapter->data_qps);
	return 0;
}

static bool is_path(struct ib_device *device, const struct rdma_ah_attr *path, u32 port)
{
	return rdma_is_port_valid(device, port) && path->port_num == port &&
	       (!(path->ah_flags & IB_AH_GRH) || path->grh.sgid_index < FABRIC_GIDS);
}

/* As an adapter's firmware would check them */
static bool values_are_valid(struct fabric_data_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_device *device = qp->qp.device;

	return !(mask & IB_QP_PORT && !rdma_is_port_valid(device, attr->port_num)) &&
	       !(mask & IB_QP_PKEY_INDEX && attr->pkey_index >= FABRIC_PKEYS) &&
	       !(mask & IB_QP_AV && !is_path(device, &attr->ah_attr, qp->attr.port_num)) &&
	       !(mask & IB_QP_ALT_PATH && (attr->alt_pkey_index >= FABRIC_PKEYS ||
					   attr->alt_timeout > MAX_TIMER_CODE ||
					   !is_path(device, &attr->alt_ah_attr,
						    attr->alt_port_num))) &&
	       !(mask & IB_QP_PATH_MTU && ib_mtu_enum_to_int(attr->path_mtu) < 0) &&
	       !(mask & IB_QP_TIMEOUT && attr->timeout > MAX_TIMER_CODE) &&
	       !(mask & IB_QP_MIN_RNR_TIMER && attr->min_rnr_timer > MAX_TIMER_CODE) &&
	       !(mask & IB_QP_RETRY_CNT && attr->retry_cnt > MAX_RETRIES) &&
	       !(mask & IB_QP_RNR_RETRY && attr->rnr_retry > MAX_RETRIES) &&
	       !(mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > FABRIC_READS) &&
	       !(mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > FABRIC_READS) &&
	       /* Only the adapter arms a path, and only one that has been loaded. */
	       !(mask & IB_QP_PATH_MIG_STATE &&
		 (attr->path_mig_state != IB_MIG_REARM ||
		  !(mask & IB_QP_ALT_PATH || qp->attr.alt_port_num)));
}

static void take_values(struct ib_qp_attr *ours, const struct ib_qp_attr *attr, int mask)
{
#define TAKE(FLAG, member) (mask & IB_QP_##FLAG ? (void)(ours->member = attr->member) : (void)0)
	TAKE(ACCESS_FLAGS, qp_access_flags);
	TAKE(PKEY_INDEX, pkey_index);
	TAKE(PORT, port_num);
	TAKE(QKEY, qkey);
	TAKE(AV, ah_attr);
	TAKE(PATH_MTU, path_mtu);
	TAKE(TIMEOUT, timeout);
	TAKE(RETRY_CNT, retry_cnt);
	TAKE(RNR_RETRY, rnr_retry);
	TAKE(RQ_PSN, rq_psn);
	TAKE(SQ_PSN, sq_psn);
	TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic);
	TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	TAKE(MIN_RNR_TIMER, min_rnr_timer);
	TAKE(DEST_QPN, dest_qp_num);
	TAKE(PATH_MIG_STATE, path_mig_state);
	TAKE(ALT_PATH, alt_ah_attr);
	TAKE(ALT_PATH, alt_port_num);
	TAKE(ALT_PATH, alt_pkey_index);
	TAKE(ALT_PATH, alt_timeout);
#undef TAKE
}

static void forget_completions(struct ib_qp *qp)
{
	fabric_forget_completions(qp->send_cq, qp);
	fabric_forget_completions(qp->recv_cq, qp);
}

static void reset(struct fabric_data_qp *qp)
{
	scoped_guard(spinlock_irqsave, lock_of(qp->qp.device)) {
		qp->attr = (struct ib_qp_attr){ .cap = qp->attr.cap };
		qp->done = qp->posted;
		qp->own_receives.used = qp->own_receives.posted;
	}
	qp->not_before = jiffies;
	qp->timeouts = 0;
	qp->not_ready = 0;
	qp->established = false;
	qp->migrated = false;
	forget_completions(&qp->qp);
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct fabric_data_qp *qp = to_data_qp(ibqp);
	enum ib_qp_state next;

	if (fabric_carries_mads(ibqp))
		return fabric_mad_qp_ops.modify_qp(ibqp, attr, mask, udata);
	fabric_might_sleep();
	guard(mutex)(&fabric_mutex);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->attr.qp_state;
	if (next > IB_QPS_ERR || next == IB_QPS_SQD ||
	    !ib_modify_qp_is_ok(qp->attr.qp_state, next, ibqp->qp_type, mask) ||
	    !values_are_valid(qp, attr, mask))
		return -EINVAL;

	if (next == IB_QPS_ERR) {
		fabric_qp_fail(qp);
	} else if (next == IB_QPS_RESET) {
		reset(qp);
	} else {
		guard(spinlock_irqsave)(lock_of(ibqp->device));
		take_values(&qp->attr, attr, mask);
		qp->attr.qp_state = next;
	}
	return 0;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	fabric_might_sleep();
	guard(mutex)(&fabric_mutex);
	*attr = fabric_carries_mads(ibqp) ? (struct ib_qp_attr){ .qp_state = IB_QPS_RTS } :
					    to_data_qp(ibqp)->attr;
	/* The caller has no reference on these. */
	attr->ah_attr.grh.sgid_attr = NULL;
	attr->alt_ah_attr.grh.sgid_attr = NULL;
	*init = (struct ib_qp_init_attr){ .qp_type = ibqp->qp_type, .cap = attr->cap };
	return 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct fabric_data_qp *qp = to_data_qp(ibqp);

	if (fabric_carries_mads(ibqp))
		return fabric_mad_qp_ops.destroy_qp(ibqp, udata);
	fabric_might_sleep();
	scoped_guard(mutex, &fabric_mutex) {
		list_del(&qp->node);
		reset(qp);
	}
	cancel_delayed_work_sync(&qp->work);
	kvfree(qp->requests);
	kvfree(qp->own_receives.ring);
	return 0;
}

const struct ib_device_ops fabric_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,

	INIT_RDMA_OBJ_SIZE(ib_qp, fabric_data_qp, qp),
};
