// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm show and ibcm listeners. */
#include "ibcm.h"

#define EXACT_MASK "0xffffffffffffffff"

static const char *duration_text(unsigned int seconds)
{
	unsigned int minutes = seconds / 60, hours = minutes / 60;

	if (hours >= 24)
		return cell("%ud%02uh", hours / 24, hours % 24);
	if (hours)
		return cell("%uh%02um", hours, minutes % 60);
	return minutes ? cell("%um%02us", minutes, seconds % 60) : cell("%us", seconds);
}

static const char *age_cell(json_object *row)
{
	return duration_text(number_of(row, "age"));
}

static const char *answered_cell(json_object *row)
{
	return field(row, "last_answer_ms") ?
	       duration_text(number_of(row, "last_answer_ms") / 1000) : NULL;
}

static const char *settings_cell(json_object *row)
{
	return settings_text(row, '=', ',');
}

static const char *labelled(json_object *row, const char *label, const char *name)
{
	return field(row, name) ? cell(",%s=%s", label, text_of(row, name)) : "";
}

static const char *path_cell(json_object *row)
{
	if (text_is(row, "link", "roce"))
		return cell("src=%s%s", text_of(row, "local"), labelled(row, "mtu", "mtu"));
	if (!field(row, "link"))
		return NULL;
	return cell("sl=%s%s%s%s%s", text_of(row, "sl"), labelled(row, "lid", "peer_lid"),
		    labelled(row, "alt", "alternate_lid"), labelled(row, "pkey", "pkey"),
		    labelled(row, "mtu", "mtu"));
}

static const char *owner_cell(json_object *row)
{
	const char *module = text_of(row, "kernel_user") ?: text_of(row, "module");

	if (field(row, "pid"))
		return cell("%s(%s)", text_of(row, "process") ?: "", text_of(row, "pid"));
	return module ? cell("[%s]", module) : NULL;
}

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

static void add_row(json_object *row, void *table)
{
	add_owner(row);
	table_add(table, row);
}

static enum status list(enum ib_cm_nl_command command, struct table table)
{
	netlink_dump(command, add_row, &table);
	table_print(&table);
	return STATUS_OK;
}

struct table connection_table(bool with_verdict)
{
	static const struct column columns[] = {
		{ "VERDICT", "verdict" },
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
		{ "ANSWERED", .format = answered_cell, .detail = true },
		{ "SETTINGS", .format = settings_cell, .detail = true },
		{ "OWNER", .format = owner_cell },
	};

	return (struct table){ columns + !with_verdict, COUNT(columns) - !with_verdict };
}

enum status show(void)
{
	return list(IB_CM_NL_GET_CONNECTIONS, connection_table(false));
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

	return list(IB_CM_NL_GET_LISTENERS, (struct table){ columns, COUNT(columns) });
}
