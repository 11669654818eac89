/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The CM's two work queues. */
#ifndef CM_WORK_H
#define CM_WORK_H

#include <linux/wait_bit.h>
#include <linux/workqueue.h>

/* Runs consumers' handlers, which may block for any length of time. */
extern struct workqueue_struct *cm_handler_queue;
/* Runs our own work, so that no blocked handler can hold up a packet. */
extern struct workqueue_struct *cm_service_queue;

int cm_work_start(void);
void cm_work_stop(void);

/* Wakes a wait_var_event() on @var, after its condition was made true. */
static inline void cm_wake_waiter(void *var)
{
	/* An unlock does not order that change before the look at the queue. */
	smp_mb();
	wake_up_var(var);
}

#endif /* CM_WORK_H */
