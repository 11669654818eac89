/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The two ways to ask a peer's CM for an answer. */
#ifndef PING_H
#define PING_H

#include <time.h>

#include "ibcm.h"

#define DEFAULT_TIMEOUT	2
#define DEFAULT_PKEY	0xffff
#define PARTITION_MASK	0x7fff

/* The peer: a LID, or else a GID or IP address */
struct target {
	unsigned int lid;
	struct in6_addr gid;
	unsigned int scope;
};

/*
 * A probe waits for options.timeout at the most. It returns the kind of answer,
 * or NULL for none, and sets @sent to now() as its request leaves.
 */
typedef const char *(*probe_fn)(double *sent);

/* Each describes the way in @route, and exits if there is none. */
probe_fn prepare_mad_probe(const struct target *target, json_object *route);
probe_fn prepare_sidr_probe(const struct target *target, json_object *route);

/* In seconds */
static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static inline int timeout_ms(void)
{
	return (options.timeout ?: DEFAULT_TIMEOUT) * 1000;
}

#endif /* PING_H */
