/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* libibcm on rxe0, with a stand-in for the verbs context so that 32 bits need no libibverbs. */
#ifndef ON_RXE_H
#define ON_RXE_H

#include "library.h"
#include "raw.h"

static struct ibv_device adapter = { .name = "rxe0" };
static struct ibv_context context = { .device = &adapter };
static struct ibv_sa_path_rec path = { .mtu = IBV_MTU_512, .pkey = 0xffff, .sl = 2 };

static inline struct ib_cm_id *new_id(void)
{
	struct ib_cm_device *device = ib_cm_open_device(&context);

	expect_true(device && device->device_context == &context);
	close(open_ucm());
	/* Only once, since other threads may be reading it */
	if (!path.sgid.global.interface_id) {
		memcpy(&path.sgid, loopback.sgid, 16);
		memcpy(&path.dgid, loopback.dgid, 16);
	}
	return new_id_on(device);
}

static inline struct ib_cm_id *new_listener(__be64 service_id)
{
	struct ib_cm_id *id = new_id();

	must(ib_cm_listen(id, service_id, 0));
	return id;
}

static inline uint32_t send_request(struct ib_cm_id *id, __be64 service_id, bool peer_to_peer)
{
	struct ib_cm_req_param req = {
		.primary_path = &path, .service_id = service_id, .qp_num = fresh_qpn(),
		.qp_type = IBV_QPT_RC, .starting_psn = 11, .private_data = pattern,
		.private_data_len = 92, .responder_resources = 3, .initiator_depth = 4,
		.remote_cm_response_timeout = 21, .local_cm_response_timeout = 22,
		.flow_control = 1, .retry_count = 5, .rnr_retry_count = 6, .max_cm_retries = 15,
		.peer_to_peer = peer_to_peer,
	};

	must(ib_cm_send_req(id, &req));
	return req.qp_num;
}

static inline uint32_t request(struct ib_cm_id *id, __be64 service_id)
{
	return send_request(id, service_id, false);
}

#endif /* ON_RXE_H */
