// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fabric's controls for tests in user space. */

#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "fabric_priv.h"

#define CAPTURE_LIMIT 1024
#define FIRST_CM_ATTRIBUTE 0x10

struct captured_packet {
	char device[IB_DEVICE_NAME_MAX];
	u32 port;
	struct fabric_packet packet;
};

static struct dentry *root;
/* Under fabric_mutex; NULL unless capturing. */
static struct captured_packet *captured;
static unsigned int captured_count;
/* Keeps two writers from removing the same adapter. */
static DEFINE_MUTEX(plug_mutex);

/* A bit for each of the CM's attributes, from the REQ's on */
static unsigned long to_lose;

/* Is this the next message of a kind that is to be lost? */
bool fabric_loses(const struct fabric_packet *packet)
{
	unsigned int kind = be16_to_cpu(packet->hdr.attr_id) - FIRST_CM_ATTRIBUTE;

	return packet->hdr.mgmt_class == IB_MGMT_CLASS_CM && kind < BITS_PER_LONG &&
	       test_and_clear_bit(kind, &to_lose);
}

void fabric_capture(const struct fabric_port *from,
		    const struct fabric_packet *packet)
{
	struct captured_packet *entry;

	if (!captured || captured_count == CAPTURE_LIMIT)
		return;
	entry = &captured[captured_count++];
	strscpy(entry->device, dev_name(&from->device->dev));
	entry->port = from->num;
	entry->packet = *packet;
}

static int set_capture(void *unused, u64 on)
{
	guard(mutex)(&fabric_mutex);
	kvfree(captured);
	captured_count = 0;
	captured = on ? kvcalloc(CAPTURE_LIMIT, sizeof(*captured), GFP_KERNEL) :
			NULL;
	return on && !captured ? -ENOMEM : 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(capture_fops, NULL, set_capture, "%llu\n");

static int packets_show(struct seq_file *file, void *unused)
{
	char headers[FABRIC_HEADERS_TEXT];
	unsigned int i, j;

	fabric_flush();
	guard(mutex)(&fabric_mutex);
	for (i = 0; i < captured_count; i++) {
		const struct fabric_packet *packet = &captured[i].packet;

		fabric_format_headers(headers, sizeof(headers), packet);
		seq_printf(file, "from=%s/%u %s mad=", captured[i].device,
			   captured[i].port, headers);
		for (j = 0; j < packet->length; j++)
			seq_printf(file, "%02x", packet->bytes[j]);
		seq_putc(file, '\n');
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(packets);

/* An adapter's number, and then the names of its habits */
static ssize_t plug(struct file *file, const char __user *from, size_t size,
		    loff_t *position)
{
	unsigned int which, habit, habits = 0;
	char text[256] = "", *words;

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, from, size))
		return -EFAULT;
	words = strim(text);
	if (kstrtouint(strsep(&words, " "), 0, &which))
		return -EINVAL;
	while (words) {
		habit = fabric_habit_named(strsep(&words, " "));
		if (!habit)
			return -EINVAL;
		habits |= habit;
	}

	guard(mutex)(&plug_mutex);
	return fabric_plug(which, habits) ?: size;
}

static const struct file_operations plug_fops = {
	.owner = THIS_MODULE,
	.write = plug,
};

static int unplug(void *unused, u64 which)
{
	guard(mutex)(&plug_mutex);
	return fabric_unplug(min_t(u64, which, UINT_MAX));
}
DEFINE_DEBUGFS_ATTRIBUTE(unplug_fops, NULL, unplug, "%llu\n");

static int set_active(void *port, u64 active)
{
	fabric_set_active(port, active);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(active_fops, NULL, set_active, "%llu\n");

static int set_lid(void *port, u64 lid)
{
	fabric_set_lid(port, lid);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(lid_fops, NULL, set_lid, "%llu\n");

/* The index stands above the P_Key's 16 bits: 0x38001 sets entry 3. */
static int set_pkey(void *port, u64 value)
{
	if (value >> 16 >= FABRIC_PKEYS)
		return -EINVAL;
	fabric_set_pkey(port, value >> 16, value & 0xffff);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(pkey_fops, NULL, set_pkey, "%llu\n");

static void add_port(struct fabric_port *port, struct dentry *parent)
{
	struct fabric_port_stats *stats = &port->stats;
	struct dentry *dir;
	char name[12];

	snprintf(name, sizeof(name), "%u", port->num);
	dir = debugfs_create_dir(name, parent);
	debugfs_create_file_unsafe("active", 0200, dir, port, &active_fops);
	debugfs_create_file_unsafe("lid", 0200, dir, port, &lid_fops);
	debugfs_create_file_unsafe("pkey", 0200, dir, port, &pkey_fops);
	debugfs_create_atomic_t("sent", 0444, dir, &stats->sent);
	debugfs_create_atomic_t("received", 0444, dir, &stats->received);
	debugfs_create_atomic_t("bad_pkeys", 0444, dir, &stats->bad_pkeys);
	debugfs_create_atomic_t("overruns", 0444, dir, &stats->overruns);
	debugfs_create_atomic_t("dead_sends", 0444, dir, &stats->dead_sends);
	debugfs_create_atomic_t("data_sent", 0444, dir, &stats->data_sent);
	debugfs_create_atomic_t("data_refused", 0444, dir, &stats->data_refused);
	debugfs_create_atomic_t("ahs_made", 0444, dir, &stats->ahs_made);
	debugfs_create_atomic_t("ahs_alive", 0444, dir, &stats->ahs_alive);
}

void fabric_debugfs_add(struct fabric_adapter *adapter)
{
	int i;

	adapter->debugfs = debugfs_create_dir(dev_name(&adapter->device.dev), root);
	for (i = 1; i <= FABRIC_PORTS; i++)
		add_port(fabric_port(adapter, i), adapter->debugfs);
}

void fabric_debugfs_init(void)
{
	root = debugfs_create_dir("ib_fabric", NULL);
	debugfs_create_file("plug", 0200, root, NULL, &plug_fops);
	debugfs_create_file_unsafe("unplug", 0200, root, NULL, &unplug_fops);
	debugfs_create_file_unsafe("capture", 0200, root, NULL, &capture_fops);
	debugfs_create_ulong("lose", 0600, root, &to_lose);
	debugfs_create_file("packets", 0400, root, NULL, &packets_fops);
}

void fabric_debugfs_exit(void)
{
	debugfs_remove(root);
	kvfree(captured);
}
