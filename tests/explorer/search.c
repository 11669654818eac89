// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Visits every world that a scenario can reach, breadth first, so that a fault
 * comes with the shortest way to it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "world.h"

#define MOST_WORLDS	(1 << 24)
#define BUCKETS		(2 * MOST_WORLDS)

/* Host 1 listens, except for peer-to-peer. */
static const struct scenario scenarios[] = {
	{ "connect", CM_CALL_REQ, .requests = { 1 }, .ends = { 1, 2 }, .restarts = 1,
	  .mras = true },
	{ "reconnect", CM_CALL_REQ, .requests = { 2 }, .ends = { 2, 2 }, .restarts = 1 },
	{ "storm", CM_CALL_REQ, .requests = { 2 }, .ends = { 2, 2 }, .full = true },
	{ "sidr_storm", CM_CALL_SIDR_REQ, .requests = { 2 }, .ends = { 2, 2 }, .restarts = 1,
	  .full = true },
	{ "probes", CM_CALL_REQ, .requests = { 1 }, .ends = { 1, 1 }, .restarts = 1,
	  .probes = true },
	{ "lap", CM_CALL_REQ, .requests = { 1 }, .ends = { 1, 1 }, .laps = { 2, 2 },
	  .restarts = 1 },
	{ "lap_mra", CM_CALL_REQ, .requests = { 1 }, .ends = { 1, 1 }, .laps = { 1, 1 },
	  .restarts = 1, .mras = true },
	{ "sidr", CM_CALL_SIDR_REQ, .requests = { 3 }, .ends = { 3, 3 }, .restarts = 2 },
	{ "peer_to_peer", CM_CALL_REQ, .peer_to_peer = true, .requests = { 1, 1 },
	  .ends = { 1, 1 }, .restarts = 1, .mras = true },
	{ "peer_to_peer_again", CM_CALL_REQ, .peer_to_peer = true, .requests = { 2, 1 },
	  .ends = { 2, 1 }, .restarts = 1 },
};

#define INPUT_NAME(name) #name,
static const char * const input_names[] = { CM_INPUTS(INPUT_NAME) };
#define STATE_NAME(name, public, resends) \
	[CM_##name] = #name,
static const char * const state_names[] = { "-", CM_STATES(STATE_NAME) };
static const char * const message_names[] = {
	"", "REQ arrives", "MRA arrives", "REJ arrives", "REP arrives", "RTU arrives",
	"DREQ arrives", "DREP arrives", "SIDR_REQ arrives", "SIDR_REP arrives",
	"LAP arrives", "APR arrives",
};

/* A world, and the move that first led to it */
struct node {
	struct world world;
	u32 parent;
	u32 actor;
	const char *move;
};

const struct scenario *scenario;
static struct node *nodes, next;
static u32 *buckets, count;
static u32 states_seen;

static void print_way(const struct node *node)
{
	const struct end *end;

	if (node->parent)
		print_way(&nodes[node->parent]);
	printf("  id %u: %-16s", node->actor, node->move);
	for_each_end(end, &node->world)
		printf("%s %s", end - node->world.ends == HOST_ENDS ? " |" : "",
		       state_names[end->state]);
	printf("\n");
}

_Noreturn void fail(const char *what)
{
	printf("%s: %s, after\n", scenario->name, what);
	print_way(&next);
	exit(1);
}

static u32 hash(const struct world *world)
{
	u64 sum = 0;
	u32 word;

	for (size_t at = 0; at < sizeof(*world); at += sizeof(word)) {
		memcpy(&word, (const char *)world + at, sizeof(word));
		sum = (sum + word) * 0x9e3779b97f4a7c15;
		sum ^= sum >> 32;
	}
	return sum;
}

static struct world *begin_move(u32 parent, int actor, const char *move)
{
	memcpy(&next.world, &nodes[parent].world, sizeof(next.world));
	next.parent = parent;
	next.actor = actor;
	next.move = move;
	return &next.world;
}

static void end_move(void)
{
	const struct end *end;
	u32 bucket;

	if (!memcmp(&next.world, &nodes[next.parent].world, sizeof(next.world)))
		return;
	for (bucket = hash(&next.world) % BUCKETS; buckets[bucket];
	     bucket = (bucket + 1) % BUCKETS)
		if (!memcmp(&nodes[buckets[bucket]].world, &next.world, sizeof(next.world)))
			return;
	if (count == MOST_WORLDS)
		fail("there are too many worlds");
	buckets[bucket] = count;
	memcpy(&nodes[count++], &next, sizeof(next));

	check_agreement(&next.world);
	check_silence(next.world);
	check_settling(next.world);
	for_each_end(end, &next.world)
		states_seen |= BIT(end->state);
}

/* The table refuses the rest of what a consumer or a timer may not do. */
static bool is_possible(const struct world *world, int id, enum cm_input input)
{
	const struct end *end = &world->ends[id - 1];
	const struct end *other = &world->ends[end->remote_id ? end->remote_id - 1 : 0];

	/* No consumer has such an id. */
	if (end->state == CM_HELD)
		return input == CM_OFFER || input == CM_EXPIRE;

	switch (input) {
	case CM_HOLD:
		return scenario->full;
	case CM_PROBE:
	case CM_PROBE_HARD:
	case CM_PEER_SILENT:
	case CM_KILL:
		return scenario->probes;
	case CM_DEQUEUE:
	case CM_RESEND:
	case CM_GIVE_UP:
	case CM_EXPIRE:
	case CM_TIMEWAIT_OVER:
		return true;
	case CM_CALL_ABANDON:
		return !end->destroyed || end->state == CM_CLOSING;
	case CM_CALL_MRA:
		return !end->destroyed && scenario->mras;
	case CM_CALL_LAP:
	case CM_CALL_PATH_MIG:
		return !end->destroyed && end->laps_sent < scenario->laps[host_of(id)];
	case CM_CALL_COMM_EST:
		/* Data comes only from a QP that has had our REP. */
		return !end->destroyed && other->remote_id == id;
	case CM_CALL_REP:
	case CM_CALL_RTU:
	case CM_CALL_REJ:
	case CM_CALL_DREQ:
	case CM_DREQ_NOT_SENT:
	case CM_CALL_DREP:
	case CM_CALL_APR:
	case CM_CALL_SIDR_REP:
	case CM_CALL_DESTROY:
		return !end->destroyed;
	default:
		return false;
	}
}

static void try_every_move(u32 at)
{
	const struct world *world = &nodes[at].world;

	for (int host = 0; host < HOSTS; host++) {
		for (int queued = 0; queued <= scenario->full; queued++)
			if (start_request(begin_move(at, host * HOST_ENDS + 1, "new request"),
					  host, queued))
				end_move();
		if (world->restarts < scenario->restarts) {
			restart(begin_move(at, host * HOST_ENDS + 1, "host restarts"), host);
			end_move();
		}
	}
	for (int id = 1; id <= ENDS; id++)
		for (int input = 0; world->ends[id - 1].state && input < CM_INPUT_COUNT; input++)
			if (is_possible(world, id, input) &&
			    give_input(begin_move(at, id, input_names[input]),
				       &next.world.ends[id - 1], input))
				end_move();
	for (int i = 0; i < world->messages; i++) {
		struct message message = world->wire[i];

		receive(begin_move(at, message.to, message_names[message.type]), message);
		end_move();
	}
}

/* With no argument, runs every scenario. */
int main(int argc, char **argv)
{
	nodes = calloc(MOST_WORLDS, sizeof(*nodes));
	for (scenario = scenarios; scenario < scenarios + ARRAY_SIZE(scenarios); scenario++) {
		if (argc > 1 && strcmp(argv[1], scenario->name))
			continue;
		buckets = calloc(BUCKETS, sizeof(*buckets));
		assert(nodes && buckets);
		count = 1;
		for (u32 at = 0; at < count; at++)
			try_every_move(at);
		printf("%s: %u worlds\n", scenario->name, count);
		free(buckets);
	}
	printf("never seen:");
	for (int state = CM_IDLE; state < CM_STATE_COUNT; state++)
		if (!cm_state_in(state, states_seen))
			printf(" %s", state_names[state]);
	printf("\n");
	return 0;
}
