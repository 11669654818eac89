// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Selectors of one shape ask about the same bits of a connection. So a lookup is one
 * search of a hash table for each shape, however many rules there are.
 */
#include <linux/hash.h>
#include <net/ipv6.h>
#include <rdma/rdma_user_cm.h>

#include "rules.h"

#define CM_NO_RULE U16_MAX
#define CM_PORT_BITS 16

static_assert(IB_CM_MAX_RULES < CM_NO_RULE);

struct cm_rules_key {
	union {
		struct in6_addr address;
		u64 words[2];
	} peer;
	u64 service_id;
	u32 lid;
	u32 port;
};

/**
 * struct cm_rules_shape - the parts that a selector has; compared as bytes
 * @mask: The bits of a key that count.
 * @has_peer: It needs an address, even if no bit of that counts.
 * @has_device: It names a device.
 * @any_space: Its service is a port, in any of rdma_cm's spaces.
 */
struct cm_rules_shape {
	struct cm_rules_key mask;
	bool has_peer;
	bool has_device;
	bool any_space;
};

/* One selector. For each setting, @first is the place of its first rule to give that. */
struct cm_rules_entry {
	struct cm_rules_entry *next;
	const struct cm_rules_shape *shape;
	struct cm_rules_key key;
	const char *device;
	u16 first[CM_SETTING_COUNT];
};

bool cm_is_rdma_cm_service(u64 service_id)
{
	u64 space = service_id >> CM_PORT_BITS;

	return space == RDMA_PS_TCP || space == RDMA_PS_UDP || space == RDMA_PS_IB ||
	       space == RDMA_PS_IPOIB;
}

/* Returns an empty list, or NULL. Fill it, and then call cm_rules_index(). */
struct cm_rules *cm_rules_alloc(unsigned int room)
{
	struct cm_rules *rules = kvzalloc(struct_size(rules, list, room), GFP_KERNEL_ACCOUNT);

	if (!rules)
		return NULL;
	rules->bucket_bits = order_base_2(room) + 1;
	rules->buckets = kvcalloc(BIT(rules->bucket_bits), sizeof(*rules->buckets),
				  GFP_KERNEL_ACCOUNT);
	rules->entries = kvcalloc(room, sizeof(*rules->entries), GFP_KERNEL_ACCOUNT);
	rules->shapes = kvcalloc(room, sizeof(*rules->shapes), GFP_KERNEL_ACCOUNT);
	if (rules->buckets && rules->entries && rules->shapes)
		return rules;
	cm_rules_free(rules);
	return NULL;
}

void cm_rules_free(struct cm_rules *rules)
{
	if (!rules)
		return;
	kvfree(rules->buckets);
	kvfree(rules->entries);
	kvfree(rules->shapes);
	kvfree(rules);
}

static u64 cm_mix(u64 hash, u64 word)
{
	return (rol64(hash, 32) ^ word) * GOLDEN_RATIO_64;
}

/*
 * Returns the link to the entry, which holds NULL if there is none. The hash needs no
 * secret: a peer chooses what is looked for, but not what is in the table.
 */
static __always_inline struct cm_rules_entry **
cm_rules_find(const struct cm_rules *rules, const struct cm_rules_shape *shape,
	      const struct cm_rules_key *key, const char *device)
{
	u64 hash = cm_mix(cm_mix(key->peer.words[0] * GOLDEN_RATIO_64, key->peer.words[1]),
			  key->service_id);
	struct cm_rules_entry **link, *entry;

	link = &rules->buckets[hash_64(hash + key->lid + key->port, rules->bucket_bits)];
	for (; (entry = *link); link = &entry->next)
		if (entry->shape == shape && entry->key.service_id == key->service_id &&
		    ipv6_addr_equal(&entry->key.peer.address, &key->peer.address) &&
		    entry->key.lid == key->lid && entry->key.port == key->port &&
		    (!shape->has_device || !strcasecmp(entry->device, device)))
			break;
	return link;
}

static const struct cm_rules_shape *cm_rules_add_shape(struct cm_rules *rules,
						       const struct cm_selector *selector)
{
	struct cm_rules_shape *new = &rules->shapes[rules->shape_count], *shape = rules->shapes;
	const struct in6_addr ones = { .s6_addr = { [0 ... 15] = U8_MAX } };

	ipv6_addr_prefix(&new->mask.peer.address, &ones, selector->prefix);
	new->mask.service_id = selector->has_service ? U64_MAX : 0;
	new->mask.lid = selector->lid ? U32_MAX : 0;
	new->mask.port = selector->port ? U32_MAX : 0;
	new->has_peer = selector->has_peer;
	new->has_device = selector->device;
	new->any_space = selector->has_service && selector->service_id <= U16_MAX;

	while (memcmp(shape, new, sizeof(*new)))
		shape++;
	rules->shape_count += shape == new;
	return shape;
}

static void cm_keep_earlier(u16 *first, const u16 *other)
{
	for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
		first[setting] = min(first[setting], other[setting]);
}

void cm_rules_index(struct cm_rules *rules)
{
	for (unsigned int place = 0; place < rules->count; place++) {
		const struct cm_policy_rule *rule = rules->list[place];
		struct cm_rules_entry *entry = &rules->entries[place], **link;

		entry->shape = cm_rules_add_shape(rules, &rule->selector);
		memcpy(&entry->key.peer, &rule->selector.peer, sizeof(entry->key.peer));
		entry->key.service_id = rule->selector.service_id;
		entry->key.lid = rule->selector.lid;
		entry->key.port = rule->selector.port;
		entry->device = rule->selector.device;
		for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
			entry->first[setting] = rule->settings.given & BIT(setting) ? place :
										      CM_NO_RULE;

		link = cm_rules_find(rules, entry->shape, &entry->key, entry->device);
		if (*link)
			cm_keep_earlier((*link)->first, entry->first);
		else
			*link = entry;
	}
}

static void cm_search_shape(const struct cm_rules *rules, const struct cm_rules_shape *shape,
			    const struct cm_traits *traits, u16 *first)
{
	unsigned int addresses = shape->has_peer ? traits->address_count : 1;
	const struct cm_rules_entry *found;
	struct cm_rules_key key = {
		.service_id = traits->service_id & shape->mask.service_id,
		.lid = traits->lid & shape->mask.lid,
		.port = traits->port & shape->mask.port,
	};

	if (shape->any_space && cm_is_rdma_cm_service(key.service_id))
		key.service_id &= U16_MAX;
	while (addresses--) {
		if (shape->has_peer) {
			memcpy(&key.peer, &traits->addresses[addresses], sizeof(key.peer));
			key.peer.words[0] &= shape->mask.peer.words[0];
			key.peer.words[1] &= shape->mask.peer.words[1];
		}
		found = *cm_rules_find(rules, shape, &key, traits->device);
		if (found)
			cm_keep_earlier(first, found->first);
	}
}

/* A rule has one hit, however many of the settings it gives. */
static void cm_count_hit(const struct cm_rules *rules, const u16 *first, int setting)
{
	for (int earlier = 0; earlier < setting; earlier++)
		if (first[earlier] == first[setting])
			return;
	atomic_long_inc(&rules->list[first[setting]]->hits);
}

/**
 * cm_rules_apply - find a connection's settings
 * @rules: The rules.
 * @traits: The connection's.
 * @wanted: A bit for each setting to look for, and CM_COUNT_HITS.
 * @settings: All zeros; gains the result, unless the connection is denied.
 *
 * Return: The number of the rule that denies the connection, or 0.
 */
u32 cm_rules_apply(const struct cm_rules *rules, const struct cm_traits *traits, u32 wanted,
		   struct cm_settings *settings)
{
	u16 first[CM_SETTING_COUNT] = { [0 ... CM_SETTING_COUNT - 1] = CM_NO_RULE };
	struct cm_policy_rule *rule;

	for (unsigned int shape = 0; shape < rules->shape_count; shape++)
		cm_search_shape(rules, &rules->shapes[shape], traits, first);

	rule = wanted & BIT(CM_DENY) && first[CM_DENY] != CM_NO_RULE ?
	       rules->list[first[CM_DENY]] : NULL;
	if (rule && rule->settings.value[CM_DENY]) {
		atomic_long_add(!!(wanted & CM_COUNT_HITS), &rule->hits);
		return rule->number;
	}
	for (int setting = 0; setting < CM_SETTING_COUNT; setting++) {
		if (!(wanted & BIT(setting)))
			first[setting] = CM_NO_RULE;
		if (first[setting] == CM_NO_RULE)
			continue;
		settings->given |= BIT(setting);
		settings->value[setting] = rules->list[first[setting]]->settings.value[setting];
		if (wanted & CM_COUNT_HITS)
			cm_count_hit(rules, first, setting);
	}
	return 0;
}
