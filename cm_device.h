/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adapters and their ports come and go. */
#ifndef CM_DEVICE_H
#define CM_DEVICE_H

#include "mad/mad.h"

int cm_devices_start(void);
void cm_devices_stop(void);

struct cm_device *cm_device_find(struct ib_device *ib);

#endif /* CM_DEVICE_H */
