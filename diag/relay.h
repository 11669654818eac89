/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Takes events and packets to the netlink groups. */
#ifndef CM_RELAY_H
#define CM_RELAY_H

#include "snapshot.h"

/* A message for a capture. Its snapshot has the P_Key and the SL of its headers. */
struct cm_packet {
	const struct ib_mad *msg;
	u16 length;
	bool outgoing;
};

void cm_relay_post(struct net *net, const struct cm_snapshot *snap, const struct cm_packet *packet);

void cm_relay_start_events(void);
u64 cm_relay_start_packets(void);
void cm_relay_stop(void);

#endif /* CM_RELAY_H */
