// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm listeners. */
#include "ibcm.h"

#define EXACT_MASK "0xffffffffffffffff"

static const char *mask_cell(json_object *row)
{
	return text_is(row, "service_mask", EXACT_MASK) ? "exact" :
	       text_of(row, "service_mask");
}

/* Data and mask in hex, without the bytes at the end that do not count */
static const char *compare_cell(json_object *row)
{
	const char *mask = text_of(row, "compare_mask");
	int length;

	if (!mask)
		return field(row, "compares") ? "hidden" : NULL;
	for (length = strlen(mask); length && !strncmp(mask + length - 2, "00", 2);)
		length -= 2;
	return cell("%.*s/%.*s", length, text_of(row, "compare_data"), length, mask);
}

/*
 * rdma_cm listens for any address once on each device. The table has one line for all
 * of those, unless it shows their IDs.
 */
static void add_listener(json_object *lines, json_object *row)
{
	bool anywhere = text_is(row, "address", "0.0.0.0") || text_is(row, "address", "::");
	const char *key = cell("%d", json_object_object_length(lines));
	json_object *first;

	if (!filter_passes(row))
		return;
	if (anywhere && !options.json && !options.details)
		key = cell("%s %s %s", text_of(row, "service"), text_of(row, "address"),
			   owner_cell(row));
	first = field(lines, key);
	if (first)
		set_formatted(first, "device", "%s,%s", text_of(first, "device"),
			      text_of(row, "device"));
	else
		json_object_object_add(lines, key, json_object_get(row));
}

/* One id of rdma_cm's serves all its listeners for a service. Returns false if none is known. */
static bool add_rdma_cm_listeners(json_object *lines, json_object *shared)
{
	json_object *listener;
	bool any = false;

	for_each_row(listener, core_listeners(shared)) {
		json_object *row;

		if (!core_listener_serves(listener, shared))
			continue;
		row = copy_row(shared);
		json_object_object_del(row, "creator");
		set_text(row, "address", text_of(listener, "address"));
		set_owner(row, listener);
		add_listener(lines, row);
		json_object_put(row);
		any = true;
	}
	return any;
}

enum status listeners(void)
{
	static const struct column columns[] = {
		{ "DEVICE", "device" },
		{ "SERVICE", "service" },
		{ "ADDRESS", "address" },
		{ "BACKLOG", "backlog" },
		{ "MASK", .format = mask_cell },
		{ "COMPARE", .format = compare_cell },
		{ "ID", "local_id", .detail = true },
		{ "AGE", .format = age_cell },
		{ "OWNER", .format = owner_cell },
	};
	/* rdma_cm does not tell its listeners' backlogs. */
	uint64_t ucm_backlog = file_number("/sys/module/ib_ucm/parameters/max_backlog");
	json_object *row, *rows = netlink_rows(IB_CM_NL_GET_LISTENERS);
	json_object *lines = need(json_object_new_object());
	struct table table = { columns, COUNT(columns) };
	json_object_iter line;

	for_each_row(row, rows) {
		if (text_is(row, "module", "rdma_cm") && add_rdma_cm_listeners(lines, row))
			continue;
		if (text_is(row, "module", "ib_ucm"))
			set_number(row, "backlog", ucm_backlog);
		add_owner(row);
		add_listener(lines, row);
	}
	json_object_object_foreachC(lines, line)
		table_add(&table, line.val);
	table_print(&table);
	json_object_put(lines);
	json_object_put(rows);
	return STATUS_OK;
}
