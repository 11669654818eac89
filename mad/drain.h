/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Waiting for soft-RoCE to route what has been posted. */
#ifndef CM_DRAIN_H
#define CM_DRAIN_H

#include "address.h"

void cm_drain_posted(struct cm_port *port, const struct cm_address *to);
void cm_drain_completed(struct cm_port *port);
void cm_drain_received(struct cm_port *port, const struct cm_address *from);
void cm_drain(struct cm_port *port);

#endif /* CM_DRAIN_H */
