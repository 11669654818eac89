/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Made by `make netlink`, from Documentation/netlink/ib_cm.yaml. */
/*
 * The CM's generic netlink family, which the ibcm command uses.
 *
 * An attribute that does not apply, or is not yet known, is left out. Numbers
 * are in host order. States, inputs, messages and reasons are strings, so that
 * a program can show those that are newer than itself. What is marked "admin"
 * needs CAP_NET_ADMIN.
 *
 * A network namespace sees only its own: on RoCE what uses one of its GIDs, and
 * all else if the device is in it.
 */
#ifndef IB_CM_NETLINK_H
#define IB_CM_NETLINK_H

#define IB_CM_NL_FAMILY		"ib_cm"
#define IB_CM_NL_VERSION	1

#define IB_CM_NL_GROUP_MONITOR	"monitor"
#define IB_CM_NL_GROUP_ADMIN	"monitor_admin" /* admin */
#define IB_CM_NL_GROUP_CAPTURE	"capture" /* admin */

#define IB_CM_MAX_RULES		4096
#define IB_CM_MAX_RULE_NUMBER	999999999
/* A rule with no number gets the next multiple of this. */
#define IB_CM_RULE_STEP		10
#define IB_CM_MIN_TIMEOUT_MS	100
#define IB_CM_MAX_TIMEOUT_MS	7200000
#define IB_CM_MIN_KEEPALIVE_MS	1000
#define IB_CM_MIN_DEAD_MS	2000
#define IB_CM_MAX_KEEPALIVE_MS	86400000
#define IB_CM_MAX_POLICY_ERROR	511

enum ib_cm_nl_command {
	/* Unused */
	IB_CM_NL_UNSPEC,
	/* A dump. If it is marked as interrupted, some COOKIE may come twice. */
	IB_CM_NL_GET_CONNECTIONS,
	/* Likewise */
	IB_CM_NL_GET_LISTENERS,
	/* A dump, with a message for each port */
	IB_CM_NL_GET_STATS,
	/* A dump, in no order. An entry about an id also has what a connection has. */
	IB_CM_NL_GET_FAILURES,
	/* Send this after joining a monitor group. Events stop when both are empty. */
	IB_CM_NL_START_MONITOR,
	/* A change of state also has what a connection has. */
	IB_CM_NL_EVENT,
	/* A dump, of what each RULE had, and its HITS */
	IB_CM_NL_GET_RULES,
	/*
	 * EEXIST, ENOSPC or EOVERFLOW. From this and the next two, EINPROGRESS means
	 * that the rules have changed, but there was no memory to tell every connection.
	 */
	IB_CM_NL_ADD_RULE, /* admin */
	/* ENOENT */
	IB_CM_NL_DEL_RULE, /* admin */
	/*
	 * Takes every RULE, by rising RULE_NUMBER. With FIRST, this and the next give
	 * EEXIST once any of the four has run.
	 */
	IB_CM_NL_SET_RULES, /* admin */
	/* It lasts until the next SET_RULES. */
	IB_CM_NL_SET_POLICY_ERROR, /* admin */
	/* This and the next two give ENOTCONN if the id has no connection. */
	IB_CM_NL_KILL, /* admin */
	/* EOPNOTSUPP for XRC; EBUSY if no probe may go */
	IB_CM_NL_PROBE, /* admin */
	/* 0 if it stands; EINPROGRESS; ETIMEDOUT */
	IB_CM_NL_GET_PROBE, /* admin */
	/* A dump, with one message or none */
	IB_CM_NL_GET_POLICY_ERROR,
	/* A dump of ended connections, in no order. Each also has what a connection has. */
	IB_CM_NL_GET_HISTORY,
	/*
	 * Send this after joining the capture group. Packets stop when that is empty.
	 * Those that were waiting are sent before the reply.
	 */
	IB_CM_NL_START_CAPTURE, /* admin */
	/* A message that was posted, or received */
	IB_CM_NL_PACKET,
};

enum ib_cm_nl_attribute {
	IB_CM_NLA_UNSPEC,		/* unused */
	IB_CM_NLA_PAD,			/* pad */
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
	IB_CM_NLA_LOCAL_ID,		/* u32: admin */
	IB_CM_NLA_PEER_ID,		/* u32: admin */
	IB_CM_NLA_COMPARES,		/* flag: the listener compares private data */
	IB_CM_NLA_COMPARE_DATA,		/* binary: 64 bytes, admin */
	IB_CM_NLA_COMPARE_MASK,		/* binary: 64 bytes, admin */
	IB_CM_NLA_MESSAGE,		/* string */
	IB_CM_NLA_REASON,		/* string */
	IB_CM_NLA_CODE,			/* u32: a REJ's reason, a SIDR_REP's status */
	IB_CM_NLA_CODE_TEXT,		/* string: the former in words */
	IB_CM_NLA_COUNT,		/* u64: failures that one entry stands for */
	IB_CM_NLA_COUNTER,		/* nest */
	IB_CM_NLA_LIMIT,		/* nest */
	IB_CM_NLA_GROUP,		/* string: a counter's */
	IB_CM_NLA_NAME,			/* string */
	IB_CM_NLA_VALUE,		/* u64 */
	IB_CM_NLA_MAXIMUM,		/* u64: a limit's */
	IB_CM_NLA_PEER_IP,		/* 16 bytes: from rdma_cm's header, on InfiniBand */
	IB_CM_NLA_LAST_ANSWER_MS,	/* u32: since a probe showed that it stands */
	IB_CM_NLA_POLICY_ERROR,		/* string: why the latest load failed */
	IB_CM_NLA_FIRST,		/* flag: only if the rules have not been set */
	IB_CM_NLA_HITS,			/* u64 */
	IB_CM_NLA_RULE,			/* nest */
	IB_CM_NLA_RULE_NUMBER,		/* u32 */
	IB_CM_NLA_PEER_PREFIX,		/* u32: bits of PEER_GID */
	IB_CM_NLA_CONNECT_TIMEOUT,	/* u32: ms, or 0 for off */
	IB_CM_NLA_DISCONNECT_TIMEOUT,	/* u32: likewise */
	IB_CM_NLA_KEEPALIVE,		/* u32: likewise */
	IB_CM_NLA_DEAD_AFTER,		/* u32: likewise */
	IB_CM_NLA_RNR_TIMER,		/* u32: the QP's code */
	IB_CM_NLA_ACK_TIMEOUT,		/* u32: the QP's code */
	IB_CM_NLA_DENY,			/* u32: 1, or 0 to allow */
	IB_CM_NLA_COOKIE,		/* u64: tells ids apart, for any user */
	IB_CM_NLA_INTERFACE,		/* string: the one with our address, on RoCE */
	IB_CM_NLA_ASKED_FOR,		/* 16 bytes: our address or GID, as the REQ has it */
	IB_CM_NLA_ERRNO,		/* u32: what the request's handler returned */
	IB_CM_NLA_PORT_MTU,		/* u32: bytes */
	IB_CM_NLA_HAS_DATA,		/* flag: the REJ has private data */
	IB_CM_NLA_DATA,			/* binary: that, less its last zeros; admin */
	IB_CM_NLA_HEARD,		/* string: mra or other, if the peer sent any */
	IB_CM_NLA_WAITED_MS,		/* u32: for the answer that did not come */
	IB_CM_NLA_RESENDS,		/* u32: the id's, with its early copies */
	IB_CM_NLA_HANDSHAKE_US,		/* u32 */
	IB_CM_NLA_LIVED_MS,		/* u64 */
	IB_CM_NLA_ENDED_BY,		/* string: local or peer */
	IB_CM_NLA_PID,			/* u32: the process that connected, or answered */
	IB_CM_NLA_PROCESS,		/* string: its name */
	IB_CM_NLA_STOPPED,		/* flag: the port's QP1 is in the error state */
	IB_CM_NLA_STUCK_MS,		/* u32: since its waiting sends last moved */
	IB_CM_NLA_HANDSHAKE_TOTAL_US,	/* u64 */
	IB_CM_NLA_OUTGOING,		/* flag */
	IB_CM_NLA_PACKET,		/* binary: the MAD, or as much as arrived */
	IB_CM_NLA_MISSED,		/* u64: packets, in all namespaces, since loading */
};

#endif /* IB_CM_NETLINK_H */
