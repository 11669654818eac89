// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A user's path record as the CM needs it.
 *
 * The record names no port, interface or RoCE version, so the source GID has
 * to supply them all. The CM finds the next hop's MAC.
 */

#include <net/ipv6.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "ucm.h"

#define UCM_MAX_PACKET_LIFE_TIME 63

/* InfiniBand's GIDs, and its packets with no GID, belong to no namespace. */
bool ucm_gid_is_visible(const struct ucm_file *file,
			const struct ib_gid_attr *attr)
{
	struct net_device *ndev;
	bool visible;

	if (!attr || !rdma_protocol_roce(attr->device, attr->port_num))
		return true;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	visible = !IS_ERR(ndev) && net_eq(dev_net(ndev), file->net);
	rcu_read_unlock();
	return visible;
}

/* rdma_find_gid_by_port() would stop at a match in another namespace. */
static const struct ib_gid_attr *ucm_find_port_gid(struct ucm_file *file,
						   u32 port,
						   const union ib_gid *gid,
						   enum ib_gid_type type)
{
	int count = ib_port_immutable_read(file->ibdev, port)->gid_tbl_len;
	bool wants_roce = type != IB_GID_TYPE_IB;
	const struct ib_gid_attr *attr;
	int index;

	if (!rdma_cap_ib_cm(file->ibdev, port) ||
	    rdma_protocol_roce(file->ibdev, port) != wants_roce)
		return NULL;

	for (index = 0; index < count; index++) {
		attr = rdma_get_gid_attr(file->ibdev, port, index);
		if (IS_ERR(attr))
			continue;
		if (attr->gid_type == type &&
		    !memcmp(&attr->gid, gid, sizeof(*gid)) &&
		    ucm_gid_is_visible(file, attr))
			return attr;
		rdma_put_gid_attr(attr);
	}
	return NULL;
}

/* RoCE v2 comes before v1, then the lowest port, then the lowest index. */
static const struct ib_gid_attr *ucm_find_gid(struct ucm_file *file,
					      const union ib_gid *gid)
{
	static const enum ib_gid_type types[] = {
		IB_GID_TYPE_ROCE_UDP_ENCAP, IB_GID_TYPE_ROCE, IB_GID_TYPE_IB
	};
	const struct ib_gid_attr *attr;
	u32 i, port;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		rdma_for_each_port(file->ibdev, port) {
			attr = ucm_find_port_gid(file, port, gid, types[i]);
			if (attr)
				return attr;
		}
	}
	return NULL;
}

static bool ucm_roce_ends_are_valid(const struct sa_path_rec *rec)
{
	const struct in6_addr *src = (const void *)&rec->sgid;
	const struct in6_addr *dst = (const void *)&rec->dgid;
	__be32 dst_v4 = dst->s6_addr32[3];

	if (ipv6_addr_v4mapped(src) != ipv6_addr_v4mapped(dst))
		return false;
	if (ipv6_addr_v4mapped(dst))
		return dst_v4 && !ipv4_is_multicast(dst_v4) &&
		       !ipv4_is_lbcast(dst_v4);
	return !ipv6_addr_any(dst) && !ipv6_addr_is_multicast(dst);
}

/* On success the caller owes a ucm_path_put(), before it drops cmd_lock. */
int ucm_path_get(struct ucm_file *file, const struct ib_user_path_rec *user,
		 struct ucm_path *path)
{
	struct sa_path_rec *rec = &path->rec;

	lockdep_assert_held(&file->cmd_lock);

	if (user->packet_life_time > UCM_MAX_PACKET_LIFE_TIME)
		return -EINVAL;

	/* Drivers see these too, so cut them to their width on the wire. */
	*rec = (struct sa_path_rec) {
		.flow_label = user->flow_label &
			      cpu_to_be32(IB_GRH_FLOWLABEL_MASK),
		.sl = user->sl & 0xf,
		.rate = user->rate & 0x3f,
		.mtu = user->mtu,
		.hop_limit = user->hop_limit,
		.traffic_class = user->traffic_class,
		.reversible = !!user->reversible,
		.pkey = user->pkey,
		.packet_life_time = user->packet_life_time,
	};
	memcpy(&rec->sgid, user->sgid, sizeof(rec->sgid));
	memcpy(&rec->dgid, user->dgid, sizeof(rec->dgid));

	path->sgid_attr = ucm_find_gid(file, &rec->sgid);
	if (!path->sgid_attr)
		return -EINVAL;

	rec->rec_type = sa_conv_gid_to_pathrec_type(path->sgid_attr->gid_type);
	if (!sa_path_is_roce(rec)) {
		/* On RoCE these are junk, and share storage with the MAC. */
		rec->ib.slid = user->slid;
		rec->ib.dlid = user->dlid;
	} else if (!ucm_roce_ends_are_valid(rec)) {
		ucm_path_put(path);
		return -EINVAL;
	}
	return 0;
}

/*
 * The same for a path that a REQ or LAP describes. The peer sends data to its source LID,
 * and keeps a record for each that an alternate path names; so it must be ours, or none.
 */
int ucm_path_get_announced(struct ucm_file *file, const struct ib_user_path_rec *user,
			   struct ucm_path *path)
{
	struct ib_port_attr port;
	int err = ucm_path_get(file, user, path);

	if (err || !file->user || sa_path_is_roce(&path->rec) ||
	    !user->slid || user->slid == IB_LID_PERMISSIVE)
		return err;
	err = ib_query_port(file->ibdev, path->sgid_attr->port_num, &port);
	if (!err && (be16_to_cpu(user->slid) ^ port.lid) >> port.lmc)
		err = -EINVAL;
	if (err)
		ucm_path_put(path);
	return err;
}

/* Does nothing to a zeroed path. */
void ucm_path_put(struct ucm_path *path)
{
	if (path->sgid_attr)
		rdma_put_gid_attr(path->sgid_attr);
	path->sgid_attr = NULL;
}
