// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The active side's first step: a REQ or a SIDR_REQ. */
#include "exchange.h"
#include "keepalive.h"
#include "rivals.h"
#include "diag/diag.h"

/**
 * struct cm_request - a request that is ready for an id to send
 * @msg: The request.
 * @req: The parameters of a REQ, or NULL.
 * @claim: The QPN that it names, or NULL.
 * @sidr: Those of a SIDR_REQ, or NULL.
 * @peer_to_peer: The peer is expected to send a REQ too.
 * @av: The primary path, until the id takes it.
 * @alt: The alternate path, likewise.
 */
struct cm_request {
	struct ib_mad msg;
	struct ib_cm_req_param *req;
	struct cm_claim *claim;
	struct ib_cm_sidr_req_param *sidr;
	bool peer_to_peer;
	struct cm_av av;
	struct cm_alt *alt;
};

/* Makes the step that sends the request, or that queues it if the peer's window is full. */
static int cm_plan_request(struct cm_step *step, struct cm_request *request)
{
	__be64 service_id = request->req ? request->req->service_id : request->sidr->service_id;
	struct cm_queued *queued = cm_outbox_admit(request->av.peer, be64_to_cpu(service_id));

	if (IS_ERR(queued))
		return PTR_ERR(queued);
	step->queued = queued;
	/* The peer's own REQ may be waiting to cross this one. */
	step->hold = queued && !request->peer_to_peer;
	if (!step->hold)
		step->handle = cm_send_prepare(&request->av, CM_SEND_MAY_SLEEP);

	if (request->req) {
		step->input = step->hold ? CM_CALL_QUEUE_REQ : CM_CALL_REQ;
		step->req = request->req;
		step->claim = request->claim;
	} else {
		step->input = step->hold ? CM_CALL_QUEUE_SIDR_REQ : CM_CALL_SIDR_REQ;
		step->sidr = request->sidr;
	}
	return 0;
}

static int cm_start_request(struct cm_id *id, struct cm_request *request)
{
	struct cm_av *av = &request->av;
	struct cm_settings settings = {};
	struct cm_step step = {
		.msg = &request->msg, .av = av, .alt = &request->alt, .settings = &settings,
	};
	int ret = cm_plan_request(&step, request);

	if (ret)
		return ret;
	rcu_read_lock();
	if (cm_any_rules())
		cm_request_settings(av, &request->msg, false, &settings);
	spin_lock(&id->index.lock);
	ret = cm_id_reuse(id);
	if (!ret && settings.given)
		ret = cm_id_prepare_policy(id, GFP_ATOMIC | __GFP_NOWARN);
	if (!ret && request->peer_to_peer)
		ret = cm_crossing_add(id, cm_av_host(av, &av->attr.grh.dgid), &request->msg);
	if (!ret) {
		spin_lock_irq(&id->lock);
		ret = cm_step(id, &step);
		spin_unlock_irq(&id->lock);
	}
	spin_unlock(&id->index.lock);
	rcu_read_unlock();
	cm_handle_put(step.handle);
	kfree(step.queued);
	return ret;
}

static int cm_find_primary_path(struct cm_device *dev, struct cm_request *request,
				struct sa_path_rec *path,
				const struct ib_gid_attr *sgid_attr)
{
	int ret = cm_av_from_path(&request->av, dev, path, sgid_attr, false);

	if (ret)
		cm_report_bad_path(dev, &request->msg, path, sgid_attr, ret);
	return ret;
}

static int cm_find_paths(struct cm_device *dev, struct cm_request *request)
{
	struct ib_cm_sidr_req_param *sidr = request->sidr;
	struct ib_cm_req_param *req = request->req;
	struct sa_path_rec *outbound;
	int ret;

	if (!req)
		return cm_find_primary_path(dev, request, sidr->path, sidr->sgid_attr);

	ret = cm_find_primary_path(dev, request, req->primary_path, req->ppath_sgid_attr);
	outbound = cm_compat_one_way_path(req, outbound);
	if (!ret && outbound)
		cm_av_set_data_dlid(&request->av, be32_to_cpu(sa_path_get_dlid(outbound)));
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
	cm_id_get(id);
	ret = cm_find_paths(dev, request) ?: cm_start_request(id, request);
	cm_av_release(&request->av);
	cm_alt_free(request->alt);
	cm_device_leave(dev);
	cm_id_put(id);
	return ret;
}

/* @user is as in struct cm_claim. */
int cm_connect(struct cm_id *id, struct ib_cm_req_param *param, bool peer_to_peer, kuid_t user)
{
	struct cm_claim claim = { param->qp_num & IB_QPN_MASK, user, INVALID_UID };
	int ret;

	do {
		struct cm_request request = {
			.req = param, .claim = &claim, .peer_to_peer = peer_to_peer,
		};

		ret = cm_encode_req(&request.msg, id->dev, param) ?:
		      cm_claim_prepare(id->dev, &claim) ?:
		      cm_submit_request(id, &request);
	} while (cm_claim_was_overtaken(&claim));
	cm_claim_unreserve(&claim);
	return ret;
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
