/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each network namespace's rules. A namespace is named by its cookie. */
#ifndef CM_POLICY_H
#define CM_POLICY_H

#include "rules.h"

/**
 * struct cm_policy - one namespace's; read it under RCU
 * @node: In the table.
 * @net_cookie: The namespace.
 * @rules: NULL if there are none.
 * @error: Why the latest load of a file failed; NULL if it did not.
 */
struct cm_policy {
	struct hlist_node node;
	u64 net_cookie;
	struct cm_rules __rcu *rules;
	char __rcu *error;
};

extern unsigned int cm_policies_with_rules;

/* While this is false, a connection's traits need not be gathered. */
static inline bool cm_any_rules(void)
{
	return READ_ONCE(cm_policies_with_rules);
}

const struct cm_policy *cm_policy_find(u64 net_cookie);
const struct cm_rules *cm_policy_rules(u64 net_cookie);

/*
 * These sleep until nobody reads the old rules any more. They take over the new ones,
 * which are from kmalloc(), even if they fail. With @first, they give -EEXIST if any of
 * them has been called for the namespace before.
 */
int cm_policy_add(u64 net_cookie, struct cm_policy_rule *rule);
int cm_policy_delete(u64 net_cookie, u32 number);
int cm_policy_replace(u64 net_cookie, struct cm_rules *rules, bool first);
int cm_policy_set_error(u64 net_cookie, const char *text, bool first);
void cm_policy_discard(struct cm_rules *rules);

int cm_policies_start(void);
void cm_policies_stop(void);

#endif /* CM_POLICY_H */
