/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receiving a LAP. */
#ifndef CM_LAP_H
#define CM_LAP_H

#include "conn/conn.h"

void cm_recv_lap(struct cm_id *id, struct cm_rx *rx);

#endif /* CM_LAP_H */
