// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads the target of ibcm check: an address, a name or a GID, and perhaps a port. */
#include <arpa/inet.h>
#include <netdb.h>

#include "check.h"

/* Cuts the port off @host, and returns it, or NULL. */
static char *split_port(char **host)
{
	char *end = strchr(*host, ']'), *colon;

	if (**host == '[' && end && (!end[1] || end[1] == ':')) {
		++*host;
		*end = '\0';
		return end[1] ? end + 2 : NULL;
	}
	/* A bare IPv6 address has more colons than one, and an interface's name has none. */
	colon = strchr(strchr(*host, '%') ?: *host, ':');
	if (!colon || strchr(colon + 1, ':'))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static unsigned int read_port(const char *text)
{
	uint64_t port;

	if (!parse_number(text, UINT16_MAX, &port) || !port)
		errx(STATUS_USAGE, "the port must be a number from 1 to 65535, not \"%s\"",
		     escaped(text));
	return port;
}

static unsigned int read_interface(const char *text)
{
	unsigned int index = if_nametoindex(text);
	char name[IF_NAMESIZE];
	uint64_t number;

	if (!index && parse_number(text, INT32_MAX, &number) && if_indextoname(number, name))
		index = number;
	if (!index)
		errx(STATUS_USAGE, "there is no interface \"%s\"", escaped(text));
	return index;
}

/* getaddrinfo() would take a LID, or 192.0.2, for an IPv4 address. */
static bool is_name(const char *text)
{
	struct in_addr address;

	return text[strspn(text, "0123456789.")] && !strpbrk(text, ":[]/") &&
	       !inet_aton(text, &address);
}

/* A GID is written as an IPv6 address is, so only this host's ports can tell. */
static bool is_gid(struct way *way)
{
	if (way->name || way->target.scope || IN6_IS_ADDR_V4MAPPED(&way->target.gid))
		return false;
	return options.lid || find_port_for_gid(way, true) ||
	       (options.device && !has_ip_route(way) && find_port_for_gid(way, false));
}

void read_target(struct way *way)
{
	const struct in6_addr *gid = &way->target.gid;
	char *host, *port, *interface;

	if (!options.target)
		errx(STATUS_USAGE, "check needs an IP address, a host name or a GID");
	host = need(strdup(options.target));
	port = split_port(&host);
	interface = host;
	strsep(&interface, "%");

	if (!parse_gid(host, &way->target.gid)) {
		if (!is_name(host))
			errx(STATUS_USAGE,
			     "\"%s\" is not an IP address, a host name or a GID; a port follows as in 192.0.2.1:4420 or [2001:db8::1]:4420",
			     escaped(options.target));
		way->name = host;
		way->target.gid = in6addr_any;
	} else if (IN6_IS_ADDR_UNSPECIFIED(gid) ||
		   (IN6_IS_ADDR_V4MAPPED(gid) && !gid->s6_addr32[3])) {
		errx(STATUS_USAGE, "%s is no host's address", host);
	}
	if (port)
		way->service = read_port(port);
	if (interface)
		way->target.scope = read_interface(interface);
	way->by_gid = is_gid(way);
	if (options.lid && !way->by_gid)
		errx(STATUS_USAGE, "--lid goes with an InfiniBand GID");
}

static struct target target_at(const struct addrinfo *entry)
{
	const union ip_address *address = (const void *)entry->ai_addr;
	struct target target = { .gid.s6_addr = { [10] = 0xff, 0xff } };

	if (entry->ai_family == AF_INET6)
		return (struct target){ 0, address->v6.sin6_addr, address->v6.sin6_scope_id };
	target.gid.s6_addr32[3] = address->v4.sin_addr.s_addr;
	return target;
}

/* Takes the first address, as rping and most other clients do. */
void check_name(struct way *way, json_object *step)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM };
	int error = getaddrinfo(way->name, NULL, &hints, &found);
	struct target first;

	set_text(step, "name", way->name);
	if (error) {
		step_fails(step, "unknown_name", "%s has no address: %s", shell_word(way->name),
			   gai_strerror(error));
		step_advises(step, "Check the spelling, /etc/hosts and DNS, or give the address.");
		return;
	}
	first = target_at(found);
	way->target.gid = first.gid;
	way->target.scope = way->target.scope ?: first.scope;
	set_text(step, "address", gid_text(&first.gid));
	step_passes(step, "%s is %s", shell_word(way->name), gid_text(&first.gid));
	for (const struct addrinfo *entry = found->ai_next; entry; entry = entry->ai_next) {
		struct target other = target_at(entry);

		if (!IN6_ARE_ADDR_EQUAL(&other.gid, &first.gid))
			step_advises(step, "It is also %s, which is not checked.",
				     gid_text(&other.gid));
	}
	freeaddrinfo(found);
}
