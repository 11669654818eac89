// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Groups of files under a port, for an ib_core that takes only whole kobjects there. */
#if !CM_HAS_IB_SYSFS
#include <linux/slab.h>
#include <rdma/ib_sysfs.h>

struct cm_folder {
	struct kobject kobj;
	struct list_head link;
	struct ib_device *ib;
	u32 port_num;
};

static LIST_HEAD(cm_folders);
static DEFINE_MUTEX(cm_folders_mutex);

static ssize_t cm_folder_show(struct kobject *kobj, struct attribute *attr, char *buf)
{
	struct ib_port_attribute *file = container_of(attr, typeof(*file), attr);
	struct cm_folder *folder = container_of(kobj, typeof(*folder), kobj);

	return file->show(folder->ib, folder->port_num, file, buf);
}

static void cm_folder_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct cm_folder, kobj));
}

static const struct sysfs_ops cm_folder_ops = { .show = cm_folder_show };

static const struct kobj_type cm_folder_type = {
	.sysfs_ops = &cm_folder_ops,
	.release = cm_folder_release,
};

static int cm_folder_add(struct ib_device *ib, u32 port_num, struct attribute_group group)
{
	struct cm_folder *folder = kzalloc(sizeof(*folder), GFP_KERNEL);
	int ret;

	if (!folder)
		return -ENOMEM;
	folder->ib = ib;
	folder->port_num = port_num;
	/* On failure this releases the folder. */
	ret = ib_port_register_module_stat(ib, port_num, &folder->kobj, &cm_folder_type,
					   group.name);
	if (ret)
		return ret;

	mutex_lock(&cm_folders_mutex);
	list_add(&folder->link, &cm_folders);
	mutex_unlock(&cm_folders_mutex);
	group.name = NULL;
	return sysfs_create_group(&folder->kobj, &group);
}

void ib_port_unregister_client_groups(struct ib_device *ibdev, u32 port_num,
				      const struct attribute_group **groups)
{
	struct cm_folder *folder, *next;

	mutex_lock(&cm_folders_mutex);
	list_for_each_entry_safe(folder, next, &cm_folders, link) {
		if (folder->ib != ibdev || folder->port_num != port_num)
			continue;
		list_del(&folder->link);
		kobject_del(&folder->kobj);
		ib_port_unregister_module_stat(&folder->kobj);
	}
	mutex_unlock(&cm_folders_mutex);
}

int ib_port_register_client_groups(struct ib_device *ibdev, u32 port_num,
				   const struct attribute_group **groups)
{
	int ret = 0;

	for (int group = 0; groups[group] && !ret; group++)
		ret = cm_folder_add(ibdev, port_num, *groups[group]);
	if (ret)
		ib_port_unregister_client_groups(ibdev, port_num, groups);
	return ret;
}
#endif
