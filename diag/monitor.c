// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Events arise with interrupts off, where netlink cannot be used, so a worker
 * sends them. It also turns them off when it finds that the last monitor has left.
 */
#include <linux/rtnetlink.h>

#include "monitor.h"
#include "netlink.h"
#include "snapshot.h"
#include "mad/mad.h"

/* Events that may wait for the worker. Monitors are told if more are lost. */
#define CM_MONITOR_BACKLOG 8192
#define CM_EVENT_SIZE 768

struct cm_monitor_event {
	struct llist_node link;
	struct net *net;	/* held */
	struct cm_snapshot snap;
};

static void cm_monitor_work(struct work_struct *work);

DEFINE_STATIC_KEY_FALSE(cm_monitor_key);
/* Orders a monitor's arrival with the worker's finding that there is none. */
static DEFINE_MUTEX(cm_monitor_mutex);
static bool cm_monitor_stopped;
static DECLARE_WORK(cm_monitor_worker, cm_monitor_work);
static LLIST_HEAD(cm_monitor_queue);
static atomic_t cm_monitor_queued;
static atomic_t cm_monitor_lost;

static struct cm_monitor_event *cm_monitor_event_create(const struct cm_snapshot *snap)
{
	struct cm_monitor_event *event;

	if (!cm_quota_take(&cm_monitor_queued, CM_MONITOR_BACKLOG))
		return NULL;
	event = kmalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);
	if (!event) {
		atomic_dec(&cm_monitor_queued);
		return NULL;
	}
	event->snap = *snap;
	event->snap.time = ktime_get_real_ns();
	return event;
}

/* Under RCU, which cm_monitor_stop() waits for. */
static void cm_monitor_post(struct net *net, const struct cm_snapshot *snap)
{
	struct cm_monitor_event *event;

	lockdep_assert(rcu_read_lock_held());
	if (!net || !cm_monitored())
		return;
	event = cm_monitor_event_create(snap);
	if (event) {
		event->net = maybe_get_net(net);
		llist_add(&event->link, &cm_monitor_queue);
	} else {
		atomic_set(&cm_monitor_lost, true);
	}
	queue_work(system_long_wq, &cm_monitor_worker);
}

void cm_monitor_step(struct cm_id *id, enum cm_state from,
		     const struct cm_step *step)
	__must_hold(&id->lock)
{
	const struct ib_mad *msg = step->rx ? step->rx->msg : step->msg;
	struct cm_snapshot snap;
	struct net *net;

	lockdep_assert_held(&id->lock);
	/* It has never been used, so nobody has heard of it. */
	if (from == CM_IDLE && id->state == CM_DESTROYED && !id->av.peer)
		return;

	rcu_read_lock();
	net = cm_snapshot_id(&snap, id);
	snap.event = "state";
	snap.old_state = cm_state_names[from];
	snap.input = cm_input_names[step->input];
	if (msg)
		cm_snapshot_add_refusal(&snap, msg);
	cm_monitor_post(net, &snap);
	rcu_read_unlock();
}

static void cm_monitor_message(const char *event, struct cm_port *port,
			       const struct cm_address *peer,
			       const struct ib_mad *msg, enum cm_reason reason)
{
	struct cm_snapshot snap;
	struct net *net;

	rcu_read_lock();
	net = cm_snapshot_message(&snap, port, peer, msg);
	snap.event = event;
	snap.reason = cm_reasons[reason].name;
	cm_monitor_post(net, &snap);
	rcu_read_unlock();
}

void cm_monitor_resend(struct cm_peer *peer, const struct ib_mad *msg)
{
	cm_monitor_message("resend", peer->port, &peer->address, msg, CM_REASON_NONE);
}

void cm_monitor_refusal(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg, enum cm_reason reason)
{
	cm_monitor_message(cm_reasons[reason].kind == CM_DROP ? "drop" : "reject", port, peer,
			   msg, reason);
}

/* Netlink keeps one list of listeners for all namespaces. */
static bool cm_monitor_has_listeners(enum cm_netlink_group group)
{
	return genl_has_listeners(&cm_netlink_family, &init_net, group);
}

static void cm_monitor_send(const struct cm_monitor_event *event, enum cm_netlink_group group)
{
	struct sk_buff *skb;
	void *header;

	if (!cm_monitor_has_listeners(group))
		return;
	skb = genlmsg_new(CM_EVENT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	header = skb ? genlmsg_put(skb, 0, 0, &cm_netlink_family, 0, IB_CM_NL_EVENT) :
		       NULL;
	if (!header || cm_snapshot_put(skb, &event->snap, group == CM_NETLINK_ADMIN)) {
		nlmsg_free(skb);
		atomic_set(&cm_monitor_lost, true);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&cm_netlink_family, event->net, skb, 0, group, GFP_KERNEL);
}

/* Nothing says whose events were lost, so every namespace is told. */
static void cm_monitor_overrun(void)
{
	struct net *net;

	down_read(&net_rwsem);
	for_each_net(net) {
		genl_set_err(&cm_netlink_family, net, 0, CM_NETLINK_MONITOR, -ENOBUFS);
		genl_set_err(&cm_netlink_family, net, 0, CM_NETLINK_ADMIN, -ENOBUFS);
	}
	up_read(&net_rwsem);
}

static void cm_monitor_work(struct work_struct *work)
{
	struct llist_node *batch = llist_reverse_order(llist_del_all(&cm_monitor_queue));
	struct cm_monitor_event *event, *next;

	llist_for_each_entry_safe(event, next, batch, link) {
		if (event->net) {
			cm_monitor_send(event, CM_NETLINK_MONITOR);
			cm_monitor_send(event, CM_NETLINK_ADMIN);
			put_net(event->net);
		}
		kfree(event);
		atomic_dec(&cm_monitor_queued);
		cond_resched();
	}
	if (atomic_xchg(&cm_monitor_lost, false))
		cm_monitor_overrun();

	mutex_lock(&cm_monitor_mutex);
	if (!cm_monitor_has_listeners(CM_NETLINK_MONITOR) &&
	    !cm_monitor_has_listeners(CM_NETLINK_ADMIN))
		static_branch_disable(&cm_monitor_key);
	mutex_unlock(&cm_monitor_mutex);
}

void cm_monitor_enable(void)
{
	mutex_lock(&cm_monitor_mutex);
	if (!cm_monitor_stopped)
		static_branch_enable(&cm_monitor_key);
	mutex_unlock(&cm_monitor_mutex);
}

/* For good, and before the family goes: its groups may then become another's. */
void cm_monitor_stop(void)
{
	mutex_lock(&cm_monitor_mutex);
	cm_monitor_stopped = true;
	static_branch_disable(&cm_monitor_key);
	mutex_unlock(&cm_monitor_mutex);
	synchronize_rcu();
	flush_work(&cm_monitor_worker);
}
