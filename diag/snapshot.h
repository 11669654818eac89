/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Snapshots for user space. They hold nothing, so they can be kept or queued. */
#ifndef CM_SNAPSHOT_H
#define CM_SNAPSHOT_H

#include <net/netlink.h>
#include <uapi/rdma/ib_cm_netlink.h>

#include "base/names.h"
#include "conn/conn.h"

/**
 * struct cm_snapshot - an id or a message, and what has happened to it
 * @net_cookie: Names the namespace that may see it.
 * @device: The device's name.
 * @peer_gid: The peer's GID or IP address.
 * @service_id: The service ID.
 * @peer_lid: The peer's LID.
 * @port: The port's number.
 * @role: "active" or "passive".
 * @message: The message's name.
 * @reason: Why it failed or was refused.
 * @code: The reason in a REJ, or the status in a SIDR_REP.
 * @pkey: The partition.
 * @rule: The number of the rule that denied it.
 * @is_check: It names QP 1, as `ibcm check` does, and so repeats no real failure.
 * @time: When it happened, in ns of real time.
 * @count: How often it has.
 * @event: Its kind, for monitors.
 * @link: "roce" or "infiniband".
 * @old_state: The id's state before.
 * @state: The id's state; NULL in the snapshot of a message.
 * @input: What led from the one to the other.
 * @code_text: @code in words.
 * @local_gid: Our GID or IP address.
 * @interface: On RoCE, the one with that address.
 * @peer_ip: The peer's address in rdma_cm's header.
 * @process: The name of @pid.
 * @pid: The process that made or answered the request, in the first namespace.
 * @settings: What the rules give it.
 * @last_answer: The ms since a probe showed that it stands, at least 1.
 * @local_id: Our communication ID.
 * @peer_id: The peer's.
 * @local_qpn: Our QP.
 * @peer_qpn: The peer's.
 * @alternate_lid: The peer's LID on the alternate path.
 * @age: The id's, in seconds.
 * @mtu: An enum ib_mtu.
 * @sl: The service level.
 * @retries: The resends of the latest message.
 *
 * What is unknown is zero. The strings are constants. One failure repeats another
 * if all before @time is the same, so that part must have no padding.
 */
struct cm_snapshot {
	u64 net_cookie;
	char device[IB_DEVICE_NAME_MAX];
	union ib_gid peer_gid;
	u64 service_id;
	u32 peer_lid;
	u32 port;
	const char *role;
	const char *message;
	const char *reason;
	u32 code;
	u32 pkey;
	u32 rule;
	u32 is_check;
	u64 time;
	u64 count;
	const char *event;
	const char *link;
	const char *old_state;
	const char *state;
	const char *input;
	const char *code_text;
	union ib_gid local_gid;
	char interface[IFNAMSIZ];
	union ib_gid peer_ip;
	char process[TASK_COMM_LEN];
	pid_t pid;
	struct cm_settings settings;
	u32 last_answer;
	u32 local_id;
	u32 peer_id;
	u32 local_qpn;
	u32 peer_qpn;
	u32 alternate_lid;
	u32 age;
	u8 mtu;
	u8 sl;
	u8 retries;
};

/* Under RCU. Each returns the snapshot's namespace, or NULL if the device is gone. */
struct net *cm_snapshot_device(struct cm_snapshot *snap, struct cm_device *dev,
			       const struct ib_gid_attr *sgid_attr);
struct net *cm_snapshot_port(struct cm_snapshot *snap, struct cm_port *port);
struct net *cm_snapshot_id(struct cm_snapshot *snap, struct cm_id *id);
struct net *cm_snapshot_message(struct cm_snapshot *snap, struct cm_port *port,
				const struct cm_address *peer, const struct ib_mad *msg);

struct task_struct *cm_snapshot_task(const struct cm_id *id, pid_t pid);
void cm_snapshot_add_caller(struct cm_snapshot *snap, const struct cm_id *id);
void cm_snapshot_add_message(struct cm_snapshot *snap, const struct ib_mad *msg);
void cm_snapshot_add_refusal(struct cm_snapshot *snap, const struct ib_mad *msg);

#define CM_SETTING_ATTRIBUTE(setting) (IB_CM_NLA_CONNECT_TIMEOUT + (setting))

/* These four leave out what is zero. */
int cm_put_text(struct sk_buff *skb, int type, const char *text);
int cm_put_u32(struct sk_buff *skb, int type, u32 value);
int cm_put_u64(struct sk_buff *skb, int type, u64 value);
int cm_put_gid(struct sk_buff *skb, int type, const union ib_gid *gid);
int cm_put_settings(struct sk_buff *skb, const struct cm_settings *settings);
int cm_snapshot_put(struct sk_buff *skb, const struct cm_snapshot *snap, bool admin);

#endif /* CM_SNAPSHOT_H */
