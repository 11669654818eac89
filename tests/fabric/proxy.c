// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The physical function of an mlx4 passes on its virtual functions' CM messages,
 * and gives each communication ID a number of its own, counting from 0.
 */

#include <linux/unaligned.h>
#include <rdma/ib_cm.h>

#include "fabric_priv.h"

#define FORGET_AFTER	(30 * HZ)

/* Where the fields are. A SIDR_REP has the requester's id in the first place. */
#define SENDER_ID	IB_MGMT_MAD_HDR
#define RECEIVER_ID	(IB_MGMT_MAD_HDR + 4)
#define REJ_REASON	(IB_MGMT_MAD_HDR + 10)

struct alias {
	struct list_head node;
	u32 inside, outside;
	bool closing;
	unsigned long closed_at;
};

static struct alias *find_alias(struct fabric_adapter *adapter, u32 id, bool outside)
{
	struct alias *alias;

	list_for_each_entry(alias, &adapter->aliases, node)
		if (id == (outside ? alias->outside : alias->inside) &&
		    !(alias->closing && time_is_before_jiffies(alias->closed_at + FORGET_AFTER)))
			return alias;
	return NULL;
}

static struct alias *add_alias(struct fabric_adapter *adapter, u32 id)
{
	/* Failures injected into the allocator are meant for the CM. */
	struct alias *alias = kzalloc(sizeof(*alias), GFP_KERNEL | __GFP_NOFAIL);

	alias->inside = id;
	alias->outside = adapter->next_alias++;
	list_add(&alias->node, &adapter->aliases);
	return alias;
}

static void close_alias(struct alias *alias)
{
	alias->closing = true;
	alias->closed_at = jiffies;
}

static bool is_timeout_rej(const struct fabric_packet *packet)
{
	return packet->hdr.attr_id == CM_REJ_ATTR_ID &&
	       get_unaligned_be16(packet->bytes + REJ_REASON) == IB_CM_REJ_TIMEOUT;
}

/* Each of these two returns false for a packet that the proxy drops. */

bool fabric_proxy_out(struct fabric_adapter *adapter, struct fabric_packet *packet)
{
	u32 id = get_unaligned_be32(packet->bytes + SENDER_ID);
	struct alias *alias = find_alias(adapter, id, false);
	__be16 type = packet->hdr.attr_id;

	if (packet->hdr.mgmt_class != IB_MGMT_CLASS_CM)
		return true;
	if (type == CM_REQ_ATTR_ID || type == CM_REP_ATTR_ID || type == CM_MRA_ATTR_ID ||
	    type == CM_SIDR_REQ_ATTR_ID || is_timeout_rej(packet))
		alias = alias ?: add_alias(adapter, id);
	else if (type == CM_REJ_ATTR_ID || type == CM_SIDR_REP_ATTR_ID)
		return true;
	if (!alias)
		return false;

	put_unaligned_be32(alias->outside, packet->bytes + SENDER_ID);
	if (type == CM_DREQ_ATTR_ID)
		close_alias(alias);
	return true;
}

bool fabric_proxy_in(struct fabric_adapter *adapter, struct fabric_packet *packet)
{
	__be16 type = packet->hdr.attr_id;
	u8 *id = packet->bytes + (type == CM_SIDR_REP_ATTR_ID ? SENDER_ID : RECEIVER_ID);
	struct alias *alias = find_alias(adapter, get_unaligned_be32(id), true);

	if (packet->hdr.mgmt_class != IB_MGMT_CLASS_CM || type == CM_REQ_ATTR_ID ||
	    type == CM_SIDR_REQ_ATTR_ID)
		return true;
	if (!alias)
		return is_timeout_rej(packet);

	put_unaligned_be32(alias->inside, id);
	if (type == CM_DREQ_ATTR_ID || type == CM_REJ_ATTR_ID)
		close_alias(alias);
	return true;
}

void fabric_proxy_forget(struct fabric_adapter *adapter)
{
	struct alias *alias, *next;

	list_for_each_entry_safe(alias, next, &adapter->aliases, node)
		kfree(alias);
}
