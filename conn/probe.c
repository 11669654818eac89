// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a connection's next round of probes is due, and what their answers show. */
#include "alt.h"
#include "settings.h"
#include "step.h"
#include "base/clock.h"

/* An XRC target destroys its id while its QP lives. */
bool cm_can_probe(const struct cm_id *id)
{
	return cm_is_connected(id) && id->qp.type != IB_QPT_XRC_INI &&
	       id->qp.type != IB_QPT_XRC_TGT;
}

void cm_probe_wait(struct cm_probe *probe, u32 ms)
{
	probe->due = cm_now() + ms;
	probe->used = true;
	cm_timer_arm(&probe->timer, cm_never_late(ms));
}

static void cm_probe_next_round(struct cm_id *id, u32 ms)
{
	struct cm_probe *probe = &id->policy->probe;

	probe->tries = 0;
	probe->dreqs = 0;
	probe->has_turn = false;
	probe->watching = false;
	if (cm_id_setting(id, CM_KEEPALIVE, 0) && cm_can_probe(id))
		cm_probe_wait(probe, ms);
	else if (probe->used)
		cm_timer_stop(&probe->timer);
}

/* Ids are as good as random, so this spreads the probes over their interval. */
void cm_probe_restart(struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (id->policy->probe.verdict != CM_ASKING)
		cm_probe_next_round(id, 1 + reciprocal_scale(be32_to_cpu(id->public.local_id),
							     cm_id_setting(id, CM_KEEPALIVE, 0)));
}

void cm_probe_end_round(struct cm_id *id, enum cm_verdict verdict)
	__must_hold(&id->lock)
{
	u32 interval = cm_id_setting(id, CM_KEEPALIVE, 0);
	struct cm_probe *probe = &id->policy->probe;
	bool by_hand = probe->verdict == CM_ASKING;

	lockdep_assert_held(&id->lock);
	probe->verdict = verdict;
	/* Rounds by hand all begin together. The others keep their places in the interval. */
	if (by_hand || !interval)
		cm_probe_restart(id);
	else
		cm_probe_next_round(id, interval - (cm_now() - probe->began) % interval);
}

static void cm_probe_confirmed(struct cm_id *id)
{
	struct cm_probe *probe = &id->policy->probe;

	probe->answered = cm_now();
	probe->has_answered = true;
	probe->ignored = 0;
	/* Between rounds it is a late answer, and says nothing about now. */
	if (probe->tries)
		cm_probe_end_round(id, CM_STANDS);
}

/* The step's input has been accepted, in the state @from. */
void cm_probe_note(struct cm_id *id, const struct cm_step *step, enum cm_state from)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (!id->policy->probe.used && !cm_id_setting(id, CM_KEEPALIVE, 0))
		return;
	if (step->input == CM_GOT_PROOF || step->input == CM_GOT_HOST_CHECK)
		cm_pulse_answered(cm_alt_for_messages(id)->peer, step->input == CM_GOT_HOST_CHECK);
	if (step->input == CM_GOT_PROOF)
		cm_probe_confirmed(id);
	else if (step->input == CM_GOT_REP_AGAIN)
		/* The peer has the connection, and is probing too or lacks our RTU. */
		id->policy->probe.ignored = 0;
	else if (cm_state_in(from, CM_CONNECTED) != cm_state_in(id->state, CM_CONNECTED))
		cm_probe_restart(id);
}
