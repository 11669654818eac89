/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handing messages to ib_mad. */
#ifndef CM_SEND_H
#define CM_SEND_H

#include "cm_av.h"

#define CM_GSI_QPN 1

/* A copy of a message that was sent before */
#define CM_SEND_AGAIN	BIT(0)
/* A packet asks for it and no consumer does, so the limits on replies apply. */
#define CM_SEND_REPLY	BIT(1)

int cm_send(struct cm_av *av, u32 qpn, const struct ib_mad *msg,
	    unsigned int flags);
void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

#endif /* CM_SEND_H */
