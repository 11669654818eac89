/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The next hop towards a RoCE peer. */
#ifndef CM_ROUTE_H
#define CM_ROUTE_H

#include <rdma/ib_verbs.h>

/**
 * struct cm_hop - what a lookup found
 * @neighbour: The entry that was solicited, or NULL. It is not held.
 * @mac: The next hop's MAC.
 * @hop_limit: The route's hop limit.
 */
struct cm_hop {
	const struct neighbour *neighbour;
	u8 mac[MAX_ADDR_LEN];
	u8 hop_limit;
};

int cm_route_lookup(const struct ib_gid_attr *sgid_attr, const union ib_gid *dgid,
		    bool solicit, struct cm_hop *hop);

/*
 * Lookups turn bottom halves on, and rxe makes handles under a lock that is not
 * safe from interrupts. Callers in any other context leave both to a worker.
 */
static inline bool cm_may_route(void)
{
	return in_task() && !irqs_disabled();
}

#endif /* CM_ROUTE_H */
