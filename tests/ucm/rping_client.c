// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: SOURCE DESTINATION PORT. Calls an RDMA CM server on IPv4, up to its REP. */

#include <unistd.h>

#include "../../examples/common.h"

#define TCP_PORT_SPACE 0x0000000001060000

/* What the RDMA CM puts at the start of a request's private data */
struct ip_header {
	uint8_t version;
	uint8_t ip_version;
	__be16 source_port;
	uint8_t source[16];
	uint8_t destination[16];
};

int main(int argc, char **argv)
{
	struct ip_header header = { .ip_version = 4 << 4, .source_port = htobe16(50000) };
	struct ib_cm_device *cm = open_cm("rxe0");
	struct ibv_sa_path_rec path = roce_path(argv[1], argv[2]);
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = htobe64(TCP_PORT_SPACE + atoi(argv[3])),
		.qp_num = getpid(),
		.qp_type = IBV_QPT_RC,
		.private_data = &header,
		.private_data_len = sizeof(header),
		.responder_resources = 1,
		.initiator_depth = 1,
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
		.max_cm_retries = 15,
	};
	struct ib_cm_id *id;

	memcpy(header.source + 12, path.sgid.raw + 12, 4);
	memcpy(header.destination + 12, path.dgid.raw + 12, 4);
	CHECK(!ib_cm_create_id(cm, &id, NULL));
	CHECK(!ib_cm_send_req(id, &req));
	printf("REP from QP %u\n", expect_event(cm, IB_CM_REP_RECEIVED)->param.rep_rcvd.remote_qpn);
	/* The server's QP lasts as long as we stay. */
	pause();
}
