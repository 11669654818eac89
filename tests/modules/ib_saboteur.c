// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stands between our modules and each call of the kernel that needs memory, and
 * makes one of those calls fail. objcopy points a module's imports here.
 *
 * failslab cannot count the allocations of workers, and the kernel prints a stack
 * trace when it makes some of these calls fail.
 */
#include <linux/cdev.h>
#include <linux/module.h>
#include <linux/rhashtable.h>
#include <net/genetlink.h>
#include <net/netevent.h>
#include <net/route.h>
#include <rdma/ib_mad.h>

#include "compat/compat.h"

static int countdown;
module_param(countdown, int, 0644);
MODULE_PARM_DESC(countdown, "The call to fail: 1 for the next, 0 for none");

static bool spare_processes;
module_param(spare_processes, bool, 0644);
MODULE_PARM_DESC(spare_processes, "Count only the calls of workers and timers");

static char victim[64];
module_param_string(victim, victim, sizeof(victim), 0444);

static DEFINE_SPINLOCK(countdown_lock);

static bool is_doomed(const char *name)
{
	guard(spinlock_irqsave)(&countdown_lock);
	if (spare_processes && in_task() && !(current->flags & PF_KTHREAD))
		return false;
	if (!countdown || --countdown)
		return false;
	strscpy(victim, name);
	return true;
}

/* On x86-64 every argument and result of these calls is one word. */
typedef long any_call(long, long, long, long, long, long, long, long, long);

#define SABOTAGE(name, failure, possible)					\
	any_call sabotaged_##name;						\
	long sabotaged_##name(long a, long b, long c, long d, long e, long f,	\
			      long g, long h, long i)				\
	{									\
		any_call *real = (void *)name;					\
										\
		return (possible) && is_doomed(#name) ?				\
		       (failure) : real(a, b, c, d, e, f, g, h, i);		\
	}									\
	EXPORT_SYMBOL_GPL(sabotaged_##name)

#define RETURNS_NULL(name)	SABOTAGE(name, 0, true)
#define RETURNS_ERROR(name)	SABOTAGE(name, -ENOMEM, true)

SABOTAGE(__kmalloc_cache_noprof, 0, !(b & __GFP_NOFAIL));
RETURNS_NULL(__alloc_skb);
RETURNS_NULL(__kmalloc_noprof);
RETURNS_NULL(__kmem_cache_create_args);
RETURNS_NULL(__kvmalloc_node_noprof);
RETURNS_NULL(alloc_workqueue);
RETURNS_NULL(kmem_cache_alloc_noprof);
RETURNS_NULL(kmemdup_noprof);
RETURNS_NULL(kstrdup);
RETURNS_NULL(pcpu_alloc_noprof);

SABOTAGE(__neigh_create, -ENOBUFS, true);
SABOTAGE(ip_route_output_flow, -ENOBUFS, true);
RETURNS_ERROR(__xa_alloc);
RETURNS_ERROR(alloc_chrdev_region);
RETURNS_ERROR(cdev_device_add);
RETURNS_ERROR(class_create_file_ns);
RETURNS_ERROR(class_register);
RETURNS_ERROR(dev_set_name);
RETURNS_ERROR(genl_register_family);
RETURNS_ERROR(ib_create_send_mad);
RETURNS_ERROR(ib_modify_port);
RETURNS_ERROR(ib_port_register_client_groups);
RETURNS_ERROR(ib_register_client);
RETURNS_ERROR(ib_register_mad_agent);
RETURNS_ERROR(ida_alloc_range);
RETURNS_ERROR(rdma_create_ah);
RETURNS_ERROR(register_chrdev_region);
RETURNS_ERROR(register_netevent_notifier);
RETURNS_ERROR(register_pernet_subsys);
RETURNS_ERROR(rhashtable_init_noprof);
RETURNS_ERROR(rhltable_init_noprof);

MODULE_DESCRIPTION("Makes the CM's calls to the kernel fail");
MODULE_LICENSE("Dual BSD/GPL");
