// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* GIDs, network namespaces, and an adapter that goes away. */

#include <poll.h>
#include <sched.h>

#include "raw.h"

#define SECOND_ADDRESS "192.0.2.129"

static int send_req_along(struct id id, __be64 service_id, const char *from, const char *to)
{
	struct ib_user_path_rec path = path_between(from, to);
	struct ib_ucm_req req = req_for(id, service_id);

	req.primary_path = ADDRESS(&path);
	return COMMAND(id.fd, SEND_REQ, req);
}

TEST(bad_addresses_are_refused)
{
	static const char * const destinations[] = {
		"0.0.0.0", "224.0.0.1", "255.255.255.255", "::", "ff02::1", "2001:db8::1"
	};
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	char own_ipv6[32];

	snprintf(own_ipv6, sizeof(own_ipv6), "2001:db8::%s", strrchr(own_address, '.') + 1);
	expect_eq(send_req_along(pair.client, service_id, SILENT_ADDRESS, own_address), EINVAL);
	expect_eq(send_req_along(pair.client, service_id, "::", own_ipv6), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(destinations); i++)
		expect_eq(send_req_along(pair.client, service_id, own_address, destinations[i]),
			  EINVAL);
	expect_eq(send_req_along(pair.client, service_id, own_ipv6, "::"), EINVAL);
	expect_eq(send_req_along(pair.client, service_id, own_ipv6, "ff02::1"), EINVAL);

	must(send_req_along(pair.client, service_id, own_address, own_address));
	expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
}

TEST(a_silent_next_hop_is_reported_later)
{
	struct id id = create_id(open_ucm(), 0), sidr = create_id(open_ucm(), 0);
	struct ib_user_path_rec path = path_between(own_address, SILENT_ADDRESS);
	struct ib_ucm_sidr_req sidr_req = sidr_req_for(sidr, fresh_service_id());
	struct ib_ucm_req req = req_for(id, fresh_service_id());

	req.primary_path = ADDRESS(&path);
	req.remote_cm_response_timeout = 16;
	req.max_cm_retries = 1;
	sidr_req.path = ADDRESS(&path);
	sidr_req.timeout = 250;
	sidr_req.max_cm_retries = 1;
	must(COMMAND(id.fd, SEND_REQ, req));
	must(COMMAND(sidr.fd, SEND_SIDR_REQ, sidr_req));
	expect_true(expect_event(id.fd, IB_CM_REQ_ERROR).resp.u.send_status);
	expect_true(expect_event(sidr.fd, IB_CM_SIDR_REQ_ERROR).resp.u.send_status);

	must(send_req(id, fresh_service_id()));
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
}

TEST(another_namespace_neither_sends_nor_receives)
{
	struct id client = create_id(open_ucm(), 0), stranger;
	__be64 service_id = fresh_service_id();

	must(unshare(CLONE_NEWNET));
	stranger = create_id(open_ucm(), 0);
	expect_eq(send_req(stranger, service_id), EINVAL);
	expect_eq(send_sidr_req(stranger, service_id), EINVAL);

	/* The client's namespace is the one in which it opened its file. */
	must(listen_on(stranger, service_id, 0));
	must(send_req(client, service_id));
	expect_rej(client, IB_CM_REJ_INVALID_SERVICE_ID);
	must(send_sidr_req(client, service_id));
	expect_sidr_status(client, IB_SIDR_UNSUPPORTED);
	expect_true(!has_event(stranger.fd));
}

static int open_second_adapter(void)
{
	int fd = open("/dev/infiniband/ucm1", O_RDWR | O_CLOEXEC);

	expect_true(fd >= 0);
	return fd;
}

static void add_second_adapter(void)
{
	must(system("rdma link add rxe1 type rxe netdev d1"));
	wait_until(strstr(read_file("/sys/class/infiniband/rxe1/ports/1/gids/1"), "ffff:c000"));
}

static void expect_each_others_gid_refused(void)
{
	struct id first = create_id(open_ucm(), 0), second = create_id(open_second_adapter(), 0);

	expect_eq(send_req_along(first, fresh_service_id(), SECOND_ADDRESS, SECOND_ADDRESS),
		  EINVAL);
	expect_eq(send_req(second, fresh_service_id()), EINVAL);
	close(first.fd);
	close(second.fd);
}

static void *wait_for_event(void *fd)
{
	struct event event;

	return (void *)(intptr_t)get_event(*(int *)fd, &event);
}

static void *wait_in_library(void *device)
{
	struct ib_cm_event *event;

	expect_errno(ib_cm_get_event(device, &event), ENODEV);
	return NULL;
}

/* One case, as adding an adapter takes seconds on the debug kernel. */
TEST(a_second_adapter_is_apart_and_can_be_removed_in_use)
{
	struct ibv_device adapter = { .name = "rxe1" };
	struct ibv_context context = { .device = &adapter };
	__be64 service_id = fresh_service_id();
	struct id listener, client, server, unused;
	pthread_t waiter, library_waiter;
	struct ib_cm_device *device;
	struct pollfd poller = {};
	struct ib_cm_id *cm_id;
	uint32_t reported;

	add_second_adapter();
	expect_each_others_gid_refused();
	loopback = path_between(SECOND_ADDRESS, SECOND_ADDRESS);
	listener = create_id(open_second_adapter(), 0);
	client = create_id(open_second_adapter(), 0);
	must(listen_on(listener, service_id, 0));
	must(send_req(client, service_id));
	server = expect_request(listener.fd, IB_CM_REQ_RECEIVED);
	must(send_rep(server));
	expect_event(client.fd, IB_CM_REP_RECEIVED);
	must(send_data(client, IB_USER_CM_CMD_SEND_RTU, 0));
	must(send_req(create_id(client.fd, 0), service_id));
	must(send_sidr_req(create_id(client.fd, 0), service_id));
	wait_until(has_event(listener.fd));

	poller.fd = open_second_adapter();
	waiter = start_sleeper(wait_for_event, &poller.fd);
	device = ib_cm_open_device(&context);
	expect_true(device);
	must(ib_cm_create_id(device, &cm_id, NULL));
	library_waiter = start_sleeper(wait_in_library, device);

	must(system("rdma link del rxe1"));
	expect_eq(join(waiter), ENODEV);
	join(library_waiter);
	expect_eq(poll(&poller, 1, 0), 1);
	expect_eq(poller.revents, POLLERR | POLLHUP);
	expect_eq((intptr_t)wait_for_event(&listener.fd), ENODEV);
	expect_eq(try_create_id(client.fd, 0, &unused), ENODEV);
	expect_eq(send_data(client, IB_USER_CM_CMD_SEND_DREQ, 0), ENODEV);
	expect_eq(try_destroy_id(listener, &reported), ENODEV);
	expect_eq(reported, 1);
	expect_errno(access("/dev/infiniband/ucm1", F_OK), ENOENT);

	must(ib_cm_destroy_id(cm_id));
	ib_cm_close_device(device);
	must(close(listener.fd));
	must(close(client.fd));
	expect_ids_left(0);
}
