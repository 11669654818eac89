/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A bounded log of the latest connections that failed, and why. */
#ifndef CM_FAILURES_H
#define CM_FAILURES_H

#include "conn/conn.h"

#define CM_FAILURE_SLOTS 512

struct cm_snapshot;

/* The inputs that cm_failures_note_step() needs to hear of */
static inline bool cm_input_can_fail(enum cm_input input)
{
	switch (input) {
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
	case CM_GOT_SIDR_REP:
	case CM_CALL_REJ:
	case CM_CALL_SIDR_REP:
	case CM_CALL_DESTROY:
	case CM_PEER_FORGOT:
	case CM_GIVE_UP:
	case CM_GOT_GONE:
	case CM_PEER_SILENT:
	case CM_KILL:
		return true;
	default:
		return false;
	}
}

void cm_failures_note_step(struct cm_id *id, enum cm_state from,
			   const struct cm_step *step);
void cm_failures_note_id(struct cm_id *id, const char *reason,
			 enum cm_msg_type type, const struct ib_mad *refusal);
void cm_failures_note_message(struct cm_port *port, const struct cm_address *peer,
			      const struct ib_mad *msg, enum cm_reason reason, u32 rule);

void cm_failures_read(unsigned int slot, struct cm_snapshot *snap);

#endif /* CM_FAILURES_H */
