/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The next hop towards a RoCE peer. */
#ifndef CM_ROUTE_H
#define CM_ROUTE_H

#include <net/dst.h>
#include <rdma/ib_verbs.h>

/**
 * struct cm_hop - what a lookup found
 * @neighbour: The entry that was solicited, or NULL. It is not held.
 * @mac: The next hop's MAC.
 * @hop_limit: The route's hop limit.
 * @no_carrier: The link to it has none.
 */
struct cm_hop {
	const struct neighbour *neighbour;
	u8 mac[MAX_ADDR_LEN];
	u8 hop_limit;
	bool no_carrier;
};

/**
 * struct cm_route_ref - the route that a lookup used, kept as a socket keeps one
 * @dst: Held; or NULL if the lookup had no route that may be kept.
 * @cookie: For dst_check().
 * @hop_limit: The route's.
 */
struct cm_route_ref {
	struct dst_entry *dst;
	u32 cookie;
	u8 hop_limit;
};

int cm_route_lookup(const struct ib_gid_attr *sgid_attr, const union ib_gid *dgid,
		    bool solicit, struct cm_hop *hop, struct cm_route_ref *ref);

/* Would the kernel still choose it, and can it be used? Context: Under RCU. */
static inline bool cm_route_holds(const struct cm_route_ref *ref)
{
	return ref->dst && dst_check(ref->dst, ref->cookie) &&
	       netif_carrier_ok(READ_ONCE(ref->dst->dev));
}

/*
 * Lookups turn bottom halves on, and rxe makes handles under a lock that is not
 * safe from interrupts. Callers in any other context leave both to a worker.
 */
static inline bool cm_may_route(void)
{
	return in_task() && !cm_compat_in_irq_lock();
}

#endif /* CM_ROUTE_H */
