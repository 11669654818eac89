/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ids, and the tables that find them. See Documentation/locking.rst. */
#ifndef CM_ID_H
#define CM_ID_H

#include "base/state.h"
#include "mad/av.h"

/**
 * struct cm_id - one end of a connection, a listener, or a SIDR exchange
 * @public: What the consumer sees.
 * @dev: Held.
 * @id_node: In the table of local ids, until the last reference goes.
 * @qpn_node: In the table of remote QPs, until another id claims the QP.
 * @qpn_key: The key there, or 0.
 * @created: When it was made, in seconds of monotonic time.
 * @creator: The process that made it or its listener.
 * @refs: One for the consumer, one in CM_CLOSING, one while @scheduled, and one
 *   for each lookup. The last one is dropped in process context.
 * @index_lock: Held while the id enters or leaves a table, which cannot be done
 *   with interrupts off. Taken before @lock.
 * @lock: Guards all that follows, and the states and ids in @public.
 * @started: When the message being resent first left, or another wait began.
 * @av: The primary path.
 * @retry: The timer's schedule.
 * @timer: See conn/timer.c.
 * @work: Delivers @events.
 * @events: The first of the events not yet delivered. There are only a few.
 * @seen: The peer's request or reply, while the exchange lasts.
 * @request: The message being resent; NULL if it can be built again.
 * @answer: The last MRA, RTU or DREP; NULL if it can be built again.
 * @rcu: For freeing, when those two are gone.
 * @alt: Alternate paths, if there has been one.
 * @crossing: Set while a peer-to-peer REQ waits for the peer's.
 * @tid: The transaction that our next answer belongs to.
 * @listener: In place of @tid, if @listens.
 * @local_qpn: Our QP.
 * @remote_qpn: The peer's.
 * @sq_psn: The first PSN that our QP sends.
 * @rq_psn: The first PSN that it expects.
 * @state: An enum cm_state. Only cm_step() changes it.
 * @qp_type: An enum ib_qp_type.
 * @mtu: The MTU of every path.
 * @responder_resources: For the QP.
 * @initiator_depth: For the QP.
 * @retry_count: For the QP.
 * @rnr_retry_count: For the QP.
 * @our_timeout: The code of the time that we give the peer to answer.
 * @peer_timeout: The code of the time that it gives us.
 * @peer_ack_delay: The code of its adapter's ACK delay, as far as we know.
 * @service_timeout: The code of the time that our MRA asks for.
 * @owns_qpn: A connection to the remote QP exists. Read without the lock.
 * @listens: It is, or was, in CM_LISTEN. Read without the lock.
 * @passive: We received the REQ.
 * @bound: The remote id in @public is known. It may be 0.
 * @used: The local id has been on the wire.
 * @scheduled: @work is queued or running, or waits its turn at a listener.
 * @in_handler: The consumer's handler is running.
 * @unannounced: The consumer has yet to be told of the request.
 * @charged: The request counts against the limits of the peer in @av.
 */
struct cm_id {
	struct ib_cm_id public;
	struct cm_device *dev;
	struct rhash_head id_node;
	struct rhash_head qpn_node;
	u64 qpn_key;
	u32 created;
	pid_t creator;
	refcount_t refs;
	spinlock_t index_lock;
	spinlock_t lock;

	u32 started;
	struct cm_av av;
	struct cm_retry retry;
	struct timer_list timer;
	struct work_struct work;
	struct cm_event *events;

	struct cm_seen *seen;
	union {
		struct {
			struct ib_mad *request;
			struct ib_mad *answer;
		};
		struct rcu_head rcu;
	};
	struct cm_alt *alt;
	struct cm_crossing *crossing;
	union {
		__be64 tid;
		struct cm_listener *listener;
	};

	u32 local_qpn:24, responder_resources:8;
	u32 remote_qpn:24, initiator_depth:8;
	u32 sq_psn:24, retry_count:8;
	u32 rq_psn:24, rnr_retry_count:8;
	u8 state;
	bool owns_qpn;
	bool listens;
	u8 qp_type;
	u32 mtu:4, our_timeout:5, peer_timeout:5, peer_ack_delay:5, service_timeout:5;
	bool passive:1;
	bool bound:1;
	bool used:1;
	bool scheduled:1;
	bool in_handler:1;
	bool unannounced:1;
	bool charged:1;
};

static inline struct cm_id *to_cm_id(struct ib_cm_id *cm_id)
{
	return container_of(cm_id, struct cm_id, public);
}

int cm_ids_start(void);
void cm_ids_stop(void);
void cm_ids_detach(struct cm_device *dev);
void cm_ids_walk_enter(struct rhashtable_iter *iter);

struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp);
void cm_id_destroy(struct cm_id *id, int handler_error);
int cm_id_reuse(struct cm_id *id);
void cm_id_put(struct cm_id *id);
void cm_id_uncharge(struct cm_id *id);
void cm_id_settle_charge(struct cm_id *id);

struct cm_id *cm_id_find(u32 local_id);
u64 cm_id_service(u32 local_id, const struct cm_address *address);
u64 cm_qpn_key(u64 host, u64 guid, u32 qpn);
struct cm_id *cm_id_find_by_qpn(u64 key);
int cm_id_claim_qpn(struct cm_id *id, u64 key);

#endif /* CM_ID_H */
