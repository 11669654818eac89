// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libibcm in one thread. */

#include <dlfcn.h>
#include <sys/stat.h>

#include "on_rxe.h"

static bool has_original_device;
static typeof(write) *real_write;

static __attribute__((constructor)) void find_write(void)
{
	real_write = dlsym(RTLD_NEXT, "write");
}

/* Stands in for the device of Linux 5.2, which knows no later command. */
ssize_t write(int fd, const void *bytes, size_t size)
{
	const struct ib_ucm_cmd_hdr *header = bytes;

	if (!has_original_device || fd <= STDERR_FILENO ||
	    header->cmd <= IB_USER_CM_CMD_INIT_QP_ATTR)
		return real_write(fd, bytes, size);
	errno = EINVAL;
	return -1;
}

static void next_with_data(struct ib_cm_id *id, enum ib_cm_event_type type, size_t len)
{
	struct ib_cm_event *event = next(id, type);

	expect_true(event->cm_id == id);
	expect_eq(!!event->private_data, !!len);
	expect_bytes(event->private_data ?: pattern, pattern, len);
	must(ib_cm_ack_event(event));
}

static int open_error(void)
{
	return ib_cm_open_device(&context) ? 0 : errno;
}

TEST(library_says_why_it_cannot_open)
{
	char sysfs[] = "/run/tmp/sysfsXXXXXX";

	expect_true(mkdtemp(sysfs));
	must(chdir(sysfs));
	must(setenv("SYSFS_PATH", sysfs, 1));
	must(open_error());

	must(mkdir("class", 0755));
	must(mkdir("class/infiniband_cm", 0755));
	for (char version[] = "3\n"; version[0] <= '6'; version[0]++) {
		write_file("class/infiniband_cm/abi_version", version);
		expect_eq(open_error(), strchr("45", version[0]) ? 0 : EPROTONOSUPPORT);
	}
	write_file("class/infiniband_cm/abi_version", "five\n");
	expect_eq(open_error(), EPROTONOSUPPORT);

	must(unsetenv("SYSFS_PATH"));
	adapter.name[strlen("rxe")] = '\0';
	expect_eq(open_error(), ENODEV);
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
	expect_true(req->listen_id == listener && server != listener);
	expect_true(server->context == &mask && server->device == listener->device);
	expect_true(req->port == 1 && req->remote_ca_guid && !req->alternate_path);
	expect_true(req->remote_qpn == qpn && req->qp_type == IBV_QPT_RC);
	expect_true(req->starting_psn == 11);
	expect_true(req->responder_resources == 4 && req->initiator_depth == 3);
	expect_true(req->local_cm_response_timeout == 21 && req->remote_cm_response_timeout == 22);
	expect_true(req->flow_control && req->retry_count == 5 && req->rnr_retry_count == 6);
	expect_true(!req->srq);
	expect_true(req->primary_path->mtu == IBV_MTU_512 && req->primary_path->sl == 2);
	expect_same(req->primary_path->dgid, path.sgid);
	expect_bytes(event->private_data, pattern, 92);
	must(ib_cm_ack_event(event));

	must(ib_cm_send_mra(server, 23, NULL, 200));
	event = next(client, IB_CM_MRA_RECEIVED);
	expect_eq(event->param.mra_rcvd.service_timeout, 23);
	must(ib_cm_ack_event(event));

	must(ib_cm_send_rep(server, &rep));
	event = next(client, IB_CM_REP_RECEIVED);
	got = &event->param.rep_rcvd;
	expect_true(got->remote_qpn == rep.qp_num && got->starting_psn == 22);
	expect_true(got->remote_ca_guid);
	expect_true(got->responder_resources == 1 && got->initiator_depth == 2);
	expect_true(got->failover_accepted == 1 && got->rnr_retry_count == 4);
	expect_true(got->srq && !got->flow_control && got->target_ack_delay == 15);
	must(ib_cm_ack_event(event));

	must(ib_cm_init_qp_attr(client, &attr, &mask));
	expect_eq(mask, 0x129181);
	expect_true(attr.dest_qp_num == rep.qp_num && attr.rq_psn == 11);
	expect_true(attr.path_mtu == IBV_MTU_512);
	expect_true(attr.ah_attr.is_global && attr.ah_attr.sl == 2 && attr.max_dest_rd_atomic == 1);
	expect_same(attr.ah_attr.grh.dgid, path.dgid);
	must(ib_cm_attr_id(client, &ours));
	must(ib_cm_attr_id(server, &theirs));
	expect_true(ours.service_id == service_id && ours.service_mask == ALL_ONES);
	expect_true(ours.local_id == theirs.remote_id && ours.remote_id == theirs.local_id);

	must(ib_cm_send_rtu(client, pattern, 224));
	next_with_data(server, IB_CM_RTU_RECEIVED, 224);
	expect_errno(ib_cm_notify(server, IBV_EVENT_COMM_EST), EISCONN);
	expect_errno(ib_cm_send_lap(client, &path, NULL, 0), EOPNOTSUPP);
	expect_errno(ib_cm_send_apr(server, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), EINVAL);
	must(ib_cm_send_dreq(client, pattern, 220));
	next_with_data(server, IB_CM_DREQ_RECEIVED, 220);
	must(ib_cm_send_drep(server, pattern, 224));
	next_with_data(client, IB_CM_DREP_RECEIVED, 224);
	next_with_data(client, IB_CM_TIMEWAIT_EXIT, 0);

	must(ib_cm_destroy_id(listener));
	must(ib_cm_destroy_id(server));
	must(ib_cm_destroy_id(client));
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

	must(ib_cm_query_extensions(client->device, &extensions));
	expect_eq(extensions, 0xff);
	must(ib_cm_listen_match(listener, req.service_id, 0, &compare));
	expect_errno(ib_cm_listen_match(client, req.service_id, 0, NULL), EBUSY);

	must(ib_cm_send_sidr_req(client, &req));
	event = next(listener, IB_CM_SIDR_REQ_RECEIVED);
	expect_true(event->param.sidr_req_rcvd.listen_id == listener);
	expect_true(event->param.sidr_req_rcvd.port == 1);
	expect_true(event->param.sidr_req_rcvd.pkey == 0xffff);
	must(ib_cm_send_sidr_rep(event->cm_id, &rep));
	event = next(client, IB_CM_SIDR_REP_RECEIVED);
	got = &event->param.sidr_rep_rcvd;
	expect_true(got->qpn == 7 && got->qkey == 8 && got->status == IB_SIDR_NO_QP);
	expect_eq(got->info_len, 72);
	expect_bytes(got->info, pattern, 72);
	expect_bytes(event->private_data, pattern, 136);

	request(client, req.service_id);
	must(ib_cm_send_rej(next_request(listener), IB_CM_REJ_NO_QP, pattern, 8, pattern, 148));
	event = next(client, IB_CM_REJ_RECEIVED);
	expect_true(event->param.rej_rcvd.reason == IB_CM_REJ_NO_QP);
	expect_eq(event->param.rej_rcvd.ari_length, 8);
	expect_bytes(event->param.rej_rcvd.ari, "\1\2\3\4\5\6\7\10\0", 10);
	expect_bytes(event->private_data, pattern, 148);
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
	expect_true(event->cm_id == passive && !event->param.req_rcvd.listen_id);
	must(ib_cm_ack_event(event));

	must(ib_cm_send_rep(passive, &rep));
	must(ib_cm_ack_event(next(active, IB_CM_REP_RECEIVED)));
	must(ib_cm_destroy_id(passive));
	must(ib_cm_destroy_id(active));
	expect_ids_left(0);
}

TEST(library_server_outlives_clients_that_give_up)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id(), *server;
	struct ib_cm_rep_param rep = {};
	int fd = listener->device->fd, mask;
	struct ibv_qp_attr attr;

	request(client, service_id);
	wait_until(has_event(fd));
	must(ib_cm_destroy_id(client));
	wait_until(!has_event(fd));

	for (int replies = 0; replies <= 1; replies++) {
		client = new_id();
		request(client, service_id);
		server = next_request(listener);
		must(ib_cm_destroy_id(client));
		attr.qp_state = IBV_QPS_INIT;
		wait_until(ib_cm_init_qp_attr(server, &attr, &mask));
		drain_wire();
		expect_true(!has_event(fd));
		if (replies) {
			expect_errno(ib_cm_send_rep(server, &rep), ECONNRESET);
			must(ib_cm_ack_event(next(server, IB_CM_REJ_RECEIVED)));
		}
		must(ib_cm_destroy_id(server));
	}
	must(ib_cm_destroy_id(listener));
}

TEST(library_server_with_a_context_hears_at_once)
{
	__be64 service_id = fresh_service_id();
	struct ib_cm_id *listener = new_listener(service_id), *client = new_id(), *server;

	request(client, service_id);
	server = next_request(listener);
	must(ib_cm_set_context(server, &client));
	must(ib_cm_destroy_id(client));
	expect_true(next(server, IB_CM_REJ_RECEIVED)->cm_id->context == &client);
}

TEST(library_sets_a_backlog)
{
	struct ib_cm_id *listener = new_id(), *client = new_id();
	struct ib_cm_sidr_req_param req;

	must(ib_cm_init_sidr_req_param(&req, &path, fresh_service_id()));
	must(ib_cm_set_backlog(listener, 1));
	must(ib_cm_listen(listener, req.service_id, 0));
	must(ib_cm_send_sidr_req(new_id(), &req));
	wait_until(has_event(listener->device->fd));
	must(ib_cm_send_sidr_req(client, &req));
	expect_eq(next(client, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.status,
		  IB_SIDR_REJECT);
}

TEST(library_defaults_are_those_of_the_manual)
{
	struct ib_cm_event rej = { .event = IB_CM_REJ_RECEIVED };
	struct ib_cm_req_param req, other;
	struct ib_cm_rep_param rep;

	memset(&req, POISON, sizeof(req));
	must(ib_cm_init_req_param(&req, NULL, &path, 7));
	expect_true(req.primary_path == &path && !req.alternate_path && req.service_id == 7);
	expect_true(req.remote_cm_response_timeout == 20 && req.local_cm_response_timeout == 20);
	expect_true(req.max_cm_retries == 15 && req.retry_count == 7 && req.rnr_retry_count == 7);
	expect_true(req.qp_type == IBV_QPT_RC && !req.private_data && !req.peer_to_peer);
	do {
		must(ib_cm_init_req_param(&other, NULL, &path, 7));
		expect_true(other.starting_psn <= 0xffffff);
	} while (other.starting_psn == req.starting_psn);
	expect_errno(ib_cm_init_req_param(&req, NULL, NULL, 7), EINVAL);
	expect_errno(ib_cm_init_rep_param(&rep, NULL, &rej), EINVAL);
}

#define expect_text(got, wanted) expect_bytes(got, wanted, sizeof(wanted))

TEST(library_names_every_number)
{
	for (int number = -1; number < 40; number++) {
		expect_eq(!!strcmp(ib_cm_event_str(number), "unknown"),
			  number >= 0 && number <= 17);
		expect_eq(!!strcmp(ib_cm_rej_reason_str(number), "unknown"),
			  number >= 1 && number <= 33);
		expect_eq(!!strcmp(ib_cm_apr_status_str(number), "unknown"),
			  number >= 0 && number <= 13);
		expect_eq(!!strcmp(ib_cm_sidr_status_str(number), "unknown"),
			  number >= 0 && number <= 5);
	}
	expect_text(ib_cm_event_str(IB_CM_TIMEWAIT_EXIT), "IB_CM_TIMEWAIT_EXIT");
	expect_text(ib_cm_rej_reason_str(10), "stale connection");
	expect_text(ib_cm_apr_status_str(13), "invalid SL");
	expect_text(ib_cm_sidr_status_str(3), "no QP available");
}

TEST(library_works_on_the_original_device)
{
	struct ib_cm_id *client;

	has_original_device = true;
	client = new_id();
	request(client, fresh_service_id());
	must(ib_cm_ack_event(next(client, IB_CM_REJ_RECEIVED)));
	expect_errno(ib_cm_set_backlog(client, 1), EOPNOTSUPP);
	expect_errno(ib_cm_migrate_id(client, new_id()->device), EOPNOTSUPP);
	expect_errno(ib_cm_shutdown_device(client->device), EOPNOTSUPP);
	ib_cm_close_device(client->device);
	expect_ids_left(1);
}
