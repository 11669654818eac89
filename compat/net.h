/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How network namespaces, routes and generic netlink differ. */
#ifndef CM_COMPAT_NET_H
#define CM_COMPAT_NET_H

#include <net/genetlink.h>

/* A number other than 0 that no other namespace has, or had. */
static inline u64 cm_compat_net_cookie(const struct net *net)
{
#if CM_HAS_NET_COOKIE
	return net->net_cookie;
#else
	/* The cookie is 0 until BPF asks for it. Inodes are reused, but the mix is random. */
	return (u64)net->hash_mix << 32 | net->ns.inum;
#endif
}

/* The address of an IPv4 route's gateway, if it has one of that family; else NULL */
#if CM_HAS_GATEWAY_FAMILY
#define cm_compat_gateway4(rt) ((rt)->rt_gw_family == AF_INET ? &(rt)->rt_gw4 : NULL)
#define cm_compat_gateway6(rt) ((rt)->rt_gw_family == AF_INET6 ? &(rt)->rt_gw6 : NULL)
#else
#define cm_compat_gateway4(rt) ((rt)->rt_gateway ? &(rt)->rt_gateway : NULL)
#define cm_compat_gateway6(rt) NULL
#endif

#if !CM_HAS_NLA_STRSCPY
#define nla_strscpy nla_strlcpy
#endif

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) (!(info)->attrs[type])
#endif

/*
 * All multicast groups but the first need CAP_NET_ADMIN. CM_GENL_ADMIN_GROUP goes into
 * each of those, and CM_GENL_GROUPS into the family.
 */
#if CM_HAS_GROUP_FLAGS
/* Groups once used the flags of commands. */
#ifndef GENL_MCAST_CAP_NET_ADMIN
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif
#define CM_GENL_ADMIN_GROUP .flags = GENL_MCAST_CAP_NET_ADMIN
#define CM_GENL_GROUPS(groups) .mcgrps = groups, .n_mcgrps = ARRAY_SIZE(groups)

#elif CM_HAS_MCAST_BIND
static inline int cm_compat_mcast_bind(struct net *net, int group)
{
	return !group || ns_capable(net->user_ns, CAP_NET_ADMIN) ? 0 : -EPERM;
}

#define CM_GENL_ADMIN_GROUP
#define CM_GENL_GROUPS(groups) \
	.mcgrps = groups, .n_mcgrps = ARRAY_SIZE(groups), .mcast_bind = cm_compat_mcast_bind

#else
/* Any user could join them, so they are left out. */
#define CM_GENL_ADMIN_GROUP
#define CM_GENL_GROUPS(groups) .mcgrps = groups, .n_mcgrps = 1
#endif

#endif /* CM_COMPAT_NET_H */
