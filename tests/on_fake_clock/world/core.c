// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As much of ib_core and ib_mad as the CM calls, for InfiniBand and RoCE v1. */
#include <rdma/ib_cache.h>

#include "fake.h"

struct fake_send {
	struct ib_mad_send_buf buf;
	struct fake_port *port;
	struct fabric_packet packet;
	struct list_head posted;
};

struct fake_ah {
	struct ib_ah ah;
	struct rdma_ah_attr attr;
};

struct fake fake;
union ib_gid zgid;

static LIST_HEAD(posted);

bool fake_send_one(void)
{
	struct fabric_verdict verdict;
	struct fabric_packet packet;
	struct ib_mad_send_wc wc;
	struct fake_send *send;

	list_for_each_entry(send, &posted, posted) {
		if (send->port->withhold)
			continue;
		list_del(&send->posted);
		memcpy(&packet, &send->packet, sizeof(packet));
		verdict = fake_judge(&send->port->port, &packet);
		wc = (struct ib_mad_send_wc){ &send->buf, verdict.status };
		send->port->agent.send_handler(&send->port->agent, &wc);
		/* The answer to a Get goes to whoever asked, and not to a CM. */
		if (verdict.copies && !(packet.hdr.method & IB_MGMT_METHOD_RESP))
			fabric_inject(&packet);
		return true;
	}
	return false;
}

void ib_set_client_data(struct ib_device *ib, struct ib_client *client, void *data)
{
	xa_store(&ib->client_data, client->client_id, data, GFP_KERNEL);
}

void ib_register_event_handler(struct ib_event_handler *handler)
{
}

void ib_unregister_event_handler(struct ib_event_handler *handler)
{
}

int ib_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	*attr = (struct ib_port_attr){ .active_mtu = IB_MTU_4096 };
	return 0;
}

int ib_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init)
{
	return -EOPNOTSUPP;
}

struct rdma_restrack_entry *rdma_restrack_get_byid(struct ib_device *ib,
						   enum rdma_restrack_type type, u32 qpn)
{
	static struct rdma_restrack_entry qp = { .user = true, .task = &init_task };

	return qpn && qpn == fake.users_qpn ? &qp : ERR_PTR(-ENOENT);
}

int rdma_restrack_put(struct rdma_restrack_entry *qp)
{
	return 0;
}

int ib_modify_port(struct ib_device *ib, u32 port, int mask,
		   struct ib_port_modify *change)
{
	return 0;
}

int ib_port_register_client_groups(struct ib_device *ib, u32 port,
				   const struct attribute_group **groups)
{
	fake_port(ib, port)->groups = groups;
	return 0;
}

void ib_port_unregister_client_groups(struct ib_device *ib, u32 port,
				      const struct attribute_group **groups)
{
}

struct ib_mad_agent *ib_register_mad_agent(struct ib_device *ib, u32 port,
					   enum ib_qp_type type,
					   struct ib_mad_reg_req *methods, u8 rmpp,
					   ib_mad_send_handler send_handler,
					   ib_mad_recv_handler recv_handler,
					   void *context, u32 flags)
{
	struct ib_mad_agent *agent = &fake_port(ib, port)->agent;

	agent->send_handler = send_handler;
	agent->recv_handler = recv_handler;
	agent->context = context;
	return agent;
}

void ib_unregister_mad_agent(struct ib_mad_agent *agent)
{
	agent->recv_handler = NULL;
	while (fake_send_one())
		;
}

struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 qpn,
					   u16 pkey_index, int rmpp, int header_length,
					   int data_length, gfp_t gfp, u8 version)
{
	struct fake_send *send = kzalloc(sizeof(*send), gfp);

	if (!send)
		return ERR_PTR(-ENOMEM);
	send->buf.mad = send->packet.bytes;
	send->buf.mad_agent = agent;
	send->port = container_of(agent, struct fake_port, agent);
	send->packet.dest_qp = qpn;
	send->packet.pkey = send->port->port.config.pkeys[pkey_index % FABRIC_PKEYS];
	send->packet.slid = lid_of(&send->port->port);
	send->packet.length = IB_MGMT_MAD_SIZE;
	fake.send_buffers++;
	return &send->buf;
}

int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad)
{
	struct rdma_ah_attr *attr = &container_of(buf->ah, struct fake_ah, ah)->attr;
	struct fake_send *send = container_of(buf, struct fake_send, buf);

	WARN_ON(buf->timeout_ms);
	if (fake.post_error)
		return fake.post_error;
	send->packet.dlid = rdma_ah_get_dlid(attr);
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE)
		memcpy(send->packet.dmac, attr->roce.dmac, ETH_ALEN);
	send->packet.has_grh = attr->ah_flags & IB_AH_GRH;
	send->packet.sgid = send->port->gid.gid;
	send->packet.dgid = attr->grh.dgid;
	list_add_tail(&send->posted, &posted);
	return 0;
}

void ib_free_send_mad(struct ib_mad_send_buf *buf)
{
	fake.send_buffers--;
	kfree(buf);
}

void ib_free_recv_mad(struct ib_mad_recv_wc *recv)
{
	fake.recv_buffers--;
	kfree(recv);
}

struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags)
{
	struct fake_ah *ah;

	WARN_ON(!in_task() || irqs_disabled());
	might_sleep_if(flags & RDMA_CREATE_AH_SLEEPABLE);
	if (fake.handles == (pd->device->attrs.max_ah ?: -1))
		return ERR_PTR(-ENOSPC);
	ah = kzalloc(sizeof(*ah), flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC);
	if (!ah)
		return ERR_PTR(-ENOMEM);
	rdma_copy_ah_attr(&ah->attr, attr);
	fake.handles++;
	fake.handles_made++;
	return &ah->ah;
}

int rdma_destroy_ah_user(struct ib_ah *ah, u32 flags, struct ib_udata *udata)
{
	WARN_ON(!in_task() || irqs_disabled());
	rdma_destroy_ah_attr(&container_of(ah, struct fake_ah, ah)->attr);
	fake.handles--;
	kfree(ah);
	return 0;
}

void rdma_hold_gid_attr(const struct ib_gid_attr *attr)
{
	fake.gid_refs++;
}

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	/* Lets KASAN see a reference that has outlived its device. */
	WARN_ON(!READ_ONCE(attr->device));
	fake.gid_refs--;
}

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *ib, u32 port, int index)
{
	fake.gid_refs++;
	return &fake_port(ib, port)->gid;
}

const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *ib,
						const union ib_gid *gid,
						enum ib_gid_type type, u32 port,
						struct net_device *ndev)
{
	const struct ib_gid_attr *attr = &fake_port(ib, port)->gid;

	if (fake.addresses_gone || type != attr->gid_type || memcmp(gid, &attr->gid, sizeof(*gid)))
		return ERR_PTR(-ENOENT);
	return rdma_get_gid_attr(ib, port, 0);
}

const struct ib_gid_attr *rdma_find_gid(struct ib_device *ib, const union ib_gid *gid,
					enum ib_gid_type type, struct net_device *ndev)
{
	const struct ib_gid_attr *attr = rdma_find_gid_by_port(ib, gid, type, 1, ndev);

	return IS_ERR(attr) ? rdma_find_gid_by_port(ib, gid, type, 2, ndev) : attr;
}

int rdma_query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	*gid = fake_port(ib, port)->gid.gid;
	return 0;
}

int ib_get_cached_pkey(struct ib_device *ib, u32 port, int index, u16 *pkey)
{
	if (index >= FABRIC_PKEYS)
		return -EINVAL;
	*pkey = fake_port(ib, port)->port.config.pkeys[index];
	return 0;
}

int ib_find_cached_pkey(struct ib_device *ib, u32 port, u16 pkey, u16 *index)
{
	for (*index = 0; *index < FABRIC_PKEYS; ++*index)
		if (fake_port(ib, port)->port.config.pkeys[*index] == (pkey | 0x8000))
			return 0;
	return -ENOENT;
}

void rdma_copy_ah_attr(struct rdma_ah_attr *to, const struct rdma_ah_attr *from)
{
	*to = *from;
	fake.gid_refs += !!to->grh.sgid_attr;
}

void rdma_destroy_ah_attr(struct rdma_ah_attr *attr)
{
	if (attr->grh.sgid_attr)
		rdma_put_gid_attr(attr->grh.sgid_attr);
	attr->grh.sgid_attr = NULL;
}

void rdma_move_grh_sgid_attr(struct rdma_ah_attr *attr, union ib_gid *dgid,
			     u32 flow_label, u8 hop_limit, u8 traffic_class,
			     const struct ib_gid_attr *sgid_attr)
{
	rdma_ah_set_grh(attr, dgid, flow_label, 0, hop_limit, traffic_class);
	attr->grh.sgid_attr = sgid_attr;
}

int ib_init_ah_attr_from_path(struct ib_device *ib, u32 port, struct sa_path_rec *path,
			      struct rdma_ah_attr *attr,
			      const struct ib_gid_attr *sgid_attr)
{
	*attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(ib, port),
		.port_num = port,
		.sl = path->sl,
	};
	rdma_ah_set_dlid(attr, be16_to_cpu(path->ib.dlid));
	if (sa_path_is_roce(path))
		memcpy(attr->roce.dmac, path->roce.dmac, ETH_ALEN);
	if (path->hop_limit) {
		rdma_hold_gid_attr(sgid_attr);
		rdma_move_grh_sgid_attr(attr, &path->dgid, be32_to_cpu(path->flow_label),
					path->hop_limit, path->traffic_class, sgid_attr);
	}
	return 0;
}

int ib_get_gids_from_rdma_hdr(const union rdma_network_hdr *hdr,
			      enum rdma_network_type type, union ib_gid *sgid,
			      union ib_gid *dgid)
{
	*sgid = hdr->ibgrh.sgid;
	*dgid = hdr->ibgrh.dgid;
	return 0;
}

int ib_get_rdma_header_version(const union rdma_network_hdr *hdr)
{
	return 6;
}
