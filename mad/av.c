// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ib_core's helpers for received packets and for RoCE paths may sleep, which the
 * receive path must not. So it fills addresses in here, all but the MAC.
 */
#include <linux/ip.h>
#include <net/inet_ecn.h>
#include <rdma/ib_cache.h>

#include "av.h"
#include "handle.h"
#include "diag/diag.h"

/* Takes over the reference to @peer. */
static void cm_av_own(struct cm_av *av, struct cm_peer *peer)
{
	av->peer = peer;
	av->owned = true;
	if (atomic_inc_return(&peer->owners) == 1)
		WRITE_ONCE(peer->entry, av->attr.grh.sgid_attr);
}

/*
 * Keeps only the values. A held GID entry keeps its slot, so an address that goes
 * and returns would move to another index, and jobs name that index.
 */
void cm_av_disown(struct cm_av *av)
{
	rdma_destroy_ah_attr(&av->attr);
	if (av->owned && atomic_dec_and_test(&av->peer->owners))
		cm_handle_unshare(av->peer);
	av->owned = false;
}

/* Undoes cm_av_disown() on RoCE. Returns -EADDRNOTAVAIL if our address has gone. */
int cm_av_own_again(struct cm_av *av)
{
	if (av->owned)
		return 0;
	av->attr.grh.sgid_attr = cm_address_get_gid(&av->peer->address, av->peer->port);
	if (!av->attr.grh.sgid_attr)
		return -EADDRNOTAVAIL;
	av->attr.grh.sgid_index = av->attr.grh.sgid_attr->index;
	cm_av_own(av, av->peer);
	return 0;
}

void cm_av_release(struct cm_av *av)
{
	/* The GID goes first: the device's removal waits only for peers. */
	cm_av_disown(av);
	cm_peer_put(av->peer);
	memset(av, 0, sizeof(*av));
}

void cm_av_move(struct cm_av *to, struct cm_av *from)
{
	cm_av_release(to);
	swap(*to, *from);
}

void cm_av_copy(struct cm_av *to, const struct cm_av *from)
{
	cm_av_release(to);
	*to = *from;
	rdma_copy_ah_attr(&to->attr, &from->attr);
	cm_av_own(to, cm_peer_get(from->peer));
}

static int cm_av_find_pkey(struct cm_av *av, struct cm_port *port, u16 pkey)
{
	u32 epoch = atomic_read_acquire(&port->pkey_epoch);
	u16 index;

	/* The lookup would take an empty entry for partition 0. */
	if (!(pkey & CM_PARTITION_MASK) ||
	    ib_find_cached_pkey(port->dev->ib, port->num, pkey, &index))
		return -ENOENT;
	av->pkey = pkey;
	av->pkey_index = index;
	av->pkey_epoch = epoch;
	return 0;
}

/* The subnet manager may rearrange the table under a live connection. */
int cm_av_refresh_pkey(struct cm_av *av)
{
	struct cm_port *port = av->peer->port;

	if (av->pkey_epoch == atomic_read(&port->pkey_epoch))
		return 0;
	return cm_av_find_pkey(av, port, av->pkey);
}

/* Takes our address's new entry, if it was deleted and is back. */
int cm_av_refresh_gid(struct cm_av *av)
{
	const struct ib_gid_attr *entry = av->attr.grh.sgid_attr;

	/* A consumer may use a lent entry for as long as the id lives. */
	if (!entry || av->lent || !av->peer->port->roce || rcu_access_pointer(entry->ndev))
		return 0;
	entry = cm_address_get_gid(&av->peer->address, av->peer->port);
	if (!entry)
		return -EADDRNOTAVAIL;
	rdma_destroy_ah_attr(&av->attr);
	av->attr.grh.sgid_attr = entry;
	av->attr.grh.sgid_index = entry->index;
	return 0;
}

/* Remembers the latest next hop, for when the neighbour table has none. */
void cm_av_follow_hop(struct cm_av *av, const u8 *mac, u8 hop_limit)
{
	if (!av->peer->port->roce)
		return;
	if (cm_ah_has_mac(&av->attr) && !ether_addr_equal_unaligned(av->attr.roce.dmac, mac))
		cm_report_oddity(av->peer->port, CM_REASON_MAC_CHANGED);
	cm_ah_set_hop(&av->attr, mac, hop_limit);
}

/* A subnet manager has given the peer a new LID. */
void cm_av_follow_lid(struct cm_av *av, u32 lid)
{
	rdma_ah_set_dlid(&av->attr, lid);
	cm_report_oddity(av->peer->port, CM_REASON_NEW_LID);
}

static int cm_av_find_peer(struct cm_av *av, struct cm_port *port,
			   bool unsolicited)
{
	struct cm_address address = { .has_grh = cm_av_has_grh(av) };
	struct cm_peer *peer;

	if (address.has_grh) {
		address.gid = av->attr.grh.dgid;
		if (cm_address_set_local(&address, av->attr.grh.sgid_attr))
			return -EADDRNOTAVAIL;
	} else {
		address.lid = rdma_ah_get_dlid(&av->attr);
	}

	peer = cm_peer_find_or_add(port, &address, unsolicited);
	if (IS_ERR(peer))
		return PTR_ERR(peer);
	cm_av_own(av, peer);
	return 0;
}

/* Leaves the peer to the caller. On a failure @av may need releasing. */
static int cm_av_init(struct cm_av *av, struct cm_port *port,
		      struct sa_path_rec *path, const struct ib_gid_attr *sgid_attr)
{
	int ret;

	if (!port || port->roce != sa_path_is_roce(path))
		return -EINVAL;
	ret = cm_av_find_pkey(av, port, be16_to_cpu(path->pkey));
	if (ret)
		return ret;
	ret = ib_init_ah_attr_from_path(port->dev->ib, port->num, path, &av->attr,
					sgid_attr);
	av->attr.grh.dgid = path->dgid;
	return ret;
}

static const struct ib_gid_attr *cm_find_sgid(struct cm_device *dev,
					      struct sa_path_rec *path)
{
	return rdma_find_gid(dev->ib, &path->sgid,
			     sa_conv_pathrec_to_gid_type(path), NULL);
}

/**
 * cm_av_from_path - make the address for a path
 * @av: All zeros, as it is again after a failure.
 * @dev: The device that must own the path's SGID.
 * @path: The path.
 * @sgid_attr: The SGID's entry, or NULL to search for it.
 * @unsolicited: The path comes from a packet.
 *
 * Context: May sleep for a RoCE path.
 * Return: 0; -EINVAL if no port has the SGID; -ENOENT if the port lacks the
 * P_Key; -ENOSPC at the limit on peers; -ENOMEM; or an error from routing.
 */
int cm_av_from_path(struct cm_av *av, struct cm_device *dev,
		    struct sa_path_rec *path, const struct ib_gid_attr *sgid_attr,
		    bool unsolicited)
{
	struct cm_port *port = NULL;
	int ret;

	if (sgid_attr)
		rdma_hold_gid_attr(sgid_attr);
	else
		sgid_attr = cm_find_sgid(dev, path);
	if (IS_ERR(sgid_attr))
		return -EINVAL;

	if (sgid_attr->device == dev->ib)
		port = cm_device_port(dev, sgid_attr->port_num);
	ret = cm_av_init(av, port, path, sgid_attr) ?:
	      cm_av_find_peer(av, port, unsolicited);
	rdma_put_gid_attr(sgid_attr);
	if (ret)
		cm_av_release(av);
	else
		av->timeout = min(path->packet_life_time + 1, 31);
	return ret;
}

static int cm_av_from_roce_request(struct cm_av *av, const struct cm_av *from,
				   struct sa_path_rec *path)
{
	int ret;

	if (!cm_gid_equal(&path->sgid, &from->peer->address.local_gid) ||
	    cm_gid_is_ipv4(&path->sgid) != cm_gid_is_ipv4(&path->dgid))
		return -EINVAL;

	cm_av_copy(av, from);
	ret = cm_av_find_pkey(av, av->peer->port, be16_to_cpu(path->pkey));
	if (ret)
		return ret;

	av->attr.sl = path->sl;
	av->attr.static_rate = path->rate;
	av->attr.grh.dgid = path->dgid;
	av->attr.grh.flow_label = be32_to_cpu(path->flow_label);
	av->attr.grh.traffic_class = path->traffic_class;
	path->hop_limit = av->attr.grh.hop_limit;
	sa_path_set_dmac(path, av->attr.roce.dmac);
	path->roce.route_resolved = true;
	return 0;
}

static int cm_av_from_ib_request(struct cm_av *av, const struct cm_av *from,
				 struct sa_path_rec *path)
{
	struct cm_port *port = from->peer->port;
	int ret;

	path->hop_limit = from->attr.grh.hop_limit;
	if (!cm_av_has_grh(from))
		return cm_av_from_path(av, port->dev, path, NULL, true);

	ret = cm_av_init(av, port, path, from->attr.grh.sgid_attr);
	if (!ret)
		cm_av_own(av, cm_peer_get(from->peer));
	return ret;
}

/**
 * cm_av_from_request - make the address for a received REQ's primary path
 * @av: All zeros, as it is again after a failure.
 * @from: The packet's return address, with its MAC. CM messages go there,
 *   whatever GID the REQ claims.
 * @path: The path, which gains the hop limit and the MAC.
 *
 * Return: As cm_av_from_path().
 */
int cm_av_from_request(struct cm_av *av, const struct cm_av *from,
		       struct sa_path_rec *path)
{
	int ret = from->peer->port->roce ?
		  cm_av_from_roce_request(av, from, path) :
		  cm_av_from_ib_request(av, from, path);

	if (ret)
		cm_av_release(av);
	else
		av->timeout = path->packet_life_time + 1;
	return ret;
}

static int cm_av_reverse_grh(struct cm_av *av, struct cm_port *port,
			     const struct cm_address *source,
			     const union rdma_network_hdr *hdr)
{
	const struct ib_gid_attr *entry = cm_address_get_gid(source, port);
	u32 class_flow = be32_to_cpu(hdr->ibgrh.version_tclass_flow);
	u8 traffic_class = class_flow >> 20;
	union ib_gid dgid = source->gid;

	if (!entry)
		return -EADDRNOTAVAIL;
	if (port->roce && cm_gid_is_ipv4(&dgid)) {
		traffic_class = hdr->roce4grh.tos;
		class_flow = 0;
	}
	if (port->roce)
		traffic_class &= ~INET_ECN_MASK;
	rdma_move_grh_sgid_attr(&av->attr, &dgid, class_flow & IB_GRH_FLOWLABEL_MASK,
				U8_MAX, traffic_class, entry);
	return 0;
}

/* Makes a packet's return address in a zeroed @av, which the caller releases. */
enum cm_reason cm_av_from_packet(struct cm_av *av, struct cm_port *port,
				 const struct cm_address *source,
				 const struct ib_mad_recv_wc *wc)
{
	int ret = 0;

	av->attr.type = rdma_ah_find_type(port->dev->ib, port->num);
	av->attr.port_num = port->num;
	av->attr.sl = wc->wc->sl;
	rdma_ah_set_dlid(&av->attr, wc->wc->slid);
	rdma_ah_set_path_bits(&av->attr, wc->wc->dlid_path_bits);
	av->pkey_index = wc->wc->pkey_index;
	av->pkey_epoch = atomic_read(&port->pkey_epoch);

	if (source->has_grh)
		ret = cm_av_reverse_grh(av, port, source, (void *)wc->recv_buf.grh);
	return cm_av_refusal(ret ?: cm_av_find_peer(av, port, true), CM_REASON_NO_LOCAL_ADDRESS);
}

/* A lack of room is no fault of the path, and the peer should try again. */
enum cm_reason cm_av_refusal(int error, enum cm_reason unusable)
{
	switch (error) {
	case 0:
		return CM_REASON_NONE;
	case -ENOSPC:
		return CM_REASON_PEER_LIMIT;
	case -ENOMEM:
		return CM_REASON_NO_MEMORY;
	default:
		return unusable;
	}
}

/* A path that we chose allows only for the round trip, until this. */
void cm_av_add_ack_delay(struct cm_av *av, u8 ack_delay)
{
	av->timeout = cm_ack_timeout(ack_delay, av->timeout - 1);
}

/* Across a router, data may take another way than the CM's messages. */
void cm_av_set_data_dlid(struct cm_av *av, u32 dlid)
{
	if (dlid < be16_to_cpu(IB_LID_PERMISSIVE))
		av->data_dlid = dlid;
}

/**
 * cm_av_host - a number that stands for the remote port, even across a reboot
 * @av: A path to it.
 * @gid: Its GID. The LID will not do, since the port may come back with another.
 */
u64 cm_av_host(const struct cm_av *av, const union ib_gid *gid)
{
	const struct cm_address *address = &av->peer->address;

	/* Paths built by hand may have no GID. */
	return siphash_4u64(av->peer->port->dev->serial, address->net_cookie,
			    be64_to_cpu(gid->global.subnet_prefix),
			    be64_to_cpu(gid->global.interface_id) ?: address->lid,
			    &cm_secret);
}

/* Did a packet that @port got from @source come from the far end of @av? */
bool cm_av_is_source(const struct cm_av *av, const struct cm_port *port,
		     const struct cm_address *source)
{
	const struct cm_peer *peer = av->peer;
	u32 lid = rdma_ah_get_dlid(&av->attr);
	union ib_gid gid = source->gid;

	if (!peer || peer->port->dev != port->dev || peer->port->roce != port->roce)
		return false;
	if (port->roce)
		return cm_gid_equal(&gid, &peer->address.gid) &&
		       cm_address_in_namespace(source, port, &peer->address);

	/* On InfiniBand each end chooses for itself whether to send a GRH. */
	if (!source->has_grh)
		return source->lid == lid;
	return (peer->address.has_grh && cm_gid_equal(&gid, &peer->address.gid)) ||
	       cm_gid_equal(&gid, &av->attr.grh.dgid) ||
	       (ib_is_opa_gid(&gid) && opa_get_lid_from_gid(&gid) == lid);
}
