// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One user cannot end, block or take another's connections, nor use up what all share. */

#include <poll.h>

#include "../programs/ucma.h"
#include "raw.h"
#include "users.h"

#define COUNTERS "/sys/class/infiniband/rxe0/ports/1/"

static long counter(const char *path)
{
	return atol(read_file(path));
}

static struct pair expect_both_refused(uint32_t qpn)
{
	struct pair own = requested();
	struct id id = create_id(own.client.fd, CLIENT_UID);
	long reqs = counter(COUNTERS "cm_tx_msgs/req") - counter(COUNTERS "cm_tx_retries/req");
	long reps = counter(COUNTERS "cm_tx_msgs/rep") - counter(COUNTERS "cm_tx_retries/rep");
	struct ib_ucm_req peer_to_peer = req_for(id, fresh_service_id());

	expect_eq(send_req_naming(id, attr_id(own.listener).service_id, qpn), EADDRINUSE);
	peer_to_peer.qpn = qpn;
	peer_to_peer.peer_to_peer = 1;
	expect_eq(COMMAND(id.fd, SEND_REQ, peer_to_peer), EADDRINUSE);
	expect_eq(send_rep_naming(own.server, qpn), EADDRINUSE);
	expect_eq(counter(COUNTERS "cm_tx_msgs/req") - counter(COUNTERS "cm_tx_retries/req"), reqs);
	expect_eq(counter(COUNTERS "cm_tx_msgs/rep") - counter(COUNTERS "cm_tx_retries/rep"), reps);

	must(send_rep(own.server));
	expect_event(own.client.fd, IB_CM_REP_RECEIVED);
	return own;
}

TEST(another_users_qpn_stays_off_the_wire)
{
	uint32_t qpn = fresh_qpn();
	struct pair alices;

	become(ALICE);
	alices = established_naming(qpn);
	become(BOB);
	expect_both_refused(qpn);
	expect_true(!has_event(alices.client.fd) && !has_event(alices.server.fd));

	close(alices.client.fd);
	wait_until(has_event(alices.server.fd));
	established_naming(qpn);
}

static struct ucma_abi_event_resp rdma_cm_event(enum rdma_cm_event_type type)
{
	struct ucma_abi_event_resp event;

	poll(&(struct pollfd){ ucma, POLLIN }, 1, -1);
	must(ucma_get_event(&event));
	expect_eq(event.event, type);
	return event;
}

/* At the first try */
static void connect_through_rdma_cm(uint32_t clients_qpn, uint32_t servers_qpn)
{
	struct sockaddr_in6 address = ucma_address(own_address, "7018");
	uint32_t client;

	ucma_open();
	must(ucma_listen(ucma_create(1, false), address, 1));
	client = ucma_create(2, false);
	must(ucma_resolve_address(client, address));
	rdma_cm_event(RDMA_CM_EVENT_ADDR_RESOLVED);
	must(ucma_resolve_route(client));
	rdma_cm_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
	must(ucma_connect(client, clients_qpn, 0));
	must(ucma_accept(rdma_cm_event(RDMA_CM_EVENT_CONNECT_REQUEST).id, 3, servers_qpn));
	rdma_cm_event(RDMA_CM_EVENT_CONNECT_RESPONSE);
	must(ucma_establish(client));
	rdma_cm_event(RDMA_CM_EVENT_ESTABLISHED);
}

TEST(rdma_cms_qpns_stay_off_the_wire)
{
	uint32_t clients_qpn = fresh_qpn(), servers_qpn = fresh_qpn();

	connect_through_rdma_cm(clients_qpn, servers_qpn);
	become(BOB);
	expect_both_refused(clients_qpn);
	expect_both_refused(servers_qpn);
	expect_true(!has_event(ucma));
}

static void *squat(void *qpns)
{
	static struct pair pairs[2];

	become(BOB);
	pairs[0] = established_naming(((uint32_t *)qpns)[0]);
	pairs[1] = listening(fresh_service_id());
	must(send_req_naming(pairs[1].client, attr_id(pairs[1].listener).service_id,
			     ((uint32_t *)qpns)[1]));
	wait_until(has_event(pairs[1].listener.fd));
	return pairs;
}

TEST(a_user_who_names_a_qpn_first_does_not_block_rdma_cm)
{
	uint32_t qpns[] = { fresh_qpn(), fresh_qpn() };
	struct pair *bobs = (struct pair *)join(start_thread(squat, qpns));
	long displaced = counter(COUNTERS "cm_endings/displaced");

	connect_through_rdma_cm(qpns[0], qpns[1]);
	wait_until(has_event(bobs[0].client.fd) && has_event(bobs[1].client.fd));
	expect_eq(counter(COUNTERS "cm_endings/displaced") - displaced, 2);
}

TEST(a_request_that_is_taken_back_leaves_no_qpn_at_the_peer)
{
	uint32_t qpn = fresh_qpn();
	struct pair pair;

	become(BOB);
	pair = listening(fresh_service_id());
	must(send_req_naming(pair.client, attr_id(pair.listener).service_id, qpn));
	wait_until(has_event(pair.listener.fd));
	must(send_rej(pair.client, IB_CM_REJ_CONSUMER_DEFINED, 0, 0));

	become(ALICE);
	established_naming(qpn);
}

TEST(a_rej_names_no_other_host)
{
	struct pair pair = replied();
	struct event event;

	must(send_rej(pair.client, IB_CM_REJ_TIMEOUT, 8, 148));
	drain_wire();
	wait_until(has_event(pair.server.fd));
	event = expect_event(pair.server.fd, IB_CM_REJ_RECEIVED);
	expect_bytes(event.info, &(__be64){ own_guid() }, 8);
	expect_bytes(event.data, pattern, 148);
}

TEST(a_users_listen_is_narrow)
{
	__be64 service_id = fresh_service_id();
	struct id id;

	become(ALICE);
	id = create_id(open_ucm(), 0);
	expect_eq(listen_on(id, 0, htobe64(0x1000000001030000)), EPERM);
	for (int bit = 8; bit < 64; bit++)
		expect_eq(listen_on(id, service_id, ~htobe64(1ULL << bit)), EPERM);
	expect_eq(listen_on(id, htobe64(0x0200000000000100), ~htobe64(0xff)), EINVAL);
	must(listen_on(id, service_id, ~htobe64(0xff)));
	must(listen_on(create_id(id.fd, 0), IB_CM_ASSIGN_SERVICE_ID, IB_CM_ASSIGN_SERVICE_ID_MASK));

	become(0);
	must(listen_on(create_id(open_ucm(), 0), htobe64(0x71ULL << 56), htobe64(0xffULL << 56)));
}

TEST(a_user_cannot_pose_as_a_host_to_ipoib_or_as_an_srp_target)
{
	__be64 ipoib = htobe64(0x1000000000000048);
	struct id id;

	become(ALICE);
	id = create_id(open_ucm(), 0);
	expect_eq(send_req(id, ipoib), EPERM);
	expect_eq(listen_on(id, own_guid(), 0), EPERM);
	expect_eq(listen_on(id, own_guid() ^ htobe64(1), ~htobe64(1)), EPERM);

	become(0);
	id = create_id(open_ucm(), 0);
	must(send_req(id, ipoib));
	must(listen_on(create_id(id.fd, 0), own_guid(), 0));
}

TEST(more_files_give_a_user_no_more_ids)
{
	struct id first, refused;

	set_parameter("max_user_ids", "2");
	become(ALICE);
	first = create_id(open_ucm(), 0);
	create_id(open_ucm(), 0);
	expect_eq(try_create_id(open_ucm(), 0, &refused), EDQUOT);
	close(first.fd);
	create_id(open_ucm(), 0);
	expect_eq(limit_hits("max_user_ids"), 1);

	become(BOB);
	create_id(open_ucm(), 0);
}

TEST(a_users_unfinished_requests_leave_room_at_the_peer)
{
	struct pair first, second;
	struct id third;

	set_parameter(CM_PARAMETER "max_source_requests", "3");
	set_parameter("max_user_requests", "2");
	become(ALICE);
	first = requested();
	second = replied();
	third = create_id(open_ucm(), 0);
	expect_eq(send_req(third, fresh_service_id()), EDQUOT);
	expect_eq(send_sidr_req(third, fresh_service_id()), EDQUOT);

	/* Each way of finishing one makes room. */
	must(send_data(second.client, IB_USER_CM_CMD_SEND_RTU, 0));
	expect_event(second.server.fd, IB_CM_RTU_RECEIVED);
	drain_wire();
	destroy_id(requested().client);
	drain_wire();
	requested();
	expect_true(!has_event(first.client.fd));

	become(BOB);
	established();
}

TEST(a_users_unanswered_requests_leave_room_for_their_source)
{
	struct pair pair;
	__be64 service_id = fresh_service_id();

	set_parameter(CM_PARAMETER "max_source_requests", "4");
	set_parameter("max_user_requests", "2");
	become(ALICE);
	pair = listening(service_id);
	for (int i = 0; i < 3; i++) {
		struct id asker = create_id(pair.client.fd, 0);

		must(send_sidr_req(asker, service_id));
		pair.server = expect_request(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
		destroy_id(asker);
	}
	must(send_sidr_req(pair.client, service_id));
	wait_until(has_event(pair.client.fd) || has_event(pair.listener.fd));
	expect_true(!has_event(pair.listener.fd));
	expect_sidr_status(pair.client, IB_SIDR_REJECT);

	destroy_id(pair.server);
	must(send_sidr_req(pair.client, service_id));
	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
	become(BOB);
	established();
}

TEST(requests_to_silent_hosts_leave_room_to_send)
{
	struct ib_user_path_rec path = path_between(own_address, SILENT_ADDRESS);
	int fd, refused = 0;

	set_parameter(CM_PARAMETER "max_port_sends", "32");
	become(ALICE);
	fd = open_ucm();
	for (int i = 0; i < 40; i++) {
		struct ib_ucm_sidr_req req = sidr_req_for(create_id(fd, 0), fresh_service_id());

		req.path = ADDRESS(&path);
		refused += COMMAND(fd, SEND_SIDR_REQ, req) == ENOMEM;
	}
	expect_true(refused);
	become(BOB);
	established();
}
