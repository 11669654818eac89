/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one door to an id's state, for calls, messages and timers alike. */
#ifndef CM_STEP_H
#define CM_STEP_H

#include "cm_id.h"

/* For this long at the most, a destroyed id repeats its DREQ. */
#define CM_CLOSING_MS		30000
/* For this long, a copy of a SIDR_REQ gets the reply to the first. */
#define CM_SIDR_REMEMBER_MS	10000

/**
 * struct cm_step - an input, and what comes with it
 * @input: The input.
 * @msg: A call's message, but for its header; NULL for the default one.
 * @hold: The message is an MRA, to be sent only in answer to a duplicate.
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

/* These take the lock. */
int cm_step_call(struct cm_id *id, struct cm_step *step);
void cm_step_timer(struct timer_list *timer);
void cm_step_send_failed(const struct ib_mad *msg, enum ib_wc_status status);

#endif /* CM_STEP_H */
