// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Requests that meet a full backlog. Their senders resend only as stock does. */
#include "fake_clock.h"
#include "conn/held.h"

#define CLIENTS 24

/* A client's number is its QPN. */
static struct {
	struct end *listener;
	unsigned int room, offers, taken;
	/* So many more refusals take longer than any wait between offers. */
	unsigned int slow_offers;
	/* A bit for each client that is always refused */
	u32 hopeless;
	u32 order[CLIENTS];
	struct end *ends[CLIENTS];
} server;

static int take_if_room(struct end *end, const struct ib_cm_event *event)
{
	u32 number = event->param.req_rcvd.remote_qpn;

	if (event->event != IB_CM_REQ_RECEIVED)
		return 0;
	server.offers++;
	if (!server.room || server.hopeless & BIT(number)) {
		if (server.slow_offers) {
			u32 until = now_ms() + 2 * CM_HELD_MAX_MS;

			server.slow_offers--;
			/* Timers run meanwhile, but no other work. */
			while (kit_wait(until))
				;
		}
		/* As rdma_cm leaves them */
		end->id->cm_handler = NULL;
		end->id->context = NULL;
		return -ENOMEM;
	}
	server.room--;
	server.order[server.taken] = number;
	server.ends[server.taken++] = end;
	return 0;
}

static int begin(struct kunit *test)
{
	int ret = with_leftovers(test);

	memset(&server, 0, sizeof(server));
	return ret;
}

SUITE(held, begin);

static void serve_on(struct fabric_port *port)
{
	server.listener = listener_on(port);
	server.listener->hook = take_if_room;
}

static struct connection *arrive_from(struct fabric_port *from, u32 number)
{
	struct end *client = client_of(from, server.listener->port);

	client->req.qp_num = number;
	return reach_from(client, server.listener, CM_REQ_SENT);
}

#define arrive(number) arrive_from(A1, number)
#define expect_held(count) \
	(kit_settle(), expect_eq(atomic_read(&cm_port_of(server.listener->port)->dev->held), count))
#define expect_taken(count, ms) expect_within(ms, server.taken == (count))

static void expect_nothing_left(void)
{
	expect_held(0);
	expect_eq(atomic_read(&cm_port_of(server.listener->port)->requests), 0);
	expect_eq(fake.recv_buffers, 0);
}

TEST(a_held_request_connects_with_no_resend)
{
	struct connection *c;

	serve_on(B1);
	c = arrive(1);
	pass_ms(REQ_MS / 2);
	expect_held(1);
	expect_eq(atomic_read(&cm_port_of(B1)->requests), 1);

	server.room = 1;
	expect_taken(1, CM_HELD_MAX_MS);
	must(send_rep(server.ends[0]));
	expect_event(c->active, IB_CM_REP_RECEIVED);
	expect_eq(repeats_of(c->req), 0);
	expect_counter(B1, "cm_drops/backlog_full", 1);
	expect_held(0);
}

TEST(they_are_taken_in_order_of_arrival)
{
	serve_on(B1);
	for (int i = 0; i < CLIENTS / 2; i++)
		arrive(i);
	pass_ms(REQ_MS + 1000);

	/* Each newcomer finds room, which is not for it. */
	for (int i = 0; i < CLIENTS / 2; i++) {
		server.room = 1;
		arrive(CLIENTS / 2 + i);
		expect_taken(i + 1, CM_HELD_MAX_MS);
		pass_ms(i * i);
	}
	server.room = CLIENTS;
	expect_taken(CLIENTS, CM_HELD_MAX_MS);
	for (int i = 0; i < CLIENTS; i++)
		expect_eq(server.order[i], i);
}

TEST(an_answer_to_a_sibling_brings_the_next_at_once)
{
	serve_on(B1);
	server.room = 1;
	for (int i = 0; i < 4; i++)
		arrive(i);
	pass_ms(1000);

	server.room = 1;
	must(send_rep(server.ends[0]));
	expect_taken(2, 0);
	server.room = 1;
	must(ib_send_cm_rej(server.ends[1]->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0));
	expect_taken(3, 0);
	server.room = 1;
	destroy(server.ends[2]);
	expect_taken(4, 0);
}

TEST(a_stuck_listener_is_asked_only_a_few_times_a_second)
{
	serve_on(B1);
	for (int i = 0; i < CLIENTS; i++)
		arrive(i);
	pass_ms(1000);
	server.offers = 0;
	pass_ms(4 * CM_HELD_MAX_MS);
	expect_eq(server.offers, 4 * (1 + 8));
}

TEST(newcomers_pass_any_number_that_always_fail)
{
	serve_on(B1);
	server.room = CLIENTS;
	server.hopeless = GENMASK(CLIENTS - 3, 0);
	for (int i = 0; i < CLIENTS - 1; i++)
		arrive(i);
	expect_taken(1, CM_HELD_MIN_MS);
	pass_ms(1000);
	arrive(CLIENTS - 1);
	expect_taken(2, 0);
}

TEST(held_requests_pass_a_few_that_always_fail_in_order)
{
	serve_on(B1);
	server.hopeless = GENMASK(2, 0);
	for (int i = 0; i < CLIENTS; i++)
		arrive(i);
	pass_ms(1000);
	server.room = CLIENTS;
	expect_taken(CLIENTS - 3, CM_HELD_MAX_MS);
	for (int i = 0; i < CLIENTS - 3; i++)
		expect_eq(server.order[i], 3 + i);
}

TEST(behind_many_that_always_fail_a_resend_gets_its_offer)
{
	serve_on(B1);
	server.hopeless = GENMASK(CLIENTS - 2, 0);
	for (int i = 0; i < CLIENTS; i++)
		arrive(i);
	pass_ms(REQ_MS - 1);
	server.room = 1;
	expect_taken(1, 1);
}

/* One id serves rdma_cm's listeners on two addresses, of which the first is full. */
TEST(on_infiniband_the_header_names_the_backlog)
{
	static const u8 headers[2][36] = { { [35] = 1 }, { [35] = 2 } };
	__be64 service = cpu_to_be64(RDMA_IB_IP_PS_TCP + 4420);
	struct ib_cm_id *shared;

	server.listener = new_end(B1);
	server.listener->hook = take_if_room;
	shared = ib_cm_insert_listen(B1->device, server.listener->id->cm_handler, service);
	must(PTR_ERR_OR_ZERO(shared));
	shared->context = server.listener;
	server.room = 1;
	server.hopeless = GENMASK(1, 0);
	for (int number = 0; number < 3; number++) {
		struct end *client = client_of(A1, B1);

		client->req.service_id = service;
		client->req.qp_num = number;
		client->req.private_data = headers[number / 2];
		client->req.private_data_len = sizeof(*headers);
		ask(client);
	}
	kit_settle();
	ib_destroy_cm_id(shared);
	expect_eq(server.taken, 1);
}

/* As nvmet-rdma does */
static int reject_and_fail(struct end *end, const struct ib_cm_event *event)
{
	server.offers++;
	ib_send_cm_rej(end->id, IB_CM_REJ_NO_RESOURCES, NULL, 0, NULL, 0);
	return -ENOMEM;
}

TEST(a_request_that_was_rejected_is_not_held)
{
	struct end *client = client_of(A1, B1);

	server.listener = listener_on(B1);
	server.listener->hook = reject_and_fail;
	request(client, server.listener);
	expect_rejected(client, IB_CM_REJ_NO_RESOURCES);
	expect_nothing_left();
	pass_ms(REQ_MS);
	expect_eq(server.offers, 1);
}

TEST(a_held_request_ends_when_its_sender_gives_up)
{
	struct connection *c;

	serve_on(B1);
	c = arrive(1);
	/* A stock sender gives up without a word. */
	hold(A1, MSG_REJ);
	pass_ms(RETRIES * REQ_MS);
	expect_held(1);
	expect_event_within(c->active, IB_CM_REQ_ERROR, REQ_MS);
	expect_within(1, !atomic_read(&cm_port_of(B1)->dev->held));
	expect_nothing_left();
	expect_counter(B1, "cm_drops/request_expired", 1);
	expect_counter(B1, "cm_tx_msgs/mra", 0);
}

TEST(it_ends_soon_after_its_copies_stop)
{
	serve_on(B1);
	arrive(1);
	pass_ms(3 * REQ_MS);
	hold(A1, MSG_ANY);
	pass_ms(2 * REQ_MS);
	expect_held(1);
	pass_ms(REQ_MS / 2);
	expect_nothing_left();
}

/* Else, under lasting overload, every request would run out of time in the backlog. */
TEST(a_request_taken_late_gets_its_mra_at_once)
{
	struct connection *late;

	serve_on(B1);
	arrive(0);
	late = arrive(1);
	for (int i = 0; i < 2; i++) {
		pass_ms(i ? 14 * REQ_MS : REQ_MS + 1);
		server.room = 1;
		expect_taken(i + 1, CM_HELD_MAX_MS);
		must(ib_send_cm_mra(server.ends[i]->id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
		expect_counter(B1, "cm_tx_msgs/mra", i);
		if (!i)
			must(send_rep(server.ends[i]));
	}
	expect_event(late->active, IB_CM_MRA_RECEIVED);
	pass_ms(5 * REQ_MS);
	must(send_rep(server.ends[1]));
	expect_event(late->active, IB_CM_REP_RECEIVED);
}

TEST(a_slow_refusal_does_not_starve_the_line)
{
	serve_on(B1);
	server.hopeless = BIT(0);
	arrive(0);
	expect_held(1);
	server.room = 1;
	arrive(1);
	server.slow_offers = 10;
	expect_taken(1, FOREVER_MS);
	expect_true(server.slow_offers > 5);
}

TEST(a_withdrawn_request_leaves_its_line)
{
	struct connection *c[4];

	serve_on(B1);
	for (int i = 0; i < 4; i++)
		c[i] = arrive(i);
	expect_held(4);
	destroy(c[0]->active);
	destroy(c[2]->active);
	expect_held(2);
	/* A late copy is not a new request. */
	deliver(c[0]->req);

	server.room = 4;
	pass_ms(CM_HELD_MAX_MS);
	expect_eq(server.taken, 2);
	expect_eq(server.order[0], 1);
	expect_eq(server.order[1], 3);
	expect_counter(B1, "cm_drops/request_withdrawn", 2);
}

TEST(a_request_is_withdrawn_as_it_is_offered)
{
	struct fabric_packet *rej;
	struct connection *c;

	serve_on(B1);
	server.room = 1;
	arrive(0);
	c = arrive(1);
	arrive(2);
	expect_held(2);
	hold(A1, MSG_REJ);
	destroy(c->active);
	rej = expect_packet(A1, MSG_REJ);

	server.room = 2;
	must(send_rep(server.ends[0]));
	deliver_only(rej);
	expect_taken(2, 0);
	expect_eq(server.order[1], 2);
	expect_held(0);
}

TEST(a_restarted_sender_may_use_the_qp_and_the_id_again)
{
	struct fabric_packet *changed;
	struct connection *c;

	serve_on(B1);
	c = arrive(1);
	expect_held(1);
	hold(A1, MSG_REJ);
	destroy(c->active);
	c = arrive(1);
	expect_held(1);
	changed = copy_of(c->req);
	set_field(changed, REQ_QPN, 2);
	deliver(changed);

	server.room = 3;
	pass_ms(CM_HELD_MAX_MS);
	expect_eq(server.taken, 1);
	expect_eq(server.order[0], 2);
	expect_counter(B1, "cm_tx_msgs/rej", 0);
}

TEST(after_its_listener_has_gone_a_resend_finds_the_next)
{
	serve_on(B1);
	for (int i = 0; i < 3; i++)
		arrive(i);
	pass_ms(1000);
	server.offers = 0;
	destroy(server.listener);
	expect_nothing_left();
	expect_eq(server.offers, 0);
	expect_counter(B1, "cm_tx_msgs/rej", 0);

	serve_on(B1);
	server.room = 3;
	expect_taken(3, REQ_MS);
}

TEST(a_removed_device_holds_nothing)
{
	serve_on(B1);
	for (int i = 0; i < 3; i++)
		arrive(i);
	expect_held(3);
	server.offers = 0;
	unplug(FABRIC_B);
	pass_ms(1000);
	expect_eq(fake.recv_buffers, 0);
	expect_eq(server.offers, 0);
}

TEST(past_the_limit_the_sender_tries_again)
{
	set_parameter("max_held", 2);
	serve_on(B1);
	for (int i = 0; i < 3; i++)
		arrive(i);
	expect_held(2);
	expect_counter(B1, "cm_drops/held_limit", 1);

	server.room = 3;
	pass_ms(REQ_MS - 1);
	expect_eq(server.taken, 2);
	expect_taken(3, 1);
}

TEST(a_held_request_holds_no_gid_entry)
{
	struct fabric_packet *req;
	int client_refs;

	serve_on(EB1);
	hold(EA1, MSG_REQ);
	req = arrive_from(EA1, 1)->req;
	pass_ms(CM_HANDLE_SHARE_MS);
	client_refs = fake.gid_refs;
	deliver(req);
	expect_held(1);
	expect_eq(fake.gid_refs, client_refs);

	server.room = 1;
	expect_taken(1, CM_HELD_MIN_MS);
	expect_true(qp_setup(server.ends[0], IB_QPS_RTR)->attr.ah_attr.grh.sgid_attr);
}

TEST(it_ends_if_our_address_has_gone)
{
	serve_on(EB1);
	arrive_from(EA1, 1);
	expect_held(1);
	fake_take_addresses(true);
	server.room = 1;
	pass_ms(CM_HELD_MAX_MS);
	expect_eq(server.taken, 0);
	expect_nothing_left();
}
