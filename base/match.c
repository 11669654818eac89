// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One rb-tree for each distinct mask. A single tree will not do: the keys that
 * match one pattern can lie on both sides of a pattern with another mask.
 */
#include <linux/slab.h>
#include <linux/unaligned.h>

#include "match.h"

#define cm_pattern_of(rb) rb_entry_safe(rb, struct cm_pattern, node)

void cm_match_init(struct cm_match_table *table)
{
	memset(table, 0, sizeof(*table));
	spin_lock_init(&table->update_lock);
	rwlock_init(&table->lookup_lock);
	INIT_LIST_HEAD(&table->groups);
	table->exact.mask.word[0] = U64_MAX;
	table->exact.words = 1;
	list_add(&table->exact.link, &table->groups);
}

/* A NULL @data stands for zeros. */
void cm_match_make_key(struct cm_match_key *key, u64 service, const u8 *data)
{
	unsigned int i;

	key->word[0] = service;
	for (i = 1; i < CM_MATCH_WORDS; i++)
		key->word[i] = data ? get_unaligned_be64(data + (i - 1) * 8) : 0;
}

static int cm_match_compare(const struct cm_match_key *a,
			    const struct cm_match_key *b,
			    const struct cm_match_key *mask, unsigned int words)
{
	unsigned int i;

	for (i = 0; i < words; i++) {
		u64 left = a->word[i] & mask->word[i];
		u64 right = b->word[i] & mask->word[i];

		if (left != right)
			return left < right ? -1 : 1;
	}
	return 0;
}

/* The first pattern that equals @key under @mask, a prefix of the group's. */
static struct cm_pattern *cm_match_first(struct cm_match_group *group,
					 const struct cm_match_key *key,
					 const struct cm_match_key *mask)
{
	struct rb_node *node = group->patterns.rb_node;
	struct cm_pattern *first = NULL;

	while (node) {
		struct cm_pattern *pattern = cm_pattern_of(node);
		int order = cm_match_compare(key, &pattern->key, mask,
					     group->words);

		if (!order)
			first = pattern;
		node = order <= 0 ? node->rb_left : node->rb_right;
	}
	return first;
}

/*
 * Two patterns overlap if they agree on the bits that both masks have. The
 * group is sorted by its own mask, so up to the first bit of it that @mask
 * lacks, the tree narrows the search to a range. For an exact listen, the first
 * pattern in that range overlaps, so it never uses its @budget.
 */
static int cm_match_check_overlap(struct cm_match_group *group,
				  const struct cm_match_key *key,
				  const struct cm_match_key *mask,
				  unsigned int *budget)
{
	struct cm_match_key common, prefix;
	struct cm_pattern *pattern;
	u64 sorted = U64_MAX;
	unsigned int i;

	for (i = 0; i < group->words; i++) {
		u64 lacking = group->mask.word[i] & ~mask->word[i];

		common.word[i] = group->mask.word[i] & mask->word[i];
		prefix.word[i] = common.word[i] & sorted;
		if (lacking) {
			prefix.word[i] &= U64_MAX << __fls(lacking);
			sorted = 0;
		}
	}

	for (pattern = cm_match_first(group, key, &prefix);
	     pattern &&
	     !cm_match_compare(key, &pattern->key, &prefix, group->words);
	     pattern = cm_pattern_of(rb_next(&pattern->node))) {
		if (!cm_match_compare(key, &pattern->key, &common, group->words))
			return -EBUSY;
		if (!(*budget)--)
			return -ENOSPC;
	}
	return 0;
}

static bool cm_match_less(struct rb_node *a, const struct rb_node *b)
{
	const struct cm_pattern *pattern = cm_pattern_of(a);

	return cm_match_compare(&pattern->key, &cm_pattern_of(b)->key,
				&pattern->group->mask,
				pattern->group->words) < 0;
}

static struct cm_match_group *cm_match_new_group(const struct cm_match_key *mask)
{
	struct cm_match_group *group = kzalloc(sizeof(*group), GFP_ATOMIC);

	if (!group)
		return NULL;
	INIT_LIST_HEAD(&group->link);
	group->mask = *mask;
	group->words = CM_MATCH_WORDS;
	while (group->words && !mask->word[group->words - 1])
		group->words--;
	return group;
}

/* Returns -EBUSY for an overlap, -ENOSPC at either limit, or -ENOMEM. */
int cm_match_insert(struct cm_match_table *table, struct cm_pattern *pattern,
		    const struct cm_match_key *mask)
	__must_hold(&table->update_lock)
{
	struct cm_match_group *group, *home = NULL;
	unsigned int budget = CM_MATCH_MAX_SEARCH;
	int ret;

	lockdep_assert_held(&table->update_lock);
	list_for_each_entry(group, &table->groups, link) {
		ret = cm_match_check_overlap(group, &pattern->key, mask, &budget);
		if (ret)
			return ret;
		if (!memcmp(&group->mask, mask, sizeof(*mask)))
			home = group;
	}
	if (!home) {
		if (table->masks == CM_MATCH_MAX_MASKS)
			return -ENOSPC;
		home = cm_match_new_group(mask);
		if (!home)
			return -ENOMEM;
	}

	pattern->group = home;
	write_lock(&table->lookup_lock);
	if (list_empty(&home->link)) {
		list_add_tail(&home->link, &table->groups);
		table->masks++;
	}
	rb_add(&pattern->node, &home->patterns, cm_match_less);
	write_unlock(&table->lookup_lock);
	return 0;
}

void cm_match_remove(struct cm_match_table *table, struct cm_pattern *pattern)
	__must_hold(&table->update_lock)
{
	struct cm_match_group *group = pattern->group;

	lockdep_assert_held(&table->update_lock);
	write_lock(&table->lookup_lock);
	rb_erase(&pattern->node, &group->patterns);
	if (RB_EMPTY_ROOT(&group->patterns) && group != &table->exact) {
		list_del(&group->link);
		table->masks--;
		kfree(group);
	}
	write_unlock(&table->lookup_lock);
}

struct cm_pattern *cm_match_find(struct cm_match_table *table,
				 const struct cm_match_key *key)
	__must_hold(&table->lookup_lock)
{
	struct cm_match_group *group;
	struct cm_pattern *pattern;

	lockdep_assert_held(&table->lookup_lock);
	list_for_each_entry(group, &table->groups, link) {
		pattern = cm_match_first(group, key, &group->mask);
		if (pattern)
			return pattern;
	}
	return NULL;
}

struct cm_pattern *cm_match_find_exact(struct cm_match_table *table,
				       u64 service)
	__must_hold(&table->update_lock)
{
	struct cm_match_key key = { { service } };

	lockdep_assert_held(&table->update_lock);
	return cm_match_first(&table->exact, &key, &table->exact.mask);
}
