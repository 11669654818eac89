/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The words for states, inputs, messages and REJ codes. */
#ifndef CM_NAMES_H
#define CM_NAMES_H

#include "state.h"

extern const char *const cm_state_names[CM_STATE_COUNT];
extern const char *const cm_input_names[CM_INPUT_COUNT];
extern const char *const cm_message_names[CM_MSG_TYPES];

const char *cm_rej_text(int reason);

#endif /* CM_NAMES_H */
