/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Address handles, which a peer's messages share for a short while. */
#ifndef CM_HANDLE_H
#define CM_HANDLE_H

#include "peer.h"

/* A handle is shared for this long at the most. */
#define CM_HANDLE_SHARE_MS	100

/* A copy of a message that was sent before */
#define CM_SEND_AGAIN		BIT(0)
/* A copy that stock would not send, and that may therefore be left out */
#define CM_SEND_EARLY		BIT(1)
/* A packet asks for it and no consumer does, so the limits on replies apply. */
#define CM_SEND_REPLY		BIT(2)
/* The caller may sleep. */
#define CM_SEND_MAY_SLEEP	BIT(3)
/* Neither a consumer nor a packet asks for it, so it waits for a neighbour as a copy does. */
#define CM_SEND_UNASKED		BIT(4)
/* It takes its connection's own flow label, as a copy does. */
#define CM_SEND_OWN_LABEL	BIT(5)

/**
 * struct cm_handle_basis - what a handle's address rests on
 * @route: The route to its next hop, on RoCE.
 * @epoch: From cm_handles_epoch(), before the address was looked up.
 */
struct cm_handle_basis {
	struct cm_route_ref route;
	u32 epoch;
};

/**
 * struct cm_handle - an address handle
 * @ah: The device's object.
 * @port: Its port.
 * @peer: The peer that it was made for. It is not held.
 * @attr: What it was made from. The GID entry is held by @ah.
 * @basis: Tells whether that is still right.
 * @refs: One while it is shared, and one for each message.
 * @rcu: For freeing.
 */
struct cm_handle {
	struct ib_ah *ah;
	struct cm_port *port;
	const struct cm_peer *peer;
	struct rdma_ah_attr attr;
	struct cm_handle_basis basis;
	refcount_t refs;
	struct rcu_head rcu;
};

void cm_handles_start(struct cm_port *port);
void cm_handles_stop(struct cm_port *port);
void cm_handles_outdate(void);
u32 cm_handles_epoch(void);
void cm_handle_unshare(struct cm_peer *peer);

bool cm_handle_give_hop(struct cm_peer *peer, struct rdma_ah_attr *attr);
struct cm_handle *cm_handle_find_routed(struct cm_peer *peer, const struct rdma_ah_attr *attr);
struct cm_handle *cm_handle_find_or_create(struct cm_peer *peer, struct rdma_ah_attr *attr,
					   unsigned int flags, struct cm_handle_basis *basis);
void cm_handle_put(struct cm_handle *handle);

static inline void cm_handle_get(struct cm_handle *handle)
{
	refcount_inc(&handle->refs);
}

#endif /* CM_HANDLE_H */
