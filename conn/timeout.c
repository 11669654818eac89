// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns a timer that fires, the end of a send, and room in a window into inputs. */
#include "step.h"
#include "timeout.h"
#include "timer.h"

/* A slow listener's requests are all late together, so copies have a budget. */
static void cm_admit_early_copy(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct cm_retry *retry = &id->timer.retry;

	lockdep_assert_held(&id->lock);
	/* A first send that is still owed is no extra. */
	if (!id->av.peer)
		step->reason = CM_REASON_DEVICE_REMOVED;
	else if (!retry->owed || retry->retries)
		step->reason = cm_peer_allow_early_copy(id->av.peer);

	if (step->reason)
		step->input = CM_SKIP_COPY;
	else if (!retry->owed)
		step->send_flags = CM_SEND_EARLY;
}

void cm_id_timeout(struct timer_list *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer.list);
	struct cm_step step = {};
	unsigned long flags;

	spin_lock_irqsave(&id->lock, flags);
	step.input = cm_timer_due(id);
	if (step.input == CM_COPY_EARLY)
		cm_admit_early_copy(id, &step);
	else if (step.input == CM_GIVE_UP)
		step.status = IB_WC_RESP_TIMEOUT_ERR;
	else if (step.input == CM_EXPIRE)
		step.reason = CM_REASON_REQUEST_EXPIRED;
	if (cm_step(id, &step) == -ENOMEM)
		cm_step_input(id, CM_KEEP_WAITING);
	spin_unlock_irqrestore(&id->lock, flags);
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
	lockdep_assert_held(&id->lock);
	return be32_to_cpu(id->public.local_id) == CM_GET(ANY_LOCAL_COMM_ID, msg) &&
	       cm_state_resends(id->state) == cm_msg_type(msg);
}

bool cm_id_awaits_answer(const struct ib_mad *msg)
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

void cm_id_send_delayed(const struct ib_mad *msg)
{
	struct cm_id *id = cm_find_sender(msg);

	if (!id)
		return;
	spin_lock_irq(&id->lock);
	if (cm_id_resends(id, msg))
		cm_step_input(id, CM_MESSAGE_DELAYED);
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
}

static void cm_id_note_send(struct cm_id *id, unsigned int flags,
			    struct cm_handle *handle, enum ib_wc_status status)
	__must_hold(&id->lock)
{
	bool failed = status != IB_WC_SUCCESS;
	struct cm_step step = {
		.input = CM_GIVE_UP,
		.status = status,
		.send_flags = flags,
	};

	lockdep_assert_held(&id->lock);
	/* An error ends the exchange, as on stock, unless only an early copy met it. */
	if (failed && !(flags & CM_SEND_EARLY) && !cm_step(id, &step))
		return;
	step.input = failed || !handle ? CM_MESSAGE_UNSENT : CM_MESSAGE_LEFT;
	step.handle = handle;
	cm_step(id, &step);
}

/* The message's id may be gone, or no longer await the answer. */
void cm_id_send_done(const struct ib_mad *msg, unsigned int flags,
		     struct cm_handle *handle, enum ib_wc_status status)
{
	struct cm_id *id = cm_find_sender(msg);

	if (!id)
		return;
	spin_lock_irq(&id->lock);
	if (cm_id_resends(id, msg))
		cm_id_note_send(id, flags, handle, status);
	spin_unlock_irq(&id->lock);
	cm_id_put(id);
}

void cm_id_window_open(u32 local_id)
{
	struct cm_step step = { .input = CM_DEQUEUE, .send_flags = CM_SEND_MAY_SLEEP };
	struct cm_id *id = cm_id_find(local_id);

	if (!id)
		return;
	cm_step_call(id, &step);
	cm_id_put(id);
}
