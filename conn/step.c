// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries out the table's decisions: sends, changes and events. */
#include "diag/stats.h"
#include "mad/seen.h"
#include "mad/reply.h"
#include "mad/send.h"
#include "alt.h"
#include "encode.h"
#include "event.h"
#include "step.h"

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
	struct ib_mad rebuilt;

	if (!msg || cm_msg_type(msg) != rule->send) {
		msg = &rebuilt;
		cm_encode_default(msg, id, rule);
		cm_encode_header(msg, id, rule);
	}
	if (!step->rx)
		return cm_transmit(id, step, msg, CM_SEND_AGAIN | step->send_flags);
	cm_reply_again(step->rx, &id->av, msg);
	return 0;
}

/* Sends a message for the first time. Sets @copy if one must be kept. */
static int cm_send_first(struct cm_id *id, const struct cm_step *step,
			 struct ib_mad **copy)
{
	const struct cm_rule *rule = step->rule;
	struct ib_mad *msg = step->msg;
	struct ib_mad built;

	if (!msg) {
		msg = &built;
		cm_encode_default(msg, id, rule);
	}
	cm_encode_header(msg, id, rule);

	if (cm_kept_message(id, rule) ? !!step->msg : !!id->seen) {
		*copy = kmemdup(msg, sizeof(*msg), GFP_ATOMIC | __GFP_NOWARN);
		if (!*copy && rule->flags & CM_MUST_SEND)
			return -ENOMEM;
	}
	if (rule->reason && id->av.peer)
		cm_report_refusal(id->av.peer->port, &id->av.peer->address, msg, rule->reason);
	return step->hold ? 0 : cm_transmit(id, step, msg, 0);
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
		return (cm_peer_time_ms(id->peer_timeout) + timewait) * 3 / 2;
	return timewait;
}

static void cm_end_exchange(struct cm_id *id, const struct cm_step *step,
			    enum cm_state from, struct ib_mad **final_reply)
{
	struct ib_mad *reply = NULL;

	if (!id->seen)
		return;
	if (step->rule->send && !cm_kept_message(id, step->rule))
		swap(reply, *final_reply);
	if (!cm_seen_retire(id->seen, cm_remember_ms(id, step, from), reply))
		cm_report_limit(id, CM_REASON_REMEMBER_LIMIT);
	id->seen = NULL;
}

/* A closing id holds itself, since no consumer does. */
static void cm_update_closing(struct cm_id *id, enum cm_state from)
{
	if (id->state == CM_CLOSING) {
		refcount_inc(&id->refs);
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
	if (id->alt)
		cm_peer_connected(id->alt->av.peer);
}

static void cm_enter(struct cm_id *id, const struct cm_step *step,
		     struct ib_mad **final_reply)
{
	enum cm_state from = id->state;

	WRITE_ONCE(id->state, step->rule->to);
	id->used = true;
	cm_state_publish(id->state, &id->public);
	cm_report_transition(id, from, step);

	cm_timer_update(id, step, from);
	cm_update_closing(id, from);
	cm_id_settle_charge(id);
	if (id->state == CM_ESTABLISHED)
		cm_note_established(id);
	if (id->unannounced && cm_state_in(id->state, CM_ENDED))
		cm_events_drop_request(id, step->input);
	/* The peer may reconnect right behind its DREQ, before our consumer has run. */
	if (cm_state_in(id->state, CM_ENDED | CM_OWNERLESS | CM_IN(DREQ_RCVD)))
		WRITE_ONCE(id->owns_qpn, false);
	if (cm_state_in(id->state, CM_ENDED | CM_IN(DREQ_RCVD)))
		cm_end_exchange(id, step, from, final_reply);
}

/**
 * cm_step_prepare - decide on an input, and get the memory for its event
 * @id: The id.
 * @step: The input. If it is a packet and is refused, that is seen to.
 *
 * Return: 0 if cm_step_commit() is to follow; else the errno for a call.
 */
int cm_step_prepare(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct cm_rule *rule = cm_decide(id->state, step->input);

	lockdep_assert_held(&id->lock);
	step->rule = rule;
	if (rule->flags & CM_DUPLICATE)
		cm_report_duplicate(step->rx->port, step->rx->msg);
	if (rule->flags & CM_REFUSE) {
		if (step->rx)
			cm_refuse(step->rx, rule->reason);
		return -(rule->error ?: EINVAL);
	}

	if (rule->flags & CM_REPORT) {
		step->event = cm_event_create(rule->event, step->path_count);
		if (!step->event) {
			if (step->rx)
				cm_refuse(step->rx, CM_REASON_NO_MEMORY);
			return -ENOMEM;
		}
	}
	return 0;
}

/* Returns the error of a send that no timer repeats. Rules that must send have no event. */
int cm_step_commit(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct cm_rule *rule = step->rule;
	bool sends_first = rule->send && !(rule->flags & CM_REPEAT);
	struct ib_mad *copy = NULL;
	struct ib_mad **kept;
	int ret = 0;

	if (sends_first)
		ret = cm_send_first(id, step, &copy);
	else if (rule->send)
		ret = cm_repeat(id, step);
	if (ret < 0 && rule->flags & CM_MUST_SEND) {
		kfree(copy);
		return ret;
	}

	if (rule->to)
		cm_enter(id, step, &copy);
	kept = sends_first ? cm_kept_message(id, rule) : NULL;
	if (kept)
		swap(*kept, copy);
	kfree(copy);

	if (ret && rule->send == cm_state_resends(id->state)) {
		cm_timer_unsent(id, step->send_flags);
		ret = 0;
	}
	if (rule->flags & CM_WAIT_LONGER)
		cm_timer_wait_longer(id, step->rx->msg);
	if (step->event)
		cm_event_queue(id, step);
	return min(ret, 0);
}

/* First gets the handle for the step's message, which cannot be done under the lock. */
void cm_step_lock(struct cm_id *id, struct cm_step *step)
	__acquires(&id->lock)
{
	struct cm_av av;

	if (!step->hold && cm_may_route() &&
	    cm_decide(READ_ONCE(id->state), step->input)->send) {
		spin_lock_irq(&id->lock);
		av = *cm_alt_for_messages(id);
		cm_peer_get(av.peer);
		spin_unlock_irq(&id->lock);
		if (av.peer)
			step->handle = cm_send_prepare(&av, step->send_flags);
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
