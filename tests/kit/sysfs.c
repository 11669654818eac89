// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CM's parameters and counters, reached as an operator reaches them. */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mount.h>

#include "kit.h"

#define PARAMETERS "module/ib_cm/parameters/"

struct saved_parameter {
	struct list_head node;
	char path[96];
	char value[32];
};

/* Our own mount: a kernel thread's root need not have one. */
static struct vfsmount *sysfs;
static LIST_HEAD(saved_parameters);

/* A kernel thread's fput() is late, and would pin the module or device. */
static int access_file(const char *path, int mode, char *text, size_t size)
{
	struct file *file = file_open_root_mnt(sysfs, path, mode, 0);
	loff_t position = 0;
	ssize_t ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (mode == O_RDONLY)
		ret = kernel_read(file, text, size, &position);
	else
		ret = kernel_write(file, text, size, &position);
	__fput_sync(file);
	return ret;
}

static void read_file(const char *path, char *text, size_t size)
{
	int ret = access_file(path, O_RDONLY, text, size - 1);

	if (ret < 0)
		kit_abort("cannot read /sys/%s: %d", path, ret);
	text[ret] = '\0';
}

static void write_file(const char *path, char *text)
{
	int ret = access_file(path, O_WRONLY, text, strlen(text));

	if (ret < 0)
		kit_fail("cannot write %s to /sys/%s: %d", text, path, ret);
}

bool is_stock(void)
{
	char byte;

	return access_file(PARAMETERS "fast_retry", O_RDONLY, &byte, 1) == -ENOENT;
}
EXPORT_SYMBOL_GPL(is_stock);

void set_parameter(const char *name, unsigned int value)
{
	struct saved_parameter *saved = kit_alloc(sizeof(*saved));
	char text[sizeof(saved->value)];

	snprintf(saved->path, sizeof(saved->path), PARAMETERS "%s", name);
	read_file(saved->path, saved->value, sizeof(saved->value));
	list_add(&saved->node, &saved_parameters);
	snprintf(text, sizeof(text), "%u", value);
	write_file(saved->path, text);
}
EXPORT_SYMBOL_GPL(set_parameter);

void kit_restore_parameters(void)
{
	struct saved_parameter *saved;

	list_for_each_entry(saved, &saved_parameters, node)
		write_file(saved->path, saved->value);
	INIT_LIST_HEAD(&saved_parameters);
}

u64 counter(struct fabric_port *port, const char *name)
{
	char path[160], text[32];
	u64 value;

	snprintf(path, sizeof(path), "class/infiniband/%s/ports/%u/%s",
		 dev_name(&port->device->dev), port->num, name);
	read_file(path, text, sizeof(text));
	if (kstrtou64(text, 0, &value))
		kit_abort("/sys/%s holds %s", path, text);
	return value;
}
EXPORT_SYMBOL_GPL(counter);

int kit_sysfs_init(void)
{
	struct file_system_type *type = get_fs_type("sysfs");

	if (!type)
		return -ENODEV;
	sysfs = kern_mount(type);
	return PTR_ERR_OR_ZERO(sysfs);
}

void kit_sysfs_exit(void)
{
	kern_unmount(sysfs);
}
