// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The calls of <rdma/ib_cm_ext.h>. They are apart from cm.c because that file
 * takes its symbol versions from the kernel.
 */
#include <linux/export.h>

#include "exchange/exchange.h"

int ib_cm_listen_match(struct ib_cm_id *cm_id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare)
{
	return cm_listen(to_cm_id(cm_id), service_id, service_mask, compare);
}
EXPORT_SYMBOL(ib_cm_listen_match);

int ib_send_cm_req_peer_to_peer(struct ib_cm_id *cm_id,
				struct ib_cm_req_param *param)
{
	return cm_connect(to_cm_id(cm_id), param, true, INVALID_UID);
}
EXPORT_SYMBOL(ib_send_cm_req_peer_to_peer);

int ib_send_cm_req_for_user(struct ib_cm_id *cm_id, struct ib_cm_req_param *param,
			    bool peer_to_peer, kuid_t user)
{
	return cm_connect(to_cm_id(cm_id), param, peer_to_peer, user);
}
EXPORT_SYMBOL(ib_send_cm_req_for_user);

int ib_send_cm_rep_for_user(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param,
			    kuid_t user)
{
	return cm_accept(to_cm_id(cm_id), param, user);
}
EXPORT_SYMBOL(ib_send_cm_rep_for_user);

int ib_send_cm_lap(struct ib_cm_id *cm_id, struct sa_path_rec *alternate_path,
		   const void *private_data, u8 private_data_len)
{
	struct cm_id *id = to_cm_id(cm_id);
	struct ib_mad msg;
	int ret;

	if (!alternate_path)
		return -EINVAL;
	cm_msg_init(&msg, CM_MSG_LAP);
	ret = CM_SET_BYTES(LAP_PRIVATE_DATA, &msg, private_data, private_data_len) ?:
	      cm_device_enter(id->dev);
	if (ret)
		return ret;

	/* The answer may come, and its handler destroy the id, before we return. */
	cm_id_get(id);
	ret = cm_send_lap(id, alternate_path, &msg);
	cm_device_leave(id->dev);
	cm_id_put(id);
	return ret;
}
EXPORT_SYMBOL(ib_send_cm_lap);

int ib_send_cm_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status,
		   const void *info, u8 info_length, const void *private_data,
		   u8 private_data_len)
{
	struct ib_mad msg;
	struct cm_step step = { .input = CM_CALL_APR, .msg = &msg };

	cm_msg_init(&msg, CM_MSG_APR);
	CM_SET(APR_AP_STATUS, &msg, status);
	CM_SET(APR_ADDITIONAL_INFORMATION_LENGTH, &msg, info ? info_length : 0);
	return CM_SET_BYTES(APR_ADDITIONAL_INFORMATION, &msg, info, info_length) ?:
	       CM_SET_BYTES(APR_PRIVATE_DATA, &msg, private_data, private_data_len) ?:
	       cm_step_call(to_cm_id(cm_id), &step);
}
EXPORT_SYMBOL(ib_send_cm_apr);

void ib_cm_must_be_the_replacement_not_the_kernels_own(void)
{
}
EXPORT_SYMBOL(ib_cm_must_be_the_replacement_not_the_kernels_own);
