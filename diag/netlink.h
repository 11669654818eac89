/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family; Documentation/netlink/ib_cm.yaml describes it. */
#ifndef CM_NETLINK_H
#define CM_NETLINK_H

#include <net/genetlink.h>
#include <uapi/rdma/ib_cm_netlink.h>

#include "diag.h"

enum cm_netlink_group {
	CM_NETLINK_MONITOR,
	CM_NETLINK_ADMIN,
	CM_NETLINK_CAPTURE,
};

extern struct genl_family cm_netlink_family;

void *cm_netlink_begin(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_end(struct sk_buff *skb, void *header, int error);
bool cm_netlink_is_admin(struct netlink_callback *cb);

static inline u64 cm_netlink_net_cookie(struct netlink_callback *cb)
{
	return cm_compat_net_cookie(sock_net(cb->skb->sk));
}

/* diag/netlink_ids.c */
int cm_netlink_start_walk(struct netlink_callback *cb);
int cm_netlink_dump_connections(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_dump_listeners(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_end_walk(struct netlink_callback *cb);

/* diag/netlink_ports.c */
int cm_netlink_start_stats(struct netlink_callback *cb);
int cm_netlink_dump_stats(struct sk_buff *skb, struct netlink_callback *cb);

/* diag/netlink_rules.c */
#define CM_NETLINK_MAX_ATTRIBUTE IB_CM_NLA_RULE_NUMBER
extern const struct nla_policy cm_netlink_policy[CM_NETLINK_MAX_ATTRIBUTE + 1];

int cm_netlink_dump_rules(struct sk_buff *skb, struct netlink_callback *cb);
int cm_netlink_add_rule(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_delete_rule(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_set_rules(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_set_policy_error(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_put_policy_error(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin);

/* diag/netlink_control.c */
int cm_netlink_kill(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_probe(struct sk_buff *skb, struct genl_info *info);
int cm_netlink_get_probe(struct sk_buff *skb, struct genl_info *info);

#endif /* CM_NETLINK_H */
