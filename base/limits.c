// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module's parameters, and the means to enforce the limits among them. */
#include <linux/moduleparam.h>

#include "clock.h"
#include "limits.h"
#include "retry.h"

/* In the last quarter of a limit, a source gets this part of what is free. */
#define CM_SHARE_DIVISOR 256

#define CM_LIMIT_DEFAULT(name, initial, text) .name = initial,

struct cm_params cm_params __read_mostly = {
	.fast_retry = true,
	.check_source = true,
	.max_peer_timeout_ms = 300000,
	.request_window = 128,
	CM_LIMITS(CM_LIMIT_DEFAULT)
};

#define CM_DEFINE_PARAM(name, type, mode, text)			\
	module_param_named(name, cm_params.name, type, mode);	\
	MODULE_PARM_DESC(name, text)
#define CM_DEFINE_LIMIT(name, initial, text) CM_DEFINE_PARAM(name, uint, 0644, text);

CM_DEFINE_PARAM(fast_retry, bool, 0644,
		"Send early copies of a message, ahead of its first retry");
/* Read-only, since it is part of the keys that find requests and QPs */
CM_DEFINE_PARAM(check_source, bool, 0444,
		"Accept a connection's messages only from its peer");
CM_DEFINE_PARAM(max_peer_timeout_ms, uint, 0644,
		"The longest single wait that a peer may ask for");
CM_DEFINE_PARAM(request_window, uint, 0644,
		"Our requests that may be waiting at one peer; 0 for no window");
CM_LIMITS(CM_DEFINE_LIMIT)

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
