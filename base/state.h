/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The state machine's decisions. They need no device, clock or memory, and
 * change nothing: cm_step() carries them out.
 */
#ifndef CM_STATE_H
#define CM_STATE_H

#include "cm_msgs.h"
#include "reasons.h"

/* S(name, the ib_cm_state that consumers see, the message being resent) */
#define CM_STATES(S)							\
	S(IDLE,			IDLE,		NONE)			\
	S(LISTEN,		LISTEN,		NONE)			\
	S(REQ_SENT,		REQ_SENT,	REQ)			\
	S(MRA_REQ_RCVD,		MRA_REQ_RCVD,	REQ)			\
	S(REP_RCVD,		REP_RCVD,	NONE)			\
	S(MRA_REP_SENT,		MRA_REP_SENT,	NONE)			\
	S(REQ_RCVD,		REQ_RCVD,	NONE)			\
	S(MRA_REQ_SENT,		MRA_REQ_SENT,	NONE)			\
	S(REP_SENT,		REP_SENT,	REP)			\
	S(MRA_REP_RCVD,		MRA_REP_RCVD,	REP)			\
	S(ESTABLISHED,		ESTABLISHED,	NONE)			\
	S(LAP_IDLE,		ESTABLISHED,	NONE)			\
	S(LAP_SENT,		ESTABLISHED,	LAP)			\
	S(MRA_LAP_RCVD,		ESTABLISHED,	LAP)			\
	S(LAP_RCVD,		ESTABLISHED,	NONE)			\
	S(MRA_LAP_SENT,		ESTABLISHED,	NONE)			\
	S(DREQ_SENT,		DREQ_SENT,	DREQ)			\
	S(DREQ_RCVD,		DREQ_RCVD,	NONE)			\
	S(TIMEWAIT,		TIMEWAIT,	NONE)			\
	S(SIDR_REQ_SENT,	SIDR_REQ_SENT,	SIDR_REQ)		\
	S(SIDR_REQ_RCVD,	SIDR_REQ_RCVD,	NONE)			\
	/* The listener has had no room for the REQ */			\
	S(HELD,			REQ_RCVD,	NONE)			\
	/* The request waits for room in the peer's window */		\
	S(REQ_QUEUED,		REQ_SENT,	NONE)			\
	S(SIDR_REQ_QUEUED,	SIDR_REQ_SENT,	NONE)			\
	/* Ended here. The owner is told of a DREQ, and owes a DREP. */	\
	S(CUT,			DREQ_RCVD,	NONE)			\
	/* The same, but the peer has yet to answer our DREQ */		\
	S(CUT_DREQ_SENT,	DREQ_RCVD,	DREQ)			\
	/* The owner has answered, and the peer has not */		\
	S(CUT_TIMEWAIT,		TIMEWAIT,	DREQ)			\
	/* Destroyed, but the peer has yet to answer the DREQ */	\
	S(CLOSING,		DREQ_SENT,	DREQ)			\
	S(DESTROYED,		IDLE,		NONE)

#define CM_STATE_CONSTANT(name, public, resends) CM_##name,
enum cm_state {
	CM_SAME_STATE,
	CM_STATES(CM_STATE_CONSTANT)
	CM_STATE_COUNT
};

/* Sets of states */
#define CM_IN(state)		BIT(CM_##state)
#define CM_AWAITING_REP		(CM_IN(REQ_SENT) | CM_IN(MRA_REQ_RCVD))
#define CM_OWING_REP		(CM_IN(REQ_RCVD) | CM_IN(MRA_REQ_SENT))
#define CM_AWAITING_RTU		(CM_IN(REP_SENT) | CM_IN(MRA_REP_RCVD))
#define CM_OWING_RTU		(CM_IN(REP_RCVD) | CM_IN(MRA_REP_SENT))
#define CM_AWAITING_APR		(CM_IN(LAP_SENT) | CM_IN(MRA_LAP_RCVD))
#define CM_OWING_APR		(CM_IN(LAP_RCVD) | CM_IN(MRA_LAP_SENT))
#define CM_UNANSWERED		(CM_OWING_REP | CM_IN(SIDR_REQ_RCVD))
#define CM_QUEUED		(CM_IN(REQ_QUEUED) | CM_IN(SIDR_REQ_QUEUED))
#define CM_QUIET		(CM_IN(ESTABLISHED) | CM_IN(LAP_IDLE))
#define CM_CONNECTED		(CM_QUIET | CM_AWAITING_APR | CM_OWING_APR)
#define CM_ENDED		(CM_IN(IDLE) | CM_IN(TIMEWAIT) | CM_IN(DESTROYED))
#define CM_OWING_DREP		(CM_IN(DREQ_RCVD) | CM_IN(CUT))
#define CM_CUT_RESENDING	(CM_IN(CUT_DREQ_SENT) | CM_IN(CUT_TIMEWAIT))
#define CM_RESENDING		(CM_AWAITING_REP | CM_AWAITING_RTU | CM_AWAITING_APR | \
				 CM_IN(DREQ_SENT) | CM_IN(CLOSING) | CM_IN(SIDR_REQ_SENT) | \
				 CM_CUT_RESENDING)
#define CM_TIMED		(CM_RESENDING | CM_UNANSWERED | CM_QUEUED | CM_IN(HELD) | \
				 CM_IN(TIMEWAIT))
/* The peer may have our QPN on record, or soon will. */
#define CM_NAMES_QP		(CM_IN(REQ_QUEUED) | CM_AWAITING_REP | CM_OWING_RTU | \
				 CM_AWAITING_RTU | CM_CONNECTED | CM_IN(DREQ_SENT) | \
				 CM_IN(DREQ_RCVD))
#define CM_OWNERLESS		(CM_IN(CLOSING) | CM_IN(DESTROYED))

static inline bool cm_state_in(enum cm_state state, u32 set)
{
	return BIT(state) & set;
}

#define CM_INPUTS(I)							\
	/* Calls */							\
	I(CALL_LISTEN) I(CALL_REQ) I(CALL_REP) I(CALL_RTU) I(CALL_MRA)	\
	I(CALL_REJ) I(CALL_DREQ) I(CALL_DREP) I(CALL_LAP) I(CALL_APR)	\
	I(CALL_SIDR_REQ) I(CALL_SIDR_REP) I(CALL_COMM_EST)		\
	I(CALL_PATH_MIG) I(CALL_DESTROY)				\
	/* Destroy, and tell the peer nothing */			\
	I(CALL_ABANDON)							\
	/* A request whose peer's window is full; and its turn */	\
	I(CALL_QUEUE_REQ) I(CALL_QUEUE_SIDR_REQ) I(DEQUEUE)		\
	/* Messages */							\
	I(GOT_REQ) I(GOT_REQ_AGAIN) I(GOT_REQ_CROSSED)			\
	I(GOT_REP) I(GOT_REP_AGAIN)					\
	I(GOT_MRA_REQ) I(GOT_MRA_REP) I(GOT_MRA_LAP)			\
	I(GOT_REJ) I(GOT_REJ_STALE) I(GOT_RTU) I(GOT_DREQ) I(GOT_DREP)	\
	I(GOT_LAP) I(GOT_LAP_AGAIN) I(GOT_LAP_CROSSED) I(GOT_OLD_LAP)	\
	I(GOT_APR) I(GOT_SIDR_REQ) I(GOT_SIDR_REP)			\
	/* A message whose sender is not this id's other end */		\
	I(GOT_STRAY)							\
	/* The peer has reused our other end's QP, or its id */		\
	I(PEER_FORGOT)							\
	/* It is still asking for what our consumer has not answered */	\
	I(STILL_ASKED)							\
	/* A REQ is to wait for its listener, or to be offered again */	\
	I(HOLD) I(OFFER)						\
	/* Probes: a REP, a DREQ with a wrong QPN, and a SIDR_REQ */	\
	I(PROBE) I(PROBE_HARD) I(CHECK_HOST)				\
	/* A peer that lacks our RTU would ignore them. */		\
	I(REPEAT_RTU)							\
	/* Their answers, and the lack of any */			\
	I(GOT_PROOF) I(GOT_GONE) I(GOT_HOST_CHECK) I(PEER_SILENT)	\
	/* The operator */						\
	I(RULES_CHANGED) I(KILL)					\
	/* The owner of the QP that the id has named needs it */	\
	I(DISPLACE)							\
	/* What became of a send */					\
	I(MESSAGE_LEFT) I(MESSAGE_DELAYED) I(MESSAGE_UNSENT)		\
	I(DREQ_NOT_SENT)						\
	/* Timers */							\
	I(COPY_EARLY) I(SKIP_COPY) I(STOP_COPIES) I(KEEP_WAITING)	\
	I(RESEND) I(GIVE_UP) I(EXPIRE) I(TIMEWAIT_OVER)

#define CM_INPUT_CONSTANT(name) CM_##name,
enum cm_input {
	CM_INPUTS(CM_INPUT_CONSTANT)
	CM_INPUT_COUNT
};

/* If the message cannot be sent, the input fails and nothing changes. */
#define CM_MUST_SEND	BIT(0)
/* The message is a copy of one sent before. */
#define CM_REPEAT	BIT(1)
/* The input is a copy of an earlier message. */
#define CM_DUPLICATE	BIT(2)
/* The peer asks for more time. */
#define CM_WAIT_LONGER	BIT(3)
/* The rule has an event. */
#define CM_REPORT	BIT(4)
/* The input is not accepted: a call fails, a message is dropped or refused. */
#define CM_REFUSE	BIT(5)
/* The input changes only the id's timer, or what it knows. */
#define CM_NOTE		BIT(6)
/* The message was built when it was queued. */
#define CM_PREBUILT	BIT(7)
/* The message comes whole with the input, and is not kept. */
#define CM_PROBING	BIT(8)

/**
 * struct cm_rule - the outcome of an input in a set of states
 * @from: The states.
 * @to: The next state.
 * @send: The type of the message to send.
 * @about: What that message is about, if it is an MRA or a REJ.
 * @event: The event for the consumer, with CM_REPORT.
 * @reason: Why the input is refused, or why the CM itself says no or ends it.
 * @error: A positive errno for a refused call.
 * @flags: CM_MUST_SEND and the others above.
 */
struct cm_rule {
	u32 from;
	u8 to;
	u8 send;
	u8 about;
	u8 event;
	u8 reason;
	u8 error;
	u16 flags;
};

const struct cm_rule *cm_decide(enum cm_state state, enum cm_input input);
enum cm_input cm_classify(const struct ib_mad *msg, bool bound, __be32 remote_id);
enum cm_input cm_classify_probed(const struct ib_mad *msg, enum cm_input input, bool probes_tid);
enum cm_msg_type cm_state_resends(enum cm_state state);
void cm_state_publish(enum cm_state state, struct ib_cm_id *cm_id);

#endif /* CM_STATE_H */
