// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The attributes that take a connection's QP through INIT, RTR and RTS. Callers
 * do not clear the structure, so every field in the mask is written. Each helper
 * returns its mask, or an errno.
 */
#include "alt.h"
#include "qp.h"
#include "settings.h"
#include "diag/diag.h"

#define CM_KNOWS_PEER (CM_OWING_REP | CM_AWAITING_RTU | CM_OWING_RTU | CM_CONNECTED)

static int cm_qp_init(struct cm_id *id, struct ib_qp_attr *attr)
{
	int ret = cm_av_refresh_pkey(&id->av);

	if (ret)
		return ret;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (id->qp.responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |
					 cm_compat_flush_access(id->dev->ib);
	attr->pkey_index = id->av.pkey_index;
	attr->port_num = id->av.attr.port_num;
	return IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT;
}

/* @attr only borrows the GID entry. */
static void cm_qp_address(struct cm_av *av, struct rdma_ah_attr *attr)
{
	cm_av_refresh_gid(av);
	av->lent = true;
	*attr = av->attr;
	if (!cm_av_has_grh(av))
		memset(&attr->grh, 0, sizeof(attr->grh));
	if (av->data_dlid)
		rdma_ah_set_dlid(attr, av->data_dlid);
}

static int cm_qp_alt_path(struct cm_id *id, struct cm_av *av, struct ib_qp_attr *attr, int mask)
{
	int ret = cm_av_refresh_pkey(av);

	if (ret)
		return ret;
	cm_qp_address(av, &attr->alt_ah_attr);
	attr->alt_port_num = av->attr.port_num;
	attr->alt_pkey_index = av->pkey_index;
	attr->alt_timeout = cm_id_setting(id, CM_ACK_TIMEOUT, av->timeout);
	return mask | IB_QP_ALT_PATH;
}

/* RoCE has no LIDs, and no migration. */
static struct cm_av *cm_qp_alternate(struct cm_id *id)
{
	struct cm_av *av = cm_alt_for_qp(id);

	return av && rdma_ah_get_dlid(&av->attr) ? av : NULL;
}

static int cm_qp_rtr(struct cm_id *id, struct ib_qp_attr *attr)
{
	int mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
		   IB_QP_RQ_PSN;
	struct cm_av *alternate = cm_qp_alternate(id);

	if (id->av.peer->port->roce && !cm_ah_has_mac(&id->av.attr))
		return -EHOSTUNREACH;
	cm_qp_address(&id->av, &attr->ah_attr);
	attr->path_mtu = id->qp.mtu;
	attr->dest_qp_num = id->qp.remote_qpn;
	attr->rq_psn = id->qp.rq_psn;
	if (id->qp.type == IB_QPT_RC || id->qp.type == IB_QPT_XRC_TGT) {
		mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = id->qp.responder_resources;
		attr->min_rnr_timer = cm_id_setting(id, CM_RNR_TIMER, 0);
	}
	return alternate ? cm_qp_alt_path(id, alternate, attr, mask) : mask;
}

static int cm_qp_rts(struct cm_id *id, struct ib_qp_attr *attr)
{
	struct cm_av *alternate = cm_qp_alternate(id);
	int mask = IB_QP_STATE | IB_QP_SQ_PSN;

	/* After a LAP or a migration the QP is running, and is only rearmed. */
	if (id->public.lap_state != IB_CM_LAP_UNINIT) {
		attr->path_mig_state = IB_MIG_REARM;
		return cm_qp_alt_path(id, alternate ?: &id->av, attr, IB_QP_PATH_MIG_STATE);
	}

	attr->sq_psn = id->qp.sq_psn;
	if (id->qp.type == IB_QPT_RC || id->qp.type == IB_QPT_XRC_INI) {
		mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
		attr->retry_cnt = id->qp.retry_count;
		attr->rnr_retry = id->qp.rnr_retry_count;
		attr->max_rd_atomic = id->qp.initiator_depth;
	}
	if (id->qp.type != IB_QPT_UC) {
		mask |= IB_QP_TIMEOUT;
		attr->timeout = cm_id_setting(id, CM_ACK_TIMEOUT, id->av.timeout);
	}
	if (alternate) {
		mask |= IB_QP_PATH_MIG_STATE;
		attr->path_mig_state = IB_MIG_REARM;
	}
	return mask;
}

static int cm_qp_fill(struct cm_id *id, struct ib_qp_attr *attr, int *mask)
	__must_hold(&id->lock)
{
	bool knows_peer = cm_state_in(id->state, CM_KNOWS_PEER);
	int ret = -EINVAL;

	lockdep_assert_held(&id->lock);
	/* The device has been removed, or there never was a path. */
	if (!id->av.peer)
		return -EINVAL;

	if (attr->qp_state == IB_QPS_INIT &&
	    (knows_peer || cm_state_in(id->state, CM_AWAITING_REP | CM_IN(REQ_QUEUED))))
		ret = cm_qp_init(id, attr);
	else if (attr->qp_state == IB_QPS_RTR && knows_peer)
		ret = cm_qp_rtr(id, attr);
	else if (attr->qp_state == IB_QPS_RTS && knows_peer)
		ret = cm_qp_rts(id, attr);
	if (ret < 0)
		return ret;
	*mask = ret;
	return 0;
}

/*
 * ib_modify_qp() does not find the MAC for callers in the kernel, and a request may
 * have waited long. If the kernel has no next hop now, the connection's stays.
 */
static void cm_qp_follow_hop(struct cm_id *id)
{
	struct cm_peer *peer;
	struct cm_hop hop;

	spin_lock_irq(&id->lock);
	peer = cm_peer_get(id->av.peer);
	spin_unlock_irq(&id->lock);

	if (peer && peer->port->roce && !cm_peer_find_hop(peer, false, &hop)) {
		spin_lock_irq(&id->lock);
		if (id->av.peer == peer)
			cm_av_follow_hop(&id->av, hop.mac, hop.hop_limit);
		spin_unlock_irq(&id->lock);
	}
	cm_peer_put(peer);
}

int cm_qp_attr(struct cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	unsigned long flags;
	int ret;

	if (attr->qp_state == IB_QPS_RTR && cm_may_route())
		cm_qp_follow_hop(id);
	spin_lock_irqsave(&id->lock, flags);
	ret = cm_qp_fill(id, attr, mask);
	if (ret)
		cm_report_no_qp_attr(id, attr->qp_state);
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}
