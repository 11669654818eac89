// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Answers that need no id. They go back to where the packet came from. */
#include <rdma/ib_cache.h>

#include "reply.h"
#include "seen.h"
#include "send.h"
#include "diag/diag.h"

/* About a second, as a time code: we answer a Get without a consumer. */
#define CM_GET_RESPONSE_TIME 18

/* Sends the packet's reply. The return address cannot be made under an id's lock. */
void cm_reply_send(struct cm_rx *rx)
{
	enum cm_reason reason = cm_rx_find_return(rx);

	if (reason)
		cm_report_refusal(rx->port, &rx->source, rx->reply, reason);
	else
		cm_send(&rx->from, rx->type ? CM_GSI_QPN : rx->wc->wc->src_qp, rx->reply,
			rx->reply_flags, NULL);
}

/*
 * On RoCE the connection's path @av is the better way back. It knows its interface
 * and a MAC, and its flow label picks the link.
 */
void cm_reply_again(struct cm_rx *rx, struct cm_av *av, const struct ib_mad *msg)
{
	if (av && rx->port->roce && cm_av_is_source(av, rx->port, &rx->source)) {
		cm_send(av, CM_GSI_QPN, msg, CM_SEND_REPLY | CM_SEND_AGAIN, NULL);
		return;
	}
	*rx->reply = *msg;
	rx->reply_flags = CM_SEND_REPLY | CM_SEND_AGAIN;
}

static void cm_repeat_final_reply(struct cm_rx *rx, const struct ib_mad *final_reply)
{
	cm_reply_again(rx, NULL, final_reply);
	/* Our REP may have been lost, and then the peer does not know our id. */
	if (rx->type == CM_MSG_REQ)
		CM_SET(REJ_MESSAGE_REJECTED, rx->reply, CM_ABOUT_REQ);
}

/* Sees to a copy of a finished request that is remembered; else returns false. */
bool cm_reply_to_copy(struct cm_rx *rx, const struct cm_seen *seen)
{
	const struct ib_mad *final_reply;

	if (!seen || cm_seen_is_live(seen) || !cm_seen_is_copy(seen, rx->msg))
		return false;

	cm_report_duplicate(rx->port, rx->msg);
	cm_report_refusal(rx->port, &rx->source, rx->msg, CM_REASON_LATE_COPY);
	final_reply = cm_seen_reply(seen);
	if (final_reply)
		cm_repeat_final_reply(rx, final_reply);
	return true;
}

static void cm_reply_init(struct ib_mad *reply, enum cm_msg_type type,
			  const struct cm_rx *rx)
{
	cm_msg_init(reply, type);
	reply->mad_hdr.tid = rx->msg->mad_hdr.tid;
	if (type == CM_MSG_SIDR_REP) {
		CM_SET(SIDR_REP_REQUEST_ID, reply, CM_GET(SIDR_REQ_REQUEST_ID, rx->msg));
		CM_SET(SIDR_REP_SERVICE_ID, reply, CM_GET(SIDR_REQ_SERVICE_ID, rx->msg));
	} else {
		CM_SET(ANY_LOCAL_COMM_ID, reply, cm_msg_receiver_id(rx->msg));
		CM_SET(ANY_REMOTE_COMM_ID, reply, CM_GET(ANY_LOCAL_COMM_ID, rx->msg));
	}
}

static void cm_build_rej(struct ib_mad *rej, const struct cm_rx *rx,
			 enum ib_cm_rej_reason reason)
{
	union ib_gid gid = {};

	cm_reply_init(rej, CM_MSG_REJ, rx);
	CM_SET(REJ_MESSAGE_REJECTED, rej,
	       rx->type == CM_MSG_REQ ? CM_ABOUT_REQ : CM_ABOUT_REP);
	CM_SET(REJ_REASON, rej, reason);

	/* The additional information is a GID that the peer might use instead. */
	if (reason == IB_CM_REJ_INVALID_GID)
		rdma_query_gid(rx->port->dev->ib, rx->port->num, 0, &gid);
	else if (reason == IB_CM_REJ_INVALID_ALT_GID)
		memcpy(&gid, CM_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, rx->msg), sizeof(gid));
	else
		return;
	CM_SET(REJ_REJECTED_INFO_LENGTH, rej, sizeof(gid));
	CM_SET_BYTES(REJ_ARI, rej, &gid, sizeof(gid));
}

static void cm_send_reject(struct cm_rx *rx, enum cm_reason reason)
{
	struct ib_mad *reply = rx->reply;

	rx->reply_flags = CM_SEND_REPLY;
	switch (rx->type) {
	case CM_MSG_SIDR_REQ:
		cm_reply_init(reply, CM_MSG_SIDR_REP, rx);
		CM_SET(SIDR_REP_STATUS, reply, reason == CM_REASON_NO_LISTENER ?
		       IB_SIDR_UNSUPPORTED : IB_SIDR_REJECT);
		break;
	case CM_MSG_LAP:
		cm_reply_init(reply, CM_MSG_APR, rx);
		CM_SET(APR_AP_STATUS, reply, IB_CM_APR_INVALID_GID);
		break;
	case CM_MSG_DREQ:
		/* Most likely our DREP was lost, and the id has gone since. */
		cm_reply_init(reply, CM_MSG_DREP, rx);
		cm_report_duplicate(rx->port, rx->msg);
		rx->reply_flags |= CM_SEND_AGAIN;
		break;
	default:
		cm_build_rej(reply, rx, cm_reasons[reason].rej);
	}
}

static bool cm_reply_to_rep_copy(struct cm_rx *rx)
{
	u64 key = cm_seen_key(&rx->source, CM_GET(REP_LOCAL_CA_GUID, rx->msg),
			      CM_GET(REP_LOCAL_COMM_ID, rx->msg), false);

	return cm_reply_to_copy(rx, cm_seen_find(rx->port->dev, key));
}

/* Counts a packet that goes no further, and tells the peer if @reason does. */
void cm_refuse(struct cm_rx *rx, enum cm_reason reason)
{
	/* The senders of these two would go on asking for a minute. */
	if (reason == CM_REASON_UNKNOWN_ID &&
	    (rx->type == CM_MSG_REP || rx->type == CM_MSG_DREQ))
		reason = CM_REASON_NO_CONNECTION;
	if ((reason == CM_REASON_NO_CONNECTION || reason == CM_REASON_LATE_COPY) &&
	    rx->type == CM_MSG_REP && cm_reply_to_rep_copy(rx))
		return;

	cm_report_refusal(rx->port, &rx->source, rx->msg, reason);
	if (cm_reasons[reason].rej)
		cm_send_reject(rx, reason);
}

/* Refuses a request in the name of the operator's rule with this @number. */
void cm_deny(struct cm_rx *rx, u32 number)
{
	cm_report_denial(rx->port, &rx->source, rx->msg, number);
	cm_send_reject(rx, CM_REASON_DENIED);
}

/* ClassPortInfo is the one attribute that can be read. */
void cm_reply_to_get(struct cm_rx *rx)
{
	struct ib_mad *reply = rx->reply;
	struct ib_class_port_info *info = (void *)reply->data;

	rx->reply_flags = CM_SEND_REPLY;
	*reply = (struct ib_mad){ .mad_hdr = rx->msg->mad_hdr };
	reply->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	reply->mad_hdr.status = 0;
	if (reply->mad_hdr.attr_id == IB_MGMT_CLASSPORTINFO_ATTR_ID) {
		info->base_version = IB_MGMT_BASE_VERSION;
		info->class_version = CM_CLASS_VERSION;
		info->capability_mask = cpu_to_be16(CM_CAP_RC | CM_CAP_UC | CM_CAP_XRC |
						    CM_CAP_SIDR | CM_CAP_ECE);
		ib_set_cpi_resp_time(info, CM_GET_RESPONSE_TIME);
	} else {
		reply->mad_hdr.status =
			cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
}
