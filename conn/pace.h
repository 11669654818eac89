/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An id's request in its peer's window. */
#ifndef CM_PACE_H
#define CM_PACE_H

#include "id.h"

struct cm_step;

void cm_pace_enter(struct cm_id *id, struct cm_step *step, enum cm_state from);

#endif /* CM_PACE_H */
