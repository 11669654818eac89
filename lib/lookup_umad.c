// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A path from the subnet administrator, through libibumad. Its devices are normally root's. */

#include <stdio.h>
#include <string.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>

#include "lookup.h"

#define GSI_QPN		1
#define TRIES		2
/* The components of a path record that a query gives */
#define BY_DGID		(1 << 2)
#define BY_SGID		(1 << 3)
#define BY_REVERSIBLE	(1 << 11)
#define BY_COUNT	(1 << 12)
#define BY_PKEY		(1 << 13)
/* Beside each of the MTU, the rate and the lifetime, two bits say how it compares. */
#define SELECTOR_SHIFT	6
#define VALUE_MASK	0x3f

struct packet {
	struct ib_user_mad header;
	struct umad_sa_packet sa;
};

static struct ibv_sa_path_rec unpack(const struct ibv_path_record *wire)
{
	uint32_t flow_and_hops = be32toh(wire->flowlabel_hoplimit);

	return (struct ibv_sa_path_rec) {
		.dgid = wire->dgid,
		.sgid = wire->sgid,
		.dlid = wire->dlid,
		.slid = wire->slid,
		.flow_label = htobe32(flow_and_hops >> 8 & 0xfffff),
		.hop_limit = flow_and_hops & 0xff,
		.traffic_class = wire->tclass,
		.reversible = !!(wire->reversible_numpath & IBV_PATH_RECORD_REVERSIBLE),
		.numb_path = 1,
		.pkey = wire->pkey,
		.sl = be16toh(wire->qosclass_sl) & 0xf,
		.mtu_selector = wire->mtu >> SELECTOR_SHIFT,
		.mtu = wire->mtu & VALUE_MASK,
		.rate_selector = wire->rate >> SELECTOR_SHIFT,
		.rate = wire->rate & VALUE_MASK,
		.packet_life_time_selector = wire->packetlifetime >> SELECTOR_SHIFT,
		.packet_life_time = wire->packetlifetime & VALUE_MASK,
		.preference = wire->preference,
	};
}

/* The administrator is in the default partition. */
static int default_pkey_index(const umad_port_t *port)
{
	for (unsigned int index = 0; index < port->pkeys_size; index++)
		if ((port->pkeys[index] & PARTITION_MASK) == PARTITION_MASK)
			return index;
	return 0;
}

/* Replaces the query with the answer. */
static int exchange(const umad_port_t *port, int fd, struct ibv_path_record *record,
		    int timeout_ms)
{
	int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	int length = sizeof(struct umad_sa_packet);
	struct packet packet = {
		.sa.mad_hdr = {
			.base_version = UMAD_BASE_VERSION,
			.mgmt_class = UMAD_CLASS_SUBN_ADM,
			.class_version = UMAD_SA_CLASS_VERSION,
			.method = UMAD_METHOD_GET,
			.tid = htobe64(1),
			.attr_id = htobe16(UMAD_SA_ATTR_PATH_REC),
		},
		.sa.comp_mask = htobe64(BY_DGID | BY_SGID | BY_REVERSIBLE | BY_COUNT | BY_PKEY),
	};

	if (agent < 0)
		return -errno;
	memcpy(packet.sa.data, record, sizeof(*record));
	umad_set_addr(&packet, port->sm_lid, GSI_QPN, port->sm_sl, UMAD_QKEY);
	umad_set_pkey(&packet, default_pkey_index(port));
	/* The kernel hands the query back if it times out. */
	if (umad_send(fd, agent, &packet, length, (timeout_ms - 1) / TRIES + 1, TRIES - 1) ||
	    umad_recv(fd, &packet, &length, -1) < 0)
		return -errno;
	if (umad_status(&packet))
		return -ETIMEDOUT;
	memcpy(record, packet.sa.data, sizeof(*record));
	return packet.sa.mad_hdr.status ? -EHOSTUNREACH : 0;
}

int ibcm_ask_administrator(const umad_port_t *port, const union ibv_gid *destination,
			   uint16_t pkey, int timeout_ms, struct ib_cm_path *path)
{
	struct ibv_path_record record = {
		.dgid = *destination,
		.sgid.global = { port->gid_prefix, port->port_guid },
		.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1,
		.pkey = htobe16(pkey),
	};
	int fd = umad_open_port(port->ca_name, port->portnum), error;

	/* libibumad gives EIO for any node that it cannot open. */
	if (fd < 0)
		return fd == -EIO ? -EACCES : -EOPNOTSUPP;
	error = exchange(port, fd, &record, timeout_ms);
	umad_close_port(fd);
	if (error)
		return error;

	snprintf(path->device_name, sizeof(path->device_name), "%s", port->ca_name);
	path->port_num = port->portnum;
	path->rec = unpack(&record);
	return 0;
}
