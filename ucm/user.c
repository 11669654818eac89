// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who has opened a file, and what all the files of one user hold together. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <net/net_namespace.h>

#include "ucm.h"

/* Whoever makes a user namespace answers for all the users in it. */
static kuid_t ucm_answerable_uid(void)
{
	kuid_t uid = current_euid();
	struct user_namespace *ns;

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct ucm_user *ucm_user_find_or_add(struct ucm_device *device, kuid_t uid)
{
	struct ucm_user *user;

	lockdep_assert_held(&device->shares_lock);

	list_for_each_entry(user, &device->users, node)
		if (uid_eq(user->uid, uid))
			return user;
	user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	if (user) {
		user->uid = uid;
		list_add(&user->node, &device->users);
	}
	return user;
}

/* Returns a file with one reference that knows its opener and nothing else, or NULL. */
struct ucm_file *ucm_file_alloc(struct ucm_device *device)
{
	struct ucm_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return NULL;
	if (!ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN)) {
		mutex_lock(&device->shares_lock);
		file->user = ucm_user_find_or_add(device, ucm_answerable_uid());
		if (file->user)
			file->user->files++;
		mutex_unlock(&device->shares_lock);
		if (!file->user) {
			kfree(file);
			return NULL;
		}
	}
	refcount_set(&file->refs, 1);
	file->device = device;
	file->net = get_net(current->nsproxy->net_ns);
	file->memcg = get_mem_cgroup_from_mm(current->mm);
	return file;
}

void ucm_file_put(struct ucm_file *file)
{
	struct ucm_user *user = file->user;

	if (!refcount_dec_and_test(&file->refs))
		return;
	if (user) {
		mutex_lock(&file->device->shares_lock);
		if (!--user->files) {
			list_del(&user->node);
			kfree(user);
		}
		mutex_unlock(&file->device->shares_lock);
	}
	mem_cgroup_put(file->memcg);
	put_net(file->net);
	kfree_rcu(file, rcu);
}

/* For the CM, which trusts INVALID_UID. Only the opener's credentials can write. */
kuid_t ucm_file_claimant(const struct ucm_file *file)
{
	return file->user ? current_euid() : INVALID_UID;
}

/*
 * A peer limits the unfinished requests of our whole host, as we do those of each peer.
 * So no user may have that many. Callers that race may each take the last place.
 * Half as many again may be received, so that no one sender can take all of those.
 */
bool ucm_requests_are_full(const struct ucm_file *file, enum ucm_request_side side)
{
	unsigned int used;

	if (!file->user)
		return false;
	used = atomic_read(&file->user->requests[side]);
	return ucm_limit_hit(file->device, UCM_MAX_USER_REQUESTS,
			     side == UCM_REQUEST_RECEIVED ? used * 2 / 3 : used);
}

static enum ucm_request_side ucm_request_side(enum ib_cm_state state)
{
	switch (state) {
	case IB_CM_REQ_SENT:
	case IB_CM_MRA_REQ_RCVD:
	case IB_CM_REP_RCVD:
	case IB_CM_MRA_REP_SENT:
	case IB_CM_SIDR_REQ_SENT:
		return UCM_REQUEST_SENT;
	case IB_CM_REQ_RCVD:
	case IB_CM_MRA_REQ_SENT:
	case IB_CM_REP_SENT:
	case IB_CM_MRA_REP_RCVD:
	case IB_CM_SIDR_REQ_RCVD:
		return UCM_REQUEST_RECEIVED;
	default:
		return UCM_NO_REQUEST;
	}
}

/* Counts the id as its @state says. Under its queue_lock, unless nothing can reach it. */
void ucm_requests_recount(struct ucm_id *id, enum ib_cm_state state)
{
	enum ucm_request_side side = ucm_request_side(state);
	struct ucm_user *user = id->origin->user;

	if (!user || side == id->side)
		return;
	if (id->side != UCM_NO_REQUEST)
		atomic_dec(&user->requests[id->side]);
	if (side != UCM_NO_REQUEST)
		atomic_inc(&user->requests[side]);
	id->side = side;
}
