// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tells the peer's outbox what becomes of an id's request. */
#include "pace.h"
#include "step.h"
#include "base/clock.h"

static void cm_pace_answered(struct cm_id *id, const struct cm_step *step, enum cm_state from)
{
	const struct cm_retry *retry = &id->timer.retry;
	bool resent = retry->copies || retry->retries;

	/* Copies draw these at their own pace, from a server that has answered nothing. */
	if (step->input == CM_GOT_MRA_REQ && resent)
		return;
	cm_outbox_answered(id->av.peer, id->number, cm_now() - id->timer.started,
			   resent && from != CM_MRA_REQ_RCVD);
}

/* The id has just left the state @from. Its timer is still that state's. */
void cm_pace_enter(struct cm_id *id, struct cm_step *step, enum cm_state from)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (cm_state_in(from, CM_QUEUED))
		cm_outbox_remove(id->av.peer, id->queued);

	if (cm_state_in(id->state, CM_QUEUED)) {
		id->queued = step->queued;
		step->queued = NULL;
		id->queued->local_id = be32_to_cpu(id->public.local_id);
		cm_outbox_add(id->av.peer, id->queued);
	} else if (id->state == CM_REQ_SENT || id->state == CM_SIDR_REQ_SENT) {
		id->number = cm_outbox_sent(id->av.peer);
	} else if (cm_state_in(from, CM_AWAITING_REP | CM_IN(SIDR_REQ_SENT)) && step->rx &&
		   step->input != CM_GOT_REQ_CROSSED) {
		cm_pace_answered(id, step, from);
	}
}
