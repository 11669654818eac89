// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What real adapters do to handles, packets and completions. */

#include <linux/etherdevice.h>
#include <net/neighbour.h>
#include <net/netevent.h>
#include <rdma/ib_addr.h>
#include <rdma/opa_addr.h>

#include "fabric_priv.h"

static const struct {
	const char *name;
	enum fabric_habit habit;
} habit_names[] = {
	{ "proxy", FABRIC_PROXY },
	{ "one_pkey_index", FABRIC_ONE_PKEY_INDEX },
	{ "grh_required", FABRIC_GRH_REQUIRED },
	{ "made_up_grh", FABRIC_MADE_UP_GRH },
	{ "few_handles", FABRIC_FEW_HANDLES },
	{ "arp_table", FABRIC_ARP_TABLE },
	{ "priority_tags", FABRIC_PRIORITY_TAGS },
	{ "vlan_always", FABRIC_VLAN_ALWAYS },
	{ "vlan_never", FABRIC_VLAN_NEVER },
	{ "no_header_type", FABRIC_NO_HEADER_TYPE },
	{ "length_without_header", FABRIC_LENGTH_WITHOUT_HEADER },
	{ "length_with_ip_header", FABRIC_LENGTH_WITH_IP_HEADER },
	{ "managed", FABRIC_MANAGED },
};

/* Returns 0 for an unknown name. */
unsigned int fabric_habit_named(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(habit_names); i++)
		if (!strcmp(name, habit_names[i].name))
			return habit_names[i].habit;
	return 0;
}

/* The table has one MAC for an IP address. A NULL @mac deletes the entry. */
static void set_arp_entry(struct fabric_adapter *adapter, const void *ip, const u8 *mac)
{
	struct fabric_ah *ah;

	list_for_each_entry(ah, &adapter->handles, node)
		if (!memcmp(&ah->attr.grh.dgid, ip, sizeof(union ib_gid)) &&
		    !(mac && ether_addr_equal_unaligned(mac, ah->attr.roce.dmac)))
			ah->dead = true;
}

static bool has_interface(struct fabric_adapter *adapter, struct net_device *netdev)
{
	netdev = rdma_vlan_dev_real_dev(netdev) ?: netdev;
	for (int i = 0; i < FABRIC_PORTS; i++)
		if (adapter->ports[i].port.netdev == netdev)
			return true;
	return false;
}

static int follow_neighbour(struct notifier_block *block, unsigned long event, void *data)
{
	struct fabric_adapter *adapter = container_of(block, typeof(*adapter), neighbours);
	struct neighbour *neighbour = data;
	struct in6_addr ip;

	if (event != NETEVENT_NEIGH_UPDATE || !has_interface(adapter, neighbour->dev))
		return NOTIFY_DONE;
	if (neighbour->tbl->family == AF_INET)
		ipv6_addr_set_v4mapped(*(__be32 *)neighbour->primary_key, &ip);
	else
		memcpy(&ip, neighbour->primary_key, sizeof(ip));

	guard(spinlock_irqsave)(&adapter->lock);
	set_arp_entry(adapter, &ip,
		      READ_ONCE(neighbour->nud_state) & NUD_VALID ? neighbour->ha : NULL);
	return NOTIFY_OK;
}

void fabric_habits_start(struct fabric_adapter *adapter)
{
	adapter->neighbours.notifier_call = follow_neighbour;
	if (adapter->habits & FABRIC_ARP_TABLE)
		register_netevent_notifier(&adapter->neighbours);
}

void fabric_habits_stop(struct fabric_adapter *adapter)
{
	if (adapter->habits & FABRIC_ARP_TABLE)
		unregister_netevent_notifier(&adapter->neighbours);
	fabric_proxy_forget(adapter);
}

int fabric_habits_add_handle(struct fabric_adapter *adapter, struct fabric_ah *ah)
{
	guard(spinlock_irqsave)(&adapter->lock);
	if (adapter->habits & FABRIC_FEW_HANDLES &&
	    list_count_nodes(&adapter->handles) == FABRIC_FEW)
		return -ENOMEM;
	if (adapter->habits & FABRIC_ARP_TABLE)
		set_arp_entry(adapter, &ah->attr.grh.dgid, ah->attr.roce.dmac);
	list_add(&ah->node, &adapter->handles);
	return 0;
}

/* Returns false for a packet that does not leave. */
bool fabric_habits_send(struct fabric_port *from, struct fabric_packet *packet)
{
	struct fabric_adapter *adapter = to_adapter(from->device);

	if (adapter->habits & FABRIC_ONE_PKEY_INDEX)
		packet->pkey = from->config.pkeys[0];
	if (adapter->habits & FABRIC_MADE_UP_GRH && packet->has_grh) {
		if (ib_is_opa_gid(&packet->dgid))
			packet->dlid = opa_get_lid_from_gid(&packet->dgid);
		packet->has_grh = false;
	}
	return !(adapter->habits & FABRIC_PROXY) || fabric_proxy_out(adapter, packet);
}

static void make_up_grh(const struct fabric_port *to, struct fabric_packet *packet)
{
	packet->has_grh = true;
	packet->hop_limit = 1;
	packet->traffic_class = FABRIC_JUNK;
	packet->flow_label = FABRIC_JUNK;
	packet->dgid = to->config.gids[0];
	packet->sgid.global.subnet_prefix = packet->dgid.global.subnet_prefix;
	packet->sgid.global.interface_id = OPA_MAKE_ID(packet->slid);
	packet->slid &= U16_MAX;
}

enum fabric_fate fabric_habits_receive(struct fabric_port *to, struct fabric_packet *packet)
{
	struct fabric_adapter *adapter = to_adapter(to->device);

	/* Virtual functions share a LID, and only the GID tells them apart. */
	if (adapter->habits & FABRIC_GRH_REQUIRED && !packet->has_grh)
		return FABRIC_NO_GRH;
	if (adapter->habits & FABRIC_PROXY && !fabric_proxy_in(adapter, packet))
		return FABRIC_UNKNOWN_TO_PROXY;
	if (adapter->habits & FABRIC_MADE_UP_GRH)
		make_up_grh(to, packet);
	return FABRIC_DELIVERED;
}

/* Amends the completion of a packet that came by Ethernet. */
void fabric_habits_report(struct fabric_port *to, struct ib_wc *wc)
{
	unsigned int habits = to_adapter(to->device)->habits;

	if (habits & FABRIC_LENGTH_WITHOUT_HEADER)
		wc->byte_len -= sizeof(struct ib_grh);
	else if (habits & FABRIC_LENGTH_WITH_IP_HEADER &&
		 wc->network_hdr_type == RDMA_NETWORK_IPV4)
		wc->byte_len -= sizeof(struct ib_grh) - sizeof(struct iphdr);

	if (habits & FABRIC_PRIORITY_TAGS && wc->vlan_id == FABRIC_NO_VLAN)
		wc->vlan_id = 0;
	if (habits & (FABRIC_PRIORITY_TAGS | FABRIC_VLAN_ALWAYS))
		wc->wc_flags |= IB_WC_WITH_VLAN;
	if (habits & FABRIC_VLAN_NEVER) {
		wc->wc_flags &= ~IB_WC_WITH_VLAN;
		wc->vlan_id = 0;
	}
	if (habits & FABRIC_NO_HEADER_TYPE) {
		wc->wc_flags &= ~IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = 0;
	}
}
