// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of peers, and each peer's share of its port's limits. */
#include <linux/rhashtable.h>
#include <rdma/ib_cache.h>

#include "peer.h"
#include "base/clock.h"
#include "base/work.h"

#define CM_SWEEP_PERIOD		(30 * HZ)
/* A full table asks again with every packet. */
#define CM_PURGE_DELAY		(HZ / 10)

siphash_key_t cm_secret __read_mostly;
static struct kmem_cache *cm_peer_cache;

static const struct rhashtable_params cm_peer_params = {
	.head_offset = offsetof(struct cm_peer, node),
	.key_offset = offsetof(struct cm_peer, address),
	.key_len = sizeof(struct cm_address),
	.automatic_shrinking = true,
};

void cm_peer_connected(struct cm_peer *peer)
{
	unsigned long flags;

	if (!peer || !READ_ONCE(peer->unproven))
		return;
	spin_lock_irqsave(&peer->port->idle_lock, flags);
	atomic_sub(peer->unproven, &peer->port->unproven_peers);
	WRITE_ONCE(peer->unproven, false);
	spin_unlock_irqrestore(&peer->port->idle_lock, flags);
}

static void cm_peer_free(struct rcu_head *rcu)
{
	struct cm_peer *peer = container_of(rcu, struct cm_peer, rcu);

	kfree(peer->queue);
	kfree(peer->outbox);
	kmem_cache_free(cm_peer_cache, peer);
}

static void cm_peer_fall_idle(struct cm_peer *peer)
	__must_hold(&peer->port->idle_lock)
{
	struct cm_port *port = peer->port;

	lockdep_assert_held(&peer->port->idle_lock);
	WRITE_ONCE(port->held_peers, port->held_peers - 1);
	if (cm_device_removed(port->dev))
		cm_wake_waiter(&port->held_peers);
	else if (list_empty(&port->idle_peers))
		queue_delayed_work(cm_service_queue, &port->sweeper, CM_SWEEP_PERIOD);
	list_add_tail(&peer->idle, &port->idle_peers);
}

/* Context: Any. */
void cm_peer_put(struct cm_peer *peer)
{
	struct cm_port *port;
	unsigned long flags;

	if (!peer || refcount_dec_not_one(&peer->refs))
		return;
	port = peer->port;
	spin_lock_irqsave(&port->idle_lock, flags);
	if (refcount_dec_and_test(&peer->refs))
		cm_peer_fall_idle(peer);
	spin_unlock_irqrestore(&port->idle_lock, flags);
}

/* Holds a peer that may be idle or new. Returns false if the sweeper has taken it. */
static bool cm_peer_revive(struct cm_peer *peer)
{
	struct cm_port *port = peer->port;
	bool alive;

	spin_lock_irq(&port->idle_lock);
	alive = !peer->forgotten;
	if (alive && !refcount_inc_not_zero(&peer->refs)) {
		list_del(&peer->idle);
		refcount_set(&peer->refs, 1);
		WRITE_ONCE(port->held_peers, port->held_peers + 1);
	}
	spin_unlock_irq(&port->idle_lock);
	return alive;
}

static void cm_peers_purge(struct cm_port *port)
{
	if (!xchg(&port->purge, true))
		mod_delayed_work(cm_service_queue, &port->sweeper, CM_PURGE_DELAY);
}

/* Returns the peer now in the table under @address, whoever put it there. */
static struct cm_peer *cm_peer_add(struct cm_port *port,
				   const struct cm_address *address, bool unsolicited)
{
	long idle = (long)atomic_read(&port->peers.nelems) - READ_ONCE(port->held_peers);
	struct cm_peer *peer, *old;

	if (unsolicited && atomic_read(&port->unproven_peers) >= CM_PARAM(max_port_peers)) {
		cm_peers_purge(port);
		return ERR_PTR(-ENOSPC);
	}
	/* A local user can name any number of addresses, and is not charged for them. */
	if (idle > (long)CM_PARAM(max_port_peers))
		cm_peers_purge(port);
	peer = kmem_cache_zalloc(cm_peer_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->address = *address;
	peer->port = port;
	cm_rtt_init(&peer->rtt, cm_now());
	INIT_LIST_HEAD(&peer->idle);
	/* Were the others counted, a local user could shut out every new client. */
	peer->unproven = unsolicited;
	atomic_add(unsolicited, &port->unproven_peers);

	old = rhashtable_lookup_get_insert_fast(&port->peers, &peer->node,
						cm_peer_params);
	if (!old)
		return peer;
	atomic_sub(unsolicited, &port->unproven_peers);
	kmem_cache_free(cm_peer_cache, peer);
	return IS_ERR(old) ? ERR_PTR(-ENOMEM) : old;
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
		if (IS_ERR(peer) || refcount_inc_not_zero(&peer->refs) || cm_peer_revive(peer))
			break;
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
	ret = cm_route_lookup(entry, &peer->address.gid, solicit, hop, NULL);
	rdma_put_gid_attr(entry);
	return ret;
}

static struct cm_peer *cm_peer_take_stale(struct cm_port *port)
{
	struct cm_peer *peer;

	spin_lock_irq(&port->idle_lock);
	peer = list_first_entry_or_null(&port->stale_peers, struct cm_peer, idle);
	if (peer) {
		list_del(&peer->idle);
		peer->forgotten = true;
	}
	spin_unlock_irq(&port->idle_lock);
	return peer;
}

static void cm_peers_forget_stale(struct cm_port *port)
{
	struct cm_peer *peer;

	while ((peer = cm_peer_take_stale(port))) {
		rhashtable_remove_fast(&port->peers, &peer->node, cm_peer_params);
		atomic_sub(peer->unproven, &port->unproven_peers);
		call_rcu(&peer->rcu, cm_peer_free);
		cond_resched();
	}
}

/* The idle peers become stale. Returns false if there is none. */
static bool cm_peers_age(struct cm_port *port)
{
	bool any;

	spin_lock_irq(&port->idle_lock);
	list_splice_tail_init(&port->idle_peers, &port->stale_peers);
	any = !list_empty(&port->stale_peers);
	spin_unlock_irq(&port->idle_lock);
	return any;
}

static void cm_peers_sweep(struct work_struct *work)
{
	struct cm_port *port = container_of(work, struct cm_port, sweeper.work);

	if (xchg(&port->purge, false))
		cm_peers_age(port);
	cm_peers_forget_stale(port);
	if (cm_peers_age(port))
		queue_delayed_work(cm_service_queue, &port->sweeper, CM_SWEEP_PERIOD);
}

int cm_peers_start(struct cm_port *port)
{
	spin_lock_init(&port->idle_lock);
	INIT_LIST_HEAD(&port->idle_peers);
	INIT_LIST_HEAD(&port->stale_peers);
	INIT_DELAYED_WORK(&port->sweeper, cm_peers_sweep);
	return rhashtable_init(&port->peers, &cm_peer_params);
}

/* Their workers wait for no neighbour of a device that is going. */
static void cm_peers_wake(struct cm_port *port)
{
	struct rhashtable_iter iter;
	struct cm_peer *peer;

	rhashtable_walk_enter(&port->peers, &iter);
	rhashtable_walk_start(&iter);
	while ((peer = rhashtable_walk_next(&iter)))
		if (!IS_ERR(peer) && (cm_parked_packets(peer) || cm_parked_sends(peer)))
			cm_park_wake(peer);
	rhashtable_walk_stop(&iter);
	rhashtable_walk_exit(&iter);
}

/* Packets that are parked still leave: among them are the last DREQs. */
void cm_peers_stop(struct cm_port *port)
{
	cm_peers_wake(port);
	cancel_delayed_work_sync(&port->sweeper);
	wait_var_event(&port->held_peers, !READ_ONCE(port->held_peers));
	cm_peers_age(port);
	cm_peers_forget_stale(port);
	rhashtable_destroy(&port->peers);
}

int cm_peer_cache_start(void)
{
	cm_peer_cache = kmem_cache_create("ib_cm_peer", sizeof(struct cm_peer), 0, 0, NULL);
	return cm_peer_cache ? 0 : -ENOMEM;
}

void cm_peer_cache_stop(void)
{
	rcu_barrier();
	kmem_cache_destroy(cm_peer_cache);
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
	if (cm_park_prepare(peer))
		return CM_REASON_NO_MEMORY;
	return cm_take_both(cm_rate_now(&peer->queue->replies), CM_PARAM(max_source_replies),
			    CM_REASON_SOURCE_REPLY_LIMIT,
			    cm_rate_now(&peer->port->replies), CM_PARAM(max_port_replies),
			    CM_REASON_PORT_REPLY_LIMIT);
}

enum cm_reason cm_peer_allow_early_copy(struct cm_peer *peer)
{
	if (cm_park_prepare(peer))
		return CM_REASON_NO_MEMORY;
	return cm_take_both(cm_rate_now(&peer->queue->early_resends), CM_PARAM(max_early_resends),
			    CM_REASON_EARLY_RESEND_LIMIT,
			    cm_rate_now(&peer->port->early_resends),
			    CM_PARAM(max_port_early_resends),
			    CM_REASON_PORT_EARLY_RESEND_LIMIT);
}
