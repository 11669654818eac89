// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RoCE v2 frames and ARP on the tap device, for any number of hosts. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <zlib.h>

#include "tap.h"

#define ROCE_PORT	4791
#define UD_SEND_ONLY	0x64
#define QP1_QKEY	0x80010000

struct frame {
	struct ether_header ether;
	union {
		struct ether_arp arp;
		struct {
			struct iphdr ip;
			struct udphdr udp;
			uint32_t opcode_and_pkey, qpn, psn, qkey, source_qpn;
			struct mad mad;
			uint32_t icrc;
		} __attribute__((packed));
	};
} __attribute__((packed));

static struct ifreq device = { .ifr_name = "d0", .ifr_flags = IFF_TAP | IFF_NO_PI };
static int tap;

void tap_open(void)
{
	tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	MUST(ioctl(tap, TUNSETIFF, &device) || ioctl(tap, SIOCGIFHWADDR, &device));
	load_pages();
	/* The kernel takes up to a second to see the carrier. */
	sleep(2);
}

/* A host's MAC is 02:00 and its address. */
static void address_frame(struct frame *frame, uint32_t host, int type)
{
	frame->ether = (struct ether_header){
		.ether_shost = { 2, 0, host >> 24, host >> 16, host >> 8, host },
		.ether_type = htons(type),
	};
	memcpy(frame->ether.ether_dhost, device.ifr_hwaddr.sa_data, ETH_ALEN);
}

static uint16_t ip_checksum(const void *header)
{
	uint16_t words[sizeof(struct iphdr) / 2];
	uint32_t sum = 0;

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / 2; i++)
		sum += words[i];
	return 0xffff - sum % 0xffff;
}

void tap_send(uint32_t host, const struct mad *mad)
{
	/* The ICRC takes eight bytes before the IP header, and some fields, to be all ones. */
	struct frame frame = {
		.ip = {
			.version = 4, .ihl = 5, .tos = 0xff, .ttl = 0xff, .check = 0xffff,
			.tot_len = htons(sizeof(frame) - ETH_HLEN), .frag_off = htons(IP_DF),
			.protocol = IPPROTO_UDP, .saddr = htonl(host), .daddr = htonl(GUEST),
		},
		.udp = {
			.source = htons(50000), .dest = htons(ROCE_PORT), .check = 0xffff,
			.len = htons(sizeof(frame) - offsetof(struct frame, udp)),
		},
		.opcode_and_pkey = htonl(UD_SEND_ONLY << 24 | 0xffff), .qpn = htonl(0xff000001),
		.qkey = htonl(QP1_QKEY), .source_qpn = htonl(1), .mad = *mad,
	};
	uint8_t *ip = (uint8_t *)&frame + ETH_HLEN;

	memset(ip - 8, 0xff, 8);
	frame.icrc = htole32(crc32(0, ip - 8, 8 + offsetof(struct frame, icrc) - ETH_HLEN));
	frame.ip.tos = 0;
	frame.ip.ttl = IPDEFTTL;
	frame.ip.check = 0;
	frame.ip.check = ip_checksum(ip);
	frame.udp.check = 0;
	frame.qpn = htonl(1);
	address_frame(&frame, host, ETH_P_IP);
	MUST(write(tap, &frame, sizeof(frame)) < 0);
}

static void answer_arp(struct frame *frame)
{
	struct ether_arp question = frame->arp;
	uint32_t host;

	memcpy(&host, question.arp_tpa, sizeof(host));
	address_frame(frame, ntohl(host), ETH_P_ARP);
	frame->arp.arp_op = htons(ARPOP_REPLY);
	memcpy(frame->arp.arp_sha, frame->ether.ether_shost, ETH_ALEN);
	memcpy(frame->arp.arp_spa, &host, sizeof(host));
	memcpy(frame->arp.arp_tha, question.arp_sha, ETH_ALEN);
	memcpy(frame->arp.arp_tpa, question.arp_spa, sizeof(host));
	MUST(write(tap, frame, ETH_HLEN + sizeof(question)) < 0);
}

static bool wait_for_frame(long long until)
{
	long long left = until - now();

	return left > 0 && ppoll(&(struct pollfd){ .fd = tap, .events = POLLIN }, 1,
				 &(struct timespec){ left / SECOND, left % SECOND }, NULL) > 0;
}

struct mad *tap_receive(long long until)
{
	static struct frame frame;

	for (;;) {
		if (read(tap, &frame, sizeof(frame)) < 0) {
			if (!wait_for_frame(until))
				return NULL;
		} else if (frame.ether.ether_type == htons(ETH_P_ARP)) {
			answer_arp(&frame);
		} else if (frame.ether.ether_type == htons(ETH_P_IP) &&
			   frame.ip.protocol == IPPROTO_UDP) {
			return &frame.mad;
		}
	}
}
