// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ib_core's helpers for received packets and for RoCE paths may sleep, which the
 * receive path must not. So it fills addresses in here, and leaves the MAC to
 * cm_route_fill().
 */
#include <linux/ip.h>
#include <net/inet_ecn.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "cm_av.h"

#define CM_NO_VLAN 0xffff

void cm_av_release(struct cm_av *av)
{
	/* The GID goes first: the device's removal waits only for peers. */
	rdma_destroy_ah_attr(&av->attr);
	if (av->peer)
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
	refcount_inc(&to->peer->refs);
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

static int cm_av_find_peer(struct cm_av *av, struct cm_port *port,
			   bool unsolicited)
{
	struct cm_peer_key key = {};
	struct cm_peer *peer;

	if (port->roce)
		key.sgid_attr = av->attr.grh.sgid_attr;
	if (cm_av_has_grh(av))
		key.gid = av->attr.grh.dgid;
	else
		key.lid = rdma_ah_get_dlid(&av->attr);

	peer = cm_peer_get(port, &key, unsolicited);
	if (IS_ERR(peer))
		return PTR_ERR(peer);
	av->peer = peer;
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

static bool cm_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped((const struct in6_addr *)gid);
}

static int cm_av_from_roce_request(struct cm_av *av, const struct cm_av *from,
				   struct sa_path_rec *path)
{
	const struct ib_gid_attr *sgid_attr = from->attr.grh.sgid_attr;
	int ret;

	if (memcmp(&path->sgid, &sgid_attr->gid, sizeof(path->sgid)) ||
	    cm_gid_is_ipv4(&path->sgid) != cm_gid_is_ipv4(&path->dgid))
		return -EINVAL;

	cm_av_copy(av, from);
	ret = cm_route_fill(av->peer, &av->attr) ?:
	      cm_av_find_pkey(av, av->peer->port, be16_to_cpu(path->pkey));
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
	if (ret)
		return ret;
	av->peer = from->peer;
	refcount_inc(&av->peer->refs);
	return 0;
}

/**
 * cm_av_from_request - make the address for a received REQ's primary path
 * @av: All zeros, as it is again after a failure.
 * @from: The packet's return address. CM messages go there, whatever GID the
 *   REQ claims.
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

static bool cm_gid_is_on_vlan(const struct ib_gid_attr *attr, u16 vlan)
{
	u16 its_vlan;

	return !rdma_read_gid_l2_fields(attr, &its_vlan, NULL) && its_vlan == vlan;
}

/* The same GID can be on several VLANs; ib_core's filter is not exported. */
static const struct ib_gid_attr *
cm_find_local_gid(struct cm_port *port, const struct ib_wc *wc,
		  const union ib_gid *gid, enum ib_gid_type type)
{
	u16 vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : CM_NO_VLAN;
	struct ib_device *ib = port->dev->ib;
	const struct ib_gid_attr *attr;
	int index;

	attr = rdma_find_gid_by_port(ib, gid, type, port->num, NULL);
	if (IS_ERR(attr) || !port->roce || cm_gid_is_on_vlan(attr, vlan))
		return attr;
	index = attr->index;
	rdma_put_gid_attr(attr);

	while (++index < ib->port_data[port->num].immutable.gid_tbl_len) {
		attr = rdma_get_gid_attr(ib, port->num, index);
		if (IS_ERR(attr))
			continue;
		if (attr->gid_type == type && !memcmp(&attr->gid, gid, sizeof(*gid)) &&
		    cm_gid_is_on_vlan(attr, vlan))
			return attr;
		rdma_put_gid_attr(attr);
	}
	return ERR_PTR(-ENOENT);
}

static int cm_av_reverse_grh(struct cm_av *av, struct cm_port *port,
			     const struct ib_mad_recv_wc *wc)
{
	const union rdma_network_hdr *hdr = (void *)wc->recv_buf.grh;
	enum rdma_network_type network = cm_network_type(port, wc->wc, hdr);
	u32 class_flow = be32_to_cpu(hdr->ibgrh.version_tclass_flow);
	const struct ib_gid_attr *sgid_attr;
	u8 traffic_class = class_flow >> 20;
	union ib_gid theirs, ours;

	if (ib_get_gids_from_rdma_hdr(hdr, network, &theirs, &ours))
		return -EINVAL;
	sgid_attr = cm_find_local_gid(port, wc->wc, &ours,
				      ib_network_to_gid_type(network));
	if (IS_ERR(sgid_attr))
		return PTR_ERR(sgid_attr);

	if (network == RDMA_NETWORK_IPV4) {
		traffic_class = hdr->roce4grh.tos;
		class_flow = 0;
	}
	if (port->roce)
		traffic_class &= ~INET_ECN_MASK;
	rdma_move_grh_sgid_attr(&av->attr, &theirs, class_flow & IB_GRH_FLOWLABEL_MASK,
				U8_MAX, traffic_class, sgid_attr);
	return 0;
}

/* Makes a packet's return address in a zeroed @av, which the caller releases. */
enum cm_reason cm_av_from_packet(struct cm_av *av, struct cm_port *port,
				 const struct ib_mad_recv_wc *wc)
{
	av->attr.type = rdma_ah_find_type(port->dev->ib, port->num);
	av->attr.port_num = port->num;
	av->attr.sl = wc->wc->sl;
	rdma_ah_set_dlid(&av->attr, wc->wc->slid);
	rdma_ah_set_path_bits(&av->attr, wc->wc->dlid_path_bits);
	av->pkey_index = wc->wc->pkey_index;
	av->pkey_epoch = atomic_read(&port->pkey_epoch);

	if (wc->wc->wc_flags & IB_WC_GRH ? cm_av_reverse_grh(av, port, wc) :
					   port->roce)
		return CM_REASON_NO_LOCAL_ADDRESS;
	return cm_av_refusal(cm_av_find_peer(av, port, true), CM_REASON_NO_MEMORY);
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

/* The kind of path record that suits a packet's return address. */
enum sa_path_rec_type cm_av_path_type(const struct cm_av *from)
{
	switch (from->attr.type) {
	case RDMA_AH_ATTR_TYPE_ROCE:
		return sa_conv_gid_to_pathrec_type(from->attr.grh.sgid_attr->gid_type);
	case RDMA_AH_ATTR_TYPE_OPA:
		return SA_PATH_REC_TYPE_OPA;
	default:
		return SA_PATH_REC_TYPE_IB;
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

/* @attr only borrows the GID entry. */
void cm_av_get_attr(const struct cm_av *av, struct rdma_ah_attr *attr)
{
	*attr = av->attr;
	if (!cm_av_has_grh(av))
		memset(&attr->grh, 0, sizeof(attr->grh));
}

/**
 * cm_av_host - a number that stands for the remote port, even across a reboot
 * @av: A path to it.
 * @gid: Its GID. The LID will not do, since the port may come back with another.
 */
u64 cm_av_host(const struct cm_av *av, const union ib_gid *gid)
{
	/* Paths built by hand may have no GID. */
	return siphash_3u64(av->peer->scope, be64_to_cpu(gid->global.subnet_prefix),
			    be64_to_cpu(gid->global.interface_id) ?:
			    av->peer->key.lid, &cm_secret);
}

/* Did the packet whose return address is @from come from the far end of @av? */
bool cm_av_is_source(const struct cm_av *av, const struct cm_av *from)
{
	const union ib_gid *gid = &from->attr.grh.dgid;
	u32 lid = rdma_ah_get_dlid(&av->attr);

	if (!av->peer || av->peer->scope != from->peer->scope)
		return false;
	if (av->peer->source == from->peer->source)
		return true;
	if (av->peer->port->roce || from->peer->port->roce)
		return false;

	/* On InfiniBand each end chooses for itself whether to send a GRH. */
	if (!cm_av_has_grh(from))
		return rdma_ah_get_dlid(&from->attr) == lid;
	return !memcmp(gid, &av->attr.grh.dgid, sizeof(*gid)) ||
	       (ib_is_opa_gid(gid) && opa_get_lid_from_gid(gid) == lid);
}
