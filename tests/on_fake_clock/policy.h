/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator, for timelines on the fake clock. */
#ifndef FAKE_POLICY_H
#define FAKE_POLICY_H

#include "fake_clock.h"
#include "exchange/exchange.h"

/* Both ends have the same rules, so most select the other end's LID. */
#define TOWARDS(port) ((struct cm_selector){ .lid = lid_of(port) })

/* Returns the new rule, which goes last. */
static inline struct cm_policy_rule *policy_add(struct cm_selector selector,
						enum cm_setting setting, u32 value)
{
	struct cm_policy_rule *rule = kzalloc(sizeof(*rule), GFP_KERNEL | __GFP_NOFAIL);

	rule->selector = selector;
	rule->settings.given = BIT(setting);
	rule->settings.value[setting] = value;
	must(cm_policy_add(init_net.net_cookie, rule));
	must(cm_rules_changed());
	return rule;
}

static inline void policy_flush(void)
{
	if (cm_any_rules()) {
		cm_policy_replace(init_net.net_cookie, NULL, false);
		cm_rules_changed();
	}
}

#define expect_event_after(end, type, ms) \
	(expect_true(!within_ms((ms) - 1, has_event(end))), expect_event_within(end, type, 1))

#endif /* FAKE_POLICY_H */
