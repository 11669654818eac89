// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps that ask what lies between the hosts: the path, and its MTU. */
#include <errno.h>

#include "check.h"

#define PATH_SL_MASK		0xf
#define PATH_FLOW_SHIFT		8
/* A hop limit of 1 sends a GRH, which has the peer's port compare its GID. */
#define HOP_LIMIT_LOCAL		1
/* After the IP header, the largest data packet has UDP, a BTH, a RETH and an ICRC. */
#define ROCE_HEADERS		(8 + 12 + 16 + 4)
#define SMALL_ECHO		64

static unsigned int mtu_bytes(unsigned int code)
{
	return 128U << (code & PATH_MTU_MASK);
}

static struct ibv_path_record record_of(const struct ibv_sa_path_rec *path)
{
	return (struct ibv_path_record) {
		.dgid = path->dgid,
		.sgid = path->sgid,
		.dlid = path->dlid,
		.slid = path->slid,
		.flowlabel_hoplimit = htobe32(be32toh(path->flow_label) << PATH_FLOW_SHIFT |
					      path->hop_limit),
		.tclass = path->traffic_class,
		.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
		.pkey = path->pkey,
		.qosclass_sl = htobe16(path->sl),
		.mtu = PATH_EXACTLY | path->mtu,
		.rate = PATH_EXACTLY | path->rate,
		.packetlifetime = PATH_EXACTLY | path->packet_life_time,
	};
}

/* The path that rdma_cm gives a connection to an IP address */
static int find_ip_path(struct way *way)
{
	struct rdma_cm_id *id;
	int status = cma_resolve_address(&id, RDMA_PS_TCP, &way->target, way->service) ?:
		     cma_resolve_route(id);

	if (!status)
		way->path = record_of(id->route.path_rec);
	rdma_destroy_id(id);
	return status;
}

static void make_path(struct way *way)
{
	way->path = (struct ibv_path_record) {
		.dlid = htobe16(options.lid),
		.slid = htobe16(way->port.base_lid),
		.flowlabel_hoplimit = htobe32(HOP_LIMIT_LOCAL),
		.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
		.pkey = htobe16(way->pkey),
		.mtu = PATH_EXACTLY | IBV_MTU_256,
	};
	memcpy(&way->path.dgid, &way->target.gid, sizeof(way->path.dgid));
	memcpy(&way->path.sgid, &way->source, sizeof(way->path.sgid));
}

void check_path(struct way *way, json_object *step)
{
	int status;

	if (options.lid) {
		make_path(way);
		set_number(step, "peer_lid", options.lid);
		step_skipped(step, "LID %u was given, so the subnet manager is not asked",
			     options.lid);
		return;
	}

	status = way->by_gid ? af_ib_find_path(way) : find_ip_path(way);
	if (!status) {
		set_number(step, "peer_lid", be16toh(way->path.dlid));
		set_number(step, "sl", be16toh(way->path.qosclass_sl) & PATH_SL_MASK);
		step_passes(step, "to LID %s, with SL %s", text_of(step, "peer_lid"),
			    text_of(step, "sl"));
	} else if (status == -EINVAL || status == -ENXIO) {
		step_fails(step, "no_path",
			   "the subnet manager gives no path to %s in partition 0x%04x",
			   gid_text(&way->target.gid), way->pkey);
		step_advises(step, "On the peer, `ibstat` shows its GUID and its state.");
		step_advises(step, "Both ports must be in the partition, and one a full member.");
		/* Its host's MAD layer refuses the query, and ib_sa makes that -EINVAL too. */
		step_advises(step, "Or the subnet manager has stopped: see `sminfo`.");
	} else {
		step_fails(step, "no_subnet_manager", "no subnet manager answers on %s: %s",
			   port_name(way), strerror(-status));
		step_advises(step, "See `sminfo`. If there is none, run `systemctl start opensm`.");
		if (way->by_gid)
			step_advises(step, "To check the rest without it, add --lid LID.");
	}
}

/*
 * The loss of a large echo counts only if a small one gets through; if not, the
 * result is ECHO_FORBIDDEN. Our own route's limit shows without an answer.
 */
static enum echo try_size(struct way *way, unsigned int size, unsigned int *limit)
{
	enum echo small = send_echo(&way->target, SMALL_ECHO, timeout_ms(), limit);
	enum echo large = send_echo(&way->target, size, small == ECHO_WHOLE ? timeout_ms() : 1,
				    limit);

	way->answers_echo = small == ECHO_WHOLE;
	return large == ECHO_LOST && !way->answers_echo ? ECHO_FORBIDDEN : large;
}

static void check_roce_path(struct way *way, const char *sizes, json_object *step)
{
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&way->target.gid);
	unsigned int size = (ipv4 ? 20 : 40) + ROCE_HEADERS + mtu_bytes(way->path.mtu), limit = 0;
	enum echo echo = try_size(way, size, &limit);
	const char *ping = cell("`ping -M do -s %u %s`", size - echo_header_size(&way->target),
				gid_text(&way->target.gid));

	set_number(step, "packet_size", size);
	json_object_object_add(step, "path_tested",
			       need(json_object_new_boolean(echo != ECHO_FORBIDDEN)));
	if (limit)
		set_number(step, "limit", limit);

	switch (echo) {
	case ECHO_WHOLE:
		step_passes(step, "%s; the path carries packets of %u", sizes, size);
		return;
	case ECHO_FORBIDDEN:
		step_passes(step, "%s; the path is not tested", sizes);
		step_advises(step, "The peer answers no ICMP echo, or this user may send none.");
		return;
	case ECHO_IN_FRAGMENTS:
		step_fails(step, "peer_mtu",
			   "%s; packets are %u, but the peer sends about %u at most",
			   sizes, size, limit);
		break;
	case ECHO_TOO_BIG:
		step_fails(step, "path_mtu", "%s; packets are %u, but the route carries only %u",
			   sizes, size, limit);
		break;
	case ECHO_LOST:
		step_fails(step, "path_mtu", "%s; packets of %u are lost, and small ones are not",
			   sizes, size);
		break;
	}
	step_advises(step, "A connection would be made, and its large transfers would fail.");
	step_advises(step,
		     "Give both hosts and the switches one MTU; here, `ip link set %s mtu SIZE`. Test with %s.",
		     shell_word(way->interface.name), ping);
}

void check_mtu(struct way *way, json_object *step)
{
	int status = way->infiniband ? 0 : find_ip_path(way);
	unsigned int mtu = mtu_bytes(way->path.mtu), port_mtu = 0;
	struct ibv_port_attr port;
	const char *sizes;

	if (options.lid) {
		step_skipped(step, "only the subnet manager knows the path's MTU");
		return;
	}
	if (!way->by_gid)
		set_number(step, "interface_mtu", way->interface.mtu);
	if (status) {
		step_fails(step, "interface_mtu",
			   "rdma_cm makes no path by %s, whose MTU is %u: %s",
			   shell_word(way->interface.name), way->interface.mtu, strerror(-status));
		step_advises(step, "RoCE needs at least 352. Run `ip link set %s mtu 1500`.",
			     shell_word(way->interface.name));
		return;
	}

	set_number(step, "mtu", mtu);
	sizes = cell("connections use %u", mtu);
	if (way->verbs && !ibv_query_port(way->verbs, way->port.portnum, &port)) {
		port_mtu = mtu_bytes(port.active_mtu);
		set_number(step, "port_mtu", port_mtu);
		sizes = cell("%s, the port has %u", sizes, port_mtu);
	}
	if (!way->by_gid)
		sizes = cell("%s, %s has %u", sizes, shell_word(way->interface.name),
			     way->interface.mtu);

	if (port_mtu && mtu > port_mtu) {
		step_fails(step, "port_mtu", "%s", sizes);
		step_advises(step, "%s", way->infiniband ?
			     "Lower the partition's MTU at the subnet manager." :
			     "Give the interface the MTU of the one under it: `ip link set INTERFACE mtu SIZE`.");
	} else if (way->infiniband) {
		/* The subnet manager has taken the least MTU along the path. */
		step_passes(step, "%s", sizes);
	} else {
		check_roce_path(way, sizes, step);
	}
}
