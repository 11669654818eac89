// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A device's claims are kept only once a user has made one, so that no other host pays
 * for them. A connection can begin and end with interrupts off, which rules out an
 * rhashtable; and one QPN may have any number of claims, which rules out lists.
 *
 * All the users' claims on one QPN are the same user's.
 */
#include <linux/hash.h>

#include "claim.h"

#define CM_CLAIM_TREE_BITS 8

static struct cm_claim_tree {
	spinlock_t lock; /* Guards @entries. It is taken last. */
	struct rb_root entries;
} cm_claim_trees[BIT(CM_CLAIM_TREE_BITS)] = {
	[0 ... BIT(CM_CLAIM_TREE_BITS) - 1] = {
		.lock = __SPIN_LOCK_UNLOCKED(cm_claim_trees.lock)
	}
};

#define cm_claim_entry_of(n) rb_entry_safe(n, struct cm_claim_entry, node)

static struct cm_claim_tree *cm_claim_tree_of(u32 qpn)
{
	return &cm_claim_trees[hash_32(qpn, CM_CLAIM_TREE_BITS)];
}

static bool cm_claim_before(const struct cm_claim_key *a, const struct cm_claim_key *b)
{
	if (a->dev != b->dev)
		return a->dev < b->dev;
	if (a->qpn != b->qpn)
		return a->qpn < b->qpn;
	if (a->claimant != b->claimant)
		return a->claimant < b->claimant;
	return a->id < b->id;
}

static bool cm_claim_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_claim_before(&rb_entry(a, struct cm_claim_entry, node)->key,
			       &rb_entry(b, struct cm_claim_entry, node)->key);
}

/* The entry of @id; or if that is NULL, the first of that kind of claimant, if any */
static struct cm_claim_entry *cm_claim_find(const struct cm_device *dev, u32 qpn,
					    enum cm_claimant claimant, struct cm_id *id)
{
	const struct cm_claim_key key = { dev, qpn, claimant, id };
	struct rb_node *node = cm_claim_tree_of(qpn)->entries.rb_node;
	struct cm_claim_entry *found = NULL;

	while (node) {
		if (cm_claim_before(&cm_claim_entry_of(node)->key, &key)) {
			node = node->rb_right;
		} else {
			found = cm_claim_entry_of(node);
			node = node->rb_left;
		}
	}
	return found && found->key.dev == dev && found->key.qpn == qpn &&
	       found->key.claimant == claimant ? found : NULL;
}

static bool cm_claim_has_rival(const struct cm_device *dev, const struct cm_claim *claim)
{
	struct cm_claim_entry *other = cm_claim_find(dev, claim->qpn, CM_USER, NULL);

	if (cm_claim_is_rightful(claim))
		return other && !uid_eq(other->user, claim->owner);
	return (other && !uid_eq(other->user, claim->user)) ||
	       cm_claim_find(dev, claim->qpn, CM_TRUSTED, NULL) ||
	       cm_claim_find(dev, claim->qpn, CM_RESERVED, NULL);
}

/* For a rightful claim, until cm_claim_unreserve() */
void cm_claim_reserve(const struct cm_device *dev, struct cm_claim *claim)
{
	struct cm_claim_tree *tree = cm_claim_tree_of(claim->qpn);
	unsigned long flags;

	if (claim->reservation.key.dev)
		return;
	claim->reservation.key = (struct cm_claim_key){ dev, claim->qpn, CM_RESERVED };
	spin_lock_irqsave(&tree->lock, flags);
	rb_add(&claim->reservation.node, &tree->entries, cm_claim_less);
	spin_unlock_irqrestore(&tree->lock, flags);
}

void cm_claim_unreserve(struct cm_claim *claim)
{
	struct cm_claim_tree *tree = cm_claim_tree_of(claim->qpn);
	unsigned long flags;

	if (!claim->reservation.key.dev)
		return;
	spin_lock_irqsave(&tree->lock, flags);
	rb_erase(&claim->reservation.node, &tree->entries);
	spin_unlock_irqrestore(&tree->lock, flags);
}

/* The id has no claim. Returns -EADDRINUSE if a rival's is in the way, or -ENOMEM. */
int cm_claim_add(struct cm_id *id, struct cm_claim *claim)
	__must_hold(&id->lock)
{
	enum cm_claimant claimant = uid_valid(claim->user) ? CM_USER : CM_TRUSTED;
	struct cm_claim_tree *tree = cm_claim_tree_of(claim->qpn);
	struct cm_claim_entry *entry;

	lockdep_assert_held(&id->lock);
	entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return -ENOMEM;
	entry->key = (struct cm_claim_key){ id->dev, claim->qpn, claimant, id };
	entry->user = claim->user;

	spin_lock(&tree->lock);
	claim->refused = cm_claim_has_rival(id->dev, claim);
	if (!claim->refused)
		rb_add(&entry->node, &tree->entries, cm_claim_less);
	spin_unlock(&tree->lock);
	if (claim->refused) {
		kfree(entry);
		return -EADDRINUSE;
	}
	id->index.claimant = claimant;
	id->index.contested = claim->contested;
	return 0;
}

/* The id has a claim on @qpn. */
void cm_claim_remove(struct cm_id *id, u32 qpn)
	__must_hold(&id->lock)
{
	struct cm_claim_tree *tree = cm_claim_tree_of(qpn);
	struct cm_claim_entry *entry;

	lockdep_assert_held(&id->lock);
	spin_lock(&tree->lock);
	entry = cm_claim_find(id->dev, qpn, id->index.claimant, id);
	rb_erase(&entry->node, &tree->entries);
	spin_unlock(&tree->lock);
	kfree(entry);
	id->index.claimant = CM_NOBODY;
}

/* Under RCU. Returns an id that names @qpn for a @user, or NULL. It is not held. */
struct cm_id *cm_claim_find_user(const struct cm_device *dev, u32 qpn, kuid_t *user)
{
	struct cm_claim_tree *tree = cm_claim_tree_of(qpn);
	struct cm_claim_entry *entry;
	struct cm_id *id = NULL;
	unsigned long flags;

	spin_lock_irqsave(&tree->lock, flags);
	entry = cm_claim_find(dev, qpn, CM_USER, NULL);
	if (entry) {
		id = entry->key.id;
		*user = entry->user;
	}
	spin_unlock_irqrestore(&tree->lock, flags);
	return id;
}
