/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Getting a message to a peer and back. The layers above include only this. */
#ifndef CM_MAD_H
#define CM_MAD_H

#include "av.h"
#include "drain.h"
#include "handle.h"
#include "outbox.h"
#include "pulse.h"
#include "reply.h"
#include "rx.h"
#include "seen.h"
#include "send.h"

#endif /* CM_MAD_H */
