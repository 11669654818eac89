// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Alternate paths: loading one with LAP and APR, and migrating to it. */
#include "mad/seen.h"
#include "mad/reply.h"
#include "alt.h"
#include "encode.h"
#include "path.h"
#include "step.h"

#define CM_IN_LAP (CM_AWAITING_APR | CM_OWING_APR)

static int cm_alt_create(struct cm_alt **alt)
{
	if (!*alt)
		*alt = kzalloc(sizeof(**alt), GFP_ATOMIC | __GFP_NOWARN);
	return *alt ? 0 : -ENOMEM;
}

/* For the path in a REQ. The caller frees @alt, also after a failure. */
int cm_alt_from_path(struct cm_alt **alt, struct cm_device *dev,
		     struct sa_path_rec *path, bool unsolicited)
{
	int ret = cm_alt_create(alt) ?:
		  cm_av_from_path(&(*alt)->av, dev, path, NULL, unsolicited);

	if (!ret)
		(*alt)->loaded = true;
	return ret;
}

void cm_alt_disown(struct cm_alt *alt)
{
	cm_av_disown(&alt->av);
	cm_av_disown(&alt->proposed);
	cm_av_disown(&alt->lap_source);
}

void cm_alt_release_paths(struct cm_alt *alt)
{
	cm_av_release(&alt->av);
	cm_av_release(&alt->proposed);
	cm_av_release(&alt->lap_source);
	alt->loaded = false;
}

void cm_alt_free(struct cm_alt *alt)
{
	if (!alt)
		return;
	cm_alt_release_paths(alt);
	while (alt->laps_got)
		kfree(alt->laps[--alt->laps_got].answer);
	kfree(alt);
}

/* Whoever gets a LAP loads its path into the QP before answering. */
struct cm_av *cm_alt_for_qp(struct cm_id *id)
	__must_hold(&id->lock)
{
	if (cm_state_in(id->state, CM_IN_LAP))
		return &id->alt->proposed;
	return id->alt && id->alt->loaded ? &id->alt->av : NULL;
}

bool cm_alt_is_source(const struct cm_id *id, const struct cm_rx *rx)
{
	return id->alt && (cm_av_is_source(&id->alt->av, rx->port, &rx->source) ||
			   (cm_state_in(id->state, CM_IN_LAP) &&
			    cm_av_is_source(&id->alt->proposed, rx->port, &rx->source)));
}

/* For the APR that ends the exchange, whoever sends it. */
void cm_alt_conclude(struct cm_id *id, enum ib_cm_apr_status status)
	__must_hold(&id->lock)
{
	if (status == IB_CM_APR_SUCCESS) {
		cm_av_move(&id->alt->av, &id->alt->proposed);
		id->alt->loaded = true;
		cm_peer_connected(id->alt->av.peer);
	} else {
		cm_av_release(&id->alt->proposed);
	}
}

int cm_alt_migrate(struct cm_id *id)
	__must_hold(&id->lock)
{
	int ret = cm_alt_for_qp(id) ? cm_step_input(id, CM_CALL_PATH_MIG) : -EINVAL;

	if (ret)
		return ret;
	cm_id_uncharge(id);
	swap(id->av, id->alt->av);
	id->alt->loaded = false;
	cm_av_release(&id->alt->lap_source);
	return 0;
}

/* A LAP does not carry what all of a connection's paths have in common. */
static void cm_alt_complete_path(struct sa_path_rec *path, const struct cm_id *id)
{
	path->pkey = cpu_to_be16(id->av.pkey);
	path->mtu = id->mtu;
}

static int cm_lap_check(struct cm_id *id, struct sa_path_rec *path)
{
	int ret = 0;

	spin_lock_irq(&id->lock);
	if (cm_decide(id->state, CM_CALL_LAP)->flags & CM_REFUSE)
		ret = -EINVAL;
	else if (id->av.peer->port->roce)
		ret = -EOPNOTSUPP;
	cm_alt_complete_path(path, id);
	spin_unlock_irq(&id->lock);
	return ret;
}

/* In cm_device_enter(). @lap has only its private data so far. */
int cm_send_lap(struct cm_id *id, const struct sa_path_rec *alternate_path,
		struct ib_mad *lap)
{
	struct cm_step step = { .input = CM_CALL_LAP, .msg = lap, .send_flags = CM_SEND_MAY_SLEEP };
	struct sa_path_rec path = *alternate_path;
	struct cm_av av = {};
	int ret;

	ret = cm_lap_check(id, &path) ?:
	      cm_av_from_path(&av, id->dev, &path, NULL, false);
	if (ret)
		return ret;
	cm_path_write(lap, CM_LAP_PATH, &path, id->dev->ack_delay);

	cm_step_lock(id, &step);
	ret = cm_alt_create(&id->alt) ?: cm_step(id, &step);
	if (!ret) {
		cm_av_add_ack_delay(&av, id->peer_ack_delay);
		cm_av_move(&id->alt->proposed, &av);
	}
	cm_step_unlock(id, &step);
	cm_av_release(&av);
	return ret;
}

static void cm_lap_remember(struct cm_alt *alt, const struct ib_mad *lap)
{
	alt->tid = lap->mad_hdr.tid;
	kfree(alt->laps[CM_LAPS_REMEMBERED - 1].answer);
	memmove(alt->laps + 1, alt->laps, sizeof(alt->laps) - sizeof(*alt->laps));
	alt->laps[0] = (struct cm_lap){ .digest = cm_digest(lap) };
	if (alt->laps_got < CM_LAPS_REMEMBERED)
		alt->laps_got++;
}

/* The number of LAPs that have come since @lap first did, or -ENOENT. */
static int cm_lap_age(const struct cm_alt *alt, const struct ib_mad *lap)
{
	u32 digest = cm_digest(lap);
	int age;

	for (age = 0; alt && age < alt->laps_got; age++)
		if (alt->laps[age].digest == digest)
			return age;
	return -ENOENT;
}

/* It loads no path, but its sender may still await the answer: LAPs can overtake. */
static void cm_lap_answer_old(struct cm_id *id, struct cm_step *step, struct cm_lap *lap)
	__must_hold(&id->lock)
{
	static const struct cm_rule refusal = { .send = CM_MSG_APR };
	struct ib_mad apr;

	if (!lap->answer) {
		cm_encode_default(&apr, id, &refusal);
		cm_encode_header(&apr, id, &refusal);
		apr.mad_hdr.tid = step->rx->msg->mad_hdr.tid;
	}
	cm_step(id, &(struct cm_step){ .input = CM_GOT_OLD_LAP, .rx = step->rx,
				       .msg = lap->answer ?: &apr });
}

/* Returns true for a new LAP that the id can take, and sees to any other. */
static bool cm_lap_match(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct ib_mad *lap = step->rx->msg;
	int age = cm_lap_age(id->alt, lap);

	if (!cm_recv_match(id, step))
		return false;

	if (age > 0) {
		cm_lap_answer_old(id, step, &id->alt->laps[age]);
		return false;
	}
	if (!age) {
		step->input = CM_GOT_LAP_AGAIN;
	} else if (!id->passive && cm_state_in(id->state, CM_AWAITING_APR)) {
		step->input = CM_GOT_LAP_CROSSED;
		cm_lap_remember(id->alt, lap);
	} else if (cm_state_in(id->state, CM_QUIET)) {
		return true;
	}
	cm_step(id, step);
	return false;
}

static void cm_lap_accept(struct cm_id *id, struct cm_step *step, struct cm_av *av)
	__must_hold(&id->lock)
{
	struct cm_rx *rx = step->rx;

	if (cm_alt_create(&id->alt)) {
		cm_refuse(rx, CM_REASON_NO_MEMORY);
		return;
	}
	if (cm_step_prepare(id, step))
		return;
	cm_lap_remember(id->alt, rx->msg);
	cm_av_move(&id->alt->proposed, av);
	cm_av_copy(&id->alt->lap_source, &rx->from);
	id->alt->lap_source.pkey = id->av.pkey;
	cm_step_commit(id, step);
}

void cm_recv_lap(struct cm_id *id, struct cm_rx *rx)
{
	struct sa_path_rec path;
	struct cm_step step = { .rx = rx, .paths = &path, .path_count = 1 };
	enum cm_reason reason;
	struct cm_av av = {};
	bool wanted;

	cm_path_read(&path, CM_LAP_PATH, rx);
	spin_lock_irq(&id->lock);
	wanted = cm_lap_match(id, &step);
	cm_alt_complete_path(&path, id);
	spin_unlock_irq(&id->lock);
	if (!wanted)
		return;

	/* Finding the path's peer needs interrupts on, so we match twice. */
	reason = cm_recv_find_return(rx) ?:
		 cm_av_refusal(cm_av_from_path(&av, id->dev, &path, NULL, true),
			       CM_REASON_BAD_ALTERNATE_PATH);
	if (reason) {
		cm_refuse(rx, reason);
		return;
	}
	spin_lock_irq(&id->lock);
	if (cm_lap_match(id, &step))
		cm_lap_accept(id, &step, &av);
	spin_unlock_irq(&id->lock);
	cm_av_release(&av);
}
