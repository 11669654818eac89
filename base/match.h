/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A set of masked patterns, of which no two match the same key. */
#ifndef CM_MATCH_H
#define CM_MATCH_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <rdma/ib_cm_ext.h>

/* Besides the exact mask. A lookup searches one tree for each. */
#define CM_MATCH_MAX_MASKS 64

/* The patterns that one insertion may pass over, with interrupts off */
#define CM_MATCH_MAX_SEARCH 131072

#define CM_MATCH_WORDS (1 + IB_CM_PRIVATE_DATA_COMPARE_SIZE / sizeof(u64))

/* A service ID and then private data, as numbers that sort as the bytes do. */
struct cm_match_key {
	u64 word[CM_MATCH_WORDS];
};

/* The patterns that share a mask, which gives them a total order. */
struct cm_match_group {
	struct list_head link;
	struct rb_root patterns;
	unsigned int words;	/* the mask is zero beyond these */
	struct cm_match_key mask;
};

struct cm_pattern {
	struct rb_node node;
	struct cm_match_group *group;
	struct cm_match_key key;
};

/**
 * struct cm_match_table - the patterns of one device
 * @update_lock: Held by the caller around every change. Lookups do not take it,
 *   so they do not wait for a long search for overlaps.
 * @lookup_lock: Held by the caller for reading around a lookup.
 * @masks: The groups on @groups, not counting @exact.
 * @groups: Every group; the first is @exact.
 * @exact: The patterns of one whole service ID and any data.
 */
struct cm_match_table {
	spinlock_t update_lock;
	rwlock_t lookup_lock;
	unsigned int masks;
	struct list_head groups;
	struct cm_match_group exact;
};

void cm_match_init(struct cm_match_table *table);
void cm_match_make_key(struct cm_match_key *key, u64 service, const u8 *data);
int cm_match_insert(struct cm_match_table *table, struct cm_pattern *pattern,
		    const struct cm_match_key *mask);
void cm_match_remove(struct cm_match_table *table, struct cm_pattern *pattern);
struct cm_pattern *cm_match_find(struct cm_match_table *table,
				 const struct cm_match_key *key);
struct cm_pattern *cm_match_find_exact(struct cm_match_table *table,
				       u64 service);

#endif /* CM_MATCH_H */
