// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The netlink commands that read and change a namespace's rules. */

#include <net/ipv6.h>

#include "netlink.h"
#include "snapshot.h"
#include "exchange/exchange.h"

#define CM_SETTING_POLICY(NAME, least, most) \
	[IB_CM_NLA_##NAME] = { .type = NLA_U32 },
#define CM_SETTING_RANGE(NAME, least, most) \
	[CM_##NAME] = { least, most },

static const struct nla_policy cm_rule_policy[IB_CM_NLA_DENY + 1] = {
	[IB_CM_NLA_RULE_NUMBER] = NLA_POLICY_MIN(NLA_U32, 1),
	[IB_CM_NLA_DEVICE] = { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[IB_CM_NLA_PORT] = NLA_POLICY_MIN(NLA_U32, 1),
	[IB_CM_NLA_PEER_GID] = NLA_POLICY_EXACT_LEN(sizeof(union ib_gid)),
	[IB_CM_NLA_PEER_PREFIX] = NLA_POLICY_MAX(NLA_U32, 128),
	[IB_CM_NLA_PEER_LID] = NLA_POLICY_MIN(NLA_U32, 1),
	[IB_CM_NLA_SERVICE_ID] = { .type = NLA_U64 },
	CM_SETTINGS(CM_SETTING_POLICY)
};

const struct nla_policy cm_netlink_policy[CM_NETLINK_MAX_ATTRIBUTE + 1] = {
	[IB_CM_NLA_LOCAL_ID] = { .type = NLA_U32 },
	[IB_CM_NLA_FIRST] = { .type = NLA_FLAG },
	[IB_CM_NLA_RULE] = { .type = NLA_NESTED },
	[IB_CM_NLA_RULE_NUMBER] = { .type = NLA_U32 },
	[IB_CM_NLA_POLICY_ERROR] = { .type = NLA_NUL_STRING, .len = IB_CM_MAX_POLICY_ERROR },
};

static u64 cm_net_cookie(struct genl_info *info)
{
	return cm_compat_net_cookie(genl_info_net(info));
}

static bool cm_only_first(const struct genl_info *info)
{
	return nla_get_flag(info->attrs[IB_CM_NLA_FIRST]);
}

static u32 cm_u32_or(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static void cm_read_selector(struct cm_policy_rule *rule, struct nlattr **attrs)
{
	struct cm_selector *selector = &rule->selector;

	if (attrs[IB_CM_NLA_DEVICE]) {
		nla_strscpy(rule->device, attrs[IB_CM_NLA_DEVICE], sizeof(rule->device));
		selector->device = rule->device;
	}
	selector->has_peer = attrs[IB_CM_NLA_PEER_GID];
	if (selector->has_peer) {
		selector->prefix = cm_u32_or(attrs[IB_CM_NLA_PEER_PREFIX], 128);
		ipv6_addr_prefix((struct in6_addr *)&selector->peer,
				 nla_data(attrs[IB_CM_NLA_PEER_GID]), selector->prefix);
	}
	selector->has_service = attrs[IB_CM_NLA_SERVICE_ID];
	if (selector->has_service)
		selector->service_id = nla_get_u64(attrs[IB_CM_NLA_SERVICE_ID]);
	selector->port = cm_u32_or(attrs[IB_CM_NLA_PORT], 0);
	selector->lid = cm_u32_or(attrs[IB_CM_NLA_PEER_LID], 0);
}

static int cm_read_settings(struct cm_settings *settings, struct nlattr **attrs,
			    struct netlink_ext_ack *extack)
{
	static const struct {
		u32 least, most;
	} ranges[] = { CM_SETTINGS(CM_SETTING_RANGE) };

	for (int setting = 0; setting < CM_SETTING_COUNT; setting++) {
		const struct nlattr *attr = attrs[CM_SETTING_ATTRIBUTE(setting)];
		u32 value = cm_u32_or(attr, 0);

		if (value && (value < ranges[setting].least || value > ranges[setting].most)) {
			NL_SET_ERR_MSG_ATTR(extack, attr, "The setting is out of range");
			return -ERANGE;
		}
		settings->given |= attr ? BIT(setting) : 0;
		settings->value[setting] = value;
	}
	if (settings->given)
		return 0;
	NL_SET_ERR_MSG(extack, "A rule needs a setting");
	return -EINVAL;
}

static struct cm_policy_rule *cm_read_rule(const struct nlattr *nest, struct genl_info *info)
{
	struct nlattr *attrs[ARRAY_SIZE(cm_rule_policy)];
	struct cm_settings settings = {};
	struct cm_policy_rule *rule;
	int ret;

	ret = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, cm_rule_policy, info->extack) ?:
	      cm_read_settings(&settings, attrs, info->extack);
	if (ret)
		return ERR_PTR(ret);
	rule = kzalloc(sizeof(*rule), GFP_KERNEL_ACCOUNT);
	if (!rule)
		return ERR_PTR(-ENOMEM);
	cm_read_selector(rule, attrs);
	rule->settings = settings;
	rule->number = cm_u32_or(attrs[IB_CM_NLA_RULE_NUMBER], 0);
	return rule;
}

/* The rules have changed, so a failure here must not pass for their refusal. */
static int cm_reach_connections(void)
{
	return cm_rules_changed() ? -EINPROGRESS : 0;
}

int cm_netlink_add_rule(struct sk_buff *skb, struct genl_info *info)
{
	struct cm_policy_rule *rule;

	if (GENL_REQ_ATTR_CHECK(info, IB_CM_NLA_RULE))
		return -EINVAL;
	rule = cm_read_rule(info->attrs[IB_CM_NLA_RULE], info);
	return PTR_ERR_OR_ZERO(rule) ?: cm_policy_add(cm_net_cookie(info), rule) ?:
	       cm_reach_connections();
}

int cm_netlink_delete_rule(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, IB_CM_NLA_RULE_NUMBER))
		return -EINVAL;
	return cm_policy_delete(cm_net_cookie(info),
				nla_get_u32(info->attrs[IB_CM_NLA_RULE_NUMBER])) ?:
	       cm_reach_connections();
}

#define cm_for_each_rule(nest, info, left)				\
	nlmsg_for_each_attr(nest, (info)->nlhdr, GENL_HDRLEN, left)	\
		if (nla_type(nest) == IB_CM_NLA_RULE)

static int cm_read_rules(struct cm_rules *rules, struct genl_info *info)
{
	struct cm_policy_rule *rule;
	const struct nlattr *nest;
	u32 last = 0;
	int left;

	cm_for_each_rule(nest, info, left) {
		rule = cm_read_rule(nest, info);
		if (IS_ERR(rule))
			return PTR_ERR(rule);
		rules->list[rules->count++] = rule;
		if (rule->number <= last || rule->number > IB_CM_MAX_RULE_NUMBER) {
			NL_SET_ERR_MSG_ATTR(info->extack, nest, "The rules' numbers must rise");
			return -EINVAL;
		}
		last = rule->number;
	}
	return 0;
}

int cm_netlink_set_rules(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *nest;
	unsigned int count = 0;
	struct cm_rules *rules;
	int left, ret;

	cm_for_each_rule(nest, info, left)
		count++;
	if (count > IB_CM_MAX_RULES)
		return -ENOSPC;
	rules = cm_rules_alloc(count);
	if (!rules)
		return -ENOMEM;
	ret = cm_read_rules(rules, info);
	if (ret) {
		cm_policy_discard(rules);
		return ret;
	}
	return cm_policy_replace(cm_net_cookie(info), rules, cm_only_first(info)) ?:
	       cm_reach_connections();
}

int cm_netlink_set_policy_error(struct sk_buff *skb, struct genl_info *info)
{
	const char *text;
	int ret;

	if (GENL_REQ_ATTR_CHECK(info, IB_CM_NLA_POLICY_ERROR))
		return -EINVAL;
	text = nla_data(info->attrs[IB_CM_NLA_POLICY_ERROR]);
	ret = cm_policy_set_error(cm_net_cookie(info), text, cm_only_first(info));
	/* Any user may own some other namespace. */
	if (ret != -EEXIST && net_eq(genl_info_net(info), &init_net))
		pr_warn_ratelimited("ib_cm: the policy was not loaded: %*pEhp\n",
				    (int)strlen(text), text);
	return ret;
}

/* Returns -ENOENT if there is none. */
int cm_netlink_put_policy_error(struct sk_buff *skb, unsigned int slot, u64 net_cookie, bool admin)
{
	const struct cm_policy *policy;
	const char *error;
	int ret;

	rcu_read_lock();
	policy = cm_policy_find(net_cookie);
	error = policy ? rcu_dereference(policy->error) : NULL;
	ret = error ? nla_put_string(skb, IB_CM_NLA_POLICY_ERROR, error) : -ENOENT;
	rcu_read_unlock();
	return ret;
}

static int cm_put_rule(struct sk_buff *skb, const struct cm_policy_rule *rule)
{
	const struct cm_selector *its = &rule->selector;

	if (nla_put_u32(skb, IB_CM_NLA_RULE_NUMBER, rule->number) ||
	    (its->device && nla_put_string(skb, IB_CM_NLA_DEVICE, its->device)) ||
	    (its->port && nla_put_u32(skb, IB_CM_NLA_PORT, its->port)) ||
	    (its->has_peer && (nla_put(skb, IB_CM_NLA_PEER_GID, sizeof(its->peer), &its->peer) ||
			       nla_put_u32(skb, IB_CM_NLA_PEER_PREFIX, its->prefix))) ||
	    (its->lid && nla_put_u32(skb, IB_CM_NLA_PEER_LID, its->lid)) ||
	    (its->has_service &&
	     nla_put_u64_64bit(skb, IB_CM_NLA_SERVICE_ID, its->service_id, IB_CM_NLA_PAD)))
		return -EMSGSIZE;
	return cm_put_settings(skb, &rule->settings) ?:
	       nla_put_u64_64bit(skb, IB_CM_NLA_HITS, atomic_long_read(&rule->hits), IB_CM_NLA_PAD);
}

/* It goes on by number, so a change meanwhile hides no rule that stays. */
int cm_netlink_dump_rules(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct cm_rules *rules;
	long *done = &cb->args[0];
	void *header;

	rcu_read_lock();
	rules = cm_policy_rules(cm_netlink_net_cookie(cb));
	for (unsigned int place = 0; rules && place < rules->count; place++) {
		if (rules->list[place]->number <= *done)
			continue;
		header = cm_netlink_begin(skb, cb);
		if (!header || cm_netlink_end(skb, header, cm_put_rule(skb, rules->list[place])))
			break;
		*done = rules->list[place]->number;
	}
	rcu_read_unlock();
	return skb->len;
}
