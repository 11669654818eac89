/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef CM_COMPAT_MRA_H
#define CM_COMPAT_MRA_H

/* The kernel's consumers ask for a delayed MRA with ib_prepare_cm_mra(); see mra.c. */
#define CM_HAS_PREPARE_MRA (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0))

#endif /* CM_COMPAT_MRA_H */
