// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* While loaded, blocks ib_core's address queue as a slow rdma_cm handler does. */
#include <linux/module.h>
#include <rdma/ib_addr.h>

static DECLARE_COMPLETION(blocked);
static DECLARE_COMPLETION(released);
static struct rdma_dev_addr addr = { .net = &init_net };

static void resolved(int status, struct sockaddr *source, struct rdma_dev_addr *unused,
		     void *context)
{
	complete(&blocked);
	wait_for_completion_interruptible(&released);
}

static int __init blocker_init(void)
{
	struct sockaddr_in own = { AF_INET, .sin_addr.s_addr = htonl(0xc0000201) };
	int ret = rdma_resolve_ip(NULL, (struct sockaddr *)&own, &addr, 1000, resolved,
				  false, NULL);

	if (!ret)
		wait_for_completion(&blocked);
	return ret;
}
module_init(blocker_init);

static void __exit blocker_exit(void)
{
	complete(&released);
	rdma_addr_cancel(&addr);
}
module_exit(blocker_exit);

MODULE_DESCRIPTION("Blocks the queue of RDMA address lookups");
MODULE_LICENSE("Dual BSD/GPL");
