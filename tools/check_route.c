// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps that IP decides: the route and the neighbour. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if_arp.h>

#include <linux/rtnetlink.h>

#include "check.h"

/* An IPoIB address is a QPN and then a GID. The broadcast one has the P_Key in it. */
#define IPOIB_ADDRESS_SIZE	20
#define IPOIB_GID_OFFSET	4
#define IPOIB_PKEY_OFFSET	8

union request {
	struct nlmsghdr header;
	char bytes[128];
};

struct route {
	unsigned int type;
	unsigned int interface;
	struct in6_addr source;
	struct in6_addr gateway;
};

static int family_of(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

static struct in6_addr address_from(const void *bytes, size_t size)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(address.s6_addr + sizeof(address) - size, bytes, size);
	return address;
}

static void put_address(union request *request, int type, const struct in6_addr *address)
{
	size_t size = family_of(address) == AF_INET ? sizeof(struct in_addr) : sizeof(*address);

	mnl_attr_put(&request->header, type, size, address->s6_addr + sizeof(*address) - size);
}

static void *begin_request(union request *request, int type, size_t header_size)
{
	*request = (union request){ .bytes = {} };
	mnl_nlmsg_put_header(request)->nlmsg_type = type;
	return mnl_nlmsg_put_extra_header(&request->header, header_size);
}

/* Returns 0 or an errno. */
static int ask(union request *request, message_fn each, void *context)
{
	struct mnl_socket *socket = netlink_open(NETLINK_ROUTE);
	int error;

	if (!socket)
		err(STATUS_FAILED, "cannot open a netlink socket");
	error = netlink_ask(socket, &request->header, each, context);
	mnl_socket_close(socket);
	return error;
}

static void read_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct route *route = context;
	const struct nlattr *attr;

	route->type = header->rtm_type;
	mnl_attr_for_each(attr, message, sizeof(*header)) {
		const char *payload = mnl_attr_get_payload(attr);
		size_t size = mnl_attr_get_payload_len(attr);

		switch (mnl_attr_get_type(attr)) {
		case RTA_OIF:
			route->interface = mnl_attr_get_u32(attr);
			break;
		case RTA_PREFSRC:
			route->source = address_from(payload, size);
			break;
		case RTA_GATEWAY:
			route->gateway = address_from(payload, size);
			break;
		case RTA_VIA:
			route->gateway = address_from(payload + sizeof(struct rtvia),
						      size - sizeof(struct rtvia));
			break;
		}
	}
}

/* As in rdma_cm, only a link-local address is tied to its interface. */
static int find_route(const struct target *target, struct route *route)
{
	union request request;
	struct rtmsg *header = begin_request(&request, RTM_GETROUTE, sizeof(*header));

	header->rtm_family = family_of(&target->gid);
	header->rtm_dst_len = header->rtm_family == AF_INET ? IPV4_BITS : GID_BITS;
	put_address(&request, RTA_DST, &target->gid);
	if (IN6_IS_ADDR_LINKLOCAL(&target->gid))
		mnl_attr_put_u32(&request.header, RTA_OIF, target->scope);
	return ask(&request, read_route, route);
}

bool has_ip_route(const struct way *way)
{
	struct route route = {};

	return !IN6_IS_ADDR_LINKLOCAL(&way->target.gid) && !find_route(&way->target, &route);
}

static void read_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attr;
	struct way *way = context;

	way->infiniband = header->ifi_type == ARPHRD_INFINIBAND;
	mnl_attr_for_each(attr, message, sizeof(*header)) {
		bool ipoib = mnl_attr_get_payload_len(attr) == IPOIB_ADDRESS_SIZE;
		const uint8_t *bytes = mnl_attr_get_payload(attr);
		int type = mnl_attr_get_type(attr);

		if (type == IFLA_IFNAME)
			snprintf(way->interface.name, IF_NAMESIZE, "%s", mnl_attr_get_str(attr));
		else if (type == IFLA_MTU)
			way->interface.mtu = mnl_attr_get_u32(attr);
		else if (type == IFLA_ADDRESS && ipoib)
			memcpy(&way->interface.gid, bytes + IPOIB_GID_OFFSET,
			       sizeof(way->interface.gid));
		else if (type == IFLA_BROADCAST && ipoib)
			way->interface.pkey = bytes[IPOIB_PKEY_OFFSET] << 8 |
					      bytes[IPOIB_PKEY_OFFSET + 1];
	}
}

static void describe_interface(struct way *way, unsigned int index)
{
	union request request;
	struct ifinfomsg *header = begin_request(&request, RTM_GETLINK, sizeof(*header));

	way->interface.index = index;
	header->ifi_index = index;
	errno = ask(&request, read_link, way);
	if (errno)
		err(STATUS_FAILED, "cannot read interface %u", index);
}

static struct in6_addr address_in(const struct sockaddr *any)
{
	const union ip_address *address = (const void *)any;

	return any->sa_family == AF_INET ?
	       address_from(&address->v4.sin_addr, sizeof(struct in_addr)) : address->v6.sin6_addr;
}

static bool has_address(const struct ifaddrs *entry, const struct in6_addr *address)
{
	struct in6_addr its = address_in(entry->ifa_addr);

	return IN6_ARE_ADDR_EQUAL(&its, address);
}

static bool is_down_in_subnet(const struct ifaddrs *entry, const struct in6_addr *address)
{
	struct in6_addr its = address_in(entry->ifa_addr), mask = address_in(entry->ifa_netmask);

	for (size_t i = 0; i < sizeof(mask); i++)
		if ((its.s6_addr[i] ^ address->s6_addr[i]) & mask.s6_addr[i])
			return false;
	return !(entry->ifa_flags & IFF_UP);
}

/* The index of the first interface with an address that @fits the target, or 0 */
static unsigned int find_interface(const struct target *target,
				   bool (*fits)(const struct ifaddrs *, const struct in6_addr *))
{
	struct ifaddrs *entries;
	unsigned int index = 0;

	if (getifaddrs(&entries))
		err(STATUS_FAILED, "cannot list the interfaces");
	for (struct ifaddrs *entry = entries; entry && !index; entry = entry->ifa_next)
		if (entry->ifa_addr && entry->ifa_addr->sa_family == family_of(&target->gid) &&
		    fits(entry, &target->gid))
			index = if_nametoindex(entry->ifa_name);
	freeifaddrs(entries);
	return index;
}

/* An interface that is down has no routes, so packets take the default route or none. */
bool blame_down_interface(const struct way *way, json_object *step)
{
	unsigned int index = find_interface(&way->target, is_down_in_subnet);
	char name[IF_NAMESIZE];

	if (!index || !if_indextoname(index, name))
		return false;
	set_text(step, "interface", name);
	step_fails(step, "interface_down", "%s is in the subnet of %s, which is down",
		   gid_text(&way->target.gid), shell_word(name));
	step_advises(step, "Run `ip link set %s up`.", shell_word(name));
	return true;
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static void judge_route(struct way *way, const struct route *route, json_object *step)
{
	const char *peer = address_cell(&way->target.gid);
	const char *interface = shell_word(way->interface.name);
	bool direct = IN6_IS_ADDR_UNSPECIFIED(&route->gateway);

	way->source = route->source;
	way->next_hop = direct ? way->target.gid : route->gateway;
	set_text(step, "interface", way->interface.name);
	if (!direct)
		set_text(step, "gateway", gid_text(&route->gateway));

	if (way->target.scope && way->target.scope != way->interface.index) {
		step_fails(step, "other_interface", "the route to %s leaves by %s", peer,
			   interface);
		step_advises(step, "Change the route: see `ip route get %s`.", peer);
	} else if (IN6_IS_ADDR_UNSPECIFIED(&route->source)) {
		step_fails(step, "no_source", "this host has no address to reach %s from", peer);
		step_advises(step, "Add one: `ip address add ADDRESS/LENGTH dev %s`.", interface);
	} else {
		set_text(step, "source", gid_text(&route->source));
		step_passes(step, "to %s%s by %s, from %s", peer,
			    direct ? "" : cell(" via %s", gid_text(&route->gateway)), interface,
			    address_cell(&route->source));
	}
}

void check_route(struct way *way, json_object *step)
{
	const struct target *target = &way->target;
	const char *peer = address_cell(&target->gid);
	struct route route = {};
	int error;

	if (is_loopback(&target->gid)) {
		step_fails(step, "loopback", "%s is a loopback address, which no RDMA port has",
			   peer);
		step_advises(step, "Give the address of an RDMA interface, even for this host.");
		return;
	}
	if (IN6_IS_ADDR_LINKLOCAL(&target->gid) && !target->scope) {
		step_fails(step, "no_scope", "%s is link-local, and names no interface", peer);
		step_advises(step, "Write it as %s%%INTERFACE, or any link may be picked.", peer);
		step_advises(step, "If it is a GID, no InfiniBand port here is in its subnet.");
		return;
	}

	error = find_route(target, &route);
	if (error && blame_down_interface(way, step))
		return;
	if (error) {
		step_fails(step, "no_route", "there is no route to %s (%s)", peer, strerror(error));
		step_advises(step,
			     "Give the RDMA interface an address in the peer's subnet: `ip address add ADDRESS/LENGTH dev INTERFACE`.");
		step_advises(step, "Or add a route: `ip route replace %s via GATEWAY`.", peer);
		return;
	}
	if (route.type != RTN_UNICAST && route.type != RTN_LOCAL) {
		step_fails(step, "not_unicast", "%s is a broadcast or multicast address", peer);
		step_advises(step, "Give the address of one host.");
		return;
	}

	/* The route to our own address is by lo, but rdma_cm takes the address's interface. */
	way->is_local = route.type == RTN_LOCAL;
	if (way->is_local)
		route.interface = target->scope ?: find_interface(target, has_address) ?:
				  route.interface;
	describe_interface(way, route.interface);
	judge_route(way, &route, step);
}

static void read_neighbour(const struct nlmsghdr *message, void *context)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attr;
	struct way *way = context;

	way->is_permanent = header->ndm_state & NUD_PERMANENT;
	mnl_attr_for_each(attr, message, sizeof(*header)) {
		const uint8_t *bytes = mnl_attr_get_payload(attr);
		const char *text = "";

		if (mnl_attr_get_type(attr) != NDA_LLADDR)
			continue;
		for (int i = 0; i < mnl_attr_get_payload_len(attr); i++)
			text = cell("%s%s%02x", text, i ? ":" : "", bytes[i]);
		way->link_address = need(strdup(text));
	}
}

static void describe_neighbour(struct way *way, json_object *step)
{
	union request request;
	struct ndmsg *header = begin_request(&request, RTM_GETNEIGH, sizeof(*header));

	header->ndm_family = family_of(&way->next_hop);
	header->ndm_ifindex = way->interface.index;
	put_address(&request, NDA_DST, &way->next_hop);
	ask(&request, read_neighbour, way);
	if (way->link_address)
		set_text(step, "link_address", way->link_address);
	if (way->is_local)
		step_passes(step, "%s is this host", gid_text(&way->next_hop));
	else
		step_passes(step, "%s is at %s%s", gid_text(&way->next_hop),
			    way->link_address ?: "an address that is not shown",
			    way->is_permanent ? ", by a permanent entry" : "");
}

static void blame_neighbour(const struct way *way, json_object *step)
{
	const char *interface = shell_word(way->interface.name);
	bool direct = IN6_ARE_ADDR_EQUAL(&way->next_hop, &way->target.gid);

	step_fails(step, "no_neighbour", "%s%s does not answer %s on %s",
		   direct ? "" : "the gateway ", gid_text(&way->next_hop),
		   family_of(&way->next_hop) == AF_INET ? "ARP" : "neighbour discovery", interface);
	step_advises(step, "Is it up, with that address, and in the same %s as %s?",
		     way->infiniband ? "partition" : "VLAN", interface);
	step_advises(step,
		     "There, see `ip address`, and mend it with `ip link set INTERFACE up` or `ip address add`.");
	if (direct && family_of(&way->next_hop) == AF_INET)
		step_advises(step,
			     "With rp_filter it is silent too if `ip route get %s` there names another interface.",
			     gid_text(&way->source));
	step_advises(step, "Here, `ip neighbour show dev %s` lists those that answer.", interface);
}

/* This is rdma_resolve_addr(), so it has the last word on the earlier steps too. */
void check_neighbour(struct way *way, json_object *step)
{
	struct rdma_cm_id *id;
	int status;

	if (cma_open())
		err(STATUS_FAILED, "cannot open the RDMA CM");
	status = cma_resolve_address(&id, RDMA_PS_UDP, &way->target, 0);
	rdma_destroy_id(id);

	set_text(step, "neighbour", gid_text(&way->next_hop));
	if (!status) {
		describe_neighbour(way, step);
	} else if (status == -ETIMEDOUT || status == -EHOSTUNREACH) {
		blame_neighbour(way, step);
	} else {
		step_fails(step, "unresolved", "rdma_cm cannot resolve %s: %s",
			   gid_text(&way->target.gid), strerror(-status));
		step_advises(step,
			     "Has the GID the type in /sys/kernel/config/rdma_cm/DEVICE/ports/%d/default_roce_mode?",
			     way->port.portnum);
		step_advises(step, "Is the device in this namespace? See `rdma system`.");
	}
}
