// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packets that are odd, malformed or false. */
#include "fake_clock.h"

SUITE(bad_packets, with_defaults);

TEST(a_rej_of_our_req_may_name_another_message)
{
	struct connection *c = reach(CM_REQ_RCVD);
	struct fabric_packet *rej;

	hold(B1, MSG_REJ);
	destroy(c->passive);
	rej = expect_packet(B1, MSG_REJ);
	set_field(rej, REJ_MESSAGE, ABOUT_OTHER);
	deliver(rej);
	expect_event(c->active, IB_CM_REJ_RECEIVED);
}

TEST(a_rep_cannot_take_a_live_connections_id)
{
	struct connection *old = reach(CM_ESTABLISHED), *c;
	struct fabric_packet *rep;

	hold(B1, MSG_REP);
	c = reach_from(client_of(A1, B1), old->listener, CM_REP_SENT);
	rep = copy_of(c->rep);
	set_field(rep, REP_LOCAL_ID, get_field(old->rep, REP_LOCAL_ID));
	set_field(rep, REP_QPN, old->passive->rep.qp_num);
	deliver(rep);
	expect_counter(A1, "cm_drops/remote_id_in_use", 1);
	expect_quiet();
	expect_state(old->active, CM_ESTABLISHED);

	deliver(c->rep);
	complete_handshake(c);
}

TEST(another_host_may_use_the_same_id_guid_and_qpn)
{
	struct connection *c = reach(CM_ESTABLISHED);

	c->req->slid = lid_of(C1);
	memcpy(field_at(c->req, REQ_LOCAL_GID), gid_of(C1), sizeof(union ib_gid));
	deliver(c->req);
	expect_event(c->listener, IB_CM_REQ_RECEIVED);
}

TEST(the_peer_may_add_a_grh_but_not_name_another_qp)
{
	struct connection *c;

	hold(A1, MSG_DREQ);
	c = reach(CM_DREQ_SENT);
	set_field(c->dreq, DREQ_REMOTE_QPN, c->passive->rep.qp_num + 1);
	deliver(c->dreq);
	expect_counter(B1, "cm_drops/wrong_qpn", 1);

	set_field(c->dreq, DREQ_REMOTE_QPN, c->passive->rep.qp_num);
	c->dreq->has_grh = true;
	c->dreq->dgid = *gid_of(B1);
	deliver(c->dreq);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

TEST(malformed_messages_are_dropped_and_counted)
{
	struct fabric_packet *req = intercept(client_of(A1, B1)), *mra = forge(A1, B1, MSG_MRA);

	listener_on(B1);
	req->length--;
	deliver(req);
	expect_counter(B1, "cm_drops/short_packet", 1);
	expect_counter(B1, "cm_rx_msgs/req", 1);

	deliver(forge(A1, B1, MSG_APR + 1));
	expect_counter(B1, "cm_drops/unknown_attribute", 1);

	set_field(mra, MRA_MESSAGE, 3);
	deliver(mra);
	expect_counter(B1, "cm_drops/malformed", 1);
}

static struct fabric_packet *expect_refusal(enum field field, u64 value, int reason)
{
	struct end *client = client_of(A1, B1);
	struct fabric_packet *req = intercept(client);

	set_field(req, field, value);
	deliver(req);
	expect_rejected(client, reason);
	return expect_packet(B1, MSG_REJ);
}

TEST(unusable_requests_are_rejected)
{
	listener_on(B1);
	expect_refusal(REQ_TRANSPORT, CM_TRANSPORT_RD, IB_CM_REJ_INVALID_TRANSPORT_TYPE);
	expect_refusal(REQ_TRANSPORT, CM_TRANSPORT_EXTENDED, IB_CM_REJ_INVALID_TRANSPORT_TYPE);
	expect_refusal(REQ_PKEY, 0x8077, IB_CM_REJ_INVALID_GID);
	expect_counter(B1, "cm_rejects/pkey_missing", 1);
	expect_refusal(REQ_ALT_LOCAL_LID, 1, IB_CM_REJ_INVALID_ALT_GID);
	expect_gid(field_at(expect_refusal(REQ_REMOTE_GID, 1, IB_CM_REJ_INVALID_GID), REJ_ARI),
		   gid_of(B1));
}
