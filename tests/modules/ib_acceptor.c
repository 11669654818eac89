// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A listener on the RDMA CM that accepts and disconnects in its handler, as
 * nvmet-rdma does. Each REP's private data is the MAC that its QP would get,
 * which neither user space nor soft-RoCE's packets show.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#define MAX_IDS 128

static ushort port;
module_param(port, ushort, 0444);

static bool paused;
module_param(paused, bool, 0644);
MODULE_PARM_DESC(paused, "The handler keeps its request waiting");

static unsigned int requests;
module_param(requests, uint, 0444);

static struct rdma_cm_id *listener, *ids[MAX_IDS];

static int accept_request(struct rdma_cm_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	struct rdma_conn_param answer = {
		.private_data = attr.ah_attr.roce.dmac,
		.private_data_len = ETH_ALEN,
	};
	unsigned int number = requests++;
	int mask, ret;

	if (number >= MAX_IDS)
		return -ENOSPC;
	while (READ_ONCE(paused))
		msleep(20);

	answer.qp_num = port << 8 | number;
	ret = rdma_init_qp_attr(id, &attr, &mask) ?: rdma_accept(id, &answer);
	if (!ret)
		ids[number] = id;
	return ret;
}

static int handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return accept_request(id);
	if (event->event == RDMA_CM_EVENT_DISCONNECTED)
		rdma_disconnect(id);
	return 0;
}

static int __init acceptor_init(void)
{
	struct sockaddr_in6 any = { AF_INET6, htons(port) };
	int ret;

	listener = rdma_create_id(&init_net, handler, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	ret = rdma_bind_addr(listener, (struct sockaddr *)&any) ?: rdma_listen(listener, 0);
	if (ret)
		rdma_destroy_id(listener);
	return ret;
}
module_init(acceptor_init);

static void __exit acceptor_exit(void)
{
	WRITE_ONCE(paused, false);
	rdma_destroy_id(listener);
	for (int i = 0; i < MAX_IDS; i++)
		if (ids[i])
			rdma_destroy_id(ids[i]);
}
module_exit(acceptor_exit);

MODULE_DESCRIPTION("Accepts RDMA connections, and tells each peer its QP's next hop");
MODULE_LICENSE("Dual BSD/GPL");
