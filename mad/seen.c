// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An exchange may end in any context, so ending it only marks its entry and puts it on
 * a shelf. The shelves are emptied after 1, 2, 4 and more seconds, and an entry that has
 * not expired by then moves to a lower one. So each is looked at only a few times.
 */
#include <linux/hash.h>
#include <linux/rhashtable.h>

#include "seen.h"
#include "base/clock.h"
#include "base/work.h"

#define CM_SHELVES 10
/* The top bits of a key stand for its source, well enough to share a limit. */
#define CM_SOURCE_BITS 10
#define CM_SOURCE_MASK GENMASK_ULL(63, 64 - CM_SOURCE_BITS)

/* The REJ or SIDR_REP that ended an exchange */
struct cm_final_reply {
	struct llist_node retired;
	struct cm_seen *seen;
	struct ib_mad msg;
};

/**
 * struct cm_shelf - retired entries that have about as long to go
 * @entries: Those with no reply, and those with one.
 * @work: Empties it.
 * @table: The table that it belongs to.
 */
struct cm_shelf {
	struct llist_head entries[2];
	struct delayed_work work;
	struct cm_seen_table *table;
};

/* A device's entries. The counts are of those that max_remembered limits. */
struct cm_seen_table {
	struct rhashtable entries;
	struct cm_shelf shelves[CM_SHELVES];
	atomic_t kept;
	atomic_t kept_by_source[BIT(CM_SOURCE_BITS)];
};

static struct kmem_cache *cm_seen_cache;
static struct kmem_cache *cm_reply_cache;

static const struct rhashtable_params cm_seen_params = {
	.head_offset = offsetof(struct cm_seen, node),
	.key_offset = offsetof(struct cm_seen, key),
	.key_len = sizeof(u64),
	.hashfn = cm_hash_secret_key,
	.min_size = CM_TABLE_MIN_SIZE,
	.automatic_shrinking = true,
};

/* The VLAN stands for the namespace, which a packet does not name. */
u64 cm_seen_key(const struct cm_address *source, u64 guid, u32 id, bool sidr)
{
	u64 sender = siphash_3u64((u64)cm_address_vid(source) << 32 | source->lid,
				  be64_to_cpu(source->gid.global.subnet_prefix),
				  be64_to_cpu(source->gid.global.interface_id), &cm_secret);

	/* A SIDR_REQ names no GUID, so only its source can tell its sender. */
	if (!sidr && !CM_PARAM(check_source))
		sender = siphash_1u64(guid, &cm_secret);
	return (sender & CM_SOURCE_MASK) |
	       (siphash_3u64(sender, guid, (u64)sidr << 32 | id, &cm_secret) & ~CM_SOURCE_MASK);
}

static atomic_t *cm_source_count(struct cm_seen_table *table, const struct cm_seen *seen)
{
	return &table->kept_by_source[seen->key >> (64 - CM_SOURCE_BITS)];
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
struct cm_seen *cm_seen_find(struct cm_device *dev, u64 key)
{
	lockdep_assert(rcu_read_lock_held());
	return rhashtable_lookup(&dev->seen->entries, &key, cm_seen_params);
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
struct cm_seen *cm_seen_create(struct cm_device *dev, u64 key, const struct ib_mad *msg,
			       u32 owner)
{
	struct rhashtable *entries = &dev->seen->entries;
	struct cm_seen *seen, *old;

	seen = kmem_cache_zalloc(cm_seen_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!seen)
		return ERR_PTR(-ENOMEM);
	seen->key = key;
	seen->digest = cm_digest(msg);
	seen->owner = owner;

	for (;;) {
		old = rhashtable_lookup_get_insert_fast(entries, &seen->node, cm_seen_params);
		if (!old)
			return seen;
		if (IS_ERR(old) || cm_seen_is_live(old))
			break;
		rhashtable_remove_fast(entries, &old->node, cm_seen_params);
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

static void cm_seen_shelve(struct cm_seen_table *table, struct cm_seen *seen)
{
	s32 seconds_left = (s32)(seen->expires - cm_now()) / (s32)MSEC_PER_SEC;
	int level = min(ilog2(max(seconds_left, 1)), CM_SHELVES - 1);
	struct cm_shelf *shelf = &table->shelves[level];

	if (llist_add(seen->has_reply ? &seen->reply->retired : &seen->retired,
		      &shelf->entries[seen->has_reply]))
		queue_delayed_work(cm_service_queue, &shelf->work, HZ << level);
}

void cm_seen_confirm(struct cm_seen *seen)
{
	seen->confirmed = cm_now() ?: U32_MAX;
}

/* For how much longer a copy of a live entry's message may be on the wire. */
u32 cm_seen_left_ms(const struct cm_seen *seen, u32 timewait)
{
	return seen->confirmed ? cm_time_left(timewait, seen->confirmed) : timewait;
}

/**
 * cm_seen_retire - end an entry's exchange
 * @dev: Its device.
 * @seen: The entry, which the caller must then forget.
 * @keep_ms: For how long copies are to be recognised.
 * @reply: What they get, or NULL. The entry takes it over.
 *
 * Context: Any.
 * Return: false if max_remembered made us forget it at once.
 */
bool cm_seen_retire(struct cm_device *dev, struct cm_seen *seen, u32 keep_ms,
		    struct cm_final_reply *reply)
{
	atomic_t *of_source = cm_source_count(dev->seen, seen);
	bool room = keep_ms && cm_share_take(&dev->seen->kept, CM_PARAM(max_remembered),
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
	cm_seen_shelve(dev->seen, seen);
	return room || !keep_ms;
}

unsigned int cm_seen_remembered(struct cm_device *dev)
{
	return atomic_read(&dev->seen->kept);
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

static void cm_shelf_empty(struct cm_shelf *shelf, bool has_reply, bool all)
{
	struct cm_seen_table *table = shelf->table;
	struct llist_node *link, *next;
	LLIST_HEAD(unlisted);

	llist_for_each_safe(link, next, llist_del_all(&shelf->entries[has_reply])) {
		struct cm_seen *seen = cm_seen_of(link, has_reply);

		cond_resched();
		if (!all && !cm_seen_expired(seen)) {
			cm_seen_shelve(table, seen);
			continue;
		}
		rhashtable_remove_fast(&table->entries, &seen->node, cm_seen_params);
		if (seen->kept) {
			atomic_dec(cm_source_count(table, seen));
			atomic_dec(&table->kept);
		}
		__llist_add(link, &unlisted);
	}
	if (!llist_empty(&unlisted))
		cm_seen_free(unlisted.first, has_reply);
}

static void cm_shelf_work(struct work_struct *work)
{
	struct cm_shelf *shelf = container_of(work, struct cm_shelf, work.work);

	cm_shelf_empty(shelf, false, false);
	cm_shelf_empty(shelf, true, false);
}

int cm_seen_table_create(struct cm_device *dev)
{
	struct cm_seen_table *table = kvzalloc(sizeof(*table), GFP_KERNEL);
	struct cm_shelf *shelf;

	if (!table || rhashtable_init(&table->entries, &cm_seen_params)) {
		kvfree(table);
		return -ENOMEM;
	}
	for (shelf = table->shelves; shelf < table->shelves + CM_SHELVES; shelf++) {
		shelf->table = table;
		INIT_DELAYED_WORK(&shelf->work, cm_shelf_work);
	}
	dev->seen = table;
	return 0;
}

/* The device is removed, and every entry retired. */
void cm_seen_table_destroy(struct cm_device *dev)
{
	struct cm_seen_table *table = dev->seen;
	int level;

	/* From the top, since entries only move down. */
	for (level = CM_SHELVES - 1; level >= 0; level--) {
		cancel_delayed_work_sync(&table->shelves[level].work);
		cm_shelf_empty(&table->shelves[level], false, true);
		cm_shelf_empty(&table->shelves[level], true, true);
	}
	rhashtable_destroy(&table->entries);
	kvfree(table);
}

void cm_seen_stop(void)
{
	kmem_cache_destroy(cm_reply_cache);
	kmem_cache_destroy(cm_seen_cache);
}

int cm_seen_start(void)
{
	cm_seen_cache = kmem_cache_create("ib_cm_seen", sizeof(struct cm_seen), 0, 0, NULL);
	cm_reply_cache = kmem_cache_create("ib_cm_reply", sizeof(struct cm_final_reply), 0, 0,
					   NULL);
	if (cm_seen_cache && cm_reply_cache)
		return 0;
	cm_seen_stop();
	return -ENOMEM;
}
