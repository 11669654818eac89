// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Once destroy has returned, a script may take our address away. By then the adapter
 * must have the id's last message, and two things can keep a posted message from it:
 *
 * - ib_mad holds back what does not fit the send queue.
 * - rxe routes a message only when its worker gets to it. If our address has gone by
 *   then, the message is lost and QP1 stops for good.
 */
#include "drain.h"
#include "base/clock.h"
#include "base/work.h"
#include "cm_msgs.h"

/* rxe stalls for 3 s while a dead host's neighbour entry fails. */
#define CM_DRAIN_STUCK_MS	4000
#define CM_DRAIN_LOOP_MS	100
/* The least that ib_mad's send_queue_size can be */
#define CM_SEND_QUEUE_MIN	64

static bool cm_is_looped(const struct cm_port *port, const struct cm_address *address)
{
	return port->rxe && cm_gid_equal(&address->gid, &address->local_gid);
}

void cm_drain_posted(struct cm_peer *peer, const struct ib_mad *msg)
{
	struct cm_drain *drain = &peer->port->drain;
	s64 number = atomic64_inc_return(&drain->posted);

	atomic64_set(&peer->last_posted, number);
	if (number == atomic64_read(&drain->completed) + 1)
		WRITE_ONCE(drain->moved, cm_now());
	/* The answer to a Get goes to whoever asked, and not to us. */
	if (cm_is_looped(peer->port, &peer->address) && cm_msg_type(msg))
		atomic64_inc(&drain->looped);
}

static void cm_drain_count(struct cm_drain *drain, atomic64_t *count)
{
	/* This is ordered before the look at @waiters. Pairs with cm_drain(). */
	atomic64_inc_return(count);
	if (atomic_read(&drain->waiters))
		wake_up_var(drain);
}

void cm_drain_completed(struct cm_port *port)
{
	WRITE_ONCE(port->drain.moved, cm_now());
	cm_drain_count(&port->drain, &port->drain.completed);
}

/* For how long the adapter has had sends, and has completed none */
u32 cm_drain_waiting_ms(const struct cm_port *port)
{
	const struct cm_drain *drain = &port->drain;
	u32 moved = READ_ONCE(drain->moved);

	return atomic64_read(&drain->posted) > atomic64_read(&drain->completed) ?
	       cm_now() - moved : 0;
}

/* The same, but 0 unless that is longer than any ordinary stall */
u32 cm_drain_stuck_ms(const struct cm_port *port)
{
	u32 ms = cm_drain_waiting_ms(port);

	return ms > CM_DRAIN_STUCK_MS ? ms : 0;
}

void cm_drain_received(struct cm_port *port, const struct cm_address *from)
{
	struct cm_drain *drain = &port->drain;

	/* Not every packet from our address is one that we have posted. */
	if (!cm_is_looped(port, from) ||
	    atomic64_read(&drain->returned) >= atomic64_read(&drain->looped))
		return;
	cm_drain_count(drain, &drain->returned);
}

/* Returns false if the send queue is stuck. That is waited for only once. */
static bool cm_await_completions(struct cm_drain *drain, s64 wanted)
{
	s64 completed;

	while ((completed = atomic64_read(&drain->completed)) < wanted) {
		if (completed < atomic64_read(&drain->overdue))
			return false;
		if (!wait_var_event_timeout(drain, atomic64_read(&drain->completed) != completed,
					    msecs_to_jiffies(CM_DRAIN_STUCK_MS)))
			atomic64_set(&drain->overdue, completed + 1);
	}
	return true;
}

/*
 * Else the two ends of a program that exits would cross their DREQs, and the DREPs
 * would follow its last destroy.
 */
static void cm_await_looped(struct cm_drain *drain, s64 wanted)
{
	if (!wait_var_event_timeout(drain, atomic64_read(&drain->returned) >= wanted,
				    msecs_to_jiffies(CM_DRAIN_LOOP_MS)))
		/* A full receive queue has dropped some. */
		atomic64_set(&drain->returned, atomic64_read(&drain->looped));
}

/* Waits until the adapter has what was posted to @peer, or rxe has routed it. */
void cm_drain(struct cm_peer *peer)
{
	struct cm_port *port = peer->port;
	s64 looped = atomic64_read(&port->drain.looped);
	s64 wanted = atomic64_read(&peer->last_posted) - (port->rxe ? 0 : CM_SEND_QUEUE_MIN);

	atomic_inc_return(&port->drain.waiters);
	if (cm_await_completions(&port->drain, wanted) && cm_is_looped(port, &peer->address))
		cm_await_looped(&port->drain, looped);
	atomic_dec(&port->drain.waiters);
}
