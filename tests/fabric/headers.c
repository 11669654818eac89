// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A packet's headers, from an address handle and into a receive buffer. */

#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "fabric_priv.h"

#define GRH_VERSION	6
#define GRH_NEXT_HEADER	0x1b

/* Begins a packet. A handle and a QP hold indexes: the port's tables are read only now. */
void fabric_address_packet(struct fabric_packet *packet, const struct fabric_port *from,
			   const struct rdma_ah_attr *attr, u16 pkey_index)
{
	const struct fabric_port_config *config = &from->config;

	memset(packet, 0, sizeof(*packet));
	packet->sl = attr->sl;
	packet->pkey = config->pkeys[pkey_index];
	if (attr->ah_flags & IB_AH_GRH) {
		packet->has_grh = true;
		packet->traffic_class = attr->grh.traffic_class;
		packet->hop_limit = attr->grh.hop_limit;
		packet->flow_label = attr->grh.flow_label & IB_GRH_FLOWLABEL_MASK;
		packet->dgid = attr->grh.dgid;
	}
	if (from->netdev)
		return;
	packet->subnet = config->subnet;
	packet->slid = config->lid | (rdma_ah_get_path_bits(attr) & fabric_path_mask(from));
	packet->dlid = rdma_ah_get_dlid(attr);
	if (packet->has_grh)
		packet->sgid = config->gids[attr->grh.sgid_index];
}

static void fill_ipv4_header(struct iphdr *ip, const struct fabric_packet *packet,
			     u16 payload)
{
	*ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(*ip) / 4,
		.tos = packet->traffic_class,
		.tot_len = htons(sizeof(*ip) + payload),
		.frag_off = htons(IP_DF),
		.ttl = packet->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	memcpy(&ip->saddr, packet->sgid.raw + 12, sizeof(ip->saddr));
	memcpy(&ip->daddr, packet->dgid.raw + 12, sizeof(ip->daddr));
	ip_send_check(ip);
}

/* Writes nothing for a packet that has no GRH. @length is that of its payload. */
void fabric_write_grh(union rdma_network_hdr *header, const struct fabric_packet *packet,
		      u16 length)
{
	bool udp = packet->network == RDMA_NETWORK_IPV4 || packet->network == RDMA_NETWORK_IPV6;
	u16 payload = (udp ? IB_UDP_BYTES : 0) + IB_BTH_BYTES + IB_DETH_BYTES + length +
		      IB_ICRC_BYTES;
	struct ib_grh *grh = &header->ibgrh;

	if (!packet->has_grh)
		return;
	if (packet->network == RDMA_NETWORK_IPV4) {
		fill_ipv4_header(&header->roce4grh, packet, payload);
		return;
	}

	grh->version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 |
					       packet->traffic_class << 20 |
					       packet->flow_label);
	grh->paylen = cpu_to_be16(payload);
	grh->next_hdr = udp ? IPPROTO_UDP : GRH_NEXT_HEADER;
	grh->hop_limit = packet->hop_limit;
	grh->sgid = packet->sgid;
	grh->dgid = packet->dgid;
}
