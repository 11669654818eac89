// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the stock CM's tracepoints that stand for a report, and their values. */
#include "icm.h"
#include "conn/conn.h"

#define CREATE_TRACE_POINTS
#include "icm_trace.h"

typedef void (*cm_icm_event)(const struct cm_icm_values *values);

/* Counts the enabled events. */
DEFINE_STATIC_KEY_FALSE(cm_icm_key);

int cm_icm_enable(void)
{
	static_branch_inc(&cm_icm_key);
	return 0;
}

void cm_icm_disable(void)
{
	static_branch_dec(&cm_icm_key);
}

static const cm_icm_event cm_icm_sends[CM_MSG_TYPES] = {
	[CM_MSG_REQ]		= trace_icm_send_req,
	[CM_MSG_MRA]		= trace_icm_send_mra,
	[CM_MSG_REJ]		= trace_icm_send_rej,
	[CM_MSG_REP]		= trace_icm_send_rep,
	[CM_MSG_RTU]		= trace_icm_send_rtu,
	[CM_MSG_DREQ]		= trace_icm_send_dreq,
	[CM_MSG_DREP]		= trace_icm_send_drep,
	[CM_MSG_SIDR_REQ]	= trace_icm_send_sidr_req,
	[CM_MSG_SIDR_REP]	= trace_icm_send_sidr_rep,
};

/* An input's event if it is taken, and if it is refused outside the @quiet states */
static const struct {
	cm_icm_event taken;
	cm_icm_event refused;
	u32 quiet;
} cm_icm_inputs[CM_INPUT_COUNT] = {
	[CM_CALL_REP]		= { .refused = trace_icm_send_rep_err },
	[CM_CALL_RTU]		= { .refused = trace_icm_send_cm_rtu_err },
	[CM_CALL_MRA]		= { .refused = trace_icm_send_mra_unknown_err },
	[CM_CALL_REJ]		= { .refused = trace_icm_send_unknown_rej_err },
	[CM_CALL_DREQ]		= { .refused = trace_icm_dreq_skipped },
	[CM_PEER_FORGOT]	= { .refused = trace_icm_dreq_skipped },
	[CM_CALL_DREP]		= { .refused = trace_icm_send_drep_err },
	[CM_CALL_COMM_EST]	= { .refused = trace_icm_establish_err, .quiet = CM_CONNECTED },
	[CM_GOT_REP]		= { .refused = trace_icm_rep_unknown_err },
	[CM_GOT_MRA_REQ]	= { .refused = trace_icm_mra_unknown_err, .quiet = CM_CONNECTED },
	[CM_GOT_MRA_REP]	= { .refused = trace_icm_mra_unknown_err, .quiet = CM_CONNECTED },
	[CM_GOT_MRA_LAP]	= { .refused = trace_icm_mra_unknown_err, .quiet = CM_CONNECTED },
	[CM_GOT_REJ]		= { .refused = trace_icm_rej_unknown_err },
	[CM_GOT_REJ_STALE]	= { .refused = trace_icm_rej_unknown_err },
	[CM_GOT_DREQ]		= { .refused = trace_icm_dreq_unknown_err, .quiet = CM_OWING_DREP },
	[CM_GOT_REQ_AGAIN]	= { .taken = trace_icm_send_dup_req },
	[CM_GOT_REP_AGAIN]	= { .taken = trace_icm_send_dup_rep },
	[CM_GIVE_UP]		= { .taken = trace_icm_mad_send_err },
};

/* For a packet that reaches no id: the event of our answer, and that of the cause */
static const struct {
	enum cm_msg_type type;
	enum cm_reason reason;
	cm_icm_event answer;
	cm_icm_event cause;
} cm_icm_packets[] = {
	{ CM_MSG_REQ, CM_REASON_NO_LISTENER, trace_icm_issue_rej, NULL },
	{ CM_MSG_REQ, CM_REASON_STALE_QPN, trace_icm_issue_rej, NULL },
	{ CM_MSG_REP, CM_REASON_STALE_QPN, trace_icm_issue_rej, trace_icm_staleconn_err },
	{ CM_MSG_REP, CM_REASON_NO_CONNECTION, trace_icm_issue_rej, trace_icm_remote_no_priv_err },
	{ CM_MSG_REP, CM_REASON_WRONG_STATE, NULL, trace_icm_remote_no_priv_err },
	{ CM_MSG_REP, CM_REASON_LATE_COPY, NULL, trace_icm_remote_no_priv_err },
	{ CM_MSG_REP, CM_REASON_REMOTE_ID_IN_USE, NULL, trace_icm_insert_failed_err },
	{ CM_MSG_DREQ, CM_REASON_NO_CONNECTION, trace_icm_issue_drep, trace_icm_no_priv_err },
};

static void cm_icm_fire(cm_icm_event event, const struct cm_icm_values *values)
{
	if (event)
		event(values);
}

static struct cm_icm_values cm_icm_values_of(const struct cm_id *id)
{
	return (struct cm_icm_values){
		.cm_id = &id->public,
		.local_id = be32_to_cpu(id->public.local_id),
		.remote_id = be32_to_cpu(id->public.remote_id),
		.state = id->public.state,
		.lap_state = id->public.lap_state,
	};
}

/* Stock shows a packet's ids as its sender sees them. */
static void cm_icm_take_ids(struct cm_icm_values *values, const struct ib_mad *msg)
{
	values->local_id = CM_GET(ANY_LOCAL_COMM_ID, msg);
	values->remote_id = cm_msg_receiver_id(msg);
}

/* The message that a step is to show as sent. A queued request is shown at its call. */
static enum cm_msg_type cm_icm_message(const struct cm_step *step)
{
	/* Even if the call is refused */
	if (step->input == CM_CALL_REJ)
		return CM_MSG_REJ;
	if (step->rule->flags & (CM_REPEAT | CM_PREBUILT | CM_PROBING) ||
	    (step->input == CM_CALL_MRA && step->hold))
		return CM_MSG_NONE;
	return step->rule->send;
}

static cm_icm_event cm_icm_outcome(const struct cm_id *id, const struct cm_step *step)
{
	if (!(step->rule->flags & CM_REFUSE))
		return cm_icm_inputs[step->input].taken;
	if (cm_state_in(id->state, cm_icm_inputs[step->input].quiet))
		return NULL;
	if (CM_HAS_PREPARE_MRA && step->input == CM_CALL_MRA && step->hold)
		return trace_icm_prepare_mra_unknown_err;
	return cm_icm_inputs[step->input].refused;
}

void cm_icm_decision(const struct cm_id *id, const struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_icm_values values = cm_icm_values_of(id);
	enum cm_msg_type type = cm_icm_message(step);

	lockdep_assert_held(&id->lock);
	/* With stock, nothing is left of a destroyed id. */
	if (cm_state_in(id->state, CM_OWNERLESS))
		return;

	values.wc_status = step->status;
	if (type == CM_MSG_REJ)
		values.reason = step->msg ? CM_GET(REJ_REASON, step->msg) :
					    cm_reasons[step->rule->reason].rej;
	/* The other messages show the state that they are sent from. */
	if (type == CM_MSG_DREP)
		values.state = IB_CM_TIMEWAIT;
	if (step->input == CM_GOT_REP)
		cm_icm_take_ids(&values, step->rx->msg);
	cm_icm_fire(cm_icm_sends[type], &values);
	cm_icm_fire(cm_icm_outcome(id, step), &values);
}

void cm_icm_no_qp_attr(const struct cm_id *id, enum ib_qp_state state)
	__must_hold(&id->lock)
{
	struct cm_icm_values values = cm_icm_values_of(id);

	lockdep_assert_held(&id->lock);
	if (state == IB_QPS_INIT)
		trace_icm_qp_init_err(&values);
	else if (state == IB_QPS_RTR)
		trace_icm_qp_rtr_err(&values);
	else if (state == IB_QPS_RTS)
		trace_icm_qp_rts_err(&values);
}

/* Stock makes an id for each request, and shows that. We have none for one that we reject. */
static void cm_icm_rejected_request(const struct ib_mad *msg, enum cm_reason reason)
{
	bool sidr = cm_msg_type(msg) == CM_MSG_SIDR_REQ;
	struct cm_icm_values values = {
		.remote_id = CM_GET(ANY_LOCAL_COMM_ID, msg),
		.state = sidr ? IB_CM_SIDR_REQ_RCVD : IB_CM_REQ_RCVD,
		.reason = cm_reasons[reason].rej,
	};

	if (sidr)
		trace_icm_send_sidr_rep(&values);
	else if (reason == CM_REASON_NO_LISTENER)
		trace_icm_no_listener_err(&values);
	else if (reason != CM_REASON_STALE_QPN)
		trace_icm_send_rej(&values);
}

void cm_icm_refusal(const struct ib_mad *msg, enum cm_reason reason)
{
	enum cm_msg_type type = cm_msg_type(msg);
	struct cm_icm_values values = {};
	size_t row;

	cm_icm_take_ids(&values, msg);
	for (row = 0; row < ARRAY_SIZE(cm_icm_packets); row++) {
		if (cm_icm_packets[row].type == type && cm_icm_packets[row].reason == reason) {
			cm_icm_fire(cm_icm_packets[row].answer, &values);
			cm_icm_fire(cm_icm_packets[row].cause, &values);
		}
	}
	if ((type == CM_MSG_REQ || type == CM_MSG_SIDR_REQ) && cm_reasons[reason].rej)
		cm_icm_rejected_request(msg, reason);
}
