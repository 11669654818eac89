// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A slow service must not hold up its host's others. So the services take turns at the
 * window, and one that has not filled it may overdraw it a little.
 */
#include <linux/sched/mm.h>

#include "outbox.h"
#include "base/clock.h"
#include "base/window.h"
#include "base/work.h"

#define CM_WINDOW_OVERDRAFT 32

/**
 * struct cm_outbox - made for a peer's first request, and freed with the peer
 * @peer: Held while @work is pending or running.
 * @lock: Guards the rest. It is taken last.
 * @window: The window.
 * @queue: The requests that wait.
 * @last_service: The service whose turn it was last.
 * @answer_time: When the peer last answered a request.
 * @work: Sends what there is room for, and ends a silence.
 */
struct cm_outbox {
	struct cm_peer *peer;
	spinlock_t lock;
	struct cm_window window;
	struct rb_root queue;
	u64 last_service;
	u32 answer_time;
	struct delayed_work work;
};

#define cm_queued_of(n) rb_entry_safe(n, struct cm_queued, node)

static bool cm_outbox_backed_up(const struct cm_outbox *outbox)
{
	return !RB_EMPTY_ROOT(&outbox->queue);
}

/* The oldest request of the first service from @service_id on, or NULL */
static struct cm_queued *cm_outbox_find(struct cm_outbox *outbox, u64 service_id)
{
	struct rb_node *node = outbox->queue.rb_node, *found = NULL;

	while (node) {
		if (cm_queued_of(node)->service_id >= service_id) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return cm_queued_of(found);
}

static void cm_outbox_wake(struct cm_outbox *outbox, u32 delay_ms)
	__must_hold(&outbox->lock)
{
	lockdep_assert_held(&outbox->lock);
	/* The worker takes the lock before it drops this reference. */
	if (!mod_delayed_work(cm_service_queue, &outbox->work, msecs_to_jiffies(delay_ms)))
		cm_peer_get(outbox->peer);
}

/* Returns the id whose turn it is, or 0. */
static u32 cm_outbox_next(struct cm_outbox *outbox)
	__must_hold(&outbox->lock)
{
	struct cm_queued *next;
	u32 silence_left;

	lockdep_assert_held(&outbox->lock);
	if (!cm_outbox_backed_up(outbox))
		return 0;
	silence_left = cm_window_age(&outbox->window, cm_now(), true);
	if (cm_window_room(&outbox->window) <= 0) {
		cm_outbox_wake(outbox, silence_left);
		return 0;
	}
	next = cm_outbox_find(outbox, outbox->last_service + 1) ?: cm_outbox_find(outbox, 0);
	outbox->last_service = next->service_id;
	return next->local_id;
}

static void cm_outbox_work(struct work_struct *work)
{
	struct cm_outbox *outbox = container_of(work, struct cm_outbox, work.work);
	unsigned int noio = memalloc_noio_save();
	u32 local_id;

	for (;;) {
		spin_lock_irq(&outbox->lock);
		local_id = cm_outbox_next(outbox);
		spin_unlock_irq(&outbox->lock);
		if (!local_id)
			break;
		outbox->peer->port->ops->window_open(local_id);
		cond_resched();
	}
	memalloc_noio_restore(noio);
	cm_peer_put(outbox->peer);
}

static struct cm_outbox *cm_outbox_create(struct cm_peer *peer)
{
	struct cm_outbox *outbox = kzalloc(sizeof(*outbox), GFP_NOIO), *old;

	if (!outbox)
		return NULL;
	outbox->peer = peer;
	spin_lock_init(&outbox->lock);
	outbox->answer_time = cm_now();
	cm_window_restart(&outbox->window, outbox->answer_time);
	INIT_DELAYED_WORK(&outbox->work, cm_outbox_work);
	old = cmpxchg(&peer->outbox, NULL, outbox);
	if (old)
		kfree(outbox);
	return old ?: outbox;
}

static bool cm_outbox_has_room(struct cm_outbox *outbox, u64 service_id)
	__must_hold(&outbox->lock)
{
	bool backed_up = cm_outbox_backed_up(outbox);
	struct cm_queued *next;

	lockdep_assert_held(&outbox->lock);
	cm_window_age(&outbox->window, cm_now(), backed_up);
	if (!backed_up && cm_window_room(&outbox->window) > 0) {
		outbox->last_service = service_id;
		return true;
	}
	next = cm_outbox_find(outbox, service_id);
	if (backed_up ? next && next->service_id == service_id : service_id == outbox->last_service)
		return false;
	return cm_window_room(&outbox->window) > -CM_WINDOW_OVERDRAFT;
}

/**
 * cm_outbox_admit - find whether a new request may go now
 * @peer: Held.
 * @service_id: What it asks for.
 *
 * Callers that race may each take the last place, which does no harm.
 *
 * Context: May sleep.
 * Return: NULL if it may; else an entry for cm_outbox_add() or kfree(); or -ENOMEM.
 */
struct cm_queued *cm_outbox_admit(struct cm_peer *peer, u64 service_id)
{
	struct cm_outbox *outbox = READ_ONCE(peer->outbox) ?: cm_outbox_create(peer);
	struct cm_queued *queued;
	bool room;

	if (!outbox)
		return ERR_PTR(-ENOMEM);
	spin_lock_irq(&outbox->lock);
	room = cm_outbox_has_room(outbox, service_id);
	spin_unlock_irq(&outbox->lock);
	if (room || !CM_PARAM(request_window))
		return NULL;

	queued = kmalloc(sizeof(*queued), GFP_NOIO);
	if (!queued)
		return ERR_PTR(-ENOMEM);
	queued->service_id = service_id;
	return queued;
}

static bool cm_queued_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct cm_queued, node)->service_id <
	       rb_entry(b, struct cm_queued, node)->service_id;
}

void cm_outbox_add(struct cm_peer *peer, struct cm_queued *queued)
{
	struct cm_outbox *outbox = peer->outbox;
	unsigned long flags;

	spin_lock_irqsave(&outbox->lock, flags);
	if (!cm_outbox_backed_up(outbox) || cm_window_room(&outbox->window) > 0)
		cm_outbox_wake(outbox, 0);
	rb_add(&queued->node, &outbox->queue, cm_queued_less);
	spin_unlock_irqrestore(&outbox->lock, flags);
}

/* Frees @queued. */
void cm_outbox_remove(struct cm_peer *peer, struct cm_queued *queued)
{
	struct cm_outbox *outbox = peer->outbox;
	unsigned long flags;

	spin_lock_irqsave(&outbox->lock, flags);
	rb_erase(&queued->node, &outbox->queue);
	/* Its timer must not hold the peer, and so a device's removal. */
	if (!cm_outbox_backed_up(outbox))
		cm_outbox_wake(outbox, 0);
	spin_unlock_irqrestore(&outbox->lock, flags);
	kfree(queued);
}

/* Returns the request's number, for cm_outbox_answered(). */
u32 cm_outbox_sent(struct cm_peer *peer)
{
	struct cm_outbox *outbox = peer->outbox;
	unsigned long flags;
	u32 number;

	spin_lock_irqsave(&outbox->lock, flags);
	number = cm_window_send(&outbox->window, cm_now());
	spin_unlock_irqrestore(&outbox->lock, flags);
	return number;
}

/* See cm_window_answer(). */
void cm_outbox_answered(struct cm_peer *peer, u32 number, u32 elapsed, bool resent)
{
	struct cm_outbox *outbox = peer->outbox;
	unsigned long flags;

	spin_lock_irqsave(&outbox->lock, flags);
	WRITE_ONCE(outbox->answer_time, cm_now());
	cm_window_answer(&outbox->window, number, elapsed, resent, outbox->answer_time,
			 cm_outbox_backed_up(outbox));
	if (cm_outbox_backed_up(outbox) && cm_window_room(&outbox->window) > 0)
		cm_outbox_wake(outbox, 0);
	spin_unlock_irqrestore(&outbox->lock, flags);
}

/* The time since the peer last answered a request */
u32 cm_outbox_silence(const struct cm_peer *peer)
{
	u32 answer_time = READ_ONCE(peer->outbox->answer_time);

	return cm_now() - answer_time;
}
