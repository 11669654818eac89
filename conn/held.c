// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Requests that have met a full backlog stand in a line, in order of arrival.
 * Nothing says when a backlog has room, so the first in line is offered again when
 * a sibling is answered, and on a timer.
 *
 * But -ENOMEM may also be a lasting error of that one request. So once the line
 * has stalled, others are offered too: each that has arrived, or been resent, since
 * its last offer, as stock would have offered it; and later a few from the front.
 */
#include "held.h"
#include "base/clock.h"

/* After this many stalls, 1, 2, 4 and then always 8 behind the first are offered. */
#define CM_LINE_PATIENCE	4
#define CM_LINE_MAX_STALLS	(CM_LINE_PATIENCE + 3)

/**
 * struct cm_line - the held requests for one backlog
 * @node: In its device's tree.
 * @sibling: Among its listener's lines.
 * @listener: Held by each request. The line ends with the last of them.
 * @dev: Has the lock that guards all this.
 * @requests: Oldest first.
 * @due: Those to be offered if the line has stalled.
 * @offered: The one that has been sent to the listener, or NULL.
 * @timer: Ends @wait_ms.
 * @key: Stands for the backlog.
 * @wait_ms: The timer's present wait.
 * @stalls: The waits in a row in which the first request was not taken.
 * @moved: It has been taken in this one.
 * @first_due: It is to be offered next.
 * @rcu: For freeing, since the timer may be waiting for the lock.
 */
struct cm_line {
	struct rb_node node;
	struct list_head sibling;
	struct cm_listener *listener;
	struct cm_device *dev;
	struct list_head requests;
	struct list_head due;
	struct cm_held *offered;
	struct timer_list timer;
	u32 key;
	u16 wait_ms;
	u8 stalls;
	bool moved;
	bool first_due;
	struct rcu_head rcu;
};

struct cm_held {
	struct cm_line *line;
	struct list_head link;
	struct list_head due;
	struct cm_turn *turn;
	bool refused;
};

#define cm_line_of(n) rb_entry(n, struct cm_line, node)

static struct cm_held *cm_line_first(struct cm_line *line)
{
	return list_first_entry(&line->requests, struct cm_held, link);
}

static void cm_line_offer(struct cm_line *line)
	__must_hold(&line->dev->lines_lock)
{
	lockdep_assert_held(&line->dev->lines_lock);
	if (line->offered)
		return;
	if (line->first_due)
		line->offered = cm_line_first(line);
	else if (line->stalls && !list_empty(&line->due))
		line->offered = list_first_entry(&line->due, struct cm_held, due);
	else
		return;
	line->first_due = false;
	list_del_init(&line->offered->due);
	cm_turn_await(&line->listener->turns, line->offered->turn);
}

static void cm_line_offer_first(struct cm_line *line)
{
	line->first_due = true;
	cm_line_offer(line);
}

/* With no news of room, a slow offer of the first is not followed by another. */
static void cm_line_retry(struct cm_line *line)
{
	if (line->offered != cm_line_first(line))
		cm_line_offer_first(line);
}

static void cm_line_wait(struct cm_line *line, u16 ms)
{
	line->wait_ms = ms;
	cm_timer_arm(&line->timer, ms);
}

static void cm_line_stall(struct cm_line *line)
{
	struct cm_held *held = cm_line_first(line);
	struct list_head *last = &line->due;
	unsigned int count;

	line->stalls = min(line->stalls + 1, CM_LINE_MAX_STALLS);
	count = BIT(line->stalls) >> CM_LINE_PATIENCE;
	list_for_each_entry_continue(held, &line->requests, link) {
		if (!count--)
			break;
		list_move(&held->due, last);
		last = &held->due;
	}
}

static void cm_line_timeout(struct timer_list *timer)
{
	struct cm_line *line = container_of(timer, struct cm_line, timer);
	unsigned long flags;

	spin_lock_irqsave(&line->dev->lines_lock, flags);
	if (!list_empty(&line->requests)) {
		/* An offer that is under way is given longer. */
		if (!line->moved && (!line->offered || line->wait_ms == CM_HELD_MAX_MS))
			cm_line_stall(line);
		cm_line_wait(line, line->moved ? CM_HELD_MIN_MS :
					min(2 * line->wait_ms, CM_HELD_MAX_MS));
		line->moved = false;
		cm_line_retry(line);
	}
	spin_unlock_irqrestore(&line->dev->lines_lock, flags);
}

static int cm_line_compare(const void *key, const struct rb_node *node)
{
	u32 wanted = *(const u32 *)key;

	return (wanted > cm_line_of(node)->key) - (wanted < cm_line_of(node)->key);
}

static bool cm_line_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_line_of(a)->key < cm_line_of(b)->key;
}

static struct cm_line *cm_line_find(struct cm_listener *listener, u32 key)
{
	struct rb_node *node;

	rb_for_each(node, &key, &listener->id->dev->lines, cm_line_compare)
		if (cm_line_of(node)->listener == listener)
			return cm_line_of(node);
	return NULL;
}

static struct cm_line *cm_line_create(struct cm_listener *listener, u32 key)
{
	struct cm_line *line = kzalloc(sizeof(*line), GFP_ATOMIC | __GFP_NOWARN);

	if (!line)
		return NULL;
	line->listener = listener;
	line->dev = listener->id->dev;
	line->key = key;
	INIT_LIST_HEAD(&line->requests);
	INIT_LIST_HEAD(&line->due);
	timer_setup(&line->timer, cm_line_timeout, 0);
	rb_add(&line->node, &line->dev->lines, cm_line_less);
	list_add(&line->sibling, &listener->lines);
	cm_line_wait(line, CM_HELD_MIN_MS);
	return line;
}

static void cm_line_destroy(struct cm_line *line)
{
	cm_timer_stop(&line->timer);
	rb_erase(&line->node, &line->dev->lines);
	list_del(&line->sibling);
	kfree_rcu(line, rcu);
}

static void cm_held_make_due(struct cm_held *held)
{
	if (list_empty(&held->due))
		list_add_tail(&held->due, &held->line->due);
	if (held->line->stalls)
		cm_line_retry(held->line);
}

static struct cm_held *cm_held_create(struct cm_listener *listener, u32 key,
				      struct cm_turn *turn, bool refused)
{
	struct cm_line *line = cm_line_find(listener, key);
	struct cm_held *held;

	if (!line && !refused)
		return NULL;
	held = kmalloc(sizeof(*held), GFP_ATOMIC | __GFP_NOWARN);
	if (held && !line)
		line = cm_line_create(listener, key);
	if (!held || !line) {
		kfree(held);
		return ERR_PTR(-ENOMEM);
	}
	*held = (struct cm_held){ .line = line, .turn = turn, .refused = refused };
	INIT_LIST_HEAD(&held->due);
	list_add_tail(&held->link, &line->requests);
	atomic_inc(&line->dev->held);
	if (!refused)
		cm_held_make_due(held);
	return held;
}

/**
 * cm_held_join - put a request at the end of its line
 * @listener: Its listener.
 * @key: Stands for its backlog.
 * @turn: Is queued at the listener for each offer.
 * @refused: The listener has had no room for it. If not, it joins only a line that
 *   exists already.
 *
 * Return: Its place; NULL if there is no line; -ENOSPC at max_held; or -ENOMEM.
 */
struct cm_held *cm_held_join(struct cm_listener *listener, u32 key, struct cm_turn *turn,
			     bool refused)
{
	struct cm_device *dev = listener->id->dev;
	struct cm_held *held = ERR_PTR(-ENOSPC);
	unsigned long flags;

	if (!refused && list_empty_careful(&listener->lines))
		return NULL;
	spin_lock_irqsave(&dev->lines_lock, flags);
	if (atomic_read(&dev->held) < CM_PARAM(max_held))
		held = cm_held_create(listener, key, turn, refused);
	spin_unlock_irqrestore(&dev->lines_lock, flags);
	return held;
}

/* Its offer has met -ENOMEM. Returns true if one had before. */
bool cm_held_refused(struct cm_held *held)
{
	struct cm_line *line = held->line;
	bool before = held->refused;
	unsigned long flags;

	held->refused = true;
	spin_lock_irqsave(&line->dev->lines_lock, flags);
	line->offered = NULL;
	cm_line_offer(line);
	spin_unlock_irqrestore(&line->dev->lines_lock, flags);
	return before;
}

/* A copy of the request has come. */
void cm_held_asked_again(struct cm_held *held)
{
	unsigned long flags;

	spin_lock_irqsave(&held->line->dev->lines_lock, flags);
	cm_held_make_due(held);
	spin_unlock_irqrestore(&held->line->dev->lines_lock, flags);
}

/* The listener had room, and may have more. */
static void cm_line_advance(struct cm_line *line, struct cm_held *taken)
{
	if (taken == cm_line_first(line)) {
		line->stalls = 0;
		line->moved = true;
	} else if (!list_is_last(&taken->link, &line->requests)) {
		list_move(&list_next_entry(taken, link)->due, &line->due);
	}
	line->first_due = true;
	if (line->wait_ms > CM_HELD_MIN_MS)
		cm_line_wait(line, CM_HELD_MIN_MS);
}

/* Frees @held. Returns true if its turn had been queued at the listener. */
bool cm_held_leave(struct cm_held *held, bool taken)
{
	struct cm_line *line = held->line;
	struct cm_device *dev = line->dev;
	unsigned long flags;
	bool offered;

	spin_lock_irqsave(&dev->lines_lock, flags);
	offered = line->offered == held;
	if (offered) {
		line->offered = NULL;
		line->first_due = true;
	}
	if (taken)
		cm_line_advance(line, held);
	list_del(&held->link);
	list_del(&held->due);
	atomic_dec(&dev->held);
	if (list_empty(&line->requests))
		cm_line_destroy(line);
	else
		cm_line_offer(line);
	spin_unlock_irqrestore(&dev->lines_lock, flags);
	kfree(held);
	return offered;
}

/* A request with this @key has been answered, so its backlog may have room. */
void cm_line_wake(struct cm_device *dev, u32 key)
{
	struct rb_node *node;
	unsigned long flags;

	if (!atomic_read(&dev->held))
		return;
	spin_lock_irqsave(&dev->lines_lock, flags);
	rb_for_each(node, &key, &dev->lines, cm_line_compare)
		cm_line_offer_first(cm_line_of(node));
	spin_unlock_irqrestore(&dev->lines_lock, flags);
}

/* The listener has stopped, so each offer now ends its request. */
void cm_lines_wake(struct cm_listener *listener)
{
	struct cm_device *dev = listener->id->dev;
	struct cm_line *line;
	unsigned long flags;

	spin_lock_irqsave(&dev->lines_lock, flags);
	list_for_each_entry(line, &listener->lines, sibling)
		cm_line_offer_first(line);
	spin_unlock_irqrestore(&dev->lines_lock, flags);
}
