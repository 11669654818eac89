/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The stock CM's tracepoints, ib_cma:icm_*. */
#ifndef CM_ICM_H
#define CM_ICM_H

#include <linux/jump_label.h>

#include "base/state.h"

struct cm_id;
struct cm_step;

DECLARE_STATIC_KEY_FALSE(cm_icm_key);

/* While none of them is enabled this is a no-op instruction. Ask before the next three. */
static __always_inline bool cm_icm_traced(void)
{
	return static_branch_unlikely(&cm_icm_key);
}

void cm_icm_decision(const struct cm_id *id, const struct cm_step *step);
void cm_icm_no_qp_attr(const struct cm_id *id, enum ib_qp_state state);
void cm_icm_refusal(const struct ib_mad *msg, enum cm_reason reason);

#endif /* CM_ICM_H */
