/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steps that the cases on libibcm share. */
#ifndef LIBRARY_H
#define LIBRARY_H

#include <infiniband/cm.h>

#include "check.h"

static inline struct ib_cm_id *new_id_on(struct ib_cm_device *device)
{
	struct ib_cm_id *id;

	must(ib_cm_create_id(device, &id, NULL));
	return id;
}

static inline struct ib_cm_event *next(struct ib_cm_id *id, enum ib_cm_event_type type)
{
	struct ib_cm_event *event;

	must(ib_cm_get_event(id->device, &event));
	expect_eq(event->event, type);
	return event;
}

static inline struct ib_cm_id *next_request(struct ib_cm_id *listener)
{
	struct ib_cm_event *event = next(listener, IB_CM_REQ_RECEIVED);
	struct ib_cm_id *id = event->cm_id;

	must(ib_cm_ack_event(event));
	return id;
}

#endif /* LIBRARY_H */
