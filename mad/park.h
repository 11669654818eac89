/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets, coming or going, that wait for a worker or for a neighbour. */
#ifndef CM_PARK_H
#define CM_PARK_H

#include <linux/timer.h>
#include <linux/workqueue.h>

#include "base/limits.h"

/* As long as ib_core waits */
#define CM_NEIGHBOUR_WAIT_MS 1000

struct cm_peer;
struct neighbour;

/**
 * struct cm_parked - one such packet
 * @link: In its peer's queue.
 * @resume: Sees to it, and frees the structure. It may sleep.
 * @delayed: Told when it begins to wait for the neighbour; or NULL.
 * @since: When it was parked.
 * @needs_neighbour: It waits while the next hop is being solicited.
 */
struct cm_parked {
	struct list_head link;
	void (*resume)(struct cm_peer *peer, struct cm_parked *parked);
	void (*delayed)(struct cm_peer *peer, struct cm_parked *parked);
	u32 since;
	bool needs_neighbour;
};

/**
 * struct cm_pulse - what probes have shown of a host; for pulse.c
 * @first_asked: When the first of the unanswered probes was sent.
 * @last_asked: When the latest was.
 * @last_checked: When the latest host check was.
 * @checks_answered: Counts the answers to those.
 * @unanswered: Nothing has come since the latest probe.
 * @has_answered: It has answered one.
 */
struct cm_pulse {
	u32 first_asked;
	u32 last_asked;
	u32 last_checked;
	u32 checks_answered;
	bool unanswered;
	bool has_answered;
};

/**
 * struct cm_park_queue - a peer's parked packets
 * @peer: The peer.
 * @packets: The received ones among them.
 * @sends: The others.
 * @replies: Refusals and repeated answers, all of which pass through here.
 * @early_resends: Early copies, likewise.
 * @lock: Guards the next two.
 * @pulse: For probes, which pass through here too.
 * @fresh: Those that the worker has not seen.
 * @waiting: Those that wait for the neighbour. Only the worker touches them, and
 *   the peer is held while there are any.
 * @neighbour: The entry whose change wakes the worker, or NULL. It is not held.
 * @watcher: In the table of those who watch a neighbour.
 * @deadline: Wakes the worker for the oldest of @waiting.
 * @work: The worker. It holds the peer while it is queued.
 */
struct cm_park_queue {
	struct cm_peer *peer;
	atomic_t packets;
	atomic_t sends;
	struct cm_rate replies;
	struct cm_rate early_resends;
	spinlock_t lock;
	struct cm_pulse pulse;
	struct list_head fresh;
	struct list_head waiting;
	const struct neighbour *neighbour;
	struct hlist_node watcher;
	struct timer_list deadline;
	struct work_struct work;
};

int cm_parking_start(void);
void cm_parking_stop(void);

int cm_park_prepare(struct cm_peer *peer);
void cm_park_wake(struct cm_peer *peer);
void cm_park(struct cm_peer *peer, struct cm_parked *parked);

#endif /* CM_PARK_H */
