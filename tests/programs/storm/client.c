// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * client COUNT [COMMAND]
 *
 * A librdmacm client with no QPs, which resolves COUNT routes to the first played host
 * and then connects them all at once. Given a command, it runs that instead of
 * connecting.
 */
#include <rdma/rdma_cma.h>

#include "storm.h"

#define RESOLVE_MS 2000

static struct rdma_event_channel *channel;

static enum rdma_cm_event_type next_event(struct rdma_cm_id **id)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	MUST(rdma_get_cm_event(channel, &event));
	type = event->event;
	*id = event->id;
	rdma_ack_cm_event(event);
	return type;
}

static struct rdma_cm_id *resolve(void)
{
	struct sockaddr_in address = socket_address(FIRST_HOST);
	struct rdma_cm_id *id;

	MUST(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	MUST(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_MS));
	MUST(next_event(&id) != RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(rdma_resolve_route(id, RESOLVE_MS));
	MUST(next_event(&id) != RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 0, failures = 0;
	struct rdma_cm_id **ids = calloc(count, sizeof(*ids)), *id;
	long long began;

	if (count < 1)
		errx(2, "usage: client COUNT [COMMAND]");
	channel = rdma_create_event_channel();
	MUST(!ids || !channel);
	for (int i = 0; i < count; i++)
		ids[i] = resolve();
	if (argc > 2)
		return !!system(argv[2]);
	load_pages();
	began = now();
	for (int i = 0; i < count; i++)
		MUST(rdma_connect(ids[i], &(struct rdma_conn_param){ .qp_num = FIRST_QPN + i }));
	for (int i = 0; i < count; i++)
		failures += next_event(&id) != RDMA_CM_EVENT_CONNECT_RESPONSE || rdma_establish(id);
	printf("connect_ns %lld\nconnect_failures %d\n", now() - began, failures);
	return 0;
}
