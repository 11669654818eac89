// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The consumers: listeners, and both ends of each connection. Each call and event
 * is recorded as "client|server ID.COPY WHAT STATUS".
 */
#include <netinet/ether.h>
#include <poll.h>

#include "../ucma.h"
#include "player.h"

#define MAX_ENDS 8192
#define MAX_COPIES 256
#define FIRST_PORT 7000
#define RESOLVE_TRIES 80
#define LAST_MAC "/sys/module/ib_real_macs/parameters/last_mac"

struct listener {
	const struct step *step;
	int file;		/* its own, so that it can be slow; 0 if closed */
	bool resting;
	bool killed;
};

struct end {
	const struct step *connect;
	const struct step *listen;	/* NULL for a client */
	const struct end *client;	/* likewise */
	struct host *host;
	int copy, resolve_tries;
	__u32 id;
	bool alive, established;
};

static struct listener listeners[MAX_LISTENERS];
static struct end ends[MAX_ENDS];
static int listener_count, end_count, ends_file, last_mac;

#define for_each_end(end) \
	for (struct end *end = ends; end < ends + end_count; end++)
#define for_each_listener(each) \
	for (struct listener *each = listeners; each < listeners + listener_count; each++)

static void report(const struct end *end, const char *what, int status)
{
	record("%s %d.%d %s %d", end->listen ? "server" : "client",
	       number(end->connect, "id"), end->copy, what, status);
}

static bool called(const struct end *end, const char *call, int result)
{
	report(end, call, result ? -errno : 0);
	return !result;
}

static bool is_datagram(const struct step *step)
{
	return is(step, "service", "udp");
}

static __u32 qpn_of(const struct end *end)
{
	return number(end->connect, end->listen ? "server_qp" : "client_qp") * MAX_COPIES +
	       end->copy;
}

static struct end *new_end(const struct step *connect, int copy, struct host *host, __u32 id)
{
	if (end_count == MAX_ENDS)
		errx(1, "too many ends");
	ends[end_count] = (struct end){ .connect = connect, .copy = copy, .host = host,
					.id = id, .alive = true };
	return &ends[end_count++];
}

static void destroy(struct end *end)
{
	if (end->alive)
		called(end, "destroy", ucma_destroy(end->id));
	end->alive = false;
}

static void disconnect(struct end *end)
{
	if (end->alive && end->established)
		called(end, "disconnect", ucma_disconnect(end->id));
}

static void act(struct end *end, const char *occasion)
{
	if (is(end->connect, occasion, "disconnect"))
		disconnect(end);
	else if (is(end->connect, occasion, "destroy"))
		destroy(end);
}

/* Soft-RoCE ignores a QP's MAC, but an adapter would send to it. */
static bool ready_qp(const struct end *end)
{
	struct host *peer = host_of(end->connect, end->listen ? "host" : "to");
	struct ether_addr given, right = host_next_hop(end->host, peer, family_of(end->connect));
	char text[32] = "";

	if (!called(end, "init_qp_attr", ucma_ask_address(end->id)))
		return false;
	if (pread(last_mac, text, sizeof(text) - 1, 0) < 0 || !ether_aton_r(text, &given))
		errx(1, "no MAC in %s", LAST_MAC);
	report(end, memcmp(&given, &right, sizeof(given)) ? "WRONG_MAC" : "RIGHT_MAC", 0);
	return true;
}

static void answer_request(void *subject)
{
	struct end *end = subject;

	if (!end->alive)
		return;
	if (is(end->listen, "answer", "reject"))
		called(end, "reject", ucma_reject(end->id));
	else if (is(end->listen, "answer", "accept") &&
		 (is_datagram(end->listen) || ready_qp(end)) &&
		 called(end, "accept", ucma_accept(end->id, end - ends, qpn_of(end))) &&
		 !is_datagram(end->listen))
		return;
	destroy(end);
}

static void answer_reply(void *subject)
{
	struct end *end = subject;

	if (!end->alive)
		return;
	if (!ready_qp(end) || !called(end, "establish", ucma_establish(end->id)))
		return destroy(end);
	end->established = true;
	report(end, "ESTABLISHED", 0);
	act(end, "then");
}

static void resolve(struct end *end)
{
	const struct step *step = end->connect;
	struct ucma_abi_resolve_ip resolve = {
		.id = end->id,
		.src_addr = host_address(end->host, family_of(step), 0),
		.dst_addr = host_address(host_of(step, "to"), family_of(step),
					 FIRST_PORT + number(step, "listener")),
		.timeout_ms = RESOLVE_MS,
	};

	if (end->resolve_tries++ == RESOLVE_TRIES || UCMA(RESOLVE_IP, resolve, 0))
		destroy(end);
}

static void handle(struct end *end, enum rdma_cm_event_type event, int status)
{
	switch (event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		return resolve(end);
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (ucma_resolve_route(end->id))
			destroy(end);
		return;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (!called(end, "connect", ucma_connect(end->id, qpn_of(end), end - ends)))
			destroy(end);
		return;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		report(end, "RESPONSE", status);
		return at(now() + number(end->connect, "think") * MS, answer_reply, end);
	case RDMA_CM_EVENT_ESTABLISHED:
		end->established = !is_datagram(end->connect);
		return report(end, "ESTABLISHED", status);
	case RDMA_CM_EVENT_DISCONNECTED:
		report(end, "DISCONNECTED", status);
		return act(end, "at_end");
	case RDMA_CM_EVENT_REJECTED:
		report(end, "REJECTED", status);
		return destroy(end);
	/* rdma_cm also says this when a neighbour changes, so the end carries on. */
	case RDMA_CM_EVENT_UNREACHABLE:
		return report(end, "UNREACHABLE", status);
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return report(end, "TIMEWAIT_EXIT", status);
	default:
		return report(end, "ERROR", status);
	}
}

static void wake(void *subject)
{
	((struct listener *)subject)->resting = false;
}

static void take_request(struct listener *listener)
{
	const struct step *step = listener->step;
	struct ucma_abi_migrate_resp response;
	struct ucma_abi_migrate_id move = { .response = (uintptr_t)&response };
	struct ucma_abi_event_resp event;
	struct end *end;
	__u32 client;
	int failed;

	ucma = listener->file;
	failed = ucma_get_event(&event);
	ucma = ends_file;
	if (failed || event.event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return;
	memcpy(&client, is_datagram(step) ? event.param.ud.private_data :
	       event.param.conn.private_data, sizeof(client));
	if (client >= (__u32)end_count)
		errx(1, "a request that nobody made");
	move.id = event.id;
	move.fd = listener->file;
	if (UCMA(MIGRATE_ID, move, sizeof(response)))
		err(1, "cannot move an id");
	end = new_end(ends[client].connect, ends[client].copy, host_of(step, "host"), event.id);
	end->listen = step;
	end->client = &ends[client];
	report(end, "REQUEST", 0);
	at(now() + number(step, "think") * MS, answer_request, end);
	listener->resting = true;
	at(now() + number(step, "pace") * MS, wake, listener);
}

int ends_files(struct pollfd *files)
{
	files[0] = (struct pollfd){ ends_file, POLLIN, 0 };
	for (int i = 0; i < listener_count; i++) {
		bool ready = listeners[i].file && !listeners[i].resting;

		files[1 + i] = (struct pollfd){ ready ? listeners[i].file : -1, POLLIN, 0 };
	}
	return 1 + listener_count;
}

void ends_take_events(const struct pollfd *files)
{
	struct ucma_abi_event_resp event;

	while (!ucma_get_event(&event))
		handle(&ends[event.uid], event.event, event.status);
	for_each_listener(each)
		if ((++files)->revents)
			take_request(each);
}

static void close_listener(struct listener *listener)
{
	if (listener->file)
		close(listener->file);
	listener->file = 0;
}

static void open_listener(struct listener *listener)
{
	const struct step *step = listener->step;
	int port = FIRST_PORT + number(step, "id"), failed;
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	if (!is(step, "ip", "any"))
		address = host_address(host_of(step, "host"), family_of(step), port);
	ucma_open();
	listener->file = ucma;
	failed = ucma_listen(ucma_create(0, is_datagram(step)), address, number(step, "backlog"));
	record("listener %d listen %d", number(step, "id"), failed ? -errno : 0);
	ucma = ends_file;
}

void step_listen(struct step *step)
{
	if (listener_count == MAX_LISTENERS)
		errx(2, "a history has at most %d listeners", MAX_LISTENERS);
	listeners[listener_count] = (struct listener){ .step = step };
	open_listener(&listeners[listener_count++]);
}

void step_unlisten(struct step *step)
{
	for_each_listener(each)
		if (number(each->step, "id") == number(step, "id"))
			close_listener(each);
}

void step_connect(struct step *step)
{
	if (number(step, "copies") > MAX_COPIES)
		errx(2, "a connect has at most %d copies", MAX_COPIES);
	for (int copy = 0; copy < number(step, "copies"); copy++)
		resolve(new_end(step, copy, host_of(step, "host"),
				ucma_create(end_count, is_datagram(step))));
}

static void for_named_ends(const struct step *step, void (*call)(struct end *end))
{
	for_each_end(end)
		if (number(end->connect, "id") == number(step, "id") &&
		    is(step, "end", end->listen ? "server" : "client"))
			call(end);
}

void step_disconnect(struct step *step)
{
	for_named_ends(step, disconnect);
}

/* Data has come, though the RTU may not have. */
static void notify(struct end *server)
{
	struct ucma_abi_notify notify = { .id = server->id, .event = IBV_EVENT_COMM_EST };

	if (server->alive && !server->established && server->client->alive &&
	    server->client->established)
		called(server, "notify", UCMA(NOTIFY, notify, 0));
}

void step_notify(struct step *step)
{
	for_named_ends(step, notify);
}

void step_destroy(struct step *step)
{
	for_named_ends(step, destroy);
}

void step_kill(struct step *step)
{
	const struct host *host = host_of(step, "host");

	for_each_listener(each) {
		if (host_of(each->step, "host") == host) {
			each->killed = each->file;
			close_listener(each);
		}
	}
	for_each_end(end)
		if (end->host == host)
			destroy(end);
}

/* Brings back the listeners that the host's last kill closed. */
void ends_listen_again(const struct host *host)
{
	for_each_listener(each)
		if (each->killed && host_of(each->step, "host") == host)
			open_listener(each);
}

void ends_reset(void)
{
	for_each_listener(each)
		close_listener(each);
	for_each_end(end)
		destroy(end);
	listener_count = 0;
	end_count = 0;
}

void ends_start(void)
{
	ucma_open();
	ends_file = ucma;
	last_mac = open(LAST_MAC, O_RDONLY);
	if (last_mac < 0)
		err(1, LAST_MAC);
}
