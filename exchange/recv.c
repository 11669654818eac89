// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks each packet, finds the id that it is for, and gives it to that id. */
#include "conn/alt.h"
#include "conn/step.h"
#include "diag/stats.h"
#include "mad/seen.h"
#include "mad/reply.h"
#include "handshake.h"

struct cm_parked_packet {
	struct cm_parked parked;
	struct ib_mad_recv_wc *wc;
};

static void cm_receive(struct cm_port *port, struct ib_mad_recv_wc *wc, bool waited);

/* Context: Interrupts on. Only requests, and packets that draw a reply, need this. */
enum cm_reason cm_recv_find_return(struct cm_rx *rx)
{
	return rx->from.peer ? CM_REASON_NONE :
	       cm_av_from_packet(&rx->from, rx->port, &rx->source, rx->wc);
}

static void cm_recv_resume(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_parked_packet *packet = container_of(parked, typeof(*packet), parked);

	cm_peer_uncharge(peer);
	cm_receive(peer->port, packet->wc, true);
	atomic_dec_return_release(&peer->parked_packets);
	kfree(packet);
}

static enum cm_reason cm_recv_park(struct cm_rx *rx)
{
	struct cm_peer *peer = rx->from.peer;
	struct cm_parked_packet *packet;
	enum cm_reason reason = cm_peer_charge(peer);

	if (reason)
		return reason;
	packet = kzalloc(sizeof(*packet), GFP_ATOMIC | __GFP_NOWARN);
	if (!packet) {
		cm_peer_uncharge(peer);
		return CM_REASON_NO_MEMORY;
	}
	packet->parked.resume = cm_recv_resume;
	packet->parked.needs_neighbour = true;
	swap(packet->wc, rx->wc);
	atomic_inc(&peer->parked_packets);
	cm_park(peer, &packet->parked);
	return CM_REASON_NONE;
}

/* Would the packet overtake a request from its source that waits for a neighbour? */
static bool cm_recv_would_overtake(const struct cm_rx *rx)
{
	return !rx->waited && atomic_read_acquire(&rx->from.peer->parked_packets);
}

/*
 * Gives a request's return address the MAC that its QP will need. Returns false if
 * the packet has been parked or refused instead.
 */
bool cm_recv_find_hop(struct cm_rx *rx)
{
	enum cm_reason reason;
	struct cm_hop hop;
	int ret = -EAGAIN;

	if (!rx->port->roce)
		return true;
	if (!cm_recv_would_overtake(rx))
		ret = cm_route_lookup(rx->from.attr.grh.sgid_attr, &rx->source.gid, false, &hop);
	if (!ret) {
		cm_ah_set_hop(&rx->from.attr, hop.mac, hop.hop_limit);
		return true;
	}
	reason = ret == -EAGAIN && !rx->waited ? cm_recv_park(rx) :
						 cm_av_refusal(ret, CM_REASON_NO_ROUTE);
	if (reason)
		cm_refuse(rx, reason);
	return false;
}

/*
 * With no GRH only the LID tells a source, and a subnet manager may give the peer
 * a new one. Its DREQ must still end the connection, and the DREP reach it.
 */
static bool cm_recv_follow_lid(struct cm_id *id, const struct cm_step *step)
{
	struct cm_av *av = cm_alt_for_messages(id);
	const struct cm_rx *rx = step->rx;

	if (step->input != CM_GOT_DREQ || rx->source.has_grh || cm_av_has_grh(av) ||
	    rx->port->dev != id->dev || CM_GET(DREQ_REMOTE_QPN_EECN, rx->msg) != id->local_qpn)
		return false;
	rdma_ah_set_dlid(&av->attr, rx->source.lid);
	cm_report_oddity(rx->port, CM_REASON_NEW_LID);
	return true;
}

/* What the ids in a message cannot tell. */
static enum cm_reason cm_recv_check_details(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_rx *rx = step->rx;
	const struct ib_mad *msg = rx->msg;

	if (!cm_av_is_source(&id->av, rx->port, &rx->source) && !cm_alt_is_source(id, rx) &&
	    !cm_recv_follow_lid(id, step) && CM_PARAM(check_source))
		return CM_REASON_WRONG_SOURCE;
	if (rx->port->roce && rx->source.vlan != id->av.peer->address.vlan)
		cm_report_oddity(rx->port, CM_REASON_VLAN);

	switch (step->input) {
	case CM_GOT_DREQ:
		if (CM_GET(DREQ_REMOTE_QPN_EECN, msg) != id->local_qpn)
			return CM_REASON_WRONG_QPN;
		break;
	case CM_GOT_MRA_LAP:
	case CM_GOT_APR:
		/* Every LAP of a connection has the same ids. */
		if (cm_state_in(id->state, CM_AWAITING_APR) &&
		    msg->mad_hdr.tid != id->request->mad_hdr.tid)
			return CM_REASON_WRONG_TRANSACTION;
		break;
	case CM_GOT_REJ:
		if (READ_ONCE(id->crossing) && id->state == CM_REQ_SENT &&
		    CM_GET(REJ_REASON, msg) == IB_CM_REJ_INVALID_SERVICE_ID)
			return CM_REASON_PEER_NOT_READY;
		break;
	case CM_GOT_REJ_STALE:
		/* A proxy that renumbers an early copy makes it look like a second use. */
		if (cm_state_in(id->state, CM_AWAITING_REP | CM_AWAITING_RTU) &&
		    cm_retry_copied_early(&id->retry)) {
			cm_retry_stop_early(&id->retry);
			return CM_REASON_STALE_UNCONFIRMED;
		}
		break;
	default:
		break;
	}
	return CM_REASON_NONE;
}

static bool cm_is_timeout_rej(const struct cm_rx *rx)
{
	return rx->type == CM_MSG_REJ &&
	       CM_GET(REJ_REASON, rx->msg) == IB_CM_REJ_TIMEOUT;
}

/**
 * cm_recv_match - find what a packet means to the id that it addresses
 * @id: The id.
 * @step: Has the packet, and gains the input.
 *
 * Return: false if the packet is not for this id, and has been refused.
 */
bool cm_recv_match(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_rx *rx = step->rx;
	enum cm_reason reason;

	step->input = cm_classify(rx->msg, id->bound, id->public.remote_id);
	/* A proxy may have renumbered a copy, and would pass REJ 6 on to our peer. */
	if (step->input == CM_GOT_STRAY && rx->type == CM_MSG_REP && id->state != CM_DESTROYED)
		reason = CM_REASON_WRONG_STATE;
	else if (step->input == CM_GOT_STRAY || id->state == CM_DESTROYED || !id->av.peer ||
		 (!cm_is_timeout_rej(rx) &&
		  cm_msg_receiver_id(rx->msg) != be32_to_cpu(id->public.local_id)))
		reason = CM_REASON_UNKNOWN_ID;
	else
		reason = cm_recv_check_details(id, step);

	if (reason)
		cm_refuse(rx, reason);
	return !reason;
}

static void cm_recv_plain(struct cm_id *id, struct cm_rx *rx)
{
	struct cm_step step = { .rx = rx };

	spin_lock_irq(&id->lock);
	if (cm_recv_match(id, &step) && !cm_step_prepare(id, &step)) {
		if (step.input == CM_GOT_DREQ)
			id->tid = rx->msg->mad_hdr.tid;
		else if (step.input == CM_GOT_APR)
			cm_alt_conclude(id, CM_GET(APR_AP_STATUS, rx->msg));
		cm_step_commit(id, &step);
	}
	spin_unlock_irq(&id->lock);
}

/* Whoever gives up may not know our id, and so names its own and its GUID. */
static u32 cm_recv_local_id(const struct cm_rx *rx)
{
	struct cm_seen *seen;
	u64 guid;

	if (!cm_is_timeout_rej(rx))
		return cm_msg_receiver_id(rx->msg);

	guid = get_unaligned_be64(CM_BYTES(REJ_ARI, rx->msg));
	seen = cm_seen_find(cm_seen_key(rx->port, &rx->source, guid,
					CM_GET(REJ_LOCAL_COMM_ID, rx->msg),
					false));
	return seen && cm_seen_is_live(seen) ? READ_ONCE(seen->owner) : 0;
}

static void cm_recv_for_id(struct cm_rx *rx)
{
	struct cm_id *id;

	/* It may withdraw a request that has no id yet. */
	if (cm_is_timeout_rej(rx) && rx->port->roce && !cm_recv_find_return(rx) &&
	    cm_recv_would_overtake(rx) && !cm_recv_park(rx))
		return;

	id = cm_id_find(cm_recv_local_id(rx));
	if (!id) {
		cm_refuse(rx, CM_REASON_UNKNOWN_ID);
		return;
	}
	if (rx->type == CM_MSG_REP)
		cm_recv_rep(id, rx);
	else if (rx->type == CM_MSG_LAP)
		cm_recv_lap(id, rx);
	else
		cm_recv_plain(id, rx);
	cm_id_put(id);
}

static void cm_recv_dispatch(struct cm_rx *rx)
{
	switch (rx->type) {
	case CM_MSG_NONE:
		cm_reply_to_get(rx);
		break;
	case CM_MSG_REQ:
	case CM_MSG_SIDR_REQ:
		cm_recv_request(rx);
		break;
	default:
		cm_recv_for_id(rx);
	}
}

/*
 * ib_mad passes on a short packet as if it were whole. The length should include 40
 * bytes for a GRH, as rxe's does, but RoCE firmware may count 20 of them, or none.
 */
static bool cm_recv_is_short(const struct cm_rx *rx)
{
	u32 length = rx->wc->wc->byte_len;

	if (length >= sizeof(struct ib_grh) + sizeof(struct ib_mad))
		return false;
	if (length < sizeof(struct ib_mad) || !rx->port->roce ||
	    rx->port->dev->ib->ops.driver_id == RDMA_DRIVER_RXE)
		return true;
	if (!rx->waited)
		cm_report_oddity(rx->port, CM_REASON_LENGTH);
	return false;
}

static enum cm_reason cm_recv_check(struct cm_rx *rx)
{
	if (cm_device_removed(rx->port->dev) || !cm_device_port(rx->port->dev, rx->port->num))
		return CM_REASON_DEVICE_REMOVED;
	if (cm_address_from_packet(&rx->source, rx->port, rx->wc))
		return CM_REASON_NO_LOCAL_ADDRESS;
	if (cm_recv_is_short(rx))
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

static void cm_receive(struct cm_port *port, struct ib_mad_recv_wc *wc, bool waited)
{
	struct ib_mad reply;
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
	reason = cm_recv_check(&rx);
	if (!waited)
		cm_report_received(port, &rx.source, rx.msg);
	if (reason)
		cm_refuse(&rx, reason);
	else
		cm_recv_dispatch(&rx);
	if (rx.reply_flags)
		cm_reply_send(&rx);

	cm_av_release(&rx.from);
	rcu_read_unlock();
	if (rx.wc)
		ib_free_recv_mad(rx.wc);
}

void cm_recv_done(struct ib_mad_agent *agent, struct ib_mad_send_buf *send_buf,
		  struct ib_mad_recv_wc *wc)
{
	cm_receive(agent->context, wc, false);
}
