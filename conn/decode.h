/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning received messages into events. */
#ifndef CM_DECODE_H
#define CM_DECODE_H

#include "event.h"

void cm_decode(struct cm_event *event, struct cm_id *id,
	       const struct cm_step *step);
const struct ib_gid_attr **cm_event_sgid(struct ib_cm_event *event);
enum ib_qp_type cm_req_qp_type(const struct ib_mad *req);
u32 cm_rep_qpn(const struct ib_mad *rep, enum ib_qp_type our_type);

#endif /* CM_DECODE_H */
