// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bad values, from the program and from its peer, leave the id usable. */

#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>

#include "raw.h"

/* Alters one field of a valid command or path, and puts it back. */
#define REFUSED(fd, name, cmd, field, value, error) do {	\
	typeof(field) good = field;				\
	field = value;						\
	expect_eq(COMMAND(fd, name, cmd), error);			\
	field = good;						\
} while (0)

TEST(a_bad_req_is_refused)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_req req = req_for(pair.client, service_id);
	struct ib_user_path_rec alternate = loopback;
	int fd = pair.client.fd;

	REFUSED(fd, SEND_REQ, req, req.remote_cm_response_timeout, 255, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.local_cm_response_timeout, 32, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.qpn, UINT32_MAX, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.qp_type, IBV_QPT_UD, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.qp_type, 0x102, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.len, 93, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.data, UNMAPPED, EFAULT);
	REFUSED(fd, SEND_REQ, req, req.primary_path, 0, EINVAL);
	REFUSED(fd, SEND_REQ, req, req.primary_path, UNMAPPED, EFAULT);
	REFUSED(fd, SEND_REQ, req, req.alternate_path, UNMAPPED, EFAULT);
	REFUSED(fd, SEND_REQ, req, loopback.mtu, 0, EINVAL);
	REFUSED(fd, SEND_REQ, req, loopback.mtu, 99, EINVAL);
	REFUSED(fd, SEND_REQ, req, loopback.mtu, 0x103, EINVAL);
	REFUSED(fd, SEND_REQ, req, loopback.packet_life_time, 255, EINVAL);
	REFUSED(fd, SEND_REQ, req, loopback.pkey, 0x1234, ENOENT);
	alternate.mtu = IBV_MTU_256;
	REFUSED(fd, SEND_REQ, req, req.alternate_path, ADDRESS(&alternate), EINVAL);

	/* The largest values pass, and an address with no length is not looked at. */
	req.remote_cm_response_timeout = 31;
	req.local_cm_response_timeout = 31;
	req.len = 0;
	req.data = UNMAPPED;
	loopback.packet_life_time = 63;
	must(COMMAND(fd, SEND_REQ, req));
	expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
}

TEST(bad_answers_are_refused)
{
	struct pair pair = requested();
	struct ib_ucm_rep rep = rep_for(pair.server);

	expect_eq(send_mra(pair.server, 255, 0), EINVAL);
	expect_eq(send_mra(pair.server, 32, 0), EINVAL);
	expect_eq(send_mra(pair.server, 20, 223), EINVAL);
	expect_eq(send_rej(pair.server, 28, 73, 0), EINVAL);
	expect_eq(send_rej(pair.server, 28, 0, 149), EINVAL);
	REFUSED(pair.server.fd, SEND_REP, rep, rep.qpn, UINT32_MAX, EINVAL);
	REFUSED(pair.server.fd, SEND_REP, rep, rep.len, 197, EINVAL);
	REFUSED(pair.server.fd, SEND_REP, rep, rep.data, UNMAPPED, EFAULT);
	must(COMMAND(pair.server.fd, SEND_REP, rep));
	expect_event(pair.client.fd, IB_CM_REP_RECEIVED);

	expect_eq(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 225), EINVAL);
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_RTU, 0));
	expect_eq(send_data(pair.client, IB_USER_CM_CMD_SEND_DREQ, 221), EINVAL);
	expect_eq(send_data(pair.client, IB_USER_CM_CMD_SEND_DREP, 0), EINVAL);
	expect_event(pair.server.fd, IB_CM_RTU_RECEIVED);
}

TEST(bad_sidr_messages_are_refused)
{
	__be64 service_id = fresh_service_id();
	struct pair pair = listening(service_id);
	struct ib_ucm_sidr_req req = sidr_req_for(pair.client, service_id);
	struct ib_ucm_sidr_rep rep = { .data = ADDRESS(pattern), .info = ADDRESS(pattern) };
	int fd = pair.client.fd;

	REFUSED(fd, SEND_SIDR_REQ, req, req.timeout, 0, EINVAL);
	REFUSED(fd, SEND_SIDR_REQ, req, req.timeout, UINT32_MAX, EINVAL);
	REFUSED(fd, SEND_SIDR_REQ, req, req.path, 0, EINVAL);
	REFUSED(fd, SEND_SIDR_REQ, req, req.len, 217, EINVAL);
	req.timeout = INT32_MAX;
	req.max_cm_retries = 255;
	must(COMMAND(fd, SEND_SIDR_REQ, req));

	fd = pair.listener.fd;
	rep.id = expect_request(fd, IB_CM_SIDR_REQ_RECEIVED).handle;
	REFUSED(fd, SEND_SIDR_REP, rep, rep.qpn, UINT32_MAX, EINVAL);
	REFUSED(fd, SEND_SIDR_REP, rep, rep.info_len, 73, EINVAL);
	REFUSED(fd, SEND_SIDR_REP, rep, rep.data_len, 137, EINVAL);
	must(COMMAND(fd, SEND_SIDR_REP, rep));
	expect_sidr_status(pair.client, IB_SIDR_SUCCESS);
}

TEST(misplaced_commands_leave_a_connection_alone)
{
	struct pair pair = established();
	struct ib_ucm_attr_id_resp listener = attr_id(pair.listener), client = attr_id(pair.client);
	struct ib_ucm_attr_id_resp after;
	struct ib_ucm_lap lap = { .id = pair.client.handle };
	struct ib_ucm_info apr = { .id = pair.client.handle };

	expect_eq(COMMAND(pair.client.fd, SEND_LAP, lap), EINVAL);
	/* RoCE has no alternate paths. */
	REFUSED(pair.client.fd, SEND_LAP, lap, lap.path, ADDRESS(&loopback), EOPNOTSUPP);
	expect_eq(COMMAND(pair.client.fd, SEND_APR, apr), EINVAL);
	expect_eq(send_sidr_req(pair.client, fresh_service_id()), EINVAL);
	expect_eq(send_sidr_req(pair.listener, fresh_service_id()), EINVAL);
	expect_eq(send_req(pair.client, fresh_service_id()), EINVAL);
	expect_eq(listen_on(pair.client, fresh_service_id(), htobe64(~0xffULL)), EINVAL);
	expect_eq(listen_on(pair.listener, fresh_service_id(), htobe64(~0xffULL)), EINVAL);

	after = attr_id(pair.client);
	expect_same(after, client);
	after = attr_id(pair.listener);
	expect_same(after, listener);
	must(send_data(pair.client, IB_USER_CM_CMD_SEND_DREQ, 0));
	expect_event(pair.server.fd, IB_CM_DREQ_RECEIVED);
	must(send_req(create_id(pair.client.fd, 0), listener.service_id));
	expect_event(pair.listener.fd, IB_CM_REQ_RECEIVED);
}

/* Sends rxe0 a CM message that the CM itself would refuse to build. */
static void send_mad(uint8_t attribute, const uint8_t *payload)
{
	struct ib_user_mad_reg_req2 agent = { .qpn = 1, .mgmt_class = 7, .mgmt_class_version = 2 };
	int fd = open("/dev/infiniband/umad0", O_RDWR);
	struct {
		struct ib_user_mad_hdr hdr;
		uint8_t mad[256];
	} packet = {
		.hdr = {
			.qpn = htobe32(1), .qkey = htobe32(0x80010000), .grh_present = 1,
			.gid_index = gid_index_of(loopback.sgid), .hop_limit = 64,
		},
		/* Base version, class, class version and the method Send */
		.mad = { 1, 7, 2, 3, [17] = attribute },
	};

	must(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &agent));
	packet.hdr.id = agent.id;
	memcpy(packet.hdr.gid, loopback.dgid, 16);
	memcpy(packet.mad + 24, payload, 232);
	expect_eq(write(fd, &packet, sizeof(packet)), sizeof(packet));
}

static void expect_72_bytes_of_info(int fd, enum ib_cm_event_type type, const uint8_t *info)
{
	struct event event = expect_event(fd, type);

	expect_eq(event.resp.present, 0x3);
	expect_bytes(event.info, info, 72);
	expect_eq(event.info[72], POISON);
}

TEST(oversized_info_from_a_peer_is_cut)
{
	struct pair pair = requested();
	__be32 local_id = attr_id(pair.client).local_id;
	uint8_t payload[232];

	memcpy(payload, pattern, sizeof(payload));
	memset(payload, 0, 12);
	memcpy(payload + 4, &local_id, 4);
	payload[9] = 127 << 1;
	payload[11] = IB_CM_REJ_CONSUMER_DEFINED;
	send_mad(0x12, payload);
	expect_72_bytes_of_info(pair.client.fd, IB_CM_REJ_RECEIVED, payload + 12);

	must(send_sidr_req(pair.client, attr_id(pair.listener).service_id));
	expect_event(pair.listener.fd, IB_CM_SIDR_REQ_RECEIVED);
	local_id = attr_id(pair.client).local_id;
	memcpy(payload, &local_id, 4);
	payload[4] = IB_SIDR_SUCCESS;
	payload[5] = 255;
	send_mad(0x18, payload);
	expect_72_bytes_of_info(pair.client.fd, IB_CM_SIDR_REP_RECEIVED, payload + 24);
}
