// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fake clock as a world for timelines. */
#include <linux/module.h>
#include <rdma/ib_sysfs.h>

#include "../policy.h"

static struct cm_params default_params;
static bool params_changed;

void world_notice_activity(void)
{
}

void world_fall_idle(void)
{
	kit_settle();
}

void world_prepare(struct end *client)
{
	client->path.packet_life_time = 16;
	client->req.remote_cm_response_timeout = 20;
	client->req.local_cm_response_timeout = 20;
	client->req.max_cm_retries = RETRIES;
	client->sidr_req.timeout_ms = SIDR_MS;
	if (rdma_protocol_roce(client->port->device, client->port->num)) {
		client->path.rec_type = SA_PATH_REC_TYPE_ROCE_V1;
		client->path.hop_limit = 1;
	}
}

bool is_stock(void)
{
	return false;
}

void set_parameter(const char *name, unsigned int value)
{
	const struct kernel_param *param = THIS_MODULE->kp;
	char text[16];

	if (!xchg(&params_changed, true))
		default_params = cm_params;
	while (strcmp(param->name, name))
		if (++param == THIS_MODULE->kp + THIS_MODULE->num_kp)
			kit_abort("there is no parameter %s", name);
	snprintf(text, sizeof(text), "%u", value);
	kit_expect_call(name, param->ops->set(text, param), 0);
}

u64 counter(struct fabric_port *port, const char *name)
{
	const struct attribute_group **group = fake_port(port->device, port->num)->groups;
	static char text[PAGE_SIZE] __aligned(PAGE_SIZE);
	u64 value;

	while (*group && !str_has_prefix(name, (*group)->name))
		group++;
	for (struct attribute **at = *group ? (*group)->attrs : NULL; at && *at; at++) {
		struct ib_port_attribute *file = container_of(*at, typeof(*file), attr);

		if (!strcmp(kbasename(name), (*at)->name) &&
		    (!(*group)->is_visible || (*group)->is_visible(NULL, *at, 0)) &&
		    file->show(port->device, port->num, file, text) > 0 &&
		    !kstrtou64(text, 0, &value))
			return value;
	}
	kit_abort("the port has no file %s", name);
}

void world_end(void)
{
	policy_flush();
	if (xchg(&params_changed, false))
		cm_params = default_params;
	if (fake.send_buffers || fake.recv_buffers || fake.handles || fake.gid_refs)
		kit_fail("left: %d sends, %d receives, %d handles, %d GID entries",
			 fake.send_buffers, fake.recv_buffers, fake.handles, fake.gid_refs);
	fake = (struct fake){};
	/* Once nothing is remembered, no timer is left either. */
	pass_ms(FOREVER_MS);
	if (kit_wait(now_ms() + S32_MAX))
		kit_fail("a timer is left");
}
