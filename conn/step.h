/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one door to an id's state, for calls, messages and timers alike. */
#ifndef CM_STEP_H
#define CM_STEP_H

#include "mad/handle.h"
#include "timer.h"

/* For this long, a copy of a SIDR_REQ gets the reply to the first. */
#define CM_SIDR_REMEMBER_MS	10000

/**
 * struct cm_step - an input, and what comes with it
 * @input: The input.
 * @msg: A call's message, but for its header; or the answer to repeat. NULL for
 *   the default one, or the one that the id keeps.
 * @hold: The message is an MRA, to be sent only in answer to a duplicate.
 * @send_flags: CM_SEND_MAY_SLEEP or CM_SEND_EARLY, if they apply.
 * @handle: For a call's message, from cm_send_prepare(); or NULL.
 * @irq_flags: Saved by cm_step_lock().
 * @rx: The received packet, if that is the input. An event takes the packet,
 *   which must then not be read once the id is unlocked.
 * @listener: The listener that a request has matched.
 * @paths: The paths for the event.
 * @path_count: Their number.
 * @status: The cause, for an error event.
 * @rule: Set by cm_step_prepare().
 * @event: Set by cm_step_prepare().
 */
struct cm_step {
	enum cm_input input;
	struct ib_mad *msg;
	bool hold;
	unsigned int send_flags;
	struct cm_handle *handle;
	unsigned long irq_flags;
	struct cm_rx *rx;
	struct cm_id *listener;
	const struct sa_path_rec *paths;
	unsigned int path_count;
	enum ib_wc_status status;
	const struct cm_rule *rule;
	struct cm_event *event;
};

/*
 * All under the id's lock. Between the two halves the caller may update the id,
 * knowing that the input is accepted; only a call's send can then still fail.
 */
int cm_step_prepare(struct cm_id *id, struct cm_step *step);
int cm_step_commit(struct cm_id *id, struct cm_step *step);

static inline int cm_step(struct cm_id *id, struct cm_step *step)
{
	return cm_step_prepare(id, step) ?: cm_step_commit(id, step);
}

static inline int cm_step_input(struct cm_id *id, enum cm_input input)
{
	return cm_step(id, &(struct cm_step){ .input = input });
}

/* A call that may send takes the id's lock with these. */
void cm_step_lock(struct cm_id *id, struct cm_step *step) __acquires(&id->lock);
void cm_step_unlock(struct cm_id *id, struct cm_step *step) __releases(&id->lock);
int cm_step_call(struct cm_id *id, struct cm_step *step);

#endif /* CM_STEP_H */
