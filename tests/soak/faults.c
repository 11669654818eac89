// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The soak runs from this module's load until its removal, and reports whatever
 * is wrong as a kernel warning. The seed fixes the stream of choices, but not
 * which thread gets each.
 */

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/jhash.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "soak.h"

#define THREADS		8
#define SETTLE_TIMEOUT	(120 * HZ)

static unsigned long long seed;
module_param(seed, ullong, 0444);

struct soak_host soak_hosts[SOAK_HOSTS];
struct sa_path_rec soak_paths[SOAK_PORTS][SOAK_PORTS];

static struct task_struct *threads[THREADS + 1];
static struct dentry *tally_file;
static atomic_t choices, uses, packets, removals;

/* Takes no lock, which would put the racing threads in order. */
u32 soak_below(u32 limit)
{
	return reciprocal_scale(jhash_3words(atomic_inc_return(&choices), seed,
					     seed >> 32, 0), limit);
}

static void spoil_packets(void *context, struct fabric_port *from,
			  struct fabric_packet *packet, struct fabric_verdict *verdict)
{
	atomic_inc(&packets);
	if (soak_chance(5))
		verdict->copies = 0;
	else if (soak_chance(4))
		verdict->copies = 2;
	if (soak_chance(4))
		verdict->delay_ms = 1 + soak_below(300);
	if (!soak_below(300))
		verdict->status = IB_WC_GENERAL_ERR;
}

static int plug_host(unsigned int number)
{
	struct fabric_adapter_config config;
	struct fabric_adapter *adapter;

	fabric_standard_config(number, &config);
	adapter = fabric_add_adapter(&config);
	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	guard(rwsem_write)(&soak_hosts[number].plugged);
	soak_hosts[number].adapter = adapter;
	return 0;
}

static void unplug_host(unsigned int number)
{
	struct fabric_adapter *adapter;

	scoped_guard(rwsem_write, &soak_hosts[number].plugged)
		adapter = xchg(&soak_hosts[number].adapter, NULL);
	if (adapter)
		fabric_remove_adapter(adapter);
}

static void pause(void)
{
	msleep(soak_below(400));
}

static void break_and_mend(unsigned int number)
{
	struct fabric_port *port = fabric_port(soak_hosts[number].adapter,
					       1 + soak_below(FABRIC_PORTS));
	u32 lid = lid_of(port);

	switch (soak_below(8)) {
	case 0:
		fabric_set_active(port, false);
		pause();
		fabric_set_active(port, true);
		break;
	case 1:
		fabric_set_lid(port, lid + 0x10);
		pause();
		fabric_set_lid(port, lid);
		break;
	case 2:
		fabric_set_pkey(port, 0, 0);
		pause();
		fabric_set_pkey(port, 0, IB_DEFAULT_PKEY_FULL);
		break;
	case 3:
		fabric_withhold_completions(port, true);
		pause();
		fabric_withhold_completions(port, false);
		break;
	case 4:
		atomic_set(&port->refuse_ahs, soak_below(4));
		break;
	case 5:
		atomic_set(&port->refuse_posts, soak_below(4));
		break;
	default:
		unplug_host(number);
		atomic_inc(&removals);
		WARN_ON(plug_host(number));
	}
}

static int make_faults(void *unused)
{
	while (!kthread_should_stop()) {
		unsigned int number = soak_below(SOAK_HOSTS);

		if (soak_hosts[number].adapter)
			break_and_mend(number);
		pause();
	}
	return 0;
}

static int use_ids(void *unused)
{
	while (!kthread_should_stop()) {
		soak_use_an_id();
		atomic_inc(&uses);
		/* Threads that outran the fabric would test only its backlog. */
		if (soak_chance(25)) {
			fabric_flush();
			msleep(soak_below(20));
		}
	}
	return 0;
}

static int tally_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "uses %d\npackets %d\nremovals %d\n", atomic_read(&uses),
		   atomic_read(&packets), atomic_read(&removals));
	soak_show_events(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(tally);

static struct fabric_port *port_number(unsigned int number)
{
	return fabric_port(soak_hosts[number / FABRIC_PORTS].adapter,
			   number % FABRIC_PORTS + 1);
}

static void stop_soak(void)
{
	unsigned long deadline;

	debugfs_remove(tally_file);
	for (int i = 0; i <= THREADS; i++)
		if (!IS_ERR_OR_NULL(threads[i]))
			kthread_stop(threads[i]);
	fabric_set_tap(NULL, NULL);

	deadline = jiffies + SETTLE_TIMEOUT;
	while (!soak_ids_have_settled() &&
	       !WARN(time_after(jiffies, deadline), "soak: an id never settled\n"))
		msleep(100);
	soak_destroy_ids();
}

static int __init start_soak(void)
{
	int ret = 0;

	for (int i = 0; i < SOAK_HOSTS && !ret; i++) {
		init_rwsem(&soak_hosts[i].plugged);
		for (int slot = 0; slot < SOAK_SLOTS; slot++)
			init_rwsem(&soak_hosts[i].slots[slot].lock);
		ret = plug_host(i);
	}
	if (ret)
		return ret;
	for (int from = 0; from < SOAK_PORTS; from++) {
		for (int to = 0; to < SOAK_PORTS; to++) {
			soak_paths[from][to] = path_between(port_number(from), port_number(to));
			soak_paths[from][to].packet_life_time = 10;
		}
	}

	fabric_set_tap(spoil_packets, NULL);
	tally_file = debugfs_create_file("ib_soak", 0444, NULL, NULL, &tally_fops);
	for (int i = 0; i <= THREADS && !ret; i++) {
		threads[i] = kthread_run(i ? use_ids : make_faults, NULL, "ib_soak/%d", i);
		ret = PTR_ERR_OR_ZERO(threads[i]);
	}
	if (ret)
		stop_soak();
	return ret;
}

/* The adapters stay: their removal would sweep up an id that had leaked. */
module_init(start_soak);
module_exit(stop_soak);
MODULE_DESCRIPTION("Random use of the CM on a faulty software fabric");
MODULE_LICENSE("Dual BSD/GPL");
