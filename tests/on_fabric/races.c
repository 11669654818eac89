// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handlers, destroy and the peer, each on a thread of its own. */

#include <linux/delay.h>

#include "../kit/on_fabric.h"

SUITE(races, without_early_copies);

#define ROUNDS 100

/* Static, so that a test that stops early leaves nothing on a dead stack. */
static struct gate {
	atomic_t entered;
	struct completion open;
} gate;

static struct destroyer {
	struct work_struct work;
	struct end *end;
	bool started, done;
} destroyers[ROUNDS];

static int wait_at_gate(struct end *end, const struct ib_cm_event *event)
{
	atomic_inc(&gate.entered);
	wait_for_completion_timeout(&gate.open, 2 * msecs_to_jiffies(patience_ms));
	return 0;
}

static struct end *with_gate(struct end *end)
{
	atomic_set(&gate.entered, 0);
	init_completion(&gate.open);
	end->hook = wait_at_gate;
	return end;
}

static void run_destroyer(struct work_struct *work)
{
	struct destroyer *destroyer = container_of(work, struct destroyer, work);

	WRITE_ONCE(destroyer->started, true);
	destroy(destroyer->end);
	WRITE_ONCE(destroyer->done, true);
}

static void destroy_elsewhere(struct destroyer *destroyer, struct end *end)
{
	*destroyer = (struct destroyer){ .end = end };
	INIT_WORK(&destroyer->work, run_destroyer);
	queue_work(system_unbound_wq, &destroyer->work);
}

static void expect_destroy_to_wait_for_the_gate(struct end *end)
{
	destroy_elsewhere(&destroyers[0], end);
	wait_until(READ_ONCE(destroyers[0].started));
	msleep(200);
	expect_true(!READ_ONCE(destroyers[0].done));
	complete_all(&gate.open);
	flush_work(&destroyers[0].work);
}

TEST(destroy_waits_for_an_error_callback)
{
	struct end *client = with_gate(client_of(A1, B1));
	struct ib_cm_id *id = client->id;

	hold(A1, MSG_ANY);
	hurry(client);
	must(send_req(client));
	wait_until(atomic_read(&gate.entered));

	/* The error of a second request queues behind the first. */
	must(send_req(client));
	wait_until(READ_ONCE(id->state) == IB_CM_IDLE);
	expect_destroy_to_wait_for_the_gate(client);
	expect_event(client, IB_CM_REQ_ERROR);
	msleep(200);
	expect_eq(atomic_read(&gate.entered), 1);
	allow_leftovers();
}

static int refuse_at_gate(struct end *end, const struct ib_cm_event *event)
{
	wait_at_gate(end, event);
	return -EIO;
}

/* A consumer should not, but a second destroy must not free the id twice. */
TEST(a_handler_asks_for_a_destroy_that_has_begun)
{
	struct end *client = with_gate(client_of(A1, B1));
	struct end *other_thread = kit_alloc(sizeof(*other_thread));

	client->hook = refuse_at_gate;
	other_thread->id = client->id;
	must(send_req(client));
	wait_until(atomic_read(&gate.entered));
	expect_destroy_to_wait_for_the_gate(other_thread);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);
	allow_leftovers();
}

TEST(destroy_waits_for_a_listeners_callback)
{
	struct end *listener = with_gate(listener_on(B1));

	must(send_req(client_of(A1, B1)));
	expect_packet(A1, MSG_REQ);
	wait_until(atomic_read(&gate.entered));
	expect_destroy_to_wait_for_the_gate(listener);
	must(send_rep(expect_event(listener, IB_CM_REQ_RECEIVED)->end));
	allow_leftovers();
}

TEST(a_blocked_listener_delays_no_other)
{
	struct end *blocked = new_end(B1), *client;
	__be64 service = cpu_to_be64(TEST_SERVICE + 1);

	must(ib_cm_listen(with_gate(blocked)->id, service));
	for (int i = 0; i < ROUNDS; i++) {
		client = client_of(A1, B1);
		client->req.service_id = service;
		must(send_req(client));
		expect_packet(A1, MSG_REQ);
	}
	expect_counter(B1, "cm_rx_msgs/req", ROUNDS);

	reach(CM_ESTABLISHED);
	expect_true(atomic_read(&gate.entered) < ROUNDS);
	complete_all(&gate.open);
	for (int i = 0; i < ROUNDS; i++)
		expect_event(blocked, IB_CM_REQ_RECEIVED);
}

TEST(a_request_is_withdrawn_during_its_callback)
{
	struct end *listener = with_gate(listener_on(B1)), *client = client_of(A1, B1);
	struct end *server;

	ask(client);
	wait_until(atomic_read(&gate.entered));
	destroy(client);
	expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_counter(B1, "cm_rx_msgs/rej", 1);

	complete_all(&gate.open);
	server = expect_event(listener, IB_CM_REQ_RECEIVED)->end;
	expect_rejected(server, IB_CM_REJ_TIMEOUT);
	expect_call(send_rep(server), -EINVAL);
}

TEST(abort_against_destroy)
{
	struct end *listener = listener_on(B1);

	for (int i = 0; i < ROUNDS; i++) {
		struct connection *c = request(client_of(A1, B1), listener);

		if (i % 2)
			must(send_rep(c->passive));
		/* Sometimes the one has a start, and sometimes the other. */
		if (i % 3 == 0)
			destroy(c->active);
		destroy_elsewhere(&destroyers[i], c->passive);
		udelay(i * 10);
		destroy(c->active);
	}
	for (int i = 0; i < ROUNDS; i++)
		flush_work(&destroyers[i].work);
	establish(client_of(C1, B1), listener);
	allow_leftovers();
}

/* The reply and the refusal that destroy sends race for each request. */
static int answer_against_destroy(struct end *end, const struct ib_cm_event *event)
{
	struct ib_cm_id *id = end->id;
	int number = atomic_inc_return(end->context) - 1;

	destroy_elsewhere(&destroyers[number % ROUNDS], end);
	if (number % 2)
		usleep_range(number * 100, number * 100 + 100);
	ib_send_cm_sidr_rep(id, &end->sidr_rep);
	return 0;
}

TEST(sidr_replies_race_destroy)
{
	struct end **clients = kit_alloc(ROUNDS * sizeof(*clients));
	struct end *listener = listener_on(B1);

	listener->context = kit_alloc(sizeof(atomic_t));
	listener->hook = answer_against_destroy;
	for (int i = 0; i < ROUNDS; i++) {
		clients[i] = client_of(A1, B1);
		must(send_sidr_req(clients[i]));
	}
	for (int i = 0; i < ROUNDS; i++) {
		expect_packet(A1, MSG_SIDR_REQ);
		expect_event(listener, IB_CM_SIDR_REQ_RECEIVED);
		expect_packet(B1, MSG_SIDR_REP);
		expect_event(clients[i], IB_CM_SIDR_REP_RECEIVED);
	}
	for (int i = 0; i < ROUNDS; i++)
		flush_work(&destroyers[i].work);
	expect_eq(counter(B1, "cm_tx_msgs/sidr_rep"), ROUNDS);
}

TEST(sidr_clients_leave_as_replies_come)
{
	struct end *listener = listener_on(B1);

	for (int i = 0; i < ROUNDS; i++) {
		struct end *client = client_of(A1, B1);

		must(send_sidr_req(client));
		must(send_sidr_rep(expect_event(listener, IB_CM_SIDR_REQ_RECEIVED)->end));
		udelay(i * 10);
		destroy(client);
	}
	expect_counter(A1, "cm_rx_msgs/sidr_rep", ROUNDS);
	allow_leftovers();
}
