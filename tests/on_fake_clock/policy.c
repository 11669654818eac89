// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The operator's rules, but for keepalive; and ibcm kill. */
#include "policy.h"

#define LIMIT_MS 10000
#define TCP_4420 0x01061144

SUITE(policy, with_leftovers);

TEST(a_connect_ends_on_time_with_every_resend)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req;

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, LIMIT_MS);
	hold(A1, MSG_REQ);
	req = ask(client);
	expect_repeat_after(req, LIMIT_MS / (1 + RETRIES));
	expect_event_after(client, IB_CM_REQ_ERROR, LIMIT_MS - LIMIT_MS / (1 + RETRIES));
	expect_eq(repeats_of(req), RETRIES);
}

TEST(a_limit_may_be_longer_than_the_callers_own)
{
	struct end *client = client_of(A1, B1);

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, 300001);
	hold(A1, MSG_REQ);
	ask(client);
	expect_event_after(client, IB_CM_REQ_ERROR, 300001);
}

TEST(an_mra_does_not_stretch_the_limit)
{
	struct connection *c;

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, LIMIT_MS);
	c = reach(CM_MRA_REQ_RCVD);
	expect_event_after(c->active, IB_CM_REQ_ERROR, LIMIT_MS);
}

TEST(a_stuck_adapter_does_not_stretch_it)
{
	struct end *client = client_of(A1, B1);

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, LIMIT_MS);
	fabric_withhold_completions(A1, true);
	must(send_req(client));
	expect_event_after(client, IB_CM_REQ_ERROR, LIMIT_MS);
}

TEST(time_in_the_window_counts_too)
{
	struct end *last = client_of(A1, B1);

	set_parameter("request_window", 1);
	hold(A1, MSG_REQ);
	for (int i = 0; i < 20; i++)
		must(send_req(client_of(A1, B1)));
	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, 100);
	last->req.max_cm_retries = 0;
	must(send_req(last));
	/* The peer answers just often enough to keep it in the queue. */
	for (int i = 0; i < 3; i++) {
		pass_ms(30);
		deliver(expect_packet(A1, MSG_REQ));
	}
	expect_state(last, CM_REQ_QUEUED);
	expect_event_after(last, IB_CM_REQ_ERROR, 10);
}

TEST(a_server_gives_up_on_its_rep_on_time)
{
	struct connection *c;

	policy_add(TOWARDS(A1), CM_CONNECT_TIMEOUT, LIMIT_MS);
	c = reach(CM_REP_SENT);
	expect_event_after(c->passive, IB_CM_REP_ERROR, LIMIT_MS);
}

TEST(a_sidr_request_ends_on_time)
{
	struct end *client = client_of(A1, B1);

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, 700);
	hold(A1, MSG_SIDR_REQ);
	must(send_sidr_req(client));
	expect_event_after(client, IB_CM_SIDR_REQ_ERROR, 700);
}

TEST(a_disconnect_has_its_own_limit_even_from_a_later_rule)
{
	struct connection *limited, *plain;

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, LIMIT_MS);
	plain = reach(CM_ESTABLISHED);
	limited = establish(client_of(A1, B1), plain->listener);
	hold(A1, MSG_DREQ);
	advance(plain, CM_DREQ_SENT);
	policy_add(TOWARDS(B1), CM_DISCONNECT_TIMEOUT, 3000);
	advance(limited, CM_DREQ_SENT);

	expect_event_after(limited->active, IB_CM_DREQ_ERROR, 3000);
	expect_eq(repeats_of(limited->dreq), RETRIES);
	expect_event_after(plain->active, IB_CM_DREQ_ERROR, (1 + RETRIES) * REQ_MS - 3000);
}

TEST(an_earlier_off_makes_an_exception)
{
	struct end *client = client_of(A1, B1);

	policy_add(TOWARDS(B1), CM_CONNECT_TIMEOUT, 0);
	policy_add((struct cm_selector){}, CM_CONNECT_TIMEOUT, LIMIT_MS);
	hold(A1, MSG_REQ);
	ask(client);
	expect_event_after(client, IB_CM_REQ_ERROR, (1 + RETRIES) * REQ_MS);
}

TEST(a_qp_gets_the_timers_of_its_handshake)
{
	struct connection *c;
	u8 own_timeout;

	policy_add(TOWARDS(A1), CM_RNR_TIMER, 13);
	policy_add(TOWARDS(A1), CM_ACK_TIMEOUT, 9);
	c = reach(CM_ESTABLISHED);
	own_timeout = to_cm_id(c->active->id)->av.timeout;
	policy_flush();

	expect_eq(qp_setup(c->passive, IB_QPS_RTR)->attr.min_rnr_timer, 13);
	expect_eq(qp_setup(c->passive, IB_QPS_RTS)->attr.timeout, 9);
	expect_eq(qp_setup(c->active, IB_QPS_RTR)->attr.min_rnr_timer, 0);
	expect_eq(qp_setup(c->active, IB_QPS_RTS)->attr.timeout, own_timeout);
}

static void expect_denied(struct end *client)
{
	must(send_req(client));
	expect_rejected(client, IB_CM_REJ_UNSUPPORTED);
}

TEST(a_denied_host_is_refused_before_the_listener_hears)
{
	struct cm_policy_rule *allow = policy_add(TOWARDS(C1), CM_DENY, 0);
	struct cm_policy_rule *deny = policy_add((struct cm_selector){}, CM_DENY, 1);
	struct end *listener = listener_on(B1), *sidr = client_of(A1, B1);

	expect_denied(client_of(A1, B1));
	must(send_sidr_req(sidr));
	expect_eq(expect_event(sidr, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.status,
		  IB_SIDR_REJECT);
	expect_true(!has_event(listener));

	establish(client_of(C1, B1), listener);
	expect_counter(B1, "cm_rejects/denied", 2);
	expect_eq(atomic_long_read(&deny->hits), 2);
	expect_eq(atomic_long_read(&allow->hits), 1);
}

TEST(a_denied_host_cannot_declare_a_connection_stale)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct end *again = client_of(A1, B1);

	policy_add(TOWARDS(A1), CM_DENY, 1);
	again->req.qp_num = c->active->req.qp_num;
	expect_denied(again);
	expect_state(c->passive, CM_ESTABLISHED);
}

static struct cm_selector address(const union ib_gid *gid)
{
	return (struct cm_selector){ .peer = *gid, .prefix = 128, .has_peer = true };
}

/* From 192.0.2.1 to 192.0.2.2, in rdma_cm's words */
static struct end *ip_client(struct fabric_port *from, struct fabric_port *to)
{
	static const u8 header[36] = { 0, 4 << 4, [16] = 192, 0, 2, 1, [32] = 192, 0, 2, 2 };
	struct end *client = client_of(from, to);

	client->req.service_id = cpu_to_be64(TCP_4420);
	client->req.private_data = header;
	client->req.private_data_len = sizeof(header);
	return client;
}

#define IPV4(host) (&(union ib_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, host } })

TEST(on_infiniband_a_peer_is_also_what_its_request_says)
{
	struct end *listener = new_end(B1);
	struct connection *c;

	must(ib_cm_listen(listener->id, cpu_to_be64(TCP_4420)));
	c = establish(ip_client(A1, B1), listener);
	policy_add(address(IPV4(1)), CM_DISCONNECT_TIMEOUT, 100);
	policy_add(address(IPV4(2)), CM_DISCONNECT_TIMEOUT, 200);
	expect_eq(cm_id_setting(to_cm_id(c->passive->id), CM_DISCONNECT_TIMEOUT, 0), 100);
	expect_eq(cm_id_setting(to_cm_id(c->active->id), CM_DISCONNECT_TIMEOUT, 0), 200);

	policy_add(address(IPV4(1)), CM_DENY, 1);
	policy_add(address(gid_of(C1)), CM_DENY, 1);
	expect_denied(ip_client(A1, B1));
	expect_denied(client_of(C1, B1));
	establish(client_of(A1, B1), listener_on(B1));
}

TEST(on_roce_only_the_packets_source_counts)
{
	struct end *listener = new_end(EB1);

	must(ib_cm_listen(listener->id, cpu_to_be64(TCP_4420)));
	policy_add(address(IPV4(1)), CM_DENY, 0);
	policy_add(address(gid_of(EA1)), CM_DENY, 1);
	expect_denied(ip_client(EA1, EB1));
}

static void kill(struct end *end)
{
	must(cm_kill(to_cm_id(end->id)));
}

static void expect_disconnected(struct end *end)
{
	static const u8 zeros[IB_CM_DREQ_PRIVATE_DATA_SIZE];
	struct event *event = expect_event(end, IB_CM_DREQ_RECEIVED);

	expect_true(event->has_data);
	expect_bytes(event->data, zeros, sizeof(zeros));
	/* As rdma_cm and srpt answer */
	expect_call(ib_send_cm_dreq(end->id, NULL, 0), -EINVAL);
	must(ib_send_cm_drep(end->id, NULL, 0));
}

TEST(both_owners_hear_of_a_kill_even_if_its_dreq_is_lost)
{
	struct connection *c = reach(CM_ESTABLISHED);

	drop_next(A1, MSG_DREQ, 2);
	kill(c->active);
	expect_disconnected(c->active);
	expect_event_within(c->passive, IB_CM_DREQ_RECEIVED, CM_CUT_MS / 2);
	must(ib_send_cm_drep(c->passive->id, NULL, 0));
	expect_event_after(c->active, IB_CM_TIMEWAIT_EXIT, TIMEWAIT_MS);
	expect_counter(A1, "cm_tx_msgs/drep", 0);
	expect_counter(A1, "cm_endings/killed", 1);
}

TEST(a_dead_peer_holds_up_a_killed_connection_only_briefly)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(B1, MSG_ANY);
	kill(c->passive);
	expect_disconnected(c->passive);
	expect_event_after(c->passive, IB_CM_TIMEWAIT_EXIT, CM_CUT_MS + TIMEWAIT_MS);
}

TEST(a_killed_connection_that_is_destroyed_goes_on_telling_its_peer)
{
	struct connection *c = reach(CM_ESTABLISHED);

	drop_next(A1, MSG_DREQ, 8);
	kill(c->active);
	destroy(c->active);
	expect_event_within(c->passive, IB_CM_DREQ_RECEIVED, 8 * CM_CUT_MS / 4);
}

TEST(a_kill_ends_a_wait_for_the_peer)
{
	struct connection *c = reach(CM_ESTABLISHED);
	struct end *client = client_of(A1, B1);

	hold(A1, MSG_ANY);
	advance(c, CM_DREQ_SENT);
	ask(client);
	kill(c->active);
	kill(client);
	expect_event(c->active, IB_CM_DREQ_ERROR);
	expect_event(client, IB_CM_REQ_ERROR);
	expect_rej(A1, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_call(cm_kill(to_cm_id(client->id)), -ENOTCONN);
	expect_call(cm_kill(to_cm_id(c->listener->id)), -ENOTCONN);
}

TEST(a_change_reaches_every_one_of_many_connections)
{
	struct end *listener = listener_on(B1), *clients[100];

	for (int i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = establish(client_of(A1, B1), listener)->active;
	policy_add(TOWARDS(B1), CM_DISCONNECT_TIMEOUT, 100);
	for (int i = 0; i < ARRAY_SIZE(clients); i++)
		expect_eq(cm_id_setting(to_cm_id(clients[i]->id), CM_DISCONNECT_TIMEOUT, 0), 100);
}
