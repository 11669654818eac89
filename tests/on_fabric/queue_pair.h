/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A consumer with real RC QPs, for timelines. It does only what a consumer must, so it
 * also serves as an example.
 */
#ifndef QUEUE_PAIR_H
#define QUEUE_PAIR_H

#include <linux/random.h>

#include "../kit/on_fabric.h"

/* More than any MTU, so that a message is several packets */
#define MESSAGE_SIZE	(3 * PAGE_SIZE)
/* A QP then tries again every 34 ms. */
#define SHORT_LIFE	12

/**
 * struct queue_pair - one end's verbs
 * @end: Its id.
 * @pd: Its own.
 * @cq: For both queues.
 * @qp: The QP.
 * @mr: Covers @inbox, for the peer.
 * @outbox: What it sends or writes.
 * @inbox: What it receives or reads; and what the peer writes or reads.
 * @events: A bit for each asynchronous event so far.
 * @spoil: If set, may alter the attributes that the CM gives for a state.
 */
struct queue_pair {
	struct end *end;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	u8 *outbox, *inbox;
	unsigned long events;
	void (*spoil)(struct ib_qp_attr *attr);
};

static struct queue_pair client, server;

static int begin_with_qps(struct kunit *test)
{
	client = (struct queue_pair){};
	server = client;
	return with_leftovers(test);
}

static void close_queue_pair(struct queue_pair *pair)
{
	if (pair->qp)
		ib_destroy_qp(pair->qp);
	if (pair->mr)
		ib_dereg_mr(pair->mr);
	if (pair->cq)
		ib_free_cq(pair->cq);
	if (pair->pd)
		ib_dealloc_pd(pair->pd);
}

static void end_with_qps(struct kunit *test)
{
	close_queue_pair(&client);
	close_queue_pair(&server);
	kit_end(test);
}

static void tell_the_cm(struct ib_event *event, void *context)
{
	struct queue_pair *pair = context;

	if (event->event == IB_EVENT_COMM_EST || event->event == IB_EVENT_PATH_MIG)
		ib_cm_notify(pair->end->id, event->event);
	set_bit(event->event, &pair->events);
}

#define made(call) ({				\
	typeof(call) __made = (call);		\
						\
	must(PTR_ERR_OR_ZERO(__made));		\
	__made;					\
})

static void open_queue_pair(struct queue_pair *pair, struct end *end)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_ALL_WR,
		.event_handler = tell_the_cm, .qp_context = pair,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	pair->end = end;
	pair->outbox = kit_alloc(MESSAGE_SIZE);
	pair->inbox = kit_alloc(MESSAGE_SIZE);
	pair->pd = made(ib_alloc_pd(end->port->device, 0));
	pair->cq = made(ib_alloc_cq(end->port->device, NULL, 8, 0, IB_POLL_DIRECT));
	pair->mr = made(ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, MESSAGE_SIZE / PAGE_SIZE + 1));
	init.send_cq = pair->cq;
	init.recv_cq = pair->cq;
	pair->qp = made(ib_create_qp(pair->pd, &init));
	end->req.qp_num = pair->qp->qp_num;
	end->rep.qp_num = pair->qp->qp_num;
}

static int move_to(struct queue_pair *pair, enum ib_qp_state state)
{
	struct qp_setup *setup = qp_setup(pair->end, state);

	setup->attr.qp_state = state;
	/* A server's QP must receive before its REP leaves, so the CM cannot know this yet. */
	if (pair == &server)
		setup->attr.rq_psn = pair->end->rep.starting_psn;
	if (pair->spoil)
		pair->spoil(&setup->attr);
	return ib_modify_qp(pair->qp, &setup->attr, setup->mask);
}

/* Stops before the RTU, with the server's QP in RTR. */
static struct connection *connect_up_to_the_rtu(struct end *active, struct fabric_port *to)
{
	struct connection *c;

	active->path.packet_life_time = SHORT_LIFE;
	active->alternate.packet_life_time = SHORT_LIFE;
	open_queue_pair(&client, active);
	c = request(active, listener_on(to));
	open_queue_pair(&server, c->passive);
	must(move_to(&server, IB_QPS_INIT));
	must(move_to(&server, IB_QPS_RTR));
	advance(c, CM_REP_RCVD);
	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++)
		must(move_to(&client, state));
	return c;
}

static struct connection *connect_qps(struct end *active, struct fabric_port *to)
{
	struct connection *c = complete_handshake(connect_up_to_the_rtu(active, to));

	must(move_to(&server, IB_QPS_RTS));
	return c;
}

static enum ib_wc_status next_status(struct queue_pair *pair)
{
	struct ib_wc wc;

	wait_until(ib_poll_cq(pair->cq, 1, &wc));
	return wc.status;
}

static struct ib_sge whole(struct queue_pair *pair, u8 *box)
{
	return (struct ib_sge){ (uintptr_t)box, MESSAGE_SIZE, pair->pd->local_dma_lkey };
}

static enum ib_wc_status carry_out(struct queue_pair *pair, const struct ib_send_wr *wr)
{
	must(ib_post_send(pair->qp, wr, NULL));
	return next_status(pair);
}

/* Returns the sender's status. If that is good, the data has been compared. */
static enum ib_wc_status send_data(struct queue_pair *from, struct queue_pair *to)
{
	struct ib_sge out = whole(from, from->outbox), in = whole(to, to->inbox);
	enum ib_wc_status status;

	get_random_bytes(from->outbox, MESSAGE_SIZE);
	must(ib_post_recv(to->qp, &(struct ib_recv_wr){ .sg_list = &in, .num_sge = 1 }, NULL));
	status = carry_out(from, &(struct ib_send_wr){
		.opcode = IB_WR_SEND, .sg_list = &out, .num_sge = 1
	});
	if (status == IB_WC_SUCCESS) {
		expect_eq(next_status(to), IB_WC_SUCCESS);
		expect_true(!memcmp(to->inbox, from->outbox, MESSAGE_SIZE));
	}
	return status;
}

/* Likewise, for a write to @to's inbox, or a read of it */
static enum ib_wc_status rdma(struct queue_pair *from, struct queue_pair *to,
			      enum ib_wr_opcode opcode)
{
	u8 *box = opcode == IB_WR_RDMA_READ ? from->inbox : from->outbox;
	struct ib_reg_wr offer = {
		.wr.opcode = IB_WR_REG_MR, .mr = to->mr, .key = to->mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_sge local = whole(from, box);
	struct ib_rdma_wr transfer = {
		.wr = { .opcode = opcode, .sg_list = &local, .num_sge = 1 }, .rkey = to->mr->rkey,
	};
	enum ib_wc_status status;
	struct scatterlist list;

	sg_init_one(&list, to->inbox, MESSAGE_SIZE);
	expect_eq(ib_dma_map_sg(to->qp->device, &list, 1, DMA_BIDIRECTIONAL), 1);
	expect_eq(ib_map_mr_sg(to->mr, &list, 1, NULL, PAGE_SIZE), 1);
	expect_eq(carry_out(to, &offer.wr), IB_WC_SUCCESS);
	get_random_bytes(box, MESSAGE_SIZE);
	get_random_bytes(to->inbox, MESSAGE_SIZE);
	transfer.remote_addr = to->mr->iova;
	status = carry_out(from, &transfer.wr);
	expect_true(status || !memcmp(to->inbox, box, MESSAGE_SIZE));
	return status;
}

/* Data would flow even if both ends were wrong in the same way. */
static void expect_partition_and_mtu_of_the_path(struct queue_pair *pair)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	u16 pkey;

	must(ib_query_qp(pair->qp, &attr, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_PATH_MTU, &init));
	must(ib_query_pkey(pair->qp->device, attr.port_num, attr.pkey_index, &pkey));
	expect_eq(FABRIC_LIMITED(pkey), FABRIC_LIMITED(be16_to_cpu(client.end->path.pkey)));
	expect_eq(attr.path_mtu, client.end->path.mtu);
}

static void expect_data_both_ways(void)
{
	struct queue_pair *pairs[] = { &client, &server, &client };

	for (int i = 0; i < 2; i++) {
		expect_eq(send_data(pairs[i], pairs[i + 1]), IB_WC_SUCCESS);
		expect_eq(rdma(pairs[i], pairs[i + 1], IB_WR_RDMA_WRITE), IB_WC_SUCCESS);
		expect_eq(rdma(pairs[i], pairs[i + 1], IB_WR_RDMA_READ), IB_WC_SUCCESS);
		expect_partition_and_mtu_of_the_path(pairs[i]);
	}
}

/* The client's port fails under an idle connection, and both QPs move at its next message. */
static void expect_migration(struct connection *c, struct fabric_port *active,
			     struct fabric_port *passive)
{
	client.events = 0;
	server.events = 0;
	fabric_set_active(c->active->port, false);
	expect_data_both_ways();
	expect_eq(client.events, BIT(IB_EVENT_PATH_MIG));
	expect_eq(server.events, BIT(IB_EVENT_PATH_MIG));
	c->active->port = active;
	c->passive->port = passive;
}

#endif /* QUEUE_PAIR_H */
