// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An adapter sends to the MAC that it was given, but soft-RoCE asks the neighbour
 * table. This makes a wrong MAC show, in a handle or in a QP's attributes.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>

/* The player's MACs differ only in their last two bytes, which fit in a mark. */
#define MARKED BIT(16)

static char last_mac[3 * ETH_ALEN];
module_param_string(last_mac, last_mac, sizeof(last_mac), 0444);
MODULE_PARM_DESC(last_mac, "From the last QP attributes, which user space gets without it");

static int show_qp_mac(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_qp_attr *attr = (void *)regs_get_kernel_argument(regs, 2);

	snprintf(last_mac, sizeof(last_mac), "%pM", attr->ah_attr.roce.dmac);
	return 0;
}

static int mark_with_mac(struct kprobe *probe, struct pt_regs *regs)
{
	const struct rxe_av *av = (void *)regs_get_kernel_argument(regs, 0);
	struct sk_buff *skb = (void *)regs_get_kernel_argument(regs, 2);

	skb->mark = MARKED | av->dmac[4] << 8 | av->dmac[5];
	return 0;
}

static int send_to_marked_mac(struct kprobe *probe, struct pt_regs *regs)
{
	struct sk_buff *skb = (void *)regs_get_kernel_argument(regs, 0);

	if (skb->mark & MARKED) {
		skb->data[4] = skb->mark >> 8;
		skb->data[5] = skb->mark;
	}
	return 0;
}

static struct kprobe *probes[] = {
	&(struct kprobe){ .symbol_name = "ib_copy_qp_attr_to_user", .pre_handler = show_qp_mac },
	&(struct kprobe){ .symbol_name = "rxe_prepare", .pre_handler = mark_with_mac },
	&(struct kprobe){ .symbol_name = "tun_net_xmit", .pre_handler = send_to_marked_mac },
};

static int __init real_macs_init(void)
{
	return register_kprobes(probes, ARRAY_SIZE(probes));
}
module_init(real_macs_init);

static void __exit real_macs_exit(void)
{
	unregister_kprobes(probes, ARRAY_SIZE(probes));
}
module_exit(real_macs_exit);

MODULE_DESCRIPTION("Makes a wrong MAC show on soft-RoCE");
MODULE_LICENSE("Dual BSD/GPL");
