// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An exchange may end in any context, so ending it only marks its entry. The
 * sweeper takes the entry out of the table once it has expired.
 */
#include <linux/hash.h>
#include <linux/rhashtable.h>

#include "seen.h"
#include "base/clock.h"
#include "base/work.h"

#define CM_SEEN_SWEEP_PERIOD HZ
/* The top bits of a key stand for its source, well enough to share a limit. */
#define CM_SOURCE_BITS 10
#define CM_SOURCE_MASK GENMASK_ULL(63, 64 - CM_SOURCE_BITS)

/* The REJ or SIDR_REP that ended an exchange */
struct cm_final_reply {
	struct llist_node retired;
	struct cm_seen *seen;
	struct ib_mad msg;
};

static void cm_seen_sweep(struct work_struct *work);

static struct kmem_cache *cm_seen_cache;
static struct kmem_cache *cm_reply_cache;
static struct rhashtable cm_seen_table;
/* The retired entries with no reply, and those with one */
static struct llist_head cm_retired[2];
static atomic_t cm_kept_count;
static atomic_t cm_kept_by_source[BIT(CM_SOURCE_BITS)];
static DECLARE_DELAYED_WORK(cm_seen_sweeper, cm_seen_sweep);

static const struct rhashtable_params cm_seen_params = {
	.head_offset = offsetof(struct cm_seen, node),
	.key_offset = offsetof(struct cm_seen, key),
	.key_len = sizeof(u64),
	.hashfn = cm_hash_secret_key,
	.automatic_shrinking = true,
};

/* The VLAN stands for the namespace, which a packet does not name. */
u64 cm_seen_key(const struct cm_port *port, const struct cm_address *source, u64 guid,
		u32 id, bool sidr)
{
	u64 sender = siphash_4u64(port->dev->serial,
				  (u64)cm_address_vid(source) << 32 | source->lid,
				  be64_to_cpu(source->gid.global.subnet_prefix),
				  be64_to_cpu(source->gid.global.interface_id), &cm_secret);

	/* A SIDR_REQ names no GUID, so only its source can tell its sender. */
	if (!sidr && !CM_PARAM(check_source))
		sender = siphash_1u64(guid, &cm_secret);
	return (sender & CM_SOURCE_MASK) |
	       (siphash_3u64(sender, guid, (u64)sidr << 32 | id, &cm_secret) & ~CM_SOURCE_MASK);
}

static atomic_t *cm_source_count(const struct cm_seen *seen)
{
	return &cm_kept_by_source[seen->key >> (64 - CM_SOURCE_BITS)];
}

/* Not keyed: a peer that aims for a collision only loses its own request. */
u32 cm_digest(const struct ib_mad *msg)
{
	const u64 *word = (const u64 *)msg;
	u64 sum = 0;

	while (word < (const u64 *)(msg + 1))
		sum = (ror64(sum, 29) ^ get_unaligned(word++)) * GOLDEN_RATIO_64;
	return sum >> 34;
}

/* Under RCU, as are the next three. */
struct cm_seen *cm_seen_find(u64 key)
{
	lockdep_assert(rcu_read_lock_held());
	return rhashtable_lookup(&cm_seen_table, &key, cm_seen_params);
}

static bool cm_seen_expired(const struct cm_seen *seen)
{
	return (s32)(cm_now() - seen->expires) >= 0;
}

/* Is @msg what a retired entry still remembers? */
bool cm_seen_is_copy(const struct cm_seen *seen, const struct ib_mad *msg)
{
	return !cm_seen_expired(seen) && seen->digest == cm_digest(msg);
}

/* The REJ or SIDR_REP that ended a retired entry's exchange, or NULL. */
const struct ib_mad *cm_seen_reply(const struct cm_seen *seen)
{
	return seen->has_reply ? &seen->reply->msg : NULL;
}

/* Pushes out a retired entry. Returns -EEXIST for a live one, or -ENOMEM. */
struct cm_seen *cm_seen_create(u64 key, const struct ib_mad *msg, u32 owner)
{
	struct cm_seen *seen, *old;

	seen = kmem_cache_zalloc(cm_seen_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!seen)
		return ERR_PTR(-ENOMEM);
	seen->key = key;
	seen->digest = cm_digest(msg);
	seen->owner = owner;

	for (;;) {
		old = rhashtable_lookup_get_insert_fast(&cm_seen_table, &seen->node,
							cm_seen_params);
		if (!old)
			return seen;
		if (IS_ERR(old) || cm_seen_is_live(old))
			break;
		rhashtable_remove_fast(&cm_seen_table, &old->node, cm_seen_params);
	}
	kmem_cache_free(cm_seen_cache, seen);
	return ERR_PTR(IS_ERR(old) ? -ENOMEM : -EEXIST);
}

struct cm_final_reply *cm_final_reply_create(const struct ib_mad *msg)
{
	struct cm_final_reply *reply = kmem_cache_alloc(cm_reply_cache, GFP_ATOMIC | __GFP_NOWARN);

	if (reply)
		reply->msg = *msg;
	return reply;
}

void cm_final_reply_free(struct cm_final_reply *reply)
{
	if (reply)
		kmem_cache_free(cm_reply_cache, reply);
}

static struct cm_seen *cm_seen_of(struct llist_node *link, bool has_reply)
{
	return has_reply ? container_of(link, struct cm_final_reply, retired)->seen :
			   container_of(link, struct cm_seen, retired);
}

static void cm_seen_await_sweep(struct cm_seen *seen)
{
	if (llist_add(seen->has_reply ? &seen->reply->retired : &seen->retired,
		      &cm_retired[seen->has_reply]))
		queue_delayed_work(cm_service_queue, &cm_seen_sweeper, CM_SEEN_SWEEP_PERIOD);
}

void cm_seen_confirm(struct cm_seen *seen)
{
	seen->confirmed = cm_now() ?: U32_MAX;
}

/* For how much longer a copy of a live entry's message may be on the wire. */
u32 cm_seen_left_ms(const struct cm_seen *seen, u32 timewait)
{
	return timewait - (seen->confirmed ? min(cm_now() - seen->confirmed, timewait) : 0);
}

/**
 * cm_seen_retire - end an entry's exchange
 * @seen: The entry, which the caller must then forget.
 * @keep_ms: For how long copies are to be recognised.
 * @reply: What they get, or NULL. The entry takes it over.
 *
 * Context: Any.
 * Return: false if max_remembered made us forget it at once.
 */
bool cm_seen_retire(struct cm_seen *seen, u32 keep_ms, struct cm_final_reply *reply)
{
	atomic_t *of_source = cm_source_count(seen);
	bool room = keep_ms && cm_share_take(&cm_kept_count, CM_PARAM(max_remembered),
					     atomic_read(of_source));

	seen->kept = room;
	if (room)
		atomic_inc(of_source);
	if (reply && room) {
		reply->seen = seen;
		seen->reply = reply;
		seen->has_reply = true;
	} else {
		cm_final_reply_free(reply);
	}
	/* Pairs with cm_seen_is_live(). */
	smp_store_release(&seen->expires,
			  cm_now() + (room ? keep_ms : 0) ?: U32_MAX);
	cm_seen_await_sweep(seen);
	return room || !keep_ms;
}

unsigned int cm_seen_remembered(void)
{
	return atomic_read(&cm_kept_count);
}

static void cm_seen_free(struct llist_node *unlisted, bool has_reply)
{
	struct llist_node *link, *next;

	synchronize_rcu();
	llist_for_each_safe(link, next, unlisted) {
		struct cm_seen *seen = cm_seen_of(link, has_reply);

		if (has_reply)
			cm_final_reply_free(seen->reply);
		kmem_cache_free(cm_seen_cache, seen);
		cond_resched();
	}
}

static void cm_seen_expire(bool has_reply, bool all)
{
	struct llist_node *link, *next;
	LLIST_HEAD(unlisted);

	llist_for_each_safe(link, next, llist_del_all(&cm_retired[has_reply])) {
		struct cm_seen *seen = cm_seen_of(link, has_reply);

		cond_resched();
		if (!all && !cm_seen_expired(seen)) {
			cm_seen_await_sweep(seen);
			continue;
		}
		rhashtable_remove_fast(&cm_seen_table, &seen->node, cm_seen_params);
		if (seen->kept) {
			atomic_dec(cm_source_count(seen));
			atomic_dec(&cm_kept_count);
		}
		__llist_add(link, &unlisted);
	}
	if (!llist_empty(&unlisted))
		cm_seen_free(unlisted.first, has_reply);
}

static void cm_seen_sweep(struct work_struct *work)
{
	cm_seen_expire(false, false);
	cm_seen_expire(true, false);
}

static void cm_seen_destroy_caches(void)
{
	kmem_cache_destroy(cm_reply_cache);
	kmem_cache_destroy(cm_seen_cache);
}

int cm_seen_start(void)
{
	int ret = -ENOMEM;

	cm_seen_cache = kmem_cache_create("ib_cm_seen", sizeof(struct cm_seen), 0, 0, NULL);
	cm_reply_cache = kmem_cache_create("ib_cm_reply", sizeof(struct cm_final_reply), 0, 0,
					   NULL);
	if (cm_seen_cache && cm_reply_cache)
		ret = rhashtable_init(&cm_seen_table, &cm_seen_params);
	if (ret)
		cm_seen_destroy_caches();
	return ret;
}

/* No id is left, so every entry is retired. */
void cm_seen_stop(void)
{
	cancel_delayed_work_sync(&cm_seen_sweeper);
	cm_seen_expire(false, true);
	cm_seen_expire(true, true);
	rhashtable_destroy(&cm_seen_table);
	cm_seen_destroy_caches();
}
