/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The messages that give an id its other end: REQ, REP and SIDR_REQ. */
#ifndef CM_HANDSHAKE_H
#define CM_HANDSHAKE_H

#include "conn/conn.h"

void cm_recv_request(struct cm_rx *rx);
void cm_recv_rep(struct cm_id *id, struct cm_rx *rx);

#endif /* CM_HANDSHAKE_H */
