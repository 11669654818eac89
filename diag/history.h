/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each id's story, and a bounded record of the connections that have ended. */
#ifndef CM_HISTORY_H
#define CM_HISTORY_H

#include "conn/conn.h"

#define CM_HISTORY_SLOTS 2048

/* Under the id's lock */
void cm_story_note_step(struct cm_id *id, enum cm_state from, const struct cm_step *step);

int cm_history_put(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin);

#endif /* CM_HISTORY_H */
