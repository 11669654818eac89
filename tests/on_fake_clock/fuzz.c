// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fuzzes the receive path. Each episode brings a connection to some state, and
 * then mixes calls, time, and packets that are copies of real ones with fields
 * changed. The sanitizers, and the checks of each timeline, are the oracle.
 */
#include <linux/moduleparam.h>
#include <linux/prandom.h>

#include "fake_clock.h"
#include "base/window.h"
#include "exchange/exchange.h"

SUITE(fuzz, with_defaults);

/* Shared, so that connections go stale */
#define CLIENT_QPN	0x111
#define SERVER_QPN	0x222

#define EPISODE_PACKETS	100
/* New adapters cost far more than an episode does. */
#define STAGE_EPISODES	200

static unsigned int fuzz_seed = 1;
static unsigned int fuzz_packets = 10000;
module_param(fuzz_seed, uint, 0);
module_param(fuzz_packets, uint, 0);

#define FIELD_CONSTANT(message, name, byte, bit, width) CM_FIELD_##message##_##name,
static const enum cm_field fields[] = { CM_FIELDS(FIELD_CONSTANT) };

enum { CLIENT, SERVER, LAST_SERVER = SERVER + 2, THIRD, ENDS };
static struct end *ends[ENDS];

static struct rnd_state random;
static struct fabric_packet corpus[32];
static unsigned int corpus_size;
/* The states in which an id has been sent a fuzzed packet */
static u32 states_hit;

#define mad_of(packet) ((struct ib_mad *)(packet)->bytes)

static u32 below(u32 limit)
{
	return prandom_u32_state(&random) % limit;
}

static struct end *any_end(void)
{
	return ends[below(below(4) ? 2 : ENDS)] ?: ends[CLIENT];
}

static struct fabric_port *any_port(void)
{
	return port_of(below(FABRIC_C + 1), 1 + below(FABRIC_PORTS));
}

static struct fabric_port *port_with_lid(u32 lid)
{
	for (int adapter = FABRIC_A; adapter <= FABRIC_C; adapter++)
		for (int num = 1; num <= FABRIC_PORTS; num++)
			if (lid_of(port_of(adapter, num)) == lid)
				return port_of(adapter, num);
	return B1;
}

static u64 any_value(void)
{
	struct end *end = any_end();

	switch (below(6)) {
	case 0:
		return end->id ? be32_to_cpu(end->id->local_id) : 0;
	case 1:
		return below(2) ? SERVER_QPN : CLIENT_QPN;
	case 2:
		return below(2) ? 0 : U64_MAX;
	case 3:
		return (u64)prandom_u32_state(&random) << 32 | prandom_u32_state(&random);
	default:
		return below(36);
	}
}

static void mutate(struct fabric_packet *fuzzed)
{
	enum cm_field field = fields[below(ARRAY_SIZE(fields))];
	struct fabric_port *port = any_port();

	switch (below(16)) {
	case 0:
		fuzzed->slid = below(2) ? lid_of(port) : below(4);
		fuzzed->sgid = *gid_of(port);
		break;
	case 1:
		fuzzed->dlid = lid_of(port);
		fuzzed->dgid = *gid_of(port);
		break;
	case 2:
		fuzzed->has_grh = below(2);
		fuzzed->dgid = *gid_of(port_with_lid(fuzzed->dlid));
		fuzzed->pkey = port->config.pkeys[below(3)];
		fuzzed->length = IB_MGMT_MAD_SIZE - (below(8) ? 0 : below(IB_MGMT_MAD_SIZE));
		break;
	case 3:
		fuzzed->bytes[below(IB_MGMT_MAD_SIZE)] = below(U8_MAX + 1);
		break;
	case 4:
		fuzzed->hdr.method = below(4) ? IB_MGMT_METHOD_SEND : IB_MGMT_METHOD_GET;
		fallthrough;
	case 5 ... 7:
		fuzzed->hdr.attr_id = cpu_to_be16(below(12) ? CM_FIRST_ATTR_ID + below(13) : 1);
		break;
	default:
		if (CM_FIELD_WIDTH(field) <= 64)
			cm_field_set(field, mad_of(fuzzed), any_value());
		else
			prandom_bytes_state(&random, cm_field_bytes(field, mad_of(fuzzed)), 16);
	}
}

/* To the id numbered @target, unless that is 0 */
static void send_fuzzed_packet(u32 target)
{
	struct fabric_packet fuzzed = corpus[below(min_t(u32, corpus_size, ARRAY_SIZE(corpus)))];
	unsigned int changes = below(4);
	struct cm_id *id;

	while (changes--)
		mutate(&fuzzed);
	if (target) {
		fuzzed.hdr.method = IB_MGMT_METHOD_SEND;
		fuzzed.hdr.attr_id = cpu_to_be16(CM_FIRST_ATTR_ID + 1 + below(6));
		CM_SET(ANY_REMOTE_COMM_ID, mad_of(&fuzzed), target);
	}
	id = cm_id_find(cm_msg_receiver_id(mad_of(&fuzzed)));
	if (id) {
		states_hit |= BIT(id->state);
		cm_id_put(id);
	}
	fabric_inject(&fuzzed);
}

/* What a consumer in this state would do next; sometimes it is something else. */
static void make_a_call(struct end *end)
{
	struct sa_path_rec alternate = end == ends[CLIENT] ? path_between(A2, B2) :
							     path_between(B2, A2);
	struct ib_qp_attr attr = { .qp_state = below(IB_QPS_RTS + 1) };
	struct ib_cm_id *id = end->id;
	int mask;

	switch (below(16)) {
	case 0:
		destroy(end);
		break;
	case 1:
		end->result = below(2) ? -ENOMEM : -EIO;
		break;
	case 2:
		ib_send_cm_rej(id, below(36), NULL, 0, NULL, 0);
		break;
	case 3:
		ib_send_cm_dreq(id, "dreq", below(5));
		break;
	case 4 ... 5:
		ib_send_cm_mra(id, below(32) | below(2) * IB_CM_MRA_FLAG_DELAY, "mra", below(4));
		break;
	case 6:
		ib_cm_notify(id, below(2) ? IB_EVENT_COMM_EST : IB_EVENT_PATH_MIG);
		ib_cm_init_qp_attr(id, &attr, &mask);
		break;
	case 7 ... 8:
		ib_send_cm_lap(id, &alternate, NULL, 0);
		break;
	case 9:
		if (below(2))
			send_sidr_req(end);
		else
			ib_send_cm_req_peer_to_peer(id, &end->req);
		break;
	case 10:
		if (below(4))
			cm_probe_now(to_cm_id(id));
		else
			cm_kill(to_cm_id(id));
		break;
	default:
		send_req(end);
		send_rep(end);
		ib_send_cm_rtu(id, "rtu", below(4));
		ib_send_cm_drep(id, "drep", below(5));
		ib_send_cm_apr(id, below(2), NULL, 0, NULL, 0);
		send_sidr_rep(end);
	}
}

/* A packet and its mirror image both carry ids that somebody knows. */
static void learn(const struct fabric_packet *real)
{
	struct fabric_packet *mirror;

	corpus[corpus_size++ % ARRAY_SIZE(corpus)] = *real;
	mirror = &corpus[corpus_size++ % ARRAY_SIZE(corpus)];
	*mirror = *real;
	swap(mirror->slid, mirror->dlid);
	swap(mirror->sgid, mirror->dgid);
	CM_SET(ANY_LOCAL_COMM_ID, mad_of(mirror), CM_GET(ANY_REMOTE_COMM_ID, mad_of(real)));
	CM_SET(ANY_REMOTE_COMM_ID, mad_of(mirror), CM_GET(ANY_LOCAL_COMM_ID, mad_of(real)));
}

static void learn_and_lose_some(void *context, struct fabric_port *from,
				struct fabric_packet *packet, struct fabric_verdict *verdict)
{
	learn(packet);
	verdict->copies = !!below(4);
}

/* A request takes a server's place, if one is free. */
static int take_a_place(struct end *end, const struct ib_cm_event *event)
{
	for (int place = SERVER; place <= LAST_SERVER; place++) {
		if (!ends[place] || !ends[place]->id) {
			ends[place] = end;
			end->hook = NULL;
			end->rep.qp_num = SERVER_QPN;
			return 0;
		}
	}
	return -ENOMEM;
}

static struct ib_cm_id *refused_id;

static int refuse(struct end *end, const struct ib_cm_event *event)
{
	refused_id = end->id;
	return -ENOMEM;
}

static struct end *new_client(void)
{
	struct end *client = client_of(A1, B1);

	ends[CLIENT] = client;
	client->path.hop_limit = below(3);
	if (below(2))
		add_alternate(client, A2, B2);
	client->req.qp_type = below(4) ? IB_QPT_RC : IB_QPT_XRC_INI;
	client->req.qp_num = CLIENT_QPN;
	return client;
}

/* For the states that no plain exchange reaches */
static struct cm_id *make_it_wait(struct connection *c, enum cm_state state)
{
	struct end *ahead = client_of(A1, B1);

	if (state == CM_HELD) {
		c->listener->hook = refuse;
		advance(c, CM_REQ_RCVD);
		c->listener->hook = take_a_place;
		return to_cm_id(refused_id);
	}
	set_parameter("request_window", 1);
	pass_ms(CM_WINDOW_PAUSE_MS);
	ahead->path = c->active->path;
	c->last = ask(ahead);
	must(state == CM_REQ_QUEUED ? send_req(c->active) : send_sidr_req(c->active));
	return to_cm_id(c->active->id);
}

static struct ib_cm_id *kill_it(struct connection *c, enum cm_state state)
{
	struct ib_cm_id *id = advance(c, CM_ESTABLISHED)->active->id;

	hold(A1, MSG_DREQ);
	must(cm_kill(to_cm_id(id)));
	if (state == CM_CUT)
		pass_ms(CM_CUT_MS);
	else if (state == CM_CUT_TIMEWAIT)
		must(ib_send_cm_drep(id, NULL, 0));
	return id;
}

/* Returns the number of an id that is in the episode's state. */
static u32 begin_episode(unsigned int episode)
{
	enum cm_state state = CM_IDLE + episode % (CM_DESTROYED - CM_IDLE);
	struct end *client, *listener;
	struct connection *c;
	struct ib_cm_id *id;
	u32 number;

	if (episode % STAGE_EPISODES == 0)
		begin_anew();
	kit_start_packets(false);
	listener = listener_on(B1);
	listener->hook = take_a_place;
	ends[THIRD] = client_of(C1, B1);
	client = new_client();
	c = connection_between(client, listener);
	if (cm_state_in(state, CM_QUEUED | CM_IN(HELD)))
		id = &make_it_wait(c, state)->public;
	else if (cm_state_in(state, CM_IN(CUT) | CM_CUT_RESENDING))
		id = kill_it(c, state);
	else
		id = advance(c, state == CM_CLOSING ? CM_ESTABLISHED : state)->subject->id;
	number = be32_to_cpu(id->local_id);

	fabric_set_tap(learn_and_lose_some, NULL);
	if (c->req) {
		corpus_size = 0;
		learn(c->req);
	}
	learn(c->last ?: forge(A1, B1, MSG_REQ));
	if (state == CM_CLOSING)
		destroy(client);
	return number;
}

/* Whatever has happened, every id settles and the next episode can connect. */
static void end_episode(void)
{
	kit_settle();
	kit_destroy_ends();
	memset(ends, 0, sizeof(ends));
	pass_ms(CM_CLOSING_MS);
	expect_eq(fake.send_buffers, 0);
	expect_eq(fake.recv_buffers, 0);
}

TEST(fuzzed_packets_do_no_harm)
{
	unsigned int sent;

	prandom_seed_state(&random, fuzz_seed);
	for (sent = 0; sent < fuzz_packets; sent++) {
		struct end *end;

		if (sent % EPISODE_PACKETS == 0) {
			end_episode();
			send_fuzzed_packet(begin_episode(sent / EPISODE_PACKETS));
		} else {
			send_fuzzed_packet(0);
		}
		if (!below(3))
			kit_settle();
		end = any_end();
		if (end->id && !below(8))
			make_a_call(end);
		if (!below(64))
			pass_ms(1 << below(14));
		if (!ends[CLIENT]->id)
			new_client();
		cond_resched();
	}
	allow_leftovers();
	kunit_info(test, "seed %u, %u packets, to ids in %u states\n", fuzz_seed, sent,
		   hweight32(states_hit));
	/* A destroyed id cannot be found for long. */
	expect_eq(states_hit | CM_IN(DESTROYED), GENMASK(CM_STATE_COUNT - 1, 1));
}
