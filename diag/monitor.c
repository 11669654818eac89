// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes the events for `ibcm monitor`. */
#include "monitor.h"
#include "relay.h"

void cm_monitor_step(struct cm_id *id, enum cm_state from,
		     const struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct ib_mad *msg = step->rx ? step->rx->msg : step->msg;
	struct cm_snapshot snap;
	struct net *net;

	lockdep_assert_held(&id->lock);
	/* It has never been used, so nobody has heard of it. */
	if (from == CM_IDLE && id->state == CM_DESTROYED && !id->av.peer)
		return;

	rcu_read_lock();
	net = cm_snapshot_id(&snap, id);
	snap.event = "state";
	snap.old_state = cm_state_names[from];
	snap.input = cm_input_names[step->input];
	if (msg)
		cm_snapshot_add_refusal(&snap, msg);
	cm_relay_post(net, &snap, NULL);
	rcu_read_unlock();
}

static void cm_monitor_message(const char *event, struct cm_port *port,
			       const struct cm_address *peer,
			       const struct ib_mad *msg, enum cm_reason reason)
{
	struct cm_snapshot snap;
	struct net *net;

	rcu_read_lock();
	net = cm_snapshot_message(&snap, port, peer, msg);
	snap.event = event;
	snap.reason = cm_reasons[reason].name;
	cm_relay_post(net, &snap, NULL);
	rcu_read_unlock();
}

void cm_monitor_resend(struct cm_peer *peer, const struct ib_mad *msg)
{
	cm_monitor_message("resend", peer->port, &peer->address, msg, CM_REASON_NONE);
}

void cm_monitor_refusal(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg, enum cm_reason reason)
{
	cm_monitor_message(cm_reasons[reason].kind == CM_DROP ? "drop" : "reject", port, peer,
			   msg, reason);
}
