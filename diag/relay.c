// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Events arise with interrupts off, where netlink cannot be used, so a worker
 * sends them. It also turns them off when it finds that the last listener has left.
 */
#include <linux/rtnetlink.h>

#include "capture.h"
#include "monitor.h"
#include "netlink.h"
#include "relay.h"

/* Events and packets that may wait for the worker. Listeners are told if more are lost. */
#define CM_RELAY_BACKLOG 8192
#define CM_EVENT_SIZE 768

/* An event; or, with a @length, a packet */
struct cm_relayed {
	struct llist_node link;
	struct net *net;	/* held */
	struct cm_snapshot snap;
	bool outgoing;
	u16 length;
	u8 packet[];
};

static void cm_relay_work(struct work_struct *work);

DEFINE_STATIC_KEY_FALSE(cm_monitor_key);
DEFINE_STATIC_KEY_FALSE(cm_capture_key);
/* Orders a listener's arrival with the worker's finding that there is none. */
static DEFINE_MUTEX(cm_relay_mutex);
static bool cm_relay_stopped;
static DECLARE_WORK(cm_relay_worker, cm_relay_work);
static LLIST_HEAD(cm_relay_queue);
static atomic_t cm_relay_queued;
static atomic_t cm_events_lost;
static atomic64_t cm_packets_lost;

static void cm_relay_lose(bool packet)
{
	if (packet)
		atomic64_inc(&cm_packets_lost);
	else
		atomic_set(&cm_events_lost, true);
}

static struct cm_relayed *cm_relayed_create(const struct cm_snapshot *snap,
					    const struct cm_packet *packet)
{
	u16 length = packet ? packet->length : 0;
	struct cm_relayed *item;

	if (!cm_quota_take(&cm_relay_queued, CM_RELAY_BACKLOG))
		return NULL;
	item = kmalloc(struct_size(item, packet, length), GFP_ATOMIC | __GFP_NOWARN);
	if (!item) {
		atomic_dec(&cm_relay_queued);
		return NULL;
	}
	item->snap = *snap;
	item->snap.time = ktime_get_real_ns();
	item->length = length;
	if (packet) {
		item->outgoing = packet->outgoing;
		memcpy(item->packet, packet->msg, length);
	}
	return item;
}

/* Under RCU, which cm_relay_stop() waits for. @packet is NULL for an event. */
void cm_relay_post(struct net *net, const struct cm_snapshot *snap, const struct cm_packet *packet)
{
	struct cm_relayed *item;

	lockdep_assert(rcu_read_lock_held());
	if (!net || !(packet ? cm_captured() : cm_monitored()))
		return;
	item = cm_relayed_create(snap, packet);
	if (item) {
		item->net = maybe_get_net(net);
		llist_add(&item->link, &cm_relay_queue);
	} else {
		cm_relay_lose(packet);
	}
	queue_work(system_long_wq, &cm_relay_worker);
}

/* Netlink keeps one list of listeners for all namespaces. */
static bool cm_has_listeners(enum cm_netlink_group group)
{
	return group < cm_netlink_family.n_mcgrps &&
	       genl_has_listeners(&cm_netlink_family, &init_net, group);
}

static int cm_relay_put_packet(struct sk_buff *skb, const struct cm_relayed *item)
{
	return (item->outgoing ? nla_put_flag(skb, IB_CM_NLA_OUTGOING) : 0) ?:
	       nla_put_u32(skb, IB_CM_NLA_SL, item->snap.sl) ?:
	       nla_put(skb, IB_CM_NLA_PACKET, item->length, item->packet);
}

static void cm_relay_send(const struct cm_relayed *item, enum cm_netlink_group group)
{
	struct sk_buff *skb;
	void *header;

	if (!cm_has_listeners(group))
		return;
	skb = genlmsg_new(CM_EVENT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	header = skb ? genlmsg_put(skb, 0, 0, &cm_netlink_family, 0,
				   item->length ? IB_CM_NL_PACKET : IB_CM_NL_EVENT) : NULL;
	if (!header || cm_snapshot_put(skb, &item->snap, group != CM_NETLINK_MONITOR) ||
	    (item->length && cm_relay_put_packet(skb, item))) {
		nlmsg_free(skb);
		cm_relay_lose(item->length);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&cm_netlink_family, item->net, skb, 0, group, GFP_KERNEL);
}

/* Nothing says whose events were lost, so every namespace is told. */
static void cm_relay_overrun(void)
{
	struct net *net;

	down_read(&net_rwsem);
	for_each_net(net) {
		genl_set_err(&cm_netlink_family, net, 0, CM_NETLINK_MONITOR, -ENOBUFS);
		if (cm_has_listeners(CM_NETLINK_ADMIN))
			genl_set_err(&cm_netlink_family, net, 0, CM_NETLINK_ADMIN, -ENOBUFS);
	}
	up_read(&net_rwsem);
}

static void cm_relay_work(struct work_struct *work)
{
	struct llist_node *batch = llist_reverse_order(llist_del_all(&cm_relay_queue));
	struct cm_relayed *item, *next;

	llist_for_each_entry_safe(item, next, batch, link) {
		if (item->net && item->length) {
			cm_relay_send(item, CM_NETLINK_CAPTURE);
		} else if (item->net) {
			cm_relay_send(item, CM_NETLINK_MONITOR);
			cm_relay_send(item, CM_NETLINK_ADMIN);
		}
		if (item->net)
			put_net(item->net);
		kfree(item);
		atomic_dec(&cm_relay_queued);
		cond_resched();
	}
	if (atomic_xchg(&cm_events_lost, false))
		cm_relay_overrun();

	mutex_lock(&cm_relay_mutex);
	if (!cm_has_listeners(CM_NETLINK_MONITOR) && !cm_has_listeners(CM_NETLINK_ADMIN))
		static_branch_disable(&cm_monitor_key);
	if (!cm_has_listeners(CM_NETLINK_CAPTURE))
		static_branch_disable(&cm_capture_key);
	mutex_unlock(&cm_relay_mutex);
}

static void cm_relay_start(struct static_key_false *key)
{
	mutex_lock(&cm_relay_mutex);
	if (!cm_relay_stopped)
		static_branch_enable(key);
	mutex_unlock(&cm_relay_mutex);
}

void cm_relay_start_events(void)
{
	cm_relay_start(&cm_monitor_key);
}

/* Sends those that are waiting, and returns the number lost since the module was loaded. */
u64 cm_relay_start_packets(void)
{
	cm_relay_start(&cm_capture_key);
	flush_work(&cm_relay_worker);
	return atomic64_read(&cm_packets_lost);
}

/* For good, and before the family goes: its groups may then become another's. */
void cm_relay_stop(void)
{
	mutex_lock(&cm_relay_mutex);
	cm_relay_stopped = true;
	static_branch_disable(&cm_monitor_key);
	static_branch_disable(&cm_capture_key);
	mutex_unlock(&cm_relay_mutex);
	synchronize_rcu();
	flush_work(&cm_relay_worker);
}
