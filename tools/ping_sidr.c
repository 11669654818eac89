// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Probes with a SIDR_REQ for UDP port 0, which no one can listen on. */
#include <errno.h>
#include <poll.h>

#include <rdma/rdma_cma.h>

#include "ping.h"

static struct sockaddr_in peer = { .sin_family = AF_INET };
static struct rdma_event_channel *channel;

/* Returns the next event's status, or -ETIMEDOUT. */
static int await_status(void)
{
	struct pollfd ready = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	int status;

	if (!poll(&ready, 1, timeout_ms()))
		return -ETIMEDOUT;
	if (rdma_get_cm_event(channel, &event))
		err(STATUS_FAILED, "cannot read from the RDMA CM");
	status = event->status;
	rdma_ack_cm_event(event);
	return status;
}

/* Returns 0 or a negative errno. The caller destroys @id either way. */
static int resolve(struct rdma_cm_id **id)
{
	if (rdma_create_id(channel, id, NULL, RDMA_PS_UDP))
		err(STATUS_FAILED, "cannot use the RDMA CM");
	if (rdma_resolve_addr(*id, NULL, (struct sockaddr *)&peer, timeout_ms()))
		return -errno;
	return await_status();
}

static const char *probe(double *sent)
{
	struct rdma_conn_param nothing = {};
	struct rdma_cm_id *id;
	int status = resolve(&id);

	if (!status)
		status = rdma_resolve_route(id, timeout_ms()) ? -errno : await_status();
	if (!status) {
		*sent = now();
		status = rdma_connect(id, &nothing) ? -errno : await_status();
	}
	rdma_destroy_id(id);
	/* A SIDR_REP's status is not negative. */
	return status >= 0 ? "refused" : NULL;
}

probe_fn prepare_sidr_probe(const struct target *target, json_object *route)
{
	struct rdma_cm_id *id;
	unsigned int pkey;
	int status, index;

	memcpy(&peer.sin_addr, &target->gid.s6_addr[12], sizeof(peer.sin_addr));
	channel = rdma_create_event_channel();
	if (!channel)
		err(STATUS_FAILED, "cannot open the RDMA CM (is rdma_ucm loaded?)");

	status = resolve(&id);
	if (status == -ETIMEDOUT)
		errx(STATUS_NO_ANSWER, "%s does not answer ARP", options.target);
	if (status)
		errx(STATUS_FAILED, "no RDMA device has a route to %s: %s", options.target,
		     strerror(-status));

	/* Only an IPoIB interface has one. */
	pkey = ntohs(id->route.addr.addr.ibaddr.pkey) ?: DEFAULT_PKEY;
	set_text(route, "device", ibv_get_device_name(id->verbs->device));
	set_number(route, "port", id->port_num);
	set_formatted(route, "pkey", "0x%04x", pkey);
	index = ibv_get_pkey_index(id->verbs, id->port_num, htons(pkey));
	if (index >= 0)
		set_number(route, "pkey_index", index);
	rdma_destroy_id(id);

	if (!filter_passes(route))
		errx(STATUS_FAILED, "the route to %s leads through %s", options.target,
		     port_cell(route));
	if (options.pkey && (options.pkey ^ pkey) & PARTITION_MASK)
		errx(STATUS_FAILED, "the route to %s has P_Key 0x%04x, not 0x%04x",
		     options.target, pkey, options.pkey);
	return probe;
}
