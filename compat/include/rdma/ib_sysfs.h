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

#endif /* CM_COMPAT_IB_SYSFS_H */
