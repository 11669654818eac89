// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A client's steps through librdmacm, each of which waits for its event. */
#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "ping.h"

/* ib_core can miss a quick ARP reply, and then looks again only when its time is up. */
#define RESOLVE_SLICE_MS	500

static struct rdma_event_channel *channel;

static int await_status(int timeout)
{
	struct pollfd ready = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	int status;

	if (!poll(&ready, 1, timeout))
		return -ETIMEDOUT;
	if (rdma_get_cm_event(channel, &event))
		err(STATUS_FAILED, "cannot read from the RDMA CM");
	status = event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ? -ENODEV : event->status;
	rdma_ack_cm_event(event);
	return status;
}

union ip_address socket_address(const struct target *target, unsigned int port)
{
	union ip_address address = {
		.v6 = { AF_INET6, htons(port), 0, target->gid, target->scope },
	};

	if (IN6_IS_ADDR_V4MAPPED(&target->gid))
		address.v4 = (struct sockaddr_in){
			AF_INET, htons(port), { target->gid.s6_addr32[3] },
		};
	return address;
}

int cma_open(void)
{
	channel = rdma_create_event_channel();
	return channel ? 0 : -errno;
}

int cma_resolve_address(struct rdma_cm_id **id, enum rdma_port_space space,
			const struct target *target, unsigned int port)
{
	union ip_address address = socket_address(target, port);
	int status = -ETIMEDOUT;

	if (rdma_create_id(channel, id, NULL, space))
		err(STATUS_FAILED, "cannot use the RDMA CM");
	for (int left = timeout_ms(); left > 0 && status == -ETIMEDOUT; left -= RESOLVE_SLICE_MS)
		status = rdma_resolve_addr(*id, NULL, &address.any, MIN(left, RESOLVE_SLICE_MS)) ?
			 -errno : await_status(NO_TIMEOUT);
	return status;
}

int cma_resolve_route(struct rdma_cm_id *id)
{
	return rdma_resolve_route(id, timeout_ms()) ? -errno : await_status(NO_TIMEOUT);
}

/* Takes the place of cma_resolve_route(). */
int cma_set_path(struct rdma_cm_id *id, const struct ibv_path_record *path)
{
	struct ibv_path_data data = primary_path(path);

	return rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)) ?
	       -errno : await_status(NO_TIMEOUT);
}

/* Sends a REQ or a SIDR_REQ. A positive status is the code of the peer's refusal. */
int cma_request(struct rdma_cm_id *id, uint32_t qpn)
{
	struct rdma_conn_param param = { .qp_num = qpn };

	return rdma_connect(id, &param) ? -errno : await_status(timeout_ms());
}
