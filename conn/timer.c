// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An id's one timer resends and gives up, ends timewait, and expires a request that
 * its consumer does not answer. The state says which; this file decides when.
 */
#include "event.h"
#include "settings.h"
#include "step.h"
#include "timer.h"
#include "base/clock.h"
#include "diag/diag.h"

/* An error or the end of timewait must be reported, so they wait for memory. */
#define CM_NO_MEMORY_RETRY_MS	10
/* A sender's timers run late, and start only once its message has left. */
#define CM_EXPIRY_SLACK_MS	1000

static u32 cm_elapsed(const struct cm_id *id)
{
	return cm_now() - id->timer.started;
}

/* The part of a request's time in the outbox that counts against its retries */
static u32 cm_silence(const struct cm_id *id)
{
	return min(cm_elapsed(id), cm_outbox_silence(id->av.peer));
}

static const struct cm_time_limit *cm_rule_limit(const struct cm_id *id)
{
	return id->policy && id->policy->limit.ms ? &id->policy->limit : NULL;
}

/* When to give up, whatever retries are left; or U32_MAX */
static u32 cm_deadline(const struct cm_id *id)
{
	const struct cm_time_limit *limit = cm_rule_limit(id);
	u32 deadline = id->state == CM_CLOSING ? CM_CLOSING_MS :
		       cm_state_in(id->state, CM_CUT_RESENDING) ? CM_CUT_MS : U32_MAX;

	if (!limit)
		return deadline;
	return min(deadline, limit->ms - min(limit->ms, id->timer.started - limit->since));
}

/* U32_MAX while only a send's completion can move the id on */
static u32 cm_due(const struct cm_id *id)
{
	const struct cm_retry *retry = &id->timer.retry;
	u32 due = retry->early ?: retry->due;

	if (cm_state_in(id->state, CM_QUEUED))
		due += cm_elapsed(id) - cm_silence(id);
	else if (retry->in_flight)
		due = U32_MAX;
	else if (retry->early && id->av.peer)
		due = cm_rtt_early_time(&id->av.peer->rtt, retry, id->timer.started);
	return min(due, cm_deadline(id));
}

static void cm_arm(struct cm_id *id)
{
	u32 due = cm_due(id);

	if (due == U32_MAX)
		return;
	due = cm_time_left(due, id->timer.started);
	if (cm_rule_limit(id))
		cm_timer_reduce(&id->timer.list, cm_never_late(due));
	else
		cm_timer_arm(&id->timer.list, due);
}

static void cm_wait(struct cm_id *id, u32 ms)
{
	id->timer.started = cm_now();
	id->timer.retry.due = ms;
	id->timer.retry.early = 0;
	id->timer.retry.in_flight = false;
	cm_arm(id);
}

/* A REQ says how long its sender goes on, unless it has had an MRA. */
static u32 cm_sender_patience(const struct cm_id *id, bool after_mra)
{
	u32 wait = cm_peer_time_ms(id->timeouts.peers);

	if (id->state == CM_SIDR_REQ_RCVD)
		return min_t(u32, CM_PARAM(max_peer_timeout_ms), CM_TIME_MAX_MS);
	if (after_mra)
		wait = max(wait, cm_time_ms(id->timeouts.service));
	wait += cm_peer_time_ms(id->av.timeout);
	return (id->timer.retry.max_retries + 1) * (wait + wait / 4) + CM_EXPIRY_SLACK_MS;
}

/* The sender of an unanswered request is still asking. */
static void cm_await_consumer(struct cm_id *id)
{
	cm_wait(id, cm_sender_patience(id, id->state == CM_MRA_REQ_SENT));
}

static u32 cm_sender_interval(const struct cm_id *id)
{
	return cm_peer_time_ms(id->timeouts.peers) + cm_peer_time_ms(id->av.timeout);
}

/* Until the sender of a held request gives up, if we have seen its first send */
static u32 cm_sender_time_left(const struct cm_id *id)
{
	return cm_time_left((id->timer.retry.max_retries + 1) * cm_sender_interval(id),
			    id->events->arrived);
}

/*
 * A consumer should not get a request whose sender has gone, so a held one gets no slack,
 * and ends if its copies stop. If that is too soon, the sender's next try is a new request.
 */
static void cm_await_room(struct cm_id *id)
{
	u32 silence = max_t(u32, 2 * cm_sender_interval(id) + CM_EXPIRY_SLACK_MS,
			    CM_HELD_SILENCE_MS);

	cm_wait(id, min(cm_sender_time_left(id), cm_time_left(silence, id->events->asked)));
}

static void cm_still_asked(struct cm_id *id)
{
	if (id->state == CM_HELD) {
		id->events->asked = cm_now();
		cm_await_room(id);
	} else {
		cm_await_consumer(id);
	}
}

/* A new exchange begins. If a rule limits it, its resends are spread over that time. */
static void cm_fit_resends(struct cm_id *id)
{
	struct cm_retry *retry = &id->timer.retry;
	enum cm_msg_type type = cm_state_resends(id->state);
	u32 ms = cm_id_setting(id, type == CM_MSG_DREQ ? CM_DISCONNECT_TIMEOUT :
							 CM_CONNECT_TIMEOUT, 0);

	if (ms && type != CM_MSG_LAP) {
		id->policy->limit = (struct cm_time_limit){ ms, cm_now(), retry->interval };
		retry->interval = max_t(u32, DIV_ROUND_UP(ms, retry->max_retries + 1),
					CM_EARLY_MIN_MS);
	}
	if (id->state == CM_CUT_DREQ_SENT)
		retry->interval = min_t(u32, retry->interval, CM_CUT_MS / 4);
}

static void cm_stop_resending(struct cm_id *id, const struct cm_step *step)
{
	if (step->rx && id->av.peer)
		cm_rtt_answered(&id->av.peer->rtt, &id->timer.retry, cm_elapsed(id), cm_now());
	if (cm_rule_limit(id)) {
		id->timer.retry.interval = id->policy->limit.own_interval;
		id->policy->limit.ms = 0;
	}
	kfree(id->request);
	id->request = NULL;
}

/* The id has just left the state @from. */
void cm_timer_enter(struct cm_id *id, const struct cm_step *step, enum cm_state from)
	__must_hold(&id->lock)
{
	enum cm_msg_type resends = cm_state_resends(id->state);
	enum cm_msg_type resent = cm_state_resends(from);

	lockdep_assert_held(&id->lock);
	if ((resent && resent != resends) || (cm_state_in(from, CM_QUEUED) && !resends))
		cm_stop_resending(id, step);

	if (resends && resends != resent) {
		if (!cm_state_in(from, CM_QUEUED))
			cm_fit_resends(id);
		cm_retry_start(&id->timer.retry, cm_state_in(from, CM_QUEUED) ? cm_silence(id) : 0);
		id->timer.started = cm_now();
		/* A limit needs the timer from the start. Set so, it need not move again. */
		if (cm_rule_limit(id) && id->av.peer)
			cm_timer_arm(&id->timer.list,
				     cm_never_late(cm_rtt_timeout(&id->av.peer->rtt)));
		cm_arm(id);
	} else if (cm_state_in(id->state, CM_QUEUED)) {
		cm_fit_resends(id);
		/* It then goes whatever the window says, in time to be answered. */
		cm_wait(id, id->timer.retry.interval / 2);
	} else if (id->state == CM_TIMEWAIT) {
		cm_wait(id, cm_peer_time_ms(id->av.timeout));
	} else if (id->state == CM_CLOSING) {
		cm_arm(id);
	} else if (id->state == CM_HELD) {
		cm_await_room(id);
	} else if (cm_state_in(id->state, CM_UNANSWERED) && !step->hold) {
		cm_await_consumer(id);
	} else if (cm_state_in(from, CM_TIMED) && !cm_state_in(id->state, CM_TIMED)) {
		cm_timer_stop(&id->timer.list);
	}
}

static void cm_wait_longer(struct cm_id *id, const struct ib_mad *mra)
{
	u32 wait = cm_peer_time_ms(CM_GET(MRA_SERVICE_TIMEOUT, mra)) +
		   cm_peer_time_ms(id->av.timeout);

	cm_report_peer_time(id, CM_GET(MRA_SERVICE_TIMEOUT, mra));
	cm_retry_acked(&id->timer.retry, cm_elapsed(id), wait);
}

static void cm_message_left(struct cm_id *id, unsigned int flags)
{
	/* A stock peer would take an early SIDR_REQ for a second request. */
	bool early = CM_PARAM(fast_retry) && id->av.peer && id->state != CM_SIDR_REQ_SENT;
	struct cm_retry *retry = &id->timer.retry;

	if (!retry->left && !retry->retries) {
		id->timer.started = cm_now();
		cm_retry_first_left(retry, early ? cm_rtt_timeout(&id->av.peer->rtt) : 0);
	}
	if (!(flags & CM_SEND_EARLY))
		cm_retry_left(retry, cm_elapsed(id));
	cm_retry_plan_early(retry, cm_elapsed(id));
}

/* The message that the id is resending could not be posted, with these @flags. */
void cm_timer_unsent(struct cm_id *id, unsigned int flags)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	cm_retry_unsent(&id->timer.retry, cm_elapsed(id), flags & CM_SEND_EARLY);
	cm_arm(id);
}

/* Sees to what an accepted input means for the timer, apart from a new state. */
void cm_timer_note(struct cm_id *id, const struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_retry *retry = &id->timer.retry;

	lockdep_assert_held(&id->lock);
	switch (step->input) {
	case CM_MESSAGE_LEFT:
		cm_message_left(id, step->send_flags);
		break;
	case CM_MESSAGE_DELAYED:
		/* Stock's send would be over by now, so its interval runs. */
		retry->in_flight = false;
		break;
	case CM_MESSAGE_UNSENT:
		cm_timer_unsent(id, step->send_flags);
		return;
	case CM_COPY_EARLY:
		cm_retry_take_early(retry);
		break;
	case CM_SKIP_COPY:
		cm_retry_postpone(retry, cm_elapsed(id));
		break;
	case CM_STOP_COPIES:
		cm_retry_stop_early(retry);
		break;
	case CM_RESEND:
		cm_retry_resent(retry, cm_elapsed(id));
		break;
	case CM_STILL_ASKED:
		cm_still_asked(id);
		return;
	case CM_GOT_REQ:
		cm_rtt_asked(&id->av.peer->rtt, cm_now());
		return;
	case CM_OFFER:
		id->timeouts.last_chance = cm_sender_time_left(id) < 2 * cm_sender_interval(id);
		return;
	case CM_KEEP_WAITING:
		if (cm_elapsed(id) < cm_due(id))
			break;
		cm_timer_arm(&id->timer.list, CM_NO_MEMORY_RETRY_MS);
		return;
	default:
		if (!(step->rule->flags & CM_WAIT_LONGER))
			return;
		cm_wait_longer(id, step->rx->msg);
	}
	cm_arm(id);
}

/* The input that is due, now that the timer has fired */
enum cm_input cm_timer_due(const struct cm_id *id)
	__must_hold(&id->lock)
{
	u32 elapsed = cm_elapsed(id);

	lockdep_assert_held(&id->lock);
	/* The timer may have been set anew, or stopped, while it waited for the lock. */
	if (!cm_state_in(id->state, CM_TIMED) || elapsed < cm_due(id))
		return CM_KEEP_WAITING;
	if (id->state == CM_TIMEWAIT)
		return CM_TIMEWAIT_OVER;
	if (elapsed >= cm_deadline(id))
		return CM_GIVE_UP;
	if (cm_state_in(id->state, CM_QUEUED))
		return CM_DEQUEUE;
	if (cm_state_in(id->state, CM_UNANSWERED | CM_IN(HELD)))
		return CM_EXPIRE;
	if (elapsed < id->timer.retry.due)
		return CM_COPY_EARLY;
	return cm_retry_exhausted(&id->timer.retry) ? CM_GIVE_UP : CM_RESEND;
}
