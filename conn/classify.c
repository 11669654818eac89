// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds what a packet means to the id that it addresses. */
#include "alt.h"
#include "encode.h"
#include "settings.h"
#include "step.h"
#include "diag/diag.h"

/*
 * With no GRH only the LID tells a source, and a subnet manager may give the peer
 * a new one. Its DREQ must still end the connection, and the DREP reach it.
 */
static bool cm_follow_lid(struct cm_id *id, const struct cm_step *step)
{
	struct cm_av *av = cm_alt_for_messages(id);
	const struct cm_rx *rx = step->rx;

	if (step->input != CM_GOT_DREQ || rx->source.has_grh || cm_av_has_grh(av) ||
	    rx->port->dev != id->dev || CM_GET(DREQ_REMOTE_QPN_EECN, rx->msg) != id->qp.local_qpn)
		return false;
	cm_av_follow_lid(av, rx->source.lid);
	return true;
}

/* What the ids in a message cannot tell. */
static enum cm_reason cm_check_details(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_rx *rx = step->rx;
	const struct ib_mad *msg = rx->msg;

	if (!cm_av_is_source(&id->av, rx->port, &rx->source) && !cm_alt_is_source(id, rx) &&
	    !cm_follow_lid(id, step) && CM_PARAM(check_source))
		return CM_REASON_WRONG_SOURCE;
	if (rx->port->roce && rx->source.vlan != id->av.peer->address.vlan)
		cm_report_oddity(rx->port, CM_REASON_VLAN);
	cm_pulse_heard(cm_alt_for_messages(id)->peer);

	switch (step->input) {
	case CM_GOT_DREQ:
		/* A probe has a wrong QPN, and is to learn that the connection is over. */
		if (CM_GET(DREQ_REMOTE_QPN_EECN, msg) != id->qp.local_qpn &&
		    !cm_state_in(id->state, CM_ENDED))
			return CM_REASON_WRONG_QPN;
		break;
	case CM_GOT_MRA_LAP:
	case CM_GOT_APR:
		/* Every LAP of a connection has the same ids. */
		if (cm_state_in(id->state, CM_AWAITING_APR) &&
		    msg->mad_hdr.tid != id->request->mad_hdr.tid)
			return CM_REASON_WRONG_TRANSACTION;
		break;
	case CM_GOT_REJ:
		if (READ_ONCE(id->index.crossing) && id->state == CM_REQ_SENT &&
		    CM_GET(REJ_REASON, msg) == IB_CM_REJ_INVALID_SERVICE_ID)
			return CM_REASON_PEER_NOT_READY;
		break;
	case CM_GOT_REJ_STALE:
		if (!cm_state_in(id->state, CM_AWAITING_REP | CM_AWAITING_RTU))
			break;
		/* The peer may need a moment to let go of the connection that we displaced. */
		if (id->index.contested && id->timer.retry.max_retries && !id->timer.retry.retries)
			return CM_REASON_STALE_UNCONFIRMED;
		/* A proxy that renumbers an early copy makes it look like a second use. */
		if (cm_retry_copied_early(&id->timer.retry)) {
			cm_step_input(id, CM_STOP_COPIES);
			return CM_REASON_STALE_UNCONFIRMED;
		}
		break;
	default:
		break;
	}
	return CM_REASON_NONE;
}

/**
 * cm_step_classify - find what a packet means to the id that it addresses
 * @id: The id.
 * @step: Has the packet, and gains the input.
 *
 * Return: false if the packet is not for this id, and has been refused.
 */
bool cm_step_classify(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	struct cm_rx *rx = step->rx;
	enum cm_reason reason;

	lockdep_assert_held(&id->lock);
	step->input = cm_classify(rx->msg, id->bound, id->public.remote_id);
	if (id->policy && id->policy->probe.has_asked)
		step->input = cm_classify_probed(rx->msg, step->input,
						 cm_has_probe_tid(rx->msg, id));
	/* A proxy may have renumbered a copy, and would pass REJ 6 on to our peer. */
	if (step->input == CM_GOT_STRAY && rx->type == CM_MSG_REP && id->state != CM_DESTROYED)
		reason = CM_REASON_WRONG_STATE;
	else if (step->input == CM_GOT_STRAY || id->state == CM_DESTROYED || !id->av.peer ||
		 (!cm_msg_is_timeout_rej(rx->msg) &&
		  cm_msg_receiver_id(rx->msg) != be32_to_cpu(id->public.local_id)))
		reason = CM_REASON_UNKNOWN_ID;
	else
		reason = cm_check_details(id, step);

	if (reason)
		cm_refuse(rx, reason);
	return !reason;
}
