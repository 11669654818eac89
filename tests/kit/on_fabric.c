// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fabric as a world for timelines. Time is real, and work runs by itself. */

#include <linux/delay.h>
#include <linux/module.h>
#include <net/arp.h>
#include <rdma/ib_cache.h>

#include "kit.h"
#include "on_fabric.h"

#define POLL_MS		2
#define IDLE_MS		30

const u32 patience_ms = 30 * MSEC_PER_SEC;
EXPORT_SYMBOL_GPL(patience_ms);

static DECLARE_WAIT_QUEUE_HEAD(waiting);
/* Counts packets and events. */
static atomic_t activity;

u32 now_ms(void)
{
	return ktime_to_ms(ktime_get());
}
EXPORT_SYMBOL_GPL(now_ms);

void kit_settle(void)
{
}
EXPORT_SYMBOL_GPL(kit_settle);

void world_notice_activity(void)
{
	atomic_inc(&activity);
	wake_up(&waiting);
}

bool kit_wait(u32 until_ms)
{
	static int seen;

	if ((s32)(until_ms - now_ms()) <= 0)
		return false;
	wait_event_timeout(waiting, atomic_read(&activity) != seen, msecs_to_jiffies(POLL_MS));
	seen = atomic_read(&activity);
	return true;
}
EXPORT_SYMBOL_GPL(kit_wait);

/* A slow machine can make this miss a stray packet, but never invent one. */
void world_fall_idle(void)
{
	u32 start = now_ms();
	int before;

	do {
		before = atomic_read(&activity);
		msleep(IDLE_MS);
		fabric_flush();
	} while (atomic_read(&activity) != before && now_ms() - start < patience_ms);
}

static bool is_in_own_namespace(const struct ib_gid_attr *attr, struct fabric_port *port)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(attr);
	return !IS_ERR(netdev) && net_eq(dev_net(netdev), dev_net(port->netdev));
}

void use_gids(struct end *client, const union ib_gid *sgid, const union ib_gid *dgid,
	      enum ib_gid_type type)
{
	client->path.rec_type = sa_conv_gid_to_pathrec_type(type);
	client->path.sgid = *sgid;
	client->path.dgid = *dgid;
	for (int index = 0; index < FABRIC_ETHERNET_GIDS; index++) {
		const struct ib_gid_attr *attr =
			rdma_get_gid_attr(client->port->device, client->port->num, index);

		if (IS_ERR(attr))
			continue;
		/* The client holds the entry for as long as its id, as rdma_cm does. */
		if (client->req.ppath_sgid_attr)
			rdma_put_gid_attr(client->req.ppath_sgid_attr);
		client->req.ppath_sgid_attr = attr;
		client->sidr_req.sgid_attr = attr;
		if (attr->gid_type == type && !memcmp(&attr->gid, sgid, sizeof(*sgid)) &&
		    is_in_own_namespace(attr, client->port))
			return;
	}
	kit_abort("the port lacks the address %pI6c", sgid);
}
EXPORT_SYMBOL_GPL(use_gids);

void world_prepare(struct end *client)
{
	if (client->port->netdev)
		use_gids(client, &client->path.sgid, &client->path.dgid,
			 IB_GID_TYPE_ROCE_UDP_ENCAP);
}

void set_neighbour(struct fabric_port *from, struct fabric_port *to, u8 state)
{
	struct neighbour *neighbour =
		__neigh_lookup_errno(&arp_tbl, gid_of(to)->raw + 12, from->netdev);

	if (IS_ERR(neighbour))
		kit_abort("cannot make a neighbour: %pe", neighbour);
	neigh_update(neighbour, to->netdev->dev_addr, state,
		     NEIGH_UPDATE_F_ADMIN | NEIGH_UPDATE_F_OVERRIDE, 0);
	neigh_release(neighbour);
}
EXPORT_SYMBOL_GPL(set_neighbour);

void world_end(void)
{
	kit_restore_parameters();
}

static int __init kit_start(void)
{
	int ret = kit_sysfs_init();

	if (ret)
		return ret;
	ret = kit_transcript_init();
	if (ret)
		kit_sysfs_exit();
	return ret;
}

static void __exit kit_stop(void)
{
	kit_transcript_exit();
	kit_sysfs_exit();
}

module_init(kit_start);
module_exit(kit_stop);
MODULE_DESCRIPTION("The kit for CM timelines on the software fabric");
MODULE_LICENSE("Dual BSD/GPL");
