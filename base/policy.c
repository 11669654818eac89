// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each network namespace's rules. A change makes a new list, so lookups need no lock. */
#include <linux/hashtable.h>
#include <net/net_namespace.h>

#include "policy.h"

static DEFINE_HASHTABLE(cm_policies, 8);
static DEFINE_MUTEX(cm_policy_mutex);
unsigned int cm_policies_with_rules __read_mostly;

#define cm_locked(pointer) rcu_dereference_protected(pointer, lockdep_is_held(&cm_policy_mutex))

static struct cm_policy *cm_policy_lookup(u64 net_cookie)
{
	struct cm_policy *policy;

	hash_for_each_possible_rcu(cm_policies, policy, node, net_cookie,
				   lockdep_is_held(&cm_policy_mutex))
		if (policy->net_cookie == net_cookie)
			return policy;
	return NULL;
}

/* Under RCU, as is the next. Each returns NULL if there is none. */
const struct cm_policy *cm_policy_find(u64 net_cookie)
{
	lockdep_assert(rcu_read_lock_held());
	return cm_policy_lookup(net_cookie);
}

const struct cm_rules *cm_policy_rules(u64 net_cookie)
{
	const struct cm_policy *policy = cm_policy_find(net_cookie);

	return policy ? rcu_dereference(policy->rules) : NULL;
}

/* Returns with cm_policy_mutex held; or -ENOMEM; or, if this is not the @first, -EEXIST. */
static struct cm_policy *cm_policy_lock(u64 net_cookie, bool first)
{
	struct cm_policy *policy, *new;

	mutex_lock(&cm_policy_mutex);
	policy = cm_policy_lookup(net_cookie);
	if (policy && !first)
		return policy;
	new = policy ? NULL : kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new) {
		mutex_unlock(&cm_policy_mutex);
		return ERR_PTR(policy ? -EEXIST : -ENOMEM);
	}
	new->net_cookie = net_cookie;
	hash_add_rcu(cm_policies, &new->node, net_cookie);
	return new;
}

/* Puts @rules in force, and unlocks. Returns the old list, which nobody reads any more. */
static struct cm_rules *cm_policy_commit(struct cm_policy *policy, struct cm_rules *rules)
{
	struct cm_rules *old = cm_locked(policy->rules);

	if (rules && !rules->count) {
		cm_rules_free(rules);
		rules = NULL;
	}
	if (rules)
		cm_rules_index(rules);
	rcu_assign_pointer(policy->rules, rules);
	WRITE_ONCE(cm_policies_with_rules, cm_policies_with_rules + !!rules - !!old);
	mutex_unlock(&cm_policy_mutex);
	synchronize_rcu();
	return old;
}

/* Frees a list, or NULL, with its rules. */
void cm_policy_discard(struct cm_rules *rules)
{
	while (rules && rules->count)
		kfree(rules->list[--rules->count]);
	cm_rules_free(rules);
}

static unsigned int cm_rule_count(const struct cm_rules *rules)
{
	return rules ? rules->count : 0;
}

/* The place of the first rule from @number on */
static unsigned int cm_rule_place(const struct cm_rules *rules, u32 number)
{
	unsigned int place = 0;

	while (place < cm_rule_count(rules) && rules->list[place]->number < number)
		place++;
	return place;
}

static struct cm_policy_rule *cm_rule_at(const struct cm_rules *rules, unsigned int place,
					 u32 number)
{
	return place < cm_rule_count(rules) && rules->list[place]->number == number ?
	       rules->list[place] : NULL;
}

static struct cm_rules *cm_rules_with(const struct cm_rules *old, struct cm_policy_rule *rule)
{
	unsigned int count = cm_rule_count(old), place;
	struct cm_rules *rules;

	if (!rule->number)
		rule->number = roundup(count ? old->list[count - 1]->number + 1 : 1,
				       IB_CM_RULE_STEP);
	if (count == IB_CM_MAX_RULES)
		return ERR_PTR(-ENOSPC);
	if (rule->number > IB_CM_MAX_RULE_NUMBER)
		return ERR_PTR(-EOVERFLOW);
	place = cm_rule_place(old, rule->number);
	if (cm_rule_at(old, place, rule->number))
		return ERR_PTR(-EEXIST);
	rules = cm_rules_alloc(count + 1);
	if (!rules)
		return ERR_PTR(-ENOMEM);

	for (unsigned int i = 0; i < count; i++)
		rules->list[i + (i >= place)] = old->list[i];
	rules->list[place] = rule;
	rules->count = count + 1;
	return rules;
}

/* A rule with the number 0 goes last. */
int cm_policy_add(u64 net_cookie, struct cm_policy_rule *rule)
{
	struct cm_policy *policy = cm_policy_lock(net_cookie, false);
	struct cm_rules *rules = ERR_CAST(policy);

	if (!IS_ERR(policy)) {
		rules = cm_rules_with(cm_locked(policy->rules), rule);
		if (!IS_ERR(rules)) {
			cm_rules_free(cm_policy_commit(policy, rules));
			return 0;
		}
		mutex_unlock(&cm_policy_mutex);
	}
	kfree(rule);
	return PTR_ERR(rules);
}

int cm_policy_delete(u64 net_cookie, u32 number)
{
	struct cm_policy *policy = cm_policy_lock(net_cookie, false);
	struct cm_rules *old, *rules;
	struct cm_policy_rule *rule;

	if (IS_ERR(policy))
		return PTR_ERR(policy);
	old = cm_locked(policy->rules);
	rule = cm_rule_at(old, cm_rule_place(old, number), number);
	rules = rule ? cm_rules_alloc(old->count) : NULL;
	if (!rules) {
		mutex_unlock(&cm_policy_mutex);
		return rule ? -ENOMEM : -ENOENT;
	}
	for (unsigned int i = 0; i < old->count; i++)
		if (old->list[i] != rule)
			rules->list[rules->count++] = old->list[i];
	cm_rules_free(cm_policy_commit(policy, rules));
	kfree(rule);
	return 0;
}

/* @rules is not yet indexed, and may be NULL. This also clears the error. */
int cm_policy_replace(u64 net_cookie, struct cm_rules *rules, bool first)
{
	struct cm_policy *policy = cm_policy_lock(net_cookie, first);
	char *error;

	if (IS_ERR(policy)) {
		cm_policy_discard(rules);
		return PTR_ERR(policy);
	}
	error = rcu_replace_pointer(policy->error, NULL, lockdep_is_held(&cm_policy_mutex));
	cm_policy_discard(cm_policy_commit(policy, rules));
	kfree(error);
	return 0;
}

int cm_policy_set_error(u64 net_cookie, const char *text, bool first)
{
	char *error = kstrdup(text, GFP_KERNEL_ACCOUNT);
	struct cm_policy *policy = error ? cm_policy_lock(net_cookie, first) : ERR_PTR(-ENOMEM);

	if (!IS_ERR(policy)) {
		error = rcu_replace_pointer(policy->error, error,
					    lockdep_is_held(&cm_policy_mutex));
		mutex_unlock(&cm_policy_mutex);
		synchronize_rcu();
	}
	kfree(error);
	return PTR_ERR_OR_ZERO(policy);
}

static void __net_exit cm_policy_net_exit(struct net *net)
{
	struct cm_policy *policy;

	mutex_lock(&cm_policy_mutex);
	policy = cm_policy_lookup(cm_compat_net_cookie(net));
	if (!policy) {
		mutex_unlock(&cm_policy_mutex);
		return;
	}
	hash_del_rcu(&policy->node);
	cm_policy_discard(cm_policy_commit(policy, NULL));
	kfree(rcu_dereference_protected(policy->error, true));
	kfree(policy);
}

static struct pernet_operations cm_policy_net_ops = {
	.exit = cm_policy_net_exit,
};

int cm_policies_start(void)
{
	return register_pernet_subsys(&cm_policy_net_ops);
}

void cm_policies_stop(void)
{
	unregister_pernet_subsys(&cm_policy_net_ops);
}
