// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The active side's first step: a REQ or a SIDR_REQ. */
#include "conn/alt.h"
#include "conn/crossing.h"
#include "conn/encode.h"
#include "conn/step.h"
#include "diag/failures.h"
#include "mad/send.h"
#include "connect.h"

/**
 * struct cm_request - a request that is ready for an id to send
 * @msg: The request.
 * @req: The parameters of a REQ, or NULL.
 * @sidr: Those of a SIDR_REQ, or NULL.
 * @peer_to_peer: The peer is expected to send a REQ too.
 * @av: The primary path, until the id takes it.
 * @alt: The alternate path, likewise.
 * @handle: From cm_send_prepare().
 */
struct cm_request {
	struct ib_mad msg;
	struct ib_cm_req_param *req;
	struct ib_cm_sidr_req_param *sidr;
	bool peer_to_peer;
	struct cm_av av;
	struct cm_alt *alt;
	struct cm_handle *handle;
};

/* What was cut to fit its field is read back, so that both ends agree on it. */
static void cm_take_req_param(struct cm_id *id, const struct ib_cm_req_param *param,
			      const struct ib_mad *req)
{
	id->qp_type = param->qp_type;
	id->local_qpn = CM_GET(REQ_LOCAL_QPN, req);
	id->rq_psn = CM_GET(REQ_STARTING_PSN, req);
	id->mtu = CM_GET(REQ_PATH_PACKET_PAYLOAD_MTU, req);
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;
	id->retry_count = param->retry_count;
	id->our_timeout = CM_GET(REQ_REMOTE_CM_RESPONSE_TIMEOUT, req);
	id->peer_timeout = CM_GET(REQ_LOCAL_CM_RESPONSE_TIMEOUT, req);
	id->retry.interval = 2 * cm_time_ms(param->primary_path->packet_life_time) +
			     cm_time_ms(id->our_timeout);
	id->retry.max_retries = CM_GET(REQ_MAX_CM_RETRIES, req);
}

static void cm_take_sidr_param(struct cm_id *id,
			       const struct ib_cm_sidr_req_param *param)
{
	id->retry.interval = clamp_t(unsigned long, param->timeout_ms, 1, CM_TIME_MAX_MS);
	id->retry.max_retries = param->max_cm_retries;
}

/* Done once to send, and once more to undo a send that failed. */
static void cm_swap_paths(struct cm_id *id, struct cm_request *request,
			  __be64 *service_id)
{
	swap(id->av, request->av);
	swap(id->alt, request->alt);
	swap(id->public.service_id, *service_id);
}

static int cm_send_request(struct cm_id *id, struct cm_request *request)
	__must_hold(&id->lock)
{
	struct ib_cm_req_param *req = request->req;
	__be64 service_id = req ? req->service_id : request->sidr->service_id;
	struct cm_step step = {
		.input = req ? CM_CALL_REQ : CM_CALL_SIDR_REQ,
		.msg = &request->msg,
		.handle = request->handle,
	};
	int ret = cm_step_prepare(id, &step);

	if (ret)
		return ret;
	if (req)
		cm_take_req_param(id, req, &request->msg);
	else
		cm_take_sidr_param(id, request->sidr);
	cm_swap_paths(id, request, &service_id);
	ret = cm_step_commit(id, &step);
	if (ret)
		cm_swap_paths(id, request, &service_id);
	return ret;
}

static int cm_start_request(struct cm_id *id, struct cm_request *request)
{
	struct cm_av *av = &request->av;
	int ret;

	request->handle = cm_send_prepare(av, CM_SEND_MAY_SLEEP);
	spin_lock(&id->index_lock);
	ret = cm_id_reuse(id);
	if (!ret && request->peer_to_peer)
		ret = cm_crossing_add(id, cm_av_host(av, &av->attr.grh.dgid),
				      &request->msg);
	if (!ret) {
		spin_lock_irq(&id->lock);
		ret = cm_send_request(id, request);
		spin_unlock_irq(&id->lock);
	}
	spin_unlock(&id->index_lock);
	cm_handle_put(request->handle);
	return ret;
}

static int cm_find_primary_path(struct cm_device *dev, struct cm_request *request,
				struct sa_path_rec *path,
				const struct ib_gid_attr *sgid_attr)
{
	int ret = cm_av_from_path(&request->av, dev, path, sgid_attr, false);

	if (ret)
		cm_failures_note_path(dev, &request->msg, path, sgid_attr, ret);
	return ret;
}

static int cm_find_paths(struct cm_device *dev, struct cm_request *request)
{
	struct ib_cm_sidr_req_param *sidr = request->sidr;
	struct ib_cm_req_param *req = request->req;
	int ret;

	if (!req)
		return cm_find_primary_path(dev, request, sidr->path, sidr->sgid_attr);

	ret = cm_find_primary_path(dev, request, req->primary_path, req->ppath_sgid_attr);
	if (!ret && req->primary_path_outbound)
		cm_av_set_data_dlid(&request->av,
				    be32_to_cpu(sa_path_get_dlid(req->primary_path_outbound)));
	if (!ret && req->alternate_path)
		ret = cm_alt_from_path(&request->alt, dev, req->alternate_path, false);
	return ret;
}

static int cm_submit_request(struct cm_id *id, struct cm_request *request)
{
	struct cm_device *dev = id->dev;
	int ret;

	/* The wrong state is to be reported ahead of a wrong path. */
	if (READ_ONCE(id->state) != CM_IDLE)
		return -EINVAL;
	ret = cm_device_enter(dev);
	if (ret)
		return ret;

	/* The answer may come, and its handler destroy the id, before we return. */
	refcount_inc(&id->refs);
	ret = cm_find_paths(dev, request) ?: cm_start_request(id, request);
	cm_av_release(&request->av);
	cm_alt_free(request->alt);
	cm_device_leave(dev);
	cm_id_put(id);
	return ret;
}

int cm_connect(struct cm_id *id, struct ib_cm_req_param *param, bool peer_to_peer)
{
	struct cm_request request = { .req = param, .peer_to_peer = peer_to_peer };

	return cm_encode_req(&request.msg, id->dev, param) ?:
	       cm_submit_request(id, &request);
}

int cm_resolve_service(struct cm_id *id, struct ib_cm_sidr_req_param *param)
{
	struct cm_request request = { .sidr = param };
	struct ib_mad *msg = &request.msg;

	if (!param->path)
		return -EINVAL;
	cm_msg_init(msg, CM_MSG_SIDR_REQ);
	CM_SET(SIDR_REQ_PARTITION_KEY, msg, be16_to_cpu(param->path->pkey));
	CM_SET(SIDR_REQ_SERVICE_ID, msg, be64_to_cpu(param->service_id));
	return CM_SET_BYTES(SIDR_REQ_PRIVATE_DATA, msg, param->private_data,
			    param->private_data_len) ?:
	       cm_submit_request(id, &request);
}
