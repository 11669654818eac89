// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The export that took the place of ib_send_cm_mra() in Linux 6.16. */
#include <linux/export.h>
#include <rdma/ib_cm.h>

#if CM_HAS_PREPARE_MRA
/* About 69 s, as a time code: what rdma_cm asked for while it could choose. */
#define CM_MRA_SERVICE_TIMEOUT 24

int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ib_send_cm_mra(cm_id, IB_CM_MRA_FLAG_DELAY | CM_MRA_SERVICE_TIMEOUT,
			      NULL, 0);
}
EXPORT_SYMBOL(ib_prepare_cm_mra);
#endif
