/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Found only if the RDMA stack lacks this header; see compat/sysfs.c. */
#ifndef CM_COMPAT_IB_SYSFS_H
#define CM_COMPAT_IB_SYSFS_H

#include <rdma/ib_verbs.h>

struct ib_port_attribute {
	struct attribute attr;
	ssize_t (*show)(struct ib_device *ibdev, u32 port_num,
			struct ib_port_attribute *attr, char *buf);
	void *store;
};

/* ib_core declares these in a header that is not installed. */
int ib_port_register_module_stat(struct ib_device *device, u8 port_num, struct kobject *kobj,
				 const struct kobj_type *ktype, const char *name);
void ib_port_unregister_module_stat(struct kobject *kobj);

#endif /* CM_COMPAT_IB_SYSFS_H */
