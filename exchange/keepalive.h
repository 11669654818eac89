/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Asking a peer whether a connection still stands. */
#ifndef CM_KEEPALIVE_H
#define CM_KEEPALIVE_H

#include "conn/conn.h"

int cm_id_prepare_policy(struct cm_id *id, gfp_t gfp);

#endif /* CM_KEEPALIVE_H */
