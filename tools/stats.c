// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm stats. */
#include "ibcm.h"

static const char *const message_groups[] = { "sent", "resent", "received", "duplicates" };

static void print_messages(json_object *port)
{
	static const struct column columns[] = {
		{ "MESSAGE", "name" }, { "SENT", "sent" }, { "RESENT", "resent" },
		{ "RECEIVED", "received" }, { "DUPLICATES", "duplicates" },
	};
	struct table table = { columns, COUNT(columns) };
	json_object *row = need(json_object_new_object());
	json_object_iter message;

	json_object_object_foreachC(field(port, "sent"), message) {
		set_text(row, "name", message.key);
		for (size_t i = 0; i < COUNT(message_groups); i++)
			set_number(row, message_groups[i],
				   number_of(field(port, message_groups[i]), message.key));
		table_add(&table, row);
	}
	table_print(&table);
	json_object_put(row);
}

static void print_reasons(json_object *reasons, const char *title)
{
	const struct column columns[] = { { title, "name" }, { "COUNT", "count" } };
	struct table table = { columns, COUNT(columns) };
	json_object *row = need(json_object_new_object());
	json_object_iter reason;

	json_object_object_foreachC(reasons, reason) {
		set_text(row, "name", reason.key);
		set_number(row, "count", json_object_get_uint64(reason.val));
		if (options.details || number_of(row, "count"))
			table_add(&table, row);
	}
	putchar('\n');
	if (!table.text)
		printf("%s: none\n", title);
	table_print(&table);
	json_object_put(row);
}

static void print_limits(json_object *limits)
{
	static const struct column columns[] = {
		{ "LIMIT", "name" }, { "USED", "used" }, { "MAXIMUM", "maximum" },
	};
	struct table table = { columns, COUNT(columns) };
	json_object_iter limit;

	json_object_object_foreachC(limits, limit) {
		set_text(limit.val, "name", limit.key);
		table_add(&table, limit.val);
	}
	putchar('\n');
	table_print(&table);
}

static void print_port(json_object *port, void *context)
{
	unsigned int *printed = context;

	if (options.json) {
		json_list_add(port);
		return;
	}
	if (!*printed && field(port, "policy_error"))
		printf("The policy was not loaded: %s\n\n", text_of(port, "policy_error"));
	printf("%s%s (%s)\n\n", (*printed)++ ? "\n" : "", port_cell(port), text_of(port, "link"));
	print_messages(port);
	print_reasons(field(port, "rejects"), "REJECTS");
	print_reasons(field(port, "drops"), "DROPS");
	print_reasons(field(port, "oddities"), "ODDITIES");
	print_reasons(field(port, "endings"), "ENDINGS");
	print_limits(field(port, "limits"));
}

enum status stats(void)
{
	unsigned int printed = 0;

	netlink_dump(IB_CM_NL_GET_STATS, print_port, &printed);
	if (options.json)
		json_list_end();
	return STATUS_OK;
}
