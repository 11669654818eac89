/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The stock CM's tracepoints. Only icm.c calls them. Scripts rely on each name, type
 * and text here, so the format files must stay equal to those of a running stock.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cma

#ifndef CM_ICM_VALUES
#define CM_ICM_VALUES

#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

/* Every event takes this and records a part of it, so that tables can name any. */
struct cm_icm_values {
	const struct ib_cm_id *cm_id;
	u32 local_id;
	u32 remote_id;
	enum ib_cm_state state;
	enum ib_cm_lap_state lap_state;
	enum ib_cm_rej_reason reason;
	enum ib_wc_status wc_status;
	enum ib_cm_event_type event;
};

int cm_icm_enable(void);
void cm_icm_disable(void);

#endif /* CM_ICM_VALUES */

#if !defined(CM_ICM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CM_ICM_TRACE_H

#include <linux/tracepoint.h>
#include <trace/misc/rdma.h>

#define CM_ICM_STATES(X, LAST)							\
	X(IDLE) X(LISTEN) X(REQ_SENT) X(REQ_RCVD) X(MRA_REQ_SENT)		\
	X(MRA_REQ_RCVD) X(REP_SENT) X(REP_RCVD) X(MRA_REP_SENT)			\
	X(MRA_REP_RCVD) X(ESTABLISHED) X(DREQ_SENT) X(DREQ_RCVD) X(TIMEWAIT)	\
	X(SIDR_REQ_SENT) LAST(SIDR_REQ_RCVD)

#define CM_ICM_LAP_STATES(X, LAST)						\
	X(LAP_UNINIT) X(LAP_IDLE) X(LAP_SENT) X(LAP_RCVD) X(MRA_LAP_SENT)	\
	LAST(MRA_LAP_RCVD)

#define CM_ICM_REASONS(X, LAST)							\
	X(REJ_NO_QP) X(REJ_NO_EEC) X(REJ_NO_RESOURCES) X(REJ_TIMEOUT)		\
	X(REJ_UNSUPPORTED) X(REJ_INVALID_COMM_ID) X(REJ_INVALID_COMM_INSTANCE)	\
	X(REJ_INVALID_SERVICE_ID) X(REJ_INVALID_TRANSPORT_TYPE)			\
	X(REJ_STALE_CONN) X(REJ_RDC_NOT_EXIST) X(REJ_INVALID_GID)		\
	X(REJ_INVALID_LID) X(REJ_INVALID_SL) X(REJ_INVALID_TRAFFIC_CLASS)	\
	X(REJ_INVALID_HOP_LIMIT) X(REJ_INVALID_PACKET_RATE)			\
	X(REJ_INVALID_ALT_GID) X(REJ_INVALID_ALT_LID) X(REJ_INVALID_ALT_SL)	\
	X(REJ_INVALID_ALT_TRAFFIC_CLASS) X(REJ_INVALID_ALT_HOP_LIMIT)		\
	X(REJ_INVALID_ALT_PACKET_RATE) X(REJ_PORT_CM_REDIRECT)			\
	X(REJ_PORT_REDIRECT) X(REJ_INVALID_MTU)					\
	X(REJ_INSUFFICIENT_RESP_RESOURCES) X(REJ_CONSUMER_DEFINED)		\
	X(REJ_INVALID_RNR_RETRY) X(REJ_DUPLICATE_LOCAL_COMM_ID)			\
	X(REJ_INVALID_CLASS_VERSION) X(REJ_INVALID_FLOW_LABEL)			\
	X(REJ_INVALID_ALT_FLOW_LABEL) LAST(REJ_VENDOR_OPTION_NOT_SUPPORTED)

#define CM_ICM_EXPORT(name)	TRACE_DEFINE_ENUM(IB_CM_##name);
CM_ICM_STATES(CM_ICM_EXPORT, CM_ICM_EXPORT)
CM_ICM_LAP_STATES(CM_ICM_EXPORT, CM_ICM_EXPORT)
CM_ICM_REASONS(CM_ICM_EXPORT, CM_ICM_EXPORT)

#define CM_ICM_LAST_SYMBOL(name) { IB_CM_##name, #name }
#define CM_ICM_SYMBOL(name)	CM_ICM_LAST_SYMBOL(name),
#define cm_icm_show(value, LIST) \
	__print_symbolic(value, LIST(CM_ICM_SYMBOL, CM_ICM_LAST_SYMBOL))

#define CM_ICM_EVENT(class, name)						\
	DEFINE_EVENT_FN(cm_icm_##class, icm_##name,				\
		TP_PROTO(const struct cm_icm_values *values), TP_ARGS(values),	\
		cm_icm_enable, cm_icm_disable)

DECLARE_EVENT_CLASS(cm_icm_id,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(const void *, cm_id)
		__field(unsigned int, local_id)
		__field(unsigned int, remote_id)
		__field(unsigned long, state)
		__field(unsigned long, lap_state)
	),
	TP_fast_assign(
		__entry->cm_id = values->cm_id;
		__entry->local_id = values->local_id;
		__entry->remote_id = values->remote_id;
		__entry->state = values->state;
		__entry->lap_state = values->lap_state;
	),
	TP_printk("local_id=%u remote_id=%u state=%s lap_state=%s",
		  __entry->local_id, __entry->remote_id,
		  cm_icm_show(__entry->state, CM_ICM_STATES),
		  cm_icm_show(__entry->lap_state, CM_ICM_LAP_STATES))
);

CM_ICM_EVENT(id, send_req);
CM_ICM_EVENT(id, send_rep);
CM_ICM_EVENT(id, send_rtu);
CM_ICM_EVENT(id, send_mra);
CM_ICM_EVENT(id, send_dreq);
CM_ICM_EVENT(id, send_drep);
CM_ICM_EVENT(id, send_sidr_req);
CM_ICM_EVENT(id, send_sidr_rep);
CM_ICM_EVENT(id, send_dup_req);
CM_ICM_EVENT(id, send_dup_rep);
CM_ICM_EVENT(id, send_cm_rtu_err);
CM_ICM_EVENT(id, send_mra_unknown_err);
CM_ICM_EVENT(id, prepare_mra_unknown_err);
CM_ICM_EVENT(id, send_unknown_rej_err);
CM_ICM_EVENT(id, dreq_skipped);
CM_ICM_EVENT(id, send_drep_err);
CM_ICM_EVENT(id, establish_err);
CM_ICM_EVENT(id, qp_init_err);
CM_ICM_EVENT(id, qp_rtr_err);
CM_ICM_EVENT(id, qp_rts_err);
CM_ICM_EVENT(id, no_listener_err);
CM_ICM_EVENT(id, mra_unknown_err);
CM_ICM_EVENT(id, rej_unknown_err);
CM_ICM_EVENT(id, dreq_unknown_err);

DECLARE_EVENT_CLASS(cm_icm_reject,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(const void *, cm_id)
		__field(u32, local_id)
		__field(u32, remote_id)
		__field(unsigned long, state)
		__field(unsigned long, reason)
	),
	TP_fast_assign(
		__entry->cm_id = values->cm_id;
		__entry->local_id = values->local_id;
		__entry->remote_id = values->remote_id;
		__entry->state = values->state;
		__entry->reason = values->reason;
	),
	TP_printk("local_id=%u remote_id=%u state=%s reason=%s",
		  __entry->local_id, __entry->remote_id,
		  cm_icm_show(__entry->state, CM_ICM_STATES),
		  cm_icm_show(__entry->reason, CM_ICM_REASONS))
);

CM_ICM_EVENT(reject, send_rej);

DECLARE_EVENT_CLASS(cm_icm_pair,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(unsigned int, local_id)
		__field(unsigned int, remote_id)
	),
	TP_fast_assign(
		__entry->local_id = values->local_id;
		__entry->remote_id = values->remote_id;
	),
	TP_printk("local_id=%u remote_id=%u", __entry->local_id, __entry->remote_id)
);

CM_ICM_EVENT(pair, issue_rej);
CM_ICM_EVENT(pair, issue_drep);
CM_ICM_EVENT(pair, staleconn_err);
CM_ICM_EVENT(pair, no_priv_err);

DECLARE_EVENT_CLASS(cm_icm_pair_state,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(unsigned int, local_id)
		__field(unsigned int, remote_id)
		__field(unsigned long, state)
	),
	TP_fast_assign(
		__entry->local_id = values->local_id;
		__entry->remote_id = values->remote_id;
		__entry->state = values->state;
	),
	TP_printk("local_id=%u remote_id=%u state=%s",
		  __entry->local_id, __entry->remote_id,
		  cm_icm_show(__entry->state, CM_ICM_STATES))
);

CM_ICM_EVENT(pair_state, rep_unknown_err);

DECLARE_EVENT_CLASS(cm_icm_local_state,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(unsigned int, local_id)
		__field(unsigned long, state)
	),
	TP_fast_assign(
		__entry->local_id = values->local_id;
		__entry->state = values->state;
	),
	TP_printk("local_id=%u state=%s",
		  __entry->local_id,
		  cm_icm_show(__entry->state, CM_ICM_STATES))
);

CM_ICM_EVENT(local_state, send_rep_err);

DECLARE_EVENT_CLASS(cm_icm_remote,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(u32, remote_id)
	),
	TP_fast_assign(
		__entry->remote_id = values->remote_id;
	),
	TP_printk("remote_id=%u", __entry->remote_id)
);

CM_ICM_EVENT(remote, remote_no_priv_err);
CM_ICM_EVENT(remote, insert_failed_err);

DECLARE_EVENT_CLASS(cm_icm_completion,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(unsigned long, state)
		__field(unsigned long, wc_status)
	),
	TP_fast_assign(
		__entry->state = values->state;
		__entry->wc_status = values->wc_status;
	),
	TP_printk("state=%s completion status=%s",
		  cm_icm_show(__entry->state, CM_ICM_STATES),
		  rdma_show_wc_status(__entry->wc_status))
);

CM_ICM_EVENT(completion, mad_send_err);

DECLARE_EVENT_CLASS(cm_icm_event,
	TP_PROTO(const struct cm_icm_values *values),
	TP_ARGS(values),
	TP_STRUCT__entry(
		__field(unsigned long, event)
	),
	TP_fast_assign(
		__entry->event = values->event;
	),
	TP_printk("unhandled event=%s", rdma_show_ib_cm_event(__entry->event))
);

/* It never fires, since every input has a rule. It is there for scripts to enable. */
CM_ICM_EVENT(event, handler_err);

#endif /* CM_ICM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH diag
#define TRACE_INCLUDE_FILE icm_trace
#include <trace/define_trace.h>
