/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family; <rdma/ib_cm_netlink.h> describes it. */
#ifndef CM_NETLINK_H
#define CM_NETLINK_H

#include <net/genetlink.h>

#include "diag.h"

enum cm_netlink_group {
	CM_NETLINK_MONITOR,
	CM_NETLINK_ADMIN,
};

extern struct genl_family cm_netlink_family;

void *cm_netlink_begin(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_end(struct sk_buff *skb, void *header, int error);
bool cm_netlink_is_admin(struct netlink_callback *cb);

static inline u64 cm_netlink_net_cookie(struct netlink_callback *cb)
{
	return sock_net(cb->skb->sk)->net_cookie;
}

/* diag/netlink_ids.c */
int cm_netlink_start_walk(struct netlink_callback *cb);
int cm_netlink_dump_connections(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_dump_listeners(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_end_walk(struct netlink_callback *cb);

/* diag/netlink_ports.c */
int cm_netlink_start_stats(struct netlink_callback *cb);
int cm_netlink_dump_stats(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* CM_NETLINK_H */
