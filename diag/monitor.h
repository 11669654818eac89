/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Events for `ibcm monitor`. */
#ifndef CM_MONITOR_H
#define CM_MONITOR_H

#include <linux/jump_label.h>

#include "conn/conn.h"

DECLARE_STATIC_KEY_FALSE(cm_monitor_key);

/* While nobody listens this is a no-op instruction. Ask before the next three. */
static __always_inline bool cm_monitored(void)
{
	return static_branch_unlikely(&cm_monitor_key);
}

void cm_monitor_step(struct cm_id *id, enum cm_state from,
		     const struct cm_step *step);
void cm_monitor_resend(struct cm_peer *peer, const struct ib_mad *msg);
void cm_monitor_refusal(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg, enum cm_reason reason);

#endif /* CM_MONITOR_H */
