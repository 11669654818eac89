/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PLAYER_H
#define PLAYER_H

#include <err.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdbool.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define HOSTS 3
#define GATEWAYS 2
/* The last byte of gateway 1's addresses is this plus 1. */
#define GATEWAY_BASE 250
#define MS 1000LL

/* A line of a history: "MILLISECONDS VERB KEY=VALUE...". */
struct step {
	int index;
	char verb[16];
	char arguments[200];
};

enum family { IPV4, IPV6, FAMILIES };

/* A tap device, with a soft-RoCE device on it. */
struct host {
	char name[2];
	int number;		/* the last byte of its addresses */
	int tap, ifindex;
	struct ether_addr mac;
	long long last_sent;
	bool running;
	atomic_bool restarting;		/* the rest is valid */
	int device, idle_pd_users, carrier_losses;
	struct {
		int gateway;	/* 0 for none */
		bool is_object;
	} routes[FAMILIES];
};

extern struct host hosts[HOSTS];

/* player.c. Times are in microseconds since the history began. */
long long now(void);
void at(long long time, void (*action)(void *), void *subject);
void record(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool is(const struct step *step, const char *key, const char *value);
int number(const struct step *step, const char *key);
struct host *host_of(const struct step *step, const char *key);
enum family family_of(const struct step *step);

/* ends.c: the consumers */
struct pollfd;
#define MAX_LISTENERS 32
void ends_start(void);
void ends_reset(void);
int ends_files(struct pollfd *files);
void ends_take_events(const struct pollfd *files);
void ends_listen_again(const struct host *host);
void step_listen(struct step *step);
void step_unlisten(struct step *step);
void step_connect(struct step *step);
void step_disconnect(struct step *step);
void step_notify(struct step *step);
void step_destroy(struct step *step);
void step_kill(struct step *step);

/* hosts.c: devices, addresses, routes and neighbours */
void hosts_start(void);
void hosts_reset(void);
void host_boot(struct host *host);
struct sockaddr_in6 host_address(const struct host *host, enum family family, int port);
struct ether_addr host_next_hop(const struct host *from, const struct host *to,
				enum family family);
void step_restart(struct step *step);
void step_address(struct step *step);
void step_route(struct step *step);
void step_unroute(struct step *step);
void step_flush(struct step *step);
void step_mac(struct step *step);
void step_link(struct step *step);
void step_blip(struct step *step);
void step_look(struct step *step);

/* wire.c: the switch and the gateways between the hosts */
void wire_start(void);
void wire_reset(void);
void wire_cut(const struct host *host, long long until);
struct ether_addr gateway_mac(int gateway);
void step_lose(struct step *step);
void step_delay(struct step *step);

#endif /* PLAYER_H */
