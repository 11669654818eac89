/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How ib_core and <rdma/ib_cm.h> differ. */
#ifndef CM_COMPAT_RDMA_H
#define CM_COMPAT_RDMA_H

#include <rdma/ib_verbs.h>

/* ib_core declares these in a header that is not installed, or else sysfs.c has them. */
int ib_port_register_client_groups(struct ib_device *ibdev, u32 port_num,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *ibdev, u32 port_num,
				      const struct attribute_group **groups);

#if !CM_HAS_PORT_IMMUTABLE_READ
#define ib_port_immutable_read(ibdev, port) (&(ibdev)->port_data[port].immutable)
#endif

/* The access rights that a QP needs to accept this device's FLUSH requests */
static inline int cm_compat_flush_access(const struct ib_device *ib)
{
#if CM_HAS_FLUSH
	if (ib->attrs.device_cap_flags &
	    (IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT))
		return IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
#endif
	return 0;
}

/* Newer consumers send only one kind of MRA; see exports.c. ib_ucm needs the rest. */
#if !CM_HAS_SEND_MRA
#define IB_CM_MRA_FLAG_DELAY 0x80
struct ib_cm_id;
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len);
#endif

/* ib_cm_listen() once took a mask after the service ID. */
#if CM_HAS_LISTEN_MASK
#define CM_LISTEN_PARAMETERS __be64 service_id, __be64 service_mask
#define CM_LISTEN_MASK service_mask
#define CM_LISTEN_EXACTLY(service_id) service_id, 0
#else
#define CM_LISTEN_PARAMETERS __be64 service_id
#define CM_LISTEN_MASK 0
#define CM_LISTEN_EXACTLY(service_id) service_id
#endif

/* The inbound or outbound path in a struct ib_cm_req_param, or NULL */
#if CM_HAS_ONE_WAY_PATHS
#define cm_compat_one_way_path(param, way) ((param)->primary_path_##way)
#else
#define cm_compat_one_way_path(param, way) NULL
#endif

#endif /* CM_COMPAT_RDMA_H */
