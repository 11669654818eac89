/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listeners, and the turns that their requests take at the handler. */
#ifndef CM_LISTEN_H
#define CM_LISTEN_H

#include "id.h"

/* The workers that the requests of one listener may occupy */
#define CM_LISTENER_SHARE 64

/* A request's place in its listener's queue */
struct cm_turn {
	struct list_head link;
	struct work_struct *work;
};

/**
 * struct cm_listener - the part of an id that listens
 * @pattern: In its device's table, until it stops.
 * @id: The id.
 * @users: Those who must destroy it. Guarded by the table's update lock.
 * @lock: Guards the rest. It is taken last.
 * @share: The most requests that may have their turn together.
 * @turns: The requests that have it now.
 * @in_handler: Those of them whose handler is running.
 * @stopped: No more handlers may start.
 * @waiting: The requests whose turn is to come, oldest first.
 */
struct cm_listener {
	struct cm_pattern pattern;
	struct cm_id *id;
	unsigned int users;
	spinlock_t lock;
	unsigned int share;
	unsigned int turns;
	unsigned int in_handler;
	bool stopped;
	struct list_head waiting;
};

int cm_listen(struct cm_id *id, __be64 service_id, __be64 service_mask,
	      const struct ib_cm_private_data_compare *compare);
struct cm_id *cm_listen_shared(struct cm_id *id, __be64 service_id);
bool cm_listen_stop(struct cm_id *id);
struct cm_id *cm_listen_find(struct cm_device *dev, u64 service_id,
			     const u8 *private_data);

void cm_listen_await_turn(struct cm_listener *listener, struct cm_turn *turn);
void cm_listen_skip_queue(struct cm_listener *listener, struct cm_turn *turn);
bool cm_listen_begin_turn(struct cm_listener *listener);
void cm_listen_end_turn(struct cm_listener *listener, bool begun);

#endif /* CM_LISTEN_H */
