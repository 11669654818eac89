// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The generic netlink family's commands. */
#include "failures.h"
#include "history.h"
#include "netlink.h"
#include "relay.h"

/* Starts a message of a dump. Returns NULL if the buffer is full. */
void *cm_netlink_begin(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &cm_netlink_family, NLM_F_MULTI, request->cmd);
}

/* Ends the message, or takes it back after an @error, which it returns. */
int cm_netlink_end(struct sk_buff *skb, void *header, int error)
{
	if (error)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return error;
}

bool cm_netlink_is_admin(struct netlink_callback *cb)
{
	return netlink_net_capable(cb->skb, CAP_NET_ADMIN);
}

static int cm_netlink_dump_slots(struct sk_buff *skb, struct netlink_callback *cb, long slots,
				 int (*put)(struct sk_buff *skb, unsigned int slot,
					    u64 net_cookie, bool admin))
{
	bool admin = cm_netlink_is_admin(cb);
	long *slot = &cb->args[0];
	void *header;

	for (; *slot < slots; ++*slot) {
		header = cm_netlink_begin(skb, cb);
		if (!header ||
		    cm_netlink_end(skb, header,
				   put(skb, *slot, cm_netlink_net_cookie(cb), admin)) == -EMSGSIZE)
			break;
	}
	return skb->len;
}

static int cm_netlink_dump_failures(struct sk_buff *skb, struct netlink_callback *cb)
{
	return cm_netlink_dump_slots(skb, cb, CM_FAILURE_SLOTS, cm_failures_put);
}

static int cm_netlink_dump_history(struct sk_buff *skb, struct netlink_callback *cb)
{
	return cm_netlink_dump_slots(skb, cb, CM_HISTORY_SLOTS, cm_history_put);
}

static int cm_netlink_dump_policy_error(struct sk_buff *skb, struct netlink_callback *cb)
{
	return cm_netlink_dump_slots(skb, cb, 1, cm_netlink_put_policy_error);
}

static int cm_netlink_start_monitor(struct sk_buff *skb, struct genl_info *info)
{
	cm_relay_start_events();
	return 0;
}

static int cm_netlink_start_capture(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size_64bit(sizeof(u64)), GFP_KERNEL);
	void *header = reply ? genlmsg_put_reply(reply, info, &cm_netlink_family, 0,
						 IB_CM_NL_START_CAPTURE) : NULL;

	if (!header || cm_put_u64(reply, IB_CM_NLA_MISSED, cm_relay_start_packets())) {
		nlmsg_free(reply);
		return -ENOMEM;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

#define CM_ADMIN_OP(command, function) {				\
	.cmd = IB_CM_NL_##command, .doit = function, .flags = GENL_UNS_ADMIN_PERM, \
	.policy = cm_netlink_policy, .maxattr = CM_NETLINK_MAX_ATTRIBUTE,	\
}

static const struct genl_ops cm_netlink_ops[] = {
	{
		.cmd = IB_CM_NL_GET_CONNECTIONS,
		.start = cm_netlink_start_walk,
		.dumpit = cm_netlink_dump_connections,
		.done = cm_netlink_end_walk,
	}, {
		.cmd = IB_CM_NL_GET_LISTENERS,
		.start = cm_netlink_start_walk,
		.dumpit = cm_netlink_dump_listeners,
		.done = cm_netlink_end_walk,
	}, {
		.cmd = IB_CM_NL_GET_STATS,
		.start = cm_netlink_start_stats,
		.dumpit = cm_netlink_dump_stats,
	}, {
		.cmd = IB_CM_NL_GET_FAILURES,
		.dumpit = cm_netlink_dump_failures,
	}, {
		.cmd = IB_CM_NL_START_MONITOR,
		.doit = cm_netlink_start_monitor,
	}, {
		.cmd = IB_CM_NL_GET_RULES,
		.dumpit = cm_netlink_dump_rules,
	}, {
		.cmd = IB_CM_NL_GET_POLICY_ERROR,
		.dumpit = cm_netlink_dump_policy_error,
	}, {
		.cmd = IB_CM_NL_GET_HISTORY,
		.dumpit = cm_netlink_dump_history,
	},
	CM_ADMIN_OP(ADD_RULE, cm_netlink_add_rule),
	CM_ADMIN_OP(DEL_RULE, cm_netlink_delete_rule),
	CM_ADMIN_OP(SET_RULES, cm_netlink_set_rules),
	CM_ADMIN_OP(SET_POLICY_ERROR, cm_netlink_set_policy_error),
	CM_ADMIN_OP(KILL, cm_netlink_kill),
	CM_ADMIN_OP(PROBE, cm_netlink_probe),
	CM_ADMIN_OP(GET_PROBE, cm_netlink_get_probe),
	CM_ADMIN_OP(START_CAPTURE, cm_netlink_start_capture),
};

static const struct genl_multicast_group cm_netlink_groups[] = {
	[CM_NETLINK_MONITOR] = { .name = IB_CM_NL_GROUP_MONITOR },
	[CM_NETLINK_ADMIN] = { .name = IB_CM_NL_GROUP_ADMIN, CM_GENL_ADMIN_GROUP },
	[CM_NETLINK_CAPTURE] = { .name = IB_CM_NL_GROUP_CAPTURE, CM_GENL_ADMIN_GROUP },
};

struct genl_family cm_netlink_family __ro_after_init = {
	.name = IB_CM_NL_FAMILY,
	.version = IB_CM_NL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = cm_netlink_ops,
	.n_ops = ARRAY_SIZE(cm_netlink_ops),
	CM_GENL_GROUPS(cm_netlink_groups),
};

int cm_netlink_start(void)
{
	return genl_register_family(&cm_netlink_family);
}

void cm_netlink_stop(void)
{
	cm_relay_stop();
	genl_unregister_family(&cm_netlink_family);
}
