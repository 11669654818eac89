// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * RC messages. One is carried out only if both it and its acknowledgment would be
 * taken. Else it is lost, and tried again after the QP's timeout.
 */

#include "data.h"

#define PSN_MASK		0xffffff
#define RNR_FOR_EVER		7
/* How often a QP with no timeout looks again */
#define POLL_MS			100

/* A QP's primary path, or its alternate one */
struct way {
	struct fabric_port *port;
	const struct rdma_ah_attr *ah;
	u16 pkey_index;
};

static struct way way_of(struct fabric_data_qp *qp, bool alternate)
{
	const struct ib_qp_attr *attr = &qp->attr;

	if (!alternate)
		return (struct way){ fabric_port_of(qp), &attr->ah_attr, attr->pkey_index };
	return (struct way){ fabric_port(to_adapter(qp->qp.device), attr->alt_port_num),
			      &attr->alt_ah_attr, attr->alt_pkey_index };
}

/* Returns the port at which a packet on this path arrives, or NULL. */
static struct fabric_port *travel(struct way path, struct fabric_packet *packet)
{
	struct fabric_port *to;

	fabric_address_packet(packet, path.port, path.ah, path.pkey_index);
	return fabric_is_up(path.port) && fabric_carry(packet, &to) == FABRIC_DELIVERED ? to : NULL;
}

/* A connected QP takes only what comes back along its own path. */
static bool fits(struct way path, const struct fabric_port *port,
		 const struct fabric_packet *packet)
{
	const struct ib_global_route *grh = &path.ah->grh;
	bool routed = packet->slid == FABRIC_ROUTER_LID(packet->subnet);

	if (port != path.port || packet->slid != rdma_ah_get_dlid(path.ah) ||
	    !fabric_pkeys_match(port->config.pkeys[path.pkey_index], packet->pkey) ||
	    packet->has_grh != !!(path.ah->ah_flags & IB_AH_GRH))
		return false;
	/* The router chooses the path bits. */
	if (!routed && (packet->dlid ^ rdma_ah_get_path_bits(path.ah)) & fabric_path_mask(port))
		return false;
	return !packet->has_grh ||
	       (!memcmp(&packet->sgid, &grh->dgid, sizeof(grh->dgid)) &&
		!memcmp(&packet->dgid, &port->config.gids[grh->sgid_index], sizeof(grh->dgid)));
}

static void migrate(struct fabric_data_qp *qp)
{
	struct ib_qp_attr *attr = &qp->attr;

	scoped_guard(spinlock_irqsave, lock_of(qp->qp.device)) {
		attr->ah_attr = attr->alt_ah_attr;
		attr->port_num = attr->alt_port_num;
		attr->pkey_index = attr->alt_pkey_index;
		attr->timeout = attr->alt_timeout;
		attr->alt_port_num = 0;
		attr->path_mig_state = IB_MIG_MIGRATED;
	}
	qp->timeouts = 0;
	fabric_qp_event(qp, IB_EVENT_PATH_MIG);
}

/* Returns the peer, if it would take the QP's next message and its answer would arrive. */
static struct fabric_data_qp *reach_peer(struct fabric_data_qp *qp)
{
	struct fabric_packet packet;
	struct fabric_port *port = travel(way_of(qp, false), &packet), *back;
	struct fabric_data_qp *peer = port ? fabric_find_qp(port, qp->attr.dest_qp_num, IB_QPT_RC) :
					     NULL;

	if (!peer || !fabric_qp_receives(peer))
		return NULL;
	if (qp->migrated && peer->attr.path_mig_state == IB_MIG_ARMED) {
		if (fits(way_of(peer, true), port, &packet))
			migrate(peer);
		else
			fabric_qp_event(peer, IB_EVENT_PATH_MIG_ERR);
	}
	if (fits(way_of(peer, false), port, &packet) && peer->attr.rq_psn == qp->attr.sq_psn &&
	    peer->attr.dest_qp_num == qp->qp.qp_num) {
		back = travel(way_of(peer, false), &packet);
		if (back && fits(way_of(qp, false), back, &packet))
			return peer;
	}
	atomic_inc(&port->stats.data_refused);
	return NULL;
}

static int try_later(struct fabric_data_qp *qp, u64 us)
{
	qp->not_before = jiffies + usecs_to_jiffies(min_t(u64, us, U32_MAX));
	return FABRIC_LATER;
}

/* The last try has its timeout too. */
static int time_out(struct fabric_data_qp *qp)
{
	if (!qp->attr.timeout)
		return try_later(qp, POLL_MS * USEC_PER_MSEC);
	qp->timeouts++;
	return try_later(qp, (4096ULL << qp->attr.timeout) / NSEC_PER_USEC);
}

static int wait_for_receive(struct fabric_data_qp *qp, const struct fabric_data_qp *peer)
{
	/* The codes go up by halves and thirds in turn, from 10 us. Code 0 follows code 31. */
	unsigned int code = peer->attr.min_rnr_timer ?: 32;

	if (qp->attr.rnr_retry != RNR_FOR_EVER && qp->not_ready++ == qp->attr.rnr_retry)
		return IB_WC_RNR_RETRY_EXC_ERR;
	return try_later(qp, code == 1 ? 10 : (code % 2 ? 30 : 20) << (code / 2 - 1));
}

static int refuse(struct fabric_data_qp *peer, enum ib_event_type event, enum ib_wc_status status)
{
	atomic_inc(&fabric_port_of(peer)->stats.data_refused);
	fabric_qp_fail(peer);
	fabric_qp_event(peer, event);
	return status;
}

static int take_send(struct fabric_data_qp *qp, struct fabric_data_qp *peer,
		     const struct fabric_request *request)
{
	struct ib_wc wc = { .byte_len = request->length, .src_qp = qp->qp.qp_num };
	struct fabric_receive receive;

	if (!fabric_take_receive(peer, &receive))
		return wait_for_receive(qp, peer);

	if (request->opcode != IB_WR_SEND) {
		wc.wc_flags = request->opcode == IB_WR_SEND_WITH_INV ? IB_WC_WITH_INVALIDATE :
								       IB_WC_WITH_IMM;
		wc.ex.invalidate_rkey = request->key;
	}
	if (fabric_buffer_length(&receive.buffer) < request->length)
		wc.status = IB_WC_LOC_LEN_ERR;
	else if (!fabric_may_access(&peer->qp, &receive.buffer, IB_ACCESS_LOCAL_WRITE) ||
		 (request->opcode == IB_WR_SEND_WITH_INV &&
		  !fabric_invalidate(&peer->qp, request->key)))
		wc.status = IB_WC_LOC_PROT_ERR;
	else
		fabric_copy(&peer->qp, &receive.buffer, 0, &qp->qp, &request->buffer);
	fabric_complete_receive(peer, &receive, &wc);
	if (!wc.status)
		return IB_WC_SUCCESS;
	fabric_qp_fail(peer);
	return wc.status == IB_WC_LOC_LEN_ERR ? IB_WC_REM_INV_REQ_ERR : IB_WC_REM_OP_ERR;
}

static int take_rdma(struct fabric_data_qp *qp, struct fabric_data_qp *peer,
		     const struct fabric_request *request)
{
	struct fabric_buffer remote = {
		1, { { request->remote_address, request->length, request->key } }
	};
	bool reads = request->opcode == IB_WR_RDMA_READ;
	int access = reads ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;

	/* An adapter fails only when that many reads are under way. */
	if (reads && qp->attr.max_rd_atomic > peer->attr.max_dest_rd_atomic)
		return refuse(peer, IB_EVENT_QP_REQ_ERR, IB_WC_REM_INV_REQ_ERR);
	if (!(peer->attr.qp_access_flags & access) ||
	    !fabric_may_access(&peer->qp, &remote, access))
		return refuse(peer, IB_EVENT_QP_ACCESS_ERR, IB_WC_REM_ACCESS_ERR);
	if (reads)
		fabric_copy(&qp->qp, &request->buffer, 0, &peer->qp, &remote);
	else
		fabric_copy(&peer->qp, &remote, 0, &qp->qp, &request->buffer);
	return IB_WC_SUCCESS;
}

/* What a message and its answer tell the two ends, whatever it holds */
static void note_contact(struct fabric_data_qp *qp, struct fabric_data_qp *peer)
{
	qp->timeouts = 0;
	qp->migrated = false;
	if (qp->attr.path_mig_state != IB_MIG_MIGRATED &&
	    peer->attr.path_mig_state != IB_MIG_MIGRATED) {
		qp->attr.path_mig_state = IB_MIG_ARMED;
		peer->attr.path_mig_state = IB_MIG_ARMED;
	}
	if (!peer->established && peer->attr.qp_state == IB_QPS_RTR)
		fabric_qp_event(peer, IB_EVENT_COMM_EST);
	peer->established = true;
}

int fabric_send_reliably(struct fabric_data_qp *qp, const struct fabric_request *request)
{
	u32 mtu = ib_mtu_enum_to_int(qp->attr.path_mtu), peer_mtu;
	struct fabric_data_qp *peer;
	int outcome;

	if (request->opcode == IB_WR_RDMA_READ && !qp->attr.max_rd_atomic)
		return IB_WC_LOC_QP_OP_ERR;
	if (qp->timeouts > qp->attr.retry_cnt) {
		if (qp->attr.path_mig_state != IB_MIG_ARMED)
			return IB_WC_RETRY_EXC_ERR;
		migrate(qp);
		qp->migrated = true;
	}
	peer = reach_peer(qp);
	if (!peer)
		return time_out(qp);

	note_contact(qp, peer);
	/* All packets but the last must be just as long as the receiver's MTU. */
	peer_mtu = ib_mtu_enum_to_int(peer->attr.path_mtu);
	if (mtu != peer_mtu && request->length > min(mtu, peer_mtu))
		return refuse(peer, IB_EVENT_QP_REQ_ERR, IB_WC_REM_INV_REQ_ERR);
	if (request->opcode == IB_WR_RDMA_READ || request->opcode == IB_WR_RDMA_WRITE)
		outcome = take_rdma(qp, peer, request);
	else
		outcome = take_send(qp, peer, request);
	if (outcome == IB_WC_SUCCESS) {
		qp->attr.sq_psn = (qp->attr.sq_psn + (DIV_ROUND_UP(request->length, mtu) ?: 1)) &
				  PSN_MASK;
		peer->attr.rq_psn = qp->attr.sq_psn;
	}
	return outcome;
}
