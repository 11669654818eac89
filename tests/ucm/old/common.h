/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the examples share. Each of these exits with a message if it fails. */
#ifndef EXAMPLE_COMMON_H
#define EXAMPLE_COMMON_H

#include <err.h>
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

/* A queue pair with room for one message each way. */
struct endpoint {
	struct ibv_pd *pd;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char sent[MESSAGE_SIZE];
	char received[GRH_SIZE + MESSAGE_SIZE];
};

struct ib_cm_device *open_cm(const char *adapter);
__be64 parse_service_id(const char *text);
struct ibv_sa_path_rec roce_path(const char *source, const char *destination);
struct ib_cm_event *expect_event(struct ib_cm_device *cm,
				 enum ib_cm_event_type type);

void create_endpoint(struct endpoint *end, struct ibv_context *verbs,
		     enum ibv_qp_type type);
void post_receive(struct endpoint *end);
void send_text(struct endpoint *end, struct ibv_send_wr *wr, const char *text);
struct ibv_wc wait_for_completion(struct ibv_cq *cq);

#endif /* EXAMPLE_COMMON_H */
