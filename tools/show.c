// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm show and ibcm listeners. */
#include "ibcm.h"

#define EXACT_MASK "0xffffffffffffffff"

static const char *age_cell(json_object *record)
{
	unsigned int seconds = number_of(record, "age");
	unsigned int minutes = seconds / 60, hours = minutes / 60;

	if (hours >= 24)
		return cell("%ud%02uh", hours / 24, hours % 24);
	if (hours)
		return cell("%uh%02um", hours, minutes % 60);
	return minutes ? cell("%um%02us", minutes, seconds % 60) : cell("%us", seconds);
}

static const char *labelled(json_object *record, const char *label, const char *name)
{
	return field(record, name) ? cell(",%s=%s", label, text_of(record, name)) : "";
}

static const char *path_cell(json_object *record)
{
	if (text_is(record, "link", "roce"))
		return cell("src=%s%s", text_of(record, "local"), labelled(record, "mtu", "mtu"));
	if (!field(record, "link"))
		return NULL;
	return cell("sl=%s%s%s%s%s", text_of(record, "sl"), labelled(record, "lid", "peer_lid"),
		    labelled(record, "alt", "alternate_lid"), labelled(record, "pkey", "pkey"),
		    labelled(record, "mtu", "mtu"));
}

static const char *owner_cell(json_object *record)
{
	const char *module = text_of(record, "kernel_user") ?: text_of(record, "module");

	if (field(record, "pid"))
		return cell("%s(%s)", text_of(record, "process") ?: "", text_of(record, "pid"));
	return module ? cell("[%s]", module) : NULL;
}

static const char *mask_cell(json_object *record)
{
	return text_is(record, "service_mask", EXACT_MASK) ? "exact" :
	       text_of(record, "service_mask");
}

/* Data and mask in hex, without the bytes at the end that do not count */
static const char *compare_cell(json_object *record)
{
	const char *mask = text_of(record, "compare_mask");
	int length;

	if (!mask)
		return field(record, "compares") ? "hidden" : NULL;
	for (length = strlen(mask); length && !strncmp(mask + length - 2, "00", 2);)
		length -= 2;
	return cell("%.*s/%.*s", length, text_of(record, "compare_data"), length, mask);
}

static void add_row(json_object *record, void *table)
{
	add_owner(record);
	table_add(table, record);
}

static enum status list(enum ib_cm_nl_command command, const struct column *columns,
			size_t count)
{
	struct table table = { .columns = columns, .column_count = count };

	netlink_dump(command, add_row, &table);
	table_print(&table);
	return STATUS_OK;
}

enum status show(void)
{
	static const struct column columns[] = {
		{ "DEVICE", .format = port_cell },
		{ "STATE", "state" },
		{ "ROLE", "role" },
		{ "PEER", .format = peer_cell },
		{ "SERVICE", "service" },
		{ "QPN", "qpn" },
		{ "PEER-QPN", "peer_qpn" },
		{ "ID", "local_id", .detail = true },
		{ "PEER-ID", "peer_id", .detail = true },
		{ "PATH", .format = path_cell },
		{ "AGE", .format = age_cell },
		{ "RETRIES", "retries" },
		{ "OWNER", .format = owner_cell },
	};

	return list(IB_CM_NL_GET_CONNECTIONS, columns, COUNT(columns));
}

enum status listeners(void)
{
	static const struct column columns[] = {
		{ "DEVICE", "device" },
		{ "SERVICE", "service" },
		{ "MASK", .format = mask_cell },
		{ "COMPARE", .format = compare_cell },
		{ "ID", "local_id", .detail = true },
		{ "AGE", .format = age_cell },
		{ "OWNER", .format = owner_cell },
	};

	return list(IB_CM_NL_GET_LISTENERS, columns, COUNT(columns));
}
