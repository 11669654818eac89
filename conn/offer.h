/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Offering a request to its listener, and holding it if there is no room. */
#ifndef CM_OFFER_H
#define CM_OFFER_H

#include "event.h"

bool cm_offer_begin(struct cm_id *id, struct cm_event *event);
bool cm_offer(struct cm_id *id, struct cm_event *event, int *error);

#endif /* CM_OFFER_H */
