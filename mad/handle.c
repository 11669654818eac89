// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making a handle costs some adapters a firmware command, so a burst of messages
 * to one peer shares one. But a handle holds its GID entry, and adapters have
 * only so many. So it is shared only briefly, only while an id holds that entry
 * anyway, and only in one of the port's few slots.
 */
#include <linux/hash.h>
#include <linux/sched/mm.h>

#include "av.h"
#include "handle.h"
#include "base/work.h"

/* The parts of max_ah that are for the slots, and up to which early copies go */
#define CM_SLOT_FRACTION	16
#define CM_EARLY_FRACTION	4

static atomic_t cm_handle_epoch;

/*
 * A port or a neighbour has changed. irdma's handles name an entry of its own ARP
 * table, which goes with the neighbour even if the same MAC comes back.
 */
void cm_handles_outdate(void)
{
	atomic_inc(&cm_handle_epoch);
}

u32 cm_handles_epoch(void)
{
	return atomic_read_acquire(&cm_handle_epoch);
}

static unsigned int cm_max_handles(const struct cm_port *port)
{
	/* Drivers with no limit of their own may leave it at 0. */
	return port->dev->ib->attrs.max_ah ?: INT_MAX;
}

static struct cm_handle __rcu **cm_handle_slot(const struct cm_peer *peer)
{
	unsigned int slots = clamp(cm_max_handles(peer->port) / CM_SLOT_FRACTION, 1U,
				   CM_HANDLE_SLOTS);

	return &peer->port->shared_handles[reciprocal_scale(hash_ptr(peer, 32), slots)];
}

/* Context: cm_may_route(), unless the caller holds another reference. */
void cm_handle_put(struct cm_handle *handle)
{
	struct cm_port *port;

	if (IS_ERR_OR_NULL(handle) || !refcount_dec_and_test(&handle->refs))
		return;
	port = handle->port;
	rdma_destroy_ah(handle->ah, 0);
	dst_release(handle->basis.route.dst);
	kfree_rcu(handle, rcu);
	if (atomic_dec_and_test(&port->handles))
		wake_up_var(&port->handles);
}

static void cm_slot_replace(struct cm_handle __rcu **slot, struct cm_handle *handle)
{
	cm_handle_put(unrcu_pointer(xchg(slot, RCU_INITIALIZER(handle))));
}

/* Stops sharing the peer's handle if no id owns a path to it any more. */
void cm_handle_unshare(struct cm_peer *peer)
{
	struct cm_handle __rcu **slot = cm_handle_slot(peer);
	struct cm_handle *handle;
	bool is_peers;

	if (atomic_read(&peer->owners) || !cm_may_route())
		return;
	rcu_read_lock();
	handle = rcu_dereference(*slot);
	is_peers = handle && handle->peer == peer;
	rcu_read_unlock();
	if (is_peers)
		cm_slot_replace(slot, NULL);
}

/* Returns false if none was shared. */
static bool cm_handles_unshare_all(struct cm_port *port)
{
	unsigned int slot;
	bool any = false;

	for (slot = 0; slot < CM_HANDLE_SLOTS; slot++) {
		if (rcu_access_pointer(port->shared_handles[slot])) {
			cm_slot_replace(&port->shared_handles[slot], NULL);
			any = true;
		}
	}
	return any;
}

static void cm_handle_share(struct cm_peer *peer, struct cm_handle *handle)
{
	cm_handle_get(handle);
	cm_slot_replace(cm_handle_slot(peer), handle);
	queue_delayed_work(cm_service_queue, &peer->port->handle_sweeper,
			   msecs_to_jiffies(CM_HANDLE_SHARE_MS));
	/* The last owner may have looked at the slot before we filled it. */
	cm_handle_unshare(peer);
}

static bool cm_handle_same_class(const struct rdma_ah_attr *a, const struct rdma_ah_attr *b)
{
	return a->sl == b->sl && a->static_rate == b->static_rate &&
	       a->grh.hop_limit == b->grh.hop_limit &&
	       a->grh.traffic_class == b->grh.traffic_class;
}

static bool cm_handle_fits(const struct cm_handle *handle,
			   const struct rdma_ah_attr *want, bool own_label)
{
	const struct rdma_ah_attr *have = &handle->attr;

	if (handle->basis.epoch != cm_handles_epoch() || !cm_handle_same_class(have, want) ||
	    have->grh.sgid_attr != want->grh.sgid_attr ||
	    !cm_gid_equal(&have->grh.dgid, &want->grh.dgid) ||
	    (own_label && have->grh.flow_label != want->grh.flow_label))
		return false;
	if (handle->port->roce)
		return ether_addr_equal_unaligned(have->roce.dmac, want->roce.dmac);
	return rdma_ah_get_dlid(have) == rdma_ah_get_dlid(want) &&
	       rdma_ah_get_path_bits(have) == rdma_ah_get_path_bits(want) &&
	       rdma_ah_get_make_grd(have) == rdma_ah_get_make_grd(want);
}

/*
 * The peer's shared handle, if a lookup from @attr's GID entry would find its next hop
 * again. That entry need not be held. Context: Under RCU.
 */
static struct cm_handle *cm_handle_routed(struct cm_peer *peer, const struct rdma_ah_attr *attr)
{
	struct cm_handle *handle = rcu_dereference(*cm_handle_slot(peer));

	/* A deleted address, like any change to a port, starts a new epoch. */
	if (handle && handle->peer == peer && handle->basis.epoch == cm_handles_epoch() &&
	    handle->attr.grh.sgid_attr == attr->grh.sgid_attr &&
	    cm_gid_equal(&handle->attr.grh.dgid, &peer->address.gid) &&
	    cm_route_holds(&handle->basis.route))
		return handle;
	return NULL;
}

/* Gives @attr its next hop with no lookup, if it can. Context: Under RCU. */
bool cm_handle_give_hop(struct cm_peer *peer, struct rdma_ah_attr *attr)
{
	struct cm_handle *handle = cm_handle_routed(peer, attr);

	if (handle)
		cm_ah_set_hop(attr, handle->attr.roce.dmac, handle->basis.route.hop_limit);
	return handle;
}

/* Returns the handle for a first message, held, if that needs no lookup; or NULL. */
struct cm_handle *cm_handle_find_routed(struct cm_peer *peer, const struct rdma_ah_attr *attr)
{
	struct cm_handle *handle;

	rcu_read_lock();
	handle = cm_handle_routed(peer, attr);
	if (handle && !(cm_ah_has_mac(attr) && cm_handle_same_class(&handle->attr, attr) &&
			refcount_inc_not_zero(&handle->refs)))
		handle = NULL;
	rcu_read_unlock();
	return handle;
}

static struct cm_handle *cm_handle_create(struct cm_peer *peer, struct rdma_ah_attr *attr,
					  bool may_sleep, struct cm_handle_basis *basis)
{
	struct cm_handle *handle = kmalloc(sizeof(*handle), may_sleep ? GFP_NOIO :
					   GFP_ATOMIC | __GFP_NOWARN);
	struct cm_port *port = peer->port;
	unsigned int noio;
	struct ib_ah *ah;

	if (!handle)
		return ERR_PTR(-ENOMEM);
	noio = memalloc_noio_save();
	ah = rdma_create_ah(port->agent->qp->pd, attr,
			    may_sleep ? RDMA_CREATE_AH_SLEEPABLE : 0);
	memalloc_noio_restore(noio);
	if (IS_ERR(ah)) {
		kfree(handle);
		return ERR_CAST(ah);
	}
	handle->ah = ah;
	handle->port = port;
	handle->peer = peer;
	handle->attr = *attr;
	handle->basis = *basis;
	basis->route.dst = NULL;
	refcount_set(&handle->refs, 1);
	atomic_inc(&port->handles);
	return handle;
}

/**
 * cm_handle_find_or_create - find or make the handle for a message
 * @peer: Held by the caller.
 * @attr: The message's whole address.
 * @flags: The message's CM_SEND_ flags.
 * @basis: What @attr rests on. A new handle takes its route.
 *
 * rdma_cm gives each RoCE connection its own flow label, so a handle can be
 * shared only by overlooking it. But the label picks the link, and that link may
 * be what lost the message: a resend uses the connection's own.
 *
 * Context: cm_may_route().
 * Return: The handle, held; or an error.
 */
struct cm_handle *cm_handle_find_or_create(struct cm_peer *peer, struct rdma_ah_attr *attr,
					   unsigned int flags, struct cm_handle_basis *basis)
{
	struct cm_port *port = peer->port;
	bool apart = port->roce && flags & (CM_SEND_AGAIN | CM_SEND_OWN_LABEL);
	struct cm_handle *handle;

	rcu_read_lock();
	handle = rcu_dereference(*cm_handle_slot(peer));
	if (handle && !(handle->peer == peer &&
			cm_handle_fits(handle, attr, apart || !port->roce) &&
			refcount_inc_not_zero(&handle->refs)))
		handle = NULL;
	rcu_read_unlock();
	if (handle)
		return handle;

	if (flags & CM_SEND_EARLY &&
	    atomic_read(&port->handles) > cm_max_handles(port) / CM_EARLY_FRACTION)
		return ERR_PTR(-ENOSPC);
	handle = cm_handle_create(peer, attr, flags & CM_SEND_MAY_SLEEP, basis);
	if (IS_ERR(handle))
		/* Those that we share may be the adapter's last. */
		return cm_handles_unshare_all(port) ?
		       cm_handle_create(peer, attr, flags & CM_SEND_MAY_SLEEP, basis) : handle;
	if (!apart && atomic_read(&peer->owners) && attr->grh.sgid_attr == READ_ONCE(peer->entry))
		cm_handle_share(peer, handle);
	return handle;
}

static void cm_handles_sweep(struct work_struct *work)
{
	cm_handles_unshare_all(container_of(work, struct cm_port, handle_sweeper.work));
}

void cm_handles_start(struct cm_port *port)
{
	INIT_DELAYED_WORK(&port->handle_sweeper, cm_handles_sweep);
}

/* The handles use ib_mad's PD, which goes when our removal returns. */
void cm_handles_stop(struct cm_port *port)
{
	cancel_delayed_work_sync(&port->handle_sweeper);
	cm_handles_unshare_all(port);
	wait_var_event(&port->handles, !atomic_read(&port->handles));
}
