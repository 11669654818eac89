// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each send is a new buffer, posted with no timeout: ib_mad neither keeps nor
 * repeats it, and it holds no id. If its route and handle are not at hand, it
 * waits for the peer's worker, and the peer's later messages wait behind it.
 */
#include <rdma/ib_cache.h>

#include "cm_handle.h"
#include "cm_send.h"
#include "cm_stats.h"
#include "cm_step.h"

struct cm_parked_send {
	struct cm_parked parked;
	struct ib_mad_send_buf *buf;
	struct rdma_ah_attr attr;	/* holds its GID entry */
	bool again;
};

static void cm_send_free(struct cm_port *port, struct ib_mad_send_buf *buf)
{
	if (buf->context[0])
		cm_handle_put(buf->context[0]);
	atomic_dec(&port->sends);
	ib_free_send_mad(buf);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct cm_port *port = agent->context;

	if (wc->status != IB_WC_SUCCESS) {
		cm_report_refusal(port, NULL, wc->send_buf->mad,
				  CM_REASON_SEND_FAILED);
		cm_step_send_failed(wc->send_buf->mad, wc->status);
	}
	cm_send_free(port, wc->send_buf);
}

/* The buffer takes over the reference to @handle, even if posting fails. */
static int cm_post(struct cm_peer *peer, struct ib_mad_send_buf *buf,
		   struct cm_handle *handle, bool again)
{
	buf->ah = handle->ah;
	buf->context[0] = handle;
	/* Once posted, the buffer may be freed at any moment. */
	cm_report_sent(peer, buf->mad, again);
	return ib_post_send_mad(buf, NULL);
}

/*
 * A QP's attributes are asked for where no lookup can be made, and a request may
 * have waited long by then. Its handshake must not hide that the MAC was stale.
 */
static bool cm_qp_mac_is_stale(struct cm_peer *peer, const struct rdma_ah_attr *attr,
			       const struct ib_mad *msg)
{
	struct rdma_ah_attr now;

	if (!peer->port->roce || cm_msg_type(msg) != CM_MSG_REP ||
	    is_zero_ether_addr(attr->roce.dmac))
		return false;
	now = *attr;
	return !cm_route_fill(peer, &now) &&
	       !ether_addr_equal_unaligned(now.roce.dmac, attr->roce.dmac);
}

static enum cm_reason cm_send_slowly(struct cm_peer *peer,
				     struct cm_parked_send *send)
{
	struct cm_handle *handle;

	if (cm_qp_mac_is_stale(peer, &send->attr, send->buf->mad)) {
		cm_step_send_failed(send->buf->mad, IB_WC_GENERAL_ERR);
		return CM_REASON_MAC_CHANGED;
	}
	if (cm_route_fill(peer, &send->attr)) {
		enum cm_reason reason = cm_route_refusal(peer);

		/* A route may come back, but a path that never worked is wrong. */
		if (reason == CM_REASON_NO_ROUTE && is_zero_ether_addr(send->attr.roce.dmac))
			cm_step_send_failed(send->buf->mad, IB_WC_GENERAL_ERR);
		return reason;
	}
	handle = cm_handle_get(peer, &send->attr, send->again);
	if (!handle)
		return CM_REASON_NO_ADDRESS_HANDLE;
	return cm_post(peer, send->buf, handle, send->again) ?
	       CM_REASON_SEND_FAILED : CM_REASON_NONE;
}

static void cm_send_resume(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_parked_send *send = container_of(parked, typeof(*send), parked);
	enum cm_reason reason = cm_send_slowly(peer, send);

	if (reason) {
		cm_report_refusal(peer->port, peer, send->buf->mad, reason);
		cm_send_free(peer->port, send->buf);
	}
	rdma_destroy_ah_attr(&send->attr);
	kfree(send);
}

/* On a failure the buffer is still the caller's. */
static int cm_send_to(struct cm_peer *peer, struct rdma_ah_attr *attr,
		      struct ib_mad_send_buf *buf, bool again)
{
	struct cm_parked_send *send;
	struct cm_handle *handle;

	if (!READ_ONCE(peer->busy) && cm_route_is_fresh(peer) &&
	    !cm_qp_mac_is_stale(peer, attr, buf->mad) && !cm_route_fill(peer, attr)) {
		handle = cm_handle_find(peer, attr, again);
		if (handle)
			return cm_post(peer, buf, handle, again);
	}

	send = kmalloc(sizeof(*send), GFP_ATOMIC | __GFP_NOWARN);
	if (!send)
		return -ENOMEM;
	send->parked.resume = cm_send_resume;
	send->buf = buf;
	send->again = again;
	rdma_copy_ah_attr(&send->attr, attr);
	cm_peer_park(peer, &send->parked);
	return 0;
}

static int cm_send_buffer(struct cm_av *av, struct ib_mad_send_buf *buf,
			  bool again)
{
	struct cm_port *port = av->peer->port;
	const struct ib_gid_attr *sgid_attr;
	struct rdma_ah_attr attr;
	int ret;

	cm_av_get_attr(av, &attr);
	attr.grh.dgid = av->peer->key.gid;
	if (port->roce || !cm_av_has_grh(av))
		return cm_send_to(av->peer, &attr, buf, again);

	/*
	 * On InfiniBand a held GID entry does not keep its index from being given
	 * to another GID, and ib_core tells its clients of no such change.
	 */
	sgid_attr = rdma_find_gid_by_port(port->dev->ib, &attr.grh.sgid_attr->gid,
					  IB_GID_TYPE_IB, port->num, NULL);
	if (IS_ERR(sgid_attr))
		return -EADDRNOTAVAIL;
	attr.grh.sgid_attr = sgid_attr;
	attr.grh.sgid_index = sgid_attr->index;
	ret = cm_send_to(av->peer, &attr, buf, again);
	rdma_put_gid_attr(sgid_attr);
	return ret;
}

/* Counts the send among the port's, or says why it may not go. */
static enum cm_reason cm_send_admit(struct cm_av *av, unsigned int flags)
{
	unsigned int limit = CM_PARAM(max_port_sends);
	struct cm_port *port = av->peer->port;

	if (cm_device_removed(port->dev))
		return CM_REASON_DEVICE_REMOVED;
	if (cm_av_refresh_pkey(av))
		return CM_REASON_PKEY_REMOVED;
	if (flags & CM_SEND_REPLY) {
		if (!cm_rate_take(&av->peer->replies, CM_PARAM(max_source_replies)))
			return CM_REASON_SOURCE_REPLY_LIMIT;
		if (!cm_rate_take(&port->replies, CM_PARAM(max_port_replies)))
			return CM_REASON_PORT_REPLY_LIMIT;
		/* What peers provoke must leave room for our consumers. */
		limit /= 2;
	}
	return cm_quota_take(&port->sends, limit) ? CM_REASON_NONE :
						    CM_REASON_SEND_LIMIT;
}

static int cm_send_admitted(struct cm_av *av, u32 qpn, const struct ib_mad *msg,
			    bool again)
{
	struct cm_port *port = av->peer->port;
	struct ib_mad_send_buf *buf;
	int ret;

	buf = ib_create_send_mad(port->agent, qpn, av->pkey_index, 0,
				 IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_ATOMIC | __GFP_NOWARN, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		atomic_dec(&port->sends);
		return PTR_ERR(buf);
	}
	memcpy(buf->mad, msg, sizeof(*msg));
	ret = cm_send_buffer(av, buf, again);
	if (ret)
		cm_send_free(port, buf);
	return ret;
}

/**
 * cm_send - send one message, once
 * @av: Where to. Its peer keeps the port and its agent alive.
 * @qpn: The peer's CM QP.
 * @msg: The message, which is copied.
 * @flags: CM_SEND_AGAIN and CM_SEND_REPLY.
 *
 * Context: Any.
 * Return: 0 if the message is on its way, though it may yet be lost; -EINVAL
 * if the device is gone; -ENOENT if the P_Key is; -EADDRNOTAVAIL if the GID is;
 * -ENOMEM, also at a limit; or an error from posting.
 */
int cm_send(struct cm_av *av, u32 qpn, const struct ib_mad *msg,
	    unsigned int flags)
{
	enum cm_reason reason;
	int ret;

	if (!av->peer)
		return -EINVAL;

	reason = cm_send_admit(av, flags);
	switch (reason) {
	case CM_REASON_NONE:
		ret = cm_send_admitted(av, qpn, msg, flags & CM_SEND_AGAIN);
		if (!ret)
			return 0;
		reason = ret == -ENOMEM ? CM_REASON_NO_MEMORY :
			 ret == -EADDRNOTAVAIL ? CM_REASON_NO_LOCAL_ADDRESS :
						 CM_REASON_SEND_FAILED;
		break;
	case CM_REASON_DEVICE_REMOVED:
		ret = -EINVAL;
		break;
	case CM_REASON_PKEY_REMOVED:
		ret = -ENOENT;
		break;
	default:
		ret = -ENOMEM;
	}
	cm_report_refusal(av->peer->port, av->peer, msg, reason);
	return ret;
}
