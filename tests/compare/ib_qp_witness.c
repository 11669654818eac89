// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shows the MAC in the QP attributes that a program last asked rdma_cm for. A
 * kernel consumer's QP would send to it, but user space is not given it.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static char last_mac[3 * ETH_ALEN];
module_param_string(last_mac, last_mac, sizeof(last_mac), 0444);

static int witness(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_qp_attr *attr = (void *)regs_get_kernel_argument(regs, 2);

	snprintf(last_mac, sizeof(last_mac), "%pM", attr->ah_attr.roce.dmac);
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "ib_copy_qp_attr_to_user",
	.pre_handler = witness,
};

static int __init witness_init(void)
{
	return register_kprobe(&probe);
}
module_init(witness_init);

static void __exit witness_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(witness_exit);

MODULE_DESCRIPTION("Shows the MAC that the CM gives a QP");
MODULE_LICENSE("Dual BSD/GPL");
