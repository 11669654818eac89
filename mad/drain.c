// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rxe routes a message only when its worker gets to it. If our address has gone by
 * then, the message is lost and QP1 stops for good. So destroy gives the worker a
 * moment for what has been posted.
 *
 * A message to our own address must also have arrived. Else the two ends of a program
 * that exits would cross their DREQs, and the DREPs would follow its last destroy.
 */
#include "drain.h"
#include "base/work.h"

#define CM_DRAIN_MS 100

static bool cm_is_looped(const struct cm_address *address)
{
	return cm_gid_equal(&address->gid, &address->local_gid);
}

void cm_drain_posted(struct cm_port *port, const struct cm_address *to)
{
	if (!port->rxe)
		return;
	atomic64_inc(&port->drain.posted);
	if (cm_is_looped(to))
		atomic64_inc(&port->drain.looped);
}

void cm_drain_completed(struct cm_port *port)
{
	if (!port->rxe)
		return;
	atomic64_inc(&port->drain.completed);
	cm_wake_waiter(&port->drain);
}

void cm_drain_received(struct cm_port *port, const struct cm_address *from)
{
	struct cm_drain *drain = &port->drain;

	/* Not every packet from our address is one that we have posted. */
	if (!port->rxe || !cm_is_looped(from) ||
	    atomic64_read(&drain->returned) >= atomic64_read(&drain->looped))
		return;
	atomic64_inc(&drain->returned);
	cm_wake_waiter(drain);
}

/* Context: Sleeps for CM_DRAIN_MS at the most, and not again while rxe is that far behind. */
void cm_drain(struct cm_port *port)
{
	struct cm_drain *drain = &port->drain;
	s64 posted = atomic64_read(&drain->posted);
	s64 looped = atomic64_read(&drain->looped);

	if (atomic64_read(&drain->completed) < atomic64_read(&drain->overdue) ||
	    wait_var_event_timeout(drain, atomic64_read(&drain->completed) >= posted &&
				   atomic64_read(&drain->returned) >= looped,
				   msecs_to_jiffies(CM_DRAIN_MS)))
		return;
	atomic64_set(&drain->overdue, posted);
	/* A full receive queue may have dropped some, and they will never come. */
	atomic64_set(&drain->returned, atomic64_read(&drain->looped));
}
