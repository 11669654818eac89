// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Peers of other stacks keep their connections under keepalive. The harness has given A
 * a rule to probe B every second. B is our CM, less the answers that those stacks lack.
 */
#include "../kit/on_fabric.h"

static int begin(struct kunit *test)
{
	int ret = with_defaults(test);

	allow_leftovers();
	return ret;
}

SUITE(probes, begin);

/* More than a whole round of probes, and so more than would bring on a DREQ */
#define MANY 20

#define sent(message) counter(A1, "cm_tx_msgs/" message)

static void expect_standing_until_disconnected(struct connection *c)
{
	u64 answers = counter(A1, "cm_rx_msgs/rtu");

	clear_rules();
	wait_until(counter(A1, "cm_rx_msgs/rtu") > answers + 1);
	expect_true(!has_event(c->active) && !has_event(c->passive));
	must(ib_send_cm_dreq(c->passive->id, NULL, 0));
	expect_event(c->active, IB_CM_DREQ_RECEIVED);
}

/* It knows no SIDR, and takes any DREQ with its ids for a disconnect. */
TEST(ipxe_gets_no_dreq_however_many_answers_are_lost)
{
	struct connection *c = reach(CM_ESTABLISHED);

	/* This one's answers show that the host is up. */
	establish(client_of(A1, B1), c->listener);
	hold(B1, MSG_SIDR_REP);
	drop_next(B1, MSG_RTU, 2 * MANY);
	wait_until(sent("rep") > 2 * MANY);
	expect_standing_until_disconnected(c);
	expect_eq(sent("dreq"), 0);
}

/* It answers only a REP of the connection's transaction, and never the DREQ. */
TEST(illumos_gets_its_own_transaction_and_may_ignore_the_rest)
{
	struct connection *c = reach(CM_ESTABLISHED);

	hold(B1, MSG_DREP);
	hold(B1, MSG_RTU);
	expect_eq(expect_packet(A1, MSG_REP)->hdr.tid, c->req->hdr.tid);
	wait_until(sent("dreq") > 3);
	expect_standing_until_disconnected(c);
}

/* It forgets an id 30 s after any DREQ for it. */
TEST(the_mlx4_proxy_gets_no_dreq_from_loss_or_an_outage)
{
	struct connection *c;

	plug_with(FABRIC_A, FABRIC_PROXY);
	plug_with(FABRIC_B, FABRIC_PROXY);
	c = reach(CM_ESTABLISHED);
	drop_next(B1, MSG_RTU, 5);
	wait_until(counter(A1, "cm_rx_msgs/rtu"));
	hold(B1, MSG_ANY);
	wait_until(sent("rep") > 5 + MANY);
	expect_standing_until_disconnected(c);
	expect_eq(sent("dreq"), 0);
}

MODULE_DESCRIPTION("Timelines of keepalive, with peers of other stacks");
MODULE_LICENSE("Dual BSD/GPL");
