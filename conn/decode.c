// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Events give the receiver's view. So the sender's initiator depth becomes our
 * responder resources, and its local timeout our remote one.
 */
#include "decode.h"
#include "step.h"

/* Returns IB_QPT_MAX for a transport that we do not have. */
enum ib_qp_type cm_req_qp_type(const struct ib_mad *req)
{
	switch (CM_GET(REQ_TRANSPORT_SERVICE_TYPE, req)) {
	case CM_TRANSPORT_RC:
		return IB_QPT_RC;
	case CM_TRANSPORT_UC:
		return IB_QPT_UC;
	case CM_TRANSPORT_EXTENDED:
		if (CM_GET(REQ_EXTENDED_TRANSPORT_TYPE, req) == CM_EXTENDED_TRANSPORT_XRC)
			return IB_QPT_XRC_TGT;
		fallthrough;
	default:
		return IB_QPT_MAX;
	}
}

u32 cm_rep_qpn(const struct ib_mad *rep, enum ib_qp_type our_type)
{
	return our_type == IB_QPT_XRC_INI ? CM_GET(REP_LOCAL_EE_CONTEXT_NUMBER, rep) :
					    CM_GET(REP_LOCAL_QPN, rep);
}

static void cm_decode_req(struct cm_event *event, const struct cm_id *id,
			  const struct cm_step *step)
{
	struct ib_cm_req_event_param *req = &event->public.param.req_rcvd;
	const struct ib_mad *msg = step->rx->msg;

	req->listen_id = step->listener ? &step->listener->id->public : NULL;
	req->bth_pkey = step->rx->from.pkey;
	req->port = id->av.attr.port_num;
	req->primary_path = &event->paths[0];
	req->alternate_path = step->path_count > 1 ? &event->paths[1] : NULL;
	req->remote_ca_guid = cpu_to_be64(CM_GET(REQ_LOCAL_CA_GUID, msg));
	req->remote_qkey = CM_GET(REQ_LOCAL_Q_KEY, msg);
	req->remote_qpn = CM_GET(REQ_LOCAL_QPN, msg);
	req->qp_type = cm_req_qp_type(msg);
	req->starting_psn = CM_GET(REQ_STARTING_PSN, msg);
	req->responder_resources = CM_GET(REQ_INITIATOR_DEPTH, msg);
	req->initiator_depth = CM_GET(REQ_RESPONDER_RESOURCES, msg);
	req->local_cm_response_timeout = CM_GET(REQ_REMOTE_CM_RESPONSE_TIMEOUT, msg);
	req->remote_cm_response_timeout = CM_GET(REQ_LOCAL_CM_RESPONSE_TIMEOUT, msg);
	req->flow_control = CM_GET(REQ_END_TO_END_FLOW_CONTROL, msg);
	req->retry_count = CM_GET(REQ_RETRY_COUNT, msg);
	req->rnr_retry_count = CM_GET(REQ_RNR_RETRY_COUNT, msg);
	req->srq = CM_GET(REQ_SRQ, msg);
	req->ece.vendor_id = CM_GET(REQ_VENDOR_ID, msg);
	req->ece.attr_mod = be32_to_cpu(msg->mad_hdr.attr_mod);
}

static void cm_decode_rep(struct ib_cm_rep_event_param *rep,
			  const struct cm_id *id, const struct ib_mad *msg)
{
	rep->remote_ca_guid = cpu_to_be64(CM_GET(REP_LOCAL_CA_GUID, msg));
	rep->remote_qkey = CM_GET(REP_LOCAL_Q_KEY, msg);
	rep->remote_qpn = cm_rep_qpn(msg, id->qp.type);
	rep->starting_psn = CM_GET(REP_STARTING_PSN, msg);
	rep->responder_resources = CM_GET(REP_INITIATOR_DEPTH, msg);
	rep->initiator_depth = CM_GET(REP_RESPONDER_RESOURCES, msg);
	rep->target_ack_delay = CM_GET(REP_TARGET_ACK_DELAY, msg);
	rep->failover_accepted = CM_GET(REP_FAILOVER_ACCEPTED, msg);
	rep->flow_control = CM_GET(REP_END_TO_END_FLOW_CONTROL, msg);
	rep->rnr_retry_count = CM_GET(REP_RNR_RETRY_COUNT, msg);
	rep->srq = CM_GET(REP_SRQ, msg);
	rep->ece.vendor_id = CM_GET(REP_VENDOR_ID_H, msg) << 16 |
			     CM_GET(REP_VENDOR_ID_M, msg) << 8 |
			     CM_GET(REP_VENDOR_ID_L, msg);
	rep->ece.attr_mod = be32_to_cpu(msg->mad_hdr.attr_mod);
}

static void cm_decode_rej(struct ib_cm_rej_event_param *rej,
			  const struct ib_mad *msg)
{
	rej->reason = CM_GET(REJ_REASON, msg);
	rej->ari = CM_BYTES(REJ_ARI, msg);
	rej->ari_length = min_t(u8, CM_GET(REJ_REJECTED_INFO_LENGTH, msg),
				CM_SIZE(REJ_ARI));
}

static void cm_decode_apr(struct ib_cm_apr_event_param *apr,
			  const struct ib_mad *msg)
{
	apr->ap_status = CM_GET(APR_AP_STATUS, msg);
	apr->apr_info = CM_BYTES(APR_ADDITIONAL_INFORMATION, msg);
	apr->info_len = min_t(u8, CM_GET(APR_ADDITIONAL_INFORMATION_LENGTH, msg),
			      CM_SIZE(APR_ADDITIONAL_INFORMATION));
}

static void cm_decode_sidr_req(struct ib_cm_sidr_req_event_param *req,
			       const struct cm_step *step)
{
	const struct ib_mad *msg = step->rx->msg;

	req->listen_id = &step->listener->id->public;
	req->service_id = cpu_to_be64(CM_GET(SIDR_REQ_SERVICE_ID, msg));
	req->bth_pkey = step->rx->from.pkey;
	req->port = step->rx->port->num;
	req->pkey = CM_GET(SIDR_REQ_PARTITION_KEY, msg);
}

static void cm_decode_sidr_rep(struct ib_cm_sidr_rep_event_param *rep,
			       const struct ib_mad *msg)
{
	rep->status = CM_GET(SIDR_REP_STATUS, msg);
	rep->qkey = CM_GET(SIDR_REP_Q_KEY, msg);
	rep->qpn = CM_GET(SIDR_REP_QPN, msg);
	rep->info = CM_BYTES(SIDR_REP_ADDITIONAL_INFORMATION, msg);
	rep->info_len = min_t(u8, CM_GET(SIDR_REP_ADDITIONAL_INFORMATION_LENGTH, msg),
			      CM_SIZE(SIDR_REP_ADDITIONAL_INFORMATION));
}

static void cm_decode_param(struct cm_event *event, const struct cm_id *id,
			    const struct cm_step *step)
{
	typeof(event->public.param) *param = &event->public.param;
	const struct ib_mad *msg = step->rx->msg;

	switch (step->rx->type) {
	case CM_MSG_REQ:
		cm_decode_req(event, id, step);
		break;
	case CM_MSG_MRA:
		param->mra_rcvd.service_timeout = CM_GET(MRA_SERVICE_TIMEOUT, msg);
		break;
	case CM_MSG_REJ:
		cm_decode_rej(&param->rej_rcvd, msg);
		break;
	case CM_MSG_REP:
		cm_decode_rep(&param->rep_rcvd, id, msg);
		break;
	case CM_MSG_SIDR_REQ:
		cm_decode_sidr_req(&param->sidr_req_rcvd, step);
		break;
	case CM_MSG_SIDR_REP:
		cm_decode_sidr_rep(&param->sidr_rep_rcvd, msg);
		break;
	case CM_MSG_LAP:
		param->lap_rcvd.alternate_path = &event->paths[0];
		break;
	case CM_MSG_APR:
		cm_decode_apr(&param->apr_rcvd, msg);
		break;
	default:
		break;
	}
}

/* Where the event has our GID entry, or NULL */
const struct ib_gid_attr **cm_event_sgid(struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return &event->param.req_rcvd.ppath_sgid_attr;
	case IB_CM_SIDR_REQ_RECEIVED:
		return &event->param.sidr_req_rcvd.sgid_attr;
	case IB_CM_SIDR_REP_RECEIVED:
		return &event->param.sidr_rep_rcvd.sgid_attr;
	default:
		return NULL;
	}
}

void cm_decode(struct cm_event *event, struct cm_id *id,
	       const struct cm_step *step)
	__must_hold(&id->lock)
{
	unsigned int i;

	lockdep_assert_held(&id->lock);
	for (i = 0; i < step->path_count; i++)
		event->paths[i] = step->paths[i];
	cm_decode_param(event, id, step);
	event->public.private_data = cm_field_bytes(cm_msg_private_data(step->rx->type),
						    step->rx->msg);
}
