/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the library's files share. libibcm.map keeps it from programs. */
#ifndef IBCM_INTERNAL_H
#define IBCM_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include <infiniband/cm.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The kernel knows an id by this structure's address: that is its uid. */
struct ibcm_id {
	struct ib_cm_id id;		/* first, so the two share an address */
	atomic_uint refs;		/* its device's, and one for each event */
	pthread_mutex_t lock;		/* events_acked */
	pthread_cond_t acked;
	uint32_t events_acked;

	LIST_ENTRY(ibcm_id) link;	/* under its device's lock */
};

/*
 * A closed device keeps its descriptor until its calls have returned, so that none
 * writes to another file. It keeps its ids until its events are acknowledged too.
 */
struct ibcm_device {
	struct ib_cm_device device;	/* first, so the two share an address */
	uint64_t extensions;
	bool owns_context;
	pid_t opener;

	pthread_mutex_t lock;		/* the rest */
	bool closed;
	bool has_fd;
	unsigned int calls;
	unsigned int events;

	LIST_HEAD(, ibcm_id) ids;
};

static inline struct ibcm_device *ibcm_device_of(struct ib_cm_device *device)
{
	return (struct ibcm_device *)device;
}

static inline uint64_t ibcm_address(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline int ibcm_fail(int error)
{
	errno = error;
	return -1;
}

static inline int ibcm_require(struct ib_cm_device *device, uint64_t extension)
{
	return ibcm_device_of(device)->extensions & extension ? 0 : ibcm_fail(EOPNOTSUPP);
}

static inline int ibcm_forbid_cancel(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void ibcm_restore_cancel(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* Until the end of the block. A cancelled write() may have done its work all the same. */
#define IBCM_NO_CANCEL() \
	const int cancel_state __attribute__((cleanup(ibcm_restore_cancel), unused)) = \
		ibcm_forbid_cancel()

/* node.c */
int ibcm_open_node(const char *adapter);

/* device.c */
struct ibcm_id *ibcm_id_alloc(struct ib_cm_device *device, void *context);
void ibcm_id_put(struct ibcm_id *id);
int ibcm_enter(struct ibcm_device *device);
void ibcm_leave(struct ibcm_device *device);
void ibcm_count_ack(struct ibcm_device *device);
int ibcm_write(struct ibcm_device *device, uint32_t command, const void *body,
	       size_t body_size, size_t response_size);
int ibcm_call(struct ib_cm_device *device, uint32_t command, const void *body,
	      size_t body_size, size_t response_size);

/* A cancellation point, for use between ibcm_enter() and ibcm_leave() */
#define IBCM_WRITE(device, name, body, response_size) \
	ibcm_write(device, IB_USER_CM_CMD_##name, body, sizeof(*(body)), response_size)
/* All three, and no cancellation point */
#define IBCM_COMMAND(device, name, body, response_size) \
	ibcm_call(device, IB_USER_CM_CMD_##name, body, sizeof(*(body)), response_size)

/* convert.c */
uint64_t ibcm_path_to_kernel(struct ib_user_path_rec *to,
			     const struct ibv_sa_path_rec *from);
void ibcm_path_from_kernel(struct ibv_sa_path_rec *to,
			   const struct ib_user_path_rec *from);
void ibcm_qp_attr_from_kernel(struct ibv_qp_attr *to,
			      const struct ib_uverbs_qp_attr *from);

#endif /* IBCM_INTERNAL_H */
