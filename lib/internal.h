/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the library's files share. libibcm.map keeps it from programs. */
#ifndef IBCM_INTERNAL_H
#define IBCM_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/cm.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>

/* The kernel knows an id by this structure's address: that is its uid. */
struct ibcm_id {
	struct ib_cm_id id;	/* first, so the two share an address */
	pthread_mutex_t lock;
	pthread_cond_t acked;
	uint32_t events_acked;
};

static inline uint64_t ibcm_address(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline int ibcm_fail(int error)
{
	errno = error;
	return -1;
}

/* device.c */
int ibcm_write(struct ib_cm_device *device, uint32_t command, const void *body,
	       size_t body_size, size_t response_size);

#define IBCM_COMMAND(device, name, body, response_size)			\
	ibcm_write(device, IB_USER_CM_CMD_##name, body, sizeof(*(body)), \
		   response_size)

/* id.c */
struct ibcm_id *ibcm_id_alloc(struct ib_cm_device *device, void *context);
void ibcm_id_free(struct ibcm_id *id);
void ibcm_id_count_ack(struct ibcm_id *id);

/* convert.c */
uint64_t ibcm_path_to_kernel(struct ib_user_path_rec *to,
			     const struct ibv_sa_path_rec *from);
void ibcm_path_from_kernel(struct ibv_sa_path_rec *to,
			   const struct ib_user_path_rec *from);
void ibcm_qp_attr_from_kernel(struct ibv_qp_attr *to,
			      const struct ib_uverbs_qp_attr *from);

#endif /* IBCM_INTERNAL_H */
