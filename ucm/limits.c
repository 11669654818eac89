// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The limits on users: a parameter for each, and a counter on each node. */

#include <linux/module.h>

#include "ucm.h"

static unsigned int ucm_limits[UCM_LIMITS] = {
	[UCM_MAX_IDS] = 131072,
	[UCM_MAX_BACKLOG] = 4096,
	[UCM_MAX_ID_EVENTS] = 32,
	[UCM_MAX_USER_IDS] = 262144,
	/* Those sent and those received together stay below max_source_requests. */
	[UCM_MAX_USER_REQUESTS] = 12288,
	/*
	 * Every distinct mask slows every request, so the CM allows an adapter 64.
	 * These shares keep some for other users, and some for root and the kernel.
	 */
	[UCM_MAX_USER_MASKS] = 8,
	[UCM_MAX_SHARED_MASKS] = 48,
};

/* Is there no room for one more beside @used? The caller must then refuse. */
bool ucm_limit_hit(struct ucm_device *device, enum ucm_limit limit,
		   unsigned int used)
{
	if (used < READ_ONCE(ucm_limits[limit]))
		return false;
	atomic_long_inc(&device->limits_hit[limit]);
	return true;
}

static ssize_t ucm_show_hits(struct device *dev, enum ucm_limit limit, char *buf)
{
	struct ucm_device *device = container_of(dev, struct ucm_device, dev);

	return sysfs_emit(buf, "%lu\n", atomic_long_read(&device->limits_hit[limit]));
}

#define UCM_LIMIT(name, limit, description)				\
	module_param_named(name, ucm_limits[limit], uint, 0644);	\
	MODULE_PARM_DESC(name, description);				\
	static ssize_t name##_show(struct device *dev,			\
				   struct device_attribute *attr, char *buf) \
	{								\
		return ucm_show_hits(dev, limit, buf);			\
	}								\
	static DEVICE_ATTR_RO(name)

UCM_LIMIT(max_ids, UCM_MAX_IDS,
	  "Ids of one open file, listens and unfetched requests included");
UCM_LIMIT(max_backlog, UCM_MAX_BACKLOG, "Unfetched requests of one listener");
UCM_LIMIT(max_id_events, UCM_MAX_ID_EVENTS, "Unfetched events of one id");
UCM_LIMIT(max_user_ids, UCM_MAX_USER_IDS,
	  "Ids of one unprivileged user on an adapter");
UCM_LIMIT(max_user_requests, UCM_MAX_USER_REQUESTS,
	  "Unfinished requests that one unprivileged user has sent on an adapter");
UCM_LIMIT(max_user_masks, UCM_MAX_USER_MASKS,
	  "Distinct listen masks of one unprivileged user on an adapter");
UCM_LIMIT(max_shared_masks, UCM_MAX_SHARED_MASKS,
	  "Distinct listen masks of all unprivileged users on an adapter");

static struct attribute *ucm_limit_attrs[] = {
	&dev_attr_max_ids.attr,
	&dev_attr_max_backlog.attr,
	&dev_attr_max_id_events.attr,
	&dev_attr_max_user_ids.attr,
	&dev_attr_max_user_requests.attr,
	&dev_attr_max_user_masks.attr,
	&dev_attr_max_shared_masks.attr,
	NULL
};

const struct attribute_group ucm_limits_group = {
	.name = "limits_hit",
	.attrs = ucm_limit_attrs,
};
