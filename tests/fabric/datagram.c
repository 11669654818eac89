// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* UD messages, to one QP or to a multicast group. Their sender never learns of a loss. */

#include "data.h"

struct membership {
	struct list_head node;
	struct fabric_data_qp *qp;
	union ib_gid gid;
	u16 lid;
};

static void deliver(struct fabric_data_qp *to, const struct fabric_packet *packet,
		    struct fabric_data_qp *from, const struct fabric_request *request)
{
	struct fabric_port *port = fabric_port_of(to);
	union rdma_network_hdr header;
	struct fabric_buffer grh = {
		1, { { (uintptr_t)&header, sizeof(header), FABRIC_DMA_LKEY } }
	};
	struct ib_wc wc = {
		.byte_len = sizeof(header) + request->length,
		.src_qp = from->qp.qp_num,
		.slid = packet->slid,
		.sl = packet->sl,
		.wc_flags = packet->has_grh ? IB_WC_GRH : 0,
		.dlid_path_bits = packet->dlid & fabric_path_mask(port),
	};
	struct fabric_receive receive;

	if (!fabric_pkeys_match(port->config.pkeys[to->attr.pkey_index], packet->pkey) ||
	    packet->qkey != to->attr.qkey) {
		atomic_inc(&port->stats.data_refused);
		return;
	}
	if (!fabric_take_receive(to, &receive))
		return;

	if (fabric_buffer_length(&receive.buffer) < wc.byte_len) {
		wc.status = IB_WC_LOC_LEN_ERR;
	} else if (!fabric_may_access(&to->qp, &receive.buffer, IB_ACCESS_LOCAL_WRITE)) {
		wc.status = IB_WC_LOC_PROT_ERR;
	} else {
		memset(&header, FABRIC_JUNK, sizeof(header));
		fabric_write_grh(&header, packet, request->length);
		fabric_copy(&to->qp, &receive.buffer, 0, &to->qp, &grh);
		fabric_copy(&to->qp, &receive.buffer, sizeof(header), &from->qp, &request->buffer);
	}
	fabric_complete_receive(to, &receive, &wc);
}

static bool is_for(const struct membership *member, const struct fabric_packet *packet)
{
	struct fabric_port *port;

	if (member->lid != packet->dlid || !packet->has_grh || !fabric_qp_receives(member->qp) ||
	    memcmp(&member->gid, &packet->dgid, sizeof(member->gid)))
		return false;
	port = fabric_port_of(member->qp);
	return fabric_is_up(port) && port->config.subnet == packet->subnet &&
	       fabric_switch_forwards(packet, port);
}

static void multicast(struct fabric_data_qp *from, const struct fabric_packet *packet,
		      const struct fabric_request *request)
{
	struct fabric_adapter *adapter;
	struct membership *member;

	list_for_each_entry(adapter, &fabric_adapters, node)
		list_for_each_entry(member, &adapter->memberships, node)
			if (member->qp != from && is_for(member, packet))
				deliver(member->qp, packet, from, request);
}

int fabric_send_datagram(struct fabric_data_qp *qp, const struct fabric_request *request)
{
	struct fabric_port *port = fabric_port_of(qp);
	struct fabric_packet packet;
	struct fabric_data_qp *to;

	if (request->length > ib_mtu_enum_to_int(IB_MTU_4096))
		return IB_WC_LOC_LEN_ERR;
	if (request->ud.ah.port_num != port->num)
		return IB_WC_LOC_QP_OP_ERR;
	if (!fabric_is_up(port))
		return IB_WC_SUCCESS;

	fabric_address_packet(&packet, port, &request->ud.ah, qp->attr.pkey_index);
	packet.qkey = request->ud.qkey & IB_QP_SET_QKEY ? qp->attr.qkey : request->ud.qkey;
	if (request->ud.qpn == IB_MULTICAST_QPN) {
		multicast(qp, &packet, request);
	} else if (fabric_carry(&packet, &port) == FABRIC_DELIVERED) {
		to = fabric_find_qp(port, request->ud.qpn, IB_QPT_UD);
		if (to && fabric_qp_receives(to) && fabric_port_of(to) == port)
			deliver(to, &packet, qp, request);
	}
	return IB_WC_SUCCESS;
}

static struct membership *find_membership(struct ib_qp *qp, const union ib_gid *gid, u16 lid)
{
	struct membership *member;

	list_for_each_entry(member, &to_adapter(qp->device)->memberships, node)
		if (&member->qp->qp == qp && member->lid == lid &&
		    !memcmp(&member->gid, gid, sizeof(*gid)))
			return member;
	return NULL;
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct membership *member = kmalloc(sizeof(*member), GFP_KERNEL);

	if (!member)
		return -ENOMEM;
	*member = (struct membership){ .qp = to_data_qp(qp), .gid = *gid, .lid = lid };
	guard(mutex)(&fabric_mutex);
	if (find_membership(qp, gid, lid))
		kfree(member);
	else
		list_add(&member->node, &to_adapter(qp->device)->memberships);
	return 0;
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct membership *member;

	guard(mutex)(&fabric_mutex);
	member = find_membership(qp, gid, lid);
	if (!member)
		return -EINVAL;
	list_del(&member->node);
	kfree(member);
	return 0;
}

const struct ib_device_ops fabric_multicast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
