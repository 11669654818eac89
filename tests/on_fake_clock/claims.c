// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Users who name a QPN that is not theirs. The fake world's QPs are root's. */
#include "exchange/rivals.h"
#include "fake_clock.h"

SUITE(claims, with_leftovers);

#define QPN	0x4711
#define ALICE	KUIDT_INIT(1000)
#define BOB	KUIDT_INIT(1001)

static struct end *naming_qpn(struct fabric_port *from, struct fabric_port *to)
{
	struct end *client = client_of(from, to);

	client->req.qp_num = QPN;
	return client;
}

static int send_req_as(kuid_t user, struct end *end)
{
	return ib_send_cm_req_for_user(end->id, &end->req, false, user);
}

static int send_rep_as(kuid_t user, struct end *end)
{
	end->rep.qp_num = QPN;
	return ib_send_cm_rep_for_user(end->id, &end->rep, user);
}

static struct connection *settled(struct connection *c, enum cm_state done, enum cm_state state)
{
	c->reached |= BIT(done);
	advance(c, state);
	skip_the_rest();
	return c;
}

/* A connection between A1 and B1, in which the end on A1 names QPN */
static struct connection *asking_as(kuid_t user, enum cm_state state)
{
	struct connection *c = connection_between(naming_qpn(A1, B1), listener_on(B1));

	must(send_req_as(user, c->active));
	return settled(c, CM_REQ_SENT, state);
}

static struct connection *answering_as(kuid_t user, enum cm_state state)
{
	struct connection *c = request(client_of(B1, A1), listener_on(A1));

	must(send_rep_as(user, c->passive));
	return settled(c, CM_REP_SENT, state);
}

static const struct stage {
	enum cm_state state;
	bool answering;
} stages[] = {
	{ CM_REQ_RCVD }, { CM_MRA_REQ_RCVD }, { CM_REP_RCVD }, { CM_MRA_REP_SENT },
	{ CM_ESTABLISHED }, { CM_LAP_RCVD }, { CM_DREQ_RCVD },
	{ CM_REP_RCVD, true }, { CM_MRA_REP_RCVD, true }, { CM_ESTABLISHED, true },
	{ CM_LAP_RCVD, true }, { CM_DREQ_RCVD, true },
};

static void name_stage(const struct stage *stage, char *name)
{
	snprintf(name, KUNIT_PARAM_DESC_SIZE, "%s, %s", stage->answering ? "passive" : "active",
		 cm_state_names[stage->state]);
}

KUNIT_ARRAY_PARAM(stages, stages, name_stage);

/* Returns a listener on B1. */
static struct end *reach_stage_as(kuid_t user, const struct stage *stage)
{
	if (!stage->answering)
		return asking_as(user, stage->state)->listener;
	answering_as(user, stage->state);
	return listener_on(B1);
}

static void expect_bob_refused(void)
{
	struct end *listener = new_end(A1), *client = client_of(C1, A1), *server;

	client->req.service_id = cpu_to_be64(TEST_SERVICE + 1);
	must(ib_cm_listen(listener->id, client->req.service_id));
	server = request(client, listener)->passive;

	expect_call(send_req_as(BOB, naming_qpn(A2, B1)), -EADDRINUSE);
	expect_call(send_rep_as(BOB, server), -EADDRINUSE);
	expect_quiet();
	must(ib_send_cm_rep_for_user(server->id, &(struct ib_cm_rep_param){ QPN + 1 }, BOB));
}

TEST_EACH(another_users_qpn_is_refused, stages_gen_params)
{
	reach_stage_as(ALICE, test->param_value);
	expect_bob_refused();
}

/* No user has named a QPN on the device before Bob. */
TEST_EACH(a_kernel_consumers_qpn_is_refused, stages_gen_params)
{
	reach_stage_as(INVALID_UID, test->param_value);
	expect_bob_refused();
}

TEST(a_later_kernel_consumers_qpn_is_refused)
{
	destroy(asking_as(ALICE, CM_REQ_RCVD)->active);
	must(send_req(naming_qpn(A1, B1)));
	skip_the_rest();
	expect_bob_refused();
}

TEST(a_qpn_is_free_elsewhere_to_its_user_and_afterwards)
{
	struct connection *c = asking_as(ALICE, CM_ESTABLISHED);
	struct end *again = naming_qpn(A1, C1);

	must(send_req_as(BOB, naming_qpn(C1, A1)));
	must(send_req_as(ALICE, again));
	expect_rejected(again, IB_CM_REJ_INVALID_SERVICE_ID);
	disconnect(c, c->passive);
	must(send_req_as(BOB, naming_qpn(A1, B1)));
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(a_req_that_cannot_leave_keeps_no_qpn)
{
	struct end *client = naming_qpn(A1, B1);

	set_parameter("max_port_sends", 0);
	expect_call(send_req_as(ALICE, client), -ENOMEM);
	set_parameter("max_port_sends", 100);
	must(send_req_as(BOB, naming_qpn(A1, B1)));
}

TEST(nobody_gets_in_while_the_owner_makes_ready)
{
	struct cm_claim owners = { QPN, INVALID_UID, INVALID_UID };
	struct end *squatter = naming_qpn(A1, B1);
	int ret;

	must(cm_settle_rivals(to_cm_id(squatter->id)->dev, &owners));
	ret = send_req_as(ALICE, squatter);
	cm_claim_unreserve(&owners);
	expect_call(ret, -EADDRINUSE);
	must(send_req_as(ALICE, squatter));
}

static void expect_to_connect_as(kuid_t user, struct end *listener)
{
	struct end *owner = naming_qpn(A1, B1);

	must(send_req_as(user, owner));
	must(send_rep(expect_event(listener, IB_CM_REQ_RECEIVED)->end));
	expect_event(owner, IB_CM_REP_RECEIVED);
	expect_counter(A1, "cm_endings/displaced", 1);
	expect_counter(B1, "cm_rejects/stale_qpn", 0);
}

TEST_EACH(a_kernel_consumer_displaces_a_user, stages_gen_params)
{
	expect_to_connect_as(INVALID_UID, reach_stage_as(ALICE, test->param_value));
}

TEST_EACH(the_qps_owner_displaces_a_user, stages_gen_params)
{
	struct end *listener = reach_stage_as(ALICE, test->param_value);

	fake.users_qpn = QPN;
	expect_to_connect_as(GLOBAL_ROOT_UID, listener);
}

TEST(a_rep_displaces_too)
{
	struct connection *alice = asking_as(ALICE, CM_ESTABLISHED);
	struct connection *c = request(client_of(B1, A1), listener_on(A1));

	must(send_rep_as(INVALID_UID, c->passive));
	expect_event(c->active, IB_CM_REP_RECEIVED);
	expect_event(alice->active, IB_CM_DREQ_RECEIVED);
	expect_event(alice->passive, IB_CM_DREQ_RECEIVED);
}

TEST(an_owner_is_displaced_only_once_it_has_given_its_qp_up)
{
	struct connection *c;

	fake.users_qpn = QPN;
	c = asking_as(GLOBAL_ROOT_UID, CM_ESTABLISHED);
	must(send_req(naming_qpn(A1, C1)));
	expect_state(c->active, CM_ESTABLISHED);

	fake.users_qpn = 0;
	must(send_req(naming_qpn(A1, C1)));
	expect_event(c->active, IB_CM_DREQ_RECEIVED);
}

TEST(the_owner_keeps_its_qpn_while_the_peer_lets_go)
{
	struct connection *alice = asking_as(ALICE, CM_ESTABLISHED);
	struct end *owner = naming_qpn(A1, B1);

	drop_next(A1, MSG_DREQ, 1);
	must(send_req(owner));
	expect_counter(A1, "cm_drops/stale_unconfirmed", 1);
	expect_call(send_req_as(ALICE, naming_qpn(A1, B1)), -EADDRINUSE);
	expect_event_within(alice->listener, IB_CM_REQ_RECEIVED, REQ_MS);
	expect_true(!has_event(owner));
}

TEST(a_rep_that_is_never_answered_costs_the_owner_one_try)
{
	struct connection *alice = answering_as(ALICE, CM_REP_RCVD);
	struct end *listener = listener_on(B1), *owner = naming_qpn(A1, B1);

	expect_event_within(alice->passive, IB_CM_REP_ERROR, FOREVER_MS);
	must(send_req(owner));
	expect_rejected(owner, IB_CM_REJ_STALE_CONN);
	must(send_req(naming_qpn(A1, B1)));
	expect_event(listener, IB_CM_REQ_RECEIVED);
}

TEST(a_latecomer_does_not_take_a_waiting_peer_to_peer_request)
{
	struct end *first = client_of(A1, B1), *late = client_of(A1, B1), *peer = client_of(B1, A1);

	hold(A1, MSG_REQ);
	must(ib_send_cm_req_peer_to_peer(first->id, &first->req));
	must(ib_send_cm_req_peer_to_peer(late->id, &late->req));
	must(ib_send_cm_req_peer_to_peer(peer->id, &peer->req));
	expect_event(first, IB_CM_REQ_RECEIVED);
	expect_true(!has_event(late));
}
