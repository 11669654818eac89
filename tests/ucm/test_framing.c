// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The file operations, and what every command shares. */

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "raw.h"

#define COMMAND_COUNT 26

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

	expect_errno(write(fd, unmapped, 7), EINVAL);
	expect_errno(write(fd, unmapped, 8), EFAULT);
	message.hdr.out = 3;
	expect_errno(write(fd, &message, 23), EINVAL);
	expect_errno(write(fd, &message, 24), ENOSPC);
	expect_ids_left(0);

	message.hdr.out = 4;
	expect_eq(write(fd, &message, sizeof(message)), sizeof(message));
	expect_ids_left(1);
}

TEST(every_command_checks_its_sizes)
{
	static const uint8_t in[COMMAND_COUNT] = {
		16, 16, 16, 24, 8, 64, 40, 16, 16, 16, 32, 16, 24, 32, 40, 40, 32, 16, 152, 8,
		32, 4, 4, 16, 8, 8
	};
	static const uint8_t out[COMMAND_COUNT] = { 4, 4, 24, [16] = 192, 144, 0, 8, 200 };
	uint8_t body[256] = {};
	int fd = open_ucm();

	for (int number = 0; number < COMMAND_COUNT; number++) {
		expect_eq(command(fd, number, body, in[number] - 1, 255), EINVAL);
		if (out[number])
			expect_eq(command(fd, number, body, in[number], out[number] - 1), ENOSPC);
	}
}

TEST(unknown_commands_are_refused)
{
	const uint32_t numbers[] = { COMMAND_COUNT, 255, 0x10000, 0x80000000, UINT32_MAX };
	int fd = open_ucm();

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		expect_eq(command(fd, numbers[i], pattern, 200, 255), EINVAL);
}

TEST(extensions_can_be_asked_for)
{
	uint64_t extensions = ALL_ONES;
	struct ib_ucm_query_extensions cmd = { ADDRESS(&extensions) };

	must(COMMAND(open_ucm(), QUERY_EXTENSIONS, cmd));
	expect_eq(extensions, 0xff);
}

TEST(other_credentials_cannot_write)
{
	int fd = open_ucm(), status;
	struct id id;

	if (!fork())
		_exit(try_create_id(fd, 0, &id));
	wait(&status);
	expect_eq(WEXITSTATUS(status), EACCES);

	must(seteuid(1000));
	expect_errno(write(fd, "", 1), EACCES);
	expect_eq(try_create_id(fd, 0, &id), EACCES);
	expect_ids_left(0);
}

TEST(there_is_no_splice_read_seek_or_mmap)
{
	struct create_message message = create_message();
	int fd = open_ucm(), ends[2];

	must(pipe(ends));
	expect_eq(write(ends[1], &message, sizeof(message)), sizeof(message));
	expect_errno(splice(ends[0], NULL, fd, NULL, sizeof(message), 0), EINVAL);
	expect_ids_left(0);

	expect_errno(read(fd, &message, sizeof(message)), EINVAL);
	expect_errno(lseek(fd, 0, SEEK_SET), ESPIPE);
	expect_true(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED);
}

TEST(an_id_belongs_to_its_file)
{
	struct id id = create_id(open_ucm(), 0), stolen = { open_ucm(), id.handle };
	struct ib_ucm_attr_id_resp attr;
	uint32_t count;

	expect_eq(try_attr_id(stolen, &attr), EINVAL);
	expect_eq(try_destroy_id(stolen, &count), EINVAL);
	expect_eq(send_req(stolen, fresh_service_id()), EINVAL);
	expect_eq(destroy_id(id), 0);
	expect_eq(try_attr_id(id, &attr), ENOENT);
	id.handle = UINT32_MAX;
	expect_eq(try_destroy_id(id, &count), ENOENT);
}

TEST(an_unmapped_response_leaves_no_id)
{
	struct ib_ucm_create_id cmd = { 0, UNMAPPED };
	int fd = open_ucm();

	expect_eq(COMMAND(fd, CREATE_ID, cmd), EFAULT);
	expect_ids_left(0);
	expect_eq(try_destroy_id(create_id(fd, 0), (void *)UNMAPPED), EFAULT);
	expect_ids_left(0);
	create_id(fd, 0);
	must(close(fd));
	expect_ids_left(0);
}

TEST(poll_tells_of_events_and_nothing_else)
{
	struct id id = create_id(open_ucm(), 0);
	struct pollfd poller = { id.fd, POLLIN | POLLRDNORM | POLLOUT };
	struct event event;

	must(fcntl(id.fd, F_SETFL, O_NONBLOCK));
	expect_eq(poll(&poller, 1, 0), 0);
	expect_eq(get_event(id.fd, &event), EAGAIN);

	must(send_req(id, fresh_service_id()));
	expect_eq(poll(&poller, 1, -1), 1);
	expect_eq(poller.revents, POLLIN | POLLRDNORM);
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
	expect_eq(poll(&poller, 1, 0), 0);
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

	must(sigaction(SIGUSR1, &action, NULL));
	waiter = start_sleeper(wait_for_event, &fd);
	must(pthread_kill(waiter, SIGUSR1));
	expect_eq(join(waiter), EINTR);

	action.sa_flags = SA_RESTART;
	must(sigaction(SIGUSR1, &action, NULL));
	waiter = start_sleeper(wait_for_event, &fd);
	must(pthread_kill(waiter, SIGUSR1));
	wait_until(signals == 2);
	must(send_req(create_id(fd, 0), fresh_service_id()));
	must(join(waiter));
}
