// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries out the table's decisions: sends, changes and events. */
#include <rdma/ib_cache.h>

#include "alt.h"
#include "encode.h"
#include "event.h"
#include "held.h"
#include "learn.h"
#include "pace.h"
#include "probe.h"
#include "timer.h"
#include "diag/diag.h"

/* Where the rule's message is kept to be sent again; NULL if it is the last. */
static struct ib_mad **cm_kept_message(struct cm_id *id, const struct cm_rule *rule)
{
	switch (rule->send) {
	case CM_MSG_REJ:
	case CM_MSG_SIDR_REP:
		return NULL;
	case CM_MSG_APR:
		return &id->alt->laps[0].answer;
	case CM_MSG_MRA:
		return rule->about == CM_ABOUT_OTHER ? &id->alt->laps[0].answer :
						       &id->answer;
	case CM_MSG_RTU:
	case CM_MSG_DREP:
		return &id->answer;
	default:
		return &id->request;
	}
}

static int cm_transmit(struct cm_id *id, const struct cm_step *step,
		       const struct ib_mad *msg, unsigned int flags)
{
	return cm_send(cm_alt_for_messages(id), READ_ONCE(id->public.remote_cm_qpn),
		       msg, flags, step->handle);
}

static int cm_repeat(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_rule *rule = step->rule;
	struct ib_mad *msg = step->msg ?: *cm_kept_message(id, rule);
	struct ib_mad rebuilt __uninitialized;

	if (!msg || cm_msg_type(msg) != rule->send) {
		msg = &rebuilt;
		cm_encode_default(msg, id, rule);
		cm_encode_header(msg, id, rule);
	}
	if (!step->rx) {
		cm_report_resend(id);
		return cm_transmit(id, step, msg, CM_SEND_AGAIN | step->send_flags);
	}
	cm_reply_again(step->rx, &id->av, msg);
	return 0;
}

/* Returns false if a copy is needed and there is no memory. */
static bool cm_copy_message(struct cm_id *id, struct cm_step *step, const struct ib_mad *msg)
{
	if (!cm_kept_message(id, step->rule)) {
		step->final_reply = id->seen ? cm_final_reply_create(msg) : NULL;
		return step->final_reply || !id->seen;
	}
	step->copy = step->msg ? kmemdup(msg, sizeof(*msg), GFP_ATOMIC | __GFP_NOWARN) : NULL;
	return step->copy || !step->msg;
}

/* Sends a message for the first time. */
static int cm_send_first(struct cm_id *id, struct cm_step *step)
{
	const struct cm_rule *rule = step->rule;
	struct ib_mad *msg = step->msg;
	struct ib_mad built __uninitialized;

	if (!msg) {
		msg = &built;
		cm_encode_default(msg, id, rule);
	}
	cm_encode_header(msg, id, rule);

	if (!cm_copy_message(id, step, msg) && rule->flags & CM_MUST_SEND)
		return -ENOMEM;
	if (cm_reasons[rule->reason].kind == CM_REJECT && id->av.peer)
		cm_report_refusal(id->av.peer->port, &id->av.peer->address, msg, rule->reason);
	return step->hold ? 0 : cm_transmit(id, step, msg, step->send_flags & CM_SEND_UNASKED);
}

/* For how long copies of the peer's request should be recognised. */
static u32 cm_remember_ms(const struct cm_id *id, const struct cm_step *step,
			  enum cm_state from)
{
	u32 timewait = cm_peer_time_ms(id->av.timeout);

	if (step->input == CM_EXPIRE)
		return 0;
	if (from == CM_SIDR_REQ_RCVD)
		return CM_SIDR_REMEMBER_MS;
	/* The peer's next try is to be a new request. */
	if ((from == CM_REQ_RCVD && step->input == CM_CALL_ABANDON) ||
	    step->input == CM_GIVE_UP)
		return 0;
	if (id->passive)
		return cm_seen_left_ms(id->seen, timewait);
	/* A REP is never new again, so its REJ can wait for the peer's next try. */
	if (step->rule->send == CM_MSG_REJ)
		return (cm_peer_time_ms(id->timeouts.peers) + timewait) * 3 / 2;
	return timewait;
}

static void cm_end_exchange(struct cm_id *id, struct cm_step *step, enum cm_state from)
{
	if (!id->seen)
		return;
	if (!cm_seen_retire(id->dev, id->seen, cm_remember_ms(id, step, from), step->final_reply))
		cm_report_limit(id, CM_REASON_REMEMBER_LIMIT);
	step->final_reply = NULL;
	id->seen = NULL;
}

/* A closing id holds itself, since no consumer does. */
static void cm_update_closing(struct cm_id *id, enum cm_state from)
{
	if (id->state == CM_CLOSING) {
		cm_id_get(id);
		atomic_inc(&id->dev->closing);
	} else if (from == CM_CLOSING) {
		atomic_dec(&id->dev->closing);
		/* This may be a timer, so a worker drops the last reference. */
		cm_events_schedule(id);
		refcount_dec(&id->refs);
	}
}

static void cm_note_established(struct cm_id *id)
{
	cm_seen_confirm(id->seen);
	cm_peer_connected(id->av.peer);
	if (id->av.peer)
		cm_pulse_heard(id->av.peer);
	if (id->alt)
		cm_peer_connected(id->alt->av.peer);
}

static void cm_enter(struct cm_id *id, struct cm_step *step)
{
	enum cm_state from = id->state;

	WRITE_ONCE(id->state, step->rule->to);
	id->used = true;
	cm_state_publish(id->state, &id->public);
	cm_report_transition(id, from, step);

	cm_pace_enter(id, step, from);
	cm_timer_enter(id, step, from);
	cm_update_closing(id, from);
	cm_id_settle_charge(id);
	if (id->index.claimant && !cm_state_in(id->state, CM_NAMES_QP))
		cm_claim_remove(id, id->qp.local_qpn);
	if (id->state == CM_ESTABLISHED)
		cm_note_established(id);
	if (id->unannounced && cm_state_in(id->state, CM_ENDED))
		cm_events_drop_request(id, step->input);
	if (cm_state_in(from, CM_OWING_REP) && !cm_state_in(id->state, CM_OWING_REP | CM_IN(HELD)))
		cm_line_wake(id->dev, id->backlog);
	/* The peer may reconnect right behind its DREQ, before our consumer has run. */
	if (cm_state_in(id->state, CM_ENDED | CM_OWNERLESS | CM_OWING_DREP | CM_CUT_RESENDING))
		WRITE_ONCE(id->index.owns_qpn, false);
	if (cm_state_in(id->state, CM_ENDED | CM_OWING_DREP))
		cm_end_exchange(id, step, from);
}

/* Gets all the memory that accepting the input needs, apart from a send's. */
static int cm_step_allocate(struct cm_id *id, struct cm_step *step)
{
	if ((step->input == CM_CALL_LAP || step->input == CM_GOT_LAP) && cm_alt_create(&id->alt))
		return -ENOMEM;
	if (!(step->rule->flags & CM_REPORT))
		return 0;
	step->event = cm_event_create(step->rule->event, step->path_count);
	return step->event ? 0 : -ENOMEM;
}

static int cm_step_admit(struct cm_id *id, struct cm_step *step)
{
	const struct cm_rule *rule = step->rule;

	if (rule->flags & CM_DUPLICATE)
		cm_report_duplicate(step->rx->port, step->rx->msg);
	if (rule->flags & CM_REFUSE) {
		if (step->rx)
			cm_refuse(step->rx, rule->reason);
		return -(rule->error ?: EINVAL);
	}
	/* A call that names a QPN needs no other memory. */
	if (step->claim && READ_ONCE(id->dev->keeps_claims))
		return cm_claim_add(id, step->claim);
	if (!cm_step_allocate(id, step))
		return 0;
	if (step->rx)
		cm_refuse(step->rx, CM_REASON_NO_MEMORY);
	return -ENOMEM;
}

/* A rule that must send has no event, so a failure leaves none behind. */
static int cm_step_apply(struct cm_id *id, struct cm_step *step)
{
	const struct cm_rule *rule = step->rule;
	bool first = rule->send && !(rule->flags & (CM_REPEAT | CM_PREBUILT | CM_PROBING));
	enum cm_state from = id->state;
	int ret = 0;

	if (step->reason)
		cm_report_limit(id, step->reason);
	cm_learn(id, step);
	if (rule->flags & CM_PREBUILT)
		ret = cm_transmit(id, step, id->request, 0);
	else if (rule->flags & CM_PROBING)
		ret = cm_transmit(id, step, step->msg, step->send_flags);
	else if (rule->send)
		ret = first ? cm_send_first(id, step) : cm_repeat(id, step);
	if (ret < 0 && rule->flags & CM_MUST_SEND) {
		if (step->claim && id->index.claimant)
			cm_claim_remove(id, step->claim->qpn);
		cm_learn_failed(id, step);
		return ret;
	}
	cm_learn_sent(id, step);
	if (rule->send || step->rx)
		id->sent_last = rule->send;

	if (rule->to)
		cm_enter(id, step);
	if (first && cm_kept_message(id, rule))
		swap(*cm_kept_message(id, rule), step->copy);
	cm_timer_note(id, step);
	if (id->policy)
		cm_probe_note(id, step, from);
	if (id->state == CM_HELD && step->input == CM_STILL_ASKED)
		cm_held_asked_again(id->events->held);
	if (ret && rule->send == cm_state_resends(id->state)) {
		cm_timer_unsent(id, step->send_flags);
		ret = 0;
	}
	if (step->event)
		cm_event_queue(id, step);
	return step->send_flags & CM_SEND_UNASKED ? 0 : min(ret, 0);
}

/**
 * cm_step - give an id one input
 * @id: The id.
 * @step: The input. If it is a packet and is refused, that is seen to.
 *
 * Return: 0, or the errno for a call: it was refused, or its message was not sent
 * and no timer will repeat it.
 */
int cm_step(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	int ret;

	lockdep_assert_held(&id->lock);
	step->rule = cm_decide(id->state, step->input);
	cm_report_decision(id, step);
	ret = cm_step_admit(id, step) ?: cm_step_apply(id, step);
	kfree(step->copy);
	cm_final_reply_free(step->final_reply);
	return ret;
}

int cm_step_input(struct cm_id *id, enum cm_input input)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	return cm_step(id, &(struct cm_step){ .input = input });
}

/* First gets the handle for the step's message, which cannot be done under the lock. */
void cm_step_lock(struct cm_id *id, struct cm_step *step)
	__acquires(&id->lock)
{
	struct cm_av av __uninitialized;

	if (!step->hold && cm_may_route() &&
	    cm_decide(READ_ONCE(id->state), step->input)->send) {
		spin_lock_irq(&id->lock);
		av = *cm_alt_for_messages(id);
		cm_peer_get(av.peer);
		if (av.attr.grh.sgid_attr)
			rdma_hold_gid_attr(av.attr.grh.sgid_attr);
		spin_unlock_irq(&id->lock);
		if (av.peer)
			step->handle = cm_send_prepare(&av, step->send_flags);
		rdma_destroy_ah_attr(&av.attr);
		cm_peer_put(av.peer);
	}
	spin_lock_irqsave(&id->lock, step->irq_flags);
}

void cm_step_unlock(struct cm_id *id, struct cm_step *step)
	__releases(&id->lock)
{
	spin_unlock_irqrestore(&id->lock, step->irq_flags);
	cm_handle_put(step->handle);
}

int cm_step_call(struct cm_id *id, struct cm_step *step)
{
	int ret;

	cm_step_lock(id, step);
	ret = cm_step(id, step);
	cm_step_unlock(id, step);
	return ret;
}
