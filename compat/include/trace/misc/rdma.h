/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Found only if the kernel lacks this header, as the early releases of 6.1 do. */
#include <trace/events/rdma.h>
