/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The two ways to ask a peer's CM for an answer. */
#ifndef PING_H
#define PING_H

#include <time.h>

#include <rdma/rdma_cma.h>

#include "ibcm.h"

#define DEFAULT_TIMEOUT	2
#define DEFAULT_PKEY	0xffff
#define PARTITION_MASK	0x7fff
#define FULL_MEMBER	0x8000
#define PORT_ACTIVE	4
/* The wait for a step that the kernel times itself */
#define NO_TIMEOUT	-1

/* The peer's CM refuses the SIDR probe, which is all that is wanted of it. */
#define SIDR_ANSWER	"refused"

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

/* ping_sidr.c. Returns the SIDR_REP's status, or a negative errno. */
int sidr_probe(const struct target *target, double *sent);

/*
 * ping_rdma_cm.c. Each returns its event's status or a negative errno, which is
 * -ETIMEDOUT for no answer. The caller destroys @id whatever the result.
 */
int cma_open(void);
int cma_resolve_address(struct rdma_cm_id **id, enum rdma_port_space space,
			const struct target *target, unsigned int port);
int cma_resolve_route(struct rdma_cm_id *id);
int cma_set_path(struct rdma_cm_id *id, const struct ibv_path_record *path);
int cma_request(struct rdma_cm_id *id, uint32_t qpn);

union ip_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

union ip_address socket_address(const struct target *target, unsigned int port);

static inline struct ibv_path_data primary_path(const struct ibv_path_record *path)
{
	return (struct ibv_path_data) {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = *path,
	};
}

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
