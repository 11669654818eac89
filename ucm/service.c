// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may use which service IDs, and how many listen masks. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/slab.h>

#include "ucm.h"

/* The RDMA CM's port space RDMA_PS_IPOIB lies outside IB_CMA_SERVICE_ID. */
#define UCM_CMA_IPOIB_SERVICE_ID	cpu_to_be64(0x0000000000020000ULL)
#define UCM_CMA_IPOIB_SERVICE_ID_MASK	cpu_to_be64(0xFFFFFFFFFFFF0000ULL)

/* IPoIB's connected mode listens on this prefix followed by its QPN. */
#define UCM_IPOIB_SERVICE_ID		cpu_to_be64(0x1000000000000000ULL)
#define UCM_IPOIB_SERVICE_ID_MASK	cpu_to_be64(0xFFFFFFFFFF000000ULL)

/* A mask counts against the user who brought it in, while anyone uses it. */
struct ucm_mask {
	struct list_head node;
	__be64 service_mask;
	u8 data_mask[IB_CM_PRIVATE_DATA_COMPARE_SIZE];
	kuid_t user;
	unsigned int listens;
};

static bool ucm_overlaps(__be64 a, __be64 a_mask, __be64 b, __be64 b_mask)
{
	return !((a ^ b) & a_mask & b_mask);
}

static bool ucm_overlaps_rdma_cm(__be64 service_id, __be64 mask)
{
	return ucm_overlaps(service_id, mask, IB_CMA_SERVICE_ID,
			    IB_CMA_SERVICE_ID_MASK) ||
	       ucm_overlaps(service_id, mask, UCM_CMA_IPOIB_SERVICE_ID,
			    UCM_CMA_IPOIB_SERVICE_ID_MASK);
}

static bool ucm_overlaps_reserved(__be64 service_id, __be64 mask)
{
	return ucm_overlaps_rdma_cm(service_id, mask) ||
	       ucm_overlaps(service_id, mask, IB_SDP_SERVICE_ID,
			    IB_SDP_SERVICE_ID_MASK);
}

/*
 * An RDMA CM server believes the source address and port in a request's
 * private data. Service IDs belong to the adapter and not to a namespace,
 * so here and below it takes the capability in the initial one.
 */
int ucm_service_may_request(__be64 service_id)
{
	if (ucm_overlaps_rdma_cm(service_id, UCM_EXACT_MASK) && !capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

/* @service_mask is as the user gave it. */
int ucm_service_may_listen(__be64 service_id, __be64 service_mask)
{
	__be64 mask = service_mask ?: UCM_EXACT_MASK;

	if (ucm_overlaps_reserved(service_id & service_mask, UCM_EXACT_MASK))
		return -EINVAL;
	/* Programs that draw a random service ID draw again on EBUSY. */
	if (ucm_overlaps_reserved(service_id, mask))
		return -EBUSY;
	if (ucm_overlaps(service_id, mask, UCM_IPOIB_SERVICE_ID,
			 UCM_IPOIB_SERVICE_ID_MASK) && !capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

static struct ucm_mask *ucm_mask_find_or_add(struct ucm_device *device,
					     __be64 service_mask,
					     const u8 *data_mask)
{
	unsigned int all = 0, own = 0;
	struct ucm_mask *mask;

	lockdep_assert_held(&device->masks_lock);

	list_for_each_entry(mask, &device->masks, node) {
		if (mask->service_mask == service_mask &&
		    !memcmp(mask->data_mask, data_mask, sizeof(mask->data_mask)))
			return mask;
		all++;
		own += uid_eq(mask->user, current_euid());
	}
	if (ucm_limit_hit(device, UCM_MAX_USER_MASKS, own) ||
	    ucm_limit_hit(device, UCM_MAX_SHARED_MASKS, all))
		return ERR_PTR(-EDQUOT);

	mask = kzalloc(sizeof(*mask), GFP_KERNEL_ACCOUNT);
	if (!mask)
		return ERR_PTR(-ENOMEM);
	mask->service_mask = service_mask;
	memcpy(mask->data_mask, data_mask, sizeof(mask->data_mask));
	mask->user = current_euid();
	list_add(&mask->node, &device->masks);
	return mask;
}

/* Returns NULL for a listen that needs no share. */
static struct ucm_mask *ucm_mask_get(struct ucm_device *device,
				     __be64 service_mask, const u8 *data_mask)
{
	struct ucm_mask *mask;

	if (service_mask == UCM_EXACT_MASK &&
	    !memchr_inv(data_mask, 0, IB_CM_PRIVATE_DATA_COMPARE_SIZE))
		return NULL;
	if (ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN))
		return NULL;

	mutex_lock(&device->masks_lock);
	mask = ucm_mask_find_or_add(device, service_mask, data_mask);
	if (!IS_ERR(mask))
		mask->listens++;
	mutex_unlock(&device->masks_lock);
	return mask;
}

static void ucm_mask_put(struct ucm_device *device, struct ucm_mask *mask)
{
	if (!mask)
		return;

	mutex_lock(&device->masks_lock);
	if (!--mask->listens) {
		list_del(&mask->node);
		kfree(mask);
	}
	mutex_unlock(&device->masks_lock);
}

int ucm_service_listen(struct ucm_id *id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare)
{
	struct ucm_device *device = id->file->device;
	struct ucm_mask *share;
	int err;

	err = ucm_service_may_listen(service_id, service_mask);
	if (err)
		return err;

	service_mask = service_mask ?: UCM_EXACT_MASK;
	service_id &= service_mask;
	if (service_id == IB_CM_ASSIGN_SERVICE_ID)
		service_mask = UCM_EXACT_MASK;

	share = ucm_mask_get(device, service_mask, compare->mask);
	if (IS_ERR(share))
		return PTR_ERR(share);

	err = ib_cm_listen_match(id->cm_id, service_id, service_mask, compare);
	if (err) {
		ucm_mask_put(device, share);
		return err;
	}
	id->service_mask = service_mask;
	id->mask_share = share;
	return 0;
}

void ucm_service_release(struct ucm_id *id)
{
	ucm_mask_put(id->file->device, id->mask_share);
	id->mask_share = NULL;
}
