// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The messages that give an id its other end: REQ, REP and SIDR_REQ. Nothing is
 * allocated for one until it is known to be new, wanted and within the limits.
 */
#include <rdma/ib_cache.h>

#include "handshake.h"
#include "keepalive.h"
#include "diag/diag.h"

/**
 * struct cm_incoming - one of those messages, on its way to an id
 * @step: Its input.
 * @seen_key: Names the sender's id.
 * @qpn_key: Names the sender's QP; 0 for a SIDR_REQ.
 * @av: A request's primary path, until the id takes it.
 * @alt: Its alternate path, likewise.
 * @paths: The two, for the event.
 * @settings: What the rules give a request.
 */
struct cm_incoming {
	struct cm_step step;
	u64 seen_key;
	u64 qpn_key;
	struct cm_av av;
	struct cm_alt *alt;
	struct sa_path_rec paths[2];
	struct cm_settings settings;
};

/*
 * Makes the sender the other end of an id that has none. Returns false if the
 * message has been refused instead.
 */
static bool cm_bind(struct cm_id *id, struct cm_incoming *in)
	__must_hold(&id->index.lock)
{
	struct cm_step *step = &in->step;
	struct cm_seen *seen;
	int ret;

	lockdep_assert_held(&id->index.lock);
	seen = cm_seen_create(id->dev, in->seen_key, step->rx->msg,
			      be32_to_cpu(id->public.local_id));
	ret = PTR_ERR_OR_ZERO(seen);
	if (!ret && in->settings.given)
		ret = cm_id_prepare_policy(id, GFP_ATOMIC | __GFP_NOWARN);
	if (!ret && in->qpn_key)
		ret = cm_id_claim_qpn(id, in->qpn_key);

	if (ret) {
		cm_refuse(step->rx, ret == -EEXIST ? CM_REASON_REMOTE_ID_IN_USE :
						     CM_REASON_NO_MEMORY);
	} else {
		step->seen = seen;
		spin_lock_irq(&id->lock);
		ret = cm_step(id, step);
		spin_unlock_irq(&id->lock);
	}

	if (!ret)
		cm_crossing_remove(id);
	else if (!IS_ERR(seen))
		cm_seen_retire(id->dev, seen, 0, NULL);
	return !ret;
}

/*
 * A QP that is offered again has lost its connection, as after a reboot. Ends
 * our side of that connection, and returns true, if it still had an owner.
 */
static bool cm_end_stale_connection(u64 qpn_key)
{
	struct cm_id *id = cm_id_find_by_qpn(qpn_key);
	bool has_qp, stale;

	if (!id)
		return false;
	spin_lock_irq(&id->lock);
	/* Stock would have forgotten a request that we hold, so that is in nobody's way. */
	has_qp = id->index.owns_qpn && READ_ONCE(id->index.qpn_key) == qpn_key;
	stale = has_qp && id->state != CM_HELD;
	if (has_qp || id->state == CM_CLOSING)
		cm_step_input(id, CM_PEER_FORGOT);
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
	return stale;
}

/* A closing or held id does not keep the peer from using its own id again. */
static void cm_end_if_reused(struct cm_id *id, const struct cm_rx *rx)
	__must_hold(&id->lock)
{
	u32 timewait = cm_peer_time_ms(id->av.timeout);

	lockdep_assert_held(&id->lock);
	if (cm_state_in(id->state, CM_IN(CLOSING) | CM_IN(HELD)) &&
	    (id->seen->digest != cm_digest(rx->msg) || !cm_seen_left_ms(id->seen, timewait)))
		cm_step_input(id, CM_PEER_FORGOT);
}

/* Does an id have the message's sender as its other end? If so, it gets @step. */
static bool cm_sender_is_bound(struct cm_rx *rx, struct cm_seen *seen,
			       struct cm_step *step)
{
	struct cm_id *id = seen && cm_seen_is_live(seen) ?
			   cm_id_find(READ_ONCE(seen->owner)) : NULL;
	bool bound;

	if (!id)
		return false;
	spin_lock_irq(&id->lock);
	if (id->seen == seen)
		cm_end_if_reused(id, rx);
	bound = id->seen == seen;
	if (bound && step) {
		cm_step(id, step);
		cm_step_input(id, CM_STILL_ASKED);
	}
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
	return bound;
}

/* Sees to a request that we have had before; else returns false. */
static bool cm_recv_repeated_request(struct cm_rx *rx, u64 seen_key)
{
	struct cm_step step = { .input = CM_GOT_REQ_AGAIN, .rx = rx };
	struct cm_seen *seen = cm_seen_find(rx->port->dev, seen_key);

	return cm_sender_is_bound(rx, seen, &step) || cm_reply_to_copy(rx, seen);
}

/* Also learns the P_Key of the packet's header, which consumers are told. */
static enum cm_reason cm_check_partition(struct cm_rx *rx, u16 pkey)
{
	struct ib_device *ib = rx->port->dev->ib;
	u16 index;

	if (ib_get_cached_pkey(ib, rx->port->num, rx->from.pkey_index, &rx->from.pkey) ||
	    !((rx->from.pkey ^ pkey) & CM_PARTITION_MASK))
		return CM_REASON_NONE;
	if (ib_find_cached_pkey(ib, rx->port->num, pkey, &index))
		return CM_REASON_PKEY_MISSING;
	/* Some mlx5 adapters send every MAD on the first P_Key of their table. */
	cm_report_oddity(rx->port, CM_REASON_PKEY_MISMATCH);
	return CM_REASON_NONE;
}

static u32 cm_read_req_path(struct sa_path_rec *path, enum cm_path_slot slot,
			    const struct cm_rx *rx)
{
	u32 data_dlid = cm_path_read(path, slot, rx);

	path->service_id = cpu_to_be64(CM_GET(REQ_SERVICE_ID, rx->msg));
	path->pkey = cpu_to_be16(CM_GET(REQ_PARTITION_KEY, rx->msg));
	path->mtu = CM_GET(REQ_PATH_PACKET_PAYLOAD_MTU, rx->msg);
	return data_dlid;
}

/* IPoIB does not know its own OPA GID. */
static void cm_hide_opa_gid(struct sa_path_rec *path, const struct cm_av *av)
{
	if (sa_path_is_opa(path))
		rdma_query_gid(av->peer->port->dev->ib, av->attr.port_num, 0, &path->sgid);
}

static enum cm_reason cm_read_req_paths(struct cm_incoming *in)
{
	struct sa_path_rec *paths = in->paths;
	struct cm_rx *rx = in->step.rx;
	u32 data_dlid;
	int ret;

	in->step.paths = paths;
	in->step.path_count = 1;
	data_dlid = cm_read_req_path(&paths[0], CM_REQ_PRIMARY_PATH, rx);
	ret = cm_av_from_request(&in->av, &rx->from, &paths[0]);
	if (ret)
		return cm_av_path_refusal(ret);
	cm_av_set_data_dlid(&in->av, data_dlid);
	cm_hide_opa_gid(&paths[0], &in->av);

	if (!cm_req_has_alternate(rx->msg))
		return CM_REASON_NONE;
	if (rx->port->roce)
		return CM_REASON_BAD_ALTERNATE_PATH;
	in->step.path_count = 2;
	cm_read_req_path(&paths[1], CM_REQ_ALTERNATE_PATH, rx);
	ret = cm_alt_from_path(&in->alt, rx->port->dev, &paths[1], true);
	if (!ret)
		cm_hide_opa_gid(&paths[1], &in->alt->av);
	return cm_av_refusal(ret, CM_REASON_BAD_ALTERNATE_PATH);
}

static enum cm_reason cm_examine_req(struct cm_incoming *in)
{
	struct cm_rx *rx = in->step.rx;

	if (cm_req_qp_type(rx->msg) == IB_QPT_MAX)
		return CM_REASON_BAD_TRANSPORT;
	return cm_check_partition(rx, CM_GET(REQ_PARTITION_KEY, rx->msg)) ?:
	       cm_read_req_paths(in);
}

static enum cm_reason cm_examine_sidr_req(struct cm_incoming *in)
{
	struct cm_rx *rx = in->step.rx;
	enum cm_reason reason;

	reason = cm_check_partition(rx, CM_GET(SIDR_REQ_PARTITION_KEY, rx->msg));
	if (!reason)
		cm_av_copy(&in->av, &rx->from);
	return reason;
}

static enum cm_reason cm_create_child(struct cm_incoming *in)
{
	struct cm_id *listener = in->step.listener->id;
	struct cm_peer *peer = in->av.peer;
	enum cm_reason reason = cm_peer_charge(peer);
	struct cm_id *id;
	bool bound;

	if (reason)
		return reason;
	id = cm_id_create(listener->dev, listener->public.cm_handler,
			  listener->public.context, GFP_ATOMIC | __GFP_NOWARN);
	if (!id) {
		cm_peer_uncharge(peer);
		return CM_REASON_NO_MEMORY;
	}

	id->creator = listener->creator;
	/* Once bound, it belongs to its handler, which may at once destroy it. */
	cm_id_get(id);
	spin_lock(&id->index.lock);
	bound = cm_bind(id, in);
	spin_unlock(&id->index.lock);
	if (!bound) {
		cm_peer_uncharge(peer);
		refcount_dec(&id->refs);
	}
	cm_id_put(id);
	return CM_REASON_NONE;
}

/* Here and below: the reason to refuse, or none if the packet is seen to. */
static enum cm_reason cm_offer_to_listener(struct cm_incoming *in, u64 service_id,
					   const u8 *private_data)
{
	struct cm_step *step = &in->step;
	enum cm_reason reason;

	step->listener = cm_listen_find(step->rx->port->dev, service_id, private_data);
	if (!step->listener)
		return CM_REASON_NO_LISTENER;
	reason = step->input == CM_GOT_REQ ? cm_examine_req(in) :
					     cm_examine_sidr_req(in);
	if (!reason)
		reason = cm_create_child(in);
	cm_id_put(step->listener->id);
	return reason;
}

static enum cm_reason cm_offer_to_crossing(struct cm_incoming *in, struct cm_id *id)
{
	enum cm_reason reason;

	spin_lock(&id->index.lock);
	reason = cm_crossing_yields(id, in->step.rx) ?: cm_examine_req(in);
	if (!reason) {
		in->step.input = CM_GOT_REQ_CROSSED;
		cm_bind(id, in);
	}
	spin_unlock(&id->index.lock);
	cm_id_put(id);
	return reason;
}

static enum cm_reason cm_offer_req(struct cm_incoming *in)
{
	struct cm_rx *rx = in->step.rx;
	u64 service_id = CM_GET(REQ_SERVICE_ID, rx->msg);
	u64 guid = CM_GET(REQ_LOCAL_CA_GUID, rx->msg);
	union ib_gid gid = rx->source.gid;
	enum cm_reason reason;
	struct cm_id *crossing;
	u64 host;

	if (!rx->source.has_grh)
		memcpy(&gid, CM_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, rx->msg), sizeof(gid));
	host = cm_av_host(&rx->from, &gid);
	in->qpn_key = cm_qpn_key(host, guid, CM_GET(REQ_LOCAL_QPN, rx->msg));
	if (cm_end_stale_connection(in->qpn_key))
		return CM_REASON_STALE_QPN;

	/* Listeners come first, or a peer-to-peer REQ could take their requests. */
	reason = cm_offer_to_listener(in, service_id,
				      CM_BYTES(REQ_PRIVATE_DATA, rx->msg));
	crossing = reason == CM_REASON_NO_LISTENER ? cm_crossing_find(host, rx->msg) : NULL;
	return crossing ? cm_offer_to_crossing(in, crossing) : reason;
}

static enum cm_reason cm_offer_request(struct cm_incoming *in)
{
	struct cm_rx *rx = in->step.rx;
	enum cm_reason reason = cm_rx_find_return(rx);
	u32 denial;

	if (reason || !cm_rx_find_hop(rx))
		return reason;
	/* The peer's worker may have taken the original since we last looked. */
	if (rx->port->roce && cm_recv_repeated_request(rx, in->seen_key))
		return CM_REASON_NONE;
	if (rx->source.vlan != rx->from.peer->address.vlan)
		cm_report_oddity(rx->port, CM_REASON_VLAN);
	denial = cm_any_rules() ? cm_request_settings(&rx->from, rx->msg, true, &in->settings) : 0;
	if (denial) {
		cm_deny(rx, denial);
		return CM_REASON_NONE;
	}
	if (rx->type == CM_MSG_REQ)
		return cm_offer_req(in);
	return cm_offer_to_listener(in, CM_GET(SIDR_REQ_SERVICE_ID, rx->msg),
				    CM_BYTES(SIDR_REQ_PRIVATE_DATA, rx->msg));
}

/* A REQ or a SIDR_REQ */
void cm_recv_request(struct cm_rx *rx)
{
	bool sidr = rx->type == CM_MSG_SIDR_REQ;
	struct cm_incoming in = {
		.step.input = sidr ? CM_GOT_SIDR_REQ : CM_GOT_REQ,
		.step.rx = rx,
		.step.av = &in.av,
		.step.alt = &in.alt,
		.step.settings = &in.settings,
		.seen_key = cm_seen_key(&rx->source,
					sidr ? 0 : CM_GET(REQ_LOCAL_CA_GUID, rx->msg),
					CM_GET(ANY_LOCAL_COMM_ID, rx->msg), sidr),
	};
	enum cm_reason reason;

	if (cm_recv_repeated_request(rx, in.seen_key))
		return;
	reason = cm_offer_request(&in);
	if (reason)
		cm_refuse(rx, reason);
	cm_av_release(&in.av);
	cm_alt_free(in.alt);
}

/* Returns true for the REP that the id is waiting for, and sees to any other. */
static bool cm_match_rep(struct cm_id *id, struct cm_incoming *in)
{
	struct cm_step *step = &in->step;
	const struct ib_mad *rep = step->rx->msg;
	bool awaited = false;

	spin_lock_irq(&id->lock);
	if (cm_step_classify(id, step)) {
		awaited = step->input == CM_GOT_REP &&
			  cm_state_in(id->state, CM_AWAITING_REP);
		if (awaited)
			in->qpn_key =
				cm_qpn_key(cm_av_host(&id->av, &id->av.attr.grh.dgid),
					   CM_GET(REP_LOCAL_CA_GUID, rep),
					   cm_rep_qpn(rep, id->qp.type));
		else
			cm_step(id, step);
	}
	spin_unlock_irq(&id->lock);
	return awaited;
}

static void cm_offer_rep(struct cm_id *id, struct cm_incoming *in)
	__must_hold(&id->index.lock)
{
	struct cm_rx *rx = in->step.rx;

	lockdep_assert_held(&id->index.lock);
	in->seen_key = cm_seen_key(&rx->source,
				   CM_GET(REP_LOCAL_CA_GUID, rx->msg),
				   CM_GET(REP_LOCAL_COMM_ID, rx->msg), false);
	if (cm_sender_is_bound(rx, cm_seen_find(rx->port->dev, in->seen_key), NULL))
		cm_refuse(rx, CM_REASON_REMOTE_ID_IN_USE);
	else if (cm_end_stale_connection(in->qpn_key))
		cm_refuse(rx, CM_REASON_STALE_QPN);
	else
		cm_bind(id, in);
}

void cm_recv_rep(struct cm_id *id, struct cm_rx *rx)
{
	struct cm_incoming in = { .step.rx = rx };

	spin_lock(&id->index.lock);
	if (cm_match_rep(id, &in))
		cm_offer_rep(id, &in);
	spin_unlock(&id->index.lock);
}
