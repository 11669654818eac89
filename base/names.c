// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words for states, inputs, messages, reasons and REJ codes. */
#include "names.h"

#define CM_STATE_NAME(name, public, resends) \
	[CM_##name] = #name,
#define CM_INPUT_NAME(name) \
	[CM_##name] = #name,
#define CM_MSG_NAME(NAME, name, attribute, resent) \
	[CM_MSG_##NAME] = #NAME,
#define CM_REASON_INFO(NAME, name, kind, rej) \
	[CM_REASON_##NAME] = { #name, CM_##kind, rej },

const char *const cm_state_names[CM_STATE_COUNT] = { CM_STATES(CM_STATE_NAME) };
const char *const cm_input_names[CM_INPUT_COUNT] = { CM_INPUTS(CM_INPUT_NAME) };
const char *const cm_message_names[CM_MSG_TYPES] = { CM_MESSAGES(CM_MSG_NAME) };
const struct cm_reason_info cm_reasons[CM_REASON_COUNT] = { CM_REASONS(CM_REASON_INFO) };

const char *cm_rej_text(int reason)
{
	static const char * const texts[] = {
		[IB_CM_REJ_NO_QP] = "no QP available",
		[IB_CM_REJ_NO_EEC] = "no EE context available",
		[IB_CM_REJ_NO_RESOURCES] = "no resources available",
		[IB_CM_REJ_TIMEOUT] = "the peer stopped waiting",
		[IB_CM_REJ_UNSUPPORTED] = "unsupported request",
		[IB_CM_REJ_INVALID_COMM_ID] = "invalid communication ID",
		[IB_CM_REJ_INVALID_COMM_INSTANCE] = "invalid communication instance",
		[IB_CM_REJ_INVALID_SERVICE_ID] = "invalid service ID",
		[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "invalid transport service type",
		[IB_CM_REJ_STALE_CONN] = "stale connection",
		[IB_CM_REJ_RDC_NOT_EXIST] = "RDC does not exist",
		[IB_CM_REJ_INVALID_GID] = "primary GID or P_Key rejected",
		[IB_CM_REJ_INVALID_LID] = "primary LID rejected",
		[IB_CM_REJ_INVALID_SL] = "primary SL rejected",
		[IB_CM_REJ_INVALID_TRAFFIC_CLASS] = "primary traffic class rejected",
		[IB_CM_REJ_INVALID_HOP_LIMIT] = "primary hop limit rejected",
		[IB_CM_REJ_INVALID_PACKET_RATE] = "primary packet rate rejected",
		[IB_CM_REJ_INVALID_ALT_GID] = "alternate GID rejected",
		[IB_CM_REJ_INVALID_ALT_LID] = "alternate LID rejected",
		[IB_CM_REJ_INVALID_ALT_SL] = "alternate SL rejected",
		[IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS] = "alternate traffic class rejected",
		[IB_CM_REJ_INVALID_ALT_HOP_LIMIT] = "alternate hop limit rejected",
		[IB_CM_REJ_INVALID_ALT_PACKET_RATE] = "alternate packet rate rejected",
		[IB_CM_REJ_PORT_CM_REDIRECT] = "redirected to another port and CM",
		[IB_CM_REJ_PORT_REDIRECT] = "redirected to another port",
		[IB_CM_REJ_INVALID_MTU] = "invalid path MTU",
		[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES] = "too few responder resources",
		[IB_CM_REJ_CONSUMER_DEFINED] = "rejected by the consumer",
		[IB_CM_REJ_INVALID_RNR_RETRY] = "RNR retry count rejected",
		[IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID] = "duplicate communication ID",
		[IB_CM_REJ_INVALID_CLASS_VERSION] = "unsupported class version",
		[IB_CM_REJ_INVALID_FLOW_LABEL] = "primary flow label rejected",
		[IB_CM_REJ_INVALID_ALT_FLOW_LABEL] = "alternate flow label rejected",
		[IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED] = "unsupported vendor option",
	};
	size_t index = reason;

	if (index >= ARRAY_SIZE(texts) || !texts[index])
		return "unknown reason";
	return texts[index];
}
