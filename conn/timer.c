// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An id's one timer resends and gives up, ends timewait, and expires a request that
 * its consumer does not answer. The state says which; this file decides when.
 */
#include "base/clock.h"
#include "diag/stats.h"
#include "mad/handle.h"
#include "step.h"

/* An error or the end of timewait must be reported, so they wait for memory. */
#define CM_NO_MEMORY_RETRY_MS	10
/* A sender's timers run late, and start only once its message has left. */
#define CM_EXPIRY_SLACK_MS	1000

static bool cm_state_has_timer(enum cm_state state)
{
	return cm_state_resends(state) || cm_state_in(state, CM_IN(TIMEWAIT) | CM_UNANSWERED);
}

static u32 cm_elapsed(const struct cm_id *id)
{
	return cm_now() - id->started;
}

/* U32_MAX while only a send's completion can move the id on */
static u32 cm_due(const struct cm_id *id)
{
	u32 due = id->retry.in_flight ? U32_MAX : id->retry.early ?: id->retry.due;

	return id->state == CM_CLOSING ? min_t(u32, due, CM_CLOSING_MS) : due;
}

static void cm_arm(struct cm_id *id)
{
	u32 due = cm_due(id);

	if (due != U32_MAX)
		cm_timer_arm(&id->timer, due - min(due, cm_elapsed(id)));
}

static void cm_wait(struct cm_id *id, u32 ms)
{
	id->started = cm_now();
	id->retry.due = ms;
	id->retry.early = 0;
	id->retry.in_flight = false;
	cm_arm(id);
}

/* A REQ says how long its sender goes on, unless it has had an MRA. */
static u32 cm_sender_patience(const struct cm_id *id, bool after_mra)
{
	u32 wait = cm_peer_time_ms(id->peer_timeout);

	if (id->state == CM_SIDR_REQ_RCVD)
		return min_t(u32, CM_PARAM(max_peer_timeout_ms), CM_TIME_MAX_MS);
	if (after_mra)
		wait = max(wait, cm_time_ms(id->service_timeout));
	wait += cm_peer_time_ms(id->av.timeout);
	return (id->retry.max_retries + 1) * (wait + wait / 4) + CM_EXPIRY_SLACK_MS;
}

/* The sender of an unanswered request is still asking. */
void cm_timer_await_consumer(struct cm_id *id)
	__must_hold(&id->lock)
{
	cm_wait(id, cm_sender_patience(id, id->state == CM_MRA_REQ_SENT));
}

static void cm_stop_resending(struct cm_id *id, const struct cm_step *step)
{
	if (step->rx && id->av.peer)
		cm_rtt_answered(&id->av.peer->rtt, &id->retry, cm_elapsed(id), cm_now());
	kfree(id->request);
	id->request = NULL;
}

/* The id has just left the state @from. */
void cm_timer_update(struct cm_id *id, const struct cm_step *step, enum cm_state from)
	__must_hold(&id->lock)
{
	enum cm_msg_type resends = cm_state_resends(id->state);
	enum cm_msg_type resent = cm_state_resends(from);

	if (resent && resent != resends)
		cm_stop_resending(id, step);

	if (resends && resends != resent) {
		id->started = cm_now();
		cm_retry_start(&id->retry);
		cm_arm(id);
	} else if (id->state == CM_TIMEWAIT) {
		cm_wait(id, cm_peer_time_ms(id->av.timeout));
	} else if (id->state == CM_CLOSING) {
		cm_arm(id);
	} else if (cm_state_in(id->state, CM_UNANSWERED) && !step->hold) {
		cm_timer_await_consumer(id);
	} else if (cm_state_has_timer(from) && !cm_state_has_timer(id->state)) {
		cm_timer_stop(&id->timer);
	}
}

void cm_timer_wait_longer(struct cm_id *id, const struct ib_mad *mra)
	__must_hold(&id->lock)
{
	u32 wait = cm_peer_time_ms(CM_GET(MRA_SERVICE_TIMEOUT, mra)) +
		   cm_peer_time_ms(id->av.timeout);

	cm_report_peer_time(id, CM_GET(MRA_SERVICE_TIMEOUT, mra));
	cm_retry_acked(&id->retry, cm_elapsed(id), wait);
	cm_arm(id);
}

/* The message that the id is resending could not be posted, with these @flags. */
void cm_timer_unsent(struct cm_id *id, unsigned int flags)
	__must_hold(&id->lock)
{
	cm_retry_unsent(&id->retry, cm_elapsed(id), flags & CM_SEND_EARLY);
	cm_arm(id);
}

static void cm_send_early_copy(struct cm_id *id, u32 elapsed)
{
	struct cm_step step = { .input = CM_RESEND };
	enum cm_reason reason = CM_REASON_NONE;

	/* A slow listener's requests are all late together. A first send is no extra. */
	if (!id->av.peer)
		reason = CM_REASON_DEVICE_REMOVED;
	else if (!id->retry.owed || id->retry.retries)
		reason = cm_peer_allow_early_copy(id->av.peer);
	if (reason) {
		cm_report_limit(id, reason);
		cm_retry_postpone(&id->retry, elapsed);
		return;
	}
	if (cm_retry_take_early(&id->retry))
		step.send_flags = CM_SEND_EARLY;
	cm_step(id, &step);
}

/* Returns false if it is time to give up instead. */
static bool cm_resend(struct cm_id *id, u32 elapsed)
{
	if (id->state == CM_CLOSING && elapsed >= CM_CLOSING_MS)
		return false;
	if (elapsed < id->retry.due) {
		cm_send_early_copy(id, elapsed);
	} else if (cm_retry_exhausted(&id->retry)) {
		return false;
	} else {
		cm_retry_resent(&id->retry, elapsed);
		cm_step_input(id, CM_RESEND);
	}
	return true;
}

static void cm_timer_expired(struct cm_id *id)
	__must_hold(&id->lock)
{
	struct cm_step step = { .input = CM_GIVE_UP, .status = IB_WC_RESP_TIMEOUT_ERR };
	u32 elapsed = cm_elapsed(id);

	/* The timer may have been set anew while it was waiting for the lock. */
	if (elapsed < cm_due(id) || (cm_state_resends(id->state) && cm_resend(id, elapsed))) {
		cm_arm(id);
		return;
	}

	if (id->state == CM_TIMEWAIT)
		step = (struct cm_step){ .input = CM_TIMEWAIT_OVER };
	else if (cm_state_in(id->state, CM_UNANSWERED))
		step.input = CM_EXPIRE;
	if (cm_step_prepare(id, &step)) {
		cm_timer_arm(&id->timer, CM_NO_MEMORY_RETRY_MS);
		return;
	}
	if (step.input == CM_EXPIRE)
		cm_report_limit(id, CM_REASON_REQUEST_EXPIRED);
	cm_step_commit(id, &step);
}

void cm_timer_fired(struct timer_list *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);
	unsigned long flags;

	spin_lock_irqsave(&id->lock, flags);
	if (cm_state_has_timer(id->state))
		cm_timer_expired(id);
	spin_unlock_irqrestore(&id->lock, flags);
}

static void cm_message_left(struct cm_id *id, const struct cm_handle *handle,
			    unsigned int flags)
{
	/* A stock peer would take an early SIDR_REQ for a second request. */
	bool early = CM_PARAM(fast_retry) && id->av.peer && id->state != CM_SIDR_REQ_SENT;

	/* The worker may have found a MAC that the connection does not have. */
	if (handle->peer == id->av.peer && (flags & CM_SEND_AGAIN || !cm_ah_has_mac(&id->av.attr)))
		cm_av_follow_hop(&id->av, handle->attr.roce.dmac, handle->attr.grh.hop_limit);
	if (!id->retry.left && !id->retry.retries) {
		id->started = cm_now();
		cm_retry_first_left(&id->retry, early ? cm_rtt_timeout(&id->av.peer->rtt) : 0);
	}
	if (!(flags & CM_SEND_EARLY))
		cm_retry_left(&id->retry, cm_elapsed(id));
	cm_retry_plan_early(&id->retry, cm_elapsed(id));
	cm_arm(id);
}

/* Returns the id that sent @msg, held, if it is of a kind that awaits an answer. */
static struct cm_id *cm_find_sender(const struct ib_mad *msg)
{
	return cm_msg_awaits_answer(cm_msg_type(msg)) ?
	       cm_id_find(CM_GET(ANY_LOCAL_COMM_ID, msg)) : NULL;
}

static bool cm_id_resends(const struct cm_id *id, const struct ib_mad *msg)
	__must_hold(&id->lock)
{
	return be32_to_cpu(id->public.local_id) == CM_GET(ANY_LOCAL_COMM_ID, msg) &&
	       cm_state_resends(id->state) == cm_msg_type(msg);
}

/* Does the id that sent @msg still await the answer? */
bool cm_timer_resends(const struct ib_mad *msg)
{
	struct cm_id *id = cm_find_sender(msg);
	bool resends;

	if (!id)
		return false;
	spin_lock_irq(&id->lock);
	resends = cm_id_resends(id, msg);
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
	return resends;
}

/**
 * cm_timer_send_done - tell a message's id what became of it
 * @msg: The message. Its id may be gone, or no longer await the answer.
 * @flags: Its CM_SEND_ flags.
 * @handle: What it was posted with, or NULL.
 * @status: An error ends the exchange at once, as on stock, unless only an early
 *   copy met it. With no error and no @handle, the message could not be posted.
 */
void cm_timer_send_done(const struct ib_mad *msg, unsigned int flags,
			const struct cm_handle *handle, enum ib_wc_status status)
{
	struct cm_step give_up = { .input = CM_GIVE_UP, .status = status };
	struct cm_id *id = cm_find_sender(msg);

	if (!id)
		return;
	spin_lock_irq(&id->lock);
	if (cm_id_resends(id, msg)) {
		if (status == IB_WC_SUCCESS && handle)
			cm_message_left(id, handle, flags);
		else if (status == IB_WC_SUCCESS || flags & CM_SEND_EARLY || cm_step(id, &give_up))
			cm_timer_unsent(id, flags);
	}
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
}
