// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a program can make the kernel hold, and who pays. */

#include <sys/stat.h>

#include "raw.h"

#define CGROUPS "/sys/fs/cgroup/"

TEST(ids_are_limited)
{
	int fd = open_ucm();
	struct id id, refused;

	set_parameter("max_ids", "10");
	for (int i = 0; i < 10; i++)
		id = create_id(fd, 0);
	expect_eq(try_create_id(fd, 0, &refused), EDQUOT);
	create_id(open_ucm(), 0);
	destroy_id(id);
	create_id(fd, 0);
	expect_eq(limit_hits("max_ids"), 1);
}

TEST(a_backlog_is_limited)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	int fd = pair.client.fd;

	set_parameter("max_backlog", "2");
	for (int i = 0; i < 10; i++)
		must(send_sidr_req(create_id(fd, 0), service_id));
	for (int i = 0; i < 8; i++)
		expect_eq(expect_event(fd, IB_CM_SIDR_REP_RECEIVED).resp.u.sidr_rep_resp.status,
			  IB_SIDR_REJECT);
	expect_eq(limit_hits("max_backlog"), 8);

	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
	expect_true(!has_event(pair.listener.fd));

	/* Fetching has made room. */
	must(send_sidr_req(pair.client, service_id));
	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
}

TEST(a_request_with_no_room_gets_in_later)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);

	set_parameter("max_ids", "1");
	must(send_req(pair.client, service_id));
	drain_wire();
	expect_true(!has_event(pair.listener.fd));

	set_parameter("max_ids", "2");
	must(send_rep(expect_request(pair.listener.fd, IB_CM_REQ_RECEIVED)));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
}

TEST(unfetched_events_stop_new_requests)
{
	struct id id = create_id(open_ucm(), 0);
	__be64 nobody = fresh_service_id();
	int sent = 0, error;

	/* EINVAL means that the last one is still under way. */
	while ((error = send_sidr_req(id, nobody)) != ENOBUFS) {
		expect_true(!error || error == EINVAL);
		sent += !error;
		expect_true(sent < 1000);
		usleep(1000);
	}
	expect_true(sent >= 32);
	expect_eq(limit_hits("max_id_events"), 1);
	while (sent--)
		expect_sidr_status(id, IB_SIDR_UNSUPPORTED);

	set_parameter("max_id_events", "1");
	must(send_sidr_req(id, nobody));
	wait_until(has_event(id.fd));
	expect_eq(send_sidr_req(id, nobody), ENOBUFS);
}

static void send_requests(int fd, __be64 service_id, int count)
{
	for (int i = 0; i < count; i++)
		must(send_req(create_id(fd, 0), service_id));
}

TEST(destroy_and_close_leave_nothing_queued)
{
	int kept = open_ucm();

	/* Ids that stayed on the kept file's count would soon fill it. */
	set_parameter("max_ids", "12");
	for (int round = 0; round < 16; round++) {
		struct id listener = create_id(round % 2 ? kept : open_ucm(), 0);
		__be64 service_id = fresh_service_id();
		int clients = open_ucm();

		must(listen_on(listener, service_id, 0));
		send_requests(clients, service_id, 8);
		wait_until(has_event(listener.fd));
		if (listener.fd == kept)
			expect_eq(destroy_id(listener), 0);
		else
			close(listener.fd);
		wait_until(has_event(clients));
		close(clients);
	}
	expect_true(!has_event(kept));
	for (int i = 0; i < 12; i++)
		create_id(kept, 0);
	set_parameter("max_ids", "1000");
	expect_ids_left(12);
}

static char cgroup[64];

static void enter_new_cgroup(void)
{
	char path[128];

	snprintf(cgroup, sizeof(cgroup), CGROUPS "ucm%d", getpid());
	must(mkdir(cgroup, 0755));
	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	write_file(path, "0");
}

/* The figure may lag by some seconds, and by a few pages. */
static long charged(void)
{
	static const char label[] = "slab_unreclaimable ";
	char path[128];

	snprintf(path, sizeof(path), "%s/memory.stat", cgroup);
	return atol(strstr(read_file(path), label) + strlen(label));
}

TEST(ids_are_charged_to_their_owner)
{
	long before;
	int fd;

	enter_new_cgroup();
	fd = open_ucm();
	before = charged();
	for (int i = 0; i < 500; i++)
		create_id(fd, 0);
	wait_until(charged() > before + 500 * 500);
	close(fd);
	wait_until(charged() < before + 500 * 100);
}

TEST(unfetched_requests_are_charged_to_the_listener)
{
	__be64 service_id = fresh_service_id();
	struct pair pair;
	long before;

	enter_new_cgroup();
	pair = listening(service_id);
	write_file(CGROUPS "cgroup.procs", "0");
	before = charged();

	send_requests(open_ucm(), service_id, 100);
	wait_until(charged() > before + 100 * 450);
	expect_eq(destroy_id(pair.listener), 0);
	wait_until(charged() < before + 100 * 250);
}
