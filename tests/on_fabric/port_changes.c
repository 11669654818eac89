// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The subnet manager changes a port under live connections and shared handles. */

#include "../kit/on_fabric.h"

SUITE(port_changes, without_early_copies);

static const union ib_gid no_gid;

static int handles_made(struct fabric_port *port)
{
	return atomic_read(&port->stats.ahs_made);
}

static void expect_a_new_handle(struct end *listener)
{
	int before = handles_made(A1);

	expect_local(establish(client_of(A1, B1), listener)->rep, B1, A1);
	expect_true(handles_made(A1) > before);
}

TEST(no_handle_is_shared_across_a_port_change)
{
	struct end *listener = listener_on(B1);

	expect_a_new_handle(listener);
	fabric_set_lid(A1, 0x900);
	expect_a_new_handle(listener);
	fabric_set_active(A1, false);
	fabric_set_active(A1, true);
	expect_a_new_handle(listener);
	fabric_set_pkey(A1, 7, 0x8077);
	expect_a_new_handle(listener);
}

TEST(a_peer_with_a_grh_comes_back_under_a_new_lid)
{
	struct end *listener = listener_on(B1);

	for (u32 lid = 0x800; lid <= 0x900; lid += 0x100) {
		struct end *client;

		fabric_set_lid(A1, lid);
		client = client_of(A1, B1);
		client->path.hop_limit = 1;
		expect_eq(establish(client, listener)->rep->dlid, lid);
	}
}

static void move_gid(struct fabric_port *port, int from, int to)
{
	union ib_gid gid = port->config.gids[from];

	fabric_set_gid(port, from, &no_gid);
	fabric_set_gid(port, to, &gid);
}

static struct end *client_by_aliases(const union ib_gid *sgid, const union ib_gid *dgid)
{
	struct end *client = client_of(A1, D1);

	client->path.sgid = *sgid;
	client->path.dgid = *dgid;
	return client;
}

/* ib_core tells no client of a GID change on InfiniBand. */
TEST(a_gid_moves_in_its_table)
{
	union ib_gid of_a = A1->config.gids[1], of_d = D1->config.gids[1];
	struct end *listener = listener_on(D1);
	struct connection *old = establish(client_by_aliases(&of_a, &of_d), listener);
	struct connection *new;

	move_gid(A1, 1, 2);
	move_gid(D1, 1, 3);
	new = establish(client_by_aliases(&of_a, &of_d), listener);
	expect_gid(&new->req->sgid, &of_a);
	expect_gid(&new->rep->sgid, &of_d);
	expect_eq(qp_setup(new->active, IB_QPS_RTR)->attr.ah_attr.grh.sgid_index, 2);
	expect_eq(qp_setup(new->passive, IB_QPS_RTR)->attr.ah_attr.grh.sgid_index, 3);

	disconnect(old, old->active);
	expect_gid(&old->dreq->sgid, &of_a);
	expect_gid(&old->drep->sgid, &of_d);
}

TEST(nothing_is_sent_from_a_gid_that_has_gone)
{
	union ib_gid of_a = A1->config.gids[1];
	struct connection *c = establish(client_by_aliases(&of_a, gid_of(D1)),
					 listener_on(D1));

	fabric_set_gid(A1, 1, &no_gid);
	expect_call(send_req(client_by_aliases(&of_a, gid_of(D1))), -EINVAL);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	wait_until(counter(A1, "cm_drops/no_local_address"));
	expect_quiet();

	fabric_set_gid(A1, 2, &of_a);
	expect_gid(&expect_packet(A1, MSG_DREQ)->sgid, &of_a);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
}

TEST(a_dreq_leaves_from_the_gid_that_took_the_place)
{
	union ib_gid of_a = A1->config.gids[1], another = of_a;
	struct connection *c = establish(client_by_aliases(&of_a, gid_of(D1)),
					 listener_on(D1));

	another.raw[8]++;
	fabric_set_gid(A1, 1, &another);
	hold(A1, MSG_DREQ);
	must(ib_send_cm_dreq(c->active->id, NULL, 0));
	expect_gid(&expect_packet(A1, MSG_DREQ)->sgid, &another);
}

static void move_pkey(struct fabric_port *port, int from, int to, u16 successor)
{
	fabric_set_pkey(port, to, port->config.pkeys[from]);
	fabric_set_pkey(port, from, successor);
}

TEST(a_pkey_moves_under_a_connection)
{
	struct end *client = client_in(FABRIC_BLUE, A1, B1);
	struct connection *c;

	add_alternate(client, A2, B2);
	c = establish(client, listener_on(B1));
	move_pkey(A1, 1, 6, 0x8077);
	move_pkey(A2, 3, 5, 0x8077);
	move_pkey(B1, 2, 7, 0x8077);
	expect_eq(qp_setup(c->active, IB_QPS_INIT)->attr.pkey_index, 6);
	expect_eq(qp_setup(c->active, IB_QPS_RTR)->attr.alt_pkey_index, 5);
	expect_eq(qp_setup(c->passive, IB_QPS_INIT)->attr.pkey_index, 7);

	disconnect(c, c->active);
	expect_eq(c->dreq->pkey, FABRIC_BLUE);
	expect_eq(c->drep->pkey, FABRIC_BLUE);
}

TEST(a_pkey_moves_between_resends)
{
	struct end *client = client_in(FABRIC_BLUE, A1, B1), *listener = listener_on(B1);

	client->path.packet_life_time = 1;
	client->req.remote_cm_response_timeout = 19;
	client->req.max_cm_retries = 15;
	hold(A1, MSG_REQ);
	ask(client);
	move_pkey(A1, 1, 6, 0);
	clear_rules();
	expect_eq(expect_event(listener, IB_CM_REQ_RECEIVED)->param.req_rcvd.bth_pkey,
		  FABRIC_BLUE);
	allow_leftovers();
}

TEST(a_member_becomes_limited)
{
	struct connection *c = establish(client_in(FABRIC_BLUE, A1, B1), listener_on(B1));

	fabric_set_pkey(B1, 2, FABRIC_LIMITED(FABRIC_BLUE));
	disconnect(c, c->passive);
	expect_eq(c->dreq->pkey, FABRIC_LIMITED(FABRIC_BLUE));
}

TEST(nothing_is_sent_into_another_partition)
{
	struct connection *c = establish(client_in(FABRIC_BLUE, A1, B1), listener_on(B1));
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask;

	fabric_set_pkey(A1, 1, FABRIC_RED);
	expect_call(ib_cm_init_qp_attr(c->active->id, &attr, &mask), -ENOENT);
	destroy(c->active);
	wait_until(counter(A1, "cm_drops/pkey_removed"));
}

TEST(an_alternate_port_leaves_the_partition)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct end *client = client_of(A1, B1);
	int mask;

	add_alternate(client, A2, B2);
	establish(client, listener_on(B1));
	fabric_set_pkey(A2, 0, 0);
	expect_call(ib_cm_init_qp_attr(client->id, &attr, &mask), -ENOENT);
	fabric_set_pkey(A2, 5, IB_DEFAULT_PKEY_FULL);
	expect_eq(qp_setup(client, IB_QPS_RTR)->attr.alt_pkey_index, 5);
}

TEST(an_adapter_leaves_after_a_failover)
{
	struct end *client = client_of(A1, B1), *listener = listener_on(B1);
	struct connection *c;

	add_alternate(client, A2, B2);
	c = establish(client, listener);
	migrate(c, A2, B2);
	unplug(FABRIC_A);
	expect_call(ib_send_cm_dreq(client->id, NULL, 0), -EINVAL);
	destroy(client);
	expect_local(establish(client_of(A1, B1), listener)->rep, B1, A1);
}
