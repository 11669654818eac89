// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Selectors of one shape (the same parts, and the same prefix length) have a total order.
 * So a lookup is one binary search for each shape, however many rules there are.
 */
#include <linux/bsearch.h>
#include <linux/sort.h>
#include <net/ipv6.h>
#include <rdma/rdma_user_cm.h>

#include "rules.h"

#define CM_NO_RULE U16_MAX
#define CM_PORT_BITS 16

static_assert(IB_CM_MAX_RULES < CM_NO_RULE);

/* For each setting, the place in the list of the first rule to give it */
struct cm_rules_entry {
	const struct cm_selector *selector;
	u16 first[CM_SETTING_COUNT];
};

bool cm_is_rdma_cm_service(u64 service_id)
{
	u64 space = service_id >> CM_PORT_BITS;

	return space == RDMA_PS_TCP || space == RDMA_PS_UDP || space == RDMA_PS_IB ||
	       space == RDMA_PS_IPOIB;
}

static bool cm_selects_port(const struct cm_selector *selector)
{
	return selector->has_service && selector->service_id <= U16_MAX;
}

static int cm_shape(const struct cm_selector *selector)
{
	return selector->prefix << 6 | selector->has_peer << 5 | selector->has_service << 4 |
	       cm_selects_port(selector) << 3 | !!selector->lid << 2 | !!selector->port << 1 |
	       (selector->device ? 1 : 0);
}

static int cm_order(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static u64 cm_gid_half(const union ib_gid *gid, bool upper)
{
	return (__force u64)(upper ? gid->global.subnet_prefix : gid->global.interface_id);
}

/* Both have the same shape. */
static int cm_selector_compare(const void *key, const void *entry)
{
	const struct cm_selector *b = ((const struct cm_rules_entry *)entry)->selector, *a = key;

	return cm_order(cm_gid_half(&a->peer, false), cm_gid_half(&b->peer, false)) ?:
	       cm_order(cm_gid_half(&a->peer, true), cm_gid_half(&b->peer, true)) ?:
	       cm_order(a->service_id, b->service_id) ?:
	       cm_order(a->lid, b->lid) ?:
	       cm_order(a->port, b->port) ?:
	       (a->device ? strcasecmp(a->device, b->device) : 0);
}

static int cm_entry_compare(const void *left, const void *right)
{
	const struct cm_rules_entry *a = left, *b = right;

	return cm_shape(a->selector) - cm_shape(b->selector) ?: cm_selector_compare(a->selector, b);
}

static void cm_keep_earlier(u16 *first, const u16 *other)
{
	for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
		first[setting] = min(first[setting], other[setting]);
}

/* Returns an empty list, or NULL. Fill it, and then call cm_rules_index(). */
struct cm_rules *cm_rules_alloc(unsigned int room)
{
	struct cm_rules *rules = kvzalloc(struct_size(rules, list, room), GFP_KERNEL_ACCOUNT);

	if (!rules)
		return NULL;
	rules->entries = kvcalloc(room, sizeof(*rules->entries), GFP_KERNEL_ACCOUNT);
	rules->group_ends = kvcalloc(room, sizeof(*rules->group_ends), GFP_KERNEL_ACCOUNT);
	if (rules->entries && rules->group_ends)
		return rules;
	cm_rules_free(rules);
	return NULL;
}

void cm_rules_free(struct cm_rules *rules)
{
	if (!rules)
		return;
	kvfree(rules->entries);
	kvfree(rules->group_ends);
	kvfree(rules);
}

void cm_rules_index(struct cm_rules *rules)
{
	struct cm_rules_entry *entries = rules->entries, *last = NULL;

	for (unsigned int place = 0; place < rules->count; place++) {
		const struct cm_policy_rule *rule = rules->list[place];

		entries[place].selector = &rule->selector;
		for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
			entries[place].first[setting] =
				rule->settings.given & BIT(setting) ? place : CM_NO_RULE;
	}
	sort(entries, rules->count, sizeof(*entries), cm_entry_compare, NULL);

	for (struct cm_rules_entry *entry = entries; entry < entries + rules->count; entry++) {
		if (last && !cm_entry_compare(last, entry)) {
			cm_keep_earlier(last->first, entry->first);
			continue;
		}
		if (!last || cm_shape(last->selector) != cm_shape(entry->selector))
			rules->groups++;
		last = last ? last + 1 : entries;
		*last = *entry;
		rules->group_ends[rules->groups - 1] = last + 1 - entries;
	}
}

static void cm_search_group(const struct cm_rules_entry *group, size_t count,
			    const struct cm_traits *traits, u16 *first)
{
	const struct cm_selector *shape = group->selector;
	unsigned int addresses = shape->has_peer ? traits->address_count : 1;
	const struct cm_rules_entry *found;
	struct cm_selector key = {
		.service_id = shape->has_service ? traits->service_id : 0,
		.lid = shape->lid ? traits->lid : 0,
		.port = shape->port ? traits->port : 0,
		.device = shape->device ? traits->device : NULL,
	};

	if (cm_selects_port(shape) && cm_is_rdma_cm_service(key.service_id))
		key.service_id &= U16_MAX;
	while (addresses--) {
		if (shape->has_peer)
			ipv6_addr_prefix((struct in6_addr *)&key.peer,
					 (const struct in6_addr *)&traits->addresses[addresses],
					 shape->prefix);
		found = __inline_bsearch(&key, group, count, sizeof(*group), cm_selector_compare);
		if (found)
			cm_keep_earlier(first, found->first);
	}
}

/* A rule has one hit, however many of the settings it gives. */
static void cm_count_hits(const struct cm_rules *rules, const u16 *first, unsigned long given)
{
	unsigned int setting, earlier;

	for_each_set_bit(setting, &given, CM_SETTING_COUNT) {
		for_each_set_bit(earlier, &given, setting)
			if (first[earlier] == first[setting])
				break;
		if (earlier == setting)
			atomic_long_inc(&rules->list[first[setting]]->hits);
	}
}

/**
 * cm_rules_apply - find a connection's settings
 * @rules: The rules.
 * @traits: The connection's.
 * @wanted: A bit for each setting to look for, and CM_COUNT_HITS.
 * @settings: All zeros; gains the result.
 *
 * Return: The number of the rule that denies the connection, or 0.
 */
u32 cm_rules_apply(const struct cm_rules *rules, const struct cm_traits *traits, u32 wanted,
		   struct cm_settings *settings)
{
	u16 first[CM_SETTING_COUNT] = { [0 ... CM_SETTING_COUNT - 1] = CM_NO_RULE };
	unsigned int start = 0;

	for (unsigned int group = 0; group < rules->groups; start = rules->group_ends[group++])
		cm_search_group(rules->entries + start, rules->group_ends[group] - start, traits,
				first);

	for (int setting = 0; setting < CM_SETTING_COUNT; setting++) {
		if (first[setting] == CM_NO_RULE || !(wanted & BIT(setting)))
			continue;
		settings->given |= BIT(setting);
		settings->value[setting] = rules->list[first[setting]]->settings.value[setting];
	}
	if (wanted & CM_COUNT_HITS)
		cm_count_hits(rules, first, settings->value[CM_DENY] ? BIT(CM_DENY) :
								       settings->given);
	return settings->value[CM_DENY] ? rules->list[first[CM_DENY]]->number : 0;
}
