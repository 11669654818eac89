// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module's parameters, and the means to enforce the limits among them. */
#include <linux/moduleparam.h>

#include "clock.h"
#include "limits.h"
#include "retry.h"

/* In the last quarter of a limit, a source gets this part of what is free. */
#define CM_SHARE_DIVISOR 256

struct cm_params cm_params __read_mostly = {
	.fast_retry = true,
	.check_source = true,
	.max_port_requests = 131072,
	.max_source_requests = 32768,
	.max_port_replies = 131072,
	.max_source_replies = 32768,
	.max_early_resends = 256,
	.max_port_early_resends = 2048,
	.max_port_sends = 262144,
	.max_port_peers = 65536,
	.max_closing = 131072,
	.max_remembered = 262144,
	.max_peer_timeout_ms = 300000,
};

#define CM_DEFINE_PARAM(name, type, text)			\
	module_param_named(name, cm_params.name, type, 0644);	\
	MODULE_PARM_DESC(name, text)

CM_DEFINE_PARAM(fast_retry, bool,
		"Send early copies of a message, ahead of its first retry");
/* It is part of the keys that find requests and QPs. */
module_param_named(check_source, cm_params.check_source, bool, 0444);
MODULE_PARM_DESC(check_source, "Accept a connection's messages only from its peer");
CM_DEFINE_PARAM(max_port_requests, uint,
		"Requests that one port may have unfinished");
CM_DEFINE_PARAM(max_source_requests, uint,
		"Requests that one source may have unfinished");
CM_DEFINE_PARAM(max_port_replies, uint,
		"Refusals and repeated answers that a port sends in a second");
CM_DEFINE_PARAM(max_source_replies, uint,
		"Refusals and repeated answers to one source in a second");
CM_DEFINE_PARAM(max_early_resends, uint,
		"Early copies to one peer in a second");
CM_DEFINE_PARAM(max_port_early_resends, uint,
		"Early copies that a port sends in a second");
CM_DEFINE_PARAM(max_port_sends, uint,
		"Messages that may wait to leave one port");
CM_DEFINE_PARAM(max_port_peers, uint,
		"Sources with no connection that one port knows before it drops new ones");
CM_DEFINE_PARAM(max_closing, uint,
		"Destroyed connections of one device that may resend a DREQ");
CM_DEFINE_PARAM(max_remembered, uint,
		"Finished requests that are remembered to recognise copies");
CM_DEFINE_PARAM(max_peer_timeout_ms, uint,
		"The longest single wait that a peer may ask for");

/*
 * As cm_quota_take(), for a limit that all sources share. One that has @held places
 * already cannot take the last ones, so a few sources cannot shut out the rest.
 */
bool cm_share_take(atomic_t *used, unsigned int limit, unsigned int held)
{
	unsigned int free = limit - min_t(unsigned int, atomic_read(used), limit);

	if (free <= limit / 4 && held > free / CM_SHARE_DIVISOR)
		return false;
	return cm_quota_take(used, limit);
}

/* This second's count. Callers that race at its turn may get a few extra. */
atomic_t *cm_rate_now(struct cm_rate *rate)
{
	u32 second = cm_now() / MSEC_PER_SEC;

	if (READ_ONCE(rate->second) != second) {
		atomic_set(&rate->used, 0);
		WRITE_ONCE(rate->second, second);
	}
	return &rate->used;
}

unsigned int cm_rate_used(const struct cm_rate *rate)
{
	return READ_ONCE(rate->second) == cm_now() / MSEC_PER_SEC ?
	       atomic_read(&rate->used) : 0;
}

/* The time that we grant for a code that the peer chose; never 0. */
u32 cm_peer_time_ms(u8 code)
{
	return clamp(CM_PARAM(max_peer_timeout_ms), 1U, cm_time_ms(code));
}
