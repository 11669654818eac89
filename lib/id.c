// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ids, and the calls on them that send no message. */

#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct ibcm_id *ibcm_id_alloc(struct ib_cm_device *device, void *context)
{
	struct ibcm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;

	id->id.device = device;
	id->id.context = context;
	pthread_mutex_init(&id->lock, NULL);
	pthread_cond_init(&id->acked, NULL);
	return id;
}

void ibcm_id_free(struct ibcm_id *id)
{
	pthread_cond_destroy(&id->acked);
	pthread_mutex_destroy(&id->lock);
	free(id);
}

/* The id may be freed as soon as this lets go of its lock. */
void ibcm_id_count_ack(struct ibcm_id *id)
{
	pthread_mutex_lock(&id->lock);
	id->events_acked++;
	pthread_cond_signal(&id->acked);
	pthread_mutex_unlock(&id->lock);
}

int ib_cm_create_id(struct ib_cm_device *device, struct ib_cm_id **cm_id,
		    void *context)
{
	struct ibcm_id *id = ibcm_id_alloc(device, context);
	struct ib_ucm_create_id_resp resp = {};
	struct ib_ucm_create_id cmd = {
		.uid = ibcm_address(id),
		.response = ibcm_address(&resp),
	};

	if (!id)
		return -1;
	if (IBCM_COMMAND(device, CREATE_ID, &cmd, sizeof(resp))) {
		ibcm_id_free(id);
		return -1;
	}
	id->id.handle = resp.id;
	*cm_id = &id->id;
	return 0;
}

int ib_cm_destroy_id(struct ib_cm_id *cm_id)
{
	struct ibcm_id *id = (struct ibcm_id *)cm_id;
	struct ib_ucm_destroy_id_resp resp = {};
	struct ib_ucm_destroy_id cmd = {
		.response = ibcm_address(&resp),
		.id = cm_id->handle,
	};
	int cancel_state, ret;

	/* Cancelled halfway, this would leave the lock held against an ack. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	/* With the adapter gone, the kernel still frees the id and responds. */
	ret = IBCM_COMMAND(cm_id->device, DESTROY_ID, &cmd, sizeof(resp));
	if (!ret || errno == ENODEV) {
		pthread_mutex_lock(&id->lock);
		while (id->events_acked != resp.events_reported)
			pthread_cond_wait(&id->acked, &id->lock);
		pthread_mutex_unlock(&id->lock);
		ibcm_id_free(id);
		ret = 0;
	}

	pthread_setcancelstate(cancel_state, NULL);
	return ret;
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
	uint64_t extensions;

	if (!compare)
		return ib_cm_listen(cm_id, service_id, service_mask);

	if (ib_cm_query_extensions(cm_id->device, &extensions))
		return -1;
	if (!(extensions & IB_UCM_EXT_LISTEN_MATCH))
		return ibcm_fail(EOPNOTSUPP);

	memcpy(cmd.data, compare->data, sizeof(cmd.data));
	memcpy(cmd.data_mask, compare->mask, sizeof(cmd.data_mask));
	return IBCM_COMMAND(cm_id->device, LISTEN_MATCH, &cmd, 0);
}
