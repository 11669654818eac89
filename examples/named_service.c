// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Several services on one service ID, told apart by the name that starts a
 * request's private data. kernel/named_service.c is another of them.
 *
 * A server only says who it is, in a REJ, so no data flows. The client still
 * names a queue pair of its own: a number that it made up might be another's.
 */

#include <unistd.h>

#include "common.h"

#define NAME_SIZE 16

static struct endpoint end;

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

static void ask(__be64 service_id, const char *name)
{
	struct ib_cm_req_param req;
	struct ib_cm_event *event;

	CHECK(!ib_cm_init_req_param(&req, end.qp, &end.path.rec, service_id));
	req.private_data = name;
	req.private_data_len = strlen(name);
	CHECK(!ib_cm_send_req(end.id, &req));
	event = expect_event(&end, IB_CM_REJ_RECEIVED);
	if (event->param.rej_rcvd.reason == IB_CM_REJ_INVALID_SERVICE_ID)
		errx(1, "nobody serves %s", name);
	printf("answered by %.*s\n", IB_CM_REJ_PRIVATE_DATA_SIZE,
	       (char *)event->private_data);
	ib_cm_ack_event(event);
}

int main(int argc, char **argv)
{
	bool is_client = argc == 5 && !strcmp(argv[1], "--ask");
	char **words = argv + 1 + is_client;

	if (argc != 4 && !is_client)
		errx(2, "usage: ADAPTER SERVICE_ID NAME, or --ask HOST SERVICE_ID NAME");
	if (strlen(words[2]) > NAME_SIZE)
		errx(2, "a name has at most %d bytes", NAME_SIZE);

	open_endpoint(&end, words[0], is_client, IBV_QPT_RC);
	if (is_client)
		ask(parse_service_id(words[1]), words[2]);
	else
		serve(end.id, parse_service_id(words[1]), words[2]);
	ib_cm_close_device(end.id->device);
}
