// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Moves an id from one open file to another. */

#include <linux/file.h>
#include <linux/fs.h>
#include <net/net_namespace.h>
#include <rdma/ib.h>

#include "ucm.h"

/* A listener takes its unfetched requests along. */
static int ucm_move(struct ucm_id *id, struct ucm_file *to)
{
	unsigned int count = 1 + id->request_count;
	struct ucm_file *from = id->file;
	struct ucm_id *request;

	if (ucm_limit_hit(to->device, UCM_MAX_IDS, atomic_add_return(count, &to->id_count) - 1)) {
		atomic_sub(count, &to->id_count);
		return -EDQUOT;
	}
	atomic_sub(count, &from->id_count);

	list_move_tail(&id->node, &to->ids);
	ucm_events_move(id, to);
	list_for_each_entry(request, &id->requests, node)
		ucm_events_move(request, to);
	return 0;
}

static int ucm_migrate(struct ucm_file *from, struct ucm_file *to, u32 handle)
{
	struct ucm_file *first = min(from, to), *second = max(from, to);
	struct ucm_id *id;
	int err;

	mutex_lock(&first->cmd_lock);
	if (from != to)
		mutex_lock_nested(&second->cmd_lock, SINGLE_DEPTH_NESTING);

	id = from->ibdev && to->ibdev ? ucm_id_find(from, handle) : ERR_PTR(-ENODEV);
	err = PTR_ERR_OR_ZERO(id);
	if (!err && from != to) {
		spin_lock(&first->queue_lock);
		spin_lock_nested(&second->queue_lock, SINGLE_DEPTH_NESTING);
		err = ucm_move(id, to);
		spin_unlock(&second->queue_lock);
		spin_unlock(&first->queue_lock);
	}

	if (from != to)
		mutex_unlock(&second->cmd_lock);
	mutex_unlock(&first->cmd_lock);
	return err;
}

int ucm_migrate_id(struct ucm_file *file, const union ucm_cmd *cmd)
{
	struct file *filp = fget(cmd->migrate_id.fd);
	struct ucm_file *from;
	int err;

	if (!filp)
		return -EBADF;
	from = filp->private_data;
	if (filp->f_op != file->filp->f_op || !(filp->f_mode & FMODE_WRITE))
		err = -EBADF;
	else if (!ib_safe_file_access(filp))
		err = -EACCES;
	else if (from->device != file->device || !net_eq(from->net, file->net))
		err = -EXDEV;
	else
		err = ucm_migrate(from, file, cmd->migrate_id.id);
	fput(filp);
	return err;
}
