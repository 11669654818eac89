/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An id's one timer. */
#ifndef CM_TIMER_H
#define CM_TIMER_H

#include "id.h"

/* For this long at the most, a destroyed id repeats its DREQ. */
#define CM_CLOSING_MS 30000

struct cm_handle;
struct cm_step;

/* Under the id's lock */
void cm_timer_update(struct cm_id *id, const struct cm_step *step, enum cm_state from);
void cm_timer_wait_longer(struct cm_id *id, const struct ib_mad *mra);
void cm_timer_await_consumer(struct cm_id *id);
void cm_timer_unsent(struct cm_id *id, unsigned int flags);

/* These take the lock. */
void cm_timer_fired(struct timer_list *timer);
bool cm_timer_resends(const struct ib_mad *msg);
void cm_timer_send_done(const struct ib_mad *msg, unsigned int flags,
			const struct cm_handle *handle, enum ib_wc_status status);

#endif /* CM_TIMER_H */
