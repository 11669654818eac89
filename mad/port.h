/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The devices and ports that the CM serves. */
#ifndef CM_PORT_H
#define CM_PORT_H

#include <linux/rhashtable-types.h>

#include "base/limits.h"
#include "base/match.h"

#define CM_HANDLE_SLOTS 256U

struct cm_counters;
struct cm_handle;
struct cm_rx;
struct cm_seen_table;

/**
 * struct cm_port_ops - how a port tells the layers above what has happened
 * @receive: A CM message has passed the checks that need no id. Under RCU.
 * @send_done: A message has left with @handle, or has failed with @status. With
 *   neither, it could not be posted.
 * @send_delayed: It waits for its neighbour. @send_done may follow.
 * @awaits_answer: Does the id that sent @msg still await the answer?
 * @window_open: The request of @local_id may leave its outbox. This may sleep.
 */
struct cm_port_ops {
	void (*receive)(struct cm_rx *rx);
	void (*send_done)(const struct ib_mad *msg, unsigned int flags,
			  struct cm_handle *handle, enum ib_wc_status status);
	void (*send_delayed)(const struct ib_mad *msg);
	bool (*awaits_answer)(const struct ib_mad *msg);
	void (*window_open)(u32 local_id);
};

/**
 * struct cm_drain - counts of a port's messages; for drain.c
 * @posted: Those posted so far.
 * @completed: Those of them that are over.
 * @overdue: The number of the completion that cm_drain() last gave up on.
 * @looped: Those posted to our own address, on rxe.
 * @returned: Those of them that have arrived, or are given up for lost.
 * @moved: When a send last completed, or was posted with none ahead of it.
 * @waiters: The threads in cm_drain().
 */
struct cm_drain {
	atomic64_t posted;
	atomic64_t completed;
	atomic64_t overdue;
	atomic64_t looped;
	atomic64_t returned;
	u32 moved;
	atomic_t waiters;
};

/**
 * struct cm_probe_turns - the pace of a port's probes; for pulse.c
 * @lock: Guards the rest.
 * @since: When the latest turn was asked for.
 * @ahead_ms: How long after that the next free one is.
 * @remainder: The fraction of a ms beyond that, times the rate.
 * @taken: The turns of this second.
 */
struct cm_probe_turns {
	spinlock_t lock;
	u32 since;
	u32 ahead_ms;
	u32 remainder;
	struct cm_rate taken;
};

/**
 * struct cm_port - one port of a device
 * @dev: Its device.
 * @ops: Its callbacks.
 * @link: On the list that netlink dumps, while it has @agent.
 * @agent: NULL if the port has no CM.
 * @num: The port's number.
 * @roce: Its link layer is Ethernet.
 * @rxe: It is soft-RoCE, which routes each packet itself.
 * @mlx4: Its messages may pass a proxy, which forgets an id 30 s after any DREQ.
 * @send_failed: Its latest send has.
 * @mtu: On InfiniBand its active MTU, as an enum ib_mtu; 0 if that is unknown.
 * @purge: The next sweep is to forget every idle peer.
 * @hi_tid: The upper half of our transaction IDs.
 * @pkey_epoch: Counts the changes of the P_Key table.
 * @counters: What sysfs shows.
 * @peers: Every cm_peer, by key.
 * @idle_lock: Guards the next three, and the peers' flags.
 * @held_peers: The peers that have a reference.
 * @idle_peers: Those that have lost their last since the latest sweep.
 * @stale_peers: Those that have been idle for longer.
 * @unproven_peers: The peers that count against max_port_peers.
 * @requests: Unfinished requests from all sources.
 * @sends: Send buffers not yet freed.
 * @drain: How far those have got.
 * @handles: Address handles not yet destroyed.
 * @replies: Refusals and repeated answers.
 * @early_resends: Early copies.
 * @probe_turns: Probes.
 * @sweeper: Forgets @stale_peers. It runs only while some peer is idle.
 * @handle_sweeper: Empties @shared_handles, soon after a slot is filled.
 * @shared_handles: A slot for each of the peers with exchanges under way.
 */
struct cm_port {
	struct cm_device *dev;
	const struct cm_port_ops *ops;
	struct list_head link;
	struct ib_mad_agent *agent;
	u32 num;
	bool roce;
	bool rxe;
	bool mlx4;
	bool send_failed;
	u8 mtu;
	unsigned int purge;
	u32 hi_tid;
	atomic_t pkey_epoch;
	struct cm_counters __percpu *counters;
	struct rhashtable peers;
	spinlock_t idle_lock;
	unsigned int held_peers;
	struct list_head idle_peers;
	struct list_head stale_peers;
	atomic_t unproven_peers;
	atomic_t requests;
	atomic_t sends;
	struct cm_drain drain;
	atomic_t handles;
	struct cm_rate replies;
	struct cm_rate early_resends;
	struct cm_probe_turns probe_turns;
	struct delayed_work sweeper;
	struct delayed_work handle_sweeper;
	struct cm_handle __rcu *shared_handles[CM_HANDLE_SLOTS];
};

/**
 * struct cm_device - an RDMA device, which ids keep in memory after its removal
 * @ib: Valid in cm_device_enter(), under RCU while not @removed, and for as long
 *   as one holds a peer.
 * @refs: One for the device while it exists, and one for each id.
 * @removed: Nothing more is received, and nothing new is sent.
 * @keeps_claims: A user has named a QPN, so every id that names one records that.
 * @has_all_claims: The ids that did so earlier are on record too.
 * @ack_delay: The adapter's local_ca_ack_delay.
 * @guid: Its node GUID.
 * @serial: Tells it from every other device, even one at the same address.
 * @seen: The requests that it has received; until its removal.
 * @closing: Ids in CM_CLOSING.
 * @held: Requests in @lines.
 * @lines_lock: Guards @lines, and all that is in them.
 * @lines: The lines of requests that wait for room in a backlog.
 * @calls: Held for reading by calls that use @ib and may sleep.
 * @listens: The patterns of its listeners.
 * @events: For changes to its ports.
 * @rcu: For freeing.
 * @port_count: The length of @ports.
 * @ports: Its ports, with or without a CM.
 */
struct cm_device {
	struct ib_device *ib;
	refcount_t refs;
	bool removed;
	bool keeps_claims;
	bool has_all_claims;
	u8 ack_delay;
	__be64 guid;
	u64 serial;
	struct cm_seen_table *seen;
	atomic_t closing;
	atomic_t held;
	spinlock_t lines_lock;
	struct rb_root lines;
	struct rw_semaphore calls;
	struct cm_match_table listens;
	struct ib_event_handler events;
	struct rcu_head rcu;
	u32 port_count;
	struct cm_port ports[];
};

int cm_port_start(struct cm_port *port, const struct cm_port_ops *ops);
void cm_port_stop(struct cm_port *port);
void cm_port_changed(struct cm_port *port);
bool cm_port_has_stopped(struct cm_port *port);

void cm_device_put(struct cm_device *dev);
int cm_device_enter(struct cm_device *dev);
void cm_device_leave(struct cm_device *dev);

static inline void cm_device_get(struct cm_device *dev)
{
	refcount_inc(&dev->refs);
}

/* NULL unless the port exists and has a CM. */
static inline struct cm_port *cm_device_port(struct cm_device *dev, u32 port_num)
{
	u32 index = port_num - dev->ports[0].num;

	/* Pairs with cm_port_start(): packets can come before it returns. */
	if (index >= dev->port_count || !smp_load_acquire(&dev->ports[index].agent))
		return NULL;
	return &dev->ports[index];
}

static inline bool cm_device_removed(const struct cm_device *dev)
{
	return READ_ONCE(dev->removed);
}

#endif /* CM_PORT_H */
