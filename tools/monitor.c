// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm monitor. */
#include <errno.h>

#include "ibcm.h"

static void print_field(const char *label, const char *text)
{
	if (text)
		printf(" %s %s", label, text);
}

static void print_event(json_object *event, void *unused)
{
	if (!filter_passes(event))
		return;
	if (options.json) {
		json_line(event);
		return;
	}

	printf("%s%.7s %s %-6s ", time_cell(event, "%T"), strchr(text_of(event, "time"), '.'),
	       port_cell(event), text_of(event, "event"));
	if (field(event, "state"))
		printf("%s -> %s on %s", text_of(event, "old_state"), text_of(event, "state"),
		       text_of(event, "input"));
	else
		printf("%s", text_of(event, "message") ?: "-");
	print_field("reason", text_of(event, "reason"));
	print_field("code", text_of(event, "code"));
	if (field(event, "code_text"))
		printf(" (%s)", text_of(event, "code_text"));
	print_field("peer", peer_cell(event));
	print_field("service", text_of(event, "service"));
	print_field("qpn", text_of(event, "qpn"));
	if (options.details) {
		print_field("id", text_of(event, "local_id"));
		print_field("peer-id", text_of(event, "peer_id"));
	}
	putchar('\n');
}

static void print_missed(void)
{
	puts(options.json ? "{\"event\":\"missed\"}" :
			    "missed some events: they came faster than they were read");
}

enum status monitor(void)
{
	struct mnl_socket *events = netlink_subscribe(false);
	enum news news;

	errno = netlink_start(IB_CM_NL_START_MONITOR, NULL, NULL);
	if (errno)
		err(STATUS_FAILED, "cannot start the CM's events");
	warnx("monitoring; Ctrl-C ends it");
	while ((news = netlink_next(events, print_event, NULL)) != NEWS_UNLOADED) {
		if (news == NEWS_MISSED)
			print_missed();
		if (fflush(stdout))
			err(STATUS_FAILED, "cannot write");
	}
	warnx("the CM has been unloaded");
	return STATUS_OTHER_CM;
}
