// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds who is behind an id. The CM knows the handler's module, and the process
 * that made an id of ib_ucm's. For rdma_cm's ids the RDMA core knows the user.
 */
#include <inttypes.h>

#include "ibcm.h"

/* A request that has no QP yet is its listener's. */
static json_object *rdma_cm_user(json_object *row)
{
	json_object *user = core_id_with_qp(row), *listener;

	if (user || text_is(row, "role", "active"))
		return user;
	for_each_row(listener, core_listeners(row))
		if (core_listener_serves(listener, row) &&
		    (!user || text_is(listener, "address", text_of(row, "local") ?: "")))
			user = listener;
	return user;
}

static void add_process(json_object *row, uint64_t pid)
{
	FILE *file = fopen(cell("/proc/%" PRIu64 "/comm", pid), "r");
	char name[64];
	size_t length;

	set_number(row, "pid", pid);
	if (!file)
		return;
	length = fread(name, 1, sizeof(name), file);
	fclose(file);
	if (length) {
		name[length - 1] = '\0';
		set_text(row, "process", name);
	}
}

/* Takes the owner from an id of the RDMA core's. */
void set_owner(json_object *row, json_object *id)
{
	if (field(id, "kernel_user"))
		json_object_object_add(row, "kernel_user",
				       json_object_get(field(id, "kernel_user")));
	else if (number_of(id, "pid"))
		add_process(row, number_of(id, "pid"));
}

/* Adds "pid" and "process", or "kernel_user", unless the row has its owner. */
void add_owner(json_object *row)
{
	bool known = field(row, "pid") || field(row, "kernel_user");

	/* Any other module's ids are made by whichever process happens to call. */
	if (text_is(row, "module", "ib_ucm") && field(row, "creator"))
		add_process(row, number_of(row, "creator"));
	else if (text_is(row, "module", "rdma_cm") && !known)
		set_owner(row, rdma_cm_user(row));
	json_object_object_del(row, "creator");
}
