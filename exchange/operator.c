// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the operator does to connections that exist: new rules, and ibcm kill. */
#include "exchange.h"
#include "keepalive.h"

/* Returns false if the id has no policy, and needs one. */
static bool cm_follow_rules(struct cm_id *id)
{
	struct cm_settings live;
	struct cm_step step = { .input = CM_RULES_CHANGED, .settings = &live };
	bool done = true;

	rcu_read_lock();
	spin_lock_irq(&id->lock);
	if (id->av.peer && cm_step_is_allowed(id, step.input)) {
		cm_id_live_settings(id, &live);
		if (id->policy)
			cm_step(id, &step);
		else
			done = !live.given;
	}
	spin_unlock_irq(&id->lock);
	rcu_read_unlock();
	return done;
}

static void cm_visit_for_rules(struct cm_id *id, void *error)
{
	if (cm_follow_rules(id))
		return;
	if (cm_id_prepare_policy(id, GFP_KERNEL))
		*(int *)error = -ENOMEM;
	else
		cm_follow_rules(id);
}

/* Gives every connection the present rules. Returns -ENOMEM if some were left out. */
int cm_rules_changed(void)
{
	int error = 0;

	cm_ids_for_each(cm_visit_for_rules, &error);
	return error;
}

/* Returns -ENOTCONN unless the id is connected, or is waiting for its peer; or -ENOMEM. */
int cm_kill(struct cm_id *id)
{
	struct cm_step step = {
		.input = CM_KILL,
		.status = IB_WC_RESP_TIMEOUT_ERR,
		.send_flags = CM_SEND_UNASKED,
	};
	int ret = -ENOTCONN;

	spin_lock_irq(&id->lock);
	if (cm_step_is_allowed(id, step.input))
		ret = cm_step(id, &step);
	spin_unlock_irq(&id->lock);
	return ret;
}
