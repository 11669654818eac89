/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A peer's window, and our requests that wait for room in it. */
#ifndef CM_OUTBOX_H
#define CM_OUTBOX_H

#include "peer.h"

/**
 * struct cm_queued - a request that waits
 * @node: In its outbox, by service and then by age.
 * @service_id: What it asks for.
 * @local_id: Its id.
 */
struct cm_queued {
	struct rb_node node;
	u64 service_id;
	u32 local_id;
};

struct cm_queued *cm_outbox_admit(struct cm_peer *peer, u64 service_id);

/* Context: Any, once cm_outbox_admit() has succeeded for the peer. */
void cm_outbox_add(struct cm_peer *peer, struct cm_queued *queued);
void cm_outbox_remove(struct cm_peer *peer, struct cm_queued *queued);
u32 cm_outbox_sent(struct cm_peer *peer);
void cm_outbox_answered(struct cm_peer *peer, u32 number, u32 elapsed, bool resent);
u32 cm_outbox_silence(const struct cm_peer *peer);

#endif /* CM_OUTBOX_H */
