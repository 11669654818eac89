// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The /dev/infiniband/ucmN nodes, and the files opened on them. */

#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "ucm/ucm.h"

#define UCM_REGION_NAME		"infiniband_cm"
#define UCM_FIXED_BASE		MKDEV(231, 224)
#define UCM_FIXED_NODES		32
#define UCM_MAX_NODES		8192	/* as many as uverbs has */
#define UCM_DYNAMIC_NODES	(UCM_MAX_NODES - UCM_FIXED_NODES)

static dev_t ucm_dynamic_base;
static DEFINE_IDA(ucm_indexes);
static struct ib_client ucm_client;

static int ucm_attach(struct ucm_device *device, struct ucm_file *file)
{
	int err = 0;

	mutex_lock(&device->files_lock);
	if (!device->ibdev) {
		err = -ENODEV;
	} else if (!rdma_dev_access_netns(device->ibdev, file->net)) {
		err = -EPERM;
	} else {
		file->ibdev = device->ibdev;
		list_add(&file->device_node, &device->files);
	}
	mutex_unlock(&device->files_lock);
	return err;
}

/* The open file pins the cdev, and the cdev pins the ucm_device. */
static int ucm_open(struct inode *inode, struct file *filp)
{
	struct ucm_file *file;
	int err;

	file = ucm_file_alloc(container_of(inode->i_cdev, struct ucm_device, cdev));
	if (!file)
		return -ENOMEM;

	file->filp = filp;
	mutex_init(&file->cmd_lock);
	spin_lock_init(&file->queue_lock);
	INIT_LIST_HEAD(&file->queue);
	init_waitqueue_head(&file->wait);
	ucm_ids_init(file);

	err = ucm_attach(file->device, file);
	if (err) {
		ucm_file_put(file);
		return err;
	}
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int ucm_release(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = filp->private_data;

	/* Stay on the list meanwhile, so that a removal waits for our ids. */
	ucm_ids_shut(file);

	mutex_lock(&file->device->files_lock);
	list_del(&file->device_node);
	mutex_unlock(&file->device->files_lock);

	ucm_ids_free(file);
	ucm_file_put(file);
	return 0;
}

static const struct file_operations ucm_fops = {
	.owner = THIS_MODULE,
	.open = ucm_open,
	.release = ucm_release,
	.write = ucm_write,
	.poll = ucm_poll,
};

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr,
			  char *buf)
{
	struct ucm_device *device = container_of(dev, struct ucm_device, dev);

	/* Removal deletes this file before it clears ibdev. */
	return sysfs_emit(buf, "%s\n", dev_name(&device->ibdev->dev));
}
static DEVICE_ATTR_RO(ibdev);

static struct attribute *ucm_device_attrs[] = {
	&dev_attr_ibdev.attr,
	NULL
};

static const struct attribute_group ucm_device_group = {
	.attrs = ucm_device_attrs,
};

static const struct attribute_group *ucm_device_groups[] = {
	&ucm_device_group,
	&ucm_limits_group,
	NULL
};

static char *ucm_devnode(DEVNODE_CONST struct device *dev, umode_t *mode)
{
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static void ucm_device_release(struct device *dev)
{
	kfree(container_of(dev, struct ucm_device, dev));
}

static struct class ucm_class = {
	.name = UCM_REGION_NAME,
	.devnode = ucm_devnode,
	.dev_groups = ucm_device_groups,
	.dev_release = ucm_device_release,
};

static CLASS_ATTR_STRING(abi_version, 0444,
			 __stringify(IB_USER_CM_ABI_VERSION));

static bool ucm_has_cm_port(struct ib_device *ibdev)
{
	u32 port;

	rdma_for_each_port(ibdev, port)
		if (rdma_cap_ib_cm(ibdev, port))
			return ibdev->kverbs_provider;
	return false;
}

static int ucm_add_node(struct ucm_device *device)
{
	int index = device->index;
	int err;

	device->dev.parent = device->ibdev->dev.parent;
	if (index < UCM_FIXED_NODES)
		device->dev.devt = UCM_FIXED_BASE + index;
	else
		device->dev.devt = ucm_dynamic_base + index - UCM_FIXED_NODES;
	err = dev_set_name(&device->dev, "ucm%d", index);
	if (err)
		return err;

	cdev_init(&device->cdev, &ucm_fops);
	device->cdev.owner = THIS_MODULE;
	return cdev_device_add(&device->cdev, &device->dev);
}

static int ucm_add_one(struct ib_device *ibdev)
{
	bool has_cm = ucm_has_cm_port(ibdev);
	struct ucm_device *device;
	int err;

	/*
	 * Old programs take ucmN and uverbsN for the same adapter, so one with
	 * user verbs and no CM uses up an index although it gets no node.
	 */
	if (!has_cm && !ibdev->ops.alloc_ucontext)
		return -EOPNOTSUPP;

	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;

	device_initialize(&device->dev);
	device->dev.class = &ucm_class;
	device->ibdev = ibdev;
	device->guid = ibdev->node_guid;
	mutex_init(&device->files_lock);
	INIT_LIST_HEAD(&device->files);
	mutex_init(&device->shares_lock);
	INIT_LIST_HEAD(&device->masks);
	INIT_LIST_HEAD(&device->users);

	err = ida_alloc_max(&ucm_indexes, UCM_MAX_NODES - 1, GFP_KERNEL);
	if (err < 0)
		goto put_device;
	device->index = err;

	if (has_cm) {
		err = ucm_add_node(device);
		if (err)
			goto free_index;
	}
	ib_set_client_data(ibdev, &ucm_client, device);
	return 0;

free_index:
	ida_free(&ucm_indexes, device->index);
put_device:
	put_device(&device->dev);
	return err;
}

/* Files stay open, but hold nothing of the adapter's afterwards. */
static void ucm_remove_one(struct ib_device *ibdev, void *client_data)
{
	struct ucm_device *device = client_data;
	struct ucm_file *file;

	if (device_is_registered(&device->dev))
		cdev_device_del(&device->cdev, &device->dev);

	mutex_lock(&device->files_lock);
	device->ibdev = NULL;
	list_for_each_entry(file, &device->files, device_node)
		ucm_ids_shut(file);
	mutex_unlock(&device->files_lock);

	ida_free(&ucm_indexes, device->index);
	put_device(&device->dev);
}

static struct ib_client ucm_client = {
	.name = "ucm",
	.add = ucm_add_one,
	.remove = ucm_remove_one,
	.no_kverbs_req = true,
};

static int __init ucm_init(void)
{
	int err;

	ib_cm_must_be_the_replacement_not_the_kernels_own();
	err = register_chrdev_region(UCM_FIXED_BASE, UCM_FIXED_NODES,
				     UCM_REGION_NAME);
	if (err)
		return err;
	err = alloc_chrdev_region(&ucm_dynamic_base, 0, UCM_DYNAMIC_NODES,
				  UCM_REGION_NAME);
	if (err)
		goto unregister_fixed;
	err = class_register(&ucm_class);
	if (err)
		goto unregister_dynamic;
	err = class_create_file(&ucm_class, &class_attr_abi_version.attr);
	if (err)
		goto unregister_class;
	err = ib_register_client(&ucm_client);
	if (err)
		goto unregister_class;
	return 0;

unregister_class:
	class_unregister(&ucm_class);
unregister_dynamic:
	unregister_chrdev_region(ucm_dynamic_base, UCM_DYNAMIC_NODES);
unregister_fixed:
	unregister_chrdev_region(UCM_FIXED_BASE, UCM_FIXED_NODES);
	return err;
}

static void __exit ucm_exit(void)
{
	ib_unregister_client(&ucm_client);
	class_unregister(&ucm_class);
	unregister_chrdev_region(ucm_dynamic_base, UCM_DYNAMIC_NODES);
	unregister_chrdev_region(UCM_FIXED_BASE, UCM_FIXED_NODES);
}

module_init(ucm_init);
module_exit(ucm_exit);

MODULE_DESCRIPTION("InfiniBand Connection Manager for user space");
MODULE_LICENSE("Dual BSD/GPL");
