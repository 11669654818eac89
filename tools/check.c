// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm check: takes the steps in the order in which a connection meets them. */
#include "check.h"

static bool has_name(const struct way *way)
{
	return way->name;
}

static bool is_by_ip(const struct way *way)
{
	return !way->by_gid;
}

static bool is_infiniband(const struct way *way)
{
	return way->infiniband;
}

static bool has_partition(const struct way *way)
{
	return way->infiniband || options.pkey;
}

static const struct {
	const char *name;
	step_fn take;
	bool (*applies)(const struct way *way);
} steps[] = {
	{ "name", check_name, has_name },
	{ "modules", check_modules },
	{ "route", check_route, is_by_ip },
	{ "device", check_device },
	{ "port", check_port },
	{ "gid", check_gid },
	{ "pkey", check_pkey, has_partition },
	{ "neighbour", check_neighbour, is_by_ip },
	{ "path", check_path, is_infiniband },
	{ "mtu", check_mtu },
	{ "cm", check_cm },
	{ "listener", check_listener },
};

static void print_json(const struct way *way, json_object *taken, bool failed)
{
	json_object *report = need(json_object_new_object());

	set_text(report, "target", options.target);
	if (!IN6_IS_ADDR_UNSPECIFIED(&way->target.gid))
		set_text(report, "peer", gid_text(&way->target.gid));
	if (way->service)
		set_text(report, "service",
			 service_text(rdma_cm_service_id(RDMA_PS_TCP, way->service)));
	set_text(report, "result", failed ? "failed" : "ok");
	json_object_object_add(report, "steps", json_object_get(taken));
	json_line(report);
	json_object_put(report);
}

enum status check(void)
{
	json_object *taken = need(json_object_new_array());
	struct way way = {};
	bool failed = false;

	read_target(&way);
	for (size_t i = 0; i < COUNT(steps) && !failed; i++) {
		json_object *step;

		if (steps[i].applies && !steps[i].applies(&way))
			continue;
		step = need(json_object_new_object());
		json_object_array_add(taken, step);
		set_text(step, "step", steps[i].name);
		steps[i].take(&way, step);
		failed = text_is(step, "result", "failed");
		if (!options.json)
			step_print(step);
	}
	if (options.json)
		print_json(&way, taken, failed);
	json_object_put(taken);
	return failed ? STATUS_NO_ANSWER : STATUS_OK;
}
