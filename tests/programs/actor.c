// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * actor DEVICE listen|connect
 *
 * One end of connections that have no QPs, until it is killed. It takes its
 * part from the environment: see the calls of number() and getenv().
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/cm.h>

#define MUST(ok) ((ok) ? (void)0 : err(1, "%s", #ok))
#define IN_FLIGHT 32

static struct ib_cm_device *cm;
static unsigned int requested, established;
/* For each REQ or REJ */
static uint8_t data[UINT8_MAX], data_length;

static uint64_t number(const char *name, uint64_t otherwise)
{
	return getenv(name) ? strtoull(getenv(name), NULL, 0) : otherwise;
}

static void start_listening(void)
{
	struct ib_cm_private_data_compare compare = {};
	const char *prefix = getenv("prefix") ?: "";
	struct ib_cm_id *id;

	memcpy(compare.data, prefix, strlen(prefix));
	memset(compare.mask, 0xff, strlen(prefix));
	MUST(!ib_cm_create_id(cm, &id, NULL));
	MUST(!ib_cm_listen_match(id, htobe64(number("service", 0)),
				 htobe64(number("mask", 0)), &compare));
}

static void request(void)
{
	struct ibv_sa_path_rec path = {
		.slid = htons(number("source_lid", 0)),
		.dlid = htons(number("lid", 0)),
		.pkey = htons(number("pkey", 0xffff)),
		.sl = number("sl", 0),
		.mtu = IBV_MTU_1024,
		.packet_life_time = 10,
	};
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = htobe64(number("service", 0) + requested * number("stride", 0)),
		.qp_num = number("qpn", 0) + requested,
		.qp_type = IBV_QPT_RC,
		.private_data = data,
		.private_data_len = data_length,
		.remote_cm_response_timeout = number("timeout", 24),
		.local_cm_response_timeout = 24,
		.max_cm_retries = number("retries", 0),
	};
	struct ib_cm_id *id;

	if (requested == number("count", 1))
		return;
	requested++;
	MUST(inet_pton(AF_INET6, getenv("source"), &path.sgid) == 1);
	MUST(inet_pton(AF_INET6, getenv("destination"), &path.dgid) == 1);
	MUST(!ib_cm_create_id(cm, &id, NULL));
	if (ib_cm_send_req(id, &req))
		warn("not sent");
}

static void answer(struct ib_cm_id *id, uint32_t peer_qpn)
{
	struct ib_cm_rep_param rep = { .qp_num = peer_qpn + 0x100000 };

	if (number("reject", 0))
		MUST(!ib_cm_send_rej(id, number("reject", 0), NULL, 0, data, data_length));
	else if (number("destroy", 0))
		MUST(!ib_cm_destroy_id(id));
	else if (!number("hold", 0))
		MUST(!ib_cm_send_rep(id, &rep));
}

static void serve_event(void)
{
	struct ib_cm_event *lent, event;

	MUST(!ib_cm_get_event(cm, &lent));
	event = *lent;
	ib_cm_ack_event(lent);

	if (event.event == IB_CM_REQ_RECEIVED)
		answer(event.cm_id, event.param.req_rcvd.remote_qpn);
	if (event.event == IB_CM_REJ_RECEIVED)
		request();
	if (event.event == IB_CM_REP_RECEIVED) {
		MUST(!ib_cm_send_rtu(event.cm_id, NULL, 0));
		request();
	}
	if ((event.event == IB_CM_REP_RECEIVED || event.event == IB_CM_RTU_RECEIVED) &&
	    ++established == number("count", 1))
		puts("established");
}

int main(int argc, char **argv)
{
	/* The fabric has no verbs, and libibcm wants only the adapter's name. */
	static struct ibv_device device;
	static struct ibv_context verbs = { .device = &device };

	MUST(argc == 3);
	for (const char *hex = getenv("data") ?: ""; *hex; hex += 2)
		MUST(sscanf(hex, "%2hhx", &data[data_length++]) == 1);
	setlinebuf(stdout);
	snprintf(device.name, sizeof(device.name), "%s", argv[1]);
	cm = ib_cm_open_device(&verbs);
	MUST(cm);
	if (!strcmp(argv[2], "listen"))
		start_listening();
	else
		for (int i = 0; i < IN_FLIGHT; i++)
			request();
	puts("started");
	for (;;)
		serve_event();
}
