// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libibcm, with a stand-in for the verbs context so that 32 bits need no libibverbs. */

#include <stdatomic.h>
#include <sys/stat.h>

#include "library.h"
#include "raw.h"

static struct ibv_device adapter = { .name = "rxe0" };
static struct ibv_context context = { .device = &adapter };
static struct ibv_sa_path_rec path = { .mtu = IBV_MTU_512, .pkey = 0xffff, .sl = 2 };

static struct ib_cm_id *new_id(void)
{
	struct ib_cm_device *device = ib_cm_open_device(&context);

	CHECK(device && device->device_context == &context);
	close(open_ucm());
	memcpy(&path.sgid, loopback.sgid, 16);
	memcpy(&path.dgid, loopback.dgid, 16);
	return new_id_on(device);
}

static struct ib_cm_id *new_listener(__be64 service_id)
{
	struct ib_cm_id *id = new_id();

	OK(ib_cm_listen(id, service_id, 0));
	return id;
}

static uint32_t send_request(struct ib_cm_id *id, __be64 service_id, bool peer_to_peer)
{
	struct ib_cm_req_param req = {
		.primary_path = &path, .service_id = service_id, .qp_num = fresh_qpn(),
		.qp_type = IBV_QPT_RC, .starting_psn = 11, .private_data = pattern,
		.private_data_len = 92, .responder_resources = 3, .initiator_depth = 4,
		.remote_cm_response_timeout = 21, .local_cm_response_timeout = 22,
		.flow_control = 1, .retry_count = 5, .rnr_retry_count = 6, .max_cm_retries = 15,
		.peer_to_peer = peer_to_peer,
	};

	OK(ib_cm_send_req(id, &req));
	return req.qp_num;
}

static uint32_t request(struct ib_cm_id *id, __be64 service_id)
{
	return send_request(id, service_id, false);
}

static void next_with_data(struct ib_cm_id *id, enum ib_cm_event_type type, size_t len)
{
	struct ib_cm_event *event = next(id, type);

	CHECK(event->cm_id == id);
	EQUAL(!!event->private_data, !!len);
	SAME_BYTES(event->private_data ?: pattern, pattern, len);
	OK(ib_cm_ack_event(event));
}

static int open_error(void)
{
	return ib_cm_open_device(&context) ? 0 : errno;
}

TEST(library_says_why_it_cannot_open)
{
	char sysfs[] = "/run/tmp/sysfsXXXXXX";

	CHECK(mkdtemp(sysfs));
	OK(chdir(sysfs));
	OK(setenv("SYSFS_PATH", sysfs, 1));
	OK(open_error());

	OK(mkdir("class", 0755));
	OK(mkdir("class/infiniband_cm", 0755));
	for (char version[] = "3\n"; version[0] <= '6'; version[0]++) {
		write_file("class/infiniband_cm/abi_version", version);
		EQUAL(open_error(), strchr("45", version[0]) ? 0 : EPROTONOSUPPORT);
	}
	write_file("class/infiniband_cm/abi_version", "five\n");
	EQUAL(open_error(), EPROTONOSUPPORT);

	OK(unsetenv("SYSFS_PATH"));
	adapter.name[strlen("rxe")] = '\0';
	EQUAL(open_error(), ENODEV);
}

TEST(library_carries_every_field_of_a_connection)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id(), *server;
	uint32_t qpn = request(client, service_id);
	struct ib_cm_rep_param rep = {
		.qp_num = fresh_qpn(), .starting_psn = 22, .private_data = pattern,
		.private_data_len = 196, .responder_resources = 2, .initiator_depth = 1,
		.failover_accepted = 1, .rnr_retry_count = 4, .srq = 1,
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	struct ib_cm_attr_param ours, theirs;
	struct ib_cm_req_event_param *req;
	struct ib_cm_rep_event_param *got;
	struct ib_cm_event *event;
	int mask;

	listener->context = &mask;
	event = next(listener, IB_CM_REQ_RECEIVED);
	req = &event->param.req_rcvd;
	server = event->cm_id;
	CHECK(req->listen_id == listener && server != listener);
	CHECK(server->context == &mask && server->device == listener->device);
	CHECK(req->port == 1 && req->remote_ca_guid && !req->alternate_path);
	CHECK(req->remote_qpn == qpn && req->qp_type == IBV_QPT_RC && req->starting_psn == 11);
	CHECK(req->responder_resources == 4 && req->initiator_depth == 3);
	CHECK(req->local_cm_response_timeout == 21 && req->remote_cm_response_timeout == 22);
	CHECK(req->flow_control && req->retry_count == 5 && req->rnr_retry_count == 6 && !req->srq);
	CHECK(req->primary_path->mtu == IBV_MTU_512 && req->primary_path->sl == 2);
	SAME(req->primary_path->dgid, path.sgid);
	SAME_BYTES(event->private_data, pattern, 92);
	OK(ib_cm_ack_event(event));

	OK(ib_cm_send_mra(server, 23, NULL, 200));
	event = next(client, IB_CM_MRA_RECEIVED);
	EQUAL(event->param.mra_rcvd.service_timeout, 23);
	OK(ib_cm_ack_event(event));

	OK(ib_cm_send_rep(server, &rep));
	event = next(client, IB_CM_REP_RECEIVED);
	got = &event->param.rep_rcvd;
	CHECK(got->remote_qpn == rep.qp_num && got->starting_psn == 22 && got->remote_ca_guid);
	CHECK(got->responder_resources == 1 && got->initiator_depth == 2);
	CHECK(got->failover_accepted == 1 && got->rnr_retry_count == 4);
	CHECK(got->srq && !got->flow_control && got->target_ack_delay == 15);
	OK(ib_cm_ack_event(event));

	OK(ib_cm_init_qp_attr(client, &attr, &mask));
	EQUAL(mask, 0x129181);
	CHECK(attr.dest_qp_num == rep.qp_num && attr.rq_psn == 11 && attr.path_mtu == IBV_MTU_512);
	CHECK(attr.ah_attr.is_global && attr.ah_attr.sl == 2 && attr.max_dest_rd_atomic == 1);
	SAME(attr.ah_attr.grh.dgid, path.dgid);
	OK(ib_cm_attr_id(client, &ours));
	OK(ib_cm_attr_id(server, &theirs));
	CHECK(ours.service_id == service_id && ours.service_mask == ALL_ONES);
	CHECK(ours.local_id == theirs.remote_id && ours.remote_id == theirs.local_id);

	OK(ib_cm_send_rtu(client, pattern, 224));
	next_with_data(server, IB_CM_RTU_RECEIVED, 224);
	FAILS(ib_cm_notify(server, IBV_EVENT_COMM_EST), EISCONN);
	FAILS(ib_cm_send_lap(client, &path, NULL, 0), EOPNOTSUPP);
	FAILS(ib_cm_send_apr(server, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), EINVAL);
	OK(ib_cm_send_dreq(client, pattern, 220));
	next_with_data(server, IB_CM_DREQ_RECEIVED, 220);
	OK(ib_cm_send_drep(server, pattern, 224));
	next_with_data(client, IB_CM_DREP_RECEIVED, 224);
	next_with_data(client, IB_CM_TIMEWAIT_EXIT, 0);

	OK(ib_cm_destroy_id(listener));
	OK(ib_cm_destroy_id(server));
	OK(ib_cm_destroy_id(client));
}

TEST(library_carries_rej_and_sidr)
{
	struct ib_cm_private_data_compare compare = { .data = { 1, 2 }, .mask = { 0xff, 0xff } };
	struct ib_cm_id *listener = new_id(), *client = new_id();
	struct ib_cm_sidr_req_param req = { &path, fresh_service_id(), 8000, pattern, 216, 15 };
	struct ib_cm_sidr_rep_param rep = { 7, 8, IB_SIDR_NO_QP, pattern, 72, pattern, 136 };
	struct ib_cm_sidr_rep_event_param *got;
	struct ib_cm_event *event;
	uint64_t extensions;

	OK(ib_cm_query_extensions(client->device, &extensions));
	EQUAL(extensions, IB_CM_EXT_LISTEN_MATCH | IB_CM_EXT_ROCE | IB_CM_EXT_PEER_TO_PEER);
	OK(ib_cm_listen_match(listener, req.service_id, 0, &compare));
	FAILS(ib_cm_listen_match(client, req.service_id, 0, NULL), EBUSY);

	OK(ib_cm_send_sidr_req(client, &req));
	event = next(listener, IB_CM_SIDR_REQ_RECEIVED);
	CHECK(event->param.sidr_req_rcvd.listen_id == listener);
	CHECK(event->param.sidr_req_rcvd.port == 1 && event->param.sidr_req_rcvd.pkey == 0xffff);
	OK(ib_cm_send_sidr_rep(event->cm_id, &rep));
	event = next(client, IB_CM_SIDR_REP_RECEIVED);
	got = &event->param.sidr_rep_rcvd;
	CHECK(got->qpn == 7 && got->qkey == 8 && got->status == IB_SIDR_NO_QP && !got->info_len);
	SAME_BYTES(got->info, pattern, 72);
	SAME_BYTES(event->private_data, pattern, 136);

	request(client, req.service_id);
	OK(ib_cm_send_rej(next_request(listener), IB_CM_REJ_NO_QP, pattern, 8, pattern, 148));
	event = next(client, IB_CM_REJ_RECEIVED);
	CHECK(event->param.rej_rcvd.reason == IB_CM_REJ_NO_QP && !event->param.rej_rcvd.ari_length);
	SAME_BYTES(event->param.rej_rcvd.ari, "\1\2\3\4\5\6\7\10\0", 10);
	SAME_BYTES(event->private_data, pattern, 148);
}

TEST(library_peer_to_peer_request_comes_on_its_own_id)
{
	struct ib_cm_id *passive = new_id(), *active = new_id();
	__be64 service_id = fresh_service_id();
	struct ib_cm_rep_param rep = {};
	struct ib_cm_event *event;

	/* The GUIDs are equal, so the later and larger QPN takes the active part. */
	rep.qp_num = send_request(passive, service_id, true);
	send_request(active, service_id, true);
	event = next(passive, IB_CM_REQ_RECEIVED);
	CHECK(event->cm_id == passive && !event->param.req_rcvd.listen_id);
	OK(ib_cm_ack_event(event));

	OK(ib_cm_send_rep(passive, &rep));
	OK(ib_cm_ack_event(next(active, IB_CM_REP_RECEIVED)));
	OK(ib_cm_destroy_id(passive));
	OK(ib_cm_destroy_id(active));
	expect_ids_left(0);
}

static void *destroy(void *id)
{
	OK(ib_cm_destroy_id(id));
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
	OK(ib_cm_destroy_id(event->cm_id));
	destroyer = start_sleeper(destroy, listener);
	drain_wire();
	EQUAL(pthread_tryjoin_np(destroyer, NULL), EBUSY);
	OK(ib_cm_ack_event(event));
	join(destroyer);
}

TEST(library_server_outlives_clients_that_give_up)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id(), *server;
	struct ib_cm_rep_param rep = {};
	int fd = listener->device->fd, mask;
	struct ibv_qp_attr attr;

	request(client, service_id);
	WAIT_UNTIL(has_event(fd));
	OK(ib_cm_destroy_id(client));
	WAIT_UNTIL(!has_event(fd));

	for (int replies = 0; replies <= 1; replies++) {
		client = new_id();
		request(client, service_id);
		server = next_request(listener);
		OK(ib_cm_destroy_id(client));
		attr.qp_state = IBV_QPS_INIT;
		WAIT_UNTIL(ib_cm_init_qp_attr(server, &attr, &mask));
		drain_wire();
		CHECK(!has_event(fd));
		if (replies) {
			FAILS(ib_cm_send_rep(server, &rep), EINVAL);
			OK(ib_cm_ack_event(next(server, IB_CM_REJ_RECEIVED)));
		}
		OK(ib_cm_destroy_id(server));
	}
	OK(ib_cm_destroy_id(listener));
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
			OK(ib_cm_destroy_id(event->cm_id));
		} else {
			EQUAL(event->param.rej_rcvd.reason, IB_CM_REJ_CONSUMER_DEFINED);
			*(atomic_bool *)event->cm_id->context = true;
		}
		OK(ib_cm_ack_event(event));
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
		WAIT_UNTIL(refused);
		OK(ib_cm_destroy_id(id));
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
	OK(ib_cm_destroy_id(listener));
	for (int i = 0; i < THREADS; i++) {
		OK(pthread_cancel(handlers[i]));
		CHECK(join(handlers[i]) == (intptr_t)PTHREAD_CANCELED);
	}
	expect_ids_left(0);
	ib_cm_close_device(device);
}
