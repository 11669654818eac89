// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rdma_churn SEED ADDRESS...
 *
 * Processes that listen, connect to the addresses, reject, disconnect and destroy
 * at random, and are killed at random. On SIGTERM it prints what they achieved.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "ucma.h"

#define PROCESSES	4
#define IDS		24
#define FIRST_PORT	7100
#define PORTS		2
#define NO_ID		UINT32_MAX

static struct { unsigned long established, rejected, disconnected, killed; } *tally;
static sig_atomic_t stopping;
static char **hosts;
static int host_count;
static __u32 ids[IDS];

#define COUNT(what) __atomic_fetch_add(&tally->what, 1, __ATOMIC_RELAXED)

static bool chance(int percent)
{
	return random() % 100 < percent;
}

static struct sockaddr_in6 some_port_of(const char *host)
{
	struct sockaddr_in6 address = ucma_address(host, "0");

	address.sin6_port = htons(FIRST_PORT + random() % PORTS);
	return address;
}

/* Few enough for stale connections to be common */
static __u32 some_qpn(void)
{
	return 2 + random() % 2000;
}

static void destroy(int slot)
{
	if (ids[slot] != NO_ID)
		ucma_destroy(ids[slot]);
	ids[slot] = NO_ID;
}

static void take_request(__u32 id)
{
	int slot = random() % IDS;

	destroy(slot);
	ids[slot] = id;
	if (chance(80))
		ucma_accept(id, slot, some_qpn());
	else if (chance(50))
		ucma_reject(id);
}

static void handle(const struct ucma_abi_event_resp *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		ucma_resolve_route(event->id);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		ucma_connect(event->id, some_qpn(), 0);
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		take_request(event->id);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		if (chance(90))
			ucma_establish(event->id);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		COUNT(established);
		break;
	case RDMA_CM_EVENT_REJECTED:
		COUNT(rejected);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		COUNT(disconnected);
		if (chance(80))
			ucma_disconnect(event->id);
		break;
	}
}

static void act(void)
{
	int slot = random() % IDS;

	if (ids[slot] == NO_ID) {
		ids[slot] = ucma_create(slot, chance(15));
		ucma_resolve_address(ids[slot], some_port_of(hosts[random() % host_count]));
	} else if (chance(50)) {
		ucma_disconnect(ids[slot]);
	} else {
		destroy(slot);
	}
}

/* Failed calls are to be expected, and are passed over. */
static void __attribute__((noreturn)) churn(void)
{
	struct ucma_abi_event_resp event;

	ucma_open();
	memset(ids, 0xff, sizeof(ids));
	for (int i = 0; i < 2 * PORTS; i++)
		ucma_listen(ucma_create(IDS, i % 2), some_port_of("::"), 4);
	for (;;) {
		if (!poll(&(struct pollfd){ ucma, POLLIN, 0 }, 1, random() % 200))
			act();
		else if (!ucma_get_event(&event))
			handle(&event);
	}
}

static pid_t spawn(void)
{
	unsigned int seed = random();
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		srandom(seed);
		churn();
	}
	return pid;
}

static void kill_and_reap(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status) ||
	    WTERMSIG(status) != SIGKILL)
		errx(1, "a process ended by itself");
	COUNT(killed);
}

static void stop(int signal)
{
	stopping = signal;
}

int main(int argc, char **argv)
{
	pid_t pids[PROCESSES];

	if (argc < 3)
		errx(2, "usage: rdma_churn SEED ADDRESS...");
	srandom(strtoul(argv[1], NULL, 0));
	hosts = argv + 2;
	host_count = argc - 2;
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tally == MAP_FAILED)
		err(1, "mmap");
	signal(SIGTERM, stop);

	for (int i = 0; i < PROCESSES; i++)
		pids[i] = spawn();
	while (!stopping) {
		int victim = random() % PROCESSES;

		usleep(random() % 2000000);
		kill_and_reap(pids[victim]);
		pids[victim] = spawn();
	}
	for (int i = 0; i < PROCESSES; i++)
		kill_and_reap(pids[i]);
	printf("established %lu\nrejected %lu\ndisconnected %lu\nkilled %lu\n",
	       tally->established, tally->rejected, tally->disconnected, tally->killed);
	return 0;
}
