// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The standard adapters, and packets as text. The fake clock's world has these too. */

#include <net/ipv6.h>
#include <rdma/opa_addr.h>

#include "fabric.h"

#define GUID_BASE	0x02fab00000000000ULL
#define ALIAS_GUID	0x10
#define OPA_LID_BASE	0x10000

/* A partition has another index on each port, so that a wrong index shows. */
static const struct {
	u8 subnet;
	u16 pkeys[FABRIC_PKEYS];
} standard_ports[FABRIC_STANDARD_ADAPTERS][FABRIC_PORTS] = {
	[FABRIC_A] = { { 1, { 0xffff, 0x8001, 0x8002, 0x8003 } },
		       { 1, { 0xffff, 0x8002, 0x8003, 0x8001 } } },
	[FABRIC_B] = { { 1, { 0xffff, 0x0002, 0x8001 } },
		       { 1, { 0xffff, 0, 0, 0x0002, 0x8001 } } },
	[FABRIC_C] = { { 1, { 0xffff, 0, 0, 0x0001, 0x0002 } },
		       { 2, { 0xffff, 0x0001, 0x0002 } } },
	[FABRIC_D] = { { 2, { 0xffff, 0, 0, 0, 0, 0x8001 } },
		       { 2, { 0xffff, 0, 0, 0, 0, 0, 0x8001 } } },
	[FABRIC_OPA_A] = { { 3, { 0xffff } }, { 3, { 0xffff } } },
	[FABRIC_OPA_B] = { { 3, { 0xffff } }, { 3, { 0xffff } } },
	[FABRIC_ETH_A] = { { 0, { 0xffff } }, { 0, { 0xffff } } },
	[FABRIC_ETH_B] = { { 0, { 0xffff } }, { 0, { 0xffff } } },
};

/* From the ranges for documentation: 192.0.2.0/24 and 2001:db8::/32 */
static void name_ip_addresses(union ib_gid *gids, u32 host)
{
	struct in6_addr *ips = (struct in6_addr *)gids;

	ipv6_addr_set_v4mapped(htonl(0xc0000200 + host), &ips[FABRIC_IPV4]);
	ipv6_addr_set(&ips[FABRIC_IPV6], htonl(0x20010db8), 0, 0, htonl(host));
	ipv6_addr_set_v4mapped(htonl(0xc0000280 + host), &ips[FABRIC_ON_VLAN]);
	ipv6_addr_set(&ips[FABRIC_IN_TWO_NAMESPACES], htonl(0x20010db8), htonl(0x50000), 0,
		      htonl(host));
}

void fabric_standard_config(unsigned int which,
			    struct fabric_adapter_config *config)
{
	u64 guid = GUID_BASE | (which + 1) << 8;
	int i;

	memset(config, 0, sizeof(*config));
	snprintf(config->name, sizeof(config->name), "ibf%u", which);
	config->guid = cpu_to_be64(guid);
	config->opa = which == FABRIC_OPA_A || which == FABRIC_OPA_B;
	config->ethernet = which >= FABRIC_ETH_A;

	for (i = 0; i < FABRIC_PORTS; i++) {
		struct fabric_port_config *port = &config->ports[i];
		union ib_gid *gids = port->gids;

		port->subnet = standard_ports[which][i].subnet;
		memcpy(port->pkeys, standard_ports[which][i].pkeys,
		       sizeof(port->pkeys));
		if (config->ethernet) {
			if (!i)
				name_ip_addresses(gids, which);
			continue;
		}
		/* With no SA to ask, ib_core takes 7 bits for path bits. */
		port->lid = (which + 1) << 8 | i << 7;
		port->lmc = 2;

		gids[0].global.subnet_prefix = cpu_to_be64(FABRIC_PREFIX(port->subnet));
		gids[0].global.interface_id = cpu_to_be64(guid + i + 1);
		gids[1] = gids[0];
		gids[1].global.interface_id |= cpu_to_be64(ALIAS_GUID);
		if (config->opa) {
			port->lid += OPA_LID_BASE;
			gids[OPA_GID_INDEX].global.interface_id = OPA_MAKE_ID(port->lid);
		}
	}
}
EXPORT_SYMBOL_GPL(fabric_standard_config);

const char *fabric_fate_name(enum fabric_fate fate)
{
	static const char * const names[FABRIC_FATES] = {
		[FABRIC_DELIVERED] = "delivered",
		[FABRIC_PORT_DOWN] = "port down",
		[FABRIC_NO_SUCH_LID] = "no such LID",
		[FABRIC_NO_SUCH_MAC] = "no such MAC",
		[FABRIC_NO_GRH] = "no GRH",
		[FABRIC_HOP_LIMIT] = "hop limit reached",
		[FABRIC_NO_SUCH_GID] = "no such GID",
		[FABRIC_BAD_PKEY] = "bad P_Key",
		[FABRIC_UNKNOWN_TO_PROXY] = "unknown to the proxy",
		[FABRIC_NO_SUCH_QP] = "no such QP",
		[FABRIC_BAD_QKEY] = "bad Q_Key",
		[FABRIC_NO_BUFFER] = "no receive buffer",
	};

	return names[fate];
}
EXPORT_SYMBOL_GPL(fabric_fate_name);

int fabric_format_headers(char *text, size_t size,
			  const struct fabric_packet *packet)
{
	int used;

	used = scnprintf(text, size,
			 "slid=%#x dlid=%#x sl=%u pkey=%#x src_qp=%#x dest_qp=%#x qkey=%#x length=%u",
			 packet->slid, packet->dlid, packet->sl, packet->pkey,
			 packet->src_qp, packet->dest_qp, packet->qkey,
			 packet->length);
	if (packet->network != RDMA_NETWORK_IB)
		used += scnprintf(text + used, size - used, " smac=%pM dmac=%pM vlan=%#x",
				  packet->smac, packet->dmac, packet->vlan);
	if (!packet->has_grh)
		return used;
	return used + scnprintf(text + used, size - used,
				" sgid=%pI6c dgid=%pI6c traffic_class=%#x flow_label=%#x hop_limit=%u",
				&packet->sgid, &packet->dgid,
				packet->traffic_class, packet->flow_label,
				packet->hop_limit);
}
EXPORT_SYMBOL_GPL(fabric_format_headers);
