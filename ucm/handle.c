// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An id's memory, and the handle by which commands find it. */

#include <linux/slab.h>
#include <linux/xarray.h>

#include "ucm.h"

/* One space for all files: the ABI tells another's handle from an unused one. */
static DEFINE_XARRAY_FLAGS(ucm_handles, XA_FLAGS_ALLOC);

/* The id is in no file until ucm_id_place(). */
struct ucm_id *ucm_id_alloc(struct ucm_file *origin, gfp_t gfp)
{
	struct ucm_user *user = origin->user;
	struct ucm_id *id;
	int err = -EDQUOT;

	if (user && ucm_limit_hit(origin->device, UCM_MAX_USER_IDS, atomic_fetch_inc(&user->ids)))
		goto uncount;

	err = -ENOMEM;
	id = kzalloc(sizeof(*id), gfp);
	if (!id)
		goto uncount;

	id->origin = origin;
	INIT_LIST_HEAD(&id->node);
	INIT_LIST_HEAD(&id->events);
	INIT_LIST_HEAD(&id->requests);
	if (!xa_alloc(&ucm_handles, &id->handle, id, xa_limit_31b, gfp)) {
		refcount_inc(&origin->refs);
		return id;
	}

	kfree(id);
uncount:
	if (user)
		atomic_dec(&user->ids);
	return ERR_PTR(err);
}

int ucm_id_place(struct ucm_id *id, struct ucm_file *file)
{
	if (ucm_limit_hit(file->device, UCM_MAX_IDS, atomic_fetch_inc(&file->id_count))) {
		atomic_dec(&file->id_count);
		return -EDQUOT;
	}
	WRITE_ONCE(id->file, file);
	return 0;
}

/* The id must have no cm_id of its own and no events, and be on no list. */
void ucm_id_free(struct ucm_id *id)
{
	xa_erase(&ucm_handles, id->handle);
	if (id->file)
		atomic_dec(&id->file->id_count);
	if (id->origin->user)
		atomic_dec(&id->origin->user->ids);
	ucm_requests_recount(id, IB_CM_IDLE);
	ucm_file_put(id->origin);
	kfree_rcu(id, rcu);
}

void ucm_id_publish(struct ucm_id *id, enum ucm_id_stage stage)
{
	lockdep_assert_held(&id->file->queue_lock);

	list_move_tail(&id->node, &id->file->ids);
	/* Pairs with ucm_id_find(), which does not take queue_lock. */
	smp_store_release(&id->stage, stage);
}

struct ucm_id *ucm_id_find(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	lockdep_assert_held(&file->cmd_lock);

	rcu_read_lock();
	id = xa_load(&ucm_handles, handle);
	/* Pairs with ucm_id_publish(). */
	if (!id || smp_load_acquire(&id->stage) < UCM_ID_ANONYMOUS)
		id = ERR_PTR(-ENOENT);
	else if (READ_ONCE(id->file) != file)
		id = ERR_PTR(-EINVAL);
	rcu_read_unlock();
	return id;
}

/* On success the id and its cm_id are the caller's until ucm_id_unlock(). */
struct ucm_id *ucm_id_lock(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	mutex_lock(&file->cmd_lock);
	id = file->ibdev ? ucm_id_find(file, handle) : ERR_PTR(-ENODEV);
	if (IS_ERR(id))
		mutex_unlock(&file->cmd_lock);
	return id;
}

void ucm_id_unlock(struct ucm_id *id)
{
	struct ucm_file *file = id->file;

	spin_lock(&file->queue_lock);
	ucm_requests_recount(id, READ_ONCE(id->cm_id->state));
	spin_unlock(&file->queue_lock);
	mutex_unlock(&file->cmd_lock);
}

/* For a CM handler, under which the id may move and its last file be closed. */
struct ucm_file *ucm_id_lock_queue(struct ucm_id *id)
	__acquires(&id->file->queue_lock)
{
	struct ucm_file *file;

	rcu_read_lock();
	for (;;) {
		file = READ_ONCE(id->file);
		spin_lock(&file->queue_lock);
		if (file == READ_ONCE(id->file))
			break;
		spin_unlock(&file->queue_lock);
	}
	rcu_read_unlock();
	return file;
}

/* To the CM, a request whose sender has left is only an id in the wrong state. */
int ucm_id_explain(const struct ucm_id *id, int err)
{
	enum ib_cm_state state = READ_ONCE(id->cm_id->state);

	if (err == -EINVAL && id->unanswered && (state == IB_CM_IDLE || state == IB_CM_TIMEWAIT))
		return -ECONNRESET;
	return err;
}
