// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Handles are made and destroyed only on workers. The atomic forms of those
 * verbs busy-wait for firmware on some adapters, and on rxe they take a lock
 * that is not safe from timers.
 */
#include "cm_handle.h"
#include "cm_work.h"

/*
 * rdma_cm gives each RoCE connection its own flow label, so a handle can be
 * shared only by overlooking it. But the label picks the link, and that link may
 * be what lost the message: a resend uses the connection's own.
 */
static bool cm_handle_fits(const struct cm_handle *handle,
			   const struct rdma_ah_attr *want, bool resend)
{
	const struct rdma_ah_attr *have = &handle->attr;

	if (handle->epoch != cm_link_epoch() || have->sl != want->sl ||
	    have->static_rate != want->static_rate ||
	    have->grh.sgid_attr != want->grh.sgid_attr ||
	    have->grh.hop_limit != want->grh.hop_limit ||
	    have->grh.traffic_class != want->grh.traffic_class)
		return false;
	if (handle->port->roce)
		return ether_addr_equal_unaligned(have->roce.dmac, want->roce.dmac) &&
		       (!resend || have->grh.flow_label == want->grh.flow_label);
	return rdma_ah_get_dlid(have) == rdma_ah_get_dlid(want) &&
	       rdma_ah_get_path_bits(have) == rdma_ah_get_path_bits(want) &&
	       rdma_ah_get_make_grd(have) == rdma_ah_get_make_grd(want) &&
	       have->grh.flow_label == want->grh.flow_label;
}

/* Returns a held handle from the cache, or NULL. */
struct cm_handle *cm_handle_find(struct cm_peer *peer,
				 const struct rdma_ah_attr *attr, bool resend)
{
	struct cm_handle *handle = NULL;
	unsigned int slot;

	rcu_read_lock();
	for (slot = 0; slot < CM_PEER_HANDLES && !handle; slot++) {
		handle = rcu_dereference(peer->handles[slot]);
		if (handle && !(cm_handle_fits(handle, attr, resend) &&
				refcount_inc_not_zero(&handle->refs)))
			handle = NULL;
	}
	rcu_read_unlock();
	return handle;
}

static void cm_handle_cache(struct cm_peer *peer, unsigned int slot,
			    struct cm_handle *handle)
{
	struct cm_handle *old;

	old = unrcu_pointer(xchg(&peer->handles[slot], RCU_INITIALIZER(handle)));
	if (old)
		cm_handle_put(old);
}

static struct cm_handle *cm_handle_create(struct cm_port *port,
					  struct rdma_ah_attr *attr)
{
	struct cm_handle *handle = kmalloc(sizeof(*handle), GFP_KERNEL);

	if (!handle)
		return NULL;
	handle->epoch = cm_link_epoch();
	handle->ah = rdma_create_ah(port->agent->qp->pd, attr,
				    RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(handle->ah)) {
		kfree(handle);
		return NULL;
	}
	handle->port = port;
	handle->attr = *attr;
	refcount_set(&handle->refs, 1);
	atomic_inc(&port->handles);
	return handle;
}

/* Finds or makes a handle, for the peer's worker. Returns NULL if it cannot. */
struct cm_handle *cm_handle_get(struct cm_peer *peer, struct rdma_ah_attr *attr,
				bool resend)
{
	bool scarce = atomic_read(&peer->port->handles) >= CM_PORT_HANDLES;
	struct cm_handle *handle = cm_handle_find(peer, attr, resend && !scarce);

	if (handle)
		return handle;
	handle = cm_handle_create(peer->port, attr);
	if (handle && !scarce && !(resend && peer->port->roce)) {
		refcount_inc(&handle->refs);
		cm_handle_cache(peer, peer->next_handle++ % CM_PEER_HANDLES, handle);
	}
	return handle;
}

void cm_handle_put(struct cm_handle *handle)
{
	struct cm_port *port = handle->port;

	if (refcount_dec_and_test(&handle->refs) &&
	    llist_add(&handle->dead, &port->dead_handles))
		queue_work(cm_service_queue, &port->reaper);
}

void cm_handles_forget(struct cm_peer *peer)
{
	unsigned int slot;

	for (slot = 0; slot < CM_PEER_HANDLES; slot++)
		cm_handle_cache(peer, slot, NULL);
}

static void cm_handles_reap(struct work_struct *work)
{
	struct cm_port *port = container_of(work, struct cm_port, reaper);
	struct llist_node *dead = llist_del_all(&port->dead_handles);
	struct cm_handle *handle, *next;

	llist_for_each_entry_safe(handle, next, dead, dead) {
		rdma_destroy_ah(handle->ah, RDMA_DESTROY_AH_SLEEPABLE);
		atomic_dec(&port->handles);
		kfree_rcu(handle, rcu);
		cond_resched();
	}
}

void cm_handles_start(struct cm_port *port)
{
	INIT_WORK(&port->reaper, cm_handles_reap);
}

/* The handles use ib_mad's PD, which goes when our removal returns. */
void cm_handles_stop(struct cm_port *port)
{
	flush_work(&port->reaper);
}
