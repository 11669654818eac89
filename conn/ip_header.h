/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* rdma_cm's header, at the start of a request's private data */
#ifndef CM_IP_HEADER_H
#define CM_IP_HEADER_H

#include <net/ipv6.h>

#include "base/rules.h"

struct cm_ip_header {
	u8 version;
	u8 ip_version;
	__be16 port;
	struct in6_addr source;
	struct in6_addr destination;
};

/* The client's address, or else the server's; zeros if the request has no such header */
static inline union ib_gid cm_header_address(u64 service_id, const struct cm_ip_header *header,
					     bool client)
{
	const struct in6_addr *address = client ? &header->source : &header->destination;
	union ib_gid gid = {};

	if (!cm_is_rdma_cm_service(service_id) || header->version)
		return gid;
	if (header->ip_version >> 4 == 4)
		ipv6_addr_set_v4mapped(address->s6_addr32[3], (struct in6_addr *)&gid);
	else if (header->ip_version >> 4 == 6)
		memcpy(&gid, address, sizeof(gid));
	return gid;
}

#endif /* CM_IP_HEADER_H */
