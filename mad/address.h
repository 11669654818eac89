/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The two ends of a packet, kept by value so that they hold nothing of the host's. */
#ifndef CM_ADDRESS_H
#define CM_ADDRESS_H

#include <rdma/ib_mad.h>

#include "port.h"

#define CM_NO_VLAN 0xffff

/**
 * struct cm_address - a peer's address, and ours towards it
 * @gid: The peer's GID or IP address, with a GRH.
 * @local_gid: Ours.
 * @net_cookie: The namespace of @ifindex.
 * @ifindex: The interface that has @local_gid, on RoCE. A packet does not say.
 * @lid: The peer's LID, with no GRH.
 * @vlan: The interface's VLAN, or the one reported with a packet, on RoCE.
 * @gid_type: An enum ib_gid_type.
 * @has_grh: The packets have a GRH or an IP header.
 *
 * What does not apply is zero. This is a hash key, so it must have no padding.
 */
struct cm_address {
	union ib_gid gid;
	union ib_gid local_gid;
	u64 net_cookie;
	u32 ifindex;
	u32 lid;
	u32 vlan;
	u16 gid_type;
	u16 has_grh;
};

int cm_address_from_packet(struct cm_address *address, const struct cm_port *port,
			   const struct ib_mad_recv_wc *wc);
int cm_address_set_local(struct cm_address *address, const struct ib_gid_attr *entry);
const struct ib_gid_attr *cm_address_get_gid(const struct cm_address *address,
					     const struct cm_port *port);
bool cm_address_in_namespace(const struct cm_address *packet, const struct cm_port *port,
			     const struct cm_address *connection);

/* A priority tag has the VID 0, and names no VLAN. */
static inline u16 cm_address_vid(const struct cm_address *address)
{
	return address->vlan == CM_NO_VLAN ? 0 : address->vlan;
}

static inline bool cm_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool cm_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped((const struct in6_addr *)gid);
}

#endif /* CM_ADDRESS_H */
