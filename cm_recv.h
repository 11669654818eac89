/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receive path. It runs under RCU, and never sleeps. */
#ifndef CM_RECV_H
#define CM_RECV_H

#include "cm_id.h"

struct cm_step;

/**
 * struct cm_rx - a received packet
 * @port: Where it came in.
 * @wc: Its buffer; NULL once an event or the peer's worker has taken that.
 * @msg: The message in the buffer.
 * @type: The message's type.
 * @from: Its return address. The P_Key's value is known only for requests.
 */
struct cm_rx {
	struct cm_port *port;
	struct ib_mad_recv_wc *wc;
	const struct ib_mad *msg;
	enum cm_msg_type type;
	struct cm_av from;
};

void cm_recv_done(struct ib_mad_agent *agent, struct ib_mad_send_buf *send_buf,
		  struct ib_mad_recv_wc *wc);
bool cm_recv_match(struct cm_id *id, struct cm_step *step);

#endif /* CM_RECV_H */
