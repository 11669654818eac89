// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each id has one work item, which delivers its events in order. Different ids
 * run in parallel, except that a new id first waits its turn at its listener.
 */
#include <rdma/ib_cache.h>

#include "base/work.h"
#include "diag/stats.h"
#include "exchange/recv.h"
#include "decode.h"
#include "step.h"

struct cm_event *cm_event_create(enum ib_cm_event_type type, unsigned int paths)
{
	struct cm_event *event;

	event = kzalloc(struct_size(event, paths, paths), GFP_ATOMIC | __GFP_NOWARN);
	if (event)
		event->public.event = type;
	return event;
}

static void cm_event_free(struct cm_event *event)
{
	if (event->wc)
		ib_free_recv_mad(event->wc);
	if (event->listener)
		cm_id_put(event->listener);
	if (event->sgid_attr)
		rdma_put_gid_attr(event->sgid_attr);
	cm_peer_put(event->peer);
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

	if (request->dropped)
		return;
	request->dropped = true;
	if (cause != CM_EXPIRE)
		cm_report_limit(id, CM_REASON_REQUEST_WITHDRAWN);
	/* Its memory and its place in the limits must not wait for a blocked handler. */
	cm_listen_skip_queue(request->listener->listener, &request->turn);
}

/* Makes sure that the id's work runs, and holds the id until it has. */
void cm_events_schedule(struct cm_id *id)
	__must_hold(&id->lock)
{
	struct cm_event *first = id->events;

	if (id->scheduled)
		return;
	id->scheduled = true;
	refcount_inc(&id->refs);

	if (first && first->listener) {
		first->turn.work = &id->work;
		cm_listen_await_turn(first->listener->listener, &first->turn);
	} else {
		queue_work(cm_handler_queue, &id->work);
	}
}

/* Fills in the step's event and queues it. It takes the received packet. */
void cm_event_queue(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_event *event = step->event, **end = &id->events;

	event->listener = step->listener;
	if (event->listener)
		refcount_inc(&event->listener->refs);

	if (step->rx) {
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

static int cm_event_call_handler(struct cm_id *id, struct cm_event *event)
{
	struct cm_listener *listener;
	int ret = -ECONNABORTED;
	bool begun;

	if (!event->listener)
		return id->public.cm_handler(&id->public, &event->public);

	listener = event->listener->listener;
	begun = !event->dropped && cm_listen_begin_turn(listener);
	if (begun)
		ret = id->public.cm_handler(&id->public, &event->public);
	cm_listen_end_turn(listener, begun);
	return ret;
}

/* A queued event holds nothing of the device's, so it cannot hold up a removal. */
static void cm_event_attach(struct cm_event *event, struct cm_id *id)
	__must_hold(&id->lock)
{
	event->peer = cm_peer_get(id->av.peer);
	if (!cm_event_sgid(&event->public))
		return;
	/* Our address went while the request waited. The sender's next try is new. */
	if (cm_av_refresh_gid(&id->av) && id->unannounced && !cm_step_input(id, CM_EXPIRE))
		cm_report_limit(id, CM_REASON_NO_LOCAL_ADDRESS);
	event->sgid_attr = id->av.attr.grh.sgid_attr;
	if (event->sgid_attr)
		rdma_hold_gid_attr(event->sgid_attr);
	*cm_event_sgid(&event->public) = event->sgid_attr;
}

/* Ends the last handler's run, and starts the next if there is an event. */
static struct cm_event *cm_event_next(struct cm_id *id)
{
	struct cm_event *event;
	bool awaited;

	spin_lock_irq(&id->lock);
	awaited = id->in_handler && cm_state_in(id->state, CM_OWNERLESS);
	event = id->events;
	id->in_handler = !!event;
	id->scheduled = !!event;
	if (event) {
		cm_event_attach(event, id);
		id->events = event->next;
		id->unannounced = false;
		cm_id_settle_charge(id);
	}
	spin_unlock_irq(&id->lock);

	if (awaited)
		cm_wake_waiter(id);
	return event;
}

void cm_events_deliver(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, work);
	struct cm_event *event;
	int ret;

	while ((event = cm_event_next(id))) {
		ret = cm_event_call_handler(id, event);
		if (ret)
			cm_id_destroy(id, ret);
		cm_event_free(event);
	}
	cm_id_put(id);
}
