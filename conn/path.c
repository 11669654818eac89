// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Path records, as REQ and LAP carry them. */
#include "path.h"
#include "mad/mad.h"

#define CM_PERMISSIVE_LID be16_to_cpu(IB_LID_PERMISSIVE)

struct cm_path_fields {
	enum cm_field local_lid, remote_lid, local_gid, remote_gid, flow_label,
		      rate, traffic_class, hop_limit, sl, subnet_local, timeout;
};

#define CM_PATH_FIELDS(path) {						\
	.local_lid = CM_FIELD_##path##_LOCAL_PORT_LID,			\
	.remote_lid = CM_FIELD_##path##_REMOTE_PORT_LID,		\
	.local_gid = CM_FIELD_##path##_LOCAL_PORT_GID,			\
	.remote_gid = CM_FIELD_##path##_REMOTE_PORT_GID,		\
	.flow_label = CM_FIELD_##path##_FLOW_LABEL,			\
	.rate = CM_FIELD_##path##_PACKET_RATE,				\
	.traffic_class = CM_FIELD_##path##_TRAFFIC_CLASS,		\
	.hop_limit = CM_FIELD_##path##_HOP_LIMIT,			\
	.sl = CM_FIELD_##path##_SL,					\
	.subnet_local = CM_FIELD_##path##_SUBNET_LOCAL,			\
	.timeout = CM_FIELD_##path##_LOCAL_ACK_TIMEOUT,			\
}

static const struct cm_path_fields cm_path_fields[] = {
	[CM_REQ_PRIMARY_PATH] = CM_PATH_FIELDS(REQ_PRIMARY),
	[CM_REQ_ALTERNATE_PATH] = CM_PATH_FIELDS(REQ_ALTERNATE),
	[CM_LAP_PATH] = CM_PATH_FIELDS(LAP_ALTERNATE),
};

void cm_path_write(struct ib_mad *msg, enum cm_path_slot slot,
		   const struct sa_path_rec *path, u8 ack_delay)
{
	const struct cm_path_fields *field = &cm_path_fields[slot];
	/* ib_core's accessors only lack the const. */
	struct sa_path_rec *lids = (struct sa_path_rec *)path;
	__be32 slid = sa_path_get_slid(lids), dlid = sa_path_get_dlid(lids);
	union ib_gid sgid = path->sgid, dgid = path->dgid;
	bool routed = path->hop_limit > 1;

	/* OPA LIDs that do not fit the fields travel in the GIDs. */
	if (sa_path_is_opa(lids) && opa_is_extended_lid(dlid, slid)) {
		sgid.global.interface_id = OPA_MAKE_ID(be32_to_cpu(slid));
		dgid.global.interface_id = OPA_MAKE_ID(be32_to_cpu(dlid));
		slid = 0;
		dlid = 0;
	}

	/* Our LIDs mean nothing in another subnet. */
	cm_field_set(field->local_lid, msg,
		     routed ? CM_PERMISSIVE_LID : be32_to_cpu(slid));
	cm_field_set(field->remote_lid, msg,
		     routed ? CM_PERMISSIVE_LID : be32_to_cpu(dlid));
	cm_field_set(field->subnet_local, msg, !routed);
	cm_field_set_bytes(field->local_gid, msg, &sgid, sizeof(sgid));
	cm_field_set_bytes(field->remote_gid, msg, &dgid, sizeof(dgid));
	cm_field_set(field->flow_label, msg, be32_to_cpu(path->flow_label));
	cm_field_set(field->rate, msg, path->rate);
	cm_field_set(field->traffic_class, msg, path->traffic_class);
	cm_field_set(field->hop_limit, msg, path->hop_limit);
	cm_field_set(field->sl, msg, path->sl);
	cm_field_set(field->timeout, msg,
		     cm_ack_timeout(ack_delay, path->packet_life_time));
}

static u32 cm_path_read_lids(struct sa_path_rec *path, enum cm_path_slot slot,
			     const struct ib_mad_recv_wc *wc)
{
	const struct cm_path_fields *field = &cm_path_fields[slot];
	const struct ib_mad *msg = wc->recv_buf.mad;
	u32 theirs = cm_field_get(field->local_lid, msg);
	u32 ours = cm_field_get(field->remote_lid, msg);
	u32 dlid;

	/* Only the packet knows the LIDs on our side of a router. */
	if (!cm_field_get(field->subnet_local, msg)) {
		if (theirs == CM_PERMISSIVE_LID) {
			theirs = ib_lid_cpu16(wc->wc->slid);
			path->sl = wc->wc->sl;
		}
		if (ours == CM_PERMISSIVE_LID)
			ours = wc->wc->dlid_path_bits;
	}

	dlid = slot == CM_REQ_PRIMARY_PATH ? wc->wc->slid : theirs;
	if (sa_path_is_opa(path)) {
		ours = opa_get_lid_from_gid(&path->sgid);
		dlid = opa_get_lid_from_gid(&path->dgid);
		theirs = 0;
	}
	sa_path_set_slid(path, ours);
	sa_path_set_dlid(path, dlid);
	return theirs;
}

static enum sa_path_rec_type cm_path_type(const struct cm_rx *rx, union ib_gid *dgid)
{
	switch (rdma_ah_find_type(rx->port->dev->ib, rx->port->num)) {
	case RDMA_AH_ATTR_TYPE_ROCE:
		return sa_conv_gid_to_pathrec_type(rx->source.gid_type);
	case RDMA_AH_ATTR_TYPE_OPA:
		return ib_is_opa_gid(dgid) ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB;
	default:
		return SA_PATH_REC_TYPE_IB;
	}
}

/**
 * cm_path_read - read a path as its receiver sees it
 * @path: Filled in, but for the service ID, the P_Key and the MTU.
 * @slot: Which path of the message.
 * @rx: The message.
 *
 * Return: The LID that the sender asks data to be sent to, or 0.
 */
u32 cm_path_read(struct sa_path_rec *path, enum cm_path_slot slot, const struct cm_rx *rx)
{
	const struct cm_path_fields *field = &cm_path_fields[slot];
	const struct ib_mad *msg = rx->msg;
	u8 timeout = cm_field_get(field->timeout, msg);

	memset(path, 0, sizeof(*path));
	memcpy(&path->dgid, cm_field_bytes(field->local_gid, msg),
	       sizeof(path->dgid));
	memcpy(&path->sgid, cm_field_bytes(field->remote_gid, msg),
	       sizeof(path->sgid));
	path->rec_type = cm_path_type(rx, &path->dgid);
	path->flow_label = cpu_to_be32(cm_field_get(field->flow_label, msg));
	path->rate = cm_field_get(field->rate, msg);
	path->traffic_class = cm_field_get(field->traffic_class, msg);
	path->hop_limit = cm_field_get(field->hop_limit, msg);
	path->sl = cm_field_get(field->sl, msg);
	path->packet_life_time = timeout ? timeout - 1 : 0;
	path->reversible = 1;
	path->mtu_selector = IB_SA_EQ;
	path->rate_selector = IB_SA_EQ;
	path->packet_life_time_selector = IB_SA_EQ;

	/* RoCE's REQs look routed, but have no LIDs and must keep their SL. */
	return sa_path_is_roce(path) ? 0 : cm_path_read_lids(path, slot, rx->wc);
}

bool cm_req_has_alternate(const struct ib_mad *req)
{
	union ib_gid gid;

	memcpy(&gid, CM_BYTES(REQ_ALTERNATE_LOCAL_PORT_GID, req), sizeof(gid));
	return CM_GET(REQ_ALTERNATE_LOCAL_PORT_LID, req) || ib_is_opa_gid(&gid);
}
