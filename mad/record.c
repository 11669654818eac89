// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An exchange may end in any context, so ending it only marks its record. The
 * sweeper takes the record out of the table once it has expired.
 */
#include <linux/hash.h>
#include <linux/rhashtable.h>
#include <linux/xarray.h>

#include "base/clock.h"
#include "base/work.h"
#include "record.h"

#define CM_RECORD_SWEEP_PERIOD HZ
/* The top bits of a key stand for its source, well enough to share a limit. */
#define CM_SOURCE_BITS 10
#define CM_SOURCE_MASK GENMASK_ULL(63, 64 - CM_SOURCE_BITS)

static void cm_records_sweep(struct work_struct *work);

static struct kmem_cache *cm_record_cache;
static struct rhashtable cm_records;
static DEFINE_XARRAY_FLAGS(cm_replies, XA_FLAGS_LOCK_IRQ);
static LLIST_HEAD(cm_retired_records);
static atomic_t cm_kept_count;
static atomic_t cm_kept_by_source[BIT(CM_SOURCE_BITS)];
static DECLARE_DELAYED_WORK(cm_record_sweeper, cm_records_sweep);

static const struct rhashtable_params cm_record_params = {
	.head_offset = offsetof(struct cm_record, node),
	.key_offset = offsetof(struct cm_record, key),
	.key_len = sizeof(u64),
	.hashfn = cm_hash_secret_key,
	.automatic_shrinking = true,
};

/* The VLAN stands for the namespace, which a packet does not name. */
u64 cm_record_key(const struct cm_port *port, const struct cm_address *source, u64 guid,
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

static atomic_t *cm_source_count(const struct cm_record *record)
{
	return &cm_kept_by_source[record->key >> (64 - CM_SOURCE_BITS)];
}

/* Not keyed: a peer that aims for a collision only loses its own request. */
u32 cm_digest(const struct ib_mad *msg)
{
	const u64 *word = (const u64 *)msg;
	u64 sum = 0;

	while (word < (const u64 *)(msg + 1))
		sum = (ror64(sum, 29) ^ get_unaligned(word++)) * GOLDEN_RATIO_64;
	return sum >> 33;
}

/* Records fill their slabs, so their addresses make dense indexes. */
static unsigned long cm_reply_index(const struct cm_record *record)
{
	return (unsigned long)record / sizeof(*record);
}

/* Under RCU, as are the next three. */
struct cm_record *cm_record_find(u64 key)
{
	return rhashtable_lookup(&cm_records, &key, cm_record_params);
}

static bool cm_record_expired(const struct cm_record *record)
{
	return (s32)(cm_now() - record->expires) >= 0;
}

/* Is @msg what a retired record still remembers? */
bool cm_record_is_copy(const struct cm_record *record, const struct ib_mad *msg)
{
	return !cm_record_expired(record) && record->digest == cm_digest(msg);
}

/* The REJ or SIDR_REP that ended a retired record's exchange, or NULL. */
const struct ib_mad *cm_record_reply(const struct cm_record *record)
{
	return xa_load(&cm_replies, cm_reply_index(record));
}

/* Pushes out a retired record. Returns -EEXIST for a live one, or -ENOMEM. */
struct cm_record *cm_record_create(u64 key, const struct ib_mad *msg, u32 owner)
{
	struct cm_record *record, *old;

	record = kmem_cache_zalloc(cm_record_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!record)
		return ERR_PTR(-ENOMEM);
	record->key = key;
	record->digest = cm_digest(msg);
	record->owner = owner;

	for (;;) {
		old = rhashtable_lookup_get_insert_fast(&cm_records, &record->node,
							cm_record_params);
		if (!old)
			return record;
		if (IS_ERR(old) || cm_record_is_live(old))
			break;
		rhashtable_remove_fast(&cm_records, &old->node, cm_record_params);
	}
	kmem_cache_free(cm_record_cache, record);
	return ERR_PTR(IS_ERR(old) ? -ENOMEM : -EEXIST);
}

static void cm_record_await_sweep(struct cm_record *record)
{
	if (llist_add(&record->retired, &cm_retired_records))
		queue_delayed_work(cm_service_queue, &cm_record_sweeper,
				   CM_RECORD_SWEEP_PERIOD);
}

static int cm_record_keep_reply(struct cm_record *record, struct ib_mad *reply)
{
	unsigned long flags;
	int ret;

	xa_lock_irqsave(&cm_replies, flags);
	ret = __xa_insert(&cm_replies, cm_reply_index(record), reply,
			  GFP_ATOMIC | __GFP_NOWARN);
	xa_unlock_irqrestore(&cm_replies, flags);
	return ret;
}

void cm_record_confirm(struct cm_record *record)
{
	record->confirmed = cm_now() ?: U32_MAX;
}

/* For how much longer a copy of a live record's message may be on the wire. */
u32 cm_record_left_ms(const struct cm_record *record, u32 timewait)
{
	return timewait - (record->confirmed ? min(cm_now() - record->confirmed, timewait) : 0);
}

/**
 * cm_record_retire - end a record's exchange
 * @record: The record, which the caller must then forget.
 * @keep_ms: For how long copies are to be recognised.
 * @reply: What they get, or NULL. The record takes it over.
 *
 * Context: Any.
 * Return: false if max_remembered made us forget it at once.
 */
bool cm_record_retire(struct cm_record *record, u32 keep_ms, struct ib_mad *reply)
{
	atomic_t *of_source = cm_source_count(record);
	bool room = keep_ms && cm_share_take(&cm_kept_count, CM_PARAM(max_remembered),
					     atomic_read(of_source));

	record->kept = room;
	if (room)
		atomic_inc(of_source);
	if (reply && (!room || cm_record_keep_reply(record, reply)))
		kfree(reply);
	/* Pairs with cm_record_is_live(). */
	smp_store_release(&record->expires,
			  cm_now() + (room ? keep_ms : 0) ?: U32_MAX);
	cm_record_await_sweep(record);
	return room || !keep_ms;
}

unsigned int cm_records_remembered(void)
{
	return atomic_read(&cm_kept_count);
}

static void cm_records_free(struct llist_node *unlisted)
{
	struct cm_record *record, *next;

	synchronize_rcu();
	llist_for_each_entry_safe(record, next, unlisted, retired) {
		if (cm_record_reply(record))
			kfree(xa_erase_irq(&cm_replies, cm_reply_index(record)));
		kmem_cache_free(cm_record_cache, record);
		cond_resched();
	}
}

static void cm_records_expire(bool all)
{
	struct llist_node *retired = llist_del_all(&cm_retired_records);
	struct cm_record *record, *next;
	LLIST_HEAD(unlisted);

	llist_for_each_entry_safe(record, next, retired, retired) {
		cond_resched();
		if (!all && !cm_record_expired(record)) {
			cm_record_await_sweep(record);
			continue;
		}
		rhashtable_remove_fast(&cm_records, &record->node, cm_record_params);
		if (record->kept) {
			atomic_dec(cm_source_count(record));
			atomic_dec(&cm_kept_count);
		}
		__llist_add(&record->retired, &unlisted);
	}
	if (!llist_empty(&unlisted))
		cm_records_free(unlisted.first);
}

static void cm_records_sweep(struct work_struct *work)
{
	cm_records_expire(false);
}

int cm_records_start(void)
{
	int ret;

	cm_record_cache = kmem_cache_create("ib_cm_record",
					    sizeof(struct cm_record), 0, 0, NULL);
	if (!cm_record_cache)
		return -ENOMEM;
	ret = rhashtable_init(&cm_records, &cm_record_params);
	if (ret)
		kmem_cache_destroy(cm_record_cache);
	return ret;
}

/* No id is left, so every record is retired. */
void cm_records_stop(void)
{
	cancel_delayed_work_sync(&cm_record_sweeper);
	cm_records_expire(true);
	xa_destroy(&cm_replies);
	rhashtable_destroy(&cm_records);
	kmem_cache_destroy(cm_record_cache);
}
