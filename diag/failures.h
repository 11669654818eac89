/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A bounded log of the latest connections that failed, and why. */
#ifndef CM_FAILURES_H
#define CM_FAILURES_H

#include "conn/conn.h"

#define CM_FAILURE_SLOTS 512

/* The steps that cm_failures_note_step() needs to hear of */
static inline bool cm_step_can_fail(enum cm_state from, enum cm_input input)
{
	switch (input) {
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
	case CM_GOT_SIDR_REP:
	case CM_CALL_REJ:
	case CM_CALL_SIDR_REP:
	case CM_PEER_FORGOT:
	case CM_GIVE_UP:
	case CM_GOT_GONE:
	case CM_PEER_SILENT:
	case CM_KILL:
	case CM_DISPLACE:
		return true;
	case CM_CALL_DESTROY:
		return !cm_state_in(from, CM_ENDED | CM_CONNECTED | CM_OWING_DREP);
	default:
		return false;
	}
}

/* All but the first are under the id's lock. */
void cm_failures_note_message(struct cm_port *port, const struct cm_address *peer,
			      const struct ib_mad *msg, enum cm_reason reason, u32 rule);
void cm_failures_note_step(struct cm_id *id, enum cm_state from,
			   const struct cm_step *step);
void cm_failures_note_request(struct cm_id *id, enum cm_reason reason);
void cm_failures_note_mtu(struct cm_id *id, enum ib_mtu port_mtu);

int cm_failures_put(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin);

#endif /* CM_FAILURES_H */
