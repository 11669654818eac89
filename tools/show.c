// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm show. */
#include "ibcm.h"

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

static void add_row(json_object *row, void *table)
{
	add_owner(row);
	table_add(table, row);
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
	struct table table = connection_table(false);

	netlink_dump(IB_CM_NL_GET_CONNECTIONS, add_row, &table);
	table_print(&table);
	return STATUS_OK;
}
