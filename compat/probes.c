// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a kernel has. Each section is compiled alone, and CM_HAS_<name> is 1 if it
 * compiles and 0 if not. The compiler's words are in probed/<name>.log.
 */

/* This one must compile. */
#ifdef PROBE_RDMA_HEADERS
#include <net/genetlink.h>
#include <rdma/ib_cm.h>
#endif

#ifdef PROBE_PREPARE_MRA
#include <rdma/ib_cm.h>
void *probe = ib_prepare_cm_mra;
#endif

#ifdef PROBE_SEND_MRA
#include <rdma/ib_cm.h>
void *probe = ib_send_cm_mra;
#endif

#ifdef PROBE_LISTEN_MASK
#include <rdma/ib_cm.h>
size_t probe = sizeof(ib_cm_listen(NULL, 0, 0));
#endif

#ifdef PROBE_FLUSH
#include <rdma/ib_verbs.h>
u64 probe = IB_DEVICE_FLUSH_GLOBAL | IB_ACCESS_FLUSH_GLOBAL;
#endif

#ifdef PROBE_CONST_DEVNODE
#include <linux/device.h>
char *devnode(const struct device *dev, umode_t *mode);
struct class probe = { .devnode = devnode };
#endif

#ifdef PROBE_ONE_WAY_PATHS
#include <rdma/ib_cm.h>
struct ib_cm_req_param probe = { .primary_path_inbound = NULL };
#endif

#ifdef PROBE_PORT_IMMUTABLE_READ
#include <rdma/ib_verbs.h>
void *probe = ib_port_immutable_read;
#endif

#ifdef PROBE_IB_SYSFS
#include <rdma/ib_sysfs.h>
void *probe = ib_port_sysfs_get_ibdev_kobj;
#endif

#ifdef PROBE_NET_COOKIE
#include <net/net_namespace.h>
size_t probe = sizeof(init_net.net_cookie + 1);
#endif

#ifdef PROBE_GATEWAY_FAMILY
#include <net/route.h>
struct rtable probe = { .rt_gw_family = AF_INET };
#endif

#ifdef PROBE_NLA_STRSCPY
#include <net/netlink.h>
void *probe = nla_strscpy;
#endif

#ifdef PROBE_GROUP_FLAGS
#include <net/genetlink.h>
struct genl_multicast_group probe = { .flags = 0 };
#endif

#ifdef PROBE_MCAST_BIND
#include <net/genetlink.h>
struct genl_family probe = { .mcast_bind = NULL };
#endif

#ifdef PROBE_GET_RANDOM_U8
#include <linux/random.h>
size_t probe = sizeof(get_random_u8());
#endif

#ifdef PROBE_UNLOCKED_LLIST_ADD
#include <linux/llist.h>
void *probe = __llist_add;
#endif

#ifdef PROBE_COPY_TO_USER_NOFAULT
#include <linux/uaccess.h>
size_t probe = sizeof(copy_to_user_nofault(NULL, NULL, 0));
#endif

#ifdef PROBE_STREAM_OPEN
#include <linux/fs.h>
void *probe = stream_open;
#endif

#ifdef PROBE_TIMER_DELETE
#include <linux/timer.h>
void *probe = timer_delete;
#endif

#ifdef PROBE_TIMER_SHUTDOWN
#include <linux/timer.h>
void *probe = timer_shutdown_sync;
#endif

#ifdef PROBE_MIGRATION_DISABLED
#include <linux/sched.h>
size_t probe = sizeof(current->migration_disabled);
#endif
