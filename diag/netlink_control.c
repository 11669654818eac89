// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The netlink commands that probe or end one connection. */
#include "netlink.h"
#include "snapshot.h"
#include "exchange/exchange.h"

/* Returns the id that the request names, held, if it is in the sender's namespace. */
static struct cm_id *cm_netlink_find_id(struct genl_info *info)
{
	struct cm_snapshot snap;
	struct cm_id *id;
	bool ours;

	if (GENL_REQ_ATTR_CHECK(info, IB_CM_NLA_LOCAL_ID))
		return ERR_PTR(-EINVAL);
	id = cm_id_find(nla_get_u32(info->attrs[IB_CM_NLA_LOCAL_ID]));
	if (!id)
		return ERR_PTR(-ENOTCONN);

	rcu_read_lock();
	spin_lock_irq(&id->lock);
	ours = id->av.peer && cm_snapshot_id(&snap, id) == genl_info_net(info);
	spin_unlock_irq(&id->lock);
	rcu_read_unlock();
	if (ours)
		return id;
	cm_id_put(id);
	return ERR_PTR(-ENOTCONN);
}

static int cm_netlink_act(struct genl_info *info, int (*act)(struct cm_id *id))
{
	struct cm_id *id = cm_netlink_find_id(info);
	int ret;

	if (IS_ERR(id))
		return PTR_ERR(id);
	ret = act(id);
	cm_id_put(id);
	return ret;
}

static int cm_probe_outcome(struct cm_id *id)
{
	static const int outcomes[] = {
		[CM_NOT_ASKED] = -ENODATA,
		[CM_ASKING] = -EINPROGRESS,
		[CM_STANDS] = 0,
		[CM_NO_ANSWER] = -ETIMEDOUT,
	};
	int ret = -ENOTCONN;

	spin_lock_irq(&id->lock);
	if (cm_state_in(id->state, CM_CONNECTED))
		ret = outcomes[id->policy ? id->policy->probe.verdict : CM_NOT_ASKED];
	spin_unlock_irq(&id->lock);
	return ret;
}

int cm_netlink_probe(struct sk_buff *skb, struct genl_info *info)
{
	return cm_netlink_act(info, cm_probe_now);
}

int cm_netlink_get_probe(struct sk_buff *skb, struct genl_info *info)
{
	return cm_netlink_act(info, cm_probe_outcome);
}

int cm_netlink_kill(struct sk_buff *skb, struct genl_info *info)
{
	return cm_netlink_act(info, cm_kill);
}
