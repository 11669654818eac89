// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Numbers, addresses and services, to and from text. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include <rdma/rdma_cma.h>

#include "ibcm.h"

#define PORT_BITS 16

static const struct {
	const char *name;
	unsigned int number;
} port_spaces[] = {
	{ "tcp", RDMA_PS_TCP },
	{ "udp", RDMA_PS_UDP },
	{ "ib", RDMA_PS_IB },
	{ "ipoib", RDMA_PS_IPOIB },
};

/* Decimal, or hex after 0x. A leading zero does not mean octal. */
bool parse_number(const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno && *number <= most;
}

bool parse_gid(const char *text, struct in6_addr *gid)
{
	*gid = (struct in6_addr){ .s6_addr = { [10] = 0xff, 0xff } };
	return inet_pton(AF_INET, text, &gid->s6_addr[12]) == 1 ||
	       inet_pton(AF_INET6, text, gid) == 1;
}

/* This and parse_service() return what is wrong with @text, or NULL. */
const char *parse_peer(const char *text, struct peer *peer)
{
	size_t length = strcspn(text, "/");
	unsigned int bits = memchr(text, ':', length) ? GID_BITS : IPV4_BITS;
	uint64_t number = bits;

	peer->has_gid = parse_gid(cell("%.*s", (int)length, text), &peer->gid);
	if (peer->has_gid && text[length] && !parse_number(text + length + 1, bits, &number))
		return cell("the prefix length in \"%s\" must be from 0 to %u", escaped(text),
			    bits);
	if (peer->has_gid)
		peer->prefix = number + GID_BITS - bits;
	else if (parse_number(text, UINT32_MAX, &number) && number)
		peer->lid = number;
	else
		return cell("\"%s\" is not an IP address, a GID or a LID", escaped(text));
	return NULL;
}

const char *gid_text(const void *gid)
{
	static char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, &address.s6_addr[12], text, sizeof(text));
	return inet_ntop(AF_INET6, &address, text, sizeof(text));
}

uint64_t rdma_cm_service_id(unsigned int space, unsigned int port)
{
	return (uint64_t)space << PORT_BITS | port;
}

/* Is it that port, in any port space? */
bool is_rdma_cm_port(uint64_t service_id, uint64_t port)
{
	for (size_t i = 0; port <= UINT16_MAX && i < COUNT(port_spaces); i++)
		if (service_id == rdma_cm_service_id(port_spaces[i].number, port))
			return true;
	return false;
}

const char *parse_service(const char *text, uint64_t *service_id)
{
	uint64_t port;

	for (size_t i = 0; i < COUNT(port_spaces); i++) {
		size_t length = strlen(port_spaces[i].name);

		if (!strncasecmp(text, port_spaces[i].name, length) && text[length] == ':' &&
		    parse_number(text + length + 1, UINT16_MAX, &port)) {
			*service_id = rdma_cm_service_id(port_spaces[i].number, port);
			return NULL;
		}
	}
	if (parse_number(text, UINT64_MAX, service_id))
		return NULL;
	return cell("\"%s\" is not a service ID, a port, or one such as tcp:4420", escaped(text));
}

const char *service_text(uint64_t service_id)
{
	for (size_t i = 0; i < COUNT(port_spaces); i++)
		if (service_id >> PORT_BITS == port_spaces[i].number)
			return cell("%s:%u", port_spaces[i].name, (uint16_t)service_id);
	return cell("0x%016" PRIx64, service_id);
}
