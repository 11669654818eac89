/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the CM knows about one remote address, shared by all its connections. */
#ifndef CM_PEER_H
#define CM_PEER_H

#include <linux/siphash.h>

#include "cm_port.h"
#include "cm_reasons.h"
#include "cm_retry.h"
#include "cm_route.h"

#define CM_PEER_HANDLES 8

/**
 * struct cm_peer_key - a source, as seen from one of our addresses
 * @sgid_attr: Our address on RoCE; NULL on InfiniBand.
 * @gid: The peer's GID or IP address if its packets have a GRH, else zeros.
 * @lid: The peer's LID if its packets have no GRH, else 0.
 */
struct cm_peer_key {
	const struct ib_gid_attr *sgid_attr;
	union ib_gid gid;
	unsigned long lid;
};

/* A packet, coming or going, that waits for the peer's worker. */
struct cm_parked {
	struct list_head link;
	/* Frees the structure too. */
	void (*resume)(struct cm_peer *peer, struct cm_parked *parked);
};

/**
 * struct cm_peer - a remote address
 * @node: In the port's table.
 * @key: Never changes, nor do the next three.
 * @port: The port that reaches it.
 * @scope: Stands for the device and the network namespace.
 * @source: Stands for @scope and the peer's address.
 * @refs: One for the table, one for a busy worker, one for each cm_av and
 *   each event. The removal of the device waits for them all.
 * @unsolicited: A packet brought it in, so it counts against max_port_peers.
 * @used: It has been looked up since the last sweep.
 * @busy: The worker has packets to see to.
 * @next_handle: The slot of @handles to fill next.
 * @route: The next hop, on RoCE.
 * @rtt: Its round trip.
 * @handles: Address handles for it.
 * @requests: Its unfinished requests.
 * @parked_packets: Received packets in @parked and @batch.
 * @replies: Refusals and repeated answers sent to it.
 * @early_resends: Early resends to it.
 * @lock: Guards @parked and the writing of @busy.
 * @parked: Packets that the worker has not yet taken.
 * @batch: Packets that the worker has taken. Only it touches them.
 * @work: The worker.
 * @rcu: For freeing.
 */
struct cm_peer {
	struct rhash_head node;
	struct cm_peer_key key;
	struct cm_port *port;
	u64 scope;
	u64 source;
	refcount_t refs;
	bool unsolicited;
	bool used;
	bool busy;
	u8 next_handle;
	struct cm_route route;
	struct cm_rtt rtt;
	struct cm_handle __rcu *handles[CM_PEER_HANDLES];
	atomic_t requests;
	atomic_t parked_packets;
	struct cm_rate replies;
	struct cm_rate early_resends;
	spinlock_t lock;
	struct list_head parked;
	struct list_head batch;
	struct work_struct work;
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
void cm_peers_purge(struct cm_port *port);

struct cm_peer *cm_peer_get(struct cm_port *port, const struct cm_peer_key *key,
			    bool unsolicited);
void cm_peer_put(struct cm_peer *peer);

void cm_peer_park(struct cm_peer *peer, struct cm_parked *parked);
void cm_peer_wake(struct cm_peer *peer);

enum cm_reason cm_peer_charge(struct cm_peer *peer);
void cm_peer_uncharge(struct cm_peer *peer);

#endif /* CM_PEER_H */
