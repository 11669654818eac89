/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A listener's queue: its requests take turns at the handler. */
#ifndef CM_TURNS_H
#define CM_TURNS_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* A request's place in the queue */
struct cm_turn {
	struct list_head link;
	struct work_struct *work;
};

/**
 * struct cm_turns - the queue
 * @lock: Guards the rest. It is taken last.
 * @share: The most requests that may have their turn together.
 * @given: The requests that have it now.
 * @in_handler: Those of them whose handler is running.
 * @stopped: No more handlers may start.
 * @waiting: The requests whose turn is to come, oldest first.
 */
struct cm_turns {
	spinlock_t lock;
	unsigned int share;
	unsigned int given;
	unsigned int in_handler;
	bool stopped;
	struct list_head waiting;
};

void cm_turns_init(struct cm_turns *turns, unsigned int share);
void cm_turns_stop(struct cm_turns *turns);

void cm_turn_await(struct cm_turns *turns, struct cm_turn *turn);
void cm_turn_skip_queue(struct cm_turns *turns, struct cm_turn *turn);
bool cm_turn_begin(struct cm_turns *turns);
void cm_turn_end(struct cm_turns *turns, bool begun);

#endif /* CM_TURNS_H */
