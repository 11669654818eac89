// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adapters and their ports come and go. Each port shows its counters in sysfs. */
#include <rdma/ib_sysfs.h>

#include "cm_device.h"
#include "conn/conn.h"
#include "diag/diag.h"
#include "exchange/exchange.h"

#define cm_for_each_port(port, dev)					\
	for (port = (dev)->ports; port < (dev)->ports + (dev)->port_count; port++)

static struct ib_client cm_client;

/* Returns the device, held, or NULL if it has no CM. */
struct cm_device *cm_device_find(struct ib_device *ib)
{
	struct cm_device *dev;

	rcu_read_lock();
	dev = ib_get_client_data(ib, &cm_client);
	if (dev)
		cm_device_get(dev);
	rcu_read_unlock();
	return dev;
}

/* @index is a message's type in @group, or else a reason. */
struct cm_counter_file {
	struct ib_port_attribute attr;
	enum cm_counter_group group;
	unsigned int index;
};

static ssize_t cm_counter_show(struct ib_device *ib, u32 port_num,
			       struct ib_port_attribute *attr, char *buf)
{
	struct cm_counter_file *file = container_of(attr, typeof(*file), attr);
	struct cm_device *dev = cm_device_find(ib);
	struct cm_port *port = dev ? cm_device_port(dev, port_num) : NULL;
	ssize_t ret = -ENODEV;

	if (port)
		ret = sysfs_emit(buf, "%lu\n", file->group == CM_COUNTER_GROUPS ?
				 cm_count_reason(port, file->index) :
				 cm_count_messages(port, file->group, file->index));
	if (dev)
		cm_device_put(dev);
	return ret;
}

#define CM_FILE(name, group, index)					\
	&((struct cm_counter_file) {					\
		__ATTR(name, 0444, cm_counter_show, NULL), group, index	\
	}).attr.attr,

#define CM_SENT_FILE(NAME, name, ...)	  CM_FILE(name, CM_TX_MSGS, CM_MSG_##NAME)
#define CM_RESENT_FILE(NAME, name, ...)	  CM_FILE(name, CM_TX_RETRIES, CM_MSG_##NAME)
#define CM_RECEIVED_FILE(NAME, name, ...) CM_FILE(name, CM_RX_MSGS, CM_MSG_##NAME)
#define CM_COPY_FILE(NAME, name, ...)	  CM_FILE(name, CM_RX_DUPLICATES, CM_MSG_##NAME)
#define CM_REASON_FILE(NAME, name, ...)	  CM_FILE(name, CM_COUNTER_GROUPS, CM_REASON_##NAME)

static struct attribute *cm_reason_files[] = { CM_REASONS(CM_REASON_FILE) NULL };

static umode_t cm_mode_among(enum cm_reason_kind kind, struct attribute *attr)
{
	struct cm_counter_file *file = container_of(attr, typeof(*file), attr.attr);

	return cm_reasons[file->index].kind == kind ? attr->mode : 0;
}

static umode_t cm_drop_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return cm_mode_among(CM_DROP, attr);
}

static umode_t cm_reject_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return cm_mode_among(CM_REJECT, attr);
}

static umode_t cm_oddity_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return cm_mode_among(CM_ODDITY, attr);
}

static umode_t cm_ending_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return cm_mode_among(CM_ENDING, attr);
}

#define CM_FILES(...) ((struct attribute *[]){ __VA_ARGS__ NULL })
#define CM_GROUP(...) (&(const struct attribute_group){ __VA_ARGS__ })
#define CM_MESSAGE_GROUP(group, FILE) \
	CM_GROUP(.name = group, .attrs = CM_FILES(CM_MESSAGES(FILE)))
#define CM_REASON_GROUP(group, mode) \
	CM_GROUP(.name = group, .attrs = cm_reason_files, .is_visible = mode)

static const struct attribute_group *cm_counter_groups[] = {
	CM_MESSAGE_GROUP("cm_tx_msgs", CM_SENT_FILE),
	CM_MESSAGE_GROUP("cm_tx_retries", CM_RESENT_FILE),
	CM_MESSAGE_GROUP("cm_rx_msgs", CM_RECEIVED_FILE),
	CM_MESSAGE_GROUP("cm_rx_duplicates", CM_COPY_FILE),
	CM_REASON_GROUP("cm_drops", cm_drop_mode),
	CM_REASON_GROUP("cm_rejects", cm_reject_mode),
	CM_REASON_GROUP("cm_oddities", cm_oddity_mode),
	CM_REASON_GROUP("cm_endings", cm_ending_mode),
	NULL
};

static void cm_device_event(struct ib_event_handler *handler, struct ib_event *event)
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
		if (port)
			cm_port_changed(port);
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

static const struct cm_port_ops cm_port_ops = {
	.receive = cm_receive,
	.send_done = cm_id_send_done,
	.send_delayed = cm_id_send_delayed,
	.awaits_answer = cm_id_awaits_answer,
	.window_open = cm_id_window_open,
};

/* After an error, a port that has an agent still needs cm_remove_port(). */
static int cm_add_port(struct cm_port *port)
{
	struct ib_device *ib = port->dev->ib;
	int ret = cm_counters_start(port);

	if (ret)
		return ret;
	ret = ib_port_register_client_groups(ib, port->num, cm_counter_groups);
	if (ret)
		goto stop_counters;
	ret = cm_port_start(port, &cm_port_ops);
	if (ret)
		goto unregister_groups;
	cm_netlink_add_port(port);
	return cm_port_advertise(port, true);

unregister_groups:
	ib_port_unregister_client_groups(ib, port->num, cm_counter_groups);
stop_counters:
	cm_counters_stop(port);
	return ret;
}

static void cm_remove_port(struct cm_port *port)
{
	cm_port_advertise(port, false);
	cm_netlink_remove_port(port);
	cm_port_stop(port);
	ib_port_unregister_client_groups(port->dev->ib, port->num, cm_counter_groups);
	cm_counters_stop(port);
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
			cm_remove_port(port);
	cm_seen_table_destroy(dev);
	cm_device_put(dev);
}

static struct cm_device *cm_device_create(struct ib_device *ib)
{
	u32 port_count = rdma_end_port(ib) - rdma_start_port(ib) + 1;
	static atomic64_t serial;
	struct cm_device *dev;
	struct cm_port *port;

	dev = kvzalloc(struct_size(dev, ports, port_count), GFP_KERNEL);
	if (!dev || cm_seen_table_create(dev)) {
		kvfree(dev);
		return NULL;
	}
	dev->ib = ib;
	refcount_set(&dev->refs, 1);
	dev->ack_delay = ib->attrs.local_ca_ack_delay;
	dev->guid = ib->node_guid;
	dev->serial = atomic64_inc_return(&serial);
	spin_lock_init(&dev->lines_lock);
	init_rwsem(&dev->calls);
	cm_match_init(&dev->listens);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, cm_device_event);
	dev->port_count = port_count;
	cm_for_each_port(port, dev) {
		port->dev = dev;
		port->num = rdma_start_port(ib) + (port - dev->ports);
		port->roce = rdma_protocol_roce(ib, port->num);
		port->rxe = ib->ops.driver_id == RDMA_DRIVER_RXE;
		port->mlx4 = ib->ops.driver_id == RDMA_DRIVER_MLX4;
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
		ret = cm_add_port(port);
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
