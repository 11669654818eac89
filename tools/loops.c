// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds failures in the history, such as a client that connects and is dropped over and over.
 * A round is the connections that stood together, as the queues of one NVMe controller do.
 */
#include "why.h"

#define LEAST_ROUNDS		5
#define MAX_LIFE_SECONDS	60
#define MAX_PAUSE_SECONDS	120
#define MAX_LOGIN_SECONDS	5

/* A run of rounds so far, between one peer and one service */
struct run {
	double ended;
	uint64_t rounds;
	uint64_t ended_by_peer;
	uint64_t longest_ms;
	/* The latest connection began a round. */
	bool alone;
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
	run->alone = lived_ms <= MAX_LIFE_SECONDS * 1000 && began > run->ended;
	if (run->alone) {
		run->rounds++;
		run->ended_by_peer += text_is(ended, "ended_by", "peer");
	}
	if (run->rounds && lived_ms > run->longest_ms)
		run->longest_ms = lived_ms;
	run->ended = seconds_of(ended);
}

/* An NVMe target judges the NQNs on the admin queue, and the host then closes that. */
static bool is_nvme_login(json_object *ended)
{
	return has_port(ended, NVME_PORT) &&
	       number_of(ended, "lived_ms") <= MAX_LOGIN_SECONDS * 1000 &&
	       text_is(ended, "reason", "disconnected") &&
	       text_is(ended, "ended_by", text_is(ended, "role", "active") ? "local" : "peer");
}

/* @present remembers the answer for each device. */
static bool has_lost_device(json_object *ended, json_object *present)
{
	const char *device = text_of(ended, "device");

	if (!field(present, device))
		set_number(present, device, is_device(device));
	return text_is(ended, "ended_by", "local") && !number_of(present, device);
}

/* Keeps a copy of @ended, in place of the last with this @reason and @key. */
static json_object *note(json_object *found, const char *reason, const char *key,
			 json_object *ended)
{
	json_object *failure = copy_row(ended);

	set_text(failure, "reason", reason);
	set_number(failure, "count", 1);
	json_object_object_add(found, cell("%s %s", reason, key), failure);
	return failure;
}

static void note_loop(json_object *found, const char *key, json_object *ended,
		      const struct run *run)
{
	json_object *loop = note(found, "connection_loop", key, ended);

	set_text(loop, "ended_by", 2 * run->ended_by_peer > run->rounds ? "peer" : "local");
	set_number(loop, "count", run->rounds);
	set_number(loop, "lived_ms", run->longest_ms);
}

/* Adds an entry about the latest of each kind, for each peer and service, or each device. */
void add_endings(json_object *failures)
{
	json_object *runs = need(json_object_new_object()), *found = need(json_object_new_object());
	json_object *ended, *history = netlink_rows(IB_CM_NL_GET_HISTORY);
	json_object *present = need(json_object_new_object());
	json_object_iter failure;

	sort_by_time(history);
	for_each_row(ended, history) {
		const char *key = cell("%s %s %s %s", port_cell(ended), text_of(ended, "role"),
				       peer_cell(ended), text_of(ended, "service_id"));
		struct run *run = run_of(runs, key);

		extend(run, ended);
		if (run->rounds >= LEAST_ROUNDS)
			note_loop(found, key, ended, run);
		if (run->alone && is_nvme_login(ended))
			note(found, "closed_at_once", key, ended);
		else
			json_object_object_del(found, cell("closed_at_once %s", key));
		if (has_lost_device(ended, present))
			note(found, "device_gone", text_of(ended, "device"), ended);
	}
	json_object_object_foreachC(found, failure)
		append_row(failure.val, failures);
	json_object_put(history);
	json_object_put(present);
	json_object_put(found);
	json_object_put(runs);
}
