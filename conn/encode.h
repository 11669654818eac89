/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Building the messages that an id sends. */
#ifndef CM_ENCODE_H
#define CM_ENCODE_H

#include "id.h"

/* Port 0 of rdma_cm's UDP space, on which nobody can listen */
#define CM_HOST_CHECK_SERVICE ((u64)RDMA_PS_UDP << 16)

void cm_encode_header(struct ib_mad *msg, struct cm_id *id,
		      const struct cm_rule *rule);
void cm_encode_default(struct ib_mad *msg, const struct cm_id *id,
		       const struct cm_rule *rule);
void cm_encode_probe(struct ib_mad *msg, const struct cm_id *id, enum cm_msg_type type);
bool cm_has_probe_tid(const struct ib_mad *msg, const struct cm_id *id);
int cm_encode_req(struct ib_mad *msg, const struct cm_device *dev,
		  const struct ib_cm_req_param *param);
int cm_encode_rep(struct ib_mad *msg, const struct cm_id *id,
		  const struct ib_cm_rep_param *param);
int cm_encode_sidr_rep(struct ib_mad *msg, const struct ib_cm_sidr_rep_param *param);

#endif /* CM_ENCODE_H */
