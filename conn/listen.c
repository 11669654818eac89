// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, and finding the one that wants a request. */
#include "held.h"
#include "step.h"

#define cm_listener_of(p) container_of(p, struct cm_listener, pattern)

static int cm_listen_make_pattern(struct cm_match_key *key,
				  struct cm_match_key *mask, __be64 service_id,
				  __be64 service_mask,
				  const struct ib_cm_private_data_compare *compare)
{
	static atomic64_t assigned;

	if (!service_mask)
		service_mask = cpu_to_be64(U64_MAX);
	service_id &= service_mask;

	if (service_id == IB_CM_ASSIGN_SERVICE_ID) {
		service_id |= cpu_to_be64(atomic64_fetch_inc(&assigned));
		service_mask = cpu_to_be64(U64_MAX);
	} else if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID) {
		return -EINVAL;
	}
	cm_match_make_key(key, be64_to_cpu(service_id),
			  compare ? compare->data : NULL);
	cm_match_make_key(mask, be64_to_cpu(service_mask),
			  compare ? compare->mask : NULL);
	return 0;
}

static int cm_listen_start(struct cm_id *id, struct cm_listener *listener,
			   const struct cm_match_key *mask)
	__must_hold(&id->dev->listens.update_lock)
{
	struct cm_step step = { .input = CM_CALL_LISTEN, .listener = listener };
	int ret = -EINVAL;

	lockdep_assert_held(&id->dev->listens.update_lock);
	spin_lock(&id->lock);
	if (cm_step_is_allowed(id, step.input))
		ret = cm_match_insert(&id->dev->listens, &listener->pattern, mask) ?:
		      cm_step(id, &step);
	spin_unlock(&id->lock);
	return ret;
}

static int cm_listen_locked(struct cm_id *id, __be64 service_id,
			    __be64 service_mask,
			    const struct ib_cm_private_data_compare *compare,
			    bool shared)
	__must_hold(&id->dev->listens.update_lock)
{
	struct cm_listener *listener;
	struct cm_match_key mask;
	int ret;

	lockdep_assert_held(&id->dev->listens.update_lock);
	listener = kzalloc(sizeof(*listener), GFP_ATOMIC | __GFP_ACCOUNT);
	if (!listener)
		return -ENOMEM;
	listener->id = id;
	listener->users = 1;
	listener->shared = shared;
	cm_turns_init(&listener->turns, shared ? 1 : CM_LISTENER_SHARE);
	INIT_LIST_HEAD(&listener->lines);

	ret = cm_listen_make_pattern(&listener->pattern.key, &mask, service_id,
				     service_mask, compare) ?:
	      cm_listen_start(id, listener, &mask);
	if (ret)
		kfree(listener);
	return ret;
}

int cm_listen(struct cm_id *id, __be64 service_id, __be64 service_mask,
	      const struct ib_cm_private_data_compare *compare)
{
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&id->dev->listens.update_lock, flags);
	ret = cm_listen_locked(id, service_id, service_mask, compare, false);
	spin_unlock_irqrestore(&id->dev->listens.update_lock, flags);
	return ret;
}

/**
 * cm_listen_shared - join a listener with the same handler, or become one
 * @id: A new id, which the caller destroys unless it is returned.
 * @service_id: The exact service ID.
 *
 * Requests reach it one at a time. Its user, rdma_cm, makes them wait on a mutex
 * in an object that it does not pin, and a second waiter could outlive it.
 *
 * Return: The listener, -EINVAL for any conflict, or -ENOMEM.
 */
struct cm_id *cm_listen_shared(struct cm_id *id, __be64 service_id)
{
	struct cm_match_table *table = &id->dev->listens;
	struct cm_listener *old = NULL;
	struct cm_pattern *pattern;
	int ret = 0;

	spin_lock_irq(&table->update_lock);
	pattern = cm_match_find_exact(table, be64_to_cpu(service_id));
	if (pattern && service_id != IB_CM_ASSIGN_SERVICE_ID)
		old = cm_listener_of(pattern);

	if (old && old->id->public.cm_handler == id->public.cm_handler &&
	    !old->id->public.context) {
		old->users++;
		id = old->id;
	} else {
		ret = cm_listen_locked(id, service_id, 0, NULL, true);
	}
	spin_unlock_irq(&table->update_lock);
	return ret ? ERR_PTR(ret == -EBUSY ? -EINVAL : ret) : id;
}

/* Returns a listener whose id is held, or NULL. @private_data has at least 64 bytes. */
struct cm_listener *cm_listen_find(struct cm_device *dev, u64 service_id,
				   const u8 *private_data)
{
	struct cm_listener *listener = NULL;
	struct cm_pattern *pattern;
	struct cm_match_key key;
	unsigned long flags;

	cm_match_make_key(&key, service_id, private_data);
	read_lock_irqsave(&dev->listens.lookup_lock, flags);
	pattern = cm_match_find(&dev->listens, &key);
	if (pattern) {
		listener = cm_listener_of(pattern);
		cm_id_get(listener->id);
	}
	read_unlock_irqrestore(&dev->listens.lookup_lock, flags);
	return listener;
}

/**
 * cm_listen_stop - drop one user of a listener
 * @id: The listener.
 *
 * The last user waits for the handlers that are running, and only for those: its
 * caller may be a handler that the other requests are queued behind. They are
 * rejected when their turns come, or dropped if they were held.
 *
 * Return: true for the last user.
 */
bool cm_listen_stop(struct cm_id *id)
{
	struct cm_match_table *table = &id->dev->listens;
	struct cm_listener *listener = id->listener;
	bool last;

	spin_lock_irq(&table->update_lock);
	last = !--listener->users;
	if (last)
		cm_match_remove(table, &listener->pattern);
	spin_unlock_irq(&table->update_lock);

	if (last) {
		cm_turns_stop(&listener->turns);
		cm_lines_wake(listener);
	}
	return last;
}
