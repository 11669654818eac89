/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An id's queue of events. */
#ifndef CM_EVENT_H
#define CM_EVENT_H

#include "listen.h"

struct cm_held;
struct cm_step;

/**
 * struct cm_event - an event that waits for its handler
 * @next: The id's next event.
 * @wc: The message that it points into, or NULL.
 * @peer: Held while the handler runs, so that the device outlasts it; or NULL.
 * @sgid_attr: Held likewise, or NULL.
 * @listener: With its id held, if this announces a new id; or NULL.
 * @held: The request's place in its line, from when it is first held; or NULL.
 * @arrived: When the request came.
 * @asked: When its latest copy came, while it was held; at first, @arrived.
 * @dropped: The request that it announces is over, and is not to be delivered.
 * @turn: Its place at @listener.
 * @public: What the handler gets.
 * @paths: The path records that it points to.
 */
struct cm_event {
	struct cm_event *next;
	struct ib_mad_recv_wc *wc;
	struct cm_peer *peer;
	const struct ib_gid_attr *sgid_attr;
	struct cm_listener *listener;
	struct cm_held *held;
	u32 arrived;
	u32 asked;
	bool dropped;
	struct cm_turn turn;
	struct ib_cm_event public;
	struct sa_path_rec paths[];
};

struct cm_event *cm_event_create(enum ib_cm_event_type type, unsigned int paths);
void cm_event_detach(struct cm_event *event);
void cm_event_free(struct cm_event *event);
void cm_event_queue(struct cm_id *id, struct cm_step *step);
void cm_events_schedule(struct cm_id *id);
void cm_events_discard(struct cm_event *events);
void cm_events_drop_request(struct cm_id *id, enum cm_input cause);

#endif /* CM_EVENT_H */
