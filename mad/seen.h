/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What peers have asked of us, so that a copy is not taken for a new request. */
#ifndef CM_SEEN_H
#define CM_SEEN_H

#include "cm_msgs.h"
#include "peer.h"

/**
 * struct cm_seen - a received REQ, REP or SIDR_REQ; it outlives its id
 * @node: In the table.
 * @key: Stands for the source and the sender's id.
 * @digest: Stands for the bytes, since stock reuses an id for a new request.
 * @kept: It is retired, and counts against max_remembered.
 * @has_reply: It is retired, and has @reply.
 * @expires: 0 while the exchange lasts; then when copies become new again.
 * @owner: The local id, while the exchange lasts. A late reader may find part of
 *   @retired or @reply here, but no id then points back at the entry.
 * @confirmed: When the connection was established, or 0. It lasts as @owner does.
 * @retired: On a shelf. An entry with a reply is there through that.
 * @reply: What a copy gets.
 *
 * This is all that an end in timewait costs, so it has no rcu_head of its own.
 */
struct cm_seen {
	struct rhash_head node;
	u64 key;
	u32 digest:30, kept:1, has_reply:1;
	u32 expires;
	union {
		struct {
			u32 owner;
			u32 confirmed;
		};
		struct llist_node retired;
		struct cm_final_reply *reply;
	};
};

int cm_seen_start(void);
void cm_seen_stop(void);
int cm_seen_table_create(struct cm_device *dev);
void cm_seen_table_destroy(struct cm_device *dev);
unsigned int cm_seen_remembered(struct cm_device *dev);

u64 cm_seen_key(const struct cm_address *source, u64 guid, u32 id, bool sidr);
u32 cm_digest(const struct ib_mad *msg);

struct cm_seen *cm_seen_find(struct cm_device *dev, u64 key);
struct cm_seen *cm_seen_create(struct cm_device *dev, u64 key, const struct ib_mad *msg,
			       u32 owner);
void cm_seen_confirm(struct cm_seen *seen);
u32 cm_seen_left_ms(const struct cm_seen *seen, u32 timewait);
bool cm_seen_retire(struct cm_device *dev, struct cm_seen *seen, u32 keep_ms,
		    struct cm_final_reply *reply);
bool cm_seen_is_copy(const struct cm_seen *seen, const struct ib_mad *msg);
const struct ib_mad *cm_seen_reply(const struct cm_seen *seen);

struct cm_final_reply *cm_final_reply_create(const struct ib_mad *msg);
void cm_final_reply_free(struct cm_final_reply *reply);

static inline bool cm_seen_is_live(const struct cm_seen *seen)
{
	/* Pairs with cm_seen_retire(). */
	return !smp_load_acquire(&seen->expires);
}

#endif /* CM_SEEN_H */
