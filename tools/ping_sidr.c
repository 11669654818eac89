// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Probes with a SIDR_REQ for UDP port 0, which no one can listen on. */
#include <errno.h>

#include "ping.h"

static struct target peer;

int sidr_probe(const struct target *target, double *sent)
{
	struct rdma_cm_id *id;
	int status = cma_resolve_address(&id, RDMA_PS_UDP, target, 0) ?: cma_resolve_route(id);

	if (!status) {
		*sent = now();
		status = cma_request(id, 0);
	}
	rdma_destroy_id(id);
	return status;
}

static const char *probe(double *sent)
{
	return sidr_probe(&peer, sent) >= 0 ? SIDR_ANSWER : NULL;
}

probe_fn prepare_sidr_probe(const struct target *target, json_object *route)
{
	struct rdma_cm_id *id;
	unsigned int pkey;
	int status, index;

	peer = *target;
	if (cma_open())
		err(STATUS_FAILED, "cannot open the RDMA CM (is rdma_ucm loaded?)");

	status = cma_resolve_address(&id, RDMA_PS_UDP, target, 0);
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
