// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handles, and the life of an id. */

#include <linux/slab.h>
#include <linux/xarray.h>

#include "ucm.h"

/* One space for all files: the ABI tells another's handle from an unused one. */
static DEFINE_XARRAY_FLAGS(ucm_handles, XA_FLAGS_ALLOC);

struct ucm_id *ucm_id_alloc(struct ucm_file *file, gfp_t gfp)
{
	struct ucm_id *id;
	int err = -EDQUOT;

	if (ucm_limit_hit(file->device, UCM_MAX_IDS, atomic_fetch_inc(&file->id_count)))
		goto uncount;

	err = -ENOMEM;
	id = kzalloc(sizeof(*id), gfp);
	if (!id)
		goto uncount;

	id->file = file;
	INIT_LIST_HEAD(&id->node);
	INIT_LIST_HEAD(&id->events);
	INIT_LIST_HEAD(&id->requests);
	if (!xa_alloc(&ucm_handles, &id->handle, id, xa_limit_31b, gfp))
		return id;

	kfree(id);
uncount:
	atomic_dec(&file->id_count);
	return ERR_PTR(err);
}

/* The id must have no cm_id of its own and no events, and be on no list. */
void ucm_id_free(struct ucm_id *id)
{
	xa_erase(&ucm_handles, id->handle);
	atomic_dec(&id->file->id_count);
	kfree_rcu(id, rcu);
}

void ucm_id_publish(struct ucm_id *id, enum ucm_id_stage stage)
{
	lockdep_assert_held(&id->file->queue_lock);

	list_move_tail(&id->node, &id->file->ids);
	/* Pairs with ucm_id_find(), which does not take queue_lock. */
	smp_store_release(&id->stage, stage);
}

/* Gives a NEW id its cm_id and lets commands see it. */
int ucm_id_open(struct ucm_id *id, u64 uid)
{
	struct ucm_file *file = id->file;
	struct ib_cm_id *cm_id = ERR_PTR(-ENODEV);

	mutex_lock(&file->cmd_lock);
	if (file->ibdev)
		cm_id = ib_create_cm_id(file->ibdev, ucm_event_handler, id);
	if (!IS_ERR(cm_id)) {
		id->cm_id = cm_id;
		spin_lock(&file->queue_lock);
		id->uid = uid;
		ucm_id_publish(id, UCM_ID_OPEN);
		spin_unlock(&file->queue_lock);
	}
	mutex_unlock(&file->cmd_lock);
	return PTR_ERR_OR_ZERO(cm_id);
}

static struct ucm_id *ucm_id_find(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	lockdep_assert_held(&file->cmd_lock);

	rcu_read_lock();
	id = xa_load(&ucm_handles, handle);
	/* Pairs with ucm_id_publish(). */
	if (!id || smp_load_acquire(&id->stage) < UCM_ID_ANONYMOUS)
		id = ERR_PTR(-ENOENT);
	else if (id->file != file)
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
	mutex_unlock(&id->file->cmd_lock);
}

/* Destroying the cm_id refuses the request, if the peer still waits. */
static void ucm_reap(struct ucm_file *file)
{
	struct ucm_id *id, *next;
	LIST_HEAD(abandoned);

	lockdep_assert_held(&file->cmd_lock);

	spin_lock(&file->queue_lock);
	list_splice_init(&file->abandoned, &abandoned);
	spin_unlock(&file->queue_lock);

	list_for_each_entry_safe(id, next, &abandoned, node) {
		ib_destroy_cm_id(id->cm_id);
		ucm_id_free(id);
		cond_resched();
	}
}

static void ucm_reaper(struct work_struct *work)
{
	struct ucm_file *file = container_of(work, struct ucm_file, reaper);

	mutex_lock(&file->cmd_lock);
	ucm_reap(file);
	mutex_unlock(&file->cmd_lock);
}

/* Leaves only the handle and events_reported, which is then final. */
static void ucm_id_shut(struct ucm_id *id)
{
	if (!id->cm_id)
		return;

	/* After this no handler can add an event or a request to the id. */
	ib_destroy_cm_id(id->cm_id);
	id->cm_id = NULL;
	ucm_service_release(id);
	ucm_events_discard(id);
	ucm_reap(id->file);
}

/*
 * This works on a shut file too: a library cannot free its own object until
 * it knows how many events name it.
 */
int ucm_id_destroy(struct ucm_file *file, u32 handle, u32 *events_reported)
{
	struct ucm_id *id;

	mutex_lock(&file->cmd_lock);
	id = ucm_id_find(file, handle);
	if (!IS_ERR(id)) {
		ucm_id_shut(id);
		spin_lock(&file->queue_lock);
		*events_reported = id->events_reported;
		list_del(&id->node);
		spin_unlock(&file->queue_lock);
		ucm_id_free(id);
	}
	mutex_unlock(&file->cmd_lock);
	return PTR_ERR_OR_ZERO(id);
}

void ucm_ids_init(struct ucm_file *file)
{
	INIT_LIST_HEAD(&file->ids);
	INIT_LIST_HEAD(&file->abandoned);
	INIT_WORK(&file->reaper, ucm_reaper);
}

/* Parts the file from its adapter. Both removal and close come here. */
void ucm_ids_shut(struct ucm_file *file)
{
	struct ucm_id *id;

	mutex_lock(&file->cmd_lock);

	/* EVENT now fails, so nothing joins the list while we walk it. */
	spin_lock(&file->queue_lock);
	WRITE_ONCE(file->ibdev, NULL);
	spin_unlock(&file->queue_lock);
	wake_up_interruptible_all(&file->wait);

	list_for_each_entry(id, &file->ids, node) {
		ucm_id_shut(id);
		cond_resched();
	}
	mutex_unlock(&file->cmd_lock);
}

/* The file must be shut, and closed. */
void ucm_ids_free(struct ucm_file *file)
{
	struct ucm_id *id, *next;

	cancel_work_sync(&file->reaper);
	list_for_each_entry_safe(id, next, &file->ids, node) {
		ucm_id_free(id);
		cond_resched();
	}
}
