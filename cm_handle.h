/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Address handles, cached for each peer and shared by its messages. */
#ifndef CM_HANDLE_H
#define CM_HANDLE_H

#include "cm_peer.h"

/* A port with this many stops caching them: adapters have only so many. */
#define CM_PORT_HANDLES 16384

/**
 * struct cm_handle - an address handle
 * @ah: The device's object.
 * @port: Its port.
 * @attr: What it was made from. The GID entry is held by @ah.
 * @epoch: cm_link_epoch() before it was made.
 * @refs: One while cached, and one for each posted buffer.
 * @dead: On the port's list for the reaper.
 * @rcu: For freeing.
 */
struct cm_handle {
	struct ib_ah *ah;
	struct cm_port *port;
	struct rdma_ah_attr attr;
	u32 epoch;
	refcount_t refs;
	struct llist_node dead;
	struct rcu_head rcu;
};

void cm_handles_start(struct cm_port *port);
void cm_handles_stop(struct cm_port *port);
void cm_handles_forget(struct cm_peer *peer);

struct cm_handle *cm_handle_find(struct cm_peer *peer,
				 const struct rdma_ah_attr *attr, bool resend);
struct cm_handle *cm_handle_get(struct cm_peer *peer, struct rdma_ah_attr *attr,
				bool resend);
void cm_handle_put(struct cm_handle *handle);

#endif /* CM_HANDLE_H */
