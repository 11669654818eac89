// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The log is a set-associative cache, not a ring. A failure that repeats
 * only raises its count, so one client that keeps retrying cannot push out the
 * rest; and each set has its own lock, so a flood meets no global one.
 */
#include "diag.h"
#include "failures.h"
#include "snapshot.h"

#define CM_FAILURE_WAYS 8
#define CM_FAILURE_SETS (CM_FAILURE_SLOTS / CM_FAILURE_WAYS)
#define CM_FAILURE_KEY_SIZE offsetof(struct cm_snapshot, time)

static struct cm_snapshot cm_failures[CM_FAILURE_SETS][CM_FAILURE_WAYS];
static spinlock_t cm_failure_locks[CM_FAILURE_SETS] = {
	[0 ... CM_FAILURE_SETS - 1] = __SPIN_LOCK_UNLOCKED(cm_failure_locks)
};

static void cm_failures_add(struct cm_snapshot *snap)
{
	u32 set = (u32)siphash(snap, CM_FAILURE_KEY_SIZE, &cm_secret) % CM_FAILURE_SETS;
	struct cm_snapshot *ways = cm_failures[set];
	struct cm_snapshot *way, *slot = ways;
	unsigned long flags;

	snap->time = ktime_get_real_ns();
	snap->count = 1;
	spin_lock_irqsave(&cm_failure_locks[set], flags);
	for (way = ways; way < ways + CM_FAILURE_WAYS; way++) {
		if (!memcmp(way, snap, CM_FAILURE_KEY_SIZE)) {
			snap->count += way->count;
			slot = way;
			break;
		}
		if (way->time < slot->time)
			slot = way;
	}
	*slot = *snap;
	spin_unlock_irqrestore(&cm_failure_locks[set], flags);
}

/* An unused slot is all zeros. */
void cm_failures_read(unsigned int slot, struct cm_snapshot *snap)
{
	unsigned int set = slot / CM_FAILURE_WAYS;

	spin_lock_irq(&cm_failure_locks[set]);
	*snap = cm_failures[set][slot % CM_FAILURE_WAYS];
	spin_unlock_irq(&cm_failure_locks[set]);
}

/* @refusal is the REJ or SIDR_REP that ended the exchange, or NULL. */
void cm_failures_note_id(struct cm_id *id, const char *reason,
			 enum cm_msg_type type, const struct ib_mad *refusal)
	__must_hold(&id->lock)
{
	struct cm_snapshot snap;

	lockdep_assert_held(&id->lock);
	rcu_read_lock();
	if (cm_snapshot_id(&snap, id)) {
		snap.reason = reason;
		snap.message = cm_message_names[type];
		if (refusal)
			cm_snapshot_add_refusal(&snap, refusal);
		cm_failures_add(&snap);
	}
	rcu_read_unlock();
}

static void cm_failures_note_answer(struct cm_id *id, const char *reason,
				    const struct ib_mad *msg)
	__must_hold(&id->lock)
{
	enum cm_msg_type type = cm_msg_type(msg);

	lockdep_assert_held(&id->lock);
	if (type == CM_MSG_REJ || CM_GET(SIDR_REP_STATUS, msg) != IB_SIDR_SUCCESS)
		cm_failures_note_id(id, reason, type, msg);
}

void cm_failures_note_step(struct cm_id *id, enum cm_state from,
			   const struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	/* Its consumer has finished with it, or never had a connection to lose. */
	if (cm_state_in(from, CM_IN(CLOSING) | CM_CUT_RESENDING) ||
	    (from == CM_HELD && step->input == CM_PEER_FORGOT))
		return;

	switch (step->input) {
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
	case CM_GOT_SIDR_REP:
		cm_failures_note_answer(id, "peer_rejected", step->rx->msg);
		break;
	case CM_CALL_REJ:
	case CM_CALL_SIDR_REP:
		cm_failures_note_answer(id, "consumer_rejected", step->msg);
		break;
	case CM_PEER_FORGOT:
		cm_failures_note_id(id, "peer_forgot", CM_MSG_NONE, NULL);
		break;
	case CM_GIVE_UP:
		/* A send that failed has been noted as a message. */
		if (step->status == IB_WC_RESP_TIMEOUT_ERR)
			cm_failures_note_id(id, cm_reasons[CM_REASON_NO_ANSWER].name,
					    cm_state_resends(from) ?: CM_MSG_REQ, NULL);
		break;
	default:
		if (step->rule->reason)
			cm_failures_note_id(id, cm_reasons[step->rule->reason].name,
					    cm_state_resends(from), NULL);
	}
}

/* Notes a refused or unsent message, if a connection depends on it. */
void cm_failures_note_message(struct cm_port *port, const struct cm_address *peer,
			      const struct ib_mad *msg, enum cm_reason reason, u32 rule)
{
	enum cm_msg_type type = cm_msg_type(msg);
	struct cm_snapshot snap;

	if (type != CM_MSG_REQ && type != CM_MSG_REP && type != CM_MSG_SIDR_REQ)
		return;
	if (reason == CM_REASON_DUPLICATE || reason == CM_REASON_LATE_COPY ||
	    reason == CM_REASON_CROSSED)
		return;

	rcu_read_lock();
	if (cm_snapshot_message(&snap, port, peer, msg)) {
		snap.reason = cm_reasons[reason].name;
		snap.rule = rule;
		cm_failures_add(&snap);
	}
	rcu_read_unlock();
}

/* Notes a request that never left, because cm_av_from_path() gave @error. */
void cm_report_bad_path(struct cm_device *dev, const struct ib_mad *request,
			struct sa_path_rec *path,
			const struct ib_gid_attr *sgid_attr, int error)
{
	struct cm_snapshot snap;

	rcu_read_lock();
	if (cm_snapshot_device(&snap, dev, sgid_attr)) {
		cm_snapshot_add_message(&snap, request);
		snap.port = sgid_attr ? sgid_attr->port_num : 0;
		snap.role = "active";
		snap.local_gid = path->sgid;
		snap.peer_gid = path->dgid;
		if (!sa_path_is_roce(path))
			snap.peer_lid = be32_to_cpu(sa_path_get_dlid(path));
		snap.reason = cm_reasons[cm_av_path_refusal(error)].name;
		cm_failures_add(&snap);
	}
	rcu_read_unlock();
}
