// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libibcm among threads. These cases also run under ThreadSanitizer. */

#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "on_rxe.h"

static void *destroy(void *id)
{
	must(ib_cm_destroy_id(id));
	return NULL;
}

TEST(library_destroy_waits_for_the_ack)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id);
	struct ib_cm_event *event;
	pthread_t destroyer;

	request(new_id(), service_id);
	event = next(listener, IB_CM_REQ_RECEIVED);
	/* The request is the listener's event, so its own id need not wait. */
	must(ib_cm_destroy_id(event->cm_id));
	destroyer = start_sleeper(destroy, listener);
	drain_wire();
	expect_eq(pthread_tryjoin_np(destroyer, NULL), EBUSY);
	must(ib_cm_ack_event(event));
	join(destroyer);
}

/* Gives the event, or the errno. */
static void *get_one(void *device)
{
	struct ib_cm_event *event;

	return ib_cm_get_event(device, &event) ? (void *)(intptr_t)errno : event;
}

TEST(library_loses_no_event_to_a_cancelled_thread)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id(), *server;
	cpu_set_t one_cpu = {};
	pthread_t waiter;
	void *event;

	request(client, service_id);
	server = next_request(listener);
	must(ib_cm_destroy_id(client));
	drain_wire();

	/* The REP releases the REJ, and the waiter cannot run before it is cancelled. */
	CPU_SET(0, &one_cpu);
	must(sched_setaffinity(0, sizeof(one_cpu), &one_cpu));
	waiter = start_sleeper(get_one, server->device);
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	expect_true(ib_cm_send_rep(server, &(struct ib_cm_rep_param){}));
	must(pthread_cancel(waiter));
	event = (void *)join(waiter);

	if (event == PTHREAD_CANCELED) {
		for (int tries = 0; tries < 1000 && !has_event(server->device->fd); tries++)
			usleep(2000);
		expect_true(has_event(server->device->fd));
		event = next(server, IB_CM_REJ_RECEIVED);
	}
	must(ib_cm_ack_event(event));
	must(ib_cm_destroy_id(server));
}

TEST(library_close_wakes_its_threads_and_releases_all)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id();
	struct ib_cm_device *device = listener->device;
	pthread_t waiters[2];
	int fd = device->fd;

	request(client, service_id);
	next_request(listener);
	for (int i = 0; i < 2; i++)
		waiters[i] = start_sleeper(get_one, device);
	ib_cm_close_device(device);
	must(ib_cm_listen(new_id_on(client->device), service_id, 0));
	for (int i = 0; i < 2; i++)
		expect_eq(join(waiters[i]), ENODEV);

	expect_errno(fcntl(fd, F_GETFD), EBADF);
	next(client, IB_CM_REJ_RECEIVED);
	expect_ids_left(2);
}

TEST(library_event_outlives_its_closed_device)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id);
	struct ib_cm_event *event;

	request(new_id(), service_id);
	event = next(listener, IB_CM_REQ_RECEIVED);
	ib_cm_close_device(listener->device);
	expect_ids_left(1);
	expect_errno(ib_cm_send_rep(event->cm_id, &(struct ib_cm_rep_param){}), ENODEV);
	must(ib_cm_destroy_id(event->cm_id));
	must(ib_cm_ack_event(event));
}

TEST(library_close_in_a_child_leaves_the_parent_alone)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id);
	pthread_t waiter = start_sleeper(get_one, listener->device);
	int fd = listener->device->fd, status;

	if (!fork()) {
		ib_cm_close_device(listener->device);
		expect_errno(fcntl(fd, F_GETFD), EBADF);
		execlp("true", "true", NULL);
	}
	wait(&status);
	must(status);
	request(new_id(), service_id);
	expect_eq(((struct ib_cm_event *)join(waiter))->event, IB_CM_REQ_RECEIVED);
}

#define THREADS			4
#define REQUESTS_PER_THREAD	25

static __be64 busy_service_id;

/* Servers refuse every request. A client's context is its flag. */
static void *handle_events(void *device)
{
	struct ib_cm_event *event;

	while (!ib_cm_get_event(device, &event)) {
		if (event->event == IB_CM_REQ_RECEIVED) {
			must(ib_cm_destroy_id(event->cm_id));
		} else {
			expect_eq(event->param.rej_rcvd.reason, IB_CM_REJ_CONSUMER_DEFINED);
			*(atomic_bool *)event->cm_id->context = true;
		}
		must(ib_cm_ack_event(event));
	}
	return NULL;
}

static void *make_requests(void *device)
{
	for (int i = 0; i < REQUESTS_PER_THREAD; i++) {
		struct ib_cm_id *id = new_id_on(device);
		atomic_bool refused = false;

		id->context = &refused;
		request(id, busy_service_id);
		wait_until(refused);
		must(ib_cm_destroy_id(id));
	}
	return NULL;
}

TEST(library_threads_share_a_device)
{
	pthread_t handlers[THREADS], clients[THREADS];
	struct ib_cm_device *device;
	struct ib_cm_id *listener;

	busy_service_id = fresh_service_id();
	listener = new_listener(busy_service_id);
	device = listener->device;
	for (int i = 0; i < THREADS; i++) {
		handlers[i] = start_thread(handle_events, device);
		clients[i] = start_thread(make_requests, device);
	}
	for (int i = 0; i < THREADS; i++)
		join(clients[i]);
	must(ib_cm_destroy_id(listener));
	for (int i = 0; i < THREADS; i++) {
		must(pthread_cancel(handlers[i]));
		expect_true(join(handlers[i]) == (intptr_t)PTHREAD_CANCELED);
	}
	expect_ids_left(0);
	ib_cm_close_device(device);
}

static atomic_int ended;

/* Gives the number of connections that it has seen to their end. */
static void *serve_own_device(void *device)
{
	struct ib_cm_event *event;
	intptr_t served = 0;

	while (!ib_cm_get_event(device, &event)) {
		struct ib_cm_id *id = event->cm_id;
		bool over = event->event == IB_CM_DREQ_RECEIVED;

		expect_true(id->device == device && id->context == device);
		must(ib_cm_ack_event(event));
		if (over) {
			must(ib_cm_destroy_id(id));
			served++;
			ended++;
		}
	}
	expect_eq(errno, ENODEV);
	return (void *)served;
}

static void *connect_and_leave(void *device)
{
	for (int i = 0; i < REQUESTS_PER_THREAD; i++) {
		struct ib_cm_id *id = new_id_on(device);

		request(id, busy_service_id);
		must(ib_cm_ack_event(next(id, IB_CM_REP_RECEIVED)));
		must(ib_cm_send_rtu(id, NULL, 0));
		must(ib_cm_destroy_id(id));
	}
	return NULL;
}

TEST(library_server_gives_each_thread_a_device)
{
	pthread_t workers[THREADS], clients[THREADS];
	struct ib_cm_device *devices[THREADS];
	struct ib_cm_id *listener;

	busy_service_id = fresh_service_id();
	listener = new_listener(busy_service_id);
	for (int i = 0; i < THREADS; i++) {
		devices[i] = new_id()->device;
		workers[i] = start_thread(serve_own_device, devices[i]);
		clients[i] = start_thread(connect_and_leave, new_id()->device);
	}
	for (int i = 0; i < THREADS * REQUESTS_PER_THREAD; i++) {
		struct ib_cm_event *event = next(listener, IB_CM_REQ_RECEIVED);
		struct ib_cm_rep_param rep;

		must(ib_cm_init_rep_param(&rep, NULL, event));
		rep.qp_num = fresh_qpn();
		must(ib_cm_migrate_id(event->cm_id, devices[i % THREADS]));
		must(ib_cm_set_context(event->cm_id, devices[i % THREADS]));
		must(ib_cm_send_rep(event->cm_id, &rep));
		must(ib_cm_ack_event(event));
	}
	wait_until(ended == THREADS * REQUESTS_PER_THREAD);
	for (int i = 0; i < THREADS; i++) {
		join(clients[i]);
		must(ib_cm_shutdown_device(devices[i]));
		expect_eq(join(workers[i]), REQUESTS_PER_THREAD);
		ib_cm_close_device(devices[i]);
	}
}
