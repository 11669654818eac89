/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The one door to an id, for calls, messages and timers alike. Only a step changes
 * its state or what it knows of its peer, sets its timer or queues its event.
 */
#ifndef CM_STEP_H
#define CM_STEP_H

#include "claim.h"

/* For this long, a copy of a SIDR_REQ gets the reply to the first. */
#define CM_SIDR_REMEMBER_MS	10000

/**
 * struct cm_step - an input, and what comes with it
 * @input: The input.
 * @reason: To be counted if the input is accepted, or 0.
 * @status: The cause, for an error event.
 * @send_flags: The CM_SEND_ flags for its message, or of the send that has ended.
 * @msg: A call's message, but for its header; or the answer to repeat. NULL for
 *   the default one, or the one that the id keeps.
 * @handle: For a call's message, from cm_send_prepare(); or that of the send.
 * @req: The parameters of a call that sends a REQ.
 * @rep: Those for a REP.
 * @claim: The QPN that either of those names.
 * @sidr: The parameters of a call that sends a SIDR_REQ.
 * @service_timeout: The time that an MRA asks for.
 * @seen: The entry for a received REQ, REP or SIDR_REQ, which the id takes.
 * @rx: The received packet, if that is the input. An event takes the packet,
 *   which must then not be read once the id is unlocked.
 * @listener: The listener that a request has matched, or that the id becomes.
 * @av: The path of a request or a LAP, which the id takes.
 * @alt: A request's alternate path, likewise.
 * @paths: The paths for the event.
 * @path_count: Their number.
 * @settings: Those for a request, or the new ones for a connection.
 * @queued: For a request that is to wait in the peer's outbox. The id takes it.
 * @hold: The message is not to be sent now. It is queued, or is an MRA that only a
 *   duplicate is to draw.
 * @irq_flags: Saved by cm_step_lock().
 * @rule: The table's decision. It and the rest are set by the step.
 * @event: The event that the rule asks for.
 * @copy: The message just sent, if the id is to keep it.
 * @final_reply: The same, if it ends the exchange and copies are to get it.
 */
struct cm_step {
	enum cm_input input;
	enum cm_reason reason;
	enum ib_wc_status status;
	unsigned int send_flags;
	struct ib_mad *msg;
	struct cm_handle *handle;
	union {
		const struct ib_cm_req_param *req;
		const struct ib_cm_sidr_req_param *sidr;
		const struct ib_cm_rep_param *rep;
		u8 service_timeout;
		struct cm_seen *seen;
	};
	struct cm_claim *claim;
	struct cm_rx *rx;
	struct cm_listener *listener;
	struct cm_av *av;
	struct cm_alt **alt;
	const struct sa_path_rec *paths;
	unsigned int path_count;
	const struct cm_settings *settings;
	struct cm_queued *queued;
	bool hold;
	unsigned long irq_flags;

	const struct cm_rule *rule;
	struct cm_event *event;
	struct ib_mad *copy;
	struct cm_final_reply *final_reply;
};

/* These are for a caller that holds the id's lock. */
int cm_step(struct cm_id *id, struct cm_step *step);
int cm_step_input(struct cm_id *id, enum cm_input input);
bool cm_step_classify(struct cm_id *id, struct cm_step *step);

static inline bool cm_step_is_allowed(const struct cm_id *id, enum cm_input input)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	return !(cm_decide(id->state, input)->flags & CM_REFUSE);
}

/* A call that may send takes the id's lock with these. */
void cm_step_lock(struct cm_id *id, struct cm_step *step) __acquires(&id->lock);
void cm_step_unlock(struct cm_id *id, struct cm_step *step) __releases(&id->lock);
int cm_step_call(struct cm_id *id, struct cm_step *step);

#endif /* CM_STEP_H */
