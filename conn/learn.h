/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What an id learns from an input, besides its next state. For cm_step(). */
#ifndef CM_LEARN_H
#define CM_LEARN_H

#include "step.h"

void cm_learn(struct cm_id *id, struct cm_step *step);
void cm_learn_sent(struct cm_id *id, struct cm_step *step);
void cm_learn_failed(struct cm_id *id, struct cm_step *step);

#endif /* CM_LEARN_H */
