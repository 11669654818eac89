// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The index of rules, against a walk through the list. */
#include <linux/prandom.h>
#include <net/ipv6.h>

#include "../fake_clock.h"

SUITE(rules, with_defaults);

#define RULES 60
#define TCP_4420 0x01061144

static struct rnd_state dice;

#define PICK(...) ({							\
	static const u64 choices[] = { __VA_ARGS__ };			\
									\
	choices[prandom_u32_state(&dice) % ARRAY_SIZE(choices)];	\
})

static union ib_gid any_address(void)
{
	return (union ib_gid){ .global = { cpu_to_be64(PICK(0, 1, 1ULL << 63)),
					   cpu_to_be64(PICK(1, 2, 0x100, 0x101)) } };
}

static u64 any_service(void)
{
	return PICK(0, 4420, TCP_4420, 0x01111144, 0x01061145, 0x77771144);
}

static struct cm_policy_rule *any_rule(u32 number)
{
	struct cm_policy_rule *rule = kit_alloc(sizeof(*rule));
	struct cm_selector *its = &rule->selector;
	union ib_gid address = any_address();

	rule->number = number;
	its->has_peer = PICK(0, 1, 1, 1);
	its->prefix = its->has_peer ? PICK(0, 1, 64, 120, 127, 128, 128) : 0;
	ipv6_addr_prefix((void *)&its->peer, (void *)&address, its->prefix);
	its->has_service = PICK(0, 1, 1);
	its->service_id = its->has_service ? any_service() : 0;
	its->lid = PICK(0, 0, 1, 2);
	its->port = PICK(0, 0, 1, 2);
	its->device = PICK(0, 1) ? NULL : PICK(0, 1) ? "mlx5_0" : PICK(0, 1) ? "MLX5_0" : "mlx5_1";
	rule->settings.given = PICK(1, 2, 3, 0x14, 0x28, 0x40, 0x41);
	for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
		if (rule->settings.given & BIT(setting))
			rule->settings.value[setting] = setting == CM_DENY ? PICK(0, 1) : number;
	return rule;
}

static bool selects(const struct cm_selector *its, const struct cm_traits *traits)
{
	bool rdma_cm = traits->service_id >> 24 == 1, peer = !its->has_peer;

	for (int i = 0; i < traits->address_count; i++)
		peer |= ipv6_prefix_equal((void *)&its->peer, (void *)&traits->addresses[i],
					  its->prefix);
	return peer && (!its->lid || its->lid == traits->lid) &&
	       (!its->port || its->port == traits->port) &&
	       (!its->device || !strcasecmp(its->device, traits->device)) &&
	       (!its->has_service || its->service_id == traits->service_id ||
		(rdma_cm && its->service_id == (u16)traits->service_id));
}

static void expect_the_first_matches(const struct cm_rules *rules, const struct cm_traits *traits)
{
	struct cm_settings found = {}, wanted = {};
	u32 denial = 0;

	for (int place = rules->count - 1; place >= 0; place--) {
		const struct cm_policy_rule *rule = rules->list[place];

		if (!selects(&rule->selector, traits))
			continue;
		wanted.given |= rule->settings.given;
		for (int setting = 0; setting < CM_SETTING_COUNT; setting++)
			if (rule->settings.given & BIT(setting))
				wanted.value[setting] = rule->settings.value[setting];
		if (rule->settings.given & BIT(CM_DENY))
			denial = rule->settings.value[CM_DENY] ? rule->number : 0;
	}
	if (denial)
		wanted = (struct cm_settings){};
	expect_eq(cm_rules_apply(rules, traits, CM_ALL_SETTINGS, &found), denial);
	expect_bytes(&found, &wanted, sizeof(found));
}

TEST(each_setting_comes_from_the_first_rule_that_matches)
{
	prandom_seed_state(&dice, 14);
	for (int count = 1; count <= RULES; count += 3) {
		struct cm_rules *rules = cm_rules_alloc(count);

		while (rules->count < count) {
			rules->list[rules->count] = any_rule(rules->count + 1);
			rules->count++;
		}
		cm_rules_index(rules);
		for (int i = 0; i < 40; i++)
			expect_the_first_matches(rules, &(struct cm_traits){
				PICK(0, 1) ? "mlx5_0" : "mlx5_1", any_service(), PICK(1, 2),
				PICK(0, 1, 2), PICK(0, 1, 1, 3),
				{ any_address(), any_address(), any_address() },
			});
		cm_rules_free(rules);
	}
}
