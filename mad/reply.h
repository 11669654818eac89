/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Answers that need no id. They go back to where the packet came from. */
#ifndef CM_REPLY_H
#define CM_REPLY_H

#include "rx.h"

struct cm_seen;

void cm_refuse(struct cm_rx *rx, enum cm_reason reason);
void cm_deny(struct cm_rx *rx, u32 number);
void cm_reply_again(struct cm_rx *rx, struct cm_av *av, const struct ib_mad *msg);
bool cm_reply_to_copy(struct cm_rx *rx, const struct cm_seen *seen);
void cm_reply_to_get(struct cm_rx *rx);
void cm_reply_send(struct cm_rx *rx);

#endif /* CM_REPLY_H */
