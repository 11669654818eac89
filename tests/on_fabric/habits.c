// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adapters with the habits of real ones, under each CM's default parameters. */

#include <rdma/ib_cache.h>

#include "ordinary.h"

SUITE(habits, with_defaults);

#define MANY_PEERS 40

static struct link *link_between(unsigned int adapter, unsigned int client_habits,
				 unsigned int server_habits)
{
	struct link *link = kit_alloc(sizeof(*link));

	link->from = plug_with(adapter, client_habits);
	link->to = plug_with(adapter + 1, server_habits);
	link->client_is_proxied = client_habits & FABRIC_PROXY;
	return link;
}

#define infiniband(client, server)	link_between(FABRIC_A, client, server)
#define omni_path(client, server)	link_between(FABRIC_OPA_A, client, server)
#define ethernet(client, server)	link_between(FABRIC_ETH_A, client, server)

static void play_at(struct link *link, unsigned int address)
{
	link->address = address;
	play_ordinary_exchanges(link);
}

/* Stock takes these oddities too, but has no counter for them. */
static void expect_counted(struct fabric_port *port, const char *name)
{
	if (!is_stock() && !counter(port, name))
		kit_abort("%s is 0", name);
}

TEST(no_habit_on_ethernet)
{
	struct link *link = ethernet(0, 0);

	play_at(link, FABRIC_IPV4);
	play_at(link, FABRIC_IPV6);
	play_at(link, FABRIC_ON_VLAN);
	link->roce_v1 = true;
	play_ordinary_exchanges(link);
}

/* Only the first id is 0, so each exchange needs a new proxy. */
KUNIT_ARRAY_PARAM_DESC(exchange, ordinary_exchanges, name);

TEST_EACH(the_client_has_id_0, exchange_gen_params)
{
	const struct exchange *exchange = test->param_value;

	exchange->play(infiniband(FABRIC_PROXY, 0));
}

TEST_EACH(the_server_has_id_0, exchange_gen_params)
{
	const struct exchange *exchange = test->param_value;
	struct link *link = infiniband(0, FABRIC_PROXY);

	link->stock_needs_first_rtu = true;
	exchange->play(link);
}

/* The proxy writes the first connection's id into a REJ that names none. */
TEST(id_0_stands_beside_others)
{
	struct link *link = infiniband(FABRIC_PROXY, FABRIC_PROXY);
	struct connection *first = establish(client_on(link), listener_of(link));

	expect_field(first->req, REQ_LOCAL_ID, 0);
	expect_field(first->rep, REP_LOCAL_ID, 0);
	play_ordinary_exchanges(link);
	disconnect(first, first->passive);
	expect_counted(link->from, "cm_oddities/zero_id");
	expect_counted(link->to, "cm_oddities/zero_id");
}

TEST(one_pkey_index_at_the_client)
{
	struct link *link = infiniband(FABRIC_ONE_PKEY_INDEX, 0);
	struct connection *c;

	link->pkey = FABRIC_BLUE;
	c = establish(client_on(link), listener_of(link));
	expect_eq(c->req->pkey, IB_DEFAULT_PKEY_FULL);
	expect_eq(c->request->param.req_rcvd.bth_pkey, IB_DEFAULT_PKEY_FULL);
	expect_eq(link->to->config.pkeys[qp_setup(c->passive, IB_QPS_INIT)->attr.pkey_index],
		  FABRIC_BLUE);
	play_ordinary_exchanges(link);
	expect_counted(link->to, "cm_rejects/pkey_mismatch");
}

TEST(one_pkey_index_at_the_server)
{
	struct link *link = infiniband(0, FABRIC_ONE_PKEY_INDEX);

	link->pkey = FABRIC_BLUE;
	play_ordinary_exchanges(link);
}

TEST(a_grh_is_required)
{
	play_ordinary_exchanges(infiniband(FABRIC_GRH_REQUIRED, FABRIC_GRH_REQUIRED));
}

TEST(a_grh_is_made_up)
{
	play_ordinary_exchanges(omni_path(FABRIC_MADE_UP_GRH, FABRIC_MADE_UP_GRH));
}

/* Stock drops any request whose reported VLAN is wrong, so these are clients. */
static void play_with_wrong_vlan(unsigned int habit, unsigned int address)
{
	struct link *link = ethernet(habit, 0);

	link->stock_needs_first_rtu = true;
	play_at(link, address);
}

TEST(priority_tags_are_reported)
{
	struct link reverse = { .address = FABRIC_IPV4 };

	play_with_wrong_vlan(FABRIC_PRIORITY_TAGS, FABRIC_IPV4);
	if (is_stock())
		return;
	reverse.from = EB1;
	reverse.to = EA1;
	establish(client_on(&reverse), listener_of(&reverse));
}

TEST(no_vlan_is_reported)
{
	play_with_wrong_vlan(FABRIC_VLAN_NEVER, FABRIC_ON_VLAN);
	expect_counted(EA1, "cm_oddities/vlan");
}

TEST(a_vlan_is_always_reported)
{
	play_ordinary_exchanges(ethernet(FABRIC_VLAN_ALWAYS, FABRIC_VLAN_ALWAYS));
}

TEST(two_namespaces_have_one_address)
{
	struct link *link = ethernet(0, 0);
	const struct ib_gid_attr *ours, *first;

	link->address = FABRIC_IN_TWO_NAMESPACES;
	link->stock_needs_first_rtu = true;
	/* A search by address finds the other namespace's entry. */
	ours = client_on(link)->req.ppath_sgid_attr;
	first = rdma_find_gid(ours->device, &ours->gid, ours->gid_type, NULL);
	must(PTR_ERR_OR_ZERO(first));
	expect_true(first != ours);
	rdma_put_gid_attr(first);
	play_ordinary_exchanges(link);
}

TEST(no_header_type_is_reported)
{
	struct link *link = ethernet(FABRIC_NO_HEADER_TYPE, FABRIC_NO_HEADER_TYPE);

	play_at(link, FABRIC_IPV4);
	play_at(link, FABRIC_IPV6);
	link->roce_v1 = true;
	play_ordinary_exchanges(link);
}

static void play_with_length(unsigned int habit)
{
	play_ordinary_exchanges(ethernet(habit, habit));
	expect_counted(EB1, "cm_oddities/length");
}

TEST(the_length_counts_no_header)
{
	play_with_length(FABRIC_LENGTH_WITHOUT_HEADER);
}

TEST(the_length_counts_the_ip_header)
{
	play_with_length(FABRIC_LENGTH_WITH_IP_HEADER);
}

static int dead_sends(struct link *link)
{
	fabric_flush();
	return atomic_read(&link->from->stats.dead_sends) +
	       atomic_read(&link->to->stats.dead_sends);
}

static void lose_and_find_neighbours(struct link *link)
{
	set_neighbour(link->from, link->to, NUD_FAILED);
	set_neighbour(link->to, link->from, NUD_FAILED);
	set_neighbour(link->from, link->to, NUD_REACHABLE);
	set_neighbour(link->to, link->from, NUD_REACHABLE);
}

TEST(handles_die_with_their_neighbours)
{
	struct link *link = ethernet(FABRIC_ARP_TABLE, FABRIC_ARP_TABLE);
	struct connection *old, *waiting;
	int before;

	play_ordinary_exchanges(link);
	old = establish(client_on(link), listener_of(link));
	/* While this one is under way, a handle may be kept for sharing. */
	waiting = reach_from(client_on(link), listener_of(link), CM_MRA_REQ_RCVD);

	lose_and_find_neighbours(link);
	before = dead_sends(link);
	establish(client_on(link), listener_of(link));
	disconnect(old, old->passive);
	complete_handshake(waiting);
	expect_eq(dead_sends(link), before);
}

TEST(few_handles_serve_an_ordinary_day)
{
	play_ordinary_exchanges(ethernet(FABRIC_FEW_HANDLES, FABRIC_FEW_HANDLES));
}

/* How many handles an application can have at once */
static int free_handles(struct fabric_port *port)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = port->num };
	struct ib_pd *pd = ib_alloc_pd(port->device, 0);
	struct ib_ah *handles[FABRIC_FEW];
	int count;

	if (IS_ERR(pd))
		kit_abort("cannot allocate a PD: %pe", pd);
	for (count = 0; count < FABRIC_FEW; count++) {
		handles[count] = rdma_create_ah(pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
		if (IS_ERR(handles[count]))
			break;
	}
	for (int i = 0; i < count; i++)
		rdma_destroy_ah(handles[i], RDMA_DESTROY_AH_SLEEPABLE);
	ib_dealloc_pd(pd);
	return count;
}

/* A has few handles, and each of B's many LIDs is another peer to it. */
static void plug_few_and_many(void)
{
	struct fabric_adapter_config config;

	plug_with(FABRIC_A, FABRIC_FEW_HANDLES);
	fabric_standard_config(FABRIC_B, &config);
	config.ports[0].lmc = 7;
	plug(FABRIC_B, &config);
}

static struct end *client_with_peer(struct fabric_port *from, int peer)
{
	struct end *client = client_of(from, from == A1 ? B1 : A1);

	if (from == A1)
		sa_path_set_dlid(&client->path, lid_of(B1) + peer);
	else
		sa_path_set_slid(&client->path, lid_of(B1) + peer);
	return client;
}

static void connect_to_many_peers(struct fabric_port *from, struct fabric_port *to)
{
	struct connection *connections[MANY_PEERS];
	struct end *listener = listener_on(to);

	for (int i = 0; i < MANY_PEERS; i++)
		connections[i] = establish(client_with_peer(from, i), listener);
	expect_quiet();
	expect_true(free_handles(A1) >= FABRIC_FEW / 2);

	for (int i = 0; i < MANY_PEERS; i++)
		disconnect(connections[i], connections[i]->active);
	wait_until(!atomic_read(&A1->stats.ahs_alive));
	expect_eq(free_handles(A1), FABRIC_FEW);
}

TEST(few_handles_reach_many_servers)
{
	plug_few_and_many();
	connect_to_many_peers(A1, B1);
}

TEST(few_handles_serve_many_clients)
{
	plug_few_and_many();
	connect_to_many_peers(B1, A1);
}

/* Stock holds a handle for each, so this many work there. */
TEST(few_handles_do_not_wait_for_slow_peers)
{
	struct connection *connections[FABRIC_FEW / 2];
	struct end *listener;

	plug_few_and_many();
	listener = listener_on(B1);
	for (int i = 0; i < ARRAY_SIZE(connections); i++)
		connections[i] = request(client_with_peer(A1, i), listener);
	for (int i = 0; i < ARRAY_SIZE(connections); i++)
		complete_handshake(connections[i]);
}

MODULE_DESCRIPTION("CM scenarios on adapters with the habits of real ones");
MODULE_LICENSE("Dual BSD/GPL");
