// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adapters as ib_core sees them, their ports' events, and the module itself. */

#include <linux/debugfs.h>
#include <linux/module.h>

#include "fabric_priv.h"

struct fabric_pd {
	struct ib_pd pd;
};

DEFINE_MUTEX(fabric_mutex);	/* see fabric_priv.h */
LIST_HEAD(fabric_adapters);
struct workqueue_struct *fabric_wq;
/* Consumers take it for granted that an adapter sits on some bus. */
static struct device *bus;

static unsigned int adapters = FABRIC_D + 1;
module_param(adapters, uint, 0444);
MODULE_PARM_DESC(adapters, "How many of the standard adapters to start with (0 to 8)");

struct fabric_port *fabric_port(struct fabric_adapter *adapter, u32 num)
{
	return &adapter->ports[num - 1].port;
}
EXPORT_SYMBOL_GPL(fabric_port);

struct fabric_adapter *fabric_adapter_of(struct ib_device *device)
{
	return to_adapter(device);
}
EXPORT_SYMBOL_GPL(fabric_adapter_of);

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	attr->sys_image_guid = device->node_guid;
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_AUTO_PATH_MIG |
				 IB_DEVICE_RC_RNR_NAK_GEN;
	attr->max_qp = U16_MAX;
	attr->max_qp_wr = FABRIC_MAX_WR;
	attr->max_cqe = U16_MAX;
	attr->max_send_sge = FABRIC_DATA_SGE;
	attr->max_recv_sge = FABRIC_DATA_SGE;
	attr->max_sge_rd = FABRIC_DATA_SGE;
	attr->max_qp_rd_atom = FABRIC_READS;
	attr->max_qp_init_rd_atom = FABRIC_READS;
	attr->max_srq = U16_MAX;
	attr->max_srq_wr = FABRIC_MAX_WR;
	attr->max_srq_sge = FABRIC_DATA_SGE;
	attr->max_mr_size = U32_MAX;
	attr->page_size_cap = PAGE_SIZE;
	attr->max_fast_reg_page_list_len = FABRIC_MR_PAGES;
	attr->max_pkeys = FABRIC_PKEYS;
	if (to_adapter(device)->habits & FABRIC_FEW_HANDLES)
		attr->max_ah = FABRIC_FEW;
	attr->local_ca_ack_delay = FABRIC_ACK_DELAY;
	return 0;
}

static int gid_table_size(const struct fabric_port *port)
{
	return port->netdev ? FABRIC_ETHERNET_GIDS : FABRIC_GIDS;
}

static int pkey_table_size(const struct fabric_port *port)
{
	return port->netdev ? 1 : FABRIC_PKEYS;
}

static int get_port_immutable(struct ib_device *device, u32 num,
			      struct ib_port_immutable *immutable)
{
	struct fabric_port *port = fabric_port(to_adapter(device), num);

	immutable->pkey_tbl_len = pkey_table_size(port);
	immutable->gid_tbl_len = gid_table_size(port);
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	if (port->netdev) {
		immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE |
					    RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
		return 0;
	}

	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	if (!fabric_is_managed(port))
		immutable->core_cap_flags &= ~(RDMA_CORE_CAP_IB_SMI | RDMA_CORE_CAP_IB_SA);
	if (to_adapter(device)->opa)
		immutable->core_cap_flags |= RDMA_CORE_CAP_OPA_AH;
	if (to_adapter(device)->habits & FABRIC_GRH_REQUIRED)
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	return 0;
}

static int query_port(struct ib_device *device, u32 num,
		      struct ib_port_attr *attr)
{
	struct fabric_port *port = fabric_port(to_adapter(device), num);

	fabric_might_sleep();
	guard(spinlock_irqsave)(&to_adapter(device)->lock);
	attr->subnet_prefix = FABRIC_PREFIX(port->config.subnet);
	attr->state = fabric_is_up(port) ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = fabric_is_up(port) ? IB_PORT_PHYS_STATE_LINK_UP :
						IB_PORT_PHYS_STATE_POLLING;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = gid_table_size(port);
	attr->pkey_tbl_len = pkey_table_size(port);
	attr->ip_gids = !!port->netdev;
	attr->port_cap_flags = to_priv(port)->capabilities;
	attr->bad_pkey_cntr = atomic_read(&port->stats.bad_pkeys);
	attr->qkey_viol_cntr = atomic_read(&port->stats.bad_qkeys);
	attr->lid = port->config.lid;
	attr->lmc = port->config.lmc;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_EDR;
	attr->max_msg_sz = S32_MAX;
	if (fabric_is_managed(port))
		fabric_agent_query(port, attr);
	return 0;
}

static int modify_port(struct ib_device *device, u32 num, int mask,
		       struct ib_port_modify *change)
{
	struct fabric_port_priv *priv = &to_adapter(device)->ports[num - 1];

	fabric_might_sleep();
	guard(spinlock_irqsave)(&to_adapter(device)->lock);
	priv->capabilities |= change->set_port_cap_mask;
	priv->capabilities &= ~change->clr_port_cap_mask;
	return 0;
}

static int query_gid(struct ib_device *device, u32 num, int index,
		     union ib_gid *gid)
{
	fabric_might_sleep();
	guard(spinlock_irqsave)(&to_adapter(device)->lock);
	*gid = fabric_port(to_adapter(device), num)->config.gids[index];
	return 0;
}

static int query_pkey(struct ib_device *device, u32 num, u16 index, u16 *pkey)
{
	fabric_might_sleep();
	if (index >= FABRIC_PKEYS)
		return -EINVAL;
	guard(spinlock_irqsave)(&to_adapter(device)->lock);
	*pkey = fabric_port(to_adapter(device), num)->config.pkeys[index];
	return 0;
}

static int alloc_or_free_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	fabric_might_sleep();
	return 0;
}

/* Without this, ib_core moves no device to another namespace. There are no user verbs. */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}

static const struct ib_device_ops adapter_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,

	.query_device = query_device,
	.get_port_immutable = get_port_immutable,
	.query_port = query_port,
	.modify_port = modify_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.alloc_pd = alloc_or_free_pd,
	.dealloc_pd = alloc_or_free_pd,
	.disassociate_ucontext = disassociate_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, fabric_pd, pd),
};

static const struct ib_device_ops *const verbs[] = {
	&adapter_ops, &fabric_handle_ops, &fabric_cq_ops, &fabric_qp_ops, &fabric_srq_ops,
	&fabric_memory_ops, &fabric_multicast_ops,
};

/* Under fabric_mutex */
static void set_cables(struct fabric_adapter *adapter, bool plugged)
{
	for (int i = 1; i <= FABRIC_PORTS && adapter->habits & FABRIC_MANAGED; i++)
		fabric_switch_set_link(fabric_port(adapter, i), plugged);
}

struct fabric_adapter *
fabric_add_adapter(const struct fabric_adapter_config *config)
{
	struct fabric_adapter *adapter = ib_alloc_device(fabric_adapter, device);
	struct ib_device *device;
	int i, ret = 0;

	if (!adapter)
		return ERR_PTR(-ENOMEM);

	device = &adapter->device;
	spin_lock_init(&adapter->lock);
	INIT_LIST_HEAD(&adapter->qps);
	INIT_LIST_HEAD(&adapter->data_qps);
	INIT_LIST_HEAD(&adapter->memberships);
	xa_init_flags(&adapter->regions, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&adapter->handles);
	INIT_LIST_HEAD(&adapter->aliases);
	adapter->opa = config->opa;
	adapter->habits = config->habits;
	adapter->last_qpn = 1;
	for (i = 0; i < FABRIC_PORTS; i++) {
		struct fabric_port *port = &adapter->ports[i].port;

		port->device = device;
		port->num = i + 1;
		port->active = true;
		port->config = config->ports[i];
		if (fabric_is_managed(port))
			fabric_agent_init(port);
	}

	device->node_type = RDMA_NODE_IB_CA;
	device->node_guid = config->guid;
	device->phys_port_cnt = FABRIC_PORTS;
	device->num_comp_vectors = 1;
	device->local_dma_lkey = FABRIC_DMA_LKEY;
	device->dev.parent = bus;
	strscpy(device->node_desc, "software fabric adapter");
	for (i = 0; i < ARRAY_SIZE(verbs); i++)
		ib_set_device_ops(device, verbs[i]);
	if (adapter->habits & FABRIC_MANAGED)
		ib_set_device_ops(device, &fabric_agent_ops);
	if (config->ethernet) {
		ib_set_device_ops(device, &fabric_ethernet_ops);
		for (i = 1; i <= FABRIC_PORTS && !ret; i++)
			ret = fabric_attach_interface(fabric_port(adapter, i), config->name);
	}
	ret = ret ?: ib_register_device(device, config->name, NULL);
	if (ret) {
		ib_dealloc_device(device);
		return ERR_PTR(ret);
	}

	for (i = 1; i <= FABRIC_PORTS; i++)
		fabric_follow_interface(fabric_port(adapter, i), true);
	fabric_habits_start(adapter);
	fabric_debugfs_add(adapter);
	guard(mutex)(&fabric_mutex);
	list_add_tail(&adapter->node, &fabric_adapters);
	set_cables(adapter, true);
	return adapter;
}
EXPORT_SYMBOL_GPL(fabric_add_adapter);

/* It stays on the wire to the end: its clients may have last messages to send. */
void fabric_remove_adapter(struct fabric_adapter *adapter)
{
	int i;

	debugfs_remove(adapter->debugfs);
	scoped_guard(spinlock_irqsave, &adapter->lock)
		adapter->leaving = true;
	for (i = 1; i <= FABRIC_PORTS; i++) {
		fabric_withhold_completions(fabric_port(adapter, i), false);
		fabric_follow_interface(fabric_port(adapter, i), false);
	}

	ib_unregister_device(&adapter->device);
	scoped_guard(mutex, &fabric_mutex) {
		list_del(&adapter->node);
		set_cables(adapter, false);
	}
	xa_destroy(&adapter->regions);
	fabric_habits_stop(adapter);

	for (i = 1; i <= FABRIC_PORTS; i++)
		if (atomic_read(&fabric_port(adapter, i)->stats.ahs_alive))
			fabric_report(FABRIC_AH_LEAKED);
	ib_dealloc_device(&adapter->device);
}
EXPORT_SYMBOL_GPL(fabric_remove_adapter);

/* NULL finds any. */
static struct fabric_adapter *find_adapter(const char *name)
{
	struct fabric_adapter *adapter;

	guard(mutex)(&fabric_mutex);
	list_for_each_entry(adapter, &fabric_adapters, node)
		if (!name || !strcmp(name, dev_name(&adapter->device.dev)))
			return adapter;
	return NULL;
}

void fabric_remove_all_adapters(void)
{
	struct fabric_adapter *adapter;

	while ((adapter = find_adapter(NULL)))
		fabric_remove_adapter(adapter);
	fabric_discard_delayed();
}
EXPORT_SYMBOL_GPL(fabric_remove_all_adapters);

int fabric_plug(unsigned int which, unsigned int habits)
{
	struct fabric_adapter_config config;

	if (which >= (habits & FABRIC_MANAGED ? FABRIC_D + 1 : FABRIC_STANDARD_ADAPTERS))
		return -EINVAL;
	fabric_standard_config(which, &config);
	config.habits = habits;
	if (find_adapter(config.name))
		return -EEXIST;
	return PTR_ERR_OR_ZERO(fabric_add_adapter(&config));
}

int fabric_unplug(unsigned int which)
{
	struct fabric_adapter_config config;
	struct fabric_adapter *adapter;

	if (which >= FABRIC_STANDARD_ADAPTERS)
		return -EINVAL;
	fabric_standard_config(which, &config);
	adapter = find_adapter(config.name);
	if (!adapter)
		return -ENODEV;
	fabric_remove_adapter(adapter);
	return 0;
}

void fabric_dispatch(struct fabric_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = port->device,
		.element.port_num = port->num,
		.event = type,
	};

	ib_dispatch_event(&event);
}

static void change_port(struct fabric_port *port, void *setting,
			const void *value, size_t size, enum ib_event_type type)
{
	scoped_guard(mutex, &fabric_mutex) {
		guard(spinlock_irqsave)(&to_adapter(port->device)->lock);
		memcpy(setting, value, size);
	}
	fabric_dispatch(port, type);
	flush_workqueue(ib_wq);
}

void fabric_set_active(struct fabric_port *port, bool active)
{
	if (fabric_is_managed(port)) {
		fabric_agent_set_link(port, active);
		return;
	}
	if (port->netdev && active)
		netif_carrier_on(port->netdev);
	else if (port->netdev)
		netif_carrier_off(port->netdev);
	change_port(port, &port->active, &active, sizeof(active),
		    active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}
EXPORT_SYMBOL_GPL(fabric_set_active);

void fabric_set_lid(struct fabric_port *port, u32 lid)
{
	change_port(port, &port->config.lid, &lid, sizeof(lid),
		    IB_EVENT_LID_CHANGE);
}
EXPORT_SYMBOL_GPL(fabric_set_lid);

void fabric_set_gid(struct fabric_port *port, unsigned int index,
		    const union ib_gid *gid)
{
	change_port(port, &port->config.gids[index], gid, sizeof(*gid),
		    IB_EVENT_GID_CHANGE);
}
EXPORT_SYMBOL_GPL(fabric_set_gid);

void fabric_set_pkey(struct fabric_port *port, unsigned int index, u16 pkey)
{
	change_port(port, &port->config.pkeys[index], &pkey, sizeof(pkey),
		    IB_EVENT_PKEY_CHANGE);
}
EXPORT_SYMBOL_GPL(fabric_set_pkey);

static void fabric_stop(void)
{
	fabric_remove_all_adapters();
	fabric_debugfs_exit();
	fabric_remove_interfaces();
	fabric_strict_exit();
	destroy_workqueue(fabric_wq);
	if (!IS_ERR(bus))
		root_device_unregister(bus);
}

static int __init fabric_start(void)
{
	unsigned int i;
	int ret;

	fabric_wq = alloc_ordered_workqueue("ib_fabric", WQ_MEM_RECLAIM);
	if (!fabric_wq)
		return -ENOMEM;
	ret = fabric_strict_init();
	if (ret) {
		destroy_workqueue(fabric_wq);
		return ret;
	}
	fabric_debugfs_init();
	fabric_switch_init();
	bus = root_device_register("ib_fabric");
	ret = PTR_ERR_OR_ZERO(bus);

	for (i = 0; i < adapters && !ret; i++)
		ret = fabric_plug(i, 0);
	if (ret)
		fabric_stop();
	return ret;
}

module_init(fabric_start);
module_exit(fabric_stop);
MODULE_DESCRIPTION("A software InfiniBand fabric, for tests");
MODULE_LICENSE("Dual BSD/GPL");
