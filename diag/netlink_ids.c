// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Dumps connections and listeners. The walk holds one id's lock at a time, only
 * to copy it, and pauses often, so the message path does not wait for a reader.
 */
#include <linux/kallsyms.h>
#include <linux/rhashtable.h>

#include "netlink.h"
#include "snapshot.h"
#include "conn/conn.h"

#define CM_IDS_BETWEEN_PAUSES 256

/**
 * struct cm_walk - a dump in progress
 * @iter: Its place in the table of ids.
 * @pending: The id that was last copied has yet to be written.
 * @snap: That id.
 * @creator: The process that made it, or 0.
 * @handler: Its handler; NULL if it has no owner.
 * @key: Its pattern, if it listens.
 * @mask: The pattern's mask; zeros if it does not listen.
 * @named: The handler that @module is about, since a lookup is slow.
 * @module: That handler's module, or NULL. It points into @symbol.
 * @symbol: That handler's name.
 */
struct cm_walk {
	struct rhashtable_iter iter;
	bool pending;
	struct cm_snapshot snap;
	pid_t creator;
	ib_cm_handler handler;
	struct cm_match_key key;
	struct cm_match_key mask;
	ib_cm_handler named;
	const char *module;
	char symbol[KSYM_SYMBOL_LEN];
};

/* The PID as the reader knows it */
static pid_t cm_creator_of(const struct cm_id *id)
{
	struct task_struct *task = cm_snapshot_task(id, id->creator);

	return task ? task_tgid_vnr(task) : 0;
}

/*
 * The walk holds no reference. RCU keeps the id's memory, and what the id points
 * to stays for as long as it is neither idle nor destroyed.
 */
static bool cm_walk_copy(struct cm_walk *walk, struct cm_id *id)
	__must_hold(&id->lock)
{
	bool owned = id->state != CM_CLOSING;

	lockdep_assert_held(&id->lock);
	walk->handler = owned ? READ_ONCE(id->public.cm_handler) : NULL;
	walk->creator = owned ? cm_creator_of(id) : 0;
	return cm_snapshot_id(&walk->snap, id);
}

static bool cm_walk_copy_connection(struct cm_walk *walk, struct cm_id *id)
{
	bool copied;

	spin_lock_irq(&id->lock);
	copied = !cm_state_in(id->state, CM_IN(IDLE) | CM_IN(LISTEN) | CM_IN(DESTROYED)) &&
		 cm_walk_copy(walk, id);
	spin_unlock_irq(&id->lock);
	return copied;
}

static bool cm_walk_copy_listener(struct cm_walk *walk, struct cm_id *id)
{
	bool copied;

	if (READ_ONCE(id->state) != CM_LISTEN)
		return false;

	/* The mask leaves with the last user, before the state changes. */
	spin_lock_irq(&id->dev->listens.update_lock);
	spin_lock(&id->lock);
	copied = id->state == CM_LISTEN && id->listener->users && cm_walk_copy(walk, id);
	if (copied) {
		walk->key = id->listener->pattern.key;
		walk->mask = id->listener->pattern.group->mask;
	}
	spin_unlock(&id->lock);
	spin_unlock_irq(&id->dev->listens.update_lock);
	return copied;
}

/* Takes the module from "function [module]". An unknown address has none. */
static const char *cm_walk_module(struct cm_walk *walk)
{
	char *rest = walk->symbol;

	if (walk->named != walk->handler) {
		walk->named = walk->handler;
		snprintf(walk->symbol, sizeof(walk->symbol), "%ps", walk->handler);
		strsep(&rest, "[");
		walk->module = strsep(&rest, "]");
	}
	return walk->module;
}

static int cm_put_compared(struct sk_buff *skb, int type, const struct cm_match_key *key)
{
	__be64 words[CM_MATCH_WORDS - 1];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = cpu_to_be64(key->word[i + 1]);
	return nla_put(skb, type, sizeof(words), words);
}

static int cm_walk_put_pattern(struct sk_buff *skb, struct cm_walk *walk, bool admin)
{
	int ret = nla_put_u64_64bit(skb, IB_CM_NLA_SERVICE_MASK, walk->mask.word[0],
				    IB_CM_NLA_PAD);

	if (ret || !memchr_inv(&walk->mask.word[1], 0, IB_CM_PRIVATE_DATA_COMPARE_SIZE))
		return ret;
	ret = nla_put_flag(skb, IB_CM_NLA_COMPARES);
	if (ret || !admin)
		return ret;
	return cm_put_compared(skb, IB_CM_NLA_COMPARE_DATA, &walk->key) ?:
	       cm_put_compared(skb, IB_CM_NLA_COMPARE_MASK, &walk->mask);
}

static int cm_walk_put(struct sk_buff *skb, struct netlink_callback *cb,
		       struct cm_walk *walk, bool admin)
{
	const char *module = cm_walk_module(walk);
	void *header = cm_netlink_begin(skb, cb);
	int ret;

	if (!header)
		return -EMSGSIZE;
	genl_dump_check_consistent(cb, header);
	ret = cm_snapshot_put(skb, &walk->snap, admin) ?:
	      cm_put_u64(skb, IB_CM_NLA_COOKIE, siphash_1u32(walk->snap.local_id, &cm_secret));
	if (!ret && module)
		ret = nla_put_string(skb, IB_CM_NLA_MODULE, module);
	if (!ret && walk->creator)
		ret = nla_put_u32(skb, IB_CM_NLA_CREATOR, walk->creator);
	if (!ret && walk->mask.word[0])
		ret = cm_walk_put_pattern(skb, walk, admin);
	return cm_netlink_end(skb, header, ret);
}

/* A table that is resized starts the walk again, which the reader is told. */
static void cm_walk_resume(struct cm_walk *walk, struct netlink_callback *cb)
	__acquires(RCU)
{
	if (rhashtable_walk_start_check(&walk->iter))
		cb->seq++;
}

static int cm_walk_dump(struct sk_buff *skb, struct netlink_callback *cb,
			bool (*copy)(struct cm_walk *walk, struct cm_id *id))
{
	struct cm_walk *walk = (struct cm_walk *)cb->args[0];
	bool admin = cm_netlink_is_admin(cb);
	unsigned int visited = 0;
	struct cm_id *id;

	cm_walk_resume(walk, cb);
	while (!walk->pending || !cm_walk_put(skb, cb, walk, admin)) {
		walk->pending = false;
		if (!(++visited % CM_IDS_BETWEEN_PAUSES)) {
			rhashtable_walk_stop(&walk->iter);
			cond_resched();
			cm_walk_resume(walk, cb);
		}
		id = rhashtable_walk_next(&walk->iter);
		if (!id)
			break;
		if (IS_ERR(id))
			cb->seq++;
		else if (copy(walk, id))
			walk->pending = walk->snap.net_cookie == cm_netlink_net_cookie(cb);
	}
	rhashtable_walk_stop(&walk->iter);
	return skb->len;
}

int cm_netlink_dump_connections(struct sk_buff *skb, struct netlink_callback *cb)
{
	return cm_walk_dump(skb, cb, cm_walk_copy_connection);
}

int cm_netlink_dump_listeners(struct sk_buff *skb, struct netlink_callback *cb)
{
	return cm_walk_dump(skb, cb, cm_walk_copy_listener);
}

int cm_netlink_start_walk(struct netlink_callback *cb)
{
	struct cm_walk *walk = kzalloc(sizeof(*walk), GFP_KERNEL_ACCOUNT);

	if (!walk)
		return -ENOMEM;
	cm_ids_walk_enter(&walk->iter);
	cb->args[0] = (long)walk;
	cb->seq = 1;
	return 0;
}

int cm_netlink_end_walk(struct netlink_callback *cb)
{
	struct cm_walk *walk = (struct cm_walk *)cb->args[0];

	rhashtable_walk_exit(&walk->iter);
	kfree(walk);
	return 0;
}
