// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm history. */
#include "ibcm.h"

static const char *const endings[] = {
	"disconnected", "destroyed", "rejected", "peer_forgot", "peer_gone", "peer_silent",
	"killed", "displaced",
};

static const char *ended_cell(json_object *row)
{
	return time_cell(row, "%F %T");
}

static const char *handshake_cell(json_object *row)
{
	return field(row, "handshake_us") ? short_time_text(number_of(row, "handshake_us")) : NULL;
}

static const char *lived_cell(json_object *row)
{
	return short_time_text(number_of(row, "lived_ms") * 1000);
}

static void check_ending(void)
{
	for (size_t i = 0; i < COUNT(endings); i++)
		if (is_spelt(endings[i], options.cause))
			return;
	errx(STATUS_USAGE, "history has no cause \"%s\"; it has%s", escaped(options.cause),
	     choices(endings, COUNT(endings), ""));
}

enum status history(void)
{
	static const struct column columns[] = {
		{ "ENDED", .format = ended_cell },
		{ "DEVICE", .format = port_cell },
		{ "ROLE", "role" },
		{ "PEER", .format = peer_cell },
		{ "SERVICE", "service" },
		{ "QPN", "qpn" },
		{ "PEER-QPN", "peer_qpn", .detail = true },
		{ "ID", "local_id", .detail = true },
		{ "PEER-ID", "peer_id", .detail = true },
		{ "HANDSHAKE", .format = handshake_cell },
		{ "LIVED", .format = lived_cell },
		{ "RESENDS", "resends" },
		{ "BY", "ended_by" },
		{ "CAUSE", "cause" },
		{ "OWNER", .format = owner_cell },
	};
	struct table table = { columns, COUNT(columns) };
	json_object *row, *rows;

	if (options.cause)
		check_ending();
	rows = netlink_rows(IB_CM_NL_GET_HISTORY);
	sort_by_time(rows);
	for_each_row(row, rows) {
		set_text(row, "cause", text_of(row, "reason"));
		json_object_object_del(row, "reason");
		json_object_object_del(row, "state");
		if (filter_passes(row))
			table_add(&table, row);
	}
	table_print(&table);
	json_object_put(rows);
	return STATUS_OK;
}
