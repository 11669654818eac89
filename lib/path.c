// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From a host name, an address or a GID to a path. Functions here return 0 or -errno. */

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

#include <infiniband/ib.h>

#include "lookup.h"

#define DEFAULT_TIMEOUT_MS	4000
#define MAX_ADAPTERS		256
#define PORT_ACTIVE		4

/* Of several tries, the first that found an adapter says most about why all failed. */
static int outcome(int so_far, int latest)
{
	return !latest || so_far == -ENODEV ? latest : so_far;
}

static bool suits_hints(uint16_t pkey, const struct ib_cm_path_hints *hints)
{
	return pkey & PARTITION_MASK && (!hints->pkey || !((pkey ^ hints->pkey) & PARTITION_MASK));
}

static int by_gid_in_partition(const umad_port_t *port, const union ibv_gid *gid, uint16_t pkey,
			       int timeout_ms, struct ib_cm_path *path)
{
	struct sockaddr_ib from = { .sib_family = AF_IB, .sib_pkey = htobe16(pkey) }, to = from;
	struct rdma_cm_id *id;

	from.sib_addr.sib_subnet_prefix = port->gid_prefix;
	from.sib_addr.sib_interface_id = port->port_guid;
	memcpy(&to.sib_addr, gid, sizeof(to.sib_addr));
	if (!ibcm_rdma_cm_begin(&id, (struct sockaddr *)&from, (struct sockaddr *)&to, timeout_ms))
		return ibcm_rdma_cm_finish(id, timeout_ms, path);
	return ibcm_ask_administrator(port, gid, pkey, timeout_ms, path);
}

static int by_gid_on_port(const umad_port_t *port, const union ibv_gid *gid,
			  const struct ib_cm_path_hints *hints, struct ib_cm_path *path)
{
	union ibv_gid own = { .global = { port->gid_prefix, port->port_guid } }, source;
	int error = -ENODEV;

	if (port->state != PORT_ACTIVE || !strcmp(port->link_layer, "Ethernet"))
		return -ENODEV;
	if (hints->source && (inet_pton(AF_INET6, hints->source, &source) != 1 ||
			      memcmp(&source, &own, sizeof(own))))
		return -ENODEV;

	for (unsigned int i = 0; i < port->pkeys_size; i++) {
		if (!suits_hints(port->pkeys[i], hints))
			continue;
		error = by_gid_in_partition(port, gid, port->pkeys[i], hints->timeout_ms, path);
		if (error != -EHOSTUNREACH)
			break;
	}
	return error;
}

/* Tries the InfiniBand ports in the GID's own subnet, or else those that would need a router. */
static int by_gid(const union ibv_gid *gid, bool routed, const struct ib_cm_path_hints *hints,
		  struct ib_cm_path *path)
{
	char names[MAX_ADAPTERS][UMAD_CA_NAME_LEN];
	int count = umad_get_cas_names(names, MAX_ADAPTERS), error = -ENODEV;
	umad_port_t port;

	for (int i = 0; i < count; i++) {
		for (int number = 1; error && !umad_get_port(names[i], number, &port); number++) {
			bool elsewhere = port.gid_prefix != gid->global.subnet_prefix;

			if (elsewhere == routed)
				error = outcome(error, by_gid_on_port(&port, gid, hints, path));
			umad_release_port(&port);
		}
	}
	return error;
}

/* A GID of RoCE is an IPv6 address, or an IPv4 one in that form. */
static int find_addresses(const char *name, int family, struct addrinfo **list)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_STREAM };
	struct in6_addr gid;

	if (family != AF_INET6 && inet_pton(AF_INET6, name, &gid) == 1 &&
	    IN6_IS_ADDR_V4MAPPED(&gid))
		hints.ai_family = AF_INET;

	switch (getaddrinfo(name, NULL, &hints, list)) {
	case 0:
		return 0;
	case EAI_AGAIN:
		return -EAGAIN;
	case EAI_MEMORY:
		return -ENOMEM;
	case EAI_SYSTEM:
		return -errno;
	default:
		return -ENXIO;
	}
}

/* rdma_cm would pick any adapter for these, and give a GID that none has. */
static bool is_no_host(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const void *)address;
	const struct sockaddr_in *v4 = (const void *)address;

	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr) ||
		       IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr);
	return !v4->sin_addr.s_addr ||
	       be32toh(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int by_address(struct sockaddr *address, const struct ib_cm_path_hints *hints,
		      struct ib_cm_path *path)
{
	struct addrinfo *source = NULL;
	struct rdma_cm_id *id;
	int error;

	if (is_no_host(address) ||
	    (hints->source && find_addresses(hints->source, address->sa_family, &source)))
		return -ENODEV;
	error = ibcm_rdma_cm_begin(&id, source ? source->ai_addr : NULL, address,
				   hints->timeout_ms) ?:
		ibcm_rdma_cm_finish(id, hints->timeout_ms, path);
	if (source)
		freeaddrinfo(source);
	if (!error && !suits_hints(be16toh(path->rec.pkey), hints))
		return -ENODEV;
	return error;
}

static int by_name(const char *name, const struct ib_cm_path_hints *hints,
		   struct ib_cm_path *path)
{
	struct addrinfo *list;
	int error = find_addresses(name, AF_UNSPEC, &list);

	if (error)
		return error;
	error = -ENODEV;
	for (struct addrinfo *each = list; each && error; each = each->ai_next)
		error = outcome(error, by_address(each->ai_addr, hints, path));
	freeaddrinfo(list);
	return error;
}

/* Nothing in its form tells a GID of InfiniBand from an IPv6 address. */
static int by_gid_or_address(const char *text, const union ibv_gid *gid,
			     const struct ib_cm_path_hints *hints, struct ib_cm_path *path)
{
	int in_subnet = by_gid(gid, false, hints, path), error = in_subnet;

	if (error)
		error = outcome(error, by_name(text, hints, path));
	if (error && in_subnet == -ENODEV)
		error = outcome(error, by_gid(gid, true, hints, path));
	return error;
}

int ib_cm_resolve_path(const char *destination, const struct ib_cm_path_hints *given,
		       struct ib_cm_path *result)
{
	struct ib_cm_path_hints hints = given ? *given : (struct ib_cm_path_hints){};
	struct ib_cm_path path = {};
	union {
		struct in6_addr address;
		union ibv_gid gid;
	} parsed;
	int error;

	IBCM_NO_CANCEL();
	if (!destination || !result || hints.timeout_ms < 0)
		return ibcm_fail(EINVAL);
	if (!hints.timeout_ms)
		hints.timeout_ms = DEFAULT_TIMEOUT_MS;

	if (inet_pton(AF_INET6, destination, &parsed) == 1 &&
	    !IN6_IS_ADDR_V4MAPPED(&parsed.address))
		error = by_gid_or_address(destination, &parsed.gid, &hints, &path);
	else
		error = by_name(destination, &hints, &path);
	if (error)
		return ibcm_fail(-error);
	*result = path;
	return 0;
}
