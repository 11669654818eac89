// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Dumps each port's counters, and its limits with their use. */
#include <linux/rhashtable.h>

#include "diag.h"
#include "netlink.h"
#include "snapshot.h"
#include "mad/mad.h"

/* How much of each limit is used. For a limit on each peer, it is the busiest one's. */
struct cm_use {
	CM_LIMITS(CM_LIMIT_MEMBER)
};

static DEFINE_MUTEX(cm_ports_mutex);
static LIST_HEAD(cm_ports);

void cm_netlink_add_port(struct cm_port *port)
{
	mutex_lock(&cm_ports_mutex);
	list_add_tail(&port->link, &cm_ports);
	mutex_unlock(&cm_ports_mutex);
}

void cm_netlink_remove_port(struct cm_port *port)
{
	mutex_lock(&cm_ports_mutex);
	list_del(&port->link);
	mutex_unlock(&cm_ports_mutex);
}

static int cm_put_figure(struct sk_buff *skb, const char *group, const char *name,
			 u64 value, u64 maximum)
{
	struct nlattr *nest = nla_nest_start(skb, group ? IB_CM_NLA_COUNTER :
							  IB_CM_NLA_LIMIT);

	if (!nest || nla_put_string(skb, IB_CM_NLA_NAME, name) ||
	    nla_put_u64_64bit(skb, IB_CM_NLA_VALUE, value, IB_CM_NLA_PAD) ||
	    (group ? nla_put_string(skb, IB_CM_NLA_GROUP, group) :
		     nla_put_u64_64bit(skb, IB_CM_NLA_MAXIMUM, maximum, IB_CM_NLA_PAD)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int cm_put_counters(struct sk_buff *skb, struct cm_port *port)
{
	static const char *const groups[CM_COUNTER_GROUPS] = {
		[CM_TX_MSGS] = "sent",
		[CM_TX_RETRIES] = "resent",
		[CM_RX_MSGS] = "received",
		[CM_RX_DUPLICATES] = "duplicates",
	};
	static const char *const kinds[] = {
		[CM_DROP] = "drops",
		[CM_REJECT] = "rejects",
		[CM_ODDITY] = "oddities",
		[CM_ENDING] = "endings",
	};
	unsigned int group, type, reason;

	for (group = 0; group < CM_COUNTER_GROUPS; group++)
		for (type = CM_MSG_REQ; type < CM_MSG_TYPES; type++)
			if (cm_put_figure(skb, groups[group], cm_message_names[type],
					  cm_count_messages(port, group, type), 0))
				return -EMSGSIZE;

	for (reason = CM_REASON_NONE + 1; reason < CM_REASON_COUNT; reason++)
		if (cm_put_figure(skb, kinds[cm_reasons[reason].kind], cm_reasons[reason].name,
				  cm_count_reason(port, reason), 0))
			return -EMSGSIZE;
	return 0;
}

static int cm_put_handshakes(struct sk_buff *skb, struct cm_port *port)
{
	char bound[sizeof("4294967295")];

	for (unsigned int bucket = 0; bucket < CM_HANDSHAKE_BUCKETS; bucket++) {
		snprintf(bound, sizeof(bound), "%u", CM_HANDSHAKE_BOUND_US(bucket));
		if (cm_put_figure(skb, "handshakes",
				  bucket < CM_HANDSHAKE_BUCKETS - 1 ? bound : "inf",
				  cm_count_handshakes(port, bucket), 0))
			return -EMSGSIZE;
	}
	return nla_put_u64_64bit(skb, IB_CM_NLA_HANDSHAKE_TOTAL_US, cm_count_handshake_us(port),
				 IB_CM_NLA_PAD);
}

static void cm_add_peers_use(struct cm_use *use, struct cm_port *port)
{
	struct cm_park_queue *queue;
	struct rhashtable_iter iter;
	struct cm_peer *peer;

	rhashtable_walk_enter(&port->peers, &iter);
	rhashtable_walk_start(&iter);
	while ((peer = rhashtable_walk_next(&iter))) {
		if (IS_ERR(peer))
			continue;
		use->max_source_requests = max_t(u32, use->max_source_requests,
						 atomic_read(&peer->requests));
		queue = READ_ONCE(peer->queue);
		if (!queue)
			continue;
		use->max_source_replies = max(use->max_source_replies,
					      cm_rate_used(&queue->replies));
		use->max_early_resends = max(use->max_early_resends,
					     cm_rate_used(&queue->early_resends));
	}
	rhashtable_walk_stop(&iter);
	rhashtable_walk_exit(&iter);
}

#define CM_PUT_LIMIT(name, initial, text) \
	cm_put_figure(skb, NULL, #name, use.name, CM_PARAM(name)) ?:

static int cm_put_limits(struct sk_buff *skb, struct cm_port *port, u64 net_cookie)
{
	const struct cm_rules *rules = cm_policy_rules(net_cookie);
	struct cm_use use = {
		.max_port_requests = atomic_read(&port->requests),
		.max_held = atomic_read(&port->dev->held),
		.max_port_replies = cm_rate_used(&port->replies),
		.max_port_early_resends = cm_rate_used(&port->early_resends),
		.max_port_probes = cm_rate_used(&port->probe_turns.taken),
		.max_port_sends = atomic_read(&port->sends),
		.max_port_peers = atomic_read(&port->unproven_peers),
		.max_closing = atomic_read(&port->dev->closing),
		.max_remembered = cm_seen_remembered(port->dev),
	};

	cm_add_peers_use(&use, port);
	return CM_LIMITS(CM_PUT_LIMIT)
	       cm_put_figure(skb, NULL, "listen_masks",
			     READ_ONCE(port->dev->listens.masks), CM_MATCH_MAX_MASKS) ?:
	       cm_put_figure(skb, NULL, "policy_rules", rules ? rules->count : 0, IB_CM_MAX_RULES);
}

/* Under RCU: the table of peers goes a grace period after the device is removed. */
static int cm_put_port(struct sk_buff *skb, struct netlink_callback *cb,
		       struct cm_port *port, bool stopped)
{
	struct cm_snapshot snap;
	void *header;

	lockdep_assert(rcu_read_lock_held());
	if (!cm_snapshot_port(&snap, port) ||
	    snap.net_cookie != cm_netlink_net_cookie(cb))
		return 0;
	header = cm_netlink_begin(skb, cb);
	if (!header)
		return -EMSGSIZE;
	return cm_netlink_end(skb, header, cm_snapshot_put(skb, &snap, false) ?:
					   cm_put_counters(skb, port) ?:
					   cm_put_handshakes(skb, port) ?:
					   cm_put_limits(skb, port, snap.net_cookie) ?:
					   cm_put_u32(skb, IB_CM_NLA_STUCK_MS,
						      cm_drain_stuck_ms(port)) ?:
					   stopped ? nla_put_flag(skb, IB_CM_NLA_STOPPED) : 0);
}

int cm_netlink_start_stats(struct netlink_callback *cb)
{
	/* One port takes more than the page that a dump gets unasked. */
	cb->min_dump_alloc = SZ_16K;
	return 0;
}

int cm_netlink_dump_stats(struct sk_buff *skb, struct netlink_callback *cb)
{
	long *done = &cb->args[0];
	struct cm_port *port;
	long index = 0;
	bool stopped;
	int ret = 0;

	mutex_lock(&cm_ports_mutex);
	list_for_each_entry(port, &cm_ports, link) {
		if (index++ < *done)
			continue;
		stopped = cm_port_has_stopped(port);
		rcu_read_lock();
		ret = cm_put_port(skb, cb, port, stopped);
		rcu_read_unlock();
		if (ret)
			break;
		++*done;
	}
	mutex_unlock(&cm_ports_mutex);
	return skb->len ?: ret;
}
