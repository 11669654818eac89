/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The next hop towards a RoCE peer, and whether it is still good. */
#ifndef CM_ROUTE_H
#define CM_ROUTE_H

#include <rdma/ib_verbs.h>

#include "cm_reasons.h"

struct cm_peer;

/**
 * struct cm_route - the latest lookup; only the peer's worker writes it
 * @hop: The MAC and the hop limit from the latest lookup that succeeded, in
 *   one word so that readers need no lock.
 * @status: The result of the latest lookup; -ENODATA before the first.
 * @stamp: The sum of the change counters that the result depends on.
 * @time: When it was made.
 * @via_gateway: The next hop is not the peer itself.
 * @query: The lookup in progress.
 */
struct cm_route {
	atomic64_t hop;
	int status;
	u32 stamp;
	u32 time;
	bool via_gateway;
	struct cm_route_query *query;
};

int cm_routes_start(void);
void cm_routes_stop(void);

u32 cm_link_epoch(void);
void cm_link_changed(void);

bool cm_route_is_fresh(struct cm_peer *peer);
bool cm_route_begin(struct cm_peer *peer);
void cm_route_finish(struct cm_peer *peer);
int cm_route_fill(struct cm_peer *peer, struct rdma_ah_attr *attr);
enum cm_reason cm_route_refusal(const struct cm_peer *peer);

#endif /* CM_ROUTE_H */
