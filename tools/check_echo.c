// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An ICMP echo that may not be fragmented. CM messages are small, so they get
 * through where data does not.
 */
#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <unistd.h>

#include "check.h"

#define COPIES		4
#define LARGEST_PACKET	8192

static const struct family {
	int family, protocol, level;
	int discover, fragment_size, mtu;
	uint8_t request, reply;
	unsigned int header_size;
} ipv4 = {
	AF_INET, IPPROTO_ICMP, IPPROTO_IP, IP_MTU_DISCOVER, IP_RECVFRAGSIZE, IP_MTU,
	ICMP_ECHO, ICMP_ECHOREPLY, 20,
}, ipv6 = {
	AF_INET6, IPPROTO_ICMPV6, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_RECVFRAGSIZE, IPV6_MTU,
	ICMP6_ECHO_REQUEST, ICMP6_ECHO_REPLY, 40,
};

struct prober {
	const struct family *ip;
	int fd;
	bool raw;
	/* ICMPv6's echo has the same layout. */
	union {
		struct icmphdr header;
		uint8_t bytes[LARGEST_PACKET];
	} request;
	size_t length;
};

static const struct family *family_of(const struct target *target)
{
	return IN6_IS_ADDR_V4MAPPED(&target->gid) ? &ipv4 : &ipv6;
}

/* What ping(8) adds to its -s */
unsigned int echo_header_size(const struct target *target)
{
	return family_of(target)->header_size + sizeof(struct icmphdr);
}

/* net.ipv4.ping_group_range allows the one kind of socket, and CAP_NET_RAW the other. */
static bool open_socket(struct prober *prober, const struct target *target)
{
	union ip_address address = socket_address(target, 0);
	const struct family *ip = prober->ip;
	const int on = 1, whole = IP_PMTUDISC_DO;

	prober->fd = socket(ip->family, SOCK_DGRAM, ip->protocol);
	prober->raw = prober->fd < 0;
	if (prober->raw)
		prober->fd = socket(ip->family, SOCK_RAW, ip->protocol);
	return prober->fd >= 0 &&
	       !setsockopt(prober->fd, ip->level, ip->discover, &whole, sizeof(whole)) &&
	       !setsockopt(prober->fd, ip->level, ip->fragment_size, &on, sizeof(on)) &&
	       !connect(prober->fd, &address.any, sizeof(address));
}

/* The kernel fills in the checksum, but for raw IPv4. The data is zeros, and adds nothing. */
static void make_request(struct prober *prober)
{
	struct icmphdr *header = &prober->request.header;
	uint16_t id = getpid();
	uint32_t sum = (prober->ip->request << 8) + id;

	header->type = prober->ip->request;
	header->un.echo.id = htons(id);
	header->checksum = htons(~(sum + (sum >> 16)));
}

static enum echo read_error(const struct prober *prober, unsigned int *limit)
{
	socklen_t size = sizeof(*limit);

	if (errno != EMSGSIZE)
		return ECHO_LOST;
	getsockopt(prober->fd, prober->ip->level, prober->ip->mtu, limit, &size);
	return ECHO_TOO_BIG;
}

/* Returns ECHO_LOST for a packet that is not the reply. */
static enum echo read_reply(const struct prober *prober, unsigned int *limit)
{
	uint8_t bytes[LARGEST_PACKET];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct iovec data = { bytes, sizeof(bytes) };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(prober->fd, &message, MSG_DONTWAIT);
	size_t start = prober->raw && prober->ip == &ipv4 ? ipv4.header_size : 0;
	struct icmphdr reply;

	if (length < 0)
		return read_error(prober, limit);
	if ((size_t)length != start + prober->length)
		return ECHO_LOST;
	memcpy(&reply, bytes + start, sizeof(reply));
	if (reply.type != prober->ip->reply ||
	    (prober->raw && reply.un.echo.id != prober->request.header.un.echo.id))
		return ECHO_LOST;
	if (!CMSG_FIRSTHDR(&message))
		return ECHO_WHOLE;
	memcpy(limit, CMSG_DATA(&control.header), sizeof(*limit));
	return ECHO_IN_FRAGMENTS;
}

static enum echo send_copy(const struct prober *prober, double deadline, unsigned int *limit)
{
	struct pollfd ready = { .fd = prober->fd, .events = POLLIN };
	enum echo echo = ECHO_LOST;
	int left;

	if (send(prober->fd, &prober->request, prober->length, 0) < 0)
		return read_error(prober, limit);
	while (echo == ECHO_LOST && (left = (deadline - now()) * 1000) > 0 &&
	       poll(&ready, 1, left) > 0)
		echo = read_reply(prober, limit);
	return echo;
}

/* @size includes the IP header. @limit is set to the largest packet, if that is found. */
enum echo send_echo(const struct target *target, unsigned int size, int wait_ms,
		    unsigned int *limit)
{
	struct prober prober = { .ip = family_of(target) };
	enum echo echo = open_socket(&prober, target) ? ECHO_LOST : ECHO_FORBIDDEN;

	prober.length = size - prober.ip->header_size;
	make_request(&prober);
	for (int copy = 0; copy < COPIES && echo == ECHO_LOST; copy++)
		echo = send_copy(&prober, now() + wait_ms / 1000.0 / COPIES, limit);
	if (prober.fd >= 0)
		close(prober.fd);
	return echo;
}
