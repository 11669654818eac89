// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm ping. */
#include <net/if.h>
#include <signal.h>

#include "ping.h"

#define DEFAULT_COUNT		3
#define DEFAULT_INTERVAL	1

struct tally {
	unsigned int sent;
	unsigned int answered;
	double least, total, most;
};

static struct target parse_target(void)
{
	struct target target = {};
	char *address, *scope;
	uint64_t lid;

	if (!options.target)
		errx(STATUS_USAGE, "ping needs a LID, a GID or an IP address");
	scope = need(strdup(options.target));
	address = strsep(&scope, "%");
	if (parse_number(options.target, MAX_UNICAST_LID, &lid) && lid)
		target.lid = lid;
	else if (!parse_gid(address, &target.gid))
		errx(STATUS_USAGE, "\"%s\" is not a LID (1 to %#x), a GID or an IP address",
		     options.target, MAX_UNICAST_LID);
	if (scope) {
		target.scope = if_nametoindex(scope);
		if (!target.scope)
			errx(STATUS_USAGE, "there is no interface \"%s\"", scope);
	}
	if (options.lid && (target.lid || IN6_IS_ADDR_V4MAPPED(&target.gid)))
		errx(STATUS_USAGE, "--lid goes with an InfiniBand GID");
	free(address);
	return target;
}

static void set_ms(json_object *row, const char *name, double ms)
{
	json_object_object_add(row, name, need(json_object_new_double_s(ms, cell("%.3f", ms))));
}

static void note_probe(json_object *result, struct tally *tally, const char *answer, double ms)
{
	json_object *probe;

	tally->sent++;
	if (answer) {
		if (!tally->answered++ || ms < tally->least)
			tally->least = ms;
		if (ms > tally->most)
			tally->most = ms;
		tally->total += ms;
	}
	if (!options.json) {
		if (answer && !strcmp(answer, SIDR_ANSWER))
			answer = "answered";
		printf("probe %u: %s\n", tally->sent,
		       answer ? cell("%.3f ms, %s", ms, answer) : "no answer");
		fflush(stdout);
		return;
	}

	probe = need(json_object_new_object());
	set_number(probe, "probe", tally->sent);
	if (answer) {
		set_text(probe, "answer", answer);
		set_ms(probe, "ms", ms);
	}
	json_object_array_add(field(result, "probes"), probe);
}

static void print_tally(json_object *result, const struct tally *tally)
{
	if (options.json) {
		set_number(result, "sent", tally->sent);
		set_number(result, "answered", tally->answered);
		json_line(result);
		return;
	}
	printf("%u sent, %u answered", tally->sent, tally->answered);
	if (tally->answered)
		printf("; min/avg/max %.3f/%.3f/%.3f ms", tally->least,
		       tally->total / tally->answered, tally->most);
	putchar('\n');
}

/* Returns false if the user has had enough. */
static bool pause_between_probes(const sigset_t *interrupt)
{
	double seconds = options.interval ?: DEFAULT_INTERVAL;
	struct timespec time = { seconds, (seconds - (time_t)seconds) * 1e9 };

	return sigtimedwait(interrupt, NULL, &time) != SIGINT;
}

enum status ping(void)
{
	json_object *result = need(json_object_new_object());
	struct target target = parse_target();
	struct tally tally = {};
	sigset_t interrupt;
	probe_fn probe;

	if (target.lid)
		set_number(result, "peer_lid", target.lid);
	else
		set_text(result, "peer", gid_text(&target.gid));
	/* Over IPv4, ib_mad never matches a response to its request. */
	probe = IN6_IS_ADDR_V4MAPPED(&target.gid) ? prepare_sidr_probe(&target, result) :
						    prepare_mad_probe(&target, result);
	json_object_object_add(result, "probes", need(json_object_new_array()));
	if (!options.json)
		printf("Asking the CM at %s from %s, P_Key %s (index %s)\n", peer_cell(result),
		       port_cell(result), text_of(result, "pkey"),
		       text_of(result, "pkey_index") ?: "unknown");

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	do {
		double sent = 0;
		const char *answer = probe(&sent);

		note_probe(result, &tally, answer, (now() - sent) * 1000);
	} while (tally.sent < (options.count ?: DEFAULT_COUNT) && pause_between_probes(&interrupt));

	print_tally(result, &tally);
	json_object_put(result);
	return tally.answered ? STATUS_OK : STATUS_NO_ANSWER;
}
