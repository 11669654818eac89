// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decodes a write, and runs the commands that send no message. */

#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>
#include <rdma/ib.h>
#include <rdma/ib_marshall.h>

#include "ucm.h"

static_assert(IB_UCM_COMPARE_SIZE == IB_CM_PRIVATE_DATA_COMPARE_SIZE);

static int ucm_respond(u64 address, const void *resp, size_t size)
{
	return copy_to_user(u64_to_user_ptr(address), resp, size) ? -EFAULT : 0;
}

static int ucm_create_id(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ib_ucm_create_id_resp resp;
	struct ucm_id *id;
	int err;

	id = ucm_id_alloc(file, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(id))
		return PTR_ERR(id);

	/* Respond first: once open, the id is any thread's to destroy. */
	resp.id = id->handle;
	err = ucm_id_place(id, file) ?:
	      ucm_respond(cmd->create_id.response, &resp, sizeof(resp));
	if (!err)
		err = ucm_id_open(id, cmd->create_id.uid);
	if (err)
		ucm_id_free(id);
	return err;
}

static int ucm_destroy_id(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ib_ucm_destroy_id_resp resp;
	int err;

	err = ucm_id_destroy(file, cmd->destroy_id.id, &resp.events_reported);
	if (!err)
		err = ucm_respond(cmd->destroy_id.response, &resp,
				  sizeof(resp));
	return READ_ONCE(file->ibdev) ? err : -ENODEV;
}

static int ucm_attr_id(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ucm_id *id = ucm_id_lock(file, cmd->attr_id.id);
	struct ib_ucm_attr_id_resp resp;

	if (IS_ERR(id))
		return PTR_ERR(id);
	resp.service_id = id->cm_id->service_id;
	resp.service_mask = id->service_mask;
	resp.local_id = id->cm_id->local_id;
	resp.remote_id = READ_ONCE(id->cm_id->remote_id);
	ucm_id_unlock(id);

	return ucm_respond(cmd->attr_id.response, &resp, sizeof(resp));
}

static int ucm_init_qp_attr(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ib_qp_attr attr = { .qp_state = cmd->init_qp_attr.qp_state };
	struct ucm_id *id = ucm_id_lock(file, cmd->init_qp_attr.id);
	struct ib_uverbs_qp_attr resp = {};
	int mask, err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ucm_id_explain(id, ib_cm_init_qp_attr(id->cm_id, &attr, &mask));
	if (!err)
		ib_copy_qp_attr_to_user(file->ibdev, &resp, &attr);
	ucm_id_unlock(id);
	if (err)
		return err;

	resp.qp_attr_mask = mask;
	/* Newer kernels add flush rights, which ABI 5 never granted. */
	resp.qp_access_flags &= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ |
				IB_ACCESS_REMOTE_ATOMIC;
	return ucm_respond(cmd->init_qp_attr.response, &resp, sizeof(resp));
}

static int ucm_start_listen(struct ucm_file *file, u32 handle,
			    __be64 service_id, __be64 service_mask,
			    const struct ib_cm_private_data_compare *compare)
{
	struct ucm_id *id = ucm_id_lock(file, handle);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ucm_events_admit(id);
	if (!err)
		err = ucm_service_listen(id, service_id, service_mask, compare);
	ucm_id_unlock(id);
	return err;
}

static int ucm_listen(struct ucm_file *file, const union ucm_cmd *cmd)
{
	static const struct ib_cm_private_data_compare any_data;

	return ucm_start_listen(file, cmd->listen.id, cmd->listen.service_id,
				cmd->listen.service_mask, &any_data);
}

static int ucm_listen_match(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_listen_match *match = &cmd->listen_match;
	struct ib_cm_private_data_compare compare;

	if (match->flags)
		return -EINVAL;

	memcpy(compare.data, match->data, sizeof(compare.data));
	memcpy(compare.mask, match->data_mask, sizeof(compare.mask));
	return ucm_start_listen(file, match->id, match->service_id,
				match->service_mask, &compare);
}

static int ucm_notify(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ucm_id *id = ucm_id_lock(file, cmd->notify.id);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	err = ib_cm_notify(id->cm_id, cmd->notify.event);
	ucm_id_unlock(id);
	return err;
}

static int ucm_set_uid(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ucm_id *id;

	if (cmd->set_uid.flags)
		return -EINVAL;
	id = ucm_id_lock(file, cmd->set_uid.id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	ucm_events_set_uid(id, cmd->set_uid.uid);
	ucm_id_unlock(id);
	return 0;
}

static int ucm_set_backlog(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct ucm_id *id = ucm_id_lock(file, cmd->set_backlog.id);

	if (IS_ERR(id))
		return PTR_ERR(id);
	spin_lock(&file->queue_lock);
	id->backlog = cmd->set_backlog.backlog;
	spin_unlock(&file->queue_lock);
	ucm_id_unlock(id);
	return 0;
}

/* close() cannot do this while another thread sleeps in a write. */
static int ucm_shutdown(struct ucm_file *file, const union ucm_cmd *cmd)
{
	if (cmd->flags.flags)
		return -EINVAL;
	ucm_ids_shut(file);
	return 0;
}

static int ucm_query_extensions(struct ucm_file *file, const union ucm_cmd *cmd)
{
	const struct ib_ucm_query_extensions_resp resp = {
		.extensions = IB_UCM_EXT_LISTEN_MATCH | IB_UCM_EXT_ROCE |
			      IB_UCM_EXT_PEER_TO_PEER | IB_UCM_EXT_TAKE_EVENT |
			      IB_UCM_EXT_SHUTDOWN | IB_UCM_EXT_SET_UID |
			      IB_UCM_EXT_SET_BACKLOG | IB_UCM_EXT_MIGRATE_ID,
	};

	if (!READ_ONCE(file->ibdev))
		return -ENODEV;
	return ucm_respond(cmd->query_extensions.response, &resp, sizeof(resp));
}

struct ucm_command {
	int (*run)(struct ucm_file *file, const union ucm_cmd *cmd);
	u16 in;
	u16 out;
};

#define COMMAND(name, function, body, response_size)			\
	[IB_USER_CM_CMD_##name] = {					\
		function, sizeof_field(union ucm_cmd, body), response_size \
	}

static const struct ucm_command ucm_commands[] = {
	COMMAND(CREATE_ID, ucm_create_id, create_id,
		sizeof(struct ib_ucm_create_id_resp)),
	COMMAND(DESTROY_ID, ucm_destroy_id, destroy_id,
		sizeof(struct ib_ucm_destroy_id_resp)),
	COMMAND(ATTR_ID, ucm_attr_id, attr_id,
		sizeof(struct ib_ucm_attr_id_resp)),
	COMMAND(LISTEN, ucm_listen, listen, 0),
	COMMAND(NOTIFY, ucm_notify, notify, 0),
	COMMAND(SEND_REQ, ucm_send_req, req, 0),
	COMMAND(SEND_REP, ucm_send_rep, rep, 0),
	COMMAND(SEND_RTU, ucm_send_rtu, private_data, 0),
	COMMAND(SEND_DREQ, ucm_send_dreq, private_data, 0),
	COMMAND(SEND_DREP, ucm_send_drep, private_data, 0),
	COMMAND(SEND_REJ, ucm_send_rej, info, 0),
	COMMAND(SEND_MRA, ucm_send_mra, mra, 0),
	COMMAND(SEND_LAP, ucm_send_lap, lap, 0),
	COMMAND(SEND_APR, ucm_send_apr, info, 0),
	COMMAND(SEND_SIDR_REQ, ucm_send_sidr_req, sidr_req, 0),
	COMMAND(SEND_SIDR_REP, ucm_send_sidr_rep, sidr_rep, 0),
	COMMAND(EVENT, ucm_event_get, event_get,
		sizeof(struct ib_ucm_event_resp)),
	COMMAND(INIT_QP_ATTR, ucm_init_qp_attr, init_qp_attr,
		sizeof(struct ib_uverbs_qp_attr)),
	COMMAND(LISTEN_MATCH, ucm_listen_match, listen_match, 0),
	COMMAND(QUERY_EXTENSIONS, ucm_query_extensions, query_extensions,
		sizeof(struct ib_ucm_query_extensions_resp)),
	COMMAND(TAKE_EVENT, ucm_event_take, event_get,
		sizeof(struct ib_ucm_take_event_resp)),
	COMMAND(WAIT_EVENT, ucm_event_wait, flags, 0),
	COMMAND(SHUTDOWN, ucm_shutdown, flags, 0),
	COMMAND(SET_UID, ucm_set_uid, set_uid, 0),
	COMMAND(SET_BACKLOG, ucm_set_backlog, set_backlog, 0),
	COMMAND(MIGRATE_ID, ucm_migrate_id, migrate_id, 0),
};

/* The order of the checks is part of the ABI. */
ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len,
		  loff_t *pos)
{
	const struct ucm_command *command;
	struct ib_ucm_cmd_hdr hdr;
	union ucm_cmd cmd;

	/* Or a setuid program's output could be made to carry commands. */
	if (!ib_safe_file_access(filp))
		return -EACCES;
	if (len < sizeof(hdr))
		return -EINVAL;
	if (copy_from_user(&hdr, buf, sizeof(hdr)))
		return -EFAULT;
	if (hdr.cmd >= ARRAY_SIZE(ucm_commands) || sizeof(hdr) + hdr.in > len)
		return -EINVAL;

	command = &ucm_commands[array_index_nospec(hdr.cmd,
						   ARRAY_SIZE(ucm_commands))];
	if (hdr.out < command->out)
		return -ENOSPC;
	if (hdr.in < command->in)
		return -EINVAL;
	if (copy_from_user(&cmd, buf + sizeof(hdr), command->in))
		return -EFAULT;

	return command->run(filp->private_data, &cmd) ?: (ssize_t)len;
}
