// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The state machine's table, and what a message means to an id. */
#include "state.h"

#define IN(state)	CM_IN(state)
#define OTHERWISE	U32_MAX

#define TO(state)	.to = CM_##state
#define SEND(type)	.send = CM_MSG_##type
#define ABOUT(type)	.about = CM_ABOUT_##type
#define WHY(why)	.reason = CM_REASON_##why
#define REJ(type, why)	SEND(REJ), ABOUT(type), WHY(why)

/* Each of these sets the flags, so a rule has one at the most. */
#define MUST_SEND(type)	SEND(type), .flags = CM_MUST_SEND
#define RESEND(type)	SEND(type), .flags = CM_REPEAT
#define SEND_QUEUED(type) SEND(type), .flags = CM_PREBUILT
#define PROBE_WITH(type) SEND(type), .flags = CM_PROBING
#define ANSWER_COPY(type) SEND(type), .flags = CM_REPEAT | CM_DUPLICATE
#define REPORT(name)	.event = IB_CM_##name, .flags = CM_REPORT
#define REPORT_MRA	.event = IB_CM_MRA_RECEIVED, \
			.flags = CM_REPORT | CM_WAIT_LONGER
#define ANOTHER_MRA	.flags = CM_DUPLICATE | CM_WAIT_LONGER
#define FAIL(errno)	.error = (errno), .flags = CM_REFUSE
#define REFUSE(why)	WHY(why), .flags = CM_REFUSE
#define DROP_COPY	WHY(DUPLICATE), .flags = CM_REFUSE | CM_DUPLICATE
#define IGNORE		.flags = CM_REFUSE
#define NOTE		.flags = CM_NOTE

#define NOTE_IN(states) \
	((const struct cm_rule[]) { { states, NOTE }, { OTHERWISE, IGNORE } })

/* No owner is waiting to hear what becomes of these states' DREQ. */
#define STOP_UNREPORTED_DREQ				\
	{ IN(CLOSING),		TO(DESTROYED) },	\
	{ IN(CUT_DREQ_SENT),	TO(CUT) },		\
	{ IN(CUT_TIMEWAIT),	TO(TIMEWAIT) }

#define PROBE_RULES(type) \
	((const struct cm_rule[]) { { CM_CONNECTED, PROBE_WITH(type) }, { OTHERWISE, IGNORE } })

static const struct cm_rule cm_resend_rules[] = {
	{ CM_AWAITING_REP,		RESEND(REQ) },
	{ CM_AWAITING_RTU,		RESEND(REP) },
	{ CM_AWAITING_APR,		RESEND(LAP) },
	{ IN(DREQ_SENT) | IN(CLOSING) | CM_CUT_RESENDING, RESEND(DREQ) },
	{ IN(SIDR_REQ_SENT),		RESEND(SIDR_REQ) },
	{ OTHERWISE,			IGNORE },
};

/* For each input, the first rule that names the state applies. */
static const struct cm_rule *const cm_rules[CM_INPUT_COUNT] = {
	[CM_CALL_LISTEN] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(LISTEN) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},

	/* Connecting */
	[CM_CALL_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(REQ_SENT), MUST_SEND(REQ) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(REQ_RCVD), REPORT(REQ_RECEIVED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_REQ_AGAIN] = (const struct cm_rule[]) {
		{ IN(MRA_REQ_SENT),	ANSWER_COPY(MRA), ABOUT(REQ) },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_GOT_REQ_CROSSED] = (const struct cm_rule[]) {
		{ IN(REQ_SENT),		TO(REQ_RCVD), REPORT(REQ_RECEIVED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_CALL_REP] = (const struct cm_rule[]) {
		{ CM_OWING_REP,		TO(REP_SENT), MUST_SEND(REP) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_REP] = (const struct cm_rule[]) {
		{ CM_AWAITING_REP,	TO(REP_RCVD), REPORT(REP_RECEIVED) },
		{ OTHERWISE,		REFUSE(NO_CONNECTION) },
	},
	[CM_GOT_REP_AGAIN] = (const struct cm_rule[]) {
		{ IN(MRA_REP_SENT),	ANSWER_COPY(MRA), ABOUT(REP) },
		{ CM_CONNECTED,		ANSWER_COPY(RTU) },
		/* The peer may be established, and then a REJ would harm it. */
		{ CM_ENDED,		REFUSE(LATE_COPY) },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_CALL_RTU] = (const struct cm_rule[]) {
		{ CM_OWING_RTU,		TO(ESTABLISHED), MUST_SEND(RTU) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_RTU] = (const struct cm_rule[]) {
		{ CM_AWAITING_RTU,	TO(ESTABLISHED), REPORT(RTU_RECEIVED) },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_CALL_COMM_EST] = (const struct cm_rule[]) {
		{ CM_AWAITING_RTU,	TO(ESTABLISHED),
					REPORT(USER_ESTABLISHED) },
		{ CM_CONNECTED,		FAIL(EISCONN) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},

	/* A full window. These calls build their message, and hold it back. */
	[CM_CALL_QUEUE_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(REQ_QUEUED), MUST_SEND(REQ) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_CALL_QUEUE_SIDR_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(SIDR_REQ_QUEUED), MUST_SEND(SIDR_REQ) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_DEQUEUE] = (const struct cm_rule[]) {
		{ IN(REQ_QUEUED),	TO(REQ_SENT), SEND_QUEUED(REQ) },
		{ IN(SIDR_REQ_QUEUED),	TO(SIDR_REQ_SENT), SEND_QUEUED(SIDR_REQ) },
		{ OTHERWISE,		IGNORE },
	},

	/* A full backlog */
	[CM_HOLD] = (const struct cm_rule[]) {
		{ IN(REQ_RCVD),		TO(HELD) },
		{ OTHERWISE,		IGNORE },
	},
	[CM_OFFER] = (const struct cm_rule[]) {
		{ IN(HELD),		TO(REQ_RCVD) },
		{ OTHERWISE,		IGNORE },
	},

	/* Asking for time */
	[CM_CALL_MRA] = (const struct cm_rule[]) {
		{ IN(REQ_RCVD),		TO(MRA_REQ_SENT), MUST_SEND(MRA),
					ABOUT(REQ) },
		{ IN(REP_RCVD),		TO(MRA_REP_SENT), MUST_SEND(MRA),
					ABOUT(REP) },
		{ IN(LAP_RCVD),		TO(MRA_LAP_SENT), MUST_SEND(MRA),
					ABOUT(OTHER) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_MRA_REQ] = (const struct cm_rule[]) {
		{ IN(REQ_SENT),		TO(MRA_REQ_RCVD), REPORT_MRA },
		{ IN(MRA_REQ_RCVD),	ANOTHER_MRA },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_MRA_REP] = (const struct cm_rule[]) {
		{ IN(REP_SENT),		TO(MRA_REP_RCVD), REPORT_MRA },
		{ IN(MRA_REP_RCVD),	ANOTHER_MRA },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_MRA_LAP] = (const struct cm_rule[]) {
		{ IN(LAP_SENT),		TO(MRA_LAP_RCVD), REPORT_MRA },
		{ IN(MRA_LAP_RCVD),	ANOTHER_MRA },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},

	/* Rejecting */
	[CM_CALL_REJ] = (const struct cm_rule[]) {
		{ IN(REQ_QUEUED),	TO(IDLE) },
		{ CM_AWAITING_REP,	TO(IDLE), SEND(REJ), ABOUT(OTHER) },
		{ CM_OWING_REP,		TO(IDLE), SEND(REJ), ABOUT(REQ) },
		{ CM_OWING_RTU,		TO(IDLE), SEND(REJ), ABOUT(REP) },
		{ CM_AWAITING_RTU,	TO(TIMEWAIT), SEND(REJ), ABOUT(OTHER) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_REJ] = (const struct cm_rule[]) {
		{ CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU,
					TO(IDLE), REPORT(REJ_RECEIVED) },
		{ CM_OWING_RTU | IN(ESTABLISHED) | CM_AWAITING_APR |
		  IN(DREQ_SENT),	TO(TIMEWAIT), REPORT(REJ_RECEIVED) },
		{ IN(HELD),		TO(IDLE) },
		STOP_UNREPORTED_DREQ,
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_REJ_STALE] = (const struct cm_rule[]) {
		{ CM_AWAITING_REP | CM_OWING_REP | CM_AWAITING_RTU |
		  CM_OWING_RTU | IN(ESTABLISHED) | CM_AWAITING_APR |
		  IN(DREQ_SENT),	TO(TIMEWAIT), REPORT(REJ_RECEIVED) },
		{ IN(HELD),		TO(IDLE) },
		STOP_UNREPORTED_DREQ,
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},

	/* Disconnecting */
	[CM_CALL_DREQ] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		TO(DREQ_SENT), SEND(DREQ) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_DREQ_NOT_SENT] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		TO(TIMEWAIT) },
		{ OTHERWISE,		IGNORE },
	},
	[CM_PEER_FORGOT] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		TO(DREQ_SENT), SEND(DREQ) },
		/* No timer ends OWING_RTU, so it could keep the QP for ever. */
		{ IN(DREQ_SENT) | CM_OWING_RTU, NOTE },
		{ IN(HELD),		TO(IDLE) },
		/* Some firmware would take our DREQ for its new connection's. */
		{ IN(CLOSING),		TO(DESTROYED) },
		{ OTHERWISE,		IGNORE },
	},
	[CM_GOT_DREQ] = (const struct cm_rule[]) {
		{ CM_CONNECTED | CM_AWAITING_RTU | IN(DREQ_SENT),
					TO(DREQ_RCVD), REPORT(DREQ_RECEIVED) },
		{ IN(DREQ_RCVD),	DROP_COPY },
		{ IN(CUT) | IN(CUT_DREQ_SENT), TO(DREQ_RCVD) },
		{ IN(CUT_TIMEWAIT),	TO(TIMEWAIT), SEND(DREP) },
		{ CM_ENDED,		ANSWER_COPY(DREP) },
		{ IN(CLOSING),		TO(DESTROYED), SEND(DREP) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_CALL_DREP] = (const struct cm_rule[]) {
		{ IN(DREQ_RCVD),	TO(TIMEWAIT), SEND(DREP) },
		{ IN(CUT),		TO(TIMEWAIT) },
		{ IN(CUT_DREQ_SENT),	TO(CUT_TIMEWAIT) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_DREP] = (const struct cm_rule[]) {
		{ IN(DREQ_SENT) | IN(DREQ_RCVD),
					TO(TIMEWAIT), REPORT(DREP_RECEIVED) },
		STOP_UNREPORTED_DREQ,
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_TIMEWAIT_OVER] = (const struct cm_rule[]) {
		{ IN(TIMEWAIT),		TO(IDLE), REPORT(TIMEWAIT_EXIT) },
		{ OTHERWISE,		IGNORE },
	},

	/* Asking whether a connection stands */
	[CM_PROBE] = PROBE_RULES(REP),
	[CM_PROBE_HARD] = PROBE_RULES(DREQ),
	[CM_CHECK_HOST] = PROBE_RULES(SIDR_REQ),
	[CM_REPEAT_RTU] = PROBE_RULES(RTU),
	[CM_GOT_PROOF] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		NOTE },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_GOT_HOST_CHECK] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		NOTE },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_GONE] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		TO(CUT), WHY(PEER_GONE), REPORT(DREQ_RECEIVED) },
		{ IN(DREQ_SENT),	TO(TIMEWAIT), REPORT(DREP_RECEIVED) },
		STOP_UNREPORTED_DREQ,
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	/* It may be that the host hears us, and only we do not hear it. */
	[CM_PEER_SILENT] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		TO(CUT), SEND(DREQ), WHY(PEER_SILENT),
					REPORT(DREQ_RECEIVED) },
		{ OTHERWISE,		IGNORE },
	},

	/* The operator */
	[CM_RULES_CHANGED] = NOTE_IN(CM_CONNECTED | CM_AWAITING_REP | CM_OWING_REP |
				     CM_AWAITING_RTU | CM_OWING_RTU | IN(HELD) | IN(REQ_QUEUED)),
	[CM_KILL] = (const struct cm_rule[]) {
		/* Only the RTU may be missing, and the peer established. */
		{ CM_CONNECTED | CM_AWAITING_RTU,
					TO(CUT_DREQ_SENT), SEND(DREQ), WHY(KILLED),
					REPORT(DREQ_RECEIVED) },
		{ CM_AWAITING_REP,	TO(IDLE), REJ(OTHER, KILLED), REPORT(REQ_ERROR) },
		{ IN(REQ_QUEUED),	TO(IDLE), WHY(KILLED), REPORT(REQ_ERROR) },
		{ IN(SIDR_REQ_SENT) | IN(SIDR_REQ_QUEUED),
					TO(IDLE), WHY(KILLED), REPORT(SIDR_REQ_ERROR) },
		{ IN(DREQ_SENT),	TO(TIMEWAIT), WHY(KILLED), REPORT(DREQ_ERROR) },
		{ OTHERWISE,		IGNORE },
	},

	/* Each of these has the peer let go of our QPN, and leaves CM_NAMES_QP. */
	[CM_DISPLACE] = (const struct cm_rule[]) {
		{ IN(REQ_QUEUED),	TO(IDLE), WHY(DISPLACED), REPORT(REQ_ERROR) },
		{ CM_AWAITING_REP,	TO(IDLE), REJ(OTHER, DISPLACED), REPORT(REQ_ERROR) },
		{ CM_OWING_RTU,		TO(IDLE), REJ(REP, DISPLACED), REPORT(REQ_ERROR) },
		{ CM_AWAITING_RTU,	TO(IDLE), REJ(OTHER, DISPLACED), REPORT(REP_ERROR) },
		{ CM_CONNECTED,		TO(CUT_DREQ_SENT), SEND(DREQ), WHY(DISPLACED),
					REPORT(DREQ_RECEIVED) },
		{ IN(DREQ_SENT),	TO(TIMEWAIT), WHY(DISPLACED), REPORT(DREQ_ERROR) },
		{ IN(DREQ_RCVD),	TO(CUT), SEND(DREP), WHY(DISPLACED) },
		{ OTHERWISE,		IGNORE },
	},

	/* Alternate paths */
	[CM_CALL_LAP] = (const struct cm_rule[]) {
		{ CM_QUIET,		TO(LAP_SENT), MUST_SEND(LAP) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_LAP] = (const struct cm_rule[]) {
		{ CM_QUIET,		TO(LAP_RCVD), REPORT(LAP_RECEIVED) },
		/* The active side will refuse ours, and then repeat its own. */
		{ CM_AWAITING_APR,	REFUSE(CROSSED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_LAP_CROSSED] = (const struct cm_rule[]) {
		{ CM_AWAITING_APR,	SEND(APR), WHY(CROSSED_LAP) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_GOT_LAP_AGAIN] = (const struct cm_rule[]) {
		{ IN(MRA_LAP_SENT),	ANSWER_COPY(MRA), ABOUT(OTHER) },
		{ IN(LAP_IDLE) | CM_AWAITING_APR, ANSWER_COPY(APR) },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_GOT_OLD_LAP] = (const struct cm_rule[]) {
		{ CM_CONNECTED,		ANSWER_COPY(APR) },
		{ OTHERWISE,		DROP_COPY },
	},
	[CM_CALL_APR] = (const struct cm_rule[]) {
		{ CM_OWING_APR,		TO(LAP_IDLE), MUST_SEND(APR) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_APR] = (const struct cm_rule[]) {
		{ CM_AWAITING_APR,	TO(LAP_IDLE), REPORT(APR_RECEIVED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_CALL_PATH_MIG] = (const struct cm_rule[]) {
		{ CM_QUIET,		TO(LAP_IDLE) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},

	/* Service ID resolution */
	[CM_CALL_SIDR_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(SIDR_REQ_SENT), MUST_SEND(SIDR_REQ) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_SIDR_REQ] = (const struct cm_rule[]) {
		{ IN(IDLE),		TO(SIDR_REQ_RCVD),
					REPORT(SIDR_REQ_RECEIVED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},
	[CM_CALL_SIDR_REP] = (const struct cm_rule[]) {
		{ IN(SIDR_REQ_RCVD),	TO(IDLE), MUST_SEND(SIDR_REP) },
		{ OTHERWISE,		FAIL(EINVAL) },
	},
	[CM_GOT_SIDR_REP] = (const struct cm_rule[]) {
		{ IN(SIDR_REQ_SENT),	TO(IDLE), REPORT(SIDR_REP_RECEIVED) },
		{ OTHERWISE,		REFUSE(WRONG_STATE) },
	},

	[CM_GOT_STRAY] = (const struct cm_rule[]) {
		{ OTHERWISE,		REFUSE(UNKNOWN_ID) },
	},

	/* Timing */
	[CM_MESSAGE_LEFT] = NOTE_IN(CM_RESENDING),
	[CM_MESSAGE_DELAYED] = NOTE_IN(CM_RESENDING),
	[CM_MESSAGE_UNSENT] = NOTE_IN(CM_RESENDING),
	[CM_SKIP_COPY] = NOTE_IN(CM_RESENDING),
	[CM_STOP_COPIES] = NOTE_IN(CM_RESENDING),
	[CM_KEEP_WAITING] = NOTE_IN(CM_TIMED),
	[CM_STILL_ASKED] = NOTE_IN(CM_UNANSWERED | IN(HELD)),

	/* No answer */
	[CM_COPY_EARLY] = cm_resend_rules,
	[CM_RESEND] = cm_resend_rules,
	[CM_GIVE_UP] = (const struct cm_rule[]) {
		{ CM_AWAITING_REP,	TO(IDLE), REJ(OTHER, NO_ANSWER),
					REPORT(REQ_ERROR) },
		/* No REJ: only the RTUs may be lost, and the peer established. */
		{ CM_AWAITING_RTU,	TO(IDLE), REPORT(REP_ERROR) },
		{ CM_AWAITING_APR,	TO(LAP_IDLE), REPORT(LAP_ERROR) },
		{ IN(DREQ_SENT),	TO(TIMEWAIT), REPORT(DREQ_ERROR) },
		{ IN(SIDR_REQ_SENT),	TO(IDLE), REPORT(SIDR_REQ_ERROR) },
		{ IN(REQ_QUEUED),	TO(IDLE), REPORT(REQ_ERROR) },
		{ IN(SIDR_REQ_QUEUED),	TO(IDLE), REPORT(SIDR_REQ_ERROR) },
		STOP_UNREPORTED_DREQ,
		{ OTHERWISE,		IGNORE },
	},
	/* The consumer has not answered, and the sender must have given up. */
	[CM_EXPIRE] = (const struct cm_rule[]) {
		{ CM_OWING_REP,		TO(IDLE), REPORT(REP_ERROR) },
		{ IN(SIDR_REQ_RCVD) | IN(HELD),	TO(IDLE) },
		{ OTHERWISE,		IGNORE },
	},

	/* Destroying */
	[CM_CALL_DESTROY] = (const struct cm_rule[]) {
		{ CM_AWAITING_REP,	TO(DESTROYED), REJ(OTHER, WITHDRAWN) },
		{ CM_OWING_REP,		TO(DESTROYED), REJ(REQ, ID_DESTROYED) },
		{ CM_OWING_RTU,		TO(DESTROYED), REJ(REP, ID_DESTROYED) },
		{ CM_AWAITING_RTU,	TO(DESTROYED), REJ(OTHER, ID_DESTROYED) },
		{ CM_CONNECTED,		TO(CLOSING), SEND(DREQ) },
		{ IN(DREQ_SENT) | CM_CUT_RESENDING, TO(CLOSING) },
		{ IN(DREQ_RCVD),	TO(DESTROYED), SEND(DREP) },
		{ IN(SIDR_REQ_RCVD),	TO(DESTROYED), SEND(SIDR_REP),
					WHY(ID_DESTROYED) },
		{ CM_OWNERLESS,		FAIL(EINVAL) },
		{ OTHERWISE,		TO(DESTROYED) },
	},
	[CM_CALL_ABANDON] = (const struct cm_rule[]) {
		{ IN(DESTROYED),	FAIL(EINVAL) },
		{ OTHERWISE,		TO(DESTROYED) },
	},
};

const struct cm_rule *cm_decide(enum cm_state state, enum cm_input input)
{
	const struct cm_rule *rule = cm_rules[input];

	while (!cm_state_in(state, rule->from))
		rule++;
	return rule;
}

/**
 * cm_classify - name the input that a message is to the id that it addresses
 * @msg: Any message but a REQ or SIDR_REQ, which address no id.
 * @bound: The id has another end.
 * @remote_id: That end, which may be 0.
 */
enum cm_input cm_classify(const struct ib_mad *msg, bool bound, __be32 remote_id)
{
	bool known = bound && CM_GET(ANY_LOCAL_COMM_ID, msg) == be32_to_cpu(remote_id);
	u16 reason;

	switch (cm_msg_type(msg)) {
	case CM_MSG_REP:
		if (!bound)
			return CM_GOT_REP;
		return known ? CM_GOT_REP_AGAIN : CM_GOT_STRAY;
	case CM_MSG_MRA:
		if (CM_GET(MRA_MESSAGE_MRAED, msg) == CM_ABOUT_REQ)
			return bound ? CM_GOT_STRAY : CM_GOT_MRA_REQ;
		if (CM_GET(MRA_MESSAGE_MRAED, msg) == CM_ABOUT_REP)
			return known ? CM_GOT_MRA_REP : CM_GOT_STRAY;
		return known ? CM_GOT_MRA_LAP : CM_GOT_STRAY;
	case CM_MSG_REJ:
		/* Whoever rejects a REQ need not have made an id for it. */
		reason = CM_GET(REJ_REASON, msg);
		if (CM_GET(REJ_MESSAGE_REJECTED, msg) == CM_ABOUT_REQ &&
		    reason != IB_CM_REJ_TIMEOUT)
			known = !bound;
		else if (!bound)
			known = !CM_GET(REJ_LOCAL_COMM_ID, msg);
		if (!known)
			return CM_GOT_STRAY;
		return reason == IB_CM_REJ_STALE_CONN ? CM_GOT_REJ_STALE :
							CM_GOT_REJ;
	case CM_MSG_RTU:
		return known ? CM_GOT_RTU : CM_GOT_STRAY;
	case CM_MSG_DREQ:
		return known ? CM_GOT_DREQ : CM_GOT_STRAY;
	case CM_MSG_DREP:
		return known ? CM_GOT_DREP : CM_GOT_STRAY;
	case CM_MSG_LAP:
		return known ? CM_GOT_LAP : CM_GOT_STRAY;
	case CM_MSG_APR:
		return known ? CM_GOT_APR : CM_GOT_STRAY;
	case CM_MSG_SIDR_REP:
		return CM_GOT_SIDR_REP;
	default:
		return CM_GOT_STRAY;
	}
}

/**
 * cm_classify_probed - name the input anew, for an id that has sent a probe
 * @msg: The message.
 * @input: From cm_classify().
 * @probes_tid: It belongs to the transaction of our probing DREQs.
 */
enum cm_input cm_classify_probed(const struct ib_mad *msg, enum cm_input input, bool probes_tid)
{
	switch (input) {
	case CM_GOT_RTU:
		return CM_GOT_PROOF;
	case CM_GOT_SIDR_REP:
		return CM_GOT_HOST_CHECK;
	case CM_GOT_DREP:
		return probes_tid ? CM_GOT_GONE : input;
	case CM_GOT_REJ:
	case CM_GOT_REJ_STALE:
		if (CM_GET(REJ_MESSAGE_REJECTED, msg) != CM_ABOUT_REP)
			return input;
		/* A stack that only dislikes the probe still has the connection. */
		return CM_GET(REJ_REASON, msg) == IB_CM_REJ_INVALID_COMM_ID ? CM_GOT_GONE :
									      CM_GOT_STRAY;
	default:
		return input;
	}
}

#define CM_STATE_FACTS(name, public, resends) \
	[CM_##name] = { IB_CM_##public, CM_MSG_##resends },
static const struct {
	u8 public;
	u8 resends;
} cm_states[CM_STATE_COUNT] = { CM_STATES(CM_STATE_FACTS) };

enum cm_msg_type cm_state_resends(enum cm_state state)
{
	return cm_states[state].resends;
}

/* Consumers see the LAP exchange as a second state beside ESTABLISHED. */
void cm_state_publish(enum cm_state state, struct ib_cm_id *cm_id)
{
	static const u8 lap_states[CM_STATE_COUNT] = {
		[CM_LAP_IDLE] = IB_CM_LAP_IDLE,
		[CM_LAP_SENT] = IB_CM_LAP_SENT,
		[CM_MRA_LAP_RCVD] = IB_CM_MRA_LAP_RCVD,
		[CM_LAP_RCVD] = IB_CM_LAP_RCVD,
		[CM_MRA_LAP_SENT] = IB_CM_MRA_LAP_SENT,
	};

	WRITE_ONCE(cm_id->state, cm_states[state].public);
	WRITE_ONCE(cm_id->lap_state, lap_states[state]);
}
