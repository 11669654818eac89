// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Requests by GID, through rdma_cm's device. Unlike umad it is open to every
 * user, and unlike librdmacm it needs no verbs driver for the adapter.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <infiniband/ib.h>
#include <rdma/rdma_cma_abi.h>

#include "check.h"

/* The second byte of rdma_cm's header in a request's private data */
#define HEADER_IP_VERSION	1
#define HEADER_IPV4		0x40
#define HEADER_SIZE		36

/* Closing @fd destroys the id. */
struct client {
	int fd;
	uint32_t id;
};

static int write_command(const struct client *client, void *command, size_t size,
			 uint32_t number, size_t out)
{
	struct ucma_abi_cmd_hdr header = { number, size - sizeof(header), out };

	memcpy(command, &header, sizeof(header));
	return write(client->fd, command, size) < 0 ? -errno : 0;
}

#define COMMAND(client, NAME, command, out) \
	write_command(client, &(command), sizeof(command), UCMA_CMD_##NAME, out)

static int await_status(const struct client *client, int timeout)
{
	struct pollfd ready = { .fd = client->fd, .events = POLLIN };
	struct ucma_abi_event_resp event = {};
	struct ucma_abi_get_event get = { .response = (uintptr_t)&event };

	if (!poll(&ready, 1, timeout))
		return -ETIMEDOUT;
	return COMMAND(client, GET_EVENT, get, sizeof(event)) ?:
	       event.event == RDMA_CM_EVENT_DEVICE_REMOVAL ? -ENODEV : (int)event.status;
}

static struct client open_client(enum ibv_qp_type type)
{
	struct client client = { .fd = open(RDMA_CM_DEVICE, O_RDWR) };
	struct ucma_abi_create_id_resp created = {};
	/* The kernel drops the events of an id whose uid is 0. */
	struct ucma_abi_create_id create = {
		.uid = 1, .response = (uintptr_t)&created, .ps = RDMA_PS_IB, .qp_type = type,
	};

	if (client.fd < 0 || COMMAND(&client, CREATE_ID, create, sizeof(created)))
		err(STATUS_FAILED, "cannot use the RDMA CM");
	client.id = created.id;
	return client;
}

static int resolve_address(const struct client *client, unsigned int pkey, const void *source,
			   const void *destination, uint64_t service_id)
{
	struct sockaddr_ib address = { .sib_family = AF_IB, .sib_pkey = htobe16(pkey) };
	struct ucma_abi_resolve_addr resolve = {
		.id = client->id,
		.timeout_ms = timeout_ms(),
		.src_size = sizeof(address),
		.dst_size = sizeof(address),
	};

	memcpy(&address.sib_addr, source, sizeof(address.sib_addr));
	memcpy(&resolve.src_addr, &address, sizeof(address));
	memcpy(&address.sib_addr, destination, sizeof(address.sib_addr));
	address.sib_sid = htobe64(service_id);
	address.sib_sid_mask = htobe64(UINT64_MAX);
	memcpy(&resolve.dst_addr, &address, sizeof(address));
	return COMMAND(client, RESOLVE_ADDR, resolve, 0) ?: await_status(client, NO_TIMEOUT);
}

int af_ib_find_path(struct way *way)
{
	struct client client = open_client(IBV_QPT_RC);
	struct ucma_abi_resolve_route resolve = { .id = client.id, .timeout_ms = timeout_ms() };
	union {
		struct ucma_abi_query_path_resp paths;
		char room[sizeof(struct ucma_abi_query_path_resp) + sizeof(struct ibv_path_data)];
	} found = { .room = {} };
	struct ucma_abi_query query = {
		.response = (uintptr_t)&found, .id = client.id, .option = UCMA_QUERY_PATH,
	};
	int status = resolve_address(&client, way->pkey, &way->source, &way->target.gid,
				     rdma_cm_service_id(RDMA_PS_TCP, way->service)) ?:
		     COMMAND(&client, RESOLVE_ROUTE, resolve, 0) ?:
		     await_status(&client, NO_TIMEOUT) ?:
		     COMMAND(&client, QUERY, query, sizeof(found));

	way->path = found.paths.path_data[0].path;
	close(client.fd);
	return status;
}

/*
 * Sends a SIDR_REQ if @type is UD, and else a REQ. Its header is from and to
 * 0.0.0.0, which the peer's rdma_cm refuses before it looks for a listener.
 */
int af_ib_request(const struct way *way, enum ibv_qp_type type, uint64_t service_id)
{
	struct client client = open_client(type);
	struct ibv_path_data path = primary_path(&way->path);
	struct ucma_abi_set_option set = {
		.optval = (uintptr_t)&path, .optlen = sizeof(path), .id = client.id,
		.level = RDMA_OPTION_IB, .optname = RDMA_OPTION_IB_PATH,
	};
	struct ucma_abi_connect connect = {
		.id = client.id,
		.conn_param = {
			.valid = true,
			.qp_num = CHECK_QPN,
			.private_data = { [HEADER_IP_VERSION] = HEADER_IPV4 },
			.private_data_len = HEADER_SIZE,
		},
	};
	int status = resolve_address(&client, way->pkey, &way->path.sgid, &way->path.dgid,
				     service_id) ?:
		     COMMAND(&client, SET_OPTION, set, 0) ?: await_status(&client, NO_TIMEOUT) ?:
		     COMMAND(&client, CONNECT, connect, 0) ?: await_status(&client, timeout_ms());

	close(client.fd);
	return status;
}
