// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The file operations, and what every command shares. */

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "raw.h"

#define COMMAND_COUNT 20

struct create_message {
	struct ib_ucm_cmd_hdr hdr;
	struct ib_ucm_create_id body;
	char surplus[8];
};

static uint32_t new_handle;

static struct create_message create_message(void)
{
	return (struct create_message) {
		{ IB_USER_CM_CMD_CREATE_ID, 16, 4 }, { 0, ADDRESS(&new_handle) }
	};
}

TEST(framing_is_checked_in_order)
{
	struct create_message message = create_message();
	void *unmapped = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open_ucm();

	FAILS(write(fd, unmapped, 7), EINVAL);
	FAILS(write(fd, unmapped, 8), EFAULT);
	message.hdr.out = 3;
	FAILS(write(fd, &message, 23), EINVAL);
	FAILS(write(fd, &message, 24), ENOSPC);
	expect_ids_left(0);

	message.hdr.out = 4;
	EQUAL(write(fd, &message, sizeof(message)), sizeof(message));
	expect_ids_left(1);
}

TEST(every_command_checks_its_sizes)
{
	static const uint8_t in[COMMAND_COUNT] = {
		16, 16, 16, 24, 8, 64, 40, 16, 16, 16, 32, 16, 24, 32, 40, 40, 32, 16, 152, 8
	};
	static const uint8_t out[COMMAND_COUNT] = { 4, 4, 24, [16] = 192, 144, 0, 8 };
	uint8_t body[256] = {};
	int fd = open_ucm();

	for (int number = 0; number < COMMAND_COUNT; number++) {
		EQUAL(command(fd, number, body, in[number] - 1, 255), EINVAL);
		if (out[number])
			EQUAL(command(fd, number, body, in[number], out[number] - 1), ENOSPC);
	}
}

TEST(unknown_commands_are_refused)
{
	const uint32_t numbers[] = { COMMAND_COUNT, 255, 0x10000, 0x80000000, UINT32_MAX };
	int fd = open_ucm();

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		EQUAL(command(fd, numbers[i], pattern, 200, 255), EINVAL);
}

TEST(extensions_can_be_asked_for)
{
	uint64_t extensions = ALL_ONES;
	struct ib_ucm_query_extensions cmd = { ADDRESS(&extensions) };

	OK(COMMAND(open_ucm(), QUERY_EXTENSIONS, cmd));
	EQUAL(extensions, 0x7);
}

TEST(other_credentials_cannot_write)
{
	int fd = open_ucm(), status;
	struct id id;

	if (!fork())
		_exit(try_create_id(fd, 0, &id));
	wait(&status);
	EQUAL(WEXITSTATUS(status), EACCES);

	OK(seteuid(1000));
	FAILS(write(fd, "", 1), EACCES);
	EQUAL(try_create_id(fd, 0, &id), EACCES);
	expect_ids_left(0);
}

TEST(there_is_no_splice_read_seek_or_mmap)
{
	struct create_message message = create_message();
	int fd = open_ucm(), ends[2];

	OK(pipe(ends));
	EQUAL(write(ends[1], &message, sizeof(message)), sizeof(message));
	FAILS(splice(ends[0], NULL, fd, NULL, sizeof(message), 0), EINVAL);
	expect_ids_left(0);

	FAILS(read(fd, &message, sizeof(message)), EINVAL);
	FAILS(lseek(fd, 0, SEEK_SET), ESPIPE);
	CHECK(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED);
}

TEST(an_id_belongs_to_its_file)
{
	struct id id = create_id(open_ucm(), 0), stolen = { open_ucm(), id.handle };
	struct ib_ucm_attr_id_resp attr;
	uint32_t count;

	EQUAL(try_attr_id(stolen, &attr), EINVAL);
	EQUAL(try_destroy_id(stolen, &count), EINVAL);
	EQUAL(send_req(stolen, fresh_service_id()), EINVAL);
	EQUAL(destroy_id(id), 0);
	EQUAL(try_attr_id(id, &attr), ENOENT);
	id.handle = UINT32_MAX;
	EQUAL(try_destroy_id(id, &count), ENOENT);
}

TEST(an_unmapped_response_leaves_no_id)
{
	struct ib_ucm_create_id cmd = { 0, UNMAPPED };
	int fd = open_ucm();

	EQUAL(COMMAND(fd, CREATE_ID, cmd), EFAULT);
	expect_ids_left(0);
	EQUAL(try_destroy_id(create_id(fd, 0), (void *)UNMAPPED), EFAULT);
	expect_ids_left(0);
	create_id(fd, 0);
	OK(close(fd));
	expect_ids_left(0);
}

TEST(poll_tells_of_events_and_nothing_else)
{
	struct id id = create_id(open_ucm(), 0);
	struct pollfd poller = { id.fd, POLLIN | POLLRDNORM | POLLOUT };
	struct event event;

	OK(fcntl(id.fd, F_SETFL, O_NONBLOCK));
	EQUAL(poll(&poller, 1, 0), 0);
	EQUAL(get_event(id.fd, &event), EAGAIN);

	OK(send_req(id, fresh_service_id()));
	EQUAL(poll(&poller, 1, -1), 1);
	EQUAL(poller.revents, POLLIN | POLLRDNORM);
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
	EQUAL(poll(&poller, 1, 0), 0);
}

static void *wait_for_event(void *fd)
{
	struct event event;

	return (void *)(intptr_t)get_event(*(int *)fd, &event);
}

static atomic_int signals;

static void count_signal(int number)
{
	signals++;
}

TEST(a_waiting_thread_takes_signals_and_holds_nobody_up)
{
	struct sigaction action = { .sa_handler = count_signal };
	int fd = open_ucm();
	pthread_t waiter;

	OK(sigaction(SIGUSR1, &action, NULL));
	waiter = start_sleeper(wait_for_event, &fd);
	OK(pthread_kill(waiter, SIGUSR1));
	EQUAL(join(waiter), EINTR);

	action.sa_flags = SA_RESTART;
	OK(sigaction(SIGUSR1, &action, NULL));
	waiter = start_sleeper(wait_for_event, &fd);
	OK(pthread_kill(waiter, SIGUSR1));
	WAIT_UNTIL(signals == 2);
	OK(send_req(create_id(fd, 0), fresh_service_id()));
	OK(join(waiter));
}
