// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries out the table's decisions: sends, timers, records and events. */
#include "cm_alt.h"
#include "cm_clock.h"
#include "cm_encode.h"
#include "cm_event.h"
#include "cm_record.h"
#include "cm_reply.h"
#include "cm_send.h"
#include "cm_stats.h"
#include "cm_step.h"

/* An error or the end of timewait must be reported, so they wait for memory. */
#define CM_NO_MEMORY_RETRY_MS 10

static u32 cm_elapsed(const struct cm_id *id)
{
	return cm_now() - id->started;
}

static u32 cm_due(const struct cm_id *id)
{
	return id->state == CM_CLOSING ? min_t(u32, id->retry.due, CM_CLOSING_MS) :
					 id->retry.due;
}

static void cm_arm(struct cm_id *id)
{
	u32 due = cm_due(id);

	cm_timer_arm(&id->timer, due - min(due, cm_elapsed(id)));
}

static void cm_start_resending(struct cm_id *id)
{
	/* A stock peer would take an early SIDR_REQ for a second request. */
	bool early = CM_PARAM(fast_retry) && id->av.peer &&
		     id->state != CM_SIDR_REQ_SENT;

	id->started = cm_now();
	cm_retry_start(&id->retry, early ? cm_rtt_timeout(&id->av.peer->rtt) : 0);
	cm_arm(id);
}

static void cm_stop_resending(struct cm_id *id, const struct cm_step *step)
{
	if (step->rx && id->av.peer)
		cm_rtt_answered(&id->av.peer->rtt, &id->retry, cm_elapsed(id));
	kfree(id->request);
	id->request = NULL;
}

static void cm_wait_longer(struct cm_id *id, const struct ib_mad *mra)
{
	u32 wait = cm_peer_time_ms(CM_GET(MRA_SERVICE_TIMEOUT, mra)) +
		   cm_peer_time_ms(id->av.timeout);

	cm_report_peer_time(id, CM_GET(MRA_SERVICE_TIMEOUT, mra));
	cm_retry_acked(&id->retry, cm_elapsed(id), wait);
	cm_arm(id);
}

/* Where the rule's message is kept to be sent again; NULL if it is the last. */
static struct ib_mad **cm_kept_message(struct cm_id *id, const struct cm_rule *rule)
{
	switch (rule->send) {
	case CM_MSG_REJ:
	case CM_MSG_SIDR_REP:
		return NULL;
	case CM_MSG_APR:
		return &id->alt->answer;
	case CM_MSG_MRA:
		return rule->about == CM_ABOUT_OTHER ? &id->alt->answer : &id->answer;
	case CM_MSG_RTU:
	case CM_MSG_DREP:
		return &id->answer;
	default:
		return &id->request;
	}
}

static int cm_transmit(struct cm_id *id, const struct ib_mad *msg,
		       unsigned int flags)
{
	struct cm_av *av = &id->av;

	if (id->alt && id->alt->lap_source.peer)
		av = &id->alt->lap_source;
	return cm_send(av, READ_ONCE(id->public.remote_cm_qpn), msg, flags);
}

static void cm_repeat(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_rule *rule = step->rule;
	struct ib_mad *msg = *cm_kept_message(id, rule);
	struct ib_mad rebuilt;

	if (!msg || cm_msg_type(msg) != rule->send) {
		msg = &rebuilt;
		cm_encode_default(msg, id, rule);
		cm_encode_header(msg, id, rule);
	}
	if (step->rx)
		cm_reply_again(step->rx, &id->av, msg);
	else
		cm_transmit(id, msg, CM_SEND_AGAIN);
}

/* Sends a message for the first time. Sets @copy if one must be kept. */
static int cm_say(struct cm_id *id, const struct cm_step *step,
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

	if (cm_kept_message(id, rule) ? !!step->msg : !!id->record) {
		*copy = kmemdup(msg, sizeof(*msg), GFP_ATOMIC | __GFP_NOWARN);
		if (!*copy && rule->flags & CM_MUST_SEND)
			return -ENOMEM;
	}
	if (rule->reason && id->av.peer)
		cm_report_refusal(id->av.peer->port, id->av.peer, msg, rule->reason);
	return step->hold ? 0 : cm_transmit(id, msg, 0);
}

/* For how long copies of the peer's request should be recognised. */
static u32 cm_remember_ms(const struct cm_id *id, const struct cm_step *step,
			  enum cm_state from)
{
	u32 timewait = cm_peer_time_ms(id->av.timeout);

	if (from == CM_SIDR_REQ_RCVD)
		return CM_SIDR_REMEMBER_MS;
	/* The peer's next try is to be a new request. */
	if (from == CM_REQ_RCVD && step->input == CM_CALL_ABANDON)
		return 0;
	/* If our REJ is lost, that try comes an interval later, or a little more. */
	if (step->rule->send == CM_MSG_REJ)
		return (cm_peer_time_ms(id->peer_timeout) + timewait) * 3 / 2;
	return timewait;
}

static void cm_end_exchange(struct cm_id *id, const struct cm_step *step,
			    enum cm_state from, struct ib_mad **last_word)
{
	struct ib_mad *reply = NULL;

	if (!id->record)
		return;
	if (step->rule->send && !cm_kept_message(id, step->rule))
		swap(reply, *last_word);
	if (!cm_record_retire(id->record, cm_remember_ms(id, step, from), reply))
		cm_report_limit(id, CM_REASON_REMEMBER_LIMIT);
	id->record = NULL;
}

static void cm_update_timer(struct cm_id *id, const struct cm_step *step,
			    enum cm_state from)
{
	enum cm_msg_type resends = cm_state_resends(id->state);
	enum cm_msg_type resent = cm_state_resends(from);

	if (resent && resent != resends)
		cm_stop_resending(id, step);

	if (resends && resends != resent) {
		cm_start_resending(id);
	} else if (id->state == CM_TIMEWAIT) {
		id->started = cm_now();
		id->retry.due = cm_peer_time_ms(id->av.timeout);
		cm_arm(id);
	} else if (id->state == CM_CLOSING) {
		cm_arm(id);
	} else if (resent && !resends) {
		cm_timer_stop(&id->timer);
	}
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

static void cm_enter(struct cm_id *id, const struct cm_step *step,
		     struct ib_mad **last_word)
{
	enum cm_state from = id->state;

	WRITE_ONCE(id->state, step->rule->to);
	id->used = true;
	cm_state_publish(id->state, &id->public);
	cm_report_transition(id, from, step);

	cm_update_timer(id, step, from);
	cm_update_closing(id, from);
	cm_id_settle_charge(id);
	/* The QPN is not remembered, so that the peer can reconnect at once. */
	if (cm_state_in(id->state, CM_ENDED | CM_OWNERLESS))
		WRITE_ONCE(id->owns_qpn, false);
	if (cm_state_in(id->state, CM_ENDED))
		cm_end_exchange(id, step, from, last_word);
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

/* Returns the result of a first send. Rules that must send have no event. */
int cm_step_commit(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct cm_rule *rule = step->rule;
	bool says = rule->send && !(rule->flags & CM_REPEAT);
	struct ib_mad *copy = NULL;
	struct ib_mad **kept;
	int ret = 0;

	if (says)
		ret = cm_say(id, step, &copy);
	else if (rule->send)
		cm_repeat(id, step);
	if (ret && rule->flags & CM_MUST_SEND) {
		kfree(copy);
		return ret;
	}

	if (rule->to)
		cm_enter(id, step, &copy);
	kept = says ? cm_kept_message(id, rule) : NULL;
	if (kept)
		swap(*kept, copy);
	kfree(copy);

	if (rule->flags & CM_WAIT_LONGER)
		cm_wait_longer(id, step->rx->msg);
	if (step->event)
		cm_event_queue(id, step);
	return ret;
}

int cm_step_call(struct cm_id *id, struct cm_step *step)
{
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&id->lock, flags);
	ret = cm_step(id, step);
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}

static void cm_resend(struct cm_id *id, u32 elapsed)
{
	struct cm_peer *peer = id->av.peer;

	/* When a listener is slow, all its requests are late together. */
	if (cm_retry_is_early(&id->retry) &&
	    !(peer && cm_rate_take(&peer->early_resends, CM_PARAM(max_early_resends)))) {
		cm_report_limit(id, CM_REASON_EARLY_RESEND_LIMIT);
		cm_retry_postpone(&id->retry, elapsed);
	} else {
		cm_step_input(id, CM_RESEND);
		cm_retry_resent(&id->retry, elapsed);
	}
	cm_arm(id);
}

static void cm_timer_expired(struct cm_id *id)
	__must_hold(&id->lock)
{
	struct cm_step step = { .input = CM_TIMEWAIT_OVER };
	u32 elapsed = cm_elapsed(id);

	/* The timer may have been set anew while it was waiting for the lock. */
	if (elapsed < cm_due(id)) {
		cm_arm(id);
		return;
	}

	if (id->state != CM_TIMEWAIT) {
		if (!cm_retry_exhausted(&id->retry) &&
		    !(id->state == CM_CLOSING && elapsed >= CM_CLOSING_MS)) {
			cm_resend(id, elapsed);
			return;
		}
		step.input = CM_GIVE_UP;
		step.status = IB_WC_RESP_TIMEOUT_ERR;
	}
	if (cm_step_prepare(id, &step))
		cm_timer_arm(&id->timer, CM_NO_MEMORY_RETRY_MS);
	else
		cm_step_commit(id, &step);
}

void cm_step_timer(struct timer_list *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);
	unsigned long flags;

	spin_lock_irqsave(&id->lock, flags);
	if (id->state == CM_TIMEWAIT || cm_state_resends(id->state))
		cm_timer_expired(id);
	spin_unlock_irqrestore(&id->lock, flags);
}

/* Gives up on @msg, if its id is still waiting for the answer to it. */
void cm_step_send_failed(const struct ib_mad *msg, enum ib_wc_status status)
{
	struct cm_step step = { .input = CM_GIVE_UP, .status = status };
	u32 local_id = CM_GET(ANY_LOCAL_COMM_ID, msg);
	enum cm_msg_type type = cm_msg_type(msg);
	struct cm_id *id = type ? cm_id_find(local_id) : NULL;

	if (!id)
		return;
	spin_lock_irq(&id->lock);
	if (be32_to_cpu(id->public.local_id) == local_id &&
	    cm_state_resends(id->state) == type)
		cm_step(id, &step);
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
}
