/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which ids have named which of our QPNs, and for whom. */
#ifndef CM_CLAIM_H
#define CM_CLAIM_H

#include <linux/uidgid.h>

#include "id.h"

/* Sorted by these, in this order */
struct cm_claim_key {
	const struct cm_device *dev;
	u32 qpn;
	enum cm_claimant claimant;
	struct cm_id *id;
};

struct cm_claim_entry {
	struct rb_node node;
	struct cm_claim_key key;
	kuid_t user;
};

/**
 * struct cm_claim - the QPN that a REQ or REP is to name
 * @qpn: The QPN.
 * @user: Who names it; INVALID_UID for a consumer that the CM trusts.
 * @owner: The user who has that QP; INVALID_UID if none has, or nobody has looked.
 * @contested: Others' connections have been ended to make way for it.
 * @refused: The last step has met a rival's claim.
 * @reservation: Keeps new rivals out until the step. It is in use if it has a device.
 */
struct cm_claim {
	u32 qpn;
	kuid_t user;
	kuid_t owner;
	bool contested;
	bool refused;
	struct cm_claim_entry reservation;
};

/* Does it go ahead of those who have made the QPN up? */
static inline bool cm_claim_is_rightful(const struct cm_claim *claim)
{
	return !uid_valid(claim->user) || uid_eq(claim->user, claim->owner);
}

void cm_claim_reserve(const struct cm_device *dev, struct cm_claim *claim);
void cm_claim_unreserve(struct cm_claim *claim);
int cm_claim_add(struct cm_id *id, struct cm_claim *claim);
void cm_claim_remove(struct cm_id *id, u32 qpn);
struct cm_id *cm_claim_find_user(const struct cm_device *dev, u32 qpn, kuid_t *user);

#endif /* CM_CLAIM_H */
