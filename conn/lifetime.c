// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An id as its consumer knows it: made, told of its events, and destroyed.
 *
 * Each id has one work item, which delivers its events in order. Different ids
 * run in parallel, except that a new id first waits its turn at its listener.
 */
#include <rdma/ib_cache.h>

#include "alt.h"
#include "decode.h"
#include "lifetime.h"
#include "offer.h"
#include "step.h"
#include "timeout.h"
#include "base/work.h"
#include "diag/diag.h"

static bool cm_id_in_handler(struct cm_id *id)
{
	bool in_handler;

	spin_lock_irq(&id->lock);
	in_handler = id->in_handler;
	spin_unlock_irq(&id->lock);
	return in_handler;
}

static void cm_id_close(struct cm_id *id, struct cm_step *step, int handler_error)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	/*
	 * With no REJ the peer tries again, when there may be room. And an XRC target's
	 * QP may outlive the id that connected it.
	 */
	if (!(id->state == CM_REQ_RCVD && handler_error == -ENOMEM) &&
	    !(id->qp.type == IB_QPT_XRC_TGT && cm_state_in(id->state, CM_CONNECTED))) {
		cm_step(id, step);
		if (id->state != CM_CLOSING)
			return;
		if (atomic_read(&id->dev->closing) > CM_PARAM(max_closing))
			cm_report_limit(id, CM_REASON_CLOSING_LIMIT);
		else if (!cm_device_removed(id->dev))
			return;
	}
	cm_step_input(id, CM_CALL_ABANDON);
}

/* Once destroy has returned, our address may be taken away, and given back. */
static void cm_id_disown(struct cm_id *id, bool drain)
{
	struct cm_peer *peer;

	spin_lock_irq(&id->lock);
	peer = cm_peer_get(cm_alt_for_messages(id)->peer);
	cm_av_disown(&id->av);
	if (id->alt)
		cm_alt_disown(id->alt);
	spin_unlock_irq(&id->lock);
	if (!peer)
		return;
	cm_send_flush(peer);
	if (drain)
		cm_drain(peer);
	cm_handle_unshare(peer);
	cm_peer_put(peer);
}

/**
 * cm_id_destroy - end the consumer's ownership of an id
 * @id: The id.
 * @handler_error: What its handler returned, if that is the cause; else 0.
 *
 * Context: Sleeps until a running handler has returned and the adapter has the id's
 * last message. It waits for no answer.
 */
void cm_id_destroy(struct cm_id *id, int handler_error)
{
	struct cm_step step = { .send_flags = CM_SEND_MAY_SLEEP };
	struct cm_event *events = NULL;
	bool in_handler, drain;

	if (id->index.listens && !cm_listen_stop(id))
		return;

	/* A request that meets a full backlog most likely sends nothing. */
	step.input = handler_error == -ENOMEM ? CM_CALL_ABANDON : CM_CALL_DESTROY;
	cm_step_lock(id, &step);
	step.input = CM_CALL_DESTROY;
	/* A handler has asked for what another thread is already doing. */
	if (cm_state_in(id->state, CM_OWNERLESS)) {
		cm_step_unlock(id, &step);
		return;
	}
	cm_id_close(id, &step, handler_error);
	/* Only a caller can go on to take our address away. */
	drain = !handler_error && id->sent_last;
	swap(id->events, events);
	in_handler = id->in_handler && !handler_error;
	cm_step_unlock(id, &step);

	cm_events_discard(events);
	if (in_handler)
		wait_var_event(id, !cm_id_in_handler(id));
	cm_id_disown(id, drain);
	cm_id_put(id);
}

/* A queued event holds nothing of the device's, so it cannot hold up a removal. */
static void cm_event_attach(struct cm_event *event, struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	event->peer = cm_peer_get(id->av.peer);
	if (!cm_event_sgid(&event->public))
		return;
	/* Our address went while the request waited. The sender's next try is new. */
	if (cm_av_refresh_gid(&id->av) && id->unannounced) {
		struct cm_step step = { .input = CM_EXPIRE, .reason = CM_REASON_NO_LOCAL_ADDRESS };

		cm_step(id, &step);
	}
	event->sgid_attr = id->av.attr.grh.sgid_attr;
	if (event->sgid_attr)
		rdma_hold_gid_attr(event->sgid_attr);
	*cm_event_sgid(&event->public) = event->sgid_attr;
	/* An id whose SIDR is over must not keep an entry that stock never took. */
	if (event->public.event == IB_CM_SIDR_REP_RECEIVED && id->state == CM_IDLE && !event->next)
		cm_av_disown(&id->av);
}

/* Ends the last handler's run, and starts the next; -EINPROGRESS if that is held instead. */
static struct cm_event *cm_event_next(struct cm_id *id)
{
	struct cm_event *event;
	bool awaited;

	spin_lock_irq(&id->lock);
	awaited = id->in_handler && cm_state_in(id->state, CM_OWNERLESS);
	event = id->events;
	if (event && event->listener && !cm_offer_begin(id, event)) {
		spin_unlock_irq(&id->lock);
		return ERR_PTR(-EINPROGRESS);
	}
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

static void cm_events_deliver(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, work);
	struct cm_event *event;
	int ret;

	while ((event = cm_event_next(id))) {
		/* A held request takes over our reference. */
		if (IS_ERR(event))
			return;
		if (!event->listener)
			ret = id->public.cm_handler(&id->public, &event->public);
		else if (!cm_offer(id, event, &ret))
			return;
		if (ret)
			cm_id_destroy(id, ret);
		cm_event_free(event);
	}
	cm_id_put(id);
}

/* Returns NULL if there is no memory. */
struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp)
{
	struct cm_id *id = cm_id_alloc(dev, gfp);

	if (!id)
		return NULL;
	id->public.cm_handler = handler;
	id->public.context = context;
	timer_setup(&id->timer.list, cm_id_timeout, 0);
	INIT_WORK(&id->work, cm_events_deliver);
	return id;
}

static void cm_id_detach(struct cm_id *id, void *dev)
{
	struct cm_step expire = { .input = CM_EXPIRE, .reason = CM_REASON_DEVICE_REMOVED };

	if (id->dev != dev)
		return;
	spin_lock_irq(&id->lock);
	if (id->state == CM_CLOSING)
		cm_step_input(id, CM_CALL_ABANDON);
	else if (cm_state_in(id->state, CM_QUEUED))
		cm_step_input(id, CM_DEQUEUE);
	else if (id->state == CM_HELD)
		cm_step(id, &expire);
	if (id->seen)
		cm_seen_retire(id->dev, id->seen, 0, NULL);
	id->seen = NULL;
	cm_id_release_paths(id);
	spin_unlock_irq(&id->lock);
}

/*
 * Makes every id let go of a removed device. Ids that their consumers still
 * have go on without it: their sends fail, and their timers run out.
 */
void cm_ids_detach(struct cm_device *dev)
{
	cm_ids_for_each(cm_id_detach, dev);
}
