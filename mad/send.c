// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each send is a new buffer, posted with no timeout: ib_mad neither keeps nor
 * repeats it, and it holds no id.
 *
 * Messages are sent under an id's lock, where no next hop can be looked up and no
 * handle made. A call does both beforehand if it can. Any other message is parked
 * for the peer's worker, and the peer's later messages follow it there.
 */
#include <rdma/ib_cache.h>

#include "drain.h"
#include "pulse.h"
#include "send.h"
#include "diag/diag.h"

/* The use of a send buffer's context */
enum { CM_BUF_HANDLE, CM_BUF_FLAGS };

/* Above its flags, a buffer keeps its P_Key index for captures. */
#define CM_BUF_PKEY_SHIFT 16

struct cm_parked_send {
	struct cm_parked parked;
	struct ib_mad_send_buf *buf;
	struct rdma_ah_attr attr;	/* with no GID entry */
};

static unsigned int cm_buf_flags(const struct ib_mad_send_buf *buf)
{
	return lower_16_bits((unsigned long)buf->context[CM_BUF_FLAGS]);
}

/* The peer itself may have gone by now. */
static void cm_report_failed_send(struct cm_port *port, const struct ib_mad_send_buf *buf)
{
	const struct cm_handle *handle = buf->context[CM_BUF_HANDLE];
	const struct ib_global_route *grh = &handle->attr.grh;
	struct cm_address peer = { .gid = grh->dgid, .has_grh = !!grh->sgid_attr };

	if (grh->sgid_attr)
		cm_address_set_local(&peer, grh->sgid_attr);
	else
		peer.lid = rdma_ah_get_dlid(&handle->attr);
	cm_report_refusal(port, &peer, buf->mad, CM_REASON_SEND_FAILED);
}

static void cm_send_free(struct cm_port *port, struct ib_mad_send_buf *buf)
{
	cm_handle_put(buf->context[CM_BUF_HANDLE]);
	atomic_dec(&port->sends);
	ib_free_send_mad(buf);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_mad_send_buf *buf = wc->send_buf;
	struct cm_port *port = agent->context;
	bool failed = wc->status != IB_WC_SUCCESS;

	/* Every CPU reads the port, so it is written only on a change. */
	if (READ_ONCE(port->send_failed) != failed)
		WRITE_ONCE(port->send_failed, failed);
	/* No connection fails for a probe, so that is only counted. */
	if (failed && cm_buf_flags(buf) & CM_SEND_UNASKED)
		cm_report_oddity(port, CM_REASON_SEND_FAILED);
	else if (failed)
		cm_report_failed_send(port, buf);
	port->ops->send_done(buf->mad, cm_buf_flags(buf), buf->context[CM_BUF_HANDLE], wc->status);
	cm_drain_completed(port);
	cm_send_free(port, buf);
}

/*
 * An adapter can try the MAC that the connection has, but rxe routes each packet
 * anew. One with no route stops its QP1 for good, and 65 that wait for a silent
 * neighbour hold up all the others.
 */
static bool cm_needs_route(const struct cm_port *port, const struct rdma_ah_attr *attr)
{
	return port->roce && (!cm_ah_has_mac(attr) || port->rxe);
}

/* A message may have been lost because the peer has gone, or has a new MAC. */
static bool cm_doubts_mac(const struct rdma_ah_attr *attr, unsigned int flags)
{
	return !cm_ah_has_mac(attr) || flags & (CM_SEND_AGAIN | CM_SEND_UNASKED);
}

static bool cm_needs_neighbour(const struct cm_port *port,
			       const struct rdma_ah_attr *attr, unsigned int flags)
{
	return cm_needs_route(port, attr) && cm_doubts_mac(attr, flags);
}

static enum cm_reason cm_send_find_mac(const struct cm_port *port, struct rdma_ah_attr *attr,
				       unsigned int flags, struct cm_route_ref *route)
{
	bool solicit = cm_doubts_mac(attr, flags);
	struct cm_hop hop;
	int ret = cm_route_lookup(attr->grh.sgid_attr, &attr->grh.dgid, solicit, &hop, route);

	/* The link would drop the packet, which for rxe is as bad as no route. */
	if (!ret && hop.no_carrier && port->rxe)
		return CM_REASON_NO_ROUTE;
	if (!ret)
		cm_ah_set_hop(attr, hop.mac, hop.hop_limit);
	else if (ret == -EAGAIN ? cm_needs_neighbour(port, attr, flags) :
				  cm_needs_route(port, attr))
		return cm_av_refusal(ret, CM_REASON_NO_ROUTE);
	return CM_REASON_NONE;
}

/* Returns the entry to send from, held, or NULL. The one in @grh is held, if it has one. */
static const struct ib_gid_attr *cm_send_get_gid(const struct cm_peer *peer,
						 const struct ib_global_route *grh)
{
	const struct ib_gid_attr *entry = grh->sgid_attr;

	if (entry && rcu_access_pointer(entry->ndev)) {
		rdma_hold_gid_attr(entry);
		return entry;
	}
	/* Whatever entry the path began with, it may be gone or have moved. */
	entry = cm_address_get_gid(&peer->address, peer->port);
	if (entry || peer->port->roce)
		return entry;
	/* A subnet manager may give a port another GID. Stock then sends from that one. */
	entry = rdma_get_gid_attr(peer->port->dev->ib, peer->port->num, grh->sgid_index);
	return IS_ERR(entry) ? NULL : entry;
}

/* Sets @handle, if only to an error, once the address is known. */
static enum cm_reason cm_send_get_handle(struct cm_peer *peer, struct rdma_ah_attr attr,
					 unsigned int flags, struct cm_handle **handle)
{
	struct cm_handle_basis basis = { .epoch = cm_handles_epoch() };
	enum cm_reason reason = CM_REASON_NONE;

	if (attr.ah_flags & IB_AH_GRH) {
		attr.grh.sgid_attr = cm_send_get_gid(peer, &attr.grh);
		if (!attr.grh.sgid_attr)
			return CM_REASON_NO_LOCAL_ADDRESS;
		attr.grh.sgid_index = attr.grh.sgid_attr->index;
		attr.grh.dgid = peer->address.gid;
	} else {
		memset(&attr.grh, 0, sizeof(attr.grh));
	}
	if (peer->port->roce)
		reason = cm_send_find_mac(peer->port, &attr, flags, &basis.route);
	if (!reason)
		*handle = cm_handle_find_or_create(peer, &attr, flags, &basis);
	dst_release(basis.route.dst);
	rdma_destroy_ah_attr(&attr);
	return IS_ERR(*handle) ? CM_REASON_NO_ADDRESS_HANDLE : reason;
}

/**
 * cm_send_prepare - get the handle for a first message, ahead of the id's lock
 * @av: Its path, or a copy of that which holds the peer and any GID entry.
 * @flags: CM_SEND_MAY_SLEEP or 0.
 *
 * Context: cm_may_route().
 * Return: For cm_send() and then cm_handle_put(): the handle; the adapter's error;
 * or NULL if the worker is to see to the message.
 */
struct cm_handle *cm_send_prepare(const struct cm_av *av, unsigned int flags)
{
	struct cm_handle *handle;

	if (cm_parked_sends(av->peer))
		return NULL;
	handle = cm_handle_find_routed(av->peer, &av->attr);
	if (!handle)
		cm_send_get_handle(av->peer, av->attr, flags, &handle);
	return handle;
}

static int cm_post(struct cm_peer *peer, struct ib_mad_send_buf *buf,
		   struct cm_handle *handle)
{
	int ret;

	cm_handle_get(handle);
	buf->ah = handle->ah;
	buf->context[CM_BUF_HANDLE] = handle;
	/* Once posted, the buffer may be freed at any moment. */
	cm_report_sent(peer, buf->mad, cm_buf_flags(buf) & CM_SEND_AGAIN);
	if (cm_captured())
		cm_capture_sent(peer, buf->mad, handle->attr.sl,
				(unsigned long)buf->context[CM_BUF_FLAGS] >> CM_BUF_PKEY_SHIFT);
	cm_drain_posted(peer, buf->mad);
	ret = ib_post_send_mad(buf, NULL);
	if (ret)
		cm_drain_completed(peer->port);
	return ret;
}

static void cm_send_failed(struct cm_peer *peer, const struct ib_mad *msg, unsigned int flags,
			   enum cm_reason reason)
{
	if (!(flags & CM_SEND_UNASKED)) {
		cm_report_refusal(peer->port, &peer->address, msg, reason);
		return;
	}
	/* No connection fails for it, so it is only counted. */
	cm_report_oddity(peer->port, reason);
	/* A dead host has no neighbour entry. Any other cause is ours, and no silence of its. */
	if (reason != CM_REASON_NO_ROUTE)
		cm_pulse_heard(peer);
}

/* Returns false if the buffer is still the caller's. */
static bool cm_send_parked(struct cm_peer *peer, struct cm_parked_send *send)
{
	const struct cm_port_ops *ops = peer->port->ops;
	struct ib_mad_send_buf *buf = send->buf;
	unsigned int flags = cm_buf_flags(buf);
	struct cm_handle *handle = NULL;
	enum cm_reason reason;
	bool wrong_path;

	/* A resend that has waited must not follow the REJ that has overtaken it. */
	if (flags & CM_SEND_AGAIN && !(flags & CM_SEND_REPLY) && !ops->awaits_answer(buf->mad))
		return false;

	reason = cm_send_get_handle(peer, send->attr, flags | CM_SEND_MAY_SLEEP, &handle);
	if (!reason && cm_post(peer, buf, handle))
		reason = CM_REASON_SEND_FAILED;
	cm_handle_put(handle);
	if (!reason)
		return true;

	/* A route may come back, but a path that never worked is wrong. */
	wrong_path = reason == CM_REASON_NO_ROUTE && !cm_ah_has_mac(&send->attr) &&
		     !(flags & CM_SEND_AGAIN);
	cm_send_failed(peer, buf->mad, flags, reason);
	ops->send_done(buf->mad, flags, NULL, wrong_path ? IB_WC_GENERAL_ERR : IB_WC_SUCCESS);
	return false;
}

static void cm_send_resume(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_parked_send *send = container_of(parked, typeof(*send), parked);

	if (!cm_send_parked(peer, send))
		cm_send_free(peer->port, send->buf);
	atomic_dec_return_release(&peer->queue->sends);
	kfree(send);
}

static void cm_send_delayed(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_parked_send *send = container_of(parked, typeof(*send), parked);

	peer->port->ops->send_delayed(send->buf->mad);
}

static int cm_send_park(const struct cm_av *av, struct ib_mad_send_buf *buf)
{
	struct cm_parked_send *send = kmalloc(sizeof(*send), GFP_ATOMIC | __GFP_NOWARN);
	unsigned int flags = cm_buf_flags(buf);

	if (!send || cm_park_prepare(av->peer)) {
		kfree(send);
		return -ENOMEM;
	}
	send->buf = buf;
	send->attr = av->attr;
	send->attr.grh.sgid_attr = NULL;
	send->parked.resume = cm_send_resume;
	send->parked.delayed = cm_send_delayed;
	send->parked.needs_neighbour = !(flags & CM_SEND_EARLY) &&
				       cm_needs_neighbour(av->peer->port, &av->attr, flags);
	atomic_inc(&av->peer->queue->sends);
	cm_park(av->peer, &send->parked);
	return 0;
}

/* Waits until the peer's parked messages are posted, unless they need a neighbour. */
void cm_send_flush(struct cm_peer *peer)
{
	if (cm_parked_sends(peer))
		flush_work(&peer->queue->work);
}

/* Counts the send among the port's, or says why it may not go. */
static enum cm_reason cm_send_admit(struct cm_av *av, unsigned int flags,
				    const struct cm_handle *handle, enum cm_msg_type type)
{
	unsigned int limit = CM_PARAM(max_port_sends);
	struct cm_port *port = av->peer->port;
	enum cm_reason reason;
	unsigned int parked;

	if (cm_device_removed(port->dev))
		return CM_REASON_DEVICE_REMOVED;
	if (cm_av_refresh_pkey(av))
		return CM_REASON_PKEY_REMOVED;
	reason = flags & CM_SEND_REPLY ? cm_peer_allow_reply(av->peer) : CM_REASON_NONE;
	if (reason)
		return reason;
	/* What peers provoke, and what we add, must leave room for our consumers. */
	if (flags & (CM_SEND_REPLY | CM_SEND_EARLY | CM_SEND_UNASKED))
		limit /= 2;
	/* A user can ask for any number of hosts that do not exist, and each takes seconds. */
	else if (port->roce && !handle && !cm_ah_has_mac(&av->attr) &&
		 (type == CM_MSG_REQ || type == CM_MSG_SIDR_REQ))
		limit = DIV_ROUND_UP(limit, 4);
	/* Replies to a few silent neighbours must leave room for other peers'. */
	parked = flags & CM_SEND_REPLY ? cm_parked_sends(av->peer) : 0;
	return cm_share_take(&port->sends, limit, parked) ? CM_REASON_NONE :
							    CM_REASON_SEND_LIMIT;
}

static int cm_send_admitted(struct cm_av *av, u32 qpn, const struct ib_mad *msg,
			    unsigned int flags, struct cm_handle *handle)
{
	struct cm_peer *peer = av->peer;
	struct ib_mad_send_buf *buf;
	int ret;

	buf = IS_ERR(handle) ? ERR_CAST(handle) :
	      ib_create_send_mad(peer->port->agent, qpn, av->pkey_index, 0,
				 IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_ATOMIC | __GFP_NOWARN, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		atomic_dec(&peer->port->sends);
		return PTR_ERR(buf);
	}
	memcpy(buf->mad, msg, sizeof(*msg));
	buf->context[CM_BUF_FLAGS] = (void *)((unsigned long)av->pkey_index << CM_BUF_PKEY_SHIFT |
					      flags);

	/* The path may have migrated since the handle was made. */
	if (handle && handle->peer == peer && !cm_parked_sends(peer)) {
		cm_av_follow_hop(av, handle->attr.roce.dmac, handle->attr.grh.hop_limit);
		ret = cm_post(peer, buf, handle);
	} else {
		ret = cm_send_park(av, buf);
	}
	if (ret)
		cm_send_free(peer->port, buf);
	return ret;
}

/**
 * cm_send - send one message, once
 * @av: Where to. Its peer keeps the port and its agent alive.
 * @qpn: The peer's CM QP.
 * @msg: The message, which is copied.
 * @flags: Any of the CM_SEND_ flags but CM_SEND_MAY_SLEEP.
 * @handle: From cm_send_prepare(), or NULL.
 *
 * Context: Any.
 * Return: 0 if the port's send_done() is to follow; CM_SEND_LOST if the P_Key is gone;
 * -EINVAL if the device is; -ENOMEM, also at a limit; or the adapter's error.
 */
int cm_send(struct cm_av *av, u32 qpn, const struct ib_mad *msg, unsigned int flags,
	    struct cm_handle *handle)
{
	enum cm_reason reason;
	int ret;

	if (!av->peer)
		return -EINVAL;

	reason = cm_send_admit(av, flags, handle, cm_msg_type(msg));
	switch (reason) {
	case CM_REASON_NONE:
		ret = cm_send_admitted(av, qpn, msg, flags, handle);
		if (!ret)
			return 0;
		reason = IS_ERR(handle) ? CM_REASON_NO_ADDRESS_HANDLE :
			 ret == -ENOMEM ? CM_REASON_NO_MEMORY : CM_REASON_SEND_FAILED;
		break;
	case CM_REASON_DEVICE_REMOVED:
		ret = -EINVAL;
		break;
	case CM_REASON_PKEY_REMOVED:
		ret = CM_SEND_LOST;
		break;
	default:
		ret = -ENOMEM;
	}
	cm_send_failed(av->peer, msg, flags, reason);
	return ret;
}
