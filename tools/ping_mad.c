// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Probes with a Get of the CM's ClassPortInfo, through libibumad. */
#include <errno.h>
#include <unistd.h>

#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>
#include <infiniband/verbs.h>

#include "ping.h"

#define CM_CLASS_VERSION	2
#define GSI_QPN			1
#define HOP_LIMIT		64
#define PATH_SL_MASK		0xf

/* The subnet administrator has this GUID as well as its port's. */
#define SA_WELL_KNOWN_GUID	0x0200000000000002ULL

/* The components of a path query: SGID, reversible, NumbPath, P_Key, and the peer */
#define PATH_QUERY_MASK (1 << 3 | 1 << 11 | 1 << 12 | 1 << 13)
#define PATH_QUERY_DGID (1 << 2)
#define PATH_QUERY_DLID (1 << 4)
#define ONE_REVERSIBLE_PATH (IBV_PATH_RECORD_REVERSIBLE | 1)

struct packet {
	struct ib_user_mad header;
	union {
		struct umad_hdr mad;
		struct umad_sa_packet sa;
	};
};

static umad_port_t port;
static int port_fd;
static int cm_agent;
static ib_mad_addr_t peer;

static bool is_roce(void)
{
	return !strcmp(port.link_layer, "Ethernet");
}

/* Finds the first active InfiniBand port, in the subnet of @gid if that is given. */
static bool find_infiniband_port(const struct in6_addr *gid)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	bool found = false;

	umad_sort_ca_device_list(&devices, 0);
	for (struct umad_device_node *device = devices; device && !found; device = device->next) {
		for (int number = 1; !found && !umad_get_port(device->ca_name, number, &port);
		     number++) {
			found = port.state == PORT_ACTIVE && !is_roce() &&
				(!gid || !memcmp(gid, &port.gid_prefix, sizeof(port.gid_prefix)));
			if (!found)
				umad_release_port(&port);
		}
	}
	umad_free_ca_device_list(devices);
	return found;
}

/* The address that IP would send from; false if there is no route. */
static bool find_source(const struct target *target, struct in6_addr *source)
{
	struct sockaddr_in6 address = {
		.sin6_family = AF_INET6,
		.sin6_addr = target->gid,
		.sin6_scope_id = target->scope,
	};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);
	socklen_t size = sizeof(address);
	bool found = !connect(fd, (struct sockaddr *)&address, size) &&
		     !getsockname(fd, (struct sockaddr *)&address, &size);

	close(fd);
	*source = address.sin6_addr;
	return found;
}

static bool find_gid_on(struct ibv_device *device, const struct in6_addr *source,
			unsigned int scope)
{
	/* The most that the kernel's ioctl can carry */
	static struct ibv_gid_entry gids[UINT16_MAX / sizeof(struct ibv_gid_entry)];
	struct ibv_context *context = ibv_open_device(device);
	ssize_t count;

	if (!context)
		return false;
	count = ibv_query_gid_table(context, gids, COUNT(gids), 0);
	ibv_close_device(context);
	for (struct ibv_gid_entry *gid = gids; gid - gids < count; gid++) {
		if (gid->gid_type != IBV_GID_TYPE_ROCE_V2 ||
		    memcmp(&gid->gid, source, sizeof(*source)) ||
		    (scope && gid->ndev_ifindex != scope) ||
		    (options.port && gid->port_num != options.port))
			continue;
		if (gid->gid_index > UINT8_MAX)
			errx(STATUS_FAILED, "umad cannot name GID index %u", gid->gid_index);
		peer.gid_index = gid->gid_index;
		return !umad_get_port(device->name, gid->port_num, &port);
	}
	return false;
}

static bool find_roce_port(const struct target *target)
{
	struct ibv_device **devices;
	struct in6_addr source;
	bool found = false;

	if (options.lid || !find_source(target, &source))
		return false;
	devices = ibv_get_device_list(NULL);
	for (struct ibv_device **device = devices; device && *device && !found; device++)
		if (!options.device || !strcmp(options.device, (*device)->name))
			found = find_gid_on(*device, &source, target->scope);
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

static void find_named_port(const struct target *target)
{
	if (umad_get_port(options.device, options.port, &port))
		errx(STATUS_FAILED, "there is no device or port %s%s", options.device,
		     options.port ? cell("/%u", options.port) : "");
	if (port.state != PORT_ACTIVE)
		errx(STATUS_FAILED, "%s/%d is not active", port.ca_name, port.portnum);
	if (!is_roce())
		return;
	if (target->lid || options.lid)
		errx(STATUS_FAILED, "%s is a RoCE device, which has no LIDs", options.device);
	umad_release_port(&port);
	if (!find_roce_port(target))
		errx(STATUS_FAILED, "%s has no route to %s%s", options.device, options.target,
		     IN6_IS_ADDR_LINKLOCAL(&target->gid) ? "; add %INTERFACE to it" : "");
}

static void find_port(const struct target *target)
{
	if (options.device)
		find_named_port(target);
	else if (target->lid && !find_infiniband_port(NULL))
		errx(STATUS_FAILED, "no InfiniBand port is active");
	else if (!target->lid && !find_roce_port(target) && !find_infiniband_port(&target->gid) &&
		 !find_infiniband_port(NULL))
		errx(STATUS_FAILED, "no RDMA device has a route to %s%s", options.target,
		     IN6_IS_ADDR_LINKLOCAL(&target->gid) ? "; add %INTERFACE to it" : "");
}

/* The entry with this very value, or else the partition's other membership */
static unsigned int find_pkey_index(unsigned int pkey)
{
	const unsigned int wanted[] = { pkey, pkey ^ FULL_MEMBER };

	for (size_t i = 0; pkey & PARTITION_MASK && i < COUNT(wanted); i++)
		for (unsigned int index = 0; index < port.pkeys_size; index++)
			if (port.pkeys[index] == wanted[i])
				return index;

	fprintf(stderr, "ibcm: %s/%d has no P_Key 0x%04x; it has", port.ca_name, port.portnum,
		pkey);
	for (unsigned int index = 0; index < port.pkeys_size; index++)
		if (port.pkeys[index] & PARTITION_MASK)
			fprintf(stderr, " 0x%04x", port.pkeys[index]);
	fputc('\n', stderr);
	exit(STATUS_FAILED);
}

static int register_agent(int class, int version)
{
	int agent = umad_register(port_fd, class, version, 0, NULL);

	if (agent < 0)
		err(STATUS_FAILED, "cannot register with umad on %s/%d", port.ca_name,
		    port.portnum);
	return agent;
}

static void open_port(void)
{
	port_fd = umad_open_port(port.ca_name, port.portnum);
	if (port_fd < 0)
		errx(STATUS_FAILED, "cannot open the umad device of %s/%d: %s", port.ca_name,
		     port.portnum, access(IB_UMAD_ABI_DIR, F_OK) ? "ib_umad is not loaded" :
		     geteuid() ? "it needs root" : strerror(-port_fd));
	/* libibumad would then drop the index without a word. */
	if (umad_size() < sizeof(struct ib_user_mad))
		errx(STATUS_FAILED,
		     "this kernel's umad interface has no P_Key indexes, so no partition can be chosen");
}

static void begin_get(struct packet *packet, const ib_mad_addr_t *to, int class, int version,
		      int attribute)
{
	static uint32_t transaction;

	memset(packet, 0, sizeof(*packet));
	packet->header.addr = *to;
	packet->header.addr.qpn = htobe32(GSI_QPN);
	packet->header.addr.qkey = htobe32(UMAD_QKEY);
	packet->mad = (struct umad_hdr) {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = class,
		.class_version = version,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(++transaction),
		.attr_id = htobe16(attribute),
	};
}

static void add_grh(ib_mad_addr_t *address, const void *gid)
{
	memcpy(address->gid, gid, sizeof(address->gid));
	address->grh_present = true;
	address->hop_limit = HOP_LIMIT;
}

/* A virtual function's port may require a GRH, and umad tells only by refusing. */
enum outcome { ANSWERED, UNANSWERED, NEEDS_GRH };

/* Replaces the request with its response, if that comes in time. */
static enum outcome exchange(int agent, struct packet *packet)
{
	int length = sizeof(packet->sa);

	if (umad_send(port_fd, agent, packet, length, timeout_ms(), 0)) {
		/* On RoCE the send itself waits for the neighbour. */
		if (errno == ETIMEDOUT || errno == EHOSTUNREACH)
			return UNANSWERED;
		if (errno == EINVAL && !packet->header.addr.grh_present)
			return NEEDS_GRH;
		err(STATUS_FAILED, "cannot send from %s/%d", port.ca_name, port.portnum);
	}
	/* The kernel hands the request back if it times out. */
	if (umad_recv(port_fd, packet, &length, -1) < 0)
		err(STATUS_FAILED, "cannot receive on %s/%d", port.ca_name, port.portnum);
	return umad_status(packet) ? UNANSWERED : ANSWERED;
}

static bool ask_administrator(struct packet *packet)
{
	const union ibv_gid gid = { .global = { port.gid_prefix, htobe64(SA_WELL_KNOWN_GUID) } };
	int agent = register_agent(UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION);
	enum outcome outcome = exchange(agent, packet);

	if (outcome == NEEDS_GRH) {
		add_grh(&packet->header.addr, &gid);
		outcome = exchange(agent, packet);
	}
	return outcome == ANSWERED;
}

/* Asks the subnet administrator for the peer's SL, and its LID or GID: whichever we lack. */
static void query_path(void)
{
	const ib_mad_addr_t administrator = {
		.lid = htobe16(port.sm_lid),
		.sl = port.sm_sl,
		.pkey_index = find_pkey_index(DEFAULT_PKEY),
	};
	struct ibv_path_record path = {
		.sgid.global = { port.gid_prefix, port.port_guid },
		.dlid = peer.lid,
		.reversible_numpath = ONE_REVERSIBLE_PATH,
		.pkey = htobe16(port.pkeys[peer.pkey_index]),
	};
	struct packet packet;

	memcpy(&path.dgid, peer.gid, sizeof(path.dgid));
	begin_get(&packet, &administrator, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
		  UMAD_SA_ATTR_PATH_REC);
	packet.sa.comp_mask = htobe64(PATH_QUERY_MASK |
				      (peer.lid ? PATH_QUERY_DLID : PATH_QUERY_DGID));
	memcpy(packet.sa.data, &path, sizeof(path));
	if (!port.sm_lid || !ask_administrator(&packet))
		errx(STATUS_FAILED, "no subnet manager answers on %s/%d%s", port.ca_name,
		     port.portnum, peer.lid ? ", which requires a GRH; ping the GID, with --lid" :
					      "; name the LID with --lid");
	if (packet.mad.status)
		errx(STATUS_NO_ANSWER, "the subnet manager has no path to %s in partition 0x%04x",
		     options.target, port.pkeys[peer.pkey_index]);

	memcpy(&path, packet.sa.data, sizeof(path));
	add_grh(&peer, &path.dgid);
	peer.lid = path.dlid;
	peer.sl = be16toh(path.qosclass_sl) & PATH_SL_MASK;
}

static const char *probe(double *sent)
{
	struct packet packet;
	enum outcome outcome;

	begin_get(&packet, &peer, UMAD_CLASS_CM, CM_CLASS_VERSION, UMAD_ATTR_CLASS_PORT_INFO);
	*sent = now();
	outcome = exchange(cm_agent, &packet);
	if (outcome == NEEDS_GRH) {
		query_path();
		return probe(sent);
	}
	if (outcome == UNANSWERED)
		return NULL;
	/* For the stock CM, or none at all, the peer's MAD layer answers. */
	return packet.mad.status ? "unsupported" : "ClassPortInfo";
}

probe_fn prepare_mad_probe(const struct target *target, json_object *route)
{
	find_port(target);
	peer.pkey_index = find_pkey_index(options.pkey ?: DEFAULT_PKEY);
	open_port();
	cm_agent = register_agent(UMAD_CLASS_CM, CM_CLASS_VERSION);

	peer.lid = htobe16(target->lid ?: options.lid);
	if (!target->lid)
		add_grh(&peer, &target->gid);
	if (!is_roce() && !peer.lid)
		query_path();

	set_text(route, "device", port.ca_name);
	set_number(route, "port", port.portnum);
	if (peer.lid)
		set_number(route, "peer_lid", be16toh(peer.lid));
	set_formatted(route, "pkey", "0x%04x", port.pkeys[peer.pkey_index]);
	set_number(route, "pkey_index", peer.pkey_index);
	return probe;
}
