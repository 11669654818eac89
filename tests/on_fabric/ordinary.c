// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The exchanges of an ordinary day. Each must end alike under either CM. */

#include <net/addrconf.h>

#include "ordinary.h"

/* Stock waits 256 ms to mend each loss. Ours can afford timers that suit a slow host. */
#define MENDING_TIMEOUT	(is_stock() ? 16 : 19)
#define MOST_RETRIES	15

static union ib_gid link_local_gid(const struct fabric_port *port)
{
	union ib_gid gid = { .raw = { 0xfe, 0x80 } };

	addrconf_addr_eui48(gid.raw + 8, port->netdev->dev_addr);
	return gid;
}

struct end *client_on(struct link *link)
{
	struct end *client = client_in(link->pkey ?: IB_DEFAULT_PKEY_FULL, link->from, link->to);

	if (link->roce_v1) {
		union ib_gid sgid = link_local_gid(link->from), dgid = link_local_gid(link->to);

		use_gids(client, &sgid, &dgid, IB_GID_TYPE_ROCE);
	} else if (link->address) {
		use_gids(client, &link->from->config.gids[link->address],
			 &link->to->config.gids[link->address], IB_GID_TYPE_ROCE_UDP_ENCAP);
	}
	return client;
}

struct end *listener_of(struct link *link)
{
	if (!link->listener)
		link->listener = listener_on(link->to);
	return link->listener;
}

static struct connection *request_on(struct link *link)
{
	return request(client_on(link), listener_of(link));
}

static void check_qp_leads_to(struct end *end, struct fabric_port *peer)
{
	struct rdma_ah_attr *ah = &qp_setup(end, IB_QPS_RTR)->attr.ah_attr;

	if (peer->netdev)
		expect_bytes(ah->roce.dmac, peer->netdev->dev_addr, ETH_ALEN);
	else
		expect_eq(dlid_in(ah), lid_of(peer));
	if (peer->netdev || rdma_is_grh_required(end->port->device, end->port->num))
		expect_true(ah->ah_flags & IB_AH_GRH);
}

static void the_client_disconnects(struct link *link)
{
	struct connection *c = complete_handshake(request_on(link));

	check_qp_leads_to(c->active, link->to);
	check_qp_leads_to(c->passive, link->from);
	disconnect(c, c->active);
}

static void the_server_delays_and_disconnects(struct link *link)
{
	struct connection *c = advance(request_on(link), CM_MRA_REQ_RCVD);

	complete_handshake(c);
	disconnect(c, c->passive);
}

static void nobody_listens(struct link *link)
{
	struct end *client = client_on(link);

	client->req.service_id = cpu_to_be64(TEST_SERVICE + 1);
	ask(client);
	expect_rej(link->to, IB_CM_REJ_INVALID_SERVICE_ID, ABOUT_REQ);
	expect_rejected(client, IB_CM_REJ_INVALID_SERVICE_ID);
}

static void the_server_rejects(struct link *link)
{
	struct connection *c = request_on(link);

	must(ib_send_cm_rej(c->passive->id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, DATA("no")));
	expect_rej(link->to, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REQ);
	expect_text(expect_event(c->active, IB_CM_REJ_RECEIVED)->data, "no");
}

static void the_client_rejects(struct link *link)
{
	struct connection *c = request_on(link);

	advance(c, CM_REP_RCVD);
	must(ib_send_cm_rej(c->active->id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0));
	expect_rej(link->from, IB_CM_REJ_CONSUMER_DEFINED, ABOUT_REP);
	if (link->client_is_proxied) {
		hold(link->to, MSG_REJ);
		destroy(c->passive);
		expect_packet(link->to, MSG_REJ);
		clear_rules();
		return;
	}
	expect_rejected(c->passive, IB_CM_REJ_CONSUMER_DEFINED);
}

static void the_client_withdraws(struct link *link)
{
	struct connection *c = request_on(link);

	destroy(c->active);
	expect_rej(link->from, IB_CM_REJ_TIMEOUT, ABOUT_OTHER);
	expect_rejected(c->passive, IB_CM_REJ_TIMEOUT);
}

static void destroy_one_end(struct end *gone, struct end *other)
{
	destroy(gone);
	expect_packet(gone->port, MSG_DREQ);
	expect_event(other, IB_CM_DREQ_RECEIVED);
	must(ib_send_cm_drep(other->id, NULL, 0));
	expect_packet(other->port, MSG_DREP);
}

static void the_client_is_destroyed(struct link *link)
{
	struct connection *c = complete_handshake(request_on(link));

	destroy_one_end(c->active, c->passive);
}

static void the_server_is_destroyed(struct link *link)
{
	struct connection *c = complete_handshake(request_on(link));

	destroy_one_end(c->passive, c->active);
}

static void a_service_is_resolved(struct link *link)
{
	struct end *client = client_on(link), *listener = listener_of(link), *server;

	server = reach_from(client, listener, CM_SIDR_REQ_RCVD)->passive;
	must(send_sidr_rep(server));
	expect_packet(link->to, MSG_SIDR_REP);
	expect_eq(expect_event(client, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.qpn,
		  server->sidr_rep.qp_num);
}

static void each_message_is_lost_once(struct link *link)
{
	struct end *client = client_on(link);
	struct connection *c;

	client->path.packet_life_time = 1;
	client->req.remote_cm_response_timeout = MENDING_TIMEOUT;
	client->req.local_cm_response_timeout = MENDING_TIMEOUT;
	client->req.max_cm_retries = MOST_RETRIES;
	drop_next(link->from, MSG_REQ, 1);
	drop_next(link->to, MSG_REP, 1);
	if (!(link->stock_needs_first_rtu && is_stock()))
		drop_next(link->from, MSG_RTU, 1);
	c = establish(client, listener_of(link));

	drop_next(link->from, MSG_DREQ, 1);
	drop_next(link->to, MSG_DREP, 1);
	must(ib_send_cm_dreq(client->id, NULL, 0));
	expect_packet(link->from, MSG_DREQ);
	expect_event(c->passive, IB_CM_DREQ_RECEIVED);
	/* Stock would answer no DREQ for an id that is idle after its timewait. */
	destroy(c->passive);
	expect_packet(link->to, MSG_DREP);
	expect_event(client, IB_CM_DREP_RECEIVED);
}

#define EXCHANGE(name) { #name, name }
const struct exchange ordinary_exchanges[] = {
	EXCHANGE(the_client_disconnects),
	EXCHANGE(the_server_delays_and_disconnects),
	EXCHANGE(nobody_listens),
	EXCHANGE(the_server_rejects),
	EXCHANGE(the_client_rejects),
	EXCHANGE(the_client_withdraws),
	EXCHANGE(the_client_is_destroyed),
	EXCHANGE(the_server_is_destroyed),
	EXCHANGE(a_service_is_resolved),
	EXCHANGE(each_message_is_lost_once),
};

void play_ordinary_exchanges(struct link *link)
{
	for (int i = 0; i < ORDINARY_EXCHANGES; i++)
		ordinary_exchanges[i].play(link);
}
