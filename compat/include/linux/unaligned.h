/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Found only on kernels before 6.12, which have no header of this name. */
#include <asm/unaligned.h>
