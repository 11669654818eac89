// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fuzzes the receive path. Each episode brings a connection to some state, and
 * then mixes calls, time, and packets that are copies of real ones with fields
 * changed. The sanitizers, and the checks of each timeline, are the oracle.
 */
#include <linux/moduleparam.h>
#include <linux/prandom.h>

#include "timeline.h"

#define EPISODE_PACKETS	100
/* New hosts cost far more than an episode does. */
#define STAGE_EPISODES	200

static unsigned int fuzz_seed = 1;
static unsigned int fuzz_packets = 10000;
module_param(fuzz_seed, uint, 0);
module_param(fuzz_packets, uint, 0);

#define FIELD_CONSTANT(message, name, byte, bit, width) CM_FIELD_##message##_##name,
static const enum cm_field fields[] = { CM_FIELDS(FIELD_CONSTANT) };
static struct end *const ends[] = { &client, &server, &servers[1], &servers[2], &third };

static struct rnd_state random;
static struct sim_packet corpus[32];
static unsigned int corpus_size;
/* The states in which an id has been sent a fuzzed packet */
static u32 states_hit;

static u32 below(u32 limit)
{
	return prandom_u32_state(&random) % limit;
}

static struct end *any_end(void)
{
	return ends[below(below(4) ? 2 : ARRAY_SIZE(ends))];
}

static u64 any_value(void)
{
	struct end *end = any_end();

	switch (below(6)) {
	case 0:
		return end->id ? number_of(end) : 0;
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

static void mutate(struct sim_packet *fuzzed)
{
	enum cm_field field = fields[below(ARRAY_SIZE(fields))];

	switch (below(16)) {
	case 0:
		fuzzed->slid = SIM_LID(below(SIM_HOSTS + 1), below(SIM_PORTS + 1));
		break;
	case 1:
		fuzzed->dlid = SIM_LID(below(SIM_HOSTS), 1 + below(SIM_PORTS));
		break;
	case 2:
		fuzzed->grh = below(2);
		fuzzed->pkey_index = below(3);
		fuzzed->missing_bytes = below(8) ? 0 : below(sizeof(fuzzed->msg));
		break;
	case 3:
		((u8 *)&fuzzed->msg)[below(sizeof(fuzzed->msg))] = below(U8_MAX + 1);
		break;
	case 4:
		fuzzed->msg.mad_hdr.method = below(4) ? IB_MGMT_METHOD_SEND :
							IB_MGMT_METHOD_GET;
		fallthrough;
	case 5 ... 7:
		fuzzed->msg.mad_hdr.attr_id =
			cpu_to_be16(below(12) ? CM_FIRST_ATTR_ID + below(13) : 1);
		break;
	default:
		if (CM_FIELD_WIDTH(field) <= 64)
			cm_field_set(field, &fuzzed->msg, any_value());
		else
			prandom_bytes_state(&random, cm_field_bytes(field, &fuzzed->msg), 16);
	}
}

/* To the id numbered @target, unless that is 0 */
static void send_fuzzed_packet(u32 target)
{
	struct sim_packet fuzzed = corpus[below(min_t(u32, corpus_size, ARRAY_SIZE(corpus)))];
	unsigned int changes = below(4);
	struct cm_id *id;

	while (changes--)
		mutate(&fuzzed);
	if (target) {
		fuzzed.msg.mad_hdr.method = IB_MGMT_METHOD_SEND;
		fuzzed.msg.mad_hdr.attr_id = cpu_to_be16(CM_FIRST_ATTR_ID + 1 + below(6));
		CM_SET(ANY_REMOTE_COMM_ID, &fuzzed.msg, target);
	}
	id = cm_id_find(cm_msg_receiver_id(&fuzzed.msg));
	if (id) {
		states_hit |= BIT(id->state);
		cm_id_put(id);
	}
	sim_receive(&fuzzed);
}

/* What a consumer in this state would do next; sometimes it is something else. */
static void make_a_call(struct end *end)
{
	struct sa_path_rec back = make_path(SERVER_HOST, CLIENT_HOST, 2);
	struct ib_qp_attr attr = { .qp_state = below(IB_QPS_RTS + 1) };
	struct ib_cm_id *id = end->id;
	int mask;

	switch (below(16)) {
	case 0:
		destroy(end);
		break;
	case 1:
		end->verdict = below(2) ? -ENOMEM : -EIO;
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
		ib_send_cm_lap(id, end == &client ? &alternate_path : &back, NULL, 0);
		break;
	case 9:
		if (below(2))
			ib_send_cm_sidr_req(id, &sidr_req_param);
		else
			ib_send_cm_req_peer_to_peer(id, &req_param);
		break;
	default:
		ib_send_cm_req(id, &req_param);
		ib_send_cm_rep(id, &rep_param);
		ib_send_cm_rtu(id, "rtu", below(4));
		ib_send_cm_drep(id, "drep", below(5));
		ib_send_cm_apr(id, below(2), NULL, 0, NULL, 0);
		ib_send_cm_sidr_rep(id, &sidr_rep_param);
	}
}

/* A packet and its mirror image both carry ids that somebody knows. */
static void learn(const struct sim_packet *real)
{
	struct sim_packet *mirror;

	corpus[corpus_size++ % ARRAY_SIZE(corpus)] = *real;
	mirror = &corpus[corpus_size++ % ARRAY_SIZE(corpus)];
	*mirror = *real;
	swap(mirror->slid, mirror->dlid);
	CM_SET(ANY_LOCAL_COMM_ID, &mirror->msg, CM_GET(ANY_REMOTE_COMM_ID, &real->msg));
	CM_SET(ANY_REMOTE_COMM_ID, &mirror->msg, CM_GET(ANY_LOCAL_COMM_ID, &real->msg));
}

static void carry_packets(void)
{
	while (sim_take(&packet)) {
		learn(&packet);
		/* Answers to a Get go to whoever asked, and not to a CM. */
		if (below(4) && cm_msg_type(&packet.msg))
			sim_receive(&packet);
	}
}

/* Returns the number of an id that is in the episode's state. */
static u32 begin_episode(unsigned int episode)
{
	enum cm_state state = CM_IDLE + episode % (CM_DESTROYED - CM_IDLE);
	u32 number;

	if (episode % STAGE_EPISODES == 0)
		reset_stage();
	primary_path.hop_limit = below(3);
	req_param.alternate_path = below(2) ? &alternate_path : NULL;
	req_param.qp_type = below(4) ? IB_QPT_RC : IB_QPT_XRC_INI;
	corpus_size = 0;
	number = number_of(reach(state == CM_CLOSING ? CM_ESTABLISHED : state));
	if (state == CM_CLOSING)
		destroy(&client);
	/* The last packet delivered, and then the one that is on the wire */
	learn(&packet);
	if (next_packet())
		learn(&packet);
	return number;
}

/* Whatever has happened, every id settles and the next episode can connect. */
static void end_episode(void)
{
	int i;

	sim_settle();
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		destroy(ends[i]);
		*ends[i] = (struct end){};
	}
	sim_pass(CM_CLOSING_MS);
	while (sim_take(&packet))
		;
	EQ(sim.send_buffers, 0);
	EQ(sim.recv_buffers, 0);
	create(&client, CLIENT_HOST);
	create(&third, THIRD_HOST);
}

static void fuzzed_packets_do_no_harm(struct kunit *test)
{
	unsigned int sent;

	prandom_seed_state(&random, fuzz_seed);
	for (sent = 0; sent < fuzz_packets; sent++) {
		struct end *end = any_end();

		if (sent % EPISODE_PACKETS == 0) {
			end_episode();
			send_fuzzed_packet(begin_episode(sent / EPISODE_PACKETS));
		} else {
			send_fuzzed_packet(0);
		}
		if (!below(3))
			carry_packets();
		if (end->id && !below(8))
			make_a_call(end);
		if (!below(64))
			sim_pass(1 << below(14));
		if (!client.id)
			create(&client, CLIENT_HOST);
		cond_resched();
	}
	kunit_info(test, "seed %u, %u packets, to ids in %u states\n", fuzz_seed, sent,
		   hweight32(states_hit));
	/* A destroyed id cannot be found for long. */
	EQ(states_hit | CM_IN(DESTROYED), GENMASK(CM_STATE_COUNT - 1, 1));
}

static struct kunit_case fuzz_cases[] = {
	KUNIT_CASE_SLOW(fuzzed_packets_do_no_harm),
	{}
};

TIMELINE_SUITE("cm_fuzz", fuzz_cases);
