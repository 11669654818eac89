// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As much of ib_core and ib_mad as the CM calls, for InfiniBand and RoCE v1. */
#include <linux/kfifo.h>
#include <rdma/ib_cache.h>

#include "sim.h"
#include "base/clock.h"

struct sim_port {
	struct ib_mad_agent agent;
	struct ib_gid_attr gid;
	struct ib_qp qp;
};

struct sim_host {
	struct ib_device ib;
	struct ib_port_data port_data[SIM_PORTS + 1];
	struct sim_port ports[SIM_PORTS + 1];
};

struct sim_send {
	struct ib_mad_send_buf buf;
	struct sim_packet packet;
	struct list_head posted;
};

struct sim_recv {
	struct ib_mad_recv_wc recv;
	struct ib_wc wc;
	struct ib_grh grh;
	struct ib_mad msg;
};

struct sim_ah {
	struct ib_ah ah;
	struct rdma_ah_attr attr;
};

struct sim sim;
union ib_gid zgid;

static const u16 sim_pkeys[] = { IB_DEFAULT_PKEY_FULL, SIM_OTHER_PKEY };
static struct ib_client *sim_client;
static LIST_HEAD(sim_posted);
static DEFINE_KFIFO(sim_wire, struct sim_packet, 256);

static struct sim_port *sim_port(struct ib_device *ib, u32 port)
{
	return &container_of(ib, struct sim_host, ib)->ports[port];
}

union ib_gid sim_gid(int host, int port)
{
	return (union ib_gid){ .global = {
		.subnet_prefix = cpu_to_be64(0xfe80ULL << 48),
		.interface_id = cpu_to_be64(SIM_GUID(0) + SIM_LID(host, port)),
	} };
}

void sim_add_host(int number)
{
	struct sim_host *host = kvzalloc(sizeof(*host), GFP_KERNEL | __GFP_NOFAIL);
	int port;

	host->ib.phys_port_cnt = SIM_PORTS;
	host->ib.port_data = host->port_data;
	host->ib.node_guid = cpu_to_be64(SIM_GUID(number));
	host->ib.attrs.local_ca_ack_delay = SIM_ACK_DELAY;
	xa_init(&host->ib.client_data);
	write_pnet(&host->ib.coredev.rdma_net, &init_net);
	for (port = 1; port <= SIM_PORTS; port++) {
		u32 *abilities = &host->port_data[port].immutable.core_cap_flags;

		*abilities = sim.roce ? RDMA_CORE_PORT_IBA_ROCE : RDMA_CORE_PORT_IBA_IB;
		if (sim.plain_ports & BIT(port))
			*abilities &= ~RDMA_CORE_CAP_IB_CM;
		if (sim.roce) {
			host->ports[port].gid.gid_type = IB_GID_TYPE_ROCE;
			RCU_INIT_POINTER(host->ports[port].gid.ndev, init_net.loopback_dev);
		}
		host->ports[port].gid.device = &host->ib;
		host->ports[port].gid.port_num = port;
		host->ports[port].gid.gid = sim_gid(number, port);
		host->ports[port].agent.hi_tid = SIM_LID(number, port);
	}
	sim.hosts[number] = &host->ib;
	if (sim_client->add(&host->ib)) {
		sim.hosts[number] = NULL;
		kvfree(host);
	}
}

void sim_remove_host(int number)
{
	struct ib_device *ib = sim.hosts[number];

	if (!ib)
		return;
	sim_client->remove(ib, ib_get_client_data(ib, sim_client));
	sim.hosts[number] = NULL;
	kvfree(ib);
}

bool sim_take(struct sim_packet *packet)
{
	sim_settle();
	return kfifo_get(&sim_wire, packet);
}

void sim_receive(const struct sim_packet *packet)
{
	u32 host = (packet->dlid >> 4) - 1, port = packet->dlid & 15;
	struct ib_mad_agent *agent;
	struct sim_recv *recv;

	if (host >= SIM_HOSTS || !sim.hosts[host] || !port || port > SIM_PORTS)
		return;
	recv = kzalloc(sizeof(*recv), GFP_KERNEL | __GFP_NOFAIL);
	recv->msg = packet->msg;
	recv->wc.byte_len = sizeof(recv->grh) + sizeof(recv->msg) - packet->missing_bytes;
	recv->wc.slid = packet->slid;
	recv->wc.src_qp = 1;
	recv->wc.pkey_index = packet->pkey_index;
	if (packet->grh) {
		recv->wc.wc_flags = IB_WC_GRH;
		recv->grh.sgid = sim_gid((packet->slid >> 4) - 1, packet->slid & 15);
		recv->grh.dgid = sim_gid(host, port);
	}
	recv->recv.wc = &recv->wc;
	recv->recv.recv_buf.grh = &recv->grh;
	recv->recv.recv_buf.mad = &recv->msg;
	sim.recv_buffers++;
	agent = &sim_port(sim.hosts[host], port)->agent;
	agent->recv_handler(agent, NULL, &recv->recv);
}

bool sim_complete_sends(void)
{
	bool any = !list_empty(&sim_posted);
	struct sim_send *send;

	if (sim.hold_completions)
		return false;
	while ((send = list_first_entry_or_null(&sim_posted, struct sim_send, posted))) {
		struct ib_mad_send_wc wc = { &send->buf, sim.send_status };

		list_del(&send->posted);
		/* A full wire loses the packet. */
		if (wc.status == IB_WC_SUCCESS)
			kfifo_put(&sim_wire, send->packet);
		send->buf.mad_agent->send_handler(send->buf.mad_agent, &wc);
	}
	return any;
}

int ib_register_client(struct ib_client *client)
{
	sim_client = client;
	return 0;
}

void ib_unregister_client(struct ib_client *client)
{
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

int ib_modify_port(struct ib_device *ib, u32 port, int mask,
		   struct ib_port_modify *change)
{
	return 0;
}

int ib_port_register_client_groups(struct ib_device *ib, u32 port,
				   const struct attribute_group **groups)
{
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
	struct ib_mad_agent *agent = &sim_port(ib, port)->agent;

	agent->qp = &sim_port(ib, port)->qp;
	agent->send_handler = send_handler;
	agent->recv_handler = recv_handler;
	agent->context = context;
	return agent;
}

void ib_unregister_mad_agent(struct ib_mad_agent *agent)
{
	sim.hold_completions = false;
	sim_complete_sends();
}

struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 qpn,
					   u16 pkey_index, int rmpp, int header_length,
					   int data_length, gfp_t gfp, u8 version)
{
	struct sim_send *send = kzalloc(sizeof(*send), gfp);

	if (!send)
		return ERR_PTR(-ENOMEM);
	send->buf.mad = &send->packet.msg;
	send->buf.mad_agent = agent;
	send->packet.qpn = qpn;
	send->packet.pkey_index = pkey_index;
	send->packet.slid = agent->hi_tid;
	sim.send_buffers++;
	return &send->buf;
}

int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad)
{
	struct rdma_ah_attr *attr = &container_of(buf->ah, struct sim_ah, ah)->attr;
	struct sim_send *send = container_of(buf, struct sim_send, buf);

	WARN_ON(buf->timeout_ms);
	if (sim.post_error)
		return sim.post_error;
	/* A port's MAC ends as its link-local GID does, with its LID. */
	send->packet.dlid = sim.roce ? attr->roce.dmac[ETH_ALEN - 1] : rdma_ah_get_dlid(attr);
	send->packet.grh = attr->ah_flags & IB_AH_GRH;
	send->packet.time = cm_now();
	list_add_tail(&send->posted, &sim_posted);
	return 0;
}

void ib_free_send_mad(struct ib_mad_send_buf *buf)
{
	sim.send_buffers--;
	kfree(buf);
}

void ib_free_recv_mad(struct ib_mad_recv_wc *recv)
{
	sim.recv_buffers--;
	kfree(recv);
}

struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags)
{
	struct sim_ah *ah;

	WARN_ON(!in_task() || irqs_disabled());
	might_sleep_if(flags & RDMA_CREATE_AH_SLEEPABLE);
	if (sim.hosts[0] && sim.handles == (sim.hosts[0]->attrs.max_ah ?: -1))
		return ERR_PTR(-ENOSPC);
	ah = kzalloc(sizeof(*ah), flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC);
	if (!ah)
		return ERR_PTR(-ENOMEM);
	rdma_copy_ah_attr(&ah->attr, attr);
	sim.handles++;
	sim.handles_made++;
	return &ah->ah;
}

int rdma_destroy_ah_user(struct ib_ah *ah, u32 flags, struct ib_udata *udata)
{
	WARN_ON(!in_task() || irqs_disabled());
	rdma_destroy_ah_attr(&container_of(ah, struct sim_ah, ah)->attr);
	sim.handles--;
	kfree(ah);
	return 0;
}

void rdma_hold_gid_attr(const struct ib_gid_attr *attr)
{
	sim.gid_refs++;
}

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	/* Lets KASAN see a reference that has outlived its device. */
	WARN_ON(!READ_ONCE(attr->device));
	sim.gid_refs--;
}

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *ib, u32 port, int index)
{
	sim.gid_refs++;
	return &sim_port(ib, port)->gid;
}

const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *ib,
						const union ib_gid *gid,
						enum ib_gid_type type, u32 port,
						struct net_device *ndev)
{
	const struct ib_gid_attr *attr = &sim_port(ib, port)->gid;

	if (sim.addresses_gone || type != attr->gid_type || memcmp(gid, &attr->gid, sizeof(*gid)))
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
	*gid = sim_port(ib, port)->gid.gid;
	return 0;
}

int ib_get_cached_pkey(struct ib_device *ib, u32 port, int index, u16 *pkey)
{
	if (index >= ARRAY_SIZE(sim_pkeys))
		return -EINVAL;
	*pkey = sim_pkeys[index];
	return 0;
}

int ib_find_cached_pkey(struct ib_device *ib, u32 port, u16 pkey, u16 *index)
{
	for (*index = 0; *index < ARRAY_SIZE(sim_pkeys); ++*index)
		if (sim_pkeys[*index] == (pkey | 0x8000))
			return 0;
	return -ENOENT;
}

void rdma_copy_ah_attr(struct rdma_ah_attr *to, const struct rdma_ah_attr *from)
{
	*to = *from;
	sim.gid_refs += !!to->grh.sgid_attr;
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
