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
 * @refs: One for the table, one for queued work, one for each cm_av and each
 *   running handler. The removal of the device waits for them all.
 * @owners: The cm_avs that are owned. Without one, it shares no handle.
 * @entry: The GID entry that the first of them took. It is not held. A handle with
 *   another entry is not shared, since that may be one that no id holds.
 * @unproven: A packet brought it in, and it has had no connection. It counts
 *   against max_port_peers.
 * @used: It has been looked up since the last sweep.
 * @rtt: Its round trip.
 * @requests: Its unfinished requests.
 * @parked_packets: Received packets in @queue.
 * @parked_sends: Messages to it in @queue.
 * @last_posted: The number of the latest message to it, among its port's.
 * @replies: Refusals and repeated answers sent to it.
 * @early_resends: Early copies sent to it.
 * @queue: Packets that wait for its worker.
 * @outbox: Its window, once we have sent it a request.
 * @rcu: For freeing.
 */
struct cm_peer {
	struct rhash_head node;
	struct cm_address address;
	struct cm_port *port;
	refcount_t refs;
	atomic_t owners;
	const struct ib_gid_attr *entry;
	atomic_t unproven;
	bool used;
	struct cm_rtt rtt;
	atomic_t requests;
	atomic_t parked_packets;
	atomic_t parked_sends;
	atomic64_t last_posted;
	struct cm_rate replies;
	struct cm_rate early_resends;
	struct cm_park_queue queue;
	struct cm_outbox *outbox;
	struct rcu_head rcu;
};

/* Keys every hash of what peers choose, so that they cannot aim collisions. */
extern siphash_key_t cm_secret;

/* For an rhashtable whose keys have been through a keyed function already */
static inline u32 cm_hash_secret_key(const void *key, u32 length, u32 seed)
{
	return (length == sizeof(u64) ? *(const u64 *)key : *(const u32 *)key) ^ seed;
}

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

#endif /* CM_PEER_H */
