// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module's parameters, and the means to enforce the limits among them. */
#include <linux/moduleparam.h>

#include "cm_clock.h"
#include "cm_limits.h"
#include "cm_retry.h"

struct cm_params cm_params __read_mostly = {
	.fast_retry = true,
	.check_source = true,
	.max_port_requests = 131072,
	.max_source_requests = 32768,
	.max_port_replies = 131072,
	.max_source_replies = 32768,
	.max_early_resends = 256,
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
		"Resend a lost message early, not at fixed intervals");
CM_DEFINE_PARAM(check_source, bool,
		"Accept a connection's messages only from its peer");
CM_DEFINE_PARAM(max_port_requests, uint,
		"Requests that one port may have unfinished");
CM_DEFINE_PARAM(max_source_requests, uint,
		"Requests that one source may have unfinished");
CM_DEFINE_PARAM(max_port_replies, uint,
		"Refusals and repeated answers that a port sends in a second");
CM_DEFINE_PARAM(max_source_replies, uint,
		"Refusals and repeated answers to one source in a second");
CM_DEFINE_PARAM(max_early_resends, uint,
		"Early resends to one peer in a second");
CM_DEFINE_PARAM(max_port_sends, uint,
		"Messages that may wait to leave one port");
CM_DEFINE_PARAM(max_port_peers, uint,
		"Peers that one port knows before it drops new sources");
CM_DEFINE_PARAM(max_closing, uint,
		"Destroyed connections of one device that may resend a DREQ");
CM_DEFINE_PARAM(max_remembered, uint,
		"Finished requests that are remembered to recognise copies");
CM_DEFINE_PARAM(max_peer_timeout_ms, uint,
		"The longest single wait that a peer may ask for");

/* Callers that race at the turn of a second may get a few extra. */
bool cm_rate_take(struct cm_rate *rate, unsigned int limit)
{
	u32 second = cm_now() / MSEC_PER_SEC;

	if (READ_ONCE(rate->second) != second) {
		atomic_set(&rate->used, 0);
		WRITE_ONCE(rate->second, second);
	}
	return cm_quota_take(&rate->used, limit);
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
