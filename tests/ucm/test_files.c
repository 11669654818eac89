// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands for programs with threads: waiting, shutting down, and moving ids. */

#include <sched.h>
#include <stdatomic.h>

#include "raw.h"

static int plain(int fd, uint32_t number)
{
	struct ib_ucm_flags cmd = {};

	return command(fd, number, &cmd, sizeof(cmd), 0);
}

static void *wait_for_event(void *fd)
{
	return (void *)(intptr_t)plain(*(int *)fd, IB_USER_CM_CMD_WAIT_EVENT);
}

static int try_move(struct id *id, int fd)
{
	struct ib_ucm_migrate_id cmd = { id->handle, id->fd };
	int error = COMMAND(fd, MIGRATE_ID, cmd);

	if (!error)
		id->fd = fd;
	return error;
}

TEST(waiting_takes_nothing_and_taking_does_not_wait)
{
	struct pair pair = requested();
	struct ib_ucm_take_event_resp resp;
	uint8_t data[148], info[72];
	struct ib_ucm_event_get take = { ADDRESS(&resp), ADDRESS(data), ADDRESS(info), 148, 72 };
	pthread_t waiter = start_sleeper(wait_for_event, &pair.client.fd);

	expect_eq(COMMAND(pair.client.fd, TAKE_EVENT, take), EAGAIN);
	must(send_rej(pair.server, IB_CM_REJ_NO_QP, 10, 0));
	must(join(waiter));

	memset(&resp, POISON, sizeof(resp));
	must(COMMAND(pair.client.fd, TAKE_EVENT, take));
	expect_true(resp.event.event == IB_CM_REJ_RECEIVED && resp.event.uid == CLIENT_UID);
	expect_true(resp.info_len == 10 && !resp.reserved);
	must(fcntl(pair.client.fd, F_SETFL, O_NONBLOCK));
	expect_eq(plain(pair.client.fd, IB_USER_CM_CMD_WAIT_EVENT), EAGAIN);
	expect_eq(destroy_id(pair.client), 1);
}

TEST(shutdown_wakes_and_releases)
{
	struct pair pair = established();
	pthread_t waiter = start_sleeper(wait_for_event, &pair.server.fd);
	__be64 service_id = attr_id(pair.listener).service_id;
	struct ib_ucm_flags flagged = { 1 };
	uint32_t reported;

	expect_eq(COMMAND(pair.server.fd, SHUTDOWN, flagged), EINVAL);
	must(plain(pair.server.fd, IB_USER_CM_CMD_SHUTDOWN));
	expect_eq(join(waiter), ENODEV);
	expect_event(pair.client.fd, IB_CM_DREQ_RECEIVED);
	must(listen_on(create_id(pair.client.fd, 0), service_id, 0));
	expect_eq(try_destroy_id(pair.server, &reported), ENODEV);
	expect_eq(reported, 1);
}

TEST(a_request_with_a_uid_hears_at_once_that_it_is_withdrawn)
{
	struct pair pair = requested();
	struct ib_ucm_set_uid cmd = { SERVER_UID, pair.server.handle };

	must(COMMAND(pair.server.fd, SET_UID, cmd));
	destroy_id(pair.client);
	expect_eq(expect_event(pair.server.fd, IB_CM_REJ_RECEIVED).resp.uid, SERVER_UID);
	expect_eq(destroy_id(pair.server), 1);
}

TEST(each_listener_has_its_backlog)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_set_backlog cmd = { pair.listener.handle, 1 };

	must(COMMAND(pair.listener.fd, SET_BACKLOG, cmd));
	must(send_req(create_id(pair.client.fd, 0), service_id));
	wait_until(has_event(pair.listener.fd));
	must(send_sidr_req(pair.client, service_id));
	expect_sidr_status(pair.client, IB_SIDR_REJECT);
	expect_eq(limit_hits("max_backlog"), 0);

	/* A REQ waits for room. */
	must(send_req(pair.client, service_id));
	drain_wire();
	expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
	expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
}

TEST(an_id_moves_with_its_events)
{
	struct pair pair = replied();
	struct id left_behind = pair.server;
	struct ib_ucm_attr_id_resp attr;

	must(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 0));
	wait_until(has_event(pair.server.fd));
	must(try_move(&pair.server, pair.server.fd));
	must(try_move(&pair.server, open_ucm()));
	expect_true(!has_event(left_behind.fd));
	expect_eq(try_attr_id(left_behind, &attr), EINVAL);
	close(left_behind.fd);

	expect_event(pair.server.fd, IB_CM_RTU_RECEIVED);
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_DREQ, 0));
	expect_event(pair.server.fd, IB_CM_DREQ_RECEIVED);
	expect_eq(destroy_id(pair.server), 2);
}

TEST(a_listener_moves_with_its_requests)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	int old = pair.listener.fd, new = open_ucm();

	must(send_req(pair.client, service_id));
	wait_until(has_event(old));
	set_parameter("max_ids", "1");
	expect_eq(try_move(&pair.listener, new), EDQUOT);
	set_parameter("max_ids", "2");
	must(try_move(&pair.listener, new));
	create_id(old, 0);
	create_id(old, 0);
	close(old);

	must(send_rep(expect_request(new, IB_CM_REQ_RECEIVED)));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
}

TEST(an_id_moves_only_between_like_files)
{
	struct id id = create_id(open_ucm(), 0), stray = { open_ucm(), id.handle };
	int shut = open_ucm();

	expect_eq(try_move(&stray, shut), EINVAL);
	stray.fd = STDOUT_FILENO;
	expect_eq(try_move(&stray, id.fd), EBADF);
	stray.fd = -1;
	expect_eq(try_move(&stray, id.fd), EBADF);
	must(plain(shut, IB_USER_CM_CMD_SHUTDOWN));
	expect_eq(try_move(&id, shut), ENODEV);
	must(unshare(CLONE_NEWNET));
	expect_eq(try_move(&id, open_ucm()), EXDEV);
	become(1000);
	expect_eq(try_move(&id, open_ucm()), EACCES);
}

static atomic_bool stop;

static void *ask_and_withdraw(void *service_id)
{
	int fd = open_ucm();

	while (!stop) {
		struct id id = create_id(fd, 0);

		must(send_req(id, *(__be64 *)service_id));
		destroy_id(id);
	}
	return NULL;
}

TEST(a_listener_moves_while_requests_come_and_go)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	pthread_t client = start_thread(ask_and_withdraw, &service_id);

	for (int round = 0; round < 200; round++) {
		int old = pair.listener.fd;

		must(try_move(&pair.listener, open_ucm()));
		close(old);
		usleep(1000);
	}
	stop = true;
	join(client);
	expect_eq(destroy_id(pair.listener), 0);
	expect_ids_left(1);
}
