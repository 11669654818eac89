// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm why: puts the CM's log of failures into words. */
#include <inttypes.h>

#include "ibcm.h"

/* The reasons in a REJ, and the statuses in a SIDR_REP, that have advice */
enum {
	REJ_TIMEOUT = 4, REJ_UNSUPPORTED = 5, REJ_SERVICE_ID = 8, REJ_STALE = 10, REJ_GID = 12,
	REJ_CONSUMER = 28,
};

enum { SIDR_UNSUPPORTED = 1, SIDR_REJECT = 2 };

/*
 * The first cause applies whose conditions all hold. In the texts, {name} stands
 * for a field of the row.
 */
static const struct cause {
	const char *name;
	const char *explanation;
	const char *check;
	/* Conditions. The CM's reason is the cause's name, unless it is given. */
	const char *reason;
	const char *role;
	unsigned int rej;
	unsigned int sidr;
	/* The module parameter, for a limit */
	const char *limit;
} causes[] = {
	{ "no_listener",
	  "A request came for {service}, but nothing listens for it on {device}.",
	  "Is the server running, and bound to an address of {device}? See `ibcm listeners`." },
	{ .reason = "consumer_rejected", .rej = REJ_SERVICE_ID, .sidr = SIDR_UNSUPPORTED },
	{ "peer_no_listener",
	  "The peer has no listener for {service} on the device that the request reached.",
	  "Are the port and the address right? Run `ibcm listeners` on the peer.",
	  "peer_rejected", .rej = REJ_SERVICE_ID, .sidr = SIDR_UNSUPPORTED },
	{ "no_answer",
	  "No answer to the {message} after {tries}.",
	  "Does the peer answer `ibcm ping`? Then see its `ibcm stats`, else the link and P_Key." },
	{ "local_pkey_missing",
	  "The request was not sent: the local port is not in partition {pkey}.",
	  "Compare /sys/class/infiniband/{device}/ports/*/pkeys with the subnet manager's partitions.",
	  "pkey_missing", "active" },
	{ "pkey_missing",
	  "A request named partition {pkey}, which this port is not in.",
	  "Compare /sys/class/infiniband/{device}/ports/{port}/pkeys with the subnet manager's." },
	{ "pkey_removed",
	  "The {message} was not sent: the port has left the connection's partition.",
	  "Look for a change to the subnet manager's partitions." },
	{ "stale_qpn",
	  "The peer offered a QP number that one of our connections still had.",
	  "Usual after the peer restarts. If it recurs, do two hosts share an address and GUID?" },
	{ "peer_forgot",
	  "The connection was ended, because the peer offered its QP {peer_qpn} anew.",
	  "Has the peer restarted, or destroyed its QP without disconnecting?" },
	{ "peer_stale_qpn",
	  "The peer still had a connection to our QP {qpn}.",
	  "This is usual after this host restarts. The peer is now ending that connection: try again.",
	  "peer_rejected", .rej = REJ_STALE },
	{ "bad_path",
	  "The request's path cannot be used on {device}.",
	  "Is its GID for this end in /sys/class/infiniband/{device}/ports/*/gids?" },
	{ "peer_bad_path",
	  "The peer refused the request's GID or its partition, {pkey}.",
	  "Run `ibcm why` on the peer, and check its GID and P_Key tables.",
	  "peer_rejected", .rej = REJ_GID },
	{ "no_route",
	  "The {message} was dropped: the peer's MAC address could not be found.",
	  "Check `ip route get {peer}` and `ip neighbour`." },
	{ "limit_reached",
	  "The {message} was dropped at the limit {limit}.",
	  "See its use in `ibcm stats`. If the load is expected, raise /sys/module/ib_cm/parameters/{limit}.",
	  "port_request_limit", .limit = "max_port_requests" },
	{ .reason = "source_request_limit", .limit = "max_source_requests" },
	{ .reason = "held_limit", .limit = "max_held" },
	{ .reason = "peer_limit", .limit = "max_port_peers" },
	{ .reason = "send_limit", .limit = "max_port_sends" },
	{ "denied",
	  "The request for {service} was refused by rule {rule}.",
	  "See `ibcm policy show`." },
	{ "peer_denied",
	  "The peer does not serve this request. That is how a rule denies one.",
	  "Run `ibcm why` on the peer, which names the rule.",
	  "peer_rejected", .rej = REJ_UNSUPPORTED },
	{ "peer_gone",
	  "The connection was ended, because a probe showed that the peer had forgotten it.",
	  "Has the peer restarted?" },
	{ "peer_silent",
	  "The connection was ended, because the peer answered no probe within dead-after.",
	  "Does the peer answer `ibcm ping`? If the network was down, raise dead-after." },
	{ "killed",
	  "The connection was ended with `ibcm kill`.",
	  "Nothing is wrong with the peer or the network." },
	{ "backlog_full",
	  "The request had to wait: the listener for {service} had no room for it.",
	  "The server is too slow, or its backlog too small. See `ibcm show state held`." },
	{ "request_expired",
	  "The listener for {service} did not answer before the request's sender gave up.",
	  "Is the server stuck? `ibcm show` names the owner of each request that waits." },
	{ "consumer_rejected",
	  "The program or module on this host said no, with code {code}.",
	  "The CM did not decide this. See the log of whatever uses {service}." },
	{ "id_destroyed",
	  "The program or module on this host dropped the connection before it was made.",
	  "Did it exit, or fail to make a QP? See the log of whatever uses {service}." },
	{ "peer_consumer_rejected",
	  "The program or module on the peer said no, or dropped the connection.",
	  "The network and both CMs work. See the log of whatever uses {service} on the peer.",
	  "peer_rejected", .rej = REJ_CONSUMER, .sidr = SIDR_REJECT },
	{ "withdrawn",
	  "The program or module on this host gave up after {tries}, before an answer came.",
	  "Does the peer answer `ibcm ping`? Then its server is slower than our client allows." },
	{ "peer_gave_up",
	  "The peer stopped waiting for our answer.",
	  "Is the server here slow to accept? If not, our answers are lost: run `ibcm ping` to the peer.",
	  "peer_rejected", .rej = REJ_TIMEOUT },
	{ "peer_rejected",
	  "The peer said no, with code {code}.",
	  "Run `ibcm why` on the peer, or see the log of whatever uses {service} there." },
};

static const struct cause other_cause = {
	"refused",
	"The CM refused the {message}, or could not send it: {reason}.",
	"ibcm(8) describes each reason, and `ibcm stats` counts them."
};

static bool applies(const struct cause *cause, json_object *failure)
{
	unsigned int code = text_is(failure, "message", "REJ") ? cause->rej : cause->sidr;

	return text_is(failure, "reason", cause->reason ?: cause->name) &&
	       (!cause->role || text_is(failure, "role", cause->role)) &&
	       (!cause->rej || (code && number_of(failure, "code") == code));
}

static const char *value_of(json_object *failure, const char *name)
{
	uint64_t tries = number_of(failure, "retries") + 1;

	if (!strcmp(name, "tries"))
		return cell("%" PRIu64 " %s", tries, tries == 1 ? "try" : "tries");
	if (!strcmp(name, "code") && field(failure, "code_text"))
		return cell("%" PRIu64 " (%s)", number_of(failure, name),
			    text_of(failure, "code_text"));
	return text_of(failure, name) ?: "0";
}

static void set_sentence(json_object *failure, const char *name, const char *pattern)
{
	char *sentence;
	size_t size;
	FILE *out = need(open_memstream(&sentence, &size));

	for (; *pattern; pattern++) {
		int length = strcspn(pattern, "}");

		if (*pattern == '{') {
			fputs(value_of(failure, cell("%.*s", length - 1, pattern + 1)), out);
			pattern += length;
		} else {
			fputc(*pattern, out);
		}
	}
	fclose(out);
	set_formatted(failure, name, "%s", (char *)need(sentence));
	free(sentence);
}

static void explain(json_object *failure)
{
	const struct cause *cause = causes;

	while (cause < causes + COUNT(causes) && !applies(cause, failure))
		cause++;
	if (cause == causes + COUNT(causes))
		cause = &other_cause;
	if (cause->limit)
		set_text(failure, "limit", cause->limit);
	/* An entry with no name shares the words of the one before it. */
	while (!cause->name)
		cause--;

	set_text(failure, "cause", cause->name);
	set_sentence(failure, "explanation", cause->explanation);
	set_sentence(failure, "check", cause->check);
}

static void print_failure(json_object *failure)
{
	printf("%s  %s  %s", time_cell(failure, "%F %T"), text_of(failure, "cause"),
	       port_cell(failure));
	if (peer_cell(failure))
		printf("  peer %s", peer_cell(failure));
	if (field(failure, "service"))
		printf("  service %s", text_of(failure, "service"));
	if (options.details && field(failure, "local_id"))
		printf("  id %s", text_of(failure, "local_id"));
	if (number_of(failure, "count") > 1)
		printf("  (%s times)", text_of(failure, "count"));
	printf("\n    %s\n    Check: %s\n", text_of(failure, "explanation"),
	       text_of(failure, "check"));
}

static void collect(json_object *failure, void *failures)
{
	/* That is a host check, or ibcm ping over IPv4. It is meant to be refused. */
	if (text_is(failure, "service", "udp:0"))
		return;
	if (json_object_array_add(failures, json_object_get(failure)))
		need(NULL);
}

static int by_time(const void *a, const void *b)
{
	return strcmp(text_of(*(json_object *const *)a, "time"),
		      text_of(*(json_object *const *)b, "time"));
}

enum status why(void)
{
	json_object *failures = need(json_object_new_array());
	size_t count;

	netlink_dump(IB_CM_NL_GET_FAILURES, collect, failures);
	json_object_array_sort(failures, by_time);
	count = json_object_array_length(failures);
	for (size_t i = 0; i < count; i++) {
		json_object *failure = json_object_array_get_idx(failures, i);

		explain(failure);
		if (options.json)
			json_list_add(failure);
		else
			print_failure(failure);
	}
	if (options.json)
		json_list_end();
	else if (!count)
		puts("No failed connection is on record.");
	json_object_put(failures);
	return STATUS_OK;
}
