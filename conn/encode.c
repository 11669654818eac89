// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A call fills in what its parameters say. cm_step() then adds what only the
 * id's state can say, through cm_encode_header().
 */
#include "alt.h"
#include "encode.h"
#include "path.h"

/* The number of the transaction of a probing DREQ or SIDR_REQ */
#define CM_PROBE_TRANSACTION	BIT(31)

/* Tells the id's transactions apart by @number, and as stock does for 0. */
static __be64 cm_new_tid(const struct cm_id *id, u32 number)
{
	u32 hi_tid = id->av.peer ? id->av.peer->port->hi_tid : 0;

	return cpu_to_be64((u64)hi_tid << 32 |
			   ((__force u32)id->public.local_id + number));
}

static __be64 cm_encode_tid(const struct ib_mad *msg, struct cm_id *id)
{
	switch (cm_msg_type(msg)) {
	case CM_MSG_REQ:
		id->tid = cm_new_tid(id, 0);
		return id->tid;
	case CM_MSG_DREQ:
	case CM_MSG_SIDR_REQ:
		return cm_new_tid(id, 0);
	case CM_MSG_LAP:
		return cm_new_tid(id, ++id->alt->laps_sent);
	case CM_MSG_APR:
		return id->alt->tid;
	case CM_MSG_MRA:
		return CM_GET(MRA_MESSAGE_MRAED, msg) == CM_ABOUT_OTHER ?
		       id->alt->tid : id->tid;
	default:
		return id->tid;
	}
}

/* Adds the transaction, the two ids, and what else names the exchange. */
void cm_encode_header(struct ib_mad *msg, struct cm_id *id,
		      const struct cm_rule *rule)
	__must_hold(&id->lock)
{
	u32 remote_id = be32_to_cpu(id->public.remote_id);
	u32 local_id = be32_to_cpu(id->public.local_id);

	lockdep_assert_held(&id->lock);
	CM_SET(ANY_LOCAL_COMM_ID, msg, local_id);
	switch (rule->send) {
	case CM_MSG_REQ:
	case CM_MSG_SIDR_REQ:
		break;
	case CM_MSG_SIDR_REP:
		CM_SET(SIDR_REP_REQUEST_ID, msg, remote_id);
		CM_SET(SIDR_REP_SERVICE_ID, msg, be64_to_cpu(id->public.service_id));
		break;
	default:
		CM_SET(ANY_REMOTE_COMM_ID, msg, remote_id);
	}

	switch (rule->send) {
	case CM_MSG_MRA:
		CM_SET(MRA_MESSAGE_MRAED, msg, rule->about);
		CM_SET(MRA_SERVICE_TIMEOUT, msg, id->timeouts.service);
		break;
	case CM_MSG_REJ:
		CM_SET(REJ_MESSAGE_REJECTED, msg, rule->about);
		/* The peer has not been told of our id. */
		if (id->state == CM_REQ_RCVD)
			CM_SET(REJ_LOCAL_COMM_ID, msg, 0);
		break;
	case CM_MSG_DREQ:
		CM_SET(DREQ_REMOTE_QPN_EECN, msg, id->qp.remote_qpn);
		break;
	case CM_MSG_LAP:
		CM_SET(LAP_REMOTE_QPN_EECN, msg, id->qp.remote_qpn);
		CM_SET(LAP_REMOTE_CM_RESPONSE_TIMEOUT, msg, id->timeouts.ours);
		break;
	}
	msg->mad_hdr.tid = cm_encode_tid(msg, id);
}

/* The message of a rule for which no consumer has supplied one. */
void cm_encode_default(struct ib_mad *msg, const struct cm_id *id,
		       const struct cm_rule *rule)
{
	cm_msg_init(msg, rule->send);
	if (rule->send == CM_MSG_SIDR_REP) {
		CM_SET(SIDR_REP_STATUS, msg, IB_SIDR_REJECT);
	} else if (rule->send == CM_MSG_APR) {
		CM_SET(APR_AP_STATUS, msg, IB_CM_APR_REJECT);
	} else if (rule->send == CM_MSG_REJ) {
		CM_SET(REJ_REASON, msg, cm_reasons[rule->reason].rej);
		if (cm_reasons[rule->reason].rej != IB_CM_REJ_TIMEOUT)
			return;
		/* We may not know the peer's id, so it finds ours by the GUID. */
		CM_SET(REJ_REJECTED_INFO_LENGTH, msg, sizeof(id->dev->guid));
		CM_SET_BYTES(REJ_ARI, msg, &id->dev->guid, sizeof(id->dev->guid));
	}
}

/* Some stacks take a REP for a copy only if it has the connection's transaction. */
void cm_encode_probe(struct ib_mad *msg, const struct cm_id *id, enum cm_msg_type type)
{
	/* It may have private data. */
	if (type == CM_MSG_RTU && id->answer && cm_msg_type(id->answer) == type) {
		*msg = *id->answer;
		return;
	}
	cm_msg_init(msg, type);
	msg->mad_hdr.tid = type == CM_MSG_REP || type == CM_MSG_RTU ? id->tid :
			   cm_new_tid(id, CM_PROBE_TRANSACTION);
	CM_SET(ANY_LOCAL_COMM_ID, msg, be32_to_cpu(id->public.local_id));
	if (type == CM_MSG_SIDR_REQ) {
		CM_SET(SIDR_REQ_PARTITION_KEY, msg, id->av.pkey);
		CM_SET(SIDR_REQ_SERVICE_ID, msg, CM_HOST_CHECK_SERVICE);
		return;
	}
	CM_SET(ANY_REMOTE_COMM_ID, msg, be32_to_cpu(id->public.remote_id));
	if (type == CM_MSG_DREQ) {
		/* A peer that has the connection ignores it for that. */
		CM_SET(DREQ_REMOTE_QPN_EECN, msg, id->qp.remote_qpn ^ 1);
	} else if (type == CM_MSG_REP) {
		CM_SET(REP_LOCAL_QPN, msg, id->qp.local_qpn);
		CM_SET(REP_STARTING_PSN, msg, id->qp.rq_psn);
		CM_SET(REP_LOCAL_CA_GUID, msg, be64_to_cpu(id->dev->guid));
	}
}

/* A proxy may change the upper half. */
bool cm_has_probe_tid(const struct ib_mad *msg, const struct cm_id *id)
{
	return !lower_32_bits(be64_to_cpu(msg->mad_hdr.tid ^ cm_new_tid(id, CM_PROBE_TRANSACTION)));
}

static int cm_encode_transport(struct ib_mad *msg,
			       const struct ib_cm_req_param *param)
{
	switch (param->qp_type) {
	case IB_QPT_XRC_INI:
		/* It only sends, so what concerns receiving stays 0. */
		CM_SET(REQ_TRANSPORT_SERVICE_TYPE, msg, CM_TRANSPORT_EXTENDED);
		CM_SET(REQ_EXTENDED_TRANSPORT_TYPE, msg, CM_EXTENDED_TRANSPORT_XRC);
		return 0;
	case IB_QPT_UC:
		CM_SET(REQ_TRANSPORT_SERVICE_TYPE, msg, CM_TRANSPORT_UC);
		fallthrough;
	case IB_QPT_RC:
		CM_SET(REQ_RESPONDER_RESOURCES, msg, param->responder_resources);
		CM_SET(REQ_RETRY_COUNT, msg, param->retry_count);
		CM_SET(REQ_RNR_RETRY_COUNT, msg, param->rnr_retry_count);
		CM_SET(REQ_SRQ, msg, param->srq);
		return 0;
	default:
		return -EINVAL;
	}
}

/* This and the next two return -EINVAL for a parameter that cannot be sent. */
int cm_encode_req(struct ib_mad *msg, const struct cm_device *dev,
		  const struct ib_cm_req_param *param)
{
	struct sa_path_rec *inbound = cm_compat_one_way_path(param, inbound);
	const struct sa_path_rec *alternate = param->alternate_path;
	const struct sa_path_rec *primary = param->primary_path;

	if (!primary || (alternate && (alternate->pkey != primary->pkey ||
				       alternate->mtu != primary->mtu)))
		return -EINVAL;

	cm_msg_init(msg, CM_MSG_REQ);
	msg->mad_hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	CM_SET(REQ_VENDOR_ID, msg, param->ece.vendor_id);
	CM_SET(REQ_SERVICE_ID, msg, be64_to_cpu(param->service_id));
	CM_SET(REQ_LOCAL_CA_GUID, msg, be64_to_cpu(dev->guid));
	CM_SET(REQ_LOCAL_QPN, msg, param->qp_num);
	CM_SET(REQ_INITIATOR_DEPTH, msg, param->initiator_depth);
	CM_SET(REQ_REMOTE_CM_RESPONSE_TIMEOUT, msg, param->remote_cm_response_timeout);
	CM_SET(REQ_LOCAL_CM_RESPONSE_TIMEOUT, msg, param->local_cm_response_timeout);
	CM_SET(REQ_END_TO_END_FLOW_CONTROL, msg, param->flow_control);
	CM_SET(REQ_STARTING_PSN, msg, param->starting_psn);
	CM_SET(REQ_PARTITION_KEY, msg, be16_to_cpu(primary->pkey));
	CM_SET(REQ_PATH_PACKET_PAYLOAD_MTU, msg, primary->mtu);
	CM_SET(REQ_MAX_CM_RETRIES, msg, param->max_cm_retries);

	cm_path_write(msg, CM_REQ_PRIMARY_PATH, primary, dev->ack_delay);
	if (primary->hop_limit > 1 && inbound)
		CM_SET(REQ_PRIMARY_LOCAL_PORT_LID, msg, be32_to_cpu(sa_path_get_dlid(inbound)));
	if (alternate)
		cm_path_write(msg, CM_REQ_ALTERNATE_PATH, alternate, dev->ack_delay);

	return cm_encode_transport(msg, param) ?:
	       CM_SET_BYTES(REQ_PRIVATE_DATA, msg, param->private_data,
			    param->private_data_len);
}

int cm_encode_rep(struct ib_mad *msg, const struct cm_id *id,
		  const struct ib_cm_rep_param *param)
{
	cm_msg_init(msg, CM_MSG_REP);
	msg->mad_hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	CM_SET(REP_VENDOR_ID_H, msg, param->ece.vendor_id >> 16);
	CM_SET(REP_VENDOR_ID_M, msg, param->ece.vendor_id >> 8);
	CM_SET(REP_VENDOR_ID_L, msg, param->ece.vendor_id);
	CM_SET(REP_STARTING_PSN, msg, param->starting_psn);
	CM_SET(REP_RESPONDER_RESOURCES, msg, param->responder_resources);
	CM_SET(REP_TARGET_ACK_DELAY, msg, id->dev->ack_delay);
	CM_SET(REP_FAILOVER_ACCEPTED, msg, param->failover_accepted);
	CM_SET(REP_RNR_RETRY_COUNT, msg, param->rnr_retry_count);
	CM_SET(REP_LOCAL_CA_GUID, msg, be64_to_cpu(id->dev->guid));

	if (id->qp.type == IB_QPT_XRC_TGT) {
		CM_SET(REP_LOCAL_EE_CONTEXT_NUMBER, msg, param->qp_num);
		CM_SET(REP_SRQ, msg, 1);
	} else {
		CM_SET(REP_LOCAL_QPN, msg, param->qp_num);
		CM_SET(REP_INITIATOR_DEPTH, msg, param->initiator_depth);
		CM_SET(REP_END_TO_END_FLOW_CONTROL, msg, param->flow_control);
		CM_SET(REP_SRQ, msg, param->srq);
	}
	return CM_SET_BYTES(REP_PRIVATE_DATA, msg, param->private_data,
			    param->private_data_len);
}

int cm_encode_sidr_rep(struct ib_mad *msg, const struct ib_cm_sidr_rep_param *param)
{
	cm_msg_init(msg, CM_MSG_SIDR_REP);
	msg->mad_hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	CM_SET(SIDR_REP_VENDOR_ID_H, msg, param->ece.vendor_id >> 8);
	CM_SET(SIDR_REP_VENDOR_ID_L, msg, param->ece.vendor_id);
	CM_SET(SIDR_REP_STATUS, msg, param->status);
	CM_SET(SIDR_REP_QPN, msg, param->qp_num);
	CM_SET(SIDR_REP_Q_KEY, msg, param->qkey);
	CM_SET(SIDR_REP_ADDITIONAL_INFORMATION_LENGTH, msg,
	       param->info ? param->info_length : 0);
	return CM_SET_BYTES(SIDR_REP_ADDITIONAL_INFORMATION, msg, param->info,
			    param->info_length) ?:
	       CM_SET_BYTES(SIDR_REP_PRIVATE_DATA, msg, param->private_data,
			    param->private_data_len);
}
