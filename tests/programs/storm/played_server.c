// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * played_server CONNECTIONS REQ_MICROSECONDS OTHER_MICROSECONDS prompt|collect
 *
 * A slow stock host for client.c. A message holds one of its receive buffers until it
 * has been dealt with, which takes the first time for a new REQ and the second for any
 * other. With "collect" it answers no request until it has them all, and each answer
 * then takes the second time. SIGTERM ends it.
 */
#include <sched.h>
#include <signal.h>
#include <sys/queue.h>

#include "tap.h"

#define BUFFERS 512

static struct connection {
	TAILQ_ENTRY(connection) waiting;
	enum { UNKNOWN, COLLECTED, REP_SENT, ESTABLISHED, CLOSED } state;
	uint32_t remote_id;
	uint64_t tid;
	int retries;
	bool has_mra;
	long long due;
} *connections;

/* REPs that await an RTU, in the order of their timers: those without an MRA, and with */
static TAILQ_HEAD(, connection) timers[2];

static struct mad buffers[BUFFERS];
static unsigned int arrived, dealt_with, dropped;
static unsigned int count, requests, answered, established;
static long long req_time, other_time;
static sig_atomic_t stopped;
static bool collect;

static void stop(int signal)
{
	stopped = signal;
}

/* Our id for a connection is the client's QPN, which is its index plus FIRST_QPN. */
static struct connection *connection_of(struct mad *mad)
{
	unsigned int index = (mad->kind == htons(REQ) ? get(mad, REQ_QPN) :
			      get(mad, RTU_REMOTE_ID)) - FIRST_QPN;

	return index < count ? connections + index : NULL;
}

static void transmit(struct connection *connection, enum kind kind, uint64_t tid)
{
	uint32_t id = FIRST_QPN + (connection - connections);
	struct mad mad = message(kind, tid, id, connection->remote_id);

	if (kind == MRA)
		put(&mad, MRA_TIMEOUT, SERVICE_TIMEOUT);
	if (kind == REP) {
		put(&mad, REP_QPN, id);
		put(&mad, REP_CA_GUID, FIRST_HOST);
	}
	tap_send(FIRST_HOST, &mad);
}

static void set_state(struct connection *connection, unsigned int state, bool has_mra)
{
	if (connection->state == REP_SENT)
		TAILQ_REMOVE(&timers[connection->has_mra], connection, waiting);
	connection->state = state;
	connection->has_mra = has_mra;
	if (state != REP_SENT)
		return;
	connection->due = now() + (has_mra ? time_of(SERVICE_TIMEOUT) +
				   time_of(PACKET_LIFE_TIME + 1) : time_of(RESPONSE_TIMEOUT));
	TAILQ_INSERT_TAIL(&timers[has_mra], connection, waiting);
}

static void answer(struct connection *connection)
{
	if (connection->retries++ > MAX_RETRIES)
		return set_state(connection, CLOSED, false);
	set_state(connection, REP_SENT, connection->has_mra);
	transmit(connection, REP, connection->tid);
}

static void deal_with(struct mad *mad)
{
	struct connection *connection = connection_of(mad);
	enum kind kind = ntohs(mad->kind);

	if (!connection)
		return;
	if (kind == REQ && connection->state == UNKNOWN) {
		*connection = (struct connection){
			.state = COLLECTED, .remote_id = get(mad, REQ_LOCAL_ID), .tid = mad->tid,
		};
		requests++;
		if (!collect)
			answer(connection);
	} else if (kind == REQ && connection->state == COLLECTED) {
		transmit(connection, MRA, mad->tid);
	} else if (kind == MRA && connection->state == REP_SENT && !connection->has_mra) {
		set_state(connection, REP_SENT, true);
	} else if (kind == RTU && connection->state == REP_SENT) {
		established++;
		set_state(connection, ESTABLISHED, false);
	} else if (kind == DREQ) {
		set_state(connection, CLOSED, false);
		transmit(connection, DREP, mad->tid);
	}
}

static long long time_for(struct mad *mad)
{
	struct connection *connection = connection_of(mad);

	return mad->kind == htons(REQ) && connection && connection->state == UNKNOWN ?
	       req_time : other_time;
}

/* Returns when the next is due. */
static long long resend_replies(void)
{
	long long next = NEVER;

	for (int has_mra = 0; has_mra < 2; has_mra++) {
		struct connection *first;

		while ((first = TAILQ_FIRST(&timers[has_mra])) && first->due <= now())
			answer(first);
		if (first && first->due < next)
			next = first->due;
	}
	return next;
}

/* Returns when something has arrived, or at the given time, or earlier. */
static void receive(long long until)
{
	long long due = resend_replies();
	struct mad *mad = tap_receive(due < until ? due : until);

	if (mad && arrived - dealt_with < BUFFERS)
		buffers[arrived++ % BUFFERS] = *mad;
	else if (mad && mad->kind != htons(DREQ))	/* Those follow the measured time. */
		dropped++;
}

/* The host's own clock does not slip when this program wakes late. */
static void work_for(long long *clock, long long time)
{
	*clock += time;
	while (now() < *clock)
		receive(*clock);
}

int main(int argc, char **argv)
{
	long long clock = 0;

	if (argc != 5)
		errx(2, "usage: played_server CONNECTIONS REQ_US OTHER_US prompt|collect");
	count = atoi(argv[1]);
	req_time = atoi(argv[2]) * US;
	other_time = atoi(argv[3]) * US;
	collect = !strcmp(argv[4], "collect");
	connections = calloc(count, sizeof(*connections));
	MUST(!connections);
	TAILQ_INIT(&timers[0]);
	TAILQ_INIT(&timers[1]);
	MUST(sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop }, NULL));
	/* Another machine would not wait for the guest's CPU. */
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	tap_open();
	dprintf(STDOUT_FILENO, "ready 1\n");
	while (!stopped) {
		if (dealt_with != arrived) {
			work_for(&clock, time_for(&buffers[dealt_with % BUFFERS]));
			deal_with(&buffers[dealt_with++ % BUFFERS]);
		} else if (collect && requests == count && answered < count) {
			work_for(&clock, other_time);
			answer(&connections[answered++]);
		} else {
			receive(NEVER);
			clock = now();
		}
	}
	printf("requests %u\nestablished %u\ndropped %u\n", requests, established, dropped);
	return 0;
}
