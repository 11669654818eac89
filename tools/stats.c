// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm stats. */
#include "why.h"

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
		set_number(row, "count", json_object_get_int64(reason.val));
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

static void print_port(json_object *port)
{
	printf("%s (%s)\n\n", port_cell(port), text_of(port, "link"));
	if (field(port, "cause"))
		printf("%s\n%s\n\n", text_of(port, "explanation"), text_of(port, "check"));
	print_messages(port);
	print_reasons(field(port, "rejects"), "REJECTS");
	print_reasons(field(port, "drops"), "DROPS");
	print_reasons(field(port, "oddities"), "ODDITIES");
	print_reasons(field(port, "endings"), "ENDINGS");
	print_limits(field(port, "limits"));
}

enum status stats(void)
{
	json_object *errors = netlink_rows(IB_CM_NL_GET_POLICY_ERROR);
	json_object *error = field(json_object_array_get_idx(errors, 0), "policy_error");
	json_object *port, *ports = need(json_object_new_array());
	bool printed = error;

	netlink_dump(IB_CM_NL_GET_STATS, append_row, ports);
	if (error && !(options.json && json_object_array_length(ports)))
		fprintf(options.json ? stderr : stdout, "The policy was not loaded: %s\n",
			json_object_get_string(error));
	for_each_row(port, ports) {
		if (error)
			json_object_object_add(port, "policy_error", json_object_get(error));
		explain_port(port);
		if (options.json) {
			json_list_add(port);
			continue;
		}
		if (printed)
			putchar('\n');
		print_port(port);
		printed = true;
	}
	if (options.json)
		json_list_end();
	json_object_put(ports);
	json_object_put(errors);
	return STATUS_OK;
}
