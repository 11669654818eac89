/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The RDMA CM's device, for connections that have no QP. librdmacm would open
 * the adapter as well, and rxe cannot be removed while a process has it open.
 * The calls return 0, or -1 with errno set.
 */
#ifndef UCMA_H
#define UCMA_H

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_cma_abi.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* ib_core can miss a quick ARP reply, and then looks again only after this. */
#define RESOLVE_MS 500

static int ucma;

static inline void ucma_open(void)
{
	ucma = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
	if (ucma < 0)
		err(1, "/dev/infiniband/rdma_cm");
}

static inline int ucma_write(void *command, size_t size, __u32 number, size_t out)
{
	struct ucma_abi_cmd_hdr header = { number, size - sizeof(header), out };

	memcpy(command, &header, sizeof(header));
	return write(ucma, command, size) < 0 ? -1 : 0;
}

#define UCMA(NAME, command, out) \
	ucma_write(&(command), sizeof(command), UCMA_CMD_##NAME, out)

static inline struct sockaddr_in6 ucma_address(const char *host, const char *port)
{
	struct addrinfo *found, numeric = { .ai_flags = AI_NUMERICHOST };
	struct sockaddr_in6 address = {};

	if (getaddrinfo(host, port, &numeric, &found))
		errx(2, "%s is not an address", host);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

/* The id's events will carry @uid. The kernel drops those of uid 0, so add 1. */
static inline __u32 ucma_create(__u64 uid, bool datagram)
{
	struct ucma_abi_create_id_resp response;
	struct ucma_abi_create_id create = {
		.uid = uid + 1,
		.response = (uintptr_t)&response,
		.ps = datagram ? RDMA_PS_UDP : RDMA_PS_TCP,
	};

	if (UCMA(CREATE_ID, create, sizeof(response)))
		err(1, "cannot create an id");
	return response.id;
}

static inline int ucma_destroy(__u32 id)
{
	struct ucma_abi_destroy_id_resp response;
	struct ucma_abi_destroy_id destroy = { .id = id, .response = (uintptr_t)&response };

	return UCMA(DESTROY_ID, destroy, sizeof(response));
}

static inline int ucma_listen(__u32 id, struct sockaddr_in6 address, __u32 backlog)
{
	struct ucma_abi_bind_ip bind = { .id = id, .addr = address };
	struct ucma_abi_listen listen = { .id = id, .backlog = backlog };

	return UCMA(BIND_IP, bind, 0) ?: UCMA(LISTEN, listen, 0);
}

static inline int ucma_resolve_address(__u32 id, struct sockaddr_in6 to)
{
	struct ucma_abi_resolve_ip resolve = { .id = id, .dst_addr = to, .timeout_ms = RESOLVE_MS };

	return UCMA(RESOLVE_IP, resolve, 0);
}

static inline int ucma_resolve_route(__u32 id)
{
	struct ucma_abi_resolve_route resolve = { .id = id, .timeout_ms = RESOLVE_MS };

	return UCMA(RESOLVE_ROUTE, resolve, 0);
}

/* The private data is @number, in the machine's byte order. */
static inline int ucma_connect(__u32 id, __u32 qpn, __u32 number)
{
	struct ucma_abi_connect connect = {
		.id = id,
		.conn_param = { .valid = 1, .qp_num = qpn, .private_data_len = sizeof(number) },
	};

	memcpy(connect.conn_param.private_data, &number, sizeof(number));
	return UCMA(CONNECT, connect, 0);
}

/* Asks where a QP would send to, as librdmacm does before it accepts. */
static inline int ucma_ask_address(__u32 id)
{
	struct ib_uverbs_qp_attr response;
	struct ucma_abi_init_qp_attr ask = {
		.id = id, .response = (uintptr_t)&response, .qp_state = IBV_QPS_RTR,
	};

	return UCMA(INIT_QP_ATTR, ask, sizeof(response));
}

static inline int ucma_accept(__u32 id, __u64 uid, __u32 qpn)
{
	struct ucma_abi_accept accept = {
		.id = id, .uid = uid + 1, .conn_param = { .valid = 1, .qp_num = qpn },
	};

	return UCMA(ACCEPT, accept, 0);
}

/* Sends the RTU. */
static inline int ucma_establish(__u32 id)
{
	struct ucma_abi_accept accept = { .id = id };

	return UCMA(ACCEPT, accept, 0);
}

static inline int ucma_reject(__u32 id)
{
	struct ucma_abi_reject reject = { .id = id };

	return UCMA(REJECT, reject, 0);
}

/* Sends the DREQ, or the DREP to the peer's. */
static inline int ucma_disconnect(__u32 id)
{
	struct ucma_abi_disconnect disconnect = { .id = id };

	return UCMA(DISCONNECT, disconnect, 0);
}

/* Does not wait. */
static inline int ucma_get_event(struct ucma_abi_event_resp *event)
{
	struct ucma_abi_get_event get = { .response = (uintptr_t)event };

	if (UCMA(GET_EVENT, get, sizeof(*event)))
		return -1;
	event->uid--;
	return 0;
}

#endif /* UCMA_H */
