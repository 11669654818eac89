/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the CM knows about one remote address, shared by all its connections. */
#ifndef CM_PEER_H
#define CM_PEER_H

#include <linux/siphash.h>

#include "address.h"
#include "park.h"
#include "route.h"
#include "base/reasons.h"
#include "base/retry.h"

/**
 * struct cm_peer - a remote address, as seen from one of ours
 * @node: In the port's table.
 * @address: The key there. It never changes, nor does @port.
 * @port: The port that reaches it.
 * @refs: One for queued work, one for each cm_av and each running handler. With none
 *   it is idle, and still in the table. The removal of the device waits for that.
 * @owners: The cm_avs that are owned. Without one, it shares no handle.
 * @entry: The GID entry that the first of them took. It is not held. A handle with
 *   another entry is not shared, since that may be one that no id holds.
 * @rtt: Its round trip.
 * @requests: Its unfinished requests.
 * @unproven: A packet brought it in, and it has had no connection. It counts
 *   against max_port_peers.
 * @forgotten: The sweeper has taken it.
 * @last_posted: The number of the latest message to it, among its port's.
 * @queue: For its worker, once it has needed that. It lasts as the peer does.
 * @outbox: Likewise, once we have sent it a request.
 * @idle: On one of the port's lists, while it is idle.
 * @rcu: For freeing.
 *
 * A server has one for each client, so what few of them need is allocated apart.
 */
struct cm_peer {
	struct rhash_head node;
	struct cm_address address;
	struct cm_port *port;
	refcount_t refs;
	atomic_t owners;
	const struct ib_gid_attr *entry;
	struct cm_rtt rtt;
	atomic_t requests;
	bool unproven;
	bool forgotten;
	atomic64_t last_posted;
	struct cm_park_queue *queue;
	struct cm_outbox *outbox;
	union {
		struct list_head idle;
		struct rcu_head rcu;
	};
};

/* Keys every hash of what peers choose, so that they cannot aim collisions. */
extern siphash_key_t cm_secret;

/* Below this many buckets, resizing a table costs a storm more than it saves. */
#define CM_TABLE_MIN_SIZE 4096

/* For an rhashtable whose keys have been through a keyed function already */
static inline u32 cm_hash_secret_key(const void *key, u32 length, u32 seed)
{
	return (length == sizeof(u64) ? *(const u64 *)key : *(const u32 *)key) ^ seed;
}

int cm_peer_cache_start(void);
void cm_peer_cache_stop(void);
int cm_peers_start(struct cm_port *port);
void cm_peers_stop(struct cm_port *port);

struct cm_peer *cm_peer_find_or_add(struct cm_port *port, const struct cm_address *address,
				    bool unsolicited);
void cm_peer_put(struct cm_peer *peer);
void cm_peer_connected(struct cm_peer *peer);
int cm_peer_find_hop(const struct cm_peer *peer, bool solicit, struct cm_hop *hop);

enum cm_reason cm_peer_charge(struct cm_peer *peer);
void cm_peer_uncharge(struct cm_peer *peer);
enum cm_reason cm_peer_allow_reply(struct cm_peer *peer);
enum cm_reason cm_peer_allow_early_copy(struct cm_peer *peer);

/* Returns @peer, which may be NULL, with one more reference. */
static inline struct cm_peer *cm_peer_get(struct cm_peer *peer)
{
	if (peer)
		refcount_inc(&peer->refs);
	return peer;
}

/* The packets from the peer that wait for its worker; and the messages to it */
static inline unsigned int cm_parked_packets(const struct cm_peer *peer)
{
	struct cm_park_queue *queue = READ_ONCE(peer->queue);

	return queue ? atomic_read_acquire(&queue->packets) : 0;
}

static inline unsigned int cm_parked_sends(const struct cm_peer *peer)
{
	struct cm_park_queue *queue = READ_ONCE(peer->queue);

	return queue ? atomic_read_acquire(&queue->sends) : 0;
}

#endif /* CM_PEER_H */
