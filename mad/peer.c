// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of peers, and each peer's share of its port's limits. */
#include <linux/rhashtable.h>
#include <rdma/ib_cache.h>

#include "peer.h"
#include "base/work.h"

#define CM_SWEEP_PERIOD		(30 * HZ)
/* A full table asks again with every packet. */
#define CM_PURGE_DELAY		(HZ / 10)

siphash_key_t cm_secret __read_mostly;

static const struct rhashtable_params cm_peer_params = {
	.head_offset = offsetof(struct cm_peer, node),
	.key_offset = offsetof(struct cm_peer, address),
	.key_len = sizeof(struct cm_address),
	.automatic_shrinking = true,
};

void cm_peer_connected(struct cm_peer *peer)
{
	if (peer && atomic_read(&peer->unproven) && atomic_xchg(&peer->unproven, false))
		atomic_dec(&peer->port->unproven_peers);
}

static void cm_peer_free(struct cm_peer *peer)
{
	struct cm_port *port = peer->port;

	atomic_sub(atomic_read(&peer->unproven), &port->unproven_peers);
	kfree(peer->outbox);
	kfree_rcu(peer, rcu);
	if (atomic_dec_and_test(&port->peer_count))
		wake_up_var(&port->peer_count);
}

void cm_peer_put(struct cm_peer *peer)
{
	if (peer && refcount_dec_and_test(&peer->refs))
		cm_peer_free(peer);
}

/* Returns the peer now in the table under @address, whoever put it there. */
static struct cm_peer *cm_peer_add(struct cm_port *port,
				   const struct cm_address *address, bool unsolicited)
{
	struct cm_peer *peer, *old;

	if (unsolicited && atomic_read(&port->unproven_peers) >= CM_PARAM(max_port_peers)) {
		if (!xchg(&port->purge, true))
			mod_delayed_work(cm_service_queue, &port->sweeper, CM_PURGE_DELAY);
		return ERR_PTR(-ENOSPC);
	}
	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->address = *address;
	peer->port = port;
	refcount_set(&peer->refs, 1);
	cm_park_init(&peer->queue);
	atomic_inc(&port->peer_count);
	/* Were the others counted, a local user could shut out every new client. */
	atomic_set(&peer->unproven, unsolicited);
	atomic_add(unsolicited, &port->unproven_peers);

	old = rhashtable_lookup_get_insert_fast(&port->peers, &peer->node,
						cm_peer_params);
	if (old) {
		cm_peer_put(peer);
		return IS_ERR(old) ? ERR_PTR(-ENOMEM) : old;
	}
	queue_delayed_work(cm_service_queue, &port->sweeper, CM_SWEEP_PERIOD);
	return peer;
}

/**
 * cm_peer_find_or_add - find a peer or make it, and hold it
 * @port: A port whose device the caller has seen not to be removed.
 * @address: The peer's address, with our interface on RoCE.
 * @unsolicited: A packet asks for it, so max_port_peers applies.
 *
 * Context: Interrupts on.
 * Return: The peer; -ENOSPC at the limit; or -ENOMEM.
 */
struct cm_peer *cm_peer_find_or_add(struct cm_port *port, const struct cm_address *address,
				    bool unsolicited)
{
	struct cm_peer *peer;

	lockdep_assert_irqs_enabled();
	rcu_read_lock();
	for (;;) {
		peer = rhashtable_lookup(&port->peers, address, cm_peer_params) ?:
		       cm_peer_add(port, address, unsolicited);
		if (IS_ERR(peer))
			break;
		if (refcount_inc_not_zero(&peer->refs)) {
			WRITE_ONCE(peer->used, true);
			break;
		}
		/* The sweeper has taken it, and may not run again for a while. */
		rhashtable_remove_fast(&port->peers, &peer->node, cm_peer_params);
	}
	rcu_read_unlock();
	return peer;
}

/* As cm_route_lookup(), for a RoCE peer. */
int cm_peer_find_hop(const struct cm_peer *peer, bool solicit, struct cm_hop *hop)
{
	const struct ib_gid_attr *entry = cm_address_get_gid(&peer->address, peer->port);
	int ret;

	if (!entry)
		return -EADDRNOTAVAIL;
	ret = cm_route_lookup(entry, &peer->address.gid, solicit, hop);
	rdma_put_gid_attr(entry);
	return ret;
}

static void cm_peer_sweep(struct cm_peer *peer, bool purge)
{
	if ((purge || !READ_ONCE(peer->used)) && refcount_dec_if_one(&peer->refs)) {
		rhashtable_remove_fast(&peer->port->peers, &peer->node,
				       cm_peer_params);
		cm_peer_free(peer);
		return;
	}
	WRITE_ONCE(peer->used, false);
}

static void cm_peers_sweep(struct work_struct *work)
{
	struct cm_port *port = container_of(work, struct cm_port, sweeper.work);
	bool purge = xchg(&port->purge, false);
	struct rhashtable_iter iter;
	struct cm_peer *peer;

	rhashtable_walk_enter(&port->peers, &iter);
	rhashtable_walk_start(&iter);
	while ((peer = rhashtable_walk_next(&iter)))
		if (!IS_ERR(peer))
			cm_peer_sweep(peer, purge);
	rhashtable_walk_stop(&iter);
	rhashtable_walk_exit(&iter);

	if (atomic_read(&port->peer_count))
		queue_delayed_work(cm_service_queue, &port->sweeper,
				   CM_SWEEP_PERIOD);
}

int cm_peers_start(struct cm_port *port)
{
	INIT_DELAYED_WORK(&port->sweeper, cm_peers_sweep);
	return rhashtable_init(&port->peers, &cm_peer_params);
}

static void cm_peer_unlist(void *entry, void *unused)
{
	struct cm_peer *peer = entry;

	/* Its worker waits for no neighbour of a device that is going. */
	if (atomic_read(&peer->parked_packets) || atomic_read(&peer->parked_sends))
		cm_park_wake(peer);
	cm_peer_put(peer);
}

/* Packets that are parked still leave: among them are the last DREQs. */
void cm_peers_stop(struct cm_port *port)
{
	cancel_delayed_work_sync(&port->sweeper);
	rhashtable_free_and_destroy(&port->peers, cm_peer_unlist, NULL);
	wait_var_event(&port->peer_count, !atomic_read(&port->peer_count));
}

/* Takes a place in a source's limit and in its port's, or names the full one. */
static enum cm_reason cm_take_both(atomic_t *source, unsigned int source_limit,
				   enum cm_reason source_full, atomic_t *port,
				   unsigned int port_limit, enum cm_reason port_full)
{
	unsigned int held = atomic_read(source);

	if (!cm_quota_take(source, source_limit))
		return source_full;
	if (cm_share_take(port, port_limit, held))
		return CM_REASON_NONE;
	atomic_dec(source);
	return port_full;
}

/* Counts one more unfinished request. */
enum cm_reason cm_peer_charge(struct cm_peer *peer)
{
	return cm_take_both(&peer->requests, CM_PARAM(max_source_requests),
			    CM_REASON_SOURCE_REQUEST_LIMIT,
			    &peer->port->requests, CM_PARAM(max_port_requests),
			    CM_REASON_PORT_REQUEST_LIMIT);
}

void cm_peer_uncharge(struct cm_peer *peer)
{
	atomic_dec(&peer->port->requests);
	atomic_dec(&peer->requests);
}

enum cm_reason cm_peer_allow_reply(struct cm_peer *peer)
{
	return cm_take_both(cm_rate_now(&peer->replies), CM_PARAM(max_source_replies),
			    CM_REASON_SOURCE_REPLY_LIMIT,
			    cm_rate_now(&peer->port->replies), CM_PARAM(max_port_replies),
			    CM_REASON_PORT_REPLY_LIMIT);
}

enum cm_reason cm_peer_allow_early_copy(struct cm_peer *peer)
{
	return cm_take_both(cm_rate_now(&peer->early_resends), CM_PARAM(max_early_resends),
			    CM_REASON_EARLY_RESEND_LIMIT,
			    cm_rate_now(&peer->port->early_resends),
			    CM_PARAM(max_port_early_resends),
			    CM_REASON_PORT_EARLY_RESEND_LIMIT);
}
