// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks each packet and passes it up. A request may first wait for its neighbour. */
#include "drain.h"
#include "handle.h"
#include "reply.h"
#include "diag/diag.h"

struct cm_parked_packet {
	struct cm_parked parked;
	struct ib_mad_recv_wc *wc;
};

static void cm_rx_handle(struct cm_port *port, struct ib_mad_recv_wc *wc, bool waited);

static void cm_rx_resume(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_parked_packet *packet = container_of(parked, typeof(*packet), parked);

	cm_peer_uncharge(peer);
	cm_rx_handle(peer->port, packet->wc, true);
	atomic_dec_return_release(&peer->queue->packets);
	kfree(packet);
}

static enum cm_reason cm_rx_park(struct cm_rx *rx)
{
	struct cm_peer *peer = rx->from.peer;
	struct cm_parked_packet *packet;
	enum cm_reason reason = cm_park_prepare(peer) ? CM_REASON_NO_MEMORY : cm_peer_charge(peer);

	if (reason)
		return reason;
	packet = kzalloc(sizeof(*packet), GFP_ATOMIC | __GFP_NOWARN);
	if (!packet) {
		cm_peer_uncharge(peer);
		return CM_REASON_NO_MEMORY;
	}
	packet->parked.resume = cm_rx_resume;
	packet->parked.needs_neighbour = true;
	swap(packet->wc, rx->wc);
	atomic_inc(&peer->queue->packets);
	cm_park(peer, &packet->parked);
	return CM_REASON_NONE;
}

/* Would the packet overtake a request from its source that waits for a neighbour? */
static bool cm_rx_would_overtake(const struct cm_rx *rx)
{
	return !rx->waited && cm_parked_packets(rx->from.peer);
}

/*
 * Gives a request's return address the MAC that its QP will need. Returns false if
 * the packet has been parked or refused instead.
 */
bool cm_rx_find_hop(struct cm_rx *rx)
{
	enum cm_reason reason;
	struct cm_hop hop;
	int ret = -EAGAIN;

	if (!rx->port->roce)
		return true;
	if (!cm_rx_would_overtake(rx)) {
		if (cm_handle_give_hop(rx->from.peer, &rx->from.attr))
			return true;
		ret = cm_route_lookup(rx->from.attr.grh.sgid_attr, &rx->source.gid, false, &hop,
				      NULL);
	}
	if (!ret) {
		cm_ah_set_hop(&rx->from.attr, hop.mac, hop.hop_limit);
		return true;
	}
	reason = ret == -EAGAIN && !rx->waited ? cm_rx_park(rx) :
						 cm_av_refusal(ret, CM_REASON_NO_ROUTE);
	if (reason)
		cm_refuse(rx, reason);
	return false;
}

/* Parks a packet behind its source's requests that wait. Returns false if none does. */
bool cm_rx_wait_behind_requests(struct cm_rx *rx)
{
	return rx->port->roce && !cm_rx_find_return(rx) && cm_rx_would_overtake(rx) &&
	       !cm_rx_park(rx);
}

/*
 * ib_mad passes on a short packet as if it were whole. The length should include 40
 * bytes for a GRH, as rxe's does, but RoCE firmware may count 20 of them, or none.
 */
static bool cm_rx_is_short(const struct cm_rx *rx)
{
	u32 length = rx->wc->wc->byte_len;

	if (length >= sizeof(struct ib_grh) + sizeof(struct ib_mad))
		return false;
	if (length < sizeof(struct ib_mad) || !rx->port->roce || rx->port->rxe)
		return true;
	if (!rx->waited)
		cm_report_oddity(rx->port, CM_REASON_LENGTH);
	return false;
}

static enum cm_reason cm_rx_check(struct cm_rx *rx)
{
	if (cm_device_removed(rx->port->dev) || !cm_device_port(rx->port->dev, rx->port->num))
		return CM_REASON_DEVICE_REMOVED;
	if (cm_address_from_packet(&rx->source, rx->port, rx->wc))
		return CM_REASON_NO_LOCAL_ADDRESS;
	if (cm_rx_is_short(rx))
		return CM_REASON_SHORT_PACKET;

	switch (rx->type) {
	case CM_MSG_NONE:
		if (rx->msg->mad_hdr.method != IB_MGMT_METHOD_GET)
			return CM_REASON_UNKNOWN_ATTRIBUTE;
		break;
	case CM_MSG_MRA:
		if (CM_GET(MRA_MESSAGE_MRAED, rx->msg) > CM_ABOUT_OTHER)
			return CM_REASON_MALFORMED;
		break;
	case CM_MSG_LAP:
	case CM_MSG_APR:
		if (rx->port->roce)
			return CM_REASON_LAP_ON_ROCE;
		break;
	default:
		break;
	}
	return CM_REASON_NONE;
}

static void cm_rx_handle(struct cm_port *port, struct ib_mad_recv_wc *wc, bool waited)
{
	struct ib_mad reply __uninitialized;
	struct cm_rx rx = {
		.port = port,
		.wc = wc,
		.msg = wc->recv_buf.mad,
		.type = cm_msg_type(wc->recv_buf.mad),
		.waited = waited,
		.reply = &reply,
	};
	enum cm_reason reason;

	rcu_read_lock();
	reason = cm_rx_check(&rx);
	if (!waited)
		cm_report_received(port, &rx.source, rx.msg);
	if (cm_captured() && !waited)
		cm_capture_received(&rx, reason == CM_REASON_SHORT_PACKET);
	if (reason)
		cm_refuse(&rx, reason);
	else if (rx.type)
		port->ops->receive(&rx);
	else
		cm_reply_to_get(&rx);
	if (rx.reply_flags)
		cm_reply_send(&rx);
	if (!waited)
		cm_drain_received(port, &rx.source);

	cm_av_release(&rx.from);
	rcu_read_unlock();
	if (rx.wc)
		ib_free_recv_mad(rx.wc);
}

void cm_rx_done(struct ib_mad_agent *agent, struct ib_mad_send_buf *send_buf,
		struct ib_mad_recv_wc *wc)
{
	cm_rx_handle(agent->context, wc, false);
}
