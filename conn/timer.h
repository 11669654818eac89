/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An id's one timer. */
#ifndef CM_TIMER_H
#define CM_TIMER_H

#include "id.h"

/* For this long at the most, a destroyed id repeats its DREQ. */
#define CM_CLOSING_MS 30000

/* Likewise a connection that was killed. Its owner then gets its timewait. */
#define CM_CUT_MS 4000

/* The least time without a copy that ends a held request */
#define CM_HELD_SILENCE_MS 10000

struct cm_step;

/* For cm_step() */
void cm_timer_enter(struct cm_id *id, const struct cm_step *step, enum cm_state from);
void cm_timer_note(struct cm_id *id, const struct cm_step *step);
void cm_timer_unsent(struct cm_id *id, unsigned int flags);

enum cm_input cm_timer_due(const struct cm_id *id);

#endif /* CM_TIMER_H */
