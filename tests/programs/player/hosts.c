// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The hosts' devices, addresses, routes and neighbours. Soft-RoCE works only in
 * the first namespace, so each host is a tap device with a routing table of its
 * own. tests/vm/comparison/stage.py makes the devices and the rules.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <net/if.h>
#include <linux/if_tun.h>
#include <linux/nexthop.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "player.h"

#define FIRST_TABLE 100
#define MAX_GIDS 64
#define MAX_NEIGHBOURS 64
/* A worker brings the GID table up to date. */
#define GID_WAIT (20 * MS)
#define REPLACE (NLM_F_CREATE | NLM_F_REPLACE)
#define NUD_WITH_TIMER (NUD_INCOMPLETE | NUD_REACHABLE | NUD_DELAY | NUD_PROBE)

struct address {
	unsigned char family, size;
	unsigned char bytes[16];
};

struct neighbours {
	const struct host *host;
	int count, held;
	struct address addresses[MAX_NEIGHBOURS];
};

struct host hosts[HOSTS];
static struct mnl_socket *routing, *rdma;

static struct address address_of(enum family family, int last_byte)
{
	if (family == IPV4)
		return (struct address){ AF_INET, 4, { 192, 0, 2, last_byte } };
	return (struct address){ AF_INET6, 16, { 0x20, 0x01, 0x0d, 0xb8, [15] = last_byte } };
}

struct sockaddr_in6 host_address(const struct host *host, enum family family, int port)
{
	struct address address = address_of(family, host->number);
	union {
		struct sockaddr_in6 in6;
		struct sockaddr_in in4;
	} socket = { { .sin6_family = address.family, .sin6_port = htons(port) } };

	memcpy(family == IPV4 ? (void *)&socket.in4.sin_addr : &socket.in6.sin6_addr,
	       address.bytes, address.size);
	return socket.in6;
}

struct ether_addr host_next_hop(const struct host *from, const struct host *to,
				enum family family)
{
	int gateway = from->routes[family].gateway;

	return gateway && from != to ? gateway_mac(gateway) : to->mac;
}

static struct nlmsghdr *request(int type, int flags, const void *header, size_t size)
{
	static char buffer[512] __attribute__((aligned(8)));
	struct nlmsghdr *message = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags |
			       ((flags & NLM_F_DUMP) == NLM_F_DUMP ? 0 : NLM_F_ACK);
	if (size)
		memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
	return message;
}

static struct nlmsghdr *rdma_request(int command, int flags)
{
	return request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags, NULL, 0);
}

/* Steps overlap, so what one adds may be there already, and what it deletes gone. */
static void talk(struct mnl_socket *socket, struct nlmsghdr *message, mnl_cb_t take, void *data)
{
	static char reply[32768];
	int result = mnl_socket_sendto(socket, message, message->nlmsg_len);

	while (result > 0) {
		result = mnl_socket_recvfrom(socket, reply, sizeof(reply));
		if (result > 0)
			result = mnl_cb_run(reply, result, 0, 0, take, data);
	}
	if (result < 0 && errno != EEXIST && errno != ENOENT && errno != ESRCH &&
	    errno != EADDRNOTAVAIL)
		err(1, "netlink request %#x", message->nlmsg_type);
}

static const struct nlattr *find(void *start, size_t size, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(start, size)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	errx(1, "netlink attribute %d is missing", type);
}

static const struct nlattr *attribute(const struct nlmsghdr *message, size_t header, int type)
{
	return find(mnl_nlmsg_get_payload_offset(message, header),
		    mnl_nlmsg_get_payload_len(message) - header, type);
}

static void set_address(const struct host *host, enum family family, bool present)
{
	struct address address = address_of(family, host->number);
	struct ifaddrmsg header = { address.family, 8 * address.size, IFA_F_NODAD, 0,
				    host->ifindex };
	struct nlmsghdr *message = request(present ? RTM_NEWADDR : RTM_DELADDR, 0, &header,
					   sizeof(header));

	mnl_attr_put(message, IFA_LOCAL, address.size, address.bytes);
	talk(routing, message, NULL, NULL);
}

static int next_hop_id(const struct host *host, enum family family)
{
	return host->number * FAMILIES + family;
}

static struct nlmsghdr *route_request(int type, int flags, const struct host *host,
				      enum family family)
{
	struct address network = address_of(family, 0);
	struct rtmsg header = {
		.rtm_family = network.family, .rtm_dst_len = 8 * network.size - 8,
		.rtm_table = FIRST_TABLE + host->number, .rtm_type = RTN_UNICAST,
		.rtm_protocol = RTPROT_STATIC,
	};
	struct nlmsghdr *message = request(type, flags, &header, sizeof(header));

	mnl_attr_put(message, RTA_DST, network.size, network.bytes);
	return message;
}

static void put_gateway(struct nlmsghdr *message, int type, const struct host *host,
			enum family family)
{
	struct address gateway = address_of(family, GATEWAY_BASE + host->routes[family].gateway);

	if (host->routes[family].gateway)
		mnl_attr_put(message, type, gateway.size, gateway.bytes);
}

static void set_next_hop(const struct host *host, enum family family)
{
	struct nhmsg header = { .nh_family = address_of(family, 0).family,
				.nh_flags = host->routes[family].gateway ? RTNH_F_ONLINK : 0 };
	struct nlmsghdr *message = request(RTM_NEWNEXTHOP, REPLACE, &header, sizeof(header));

	mnl_attr_put_u32(message, NHA_ID, next_hop_id(host, family));
	mnl_attr_put_u32(message, NHA_OIF, host->ifindex);
	put_gateway(message, NHA_GATEWAY, host, family);
	talk(routing, message, NULL, NULL);
}

/* The kernel keeps no next-hop object on a link without a carrier. */
static bool uses_object(const struct host *host, enum family family)
{
	return host->routes[family].is_object && !host->carrier_losses;
}

static void set_route(const struct host *host, enum family family)
{
	struct nlmsghdr *message;

	if (uses_object(host, family))
		set_next_hop(host, family);
	message = route_request(RTM_NEWROUTE, REPLACE, host, family);
	if (uses_object(host, family)) {
		mnl_attr_put_u32(message, RTA_NH_ID, next_hop_id(host, family));
	} else {
		if (host->routes[family].gateway)
			((struct rtmsg *)mnl_nlmsg_get_payload(message))->rtm_flags = RTNH_F_ONLINK;
		mnl_attr_put_u32(message, RTA_OIF, host->ifindex);
		put_gateway(message, RTA_GATEWAY, host, family);
	}
	talk(routing, message, NULL, NULL);
}

static void set_routes(const struct host *host)
{
	set_route(host, IPV4);
	set_route(host, IPV6);
}

static int take_neighbour(const struct nlmsghdr *message, void *data)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *key = attribute(message, sizeof(*header), NDA_DST);
	const struct nda_cacheinfo *use =
		mnl_attr_get_payload(attribute(message, sizeof(*header), NDA_CACHEINFO));
	struct neighbours *found = data;
	struct address *address = &found->addresses[found->count];

	if (header->ndm_ifindex != found->host->ifindex || header->ndm_state & NUD_NOARP)
		return MNL_CB_OK;
	if (found->count++ == MAX_NEIGHBOURS)
		errx(1, "too many neighbours");
	*address = (struct address){ header->ndm_family, mnl_attr_get_payload_len(key), {} };
	memcpy(address->bytes, mnl_attr_get_payload(key), address->size);
	found->held += use->ndm_refcnt > !!(header->ndm_state & NUD_WITH_TIMER);
	return MNL_CB_OK;
}

static struct neighbours neighbours_of(const struct host *host)
{
	struct neighbours found = { .host = host };
	struct ndmsg header = {};

	talk(routing, request(RTM_GETNEIGH, NLM_F_DUMP, &header, sizeof(header)),
	     take_neighbour, &found);
	return found;
}

/* Deletes the entry if @mac is NULL. Makes none. */
static void set_neighbour(const struct host *host, struct address address,
			  const struct ether_addr *mac)
{
	struct ndmsg header = { .ndm_family = address.family, .ndm_ifindex = host->ifindex,
				.ndm_state = NUD_STALE };
	struct nlmsghdr *message = request(mac ? RTM_NEWNEIGH : RTM_DELNEIGH,
					   mac ? NLM_F_REPLACE : 0, &header, sizeof(header));

	mnl_attr_put(message, NDA_DST, address.size, address.bytes);
	if (mac)
		mnl_attr_put(message, NDA_LLADDR, sizeof(*mac), mac);
	talk(routing, message, NULL, NULL);
}

static void flush_neighbours(const struct host *host)
{
	struct neighbours found = neighbours_of(host);

	for (int i = 0; i < found.count; i++)
		set_neighbour(host, found.addresses[i], NULL);
}

static void set_mac(struct host *host, int generation)
{
	struct ifreq change = { .ifr_hwaddr.sa_family = 1 /* Ethernet */ };

	host->mac = (struct ether_addr){ { 2, 0, 0, 0, generation, host->number } };
	memcpy(change.ifr_hwaddr.sa_data, &host->mac, sizeof(host->mac));
	if (ioctl(host->tap, SIOCSIFHWADDR, &change))
		err(1, "cannot set the MAC of %s", host->name);
}

static void set_carrier(int tap, int on)
{
	if (ioctl(tap, TUNSETCARRIER, &on))
		err(1, "cannot set a carrier");
}

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct host *host = data;

	if (!strcmp(mnl_attr_get_str(attribute(message, 0, RDMA_NLDEV_ATTR_DEV_NAME)), host->name))
		host->device = mnl_attr_get_u32(attribute(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	return MNL_CB_OK;
}

static int take_pds(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *pd, *pds = attribute(message, 0, RDMA_NLDEV_ATTR_RES_PD);
	int *users = data;

	mnl_attr_for_each_nested(pd, pds) {
		*users += mnl_attr_get_u64(find(mnl_attr_get_payload(pd),
						mnl_attr_get_payload_len(pd),
						RDMA_NLDEV_ATTR_RES_USECNT));
	}
	return MNL_CB_OK;
}

/* Each address handle counts as a user of ib_mad's protection domain. */
static int pd_users(const struct host *host)
{
	struct nlmsghdr *message = rdma_request(RDMA_NLDEV_CMD_RES_PD_GET, NLM_F_DUMP);
	int users = 0;

	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, host->device);
	talk(rdma, message, take_pds, &users);
	return users;
}

static void add_device(struct host *host)
{
	struct nlmsghdr *message = rdma_request(RDMA_NLDEV_CMD_NEWLINK, 0);

	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, host->name);
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_NDEV_NAME, host->name);
	talk(rdma, message, NULL, NULL);
	talk(rdma, rdma_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), take_device, host);
	host->idle_pd_users = pd_users(host);
}

static void remove_device(const struct host *host)
{
	struct nlmsghdr *message = rdma_request(RDMA_NLDEV_CMD_DELLINK, 0);

	/* ib_mad would destroy QP1 under a receive that is still running. */
	usleep(GID_WAIT);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, host->device);
	talk(rdma, message, NULL, NULL);
	flush_neighbours(host);
}

/* Returns -1 if the address is not in the table. */
static int gid_index(const struct host *host, enum family family)
{
	struct address address = address_of(family, host->number);
	unsigned char wanted[16] = { [10] = 0xff, 0xff }, gid[16];

	memcpy(wanted + sizeof(wanted) - address.size, address.bytes, address.size);
	for (int index = 0; index < MAX_GIDS; index++) {
		char path[64], text[INET6_ADDRSTRLEN] = "";
		int file;

		sprintf(path, "/sys/class/infiniband/%s/ports/1/gids/%d", host->name, index);
		file = open(path, O_RDONLY);
		if (file < 0 || read(file, text, sizeof(text) - 1) < 0)
			err(1, "%s", path);
		close(file);
		*strchrnul(text, '\n') = 0;
		if (inet_pton(AF_INET6, text, gid) == 1 && !memcmp(gid, wanted, sizeof(gid)))
			return index;
	}
	return -1;
}

static void record_gids(void *subject)
{
	const struct host *host = subject;

	record("gids %s %d %d", host->name, gid_index(host, IPV4), gid_index(host, IPV6));
}

static void undo_later(struct step *step, void (*undo)(void *step))
{
	at(now() + number(step, "for") * MS, undo, step);
}

/* The wire is cut first, so that the peers hear no last message. */
void step_restart(struct step *step)
{
	struct host *host = host_of(step, "host");

	wire_cut(host, now() + number(step, "for") * MS);
	/* However long this takes */
	host->restarting = true;
	step_kill(step);
	remove_device(host);
	add_device(host);
	host->restarting = false;
	ends_listen_again(host);
}

static void restore_address(void *step)
{
	set_address(host_of(step, "host"), family_of(step), true);
	at(now() + GID_WAIT, record_gids, host_of(step, "host"));
}

void step_address(struct step *step)
{
	set_address(host_of(step, "host"), family_of(step), false);
	undo_later(step, restore_address);
}

void step_route(struct step *step)
{
	struct host *host = host_of(step, "host");
	enum family family = family_of(step);
	bool had_object = uses_object(host, family);

	host->routes[family].gateway = number(step, "gateway");
	host->routes[family].is_object = is(step, "as", "nexthop");
	if (had_object && uses_object(host, family))
		set_next_hop(host, family);
	else
		set_route(host, family);
}

static void restore_route(void *step)
{
	set_route(host_of(step, "host"), IPV6);
}

/* IPv6 only: without a route, IPv4 takes the peer to be on the link. */
void step_unroute(struct step *step)
{
	talk(routing, route_request(RTM_DELROUTE, 0, host_of(step, "host"), IPV6), NULL, NULL);
	undo_later(step, restore_route);
}

void step_flush(struct step *step)
{
	flush_neighbours(host_of(step, "host"));
}

/* The others learn of it at once, as from an announcement. */
void step_mac(struct step *step)
{
	struct host *host = host_of(step, "host");

	set_mac(host, host->mac.ether_addr_octet[4] + 1);
	for (const struct host *other = hosts; other < hosts + HOSTS; other++) {
		set_neighbour(other, address_of(IPV4, host->number), &host->mac);
		set_neighbour(other, address_of(IPV6, host->number), &host->mac);
	}
	at(now() + GID_WAIT, record_gids, host);
}

static void restore_link(void *step)
{
	struct host *host = host_of(step, "host");

	if (--host->carrier_losses)
		return;
	set_carrier(host->tap, true);
	set_routes(host);
}

void step_link(struct step *step)
{
	struct host *host = host_of(step, "host");

	wire_cut(host, now() + number(step, "for") * MS);
	host->carrier_losses++;
	set_routes(host);
	set_carrier(host->tap, false);
	undo_later(step, restore_link);
}

/* A link that no host uses comes up and goes down. */
void step_blip(struct step *step)
{
	struct ifinfomsg header = { .ifi_index = if_nametoindex("spare"), .ifi_change = IFF_UP };

	(void)step;
	for (int up = 1; up >= 0; up--) {
		header.ifi_flags = up ? IFF_UP : 0;
		talk(routing, request(RTM_NEWLINK, 0, &header, sizeof(header)), NULL, NULL);
	}
}

void step_look(struct step *step)
{
	(void)step;
	for (const struct host *host = hosts; host < hosts + HOSTS; host++) {
		struct neighbours found;

		if (!host->running)
			continue;
		found = neighbours_of(host);
		record("holds %s handles %d neighbours %d held %d silent_ms %lld", host->name,
		       pd_users(host) - host->idle_pd_users, found.count, found.held,
		       (now() - host->last_sent) / MS);
	}
}

void host_boot(struct host *host)
{
	if (host->running)
		return;
	host->running = true;
	host->carrier_losses = 0;
	memset(host->routes, 0, sizeof(host->routes));
	set_carrier(host->tap, true);
	set_mac(host, 0);
	set_address(host, IPV4, true);
	set_address(host, IPV6, true);
	set_routes(host);
	/* The worker would shuffle a table that is just being filled. */
	usleep(GID_WAIT);
	add_device(host);
}

void hosts_reset(void)
{
	for (struct host *host = hosts; host < hosts + HOSTS; host++) {
		if (host->running)
			remove_device(host);
		host->running = false;
	}
}

static struct mnl_socket *open_netlink(int bus)
{
	struct mnl_socket *socket = mnl_socket_open(bus);

	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		err(1, "netlink");
	return socket;
}

void hosts_start(void)
{
	routing = open_netlink(NETLINK_ROUTE);
	rdma = open_netlink(NETLINK_RDMA);
	for (int i = 0; i < HOSTS; i++) {
		struct ifreq tap = { .ifr_name = { 'a' + i }, .ifr_flags = IFF_TAP | IFF_NO_PI };
		struct host *host = &hosts[i];

		*host = (struct host){ .name = { 'a' + i }, .number = i + 1,
				       .tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK) };
		if (host->tap < 0 || ioctl(host->tap, TUNSETIFF, &tap))
			err(1, "tap %s", host->name);
		host->ifindex = if_nametoindex(host->name);
	}
}
