/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ids, and the tables that find them. See Documentation/locking.rst. */
#ifndef CM_ID_H
#define CM_ID_H

#include "base/state.h"
#include "mad/mad.h"

/* For whom an id has named its QPN */
enum cm_claimant { CM_NOBODY, CM_TRUSTED, CM_USER, CM_RESERVED };

/**
 * struct cm_id_index - an id's places in tables; for id.c, crossing.c and claim.c
 * @node: In the table of local ids, until the last reference goes.
 * @qpn_node: In the table of remote QPs, until another id claims the QP.
 * @qpn_key: The key there, or 0.
 * @crossing: Set while a peer-to-peer REQ waits for the peer's.
 * @lock: Held while the id enters or leaves a table, which cannot be done with
 *   interrupts off. Taken before the id's own lock.
 * @owns_qpn: A connection to the remote QP exists. The step sets it.
 * @listens: It is, or was, in CM_LISTEN. The step sets it.
 * @claimant: An enum cm_claimant; CM_NOBODY unless it is among the claims. Under the
 *   id's own lock, as is the next.
 * @contested: Its latest claim has displaced another.
 */
struct cm_id_index {
	struct rhash_head node;
	struct rhash_head qpn_node;
	u64 qpn_key;
	struct cm_crossing *crossing;
	spinlock_t lock;
	bool owns_qpn;
	bool listens;
	u8 claimant;
	bool contested;
};

/**
 * struct cm_id_timer - an id's one timer; for timer.c
 * @list: The kernel's timer.
 * @started: When the message being resent first left, or another wait began.
 * @retry: The schedule, from then on.
 */
struct cm_id_timer {
	struct timer_list list;
	u32 started;
	struct cm_retry retry;
};

/**
 * struct cm_id_qp - what the handshake has settled for the QP; for learn.c
 * @local_qpn: Our QP.
 * @responder_resources: The reads that it serves at once.
 * @remote_qpn: The peer's QP.
 * @initiator_depth: The reads that ours asks for at once.
 * @sq_psn: The first PSN that it sends.
 * @retry_count: Its retries after a timeout.
 * @rq_psn: The first PSN that it expects.
 * @rnr_retry_count: Its retries when the receiver is not ready.
 * @type: An enum ib_qp_type.
 * @mtu: The MTU of every path.
 * @peer_ack_delay: The code of the peer's ACK delay, as far as we know.
 */
struct cm_id_qp {
	u32 local_qpn:24, responder_resources:8;
	u32 remote_qpn:24, initiator_depth:8;
	u32 sq_psn:24, retry_count:8;
	u32 rq_psn:24, rnr_retry_count:8;
	u8 type;
	u8 mtu:4;
	u8 peer_ack_delay:5;
};

/**
 * struct cm_id_timeouts - time codes from the messages; for learn.c
 * @ours: The time that we give the peer to answer.
 * @peers: The time that it gives us.
 * @service: The time that our MRA asks for.
 * @last_chance: The REQ was held for so long that no copy may come to draw an MRA.
 */
struct cm_id_timeouts {
	u16 ours:5, peers:5, service:5, last_chance:1;
};

/**
 * struct cm_id_story - how the latest exchange has gone; for diag/, which alone writes it
 * @began_us: When its request was made or came, in monotonic time.
 * @explained: Its failure is on record already.
 * @resends: The messages that its timer has sent again, up to U8_MAX.
 * @handshake_us: How long it took to be established, or 0.
 * @caller: The process that made or answered the request; 0 for a kernel thread.
 */
struct cm_id_story {
	u64 began_us:55, explained:1, resends:8;
	u32 handshake_us;
	pid_t caller;
};

/**
 * struct cm_id - one end of a connection, a listener, or a SIDR exchange
 * @public: What the consumer sees.
 * @dev: Held.
 * @created: When it was made, in seconds of monotonic time.
 * @creator: The process that made it or its listener.
 * @index: Its places in tables.
 * @refs: One for the consumer, one in CM_CLOSING, one while @scheduled, and one
 *   for each lookup. The last one is dropped in process context.
 * @lock: Guards all that follows, and the states and ids in @public.
 * @av: The primary path.
 * @alt: Alternate paths, if there has been one.
 * @policy: What rules and probes need, if it has had either.
 * @peer_ip: On InfiniBand, the peer's address in rdma_cm's header; or zeros.
 * @seen: The peer's request or reply, while the exchange lasts.
 * @request: The message being resent; NULL if it can be built again.
 * @answer: The last MRA, RTU or DREP; NULL if it can be built again.
 * @rcu: For freeing, when those two are gone.
 * @tid: The transaction that our next answer belongs to.
 * @listener: In place of @tid, if it listens.
 * @backlog: For a received REQ, stands for the backlog that it goes to.
 * @queued: For our own request, its place in the peer's outbox while it waits.
 * @number: After that, its number in the peer's window.
 * @story: For the records of failures and of ended connections.
 * @timer: Resends, gives up, and ends timewait.
 * @qp: For ib_cm_init_qp_attr().
 * @timeouts: For @timer, and for our messages.
 * @state: An enum cm_state.
 * @passive: We received the REQ.
 * @bound: The remote id in @public is known. It may be 0.
 * @used: The local id has been on the wire.
 * @charged: The request counts against the limits of the peer in @av.
 * @sent_last: The latest message was ours, so it may not have left yet.
 * @scheduled: @work is queued or running, or waits at a listener.
 * @in_handler: The consumer's handler is running.
 * @unannounced: The consumer has yet to be told of the request.
 * @work: Delivers @events.
 * @events: The first of the events not yet delivered. There are only a few.
 */
struct cm_id {
	/* These never change, but for what @public says. */
	struct ib_cm_id public;
	struct cm_device *dev;
	u32 created;
	pid_t creator;

	struct cm_id_index index;
	refcount_t refs;
	spinlock_t lock;

	/* The connection, which cm_step() changes */
	struct cm_av av;
	struct cm_alt *alt;
	struct cm_id_policy *policy;
	union ib_gid peer_ip;
	struct cm_seen *seen;
	union {
		struct {
			struct ib_mad *request;
			struct ib_mad *answer;
		};
		struct rcu_head rcu;
	};
	union {
		__be64 tid;
		struct cm_listener *listener;
	};
	union {
		u32 backlog;
		struct cm_queued *queued;
		u32 number;
	};
	struct cm_id_story story;
	struct cm_id_timer timer;
	struct cm_id_qp qp;
	struct cm_id_timeouts timeouts;
	u8 state;
	bool passive:1, bound:1, used:1, charged:1, sent_last:1;

	/* Events, which cm_step() adds and the worker takes */
	bool scheduled:1, in_handler:1, unannounced:1;
	struct work_struct work;
	struct cm_event *events;
};

static inline struct cm_id *to_cm_id(struct ib_cm_id *cm_id)
{
	return container_of(cm_id, struct cm_id, public);
}

/* The caller holds the id, or a lock that keeps another's reference. */
static inline void cm_id_get(struct cm_id *id)
{
	refcount_inc(&id->refs);
}

int cm_ids_start(void);
void cm_ids_stop(void);
void cm_ids_for_each(void (*visit)(struct cm_id *id, void *context), void *context);
void cm_ids_walk_enter(struct rhashtable_iter *iter);

struct cm_id *cm_id_alloc(struct cm_device *dev, gfp_t gfp);
int cm_id_reuse(struct cm_id *id);
void cm_id_put(struct cm_id *id);
void cm_id_release_paths(struct cm_id *id);
void cm_id_uncharge(struct cm_id *id);
void cm_id_settle_charge(struct cm_id *id);

struct cm_id *cm_id_find(u32 local_id);
u64 cm_id_service(u32 local_id, const struct cm_address *address);
u64 cm_qpn_key(u64 host, u64 guid, u32 qpn);
struct cm_id *cm_id_find_by_qpn(u64 key);
int cm_id_claim_qpn(struct cm_id *id, u64 key);

#endif /* CM_ID_H */
