// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A peer that is offered a connected QP takes us to have restarted, and ends that
 * connection. So a user may not name a QPN that is in another's connection. But users
 * may make QPNs up, and then must not stand in the way of whoever gets the real QP:
 * their connections are ended first.
 */
#include <linux/cred.h>
#include <rdma/restrack.h>

#include "rivals.h"

struct cm_claims_walk {
	struct cm_device *dev;
	int error;
};

static void cm_claim_in_retrospect(struct cm_id *id, void *context)
{
	struct cm_claim claim = { .user = INVALID_UID, .owner = INVALID_UID };
	struct cm_claims_walk *walk = context;

	if (id->dev != walk->dev || walk->error)
		return;
	spin_lock_irq(&id->lock);
	claim.qpn = id->qp.local_qpn;
	if (cm_state_in(id->state, CM_NAMES_QP) && !id->index.claimant)
		walk->error = cm_claim_add(id, &claim);
	spin_unlock_irq(&id->lock);
}

static int cm_claims_start(struct cm_device *dev)
{
	struct cm_claims_walk walk = { .dev = dev };
	static DEFINE_MUTEX(cm_claims_mutex);

	/* Pairs with the store below. */
	if (smp_load_acquire(&dev->has_all_claims))
		return 0;
	mutex_lock(&cm_claims_mutex);
	if (!dev->has_all_claims) {
		WRITE_ONCE(dev->keeps_claims, true);
		/* An id that the walk misses is then new, and makes its own claim. */
		synchronize_rcu();
		cm_ids_for_each(cm_claim_in_retrospect, &walk);
		/* The walk's claims come before any user's. */
		smp_store_release(&dev->has_all_claims, !walk.error);
	}
	mutex_unlock(&cm_claims_mutex);
	return walk.error;
}

/* Under RCU. ib_core's lock is not safe from interrupts. */
static kuid_t cm_qp_owner(struct cm_device *dev, u32 qpn)
{
	struct rdma_restrack_entry *qp;
	kuid_t owner = INVALID_UID;

	if (cm_device_removed(dev))
		return owner;
	qp = rdma_restrack_get_byid(dev->ib, RDMA_RESTRACK_QP, qpn);
	if (IS_ERR(qp))
		return owner;
	if (!rdma_is_kernel_res(qp) && qp->task)
		owner = task_cred_xxx(qp->task, euid);
	rdma_restrack_put(qp);
	return owner;
}

/* Under RCU. An id with a claim has an owner, and so a reference. */
static int cm_displace(struct cm_id *id, u32 qpn)
{
	struct cm_step step = {
		.input = CM_DISPLACE,
		.status = IB_WC_GENERAL_ERR,
		.send_flags = CM_SEND_UNASKED,
	};
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&id->lock, flags);
	if (id->index.claimant == CM_USER && id->qp.local_qpn == qpn)
		ret = cm_step(id, &step);
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}

/* Returns 1 if there was a rival, or -ENOMEM. */
static int cm_displace_next(struct cm_device *dev, struct cm_claim *claim, bool may_ask)
{
	kuid_t user;
	struct cm_id *rival = cm_claim_find_user(dev, claim->qpn, &user);

	/* Asked each time, since a user can give a QP up and keep its connection. */
	if (may_ask && (rival || uid_valid(claim->user)))
		claim->owner = cm_qp_owner(dev, claim->qpn);
	if (!cm_claim_is_rightful(claim))
		return 0;
	/* Or a user who keeps naming the QPN could hold its owner up for ever. */
	cm_claim_reserve(dev, claim);
	if (!rival || uid_eq(user, claim->owner))
		return 0;
	claim->contested = true;
	return cm_displace(rival, claim->qpn) ?: 1;
}

/**
 * cm_settle_rivals - find whether a claim is rightful, and if so make way for it
 * @dev: The QP's device.
 * @claim: Gains @owner, @contested and @reservation.
 *
 * Context: May sleep if the claim is a user's; else any.
 * Return: 0 or -ENOMEM.
 */
int cm_settle_rivals(struct cm_device *dev, struct cm_claim *claim)
{
	int ret = uid_valid(claim->user) ? cm_claims_start(dev) : 0;
	/* A caller that may not is a kernel consumer, with a QP of its own. */
	bool may_ask = uid_valid(claim->user) || cm_may_route();

	if (ret)
		return ret;
	do {
		rcu_read_lock();
		ret = cm_displace_next(dev, claim, may_ask);
		rcu_read_unlock();
	} while (ret > 0);
	return ret;
}
