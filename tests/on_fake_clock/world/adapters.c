// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As much of fabric.h as the kit calls. A port checks only a packet's LID or MAC. */
#include <rdma/ib_addr.h>

#include "fake.h"

struct fake_recv {
	struct ib_mad_recv_wc recv;
	struct ib_wc wc;
	struct ib_grh grh;
	struct ib_mad msg;
};

static struct ib_client *cm_client;
static LIST_HEAD(adapters);
static fabric_tap_fn tap;
static void *tap_context;

int ib_register_client(struct ib_client *client)
{
	cm_client = client;
	return 0;
}

void ib_unregister_client(struct ib_client *client)
{
}

struct fabric_adapter *fabric_adapter_of(struct ib_device *ib)
{
	return container_of(ib, struct fabric_adapter, ib);
}

struct fabric_port *fabric_port(struct fabric_adapter *adapter, u32 num)
{
	return &adapter->ports[num].port;
}

static void add_port(struct fabric_adapter *adapter, u32 num,
		     const struct fabric_adapter_config *config)
{
	u32 *abilities = &adapter->port_data[num].immutable.core_cap_flags;
	struct fake_port *port = &adapter->ports[num];
	union ib_gid *gid = &port->port.config.gids[0];

	port->port = (struct fabric_port){ &adapter->ib, num, .config = config->ports[num - 1] };
	*abilities = config->ethernet ? RDMA_CORE_PORT_IBA_ROCE : RDMA_CORE_PORT_IBA_IB;
	if (fake.plain_ports & BIT(num))
		*abilities &= ~RDMA_CORE_CAP_IB_CM;
	if (config->ethernet) {
		gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
		gid->global.interface_id = config->guid | cpu_to_be64(num);
		port->gid.gid_type = IB_GID_TYPE_ROCE;
		RCU_INIT_POINTER(port->gid.ndev, init_net.loopback_dev);
	}
	port->gid.device = &adapter->ib;
	port->gid.port_num = num;
	port->gid.gid = *gid;
	port->pd.device = &adapter->ib;
	port->qp.pd = &port->pd;
	port->agent.qp = &port->qp;
	port->agent.hi_tid = be64_to_cpu(gid->global.interface_id);
}

struct fabric_adapter *fabric_add_adapter(const struct fabric_adapter_config *config)
{
	struct fabric_adapter *adapter = kvzalloc(sizeof(*adapter), GFP_KERNEL | __GFP_NOFAIL);
	int ret;

	adapter->ib.phys_port_cnt = FABRIC_PORTS;
	adapter->ib.port_data = adapter->port_data;
	adapter->ib.node_guid = config->guid;
	adapter->ib.attrs.local_ca_ack_delay = FABRIC_ACK_DELAY;
	xa_init(&adapter->ib.client_data);
	write_pnet(&adapter->ib.coredev.rdma_net, &init_net);
	for (u32 num = 1; num <= FABRIC_PORTS; num++)
		add_port(adapter, num, config);
	ret = cm_client->add(&adapter->ib);
	if (ret) {
		kvfree(adapter);
		return ERR_PTR(ret);
	}
	list_add_tail(&adapter->node, &adapters);
	return adapter;
}

void fabric_remove_adapter(struct fabric_adapter *adapter)
{
	for (u32 num = 1; num <= FABRIC_PORTS; num++)
		adapter->ports[num].withhold = false;
	cm_client->remove(&adapter->ib, ib_get_client_data(&adapter->ib, cm_client));
	list_del(&adapter->node);
	kvfree(adapter);
}

void fabric_remove_all_adapters(void)
{
	while (!list_empty(&adapters))
		fabric_remove_adapter(list_first_entry(&adapters, struct fabric_adapter, node));
}

void fabric_withhold_completions(struct fabric_port *port, bool withhold)
{
	container_of(port, struct fake_port, port)->withhold = withhold;
}

void fabric_set_tap(fabric_tap_fn new, void *context)
{
	tap = new;
	tap_context = context;
}

struct fabric_verdict fake_judge(struct fabric_port *from, struct fabric_packet *packet)
{
	struct fabric_verdict verdict = { .copies = !!tap };

	if (tap)
		tap(tap_context, from, packet, &verdict);
	return verdict;
}

static bool is_for(struct fake_port *port, const struct fabric_packet *packet)
{
	u8 mac[ETH_ALEN];

	if (port->gid.gid_type != IB_GID_TYPE_ROCE)
		return packet->dlid == lid_of(&port->port);
	rdma_get_ll_mac((struct in6_addr *)&port->gid.gid, mac);
	return !memcmp(packet->dmac, mac, ETH_ALEN);
}

static void receive(struct fake_port *port, const struct fabric_packet *packet)
{
	struct fake_recv *recv = kzalloc(sizeof(*recv), GFP_KERNEL | __GFP_NOFAIL);

	memcpy(&recv->msg, packet->bytes, sizeof(recv->msg));
	recv->wc.byte_len = sizeof(recv->grh) + packet->length;
	recv->wc.slid = packet->slid;
	recv->wc.src_qp = 1;
	/* A key that the port lacks has just left its table. */
	while (recv->wc.pkey_index < FABRIC_PKEYS &&
	       port->port.config.pkeys[recv->wc.pkey_index] != packet->pkey)
		recv->wc.pkey_index++;
	if (packet->has_grh) {
		recv->wc.wc_flags = IB_WC_GRH;
		recv->grh.sgid = packet->sgid;
		recv->grh.dgid = packet->dgid;
	}
	recv->recv.wc = &recv->wc;
	recv->recv.recv_buf.grh = &recv->grh;
	recv->recv.recv_buf.mad = &recv->msg;
	fake.recv_buffers++;
	port->agent.recv_handler(&port->agent, NULL, &recv->recv);
}

enum fabric_fate fabric_inject(struct fabric_packet *packet)
{
	struct fabric_adapter *adapter;

	list_for_each_entry(adapter, &adapters, node) {
		for (u32 num = 1; num <= FABRIC_PORTS; num++) {
			struct fake_port *port = &adapter->ports[num];

			if (port->agent.recv_handler && is_for(port, packet)) {
				receive(port, packet);
				return FABRIC_DELIVERED;
			}
		}
	}
	return FABRIC_NO_SUCH_LID;
}

void fake_take_addresses(bool gone)
{
	struct fabric_adapter *adapter;

	fake.addresses_gone = gone;
	list_for_each_entry(adapter, &adapters, node)
		for (int num = 1; num <= FABRIC_PORTS; num++)
			if (adapter->ports[num].gid.gid_type == IB_GID_TYPE_ROCE)
				RCU_INIT_POINTER(adapter->ports[num].gid.ndev,
						 gone ? NULL : init_net.loopback_dev);
}
