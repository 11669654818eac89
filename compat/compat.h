/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Included before every source file: makes each kernel look like the newest. */
#ifndef CM_COMPAT_H
#define CM_COMPAT_H

#include <compat/probed/has.h>

#include "kernel.h"
#include "net.h"
#include "rdma.h"

#endif /* CM_COMPAT_H */
