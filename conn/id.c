// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An id's memory and number, and the tables that find it. */
#include <linux/random.h>
#include <linux/rhashtable.h>

#include "alt.h"
#include "crossing.h"
#include "settings.h"
#include "base/clock.h"
#include "base/work.h"

#define CM_ID_ROUNDS 6
#define CM_WALK_BATCH 32

static struct kmem_cache *cm_id_cache;
static struct rhashtable cm_ids;
static struct rhashtable cm_remote_qps;
static hsiphash_key_t cm_id_secret;
static atomic_t cm_id_counter;
/* An id that changed its bucket under a walk would lead it past other ids. */
static DEFINE_RWLOCK(cm_id_walk_lock);

static const struct rhashtable_params cm_id_params = {
	.head_offset = offsetof(struct cm_id, index.node),
	.key_offset = offsetof(struct cm_id, public.local_id),
	.key_len = sizeof(__be32),
	.hashfn = cm_hash_secret_key,
	.min_size = CM_TABLE_MIN_SIZE,
	.automatic_shrinking = true,
};

static const struct rhashtable_params cm_qpn_params = {
	.head_offset = offsetof(struct cm_id, index.qpn_node),
	.key_offset = offsetof(struct cm_id, index.qpn_key),
	.key_len = sizeof(u64),
	.hashfn = cm_hash_secret_key,
	.min_size = CM_TABLE_MIN_SIZE,
	.automatic_shrinking = true,
};

/* A Feistel network: unpredictable, yet no repeat until the counter wraps. */
static u32 cm_id_next_number(void)
{
	u32 number = atomic_inc_return(&cm_id_counter);
	u32 round;

	for (round = 0; round < CM_ID_ROUNDS; round++) {
		u32 half = number & U16_MAX;

		number = rol32(number, 16) ^
			 (hsiphash_1u32(round << 16 | half, &cm_id_secret) & U16_MAX);
	}
	return number;
}

static int cm_id_number(struct cm_id *id)
{
	int ret;

	do {
		WRITE_ONCE(id->public.local_id, cpu_to_be32(cm_id_next_number()));
		/* On the wire, 0 stands for an id not yet known. */
		ret = !id->public.local_id ? -EEXIST :
		      rhashtable_lookup_insert_fast(&cm_ids, &id->index.node,
						    cm_id_params);
	} while (ret == -EEXIST);
	return ret ? -ENOMEM : 0;
}

/* Makes an idle id with no handler, or returns NULL. cm_id_create() completes it. */
struct cm_id *cm_id_alloc(struct cm_device *dev, gfp_t gfp)
{
	struct cm_id *id = kmem_cache_zalloc(cm_id_cache, gfp);

	if (!id)
		return NULL;
	id->public.device = dev->ib;
	id->public.remote_cm_qpn = CM_GSI_QPN;
	id->dev = dev;
	id->created = ktime_get_seconds();
	id->creator = current->tgid;
	id->state = CM_IDLE;
	refcount_set(&id->refs, 1);
	spin_lock_init(&id->index.lock);
	spin_lock_init(&id->lock);

	if (cm_id_number(id)) {
		kmem_cache_free(cm_id_cache, id);
		return NULL;
	}
	cm_device_get(dev);
	return id;
}

void cm_id_uncharge(struct cm_id *id)
{
	if (id->charged)
		cm_peer_uncharge(id->av.peer);
	id->charged = false;
}

/* A request counts until its consumer has seen it and the handshake is over. */
void cm_id_settle_charge(struct cm_id *id)
	__must_hold(&id->lock)
{
	lockdep_assert_held(&id->lock);
	if (!id->unannounced &&
	    !cm_state_in(id->state, CM_UNANSWERED | CM_AWAITING_RTU))
		cm_id_uncharge(id);
}

void cm_id_release_paths(struct cm_id *id)
{
	cm_id_uncharge(id);
	cm_av_release(&id->av);
	if (id->alt)
		cm_alt_release_paths(id->alt);
}

static void cm_id_forget_peer(struct cm_id *id)
{
	cm_id_release_paths(id);
	cm_alt_free(id->alt);
	id->alt = NULL;
	kfree(id->answer);
	id->answer = NULL;
	id->public.remote_id = 0;
	id->bound = false;
	id->passive = false;
}

/**
 * cm_id_reuse - make an idle id ready for a request of its own
 * @id: The id.
 *
 * One that has been used gets a new number, or a late answer to its last
 * request would pass for the answer to this one.
 *
 * Return: 0, -EINVAL if it is not idle, or -ENOMEM.
 */
int cm_id_reuse(struct cm_id *id)
	__must_hold(&id->index.lock)
{
	bool idle, used;
	int ret;

	lockdep_assert_held(&id->index.lock);
	spin_lock_irq(&id->lock);
	idle = id->state == CM_IDLE;
	used = id->used;
	if (idle && used)
		cm_id_forget_peer(id);
	spin_unlock_irq(&id->lock);
	if (!idle)
		return -EINVAL;

	cm_crossing_remove(id);
	if (!used)
		return 0;
	read_lock(&cm_id_walk_lock);
	rhashtable_remove_fast(&cm_ids, &id->index.node, cm_id_params);
	ret = cm_id_number(id);
	read_unlock(&cm_id_walk_lock);
	return ret;
}

static void cm_id_free(struct rcu_head *rcu)
{
	struct cm_id *id = container_of(rcu, struct cm_id, rcu);

	kfree(id->policy);
	kmem_cache_free(cm_id_cache, id);
}

void cm_id_put(struct cm_id *id)
{
	if (!refcount_dec_and_test(&id->refs))
		return;

	if (id->policy && id->policy->probe.used)
		cm_timer_shutdown(&id->policy->probe.timer);
	cm_timer_shutdown(&id->timer.list);
	rhashtable_remove_fast(&cm_ids, &id->index.node, cm_id_params);
	if (id->index.qpn_key)
		rhashtable_remove_fast(&cm_remote_qps, &id->index.qpn_node, cm_qpn_params);
	cm_crossing_remove(id);
	cm_id_forget_peer(id);
	if (id->index.listens)
		kfree(id->listener);
	cm_device_put(id->dev);
	call_rcu(&id->rcu, cm_id_free);
}

/* Both lookups return a held id, or NULL. Check it again under its lock. */
struct cm_id *cm_id_find(u32 local_id)
{
	__be32 key = cpu_to_be32(local_id);
	struct cm_id *id;

	rcu_read_lock();
	id = rhashtable_lookup(&cm_ids, &key, cm_id_params);
	if (id && !refcount_inc_not_zero(&id->refs))
		id = NULL;
	rcu_read_unlock();
	return id;
}

struct cm_id *cm_id_find_by_qpn(u64 key)
{
	struct cm_id *id;

	rcu_read_lock();
	id = rhashtable_lookup(&cm_remote_qps, &key, cm_qpn_params);
	if (id && !((READ_ONCE(id->index.owns_qpn) || READ_ONCE(id->state) == CM_CLOSING) &&
		    refcount_inc_not_zero(&id->refs)))
		id = NULL;
	rcu_read_unlock();
	return id;
}

/* Under RCU, and only for display. Returns 0 if @address has no such id. */
u64 cm_id_service(u32 local_id, const struct cm_address *address)
{
	__be32 key = cpu_to_be32(local_id);
	struct cm_id *id = rhashtable_lookup(&cm_ids, &key, cm_id_params);
	/* The id is not locked, so its peer may be changing. */
	const struct cm_peer *peer = id ? READ_ONCE(id->av.peer) : NULL;

	lockdep_assert(rcu_read_lock_held());
	if (!peer || peer->address.lid != address->lid ||
	    !cm_gid_equal(&peer->address.gid, &address->gid))
		return 0;
	/* A stale value only mislabels one line. */
	return be64_to_cpu(data_race(id->public.service_id));
}

/* @host is from cm_av_host(). Never returns 0. */
u64 cm_qpn_key(u64 host, u64 guid, u32 qpn)
{
	return siphash_3u64(CM_PARAM(check_source) ? host : 0, guid, qpn,
			    &cm_secret) ?: 1;
}

/**
 * cm_id_claim_qpn - enter an id that has no connection under a remote QP
 * @id: The id, which then sets @owns_qpn if its connection goes ahead.
 * @key: From cm_qpn_key().
 *
 * A connection can end with interrupts off, and so cannot leave the table then.
 * It stays until it is freed or, here, pushed out.
 *
 * Context: Under RCU.
 * Return: 0, -EEXIST if the QP has a connection, or -ENOMEM.
 */
int cm_id_claim_qpn(struct cm_id *id, u64 key)
	__must_hold(&id->index.lock)
{
	struct cm_id *old;

	lockdep_assert(rcu_read_lock_held());
	lockdep_assert_held(&id->index.lock);
	if (id->index.qpn_key)
		rhashtable_remove_fast(&cm_remote_qps, &id->index.qpn_node, cm_qpn_params);
	WRITE_ONCE(id->index.qpn_key, key);

	for (;;) {
		old = rhashtable_lookup_get_insert_fast(&cm_remote_qps,
							&id->index.qpn_node,
							cm_qpn_params);
		if (IS_ERR_OR_NULL(old))
			return old ? -ENOMEM : 0;
		if (READ_ONCE(old->index.owns_qpn))
			return -EEXIST;
		rhashtable_remove_fast(&cm_remote_qps, &old->index.qpn_node,
				       cm_qpn_params);
	}
}

/**
 * struct cm_id_walk - a walk that pauses, and yet misses no id
 * @iter: Its place. It finds that again by the last id, if that is where it was.
 * @last: That id, held; or NULL.
 * @last_number: Its number then.
 */
struct cm_id_walk {
	struct rhashtable_iter iter;
	struct cm_id *last;
	__be32 last_number;
};

/* Fills @batch with held ids. Returns fewer than CM_WALK_BATCH at the end. */
static unsigned int cm_walk_gather(struct cm_id_walk *walk, struct cm_id **batch)
{
	unsigned int count = 0;
	struct cm_id *id;

	write_lock(&cm_id_walk_lock);
	if (walk->last && walk->last->public.local_id != walk->last_number) {
		rhashtable_walk_exit(&walk->iter);
		rhashtable_walk_enter(&cm_ids, &walk->iter);
	}
	rhashtable_walk_start(&walk->iter);
	while (count < CM_WALK_BATCH && (id = rhashtable_walk_next(&walk->iter))) {
		if (IS_ERR(id) || !refcount_inc_not_zero(&id->refs))
			continue;
		batch[count++] = id;
		walk->last_number = id->public.local_id;
	}
	rhashtable_walk_stop(&walk->iter);
	write_unlock(&cm_id_walk_lock);
	return count;
}

/* Visits each id at least once, holding it. @visit may sleep. */
void cm_ids_for_each(void (*visit)(struct cm_id *id, void *context), void *context)
{
	struct cm_id *batch[CM_WALK_BATCH];
	struct cm_id_walk walk = {};
	unsigned int count;

	rhashtable_walk_enter(&cm_ids, &walk.iter);
	do {
		count = cm_walk_gather(&walk, batch);
		for (unsigned int i = 0; i < count; i++) {
			if (walk.last)
				cm_id_put(walk.last);
			walk.last = batch[i];
			visit(walk.last, context);
		}
		cond_resched();
	} while (count == CM_WALK_BATCH);
	if (walk.last)
		cm_id_put(walk.last);
	rhashtable_walk_exit(&walk.iter);
}

void cm_ids_walk_enter(struct rhashtable_iter *iter)
{
	rhashtable_walk_enter(&cm_ids, iter);
}

int cm_ids_start(void)
{
	int ret;

	get_random_bytes(&cm_id_secret, sizeof(cm_id_secret));
	cm_id_cache = kmem_cache_create("ib_cm_id", sizeof(struct cm_id), 0, 0, NULL);
	if (!cm_id_cache)
		return -ENOMEM;
	ret = rhashtable_init(&cm_ids, &cm_id_params);
	if (ret)
		goto destroy_cache;
	ret = rhashtable_init(&cm_remote_qps, &cm_qpn_params);
	if (ret)
		goto destroy_ids;
	return 0;

destroy_ids:
	rhashtable_destroy(&cm_ids);
destroy_cache:
	kmem_cache_destroy(cm_id_cache);
	return ret;
}

void cm_ids_stop(void)
{
	/* The last ids are those that only their workers still hold. */
	drain_workqueue(cm_handler_queue);
	rcu_barrier();
	rhashtable_destroy(&cm_remote_qps);
	rhashtable_destroy(&cm_ids);
	kmem_cache_destroy(cm_id_cache);
}
