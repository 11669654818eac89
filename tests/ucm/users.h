/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steps for cases in which users name QPNs. */
#ifndef USERS_H
#define USERS_H

#include "raw.h"

#define ALICE	1000
#define BOB	1001

static inline int send_req_naming(struct id id, __be64 service_id, uint32_t qpn)
{
	struct ib_ucm_req req = req_for(id, service_id);

	req.qpn = qpn;
	return COMMAND(id.fd, SEND_REQ, req);
}

static inline int send_rep_naming(struct id id, uint32_t qpn)
{
	struct ib_ucm_rep rep = rep_for(id);

	rep.qpn = qpn;
	return COMMAND(id.fd, SEND_REP, rep);
}

/* The client names @qpn, and connects at its first try. */
static inline struct pair established_naming(uint32_t qpn)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);

	must(send_req_naming(pair.client, service_id, qpn));
	wait_until(has_event(pair.listener.fd) || has_event(pair.client.fd));
	expect_true(!has_event(pair.client.fd));
	pair.server = expect_request(pair.listener.fd, IB_CM_REQ_RECEIVED);
	must(send_rep(pair.server));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 0));
	expect_event(pair.server.fd, IB_CM_RTU_RECEIVED);
	return pair;
}

#endif /* USERS_H */
