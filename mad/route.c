// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Asks the FIB and the neighbour table what ib_core would ask them, but without
 * sleeping and without its one queue for the whole host.
 */
#include <net/arp.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/ib_addr.h>

#include "route.h"

struct cm_route {
	struct dst_entry *dst;
	/* These two name the neighbour. @table is NULL if the peer is this host. */
	struct neigh_table *table;
	const void *key;
	u32 cookie;
	u8 hop_limit;
};

static int cm_route_ipv4(struct cm_route *route, struct net_device *ndev,
			 const struct in6_addr *from, const struct in6_addr *to)
{
	struct flowi4 flow = {
		.flowi4_oif = ndev->ifindex,
		.saddr = from->s6_addr32[3],
		.daddr = to->s6_addr32[3],
	};
	struct rtable *rt = ip_route_output_key(dev_net(ndev), &flow);

	if (IS_ERR(rt))
		return PTR_ERR(rt);
	route->dst = &rt->dst;
	route->hop_limit = ip4_dst_hoplimit(&rt->dst);
	route->key = cm_compat_gateway6(rt);
	if (IS_ENABLED(CONFIG_IPV6) && route->key) {
		route->table = &nd_tbl;
	} else if (rt->rt_type != RTN_LOCAL) {
		route->table = &arp_tbl;
		route->key = cm_compat_gateway4(rt) ?: &to->s6_addr32[3];
	}
	return 0;
}

static int cm_route_ipv6(struct cm_route *route, struct net_device *ndev,
			 const struct in6_addr *from, const struct in6_addr *to)
{
	struct flowi6 flow = { .flowi6_oif = ndev->ifindex, .saddr = *from, .daddr = *to };
	struct rt6_info *rt;

	if (!ipv6_mod_enabled())
		return -EAFNOSUPPORT;
	route->dst = ip6_dst_lookup_flow(dev_net(ndev), NULL, &flow, NULL);
	if (IS_ERR(route->dst))
		return PTR_ERR(route->dst);
	route->hop_limit = ip6_dst_hoplimit(route->dst);
	rt = container_of(route->dst, struct rt6_info, dst);
	route->cookie = rt6_get_cookie(rt);
	if (!(rt->rt6i_flags & RTF_LOCAL)) {
		route->table = &nd_tbl;
		route->key = rt6_nexthop(rt, to);
	}
	return 0;
}

static int cm_route_neighbour(const struct cm_route *route, bool solicit,
			      struct cm_hop *hop)
{
	struct neighbour *neighbour;
	bool valid;

	neighbour = __neigh_lookup(route->table, route->key, READ_ONCE(route->dst->dev),
				   solicit);
	if (!neighbour)
		return -EAGAIN;

	hop->no_carrier = !netif_carrier_ok(neighbour->dev);
	read_lock_bh(&neighbour->lock);
	valid = neighbour->nud_state & NUD_VALID;
	if (valid)
		neigh_ha_snapshot(hop->mac, neighbour, neighbour->dev);
	read_unlock_bh(&neighbour->lock);

	if (solicit) {
		neigh_event_send(neighbour, NULL);
		hop->neighbour = neighbour;
	}
	neigh_release(neighbour);
	return valid ? 0 : -EAGAIN;
}

static int cm_route_over_ip(struct net_device *ndev, const struct in6_addr *from,
			    const struct in6_addr *to, bool solicit, struct cm_hop *hop,
			    struct cm_route_ref *ref)
{
	struct cm_route route = {};
	int ret;

	if (ipv6_addr_v4mapped(from) != ipv6_addr_v4mapped(to))
		return -EINVAL;
	ret = ipv6_addr_v4mapped(to) ? cm_route_ipv4(&route, ndev, from, to) :
				       cm_route_ipv6(&route, ndev, from, to);
	/* IPv4 says so when it cannot allocate. */
	if (ret)
		return ret == -ENOBUFS ? -ENOMEM : ret;

	hop->hop_limit = route.hop_limit;
	if (route.table)
		ret = cm_route_neighbour(&route, solicit, hop);
	else
		memcpy(hop->mac, ndev->dev_addr, ETH_ALEN);
	/* An IPv6 route points into its namespace, which a stuck send could outlive. */
	if (ref && !ret && (ipv6_addr_v4mapped(to) || net_eq(dev_net(ndev), &init_net)))
		*ref = (struct cm_route_ref){ route.dst, route.cookie, route.hop_limit };
	else
		dst_release(route.dst);
	return ret;
}

/**
 * cm_route_lookup - find the next hop that the kernel would choose now
 * @sgid_attr: Our address.
 * @dgid: The peer's.
 * @solicit: Have the kernel ask for the neighbour, if that is unknown or stale.
 * @hop: The result.
 * @ref: Gains the route on success, for dst_release(); or NULL.
 *
 * Context: cm_may_route(). It does not sleep.
 * Return: 0; -EAGAIN if only the neighbour is missing; -ENOMEM; or another error
 * if there is no route.
 */
int cm_route_lookup(const struct ib_gid_attr *sgid_attr, const union ib_gid *dgid,
		    bool solicit, struct cm_hop *hop, struct cm_route_ref *ref)
{
	struct in6_addr *from = (struct in6_addr *)&sgid_attr->gid;
	struct in6_addr *to = (struct in6_addr *)dgid;
	struct net_device *ndev;
	int ret;

	lockdep_assert_irqs_enabled();
	*hop = (struct cm_hop){ .hop_limit = U8_MAX };
	/* Such a GID holds its MAC, and IP plays no part. */
	if (sgid_attr->gid_type == IB_GID_TYPE_ROCE && rdma_link_local_addr(to)) {
		rdma_get_ll_mac(to, hop->mac);
		return 0;
	}

	rcu_read_lock();
	ndev = rcu_dereference(sgid_attr->ndev);
	ret = ndev ? cm_route_over_ip(ndev, from, to, solicit, hop, ref) : -EADDRNOTAVAIL;
	rcu_read_unlock();
	return ret;
}
