/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Waiting for the adapter to take what has been posted. */
#ifndef CM_DRAIN_H
#define CM_DRAIN_H

#include "peer.h"

void cm_drain_posted(struct cm_peer *peer, const struct ib_mad *msg);
void cm_drain_completed(struct cm_port *port);
void cm_drain_received(struct cm_port *port, const struct cm_address *from);
u32 cm_drain_waiting_ms(const struct cm_port *port);
u32 cm_drain_stuck_ms(const struct cm_port *port);
void cm_drain(struct cm_peer *peer);

#endif /* CM_DRAIN_H */
