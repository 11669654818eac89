/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The CM's generic netlink family, which the ibcm command reads.
 *
 * An attribute that does not apply, or is not yet known, is left out. Numbers
 * are in host order. States, inputs, messages and reasons are strings, so that
 * a program can show those that are newer than itself.
 *
 * A network namespace sees only its own: on RoCE what uses one of its GIDs, and
 * all else if the device is in it.
 */
#ifndef IB_CM_NETLINK_H
#define IB_CM_NETLINK_H

#define IB_CM_NL_FAMILY		"ib_cm"
#define IB_CM_NL_VERSION	1

/*
 * Both groups get every event. The second, which needs CAP_NET_ADMIN, also gets
 * the communication IDs. Lost events make the socket report ENOBUFS.
 */
#define IB_CM_NL_GROUP_MONITOR	"monitor"
#define IB_CM_NL_GROUP_ADMIN	"monitor_admin"

enum ib_cm_nl_command {
	IB_CM_NL_UNSPEC,
	/* Dumps */
	IB_CM_NL_GET_CONNECTIONS,
	IB_CM_NL_GET_LISTENERS,
	IB_CM_NL_GET_STATS,		/* a message for each port */
	IB_CM_NL_GET_FAILURES,		/* in no order */
	/* Send this after joining a group. Events stop when both are empty. */
	IB_CM_NL_START_MONITOR,
	IB_CM_NL_EVENT,
};

/* Those marked "admin" need CAP_NET_ADMIN. */
enum ib_cm_nl_attribute {
	IB_CM_NLA_UNSPEC,
	IB_CM_NLA_PAD,
	IB_CM_NLA_TIME,			/* u64: ns of CLOCK_REALTIME */
	IB_CM_NLA_EVENT,		/* string: state, resend, reject or drop */
	IB_CM_NLA_DEVICE,		/* string */
	IB_CM_NLA_PORT,			/* u32 */
	IB_CM_NLA_LINK,			/* string: roce or infiniband */
	IB_CM_NLA_OLD_STATE,		/* string */
	IB_CM_NLA_STATE,		/* string */
	IB_CM_NLA_INPUT,		/* string: what changed the state */
	IB_CM_NLA_ROLE,			/* string: active or passive */
	IB_CM_NLA_LOCAL_GID,		/* 16 bytes */
	IB_CM_NLA_PEER_GID,		/* 16 bytes */
	IB_CM_NLA_PEER_LID,		/* u32 */
	IB_CM_NLA_SERVICE_ID,		/* u64 */
	IB_CM_NLA_SERVICE_MASK,		/* u64 */
	IB_CM_NLA_LOCAL_QPN,		/* u32 */
	IB_CM_NLA_PEER_QPN,		/* u32 */
	IB_CM_NLA_PKEY,			/* u32 */
	IB_CM_NLA_SL,			/* u32 */
	IB_CM_NLA_MTU,			/* u32: bytes */
	IB_CM_NLA_ALTERNATE_LID,	/* u32: the peer's, on the alternate path */
	IB_CM_NLA_AGE,			/* u32: seconds since the id was made */
	IB_CM_NLA_RETRIES,		/* u32: resends of the latest message */
	IB_CM_NLA_MODULE,		/* string: the one with the id's handler */
	IB_CM_NLA_CREATOR,		/* u32: PID that made the id or its listener */
	IB_CM_NLA_LOCAL_ID,		/* u32, admin */
	IB_CM_NLA_PEER_ID,		/* u32, admin */
	IB_CM_NLA_COMPARES,		/* flag: the listener compares private data */
	IB_CM_NLA_COMPARE_DATA,		/* 64 bytes, admin */
	IB_CM_NLA_COMPARE_MASK,		/* 64 bytes, admin */
	IB_CM_NLA_MESSAGE,		/* string */
	IB_CM_NLA_REASON,		/* string */
	IB_CM_NLA_CODE,			/* u32: a REJ's reason, a SIDR_REP's status */
	IB_CM_NLA_CODE_TEXT,		/* string: the former in words */
	IB_CM_NLA_COUNT,		/* u64: failures that one entry stands for */
	IB_CM_NLA_COUNTER,		/* nest, repeated: GROUP, NAME and VALUE */
	IB_CM_NLA_LIMIT,		/* nest, repeated: NAME, VALUE and MAXIMUM */
	IB_CM_NLA_GROUP,		/* string */
	IB_CM_NLA_NAME,			/* string */
	IB_CM_NLA_VALUE,		/* u64 */
	IB_CM_NLA_MAXIMUM,		/* u64 */
};

#endif /* IB_CM_NETLINK_H */
