// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Writing the names of steps to <debugfs>/cm_bench runs them. Reading it gives
 * what they took. <debugfs>/cm_bench_busy_ns is a clock that stands still while the
 * first CPU is idle.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hex.h>
#include <linux/inet.h>
#include <linux/kernel_stat.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/semaphore.h>
#include <linux/sort.h>
#include <linux/tick.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "bench.h"

/* Long enough for timewait to end, and for what it held to be freed */
#define DRAIN_MS 3000

#define PARAMETER(name, type, text)		\
	module_param(name, type, 0444);		\
	MODULE_PARM_DESC(name, text)

unsigned int connections = 10000, listens = 1, life_time = 16, handler_ms, blocked_ms;
bool hold, remote;
static unsigned int window = 64;
static char *address = "", *peer = "", *peer_mac = "";
static bool count_handles;

PARAMETER(connections, uint, "Connections to make");
PARAMETER(window, uint, "Operations in flight");
PARAMETER(listens, uint, "Listeners, which take the connections in turn");
PARAMETER(life_time, uint, "The path's packet life time; 16 is rdma_cm's");
PARAMETER(handler_ms, uint, "For how long each request's handler sleeps");
PARAMETER(blocked_ms, uint, "For how long the first request's handler sleeps");
PARAMETER(hold, bool, "Requests wait for the step 'answer'");
PARAMETER(remote, bool, "The other end is on another host");
PARAMETER(address, charp, "Our IPv4 address");
PARAMETER(peer, charp, "The listener's");
PARAMETER(peer_mac, charp, "The listener's MAC");
PARAMETER(count_handles, bool, "Count address handles, which slows making them");

struct ib_device *bench_device;
const struct ib_gid_attr *bench_sgid;
struct sa_path_rec bench_path;
u64 *bench_latencies;

static DEFINE_SEMAPHORE(places, 0);
static atomic_t next_index, failures, handles;
static int (*operation)(unsigned int index);
static s64 elapsed_ns, deferred_ns;
static struct dentry *control, *busy_clock;

void bench_done(bool success)
{
	if (!success)
		atomic_inc(&failures);
	up(&places);
}

static void issue(struct work_struct *work)
{
	unsigned int index;

	while ((index = atomic_fetch_inc(&next_index)) < connections) {
		down(&places);
		if (operation(index))
			bench_done(false);
		cond_resched();
	}
}

/* One thread for each CPU starts operations, as the window allows. */
static int run(int (*start)(unsigned int index))
{
	unsigned int i, threads = num_online_cpus();
	struct work_struct *work = kcalloc(threads, sizeof(*work), GFP_KERNEL);
	u64 began = ktime_get_ns();

	if (!work)
		return -ENOMEM;
	operation = start;
	atomic_set(&next_index, 0);
	sema_init(&places, window);
	for (i = 0; i < threads; i++) {
		INIT_WORK(&work[i], issue);
		queue_work(system_unbound_wq, &work[i]);
	}
	for (i = 0; i < threads; i++)
		flush_work(&work[i]);
	for (i = 0; i < window; i++)
		down(&places);
	consumer_flush();
	elapsed_ns += ktime_get_ns() - began;
	kfree(work);
	return 0;
}

/* On Linux 7.3 it can step back a little. */
static s64 busy_ns(void)
{
	u64 time, idle = get_cpu_idle_time_us(0, &time);

	return (time - idle) * NSEC_PER_USEC;
}

static int busy_show(struct seq_file *out, void *unused)
{
	seq_printf(out, "%lld\n", busy_ns());
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(busy);

/* Work that a CM puts off is part of its cost. This is for one CPU. */
static int drain(void)
{
	s64 before = busy_ns();

	msleep(DRAIN_MS);
	deferred_ns += busy_ns() - before;
	return 0;
}

static int run_step(const char *step)
{
	if (!strcmp(step, "listen"))
		return consumer_listen();
	if (!strcmp(step, "connect"))
		return run(consumer_connect);
	if (!strcmp(step, "answer"))
		return run(consumer_answer);
	if (!strcmp(step, "disconnect"))
		return run(consumer_disconnect);
	if (!strcmp(step, "floor"))
		return run(floor_connect) ?: run(floor_disconnect);
	if (!strcmp(step, "drain"))
		return drain();
	return -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *from, size_t length,
			     loff_t *offset)
{
	char *text = memdup_user_nul(from, length), *rest = text, *step;
	int ret = 0;

	if (IS_ERR(text))
		return PTR_ERR(text);
	while (!ret && (step = strsep(&rest, "\n ")))
		ret = *step ? run_step(step) : 0;
	kfree(text);
	return ret ?: length;
}

static int compare(const void *a, const void *b)
{
	return (*(u64 *)a > *(u64 *)b) - (*(u64 *)a < *(u64 *)b);
}

static int control_show(struct seq_file *out, void *unused)
{
	sort(bench_latencies, connections, sizeof(u64), compare, NULL);
	seq_printf(out, "elapsed_ns %lld\ndeferred_ns %lld\nfailures %d\nhandles %d\n",
		   elapsed_ns, deferred_ns, atomic_read(&failures), atomic_read(&handles));
	seq_printf(out, "median_ns %llu\np99_ns %llu\nsecond_slowest_ns %llu\n",
		   bench_latencies[connections / 2],
		   bench_latencies[DIV_ROUND_UP(connections * 99, 100) - 1],
		   bench_latencies[connections - 2]);
	return 0;
}
DEFINE_SHOW_STORE_ATTRIBUTE(control);

static int handle_made(struct kprobe *probe, struct pt_regs *registers)
{
	atomic_inc(&handles);
	return 0;
}

static struct kprobe handle_probe = {
	.symbol_name = "rdma_create_ah",
	.pre_handler = handle_made,
};

static bool parse_gid(const char *text, union ib_gid *gid)
{
	ipv6_addr_set_v4mapped(0, (struct in6_addr *)gid);
	return in4_pton(text, -1, &gid->raw[12], -1, NULL);
}

/* As rdma_cm makes it, but for the flow label */
static int make_path(void)
{
	bench_path = (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_ROCE_V2, .roce.route_resolved = true,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL), .hop_limit = 64,
		.mtu = IB_MTU_1024, .packet_life_time = life_time, .reversible = 1,
	};
	if (!parse_gid(address, &bench_path.sgid) || !parse_gid(peer, &bench_path.dgid) ||
	    !mac_pton(peer_mac, bench_path.roce.dmac))
		return -EINVAL;
	bench_sgid = rdma_find_gid(bench_device, &bench_path.sgid,
				   IB_GID_TYPE_ROCE_UDP_ENCAP, NULL);
	return PTR_ERR_OR_ZERO(bench_sgid);
}

/* The device outlives the module: nothing else runs in the guest. */
static int add_device(struct ib_device *device)
{
	bench_device = device;
	return 0;
}

static struct ib_client client = { .name = "cm_bench", .add = add_device };

static void bench_exit(void)
{
	debugfs_remove(control);
	debugfs_remove(busy_clock);
	if (handle_probe.addr)
		unregister_kprobe(&handle_probe);
	consumer_stop();
	floor_stop();
	if (!IS_ERR_OR_NULL(bench_sgid))
		rdma_put_gid_attr(bench_sgid);
	ib_unregister_client(&client);
	kvfree(bench_latencies);
}
module_exit(bench_exit);

static int __init bench_init(void)
{
	int ret = connections < 2 || !window || !listens ? -EINVAL : ib_register_client(&client);

	if (ret)
		return ret;
	bench_latencies = kvcalloc(connections, sizeof(u64), GFP_KERNEL);
	ret = !bench_device ? -ENODEV : !bench_latencies ? -ENOMEM :
	      make_path() ?: consumer_start() ?: floor_start();
	if (!ret && count_handles)
		ret = register_kprobe(&handle_probe);
	if (ret) {
		bench_exit();
		return ret;
	}
	control = debugfs_create_file("cm_bench", 0600, NULL, NULL, &control_fops);
	busy_clock = debugfs_create_file("cm_bench_busy_ns", 0400, NULL, NULL, &busy_fops);
	return 0;
}
module_init(bench_init);

MODULE_DESCRIPTION("Benchmark for InfiniBand Connection Managers");
MODULE_LICENSE("Dual BSD/GPL");
