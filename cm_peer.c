// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The table of peers, and each peer's worker. The worker does what the message
 * path may not, because it sleeps: it finds routes and makes address handles.
 */
#include <linux/rhashtable.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cache.h>

#include "cm_handle.h"
#include "cm_work.h"

#define CM_SWEEP_PERIOD		(30 * HZ)
/* Changes come in bursts, and a full table asks again with every packet. */
#define CM_PURGE_DELAY		(HZ / 10)

siphash_key_t cm_secret __read_mostly;

static const struct rhashtable_params cm_peer_params = {
	.head_offset = offsetof(struct cm_peer, node),
	.key_offset = offsetof(struct cm_peer, key),
	.key_len = sizeof(struct cm_peer_key),
	.automatic_shrinking = true,
};

void cm_peer_wake(struct cm_peer *peer)
{
	queue_work(cm_service_queue, &peer->work);
}

void cm_peer_park(struct cm_peer *peer, struct cm_parked *parked)
{
	unsigned long flags;

	spin_lock_irqsave(&peer->lock, flags);
	list_add_tail(&parked->link, &peer->parked);
	if (!peer->busy) {
		WRITE_ONCE(peer->busy, true);
		refcount_inc(&peer->refs);
		cm_peer_wake(peer);
	}
	spin_unlock_irqrestore(&peer->lock, flags);
}

/*
 * The batch is taken before the route is looked up, so that no packet is given
 * a route older than itself. Returns false while the lookup goes on.
 */
static bool cm_peer_take_batch(struct cm_peer *peer)
{
	if (peer->route.query) {
		cm_route_finish(peer);
		return true;
	}

	spin_lock_irq(&peer->lock);
	list_splice_init(&peer->parked, &peer->batch);
	spin_unlock_irq(&peer->lock);
	return cm_route_is_fresh(peer) || cm_device_removed(peer->port->dev) ||
	       !cm_route_begin(peer);
}

static void cm_peer_run_batch(struct cm_peer *peer)
{
	struct cm_parked *parked, *next;
	bool busy;

	list_for_each_entry_safe(parked, next, &peer->batch, link) {
		list_del(&parked->link);
		parked->resume(peer, parked);
		cond_resched();
	}

	spin_lock_irq(&peer->lock);
	busy = !list_empty(&peer->parked);
	WRITE_ONCE(peer->busy, busy);
	spin_unlock_irq(&peer->lock);
	if (busy)
		cm_peer_wake(peer);
	else
		cm_peer_put(peer);
}

static void cm_peer_work(struct work_struct *work)
{
	struct cm_peer *peer = container_of(work, struct cm_peer, work);
	/* Reclaim may be waiting for the very connection that we are making. */
	unsigned int noio = memalloc_noio_save();

	if (cm_peer_take_batch(peer))
		cm_peer_run_batch(peer);
	memalloc_noio_restore(noio);
}

static void cm_peer_free(struct cm_peer *peer)
{
	struct cm_port *port = peer->port;

	cm_handles_forget(peer);
	if (peer->key.sgid_attr)
		rdma_put_gid_attr(peer->key.sgid_attr);
	if (peer->unsolicited)
		atomic_dec(&port->source_count);
	kfree_rcu(peer, rcu);
	if (atomic_dec_and_test(&port->peer_count))
		wake_up_var(&port->peer_count);
}

void cm_peer_put(struct cm_peer *peer)
{
	if (refcount_dec_and_test(&peer->refs))
		cm_peer_free(peer);
}

static u64 cm_net_cookie(const struct ib_gid_attr *sgid_attr)
{
	struct net_device *ndev = sgid_attr ? rcu_dereference(sgid_attr->ndev) :
					      NULL;

	return ndev ? dev_net(ndev)->net_cookie : 0;
}

static struct cm_peer *cm_peer_create(struct cm_port *port,
				      const struct cm_peer_key *key)
{
	struct cm_peer *peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);

	if (!peer)
		return NULL;
	peer->key = *key;
	peer->port = port;
	peer->scope = siphash_2u64(port->dev->serial,
				   cm_net_cookie(key->sgid_attr), &cm_secret);
	peer->source = siphash_4u64(peer->scope, key->lid,
				    be64_to_cpu(key->gid.global.subnet_prefix),
				    be64_to_cpu(key->gid.global.interface_id),
				    &cm_secret);
	refcount_set(&peer->refs, 1);
	peer->route.status = -ENODATA;
	spin_lock_init(&peer->lock);
	INIT_LIST_HEAD(&peer->parked);
	INIT_LIST_HEAD(&peer->batch);
	INIT_WORK(&peer->work, cm_peer_work);
	if (key->sgid_attr)
		rdma_hold_gid_attr(key->sgid_attr);
	atomic_inc(&port->peer_count);
	return peer;
}

/* Returns the peer now in the table under @key, whoever put it there. */
static struct cm_peer *cm_peer_add(struct cm_port *port,
				   const struct cm_peer_key *key,
				   bool unsolicited)
{
	struct cm_peer *peer, *old;

	if (unsolicited &&
	    atomic_read(&port->source_count) >= CM_PARAM(max_port_peers)) {
		cm_peers_purge(port);
		return ERR_PTR(-ENOSPC);
	}
	peer = cm_peer_create(port, key);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	/* Were the others counted, a local user could shut out every new client. */
	peer->unsolicited = unsolicited;
	if (unsolicited)
		atomic_inc(&port->source_count);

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
 * cm_peer_get - find a peer or make it, and hold it
 * @port: A port whose device the caller has seen not to be removed.
 * @key: The peer's key.
 * @unsolicited: A packet asks for it, so max_port_peers applies.
 *
 * Context: Interrupts on.
 * Return: The peer; -ENOSPC at the limit; or -ENOMEM.
 */
struct cm_peer *cm_peer_get(struct cm_port *port, const struct cm_peer_key *key,
			    bool unsolicited)
{
	struct cm_peer *peer;

	rcu_read_lock();
	for (;;) {
		peer = rhashtable_lookup(&port->peers, key, cm_peer_params) ?:
		       cm_peer_add(port, key, unsolicited);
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

static void cm_peer_sweep(struct cm_peer *peer, bool purge)
{
	if (purge)
		cm_handles_forget(peer);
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

/* Soon lets go of every idle peer and cached handle, and so of their GIDs. */
void cm_peers_purge(struct cm_port *port)
{
	if (!xchg(&port->purge, true))
		mod_delayed_work(cm_service_queue, &port->sweeper, CM_PURGE_DELAY);
}

int cm_peers_start(struct cm_port *port)
{
	INIT_DELAYED_WORK(&port->sweeper, cm_peers_sweep);
	return rhashtable_init(&port->peers, &cm_peer_params);
}

static void cm_peer_unlist(void *peer, void *unused)
{
	cm_peer_put(peer);
}

/* Packets that are parked still leave: among them are the last DREQs. */
void cm_peers_stop(struct cm_port *port)
{
	cancel_delayed_work_sync(&port->sweeper);
	rhashtable_free_and_destroy(&port->peers, cm_peer_unlist, NULL);
	wait_var_event(&port->peer_count, !atomic_read(&port->peer_count));
}

/* Counts one more unfinished request, or names the limit that forbids it. */
enum cm_reason cm_peer_charge(struct cm_peer *peer)
{
	if (!cm_quota_take(&peer->requests, CM_PARAM(max_source_requests)))
		return CM_REASON_SOURCE_REQUEST_LIMIT;
	if (!cm_quota_take(&peer->port->requests, CM_PARAM(max_port_requests))) {
		atomic_dec(&peer->requests);
		return CM_REASON_PORT_REQUEST_LIMIT;
	}
	return CM_REASON_NONE;
}

void cm_peer_uncharge(struct cm_peer *peer)
{
	atomic_dec(&peer->port->requests);
	atomic_dec(&peer->requests);
}
