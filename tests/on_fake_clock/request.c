// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Requests that wait for their consumer, and the limits that sources share. */
#include "timeline.h"

#define SOURCES 6

static struct sim_packet req;

static void capture_req(void)
{
	reach(CM_REQ_SENT);
	SENT(REQ);
	req = packet;
	destroy(&client);
	SENT(REJ);
}

static void a_withdrawn_request_is_not_delivered(struct kunit *test)
{
	capture_req();
	sim_receive(&req);
	deliver(&packet);
	TRUE(!server.id);
	NOTHING_SENT();
	REFUSALS(SERVER_HOST, REQUEST_WITHDRAWN, 1);
	EQ(atomic_read(&first_port(SERVER_HOST)->requests), 0);
}

static void a_request_expires_once_its_sender_has_given_up(struct kunit *test)
{
	reach(CM_REQ_RCVD);
	/* No copy gets through, so this MRA is never sent. */
	OK(ib_send_cm_mra(server.id, IB_CM_MRA_FLAG_DELAY | MRA_CODE, NULL, 0));
	EVENT_WITHIN(FOREVER_MS, client, REQ_ERROR);
	QUIET(server);
	EVENT_WITHIN(RETRIES * REQ_MS / 2, server, REP_ERROR);
	REFUSALS(SERVER_HOST, REQUEST_EXPIRED, 1);
	EQ(atomic_read(&first_port(SERVER_HOST)->requests), 0);
	EQ(ib_send_cm_rep(server.id, &rep_param), -EINVAL);
}

static void an_mra_puts_off_the_expiry(struct kunit *test)
{
	reach(CM_MRA_REQ_RCVD);
	/* A stock sender would wait this long. */
	EQ(await_event(&server, (1 + RETRIES) * MRA_MS), NO_EVENT);
	EVENT_WITHIN(RETRIES * MRA_MS / 2, server, REP_ERROR);
}

static void a_sidr_request_lasts_while_its_sender_asks(struct kunit *test)
{
	u32 limit = cm_params.max_peer_timeout_ms;

	reach(CM_SIDR_REQ_RCVD);
	req = packet;
	sim_pass(limit - 1);
	deliver(&req);
	sim_pass(limit - 1);
	STATE(server, SIDR_REQ_RCVD);
	sim_pass(1);
	STATE(server, IDLE);
	EQ(atomic_read(&first_port(SERVER_HOST)->requests), 0);
}

/* Sends a new request from a source, and leaves it queued. */
static void ask(int source)
{
	static u32 number;

	req.slid = 0x90 + source;
	CM_SET(REQ_LOCAL_COMM_ID, &req.msg, ++number);
	CM_SET(REQ_LOCAL_QPN, &req.msg, number);
	sim_receive(&req);
}

static void a_few_sources_cannot_take_all_requests(struct kunit *test)
{
	unsigned long refused;

	cm_params.max_port_requests = 32;
	capture_req();
	for (int source = 1; source < SOURCES; source++)
		for (int i = 0; i < 32; i++)
			ask(source);
	refused = count_refusals(SERVER_HOST, CM_REASON_PORT_REQUEST_LIMIT);
	TRUE(refused);
	ask(SOURCES);
	REFUSALS(SERVER_HOST, PORT_REQUEST_LIMIT, refused);
}

static int refuse(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	return -EINVAL;
}

static void one_source_cannot_take_all_that_is_remembered(struct kunit *test)
{
	cm_params.max_remembered = 32;
	capture_req();
	listener.id->cm_handler = refuse;
	for (int i = 0; i < 40; i++)
		ask(1);
	sim_settle();
	TRUE(count_refusals(SERVER_HOST, CM_REASON_REMEMBER_LIMIT));

	ask(2);
	sim_settle();
	deliver(&req);
	REFUSALS(SERVER_HOST, LATE_COPY, 1);
}

static void a_connected_peer_counts_against_no_limit(struct kunit *test)
{
	cm_params.max_port_peers = 1;
	reach(CM_ESTABLISHED);
	primary_path = make_path(THIRD_HOST, SERVER_HOST, 1);
	OK(ib_send_cm_req(third.id, &req_param));
	DELIVER(REQ);
	EVENT(servers[1], REQ_RECEIVED);
}

static struct kunit_case request_cases[] = {
	KUNIT_CASE(a_withdrawn_request_is_not_delivered),
	KUNIT_CASE(a_request_expires_once_its_sender_has_given_up),
	KUNIT_CASE(an_mra_puts_off_the_expiry),
	KUNIT_CASE(a_sidr_request_lasts_while_its_sender_asks),
	KUNIT_CASE(a_few_sources_cannot_take_all_requests),
	KUNIT_CASE(one_source_cannot_take_all_that_is_remembered),
	KUNIT_CASE(a_connected_peer_counts_against_no_limit),
	{}
};

TIMELINE_SUITE("cm_request", request_cases);
