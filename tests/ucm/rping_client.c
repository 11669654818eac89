// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: DESTINATION PORT. Calls an RDMA CM server on IPv4, up to its REP. */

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
	static struct endpoint end;
	struct ib_cm_req_param req;

	open_endpoint(&end, argv[1], true, IBV_QPT_RC);
	CHECK(!ib_cm_init_req_param(&req, end.qp, &end.path.rec,
				    htobe64(TCP_PORT_SPACE + atoi(argv[2]))));
	memcpy(header.source + 12, end.path.rec.sgid.raw + 12, 4);
	memcpy(header.destination + 12, end.path.rec.dgid.raw + 12, 4);
	req.private_data = &header;
	req.private_data_len = sizeof(header);
	CHECK(!ib_cm_send_req(end.id, &req));
	printf("REP from QP %u\n",
	       expect_event(&end, IB_CM_REP_RECEIVED)->param.rep_rcvd.remote_qpn);
	/* The server's QP lasts as long as we stay. */
	pause();
}
