// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An id's cm_id: made, destroyed, and taken away with its adapter. */

#include "ucm.h"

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
	ucm_requests_recount(id, IB_CM_IDLE);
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

/* Parts the file from its adapter. Removal, SHUTDOWN and close come here. */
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
	/* Their listener may have moved to another file. */
	ucm_reap(file);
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
