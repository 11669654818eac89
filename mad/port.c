// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adding and removing devices, and hearing of changes to their ports. */
#include "conn/id.h"
#include "diag/stats.h"
#include "exchange/recv.h"
#include "handle.h"
#include "send.h"

#define cm_for_each_port(port, dev)					\
	for (port = (dev)->ports; port < (dev)->ports + (dev)->port_count; port++)

static struct ib_client cm_client;

struct cm_device *cm_device_find(struct ib_device *ib)
{
	struct cm_device *dev;

	rcu_read_lock();
	dev = ib_get_client_data(ib, &cm_client);
	if (dev)
		refcount_inc(&dev->refs);
	rcu_read_unlock();
	return dev;
}

void cm_device_put(struct cm_device *dev)
{
	if (refcount_dec_and_test(&dev->refs))
		kvfree_rcu(dev, rcu);
}

/* Holds off the device's removal until cm_device_leave(). */
int cm_device_enter(struct cm_device *dev)
{
	down_read(&dev->calls);
	if (!dev->removed)
		return 0;
	up_read(&dev->calls);
	return -EINVAL;
}

void cm_device_leave(struct cm_device *dev)
{
	up_read(&dev->calls);
}

/* NULL unless the port exists and has a CM. */
struct cm_port *cm_device_port(struct cm_device *dev, u32 port_num)
{
	u32 index = port_num - dev->ports[0].num;

	/* Pairs with cm_port_start(): packets can come before it returns. */
	if (index >= dev->port_count || !smp_load_acquire(&dev->ports[index].agent))
		return NULL;
	return &dev->ports[index];
}

static void cm_port_changed(struct ib_event_handler *handler,
			    struct ib_event *event)
{
	struct cm_device *dev = container_of(handler, struct cm_device, events);
	struct cm_port *port;

	switch (event->event) {
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_GID_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		port = cm_device_port(dev, event->element.port_num);
		if (!port)
			break;
		atomic_inc(&port->pkey_epoch);
		cm_handles_outdate();
		break;
	default:
		break;
	}
}

static int cm_port_advertise(struct cm_port *port, bool supported)
{
	struct ib_port_modify change = {
		.set_port_cap_mask = supported ? IB_PORT_CM_SUP : 0,
		.clr_port_cap_mask = supported ? 0 : IB_PORT_CM_SUP,
	};

	return ib_modify_port(port->dev->ib, port->num, 0, &change);
}

static int cm_port_start(struct cm_port *port)
{
	struct ib_mad_reg_req methods = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;
	int ret;

	cm_handles_start(port);
	ret = cm_peers_start(port);
	if (ret)
		return ret;
	ret = cm_stats_start(port);
	if (ret)
		goto stop_peers;

	__set_bit(IB_MGMT_METHOD_SEND, methods.method_mask);
	__set_bit(IB_MGMT_METHOD_GET, methods.method_mask);
	agent = ib_register_mad_agent(port->dev->ib, port->num, IB_QPT_GSI,
				      &methods, 0, cm_send_done, cm_recv_done,
				      port, 0);
	if (IS_ERR(agent)) {
		ret = PTR_ERR(agent);
		goto stop_stats;
	}
	port->hi_tid = agent->hi_tid;
	/* Pairs with cm_device_port(). */
	smp_store_release(&port->agent, agent);
	return cm_port_advertise(port, true);

stop_stats:
	cm_stats_stop(port);
stop_peers:
	cm_peers_stop(port);
	return ret;
}

static void cm_port_stop(struct cm_port *port)
{
	cm_port_advertise(port, false);
	cm_peers_stop(port);
	/* This waits for the send buffers, which hold the last handles. */
	ib_unregister_mad_agent(port->agent);
	cm_handles_stop(port);
	cm_stats_stop(port);
}

/* Consumers are removed before us, but one may have left ids behind. */
static void cm_remove_device(struct ib_device *ib, void *client_data)
{
	struct cm_device *dev = client_data;
	struct cm_port *port;

	ib_unregister_event_handler(&dev->events);
	down_write(&dev->calls);
	WRITE_ONCE(dev->removed, true);
	up_write(&dev->calls);
	ib_set_client_data(ib, &cm_client, NULL);
	/* Every receive checks @removed under RCU. */
	synchronize_rcu();

	cm_ids_detach(dev);
	cm_for_each_port(port, dev)
		if (port->agent)
			cm_port_stop(port);
	cm_device_put(dev);
}

static struct cm_device *cm_device_create(struct ib_device *ib)
{
	u32 port_count = rdma_end_port(ib) - rdma_start_port(ib) + 1;
	static atomic64_t serial;
	struct cm_device *dev;
	struct cm_port *port;

	dev = kvzalloc(struct_size(dev, ports, port_count), GFP_KERNEL);
	if (!dev)
		return NULL;
	dev->ib = ib;
	refcount_set(&dev->refs, 1);
	dev->ack_delay = ib->attrs.local_ca_ack_delay;
	dev->guid = ib->node_guid;
	dev->serial = atomic64_inc_return(&serial);
	init_rwsem(&dev->calls);
	cm_match_init(&dev->listens);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, cm_port_changed);
	dev->port_count = port_count;
	cm_for_each_port(port, dev) {
		port->dev = dev;
		port->num = rdma_start_port(ib) + (port - dev->ports);
		port->roce = rdma_protocol_roce(ib, port->num);
	}
	return dev;
}

static int cm_add_device(struct ib_device *ib)
{
	struct cm_device *dev = cm_device_create(ib);
	int ret = -EOPNOTSUPP;
	struct cm_port *port;

	if (!dev)
		return -ENOMEM;
	ib_set_client_data(ib, &cm_client, dev);
	ib_register_event_handler(&dev->events);

	cm_for_each_port(port, dev) {
		if (!rdma_cap_ib_cm(ib, port->num))
			continue;
		ret = cm_port_start(port);
		if (ret) {
			dev_err(&ib->dev, "ib_cm: cannot serve port %u: %pe\n",
				port->num, ERR_PTR(ret));
			break;
		}
	}
	if (ret)
		cm_remove_device(ib, dev);
	return ret;
}

static struct ib_client cm_client = {
	.name = "cm",
	.add = cm_add_device,
	.remove = cm_remove_device,
};

int cm_devices_start(void)
{
	return ib_register_client(&cm_client);
}

void cm_devices_stop(void)
{
	ib_unregister_client(&cm_client);
}
