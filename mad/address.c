// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads a packet's addresses, and finds the GID entry that has ours at present. */
#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>

#include "address.h"

static enum rdma_network_type cm_network_type(const struct cm_port *port,
					      const struct ib_wc *wc,
					      const union rdma_network_hdr *hdr)
{
	if (!port->roce)
		return RDMA_NETWORK_IB;
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ib_get_rdma_header_version(hdr) == 4)
		return RDMA_NETWORK_IPV4;
	return hdr->ibgrh.next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 :
						    RDMA_NETWORK_ROCE_V1;
}

/* Fills in a zeroed @address. */
int cm_address_from_packet(struct cm_address *address, const struct cm_port *port,
			   const struct ib_mad_recv_wc *wc)
{
	const union rdma_network_hdr *hdr = (void *)wc->recv_buf.grh;
	enum rdma_network_type network;

	if (!(wc->wc->wc_flags & IB_WC_GRH)) {
		address->lid = wc->wc->slid;
		return port->roce ? -EINVAL : 0;
	}
	network = cm_network_type(port, wc->wc, hdr);
	address->has_grh = true;
	address->gid_type = ib_network_to_gid_type(network);
	if (port->roce)
		address->vlan = wc->wc->wc_flags & IB_WC_WITH_VLAN ? wc->wc->vlan_id :
								     CM_NO_VLAN;
	return ib_get_gids_from_rdma_hdr(hdr, network, &address->gid, &address->local_gid);
}

/* As in ib_core, only an interface and the first one below it can give its VLAN. */
static int cm_note_vlan(struct net_device *ndev, struct netdev_nested_priv *vlan)
{
	if (is_vlan_dev(ndev))
		*(u32 *)vlan->data = vlan_dev_vlan_id(ndev);
	return true;
}

/* rdma_read_gid_l2_fields() can oops if the entry is deleted while it runs. */
static u32 cm_interface_vlan(struct net_device *ndev)
{
	u32 vlan = CM_NO_VLAN;
	struct netdev_nested_priv result = { .data = &vlan };

	cm_note_vlan(ndev, &result);
	if (vlan == CM_NO_VLAN)
		netdev_walk_all_lower_dev_rcu(ndev, cm_note_vlan, &result);
	return vlan;
}

/* Returns -EADDRNOTAVAIL for a RoCE entry that has been deleted. */
int cm_address_set_local(struct cm_address *address, const struct ib_gid_attr *entry)
{
	struct net_device *ndev;

	address->local_gid = entry->gid;
	address->gid_type = entry->gid_type;
	if (entry->gid_type == IB_GID_TYPE_IB)
		return 0;

	rcu_read_lock();
	ndev = rcu_dereference(entry->ndev);
	if (ndev) {
		address->net_cookie = cm_compat_net_cookie(dev_net(ndev));
		address->ifindex = ndev->ifindex;
		address->vlan = cm_interface_vlan(ndev);
	}
	rcu_read_unlock();
	return ndev ? 0 : -EADDRNOTAVAIL;
}

static bool cm_gid_matches(const struct ib_gid_attr *entry, const struct cm_address *want)
{
	struct cm_address have = {};

	if (entry->gid_type != want->gid_type || !cm_gid_equal(&entry->gid, &want->local_gid) ||
	    cm_address_set_local(&have, entry))
		return false;
	if (want->net_cookie && have.net_cookie != want->net_cookie)
		return false;
	return want->ifindex ? have.ifindex == want->ifindex : have.vlan == want->vlan;
}

/* One GID can be on several interfaces; ib_core's filter is not exported. */
static const struct ib_gid_attr *cm_gid_search(const struct cm_address *address,
					       const struct cm_port *port)
{
	struct ib_device *ib = port->dev->ib;
	const struct ib_gid_attr *entry;
	int index;

	entry = rdma_find_gid_by_port(ib, &address->local_gid, address->gid_type,
				      port->num, NULL);
	if (IS_ERR(entry))
		return NULL;
	for (index = entry->index;; entry = rdma_get_gid_attr(ib, port->num, index)) {
		if (!IS_ERR(entry)) {
			if (cm_gid_matches(entry, address))
				return entry;
			rdma_put_gid_attr(entry);
		}
		if (++index >= ib->port_data[port->num].immutable.gid_tbl_len)
			return NULL;
	}
}

/* Returns the entry, held, or NULL if the port does not have our address now. */
const struct ib_gid_attr *cm_address_get_gid(const struct cm_address *address,
					     const struct cm_port *port)
{
	const struct ib_gid_attr *entry;
	struct cm_address alike;

	if (!address->has_grh)
		return NULL;
	entry = cm_gid_search(address, port);
	if (entry || !port->roce)
		return entry;

	/* The interface may have been made anew, or the tag be only a priority. */
	alike = *address;
	if (address->ifindex)
		alike.ifindex = 0;
	else if (!address->vlan)
		alike.vlan = CM_NO_VLAN;
	else
		return NULL;
	return cm_gid_search(&alike, port);
}

/*
 * Some adapters report no VLAN, and several namespaces may have one address. So a
 * RoCE packet is in the connection's namespace unless it clearly is in another.
 */
bool cm_address_in_namespace(const struct cm_address *packet, const struct cm_port *port,
			     const struct cm_address *connection)
{
	struct cm_address found = *connection;
	const struct ib_gid_attr *entry;

	if (cm_gid_equal(&packet->local_gid, &connection->local_gid) &&
	    (!cm_address_vid(packet) || packet->vlan == connection->vlan))
		return true;
	entry = cm_address_get_gid(packet, port);
	if (entry) {
		cm_address_set_local(&found, entry);
		rdma_put_gid_attr(entry);
	}
	return found.net_cookie == connection->net_cookie;
}
