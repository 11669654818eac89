// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The log is a set-associative cache, not a ring. A failure that repeats
 * only raises its count, so one client that keeps retrying cannot push out the
 * rest; and each set has its own lock, so a flood meets no global one.
 */
#include <rdma/opa_addr.h>

#include "diag.h"
#include "failures.h"
#include "snapshot.h"
#include "base/clock.h"

#define CM_FAILURE_WAYS 8
#define CM_FAILURE_SETS (CM_FAILURE_SLOTS / CM_FAILURE_WAYS)
#define CM_FAILURE_KEY_SIZE offsetof(struct cm_snapshot, time)
/* Storage protocols give their reason within these bytes of a REJ, and a tag after it. */
#define CM_REASON_BYTES 8

/**
 * struct cm_failure - an entry
 * @snap: The id or message.
 * @asked_for: Our address in rdma_cm's header, if that turned the request away; or on
 *	InfiniBand, the GID that a refused REQ was meant for.
 * @error: What rdma_cm returned, as a positive errno.
 * @port_mtu: The port's, in bytes, if the request's is greater.
 * @heard: What the peer had sent when we stopped waiting: "mra", "other" or NULL.
 * @data: A REJ's private data.
 * @waited_ms: For how long we had waited.
 * @resends: The id's.
 */
struct cm_failure {
	struct cm_snapshot snap;
	union ib_gid asked_for;
	u32 error;
	u32 port_mtu;
	const char *heard;
	u8 data[IB_CM_REJ_PRIVATE_DATA_SIZE];
	u32 waited_ms;
	u32 resends;
};

static struct cm_failure cm_failures[CM_FAILURE_SETS][CM_FAILURE_WAYS];
static spinlock_t cm_failure_locks[CM_FAILURE_SETS] = {
	[0 ... CM_FAILURE_SETS - 1] = __SPIN_LOCK_UNLOCKED(cm_failure_locks)
};

/* A server has a QPN once it has answered, and that makes it another failure. */
static bool cm_failure_repeats(const struct cm_failure *a, const struct cm_failure *b)
{
	return !memcmp(&a->snap, &b->snap, CM_FAILURE_KEY_SIZE) && a->error == b->error &&
	       a->heard == b->heard && cm_gid_equal(&a->asked_for, &b->asked_for) &&
	       !a->snap.local_qpn == !b->snap.local_qpn &&
	       !memcmp(a->data, b->data, CM_REASON_BYTES);
}

static void cm_failures_add(struct cm_failure *failure)
{
	struct cm_snapshot *snap = &failure->snap;
	u32 set = (u32)siphash(snap, CM_FAILURE_KEY_SIZE, &cm_secret) % CM_FAILURE_SETS;
	struct cm_failure *ways = cm_failures[set];
	struct cm_failure *way, *slot = ways;
	unsigned long flags;

	snap->time = ktime_get_real_ns();
	snap->count = 1;
	spin_lock_irqsave(&cm_failure_locks[set], flags);
	for (way = ways; way < ways + CM_FAILURE_WAYS; way++) {
		if (cm_failure_repeats(way, failure)) {
			snap->count += way->snap.count;
			slot = way;
			break;
		}
		if (way->snap.time < slot->snap.time)
			slot = way;
	}
	*slot = *failure;
	spin_unlock_irqrestore(&cm_failure_locks[set], flags);
}

static int cm_failure_put_data(struct sk_buff *skb, const struct cm_failure *failure, bool admin)
{
	size_t length = sizeof(failure->data);

	while (length && !failure->data[length - 1])
		length--;
	if (!length)
		return 0;
	return nla_put_flag(skb, IB_CM_NLA_HAS_DATA) ?:
	       admin ? nla_put(skb, IB_CM_NLA_DATA, length, failure->data) : 0;
}

/* Writes a slot's attributes. Returns -ENOENT if it has nothing for that namespace. */
int cm_failures_put(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin)
{
	unsigned int set = slot / CM_FAILURE_WAYS;
	struct cm_failure failure;

	spin_lock_irq(&cm_failure_locks[set]);
	failure = cm_failures[set][slot % CM_FAILURE_WAYS];
	spin_unlock_irq(&cm_failure_locks[set]);
	if (!failure.snap.count || failure.snap.net_cookie != net_cookie)
		return -ENOENT;

	return cm_snapshot_put(skb, &failure.snap, admin) ?:
	       cm_put_gid(skb, IB_CM_NLA_ASKED_FOR, &failure.asked_for) ?:
	       cm_put_u32(skb, IB_CM_NLA_ERRNO, failure.error) ?:
	       cm_put_u32(skb, IB_CM_NLA_PORT_MTU, failure.port_mtu) ?:
	       cm_put_text(skb, IB_CM_NLA_HEARD, failure.heard) ?:
	       cm_put_u32(skb, IB_CM_NLA_WAITED_MS, failure.waited_ms) ?:
	       cm_put_u32(skb, IB_CM_NLA_RESENDS, failure.resends) ?:
	       cm_failure_put_data(skb, &failure, admin);
}

/* @failure has all but its snapshot. @refusal is the REJ or SIDR_REP that ended it, or NULL. */
static void cm_failures_note_id(struct cm_failure *failure, struct cm_id *id, const char *reason,
				enum cm_msg_type type, const struct ib_mad *refusal)
	__must_hold(&id->lock)
{
	struct cm_snapshot *snap = &failure->snap;

	lockdep_assert_held(&id->lock);
	rcu_read_lock();
	if (cm_snapshot_id(snap, id)) {
		cm_snapshot_add_caller(snap, id);
		snap->reason = reason;
		snap->message = cm_message_names[type];
		if (refusal)
			cm_snapshot_add_refusal(snap, refusal);
		failure->resends = id->story.resends;
		cm_failures_add(failure);
	}
	rcu_read_unlock();
}

static enum cm_msg_type cm_request_type(const struct cm_id *id)
{
	return id->state == CM_SIDR_REQ_RCVD ? CM_MSG_SIDR_REQ : CM_MSG_REQ;
}

/* A request that has come is dropped, or has to wait. */
void cm_failures_note_request(struct cm_id *id, enum cm_reason reason)
{
	cm_failures_note_id(&(struct cm_failure){}, id, cm_reasons[reason].name,
			    cm_request_type(id), NULL);
}

void cm_failures_note_mtu(struct cm_id *id, enum ib_mtu port_mtu)
{
	cm_failures_note_id(&(struct cm_failure){ .port_mtu = ib_mtu_enum_to_int(port_mtu) }, id,
			    cm_reasons[CM_REASON_MTU_ABOVE_PORT].name, CM_MSG_REQ, NULL);
}

/* rdma_cm has refused a request with this @error, and none of its users has heard of it. */
void cm_report_turned_away(struct cm_id *id, const void *private_data, int error)
{
	struct cm_failure failure = {
		.asked_for = cm_header_address(be64_to_cpu(id->public.service_id), private_data,
					       false),
		.error = abs(error),
	};

	cm_failures_note_id(&failure, id, "turned_away", cm_request_type(id), NULL);
	id->story.explained = true;
}

static bool cm_is_refusal(const struct ib_mad *answer)
{
	return cm_msg_type(answer) == CM_MSG_REJ ||
	       CM_GET(SIDR_REP_STATUS, answer) != IB_SIDR_SUCCESS;
}

static void cm_failures_note_refusal(struct cm_id *id, const char *reason,
				     const struct ib_mad *msg, u32 waited_ms)
{
	struct cm_failure failure = { .waited_ms = waited_ms };
	enum cm_msg_type type = cm_msg_type(msg);

	if (type == CM_MSG_REJ)
		memcpy(failure.data, CM_BYTES(REJ_PRIVATE_DATA, msg), sizeof(failure.data));
	cm_failures_note_id(&failure, id, reason, type, msg);
}

/* The id has stopped waiting, in the state @from. Its timer does not know that yet. */
static void cm_failure_add_wait(struct cm_failure *failure, const struct cm_id *id,
				enum cm_state from)
{
	u32 now = cm_now();

	failure->waited_ms = now - id->timer.started;
	if (cm_state_in(from, CM_IN(MRA_REQ_RCVD) | CM_IN(MRA_REP_RCVD) | CM_IN(MRA_LAP_RCVD)))
		failure->heard = "mra";
	else if (id->av.peer && now - READ_ONCE(id->av.peer->rtt.answer_time) < failure->waited_ms)
		failure->heard = "other";
}

/* The id ends for a reason of our own, in the state @from. @type is the message concerned. */
static void cm_failures_note_end(struct cm_id *id, enum cm_state from, enum cm_reason reason,
				 enum cm_msg_type type)
{
	struct cm_failure failure = {};

	if (cm_state_resends(from) || reason == CM_REASON_NO_ANSWER)
		cm_failure_add_wait(&failure, id, from);
	cm_failures_note_id(&failure, id, cm_reasons[reason].name, type, NULL);
}

void cm_failures_note_step(struct cm_id *id, enum cm_state from,
			   const struct cm_step *step)
	__must_hold(&id->lock)
{
	enum cm_msg_type awaited = cm_state_resends(from);
	enum cm_reason reason = step->rule->reason;

	lockdep_assert_held(&id->lock);
	/* Its consumer has finished with it, or never had a connection to lose. */
	if (cm_state_in(from, CM_IN(CLOSING) | CM_CUT_RESENDING) || id->story.explained ||
	    (from == CM_HELD && step->input == CM_PEER_FORGOT))
		return;

	switch (step->input) {
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
	case CM_GOT_SIDR_REP:
		if (cm_is_refusal(step->rx->msg))
			cm_failures_note_refusal(id, "peer_rejected", step->rx->msg,
						 awaited == CM_MSG_REP ?
						 cm_now() - id->timer.started : 0);
		return;
	case CM_CALL_REJ:
	case CM_CALL_SIDR_REP:
		if (cm_is_refusal(step->msg))
			cm_failures_note_refusal(id, "consumer_rejected", step->msg, 0);
		return;
	case CM_PEER_FORGOT:
		cm_failures_note_id(&(struct cm_failure){}, id, "peer_forgot", CM_MSG_NONE, NULL);
		return;
	case CM_GIVE_UP:
		/* A send that failed has been noted as a message. */
		if (step->status == IB_WC_RESP_TIMEOUT_ERR)
			cm_failures_note_end(id, from, CM_REASON_NO_ANSWER, awaited ?: CM_MSG_REQ);
		return;
	default:
		/* These two have no reason, since the peer is told nothing. */
		if (!reason && cm_state_in(from, CM_IN(SIDR_REQ_SENT) | CM_IN(REQ_QUEUED))) {
			reason = CM_REASON_WITHDRAWN;
			awaited = awaited ?: CM_MSG_REQ;
		}
		if (reason)
			cm_failures_note_end(id, from, reason, awaited);
	}
}

/* A LID that has passed to another port brings that port the old one's requests. */
static void cm_failure_add_gid(struct cm_failure *failure, const struct ib_mad *req)
{
	union ib_gid gid;

	memcpy(&gid, CM_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, req), sizeof(gid));
	/* That kind only carries a LID, and is in no table. */
	if (!ib_is_opa_gid(&gid))
		failure->asked_for = gid;
}

/* Notes a refused or unsent message, if a connection depends on it. */
void cm_failures_note_message(struct cm_port *port, const struct cm_address *peer,
			      const struct ib_mad *msg, enum cm_reason reason, u32 rule)
{
	enum cm_msg_type type = cm_msg_type(msg);
	struct cm_failure failure __uninitialized;
	struct cm_snapshot *snap = &failure.snap;

	if (type != CM_MSG_REQ && type != CM_MSG_REP && type != CM_MSG_SIDR_REQ)
		return;
	if (reason == CM_REASON_DUPLICATE || reason == CM_REASON_LATE_COPY ||
	    reason == CM_REASON_CROSSED)
		return;

	memset_after(&failure, 0, snap);
	if (type == CM_MSG_REQ && !port->roce &&
	    (reason == CM_REASON_NO_LISTENER || reason == CM_REASON_BAD_PATH))
		cm_failure_add_gid(&failure, msg);
	rcu_read_lock();
	if (cm_snapshot_message(snap, port, peer, msg)) {
		snap->reason = cm_reasons[reason].name;
		snap->rule = rule;
		cm_failures_add(&failure);
	}
	rcu_read_unlock();
}

/* Notes a request that never left, because cm_av_from_path() gave @error. */
void cm_report_bad_path(struct cm_device *dev, const struct ib_mad *request,
			struct sa_path_rec *path,
			const struct ib_gid_attr *sgid_attr, int error)
{
	struct cm_failure failure __uninitialized;
	struct cm_snapshot *snap = &failure.snap;

	memset_after(&failure, 0, snap);
	rcu_read_lock();
	if (cm_snapshot_device(snap, dev, sgid_attr)) {
		cm_snapshot_add_message(snap, request);
		snap->port = sgid_attr ? sgid_attr->port_num : 0;
		snap->role = "active";
		snap->local_gid = path->sgid;
		snap->peer_gid = path->dgid;
		if (!sa_path_is_roce(path))
			snap->peer_lid = be32_to_cpu(sa_path_get_dlid(path));
		snap->reason = cm_reasons[cm_av_path_refusal(error)].name;
		cm_failures_add(&failure);
	}
	rcu_read_unlock();
}
