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
		cm_failures_note_id(id, cm_reason_names[reason],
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

struct cm_counter_file {
	struct ib_port_attribute attr;
	size_t offset;
};

static ssize_t cm_counter_show(struct ib_device *ib, u32 port_num,
			       struct ib_port_attribute *attr, char *buf)
{
	struct cm_counter_file *file = container_of(attr, typeof(*file), attr);
	struct cm_device *dev = cm_device_find(ib);
	struct cm_port *port = dev ? cm_device_port(dev, port_num) : NULL;
	ssize_t ret = -ENODEV;

	if (port)
		ret = sysfs_emit(buf, "%lu\n",
				 cm_stats_sum((void __percpu *)port->counters +
					      file->offset));
	if (dev)
		cm_device_put(dev);
	return ret;
}

#define CM_FILE(name, counter)						\
	(&((struct cm_counter_file) {					\
		.attr = __ATTR(name, 0444, cm_counter_show, NULL),	\
		.offset = offsetof(struct cm_counters, counter),	\
	}).attr.attr)

#define CM_GROUP(group_name, ...)					\
	(&(const struct attribute_group) {				\
		.name = group_name,					\
		.attrs = (struct attribute *[]) { __VA_ARGS__ },	\
	})

#define CM_MESSAGE_GROUP(name, group) CM_GROUP(name,			\
	CM_FILE(req, messages[group][CM_MSG_REQ]),			\
	CM_FILE(mra, messages[group][CM_MSG_MRA]),			\
	CM_FILE(rej, messages[group][CM_MSG_REJ]),			\
	CM_FILE(rep, messages[group][CM_MSG_REP]),			\
	CM_FILE(rtu, messages[group][CM_MSG_RTU]),			\
	CM_FILE(dreq, messages[group][CM_MSG_DREQ]),			\
	CM_FILE(drep, messages[group][CM_MSG_DREP]),			\
	CM_FILE(sidr_req, messages[group][CM_MSG_SIDR_REQ]),		\
	CM_FILE(sidr_rep, messages[group][CM_MSG_SIDR_REP]),		\
	CM_FILE(lap, messages[group][CM_MSG_LAP]),			\
	CM_FILE(apr, messages[group][CM_MSG_APR]), NULL)

#define CM_REASON_FILE(NAME, name) CM_FILE(name, refusals[CM_REASON_##NAME]),

static const struct attribute_group *cm_counter_groups[] = {
	CM_MESSAGE_GROUP("cm_tx_msgs", CM_TX_MSGS),
	CM_MESSAGE_GROUP("cm_tx_retries", CM_TX_RETRIES),
	CM_MESSAGE_GROUP("cm_rx_msgs", CM_RX_MSGS),
	CM_MESSAGE_GROUP("cm_rx_duplicates", CM_RX_DUPLICATES),
	CM_GROUP("cm_drops", CM_DROPS(CM_REASON_FILE) NULL),
	CM_GROUP("cm_rejects", CM_REJECTS(CM_REASON_FILE) NULL),
	CM_GROUP("cm_oddities", CM_ODDITIES(CM_REASON_FILE) NULL),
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
