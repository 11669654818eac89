/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The attributes that take a connection's QP through INIT, RTR and RTS. */
#ifndef CM_QP_H
#define CM_QP_H

#include "id.h"

int cm_qp_attr(struct cm_id *id, struct ib_qp_attr *attr, int *mask);

#endif /* CM_QP_H */
