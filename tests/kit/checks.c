// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A test's beginning and end, its adapters, and the plain checks. */

#include <linux/delay.h>
#include <linux/llist.h>
#include <linux/module.h>
#include <net/arp.h>

#include "scene_priv.h"

#define POLL_MS		2
#define IDLE_MS		30

struct allocation {
	struct llist_node node;
	u8 memory[] __aligned(8);
};

DEFINE_SPINLOCK(scene_lock);
DECLARE_WAIT_QUEUE_HEAD(scene_wait);
atomic_t scene_activity;

static LLIST_HEAD(allocations);

static struct {
	struct kunit *test;
	const char *file;
	int line;
	bool allow_leftovers;
	struct fabric_adapter *adapters[FABRIC_STANDARD_ADAPTERS];
} scene;

void scene_at(const char *file, int line)
{
	scene.file = kbasename(file);
	scene.line = line;
}
EXPORT_SYMBOL_GPL(scene_at);

static __printf(1, 0) void vfail(const char *format, va_list args)
{
	char text[400];

	vsnprintf(text, sizeof(text), format, args);
	kunit_err(scene.test, "%s:%d: %s\n", scene.file, scene.line, text);
	kunit_set_failure(scene.test);
}

void scene_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfail(format, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(scene_fail);

void scene_abort(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfail(format, args);
	va_end(args);
	/* What came instead is usually the explanation. */
	scene_report_packets();
	scene_report_events();
	__kunit_abort(scene.test);
}
EXPORT_SYMBOL_GPL(scene_abort);

void *scene_alloc(size_t size)
{
	/* Failures injected into the allocator are meant for the CM. */
	struct allocation *new = kzalloc(struct_size(new, memory, size),
					 GFP_KERNEL | __GFP_NOFAIL);

	llist_add(&new->node, &allocations);
	return new->memory;
}
EXPORT_SYMBOL_GPL(scene_alloc);

void scene_expect_eq(const char *what, u64 got, u64 wanted)
{
	if (got != wanted)
		scene_fail("%s is %lld (%#llx), not %lld (%#llx)", what, got,
			   got, wanted, wanted);
}
EXPORT_SYMBOL_GPL(scene_expect_eq);

void scene_expect_bytes(const char *what, const void *got, const void *wanted,
			size_t size)
{
	if (memcmp(got, wanted, size))
		scene_fail("%s is %*phN, not %*phN", what, (int)size, got,
			   (int)size, wanted);
}
EXPORT_SYMBOL_GPL(scene_expect_bytes);

void scene_expect_call(const char *call, int got, int wanted)
{
	transcribe("call %.*s: result=%d\n", (int)strcspn(call, "("), call, got);
	if (got != wanted)
		scene_abort("%s gave %d, not %d", call, got, wanted);
}
EXPORT_SYMBOL_GPL(scene_expect_call);

void scene_keep_waiting(const char *condition, unsigned long *deadline)
{
	if (!*deadline)
		*deadline = (jiffies + SCENE_TIMEOUT) | 1;
	if (time_after(jiffies, *deadline))
		scene_abort("waited in vain for %s", condition);
	msleep(POLL_MS);
}
EXPORT_SYMBOL_GPL(scene_keep_waiting);

/* A slow machine can make this miss a stray packet, but never invent one. */
void scene_expect_quiet(void)
{
	unsigned long deadline = jiffies + SCENE_TIMEOUT;
	int before;

	do {
		before = atomic_read(&scene_activity);
		msleep(IDLE_MS);
		fabric_flush();
	} while (atomic_read(&scene_activity) != before &&
		 time_before(jiffies, deadline));
	scene_report_packets();
	scene_report_events();
}
EXPORT_SYMBOL_GPL(scene_expect_quiet);

void scene_allow_leftovers(void)
{
	scene.allow_leftovers = true;
}
EXPORT_SYMBOL_GPL(scene_allow_leftovers);

void scene_plug(unsigned int adapter, const struct fabric_adapter_config *config)
{
	struct fabric_adapter *new = fabric_add_adapter(config);

	if (IS_ERR(new))
		scene_abort("cannot add %s: %pe", config->name, new);
	scene.adapters[adapter] = new;
}
EXPORT_SYMBOL_GPL(scene_plug);

struct fabric_port *scene_plug_with(unsigned int adapter, unsigned int habits)
{
	struct fabric_adapter_config config;

	fabric_standard_config(adapter, &config);
	config.habits = habits;
	scene_plug(adapter, &config);
	return fabric_port(scene.adapters[adapter], 1);
}
EXPORT_SYMBOL_GPL(scene_plug_with);

void scene_unplug(unsigned int adapter)
{
	fabric_remove_adapter(scene.adapters[adapter]);
	scene.adapters[adapter] = NULL;
}
EXPORT_SYMBOL_GPL(scene_unplug);

struct fabric_port *scene_port(unsigned int adapter, u32 num)
{
	if (!scene.adapters[adapter])
		scene_plug_with(adapter, 0);
	return fabric_port(scene.adapters[adapter], num);
}
EXPORT_SYMBOL_GPL(scene_port);

struct sa_path_rec scene_path(struct fabric_port *from, struct fabric_port *to)
{
	bool routed = from->config.subnet != to->config.subnet;
	bool global = routed || from->netdev || rdma_is_grh_required(from->device, from->num) ||
		      rdma_is_grh_required(to->device, to->num);
	struct sa_path_rec path = {
		.rec_type = rdma_cap_opa_ah(from->device, from->num) ?
			    SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.sgid = *gid_of(from),
		.dgid = *gid_of(to),
		.flow_label = cpu_to_be32(SCENE_FLOW_LABEL),
		.hop_limit = global ? SCENE_HOP_LIMIT : 0,
		.traffic_class = SCENE_TRAFFIC_CLASS,
		.reversible = 1,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.sl = SCENE_SL,
		.mtu = IB_MTU_2048,
		.rate = IB_RATE_100_GBPS,
		.packet_life_time = SCENE_LIFE_TIME,
	};

	if (from->netdev) {
		path.rec_type = SA_PATH_REC_TYPE_ROCE_V2;
		path.roce.route_resolved = true;
		memcpy(path.roce.dmac, to->netdev->dev_addr, ETH_ALEN);
		return path;
	}
	sa_path_set_slid(&path, lid_of(from));
	sa_path_set_dlid(&path, routed ? FABRIC_ROUTER_LID(from->config.subnet) :
					 lid_of(to));
	return path;
}
EXPORT_SYMBOL_GPL(scene_path);

void set_neighbour(struct fabric_port *from, struct fabric_port *to, u8 state)
{
	struct neighbour *neighbour =
		__neigh_lookup_errno(&arp_tbl, gid_of(to)->raw + 12, from->netdev);

	if (IS_ERR(neighbour))
		scene_abort("cannot make a neighbour: %pe", neighbour);
	neigh_update(neighbour, to->netdev->dev_addr, state,
		     NEIGH_UPDATE_F_ADMIN | NEIGH_UPDATE_F_OVERRIDE, 0);
	neigh_release(neighbour);
}
EXPORT_SYMBOL_GPL(set_neighbour);

static void begin(struct kunit *test, bool defaults)
{
	fabric_remove_all_adapters();
	memset(&scene, 0, sizeof(scene));
	scene.test = test;
	scene_at("the start", 0);
	transcribe_test(test->name);
	scene_packets_start(!defaults);
	if (!defaults && !scene_is_stock())
		scene_set_parameter("fast_retry", "0");
}

int scene_init(struct kunit *test)
{
	begin(test, false);
	return 0;
}
EXPORT_SYMBOL_GPL(scene_init);

int scene_init_with_defaults(struct kunit *test)
{
	begin(test, true);
	return 0;
}
EXPORT_SYMBOL_GPL(scene_init_with_defaults);

void scene_exit(struct kunit *test)
{
	struct allocation *allocation, *next;

	scene_at("the end", 0);
	if (test->status != KUNIT_FAILURE && !scene.allow_leftovers)
		scene_expect_quiet();

	fabric_set_tap(NULL, NULL);
	for (int i = 0; i < FABRIC_STANDARD_ADAPTERS; i++)
		for (u32 num = 1; scene.adapters[i] && num <= FABRIC_PORTS; num++)
			fabric_withhold_completions(scene_port(i, num), false);
	scene_destroy_ends();
	fabric_remove_all_adapters();
	scene_restore_parameters();
	llist_for_each_entry_safe(allocation, next, llist_del_all(&allocations), node)
		kfree(allocation);
}
EXPORT_SYMBOL_GPL(scene_exit);

static int __init scene_module_init(void)
{
	int ret = scene_sysfs_init();

	if (ret)
		return ret;
	ret = scene_transcript_init();
	if (ret)
		scene_sysfs_exit();
	return ret;
}

static void __exit scene_module_exit(void)
{
	scene_transcript_exit();
	scene_sysfs_exit();
}

module_init(scene_module_init);
module_exit(scene_module_exit);
MODULE_DESCRIPTION("A kit for CM tests on the software InfiniBand fabric");
MODULE_LICENSE("Dual BSD/GPL");
