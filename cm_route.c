// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A route is never invalidated by a search. Each kind of change has a counter,
 * and a route is fresh while the counters that it depends on stand still. So a
 * notifier costs one increment, and a route holds no device, dst or neighbour.
 */
#include <linux/jhash.h>
#include <net/fib_notifier.h>
#include <net/netevent.h>
#include <net/netns/generic.h>
#include <rdma/ib_addr.h>

#include "cm_clock.h"
#include "cm_peer.h"

#define CM_NEIGHBOUR_WAIT_MS	1000
/* For the changes that nothing announces, such as the default hop limit */
#define CM_ROUTE_LIFETIME_MS	30000
#define CM_NEIGHBOUR_BUCKETS	1024
#define CM_HOP_LIMIT_SHIFT	48

struct cm_route_query {
	struct rdma_dev_addr addr;
	u32 direct_stamp;
	u32 gateway_stamp;
	int status;
	/* By whichever sees the answer first: the worker or the callback */
	atomic_t claimed;
};

static atomic_t cm_link_changes;
static atomic_t cm_fib_changes;
static atomic_t cm_any_neighbour_changes;
static atomic_t cm_neighbour_changes[CM_NEIGHBOUR_BUCKETS];
static unsigned int cm_net_id;

u32 cm_link_epoch(void)
{
	return atomic_read(&cm_link_changes);
}

void cm_link_changed(void)
{
	atomic_inc(&cm_link_changes);
}

/* The last four bytes serve IPv4, IPv6 and the GIDs of both alike. */
static atomic_t *cm_neighbour_bucket(const u8 *address, size_t length)
{
	u32 hash = jhash(address + length - sizeof(u32), sizeof(u32), 0);

	return &cm_neighbour_changes[hash % CM_NEIGHBOUR_BUCKETS];
}

/* ib_core does not say which gateway it chose, so then any neighbour counts. */
static u32 cm_route_stamp(const struct cm_peer *peer, bool via_gateway)
{
	const union ib_gid *gid = &peer->key.gid;
	u32 stamp = cm_link_epoch() + atomic_read(&cm_fib_changes);
	struct net_device *ndev;

	stamp += atomic_read(via_gateway ? &cm_any_neighbour_changes :
			     cm_neighbour_bucket(gid->raw, sizeof(gid->raw)));

	/* IPv4 calls its notifier before a change, and counts this after. */
	rcu_read_lock();
	ndev = rcu_dereference(peer->key.sgid_attr->ndev);
	if (ndev)
		stamp += rt_genid_ipv4(dev_net(ndev));
	rcu_read_unlock();
	return stamp;
}

bool cm_route_is_fresh(struct cm_peer *peer)
{
	struct cm_route *route = &peer->route;
	u32 stamp;
	int status;

	if (!peer->key.sgid_attr)
		return true;

	/* Pairs with cm_route_store(). */
	stamp = smp_load_acquire(&route->stamp);
	status = READ_ONCE(route->status);
	return status != -ENODATA && status != -ENOMEM &&
	       stamp == cm_route_stamp(peer, READ_ONCE(route->via_gateway)) &&
	       cm_now() - READ_ONCE(route->time) <
			(status ? CM_NEIGHBOUR_WAIT_MS : CM_ROUTE_LIFETIME_MS);
}

static void cm_route_store(struct cm_route *route,
			   const struct cm_route_query *query)
{
	bool via_gateway = query->addr.network != RDMA_NETWORK_IB;

	if (!query->status)
		atomic64_set(&route->hop,
			     ether_addr_to_u64(query->addr.dst_dev_addr) |
			     (u64)query->addr.hoplimit << CM_HOP_LIMIT_SHIFT);
	WRITE_ONCE(route->status, query->status);
	WRITE_ONCE(route->via_gateway, via_gateway);
	WRITE_ONCE(route->time, cm_now());
	/* Pairs with cm_route_is_fresh(). */
	smp_store_release(&route->stamp, via_gateway ? query->gateway_stamp :
						       query->direct_stamp);
}

static void cm_route_resolved(int status, struct sockaddr *source,
			      struct rdma_dev_addr *addr, void *peer)
{
	struct cm_route_query *query = container_of(addr, typeof(*query), addr);

	query->status = status;
	if (!atomic_xchg(&query->claimed, true))
		cm_peer_wake(peer);
}

/* Returns true if the answer is yet to come. */
static bool cm_route_ask(struct cm_peer *peer, struct cm_route_query *query)
{
	const struct ib_gid_attr *sgid_attr = peer->key.sgid_attr;
	struct in6_addr *gid = (struct in6_addr *)&peer->key.gid;
	struct sockaddr_in6 source, destination;
	int ret;

	/* Such a GID holds its MAC, and IP plays no part. */
	if (sgid_attr->gid_type == IB_GID_TYPE_ROCE && rdma_link_local_addr(gid)) {
		rdma_get_ll_mac(gid, query->addr.dst_dev_addr);
		query->addr.hoplimit = U8_MAX;
		return false;
	}

	rdma_gid2ip((struct sockaddr *)&source, &sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&destination, &peer->key.gid);
	query->addr.net = &init_net;
	query->addr.sgid_attr = sgid_attr;
	ret = rdma_resolve_ip((struct sockaddr *)&source,
			      (struct sockaddr *)&destination, &query->addr,
			      CM_NEIGHBOUR_WAIT_MS, cm_route_resolved, true, peer);
	if (ret) {
		query->status = ret;
		return false;
	}

	/*
	 * A known neighbour is filled in at once. The callback would wait on one
	 * queue for the whole host, behind the handlers of rdma_cm's consumers.
	 */
	if (is_zero_ether_addr(query->addr.dst_dev_addr) ||
	    atomic_xchg(&query->claimed, true))
		return true;
	rdma_addr_cancel(&query->addr);
	return false;
}

/**
 * cm_route_begin - look the route up again
 * @peer: A RoCE peer, whose worker is calling.
 *
 * Return: true if the lookup goes on. The worker is then woken again, and must
 * call cm_route_finish().
 */
bool cm_route_begin(struct cm_peer *peer)
{
	struct cm_route_query *query = kzalloc(sizeof(*query), GFP_KERNEL);

	if (!query) {
		WRITE_ONCE(peer->route.status, -ENOMEM);
		return false;
	}
	query->direct_stamp = cm_route_stamp(peer, false);
	query->gateway_stamp = cm_route_stamp(peer, true);
	if (cm_route_ask(peer, query)) {
		peer->route.query = query;
		return true;
	}
	cm_route_store(&peer->route, query);
	kfree(query);
	return false;
}

void cm_route_finish(struct cm_peer *peer)
{
	struct cm_route_query *query = peer->route.query;

	/* Our callback must have returned before the module can go. */
	rdma_addr_cancel(&query->addr);
	cm_route_store(&peer->route, query);
	peer->route.query = NULL;
	kfree(query);
}

static bool cm_route_may_send(const struct cm_peer *peer, int status)
{
	if (!rcu_access_pointer(peer->key.sgid_attr->ndev))
		return false;
	if (!status || status == -ENODATA)
		return true;

	/*
	 * An adapter can try the MAC that it had, but rxe routes each packet anew.
	 * One with no route stops its QP1 for good, and 65 that wait for a silent
	 * neighbour hold up all the others.
	 */
	return (status == -ETIMEDOUT || status == -ENOMEM) &&
	       peer->port->dev->ib->ops.driver_id != RDMA_DRIVER_RXE;
}

/**
 * cm_route_fill - bring an address's MAC up to date
 * @peer: The peer that it leads to.
 * @attr: The address. If it has no MAC yet, it also takes the route's hop limit.
 *
 * A neighbour that is only silent keeps the MAC that @attr has.
 *
 * Return: 0, or -EHOSTUNREACH if nothing should be sent there.
 */
int cm_route_fill(struct cm_peer *peer, struct rdma_ah_attr *attr)
{
	bool unresolved;
	int status;
	u64 hop;

	if (!peer->key.sgid_attr)
		return 0;

	status = READ_ONCE(peer->route.status);
	hop = atomic64_read(&peer->route.hop);
	unresolved = is_zero_ether_addr(attr->roce.dmac);
	if (hop && (!status || unresolved)) {
		u64_to_ether_addr(hop, attr->roce.dmac);
		if (unresolved)
			attr->grh.hop_limit = hop >> CM_HOP_LIMIT_SHIFT;
	} else if (unresolved) {
		return -EHOSTUNREACH;
	}
	return cm_route_may_send(peer, status) ? 0 : -EHOSTUNREACH;
}

/* Why a peer has no route. A lookup that lacked memory has proved nothing. */
enum cm_reason cm_route_refusal(const struct cm_peer *peer)
{
	return READ_ONCE(peer->route.status) == -ENOMEM ? CM_REASON_NO_MEMORY :
							  CM_REASON_NO_ROUTE;
}

static int cm_netdev_event(struct notifier_block *block, unsigned long event,
			   void *info)
{
	cm_link_changed();
	return NOTIFY_DONE;
}

static int cm_fib_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	atomic_inc(&cm_fib_changes);
	return NOTIFY_DONE;
}

static int cm_net_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	const struct neighbour *neighbour = info;

	if (event == NETEVENT_NEIGH_UPDATE) {
		atomic_inc(cm_neighbour_bucket(neighbour->primary_key,
					       neighbour->tbl->key_len));
		atomic_inc(&cm_any_neighbour_changes);
	} else if (event == NETEVENT_REDIRECT) {
		atomic_inc(&cm_fib_changes);
	}
	return NOTIFY_DONE;
}

static int __net_init cm_net_init(struct net *net)
{
	struct notifier_block *block = net_generic(net, cm_net_id);
	int ret;

	block->notifier_call = cm_fib_event;
	ret = register_fib_notifier(net, block, NULL, NULL);
	/*
	 * The routes would not stand still, which must not leave the host with no
	 * CM. IPv6 routes there are then followed only as ours expire.
	 */
	if (ret == -EBUSY)
		block->notifier_call = NULL;
	return block->notifier_call ? ret : 0;
}

static void __net_exit cm_net_exit(struct net *net)
{
	struct notifier_block *block = net_generic(net, cm_net_id);

	if (block->notifier_call)
		unregister_fib_notifier(net, block);
}

static struct pernet_operations cm_net_operations = {
	.init = cm_net_init,
	.exit = cm_net_exit,
	.id = &cm_net_id,
	.size = sizeof(struct notifier_block),
};

static struct notifier_block cm_netdev_notifier = {
	.notifier_call = cm_netdev_event,
};

static struct notifier_block cm_net_notifier = {
	.notifier_call = cm_net_event,
};

int cm_routes_start(void)
{
	int ret = register_pernet_subsys(&cm_net_operations);

	if (ret)
		return ret;
	ret = register_netdevice_notifier(&cm_netdev_notifier);
	if (ret)
		goto unregister_pernet;
	ret = register_netevent_notifier(&cm_net_notifier);
	if (ret)
		goto unregister_netdev;
	return 0;

unregister_netdev:
	unregister_netdevice_notifier(&cm_netdev_notifier);
unregister_pernet:
	unregister_pernet_subsys(&cm_net_operations);
	return ret;
}

void cm_routes_stop(void)
{
	unregister_netevent_notifier(&cm_net_notifier);
	unregister_netdevice_notifier(&cm_netdev_notifier);
	unregister_pernet_subsys(&cm_net_operations);
}
