// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connections by the ten thousand on the fabric. It needs no KUnit, and so runs
 * on kernels that are fast enough for them. Ids belong to numbered groups, and
 * hosts are the standard adapters' first ports. Write orders to ib_crowd in
 * debugfs, and read it for each group's events:
 *
 *   listen GROUP HOST                              and answer no request yet
 *   accept GROUP                                   every request, now and later
 *   connect GROUP HOST TO COUNT TIMEOUT RETRIES
 *   flood GROUP HOST TO COUNT                      REQs that no id stands behind
 *   disconnect GROUP
 *   destroy GROUP
 */

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/unaligned.h>
#include <rdma/ib_cm.h>

#include "../fabric/fabric.h"

#define HOSTS		3
#define GROUPS		4
#define SERVICE		0x1122334455667788ULL
#define EVENT_TYPES	(IB_CM_SIDR_REP_RECEIVED + 1)
#define LIFE_TIME	16
#define REQ_ID_BYTE	(IB_MGMT_MAD_HDR + 0)
#define REQ_QPN_BYTE	(IB_MGMT_MAD_HDR + 32)

struct group {
	struct mutex lock;	/* for @members and @accepting */
	struct list_head members;
	bool accepting;
	atomic_t events[EVENT_TYPES];
	atomic_t repeated_events;
	atomic_t longest_wait_ms;
};

struct member {
	struct list_head node;
	struct group *group;
	struct ib_cm_id *id;
	unsigned long seen;
	unsigned long asked_at;
};

struct order {
	char verb[16];
	unsigned int group, host, to, count, timeout, retries;
};

static struct group groups[GROUPS];
static struct ib_device *devices[HOSTS];
static struct dentry *control;
static atomic_t qpns;

static struct member *new_member(struct group *group)
{
	struct member *member = kzalloc(sizeof(*member), GFP_KERNEL | __GFP_NOFAIL);

	member->group = group;
	return member;
}

static void accept(struct member *member)
{
	ib_send_cm_rep(member->id,
		       &(struct ib_cm_rep_param){ .qp_num = atomic_inc_return(&qpns) });
}

static int handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct member *member = id->context;
	struct group *group = member->group;
	int wait;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		member = new_member(group);
		member->id = id;
		id->context = member;
		scoped_guard(mutex, &group->lock) {
			list_add_tail(&member->node, &group->members);
			if (group->accepting)
				accept(member);
		}
		break;
	case IB_CM_REP_RECEIVED:
		wait = jiffies_to_msecs(jiffies - member->asked_at);
		if (wait > atomic_read(&group->longest_wait_ms))
			atomic_set(&group->longest_wait_ms, wait);
		ib_send_cm_rtu(id, NULL, 0);
		break;
	case IB_CM_DREQ_RECEIVED:
		ib_send_cm_drep(id, NULL, 0);
		break;
	default:
		break;
	}
	if (__test_and_set_bit(event->event, &member->seen))
		atomic_inc(&group->repeated_events);
	atomic_inc(&group->events[event->event]);
	return 0;
}

static struct member *new_id(const struct order *order)
{
	struct group *group = &groups[order->group];
	struct member *member = new_member(group);
	struct ib_cm_id *id = ib_create_cm_id(devices[order->host], handler, member);

	if (IS_ERR(id)) {
		kfree(member);
		return ERR_CAST(id);
	}
	member->id = id;
	guard(mutex)(&group->lock);
	list_add_tail(&member->node, &group->members);
	return member;
}

static int listen(const struct order *order)
{
	struct member *member = new_id(order);

	return PTR_ERR_OR_ZERO(member) ?: ib_cm_listen(member->id, cpu_to_be64(SERVICE));
}

static int accept_all(const struct order *order)
{
	struct group *group = &groups[order->group];
	struct member *member;

	guard(mutex)(&group->lock);
	group->accepting = true;
	list_for_each_entry(member, &group->members, node) {
		accept(member);
		cond_resched();
	}
	return 0;
}

static struct sa_path_rec path_for(const struct order *order)
{
	struct fabric_adapter_config from, to;

	fabric_standard_config(order->host, &from);
	fabric_standard_config(order->to, &to);
	return (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = from.ports[0].gids[0],
		.dgid = to.ports[0].gids[0],
		.ib.slid = cpu_to_be16(from.ports[0].lid),
		.ib.dlid = cpu_to_be16(to.ports[0].lid),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_2048,
		.packet_life_time = LIFE_TIME,
	};
}

static int connect(const struct order *order)
{
	struct sa_path_rec path = path_for(order);
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = cpu_to_be64(SERVICE),
		.qp_type = IB_QPT_RC,
		.remote_cm_response_timeout = order->timeout,
		.local_cm_response_timeout = order->timeout,
		.max_cm_retries = order->retries,
	};
	int ret = 0;

	for (unsigned int i = 0; i < order->count && !ret; i++) {
		struct member *member = new_id(order);

		if (IS_ERR(member))
			return PTR_ERR(member);
		req.qp_num = atomic_inc_return(&qpns);
		member->asked_at = jiffies;
		ret = ib_send_cm_req(member->id, &req);
		cond_resched();
	}
	return ret;
}

static void steal_packet(void *stolen, struct fabric_port *from,
			 struct fabric_packet *packet, struct fabric_verdict *verdict)
{
	*(struct fabric_packet *)stolen = *packet;
	verdict->copies = 0;
}

static int flood(const struct order *order)
{
	struct fabric_packet model = {};
	struct order one = *order;
	int ret;

	one.count = 1;
	one.timeout = 31;
	fabric_set_tap(steal_packet, &model);
	ret = connect(&one);
	while (!ret && !READ_ONCE(model.length))
		msleep(20);
	fabric_set_tap(NULL, NULL);

	for (u32 sent = 0; sent < order->count && !ret; cond_resched()) {
		struct fabric_packet req = model;

		put_unaligned_be32(sent + 1, req.bytes + REQ_ID_BYTE);
		put_unaligned_be24(BIT(23) + sent, req.bytes + REQ_QPN_BYTE);
		if (fabric_inject(&req) == FABRIC_DELIVERED)
			sent++;
		else if (msleep_interruptible(1))
			ret = -EINTR;
	}
	return ret;
}

static int disconnect(const struct order *order)
{
	struct group *group = &groups[order->group];
	struct member *member;
	int ret = 0;

	guard(mutex)(&group->lock);
	list_for_each_entry(member, &group->members, node) {
		ret = ret ?: ib_send_cm_dreq(member->id, NULL, 0);
		cond_resched();
	}
	return ret;
}

/* Oldest first, so that a listener goes before the ids that it makes. */
static int destroy(const struct order *order)
{
	struct group *group = &groups[order->group];
	struct member *member;

	for (;;) {
		scoped_guard(mutex, &group->lock) {
			member = list_first_entry_or_null(&group->members, typeof(*member), node);
			if (!member)
				return 0;
			list_del(&member->node);
		}
		ib_destroy_cm_id(member->id);
		kfree(member);
		cond_resched();
	}
}

static const struct {
	const char *verb;
	int (*obey)(const struct order *order);
} verbs[] = {
	{ "listen", listen }, { "accept", accept_all }, { "connect", connect },
	{ "flood", flood }, { "disconnect", disconnect }, { "destroy", destroy },
};

static ssize_t control_write(struct file *file, const char __user *from, size_t size,
			     loff_t *position)
{
	struct order order = {};
	char text[80] = {};

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%15s %u %u %u %u %u %u", order.verb, &order.group, &order.host,
		   &order.to, &order.count, &order.timeout, &order.retries) < 2 ||
	    order.group >= GROUPS || order.host >= HOSTS ||
	    order.to >= FABRIC_STANDARD_ADAPTERS)
		return -EINVAL;
	for (int i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(order.verb, verbs[i].verb))
			return verbs[i].obey(&order) ?: size;
	return -EINVAL;
}

static int control_show(struct seq_file *file, void *unused)
{
	for (struct group *group = groups; group < groups + GROUPS; group++) {
		for (int type = 0; type < EVENT_TYPES; type++)
			seq_printf(file, "%d ", atomic_read(&group->events[type]));
		seq_printf(file, "%d %d\n", atomic_read(&group->repeated_events),
			   atomic_read(&group->longest_wait_ms));
	}
	return 0;
}
DEFINE_SHOW_STORE_ATTRIBUTE(control);

static int __init crowd_start(void)
{
	for (int i = 0; i < HOSTS; i++) {
		struct fabric_adapter_config config;
		struct fabric_adapter *adapter;

		fabric_standard_config(i, &config);
		adapter = fabric_add_adapter(&config);
		if (IS_ERR(adapter))
			return PTR_ERR(adapter);
		devices[i] = fabric_port(adapter, 1)->device;
	}
	for (int i = 0; i < GROUPS; i++) {
		mutex_init(&groups[i].lock);
		INIT_LIST_HEAD(&groups[i].members);
	}
	control = debugfs_create_file("ib_crowd", 0600, NULL, NULL, &control_fops);
	return 0;
}

static void __exit crowd_stop(void)
{
	debugfs_remove(control);
	for (int i = 0; i < GROUPS; i++)
		destroy(&(struct order){ .group = i });
	fabric_remove_all_adapters();
}

module_init(crowd_start);
module_exit(crowd_stop);
MODULE_DESCRIPTION("Many CM connections at once on the software fabric");
MODULE_LICENSE("Dual BSD/GPL");
