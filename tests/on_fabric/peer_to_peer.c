// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two crossing REQs make one connection. B's GUID is larger than A's. */

#include <rdma/ib_cm_ext.h>

#include "scenarios.h"

static struct fabric_packet *ask(struct end *end)
{
	must(ib_send_cm_req_peer_to_peer(end->id, &end->req));
	return expect_packet(end->port, MSG_REQ);
}

/* The loser has been sent the winner's REQ. */
static struct connection *finish(struct end *winner, struct end *loser)
{
	struct connection *c = scene_alloc(sizeof(*c));
	struct event *event = expect_event(loser, IB_CM_REQ_RECEIVED);

	expect_true(event->end == loser);
	expect_true(!event->param.req_rcvd.listen_id);
	expect_eq(event->param.req_rcvd.remote_qpn, winner->req.qp_num);
	c->active = winner;
	c->passive = loser;
	complete_handshake(c);
	expect_eq(qp_setup(winner, IB_QPS_RTR)->attr.dest_qp_num, loser->rep.qp_num);
	expect_eq(qp_setup(loser, IB_QPS_RTR)->attr.dest_qp_num, winner->req.qp_num);
	return c;
}

static void the_larger_guid_stays_active(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_a, *from_b;
	struct connection *c;

	a->req.qp_num = 0xffffff;
	hold(NULL, MSG_REQ);
	from_a = ask(a);
	from_b = ask(b);
	deliver(from_a);
	expect_counter(B1, "cm_drops/crossed", 1);
	deliver(from_b);
	c = finish(b, a);
	expect_true(c->rep->hdr.tid == from_b->hdr.tid);
	disconnect(c, a);
}

static void the_losers_req_may_come_late(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_a;
	struct connection *c;

	hold(A1, MSG_REQ);
	from_a = ask(a);
	ask(b);
	wait_until(a->id->state == IB_CM_REQ_RCVD);
	deliver(from_a);
	expect_counter(B1, "cm_drops/crossed", 1);
	c = finish(b, a);
	deliver(from_a);
	expect_quiet();
	disconnect(c, b);
}

static void a_listener_keeps_its_requests(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct end *listener = listener_on(A1);

	hold(A1, MSG_REQ);
	ask(a);
	ask(b);
	expect_event(listener, IB_CM_REQ_RECEIVED);
	expect_true(a->id->state == IB_CM_REQ_SENT);
}

static void a_peer_that_is_not_ready_is_asked_again(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_b = ask(b);

	expect_rej(A1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_counter(B1, "cm_drops/peer_not_ready", 1);
	ask(a);
	expect_counter(B1, "cm_drops/crossed", 1);
	deliver(from_b);
	finish(b, a);
}

static void a_late_rej_does_not_end_the_connection(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *rej;

	hold(B1, MSG_REJ);
	ask(a);
	rej = expect_rej(B1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	ask(b);
	wait_until(a->id->state == IB_CM_REQ_RCVD);
	deliver(rej);
	finish(b, a);
}

static void equal_guids_compare_qpns(struct kunit *test)
{
	struct end *larger = client_of(A1, A2), *smaller = client_of(A2, A1);
	struct fabric_packet *first, *second;

	larger->req.qp_num = 0x10000;
	hold(NULL, MSG_REQ);
	first = ask(smaller);
	second = ask(larger);
	deliver(first);
	deliver(second);
	finish(larger, smaller);
}

static void a_qp_is_not_connected_to_itself(struct kunit *test)
{
	struct end *end = client_of(A1, A1), *twin = client_of(A1, A1);
	struct fabric_packet *req;

	twin->req.qp_num = end->req.qp_num;
	hold(NULL, MSG_REQ);
	req = ask(end);
	ask(twin);
	deliver(req);
	expect_packet(A1, MSG_REJ);
	expect_counter(A1, "cm_rejects/self_connection", 1);
	expect_rejected(end, IB_CM_REJ_INVALID_COMM_INSTANCE);
}

static void only_the_intended_peer_crosses(struct kunit *test)
{
	struct end *a = client_of(A1, B1), *stranger = client_of(C1, A1);

	hold(A1, MSG_REQ);
	ask(a);
	must(send_req(stranger));
	expect_packet(C1, MSG_REQ);
	expect_rej(A1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_rejected(stranger, IB_CM_REJ_INVALID_SERVICE_ID);
	expect_eq(a->id->state, IB_CM_REQ_SENT);
}

static void peers_meet_across_the_router(struct kunit *test)
{
	struct end *a = client_in(FABRIC_BLUE, A1, D1), *d = client_in(FABRIC_BLUE, D1, A1);
	struct connection *c;

	hold(A1, MSG_REQ);
	ask(a);
	ask(d);
	c = finish(d, a);
	expect_eq(c->rep->dlid, FABRIC_ROUTER_LID(1));
	expect_eq(c->rep->pkey, FABRIC_BLUE);
}

static void a_peer_that_never_asks_is_given_up(struct kunit *test)
{
	struct end *a = client_of(A1, B1);

	hurry(a);
	ask(a);
	expect_event(a, IB_CM_REQ_ERROR);
	scene_allow_leftovers();
}

/* A pair's number says who begins and which of its messages are lost once. */
enum { LOSE_REQ_OF_A, LOSE_REQ_OF_B, LOSE_REP, LOSE_RTU, B_BEGINS, CHOICES };
#define PAIRS BIT(CHOICES)

struct losses {
	struct fabric_port *a;
	unsigned long pending[PAIRS];
};

static void lose(void *context, struct fabric_port *from,
		 struct fabric_packet *packet, struct fabric_verdict *verdict)
{
	struct losses *losses = context;
	enum field data;
	int choice;

	if (message_of(packet) == MSG_REQ) {
		choice = from == losses->a ? LOSE_REQ_OF_A : LOSE_REQ_OF_B;
		data = REQ_DATA;
	} else if (message_of(packet) == MSG_REP) {
		choice = LOSE_REP;
		data = REP_DATA;
	} else if (message_of(packet) == MSG_RTU) {
		choice = LOSE_RTU;
		data = RTU_DATA;
	} else {
		return;
	}
	if (test_and_clear_bit(choice, &losses->pending[*(u8 *)field_at(packet, data)]))
		verdict->copies = 0;
}

static int go_on(struct end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED)
		return send_rep(end);
	if (event->event == IB_CM_REP_RECEIVED)
		return ib_send_cm_rtu(end->id, end->context, 1);
	return 0;
}

static struct end *start_peer(struct fabric_port *from, struct fabric_port *to, u8 pair)
{
	struct end *end = client_of(from, to);
	u8 *number = scene_alloc(1);

	*number = pair;
	end->context = number;
	end->hook = go_on;
	end->path.packet_life_time = 1;
	end->req.service_id = cpu_to_be64(SCENE_SERVICE + pair);
	end->req.remote_cm_response_timeout = 18;
	end->req.local_cm_response_timeout = 18;
	end->req.max_cm_retries = 15;
	end->req.private_data = end->context;
	end->req.private_data_len = 1;
	end->rep.private_data = end->context;
	end->rep.private_data_len = 1;
	must(ib_send_cm_req_peer_to_peer(end->id, &end->req));
	return end;
}

static void connect_every_pair(void)
{
	struct losses *losses = scene_alloc(sizeof(*losses));
	struct fabric_port *port_a = A1, *port_b = B1;
	struct end *a[PAIRS], *b[PAIRS];
	unsigned int i;

	losses->a = port_a;
	fabric_set_tap(lose, losses);
	for (i = 0; i < PAIRS; i++) {
		losses->pending[i] = i;
		if (i & BIT(B_BEGINS))
			b[i] = start_peer(port_b, port_a, i);
		a[i] = start_peer(port_a, port_b, i);
		if (!(i & BIT(B_BEGINS)))
			b[i] = start_peer(port_b, port_a, i);
	}

	for (i = 0; i < PAIRS; i++) {
		expect_eq(expect_event(a[i], IB_CM_REQ_RECEIVED)->data[0], i);
		expect_eq(expect_event(b[i], IB_CM_REP_RECEIVED)->data[0], i);
		expect_eq(expect_event(a[i], IB_CM_RTU_RECEIVED)->data[0], i);
		expect_true(a[i]->id->remote_id == b[i]->id->local_id);
		expect_true(b[i]->id->remote_id == a[i]->id->local_id);
		expect_eq(losses->pending[i] & (BIT(LOSE_REP) | BIT(LOSE_RTU)), 0);
	}
}

static void one_connection_whatever_is_lost(struct kunit *test)
{
	connect_every_pair();
}

static void one_connection_with_early_resends(struct kunit *test)
{
	scene_set_parameter("fast_retry", "1");
	connect_every_pair();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_larger_guid_stays_active),
	KUNIT_CASE(the_losers_req_may_come_late),
	KUNIT_CASE(a_listener_keeps_its_requests),
	KUNIT_CASE(a_peer_that_is_not_ready_is_asked_again),
	KUNIT_CASE(a_late_rej_does_not_end_the_connection),
	KUNIT_CASE(equal_guids_compare_qpns),
	KUNIT_CASE(a_qp_is_not_connected_to_itself),
	KUNIT_CASE(only_the_intended_peer_crosses),
	KUNIT_CASE(peers_meet_across_the_router),
	KUNIT_CASE(a_peer_that_never_asks_is_given_up),
	KUNIT_CASE(one_connection_whatever_is_lost),
	KUNIT_CASE(one_connection_with_early_resends),
	{}
};

SCENE_SUITE(peer_to_peer, cases);
