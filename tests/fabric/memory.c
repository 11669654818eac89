// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions, and copying between buffers. A DMA address is a kernel address. */

#include "data.h"

#define KEY_BITS 8
#define REMOTE_ACCESS (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

/* All after @pages is what the latest IB_WR_REG_MR has set, under fabric_mutex. */
struct fabric_region {
	struct ib_mr mr;
	u32 room;
	u32 count;
	u64 *pages;
	bool valid;
	int access;
	u32 key;
	u64 start;
	u64 length;
};

#define to_region(ptr) container_of(ptr, struct fabric_region, mr)

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 room)
{
	struct fabric_region *region;
	u32 index;
	int ret;

	fabric_might_sleep();
	if (type != IB_MR_TYPE_MEM_REG || room > FABRIC_MR_PAGES)
		return ERR_PTR(-EINVAL);
	region = kzalloc(sizeof(*region) + room * sizeof(*region->pages), GFP_KERNEL);
	if (!region)
		return ERR_PTR(-ENOMEM);
	region->room = room;
	region->pages = (u64 *)(region + 1);
	ret = xa_alloc(&to_adapter(pd->device)->regions, &index, region,
		       XA_LIMIT((FABRIC_DMA_LKEY >> KEY_BITS) + 1, U32_MAX >> KEY_BITS),
		       GFP_KERNEL);
	if (ret) {
		kfree(region);
		return ERR_PTR(ret);
	}
	region->mr.lkey = index << KEY_BITS;
	region->mr.rkey = index << KEY_BITS;
	return &region->mr;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	fabric_might_sleep();
	scoped_guard(mutex, &fabric_mutex)
		xa_erase(&to_adapter(mr->device)->regions, mr->rkey >> KEY_BITS);
	kfree(to_region(mr));
	return 0;
}

static int add_page(struct ib_mr *mr, u64 address)
{
	struct fabric_region *region = to_region(mr);

	if (region->count == region->room)
		return -ENOMEM;
	region->pages[region->count++] = address;
	return 0;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *offset)
{
	if (mr->page_size != PAGE_SIZE)
		return -EINVAL;
	to_region(mr)->count = 0;
	return ib_sg_to_pages(mr, list, count, offset, add_page);
}

/* ib_core offers its clients no device that lacks the next two. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops fabric_memory_ops = {
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.map_mr_sg = map_mr_sg,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
};

/* The region in the QP's protection domain with that index, valid or not; or NULL */
static struct fabric_region *find_region(struct ib_qp *qp, u32 key)
{
	struct fabric_region *region = xa_load(&to_adapter(qp->device)->regions, key >> KEY_BITS);

	lockdep_assert_held(&fabric_mutex);
	return region && region->mr.pd == qp->pd ? region : NULL;
}

enum ib_wc_status fabric_register(struct ib_qp *qp, const struct fabric_request *request)
{
	struct fabric_region *region = find_region(qp, request->key);

	if (!region || &region->mr != request->reg.mr)
		return IB_WC_MW_BIND_ERR;
	region->valid = true;
	region->access = request->reg.access;
	region->key = request->key;
	region->start = region->mr.iova;
	region->length = region->mr.length;
	return IB_WC_SUCCESS;
}

bool fabric_invalidate(struct ib_qp *qp, u32 key)
{
	struct fabric_region *region = find_region(qp, key);

	/* Consumers also invalidate a region that they have not yet registered. */
	if (!region || (region->valid && region->key != key))
		return false;
	region->valid = false;
	return true;
}

u64 fabric_buffer_length(const struct fabric_buffer *buffer)
{
	u64 length = 0;

	for (int i = 0; i < buffer->count; i++)
		length += buffer->sge[i].length;
	return length;
}

/* @access is 0 for a local read. */
bool fabric_may_access(struct ib_qp *qp, const struct fabric_buffer *buffer, int access)
{
	for (const struct ib_sge *sge = buffer->sge; sge < buffer->sge + buffer->count; sge++) {
		struct fabric_region *region;

		if (!sge->length || (sge->lkey == FABRIC_DMA_LKEY && !(access & REMOTE_ACCESS)))
			continue;
		region = find_region(qp, sge->lkey);
		if (!region || !region->valid || region->key != sge->lkey ||
		    access & ~region->access || sge->length > region->length ||
		    sge->addr - region->start > region->length - sge->length)
			return false;
	}
	return true;
}

/* The byte at that offset of the buffer. @run is cut to what lies together from there on. */
static void *locate(struct ib_qp *qp, const struct fabric_buffer *buffer, u32 offset, u32 *run)
{
	const struct ib_sge *sge = buffer->sge;
	struct fabric_region *region;
	u64 place;

	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	*run = min(*run, sge->length - offset);
	if (sge->lkey == FABRIC_DMA_LKEY)
		return ib_virt_dma_to_ptr(sge->addr + offset);

	region = find_region(qp, sge->lkey);
	place = sge->addr + offset - region->start + offset_in_page(region->start);
	*run = min_t(u32, *run, PAGE_SIZE - offset_in_page(place));
	return ib_virt_dma_to_ptr(region->pages[place >> PAGE_SHIFT] + offset_in_page(place));
}

/* Copies all of @from, to that @offset. The caller has checked the keys, and the room. */
void fabric_copy(struct ib_qp *to_qp, const struct fabric_buffer *to, u32 offset,
		 struct ib_qp *from_qp, const struct fabric_buffer *from)
{
	u32 length = fabric_buffer_length(from), run;

	for (u32 done = 0; done < length; done += run) {
		const void *source;
		void *target;

		run = length - done;
		source = locate(from_qp, from, done, &run);
		target = locate(to_qp, to, offset + done, &run);
		memmove(target, source, run);
	}
}
