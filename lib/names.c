// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Events, reject reasons and statuses as text. */

#include "internal.h"

#define EVENT(name) \
	[IB_CM_##name] = "IB_CM_" #name

static const char *const events[] = {
	EVENT(REQ_ERROR),
	EVENT(REQ_RECEIVED),
	EVENT(REP_ERROR),
	EVENT(REP_RECEIVED),
	EVENT(RTU_RECEIVED),
	EVENT(USER_ESTABLISHED),
	EVENT(DREQ_ERROR),
	EVENT(DREQ_RECEIVED),
	EVENT(DREP_RECEIVED),
	EVENT(TIMEWAIT_EXIT),
	EVENT(MRA_RECEIVED),
	EVENT(REJ_RECEIVED),
	EVENT(LAP_ERROR),
	EVENT(LAP_RECEIVED),
	EVENT(APR_RECEIVED),
	EVENT(SIDR_REQ_ERROR),
	EVENT(SIDR_REQ_RECEIVED),
	EVENT(SIDR_REP_RECEIVED),
};

static const char *const rej_reasons[] = {
	[IB_CM_REJ_NO_QP] = "no QP available",
	[IB_CM_REJ_NO_EEC] = "no EE context available",
	[IB_CM_REJ_NO_RESOURCES] = "no resources available",
	[IB_CM_REJ_TIMEOUT] = "timeout",
	[IB_CM_REJ_UNSUPPORTED] = "unsupported request",
	[IB_CM_REJ_INVALID_COMM_ID] = "invalid communication ID",
	[IB_CM_REJ_INVALID_COMM_INSTANCE] = "invalid communication instance",
	[IB_CM_REJ_INVALID_SERVICE_ID] = "nobody listens on that service ID",
	[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "invalid transport type",
	[IB_CM_REJ_STALE_CONN] = "stale connection",
	[IB_CM_REJ_RDC_NOT_EXIST] = "no such reliable datagram channel",
	[IB_CM_REJ_INVALID_GID] = "invalid GID",
	[IB_CM_REJ_INVALID_LID] = "invalid LID",
	[IB_CM_REJ_INVALID_SL] = "invalid SL",
	[IB_CM_REJ_INVALID_TRAFFIC_CLASS] = "invalid traffic class",
	[IB_CM_REJ_INVALID_HOP_LIMIT] = "invalid hop limit",
	[IB_CM_REJ_INVALID_PACKET_RATE] = "invalid packet rate",
	[IB_CM_REJ_INVALID_ALT_GID] = "invalid alternate GID",
	[IB_CM_REJ_INVALID_ALT_LID] = "invalid alternate LID",
	[IB_CM_REJ_INVALID_ALT_SL] = "invalid alternate SL",
	[IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS] = "invalid alternate traffic class",
	[IB_CM_REJ_INVALID_ALT_HOP_LIMIT] = "invalid alternate hop limit",
	[IB_CM_REJ_INVALID_ALT_PACKET_RATE] = "invalid alternate packet rate",
	[IB_CM_REJ_PORT_CM_REDIRECT] = "port and CM redirected",
	[IB_CM_REJ_PORT_REDIRECT] = "port redirected",
	[IB_CM_REJ_INVALID_MTU] = "invalid MTU",
	[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES] = "too few responder resources",
	[IB_CM_REJ_CONSUMER_DEFINED] = "refused by the peer's program",
	[IB_CM_REJ_INVALID_RNR_RETRY] = "invalid RNR retry count",
	[IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID] = "duplicate communication ID",
	[IB_CM_REJ_INVALID_CLASS_VERSION] = "unsupported class version",
	[IB_CM_REJ_INVALID_FLOW_LABEL] = "invalid flow label",
	[IB_CM_REJ_INVALID_ALT_FLOW_LABEL] = "invalid alternate flow label",
};

static const char *const apr_statuses[] = {
	[IB_CM_APR_SUCCESS] = "success",
	[IB_CM_APR_INVALID_COMM_ID] = "invalid communication ID",
	[IB_CM_APR_UNSUPPORTED] = "alternate paths are not supported",
	[IB_CM_APR_REJECT] = "refused",
	[IB_CM_APR_REDIRECT] = "redirected",
	[IB_CM_APR_IS_CURRENT] = "the path is the current one",
	[IB_CM_APR_INVALID_QPN_EECN] = "invalid QPN",
	[IB_CM_APR_INVALID_LID] = "invalid LID",
	[IB_CM_APR_INVALID_GID] = "invalid GID",
	[IB_CM_APR_INVALID_FLOW_LABEL] = "invalid flow label",
	[IB_CM_APR_INVALID_TCLASS] = "invalid traffic class",
	[IB_CM_APR_INVALID_HOP_LIMIT] = "invalid hop limit",
	[IB_CM_APR_INVALID_PACKET_RATE] = "invalid packet rate",
	[IB_CM_APR_INVALID_SL] = "invalid SL",
};

static const char *const sidr_statuses[] = {
	[IB_SIDR_SUCCESS] = "success",
	[IB_SIDR_UNSUPPORTED] = "nobody listens on that service ID",
	[IB_SIDR_REJECT] = "refused",
	[IB_SIDR_NO_QP] = "no QP available",
	[IB_SIDR_REDIRECT] = "redirected",
	[IB_SIDR_UNSUPPORTED_VERSION] = "unsupported class version",
};

/* A peer may send any number. */
static const char *name_in(const char *const *names, size_t count, unsigned int number)
{
	return number < count && names[number] ? names[number] : "unknown";
}

const char *ib_cm_event_str(enum ib_cm_event_type event)
{
	return name_in(events, ARRAY_SIZE(events), event);
}

const char *ib_cm_rej_reason_str(enum ib_cm_rej_reason reason)
{
	return name_in(rej_reasons, ARRAY_SIZE(rej_reasons), reason);
}

const char *ib_cm_apr_status_str(enum ib_cm_apr_status status)
{
	return name_in(apr_statuses, ARRAY_SIZE(apr_statuses), status);
}

const char *ib_cm_sidr_status_str(enum ib_cm_sidr_status status)
{
	return name_in(sidr_statuses, ARRAY_SIZE(sidr_statuses), status);
}
