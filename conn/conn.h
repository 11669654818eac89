/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One connection, or one listener. The layers above include only this. */
#ifndef CM_CONN_H
#define CM_CONN_H

#include "alt.h"
#include "claim.h"
#include "crossing.h"
#include "decode.h"
#include "encode.h"
#include "ip_header.h"
#include "lifetime.h"
#include "listen.h"
#include "path.h"
#include "qp.h"
#include "settings.h"
#include "step.h"
#include "timeout.h"

#endif /* CM_CONN_H */
