/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Path records, as REQ and LAP carry them. */
#ifndef CM_PATH_H
#define CM_PATH_H

#include "cm_msgs.h"

struct cm_rx;

enum cm_path_slot {
	CM_REQ_PRIMARY_PATH,
	CM_REQ_ALTERNATE_PATH,
	CM_LAP_PATH,
};

void cm_path_write(struct ib_mad *msg, enum cm_path_slot slot,
		   const struct sa_path_rec *path, u8 ack_delay);
u32 cm_path_read(struct sa_path_rec *path, enum cm_path_slot slot, const struct cm_rx *rx);
bool cm_req_has_alternate(const struct ib_mad *req);

#endif /* CM_PATH_H */
