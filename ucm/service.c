// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may use which service IDs, and how many listen masks. */

#include <linux/capability.h>
#include <linux/slab.h>

#include "ucm.h"

/* The RDMA CM's port space RDMA_PS_IPOIB lies outside IB_CMA_SERVICE_ID. */
#define UCM_CMA_IPOIB_SERVICE_ID	cpu_to_be64(0x0000000000020000ULL)
#define UCM_CMA_IPOIB_SERVICE_ID_MASK	cpu_to_be64(0xFFFFFFFFFFFF0000ULL)

/* IPoIB's connected mode listens on this prefix followed by its QPN. */
#define UCM_IPOIB_SERVICE_ID		cpu_to_be64(0x1000000000000000ULL)
#define UCM_IPOIB_SERVICE_ID_MASK	cpu_to_be64(0xFFFFFFFFFF000000ULL)

/* An unprivileged listen compares at least these bits, and so covers up to 256 IDs. */
#define UCM_USER_SERVICE_MASK		cpu_to_be64(0xFFFFFFFFFFFFFF00ULL)

struct ucm_range {
	__be64 service_id;
	__be64 mask;
};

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

static bool ucm_overlaps_ipoib(__be64 service_id, __be64 mask)
{
	return ucm_overlaps(service_id, mask, UCM_IPOIB_SERVICE_ID, UCM_IPOIB_SERVICE_ID_MASK);
}

static int ucm_range_has_guid(struct device *dev, void *data)
{
	__be64 guid = container_of(dev, struct ucm_device, dev)->guid;
	const struct ucm_range *range = data;

	return guid && ucm_overlaps(range->service_id, range->mask, guid, UCM_EXACT_MASK);
}

/* The SRP target listens on the GUID of one adapter, on all of them. */
static bool ucm_overlaps_srp(struct ucm_device *device, __be64 service_id, __be64 mask)
{
	struct ucm_range range = { service_id, mask };

	return class_for_each_device(device->dev.class, NULL, &range, ucm_range_has_guid) > 0;
}

/*
 * An RDMA CM server believes the source address and port in a request's
 * private data, and IPoIB takes raw packets. Service IDs belong to the adapter
 * and not to a namespace, so here and below it takes the capability in the
 * initial one.
 */
int ucm_service_may_request(__be64 service_id)
{
	if ((ucm_overlaps_rdma_cm(service_id, UCM_EXACT_MASK) ||
	     ucm_overlaps_ipoib(service_id, UCM_EXACT_MASK)) && !capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

/* @service_mask is as the user gave it. */
int ucm_service_may_listen(struct ucm_file *file, __be64 service_id, __be64 service_mask)
{
	__be64 mask = service_mask ?: UCM_EXACT_MASK;

	if (ucm_overlaps_reserved(service_id & service_mask, UCM_EXACT_MASK))
		return -EINVAL;
	/* Programs that draw a random service ID draw again on EBUSY. */
	if (ucm_overlaps_reserved(service_id, mask))
		return -EBUSY;
	if ((service_id & mask) == IB_CM_ASSIGN_SERVICE_ID)
		return 0;
	if (file->user && ~mask & UCM_USER_SERVICE_MASK)
		return -EPERM;
	if ((ucm_overlaps_ipoib(service_id, mask) ||
	     ucm_overlaps_srp(file->device, service_id, mask)) && !capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

static struct ucm_mask *ucm_mask_find_or_add(struct ucm_device *device, kuid_t user,
					     __be64 service_mask,
					     const u8 *data_mask)
{
	unsigned int all = 0, own = 0;
	struct ucm_mask *mask;

	lockdep_assert_held(&device->shares_lock);

	list_for_each_entry(mask, &device->masks, node) {
		if (mask->service_mask == service_mask &&
		    !memcmp(mask->data_mask, data_mask, sizeof(mask->data_mask)))
			return mask;
		all++;
		own += uid_eq(mask->user, user);
	}
	if (ucm_limit_hit(device, UCM_MAX_USER_MASKS, own) ||
	    ucm_limit_hit(device, UCM_MAX_SHARED_MASKS, all))
		return ERR_PTR(-EDQUOT);

	mask = kzalloc(sizeof(*mask), GFP_KERNEL_ACCOUNT);
	if (!mask)
		return ERR_PTR(-ENOMEM);
	mask->service_mask = service_mask;
	memcpy(mask->data_mask, data_mask, sizeof(mask->data_mask));
	mask->user = user;
	list_add(&mask->node, &device->masks);
	return mask;
}

/* Returns NULL for a listen that needs no share. */
static struct ucm_mask *ucm_mask_get(struct ucm_file *file,
				     __be64 service_mask, const u8 *data_mask)
{
	struct ucm_device *device = file->device;
	struct ucm_mask *mask;

	if (service_mask == UCM_EXACT_MASK &&
	    !memchr_inv(data_mask, 0, IB_CM_PRIVATE_DATA_COMPARE_SIZE))
		return NULL;
	if (!file->user)
		return NULL;

	mutex_lock(&device->shares_lock);
	mask = ucm_mask_find_or_add(device, file->user->uid, service_mask, data_mask);
	if (!IS_ERR(mask))
		mask->listens++;
	mutex_unlock(&device->shares_lock);
	return mask;
}

static void ucm_mask_put(struct ucm_device *device, struct ucm_mask *mask)
{
	if (!mask)
		return;

	mutex_lock(&device->shares_lock);
	if (!--mask->listens) {
		list_del(&mask->node);
		kfree(mask);
	}
	mutex_unlock(&device->shares_lock);
}

int ucm_service_listen(struct ucm_id *id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_private_data_compare *compare)
{
	struct ucm_device *device = id->file->device;
	struct ucm_mask *share;
	int err;

	err = ucm_service_may_listen(id->file, service_id, service_mask);
	if (err)
		return err;

	service_mask = service_mask ?: UCM_EXACT_MASK;
	service_id &= service_mask;
	if (service_id == IB_CM_ASSIGN_SERVICE_ID)
		service_mask = UCM_EXACT_MASK;

	share = ucm_mask_get(id->file, service_mask, compare->mask);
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
