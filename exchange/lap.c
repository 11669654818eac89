// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading an alternate path: sending a LAP, and receiving one. */
#include "exchange.h"
#include "lap.h"

/* A LAP does not carry what all of a connection's paths have in common. */
static void cm_lap_complete_path(struct sa_path_rec *path, const struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	path->pkey = cpu_to_be16(id->av.pkey);
	path->mtu = id->qp.mtu;
}

static int cm_lap_check(struct cm_id *id, struct sa_path_rec *path)
{
	int ret = 0;

	spin_lock_irq(&id->lock);
	if (!cm_step_is_allowed(id, CM_CALL_LAP))
		ret = -EINVAL;
	else if (id->av.peer->port->roce)
		ret = -EOPNOTSUPP;
	cm_lap_complete_path(path, id);
	spin_unlock_irq(&id->lock);
	return ret;
}

/* In cm_device_enter(). @lap has only its private data so far. */
int cm_send_lap(struct cm_id *id, const struct sa_path_rec *alternate_path,
		struct ib_mad *lap)
{
	struct sa_path_rec path = *alternate_path;
	struct cm_av av = {};
	struct cm_step step = {
		.input = CM_CALL_LAP,
		.msg = lap,
		.send_flags = CM_SEND_MAY_SLEEP,
		.av = &av,
	};
	int ret;

	lockdep_assert_held_read(&id->dev->calls);
	ret = cm_lap_check(id, &path) ?:
	      cm_av_from_path(&av, id->dev, &path, NULL, false);
	if (ret)
		return ret;
	cm_path_write(lap, CM_LAP_PATH, &path, id->dev->ack_delay);
	ret = cm_step_call(id, &step);
	cm_av_release(&av);
	return ret;
}

/* It loads no path, but its sender may still await the answer: LAPs can overtake. */
static void cm_lap_answer_old(struct cm_id *id, struct cm_step *step, struct cm_lap *lap)
	__must_hold(&id->lock)
{
	static const struct cm_rule refusal = { .send = CM_MSG_APR };
	struct ib_mad apr;
	struct cm_step old = {
		.input = CM_GOT_OLD_LAP,
		.rx = step->rx,
		.msg = lap->answer ?: &apr,
	};

	lockdep_assert_held(&id->lock);
	if (!lap->answer) {
		cm_encode_default(&apr, id, &refusal);
		cm_encode_header(&apr, id, &refusal);
		apr.mad_hdr.tid = step->rx->msg->mad_hdr.tid;
	}
	cm_step(id, &old);
}

/* Returns true for a new LAP that the id can take, and sees to any other. */
static bool cm_lap_match(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct ib_mad *lap = step->rx->msg;
	int age = cm_alt_lap_age(id->alt, lap);

	lockdep_assert_held(&id->lock);
	if (!cm_step_classify(id, step))
		return false;

	if (age > 0) {
		cm_lap_answer_old(id, step, &id->alt->laps[age]);
		return false;
	}
	if (!age)
		step->input = CM_GOT_LAP_AGAIN;
	else if (!id->passive && cm_state_in(id->state, CM_AWAITING_APR))
		step->input = CM_GOT_LAP_CROSSED;
	else if (cm_state_in(id->state, CM_QUIET))
		return true;
	cm_step(id, step);
	return false;
}

void cm_recv_lap(struct cm_id *id, struct cm_rx *rx)
{
	struct sa_path_rec path;
	struct cm_av av = {};
	struct cm_step step = { .rx = rx, .paths = &path, .path_count = 1, .av = &av };
	enum cm_reason reason;
	bool wanted;

	cm_path_read(&path, CM_LAP_PATH, rx);
	spin_lock_irq(&id->lock);
	wanted = cm_lap_match(id, &step);
	cm_lap_complete_path(&path, id);
	spin_unlock_irq(&id->lock);
	if (!wanted)
		return;

	/* Finding the path's peer needs interrupts on, so we match twice. */
	reason = cm_rx_find_return(rx) ?:
		 cm_av_refusal(cm_av_from_path(&av, id->dev, &path, NULL, true),
			       CM_REASON_BAD_ALTERNATE_PATH);
	if (reason) {
		cm_refuse(rx, reason);
		return;
	}
	spin_lock_irq(&id->lock);
	if (cm_lap_match(id, &step))
		cm_step(id, &step);
	spin_unlock_irq(&id->lock);
	cm_av_release(&av);
}
