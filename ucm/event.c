// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The event queue of an open file.
 *
 * The library takes an event's uid for a pointer, and frees an id once it has
 * seen events_reported events. So an event is never delivered without a uid,
 * and is counted exactly when it is delivered.
 */

#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ucm.h"

struct ucm_event {
	struct ucm_id *id;		/* for a request, the new id */
	struct list_head id_node;
	struct list_head queue_node;	/* empty while held back */
	struct ucm_user_event user;
};

static struct ucm_event *ucm_event_alloc(const struct ib_cm_event *cm_event,
					 gfp_t gfp)
{
	struct ucm_event *event = kzalloc(sizeof(*event), gfp);

	if (event) {
		INIT_LIST_HEAD(&event->queue_node);
		ucm_user_event_fill(&event->user, cm_event);
	}
	return event;
}

static void ucm_event_enqueue(struct ucm_event *event)
{
	struct ucm_file *file = event->id->file;

	list_add_tail(&event->queue_node, &file->queue);
	wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

static void ucm_event_add(struct ucm_id *id, struct ucm_event *event)
{
	lockdep_assert_held(&id->file->queue_lock);

	event->id = id;
	list_add_tail(&event->id_node, &id->events);
	id->event_count++;
	if (id->stage != UCM_ID_ANONYMOUS)
		ucm_event_enqueue(event);
}

static void ucm_event_remove(struct ucm_event *event)
{
	lockdep_assert_held(&event->id->file->queue_lock);

	event->id->event_count--;
	list_del(&event->id_node);
	list_del(&event->queue_node);
	kfree(event);
}

static void ucm_events_remove(struct ucm_id *id)
{
	struct ucm_event *event, *next;

	list_for_each_entry_safe(event, next, &id->events, id_node)
		ucm_event_remove(event);
}

static void ucm_request_leave_listener(struct ucm_id *id)
{
	id->listener->request_count--;
	id->listener = NULL;
}

static void ucm_request_abandon(struct ucm_id *id)
{
	ucm_events_remove(id);
	ucm_request_leave_listener(id);
	WRITE_ONCE(id->stage, UCM_ID_ABANDONED);
	list_move_tail(&id->node, &id->file->abandoned);
}

static bool ucm_listener_has_room(struct ucm_id *listener)
{
	if (listener->backlog && listener->request_count >= listener->backlog)
		return false;
	return !ucm_limit_hit(listener->file->device, UCM_MAX_BACKLOG, listener->request_count) &&
	       !ucm_requests_are_full(listener->file, UCM_REQUEST_RECEIVED);
}

/* -ENOMEM has the CM hold a REQ and offer it again, and refuse a SIDR_REQ. */
static int ucm_queue_request(struct ucm_id *listener, struct ib_cm_id *cm_id,
			     const struct ib_cm_event *cm_event)
{
	/* A peer's flood must not call the OOM killer on the listener. */
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN;
	struct ucm_event *event;
	struct ucm_file *file;
	struct ucm_id *id;

	id = ucm_id_alloc(listener->origin, gfp);
	if (IS_ERR(id))
		return -ENOMEM;
	id->cm_id = cm_id;
	id->service_mask = UCM_EXACT_MASK;
	id->unanswered = true;

	event = ucm_event_alloc(cm_event, gfp);
	if (!event)
		goto free_id;

	file = ucm_id_lock_queue(listener);
	if (!ucm_listener_has_room(listener) || ucm_id_place(id, file)) {
		spin_unlock(&file->queue_lock);
		goto free_event;
	}
	cm_id->context = id;
	WRITE_ONCE(id->stage, UCM_ID_UNFETCHED);
	id->listener = listener;
	list_add_tail(&id->node, &listener->requests);
	listener->request_count++;
	ucm_requests_recount(id, READ_ONCE(cm_id->state));
	ucm_event_add(id, event);
	spin_unlock(&file->queue_lock);
	return 0;

free_event:
	kfree(event);
free_id:
	ucm_id_free(id);
	return -ENOMEM;
}

static void ucm_queue_event(struct ucm_id *id, struct ib_cm_id *cm_id,
			    const struct ib_cm_event *cm_event)
{
	struct ucm_event *event;
	struct ucm_file *file;

	/* Nothing would repeat a lost event, and its owner would wait for ever. */
	event = ucm_event_alloc(cm_event, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);

	file = ucm_id_lock_queue(id);
	ucm_requests_recount(id, READ_ONCE(cm_id->state));
	if (id->stage == UCM_ID_UNFETCHED) {
		/* Only the end of an unanswered request can follow it. */
		ucm_request_abandon(id);
		schedule_work(&file->reaper);
	}
	if (id->stage == UCM_ID_ABANDONED)
		kfree(event);
	else
		ucm_event_add(id, event);
	spin_unlock(&file->queue_lock);
}

/*
 * A listen covers the whole adapter. To addresses in other network namespaces
 * it must look as if nobody listened.
 */
static int ucm_handle_request(struct ucm_id *listener, struct ib_cm_id *cm_id,
			      const struct ib_cm_event *event)
{
	struct ib_cm_sidr_rep_param nobody = { .status = IB_SIDR_UNSUPPORTED };
	bool is_sidr = event->event == IB_CM_SIDR_REQ_RECEIVED;

	if (ucm_gid_is_visible(listener->origin,
			       is_sidr ? event->param.sidr_req_rcvd.sgid_attr :
					 event->param.req_rcvd.ppath_sgid_attr))
		return ucm_queue_request(listener, cm_id, event);

	if (is_sidr)
		ib_send_cm_sidr_rep(cm_id, &nobody);
	else
		ib_send_cm_rej(cm_id, IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0,
			       NULL, 0);
	return -EINVAL;
}

static bool ucm_event_brings_new_id(const struct ib_cm_event *event)
{
	/* A peer-to-peer REQ arrives on the id that sent its counterpart. */
	if (event->event == IB_CM_REQ_RECEIVED)
		return event->param.req_rcvd.listen_id;
	return event->event == IB_CM_SIDR_REQ_RECEIVED;
}

int ucm_event_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct ucm_id *id = cm_id->context;
	struct mem_cgroup *old_memcg = set_active_memcg(id->origin->memcg);
	int err = 0;

	if (ucm_event_brings_new_id(event))
		err = ucm_handle_request(id, cm_id, event);
	else
		ucm_queue_event(id, cm_id, event);

	set_active_memcg(old_memcg);
	return err;
}

/*
 * May the owner start something that leads to more events on this id? A peer can
 * cause only a few before the owner must act again, so refusing the owner bounds
 * the queue without losing an event.
 */
int ucm_events_admit(struct ucm_id *id)
{
	int err = 0;

	spin_lock(&id->file->queue_lock);
	if (id->stage == UCM_ID_ANONYMOUS)
		err = -EINVAL;
	else if (ucm_limit_hit(id->file->device, UCM_MAX_ID_EVENTS, id->event_count))
		err = -ENOBUFS;
	else if (READ_ONCE(id->cm_id->state) == IB_CM_IDLE)
		id->unanswered = false;
	spin_unlock(&id->file->queue_lock);
	return err;
}

void ucm_events_set_uid(struct ucm_id *id, u64 uid)
{
	struct ucm_event *event;

	spin_lock(&id->file->queue_lock);
	id->uid = uid;
	if (id->stage == UCM_ID_ANONYMOUS) {
		WRITE_ONCE(id->stage, UCM_ID_OPEN);
		list_for_each_entry(event, &id->events, id_node)
			ucm_event_enqueue(event);
	}
	spin_unlock(&id->file->queue_lock);
}

/* Under both files' queue_locks. The id's queued events go behind those of @to. */
void ucm_events_move(struct ucm_id *id, struct ucm_file *to)
{
	struct ucm_event *event;

	lockdep_assert_held(&id->file->queue_lock);
	lockdep_assert_held(&to->queue_lock);

	WRITE_ONCE(id->file, to);
	list_for_each_entry(event, &id->events, id_node) {
		if (list_empty(&event->queue_node))
			continue;
		list_del(&event->queue_node);
		ucm_event_enqueue(event);
	}
}

/* Drops the id's events, and abandons the requests that wait on it. */
void ucm_events_discard(struct ucm_id *id)
{
	struct ucm_id *request, *next;

	spin_lock(&id->file->queue_lock);
	ucm_events_remove(id);
	list_for_each_entry_safe(request, next, &id->requests, node)
		ucm_request_abandon(request);
	spin_unlock(&id->file->queue_lock);
}

/* A piece of user memory that EVENT has to write. */
struct ucm_span {
	void __user *start;
	size_t len;
};

static bool ucm_store_nofault(u64 to, const void *from, size_t len,
			      struct ucm_span *missed)
{
	missed->start = u64_to_user_ptr(to);
	missed->len = len;
	return !len || !copy_to_user_nofault(missed->start, from, len);
}

/* Delivers the oldest event or changes nothing. -EFAULT sets @missed. */
static int ucm_event_deliver(struct ucm_file *file,
			     const struct ib_ucm_event_get *get, size_t resp_size,
			     struct ucm_span *missed)
	__must_hold(&file->queue_lock)
{
	struct ucm_id *id, *account;
	struct ucm_user_event *user;
	struct ucm_event *event;

	lockdep_assert_held(&file->queue_lock);
	if (!file->ibdev)
		return -ENODEV;
	if (list_empty(&file->queue))
		return -EAGAIN;

	event = list_first_entry(&file->queue, struct ucm_event, queue_node);
	user = &event->user;
	if (get->data_len < user->data_len ||
	    get->info_len < user->resp.info_len)
		return -ENOMEM;

	id = event->id;
	account = id->listener ?: id;
	user->resp.event.id = id->handle;
	user->resp.event.uid = account->uid;
	if (!ucm_store_nofault(get->data, user->payload, user->data_len,
			       missed) ||
	    !ucm_store_nofault(get->info, user->payload + user->data_len,
			       user->resp.info_len, missed) ||
	    !ucm_store_nofault(get->response, &user->resp, resp_size, missed))
		return -EFAULT;

	account->events_reported++;
	ucm_event_remove(event);
	if (id->listener) {
		ucm_request_leave_listener(id);
		ucm_id_publish(id, UCM_ID_ANONYMOUS);
	}
	return 0;
}

static __poll_t ucm_readiness(struct ucm_file *file)
{
	__poll_t ready = 0;

	spin_lock(&file->queue_lock);
	if (!file->ibdev)
		ready = EPOLLIN | EPOLLRDNORM | EPOLLERR | EPOLLHUP;
	else if (!list_empty(&file->queue))
		ready = EPOLLIN | EPOLLRDNORM;
	spin_unlock(&file->queue_lock);
	return ready;
}

/* Returns -EAGAIN if there is no event. */
static int ucm_event_fetch(struct ucm_file *file, const struct ib_ucm_event_get *get,
			   size_t resp_size)
{
	struct ucm_span missed;
	int err;

	for (;;) {
		spin_lock(&file->queue_lock);
		err = ucm_event_deliver(file, get, resp_size, &missed);
		spin_unlock(&file->queue_lock);
		if (err != -EFAULT)
			return err;

		/* The page may only be absent: fault it in, unlocked. */
		if (clear_user(missed.start, missed.len) || fatal_signal_pending(current))
			return -EFAULT;
		cond_resched();
	}
}

static int ucm_event_await(struct ucm_file *file)
{
	if (file->filp->f_flags & O_NONBLOCK)
		return ucm_readiness(file) ? 0 : -EAGAIN;
	return wait_event_interruptible(file->wait, ucm_readiness(file));
}

int ucm_event_get(struct ucm_file *file, const union ucm_cmd *cmd)
{
	int err;

	do {
		err = ucm_event_await(file);
		if (err)
			break;
		err = ucm_event_fetch(file, &cmd->event_get, sizeof(struct ib_ucm_event_resp));
	} while (err == -EAGAIN);
	return err;
}

/*
 * EVENT in two halves. A thread can be cancelled as its write returns, and so must
 * sleep in one that takes nothing.
 */
int ucm_event_take(struct ucm_file *file, const union ucm_cmd *cmd)
{
	return ucm_event_fetch(file, &cmd->event_get, sizeof(struct ib_ucm_take_event_resp));
}

int ucm_event_wait(struct ucm_file *file, const union ucm_cmd *cmd)
{
	int err = cmd->flags.flags ? -EINVAL : ucm_event_await(file);

	return READ_ONCE(file->ibdev) ? err : -ENODEV;
}

__poll_t ucm_poll(struct file *filp, struct poll_table_struct *wait)
{
	struct ucm_file *file = filp->private_data;

	poll_wait(filp, &file->wait, wait);
	return ucm_readiness(file);
}
