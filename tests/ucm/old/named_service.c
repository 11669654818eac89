// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Several services on one service ID, told apart by the name that starts a
 * request's private data. kernel/named_service.c is another of them.
 *
 * A server only says who it is, in a REJ, so neither side needs a queue pair.
 */

#include <unistd.h>

#include "common.h"

#define NAME_SIZE 16

static void listen_for(struct ib_cm_id *id, __be64 service_id, const char *name)
{
	struct ib_cm_private_data_compare compare = {};

	/* One mask for all names, so that one lookup serves them all. */
	memcpy(compare.data, name, strlen(name));
	memset(compare.mask, 0xff, NAME_SIZE);
	if (ib_cm_listen_match(id, service_id, 0, &compare))
		err(1, "cannot listen for %s", name);
}

static void serve(struct ib_cm_id *listener, __be64 service_id,
		  const char *name)
{
	struct ib_cm_event *event;
	char answer[64] = "";

	snprintf(answer, sizeof(answer), "%s in process %d", name, getpid());
	listen_for(listener, service_id, name);
	puts("listening");

	for (;;) {
		CHECK(!ib_cm_get_event(listener->device, &event));
		printf("request for %.*s\n", NAME_SIZE,
		       (char *)event->private_data);
		/* This fails if the client has given up, or used SIDR. */
		ib_cm_send_rej(event->cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0,
			       answer, sizeof(answer));
		CHECK(!ib_cm_destroy_id(event->cm_id));
		ib_cm_ack_event(event);
	}
}

static void ask(struct ib_cm_id *id, __be64 service_id, char *name,
		struct ibv_sa_path_rec path)
{
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = service_id,
		.qp_num = getpid(),
		.qp_type = IBV_QPT_RC,
		.private_data = name,
		.private_data_len = strlen(name),
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
		.max_cm_retries = 15,
	};
	struct ib_cm_event *event;

	CHECK(!ib_cm_send_req(id, &req));
	event = expect_event(id->device, IB_CM_REJ_RECEIVED);
	if (event->param.rej_rcvd.reason == IB_CM_REJ_INVALID_SERVICE_ID)
		errx(1, "nobody serves %s", name);
	printf("answered by %.*s\n", IB_CM_REJ_PRIVATE_DATA_SIZE,
	       (char *)event->private_data);
	ib_cm_ack_event(event);
}

int main(int argc, char **argv)
{
	struct ib_cm_device *cm;
	struct ib_cm_id *id;

	if (argc != 4 && argc != 6)
		errx(2, "usage: ADAPTER SERVICE_ID NAME [SOURCE DESTINATION]");
	if (strlen(argv[3]) > NAME_SIZE)
		errx(2, "a name has at most %d bytes", NAME_SIZE);

	cm = open_cm(argv[1]);
	CHECK(!ib_cm_create_id(cm, &id, NULL));
	if (argc == 4)
		serve(id, parse_service_id(argv[2]), argv[3]);
	else
		ask(id, parse_service_id(argv[2]), argv[3],
		    roce_path(argv[4], argv[5]));
	CHECK(!ib_cm_destroy_id(id));
	ib_cm_close_device(cm);
	return 0;
}
