/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Building the messages that an id sends. */
#ifndef CM_ENCODE_H
#define CM_ENCODE_H

#include "id.h"

void cm_encode_header(struct ib_mad *msg, struct cm_id *id,
		      const struct cm_rule *rule);
void cm_encode_default(struct ib_mad *msg, const struct cm_id *id,
		       const struct cm_rule *rule);
int cm_encode_req(struct ib_mad *msg, const struct cm_device *dev,
		  const struct ib_cm_req_param *param);
int cm_encode_rep(struct ib_mad *msg, const struct cm_id *id,
		  const struct ib_cm_rep_param *param);
int cm_encode_sidr_rep(struct ib_mad *msg, const struct ib_cm_sidr_rep_param *param);

#endif /* CM_ENCODE_H */
