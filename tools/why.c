// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm why: the CM's log of failures, and what else stands in connections' way. */
#include <time.h>

#include "check.h"
#include "why.h"

#define UNSEEN \
	"A connect that fails before its request is sent never reaches the CM, as with no\n" \
	"route, no neighbour or no RDMA device. `ibcm check ADDRESS:PORT` finds those.\n"

static void print_failure(json_object *failure)
{
	printf("%s  %s  %s", time_cell(failure, "%F %T"), text_of(failure, "cause"),
	       port_cell(failure));
	if (peer_cell(failure))
		printf("  peer %s", peer_cell(failure));
	if (field(failure, "service"))
		printf("  service %s", text_of(failure, "service"));
	if (owner_cell(failure))
		printf("  owner %s", owner_cell(failure));
	if (options.details && field(failure, "local_id"))
		printf("  id %s", text_of(failure, "local_id"));
	if (number_of(failure, "count") > 1)
		printf("  (%s times)", text_of(failure, "count"));
	printf("\n    %s\n    Check: %s\n", text_of(failure, "explanation"),
	       text_of(failure, "check"));
}

/* A port that is deaf now fails every connection, so only "dev" and "cause" hide it. */
static void add_deaf_port(json_object *port, json_object *failures)
{
	static const char *const kept[] = {
		"device", "port", "link", "reason", "cause", "explanation", "check",
	};
	json_object *failure;

	if (!explain_port(port) || !filter_passes_device(port) ||
	    (options.cause && !is_spelt(text_of(port, "cause"), options.cause)))
		return;
	failure = need(json_object_new_object());
	set_time(failure, "time", (uint64_t)time(NULL) * NS_PER_SECOND);
	set_number(failure, "count", 1);
	for (size_t i = 0; i < COUNT(kept); i++)
		json_object_object_add(failure, kept[i], json_object_get(field(port, kept[i])));
	append_row(failure, failures);
	json_object_put(failure);
}

/* A host check, ibcm ping over IPv4, or the request with which ibcm check asks for a listener */
static bool is_meant_to_fail(json_object *failure)
{
	return text_is(failure, "service", "udp:0") || number_of(failure, "qpn") == CHECK_QPN ||
	       number_of(failure, "peer_qpn") == CHECK_QPN ||
	       (text_is(failure, "reason", "bad_path") && text_is(failure, "link", "roce") &&
		text_is(failure, "pkey", "0x7fff"));
}

static json_object *find_failures(void)
{
	json_object *logged = netlink_rows(IB_CM_NL_GET_FAILURES);
	json_object *ports = netlink_rows(IB_CM_NL_GET_STATS);
	json_object *row, *failures = need(json_object_new_array());

	add_endings(logged);
	sort_by_time(logged);
	for_each_row(row, logged) {
		if (is_meant_to_fail(row))
			continue;
		explain(row);
		if (filter_passes(row))
			append_row(row, failures);
	}
	for_each_row(row, ports)
		add_deaf_port(row, failures);
	json_object_put(logged);
	json_object_put(ports);
	return failures;
}

enum status why(void)
{
	json_object *failure, *failures;

	if (options.cause)
		check_cause(options.cause);
	failures = find_failures();
	for_each_row(failure, failures) {
		if (options.json)
			json_list_add(failure);
		else
			print_failure(failure);
	}
	if (options.json)
		json_list_end();
	else if (json_object_array_length(failures))
		fputs("\n" UNSEEN, stdout);
	else
		printf("No failed connection %s.\n" UNSEEN,
		       options.filters ? "on record passes the filters" : "is on record");
	json_object_put(failures);
	return STATUS_OK;
}
