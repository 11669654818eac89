// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A listener's queue: its requests take turns at the handler. */
#include "turns.h"
#include "base/work.h"

void cm_turns_init(struct cm_turns *turns, unsigned int share)
{
	*turns = (struct cm_turns){ .share = share };
	spin_lock_init(&turns->lock);
	INIT_LIST_HEAD(&turns->waiting);
}

static void cm_turn_give(struct cm_turns *turns, struct cm_turn *turn)
	__must_hold(&turns->lock)
{
	lockdep_assert_held(&turns->lock);
	list_del_init(&turn->link);
	turns->given++;
	queue_work(cm_handler_queue, turn->work);
}

static void cm_turns_give(struct cm_turns *turns)
	__must_hold(&turns->lock)
{
	lockdep_assert_held(&turns->lock);
	while (!list_empty(&turns->waiting) && turns->given < turns->share)
		cm_turn_give(turns, list_first_entry(&turns->waiting, struct cm_turn, link));
}

void cm_turn_await(struct cm_turns *turns, struct cm_turn *turn)
{
	unsigned long flags;

	spin_lock_irqsave(&turns->lock, flags);
	list_add_tail(&turn->link, &turns->waiting);
	cm_turns_give(turns);
	spin_unlock_irqrestore(&turns->lock, flags);
}

/* For a request that will not call the handler, and so need not keep to the share. */
void cm_turn_skip_queue(struct cm_turns *turns, struct cm_turn *turn)
{
	unsigned long flags;

	spin_lock_irqsave(&turns->lock, flags);
	if (!list_empty(&turn->link))
		cm_turn_give(turns, turn);
	spin_unlock_irqrestore(&turns->lock, flags);
}

/* Returns false if the request must be rejected without its handler. */
bool cm_turn_begin(struct cm_turns *turns)
{
	bool begun;

	spin_lock_irq(&turns->lock);
	begun = !turns->stopped;
	turns->in_handler += begun;
	spin_unlock_irq(&turns->lock);
	return begun;
}

void cm_turn_end(struct cm_turns *turns, bool begun)
{
	unsigned long flags;
	bool stopped;

	spin_lock_irqsave(&turns->lock, flags);
	turns->in_handler -= begun;
	turns->given--;
	cm_turns_give(turns);
	stopped = turns->stopped;
	spin_unlock_irqrestore(&turns->lock, flags);
	if (stopped)
		cm_wake_waiter(turns);
}

static bool cm_turns_try_stop(struct cm_turns *turns)
{
	bool quiet;

	spin_lock_irq(&turns->lock);
	turns->stopped = true;
	quiet = !turns->in_handler;
	spin_unlock_irq(&turns->lock);
	return quiet;
}

/* Lets no more handlers start, and waits for those that are running. */
void cm_turns_stop(struct cm_turns *turns)
{
	wait_var_event(turns, cm_turns_try_stop(turns));
}
