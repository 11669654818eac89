// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Service IDs, masks and data comparisons, and who may use them. */

#include "raw.h"

#define RDMA_CM_ID	htobe64(0x0000000001061234)
#define PS_IPOIB_ID	htobe64(0x0000000000021234)
#define SDP_ID		htobe64(0x0000000000011234)
#define IPOIB_ID	htobe64(0x1000000000000048)

static struct id new_id(void)
{
	return create_id(open_ucm(), 0);
}

TEST(a_masked_listen_takes_its_range)
{
	__be64 base = fresh_service_id(), mask = htobe64(~0xfULL);
	struct id listener = new_id(), other = new_id(), client = new_id();
	struct ib_ucm_attr_id_resp attr = attr_id(listener);

	expect_eq(attr.service_id | attr.service_mask | attr.remote_id, 0);
	expect_true(attr.local_id);
	must(listen_on(listener, base | htobe64(5), mask));
	expect_eq(attr_id(listener).service_id, base);
	expect_eq(attr_id(listener).service_mask, mask);

	expect_eq(listen_on(other, base | htobe64(15), 0), EBUSY);
	expect_eq(attr_id(other).service_mask, 0);
	must(listen_on(other, base | htobe64(16), 0));
	expect_eq(attr_id(other).service_mask, ALL_ONES);

	must(send_req(client, base | htobe64(17)));
	expect_rej(client, IB_CM_REJ_INVALID_SERVICE_ID);
	must(send_sidr_req(client, base | htobe64(17)));
	expect_sidr_status(client, IB_SIDR_UNSUPPORTED);
	must(send_req(client, base | htobe64(9)));
	attr = attr_id(expect_request(listener.fd, IB_CM_REQ_RECEIVED));
	expect_eq(attr.service_id, base | htobe64(9));
}

TEST(a_service_id_can_be_assigned)
{
	struct id first = new_id(), second = new_id();

	expect_eq(listen_on(first, htobe64(0x0200000000000001), 0), EINVAL);
	must(listen_on(first, IB_CM_ASSIGN_SERVICE_ID, 0));
	must(listen_on(second, htobe64(0x0200000000000001), IB_CM_ASSIGN_SERVICE_ID_MASK));
	expect_eq(be64toh(attr_id(second).service_id) >> 56, 2);
	expect_eq(attr_id(second).service_mask, ALL_ONES);
	expect_true(attr_id(first).service_id != attr_id(second).service_id);

	must(send_req(new_id(), attr_id(second).service_id));
	expect_event(second.fd, IB_CM_REQ_RECEIVED);
}

TEST(private_data_tells_listeners_apart)
{
	struct id wanted = new_id(), other = new_id(), client = new_id();
	struct ib_ucm_listen_match flagged = { .id = other.handle, .flags = 1 };
	__be64 service_id = fresh_service_id();

	flagged.service_id = fresh_service_id();
	expect_eq(COMMAND(other.fd, LISTEN_MATCH, flagged), EINVAL);

	must(listen_for_byte(other, service_id, 63, pattern[63] ^ 1, 0xff));
	must(send_req(client, service_id));
	expect_rej(client, IB_CM_REJ_INVALID_SERVICE_ID);

	expect_eq(listen_on(wanted, service_id, 0), EBUSY);
	expect_eq(listen_for_byte(wanted, service_id, 0, pattern[0], 0xff), EBUSY);
	must(listen_for_byte(wanted, service_id, 63, pattern[63] | 0xf0, 0x0f));
	must(send_req(client, service_id));
	expect_event(wanted.fd, IB_CM_REQ_RECEIVED);
	must(send_sidr_req(new_id(), service_id));
	expect_event(wanted.fd, IB_CM_SIDR_REQ_RECEIVED);
	expect_true(!has_event(other.fd));
}

TEST(reserved_service_ids_cannot_be_listened_on)
{
	struct id id = new_id();
	struct ib_ucm_req peer = req_for(id, RDMA_CM_ID);

	expect_eq(listen_on(id, RDMA_CM_ID, ALL_ONES), EINVAL);
	expect_eq(listen_on(id, SDP_ID, ALL_ONES), EINVAL);
	expect_eq(listen_on(id, RDMA_CM_ID, 0), EBUSY);
	expect_eq(listen_on(id, SDP_ID, 0), EBUSY);
	expect_eq(listen_on(id, PS_IPOIB_ID, 0), EBUSY);
	expect_eq(listen_on(id, htobe64(0x1234), htobe64(0xffff)), EBUSY);
	expect_eq(listen_for_byte(id, RDMA_CM_ID, 0, 1, 0xff), EBUSY);
	peer.peer_to_peer = 1;
	expect_eq(COMMAND(id.fd, SEND_REQ, peer), EINVAL);

	must(listen_on(id, htobe64(0x0000000002000000), 0));
	must(listen_on(new_id(), htobe64(0x0000000000ffffff), 0));
}

TEST(some_service_ids_need_cap_net_raw)
{
	struct id id = new_id();

	must(send_req(id, RDMA_CM_ID));
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
	must(listen_on(id, IPOIB_ID, 0));
	destroy_id(id);

	become(1000);
	id = new_id();
	expect_eq(send_req(id, RDMA_CM_ID), EPERM);
	expect_eq(send_sidr_req(id, RDMA_CM_ID), EPERM);
	expect_eq(send_sidr_req(id, PS_IPOIB_ID), EPERM);
	expect_eq(listen_on(id, IPOIB_ID, 0), EPERM);
	expect_eq(listen_on(id, IPOIB_ID, htobe64(0x1000000000000000)), EPERM);
	established();
}

/* Each bit of the first bytes makes a mask of its own. */
static int listen_with_mask(struct id id, int bit)
{
	return listen_for_byte(id, fresh_service_id(), bit / 8, 0, 1 << bit % 8);
}

TEST(users_get_a_share_of_the_masks)
{
	struct id id, last;
	int bit = 0;

	become(1000);
	while (bit < 8) {
		last = new_id();
		must(listen_with_mask(last, bit++));
	}
	id = new_id();
	expect_eq(listen_with_mask(id, 8), EDQUOT);
	must(listen_with_mask(new_id(), 0));
	must(listen_on(new_id(), fresh_service_id(), 0));
	destroy_id(last);
	/* A refused listen takes no share. */
	expect_eq(listen_for_byte(id, htobe64(0x0200000000000001), 63, 0, 1), EINVAL);
	must(listen_with_mask(id, 7));

	for (; bit < 48; bit++) {
		become(1000 + bit / 8);
		must(listen_with_mask(new_id(), bit));
	}
	become(2000);
	expect_eq(listen_with_mask(new_id(), bit), EDQUOT);
	expect_eq(limit_hits("max_user_masks"), 1);
	expect_eq(limit_hits("max_shared_masks"), 1);

	become(0);
	set_parameter("max_user_masks", "9");
	set_parameter("max_shared_masks", "49");
	become(1000);
	must(listen_with_mask(new_id(), bit++));

	become(0);
	while (bit < 64)
		must(listen_with_mask(new_id(), bit++));
	expect_eq(listen_with_mask(new_id(), bit), ENOSPC);
	must(listen_on(new_id(), fresh_service_id(), 0));
}
