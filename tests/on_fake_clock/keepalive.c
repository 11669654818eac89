// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Probes. B is the peer, and A has the rules. */
#include <linux/prandom.h>

#include "policy.h"

#define KEEPALIVE_MS	5000
#define DEAD_MS		30000
#define ROUND_MS	5000

SUITE(keepalive, with_leftovers);

#define sent(message) counter(A1, "cm_tx_msgs/" message)

static void keep_alive(void)
{
	policy_add(TOWARDS(B1), CM_KEEPALIVE, KEEPALIVE_MS);
	policy_add(TOWARDS(B1), CM_DEAD_AFTER, DEAD_MS);
}

static void await_probe(void)
{
	u64 before = sent("rep");

	expect_within(KEEPALIVE_MS, sent("rep") > before);
}

/* Returns as its first probe has been answered. */
static struct connection *kept_alive(void)
{
	struct connection *c = reach(CM_ESTABLISHED);

	keep_alive();
	await_probe();
	return c;
}

static void reset_the_peer(void)
{
	unplug(FABRIC_B);
	port_of(FABRIC_B, 1);
}

/* Stock says nothing to a REP for an id that it does not know. */
#define play_stock() hold(B1, MSG_REJ)

static void expect_ended(struct end *end, u32 ms, const char *cause)
{
	expect_true(expect_event_within(end, IB_CM_DREQ_RECEIVED, ms)->has_data);
	expect_eq(counter(A1, cause), 1);
	must(ib_send_cm_drep(end->id, NULL, 0));
	expect_event_within(end, IB_CM_TIMEWAIT_EXIT, 2 * TIMEWAIT_MS);
	expect_eq(sent("drep"), 0);
}

static void expect_standing(struct connection *c, u32 ms)
{
	expect_true(!within_ms(ms, has_event(c->active) || has_event(c->passive)));
}

TEST(with_no_rule_nothing_is_sent)
{
	reach(CM_ESTABLISHED);
	expect_silence(FOREVER_MS);
}

TEST(a_live_connection_is_asked_once_in_each_interval)
{
	struct connection *c = kept_alive();

	expect_eq(expect_packet(A1, MSG_REP)->hdr.tid, c->req->hdr.tid);
	expect_standing(c, 10 * KEEPALIVE_MS);
	expect_eq(sent("rep"), 11);
	expect_eq(sent("sidr_req") + sent("dreq"), 0);

	policy_flush();
	skip_the_rest();
	expect_silence(FOREVER_MS);
	disconnect(c, c->active);
}

TEST(a_server_finds_that_its_client_has_been_reset)
{
	struct end *server = establish(client_of(B1, A1), listener_on(A1))->passive;

	keep_alive();
	reset_the_peer();
	expect_ended(server, KEEPALIVE_MS, "cm_endings/peer_gone");
	expect_eq(sent("dreq"), 0);
}

TEST(a_stock_peer_that_was_reset_is_found_out_within_5_s)
{
	struct connection *c = kept_alive();

	reset_the_peer();
	play_stock();
	await_probe();
	expect_ended(c->active, ROUND_MS, "cm_endings/peer_gone");
	expect_field(expect_packet(A1, MSG_DREQ), DREQ_REMOTE_QPN, c->passive->rep.qp_num ^ 1);
}

TEST(a_silent_host_loses_its_connections_after_the_time_that_was_set)
{
	struct connection *c = kept_alive();

	hold(B1, MSG_ANY);
	await_probe();
	expect_true(!within_ms(DEAD_MS, has_event(c->active)));
	expect_ended(c->active, 2000, "cm_endings/peer_silent");
	/* It could hear us all along. */
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

TEST(silence_ends_nothing_without_dead_after)
{
	struct connection *c = reach(CM_ESTABLISHED);

	policy_add(TOWARDS(B1), CM_KEEPALIVE, KEEPALIVE_MS);
	await_probe();
	hold(B1, MSG_ANY);
	expect_standing(c, 20 * DEAD_MS);
	expect_eq(sent("dreq"), 0);
}

TEST(silence_ends_nothing_on_a_host_that_never_answered_a_probe)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(B1, MSG_ANY);
	keep_alive();
	expect_standing(c, 5 * DEAD_MS);
}

TEST(dead_after_alone_brings_probes)
{
	struct connection *c = reach(CM_ESTABLISHED);

	policy_add(TOWARDS(B1), CM_DEAD_AFTER, 3 * KEEPALIVE_MS);
	await_probe();
	hold(B1, MSG_ANY);
	expect_ended(c->active, 4 * KEEPALIVE_MS + 2000, "cm_endings/peer_silent");
}

TEST(outages_shorter_than_dead_after_do_not_add_up)
{
	struct connection *c = kept_alive();

	for (u32 outage = 100; outage < DEAD_MS; outage += 2311) {
		hold(NULL, MSG_ANY);
		expect_standing(c, outage);
		clear_rules();
		expect_standing(c, KEEPALIVE_MS);
	}
	expect_eq(sent("dreq"), 0);
}

TEST(time_in_which_nobody_asked_is_no_silence)
{
	struct connection *c = kept_alive();

	hold(B1, MSG_ANY);
	pass_ms(DEAD_MS);
	set_parameter("max_port_probes", 0);
	expect_standing(c, 3 * DEAD_MS);
	set_parameter("max_port_probes", 100);
	expect_standing(c, DEAD_MS / 2);
}

TEST(a_host_that_returns_reset_is_not_waited_for)
{
	struct connection *c = kept_alive();

	unplug(FABRIC_B);
	pass_ms(DEAD_MS / 2);
	play_stock();
	expect_ended(c->active, ROUND_MS, "cm_endings/peer_gone");
}

TEST(under_loss_no_connection_ends)
{
	static const enum message kinds[] = { MSG_REP, MSG_RTU, MSG_SIDR_REQ, MSG_SIDR_REP };
	struct connection *c = reach(CM_ESTABLISHED);
	struct rnd_state dice;

	prandom_seed_state(&dice, 20);
	policy_add(TOWARDS(B1), CM_KEEPALIVE, 1000);
	policy_add(TOWARDS(B1), CM_DEAD_AFTER, 10000);
	/* Each kind of message is lost for a fifth of the time. */
	for (int i = 0; i < 1000; i++) {
		clear_rules();
		for (int kind = 0; kind < ARRAY_SIZE(kinds); kind++)
			if (!(prandom_u32_state(&dice) % 5))
				hold(NULL, kinds[kind]);
		expect_standing(c, CM_PROBE_GAP_MS);
	}
	expect_true(sent("sidr_req") > 50);
}

TEST(a_live_peer_ignores_the_dreq)
{
	struct connection *c = kept_alive();

	hold(B1, MSG_RTU);
	expect_standing(c, 3 * DEAD_MS);
	expect_true(sent("dreq"));
}

TEST(a_lost_rtu_is_repeated_before_it_brings_a_dreq)
{
	struct connection *c = reach(CM_REP_RCVD);

	hold(B1, MSG_REP);
	drop_next(A1, MSG_RTU, 1);
	must(ib_send_cm_rtu(c->active->id, DATA("ready")));
	keep_alive();
	expect_text(expect_event_within(c->passive, IB_CM_RTU_RECEIVED, KEEPALIVE_MS + 1000)->data,
		    "ready");
	expect_standing(c, DEAD_MS);
	expect_eq(sent("dreq"), 0);
}

TEST(through_an_mlx4_only_one_round_has_dreqs)
{
	struct connection *c = kept_alive();

	cm_port_of(A1)->mlx4 = true;
	hold(B1, MSG_RTU);
	expect_standing(c, 3 * DEAD_MS);
	expect_eq(sent("dreq"), 3);
}

TEST(through_an_mlx4_a_round_that_drags_on_has_one_dreq)
{
	struct connection *c = kept_alive();

	cm_port_of(A1)->mlx4 = true;
	hold(B1, MSG_RTU);
	expect_within(DEAD_MS, sent("dreq"));
	set_parameter("max_port_probes", 0);
	pass_ms(30000);
	set_parameter("max_port_probes", 100);
	expect_standing(c, DEAD_MS);
	expect_eq(sent("dreq"), 1);
}

TEST(a_port_whose_sends_fail_ends_no_connection)
{
	struct connection *c = kept_alive();

	fail_sends(A1, IB_WC_WR_FLUSH_ERR);
	expect_standing(c, 3 * DEAD_MS);
	expect_true(counter(A1, "cm_drops/send_failed"));
}

TEST(silence_on_one_path_ends_no_connection_that_has_another)
{
	struct connection *c = kept_alive();

	advance(c, CM_LAP_IDLE);
	hold(B1, MSG_ANY);
	expect_standing(c, 3 * DEAD_MS);
}

TEST(probes_that_cannot_leave_are_no_silence)
{
	struct connection *c = kept_alive();

	fake.post_error = -ENOMEM;
	expect_standing(c, 2 * DEAD_MS);
	set_parameter("max_port_sends", 0);
	expect_standing(c, 2 * DEAD_MS);
}

TEST(a_peer_that_has_disconnected_unheard_says_so_though_it_holds_its_id)
{
	struct connection *c = kept_alive();

	hold(B1, MSG_DREQ);
	must(cm_kill(to_cm_id(c->passive->id)));
	must(ib_send_cm_drep(c->passive->id, NULL, 0));
	expect_ended(c->active, KEEPALIVE_MS + ROUND_MS, "cm_endings/peer_gone");
}

TEST(another_rej_of_a_probe_ends_nothing)
{
	struct connection *c = kept_alive();
	struct fabric_packet *rej = forge(B1, A1, MSG_REJ);

	set_field(rej, REJ_LOCAL_ID, get_field(c->rep, REP_LOCAL_ID));
	set_field(rej, REJ_REMOTE_ID, get_field(c->rep, REP_REMOTE_ID));
	set_field(rej, REJ_MESSAGE, ABOUT_REP);
	set_field(rej, REJ_REASON, IB_CM_REJ_STALE_CONN);
	deliver(rej);
	expect_standing(c, 0);

	/* Nor is REJ 6 a rejection if the owner has begun to disconnect. */
	hold(A1, MSG_DREQ);
	advance(c, CM_DREQ_SENT);
	set_field(rej, REJ_REASON, IB_CM_REJ_INVALID_COMM_ID);
	deliver(rej);
	expect_event(c->active, IB_CM_DREP_RECEIVED);
}

TEST(xrc_is_exempt)
{
	struct end *client = client_of(A1, B1);

	keep_alive();
	client->req.qp_type = IB_QPT_XRC_INI;
	destroy(establish(client, listener_on(B1))->passive);
	expect_call(cm_probe_now(to_cm_id(client->id)), -EOPNOTSUPP);
	expect_silence(DEAD_MS);
}

TEST(probes_go_on_during_a_change_of_path)
{
	struct connection *c;

	keep_alive();
	c = reach(CM_MRA_LAP_RCVD);
	reset_the_peer();
	expect_ended(c->active, KEEPALIVE_MS, "cm_endings/peer_gone");
}

#define MANY 50

static void establish_many(struct end **clients)
{
	struct end *listener = listener_on(B1);

	for (int i = 0; i < MANY; i++)
		clients[i] = establish(client_of(A1, B1), listener)->active;
}

TEST(probes_are_spread_over_their_interval)
{
	struct end *clients[MANY];

	establish_many(clients);
	keep_alive();
	for (int i = 0; i < MANY; i++)
		must(cm_probe_now(to_cm_id(clients[i]->id)));
	expect_within(10, sent("rep") >= MANY);
	for (int part = 0; part < 10; part++) {
		u64 before = sent("rep");

		pass_ms(KEEPALIVE_MS / 5);
		expect_true(sent("rep") > before && sent("rep") - before < MANY / 2);
	}
	expect_eq(sent("rep"), 3 * MANY);
}

TEST(the_ports_rate_stretches_the_interval_for_all_alike)
{
	struct end *clients[MANY];

	establish_many(clients);
	set_parameter("max_port_probes", 20);
	policy_add(TOWARDS(B1), CM_KEEPALIVE, 1000);
	for (int i = 0; i < 300; i++) {
		u64 before = sent("rep");

		pass_ms(100);
		expect_true(sent("rep") - before <= 2);
	}
	for (int i = 0; i < MANY; i++)
		expect_true(to_cm_id(clients[i]->id)->policy->probe.has_answered);
	expect_true(counter(A1, "cm_drops/probe_limit"));
}

TEST(a_silent_host_is_not_asked_by_each_of_its_connections)
{
	struct end *clients[MANY];
	u64 before;

	establish_many(clients);
	keep_alive();
	pass_ms(KEEPALIVE_MS);
	hold(B1, MSG_ANY);
	pass_ms(KEEPALIVE_MS);
	before = sent("rep");
	pass_ms(DEAD_MS - KEEPALIVE_MS);
	expect_true(sent("rep") - before <= DEAD_MS / CM_PROBE_GAP_MS);
	expect_eq(counter(A1, "cm_endings/peer_silent"), 0);
	pass_ms(3000);
	expect_eq(counter(A1, "cm_endings/peer_silent"), MANY);
}

TEST(a_probe_by_hand_needs_no_rule_and_asks_once)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct cm_id *id = to_cm_id(c->active->id);

	must(cm_probe_now(id));
	expect_within(1, id->policy->probe.verdict == CM_STANDS);
	hold(B1, MSG_ANY);
	must(cm_probe_now(id));
	expect_within(ROUND_MS, id->policy->probe.verdict == CM_NO_ANSWER);
	skip_the_rest();
	expect_silence(FOREVER_MS);

	clear_rules();
	reset_the_peer();
	must(cm_probe_now(id));
	expect_ended(c->active, 1, "cm_endings/peer_gone");
	expect_call(cm_probe_now(id), -ENOTCONN);
}
