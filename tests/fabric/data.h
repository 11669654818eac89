/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * UD and RC QPs. A whole message moves at once, on the fabric's worker and under
 * fabric_mutex. A QP's attributes change under that and the adapter's lock.
 */
#ifndef FABRIC_DATA_H
#define FABRIC_DATA_H

#include "fabric_priv.h"

/* Scattered memory, by a QP's own keys or by a remote one */
struct fabric_buffer {
	int count;
	struct ib_sge sge[FABRIC_DATA_SGE];
};

struct fabric_receive {
	u64 wr_id;
	struct fabric_buffer buffer;
};

/* Under the adapter's lock */
struct fabric_receive_queue {
	struct fabric_receive *ring;
	u32 size;
	u64 posted, used;
};

struct fabric_request {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	bool signalled;
	struct fabric_buffer buffer;
	u32 length;
	/* The rkey to reach, to invalidate or to register, or the immediate data */
	u32 key;
	union {
		u64 remote_address;
		struct {
			struct rdma_ah_attr ah;
			u32 qpn;
			u32 qkey;
		} ud;
		struct {
			struct ib_mr *mr;
			int access;
		} reg;
	};
};

/**
 * struct fabric_data_qp - a UD or RC QP
 * @qp: As ib_core sees it.
 * @node: In its adapter's list.
 * @attr: Its state and attributes. The PSNs advance with its messages.
 * @signal_all: Every request has a completion.
 * @work: Carries out its requests.
 * @not_before: When the oldest of them may be tried again.
 * @timeouts: How often that has gone unanswered,
 * @not_ready: and has found no receive.
 * @established: A message has reached it since it was last reset.
 * @migrated: It has left its primary path, and asks its peer to follow.
 * @owes_last_wqe: It has yet to say that it takes no more from its SRQ.
 * @requests: A ring, under the adapter's lock as the next three are.
 * @posted: The requests so far,
 * @done: and those that are over.
 * @own_receives: Empty if it has an SRQ.
 */
struct fabric_data_qp {
	struct ib_qp qp;
	struct list_head node;
	struct ib_qp_attr attr;
	bool signal_all;
	struct delayed_work work;
	unsigned long not_before;
	u8 timeouts;
	u8 not_ready;
	bool established;
	bool migrated;
	bool owes_last_wqe;
	struct fabric_request *requests;
	u64 posted, done;
	struct fabric_receive_queue own_receives;
};

#define to_data_qp(ptr) container_of(ptr, struct fabric_data_qp, qp)

/* From a transport, in place of a status: try again at @not_before. */
#define FABRIC_LATER (-1)

static inline struct fabric_port *fabric_port_of(const struct fabric_data_qp *qp)
{
	return fabric_port(to_adapter(qp->qp.device), qp->attr.port_num);
}

static inline bool fabric_qp_receives(const struct fabric_data_qp *qp)
{
	return qp->attr.qp_state == IB_QPS_RTR || qp->attr.qp_state == IB_QPS_RTS;
}

/* qp.c */
struct fabric_data_qp *fabric_find_qp(struct fabric_port *port, u32 qpn, enum ib_qp_type type);
void fabric_qp_event(struct fabric_data_qp *qp, enum ib_event_type type);
void fabric_qp_fail(struct fabric_data_qp *qp);

/* receive.c */
int fabric_receives_alloc(struct fabric_receive_queue *queue, u32 size);
int fabric_receives_post(struct fabric_receive_queue *queue, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr);
bool fabric_take_receive(struct fabric_data_qp *qp, struct fabric_receive *receive);
void fabric_complete_receive(struct fabric_data_qp *qp, const struct fabric_receive *receive,
			     struct ib_wc *wc);

/* memory.c */
u64 fabric_buffer_length(const struct fabric_buffer *buffer);
bool fabric_may_access(struct ib_qp *qp, const struct fabric_buffer *buffer, int access);
void fabric_copy(struct ib_qp *to_qp, const struct fabric_buffer *to, u32 offset,
		 struct ib_qp *from_qp, const struct fabric_buffer *from);
enum ib_wc_status fabric_register(struct ib_qp *qp, const struct fabric_request *request);
bool fabric_invalidate(struct ib_qp *qp, u32 key);

/* datagram.c and reliable.c: each returns an enum ib_wc_status, or FABRIC_LATER. */
int fabric_send_datagram(struct fabric_data_qp *qp, const struct fabric_request *request);
int fabric_send_reliably(struct fabric_data_qp *qp, const struct fabric_request *request);

#endif /* FABRIC_DATA_H */
