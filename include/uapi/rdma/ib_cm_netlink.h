/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The CM's generic netlink family, which the ibcm command uses.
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

/* Limits of rules. Times are in ms. */
#define IB_CM_MAX_RULES		4096
#define IB_CM_MAX_RULE_NUMBER	999999999
#define IB_CM_MIN_TIMEOUT_MS	100
#define IB_CM_MAX_TIMEOUT_MS	7200000
#define IB_CM_MIN_KEEPALIVE_MS	1000
#define IB_CM_MIN_DEAD_MS	2000
#define IB_CM_MAX_KEEPALIVE_MS	86400000
#define IB_CM_MAX_POLICY_ERROR	511

/* The number of a rule that has none, and follows the one numbered @last */
#define IB_CM_NEXT_RULE(last)	(((last) / 10 + 1) * 10)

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
	/* A dump: for each rule, what its RULE had, and HITS */
	IB_CM_NL_GET_RULES,

	/*
	 * The rest need CAP_NET_ADMIN. EINPROGRESS from the first three means that the
	 * rules have changed, but there was no memory to tell every connection.
	 */
	IB_CM_NL_ADD_RULE,		/* RULE; EEXIST, ENOSPC or EOVERFLOW */
	IB_CM_NL_DEL_RULE,		/* RULE_NUMBER; ENOENT */
	/* With FIRST, these two give EEXIST once any of the four has run. */
	IB_CM_NL_SET_RULES,		/* every RULE, by rising RULE_NUMBER */
	IB_CM_NL_SET_POLICY_ERROR,	/* POLICY_ERROR; until the next SET_RULES */
	/* These take a LOCAL_ID, and give ENOTCONN if it has no connection. */
	IB_CM_NL_KILL,
	IB_CM_NL_PROBE,			/* EOPNOTSUPP for XRC; EBUSY if none may go */
	IB_CM_NL_GET_PROBE,		/* 0 if it stands; EINPROGRESS; ETIMEDOUT */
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
	IB_CM_NLA_PEER_IP,		/* 16 bytes: from rdma_cm's header, on InfiniBand */
	IB_CM_NLA_LAST_ANSWER,		/* u32: ms since a probe showed that it stands */
	IB_CM_NLA_POLICY_ERROR,		/* string: why the latest load failed */
	IB_CM_NLA_FIRST,		/* flag: only if the rules have not been set */
	IB_CM_NLA_HITS,			/* u64 */
	/*
	 * A nest: any of RULE_NUMBER, DEVICE, PORT, PEER_GID, PEER_PREFIX, PEER_LID and
	 * SERVICE_ID, and at least one setting
	 */
	IB_CM_NLA_RULE,
	IB_CM_NLA_RULE_NUMBER,		/* u32 */
	IB_CM_NLA_PEER_PREFIX,		/* u32: bits of PEER_GID */
	/* The settings, each a u32. The first four are in ms, with 0 for "off". */
	IB_CM_NLA_CONNECT_TIMEOUT,
	IB_CM_NLA_DISCONNECT_TIMEOUT,
	IB_CM_NLA_KEEPALIVE,
	IB_CM_NLA_DEAD_AFTER,
	IB_CM_NLA_RNR_TIMER,		/* the QP's code */
	IB_CM_NLA_ACK_TIMEOUT,		/* the QP's code */
	IB_CM_NLA_DENY,			/* 1, or 0 to allow */
};

#endif /* IB_CM_NETLINK_H */
