/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Included before every source file: makes each kernel look like the newest. */
#ifndef CM_COMPAT_H
#define CM_COMPAT_H

#include <linux/version.h>
#include <net/genetlink.h>
#include <rdma/ib_verbs.h>

/* ib_core exports these, but declares them in a header that is not installed. */
int ib_port_register_client_groups(struct ib_device *ibdev, u32 port_num,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *ibdev, u32 port_num,
				      const struct attribute_group **groups);

/*
 * The kernel's consumers now send only one kind of MRA; see mra.c. ib_ucm still
 * needs the rest.
 */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
#define IB_CM_MRA_FLAG_DELAY 0x80
struct ib_cm_id;
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len);
#endif

/* Multicast groups once used the flags of commands. Stable kernels differ. */
#ifndef GENL_MCAST_CAP_NET_ADMIN
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

/* The device that a class's devnode() is given became const. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define DEVNODE_CONST
#else
#define DEVNODE_CONST const
#endif

/* The access rights that a QP needs to accept this device's FLUSH requests */
static inline int cm_compat_flush_access(const struct ib_device *ib)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
	if (ib->attrs.device_cap_flags &
	    (IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT))
		return IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
#endif
	return 0;
}

#endif /* CM_COMPAT_H */
