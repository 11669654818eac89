/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Found only if the kernel lacks this header. */
#include <asm/unaligned.h>
