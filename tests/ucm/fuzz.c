// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * fuzz SEED COUNT ADAPTER...
 *
 * Writes random commands to the adapters' ucm nodes, a quarter of them spoiled.
 * Most carry an exchange on, so that every state is reached. It checks each result
 * and event against its own list of ids, and goes on past COUNT until every command
 * has succeeded and every event has come. Each adapter must then still answer.
 *
 * Two ordinary users do this side by side, with the same service IDs and QPNs. Neither
 * may disturb a connection that root has on each adapter meanwhile.
 *
 * The seed fixes the choices, but not when events arrive among them.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz.h"

#define USERS			2
#define FIRST_UID		1000
#define ROOTS_SERVICE		0x7200000000000000
#define MAX_ADAPTERS		4
#define FILES_PER_ADAPTER	2
#define MAX_NODES		16
#define MAX_IDS			32
#define ANY_COMMAND		(-1)

struct file {
	int fd;
	struct adapter *adapter;
	struct id {
		uint32_t handle, events;
		uint64_t uid;		/* 0 until a request is answered */
		int next;		/* what an ordinary program would do now */
	} ids[MAX_IDS];
	int id_count;
	uint32_t last_heard;		/* the handle in the latest event */
};

static struct file files[MAX_ADAPTERS * FILES_PER_ADAPTER];
static int file_count;
/* For all the processes together */
static struct {
	_Atomic unsigned long inputs, refused_qpns, successes[COMMANDS], events[EVENTS];
} *tally;
static unsigned long inputs, sidr_answers;
static uint64_t uids;

#define insist(condition, format, ...) do {					\
	if (!(condition))							\
		errx(1, "input %lu: " format, inputs, ##__VA_ARGS__);		\
} while (0)

/* An absent file reads as empty. */
#define read_sysfs(format, ...) ({						\
	char path[128];								\
	snprintf(path, sizeof(path), "/sys/class/" format, __VA_ARGS__);	\
	read_line(path);							\
})

static const char *read_line(const char *path)
{
	static char line[64];
	FILE *file = fopen(path, "r");

	if (!file || fscanf(file, "%63s", line) != 1)
		line[0] = '\0';
	if (file)
		fclose(file);
	return line;
}

static void find_addresses(struct adapter *adapter)
{
	const char *name = adapter->name;

	for (int i = 0; i < MAX_ADDRESSES; i++) {
		typeof(adapter->addresses[0]) found;
		int port = 1 + i % 2;

		/* A link-local address of RoCE has no route to itself. */
		found.lid = strtoul(read_sysfs("infiniband/%s/ports/%d/lid", name, port), NULL, 0);
		if (inet_pton(AF_INET6, read_sysfs("infiniband/%s/ports/%d/gids/%d", name, port,
						   i / 2), found.gid) &&
		    found.gid[15] && !IN6_IS_ADDR_LINKLOCAL(found.gid))
			adapter->addresses[adapter->address_count++] = found;
	}
}

/* Waits for the adapter, which the soak takes away now and then. */
static void open_file(struct file *file)
{
	char path[32];

	file->id_count = 0;
	for (int node = 0; ; node = (node + 1) % MAX_NODES) {
		snprintf(path, sizeof(path), "/dev/infiniband/ucm%d", node);
		if (strcmp(read_sysfs("infiniband_cm/ucm%d/ibdev", node), file->adapter->name)) {
			usleep(node == MAX_NODES - 1 ? 200000 : 0);
			continue;
		}
		if (!file->adapter->address_count)
			find_addresses(file->adapter);
		if (!file->adapter->address_count)
			continue;
		file->fd = open(path, O_RDWR | O_NONBLOCK);
		if (file->fd >= 0)
			return;
	}
}

static void reopen(struct file *file)
{
	close(file->fd);
	open_file(file);
}

static struct id *find_id(struct file *file, uint32_t handle)
{
	for (int i = 0; i < file->id_count; i++)
		if (file->ids[i].handle == handle)
			return &file->ids[i];
	return NULL;
}

static struct id *add_id(struct file *file, uint32_t handle, uint64_t uid)
{
	insist(!find_id(file, handle), "handle %u is given out twice", handle);
	file->ids[file->id_count] = (struct id) { .handle = handle, .uid = uid };
	return &file->ids[file->id_count++];
}

static int first_command(void)
{
	static const int firsts[] = {
		CMD(LISTEN), CMD(LISTEN_MATCH), CMD(SEND_SIDR_REQ),
		CMD(SEND_REQ), CMD(SEND_REQ), CMD(SEND_REQ), CMD(SEND_REQ), CMD(SEND_REQ),
	};

	return PICK(firsts);
}

static int command_after(enum ib_cm_event_type event)
{
	switch (event) {
	case IB_CM_REQ_RECEIVED:
		return CMD(SEND_REP);
	case IB_CM_REP_RECEIVED:
		return CMD(SEND_RTU);
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
	case IB_CM_APR_RECEIVED:
	case IB_CM_LAP_ERROR:
		return chance(50) ? CMD(SEND_LAP) : CMD(SEND_DREQ);
	case IB_CM_LAP_RECEIVED:
		return CMD(SEND_APR);
	case IB_CM_DREQ_RECEIVED:
		return CMD(SEND_DREP);
	case IB_CM_SIDR_REQ_RECEIVED:
		return CMD(SEND_SIDR_REP);
	case IB_CM_MRA_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		return ANY_COMMAND;
	default:
		return chance(50) ? first_command() : CMD(DESTROY_ID);
	}
}

static void take_event(struct file *file, const struct ib_ucm_event_resp *resp)
{
	struct id *id = find_id(file, resp->id), *account = id;

	insist(resp->event < EVENTS, "there is no event %u", resp->event);
	if (!id) {
		insist(resp->event == IB_CM_REQ_RECEIVED || resp->event == IB_CM_SIDR_REQ_RECEIVED,
		       "event %u for handle %u, which is not the file's", resp->event, resp->id);
		for (int i = 0; i < file->id_count; i++)
			if (file->ids[i].uid == resp->uid)
				account = &file->ids[i];
		id = add_id(file, resp->id, 0);
	}
	insist(account && resp->uid && account->uid == resp->uid,
	       "event %u for handle %u has the wrong uid", resp->event, resp->id);
	file->last_heard = id->handle;
	account->events++;
	tally->events[resp->event]++;
	sidr_answers += resp->event == IB_CM_SIDR_REP_RECEIVED;
	/* Some go unanswered, for the other end's timer. */
	id->next = chance(85) ? command_after(resp->event) : ANY_COMMAND;
}

static int framing_error(const struct input *input)
{
	const struct ib_ucm_cmd_hdr *hdr = &input->hdr;

	if (hdr->cmd >= COMMANDS || sizeof(*hdr) + hdr->in > input->length)
		return -EINVAL;
	if (hdr->out < commands[hdr->cmd].out)
		return -ENOSPC;
	return hdr->in < commands[hdr->cmd].in ? -EINVAL : 0;
}

static bool is_documented(int error)
{
	static const int errors[] = {
		0, EINVAL, ENOSPC, ENOENT, EFAULT, ENOMEM, EBUSY, ENOBUFS, EAGAIN, EISCONN,
		EOPNOTSUPP, EPERM, EDQUOT, EADDRINUSE, ECONNRESET, EBADF, EXDEV, EACCES,
		/* From routing */
		ENETUNREACH, EHOSTUNREACH, EADDRNOTAVAIL, ENODEV,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == errors[i])
			return true;
	return false;
}

/* Where a pointer has been spoiled, the response need not be aligned. */
#define response_at(address, type) ({						\
	type response;								\
	memcpy(&response, (void *)(uintptr_t)(address), sizeof(response));	\
	response;								\
})

static struct file *file_with(int fd)
{
	for (int i = 0; i < file_count; i++)
		if (files[i].fd == fd)
			return &files[i];
	return NULL;
}

static void move_id(struct file *from, struct file *to, struct id *id)
{
	if (from == to)
		return;
	insist(from->adapter == to->adapter, "an id has moved to another adapter");
	*add_id(to, id->handle, 0) = *id;
	*id = from->ids[--from->id_count];
}

static void follow(struct file *file, const struct input *input, struct id *id, int error)
{
	struct ib_ucm_event_resp event;

	switch (input->hdr.cmd) {
	case CMD(CREATE_ID):
		if (!error)
			add_id(file, response_at(input->create_id.response, uint32_t),
			       input->create_id.uid)->next = first_command();
		break;
	case CMD(DESTROY_ID):
		if (!id)
			break;
		insist(error == EFAULT ||
		       (!error && response_at(input->destroy_id.response, uint32_t) == id->events),
		       "DESTROY_ID gave %d, or not %u events", error, id->events);
		*id = file->ids[--file->id_count];
		break;
	case CMD(SEND_REP):
		if (id)
			id->uid = input->rep.uid;
		/* As if data had overtaken the RTU */
		if (!error && chance(30))
			id->next = CMD(NOTIFY);
		break;
	case CMD(SET_UID):
		if (!error)
			id->uid = input->set_uid.uid;
		break;
	case CMD(MIGRATE_ID):
		if (!error)
			move_id(file_with(input->migrate_id.fd), file, id);
		break;
	case CMD(EVENT):
	case CMD(TAKE_EVENT):
		if (error)
			break;
		event = response_at(input->get.response, struct ib_ucm_event_resp);
		take_event(file, &event);
		break;
	}
}

static int submit(struct file *file, struct input *input)
{
	int error, wanted = -framing_error(input);
	struct pollfd poller = { .fd = file->fd };
	const struct command *command;
	struct file *holder = file;
	struct id *id = NULL;
	ssize_t written;

	/* The checks need uids that differ. */
	if (input->hdr.cmd == CMD(CREATE_ID) || input->hdr.cmd == CMD(SEND_REP) ||
	    input->hdr.cmd == CMD(SET_UID))
		input->create_id.uid = ++uids;
	inputs++;
	tally->inputs++;
	written = write(file->fd, input, input->length);
	error = written < 0 ? errno : 0;
	insist(error || written == (ssize_t)input->length, "a write gave %zd", written);
	if (wanted) {
		insist(error == wanted, "a bad header gave %d, not %d", error, wanted);
		return error;
	}
	if (error == ENODEV && poll(&poller, 1, 0)) {
		reopen(file);
		return error;
	}

	command = &commands[input->hdr.cmd];
	insist(is_documented(error), "%s gave %s", command->name, strerrorname_np(error));
	if (input->hdr.cmd == CMD(MIGRATE_ID))
		holder = file_with(input->migrate_id.fd);
	if (holder && command->handle_offset >= 0)
		id = find_id(holder, response_at(input->bytes + command->handle_offset, uint32_t));
	insist(id || error || command->handle_offset < 0,
	       "%s took a handle that is not the file's", command->name);
	tally->successes[input->hdr.cmd] += !error;
	tally->refused_qpns += error == EADDRINUSE;
	follow(file, input, id, error);
	return error;
}

static uint32_t choose_command(struct id *id)
{
	static const int asides[] = { CMD(SEND_MRA), CMD(NOTIFY), CMD(INIT_QP_ATTR) };
	int cmd = id->next;

	if (cmd != ANY_COMMAND && chance(70)) {
		id->next = ANY_COMMAND;
		return cmd;
	}
	if (chance(cmd == ANY_COMMAND ? 60 : 20))
		return CMD(EVENT);
	if (chance(30))
		return PICK(asides);
	/* Few files would live long enough to connect. */
	do {
		cmd = random() % COMMANDS;
	} while (cmd == CMD(SHUTDOWN) && chance(95));
	return cmd;
}

static void step(struct file *file)
{
	struct file *other = &files[random() % file_count];
	struct id *id = find_id(file, file->last_heard);
	/* Any other input might make an id. */
	bool full = file->id_count == MAX_IDS;
	struct input input;
	uint32_t cmd;

	if (!id || id->next == ANY_COMMAND)
		id = &file->ids[random() % (file->id_count ?: 1)];
	if (full)
		cmd = CMD(DESTROY_ID);
	else if (file->id_count < MAX_IDS / 4 || chance(3))
		cmd = CMD(CREATE_ID);
	else
		cmd = chance(20) ? CMD(TAKE_EVENT) : choose_command(id);

	if (cmd == CMD(MIGRATE_ID))
		id = &other->ids[random() % (other->id_count ?: 1)];
	make_input(&input, cmd, id->handle, file->adapter);
	if (cmd == CMD(MIGRATE_ID))
		input.migrate_id.fd = other->fd;
	if (!full && chance(25))
		spoil_input(&input);
	submit(file, &input);
	if (random() % 5000 == 0)
		reopen(file);
}

static bool all_reached(_Atomic unsigned long *counts, int kinds)
{
	while (kinds--)
		if (!counts[kinds])
			return false;
	return true;
}

static void expect_an_answer(struct file *file)
{
	unsigned long before = sidr_answers;
	struct input input;

	reopen(file);
	make_input(&input, CMD(CREATE_ID), 0, file->adapter);
	submit(file, &input);
	make_input(&input, CMD(SEND_SIDR_REQ), file->ids[0].handle, file->adapter);
	input.sidr_req.sid = 1;
	input.sidr_req.timeout = 4000;
	input.sidr_req.max_cm_retries = 15;
	insist(!submit(file, &input), "%s can no longer send", file->adapter->name);

	poll(&(struct pollfd){ .fd = file->fd, .events = POLLIN }, 1, -1);
	make_input(&input, CMD(EVENT), 0, file->adapter);
	submit(file, &input);
	insist(sidr_answers > before, "%s no longer answers", file->adapter->name);
}

static void fuzz_as(uid_t user, unsigned long count)
{
	/* The nodes are root's. */
	if (seteuid(user) || setfsuid(0) != (int)user || prctl(PR_SET_PDEATHSIG, SIGKILL))
		err(1, "cannot become user %u", user);
	if (getppid() == 1)
		exit(1);
	for (int i = 0; i < file_count; i++)
		open_file(&files[i]);
	while (tally->inputs < count || !all_reached(tally->successes, COMMANDS) ||
	       !all_reached(tally->events, EVENTS))
		step(&files[random() % file_count]);
	for (int i = 0; i < file_count / FILES_PER_ADAPTER; i++)
		expect_an_answer(&files[i]);
	exit(0);
}

/* Under the soak's faults this may fail, but then the fuzzer never gets to its end. */
static bool run(struct file *file, uint32_t cmd, int index)
{
	struct input input;

	make_input(&input, cmd, file->ids[index].handle, file->adapter);
	if (cmd == CMD(LISTEN)) {
		input.listen.service_id = htobe64(ROOTS_SERVICE);
		input.listen.service_mask = 0;
	} else if (cmd == CMD(SEND_REQ)) {
		input.req = (struct ib_ucm_req) {
			.id = input.req.id, .qpn = ROOTS_QPN, .qp_type = IBV_QPT_RC,
			.sid = htobe64(ROOTS_SERVICE), .primary_path = input.req.primary_path,
			.remote_cm_response_timeout = 20, .local_cm_response_timeout = 20,
			.max_cm_retries = 15,
		};
	} else if (cmd == CMD(SEND_REP)) {
		input.rep.qpn = ROOTS_QPN + 1;
	} else if (cmd == CMD(EVENT)) {
		poll(&(struct pollfd){ .fd = file->fd, .events = POLLIN }, 1, -1);
	}
	return !submit(file, &input);
}

static bool connect_as_root(struct file *file)
{
	enum { LISTENER, CLIENT, SERVER };

	open_file(file);
	return run(file, CMD(CREATE_ID), 0) && run(file, CMD(LISTEN), LISTENER) &&
	       run(file, CMD(CREATE_ID), 0) && run(file, CMD(SEND_REQ), CLIENT) &&
	       run(file, CMD(EVENT), 0) && run(file, CMD(SEND_REP), SERVER) &&
	       run(file, CMD(EVENT), 0) && run(file, CMD(SEND_RTU), CLIENT) &&
	       run(file, CMD(EVENT), 0);
}

int main(int argc, char **argv)
{
	static struct adapter adapters[MAX_ADAPTERS];
	static struct file roots[MAX_ADAPTERS];
	int adapter_count = argc - 3, undisturbed = 0, status;
	bool connected[MAX_ADAPTERS];

	if (adapter_count < 1 || adapter_count > MAX_ADAPTERS)
		errx(2, "usage: fuzz SEED COUNT ADAPTER...");
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	if (tally == MAP_FAILED)
		err(1, "mmap");
	map_buffers();
	for (int i = 0; i < adapter_count; i++) {
		adapters[i].name = argv[3 + i];
		roots[i].adapter = &adapters[i];
		connected[i] = connect_as_root(&roots[i]);
	}

	file_count = adapter_count * FILES_PER_ADAPTER;
	for (int i = 0; i < file_count; i++)
		files[i].adapter = &adapters[i % adapter_count];
	for (int user = 0; user < USERS; user++) {
		srandom(strtoul(argv[1], NULL, 0) * USERS + user);
		if (!fork())
			fuzz_as(FIRST_UID + user, strtoul(argv[2], NULL, 0));
	}
	while (wait(&status) > 0)
		if (status)
			return 1;
	for (int i = 0; i < adapter_count; i++)
		undisturbed += connected[i] &&
			       !poll(&(struct pollfd){ .fd = roots[i].fd, .events = POLLIN }, 1, 0);
	insist(undisturbed == adapter_count, "a connection of root's has had an event");

	printf("inputs %lu\nrefused_qpns %lu\n", tally->inputs, tally->refused_qpns);
	for (int i = 0; i < COMMANDS; i++)
		printf("%s %lu\n", commands[i].name, tally->successes[i]);
	for (int i = 0; i < EVENTS; i++)
		printf("event%d %lu\n", i, tally->events[i]);
	return 0;
}
