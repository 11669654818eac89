/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Peer-to-peer: REQs that wait for the peer's own REQ. */
#ifndef CM_CROSSING_H
#define CM_CROSSING_H

#include "id.h"

int cm_crossings_start(void);
void cm_crossings_stop(void);

int cm_crossing_add(struct cm_id *id, u64 host, const struct ib_mad *req);
void cm_crossing_remove(struct cm_id *id);
struct cm_id *cm_crossing_find(u64 host, const struct ib_mad *req);
enum cm_reason cm_crossing_yields(struct cm_id *id, const struct cm_rx *rx);

#endif /* CM_CROSSING_H */
