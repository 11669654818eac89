/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The active side's first step: a REQ or a SIDR_REQ. */
#ifndef CM_CONNECT_H
#define CM_CONNECT_H

#include "conn/id.h"

int cm_connect(struct cm_id *id, struct ib_cm_req_param *param, bool peer_to_peer);
int cm_resolve_service(struct cm_id *id, struct ib_cm_sidr_req_param *param);

#endif /* CM_CONNECT_H */
