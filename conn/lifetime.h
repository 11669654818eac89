/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An id as its consumer knows it: made, told of its events, and destroyed. */
#ifndef CM_LIFETIME_H
#define CM_LIFETIME_H

#include "id.h"

struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp);
void cm_id_destroy(struct cm_id *id, int handler_error);
void cm_ids_detach(struct cm_device *dev);

#endif /* CM_LIFETIME_H */
