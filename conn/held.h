/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lines of held requests, and when each is offered to its listener again. */
#ifndef CM_HELD_H
#define CM_HELD_H

#include "listen.h"

/* The wait between offers while no sibling is answered. It doubles. */
#define CM_HELD_MIN_MS 4
#define CM_HELD_MAX_MS 256

struct cm_held;

/* These take the device's @lines_lock. Context: Any. */
struct cm_held *cm_held_join(struct cm_listener *listener, u32 key, struct cm_turn *turn,
			     bool refused);
bool cm_held_refused(struct cm_held *held);
void cm_held_asked_again(struct cm_held *held);
bool cm_held_leave(struct cm_held *held, bool taken);

void cm_line_wake(struct cm_device *dev, u32 key);
void cm_lines_wake(struct cm_listener *listener);

#endif /* CM_HELD_H */
