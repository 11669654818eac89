// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The passive side's answer to a REQ: a REP. */
#include "exchange.h"
#include "rivals.h"

static int cm_send_rep(struct cm_id *id, const struct ib_cm_rep_param *param,
		       struct cm_claim *claim)
{
	struct ib_mad msg __uninitialized;
	struct cm_step step = { .input = CM_CALL_REP, .msg = &msg, .rep = param, .claim = claim };
	int ret;

	cm_step_lock(id, &step);
	ret = cm_encode_rep(&msg, id, param) ?: cm_step(id, &step);
	cm_step_unlock(id, &step);
	return ret;
}

/* @user is as in struct cm_claim. */
int cm_accept(struct cm_id *id, const struct ib_cm_rep_param *param, kuid_t user)
{
	struct cm_claim claim = { param->qp_num & IB_QPN_MASK, user, INVALID_UID };
	int ret;

	do {
		ret = cm_claim_prepare(id->dev, &claim) ?: cm_send_rep(id, param, &claim);
	} while (cm_claim_was_overtaken(&claim));
	cm_claim_unreserve(&claim);
	return ret;
}
