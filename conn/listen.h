/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listeners, and finding the one that wants a request. */
#ifndef CM_LISTEN_H
#define CM_LISTEN_H

#include "id.h"
#include "turns.h"

/* The workers that the requests of one listener may occupy */
#define CM_LISTENER_SHARE 64

/**
 * struct cm_listener - the part of an id that listens; it lasts as long as the id
 * @pattern: In its device's table, until it stops.
 * @id: The id.
 * @users: Those who must destroy it. Guarded by the table's update lock.
 * @shared: It may stand for many of rdma_cm's listeners.
 * @turns: Its requests that wait for the handler.
 * @lines: The lines of those that are held.
 */
struct cm_listener {
	struct cm_pattern pattern;
	struct cm_id *id;
	unsigned int users;
	bool shared;
	struct cm_turns turns;
	struct list_head lines;
};

int cm_listen(struct cm_id *id, __be64 service_id, __be64 service_mask,
	      const struct ib_cm_private_data_compare *compare);
struct cm_id *cm_listen_shared(struct cm_id *id, __be64 service_id);
bool cm_listen_stop(struct cm_id *id);
struct cm_listener *cm_listen_find(struct cm_device *dev, u64 service_id,
				   const u8 *private_data);

#endif /* CM_LISTEN_H */
