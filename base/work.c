// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CM's two work queues. */
#include "work.h"

/*
 * Storage reconnects during reclaim, so each queue needs a rescuer. Unbound queues
 * share their threads with ib_mad's completions, which saves a context switch for
 * each event.
 */
#define CM_QUEUE_FLAGS (WQ_UNBOUND | WQ_MEM_RECLAIM)

struct workqueue_struct *cm_handler_queue;
struct workqueue_struct *cm_service_queue;

int cm_work_start(void)
{
	/*
	 * Handlers were written for a queue with no rescuer, and flush ordinary work.
	 * The legacy flag is how a queue has one without forbidding that.
	 */
	cm_handler_queue = alloc_workqueue("ib_cm", CM_QUEUE_FLAGS | __WQ_LEGACY, WQ_MAX_ACTIVE);
	if (!cm_handler_queue)
		return -ENOMEM;
	cm_service_queue = alloc_workqueue("ib_cm_service", CM_QUEUE_FLAGS, 0);
	if (!cm_service_queue) {
		destroy_workqueue(cm_handler_queue);
		return -ENOMEM;
	}
	return 0;
}

void cm_work_stop(void)
{
	destroy_workqueue(cm_handler_queue);
	destroy_workqueue(cm_service_queue);
}
