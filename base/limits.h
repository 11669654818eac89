/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's parameters, and the means to enforce the limits among them. */
#ifndef CM_LIMITS_H
#define CM_LIMITS_H

#include <linux/atomic.h>

/* All but @check_source may be written at any moment: read with CM_PARAM(). */
struct cm_params {
	bool fast_retry;
	bool check_source;
	unsigned int max_port_requests;
	unsigned int max_source_requests;
	unsigned int max_port_replies;
	unsigned int max_source_replies;
	unsigned int max_early_resends;
	unsigned int max_port_early_resends;
	unsigned int max_port_sends;
	unsigned int max_port_peers;
	unsigned int max_closing;
	unsigned int max_remembered;
	unsigned int max_peer_timeout_ms;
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
