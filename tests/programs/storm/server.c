// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * server BACKLOG MICROSECONDS
 *
 * A librdmacm server with one thread and no QPs, which sleeps for so long before
 * each accept. SIGTERM ends it.
 */
#include <rdma/rdma_cma.h>
#include <signal.h>

#include "storm.h"

static unsigned int accepted, established, disconnected;
static sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = signal;
}

/* Returns whether the id is still of use. */
static bool serve(struct rdma_cm_id *id, enum rdma_cm_event_type type, int accept_us)
{
	struct rdma_conn_param param = { .qp_num = FIRST_QPN + accepted };

	switch (type) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (accept_us)
			usleep(accept_us);
		accepted++;
		return !rdma_accept(id, &param);
	case RDMA_CM_EVENT_ESTABLISHED:
		established++;
		return true;
	case RDMA_CM_EVENT_DISCONNECTED:
		disconnected++;
		rdma_disconnect(id);
		return false;
	default:
		return false;
	}
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = socket_address(GUEST);
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;
	int accept_us;

	if (argc != 3)
		errx(2, "usage: server BACKLOG MICROSECONDS");
	accept_us = atoi(argv[2]);
	MUST(!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	MUST(rdma_bind_addr(listener, (struct sockaddr *)&address));
	MUST(rdma_listen(listener, atoi(argv[1])));
	MUST(sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop }, NULL));
	load_pages();
	dprintf(STDOUT_FILENO, "ready 1\n");
	while (!stopped && !rdma_get_cm_event(channel, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *id = event->id;

		rdma_ack_cm_event(event);
		if (!serve(id, type, accept_us))
			rdma_destroy_id(id);
	}
	MUST(!stopped);
	printf("accepted %u\nestablished %u\ndisconnected %u\n", accepted, established,
	       disconnected);
	return 0;
}
