// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm probe and ibcm kill. */
#include <errno.h>
#include <unistd.h>

#include "ibcm.h"

#define POLL_US 50000

/* By communication ID */
static void collect(json_object *row, void *rows)
{
	if (!field(row, "local_id"))
		errx(STATUS_FAILED, "this needs CAP_NET_ADMIN");
	/* Afterwards its owner may have gone. */
	add_owner(row);
	json_object_object_add(rows, text_of(row, "local_id"), json_object_get(row));
}

static json_object *matching_connections(void)
{
	json_object *rows = need(json_object_new_object());

	netlink_dump(IB_CM_NL_GET_CONNECTIONS, collect, rows);
	return rows;
}

static int act(enum ib_cm_nl_command command, const char *local_id)
{
	struct nlmsghdr *request = netlink_request(command, sizeof(uint32_t));

	mnl_attr_put_u32(request, IB_CM_NLA_LOCAL_ID, strtoul(local_id, NULL, 16));
	return netlink_do(request);
}

static enum status finish(struct table *table, json_object *rows, bool any, enum status status)
{
	table_print(table);
	json_object_put(rows);
	if (any)
		return status;
	warnx("no connection matches");
	return STATUS_NO_ANSWER;
}

enum status kill_connections(void)
{
	struct table table = connection_table(false);
	enum status status = STATUS_OK;
	json_object_iter each;
	json_object *rows;
	bool any = false;

	if (!options.filters)
		errx(STATUS_USAGE, "kill needs a filter, such as peer or service");
	rows = matching_connections();
	json_object_object_foreachC(rows, each) {
		errno = act(IB_CM_NL_KILL, each.key);
		any |= errno != ENOTCONN;
		if (!errno) {
			table_add(&table, each.val);
		} else if (errno != ENOTCONN) {
			warn("cannot end the connection %s", each.key);
			status = STATUS_FAILED;
		}
	}
	return finish(&table, rows, any, status);
}

static const char *await_verdict(const char *local_id)
{
	while ((errno = act(IB_CM_NL_GET_PROBE, local_id)) == EINPROGRESS)
		usleep(POLL_US);
	if (errno && errno != ETIMEDOUT && errno != ENOTCONN && errno != ENODATA)
		err(STATUS_FAILED, "cannot read a probe's outcome");
	return !errno ? "stands" : errno == ETIMEDOUT ? "no answer" : "gone";
}

enum status probe_connections(void)
{
	struct table table = connection_table(true);
	json_object *rows = matching_connections();
	enum status status = STATUS_OK;
	json_object_iter each;
	bool any = false;

	/* All are asked before any is waited for. */
	json_object_object_foreachC(rows, each) {
		errno = act(IB_CM_NL_PROBE, each.key);
		if (errno == EBUSY)
			errx(STATUS_FAILED, "no probe may be sent, since max_port_probes is 0");
		if (errno && errno != ENOTCONN && errno != EOPNOTSUPP)
			err(STATUS_FAILED, "cannot probe");
		if (errno != ENOTCONN)
			set_text(each.val, "verdict", errno ? "exempt" : "");
	}
	json_object_object_foreachC(rows, each) {
		if (!field(each.val, "verdict"))
			continue;
		if (text_is(each.val, "verdict", ""))
			set_text(each.val, "verdict", await_verdict(each.key));
		if (text_is(each.val, "verdict", "gone") ||
		    text_is(each.val, "verdict", "no answer"))
			status = STATUS_NO_ANSWER;
		table_add(&table, each.val);
		any = true;
	}
	return finish(&table, rows, any, status);
}
