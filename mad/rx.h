/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receive path. It runs under RCU, and never sleeps. */
#ifndef CM_RX_H
#define CM_RX_H

#include "av.h"
#include "cm_msgs.h"

/**
 * struct cm_rx - a received packet
 * @port: Where it came in.
 * @wc: Its buffer; NULL once an event or the peer's worker has taken that.
 * @msg: The message in the buffer.
 * @type: The message's type.
 * @waited: It has been parked, and is not to wait again.
 * @source: Its addresses.
 * @from: Its return address, once cm_rx_find_return() has made it. The P_Key's
 *   value is known only for requests.
 * @reply_flags: The CM_SEND_ flags for @reply, or 0 if there is none.
 * @reply: Goes to @from when no lock is held any more.
 */
struct cm_rx {
	struct cm_port *port;
	struct ib_mad_recv_wc *wc;
	const struct ib_mad *msg;
	enum cm_msg_type type;
	bool waited;
	struct cm_address source;
	struct cm_av from;
	unsigned int reply_flags;
	struct ib_mad *reply;
};

void cm_rx_done(struct ib_mad_agent *agent, struct ib_mad_send_buf *send_buf,
		struct ib_mad_recv_wc *wc);
bool cm_rx_find_hop(struct cm_rx *rx);
bool cm_rx_wait_behind_requests(struct cm_rx *rx);

/* Context: Interrupts on. Only requests, and packets that draw a reply, need this. */
static inline enum cm_reason cm_rx_find_return(struct cm_rx *rx)
{
	return rx->from.peer ? CM_REASON_NONE :
	       cm_av_from_packet(&rx->from, rx->port, &rx->source, rx->wc);
}

#endif /* CM_RX_H */
