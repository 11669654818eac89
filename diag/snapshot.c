// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes snapshots of ids and messages, and writes them as netlink attributes. */
#include <linux/pid_namespace.h>
#include <rdma/ib_cache.h>

#include "snapshot.h"
#include "base/clock.h"
#include "conn/conn.h"

/* What has lost its network device falls to the RDMA device's namespace. */
struct net *cm_snapshot_device(struct cm_snapshot *snap, struct cm_device *dev,
			       const struct ib_gid_attr *sgid_attr)
{
	struct net_device *ndev = NULL;
	struct net *net;

	lockdep_assert(rcu_read_lock_held());
	if (cm_device_removed(dev))
		return NULL;
	memset(snap, 0, sizeof(*snap));
	strscpy_pad(snap->device, dev->ib->name, sizeof(snap->device));
	if (sgid_attr) {
		snap->local_gid = sgid_attr->gid;
		ndev = rcu_dereference(sgid_attr->ndev);
	}
	if (ndev)
		memcpy(snap->interface, ndev->name, sizeof(snap->interface) - 1);
	net = ndev ? dev_net(ndev) : read_pnet(&dev->ib->coredev.rdma_net);
	snap->net_cookie = cm_compat_net_cookie(net);
	return net;
}

/* The caller's GID entry, if it has one that is @held and in force, saves a search. */
static struct net *cm_snapshot_address(struct cm_snapshot *snap, struct cm_port *port,
				       const struct cm_address *address,
				       const struct ib_gid_attr *held)
{
	const struct ib_gid_attr *found = NULL;
	struct net *net;

	if (held && !rcu_access_pointer(held->ndev))
		held = NULL;
	if (!held && address && port->roce && !cm_device_removed(port->dev))
		found = cm_address_get_gid(address, port);
	net = cm_snapshot_device(snap, port->dev, held ?: found);
	if (found)
		rdma_put_gid_attr(found);
	if (address)
		snap->local_gid = address->local_gid;
	snap->port = port->num;
	snap->link = port->roce ? "roce" : "infiniband";
	return net;
}

struct net *cm_snapshot_port(struct cm_snapshot *snap, struct cm_port *port)
{
	return cm_snapshot_address(snap, port, NULL, NULL);
}

static struct net *cm_snapshot_connection(struct cm_snapshot *snap, struct cm_id *id)
{
	struct cm_port *port = id->av.peer->port;
	struct net *net = cm_snapshot_address(snap, port, &id->av.peer->address,
					      id->av.attr.grh.sgid_attr);

	snap->role = id->passive ? "passive" : "active";
	snap->peer_gid = id->av.attr.grh.dgid;
	if (!port->roce)
		snap->peer_lid = rdma_ah_get_dlid(&id->av.attr);
	if (id->alt && id->alt->loaded)
		snap->alternate_lid = rdma_ah_get_dlid(&id->alt->av.attr);
	snap->pkey = id->av.pkey;
	snap->sl = id->av.attr.sl;
	snap->mtu = id->qp.mtu;
	snap->local_qpn = id->qp.local_qpn;
	snap->peer_qpn = id->qp.remote_qpn;
	snap->is_check = id->qp.local_qpn == 1 || id->qp.remote_qpn == 1;
	snap->retries = id->timer.retry.retries;
	snap->peer_ip = id->peer_ip;
	if (!id->policy)
		return net;
	snap->settings = id->policy->settings;
	if (id->policy->probe.has_answered)
		snap->last_answer = cm_now() - id->policy->probe.answered ?: 1;
	return net;
}

struct net *cm_snapshot_id(struct cm_snapshot *snap, struct cm_id *id)
	__must_hold(&id->lock)
{
	struct net *net = id->av.peer ? cm_snapshot_connection(snap, id) :
					cm_snapshot_device(snap, id->dev, NULL);

	lockdep_assert_held(&id->lock);
	snap->state = cm_state_names[id->state];
	snap->service_id = be64_to_cpu(id->public.service_id);
	snap->local_id = be32_to_cpu(id->public.local_id);
	snap->peer_id = be32_to_cpu(id->public.remote_id);
	snap->age = (u32)ktime_get_seconds() - id->created;
	return net;
}

/* Under RCU. The process that had this @pid when it used the id, or NULL if it has gone. */
struct task_struct *cm_snapshot_task(const struct cm_id *id, pid_t pid)
{
	struct task_struct *task = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_TGID);

	return task && task->start_time <= (id->created + 2ULL) * NSEC_PER_SEC ? task : NULL;
}

/* A record outlives its process, so it keeps the name. */
void cm_snapshot_add_caller(struct cm_snapshot *snap, const struct cm_id *id)
{
	struct task_struct *task = id->story.caller ? cm_snapshot_task(id, id->story.caller) : NULL;

	snap->pid = id->story.caller;
	/* At worst, a rename at this moment mixes the two names. */
	if (task)
		memcpy(snap->process, task->comm, sizeof(snap->process) - 1);
}

/* With no GRH a peer is known by its LID, but a REQ has its GID and IP address too. */
static void cm_snapshot_peer_from_req(struct cm_snapshot *snap, const struct ib_mad *req)
{
	bool sender = CM_GET(REQ_PRIMARY_LOCAL_PORT_LID, req) == snap->peer_lid;

	if (!sender && CM_GET(REQ_PRIMARY_REMOTE_PORT_LID, req) != snap->peer_lid)
		return;
	memcpy(&snap->peer_gid, sender ? CM_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, req) :
					 CM_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, req),
	       sizeof(snap->peer_gid));
	snap->peer_ip = cm_header_address(snap->service_id,
					  (const void *)CM_BYTES(REQ_PRIVATE_DATA, req), sender);
}

struct net *cm_snapshot_message(struct cm_snapshot *snap, struct cm_port *port,
				const struct cm_address *peer, const struct ib_mad *msg)
{
	struct net *net = cm_snapshot_address(snap, port, peer, NULL);

	cm_snapshot_add_message(snap, msg);
	snap->peer_gid = peer->gid;
	snap->peer_lid = peer->lid;
	if (snap->peer_lid && cm_msg_type(msg) == CM_MSG_REQ)
		cm_snapshot_peer_from_req(snap, msg);
	/* The message may be coming or going, so either id may be ours. */
	if (!snap->service_id)
		snap->service_id = cm_id_service(CM_GET(ANY_LOCAL_COMM_ID, msg), peer) ?:
				   cm_id_service(cm_msg_receiver_id(msg), peer);
	return net;
}

void cm_snapshot_add_message(struct cm_snapshot *snap, const struct ib_mad *msg)
{
	enum cm_msg_type type = cm_msg_type(msg);

	snap->message = cm_message_names[type];
	if (type == CM_MSG_REQ) {
		snap->service_id = CM_GET(REQ_SERVICE_ID, msg);
		snap->pkey = CM_GET(REQ_PARTITION_KEY, msg);
	} else if (type == CM_MSG_SIDR_REQ) {
		snap->service_id = CM_GET(SIDR_REQ_SERVICE_ID, msg);
		snap->pkey = CM_GET(SIDR_REQ_PARTITION_KEY, msg);
	}
}

/* Adds the cause that a REJ or SIDR_REP gives. Other messages add nothing. */
void cm_snapshot_add_refusal(struct cm_snapshot *snap, const struct ib_mad *msg)
{
	enum cm_msg_type type = cm_msg_type(msg);

	if (type == CM_MSG_REJ) {
		snap->code = CM_GET(REJ_REASON, msg);
		snap->code_text = cm_rej_text(snap->code);
	} else if (type == CM_MSG_SIDR_REP) {
		snap->code = CM_GET(SIDR_REP_STATUS, msg);
	}
}

int cm_put_text(struct sk_buff *skb, int type, const char *text)
{
	return text && *text ? nla_put_string(skb, type, text) : 0;
}

int cm_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return value ? nla_put_u32(skb, type, value) : 0;
}

int cm_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return value ? nla_put_u64_64bit(skb, type, value, IB_CM_NLA_PAD) : 0;
}

int cm_put_gid(struct sk_buff *skb, int type, const union ib_gid *gid)
{
	return memchr_inv(gid, 0, sizeof(*gid)) ? nla_put(skb, type, sizeof(*gid), gid) : 0;
}

#define CM_CHECK_ORDER(NAME, least, most) \
	static_assert(CM_SETTING_ATTRIBUTE(CM_##NAME) == IB_CM_NLA_##NAME);
CM_SETTINGS(CM_CHECK_ORDER)

int cm_put_settings(struct sk_buff *skb, const struct cm_settings *settings)
{
	for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
		if (settings->given & BIT(setting) &&
		    nla_put_u32(skb, CM_SETTING_ATTRIBUTE(setting), settings->value[setting]))
			return -EMSGSIZE;
	return 0;
}

static int cm_snapshot_put_id(struct sk_buff *skb, const struct cm_snapshot *snap, bool admin)
{
	return nla_put_string(skb, IB_CM_NLA_STATE, snap->state) ?:
	       nla_put_u32(skb, IB_CM_NLA_AGE, snap->age) ?:
	       cm_put_u32(skb, IB_CM_NLA_LOCAL_ID, admin ? snap->local_id : 0) ?:
	       cm_put_u32(skb, IB_CM_NLA_PEER_ID, admin ? snap->peer_id : 0);
}

static int cm_snapshot_put_connection(struct sk_buff *skb, const struct cm_snapshot *snap)
{
	return nla_put_u32(skb, IB_CM_NLA_SL, snap->sl) ?:
	       nla_put_u32(skb, IB_CM_NLA_RETRIES, snap->retries) ?:
	       cm_put_u32(skb, IB_CM_NLA_MTU, max(ib_mtu_enum_to_int(snap->mtu), 0)) ?:
	       cm_put_u32(skb, IB_CM_NLA_ALTERNATE_LID, snap->alternate_lid) ?:
	       cm_put_u32(skb, IB_CM_NLA_LOCAL_QPN, snap->local_qpn) ?:
	       cm_put_u32(skb, IB_CM_NLA_PEER_QPN, snap->peer_qpn) ?:
	       cm_put_u32(skb, IB_CM_NLA_LAST_ANSWER_MS, snap->last_answer) ?:
	       cm_put_text(skb, IB_CM_NLA_PROCESS, snap->process) ?:
	       /* A process that has gone has no number in any other namespace. */
	       cm_put_u32(skb, IB_CM_NLA_PID,
			  task_active_pid_ns(current) == &init_pid_ns ? snap->pid : 0) ?:
	       cm_put_settings(skb, &snap->settings);
}

/* A request may well be for the service 0. */
static int cm_snapshot_put_service(struct sk_buff *skb, const struct cm_snapshot *snap)
{
	if (!snap->service_id && !snap->state && snap->message != cm_message_names[CM_MSG_REQ] &&
	    snap->message != cm_message_names[CM_MSG_SIDR_REQ])
		return 0;
	return nla_put_u64_64bit(skb, IB_CM_NLA_SERVICE_ID, snap->service_id, IB_CM_NLA_PAD);
}

int cm_snapshot_put(struct sk_buff *skb, const struct cm_snapshot *snap, bool admin)
{
	int ret;

	ret = cm_put_u64(skb, IB_CM_NLA_TIME, snap->time) ?:
	      cm_put_text(skb, IB_CM_NLA_EVENT, snap->event) ?:
	      cm_put_text(skb, IB_CM_NLA_DEVICE, snap->device) ?:
	      cm_put_u32(skb, IB_CM_NLA_PORT, snap->port) ?:
	      cm_put_text(skb, IB_CM_NLA_LINK, snap->link) ?:
	      cm_put_text(skb, IB_CM_NLA_INTERFACE, snap->interface) ?:
	      cm_put_text(skb, IB_CM_NLA_ROLE, snap->role) ?:
	      cm_put_gid(skb, IB_CM_NLA_LOCAL_GID, &snap->local_gid) ?:
	      cm_put_gid(skb, IB_CM_NLA_PEER_GID, &snap->peer_gid) ?:
	      cm_put_u32(skb, IB_CM_NLA_PEER_LID, snap->peer_lid) ?:
	      cm_put_gid(skb, IB_CM_NLA_PEER_IP, &snap->peer_ip) ?:
	      cm_snapshot_put_service(skb, snap) ?:
	      cm_put_u32(skb, IB_CM_NLA_PKEY, snap->pkey) ?:
	      cm_put_text(skb, IB_CM_NLA_OLD_STATE, snap->old_state) ?:
	      cm_put_text(skb, IB_CM_NLA_INPUT, snap->input) ?:
	      cm_put_text(skb, IB_CM_NLA_MESSAGE, snap->message) ?:
	      cm_put_text(skb, IB_CM_NLA_REASON, snap->reason) ?:
	      cm_put_u32(skb, IB_CM_NLA_CODE, snap->code) ?:
	      cm_put_text(skb, IB_CM_NLA_CODE_TEXT, snap->code_text) ?:
	      cm_put_u32(skb, IB_CM_NLA_RULE_NUMBER, snap->rule) ?:
	      cm_put_u64(skb, IB_CM_NLA_COUNT, snap->count);
	if (ret || !snap->state)
		return ret;
	ret = cm_snapshot_put_id(skb, snap, admin);
	if (ret || !snap->role)
		return ret;
	return cm_snapshot_put_connection(skb, snap);
}
