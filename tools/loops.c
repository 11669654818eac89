// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds in the history the clients that connect and are dropped, over and over. A round is
 * the connections that stood together, as the queues of one NVMe controller do.
 */
#include "why.h"

#define LEAST_ROUNDS		5
#define MAX_LIFE_SECONDS	60
#define MAX_PAUSE_SECONDS	120

/* A run of rounds so far, between one peer and one service */
struct run {
	double ended;
	uint64_t rounds;
	uint64_t ended_by_peer;
	uint64_t longest_ms;
};

static void free_run(json_object *holder, void *run)
{
	free(run);
}

static struct run *run_of(json_object *runs, const char *key)
{
	json_object *holder = field(runs, key);

	if (!holder) {
		holder = need(json_object_new_object());
		json_object_set_userdata(holder, need(calloc(1, sizeof(struct run))), free_run);
		json_object_object_add(runs, key, holder);
	}
	return json_object_get_userdata(holder);
}

static void extend(struct run *run, json_object *ended)
{
	uint64_t lived_ms = number_of(ended, "lived_ms");
	double began = seconds_of(ended) - lived_ms / 1e3;

	if (lived_ms > MAX_LIFE_SECONDS * 1000 || began - run->ended > MAX_PAUSE_SECONDS)
		*run = (struct run){};
	/* Whoever ends a round's first connection brings the others down. */
	if (lived_ms <= MAX_LIFE_SECONDS * 1000 && began > run->ended) {
		run->rounds++;
		run->ended_by_peer += text_is(ended, "ended_by", "peer");
	}
	if (run->rounds && lived_ms > run->longest_ms)
		run->longest_ms = lived_ms;
	run->ended = seconds_of(ended);
}

/* Adds an entry for each peer and service that has had a loop, about its latest. */
void add_loops(json_object *failures)
{
	json_object *runs = need(json_object_new_object()), *loops = need(json_object_new_object());
	json_object *ended, *history = netlink_rows(IB_CM_NL_GET_HISTORY);
	json_object_iter loop;

	sort_by_time(history);
	for_each_row(ended, history) {
		const char *key = cell("%s %s %s %s", port_cell(ended), text_of(ended, "role"),
				       peer_cell(ended), text_of(ended, "service_id"));
		struct run *run = run_of(runs, key);

		extend(run, ended);
		if (run->rounds < LEAST_ROUNDS)
			continue;
		json_object_object_add(loops, key, json_object_get(ended));
		set_text(ended, "reason", "connection_loop");
		set_text(ended, "ended_by", 2 * run->ended_by_peer > run->rounds ? "peer" : "local");
		set_number(ended, "count", run->rounds);
		set_number(ended, "lived_ms", run->longest_ms);
	}
	json_object_object_foreachC(loops, loop)
		append_row(loop.val, failures);
	json_object_put(history);
	json_object_put(loops);
	json_object_put(runs);
}
