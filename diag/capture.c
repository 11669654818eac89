// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes the packets for `ibcm capture`. */
#include <rdma/ib_cache.h>

#include "capture.h"
#include "relay.h"

static void cm_capture(struct cm_port *port, const struct cm_address *peer,
		       const struct cm_packet *packet, u8 sl, u16 pkey_index)
{
	struct cm_snapshot snap;
	struct net *net;
	u16 pkey;

	rcu_read_lock();
	net = cm_snapshot_message(&snap, port, peer, packet->msg);
	if (net && !ib_get_cached_pkey(port->dev->ib, port->num, pkey_index, &pkey))
		snap.pkey = pkey;
	snap.sl = sl;
	cm_relay_post(net, &snap, packet);
	rcu_read_unlock();
}

void cm_capture_sent(struct cm_peer *peer, const struct ib_mad *msg, u8 sl, u16 pkey_index)
{
	struct cm_packet packet = { .msg = msg, .length = sizeof(*msg), .outgoing = true };

	cm_capture(peer->port, &peer->address, &packet, sl, pkey_index);
}

void cm_capture_received(const struct cm_rx *rx, bool is_short)
{
	struct cm_packet packet = { .msg = rx->msg, .length = sizeof(*rx->msg) };
	const struct ib_wc *wc = rx->wc->wc;

	/* The rest of its buffer is not the sender's. A packet is told by having a length. */
	if (is_short)
		packet.length = clamp_t(int, wc->byte_len - sizeof(struct ib_grh), 1,
					packet.length);
	cm_capture(rx->port, &rx->source, &packet, wc->sl, wc->pkey_index);
}
