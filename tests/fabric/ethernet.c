// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Ports whose link layer is Ethernet. Each has a real network interface, and a
 * hub joins those, so the kernel's routes and neighbours work as on any host.
 * RoCE packets bypass the network stack, as on hardware: a port sends to the MAC
 * in the handle, and takes only what matches an entry of its own GID table.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "fabric_priv.h"

/* It outlives its adapter, as a network driver's outlives the RDMA driver. */
struct fabric_interface {
	struct list_head node;
	struct net_device *netdev;
	u8 first_mac[ETH_ALEN] __aligned(2);
	struct fabric_port *port;	/* under the RTNL; NULL while unplugged */
};

/* Written under the RTNL, and read under that or RCU */
static LIST_HEAD(hub);

static netdev_tx_t flood(struct sk_buff *skb, struct net_device *from)
{
	struct fabric_interface *to;

	guard(rcu)();
	list_for_each_entry_rcu(to, &hub, node) {
		struct sk_buff *copy;

		if (to->netdev == from || !netif_running(to->netdev) ||
		    !netif_carrier_ok(to->netdev))
			continue;
		copy = skb_copy(skb, GFP_ATOMIC);
		if (copy)
			dev_forward_skb(to->netdev, copy);
	}
	consume_skb(skb);
	return NETDEV_TX_OK;
}

static int announce_state(struct net_device *netdev)
{
	struct fabric_interface *interface = netdev_priv(netdev);
	struct fabric_port *port = interface->port;

	if (port)
		fabric_dispatch(port, fabric_is_up(port) ? IB_EVENT_PORT_ACTIVE :
							   IB_EVENT_PORT_ERR);
	return 0;
}

static const struct net_device_ops interface_ops = {
	.ndo_open = announce_state,
	.ndo_stop = announce_state,
	.ndo_start_xmit = flood,
	.ndo_set_mac_address = eth_mac_addr,
};

static void set_up_interface(struct net_device *netdev)
{
	ether_setup(netdev);
	netdev->netdev_ops = &interface_ops;
	netdev->priv_flags |= IFF_NO_QUEUE | IFF_LIVE_ADDR_CHANGE;
	netdev->needs_free_netdev = true;
}

static struct net_device *add_interface(const char *name, const u8 *mac)
{
	struct fabric_interface *interface;
	struct net_device *netdev;
	int ret;

	netdev = alloc_netdev(sizeof(*interface), name, NET_NAME_PREDICTABLE,
			      set_up_interface);
	if (!netdev)
		return ERR_PTR(-ENOMEM);
	interface = netdev_priv(netdev);
	interface->netdev = netdev;
	ether_addr_copy(interface->first_mac, mac);
	eth_hw_addr_set(netdev, mac);
	ret = register_netdevice(netdev);
	if (ret) {
		free_netdev(netdev);
		return ERR_PTR(ret);
	}
	list_add_tail_rcu(&interface->node, &hub);
	return netdev;
}

static struct net_device *find_interface(const u8 *mac)
{
	struct fabric_interface *interface;

	list_for_each_entry(interface, &hub, node)
		if (ether_addr_equal(interface->first_mac, mac))
			return interface->netdev;
	return NULL;
}

/* Gives the port the interface that it had before, or a new one. */
int fabric_attach_interface(struct fabric_port *port, const char *adapter_name)
{
	const u8 *guid = (const u8 *)&port->device->node_guid;
	u8 mac[ETH_ALEN] __aligned(2) = {
		guid[0], guid[1], guid[2], guid[5], guid[6], port->num
	};
	struct net_device *netdev;
	char name[IFNAMSIZ];

	snprintf(name, sizeof(name), "%.12sp%hhu", adapter_name, (u8)port->num);
	rtnl_lock();
	netdev = find_interface(mac) ?: add_interface(name, mac);
	rtnl_unlock();
	if (IS_ERR(netdev))
		return PTR_ERR(netdev);

	port->netdev = netdev;
	netif_carrier_on(netdev);
	return ib_device_set_netdev(port->device, netdev, port->num);
}

/* Whether the port has an event when its interface goes up or down */
void fabric_follow_interface(struct fabric_port *port, bool follow)
{
	struct fabric_interface *interface;

	if (!port->netdev)
		return;
	interface = netdev_priv(port->netdev);
	rtnl_lock();
	interface->port = follow ? port : NULL;
	rtnl_unlock();
}

void fabric_remove_interfaces(void)
{
	struct fabric_interface *interface, *next;
	LIST_HEAD(leaving);

	rtnl_lock();
	list_for_each_entry_safe(interface, next, &hub, node) {
		list_del_rcu(&interface->node);
		unregister_netdevice_queue(interface->netdev, &leaving);
	}
	unregister_netdevice_many(&leaving);
	rtnl_unlock();
}

static struct fabric_address *address_of(const struct ib_gid_attr *attr)
{
	return &to_adapter(attr->device)->ports[attr->port_num - 1].addresses[attr->index];
}

static int add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct fabric_address address = {
		.gid = attr->gid,
		.network = rdma_gid_attr_network_type(attr),
	};
	int ret = rdma_read_gid_l2_fields(attr, &address.vlan, address.mac);

	fabric_might_sleep();
	guard(spinlock_irqsave)(&to_adapter(attr->device)->lock);
	if (!ret)
		*address_of(attr) = address;
	return ret;
}

static int del_gid(const struct ib_gid_attr *attr, void **context)
{
	fabric_might_sleep();
	guard(spinlock_irqsave)(&to_adapter(attr->device)->lock);
	*address_of(attr) = (struct fabric_address){};
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *device, u32 num)
{
	return IB_LINK_LAYER_ETHERNET;
}

const struct ib_device_ops fabric_ethernet_ops = {
	.get_link_layer = get_link_layer,
	.add_gid = add_gid,
	.del_gid = del_gid,
};

/* Returns false if the handle's GID entry has been deleted. */
bool fabric_address_frame(struct fabric_port *from, const struct rdma_ah_attr *attr,
			  struct fabric_packet *packet)
{
	const struct fabric_address *source = &to_priv(from)->addresses[attr->grh.sgid_index];

	lockdep_assert_held(&to_adapter(from->device)->lock);

	packet->network = source->network;
	packet->vlan = source->vlan;
	packet->sgid = source->gid;
	ether_addr_copy(packet->smac, source->mac);
	memcpy(packet->dmac, attr->roce.dmac, ETH_ALEN);
	return !rdma_is_zero_gid(&source->gid);
}

static bool has_address(struct fabric_port *port, const struct fabric_packet *packet,
			bool with_gid)
{
	const struct fabric_address *address = to_priv(port)->addresses;

	guard(spinlock_irqsave)(&to_adapter(port->device)->lock);
	for (int i = 0; i < FABRIC_ETHERNET_GIDS; i++, address++) {
		if (rdma_is_zero_gid(&address->gid) || address->vlan != packet->vlan ||
		    !ether_addr_equal(address->mac, packet->dmac))
			continue;
		if (!with_gid || (address->network == packet->network &&
				  !memcmp(&address->gid, &packet->dgid, sizeof(address->gid))))
			return true;
	}
	return false;
}

bool fabric_has_mac(struct fabric_port *port, const struct fabric_packet *packet)
{
	return has_address(port, packet, false);
}

bool fabric_has_roce_gid(struct fabric_port *port, const struct fabric_packet *packet)
{
	return has_address(port, packet, true);
}
