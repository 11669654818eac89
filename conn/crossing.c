// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peer-to-peer: REQs that wait for the peer's own REQ. */
#include <linux/rhashtable.h>

#include "crossing.h"

struct cm_crossing {
	struct rhlist_head node;
	u64 key;
	struct cm_id *id;
	struct rcu_head rcu;
};

/* Two ids of one port that connect to each other share a key. */
static struct rhltable cm_crossings;

static const struct rhashtable_params cm_crossing_params = {
	.head_offset = offsetof(struct cm_crossing, node),
	.key_offset = offsetof(struct cm_crossing, key),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

static u64 cm_crossing_key(u64 host, const struct ib_mad *req)
{
	return siphash_2u64(host, CM_GET(REQ_SERVICE_ID, req), &cm_secret);
}

/* @host is from cm_av_host(), and @req is the REQ that the id is to send. */
int cm_crossing_add(struct cm_id *id, u64 host, const struct ib_mad *req)
	__must_hold(&id->index.lock)
{
	struct cm_crossing *crossing;

	lockdep_assert_held(&id->index.lock);
	crossing = kmalloc(sizeof(*crossing), GFP_ATOMIC | __GFP_ACCOUNT);
	if (!crossing)
		return -ENOMEM;
	crossing->key = cm_crossing_key(host, req);
	crossing->id = id;
	if (rhltable_insert(&cm_crossings, &crossing->node, cm_crossing_params)) {
		kfree(crossing);
		return -ENOMEM;
	}
	WRITE_ONCE(id->index.crossing, crossing);
	return 0;
}

/* Under the index lock, or on the last reference. */
void cm_crossing_remove(struct cm_id *id)
{
	struct cm_crossing *crossing = id->index.crossing;

	lockdep_assert(lockdep_is_held(&id->index.lock) || !refcount_read(&id->refs));
	if (!crossing)
		return;
	WRITE_ONCE(id->index.crossing, NULL);
	rhltable_remove(&cm_crossings, &crossing->node, cm_crossing_params);
	kfree_rcu(crossing, rcu);
}

/*
 * Under RCU. Returns a held id whose REQ a received one crosses, or NULL. That is the
 * oldest, at the end of the list, so that a latecomer cannot take another's peer.
 */
struct cm_id *cm_crossing_find(u64 host, const struct ib_mad *req)
{
	u64 key = cm_crossing_key(host, req);
	struct cm_crossing *crossing;
	struct rhlist_head *list, *pos;
	struct cm_id *oldest = NULL;

	lockdep_assert(rcu_read_lock_held());
	list = rhltable_lookup(&cm_crossings, &key, cm_crossing_params);
	rhl_for_each_entry_rcu(crossing, pos, list, node) {
		struct cm_id *id = crossing->id;

		/* A REQ does not cross itself. */
		if (be32_to_cpu(id->public.local_id) != CM_GET(REQ_LOCAL_COMM_ID, req) &&
		    cm_state_in(READ_ONCE(id->state), CM_AWAITING_REP))
			oldest = id;
	}
	return oldest && refcount_inc_not_zero(&oldest->refs) ? oldest : NULL;
}

static enum cm_reason cm_crossing_compare(const struct cm_id *id,
					  const struct cm_rx *rx)
{
	u64 their_guid = CM_GET(REQ_LOCAL_CA_GUID, rx->msg);
	u32 their_qpn = CM_GET(REQ_LOCAL_QPN, rx->msg);
	u64 our_guid = be64_to_cpu(id->dev->guid);

	if (!id->index.crossing || id->state != CM_REQ_SENT)
		return CM_REASON_CROSSED;
	if (CM_PARAM(check_source) && !cm_av_is_source(&id->av, rx->port, &rx->source))
		return CM_REASON_WRONG_SOURCE;
	if (our_guid == their_guid && id->qp.local_qpn == their_qpn)
		return CM_REASON_SELF_CONNECTION;
	if (our_guid == their_guid ? id->qp.local_qpn > their_qpn : our_guid > their_guid)
		return CM_REASON_CROSSED;
	return CM_REASON_NONE;
}

/* The larger end stays active. Returns no reason if the id is to turn passive. */
enum cm_reason cm_crossing_yields(struct cm_id *id, const struct cm_rx *rx)
	__must_hold(&id->index.lock)
{
	enum cm_reason reason;

	lockdep_assert_held(&id->index.lock);
	spin_lock_irq(&id->lock);
	reason = cm_crossing_compare(id, rx);
	spin_unlock_irq(&id->lock);
	return reason;
}

int cm_crossings_start(void)
{
	return rhltable_init(&cm_crossings, &cm_crossing_params);
}

void cm_crossings_stop(void)
{
	rhltable_destroy(&cm_crossings);
}
