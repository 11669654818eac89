// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A request's way from the listener's queue to an id of its own. */

#include <sys/mman.h>

#include "raw.h"

static struct pair queued(void)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);

	must(send_req(pair.client, service_id));
	wait_until(has_event(pair.listener.fd));
	return pair;
}

TEST(a_failed_fetch_leaves_the_request_queued)
{
	struct pair pair = queued();
	/* Never touched, so the kernel has to fault each page in. */
	char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ib_ucm_event_resp *resp = (void *)pages;
	struct ib_ucm_event_get get = { ADDRESS(resp), ADDRESS(pages + 4096), UNMAPPED, 91, 0 };
	struct ib_ucm_attr_id_resp attr;
	int fd = pair.listener.fd;

	must(mprotect(pages + 2 * 4096, 4096, PROT_READ));
	expect_eq(COMMAND(fd, EVENT, get), ENOMEM);
	get.data_len = 92;
	get.data = UNMAPPED;
	expect_eq(COMMAND(fd, EVENT, get), EFAULT);
	get.data = ADDRESS(pages + 4096);
	get.response = ADDRESS(pages + 2 * 4096 - 8);
	expect_eq(COMMAND(fd, EVENT, get), EFAULT);
	for (uint32_t handle = 2; handle < 8; handle++)
		expect_eq(try_attr_id((struct id) { fd, handle }, &attr), ENOENT);

	get.response = ADDRESS(resp);
	must(COMMAND(fd, EVENT, get));
	expect_bytes(pages + 4096, pattern, 92);
	expect_true(!has_event(fd));
	expect_ids_left(3);
	expect_eq(destroy_id(pair.listener), 1);
	expect_eq(destroy_id((struct id) { fd, resp->id }), 0);
}

TEST(too_little_room_for_info_leaves_the_event_queued)
{
	struct pair pair = requested();
	struct event event;
	struct ib_ucm_event_get get = {
		ADDRESS(&event.resp), ADDRESS(event.data), ADDRESS(event.info), 148, 9
	};

	must(send_rej(pair.server, IB_CM_REJ_NO_QP, 10, 0));
	expect_eq(COMMAND(pair.client.fd, EVENT, get), ENOMEM);
	get.info_len = 10;
	must(COMMAND(pair.client.fd, EVENT, get));
	expect_eq(destroy_id(pair.client), 1);
}

TEST(a_request_withdrawn_before_its_fetch_vanishes)
{
	struct pair pair = queued();

	destroy_id(pair.client);
	wait_until(!has_event(pair.listener.fd));
	expect_eq(destroy_id(pair.listener), 0);
	expect_ids_left(0);
}

static struct pair withdrawn_after_fetch(void)
{
	struct pair pair = requested();
	struct ib_uverbs_qp_attr attr;

	destroy_id(pair.client);
	wait_until(init_qp_attr(pair.server, IBV_QPS_INIT, &attr) == ECONNRESET);
	drain_wire();
	expect_true(!has_event(pair.server.fd));
	return pair;
}

TEST(events_wait_for_the_uid)
{
	struct pair pair = withdrawn_after_fetch();
	struct event event;

	/* With no uid its events could never be delivered. */
	expect_eq(listen_on(pair.server, fresh_service_id(), 0), EINVAL);
	expect_eq(send_req(pair.server, fresh_service_id()), EINVAL);

	expect_eq(send_mra(pair.server, 20, 0), ECONNRESET);
	expect_eq(send_rej(pair.server, IB_CM_REJ_NO_QP, 0, 0), ECONNRESET);
	expect_eq(send_rep(pair.server), ECONNRESET);
	event = expect_event(pair.server.fd, IB_CM_REJ_RECEIVED);
	expect_eq(event.resp.uid, SERVER_UID);
	expect_eq(event.resp.id, pair.server.handle);
	expect_eq(event.resp.u.rej_resp.reason, IB_CM_REJ_TIMEOUT);
	expect_eq(destroy_id(pair.server), 1);

	pair = withdrawn_after_fetch();
	expect_eq(destroy_id(pair.server), 0);
	expect_true(!has_event(pair.server.fd));
}

TEST(a_listener_takes_only_unfetched_requests_with_it)
{
	struct pair pair = requested();
	struct id late = create_id(open_ucm(), 0);

	must(send_req(late, attr_id(pair.listener).service_id));
	wait_until(has_event(pair.listener.fd));
	expect_eq(destroy_id(pair.listener), 1);
	expect_true(!has_event(pair.listener.fd));
	expect_rej(late, IB_CM_REJ_CONSUMER_DEFINED);

	must(send_rep(pair.server));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);
}
