// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A handler that returns -ENOMEM has given up its id, and nothing has been sent for
 * it. So the same memory serves for the next offer, as a new id with the listener's
 * handler and context. While it is held, the id stays scheduled with its event.
 */
#include <linux/jhash.h>
#include <rdma/rdma_cm.h>

#include "held.h"
#include "ip_header.h"
#include "offer.h"
#include "step.h"
#include "diag/diag.h"

/*
 * Stands for the backlog that a REQ is bound for: one id serves many rdma_cm listeners.
 * If two collide they share a line, where each passes the other's refused requests.
 */
static u32 cm_backlog_key(const struct cm_id *id, const struct cm_event *event)
{
	const struct cm_peer *peer = id->av.peer;
	const struct cm_ip_header *header = event->public.private_data;
	u64 service_id = be64_to_cpu(id->public.service_id);
	struct {
		union ib_gid local;
		u64 service_id;
		u64 space;
	} backlog = {
		.service_id = service_id ^ (unsigned long)event->listener,
	};

	if (peer->port->roce) {
		backlog.local = peer->address.local_gid;
		backlog.space = peer->address.net_cookie;
	} else if (event->listener->shared) {
		/* On InfiniBand the port and partition choose the interface. */
		backlog.space = peer->port->num << 16 | id->av.pkey;
		if ((service_id & RDMA_IB_IP_PS_MASK) == RDMA_IB_IP_PS_TCP)
			memcpy(&backlog.local, &header->destination, sizeof(backlog.local));
	}
	return jhash2((u32 *)&backlog, sizeof(backlog) / sizeof(u32), 0);
}

static void cm_step_hold(struct cm_id *id, struct cm_event *event, enum cm_reason reason)
	__must_hold(&id->lock)
{
	struct cm_step step = { .input = CM_HOLD, .reason = reason, .listener = event->listener };

	lockdep_assert_held(&id->lock);
	cm_event_detach(event);
	id->events = event;
	id->in_handler = false;
	cm_step(id, &step);
}

/* A request's turn has come. Returns false if it is held behind others instead. */
bool cm_offer_begin(struct cm_id *id, struct cm_event *event)
	__must_hold(&id->lock)
{
	struct cm_step step = { .input = CM_OFFER };
	struct cm_held *held;

	lockdep_assert_held(&id->lock);
	if (id->state == CM_HELD) {
		if (cm_av_own_again(&id->av)) {
			step.input = CM_EXPIRE;
			step.reason = CM_REASON_NO_LOCAL_ADDRESS;
		}
		cm_step(id, &step);
		return true;
	}
	if (id->state != CM_REQ_RCVD || cm_device_removed(id->dev))
		return true;

	id->backlog = cm_backlog_key(id, event);
	held = cm_held_join(event->listener, id->backlog, &event->turn, false);
	if (IS_ERR_OR_NULL(held))
		return true;
	event->held = held;
	cm_step_hold(id, event, CM_REASON_NONE);
	cm_turn_end(&event->listener->turns, false);
	return false;
}

/* The handler has returned -ENOMEM. Returns false if the request cannot be held. */
static bool cm_offer_hold(struct cm_id *id, struct cm_event *event)
	__must_hold(&id->lock)
{
	enum cm_reason reason = CM_REASON_BACKLOG_FULL;
	struct cm_held *held = event->held;

	lockdep_assert_held(&id->lock);
	if (id->state != CM_REQ_RCVD || cm_device_removed(id->dev))
		return false;

	if (!held)
		held = cm_held_join(event->listener, id->backlog, &event->turn, true);
	else if (cm_held_refused(held))
		reason = CM_REASON_NONE;
	if (IS_ERR(held)) {
		cm_report_limit(id, reason);
		cm_report_limit(id, held == ERR_PTR(-ENOSPC) ? CM_REASON_HELD_LIMIT :
							       CM_REASON_NO_MEMORY);
		return false;
	}
	event->held = held;
	cm_step_hold(id, event, reason);
	return true;
}

/* rdma_cm gives an id another handler before it tells one of its own listeners. */
static bool cm_offer_reached_no_user(const struct cm_id *id, const struct cm_event *event)
{
	return event->listener->shared && cm_state_in(id->state, CM_UNANSWERED) &&
	       id->public.cm_handler == event->listener->id->public.cm_handler;
}

/**
 * cm_offer - call a request's handler, if it and its listener are still there
 * @id: The request's id.
 * @event: Its first event.
 * @error: Set to the cause for which the id is to be destroyed, or to 0.
 *
 * Return: false if the request is held instead.
 */
bool cm_offer(struct cm_id *id, struct cm_event *event, int *error)
{
	struct cm_turns *turns = &event->listener->turns;
	bool held = false;

	if (event->dropped || cm_device_removed(id->dev) || !cm_turn_begin(turns)) {
		/* A held request gets no REJ: its sender's next try may find a new listener. */
		*error = event->held ? -ENOMEM : -ECONNABORTED;
		cm_turn_end(turns, false);
		return true;
	}
	*error = id->public.cm_handler(&id->public, &event->public);
	if (*error) {
		spin_lock_irq(&id->lock);
		if (*error == -ENOMEM)
			held = cm_offer_hold(id, event);
		else if (cm_offer_reached_no_user(id, event))
			cm_report_turned_away(id, event->public.private_data, *error);
		spin_unlock_irq(&id->lock);
	}
	/* Only now, or the next request would not find the line. */
	cm_turn_end(turns, true);
	return !held;
}
