/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Settles who may name a QPN in a REQ or REP. */
#ifndef CM_RIVALS_H
#define CM_RIVALS_H

#include "conn/conn.h"

int cm_settle_rivals(struct cm_device *dev, struct cm_claim *claim);

/*
 * Call this before the step, and both again for as long as cm_claim_was_overtaken().
 * End with cm_claim_unreserve().
 */
static inline int cm_claim_prepare(struct cm_device *dev, struct cm_claim *claim)
{
	if (likely(!uid_valid(claim->user) && !READ_ONCE(dev->keeps_claims)))
		return 0;
	return cm_settle_rivals(dev, claim);
}

/* Did a rival get in between cm_claim_prepare() and the step? */
static inline bool cm_claim_was_overtaken(struct cm_claim *claim)
{
	bool overtaken = claim->refused && cm_claim_is_rightful(claim);

	claim->refused = false;
	return overtaken;
}

#endif /* CM_RIVALS_H */
