// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes soft-RoCE's completions say nothing of the kind of network header, as
 * those of mlx4, hns and qedr do. Remove the adapter before this module.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static unsigned int stripped;
module_param(stripped, uint, 0444);

static int (*real_poll_cq)(struct ib_cq *cq, int count, struct ib_wc *wc);

static int untyped_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	int polled = real_poll_cq(cq, count, wc);

	for (int i = 0; i < polled; i++) {
		stripped += !!(wc[i].wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE);
		wc[i].wc_flags &= ~IB_WC_WITH_NETWORK_HDR_TYPE;
		wc[i].network_hdr_type = 0;
	}
	return polled;
}

static int __init untyped_init(void)
{
	struct ib_device *device = ib_device_get_by_name("rxe0", RDMA_DRIVER_RXE);

	if (!device)
		return -ENODEV;
	real_poll_cq = device->ops.poll_cq;
	xchg(&device->ops.poll_cq, untyped_poll_cq);
	ib_device_put(device);
	return 0;
}
module_init(untyped_init);

static void __exit untyped_exit(void)
{
}
module_exit(untyped_exit);

MODULE_DESCRIPTION("Takes the network header's type out of rxe0's completions");
MODULE_LICENSE("Dual BSD/GPL");
