/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the examples share. Each of these exits with a message if it fails. */
#ifndef EXAMPLE_COMMON_H
#define EXAMPLE_COMMON_H

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/cm.h>

#define CHECK(succeeded) do {			\
	if (!(succeeded))			\
		err(1, "%s", #succeeded);	\
} while (0)

#define MESSAGE_SIZE	256
#define GRH_SIZE	40

/* An id, and a queue pair with room for one message each way */
struct endpoint {
	struct ib_cm_path path;		/* a client's */
	struct ib_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char sent[MESSAGE_SIZE];
	char received[GRH_SIZE + MESSAGE_SIZE];
};

/* A server names its adapter, and a client its server. */
void open_endpoint(struct endpoint *end, const char *name, bool is_client,
		   enum ibv_qp_type type);
__be64 parse_service_id(const char *text);
struct ib_cm_event *expect_event(struct endpoint *end, enum ib_cm_event_type type);
void post_receive(struct endpoint *end);
void send_text(struct endpoint *end, struct ibv_send_wr wr, const char *text);
struct ibv_wc wait_for_completion(struct ibv_cq *cq);

#endif /* EXAMPLE_COMMON_H */
