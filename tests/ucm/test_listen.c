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

	EQUAL(attr.service_id | attr.service_mask | attr.remote_id, 0);
	CHECK(attr.local_id);
	OK(listen_on(listener, base | htobe64(5), mask));
	EQUAL(attr_id(listener).service_id, base);
	EQUAL(attr_id(listener).service_mask, mask);

	EQUAL(listen_on(other, base | htobe64(15), 0), EBUSY);
	EQUAL(attr_id(other).service_mask, 0);
	OK(listen_on(other, base | htobe64(16), 0));
	EQUAL(attr_id(other).service_mask, ALL_ONES);

	OK(send_req(client, base | htobe64(17)));
	expect_rej(client, IB_CM_REJ_INVALID_SERVICE_ID);
	OK(send_sidr_req(client, base | htobe64(17)));
	expect_sidr_status(client, IB_SIDR_UNSUPPORTED);
	OK(send_req(client, base | htobe64(9)));
	attr = attr_id(expect_request(listener.fd, IB_CM_REQ_RECEIVED));
	EQUAL(attr.service_id, base | htobe64(9));
}

TEST(a_service_id_can_be_assigned)
{
	struct id first = new_id(), second = new_id();

	EQUAL(listen_on(first, htobe64(0x0200000000000001), 0), EINVAL);
	OK(listen_on(first, IB_CM_ASSIGN_SERVICE_ID, 0));
	OK(listen_on(second, htobe64(0x0200000000000001), IB_CM_ASSIGN_SERVICE_ID_MASK));
	EQUAL(be64toh(attr_id(second).service_id) >> 56, 2);
	EQUAL(attr_id(second).service_mask, ALL_ONES);
	CHECK(attr_id(first).service_id != attr_id(second).service_id);

	OK(send_req(new_id(), attr_id(second).service_id));
	expect(second.fd, IB_CM_REQ_RECEIVED);
}

TEST(private_data_tells_listeners_apart)
{
	struct id wanted = new_id(), other = new_id(), client = new_id();
	struct ib_ucm_listen_match flagged = { .id = other.handle, .flags = 1 };
	__be64 service_id = fresh_service_id();

	flagged.service_id = fresh_service_id();
	EQUAL(COMMAND(other.fd, LISTEN_MATCH, flagged), EINVAL);

	OK(listen_for_byte(other, service_id, 63, pattern[63] ^ 1, 0xff));
	OK(send_req(client, service_id));
	expect_rej(client, IB_CM_REJ_INVALID_SERVICE_ID);

	EQUAL(listen_on(wanted, service_id, 0), EBUSY);
	EQUAL(listen_for_byte(wanted, service_id, 0, pattern[0], 0xff), EBUSY);
	OK(listen_for_byte(wanted, service_id, 63, pattern[63] | 0xf0, 0x0f));
	OK(send_req(client, service_id));
	expect(wanted.fd, IB_CM_REQ_RECEIVED);
	OK(send_sidr_req(new_id(), service_id));
	expect(wanted.fd, IB_CM_SIDR_REQ_RECEIVED);
	CHECK(!has_event(other.fd));
}

TEST(reserved_service_ids_cannot_be_listened_on)
{
	struct id id = new_id();
	struct ib_ucm_req peer = req_for(id, RDMA_CM_ID);

	EQUAL(listen_on(id, RDMA_CM_ID, ALL_ONES), EINVAL);
	EQUAL(listen_on(id, SDP_ID, ALL_ONES), EINVAL);
	EQUAL(listen_on(id, RDMA_CM_ID, 0), EBUSY);
	EQUAL(listen_on(id, SDP_ID, 0), EBUSY);
	EQUAL(listen_on(id, PS_IPOIB_ID, 0), EBUSY);
	EQUAL(listen_on(id, htobe64(0x1234), htobe64(0xffff)), EBUSY);
	EQUAL(listen_for_byte(id, RDMA_CM_ID, 0, 1, 0xff), EBUSY);
	peer.peer_to_peer = 1;
	EQUAL(COMMAND(id.fd, SEND_REQ, peer), EINVAL);

	OK(listen_on(id, htobe64(0x0000000002000000), 0));
	OK(listen_on(new_id(), htobe64(0x0000000000ffffff), 0));
}

TEST(some_service_ids_need_cap_net_raw)
{
	struct id id = new_id();

	OK(send_req(id, RDMA_CM_ID));
	expect_rej(id, IB_CM_REJ_INVALID_SERVICE_ID);
	OK(listen_on(id, IPOIB_ID, 0));
	destroy_id(id);

	OK(seteuid(1000));
	id = new_id();
	EQUAL(send_req(id, RDMA_CM_ID), EPERM);
	EQUAL(send_sidr_req(id, RDMA_CM_ID), EPERM);
	EQUAL(send_sidr_req(id, PS_IPOIB_ID), EPERM);
	EQUAL(listen_on(id, IPOIB_ID, 0), EPERM);
	EQUAL(listen_on(id, IPOIB_ID, htobe64(0x1000000000000000)), EPERM);
	established();
}

/* Each bit of the first bytes makes a mask of its own. */
static int listen_with_mask(struct id id, int bit)
{
	return listen_for_byte(id, fresh_service_id(), bit / 8, 0, 1 << bit % 8);
}

static void become(uid_t user)
{
	OK(seteuid(0));
	OK(seteuid(user));
}

TEST(users_get_a_share_of_the_masks)
{
	struct id id, last;
	int bit = 0;

	become(1000);
	while (bit < 8) {
		last = new_id();
		OK(listen_with_mask(last, bit++));
	}
	id = new_id();
	EQUAL(listen_with_mask(id, 8), EDQUOT);
	OK(listen_with_mask(new_id(), 0));
	OK(listen_on(new_id(), fresh_service_id(), 0));
	destroy_id(last);
	/* A refused listen takes no share. */
	EQUAL(listen_for_byte(id, htobe64(0x0200000000000001), 63, 0, 1), EINVAL);
	OK(listen_with_mask(id, 7));

	for (; bit < 48; bit++) {
		become(1000 + bit / 8);
		OK(listen_with_mask(new_id(), bit));
	}
	become(2000);
	EQUAL(listen_with_mask(new_id(), bit), EDQUOT);
	EQUAL(limit_hits("max_user_masks"), 1);
	EQUAL(limit_hits("max_shared_masks"), 1);

	become(0);
	set_parameter("max_user_masks", "9");
	set_parameter("max_shared_masks", "49");
	become(1000);
	OK(listen_with_mask(new_id(), bit++));

	become(0);
	while (bit < 64)
		OK(listen_with_mask(new_id(), bit++));
	EQUAL(listen_with_mask(new_id(), bit), ENOSPC);
	OK(listen_on(new_id(), fresh_service_id(), 0));
}
