/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The two ways to find a path. Each returns 0 or -errno. */
#ifndef IBCM_LOOKUP_H
#define IBCM_LOOKUP_H

#include <infiniband/umad.h>
#include <rdma/rdma_cma.h>

#include "internal.h"

/* A P_Key without its membership bit */
#define PARTITION_MASK 0x7fff

/* lookup_rdma_cm.c. After the first succeeds, the second must follow. */
int ibcm_rdma_cm_begin(struct rdma_cm_id **id, struct sockaddr *source,
		       struct sockaddr *destination, int timeout_ms);
int ibcm_rdma_cm_finish(struct rdma_cm_id *id, int timeout_ms, struct ib_cm_path *path);

/* lookup_umad.c */
int ibcm_ask_administrator(const umad_port_t *port, const union ibv_gid *destination,
			   uint16_t pkey, int timeout_ms, struct ib_cm_path *path);

#endif /* IBCM_LOOKUP_H */
