// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The clock, the work queues and chance. The linker prefers these to the kernel's
 * functions of the same names, for this module alone.
 */
#include <linux/module.h>
#include <linux/prandom.h>

#include "fake.h"
#include "base/clock.h"

/* Close to the wrap, so that the tests cross it. */
static u32 fake_now = -600000U;
static HLIST_HEAD(fake_timers);
static LIST_HEAD(fake_work);

/* Nothing is slow here. */
const u32 patience_ms;

u32 now_ms(void)
{
	return fake_now;
}

u32 cm_now(void)
{
	return fake_now;
}

void cm_timer_stop(struct timer_list *timer)
{
	hlist_del_init(&timer->entry);
}

void cm_timer_shutdown(struct timer_list *timer)
{
	cm_timer_stop(timer);
}

void cm_timer_arm(struct timer_list *timer, u32 delay_ms)
{
	cm_timer_stop(timer);
	timer->expires = fake_now + delay_ms;
	hlist_add_head(&timer->entry, &fake_timers);
}

void cm_timer_reduce(struct timer_list *timer, u32 delay_ms)
{
	if (!timer_pending(timer) || (s32)(fake_now + delay_ms - timer->expires) < 0)
		cm_timer_arm(timer, delay_ms);
}

bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work)
{
	/* The inline half of rhashtable; the other half uses the real queue. */
	if (!within_module((unsigned long)work->func, THIS_MODULE))
		return queue_work_node(NUMA_NO_NODE, system_unbound_wq, work);
	if (!list_empty(&work->entry))
		return false;
	list_add_tail(&work->entry, &fake_work);
	return true;
}

static void fake_run(struct work_struct *work)
{
	list_del_init(&work->entry);
	work->func(work);
}

void delayed_work_timer_fn(struct timer_list *timer)
{
	queue_work(NULL, &container_of(timer, struct delayed_work, timer)->work);
}

static bool fake_is_pending(struct delayed_work *work)
{
	return !hlist_unhashed(&work->timer.entry) || !list_empty(&work->work.entry);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *queue,
			 struct delayed_work *work, unsigned long delay)
{
	bool pending = fake_is_pending(work);

	cm_timer_stop(&work->timer);
	list_del_init(&work->work.entry);
	if (delay)
		cm_timer_arm(&work->timer, jiffies_to_msecs(delay));
	else
		queue_work(queue, &work->work);
	return pending;
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *queue,
			   struct delayed_work *work, unsigned long delay)
{
	return !fake_is_pending(work) && !mod_delayed_work_on(cpu, queue, work, delay);
}

bool flush_work(struct work_struct *work)
{
	if (list_empty(&work->entry))
		return false;
	fake_run(work);
	return true;
}

/* A device's removal calls this just before it waits for its peers' workers. */
bool cancel_delayed_work_sync(struct delayed_work *work)
{
	kit_settle();
	cm_timer_stop(&work->timer);
	return false;
}

/* Ids and jitter are the same in every run, so that a seed repeats a failure. */
void get_random_bytes(void *bytes, size_t length)
{
	static struct rnd_state dice = { 0x1111, 0x2222, 0x3333, 0x4444 };

	prandom_bytes_state(&dice, bytes, length);
}

u8 get_random_u8(void)
{
	u8 value;

	get_random_bytes(&value, sizeof(value));
	return value;
}

/* Every reader is on the test's own thread. */
void synchronize_rcu(void)
{
}

void kit_settle(void)
{
	do {
		while (!list_empty(&fake_work))
			fake_run(list_first_entry(&fake_work, struct work_struct, entry));
	} while (fake_send_one());
}

/* Moves the clock to the next timer, and runs that. */
bool kit_wait(u32 until_ms)
{
	struct timer_list *timer, *first = NULL;
	u32 wait = until_ms - fake_now;

	hlist_for_each_entry(timer, &fake_timers, entry) {
		if ((u32)timer->expires - fake_now <= wait) {
			wait = (u32)timer->expires - fake_now;
			first = timer;
		}
	}
	fake_now += wait;
	if (!first)
		return false;

	cm_timer_stop(first);
	/* As in a real timer, nothing may sleep. */
	local_bh_disable();
	first->function(first);
	local_bh_enable();
	cond_resched();
	return true;
}
