// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Passes each report to the counters, the tracepoints, the log and the monitors. */
#include <rdma/ib_addr.h>

#include "diag.h"
#include "failures.h"
#include "history.h"
#include "monitor.h"
#include "netlink.h"
#include "snapshot.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct cm_counters {
	unsigned long messages[CM_COUNTER_GROUPS][CM_MSG_TYPES];
	unsigned long reasons[CM_REASON_COUNT];
	unsigned long handshakes[CM_HANDSHAKE_BUCKETS];
	u64 handshake_us;
};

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
	this_cpu_inc(port->counters->reasons[reason]);
}

static void cm_report_message(struct cm_port *port, const struct cm_address *peer,
			      const struct ib_mad *msg, enum cm_reason reason, u32 rule)
{
	this_cpu_inc(port->counters->reasons[reason]);
	trace_ib_cm_refuse(port, peer, msg, reason);
	if (cm_icm_traced())
		cm_icm_refusal(msg, reason);
	cm_failures_note_message(port, peer, msg, reason, rule);
	if (cm_monitored())
		cm_monitor_refusal(port, peer, msg, reason);
}

/* @msg is the message refused or not sent, or the one with which we say no. */
void cm_report_refusal(struct cm_port *port, const struct cm_address *peer,
		       const struct ib_mad *msg, enum cm_reason reason)
{
	cm_report_message(port, peer, msg, reason, 0);
}

void cm_report_denial(struct cm_port *port, const struct cm_address *peer,
		      const struct ib_mad *msg, u32 rule)
{
	cm_report_message(port, peer, msg, CM_REASON_DENIED, rule);
}

/* For a limit that an id has met when the message is no longer at hand. */
void cm_report_limit(struct cm_id *id, enum cm_reason reason)
	__must_hold(&id->lock)
{
	struct ib_mad msg = {};

	lockdep_assert_held(&id->lock);
	if (!id->av.peer)
		return;
	CM_SET(ANY_LOCAL_COMM_ID, &msg, be32_to_cpu(id->public.remote_id));
	cm_report_refusal(id->av.peer->port, &id->av.peer->address, &msg, reason);
	if (reason == CM_REASON_BACKLOG_FULL || reason == CM_REASON_HELD_LIMIT ||
	    reason == CM_REASON_REQUEST_EXPIRED || reason == CM_REASON_NO_LOCAL_ADDRESS)
		cm_failures_note_request(id, reason);
}

void cm_report_resend(struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	id->story.resends += id->story.resends < U8_MAX;
}

/* Counts a time code from the peer, if we grant less than it asks for. */
void cm_report_peer_time(struct cm_id *id, u8 code)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (cm_peer_time_ms(code) < cm_time_ms(code))
		cm_report_limit(id, CM_REASON_PEER_TIMEOUT_LIMIT);
}

/* Under RCU. Nothing refuses such a request, and its connection fails at the first long packet. */
static void cm_report_request_mtu(struct cm_id *id)
{
	const struct ib_gid_attr *entry = id->av.attr.grh.sgid_attr;
	struct net_device *ndev = entry ? rcu_dereference(entry->ndev) : NULL;
	struct cm_port *port = id->av.peer->port;
	enum ib_mtu mtu = ndev ? iboe_get_mtu(READ_ONCE(ndev->mtu)) : READ_ONCE(port->mtu);

	if (mtu && id->qp.mtu > mtu) {
		cm_report_oddity(port, CM_REASON_MTU_ABOVE_PORT);
		cm_failures_note_mtu(id, mtu);
	}
}

static void cm_count_handshake(struct cm_port *port, u32 us)
{
	unsigned int bucket = DIV_ROUND_UP(fls((us - 1) / CM_HANDSHAKE_BOUND_US(0)), 2);

	this_cpu_inc(port->counters->handshakes[min(bucket, CM_HANDSHAKE_BUCKETS - 1U)]);
	this_cpu_add(port->counters->handshake_us, us);
}

void cm_report_transition(struct cm_id *id, enum cm_state from,
			  const struct cm_step *step)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	trace_ib_cm_transition(id, from, step->input);
	if (step->rule->reason && cm_reasons[step->rule->reason].kind == CM_ENDING && id->av.peer)
		this_cpu_inc(id->av.peer->port->counters->reasons[step->rule->reason]);
	cm_story_note_step(id, from, step);
	if (step->input == CM_GOT_REQ || step->input == CM_GOT_REQ_CROSSED)
		cm_report_request_mtu(id);
	if (id->state == CM_ESTABLISHED && id->av.peer)
		cm_count_handshake(id->av.peer->port, id->story.handshake_us);
	if (cm_step_can_fail(from, step->input))
		cm_failures_note_step(id, from, step);
	if (cm_monitored())
		cm_monitor_step(id, from, step);
}

static unsigned long cm_counter_sum(unsigned long __percpu *counter)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return sum;
}

unsigned long cm_count_messages(struct cm_port *port, enum cm_counter_group group,
				enum cm_msg_type type)
{
	return cm_counter_sum(&port->counters->messages[group][type]);
}

unsigned long cm_count_reason(struct cm_port *port, enum cm_reason reason)
{
	return cm_counter_sum(&port->counters->reasons[reason]);
}

unsigned long cm_count_handshakes(struct cm_port *port, unsigned int bucket)
{
	return cm_counter_sum(&port->counters->handshakes[bucket]);
}

u64 cm_count_handshake_us(struct cm_port *port)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(port->counters, cpu)->handshake_us);
	return sum;
}

int cm_counters_start(struct cm_port *port)
{
	port->counters = alloc_percpu(struct cm_counters);
	return port->counters ? 0 : -ENOMEM;
}

void cm_counters_stop(struct cm_port *port)
{
	free_percpu(port->counters);
}
