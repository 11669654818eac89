// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ids, and the calls on them that send no message. */

#include <string.h>

#include "internal.h"

static int create_id(struct ibcm_device *device, struct ibcm_id *id)
{
	struct ib_ucm_create_id_resp resp = {};
	struct ib_ucm_create_id cmd = {
		.uid = ibcm_address(id),
		.response = ibcm_address(&resp),
	};

	if (IBCM_WRITE(device, CREATE_ID, &cmd, sizeof(resp)))
		return -1;
	id->id.handle = resp.id;
	pthread_mutex_lock(&device->lock);
	LIST_INSERT_HEAD(&device->ids, id, link);
	pthread_mutex_unlock(&device->lock);
	return 0;
}

int ib_cm_create_id(struct ib_cm_device *cm_device, struct ib_cm_id **cm_id,
		    void *context)
{
	struct ibcm_device *device = ibcm_device_of(cm_device);
	struct ibcm_id *id;
	int ret;

	IBCM_NO_CANCEL();
	if (ibcm_enter(device))
		return -1;
	id = ibcm_id_alloc(cm_device, context);
	ret = id ? create_id(device, id) : -1;
	if (!ret)
		*cm_id = &id->id;
	else if (id)
		ibcm_id_put(id);
	ibcm_leave(device);
	return ret;
}

static int destroy_id(struct ibcm_device *device, struct ibcm_id *id)
{
	struct ib_ucm_destroy_id_resp resp = {};
	struct ib_ucm_destroy_id cmd = {
		.response = ibcm_address(&resp),
		.id = id->id.handle,
	};

	/* On a file that is shut, the kernel still frees the id and responds. */
	if (IBCM_WRITE(device, DESTROY_ID, &cmd, sizeof(resp)) && errno != ENODEV)
		return -1;

	pthread_mutex_lock(&id->lock);
	while (id->events_acked != resp.events_reported)
		pthread_cond_wait(&id->acked, &id->lock);
	pthread_mutex_unlock(&id->lock);

	pthread_mutex_lock(&device->lock);
	LIST_REMOVE(id, link);
	pthread_mutex_unlock(&device->lock);
	ibcm_id_put(id);
	return 0;
}

int ib_cm_destroy_id(struct ib_cm_id *cm_id)
{
	struct ibcm_device *device = ibcm_device_of(cm_id->device);
	int ret;

	IBCM_NO_CANCEL();
	/* A closed device frees its ids itself. */
	if (ibcm_enter(device))
		return 0;
	ret = destroy_id(device, (struct ibcm_id *)cm_id);
	ibcm_leave(device);
	return ret;
}

/* Under both locks, so that neither device's thread takes an event meanwhile. */
static int move_id(struct ibcm_id *id, struct ibcm_device *from, struct ibcm_device *to)
{
	struct ib_ucm_migrate_id cmd = { .id = id->id.handle, .fd = from->device.fd };
	int ret;

	pthread_mutex_lock(from < to ? &from->lock : &to->lock);
	pthread_mutex_lock(from < to ? &to->lock : &from->lock);
	ret = IBCM_WRITE(to, MIGRATE_ID, &cmd, 0);
	if (!ret) {
		LIST_REMOVE(id, link);
		LIST_INSERT_HEAD(&to->ids, id, link);
		id->id.device = &to->device;
	}
	pthread_mutex_unlock(&to->lock);
	pthread_mutex_unlock(&from->lock);
	return ret;
}

int ib_cm_migrate_id(struct ib_cm_id *cm_id, struct ib_cm_device *device)
{
	struct ibcm_device *from = ibcm_device_of(cm_id->device), *to = ibcm_device_of(device);
	int ret;

	IBCM_NO_CANCEL();
	if (!device)
		return ibcm_fail(EINVAL);
	if (from == to)
		return 0;
	if (ibcm_require(device, IB_UCM_EXT_MIGRATE_ID) || ibcm_enter(from))
		return -1;
	ret = ibcm_enter(to);
	if (!ret) {
		ret = move_id((struct ibcm_id *)cm_id, from, to);
		ibcm_leave(to);
	}
	ibcm_leave(from);
	return ret;
}

int ib_cm_set_context(struct ib_cm_id *cm_id, void *context)
{
	struct ibcm_device *device = ibcm_device_of(cm_id->device);
	struct ib_ucm_set_uid cmd = { .uid = ibcm_address(cm_id), .id = cm_id->handle };

	/* A listener's is read for each request. */
	pthread_mutex_lock(&device->lock);
	cm_id->context = context;
	pthread_mutex_unlock(&device->lock);
	return ibcm_require(&device->device, IB_UCM_EXT_SET_UID) ?:
	       IBCM_COMMAND(&device->device, SET_UID, &cmd, 0);
}

int ib_cm_attr_id(struct ib_cm_id *cm_id, struct ib_cm_attr_param *param)
{
	struct ib_ucm_attr_id_resp resp = {};
	struct ib_ucm_attr_id cmd = {
		.response = ibcm_address(&resp),
		.id = cm_id->handle,
	};

	if (!param)
		return ibcm_fail(EINVAL);
	if (IBCM_COMMAND(cm_id->device, ATTR_ID, &cmd, sizeof(resp)))
		return -1;

	param->service_id = resp.service_id;
	param->service_mask = resp.service_mask;
	param->local_id = resp.local_id;
	param->remote_id = resp.remote_id;
	return 0;
}

int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ibv_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	struct ib_uverbs_qp_attr resp = {};
	struct ib_ucm_init_qp_attr cmd = {
		.response = ibcm_address(&resp),
		.id = cm_id->handle,
	};

	if (!qp_attr || !qp_attr_mask)
		return ibcm_fail(EINVAL);

	cmd.qp_state = qp_attr->qp_state;
	if (IBCM_COMMAND(cm_id->device, INIT_QP_ATTR, &cmd, sizeof(resp)))
		return -1;

	ibcm_qp_attr_from_kernel(qp_attr, &resp);
	*qp_attr_mask = resp.qp_attr_mask;
	return 0;
}

int ib_cm_notify(struct ib_cm_id *cm_id, enum ibv_event_type event)
{
	struct ib_ucm_notify cmd = { .id = cm_id->handle, .event = event };

	return IBCM_COMMAND(cm_id->device, NOTIFY, &cmd, 0);
}

int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id, __be64 service_mask)
{
	struct ib_ucm_listen cmd = {
		.service_id = service_id,
		.service_mask = service_mask,
		.id = cm_id->handle,
	};

	return IBCM_COMMAND(cm_id->device, LISTEN, &cmd, 0);
}

int ib_cm_listen_match(struct ib_cm_id *cm_id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare)
{
	struct ib_ucm_listen_match cmd = {
		.service_id = service_id,
		.service_mask = service_mask,
		.id = cm_id->handle,
	};

	if (!compare)
		return ib_cm_listen(cm_id, service_id, service_mask);
	if (ibcm_require(cm_id->device, IB_UCM_EXT_LISTEN_MATCH))
		return -1;

	memcpy(cmd.data, compare->data, sizeof(cmd.data));
	memcpy(cmd.data_mask, compare->mask, sizeof(cmd.data_mask));
	return IBCM_COMMAND(cm_id->device, LISTEN_MATCH, &cmd, 0);
}

int ib_cm_set_backlog(struct ib_cm_id *cm_id, unsigned int backlog)
{
	struct ib_ucm_set_backlog cmd = { .id = cm_id->handle, .backlog = backlog };

	return ibcm_require(cm_id->device, IB_UCM_EXT_SET_BACKLOG) ?:
	       IBCM_COMMAND(cm_id->device, SET_BACKLOG, &cmd, 0);
}
