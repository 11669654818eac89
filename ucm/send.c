// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The commands that send a message.
 *
 * Each copies what it needs from user space and only then locks the id. The
 * CM checks the id's state and the lengths. A QPN, timeout or MTU out of range
 * is refused. Other numbers are cut to their width on the wire, as programs
 * rely on that: many draw a PSN from random().
 */

#include <linux/uaccess.h>

#include "ucm.h"

#define UCM_MAX_TIMEOUT		31
#define UCM_PSN_MASK		0xffffff
#define UCM_RETRY_MASK		0x7
#define UCM_CM_RETRIES_MASK	0xf

/* Room for any length that a command can state. */
struct ucm_bytes {
	u8 bytes[U8_MAX];
};

static int ucm_copy_bytes(struct ucm_bytes *to, u64 from, u8 len)
{
	if (len && copy_from_user(to->bytes, u64_to_user_ptr(from), len))
		return -EFAULT;
	return 0;
}

static int ucm_copy_path(struct ib_user_path_rec *to, u64 from)
{
	if (!from)
		return -EINVAL;
	if (copy_from_user(to, u64_to_user_ptr(from), sizeof(*to)))
		return -EFAULT;
	return 0;
}

/* ucm_id_lock() for a message that leads to more events. */
static struct ucm_id *ucm_id_lock_to_start(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id = ucm_id_lock(file, handle);
	int err;

	if (IS_ERR(id))
		return id;
	err = ucm_events_admit(id);
	if (err) {
		ucm_id_unlock(id);
		return ERR_PTR(err);
	}
	return id;
}

/* Unlocks the id after an attempt to answer its request, and returns the result. */
static int ucm_id_unlock_answered(struct ucm_id *id, int err)
{
	err = ucm_id_explain(id, err);
	if (!err)
		id->unanswered = false;
	ucm_id_unlock(id);
	return err;
}

static int ucm_admit_request(struct ucm_file *file)
{
	return ucm_requests_are_full(file, UCM_REQUEST_SENT) ? -EDQUOT : 0;
}

static bool ucm_mtu_is_valid(u32 mtu)
{
	return mtu >= IB_MTU_256 && mtu <= IB_MTU_4096;
}

static int ucm_check_req(struct ucm_file *file, const struct ib_ucm_req *req,
			 const struct ib_user_path_rec *primary,
			 const struct ib_user_path_rec *alternate)
{
	if (req->qpn > IB_QPN_MASK ||
	    req->remote_cm_response_timeout > UCM_MAX_TIMEOUT ||
	    req->local_cm_response_timeout > UCM_MAX_TIMEOUT ||
	    !ucm_mtu_is_valid(primary->mtu) ||
	    (req->alternate_path && !ucm_mtu_is_valid(alternate->mtu)))
		return -EINVAL;

	/* A peer-to-peer REQ also takes a request, as a listen does. */
	if (req->peer_to_peer)
		return ucm_service_may_listen(file, req->sid, UCM_EXACT_MASK);
	return ucm_service_may_request(req->sid);
}

static int ucm_post_req(struct ucm_id *id, const struct ib_ucm_req *req,
			struct ucm_path *primary, struct ucm_path *alternate,
			const void *data)
{
	struct ib_cm_req_param param = {
		.primary_path = &primary->rec,
		.ppath_sgid_attr = primary->sgid_attr,
		.alternate_path = req->alternate_path ? &alternate->rec : NULL,
		.service_id = req->sid,
		.qp_num = req->qpn,
		.qp_type = req->qp_type,
		.starting_psn = req->psn & UCM_PSN_MASK,
		.private_data = data,
		.private_data_len = req->len,
		.responder_resources = req->responder_resources,
		.initiator_depth = req->initiator_depth,
		.remote_cm_response_timeout = req->remote_cm_response_timeout,
		.local_cm_response_timeout = req->local_cm_response_timeout,
		.flow_control = req->flow_control & 1,
		.retry_count = req->retry_count & UCM_RETRY_MASK,
		.rnr_retry_count = req->rnr_retry_count & UCM_RETRY_MASK,
		.max_cm_retries = req->max_cm_retries & UCM_CM_RETRIES_MASK,
		.srq = req->srq & 1,
	};

	return ib_send_cm_req_for_user(id->cm_id, &param, req->peer_to_peer,
				       ucm_file_claimant(id->file));
}

int ucm_send_req(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ib_user_path_rec user_primary, user_alternate;
	struct ucm_path primary = {}, alternate = {};
	const struct ib_ucm_req *req = &cmd->req;
	struct ucm_bytes data;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, req->data, req->len) ?:
	      ucm_copy_path(&user_primary, req->primary_path);
	if (!err && req->alternate_path)
		err = ucm_copy_path(&user_alternate, req->alternate_path);
	if (err)
		return err;

	id = ucm_id_lock_to_start(file, req->id);
	if (IS_ERR(id))
		return PTR_ERR(id);

	err = ucm_check_req(file, req, &user_primary, &user_alternate) ?:
	      ucm_admit_request(file) ?:
	      ucm_path_get_announced(file, &user_primary, &primary);
	if (!err && req->alternate_path)
		err = ucm_path_get_announced(file, &user_alternate, &alternate);
	if (!err)
		err = ucm_post_req(id, req, &primary, &alternate, &data);
	if (!err)
		id->service_mask = UCM_EXACT_MASK;

	ucm_path_put(&alternate);
	ucm_path_put(&primary);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_rep(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_rep *rep = &cmd->rep;
	struct ucm_bytes data;
	struct ib_cm_rep_param param = {
		.qp_num = rep->qpn,
		.starting_psn = rep->psn & UCM_PSN_MASK,
		.private_data = &data,
		.private_data_len = rep->len,
		.responder_resources = rep->responder_resources,
		.initiator_depth = rep->initiator_depth,
		.failover_accepted = rep->failover_accepted & 0x3,
		.flow_control = rep->flow_control & 1,
		.rnr_retry_count = rep->rnr_retry_count & UCM_RETRY_MASK,
		.srq = rep->srq & 1,
	};
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, rep->data, rep->len);
	if (!err && rep->qpn > IB_QPN_MASK)
		err = -EINVAL;

	id = ucm_id_lock(file, rep->id);
	if (IS_ERR(id))
		return PTR_ERR(id);

	/* Even a REP that fails names the id, so its owner can learn why. */
	ucm_events_set_uid(id, rep->uid);
	if (!err)
		err = ib_send_cm_rep_for_user(id->cm_id, &param, ucm_file_claimant(file));
	return ucm_id_unlock_answered(id, err);
}

static int ucm_send_data(struct ucm_file *file,
			 const struct ib_ucm_private_data *cmd,
			 int (*send)(struct ib_cm_id *, const void *, u8))
{
	struct ucm_bytes data;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, cmd->data, cmd->len);
	if (err)
		return err;

	id = ucm_id_lock(file, cmd->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = send(id->cm_id, &data, cmd->len);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_rtu(struct ucm_file *file, const union ucm_cmd *cmd)
{
	return ucm_send_data(file, &cmd->private_data, ib_send_cm_rtu);
}

int ucm_send_dreq(struct ucm_file *file, const union ucm_cmd *cmd)
{
	return ucm_send_data(file, &cmd->private_data, ib_send_cm_dreq);
}

int ucm_send_drep(struct ucm_file *file, const union ucm_cmd *cmd)
{
	return ucm_send_data(file, &cmd->private_data, ib_send_cm_drep);
}

/*
 * Until a REP has come we do not know the peer's id, and the peer can find the request only
 * by a REJ 4 (timeout) with our GUID. Any other would leave it there, with a QPN that the
 * user chose. And with another GUID, a REJ 4 would end the connection of another host.
 */
static int ucm_post_rej(struct ucm_id *id, const struct ib_ucm_info *rej, void *ari,
			const void *data)
{
	enum ib_cm_state state = READ_ONCE(id->cm_id->state);
	__be64 guid = id->file->device->guid;
	u16 reason = rej->status;

	if (rej->info_len > IB_CM_REJ_ARI_LENGTH)
		return -EINVAL;
	if (reason == IB_CM_REJ_TIMEOUT || state == IB_CM_REQ_SENT || state == IB_CM_MRA_REQ_RCVD)
		return ib_send_cm_rej(id->cm_id, IB_CM_REJ_TIMEOUT, &guid, sizeof(guid), data,
				      rej->data_len);
	return ib_send_cm_rej(id->cm_id, reason, ari, rej->info_len, data, rej->data_len);
}

int ucm_send_rej(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_info *rej = &cmd->info;
	struct ucm_bytes data, ari;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, rej->data, rej->data_len) ?:
	      ucm_copy_bytes(&ari, rej->info, rej->info_len);
	if (err)
		return err;

	id = ucm_id_lock(file, rej->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	return ucm_id_unlock_answered(id, ucm_post_rej(id, rej, &ari, &data));
}

int ucm_send_mra(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_mra *mra = &cmd->mra;
	struct ucm_bytes data;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, mra->data, mra->len);
	if (err)
		return err;

	id = ucm_id_lock(file, mra->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	if ((mra->timeout & ~IB_CM_MRA_FLAG_DELAY) > UCM_MAX_TIMEOUT)
		err = -EINVAL;
	else
		err = ib_send_cm_mra(id->cm_id, mra->timeout, &data, mra->len);
	err = ucm_id_explain(id, err);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_lap(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_lap *lap = &cmd->lap;
	struct ib_user_path_rec user_path;
	struct ucm_path path = {};
	struct ucm_bytes data;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, lap->data, lap->len) ?:
	      ucm_copy_path(&user_path, lap->path);
	if (err)
		return err;

	id = ucm_id_lock_to_start(file, lap->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ucm_path_get_announced(file, &user_path, &path) ?:
	      ib_send_cm_lap(id->cm_id, &path.rec, &data, lap->len);
	ucm_path_put(&path);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_apr(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_info *apr = &cmd->info;
	struct ucm_bytes data, info;
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, apr->data, apr->data_len) ?:
	      ucm_copy_bytes(&info, apr->info, apr->info_len);
	if (err)
		return err;

	/* An APR lets the peer send its next LAP. */
	id = ucm_id_lock_to_start(file, apr->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ib_send_cm_apr(id->cm_id, (u8)apr->status, &info, apr->info_len,
			     &data, apr->data_len);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_sidr_req(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_sidr_req *req = &cmd->sidr_req;
	struct ib_user_path_rec user_path;
	struct ucm_path path = {};
	struct ucm_bytes data;
	struct ib_cm_sidr_req_param param = {
		.path = &path.rec,
		.service_id = req->sid,
		.timeout_ms = req->timeout,
		.private_data = &data,
		.private_data_len = req->len,
		.max_cm_retries = req->max_cm_retries,
	};
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, req->data, req->len) ?:
	      ucm_copy_path(&user_path, req->path);
	if (err)
		return err;

	id = ucm_id_lock_to_start(file, req->id);
	if (IS_ERR(id))
		return PTR_ERR(id);

	if (!req->timeout || req->timeout > INT_MAX)
		err = -EINVAL;
	else
		err = ucm_service_may_request(req->sid) ?: ucm_admit_request(file) ?:
		      ucm_path_get(file, &user_path, &path);
	if (!err) {
		param.sgid_attr = path.sgid_attr;
		err = ib_send_cm_sidr_req(id->cm_id, &param);
	}
	if (!err)
		id->service_mask = UCM_EXACT_MASK;

	ucm_path_put(&path);
	ucm_id_unlock(id);
	return err;
}

int ucm_send_sidr_rep(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_sidr_rep *rep = &cmd->sidr_rep;
	struct ucm_bytes data, info;
	struct ib_cm_sidr_rep_param param = {
		.qp_num = rep->qpn,
		.qkey = rep->qkey,
		.status = (u8)rep->status,
		.info = &info,
		.info_length = rep->info_len,
		.private_data = &data,
		.private_data_len = rep->data_len,
	};
	struct ucm_id *id;
	int err;

	err = ucm_copy_bytes(&data, rep->data, rep->data_len) ?:
	      ucm_copy_bytes(&info, rep->info, rep->info_len);
	if (err)
		return err;

	id = ucm_id_lock(file, rep->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (rep->qpn > IB_QPN_MASK)
		err = -EINVAL;
	else
		err = ib_send_cm_sidr_rep(id->cm_id, &param);
	return ucm_id_unlock_answered(id, err);
}
