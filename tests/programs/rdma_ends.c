// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rdma_ends [OPTION]... ADDRESS PORT
 *
 * One side of many connections through the RDMA CM. It prints each event as
 * "NAME NUMBER STATUS"; a connection has its client's number at both ends.
 * SIGUSR1 disconnects them all.
 *
 *   -c COUNT    make that many connections at once; without it, listen
 *   -q QPN      the first QPN
 *   -u          use SIDR
 *   -d MS       answer each request after that time
 *   -w          answer no request until SIGUSR2
 *   -a          ask for a QP's attributes before each answer
 *   -r          answer with a rejection
 *   -b BACKLOG  listen with that backlog, and take no event until SIGUSR2
 *   -i MS       sleep for that time after taking each request
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>

#include "ucma.h"

#define MAX_ENDS 32768

struct end {
	__u32 id;
	__u32 number;
	long long answer_at;
	bool disconnected;
};

#define NAME(event) \
	[RDMA_CM_EVENT_##event] = #event

static const char * const names[] = {
	NAME(ADDR_RESOLVED), NAME(ADDR_ERROR), NAME(ROUTE_RESOLVED), NAME(ROUTE_ERROR),
	NAME(CONNECT_REQUEST), NAME(CONNECT_RESPONSE), NAME(CONNECT_ERROR),
	NAME(UNREACHABLE), NAME(REJECTED), NAME(ESTABLISHED), NAME(DISCONNECTED),
	NAME(DEVICE_REMOVAL), NAME(ADDR_CHANGE), NAME(TIMEWAIT_EXIT),
};

static struct sockaddr_in6 address;
static struct end ends[MAX_ENDS];
static int end_count, answered, resolved, connects, delay_ms, interval_ms, first_qpn;
static bool asking, datagram, rejecting, paused, waiting;

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* A QPN that another process has used would make its connection stale. */
static __u32 qpn_of(int index)
{
	return ((first_qpn ?: getpid() * 4096) + index) % 0xfffff0 + 2;
}

static void report(const struct end *end, const char *name, int status)
{
	printf("%s %u %d\n", name, end->number, status);
}

static void check(const struct end *end, int result)
{
	if (result)
		report(end, "CALL_FAILED", -errno);
}

static void disconnect(struct end *end)
{
	if (!end->disconnected)
		check(end, ucma_disconnect(end->id));
	end->disconnected = true;
}

static void handle(const struct ucma_abi_event_resp *event)
{
	struct end *end;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (end_count == MAX_ENDS - 1)
			errx(1, "too many requests");
		end = &ends[end_count++];
		end->id = event->id;
		end->answer_at = now_ms() + delay_ms;
		memcpy(&end->number, datagram ? event->param.ud.private_data :
		       event->param.conn.private_data, sizeof(end->number));
	} else {
		end = &ends[event->uid];
	}

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		if ((int)event->status != -ETIMEDOUT)
			break;
		check(end, ucma_resolve_address(end->id, address));
		return;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		check(end, ucma_resolve_route(end->id));
		return;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (++resolved == connects)
			for (int i = 0; i < connects; i++)
				check(&ends[i], ucma_connect(ends[i].id, qpn_of(i), i));
		return;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		check(end, ucma_establish(end->id));
		report(end, "ESTABLISHED", event->status);
		return;
	case RDMA_CM_EVENT_DISCONNECTED:
		disconnect(end);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		/* While an idle id lasts, stock ignores a DREQ for it. */
		check(end, ucma_destroy(end->id));
		end->disconnected = true;
		break;
	}
	report(end, names[event->event], event->status);
}

/* Returns the time until the next answer is due, or -1. */
static int answer_requests(void)
{
	for (; !connects && !waiting && answered < end_count; answered++) {
		struct end *end = &ends[answered];
		long long wait = end->answer_at - now_ms();

		if (wait > 0)
			return wait;
		if (asking)
			check(end, ucma_ask_address(end->id));
		check(end, rejecting ? ucma_reject(end->id) :
		      ucma_accept(end->id, answered, qpn_of(answered)));
	}
	return -1;
}

static void __attribute__((noreturn)) serve(int signals)
{
	for (;;) {
		struct pollfd files[] = { { signals, POLLIN, 0 }, { ucma, POLLIN, 0 } };
		struct ucma_abi_event_resp event;
		struct signalfd_siginfo signal;
		int timeout;

		/* Whoever has seen an answer can then read of its request. */
		fflush(stdout);
		timeout = answer_requests();
		fflush(stdout);
		poll(files, paused ? 1 : 2, timeout);
		if (read(signals, &signal, sizeof(signal)) > 0) {
			paused = false;
			waiting = false;
			for (int i = 0; signal.ssi_signo == SIGUSR1 && i < end_count; i++)
				disconnect(&ends[i]);
		}
		while (!paused && !ucma_get_event(&event)) {
			handle(&event);
			if (interval_ms && event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
				usleep(interval_ms * 1000);
				break;
			}
		}
	}
}

int main(int argc, char **argv)
{
	int option, backlog = 0;
	sigset_t signals;

	while ((option = getopt(argc, argv, "c:q:ud:i:warb:")) != -1) {
		switch (option) {
		case 'c':
			connects = atoi(optarg);
			break;
		case 'q':
			first_qpn = atoi(optarg);
			break;
		case 'w':
			waiting = true;
			break;
		case 'a':
			asking = true;
			break;
		case 'u':
			datagram = true;
			break;
		case 'd':
			delay_ms = atoi(optarg);
			break;
		case 'i':
			interval_ms = atoi(optarg);
			break;
		case 'r':
			rejecting = true;
			break;
		case 'b':
			backlog = atoi(optarg);
			paused = true;
			break;
		default:
			return 2;
		}
	}
	if (argc - optind != 2 || connects > MAX_ENDS)
		errx(2, "usage: rdma_ends [OPTION]... ADDRESS PORT");
	address = ucma_address(argv[optind], argv[optind + 1]);

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	ucma_open();
	if (!connects && ucma_listen(ucma_create(MAX_ENDS - 1, datagram), address, backlog))
		err(1, "cannot listen");
	for (; end_count < connects; end_count++) {
		struct end *end = &ends[end_count];

		end->id = ucma_create(end_count, datagram);
		end->number = end_count;
		check(end, ucma_resolve_address(end->id, address));
	}
	puts("READY 0 0");
	serve(signalfd(-1, &signals, SFD_NONBLOCK));
}
