// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * played_clients HOSTS CONNECTIONS IN_FLIGHT cm|floor STEP...
 *
 * Stock hosts that connect to the guest's server; the connections are dealt to them in
 * turn. With "floor", their datagrams go to tests/bench/floor.c instead of the CM.
 * A step is "connect", "disconnect", "idle" or a command for the shell.
 */
#include <fcntl.h>
#include <sys/queue.h>

#include "tap.h"

#define FLOOR_CLASS	9
#define TCP_PORT_SPACE	0x0106
#define DRAIN		(3 * SECOND)
#define IDLE		(120 * SECOND)
#define BUSY_CLOCK	"/sys/kernel/debug/cm_bench_busy_ns"
#define HALF_TAP_QUEUE	16384
#define MRA_CODES	32
#define NO_MRA		MRA_CODES

static struct connection {
	TAILQ_ENTRY(connection) waiting;
	enum { CLOSED, REQ_SENT, ESTABLISHED, DREQ_SENT } state;
	uint32_t remote_id, remote_qpn;
	int retries, mra_code;
	long long due;
} *connections;

/* A list's timers all have the same interval, so it stays in order. */
static TAILQ_HEAD(, connection) timers[MRA_CODES + 1];

static unsigned int hosts, count, window, class, in_flight, failures, resends;

static void put_address(uint8_t *place, uint32_t address, bool as_gid)
{
	address = htonl(address);
	memset(place + 10, as_gid ? 0xff : 0, 2);
	memcpy(place + 12, &address, sizeof(address));
}

static void fill_request(struct mad *req, uint32_t host, unsigned int index)
{
	uint8_t *rdma_cm_header = place_of(req, REQ_DATA);
	uint16_t port = htons(1024 + index / hosts % 60000);

	put(req, REQ_SERVICE_ID, TCP_PORT_SPACE << 16 | PORT);
	put(req, REQ_CA_GUID, host);
	put(req, REQ_QPN, FIRST_QPN + index);
	put(req, REQ_REMOTE_CM_TIMEOUT, RESPONSE_TIMEOUT);
	put(req, REQ_LOCAL_CM_TIMEOUT, RESPONSE_TIMEOUT);
	put(req, REQ_MAX_CM_RETRIES, MAX_RETRIES);
	put(req, REQ_PKEY, 0xffff);
	put(req, REQ_MTU, 3);
	put(req, REQ_LOCAL_LID, 0xffff);
	put(req, REQ_REMOTE_LID, 0xffff);
	put(req, REQ_FLOW_LABEL, index + 1);
	put(req, REQ_HOP_LIMIT, 64);
	put(req, REQ_ACK_TIMEOUT, PACKET_LIFE_TIME + 1);
	put_address(place_of(req, REQ_LOCAL_GID), host, true);
	put_address(place_of(req, REQ_REMOTE_GID), GUEST, true);
	rdma_cm_header[1] = 4 << 4;
	memcpy(rdma_cm_header + 2, &port, sizeof(port));
	put_address(rdma_cm_header + 4, host, false);
	put_address(rdma_cm_header + 20, GUEST, false);
}

/* Our id for a connection is its index plus 1. */
static void transmit(struct connection *connection, enum kind kind)
{
	unsigned int index = connection - connections;
	uint32_t host = FIRST_HOST + index % hosts;
	struct mad mad = message(kind, 2 * index + (kind == DREQ), index + 1,
				 connection->remote_id);

	mad.class = class;
	if (kind == REQ)
		fill_request(&mad, host, index);
	if (kind == DREQ)
		put(&mad, DREQ_REMOTE_QPN, connection->remote_qpn);
	tap_send(host, &mad);
}

static void start_timer(struct connection *connection)
{
	connection->due = now() + 2 * time_of(PACKET_LIFE_TIME) +
		time_of(connection->mra_code == NO_MRA ? RESPONSE_TIMEOUT : connection->mra_code);
	TAILQ_INSERT_TAIL(&timers[connection->mra_code], connection, waiting);
}

static void stop_timer(struct connection *connection)
{
	TAILQ_REMOVE(&timers[connection->mra_code], connection, waiting);
}

static void ask(struct connection *connection)
{
	start_timer(connection);
	transmit(connection, connection->state == REQ_SENT ? REQ : DREQ);
}

static void begin(struct connection *connection, enum kind kind)
{
	if (kind == DREQ && connection->state != ESTABLISHED)
		return;
	connection->state = kind == REQ ? REQ_SENT : DREQ_SENT;
	connection->retries = MAX_RETRIES;
	connection->mra_code = NO_MRA;
	in_flight++;
	ask(connection);
}

static void finish(struct connection *connection, bool success)
{
	stop_timer(connection);
	connection->state = success && connection->state == REQ_SENT ? ESTABLISHED : CLOSED;
	failures += !success;
	in_flight--;
}

static void time_out(struct connection *connection)
{
	if (!connection->retries--)
		return finish(connection, false);
	resends++;
	stop_timer(connection);
	ask(connection);
}

static void take(struct mad *mad)
{
	unsigned int index = get(mad, REP_REMOTE_ID) - 1;
	struct connection *connection = connections + index;
	enum kind kind = ntohs(mad->kind);

	if (index >= count || kind == DREQ)
		errx(1, "the server sent message %#x for connection %u", kind, index);
	if (connection->state == REQ_SENT && kind == REP) {
		connection->remote_id = get(mad, REP_LOCAL_ID);
		connection->remote_qpn = get(mad, REP_QPN);
		finish(connection, true);
	} else if (connection->state == REQ_SENT && kind == REJ) {
		finish(connection, false);
	} else if (connection->state == REQ_SENT && kind == MRA && connection->mra_code == NO_MRA) {
		stop_timer(connection);
		connection->mra_code = get(mad, MRA_TIMEOUT);
		start_timer(connection);
	} else if (connection->state == DREQ_SENT && kind == DREP) {
		finish(connection, true);
	}
	if (connection->state == ESTABLISHED && kind == REP &&
	    connection->remote_id == get(mad, REP_LOCAL_ID))
		transmit(connection, RTU);
}

/* Answers come before timers, as they would on hosts with CPUs of their own. */
static void take_or_time_out(void)
{
	struct connection *first = NULL;
	struct mad *mad;

	for (int code = 0; code <= NO_MRA; code++) {
		struct connection *head = TAILQ_FIRST(&timers[code]);

		if (head && (!first || head->due < first->due))
			first = head;
	}
	mad = tap_receive(first->due);
	if (mad)
		take(mad);
	else
		time_out(first);
}

static long long busy_ns(void)
{
	int file = open(BUSY_CLOCK, O_RDONLY);
	char text[32] = "";

	MUST(read(file, text, sizeof(text) - 1) < 0);
	close(file);
	return atoll(text);
}

static void take_until(long long until)
{
	for (struct mad *mad; (mad = tap_receive(until));)
		take(mad);
}

/* Returns for how long the CPU was busy meanwhile. */
static long long rest(long long time)
{
	long long before = busy_ns();

	take_until(now() + time);
	return busy_ns() - before;
}

static void run(const char *step, enum kind kind)
{
	long long began = now(), elapsed;
	unsigned int next = 0;

	failures = 0;
	resends = 0;
	while (next < count || in_flight) {
		if (next == count || in_flight == window) {
			take_or_time_out();
			continue;
		}
		begin(&connections[next++], kind);
		if (next % HALF_TAP_QUEUE == 0)
			take_until(0);
	}
	elapsed = now() - began;
	printf("%s_ns %lld\n%s_deferred_ns %lld\n%s_failures %u\n%s_resends %u\n",
	       step, elapsed, step, rest(DRAIN), step, failures, step, resends);
}

int main(int argc, char **argv)
{
	if (argc < 6)
		errx(2, "usage: played_clients HOSTS CONNECTIONS IN_FLIGHT cm|floor STEP...");
	hosts = atoi(argv[1]);
	count = atoi(argv[2]);
	window = atoi(argv[3]);
	class = strcmp(argv[4], "floor") ? CM_CLASS : FLOOR_CLASS;
	connections = calloc(count, sizeof(*connections));
	MUST(!connections);
	for (int code = 0; code <= NO_MRA; code++)
		TAILQ_INIT(&timers[code]);
	tap_open();
	for (char **step = argv + 5; *step; step++) {
		if (!strcmp(*step, "connect"))
			run(*step, REQ);
		else if (!strcmp(*step, "disconnect"))
			run(*step, DREQ);
		else if (!strcmp(*step, "idle"))
			printf("idle_ns %lld\n", rest(IDLE));
		else if (system(*step))
			errx(1, "%s failed", *step);
	}
	return 0;
}
