// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters, their sysfs files, and tracepoints. */
#include <rdma/ib_sysfs.h>

#include "failures.h"
#include "monitor.h"
#include "netlink.h"
#include "stats.h"
#include "snapshot.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

void cm_report_sent(struct cm_peer *peer, const struct ib_mad *msg, bool again)
{
	struct cm_port *port = peer->port;

	this_cpu_inc(port->counters->messages[CM_TX_MSGS][cm_msg_type(msg)]);
	if (!again) {
		trace_ib_cm_send(port, &peer->address, msg, CM_REASON_NONE);
		return;
	}
	this_cpu_inc(port->counters->messages[CM_TX_RETRIES][cm_msg_type(msg)]);
	trace_ib_cm_resend(port, &peer->address, msg, CM_REASON_NONE);
	if (cm_monitored())
		cm_monitor_resend(peer, msg);
}

/* Here and below, @peer is NULL if it is not known. */
void cm_report_received(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg)
{
	this_cpu_inc(port->counters->messages[CM_RX_MSGS][cm_msg_type(msg)]);
	trace_ib_cm_receive(port, peer, msg, CM_REASON_NONE);
}

void cm_report_duplicate(struct cm_port *port, const struct ib_mad *msg)
{
	this_cpu_inc(port->counters->messages[CM_RX_DUPLICATES][cm_msg_type(msg)]);
}

/* For what is taken, but may interest an operator. */
void cm_report_oddity(struct cm_port *port, enum cm_reason reason)
{
	this_cpu_inc(port->counters->refusals[reason]);
}

/* @msg is the message refused or not sent, or the one with which we say no. */
void cm_report_refusal(struct cm_port *port, const struct cm_address *peer,
		       const struct ib_mad *msg, enum cm_reason reason)
{
	this_cpu_inc(port->counters->refusals[reason]);
	trace_ib_cm_refuse(port, peer, msg, reason);
	cm_failures_note_message(port, peer, msg, reason);
	if (cm_monitored())
		cm_monitor_refusal(port, peer, msg, reason);
}

/* For a limit that an id has met when the message is no longer at hand. */
void cm_report_limit(struct cm_id *id, enum cm_reason reason)
	__must_hold(&id->lock)
{
	struct ib_mad msg = {};

	if (!id->av.peer)
		return;
	CM_SET(ANY_LOCAL_COMM_ID, &msg, be32_to_cpu(id->public.remote_id));
	cm_report_refusal(id->av.peer->port, &id->av.peer->address, &msg, reason);
	if (reason == CM_REASON_BACKLOG_FULL || reason == CM_REASON_REQUEST_EXPIRED)
		cm_failures_note_id(id, cm_reasons[reason].name,
				    id->state == CM_SIDR_REQ_RCVD ? CM_MSG_SIDR_REQ : CM_MSG_REQ,
				    NULL);
}

/* Counts a time code from the peer, if we grant less than it asks for. */
void cm_report_peer_time(struct cm_id *id, u8 code)
	__must_hold(&id->lock)
{
	if (cm_peer_time_ms(code) < cm_time_ms(code))
		cm_report_limit(id, CM_REASON_PEER_TIMEOUT_LIMIT);
}

void cm_report_transition(struct cm_id *id, enum cm_state from,
			  const struct cm_step *step)
	__must_hold(&id->lock)
{
	trace_ib_cm_transition(id, from, step->input);
	if (cm_input_can_fail(step->input))
		cm_failures_note_step(id, from, step);
	if (cm_monitored())
		cm_monitor_step(id, from, step);
}

static unsigned long cm_stats_sum(unsigned long __percpu *counter)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return sum;
}

unsigned long cm_stats_messages(struct cm_port *port, enum cm_counter_group group,
				enum cm_msg_type type)
{
	return cm_stats_sum(&port->counters->messages[group][type]);
}

unsigned long cm_stats_refusals(struct cm_port *port, enum cm_reason reason)
{
	return cm_stats_sum(&port->counters->refusals[reason]);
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
				 cm_stats_refusals(port, file->index) :
				 cm_stats_messages(port, file->group, file->index));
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

#define CM_MESSAGE_GROUP(group_name, FILE) (&(const struct attribute_group) { \
	.name = group_name, .attrs = (struct attribute *[]) { CM_MESSAGES(FILE) NULL } })
#define CM_REASON_GROUP(group_name, mode) (&(const struct attribute_group) { \
	.name = group_name, .attrs = cm_reason_files, .is_visible = mode })

static const struct attribute_group *cm_counter_groups[] = {
	CM_MESSAGE_GROUP("cm_tx_msgs", CM_SENT_FILE),
	CM_MESSAGE_GROUP("cm_tx_retries", CM_RESENT_FILE),
	CM_MESSAGE_GROUP("cm_rx_msgs", CM_RECEIVED_FILE),
	CM_MESSAGE_GROUP("cm_rx_duplicates", CM_COPY_FILE),
	CM_REASON_GROUP("cm_drops", cm_drop_mode),
	CM_REASON_GROUP("cm_rejects", cm_reject_mode),
	CM_REASON_GROUP("cm_oddities", cm_oddity_mode),
	NULL
};

int cm_stats_start(struct cm_port *port)
{
	int ret;

	port->counters = alloc_percpu(struct cm_counters);
	if (!port->counters)
		return -ENOMEM;
	ret = ib_port_register_client_groups(port->dev->ib, port->num,
					     cm_counter_groups);
	if (ret)
		free_percpu(port->counters);
	else
		cm_netlink_add_port(port);
	return ret;
}

void cm_stats_stop(struct cm_port *port)
{
	cm_netlink_remove_port(port);
	ib_port_unregister_client_groups(port->dev->ib, port->num,
					 cm_counter_groups);
	free_percpu(port->counters);
}
