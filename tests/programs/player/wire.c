// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The switch between the hosts' tap devices, and the gateways. It has a thread of
 * its own, since a consumer's call may wait for a frame.
 */
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "player.h"

#define LATENCY 200
/* UDP, BTH and DETH, and then the MAD up to the low byte of its attribute */
#define ATTRIBUTE_OFFSET (8 + 12 + 8 + 17)
#define ATTRIBUTE_REQ 0x10

/* The messages are in the order of their attributes. */
static const char * const kinds[] = {
	"req", "mra", "rej", "rep", "rtu", "dreq", "drep", "sidr_req", "sidr_rep", "arp",
};

#define KINDS ((int)ARRAY_SIZE(kinds))
#define NEIGHBOUR_DISCOVERY (KINDS - 1)

struct frame {
	struct frame *next;
	long long due;
	struct host *from;
	int kind, length;
	union {
		unsigned char bytes[512];
		struct {
			struct ether_header ether;
			union {
				struct ether_arp arp;
				struct iphdr ip4;
				struct {
					struct ip6_hdr ip6;
					struct nd_neighbor_advert nd;
					struct nd_opt_hdr option;
					struct ether_addr option_mac;
				};
			};
		} __attribute__((packed));
	};
};

/* What happens to a host's frames, and until when. */
static struct weather {
	long long cut_until;
	struct {
		long long lost_until, delayed_until, delay;
	} of[KINDS];
} weather[HOSTS];

static struct frame *in_flight;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;	/* for both of those */

struct ether_addr gateway_mac(int gateway)
{
	return (struct ether_addr){ { 2, 0, 0, 0, 0, GATEWAY_BASE + gateway } };
}

static bool is_gateway(int last_byte)
{
	return last_byte > GATEWAY_BASE && last_byte <= GATEWAY_BASE + GATEWAYS;
}

static bool has_type(const struct frame *frame, int type)
{
	return frame->ether.ether_type == htons(type);
}

/* Returns -1 for a frame that plays no part. */
static int kind_of(const struct frame *frame)
{
	bool ipv6 = has_type(frame, ETH_P_IPV6);
	int protocol = ipv6 ? frame->ip6.ip6_nxt : frame->ip4.protocol;
	int header = ETH_HLEN + (ipv6 ? sizeof(frame->ip6) : sizeof(frame->ip4));
	int kind = frame->bytes[header + ATTRIBUTE_OFFSET] - ATTRIBUTE_REQ;

	if (has_type(frame, ETH_P_ARP) ||
	    (protocol == IPPROTO_ICMPV6 && (frame->nd.nd_na_type == ND_NEIGHBOR_SOLICIT ||
					    frame->nd.nd_na_type == ND_NEIGHBOR_ADVERT)))
		return NEIGHBOUR_DISCOVERY;
	return protocol == IPPROTO_UDP && kind >= 0 && kind < NEIGHBOUR_DISCOVERY ? kind : -1;
}

/* The last byte of the address that the frame is for, or asks about. */
static int target_of(const struct frame *frame)
{
	if (has_type(frame, ETH_P_ARP))
		return frame->arp.arp_tpa[3];
	if (has_type(frame, ETH_P_IP))
		return ntohl(frame->ip4.daddr) & 0xff;
	return frame->kind == NEIGHBOUR_DISCOVERY ? frame->nd.nd_na_target.s6_addr[15] :
						    frame->ip6.ip6_dst.s6_addr[15];
}

static void answer_arp(struct frame *frame, struct ether_addr mac)
{
	struct ether_arp question = frame->arp;

	frame->arp.arp_op = htons(ARPOP_REPLY);
	memcpy(frame->arp.arp_sha, &mac, ETH_ALEN);
	memcpy(frame->arp.arp_spa, question.arp_tpa, sizeof(question.arp_tpa));
	memcpy(frame->arp.arp_tha, question.arp_sha, ETH_ALEN);
	memcpy(frame->arp.arp_tpa, question.arp_spa, sizeof(question.arp_spa));
}

static void answer_solicitation(struct frame *frame, struct ether_addr mac)
{
	int length = sizeof(frame->nd) + sizeof(frame->option) + sizeof(mac);
	unsigned int sum = length + IPPROTO_ICMPV6;

	frame->length = ETH_HLEN + sizeof(frame->ip6) + length;
	frame->ip6.ip6_plen = htons(length);
	frame->ip6.ip6_dst = frame->ip6.ip6_src;
	frame->ip6.ip6_src = frame->nd.nd_na_target;
	frame->nd.nd_na_type = ND_NEIGHBOR_ADVERT;
	frame->nd.nd_na_cksum = 0;
	frame->nd.nd_na_flags_reserved = ND_NA_FLAG_ROUTER | ND_NA_FLAG_SOLICITED |
					 ND_NA_FLAG_OVERRIDE;
	frame->option = (struct nd_opt_hdr){ ND_OPT_TARGET_LINKADDR, 1 };
	frame->option_mac = mac;
	for (int i = ETH_HLEN + offsetof(struct ip6_hdr, ip6_src); i < frame->length; i += 2)
		sum += frame->bytes[i] << 8 | frame->bytes[i + 1];
	frame->nd.nd_na_cksum = htons(0xffff - sum % 0xffff);
}

static bool is_cut(const struct host *host)
{
	return host->restarting || now() < weather[host - hosts].cut_until;
}

static bool hand_over(const struct frame *frame, const struct host *to)
{
	return !is_cut(to) && write(to->tap, frame->bytes, frame->length) == frame->length;
}

static void answer_for_gateway(struct frame *frame)
{
	struct ether_addr mac = gateway_mac(target_of(frame) - GATEWAY_BASE);

	if (has_type(frame, ETH_P_ARP))
		answer_arp(frame, mac);
	else
		answer_solicitation(frame, mac);
	memcpy(frame->ether.ether_dhost, frame->ether.ether_shost, ETH_ALEN);
	memcpy(frame->ether.ether_shost, &mac, ETH_ALEN);
	hand_over(frame, frame->from);
}

static void deliver(struct frame *frame)
{
	unsigned char *mac = frame->ether.ether_dhost;
	bool arrived = false, routed = is_gateway(mac[5]);

	if (frame->kind == NEIGHBOUR_DISCOVERY && is_gateway(target_of(frame)))
		return answer_for_gateway(frame);
	for (struct host *to = hosts; to < hosts + HOSTS; to++) {
		if (routed && to->number == target_of(frame))
			memcpy(mac, &to->mac, ETH_ALEN);
		if (to != frame->from && (mac[0] & 1 || !memcmp(mac, &to->mac, ETH_ALEN)))
			arrived |= hand_over(frame, to);
	}
	if (!arrived && frame->kind != NEIGHBOUR_DISCOVERY)
		record("wire %s %s undelivered", frame->from->name, kinds[frame->kind]);
}

/* Returns whether the frame is now in flight. */
static bool launch(struct frame *frame)
{
	typeof(*weather->of) *fate = &weather[frame->from - hosts].of[frame->kind];
	long long time = now();
	bool lost = is_cut(frame->from) || time < fate->lost_until;
	struct frame **place = &in_flight;

	frame->due = time + LATENCY + (time < fate->delayed_until ? fate->delay : 0);
	if (frame->kind != NEIGHBOUR_DISCOVERY) {
		frame->from->last_sent = time;
		record("wire %s %s to %c %s", frame->from->name, kinds[frame->kind],
		       'a' + target_of(frame) - 1,
		       lost ? "lost" : frame->due > time + LATENCY ? "delayed" : "sent");
	}
	if (lost)
		return false;
	while (*place && (*place)->due <= frame->due)
		place = &(*place)->next;
	frame->next = *place;
	*place = frame;
	return true;
}

static void take_frame(struct host *from)
{
	struct frame *frame = calloc(1, sizeof(*frame));

	if (!frame)
		err(1, "calloc");
	frame->from = from;
	frame->length = read(from->tap, frame->bytes, sizeof(frame->bytes));
	frame->kind = kind_of(frame);
	if (frame->length < 0 || frame->kind < 0 || !launch(frame))
		free(frame);
}

static void *run(void *unused)
{
	struct pollfd taps[HOSTS];

	for (int i = 0; i < HOSTS; i++)
		taps[i] = (struct pollfd){ hosts[i].tap, POLLIN, 0 };
	for (;;) {
		struct timespec timeout;
		long long wait = -1;

		pthread_mutex_lock(&lock);
		for (int i = 0; i < HOSTS; i++)
			if (taps[i].revents)
				take_frame(&hosts[i]);
		while (in_flight && (wait = in_flight->due - now()) <= 0) {
			struct frame *frame = in_flight;

			in_flight = frame->next;
			deliver(frame);
			free(frame);
		}
		pthread_mutex_unlock(&lock);
		timeout = (struct timespec){ wait / (1000 * MS), wait % (1000 * MS) * 1000 };
		ppoll(taps, HOSTS, wait > 0 ? &timeout : NULL, NULL);
	}
	return unused;
}

/* What the host has in flight is lost too. */
void wire_cut(const struct host *host, long long until)
{
	pthread_mutex_lock(&lock);
	if (until > weather[host - hosts].cut_until)
		weather[host - hosts].cut_until = until;
	for (struct frame **place = &in_flight, *frame; (frame = *place);) {
		if (frame->from == host) {
			*place = frame->next;
			free(frame);
		} else {
			place = &frame->next;
		}
	}
	pthread_mutex_unlock(&lock);
}

static void set_weather(const struct step *step, bool losing)
{
	long long until = now() + number(step, "for") * MS;

	pthread_mutex_lock(&lock);
	for (int kind = 0; kind < KINDS; kind++) {
		typeof(*weather->of) *fate = &weather[host_of(step, "host") - hosts].of[kind];

		if (!is(step, "what", kinds[kind]) &&
		    (!is(step, "what", "all") || kind == NEIGHBOUR_DISCOVERY))
			continue;
		if (!losing) {
			fate->delayed_until = until;
			fate->delay = number(step, "by") * MS;
		} else if (until > fate->lost_until) {
			fate->lost_until = until;
		}
	}
	pthread_mutex_unlock(&lock);
}

void step_lose(struct step *step)
{
	set_weather(step, true);
}

void step_delay(struct step *step)
{
	set_weather(step, false);
}

void wire_reset(void)
{
	for (struct host *host = hosts; host < hosts + HOSTS; host++) {
		wire_cut(host, 0);
		host->last_sent = 0;
	}
	pthread_mutex_lock(&lock);
	memset(weather, 0, sizeof(weather));
	pthread_mutex_unlock(&lock);
}

void wire_start(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL) || pthread_setschedprio(thread, 2))
		errx(1, "cannot start the wire");
}
