// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listens: exact, assigned, shared, masked and compared. */
#include "fake_clock.h"

SUITE(listen, with_defaults);

TEST(a_service_id_is_taken_on_one_device_only)
{
	struct end *first = listener_on(B1), *second = new_end(B1);

	expect_call(ib_cm_listen(second->id, first->id->service_id), -EBUSY);
	listener_on(A1);
	destroy(first);
	must(ib_cm_listen(second->id, cpu_to_be64(TEST_SERVICE)));
}

TEST(service_ids_are_assigned)
{
	struct ib_cm_id *first = new_end(A1)->id, *second = new_end(B1)->id;

	expect_call(ib_cm_listen(first, IB_CM_ASSIGN_SERVICE_ID | cpu_to_be64(5)), -EINVAL);
	must(ib_cm_listen(first, IB_CM_ASSIGN_SERVICE_ID));
	must(ib_cm_listen(second, IB_CM_ASSIGN_SERVICE_ID));
	expect_eq(first->service_id & IB_SERVICE_ID_AGN_MASK, IB_CM_ASSIGN_SERVICE_ID);
	expect_eq(be64_to_cpu(second->service_id), be64_to_cpu(first->service_id) + 1);
}

TEST(a_shared_listener_lasts_until_its_last_user)
{
	struct end *listener = listener_on(B1);
	ib_cm_handler handler = listener->id->cm_handler;
	__be64 service = listener->id->service_id;
	struct ib_cm_id *shared;
	struct connection *c;

	expect_eq(PTR_ERR(ib_cm_insert_listen(B1->device, handler, service)), -EINVAL);
	destroy(listener);
	shared = ib_cm_insert_listen(B1->device, handler, service);
	must(PTR_ERR_OR_ZERO(shared));
	expect_true(ib_cm_insert_listen(B1->device, handler, service) == shared);
	expect_eq(PTR_ERR(ib_cm_insert_listen(B1->device, NULL, service)), -EINVAL);

	ib_destroy_cm_id(shared);
	shared->context = new_end(B1);
	c = request(client_of(A1, B1), shared->context);
	ib_destroy_cm_id(shared);
	/* The child outlives it. */
	complete_handshake(c);
}

TEST(requests_queued_at_a_destroyed_listener_are_rejected)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);

	deliver_only(intercept(client));
	destroy(listener);
	expect_packet(B1, MSG_REJ);
	expect_rejected(client, IB_CM_REJ_CONSUMER_DEFINED);
}

static int listen_for(struct end *end, const char *prefix, u64 service_mask)
{
	struct ib_cm_private_data_compare compare = {};

	memcpy(compare.data, prefix, strlen(prefix));
	memset(compare.mask, U8_MAX, strlen(prefix));
	return ib_cm_listen_match(end->id, end->req.service_id, cpu_to_be64(service_mask),
				  &compare);
}

TEST(private_data_picks_the_listener)
{
	struct end *disks = new_end(B1), *nets = new_end(B1), *client = client_of(A1, B1);
	struct connection *c;

	must(listen_for(disks, "disk", 0));
	expect_call(listen_for(nets, "di", ~0xffULL), -EBUSY);
	expect_call(ib_cm_listen(nets->id, nets->req.service_id), -EBUSY);
	must(listen_for(nets, "net", ~0xffULL));
	expect_call(listen_for(nets, "net", ~0xffULL), -EINVAL);

	client->sidr_req.service_id ^= cpu_to_be64(9);
	client->sidr_req.private_data = "network";
	client->sidr_req.private_data_len = 8;
	c = reach_from(client, nets, CM_SIDR_REQ_RCVD);
	expect_true(c->request->param.sidr_req_rcvd.listen_id == nets->id);
	expect_eq(c->passive->id->service_id, client->sidr_req.service_id);

	client = client_of(A1, B1);
	client->req.private_data = "dis";
	client->req.private_data_len = 4;
	ask(client);
	expect_packet(B1, MSG_REJ);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);
	client->req.private_data = "disk";
	expect_true(request(client, disks)->request->param.req_rcvd.listen_id == disks->id);
}
