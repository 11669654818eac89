// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An id's queue of events, which lifetime.c delivers. */
#include <rdma/ib_cache.h>

#include "decode.h"
#include "held.h"
#include "step.h"
#include "base/clock.h"
#include "base/work.h"
#include "diag/diag.h"

/* For a DREQ or DREP that no peer has sent. Consumers read it without a check. */
static u8 cm_no_private_data[IB_CM_DREP_PRIVATE_DATA_SIZE];

struct cm_event *cm_event_create(enum ib_cm_event_type type, unsigned int paths)
{
	struct cm_event *event;

	event = kzalloc(struct_size(event, paths, paths), GFP_ATOMIC | __GFP_NOWARN);
	if (event)
		event->public.event = type;
	return event;
}

/* Lets go of what the event holds while its handler runs. */
void cm_event_detach(struct cm_event *event)
{
	if (event->sgid_attr)
		rdma_put_gid_attr(event->sgid_attr);
	cm_peer_put(event->peer);
	event->sgid_attr = NULL;
	event->peer = NULL;
}

void cm_event_free(struct cm_event *event)
{
	if (event->held)
		cm_held_leave(event->held, true);
	if (event->wc)
		ib_free_recv_mad(event->wc);
	if (event->listener)
		cm_id_put(event->listener->id);
	cm_event_detach(event);
	kfree(event);
}

void cm_events_discard(struct cm_event *events)
{
	struct cm_event *event;

	while ((event = events)) {
		events = event->next;
		cm_event_free(event);
	}
}

/* The id's request has ended before its consumer heard of it. */
void cm_events_drop_request(struct cm_id *id, enum cm_input cause)
	__must_hold(&id->lock)
{
	struct cm_event *request = id->events;

	lockdep_assert_held(&id->lock);
	if (request->dropped)
		return;
	request->dropped = true;
	if (cause != CM_EXPIRE)
		cm_report_limit(id, CM_REASON_REQUEST_WITHDRAWN);
	if (request->held && !cm_held_leave(request->held, false))
		cm_turn_await(&request->listener->turns, &request->turn);
	request->held = NULL;
	/* Its memory and its place in the limits must not wait for a blocked handler. */
	cm_turn_skip_queue(&request->listener->turns, &request->turn);
}

/* Makes sure that the id's work runs, and holds the id until it has. */
void cm_events_schedule(struct cm_id *id)
	__must_hold(&id->lock)
{
	struct cm_event *first = id->events;

	lockdep_assert_held(&id->lock);
	if (id->scheduled)
		return;
	id->scheduled = true;
	cm_id_get(id);

	if (first && first->listener) {
		first->turn.work = &id->work;
		cm_turn_await(&first->listener->turns, &first->turn);
	} else {
		queue_work(cm_handler_queue, &id->work);
	}
}

/* Fills in the step's event and queues it. It takes the received packet. */
void cm_event_queue(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_event *event = step->event, **end = &id->events;

	lockdep_assert_held(&id->lock);
	event->listener = step->listener;
	if (event->listener) {
		cm_id_get(event->listener->id);
		event->arrived = cm_now();
		event->asked = event->arrived;
	}

	if (step->input == CM_GOT_GONE ||
	    (!step->rx && event->public.event == IB_CM_DREQ_RECEIVED)) {
		event->public.private_data = cm_no_private_data;
	} else if (step->rx) {
		cm_decode(event, id, step);
		swap(event->wc, step->rx->wc);
	} else {
		event->public.param.send_status = step->status;
	}
	while (*end)
		end = &(*end)->next;
	*end = event;
	cm_events_schedule(id);
}
