// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Threads that share a descriptor. The debug kernel judges the rest. */

#include <stdatomic.h>

#include "raw.h"

#define ROUNDS 100

static atomic_bool stop;
static pthread_barrier_t together;
static struct id shared;
static __be64 service_id;

static void *use_next_handle(void *unused)
{
	struct ib_ucm_attr_id_resp attr;
	uint32_t count;
	int error;

	while (!stop) {
		error = try_attr_id(shared, &attr);
		expect_true(!error || error == ENOENT);
		error = try_destroy_id(shared, &count);
		expect_true(!error || error == ENOENT);
	}
	return NULL;
}

TEST(the_next_handle_is_absent_or_whole)
{
	struct ib_ucm_create_id faulting = { 0, UNMAPPED };
	pthread_t other;
	uint32_t count;
	int error;

	shared = create_id(open_ucm(), 0);
	destroy_id(shared);
	other = start_thread(use_next_handle, NULL);
	for (int round = 0; round < 5 * ROUNDS; round++) {
		expect_eq(COMMAND(shared.fd, CREATE_ID, faulting), EFAULT);
		error = try_destroy_id(create_id(shared.fd, 0), &count);
		expect_true(!error || error == ENOENT);
	}
	stop = true;
	join(other);
	expect_ids_left(0);
}

static int do_req(void)
{
	return send_req(shared, service_id);
}

static int do_sidr_req(void)
{
	return send_sidr_req(shared, service_id);
}

static int do_listen(void)
{
	return listen_on(shared, fresh_service_id(), 0);
}

static int do_destroy(void)
{
	uint32_t count;

	return try_destroy_id(shared, &count);
}

static void *run_together(void *action)
{
	pthread_barrier_wait(&together);
	return (void *)(intptr_t)((int (*)(void))action)();
}

/* Runs both on a new id, and returns the sum of their results. */
static int race(int (*first)(void), int (*second)(void))
{
	pthread_t other;
	int sum;

	shared = create_id(shared.fd, 0);
	other = start_thread(run_together, first);
	sum = (intptr_t)run_together(second);
	sum += join(other);
	do_destroy();
	return sum;
}

TEST(one_of_two_commands_wins)
{
	int sum;

	/* It never answers, so a winning request stays under way. */
	service_id = fresh_service_id();
	shared = listening(service_id).client;
	must(pthread_barrier_init(&together, NULL, 2));

	for (int round = 0; round < ROUNDS / 4; round++) {
		expect_eq(race(do_req, do_req), EINVAL);
		expect_eq(race(do_req, do_listen), EINVAL);
		expect_eq(race(do_sidr_req, do_req), EINVAL);
		expect_eq(race(do_destroy, do_destroy), ENOENT);
		sum = race(do_destroy, round % 2 ? do_req : do_listen);
		expect_true(!sum || sum == ENOENT);
	}
}

static void *stream_requests(void *unused)
{
	int fd = open_ucm();
	struct id ids[8];

	while (!stop) {
		for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
			ids[i] = create_id(fd, 0);
			must(i % 4 ? send_req(ids[i], service_id) :
				   send_sidr_req(ids[i], service_id));
		}
		drain_wire();
		for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
			destroy_id(ids[i]);
	}
	close(fd);
	return NULL;
}

static atomic_uint fetched;

static void *fetch_requests(void *fd)
{
	struct event event;

	for (;;) {
		must(get_event(*(int *)fd, &event));
		if (event.resp.uid == CLIENT_UID)
			return NULL;
		expect_eq(event.resp.uid, LISTENER_UID);
		fetched++;
		expect_eq(destroy_id((struct id) { *(int *)fd, event.resp.id }), 0);
	}
}

TEST(a_listener_can_go_while_requests_stream_in)
{
	int fd = open_ucm();
	pthread_t sender, fetcher;
	uint32_t reported = 0;

	service_id = fresh_service_id();
	sender = start_thread(stream_requests, NULL);
	fetcher = start_thread(fetch_requests, &fd);
	for (int round = 0; round < ROUNDS / 4; round++) {
		struct id listener = create_id(fd, LISTENER_UID);

		must(listen_on(listener, service_id, 0));
		wait_until(fetched > reported);
		reported += destroy_id(listener);
	}
	stop = true;
	join(sender);
	/* The REJ tells the fetcher to stop. */
	must(send_req(create_id(fd, CLIENT_UID), fresh_service_id()));
	join(fetcher);

	expect_eq(fetched, reported);
	expect_ids_left(1);
}
