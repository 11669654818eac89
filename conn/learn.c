// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What an id learns from an input, besides its next state. */
#include "alt.h"
#include "decode.h"
#include "learn.h"
#include "settings.h"
#include "diag/diag.h"

/* What was cut to fit its field is read back, so that both ends agree on it. */
static void cm_take_req_param(struct cm_id *id, const struct ib_cm_req_param *param,
			      const struct ib_mad *req)
{
	id->public.service_id = param->service_id;
	id->qp.type = param->qp_type;
	id->qp.local_qpn = CM_GET(REQ_LOCAL_QPN, req);
	id->qp.rq_psn = CM_GET(REQ_STARTING_PSN, req);
	id->qp.mtu = CM_GET(REQ_PATH_PACKET_PAYLOAD_MTU, req);
	id->qp.responder_resources = param->responder_resources;
	id->qp.initiator_depth = param->initiator_depth;
	id->qp.retry_count = param->retry_count;
	id->timeouts.ours = CM_GET(REQ_REMOTE_CM_RESPONSE_TIMEOUT, req);
	id->timeouts.peers = CM_GET(REQ_LOCAL_CM_RESPONSE_TIMEOUT, req);
	id->timer.retry.interval = 2 * cm_time_ms(param->primary_path->packet_life_time) +
			     cm_time_ms(id->timeouts.ours);
	id->timer.retry.max_retries = CM_GET(REQ_MAX_CM_RETRIES, req);
}

static void cm_take_sidr_param(struct cm_id *id,
			       const struct ib_cm_sidr_req_param *param)
{
	id->public.service_id = param->service_id;
	id->timer.retry.interval = clamp_t(unsigned long, param->timeout_ms, 1, CM_TIME_MAX_MS);
	id->timer.retry.max_retries = param->max_cm_retries;
}

static void cm_take_rep_param(struct cm_id *id, const struct ib_cm_rep_param *param,
			      const struct ib_mad *rep)
{
	id->qp.local_qpn = param->qp_num & cm_field_max(CM_FIELD_REP_LOCAL_QPN);
	id->qp.rq_psn = CM_GET(REP_STARTING_PSN, rep);
	id->qp.responder_resources = param->responder_resources;
	id->qp.initiator_depth = param->initiator_depth;
}

static void cm_take_req(struct cm_id *id, const struct ib_mad *req)
{
	id->public.service_id = cpu_to_be64(CM_GET(REQ_SERVICE_ID, req));
	id->qp.type = cm_req_qp_type(req);
	id->qp.remote_qpn = CM_GET(REQ_LOCAL_QPN, req);
	id->qp.sq_psn = CM_GET(REQ_STARTING_PSN, req);
	id->qp.rq_psn = 0;
	id->qp.mtu = CM_GET(REQ_PATH_PACKET_PAYLOAD_MTU, req);
	id->qp.responder_resources = CM_GET(REQ_INITIATOR_DEPTH, req);
	id->qp.initiator_depth = CM_GET(REQ_RESPONDER_RESOURCES, req);
	id->qp.retry_count = CM_GET(REQ_RETRY_COUNT, req);
	id->qp.rnr_retry_count = CM_GET(REQ_RNR_RETRY_COUNT, req);
	id->timeouts.last_chance = false;
	id->timeouts.ours = CM_GET(REQ_LOCAL_CM_RESPONSE_TIMEOUT, req);
	id->timeouts.peers = CM_GET(REQ_REMOTE_CM_RESPONSE_TIMEOUT, req);
	id->qp.peer_ack_delay = id->dev->ack_delay;
	id->timer.retry.interval = cm_peer_time_ms(id->timeouts.ours);
	id->timer.retry.max_retries = CM_GET(REQ_MAX_CM_RETRIES, req);
	cm_report_peer_time(id, max_t(u8, id->av.timeout,
				      max_t(u8, id->timeouts.ours, id->timeouts.peers)));
}

static void cm_take_rep(struct cm_id *id, const struct ib_mad *rep)
{
	id->qp.remote_qpn = cm_rep_qpn(rep, id->qp.type);
	id->qp.sq_psn = CM_GET(REP_STARTING_PSN, rep);
	id->qp.responder_resources = CM_GET(REP_INITIATOR_DEPTH, rep);
	id->qp.initiator_depth = CM_GET(REP_RESPONDER_RESOURCES, rep);
	id->qp.rnr_retry_count = CM_GET(REP_RNR_RETRY_COUNT, rep);
	id->qp.peer_ack_delay = CM_GET(REP_TARGET_ACK_DELAY, rep);
	cm_av_add_ack_delay(&id->av, id->qp.peer_ack_delay);
	if (id->alt)
		cm_av_add_ack_delay(&id->alt->av, id->qp.peer_ack_delay);
}

/* The message's sender becomes the id's other end. */
static void cm_take_sender(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_rx *rx = step->rx;

	id->seen = step->seen;
	id->public.remote_id = cpu_to_be32(CM_GET(ANY_LOCAL_COMM_ID, rx->msg));
	id->bound = true;
	if (!id->public.remote_id)
		cm_report_oddity(rx->port, CM_REASON_ZERO_ID);
	WRITE_ONCE(id->index.owns_qpn, rx->type != CM_MSG_SIDR_REQ);
}

static void cm_take_request(struct cm_id *id, struct cm_step *step)
{
	const struct ib_mad *msg = step->rx->msg;

	cm_take_sender(id, step);
	id->passive = true;
	id->tid = msg->mad_hdr.tid;
	id->charged = !!step->listener;
	id->unannounced = !!step->listener;
	cm_av_move(&id->av, step->av);
	swap(id->alt, *step->alt);
	cm_id_take_settings(id, step->settings, msg);
	if (step->rx->type == CM_MSG_REQ)
		cm_take_req(id, msg);
	else
		id->public.service_id = cpu_to_be64(CM_GET(SIDR_REQ_SERVICE_ID, msg));
}

/* The id is to be as new at its next offer. Till then it has no owner, so no GID entry. */
static void cm_take_back(struct cm_id *id, const struct cm_listener *listener)
{
	WRITE_ONCE(id->public.cm_handler, listener->id->public.cm_handler);
	id->public.context = listener->id->public.context;
	id->public.remote_cm_qpn = CM_GSI_QPN;
	id->unannounced = true;
	id->av.lent = false;
	if (id->av.peer->port->roce)
		cm_av_disown(&id->av);
}

static void cm_take_lap(struct cm_id *id, struct cm_step *step)
{
	cm_alt_remember_lap(id->alt, step->rx->msg);
	cm_av_move(&id->alt->proposed, step->av);
	cm_av_copy(&id->alt->lap_source, &step->rx->from);
	id->alt->lap_source.pkey = id->av.pkey;
}

/* The worker may have found a MAC that the connection does not have. */
static void cm_take_hop(struct cm_id *id, const struct cm_step *step)
{
	const struct cm_handle *handle = step->handle;

	if (handle->peer == id->av.peer &&
	    (step->send_flags & CM_SEND_AGAIN || !cm_ah_has_mac(&id->av.attr)))
		cm_av_follow_hop(&id->av, handle->attr.roce.dmac, handle->attr.grh.hop_limit);
}

/* Done once to send a request, and once more if that fails. */
static void cm_swap_paths(struct cm_id *id, struct cm_step *step)
{
	swap(id->av, *step->av);
	swap(id->alt, *step->alt);
}

/* The input is accepted, and the rule's message is about to be sent. */
void cm_learn(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	switch (step->input) {
	case CM_CALL_LISTEN:
		id->listener = step->listener;
		id->index.listens = true;
		id->public.service_id = cpu_to_be64(step->listener->pattern.key.word[0]);
		break;
	case CM_CALL_REQ:
	case CM_CALL_SIDR_REQ:
	case CM_CALL_QUEUE_REQ:
	case CM_CALL_QUEUE_SIDR_REQ:
		cm_swap_paths(id, step);
		break;
	case CM_CALL_MRA:
		id->timeouts.service = step->service_timeout;
		break;
	case CM_CALL_PATH_MIG:
		cm_id_uncharge(id);
		cm_alt_migrate(id);
		break;
	case CM_GOT_REQ:
	case CM_GOT_REQ_CROSSED:
	case CM_GOT_SIDR_REQ:
		cm_take_request(id, step);
		break;
	case CM_HOLD:
		cm_take_back(id, step->listener);
		break;
	case CM_GOT_REP:
		cm_take_sender(id, step);
		cm_take_rep(id, step->rx->msg);
		break;
	case CM_GOT_DREQ:
		id->tid = step->rx->msg->mad_hdr.tid;
		break;
	case CM_GOT_LAP:
		cm_take_lap(id, step);
		break;
	case CM_GOT_LAP_CROSSED:
		cm_alt_remember_lap(id->alt, step->rx->msg);
		break;
	case CM_GOT_APR:
		cm_alt_conclude(id, CM_GET(APR_AP_STATUS, step->rx->msg));
		break;
	case CM_PEER_FORGOT:
		/* The peer's next try need not wait for the disconnection. */
		WRITE_ONCE(id->index.owns_qpn, false);
		break;
	case CM_RULES_CHANGED:
		cm_id_change_settings(id, step->settings);
		break;
	case CM_MESSAGE_LEFT:
		cm_take_hop(id, step);
		break;
	default:
		break;
	}
}

/* What a call says counts only once its message is on its way. */
void cm_learn_sent(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	switch (step->input) {
	case CM_CALL_REQ:
	case CM_CALL_QUEUE_REQ:
		cm_take_req_param(id, step->req, step->msg);
		cm_id_take_settings(id, step->settings, step->msg);
		break;
	case CM_CALL_SIDR_REQ:
	case CM_CALL_QUEUE_SIDR_REQ:
		cm_take_sidr_param(id, step->sidr);
		cm_id_take_settings(id, step->settings, step->msg);
		break;
	case CM_CALL_REP:
		cm_take_rep_param(id, step->rep, step->msg);
		break;
	case CM_CALL_LAP:
		cm_av_add_ack_delay(step->av, id->qp.peer_ack_delay);
		cm_av_move(&id->alt->proposed, step->av);
		break;
	case CM_CALL_APR:
		cm_alt_conclude(id, CM_GET(APR_AP_STATUS, step->msg));
		break;
	default:
		break;
	}
}

/* The call's message could not be sent, so the id stays as it was. */
void cm_learn_failed(struct cm_id *id, struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (step->rule->send == CM_MSG_REQ || step->rule->send == CM_MSG_SIDR_REQ)
		cm_swap_paths(id, step);
}
