/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns a timer that fires, the end of a send, and room in a window into inputs. */
#ifndef CM_TIMEOUT_H
#define CM_TIMEOUT_H

#include "id.h"

void cm_id_timeout(struct timer_list *timer);

/* For struct cm_port_ops */
void cm_id_send_done(const struct ib_mad *msg, unsigned int flags,
		     struct cm_handle *handle, enum ib_wc_status status);
void cm_id_send_delayed(const struct ib_mad *msg);
bool cm_id_awaits_answer(const struct ib_mad *msg);
void cm_id_window_open(u32 local_id);

#endif /* CM_TIMEOUT_H */
