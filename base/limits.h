/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's parameters, and the means to enforce the limits among them. */
#ifndef CM_LIMITS_H
#define CM_LIMITS_H

#include <linux/atomic.h>

/* L(name, default, what it limits): a parameter each, which netlink shows with its use. */
#define CM_LIMITS(L)									\
	L(max_port_requests, 131072,							\
	  "Requests that one port may have unfinished")					\
	L(max_source_requests, 32768,							\
	  "Requests that one source may have unfinished")				\
	L(max_held, 65536,								\
	  "Requests that one device holds for listeners with a full backlog")		\
	L(max_port_replies, 131072,							\
	  "Refusals and repeated answers that a port sends in a second")		\
	L(max_source_replies, 32768,							\
	  "Refusals and repeated answers to one source in a second")			\
	L(max_early_resends, 256,							\
	  "Early copies to one peer in a second")					\
	L(max_port_early_resends, 2048,							\
	  "Early copies that a port sends in a second")					\
	L(max_port_probes, 32768,							\
	  "Keepalive probes that a port sends in a second")				\
	L(max_port_sends, 262144,							\
	  "Messages that may wait to leave one port")					\
	L(max_port_peers, 65536,							\
	  "Sources with no connection that one port knows before it drops new ones")	\
	L(max_closing, 131072,								\
	  "Destroyed connections of one device that may resend a DREQ")			\
	L(max_remembered, 262144,							\
	  "Finished requests that one device remembers, to recognise copies")

#define CM_LIMIT_MEMBER(name, initial, text) unsigned int name;

/* All but @check_source may be written at any moment: read with CM_PARAM(). */
struct cm_params {
	bool fast_retry;
	bool check_source;
	unsigned int max_peer_timeout_ms;
	unsigned int request_window;

	CM_LIMITS(CM_LIMIT_MEMBER)
};

extern struct cm_params cm_params;

#define CM_PARAM(name) READ_ONCE(cm_params.name)

/* Takes one of @limit places. atomic_dec() gives it back. */
static inline bool cm_quota_take(atomic_t *used, unsigned int limit)
{
	if ((unsigned int)atomic_inc_return(used) <= limit)
		return true;
	atomic_dec(used);
	return false;
}

bool cm_share_take(atomic_t *used, unsigned int limit, unsigned int held);

/* A count of things done in the current second */
struct cm_rate {
	atomic_t used;
	u32 second;
};

atomic_t *cm_rate_now(struct cm_rate *rate);
unsigned int cm_rate_used(const struct cm_rate *rate);
u32 cm_peer_time_ms(u8 code);

#endif /* CM_LIMITS_H */
