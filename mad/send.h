/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handing messages to ib_mad. */
#ifndef CM_SEND_H
#define CM_SEND_H

#include "av.h"
#include "handle.h"

#define CM_GSI_QPN 1

/* From cm_send(): the message cannot leave just now, and counts as lost. */
#define CM_SEND_LOST 1

struct cm_handle *cm_send_prepare(const struct cm_av *av, unsigned int flags);
int cm_send(struct cm_av *av, u32 qpn, const struct ib_mad *msg, unsigned int flags,
	    struct cm_handle *handle);
void cm_send_flush(struct cm_peer *peer);
void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

#endif /* CM_SEND_H */
