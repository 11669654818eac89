// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each allocation of ib_ucm fails once. It needs the debug kernel. */
#include <limits.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "raw.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define BACKLOG_FULL	"/sys/class/infiniband/rxe0/ports/1/cm_drops/backlog_full"
/* Less than any allocation that a request's handler makes */
#define SPACE_STEP	64

static int fail_nth;
static int failures;

static void set_failslab(const char *name, unsigned long long value)
{
	char path[64], text[24];

	snprintf(path, sizeof(path), FAILSLAB "%s", name);
	snprintf(text, sizeof(text), "%llu", value);
	write_file(path, text);
}

static void prepare(void)
{
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	expect_true(fail_nth >= 0);
}

static void arm(int nth)
{
	char text[16];

	expect_true(pwrite(fail_nth, text, sprintf(text, "%d", nth), 0) > 0);
}

/* Returns true if the failure has been dealt. */
static bool disarm(void)
{
	char text[16] = {};

	expect_true(pread(fail_nth, text, sizeof(text) - 1, 0) > 0);
	arm(0);
	return !atoi(text);
}

/* The story's steps so far; and the one to fail, with its allocation */
static int steps, doomed_step, doomed_allocation;
static bool dealt;

static void begin_step(void)
{
	if (++steps == doomed_step)
		arm(doomed_allocation);
}

/* The IP stack has its own word for it, when it cannot allocate a route. */
static bool is_no_memory(int error)
{
	return error == ENOMEM || error == ENOBUFS;
}

/* Returns true if the call failed, as it may only if we made it. */
static bool end_step(int error)
{
	if (steps == doomed_step)
		dealt = disarm();
	if (steps != doomed_step || !dealt || !is_no_memory(error))
		must(error);
	failures += !!error;
	return error;
}

/* For a call that moves its id on even if it fails */
#define LAST_STEP(call) (begin_step(), end_step(call))
/* Any other must work when it is repeated. */
#define STEP(call) must(LAST_STEP(call) ? (call) : 0)

/* Returns the number of calls that failed. */
static int fail_each_allocation(void (*story)(void))
{
	prepare();
	doomed_step = 0;
	do {
		doomed_step++;
		doomed_allocation = 0;
		do {
			doomed_allocation++;
			steps = 0;
			dealt = false;
			story();
		} while (dealt);
	} while (doomed_step < steps);
	expect_ids_left(0);
	printf("%d steps, %d calls failed\n", steps, failures);
	return failures;
}

static int try_open(int *fd)
{
	*fd = open("/dev/infiniband/ucm0", O_RDWR);
	return *fd < 0 ? errno : 0;
}

static void hang_up(struct pair pair)
{
	close(pair.client.fd);
	close(pair.listener.fd);
}

static void start_to_listen(void)
{
	__be64 service_id = fresh_service_id();
	struct id exact, masked, matching;
	struct ib_ucm_attr_id_resp attr;
	uint32_t events;
	int fd;

	STEP(try_open(&fd));
	STEP(try_create_id(fd, 1, &exact));
	STEP(listen_on(exact, service_id, 0));
	masked = create_id(fd, 2);
	STEP(listen_on(masked, fresh_service_id(), ~htobe64(1)));
	matching = create_id(fd, 3);
	STEP(listen_for_byte(matching, fresh_service_id(), 0, 1, 0xff));
	STEP(try_attr_id(exact, &attr));
	expect_eq(attr.service_id, service_id);
	STEP(try_destroy_id(masked, &events));
	STEP(close(fd));
}

TEST(listening_without_memory)
{
	expect_true(fail_each_allocation(start_to_listen) >= 8);
}

/* Without CAP_NET_ADMIN, a listen also takes a share of the masks. */
static void listen_as_a_user(void)
{
	struct id id = create_id(open_ucm(), 1);

	STEP(listen_on(id, fresh_service_id(), ~htobe64(1)));
	close(id.fd);
}

TEST(a_users_mask_without_memory)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = {};

	must(syscall(SYS_capset, &header, none));
	expect_true(fail_each_allocation(listen_as_a_user) >= 3);
}

static void connect_and_disconnect(void)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_uverbs_qp_attr attr;
	struct event event;

	STEP(send_req(pair.client, service_id));
	STEP(get_event(pair.listener.fd, &event));
	pair.server = (struct id) { pair.listener.fd, event.resp.id };
	STEP(send_mra(pair.server, 20, 8));
	expect_event(pair.client.fd, IB_CM_MRA_RECEIVED);
	STEP(send_rep(pair.server));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
	STEP(init_qp_attr(pair.client, IBV_QPS_RTR, &attr));
	STEP(notify(pair.server, IBV_EVENT_COMM_EST));
	expect_event(pair.server.fd, IB_CM_USER_ESTABLISHED);
	STEP(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 8));

	if (LAST_STEP(send_data(pair.client, IB_USER_CM_CMD_SEND_DREQ, 8))) {
		expect_event(pair.client.fd, IB_CM_TIMEWAIT_EXIT);
	} else {
		expect_event(pair.server.fd, IB_CM_DREQ_RECEIVED);
		LAST_STEP(send_data(pair.server, IB_USER_CM_CMD_SEND_DREP, 8));
		expect_event(pair.client.fd, IB_CM_DREP_RECEIVED);
	}
	hang_up(pair);
}

TEST(connecting_without_memory)
{
	expect_true(fail_each_allocation(connect_and_disconnect) >= 10);
}

static void refuse_and_leave(void)
{
	struct pair refused = requested(), left = established();
	uint32_t events;

	LAST_STEP(send_rej(refused.server, IB_CM_REJ_CONSUMER_DEFINED, 8, 8));
	expect_event(refused.client.fd, IB_CM_REJ_RECEIVED);
	STEP(try_destroy_id(left.client, &events));
	expect_event(left.server.fd, IB_CM_DREQ_RECEIVED);
	hang_up(refused);
	hang_up(left);
}

TEST(refusing_without_memory)
{
	expect_true(fail_each_allocation(refuse_and_leave) >= 1);
}

static void resolve_and_meet(void)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct id peer = create_id(pair.client.fd, 1);
	struct ib_ucm_req req = req_for(peer, fresh_service_id());
	struct ib_ucm_sidr_rep rep = {};

	STEP(send_sidr_req(pair.client, service_id));
	rep.id = expect_request(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED).handle;
	STEP(COMMAND(pair.listener.fd, SEND_SIDR_REP, rep));
	expect_sidr_status(pair.client, IB_SIDR_SUCCESS);
	req.peer_to_peer = 1;
	STEP(COMMAND(peer.fd, SEND_REQ, req));
	hang_up(pair);
}

TEST(resolving_without_memory)
{
	expect_true(fail_each_allocation(resolve_and_meet) >= 6);
}

static void fail_only_in_ib_ucm(void)
{
	unsigned long long start, size;

	start = strtoull(read_file("/sys/module/ib_ucm/sections/.text"), NULL, 0);
	size = strtoull(read_file("/sys/module/ib_ucm/coresize"), NULL, 0);
	expect_true(start && size);
	set_failslab("require-start", start);
	set_failslab("require-end", start + size);
}

static void stop_failing(void)
{
	set_failslab("probability", 0);
	set_failslab("require-start", 0);
	set_failslab("require-end", ULLONG_MAX);
}

/* Handlers run on workers, where only a count of bytes can pick the allocation. */
TEST(a_request_without_memory_is_sent_again)
{
	int space = 0, turned_away = 0;

	prepare();
	do {
		__be64 service_id = fresh_service_id();
		struct pair pair = listening(service_id);
		struct ib_ucm_req req = req_for(pair.client, service_id);
		int before = atoi(read_file(BACKLOG_FULL)), error;

		fail_only_in_ib_ucm();
		set_failslab("space", space += SPACE_STEP);
		set_failslab("times", 1);
		set_failslab("probability", 100);
		error = COMMAND(pair.client.fd, SEND_REQ, req);
		if (!error) {
			pair.server = expect_request(pair.listener.fd, IB_CM_REQ_RECEIVED);
			turned_away += atoi(read_file(BACKLOG_FULL)) > before;
		}
		stop_failing();

		expect_true(!error || is_no_memory(error));
		if (!error) {
			must(send_rep(pair.server));
			expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
			expect_true(!has_event(pair.listener.fd));
		}
		hang_up(pair);
	} while (!atoi(read_file(FAILSLAB "times")));

	printf("%d requests turned away\n", turned_away);
	expect_true(turned_away >= 2);
	expect_ids_left(0);
}
