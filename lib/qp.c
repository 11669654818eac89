// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parameters that suit a queue pair, and taking it through its states. */

#include <sys/random.h>

#include "internal.h"

/* The RDMA CM's: 4.3 s for each of 16 tries */
#define RESPONSE_TIMEOUT	20
#define SIDR_TIMEOUT_MS		4096
#define CM_RETRIES		15
/* For RNR this means without end. */
#define QP_RETRIES		7
#define PSN_MASK		0xffffff

/* What a REQ and a REP both say of the QP */
struct offer {
	uint32_t qp_num;
	uint32_t psn;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	bool srq;
};

static uint8_t at_most(int value, uint8_t limit)
{
	return value < limit ? value : limit;
}

static int make_offer(struct offer *offer, const struct ibv_qp *qp)
{
	struct ibv_device_attr adapter;
	int error;

	IBCM_NO_CANCEL();
	*offer = (struct offer){};
	if (getrandom(&offer->psn, sizeof(offer->psn), 0) < 0)
		return -1;
	offer->psn &= PSN_MASK;
	if (!qp)
		return 0;

	offer->qp_num = qp->qp_num;
	offer->srq = qp->srq;
	if (qp->qp_type == IBV_QPT_UC)
		return 0;
	error = ibv_query_device(qp->context, &adapter);
	if (error)
		return ibcm_fail(error);
	offer->responder_resources = at_most(adapter.max_qp_rd_atom, UINT8_MAX);
	offer->initiator_depth = at_most(adapter.max_qp_init_rd_atom, UINT8_MAX);
	return 0;
}

int ib_cm_init_req_param(struct ib_cm_req_param *param, const struct ibv_qp *qp,
			 const struct ibv_sa_path_rec *path, __be64 service_id)
{
	struct offer offer;

	if (!param || !path)
		return ibcm_fail(EINVAL);
	if (make_offer(&offer, qp))
		return -1;

	*param = (struct ib_cm_req_param) {
		.primary_path = path,
		.service_id = service_id,
		.qp_num = offer.qp_num,
		.qp_type = qp ? qp->qp_type : IBV_QPT_RC,
		.starting_psn = offer.psn,
		.responder_resources = offer.responder_resources,
		.initiator_depth = offer.initiator_depth,
		.remote_cm_response_timeout = RESPONSE_TIMEOUT,
		.local_cm_response_timeout = RESPONSE_TIMEOUT,
		.flow_control = 1,
		.retry_count = QP_RETRIES,
		.rnr_retry_count = QP_RETRIES,
		.max_cm_retries = CM_RETRIES,
		.srq = offer.srq,
	};
	return 0;
}

int ib_cm_init_rep_param(struct ib_cm_rep_param *param, const struct ibv_qp *qp,
			 const struct ib_cm_event *request)
{
	const struct ib_cm_req_event_param *req;
	struct offer offer;

	if (!param || !request || request->event != IB_CM_REQ_RECEIVED)
		return ibcm_fail(EINVAL);
	if (make_offer(&offer, qp))
		return -1;

	req = &request->param.req_rcvd;
	*param = (struct ib_cm_rep_param) {
		.qp_num = offer.qp_num,
		.starting_psn = offer.psn,
		.responder_resources = at_most(req->responder_resources, offer.responder_resources),
		.initiator_depth = at_most(req->initiator_depth, offer.initiator_depth),
		.flow_control = 1,
		.rnr_retry_count = QP_RETRIES,
		.srq = offer.srq,
	};
	return 0;
}

int ib_cm_init_sidr_req_param(struct ib_cm_sidr_req_param *param,
			      const struct ibv_sa_path_rec *path, __be64 service_id)
{
	if (!param || !path)
		return ibcm_fail(EINVAL);

	*param = (struct ib_cm_sidr_req_param) {
		.path = path,
		.service_id = service_id,
		.timeout_ms = SIDR_TIMEOUT_MS,
		.max_cm_retries = CM_RETRIES,
	};
	return 0;
}

/* Until the REP is sent, the CM knows only what the client has asked for. */
static void follow_rep(struct ibv_qp_attr *attr, const struct ib_cm_rep_param *rep)
{
	attr->rq_psn = rep->starting_psn & PSN_MASK;
	attr->max_dest_rd_atomic = rep->responder_resources;
	attr->max_rd_atomic = rep->initiator_depth;
	if (!rep->responder_resources)
		attr->qp_access_flags &= ~(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC);
}

int ib_cm_connect_qp(struct ib_cm_id *cm_id, struct ibv_qp *qp,
		     const struct ib_cm_rep_param *rep)
{
	struct ibv_qp_attr attr = {};
	int mask, error;

	IBCM_NO_CANCEL();
	if (!qp)
		return ibcm_fail(EINVAL);

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		attr.qp_state = state;
		if (ib_cm_init_qp_attr(cm_id, &attr, &mask))
			return -1;
		if (rep)
			follow_rep(&attr, rep);
		error = ibv_modify_qp(qp, &attr, mask);
		if (error)
			return ibcm_fail(error);
	}
	return 0;
}
