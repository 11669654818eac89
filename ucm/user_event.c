// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A CM event as user space sees it. */

#include <rdma/ib_marshall.h>

#include "ucm.h"

/* The same in a REJ, an APR and a SIDR_REP */
#define UCM_INFO_SIZE IB_CM_REJ_ARI_LENGTH

static_assert(sizeof(struct ib_ucm_event_resp) == 192);
static_assert(IB_CM_REJ_PRIVATE_DATA_SIZE + UCM_INFO_SIZE <= UCM_PAYLOAD_SIZE);
static_assert(IB_CM_APR_PRIVATE_DATA_SIZE + UCM_INFO_SIZE <= UCM_PAYLOAD_SIZE);
static_assert(IB_CM_SIDR_REP_PRIVATE_DATA_SIZE + UCM_INFO_SIZE <= UCM_PAYLOAD_SIZE);

static const u8 ucm_data_sizes[IB_CM_SIDR_REP_RECEIVED + 1] = {
	[IB_CM_REQ_RECEIVED]		= IB_CM_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_REP_RECEIVED]		= IB_CM_REP_PRIVATE_DATA_SIZE,
	[IB_CM_RTU_RECEIVED]		= IB_CM_RTU_PRIVATE_DATA_SIZE,
	[IB_CM_DREQ_RECEIVED]		= IB_CM_DREQ_PRIVATE_DATA_SIZE,
	[IB_CM_DREP_RECEIVED]		= IB_CM_DREP_PRIVATE_DATA_SIZE,
	[IB_CM_MRA_RECEIVED]		= IB_CM_MRA_PRIVATE_DATA_SIZE,
	[IB_CM_REJ_RECEIVED]		= IB_CM_REJ_PRIVATE_DATA_SIZE,
	[IB_CM_LAP_RECEIVED]		= IB_CM_LAP_PRIVATE_DATA_SIZE,
	[IB_CM_APR_RECEIVED]		= IB_CM_APR_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REQ_RECEIVED]	= IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REP_RECEIVED]	= IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
};

static void ucm_fill_req(struct ib_ucm_event_resp *resp,
			 const struct ib_cm_req_event_param *req)
{
	struct ib_ucm_req_event_resp *out = &resp->u.req_resp;

	ib_copy_path_rec_to_user(&out->primary_path, req->primary_path);
	resp->present |= IB_UCM_PRES_PRIMARY;
	if (req->alternate_path) {
		ib_copy_path_rec_to_user(&out->alternate_path,
					 req->alternate_path);
		resp->present |= IB_UCM_PRES_ALTERNATE;
	}
	out->remote_ca_guid = req->remote_ca_guid;
	out->remote_qkey = req->remote_qkey;
	out->remote_qpn = req->remote_qpn;
	out->qp_type = req->qp_type;
	out->starting_psn = req->starting_psn;
	out->responder_resources = req->responder_resources;
	out->initiator_depth = req->initiator_depth;
	out->local_cm_response_timeout = req->local_cm_response_timeout;
	out->flow_control = req->flow_control;
	out->remote_cm_response_timeout = req->remote_cm_response_timeout;
	out->retry_count = req->retry_count;
	out->rnr_retry_count = req->rnr_retry_count;
	out->srq = req->srq;
	out->port = req->port;
}

static void ucm_fill_rep(struct ib_ucm_rep_event_resp *out,
			 const struct ib_cm_rep_event_param *rep)
{
	out->remote_ca_guid = rep->remote_ca_guid;
	out->remote_qkey = rep->remote_qkey;
	out->remote_qpn = rep->remote_qpn;
	out->starting_psn = rep->starting_psn;
	out->responder_resources = rep->responder_resources;
	out->initiator_depth = rep->initiator_depth;
	out->target_ack_delay = rep->target_ack_delay;
	out->failover_accepted = rep->failover_accepted;
	out->flow_control = rep->flow_control;
	out->rnr_retry_count = rep->rnr_retry_count;
	out->srq = rep->srq;
}

/* The peer chose @len, and this copy must be safe whatever the CM lets by. */
static void ucm_fill_info(struct ucm_user_event *user, const void *info, u8 len)
{
	if (!len)
		return;
	len = min_t(u8, len, UCM_INFO_SIZE);
	memcpy(user->payload + user->data_len, info, len);
	user->resp.info_len = len;
	user->resp.event.present |= IB_UCM_PRES_INFO;
}

/* @user must be zeroed. Its id and uid are set on delivery. */
void ucm_user_event_fill(struct ucm_user_event *user, const struct ib_cm_event *event)
{
	struct ib_ucm_event_resp *resp = &user->resp.event;
	const typeof(event->param) *param = &event->param;

	resp->event = event->event;
	user->data_len = ucm_data_sizes[event->event];
	if (user->data_len) {
		memcpy(user->payload, event->private_data, user->data_len);
		resp->present = IB_UCM_PRES_DATA;
	}

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		ucm_fill_req(resp, &param->req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		ucm_fill_rep(&resp->u.rep_resp, &param->rep_rcvd);
		break;
	case IB_CM_MRA_RECEIVED:
		resp->u.mra_resp.timeout = param->mra_rcvd.service_timeout;
		break;
	case IB_CM_REJ_RECEIVED:
		resp->u.rej_resp.reason = param->rej_rcvd.reason;
		ucm_fill_info(user, param->rej_rcvd.ari,
			      param->rej_rcvd.ari_length);
		break;
	case IB_CM_LAP_RECEIVED:
		ib_copy_path_rec_to_user(&resp->u.lap_resp.path,
					 param->lap_rcvd.alternate_path);
		resp->present |= IB_UCM_PRES_ALTERNATE;
		break;
	case IB_CM_APR_RECEIVED:
		resp->u.apr_resp.status = param->apr_rcvd.ap_status;
		ucm_fill_info(user, param->apr_rcvd.apr_info,
			      param->apr_rcvd.info_len);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		resp->u.sidr_req_resp.pkey = param->sidr_req_rcvd.pkey;
		resp->u.sidr_req_resp.port = param->sidr_req_rcvd.port;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		resp->u.sidr_rep_resp.status = param->sidr_rep_rcvd.status;
		resp->u.sidr_rep_resp.qkey = param->sidr_rep_rcvd.qkey;
		resp->u.sidr_rep_resp.qpn = param->sidr_rep_rcvd.qpn;
		ucm_fill_info(user, param->sidr_rep_rcvd.info,
			      param->sidr_rep_rcvd.info_len);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_LAP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		resp->u.send_status = param->send_status;
		break;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_TIMEWAIT_EXIT:
		break;
	}
}
