// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each peer has a worker, which resumes its parked packets in order. Those that
 * need a neighbour wait for that one entry, and let the others pass meanwhile.
 */
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <net/netevent.h>

#include "handle.h"
#include "base/clock.h"
#include "base/work.h"

static DEFINE_HASHTABLE(cm_watchers, 10);
static DEFINE_SPINLOCK(cm_watchers_lock);

/* Context: The peer is held, or this runs under RCU. */
void cm_park_wake(struct cm_peer *peer)
{
	if (refcount_inc_not_zero(&peer->refs) &&
	    !queue_work(cm_service_queue, &peer->queue->work))
		cm_peer_put(peer);
}

static void cm_park_deadline(struct timer_list *timer)
{
	cm_park_wake(container_of(timer, struct cm_park_queue, deadline)->peer);
}

/* Context: Any. The caller holds the peer, and has called cm_park_prepare(). */
void cm_park(struct cm_peer *peer, struct cm_parked *parked)
{
	struct cm_park_queue *queue = peer->queue;
	unsigned long flags;

	parked->since = cm_now();
	spin_lock_irqsave(&queue->lock, flags);
	if (list_empty(&queue->fresh))
		cm_park_wake(peer);
	list_add_tail(&parked->link, &queue->fresh);
	spin_unlock_irqrestore(&queue->lock, flags);
}

static void cm_park_watch(struct cm_park_queue *queue, const struct neighbour *neighbour)
{
	if (queue->neighbour == neighbour)
		return;
	spin_lock_bh(&cm_watchers_lock);
	hash_del(&queue->watcher);
	queue->neighbour = neighbour;
	if (neighbour)
		hash_add(cm_watchers, &queue->watcher, (unsigned long)neighbour);
	spin_unlock_bh(&cm_watchers_lock);
}

/* If it is, its next change wakes the worker. */
static bool cm_neighbour_is_pending(struct cm_peer *peer)
{
	struct cm_hop hop;

	while (!cm_device_removed(peer->port->dev) &&
	       cm_peer_find_hop(peer, true, &hop) == -EAGAIN) {
		if (hop.neighbour == peer->queue->neighbour || !hop.neighbour)
			return true;
		/* Then look again: it may have answered before we watched. */
		cm_park_watch(peer->queue, hop.neighbour);
	}
	return false;
}

static u32 cm_parked_wait_left(const struct cm_parked *parked)
{
	return cm_time_left(CM_NEIGHBOUR_WAIT_MS, parked->since);
}

static void cm_park_resume(struct cm_peer *peer, struct cm_parked *parked)
{
	list_del(&parked->link);
	parked->resume(peer, parked);
	cond_resched();
}

static void cm_park_run(struct cm_peer *peer, struct list_head *batch)
{
	struct list_head *waiting = &peer->queue->waiting;
	bool wanted = !list_empty(waiting), pending;
	struct cm_parked *parked, *next;

	list_for_each_entry(parked, batch, link)
		wanted |= parked->needs_neighbour;
	pending = wanted && cm_neighbour_is_pending(peer);

	list_for_each_entry_safe(parked, next, waiting, link) {
		if (pending && cm_parked_wait_left(parked))
			break;
		cm_park_resume(peer, parked);
	}
	list_for_each_entry_safe(parked, next, batch, link) {
		if (!pending || !parked->needs_neighbour) {
			cm_park_resume(peer, parked);
			continue;
		}
		list_move_tail(&parked->link, waiting);
		if (parked->delayed)
			parked->delayed(peer, parked);
	}
}

static void cm_park_work(struct work_struct *work)
{
	struct cm_park_queue *queue = container_of(work, struct cm_park_queue, work);
	struct cm_peer *peer = queue->peer;
	/* Reclaim may be waiting for the very connection that we are making. */
	unsigned int noio = memalloc_noio_save();
	bool was_waiting = !list_empty(&queue->waiting);
	struct cm_parked *oldest;
	LIST_HEAD(batch);

	spin_lock_irq(&queue->lock);
	list_splice_init(&queue->fresh, &batch);
	spin_unlock_irq(&queue->lock);
	cm_park_run(peer, &batch);
	memalloc_noio_restore(noio);

	oldest = list_first_entry_or_null(&queue->waiting, struct cm_parked, link);
	if (oldest) {
		cm_peer_get(peer);
		cm_timer_arm(&queue->deadline, cm_parked_wait_left(oldest));
	} else {
		cm_timer_stop(&queue->deadline);
		cm_park_watch(queue, NULL);
	}
	if (was_waiting)
		cm_peer_put(peer);
	cm_peer_put(peer);
}

/* Gives the peer its queue, if it has none. Context: Any. */
int cm_park_prepare(struct cm_peer *peer)
{
	struct cm_park_queue *queue;

	if (READ_ONCE(peer->queue))
		return 0;
	queue = kzalloc(sizeof(*queue), GFP_ATOMIC | __GFP_NOWARN);
	if (!queue)
		return -ENOMEM;
	queue->peer = peer;
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->fresh);
	INIT_LIST_HEAD(&queue->waiting);
	timer_setup(&queue->deadline, cm_park_deadline, 0);
	INIT_WORK(&queue->work, cm_park_work);
	if (cmpxchg(&peer->queue, NULL, queue))
		kfree(queue);
	return 0;
}

static int cm_net_event(struct notifier_block *block, unsigned long event,
			void *neighbour)
{
	struct cm_park_queue *queue;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;
	cm_handles_outdate();
	spin_lock_bh(&cm_watchers_lock);
	hash_for_each_possible(cm_watchers, queue, watcher, (unsigned long)neighbour)
		if (queue->neighbour == neighbour)
			cm_park_wake(queue->peer);
	spin_unlock_bh(&cm_watchers_lock);
	return NOTIFY_DONE;
}

static struct notifier_block cm_net_notifier = {
	.notifier_call = cm_net_event,
	/* After the drivers, so that a handle made since has their new entry. */
	.priority = INT_MIN,
};

int cm_parking_start(void)
{
	return register_netevent_notifier(&cm_net_notifier);
}

void cm_parking_stop(void)
{
	unregister_netevent_notifier(&cm_net_notifier);
}
