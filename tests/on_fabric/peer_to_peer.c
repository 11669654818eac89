// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two crossing REQs make one connection. B's GUID is larger than A's. */

#include "../kit/on_fabric.h"

SUITE(peer_to_peer, without_early_copies);

static struct fabric_packet *ask_as_peer(struct end *end)
{
	must(ib_send_cm_req_peer_to_peer(end->id, &end->req));
	return expect_packet(end->port, MSG_REQ);
}

/* The loser has been sent the winner's REQ. */
static struct connection *finish(struct end *winner, struct end *loser)
{
	struct connection *c = connection_between(winner, NULL);
	struct event *event = expect_event(loser, IB_CM_REQ_RECEIVED);

	expect_true(event->end == loser);
	expect_true(!event->param.req_rcvd.listen_id);
	expect_eq(event->param.req_rcvd.remote_qpn, winner->req.qp_num);
	c->passive = loser;
	c->reached = CM_IN(REQ_RCVD);
	complete_handshake(c);
	expect_eq(qp_setup(winner, IB_QPS_RTR)->attr.dest_qp_num, loser->rep.qp_num);
	expect_eq(qp_setup(loser, IB_QPS_RTR)->attr.dest_qp_num, winner->req.qp_num);
	return c;
}

TEST(the_larger_guid_stays_active)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_a, *from_b;
	struct connection *c;

	a->req.qp_num = 0xffffff;
	hold(NULL, MSG_REQ);
	from_a = ask_as_peer(a);
	from_b = ask_as_peer(b);
	deliver(from_a);
	expect_counter(B1, "cm_drops/crossed", 1);
	deliver(from_b);
	c = finish(b, a);
	expect_true(c->rep->hdr.tid == from_b->hdr.tid);
	disconnect(c, a);
}

TEST(the_losers_req_may_come_late)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_a;
	struct connection *c;

	hold(A1, MSG_REQ);
	from_a = ask_as_peer(a);
	ask_as_peer(b);
	wait_until(a->id->state == IB_CM_REQ_RCVD);
	deliver(from_a);
	expect_counter(B1, "cm_drops/crossed", 1);
	c = finish(b, a);
	deliver(from_a);
	expect_quiet();
	disconnect(c, b);
}

TEST(a_listener_keeps_its_requests)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct end *listener = listener_on(A1);

	hold(A1, MSG_REQ);
	ask_as_peer(a);
	ask_as_peer(b);
	expect_event(listener, IB_CM_REQ_RECEIVED);
	expect_true(a->id->state == IB_CM_REQ_SENT);
}

TEST(a_peer_that_is_not_ready_is_asked_again)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *from_b = ask_as_peer(b);

	expect_rej(A1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_counter(B1, "cm_drops/peer_not_ready", 1);
	ask_as_peer(a);
	expect_counter(B1, "cm_drops/crossed", 1);
	deliver(from_b);
	finish(b, a);
}

TEST(a_late_rej_does_not_end_the_connection)
{
	struct end *a = client_of(A1, B1), *b = client_of(B1, A1);
	struct fabric_packet *rej;

	hold(B1, MSG_REJ);
	ask_as_peer(a);
	rej = expect_rej(B1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	ask_as_peer(b);
	wait_until(a->id->state == IB_CM_REQ_RCVD);
	deliver(rej);
	finish(b, a);
}

TEST(equal_guids_compare_qpns)
{
	struct end *larger = client_of(A1, A2), *smaller = client_of(A2, A1);
	struct fabric_packet *first, *second;

	larger->req.qp_num = 0x10000;
	hold(NULL, MSG_REQ);
	first = ask_as_peer(smaller);
	second = ask_as_peer(larger);
	deliver(first);
	deliver(second);
	finish(larger, smaller);
}

TEST(a_qp_is_not_connected_to_itself)
{
	struct end *end = client_of(A1, A1), *twin = client_of(A1, A1);
	struct fabric_packet *req;

	twin->req.qp_num = end->req.qp_num;
	hold(NULL, MSG_REQ);
	req = ask_as_peer(end);
	ask_as_peer(twin);
	deliver(req);
	expect_packet(A1, MSG_REJ);
	expect_counter(A1, "cm_rejects/self_connection", 1);
	expect_rejected(end, IB_CM_REJ_INVALID_COMM_INSTANCE);
}

TEST(only_the_intended_peer_crosses)
{
	struct end *a = client_of(A1, B1), *stranger = client_of(C1, A1);

	hold(A1, MSG_REQ);
	ask_as_peer(a);
	ask(stranger);
	expect_rej(A1, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_rejected(stranger, IB_CM_REJ_INVALID_SERVICE_ID);
	expect_eq(a->id->state, IB_CM_REQ_SENT);
}

TEST(peers_meet_across_the_router)
{
	struct end *a = client_in(FABRIC_BLUE, A1, D1), *d = client_in(FABRIC_BLUE, D1, A1);
	struct connection *c;

	hold(A1, MSG_REQ);
	ask_as_peer(a);
	ask_as_peer(d);
	c = finish(d, a);
	expect_eq(c->rep->dlid, FABRIC_ROUTER_LID(1));
	expect_eq(c->rep->pkey, FABRIC_BLUE);
}

TEST(a_peer_that_never_asks_is_given_up)
{
	struct end *a = client_of(A1, B1);

	hurry(a);
	ask_as_peer(a);
	expect_event(a, IB_CM_REQ_ERROR);
	allow_leftovers();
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
	u8 *number = kit_alloc(1);

	*number = pair;
	end->context = number;
	end->hook = go_on;
	end->path.packet_life_time = 1;
	end->req.service_id = cpu_to_be64(TEST_SERVICE + pair);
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
	struct losses *losses = kit_alloc(sizeof(*losses));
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

TEST(one_connection_whatever_is_lost)
{
	connect_every_pair();
}

TEST(one_connection_with_early_resends)
{
	set_parameter("fast_retry", 1);
	connect_every_pair();
}
