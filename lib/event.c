// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fetching and acknowledging events. */

#include <stdlib.h>

#include "internal.h"

struct ibcm_event {
	struct ib_cm_event event;	/* first, so the two share an address */
	struct ibcm_device *device;	/* it was fetched from this one */
	struct ibcm_id *account;	/* held; the id whose destroy waits for it */
	struct ibcm_id *spare_id;	/* held; becomes the id of a request */
	struct ibv_sa_path_rec primary_path;
	struct ibv_sa_path_rec alternate_path;
	/* Programs cast these to their own structures. */
	uint8_t data[UINT8_MAX] __attribute__((aligned));
	uint8_t info[UINT8_MAX] __attribute__((aligned));
};

static void free_event(struct ibcm_event *event)
{
	if (event->spare_id)
		ibcm_id_put(event->spare_id);
	free(event);
}

/* Returns the listener, or NULL if a peer-to-peer REQ came on its own id. */
static struct ib_cm_id *adopt_request(struct ibcm_event *event, uint32_t handle)
{
	struct ib_cm_id *listener = &event->account->id;
	struct ib_cm_id *id = &event->spare_id->id;

	if (handle == listener->handle)
		return NULL;

	id->handle = handle;
	id->context = listener->context;
	event->event.cm_id = id;
	LIST_INSERT_HEAD(&event->device->ids, event->spare_id, link);
	event->spare_id->refs++;
	return listener;
}

static void decode_req(struct ibcm_event *event,
		       const struct ib_ucm_event_resp *resp)
{
	struct ib_cm_req_event_param *to = &event->event.param.req_rcvd;
	const struct ib_ucm_req_event_resp *from = &resp->u.req_resp;

	to->listen_id = adopt_request(event, resp->id);
	to->port = from->port;
	to->primary_path = &event->primary_path;
	ibcm_path_from_kernel(to->primary_path, &from->primary_path);
	if (resp->present & IB_UCM_PRES_ALTERNATE) {
		to->alternate_path = &event->alternate_path;
		ibcm_path_from_kernel(to->alternate_path,
				      &from->alternate_path);
	}
	to->remote_ca_guid = from->remote_ca_guid;
	to->remote_qkey = from->remote_qkey;
	to->remote_qpn = from->remote_qpn;
	to->qp_type = from->qp_type;
	to->starting_psn = from->starting_psn;
	to->responder_resources = from->responder_resources;
	to->initiator_depth = from->initiator_depth;
	to->local_cm_response_timeout = from->local_cm_response_timeout;
	to->flow_control = from->flow_control;
	to->remote_cm_response_timeout = from->remote_cm_response_timeout;
	to->retry_count = from->retry_count;
	to->rnr_retry_count = from->rnr_retry_count;
	to->srq = from->srq;
}

static void decode_rep(struct ib_cm_rep_event_param *to,
		       const struct ib_ucm_rep_event_resp *from)
{
	to->remote_ca_guid = from->remote_ca_guid;
	to->remote_qkey = from->remote_qkey;
	to->remote_qpn = from->remote_qpn;
	to->starting_psn = from->starting_psn;
	to->responder_resources = from->responder_resources;
	to->initiator_depth = from->initiator_depth;
	to->target_ack_delay = from->target_ack_delay;
	to->failover_accepted = from->failover_accepted;
	to->flow_control = from->flow_control;
	to->rnr_retry_count = from->rnr_retry_count;
	to->srq = from->srq;
}

/* Under the device's lock. The kernel has counted the event, so nothing may fail. */
static void decode(struct ibcm_event *event, const struct ib_ucm_take_event_resp *taken)
{
	const struct ib_ucm_event_resp *resp = &taken->event;
	struct ib_cm_event *to = &event->event;

	event->account = (struct ibcm_id *)(uintptr_t)resp->uid;
	event->account->refs++;
	event->device->events++;
	to->cm_id = &event->account->id;
	to->event = resp->event;
	if (resp->present & IB_UCM_PRES_DATA)
		to->private_data = event->data;

	switch (to->event) {
	case IB_CM_REQ_RECEIVED:
		decode_req(event, resp);
		break;
	case IB_CM_REP_RECEIVED:
		decode_rep(&to->param.rep_rcvd, &resp->u.rep_resp);
		break;
	case IB_CM_MRA_RECEIVED:
		to->param.mra_rcvd.service_timeout = resp->u.mra_resp.timeout;
		break;
	case IB_CM_REJ_RECEIVED:
		to->param.rej_rcvd.reason = resp->u.rej_resp.reason;
		to->param.rej_rcvd.ari = event->info;
		to->param.rej_rcvd.ari_length = taken->info_len;
		break;
	case IB_CM_LAP_RECEIVED:
		ibcm_path_from_kernel(&event->alternate_path,
				      &resp->u.lap_resp.path);
		to->param.lap_rcvd.alternate_path = &event->alternate_path;
		break;
	case IB_CM_APR_RECEIVED:
		to->param.apr_rcvd.ap_status = resp->u.apr_resp.status;
		to->param.apr_rcvd.apr_info = event->info;
		to->param.apr_rcvd.info_len = taken->info_len;
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		to->param.sidr_req_rcvd.listen_id = adopt_request(event,
								  resp->id);
		to->param.sidr_req_rcvd.port = resp->u.sidr_req_resp.port;
		to->param.sidr_req_rcvd.pkey = resp->u.sidr_req_resp.pkey;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		to->param.sidr_rep_rcvd.status = resp->u.sidr_rep_resp.status;
		to->param.sidr_rep_rcvd.qkey = resp->u.sidr_rep_resp.qkey;
		to->param.sidr_rep_rcvd.qpn = resp->u.sidr_rep_resp.qpn;
		to->param.sidr_rep_rcvd.info = event->info;
		to->param.sidr_rep_rcvd.info_len = taken->info_len;
		break;
	default:
		to->param.send_status = resp->u.send_status;
		break;
	}
}

static struct ib_ucm_event_get buffers_of(struct ibcm_event *event,
					  struct ib_ucm_take_event_resp *resp)
{
	return (struct ib_ucm_event_get) {
		.response = ibcm_address(resp),
		.data = ibcm_address(event->data),
		.info = ibcm_address(event->info),
		.data_len = sizeof(event->data),
		.info_len = sizeof(event->info),
	};
}

static int take(struct ibcm_event *event)
{
	struct ib_ucm_take_event_resp resp = {};
	struct ib_ucm_event_get cmd = buffers_of(event, &resp);
	int ret;

	IBCM_NO_CANCEL();
	pthread_mutex_lock(&event->device->lock);
	ret = IBCM_WRITE(event->device, TAKE_EVENT, &cmd, sizeof(resp));
	if (!ret)
		decode(event, &resp);
	pthread_mutex_unlock(&event->device->lock);
	return ret;
}

/* The original device has only this, in which a cancelled thread can lose an event. */
static int wait_and_take(struct ibcm_event *event)
{
	struct ib_ucm_take_event_resp resp = {};
	struct ib_ucm_event_get cmd = buffers_of(event, &resp);

	if (IBCM_WRITE(event->device, EVENT, &cmd, sizeof(resp.event)))
		return -1;
	pthread_mutex_lock(&event->device->lock);
	decode(event, &resp);
	pthread_mutex_unlock(&event->device->lock);
	return 0;
}

static int fetch(struct ibcm_event *event)
{
	struct ib_ucm_flags wait = {};

	event->spare_id = ibcm_id_alloc(&event->device->device, NULL);
	if (!event->spare_id)
		return -1;
	if (!(event->device->extensions & IB_UCM_EXT_TAKE_EVENT))
		return wait_and_take(event);

	while (take(event))
		if (errno != EAGAIN || IBCM_WRITE(event->device, WAIT_EVENT, &wait, 0))
			return -1;
	return 0;
}

static void end_fetch(void *pointer)
{
	struct ibcm_event *event = pointer;
	struct ibcm_device *device = event->device;

	if (!event->account)
		free_event(event);
	ibcm_leave(device);
}

int ib_cm_get_event(struct ib_cm_device *device, struct ib_cm_event **result)
{
	struct ibcm_event *event;
	int ret;

	pthread_testcancel();
	if (!result)
		return ibcm_fail(EINVAL);

	event = calloc(1, sizeof(*event));
	if (!event)
		return -1;
	event->device = ibcm_device_of(device);
	if (ibcm_enter(event->device)) {
		free(event);
		return -1;
	}

	/* Programs stop their event thread by cancelling it here. */
	pthread_cleanup_push(end_fetch, event);
	ret = fetch(event);
	if (!ret)
		*result = &event->event;
	pthread_cleanup_pop(true);
	return ret;
}

int ib_cm_ack_event(struct ib_cm_event *acked)
{
	struct ibcm_event *event = (struct ibcm_event *)acked;
	struct ibcm_id *id;

	if (!event)
		return ibcm_fail(EINVAL);

	id = event->account;
	pthread_mutex_lock(&id->lock);
	id->events_acked++;
	pthread_cond_signal(&id->acked);
	pthread_mutex_unlock(&id->lock);
	ibcm_id_put(id);
	ibcm_count_ack(event->device);
	free_event(event);
	return 0;
}
