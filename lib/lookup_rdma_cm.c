// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A path from librdmacm, which any user may ask. It needs the adapter's verbs driver. */

#include <stdio.h>

#include "lookup.h"

static int create_id(struct rdma_cm_id **id, enum rdma_port_space space)
{
	/* While librdmacm starts up, other threads find it half ready. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int error;

	pthread_mutex_lock(&lock);
	error = rdma_create_id(NULL, id, NULL, space) ? -errno : 0;
	pthread_mutex_unlock(&lock);
	return error == -ENOENT ? -EOPNOTSUPP : error;
}

/* Finds the adapter and the peer's GID. */
int ibcm_rdma_cm_begin(struct rdma_cm_id **id, struct sockaddr *source,
		       struct sockaddr *destination, int timeout_ms)
{
	int error = create_id(id, destination->sa_family == AF_IB ? RDMA_PS_IB : RDMA_PS_TCP);

	if (error || !rdma_resolve_addr(*id, source, destination, timeout_ms))
		return error;
	error = -errno;
	rdma_destroy_id(*id);

	switch (error) {
	case -ETIMEDOUT:
	case -EHOSTUNREACH:
		return -EHOSTUNREACH;
	case -EINTR:
	case -ENOMEM:
		return error;
	default:
		return -ENODEV;
	}
}

static int take_path(const struct rdma_cm_id *id, struct ib_cm_path *path)
{
	struct ibv_port_attr port;
	int error;

	/* iWARP has none. */
	if (!id->route.num_paths)
		return -ENODEV;
	error = ibv_query_port(id->verbs, id->port_num, &port);
	if (error)
		return -error;

	snprintf(path->device_name, sizeof(path->device_name), "%s", id->verbs->device->name);
	path->port_num = id->port_num;
	path->rec = *id->route.path_rec;
	if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
		return 0;

	/* These hold pieces of a MAC; and the MTU is the interface's, which may be a larger one. */
	path->rec.slid = 0;
	path->rec.dlid = 0;
	path->rec.raw_traffic = 0;
	if (path->rec.mtu > port.active_mtu)
		path->rec.mtu = port.active_mtu;
	return 0;
}

int ibcm_rdma_cm_finish(struct rdma_cm_id *id, int timeout_ms, struct ib_cm_path *path)
{
	int error;

	if (!rdma_resolve_route(id, timeout_ms))
		error = take_path(id, path);
	else if (errno == EINVAL || errno == ENXIO)
		/* That is what the kernel makes of the administrator's "no records". */
		error = -EHOSTUNREACH;
	else
		error = -errno;
	rdma_destroy_id(id);
	return error;
}
