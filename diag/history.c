// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The record is many rings, each with its own lock, so that a storm of disconnects meets
 * no global one. Ids are as good as random, and so fill the rings evenly.
 */
#include "history.h"
#include "snapshot.h"

#define CM_HISTORY_RINGS 16
#define CM_RING_SLOTS (CM_HISTORY_SLOTS / CM_HISTORY_RINGS)

struct cm_ended {
	struct cm_snapshot snap;
	u64 lived_ms;
	u32 handshake_us;
	u8 resends;
	bool by_peer;
};

/* Apart from the slots, which then take no room in the module's file */
static struct cm_ring {
	spinlock_t lock; /* Guards @next, and the ring's slots. */
	unsigned int next;
} ____cacheline_aligned_in_smp cm_rings[CM_HISTORY_RINGS] = {
	[0 ... CM_HISTORY_RINGS - 1] = { .lock = __SPIN_LOCK_UNLOCKED(cm_rings.lock) }
};

static struct cm_ended cm_history[CM_HISTORY_RINGS][CM_RING_SLOTS];

static const char *cm_ending(const struct cm_step *step)
{
	switch (step->input) {
	case CM_CALL_DESTROY:
	case CM_CALL_ABANDON:
		return "destroyed";
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
		return "rejected";
	case CM_PEER_FORGOT:
		return "peer_forgot";
	default:
		return step->rule->reason ? cm_reasons[step->rule->reason].name : "disconnected";
	}
}

static u64 cm_story_us(const struct cm_id *id)
{
	return ktime_to_us(ktime_get()) - id->story.began_us;
}

static void cm_history_add(struct cm_id *id, const struct cm_step *step)
	__must_hold(&id->lock)
{
	unsigned int ring = be32_to_cpu(id->public.local_id) % CM_HISTORY_RINGS;
	u32 handshake_us = id->story.handshake_us;
	struct cm_ended ended __uninitialized;

	lockdep_assert_held(&id->lock);
	rcu_read_lock();
	if (cm_snapshot_id(&ended.snap, id)) {
		cm_snapshot_add_caller(&ended.snap, id);
		ended.snap.time = ktime_get_real_ns();
		ended.snap.reason = cm_ending(step);
		ended.lived_ms = handshake_us ?
				 div_u64(cm_story_us(id) - handshake_us, USEC_PER_MSEC) : 0;
		ended.handshake_us = handshake_us;
		ended.resends = id->story.resends;
		ended.by_peer = step->rx || step->input == CM_PEER_FORGOT;

		spin_lock(&cm_rings[ring].lock);
		cm_history[ring][cm_rings[ring].next++ % CM_RING_SLOTS] = ended;
		spin_unlock(&cm_rings[ring].lock);
	}
	rcu_read_unlock();
}

/* rdma_cm makes its user's connect, accept and reject in that user's own process. */
static void cm_story_note_caller(struct cm_id *id, const struct cm_step *step)
{
	if (!step->rx && in_task() && !(current->flags & PF_KTHREAD))
		id->story.caller = current->tgid;
}

void cm_story_note_step(struct cm_id *id, enum cm_state from, const struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (from == CM_IDLE && id->state != CM_DESTROYED) {
		id->story = (struct cm_id_story){ .began_us = ktime_to_us(ktime_get()) };
		cm_story_note_caller(id, step);
	} else if (cm_state_in(from, CM_UNANSWERED)) {
		cm_story_note_caller(id, step);
	} else if (id->state == CM_ESTABLISHED) {
		id->story.handshake_us = clamp_t(u64, cm_story_us(id), 1, U32_MAX);
	} else if (cm_state_in(from, CM_CONNECTED) ? !cm_state_in(id->state, CM_CONNECTED) :
		   /* Its RTU was lost, so the peer has had the connection. */
		   cm_state_in(from, CM_AWAITING_RTU) && step->input == CM_GOT_DREQ) {
		cm_history_add(id, step);
	}
}

/* Writes a slot's attributes. Returns -ENOENT if it has nothing for that namespace. */
int cm_history_put(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin)
{
	unsigned int ring = slot / CM_RING_SLOTS;
	struct cm_ended ended;

	spin_lock_irq(&cm_rings[ring].lock);
	ended = cm_history[ring][slot % CM_RING_SLOTS];
	spin_unlock_irq(&cm_rings[ring].lock);
	if (!ended.snap.time || ended.snap.net_cookie != net_cookie)
		return -ENOENT;

	return cm_snapshot_put(skb, &ended.snap, admin) ?:
	       cm_put_text(skb, IB_CM_NLA_ENDED_BY, ended.by_peer ? "peer" : "local") ?:
	       cm_put_u32(skb, IB_CM_NLA_HANDSHAKE_US, ended.handshake_us) ?:
	       nla_put_u64_64bit(skb, IB_CM_NLA_LIVED_MS, ended.lived_ms, IB_CM_NLA_PAD) ?:
	       nla_put_u32(skb, IB_CM_NLA_RESENDS, ended.resends);
}
