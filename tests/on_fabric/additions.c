// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What stock does not have at all, with each message lost once. */

#include <rdma/ib_cm_ext.h>

#include "../fabric/scenarios/scenarios.h"

static void a_lap_and_its_apr_are_lost(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));
	struct sa_path_rec path = scene_path(A2, B2);

	scene_set_parameter("fast_retry", "1");
	drop_next(A1, MSG_LAP, 1);
	drop_next(B1, MSG_APR, 1);
	must(ib_send_cm_lap(c->active->id, &path, NULL, 0));
	expect_packet(A1, MSG_LAP);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0));
	expect_event(c->active, IB_CM_APR_RECEIVED);
	expect_true(repeats_of(expect_packet(B1, MSG_APR)));
	migrate(c, A2, B2);
	disconnect(c, c->active);
}

/*
 * LAP 1 ->    delayed, and given up
 * LAP 2 ->
 *       <- APR 2    lost
 *       -> LAP 1
 * LAP 2 ->    gets APR 2 again, before and after APR 1
 */
static void a_lap_is_overtaken(struct kunit *test)
{
	struct connection *c = establish(client_of(A1, B1), listener_on(B1));
	struct fabric_packet *first = forge_lap(c, A2, B1), *second = forge_lap(c, A2, B2);
	struct fabric_packet *apr;

	second->hdr.tid = cpu_to_be64(be64_to_cpu(first->hdr.tid) + 1);
	hold(B1, MSG_APR);
	deliver(second);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_SUCCESS, NULL, 0, DATA("second")));
	apr = expect_packet(B1, MSG_APR);

	deliver(first);
	expect_event(c->passive, IB_CM_LAP_RECEIVED);
	deliver(second);
	expect_repeats(apr, 1);
	must(ib_send_cm_apr(c->passive->id, IB_CM_APR_REJECT, NULL, 0, DATA("first")));
	expect_true(expect_packet(B1, MSG_APR)->hdr.tid == first->hdr.tid);
	deliver(second);
	expect_repeats(apr, 2);
}

static void both_reqs_of_two_peers_are_lost(struct kunit *test)
{
	struct end *smaller = client_of(A1, B1), *larger = client_of(B1, A1);

	scene_set_parameter("fast_retry", "1");
	smaller->req.max_cm_retries = 15;
	larger->req.max_cm_retries = 15;
	drop_next(A1, MSG_REQ, 1);
	drop_next(B1, MSG_REQ, 1);
	must(ib_send_cm_req_peer_to_peer(smaller->id, &smaller->req));
	must(ib_send_cm_req_peer_to_peer(larger->id, &larger->req));
	expect_event(smaller, IB_CM_REQ_RECEIVED);
	must(send_rep(smaller));
	expect_event(larger, IB_CM_REP_RECEIVED);
	must(ib_send_cm_rtu(larger->id, NULL, 0));
	expect_event(smaller, IB_CM_RTU_RECEIVED);
	scene_allow_leftovers();
}

static void a_resent_req_finds_its_listener_by_mask_and_data(struct kunit *test)
{
	struct ib_cm_private_data_compare compare = { .data = "a", .mask = { 0xff } };
	struct end *other = new_end(B1), *listener = new_end(B1), *client = client_of(A1, B1);
	__be64 service = client->req.service_id, mask = ~cpu_to_be64(0xff);

	must(ib_cm_listen_match(other->id, service, 0, &compare));
	compare.data[0] = 'b';
	must(ib_cm_listen_match(listener->id, service & mask, mask, &compare));

	scene_set_parameter("fast_retry", "1");
	drop_next(A1, MSG_REQ, 1);
	client->req.private_data = "b";
	client->req.private_data_len = 1;
	establish(client, listener);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_lap_and_its_apr_are_lost),
	KUNIT_CASE(a_lap_is_overtaken),
	KUNIT_CASE(both_reqs_of_two_peers_are_lost),
	KUNIT_CASE(a_resent_req_finds_its_listener_by_mask_and_data),
	{}
};

SCENE_SUITE(additions, cases);
