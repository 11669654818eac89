// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The trees of listens, against brute force. */
#include <linux/prandom.h>
#include <linux/vmalloc.h>

#include "../fake_clock.h"

#define SLOTS	48
#define MANY	100000

struct listen {
	struct cm_pattern pattern;
	struct cm_match_key mask;
	bool present;
};

static struct cm_match_table table;
static struct listen listens[CM_MATCH_MAX_MASKS + 2];

static int insert(struct listen *listen)
{
	int ret;

	spin_lock_irq(&table.update_lock);
	ret = cm_match_insert(&table, &listen->pattern, &listen->mask);
	spin_unlock_irq(&table.update_lock);
	listen->present = !ret;
	return ret;
}

static void remove(struct listen *listen)
{
	spin_lock_irq(&table.update_lock);
	if (listen->present)
		cm_match_remove(&table, &listen->pattern);
	spin_unlock_irq(&table.update_lock);
	listen->present = false;
}

static struct cm_pattern *find(const struct cm_match_key *key)
{
	struct cm_pattern *pattern;

	read_lock_irq(&table.lookup_lock);
	pattern = cm_match_find(&table, key);
	read_unlock_irq(&table.lookup_lock);
	return pattern;
}

static struct cm_pattern *brute_force(const struct cm_match_key *key,
				      const struct cm_match_key *mask)
{
	struct listen *listen;
	int word;

	for (listen = listens; listen < listens + SLOTS; listen++) {
		u64 differs = !listen->present;

		for (word = 0; word < CM_MATCH_WORDS; word++)
			differs |= (key->word[word] ^ listen->pattern.key.word[word]) &
				   mask->word[word] & listen->mask.word[word];
		if (!differs)
			return &listen->pattern;
	}
	return NULL;
}

/* Few bits, at both ends of the key, so that patterns often meet. */
static struct cm_match_key spread(u32 bits)
{
	struct cm_match_key key = {};

	key.word[0] = (u64)(bits & 3) << 62 | (bits >> 2 & 3);
	key.word[1] = (u64)(bits >> 4 & 7) << 31;
	key.word[CM_MATCH_WORDS - 1] = bits >> 7 & 7;
	return key;
}

static int match_begin(struct kunit *test)
{
	cm_match_init(&table);
	memset(listens, 0, sizeof(listens));
	return with_defaults(test);
}

static void match_end(struct kunit *test)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(listens); i++)
		remove(&listens[i]);
	KUNIT_EXPECT_EQ(test, table.masks, 0);
	kit_end(test);
}

SUITE_WITH(match, match_begin, match_end);

TEST(mixed_masks_agree_with_brute_force)
{
	unsigned int round, taken = 0, refused = 0, found = 0;
	struct cm_match_key key, everything;
	struct rnd_state random;
	u32 masks[12];

	prandom_seed_state(&random, 3);
	memset(&everything, U8_MAX, sizeof(everything));
	for (round = 0; round < 20000; round++) {
		struct listen *listen = &listens[prandom_u32_state(&random) % SLOTS];
		bool overlaps;

		if (round < ARRAY_SIZE(masks) || round % 200 == 0)
			masks[round % ARRAY_SIZE(masks)] =
				prandom_u32_state(&random) | prandom_u32_state(&random);
		remove(listen);
		listen->pattern.key = spread(prandom_u32_state(&random));
		listen->mask = spread(masks[prandom_u32_state(&random) %
					    min_t(u32, round + 1, ARRAY_SIZE(masks))]);
		if (round % 5 == 0)
			listen->mask = table.exact.mask;
		overlaps = brute_force(&listen->pattern.key, &listen->mask);
		expect_eq(insert(listen), overlaps ? -EBUSY : 0);
		taken += !overlaps;
		refused += overlaps;

		key = spread(prandom_u32_state(&random));
		expect_true(find(&key) == brute_force(&key, &everything));
		found += !!find(&key);
	}
	expect_true(taken > 1000 && refused > 1000 && found > 1000);
}

TEST(masks_are_limited_but_exact_listens_are_not)
{
	struct listen *extra = &listens[CM_MATCH_MAX_MASKS], *exact = extra + 1;
	int i;

	for (i = 0; i < ARRAY_SIZE(listens); i++) {
		listens[i].pattern.key.word[0] = i;
		listens[i].mask.word[0] = U64_MAX;
		listens[i].mask.word[1] = &listens[i] == exact ? 0 : i + 1;
	}
	for (i = 0; i < CM_MATCH_MAX_MASKS; i++)
		must(insert(&listens[i]));
	expect_eq(insert(extra), -ENOSPC);
	must(insert(exact));
	remove(&listens[0]);
	must(insert(extra));
}

static unsigned int height(const struct rb_node *node)
{
	return node ? 1 + max(height(node->rb_left), height(node->rb_right)) : 0;
}

/* A lookup compares once on each level of each mask's tree. */
TEST(a_lookup_among_100000_is_logarithmic)
{
	struct listen *many = vzalloc(MANY * sizeof(*many));
	unsigned int i, levels, missed = 0;

	expect_true(many);
	for (i = 0; i < MANY; i++) {
		many[i].pattern.key.word[0] = 42;
		many[i].pattern.key.word[1] = i;
		many[i].mask.word[0] = U64_MAX;
		many[i].mask.word[1] = U32_MAX;
		missed += !!insert(&many[i]);
	}
	levels = height(many->pattern.group->patterns.rb_node);
	kunit_info(test, "%u levels for %u listens\n", levels, MANY);
	KUNIT_EXPECT_EQ(test, table.masks, 1);
	KUNIT_EXPECT_LE(test, levels, 2 * order_base_2(MANY));

	for (i = 0; i < MANY; i++) {
		missed += find(&many[i].pattern.key) != &many[i].pattern;
		remove(&many[i]);
	}
	vfree(many);
	expect_eq(missed, 0);
}

TEST(the_search_for_an_overlap_is_limited)
{
	struct listen *many = vzalloc((CM_MATCH_MAX_SEARCH + 1) * sizeof(*many));
	struct listen *unsorted = &listens[0], *exact = &listens[1];
	unsigned int i, missed = 0;

	expect_true(many);
	for (i = 0; i <= CM_MATCH_MAX_SEARCH; i++) {
		many[i].pattern.key.word[0] = 2 * i;
		many[i].mask = table.exact.mask;
		missed += !!insert(&many[i]);
	}
	unsorted->pattern.key.word[0] = 1;
	unsorted->mask.word[0] = S64_MAX;
	exact->pattern.key.word[0] = 3;
	exact->mask = table.exact.mask;
	KUNIT_EXPECT_EQ(test, insert(unsorted), -ENOSPC);
	KUNIT_EXPECT_EQ(test, insert(exact), 0);
	remove(exact);
	remove(many);
	KUNIT_EXPECT_EQ(test, insert(unsorted), 0);

	for (i = 0; i <= CM_MATCH_MAX_SEARCH; i++)
		remove(&many[i]);
	vfree(many);
	expect_eq(missed, 0);
}
