/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What older kernels lack of the core's helpers. */
#ifndef CM_COMPAT_KERNEL_H
#define CM_COMPAT_KERNEL_H

#include <linux/kernel.h>
#include <linux/llist.h>
#include <linux/lockdep.h>
#include <linux/random.h>
#include <linux/rbtree.h>
#include <linux/sched/mm.h>
#include <linux/string.h>
#include <linux/timer.h>

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef unrcu_pointer
#define unrcu_pointer(pointer) ((void __force *)(pointer))
#endif

#ifndef lower_16_bits
#define lower_16_bits(value) ((u16)(value))
#endif

#ifndef memset_after
#define memset_after(object, value, member)					\
	memset((u8 *)(object) + offsetofend(typeof(*(object)), member), value,	\
	       sizeof(*(object)) - offsetofend(typeof(*(object)), member))
#endif

#if !defined(lockdep_assert) && defined(CONFIG_LOCKDEP)
#define lockdep_assert(condition) WARN_ON(debug_locks && !(condition))
#elif !defined(lockdep_assert)
#define lockdep_assert(condition) do { } while (0)
#endif

#if !CM_HAS_GET_RANDOM_U8
#define get_random_u8() ((u8)get_random_u32())
#endif

#if !CM_HAS_UNLOCKED_LLIST_ADD
#define __llist_add llist_add
#endif

#if !CM_HAS_COPY_TO_USER_NOFAULT
#define copy_to_user_nofault probe_user_write
#endif

#if !CM_HAS_STREAM_OPEN
#define stream_open nonseekable_open
#endif

#if !CM_HAS_TIMER_DELETE
#define timer_delete del_timer
#endif

/* Enough for us: once an id's last reference has gone, nothing starts its timers. */
#if !CM_HAS_TIMER_SHUTDOWN
#define timer_shutdown_sync del_timer_sync
#endif

/* The kernel's own needs a variable that it does not export, but only in interrupts. */
#if defined(CONFIG_MEMCG) && !CM_HAS_INT_ACTIVE_MEMCG
static inline struct mem_cgroup *cm_set_task_memcg(struct mem_cgroup *memcg)
{
	swap(current->active_memcg, memcg);
	return memcg;
}

#define set_active_memcg cm_set_task_memcg
#endif

#ifndef rb_for_each
static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **place = &tree->rb_node, *above = NULL;

	for (; *place; place = less(node, above) ? &above->rb_left : &above->rb_right)
		above = *place;
	rb_link_node(node, above, place);
	rb_insert_color(node, tree);
}

/* The first node that is not below @key */
static inline struct rb_node *cm_rb_from(const void *key, const struct rb_root *tree,
					 int (*compare)(const void *, const struct rb_node *))
{
	struct rb_node *node = tree->rb_node, *first = NULL;

	while (node) {
		if (compare(key, node) > 0) {
			node = node->rb_right;
		} else {
			first = node;
			node = node->rb_left;
		}
	}
	return first;
}

#define rb_for_each(node, key, tree, compare)					\
	for (node = cm_rb_from(key, tree, compare); node && !compare(key, node);	\
	     node = rb_next(node))
#endif

/* The device that a class's devnode() is given became const. */
#if CM_HAS_CONST_DEVNODE
#define DEVNODE_CONST const
#else
#define DEVNODE_CONST
#endif

/*
 * May the task hold a spinlock that keeps softirqs out? On PREEMPT_RT such a lock leaves
 * interrupts on, but it pins its holder to the CPU and is an RCU reader.
 */
static inline bool cm_compat_in_irq_lock(void)
{
#if !defined(CONFIG_PREEMPT_RT)
	return irqs_disabled();
#elif CM_HAS_MIGRATION_DISABLED && defined(CONFIG_SMP)
	return irqs_disabled() || current->migration_disabled;
#else
	return irqs_disabled() || rcu_preempt_depth();
#endif
}

#endif /* CM_COMPAT_KERNEL_H */
