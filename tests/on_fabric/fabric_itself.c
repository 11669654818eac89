// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fabric itself: other tests mean little if it forgives a mistake. */

#include <linux/delay.h>
#include <rdma/ib_cache.h>

#include "../kit/on_fabric.h"

SUITE(fabric, without_early_copies);

/* A UD QP of the test's own, since misusing ib_mad's would crash it */
struct sender {
	struct fabric_port *port;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_ah *ah;
	u8 *buffer;
	u16 pkey_index;
};

/* The CM ignores an RTU for no connection. */
static struct fabric_packet *probe(struct fabric_port *from, struct fabric_port *to)
{
	return forge(from, to, MSG_RTU);
}

static void *checked(void *pointer)
{
	if (IS_ERR_OR_NULL(pointer))
		kit_abort("cannot set the sender up: %pe", pointer);
	return pointer;
}

static struct ib_ah *make_handle(struct ib_pd *pd, struct fabric_port *from,
				 struct fabric_port *to)
{
	struct sa_path_rec path = path_between(from, to);
	struct rdma_ah_attr attr;
	struct ib_ah *ah;

	must(ib_init_ah_attr_from_path(from->device, from->num, &path, &attr, NULL));
	ah = rdma_create_ah(pd, &attr, 0);
	rdma_destroy_ah_attr(&attr);
	return ah;
}

static struct sender *open_sender(struct fabric_port *from, struct fabric_port *to)
{
	struct ib_qp_init_attr init = {
		.qp_type = FABRIC_QPT_SENDER,
		.port_num = from->num,
		.cap = { .max_send_wr = 2, .max_recv_wr = 1 },
	};
	struct sender *sender = kit_alloc(sizeof(*sender));

	sender->port = from;
	sender->pd = checked(ib_alloc_pd(from->device, 0));
	sender->cq = checked(ib_alloc_cq(from->device, NULL, 4, 0, IB_POLL_DIRECT));
	init.send_cq = sender->cq;
	init.recv_cq = sender->cq;
	sender->qp = checked(ib_create_qp(sender->pd, &init));
	sender->ah = checked(make_handle(sender->pd, from, to));
	sender->buffer = checked(kmemdup(probe(from, to)->bytes, IB_MGMT_MAD_SIZE,
					 GFP_KERNEL));
	return sender;
}

static int post(struct sender *sender)
{
	struct ib_sge sge = { (uintptr_t)sender->buffer, IB_MGMT_MAD_SIZE };
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 },
		.ah = sender->ah,
		.remote_qpn = 1,
		.remote_qkey = 0x1234,
		.pkey_index = sender->pkey_index,
	};

	return ib_post_send(sender->qp, &wr.wr, NULL);
}

static enum ib_wc_status reap(struct sender *sender)
{
	struct ib_wc wc;

	wait_until(ib_poll_cq(sender->cq, 1, &wc));
	return wc.status;
}

static void close_sender(struct sender *sender)
{
	ib_destroy_qp(sender->qp);
	if (sender->ah)
		rdma_destroy_ah(sender->ah, 0);
	ib_free_cq(sender->cq);
	ib_dealloc_pd(sender->pd);
	kfree(sender->buffer);
}

static unsigned int announce(enum fabric_violation violation)
{
	fabric_expect_violation(violation);
	return fabric_violations(violation) + 1;
}

TEST(a_port_owns_the_lids_of_its_lmc)
{
	struct fabric_packet *packet = probe(A1, B1);

	packet->dlid = lid_of(B1) + 3;
	deliver(packet);
	expect_counter(B1, "cm_rx_msgs/rtu", 1);
	packet->dlid = lid_of(B1) + 4;
	expect_fate(packet, FABRIC_NO_SUCH_LID);
	packet->dlid = lid_of(D1);
	expect_fate(packet, FABRIC_NO_SUCH_LID);
}

TEST(a_port_checks_keys_qp_and_gid)
{
	struct fabric_packet *packet = probe(A1, B1);

	packet->pkey = FABRIC_RED;
	deliver(packet);
	packet->pkey = FABRIC_LIMITED(FABRIC_BLUE);
	deliver(packet);
	packet->pkey = FABRIC_LIMITED(FABRIC_RED);
	expect_fate(packet, FABRIC_BAD_PKEY);
	packet->pkey = FABRIC_GREEN;
	expect_fate(packet, FABRIC_BAD_PKEY);
	packet->pkey = 0x8000;
	expect_fate(packet, FABRIC_BAD_PKEY);
	expect_eq(atomic_read(&B1->stats.bad_pkeys), 3);

	packet = probe(A1, B1);
	packet->qkey++;
	expect_fate(packet, FABRIC_BAD_QKEY);
	packet->dest_qp++;
	expect_fate(packet, FABRIC_NO_SUCH_QP);
	packet->has_grh = true;
	packet->dgid = *gid_of(B2);
	expect_fate(packet, FABRIC_NO_SUCH_GID);
}

TEST(the_router_rewrites_the_lrh)
{
	struct fabric_packet *packet = probe(A1, D1);
	struct fabric_packet *arrived = deliver(packet);

	expect_eq(arrived->slid, FABRIC_ROUTER_LID(2));
	expect_eq(arrived->dlid, lid_of(D1) + 1);
	expect_eq(arrived->sl, 6);
	expect_eq(arrived->hop_limit, PATH_HOP_LIMIT - 1);
	expect_gid(&arrived->sgid, gid_of(A1));

	packet->dgid.raw[8]++;
	expect_fate(packet, FABRIC_NO_SUCH_GID);
	packet->hop_limit = 1;
	expect_fate(packet, FABRIC_HOP_LIMIT);
	packet->has_grh = false;
	expect_fate(packet, FABRIC_NO_GRH);
}

TEST(port_changes_reach_ib_core)
{
	struct fabric_packet *packet = probe(A1, A2);
	enum ib_port_state state;
	union ib_gid gid;
	u16 index;

	fabric_set_pkey(A2, 7, 0x8077);
	must(ib_find_cached_pkey(A2->device, 2, 0x8077, &index));
	expect_eq(index, 7);

	fabric_set_gid(A2, 3, gid_of(A1));
	must(rdma_query_gid(A2->device, 2, 3, &gid));
	expect_gid(&gid, gid_of(A1));

	fabric_set_active(A2, false);
	must(ib_get_cached_port_state(A2->device, 2, &state));
	expect_eq(state, IB_PORT_DOWN);
	expect_fate(packet, FABRIC_PORT_DOWN);

	fabric_set_lid(A2, 0x900);
	expect_fate(packet, FABRIC_NO_SUCH_LID);
}

/* The sender's Q_Key is wrong, so B1 counts its packets as they arrive. */
TEST(verdicts_drop_repeat_delay_and_fail)
{
	struct sender *sender = open_sender(A1, B1);
	atomic_t *arrivals = &B1->stats.bad_qkeys;
	struct fabric_packet *packet;

	drop_next(A1, MSG_RTU, 1);
	add_rule(A1, MSG_RTU, 1, (struct fabric_verdict){ .copies = 3 });
	add_rule(A1, MSG_RTU, 1, (struct fabric_verdict){ 1, .delay_ms = INT_MAX });
	add_rule(A1, MSG_RTU, 1, (struct fabric_verdict){ 1, .delay_ms = 10 });
	add_rule(A1, MSG_RTU, 1, (struct fabric_verdict){ .status = IB_WC_GENERAL_ERR });

	must(post(sender));
	expect_eq(reap(sender), IB_WC_SUCCESS);
	expect_eq(atomic_read(arrivals), 0);
	must(post(sender));
	reap(sender);
	expect_eq(atomic_read(arrivals), 3);
	must(post(sender));
	reap(sender);
	expect_eq(atomic_read(arrivals), 3);
	must(post(sender));
	reap(sender);
	wait_until(atomic_read(arrivals) == 4);
	must(post(sender));
	expect_eq(reap(sender), IB_WC_GENERAL_ERR);

	packet = expect_packet(A1, MSG_RTU);
	expect_local(packet, A1, B1);
	expect_eq(repeats_of(packet), 4);
	close_sender(sender);
}

TEST(completions_can_be_withheld)
{
	struct sender *sender = open_sender(A1, A2);
	struct ib_wc wc;

	fabric_withhold_completions(A1, true);
	must(post(sender));
	expect_packet(A1, MSG_RTU);
	fabric_flush();
	expect_eq(ib_poll_cq(sender->cq, 1, &wc), 0);
	fabric_withhold_completions(A1, false);
	expect_eq(ib_poll_cq(sender->cq, 1, &wc), 1);

	atomic_set(&A1->refuse_posts, 1);
	expect_call(post(sender), -ENOMEM);
	close_sender(sender);
}

TEST(misuse_of_a_posted_send_is_reported)
{
	struct sender *sender = open_sender(A1, A2);
	unsigned int count;

	must(post(sender));
	count = announce(FABRIC_BUFFER_CHANGED);
	sender->buffer[255] ^= 1;
	reap(sender);
	expect_eq(fabric_violations(FABRIC_BUFFER_CHANGED), count);
	sender->buffer[255] ^= 1;

	sender->pkey_index = FABRIC_PKEYS;
	count = announce(FABRIC_BAD_SEND);
	expect_call(post(sender), -EINVAL);
	expect_eq(fabric_violations(FABRIC_BAD_SEND), count);
	sender->pkey_index = 0;

	must(post(sender));
	must(post(sender));
	count = announce(FABRIC_QUEUE_OVERFLOW);
	expect_call(post(sender), -ENOMEM);
	expect_eq(fabric_violations(FABRIC_QUEUE_OVERFLOW), count);

	count = announce(FABRIC_BUFFER_FREED);
	kfree(no_free_ptr(sender->buffer));
	expect_eq(fabric_violations(FABRIC_BUFFER_FREED), count);

	count = announce(FABRIC_AH_DESTROYED);
	rdma_destroy_ah(no_free_ptr(sender->ah), 0);
	expect_eq(fabric_violations(FABRIC_AH_DESTROYED), count);

	expect_packet(A1, MSG_RTU);
	close_sender(sender);
}

TEST(a_leaked_handle_is_reported)
{
	unsigned int count = announce(FABRIC_AH_LEAKED);

	/* A real leak would also draw warnings from ib_core and kmemleak. */
	atomic_inc(&A1->stats.ahs_alive);
	unplug(FABRIC_A);
	expect_eq(fabric_violations(FABRIC_AH_LEAKED), count);
}

TEST(a_sleeping_verb_in_atomic_context_is_reported)
{
	unsigned int count = announce(FABRIC_ATOMIC_CALL);
	struct ib_device *device = A1->device;
	struct ib_port_attr attr;

	scoped_guard(rcu)
		ib_query_port(device, 1, &attr);
	expect_eq(fabric_violations(FABRIC_ATOMIC_CALL), count);
}

static bool receiving;

/* Stands for a preemption, after ib_mad has seen that the port is still open. */
static int dawdle(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		  const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		  size_t *size, u16 *pkey_index)
{
	WRITE_ONCE(receiving, true);
	msleep(3000);
	WRITE_ONCE(receiving, false);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
}

TEST(a_qp_outlasts_the_receive_that_refills_it)
{
	B1->device->ops.process_mad = dawdle;
	deliver(probe(A1, B1));
	wait_until(READ_ONCE(receiving));
	unplug(FABRIC_B);
	expect_true(!READ_ONCE(receiving));
}

TEST(ethernet_delivers_by_mac_vlan_and_address)
{
	struct fabric_packet *packet = probe(EA1, EB1);

	deliver(packet);
	expect_counter(EB1, "cm_rx_msgs/rtu", 1);
	packet->vlan = 5;
	expect_fate(packet, FABRIC_NO_SUCH_GID);
	packet->dgid = EB1->config.gids[FABRIC_ON_VLAN];
	deliver(packet);
	packet->vlan++;
	expect_fate(packet, FABRIC_NO_SUCH_MAC);

	packet = probe(EA1, EB1);
	packet->dmac[0] ^= 4;
	expect_fate(packet, FABRIC_NO_SUCH_MAC);
	memcpy(packet->dmac, packet->smac, ETH_ALEN);
	expect_fate(packet, FABRIC_NO_SUCH_GID);
}

static struct ib_wc reported;

static int keep_completion(struct ib_device *device, int flags, u32 port,
			   const struct ib_wc *wc, const struct ib_grh *grh,
			   const struct ib_mad *in, struct ib_mad *out, size_t *size,
			   u16 *pkey_index)
{
	reported = *wc;
	smp_store_release(&receiving, true);	/* see completion_of() */
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
}

/* What an adapter with these habits reports of a packet */
static struct ib_wc *completion_of(struct fabric_packet *packet, unsigned int adapter,
				   unsigned int habits)
{
	unplug(adapter);
	plug_with(adapter, habits)->device->ops.process_mad = keep_completion;
	receiving = false;
	deliver(packet);
	wait_until(smp_load_acquire(&receiving));	/* see keep_completion() */
	receiving = false;
	return &reported;
}

TEST(habits_show_in_completions)
{
	struct fabric_packet *packet = probe(EA1, EB1);
	struct ib_wc *wc = completion_of(packet, FABRIC_ETH_B, 0);

	expect_eq(wc->byte_len, 296);
	expect_eq(wc->wc_flags, IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE);

	wc = completion_of(packet, FABRIC_ETH_B, FABRIC_PRIORITY_TAGS | FABRIC_NO_HEADER_TYPE |
			   FABRIC_LENGTH_WITH_IP_HEADER);
	expect_eq(wc->byte_len, 276);
	expect_eq(wc->wc_flags, IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_VLAN);
	expect_eq(wc->vlan_id, 0);

	wc = completion_of(packet, FABRIC_ETH_B, FABRIC_VLAN_ALWAYS | FABRIC_LENGTH_WITHOUT_HEADER);
	expect_eq(wc->byte_len, 256);
	expect_true(wc->wc_flags & IB_WC_WITH_VLAN);
	expect_eq(wc->vlan_id, 0xffff);

	packet->vlan = 5;
	packet->dgid = EB1->config.gids[FABRIC_ON_VLAN];
	wc = completion_of(packet, FABRIC_ETH_B, FABRIC_VLAN_NEVER);
	expect_true(!(wc->wc_flags & IB_WC_WITH_VLAN));

	packet = probe(port_of(FABRIC_OPA_A, 1), port_of(FABRIC_OPA_B, 1));
	wc = completion_of(packet, FABRIC_OPA_B, FABRIC_MADE_UP_GRH);
	expect_eq(wc->slid, 0x500);
	expect_eq(wc->wc_flags, IB_WC_GRH);
}

TEST(a_handle_dies_with_its_neighbour)
{
	struct sender *sender = open_sender(plug_with(FABRIC_ETH_A, FABRIC_ARP_TABLE), EB1);

	set_neighbour(EA1, EB1, NUD_STALE);
	must(post(sender));
	reap(sender);
	expect_bytes(expect_packet(EA1, MSG_RTU)->dmac, EB1->netdev->dev_addr, ETH_ALEN);

	set_neighbour(EA1, EB1, NUD_FAILED);
	set_neighbour(EA1, EB1, NUD_REACHABLE);
	must(post(sender));
	expect_eq(reap(sender), IB_WC_SUCCESS);
	expect_eq(atomic_read(&EA1->stats.dead_sends), 1);
	expect_eq(atomic_read(&EB1->stats.bad_qkeys), 1);
	close_sender(sender);
}

TEST(handles_can_be_few)
{
	struct ib_device *device = plug_with(FABRIC_A, FABRIC_FEW_HANDLES)->device;
	struct ib_pd *pd = checked(ib_alloc_pd(device, 0));
	struct ib_ah *handles[FABRIC_FEW];

	expect_eq(device->attrs.max_ah, FABRIC_FEW);
	for (int i = 0; i < FABRIC_FEW; i++)
		handles[i] = checked(make_handle(pd, A1, A2));
	expect_call(PTR_ERR_OR_ZERO(make_handle(pd, A2, A1)), -ENOMEM);
	for (int i = 0; i < FABRIC_FEW; i++)
		rdma_destroy_ah(handles[i], 0);
	ib_dealloc_pd(pd);
}

TEST(a_port_can_require_a_grh)
{
	struct fabric_packet *packet = probe(A1, plug_with(FABRIC_B, FABRIC_GRH_REQUIRED));

	expect_true(rdma_is_grh_required(B1->device, 1));
	deliver(packet);
	packet->has_grh = false;
	expect_fate(packet, FABRIC_NO_GRH);
}

TEST(the_proxy_drops_what_it_has_not_numbered)
{
	expect_fate(probe(A1, plug_with(FABRIC_B, FABRIC_PROXY)), FABRIC_UNKNOWN_TO_PROXY);
}

MODULE_DESCRIPTION("Tests of the software InfiniBand fabric");
MODULE_LICENSE("Dual BSD/GPL");
