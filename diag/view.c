// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes snapshots of ids and messages, and writes them as netlink attributes. */
#include <rdma/ib_cache.h>

#include "conn/alt.h"
#include "view.h"

#define CM_STATE_NAME(name, public, resends)	#name,
#define CM_INPUT_NAME(name)			#name,
#define CM_REASON_NAME(NAME, name)		#name,

/* In the order of their enums. CM_SAME_STATE and CM_REASON_NONE have no name. */
const char *const cm_state_names[CM_STATE_COUNT] = { NULL, CM_STATES(CM_STATE_NAME) };
const char *const cm_input_names[CM_INPUT_COUNT] = { CM_INPUTS(CM_INPUT_NAME) };

const char *const cm_reason_names[CM_REASONS] = {
	NULL,
	CM_DROPS(CM_REASON_NAME)
	CM_REJECTS(CM_REASON_NAME)
	CM_ODDITIES(CM_REASON_NAME)
};

const char *const cm_message_names[CM_MSG_TYPES] = {
	[CM_MSG_REQ] = "REQ",
	[CM_MSG_MRA] = "MRA",
	[CM_MSG_REJ] = "REJ",
	[CM_MSG_REP] = "REP",
	[CM_MSG_RTU] = "RTU",
	[CM_MSG_DREQ] = "DREQ",
	[CM_MSG_DREP] = "DREP",
	[CM_MSG_SIDR_REQ] = "SIDR_REQ",
	[CM_MSG_SIDR_REP] = "SIDR_REP",
	[CM_MSG_LAP] = "LAP",
	[CM_MSG_APR] = "APR",
};

/* What has lost its network device falls to the RDMA device's namespace. */
struct net *cm_view_device(struct cm_view *view, struct cm_device *dev,
			   const struct ib_gid_attr *sgid_attr)
{
	struct net_device *ndev = NULL;
	struct net *net;

	if (cm_device_removed(dev))
		return NULL;
	memset(view, 0, sizeof(*view));
	strscpy_pad(view->device, dev->ib->name, sizeof(view->device));
	if (sgid_attr) {
		view->local_gid = sgid_attr->gid;
		ndev = rcu_dereference(sgid_attr->ndev);
	}
	net = ndev ? dev_net(ndev) : read_pnet(&dev->ib->coredev.rdma_net);
	view->net_cookie = net->net_cookie;
	return net;
}

struct net *cm_view_port(struct cm_view *view, struct cm_port *port,
			 const struct cm_address *address)
{
	const struct ib_gid_attr *entry = NULL;
	struct net *net;

	if (address && port->roce && !cm_device_removed(port->dev))
		entry = cm_address_get_gid(address, port);
	net = cm_view_device(view, port->dev, entry);
	if (entry)
		rdma_put_gid_attr(entry);
	if (address)
		view->local_gid = address->local_gid;
	view->port = port->num;
	view->link = port->roce ? "roce" : "infiniband";
	return net;
}

static struct net *cm_view_connection(struct cm_view *view, struct cm_id *id)
{
	struct cm_port *port = id->av.peer->port;
	struct net *net = cm_view_port(view, port, &id->av.peer->address);

	view->role = id->passive ? "passive" : "active";
	view->peer_gid = id->av.attr.grh.dgid;
	if (!port->roce)
		view->peer_lid = rdma_ah_get_dlid(&id->av.attr);
	if (id->alt && id->alt->loaded)
		view->alternate_lid = rdma_ah_get_dlid(&id->alt->av.attr);
	view->pkey = id->av.pkey;
	view->sl = id->av.attr.sl;
	view->mtu = id->mtu;
	view->local_qpn = id->local_qpn;
	view->peer_qpn = id->remote_qpn;
	view->retries = id->retry.retries;
	return net;
}

struct net *cm_view_id(struct cm_view *view, struct cm_id *id)
	__must_hold(&id->lock)
{
	struct net *net = id->av.peer ? cm_view_connection(view, id) :
					cm_view_device(view, id->dev, NULL);

	view->state = cm_state_names[id->state];
	view->service_id = be64_to_cpu(id->public.service_id);
	view->local_id = be32_to_cpu(id->public.local_id);
	view->peer_id = be32_to_cpu(id->public.remote_id);
	view->age = (u32)ktime_get_seconds() - id->created;
	return net;
}

/* With no GRH a peer is known by its LID, but a REQ has its GID too. */
static void cm_view_gid_from_req(struct cm_view *view, const struct ib_mad *req)
{
	if (CM_GET(REQ_PRIMARY_LOCAL_PORT_LID, req) == view->peer_lid)
		memcpy(&view->peer_gid, CM_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, req),
		       sizeof(view->peer_gid));
	else if (CM_GET(REQ_PRIMARY_REMOTE_PORT_LID, req) == view->peer_lid)
		memcpy(&view->peer_gid, CM_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, req),
		       sizeof(view->peer_gid));
}

struct net *cm_view_message(struct cm_view *view, struct cm_port *port,
			    const struct cm_address *peer, const struct ib_mad *msg)
{
	struct net *net = cm_view_port(view, port, peer);

	cm_view_add_message(view, msg);
	if (!peer)
		return net;
	view->peer_gid = peer->gid;
	view->peer_lid = peer->lid;
	if (view->peer_lid && cm_msg_type(msg) == CM_MSG_REQ)
		cm_view_gid_from_req(view, msg);
	/* The message may be coming or going, so either id may be ours. */
	if (!view->service_id)
		view->service_id = cm_id_service(CM_GET(ANY_LOCAL_COMM_ID, msg), peer) ?:
				   cm_id_service(cm_msg_receiver_id(msg), peer);
	return net;
}

void cm_view_add_message(struct cm_view *view, const struct ib_mad *msg)
{
	enum cm_msg_type type = cm_msg_type(msg);

	view->message = cm_message_names[type];
	if (type == CM_MSG_REQ) {
		view->service_id = CM_GET(REQ_SERVICE_ID, msg);
		view->pkey = CM_GET(REQ_PARTITION_KEY, msg);
	} else if (type == CM_MSG_SIDR_REQ) {
		view->service_id = CM_GET(SIDR_REQ_SERVICE_ID, msg);
		view->pkey = CM_GET(SIDR_REQ_PARTITION_KEY, msg);
	}
}

/* Adds the cause that a REJ or SIDR_REP gives. Other messages add nothing. */
void cm_view_add_refusal(struct cm_view *view, const struct ib_mad *msg)
{
	enum cm_msg_type type = cm_msg_type(msg);

	if (type == CM_MSG_REJ) {
		view->code = CM_GET(REJ_REASON, msg);
		view->code_text = ibcm_reject_msg(view->code);
	} else if (type == CM_MSG_SIDR_REP) {
		view->code = CM_GET(SIDR_REP_STATUS, msg);
	}
}

/* These four leave out what is zero. */
static int cm_put_text(struct sk_buff *skb, int type, const char *text)
{
	return text ? nla_put_string(skb, type, text) : 0;
}

static int cm_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return value ? nla_put_u32(skb, type, value) : 0;
}

static int cm_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return value ? nla_put_u64_64bit(skb, type, value, IB_CM_NLA_PAD) : 0;
}

static int cm_put_gid(struct sk_buff *skb, int type, const union ib_gid *gid)
{
	return memchr_inv(gid, 0, sizeof(*gid)) ? nla_put(skb, type, sizeof(*gid), gid) : 0;
}

static int cm_view_put_id(struct sk_buff *skb, const struct cm_view *view, bool admin)
{
	return nla_put_string(skb, IB_CM_NLA_STATE, view->state) ?:
	       nla_put_u32(skb, IB_CM_NLA_AGE, view->age) ?:
	       cm_put_u32(skb, IB_CM_NLA_LOCAL_ID, admin ? view->local_id : 0) ?:
	       cm_put_u32(skb, IB_CM_NLA_PEER_ID, admin ? view->peer_id : 0);
}

static int cm_view_put_connection(struct sk_buff *skb, const struct cm_view *view)
{
	return nla_put_u32(skb, IB_CM_NLA_SL, view->sl) ?:
	       nla_put_u32(skb, IB_CM_NLA_RETRIES, view->retries) ?:
	       cm_put_u32(skb, IB_CM_NLA_MTU, max(ib_mtu_enum_to_int(view->mtu), 0)) ?:
	       cm_put_u32(skb, IB_CM_NLA_ALTERNATE_LID, view->alternate_lid) ?:
	       cm_put_u32(skb, IB_CM_NLA_LOCAL_QPN, view->local_qpn) ?:
	       cm_put_u32(skb, IB_CM_NLA_PEER_QPN, view->peer_qpn);
}

int cm_view_put(struct sk_buff *skb, const struct cm_view *view, bool admin)
{
	int ret;

	ret = cm_put_u64(skb, IB_CM_NLA_TIME, view->time) ?:
	      cm_put_text(skb, IB_CM_NLA_EVENT, view->event) ?:
	      cm_put_text(skb, IB_CM_NLA_DEVICE, view->device) ?:
	      cm_put_u32(skb, IB_CM_NLA_PORT, view->port) ?:
	      cm_put_text(skb, IB_CM_NLA_LINK, view->link) ?:
	      cm_put_text(skb, IB_CM_NLA_ROLE, view->role) ?:
	      cm_put_gid(skb, IB_CM_NLA_LOCAL_GID, &view->local_gid) ?:
	      cm_put_gid(skb, IB_CM_NLA_PEER_GID, &view->peer_gid) ?:
	      cm_put_u32(skb, IB_CM_NLA_PEER_LID, view->peer_lid) ?:
	      cm_put_u64(skb, IB_CM_NLA_SERVICE_ID, view->service_id) ?:
	      cm_put_u32(skb, IB_CM_NLA_PKEY, view->pkey) ?:
	      cm_put_text(skb, IB_CM_NLA_OLD_STATE, view->old_state) ?:
	      cm_put_text(skb, IB_CM_NLA_INPUT, view->input) ?:
	      cm_put_text(skb, IB_CM_NLA_MESSAGE, view->message) ?:
	      cm_put_text(skb, IB_CM_NLA_REASON, view->reason) ?:
	      cm_put_u32(skb, IB_CM_NLA_CODE, view->code) ?:
	      cm_put_text(skb, IB_CM_NLA_CODE_TEXT, view->code_text) ?:
	      cm_put_u64(skb, IB_CM_NLA_COUNT, view->count);
	if (ret || !view->state)
		return ret;
	ret = cm_view_put_id(skb, view, admin);
	if (ret || !view->role)
		return ret;
	return cm_view_put_connection(skb, view);
}
