// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reports of what hardware would punish and a software device forgives. */

#include <linux/hashtable.h>
#include <trace/events/kmem.h>

#include "fabric_priv.h"

static const char * const violation_names[FABRIC_VIOLATIONS] = {
	[FABRIC_BUFFER_FREED] = "a send buffer was freed while posted",
	[FABRIC_BUFFER_CHANGED] = "a send buffer was changed while posted",
	[FABRIC_AH_DESTROYED] = "an address handle was destroyed while posted",
	[FABRIC_AH_LEAKED] = "an address handle outlived its adapter",
	[FABRIC_BAD_SEND] = "a send has a wrong handle, P_Key index or size",
	[FABRIC_QUEUE_OVERFLOW] = "a queue overflowed",
	[FABRIC_ATOMIC_CALL] = "a verb that sleeps was called in atomic context",
};

static atomic_t seen[FABRIC_VIOLATIONS];
static atomic_t announced[FABRIC_VIOLATIONS];

static DEFINE_HASHTABLE(loans, 12);
/* Raw, since kfree() takes it from wherever it is called. */
static DEFINE_RAW_SPINLOCK(loans_lock);

void fabric_report(enum fabric_violation violation)
{
	atomic_inc(&seen[violation]);
	WARN(atomic_dec_if_positive(&announced[violation]) < 0,
	     "ib_fabric: %s\n", violation_names[violation]);
}

void fabric_expect_violation(enum fabric_violation violation)
{
	atomic_inc(&announced[violation]);
}
EXPORT_SYMBOL_GPL(fabric_expect_violation);

unsigned int fabric_violations(enum fabric_violation violation)
{
	return atomic_read(&seen[violation]);
}
EXPORT_SYMBOL_GPL(fabric_violations);

/* For the verbs in which a real driver waits for its firmware. */
void fabric_might_sleep(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_COUNT) &&
	    (!preemptible() || rcu_preempt_depth()))
		fabric_report(FABRIC_ATOMIC_CALL);
	else
		might_sleep();
}

void fabric_borrow(struct fabric_loan *loan, const struct ib_send_wr *wr)
{
	unsigned long flags;
	int i;

	loan->freed = false;
	loan->length = 0;
	loan->num_sge = wr->num_sge;
	for (i = 0; i < wr->num_sge; i++) {
		loan->sge[i] = wr->sg_list[i];
		memcpy(loan->bytes + loan->length,
		       ib_virt_dma_to_ptr(loan->sge[i].addr),
		       loan->sge[i].length);
		loan->length += loan->sge[i].length;
	}

	raw_spin_lock_irqsave(&loans_lock, flags);
	hash_add(loans, &loan->node, loan->sge[0].addr);
	raw_spin_unlock_irqrestore(&loans_lock, flags);
}

void fabric_give_back(struct fabric_loan *loan)
{
	const u8 *posted = loan->bytes;
	unsigned long flags;
	int i;

	raw_spin_lock_irqsave(&loans_lock, flags);
	hash_del(&loan->node);
	raw_spin_unlock_irqrestore(&loans_lock, flags);
	if (loan->freed)
		return;

	for (i = 0; i < loan->num_sge; posted += loan->sge[i++].length) {
		if (memcmp(posted, ib_virt_dma_to_ptr(loan->sge[i].addr),
			   loan->sge[i].length)) {
			fabric_report(FABRIC_BUFFER_CHANGED);
			return;
		}
	}
}

/* Watching kfree() puts the culprit, not the victim, in the stack trace. */
static void check_kfree(void *unused, unsigned long caller, const void *memory)
{
	u64 addr = (uintptr_t)memory;
	struct fabric_loan *loan;
	bool posted = false;
	unsigned long flags;

	if (hlist_empty(&loans[hash_min(addr, HASH_BITS(loans))]))
		return;

	raw_spin_lock_irqsave(&loans_lock, flags);
	hash_for_each_possible(loans, loan, node, addr) {
		if (loan->sge[0].addr == addr && !loan->freed) {
			loan->freed = true;
			posted = true;
		}
	}
	raw_spin_unlock_irqrestore(&loans_lock, flags);
	if (posted)
		fabric_report(FABRIC_BUFFER_FREED);
}

int fabric_strict_init(void)
{
	return register_trace_kfree(check_kfree, NULL);
}

void fabric_strict_exit(void)
{
	unregister_trace_kfree(check_kfree, NULL);
	tracepoint_synchronize_unregister();
}
