/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints. Only report.c calls them. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cm

#if !defined(CM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CM_TRACE_H

#include <linux/tracepoint.h>

#include "conn/conn.h"

/* Tools that read the format files need the numbers behind the names. */
#define CM_EXPORT_STATE(name, public, resends)	TRACE_DEFINE_ENUM(CM_##name);
#define CM_EXPORT_INPUT(name)			TRACE_DEFINE_ENUM(CM_##name);
#define CM_EXPORT_REASON(NAME, name, kind, rej)	TRACE_DEFINE_ENUM(CM_REASON_##NAME);
CM_STATES(CM_EXPORT_STATE)
CM_INPUTS(CM_EXPORT_INPUT)
CM_REASONS(CM_EXPORT_REASON)

#define CM_STATE_SYMBOL(name, public, resends)	{ CM_##name, #name },
#define CM_INPUT_SYMBOL(name)			{ CM_##name, #name },
#define CM_REASON_SYMBOL(NAME, name, kind, rej)	{ CM_REASON_##NAME, " reason=" #name },
#define CM_MSG_SYMBOL(NAME, name, attribute, resent) { attribute, #NAME },

#define cm_show_state(state) \
	__print_symbolic(state, CM_STATES(CM_STATE_SYMBOL) { 0, "none" })
#define cm_show_input(input) \
	__print_symbolic(input, CM_INPUTS(CM_INPUT_SYMBOL) { 255, "none" })
#define cm_show_reason(reason) \
	__print_symbolic(reason, CM_REASONS(CM_REASON_SYMBOL) { 0, "" })
#define cm_show_attribute(attribute) \
	__print_symbolic(attribute, CM_MESSAGES(CM_MSG_SYMBOL) { 0x01, "ClassPortInfo" })

DECLARE_EVENT_CLASS(ib_cm_message,
	TP_PROTO(const struct cm_port *port, const struct cm_address *peer,
		 const struct ib_mad *msg, enum cm_reason reason),
	TP_ARGS(port, peer, msg, reason),
	TP_STRUCT__entry(
		__array(char, device, IB_DEVICE_NAME_MAX)
		__array(u8, gid, sizeof(union ib_gid))
		__field(u64, tid)
		__field(u64, service_id)
		__field(u32, port)
		__field(u32, lid)
		__field(u32, sender_id)
		__field(u32, receiver_id)
		__field(u16, attribute)
		__field(u8, reason)
	),
	TP_fast_assign(
		strscpy_pad(__entry->device, port->dev->ib->name, IB_DEVICE_NAME_MAX);
		memcpy(__entry->gid, &peer->gid, sizeof(peer->gid));
		__entry->tid = be64_to_cpu(msg->mad_hdr.tid);
		__entry->service_id =
			cm_msg_type(msg) == CM_MSG_REQ ? CM_GET(REQ_SERVICE_ID, msg) :
			cm_msg_type(msg) == CM_MSG_SIDR_REQ ? CM_GET(SIDR_REQ_SERVICE_ID, msg) : 0;
		__entry->port = port->num;
		__entry->lid = peer->lid;
		__entry->sender_id = CM_GET(ANY_LOCAL_COMM_ID, msg);
		__entry->receiver_id = cm_msg_receiver_id(msg);
		__entry->attribute = be16_to_cpu(msg->mad_hdr.attr_id);
		__entry->reason = reason;
	),
	TP_printk("%s/%u %s peer=%pI6c lid=%u tid=0x%llx sender_id=0x%08x receiver_id=0x%08x service_id=0x%016llx%s",
		  __entry->device, __entry->port,
		  cm_show_attribute(__entry->attribute), __entry->gid,
		  __entry->lid, __entry->tid, __entry->sender_id,
		  __entry->receiver_id, __entry->service_id,
		  cm_show_reason(__entry->reason))
);

#define CM_MESSAGE_EVENT(name)						\
	DEFINE_EVENT(ib_cm_message, name,				\
		TP_PROTO(const struct cm_port *port,			\
			 const struct cm_address *peer,		\
			 const struct ib_mad *msg, enum cm_reason reason), \
		TP_ARGS(port, peer, msg, reason))

CM_MESSAGE_EVENT(ib_cm_send);
CM_MESSAGE_EVENT(ib_cm_resend);
CM_MESSAGE_EVENT(ib_cm_receive);
CM_MESSAGE_EVENT(ib_cm_refuse);

TRACE_EVENT(ib_cm_transition,
	TP_PROTO(const struct cm_id *id, enum cm_state from, enum cm_input input),
	TP_ARGS(id, from, input),
	TP_STRUCT__entry(
		__field(u64, service_id)
		__field(u32, local_id)
		__field(u32, remote_id)
		__field(u8, from)
		__field(u8, to)
		__field(u8, input)
	),
	TP_fast_assign(
		__entry->service_id = be64_to_cpu(id->public.service_id);
		__entry->local_id = be32_to_cpu(id->public.local_id);
		__entry->remote_id = be32_to_cpu(id->public.remote_id);
		__entry->from = from;
		__entry->to = id->state;
		__entry->input = input;
	),
	TP_printk("local_id=0x%08x remote_id=0x%08x service_id=0x%016llx %s -> %s on %s",
		  __entry->local_id, __entry->remote_id, __entry->service_id,
		  cm_show_state(__entry->from), cm_show_state(__entry->to),
		  cm_show_input(__entry->input))
);

#endif /* CM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH diag
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
