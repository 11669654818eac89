// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listens: exact, assigned, shared, masked and compared. */
#include "timeline.h"

#define OTHER_SERVICE cpu_to_be64(0x3000000000000100ULL)

static void without_a_listener_the_peer_is_told(struct kunit *test)
{
	primary_path = make_path(CLIENT_HOST, THIRD_HOST, 1);
	reach(CM_REQ_SENT);
	DELIVER(REQ);
	DELIVER(REJ);
	FIELD(REJ_LOCAL_COMM_ID, 0);
	EVENT(client, REJ_RECEIVED);
	EQ(seen.event.param.rej_rcvd.reason, IB_CM_REJ_INVALID_SERVICE_ID);

	OK(ib_send_cm_sidr_req(client.id, &sidr_req_param));
	DELIVER(SIDR_REQ);
	DELIVER(SIDR_REP);
	EVENT(client, SIDR_REP_RECEIVED);
	EQ(seen.event.param.sidr_rep_rcvd.status, IB_SIDR_UNSUPPORTED);
	REFUSALS(THIRD_HOST, NO_LISTENER, 2);
}

static void a_service_id_is_taken_on_one_device_only(struct kunit *test)
{
	create(&server, SERVER_HOST);
	EQ(ib_cm_listen(server.id, SERVICE), -EBUSY);
	OK(ib_cm_listen(third.id, SERVICE));
	destroy(&listener);
	OK(ib_cm_listen(server.id, SERVICE));
}

static void service_ids_are_assigned(struct kunit *test)
{
	EQ(ib_cm_listen(client.id, IB_CM_ASSIGN_SERVICE_ID | cpu_to_be64(5)), -EINVAL);
	OK(ib_cm_listen(client.id, IB_CM_ASSIGN_SERVICE_ID));
	OK(ib_cm_listen(third.id, IB_CM_ASSIGN_SERVICE_ID));
	EQ(client.id->service_id & IB_SERVICE_ID_AGN_MASK, IB_CM_ASSIGN_SERVICE_ID);
	EQ(be64_to_cpu(third.id->service_id), be64_to_cpu(client.id->service_id) + 1);
}

static void a_shared_listener_lasts_until_its_last_user(struct kunit *test)
{
	struct ib_device *device = sim.hosts[SERVER_HOST];
	struct ib_cm_id *shared;

	EQ(PTR_ERR(ib_cm_insert_listen(device, record_event, SERVICE)), -EINVAL);
	shared = ib_cm_insert_listen(device, record_event, OTHER_SERVICE);
	TRUE(!IS_ERR(shared));
	TRUE(ib_cm_insert_listen(device, record_event, OTHER_SERVICE) == shared);
	EQ(PTR_ERR(ib_cm_insert_listen(device, NULL, OTHER_SERVICE)), -EINVAL);

	ib_destroy_cm_id(shared);
	req_param.service_id = OTHER_SERVICE;
	reach(CM_REQ_RCVD);
	ib_destroy_cm_id(shared);
	/* The child outlives it. */
	OK(ib_send_cm_rep(server.id, &rep_param));
	DELIVER(REP);
	EVENT(client, REP_RECEIVED);
}

static void requests_queued_at_a_destroyed_listener_are_rejected(struct kunit *test)
{
	reach(CM_REQ_SENT);
	SENT(REQ);
	sim_receive(&packet);
	destroy(&listener);
	DELIVER(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_CONSUMER_DEFINED);
	TRUE(!server.id);
}

static int listen_for(struct end *end, const char *prefix, __be64 service_mask)
{
	struct ib_cm_private_data_compare compare = {};

	memcpy(compare.data, prefix, strlen(prefix));
	memset(compare.mask, U8_MAX, strlen(prefix));
	return ib_cm_listen_match(end->id, OTHER_SERVICE, service_mask, &compare);
}

static void private_data_picks_the_listener(struct kunit *test)
{
	destroy(&listener);
	destroy(&third);
	create(&listener, SERVER_HOST);
	create(&third, SERVER_HOST);
	listener.children = &servers[0];
	third.children = &servers[1];
	OK(listen_for(&listener, "disk", 0));
	EQ(listen_for(&third, "di", ~cpu_to_be64(0xff)), -EBUSY);
	EQ(ib_cm_listen(third.id, OTHER_SERVICE), -EBUSY);
	OK(listen_for(&third, "net", ~cpu_to_be64(0xff)));
	EQ(listen_for(&third, "net", ~cpu_to_be64(0xff)), -EINVAL);

	sidr_req_param.service_id = OTHER_SERVICE | cpu_to_be64(9);
	sidr_req_param.private_data = "network";
	sidr_req_param.private_data_len = 8;
	OK(ib_send_cm_sidr_req(client.id, &sidr_req_param));
	DELIVER(SIDR_REQ);
	EVENT(servers[1], SIDR_REQ_RECEIVED);
	TRUE(seen.event.param.sidr_req_rcvd.listen_id == third.id);
	EQ(servers[1].id->service_id, sidr_req_param.service_id);
	destroy(&servers[1]);
	DELIVER(SIDR_REP);

	req_param.service_id = OTHER_SERVICE;
	req_param.private_data = "dis";
	req_param.private_data_len = 4;
	OK(ib_send_cm_req(client.id, &req_param));
	DELIVER(REQ);
	DELIVER(REJ);
	FIELD(REJ_REASON, IB_CM_REJ_INVALID_SERVICE_ID);
	req_param.private_data = "disk";
	OK(ib_send_cm_req(client.id, &req_param));
	DELIVER(REQ);
	EVENT(servers[0], REQ_RECEIVED);
	TRUE(seen.event.param.req_rcvd.listen_id == listener.id);
}

static struct kunit_case listen_cases[] = {
	KUNIT_CASE(without_a_listener_the_peer_is_told),
	KUNIT_CASE(a_service_id_is_taken_on_one_device_only),
	KUNIT_CASE(service_ids_are_assigned),
	KUNIT_CASE(a_shared_listener_lasts_until_its_last_user),
	KUNIT_CASE(requests_queued_at_a_destroyed_listener_are_rejected),
	KUNIT_CASE(private_data_picks_the_listener),
	{}
};

TIMELINE_SUITE("cm_listen", listen_cases);
