// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that send a message. */

#include "internal.h"

/* A length goes only with a pointer. */
static uint8_t length(const void *bytes, uint8_t len)
{
	return bytes ? len : 0;
}

int ib_cm_send_req(struct ib_cm_id *cm_id, const struct ib_cm_req_param *param)
{
	struct ib_user_path_rec primary, alternate;
	struct ib_ucm_req cmd = { .id = cm_id->handle };

	if (!param)
		return ibcm_fail(EINVAL);

	cmd.qpn = param->qp_num;
	cmd.qp_type = param->qp_type;
	cmd.psn = param->starting_psn;
	cmd.sid = param->service_id;
	cmd.data = ibcm_address(param->private_data);
	cmd.len = length(param->private_data, param->private_data_len);
	cmd.primary_path = ibcm_path_to_kernel(&primary, param->primary_path);
	cmd.alternate_path = ibcm_path_to_kernel(&alternate,
						 param->alternate_path);
	cmd.peer_to_peer = param->peer_to_peer;
	cmd.responder_resources = param->responder_resources;
	cmd.initiator_depth = param->initiator_depth;
	cmd.remote_cm_response_timeout = param->remote_cm_response_timeout;
	cmd.flow_control = param->flow_control;
	cmd.local_cm_response_timeout = param->local_cm_response_timeout;
	cmd.retry_count = param->retry_count;
	cmd.rnr_retry_count = param->rnr_retry_count;
	cmd.max_cm_retries = param->max_cm_retries;
	cmd.srq = param->srq;
	return IBCM_COMMAND(cm_id->device, SEND_REQ, &cmd, 0);
}

int ib_cm_send_rep(struct ib_cm_id *cm_id, const struct ib_cm_rep_param *param)
{
	struct ib_ucm_rep cmd = {
		.uid = ibcm_address(cm_id),
		.id = cm_id->handle,
	};

	if (!param)
		return ibcm_fail(EINVAL);

	cmd.qpn = param->qp_num;
	cmd.psn = param->starting_psn;
	cmd.data = ibcm_address(param->private_data);
	cmd.len = length(param->private_data, param->private_data_len);
	cmd.responder_resources = param->responder_resources;
	cmd.initiator_depth = param->initiator_depth;
	cmd.target_ack_delay = param->target_ack_delay;
	cmd.failover_accepted = param->failover_accepted;
	cmd.flow_control = param->flow_control;
	cmd.rnr_retry_count = param->rnr_retry_count;
	cmd.srq = param->srq;
	return IBCM_COMMAND(cm_id->device, SEND_REP, &cmd, 0);
}

static int send_data(struct ib_cm_id *cm_id, uint32_t command, const void *data,
		     uint8_t len)
{
	struct ib_ucm_private_data cmd = {
		.data = ibcm_address(data),
		.id = cm_id->handle,
		.len = length(data, len),
	};

	return ibcm_call(cm_id->device, command, &cmd, sizeof(cmd), 0);
}

int ib_cm_send_rtu(struct ib_cm_id *cm_id, const void *private_data,
		   uint8_t private_data_len)
{
	return send_data(cm_id, IB_USER_CM_CMD_SEND_RTU, private_data,
			 private_data_len);
}

int ib_cm_send_dreq(struct ib_cm_id *cm_id, const void *private_data,
		    uint8_t private_data_len)
{
	return send_data(cm_id, IB_USER_CM_CMD_SEND_DREQ, private_data,
			 private_data_len);
}

int ib_cm_send_drep(struct ib_cm_id *cm_id, const void *private_data,
		    uint8_t private_data_len)
{
	return send_data(cm_id, IB_USER_CM_CMD_SEND_DREP, private_data,
			 private_data_len);
}

static int send_status(struct ib_cm_id *cm_id, uint32_t command,
		       uint32_t status, const void *info, uint8_t info_len,
		       const void *data, uint8_t data_len)
{
	struct ib_ucm_info cmd = {
		.id = cm_id->handle,
		.status = status,
		.info = ibcm_address(info),
		.data = ibcm_address(data),
		.info_len = length(info, info_len),
		.data_len = length(data, data_len),
	};

	return ibcm_call(cm_id->device, command, &cmd, sizeof(cmd), 0);
}

int ib_cm_send_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason,
		   const void *ari, uint8_t ari_length, const void *private_data,
		   uint8_t private_data_len)
{
	return send_status(cm_id, IB_USER_CM_CMD_SEND_REJ, reason, ari,
			   ari_length, private_data, private_data_len);
}

int ib_cm_send_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status,
		   const void *info, uint8_t info_length, const void *private_data,
		   uint8_t private_data_len)
{
	return send_status(cm_id, IB_USER_CM_CMD_SEND_APR, status, info,
			   info_length, private_data, private_data_len);
}

int ib_cm_send_mra(struct ib_cm_id *cm_id, uint8_t service_timeout,
		   const void *private_data, uint8_t private_data_len)
{
	struct ib_ucm_mra cmd = {
		.data = ibcm_address(private_data),
		.id = cm_id->handle,
		.len = length(private_data, private_data_len),
		.timeout = service_timeout,
	};

	return IBCM_COMMAND(cm_id->device, SEND_MRA, &cmd, 0);
}

int ib_cm_send_lap(struct ib_cm_id *cm_id,
		   const struct ibv_sa_path_rec *alternate_path, const void *private_data,
		   uint8_t private_data_len)
{
	struct ib_user_path_rec path;
	struct ib_ucm_lap cmd = {
		.path = ibcm_path_to_kernel(&path, alternate_path),
		.data = ibcm_address(private_data),
		.id = cm_id->handle,
		.len = length(private_data, private_data_len),
	};

	return IBCM_COMMAND(cm_id->device, SEND_LAP, &cmd, 0);
}

int ib_cm_send_sidr_req(struct ib_cm_id *cm_id,
			const struct ib_cm_sidr_req_param *param)
{
	struct ib_ucm_sidr_req cmd = { .id = cm_id->handle };
	struct ib_user_path_rec path;

	if (!param)
		return ibcm_fail(EINVAL);

	cmd.timeout = param->timeout_ms;
	cmd.sid = param->service_id;
	cmd.data = ibcm_address(param->private_data);
	cmd.len = length(param->private_data, param->private_data_len);
	cmd.path = ibcm_path_to_kernel(&path, param->path);
	cmd.max_cm_retries = param->max_cm_retries;
	return IBCM_COMMAND(cm_id->device, SEND_SIDR_REQ, &cmd, 0);
}

int ib_cm_send_sidr_rep(struct ib_cm_id *cm_id,
			const struct ib_cm_sidr_rep_param *param)
{
	struct ib_ucm_sidr_rep cmd = { .id = cm_id->handle };

	if (!param)
		return ibcm_fail(EINVAL);

	cmd.qpn = param->qp_num;
	cmd.qkey = param->qkey;
	cmd.status = param->status;
	cmd.info = ibcm_address(param->info);
	cmd.info_len = length(param->info, param->info_length);
	cmd.data = ibcm_address(param->private_data);
	cmd.data_len = length(param->private_data, param->private_data_len);
	return IBCM_COMMAND(cm_id->device, SEND_SIDR_REP, &cmd, 0);
}
