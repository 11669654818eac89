// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the RDMA core knows of rdma_cm's ids: their users, and the listeners' addresses. */
#include <inttypes.h>

#include <infiniband/ib.h>
#include <rdma/rdma_netlink.h>

#include "ibcm.h"

/* enum rdma_cm_state, which the kernel sends but does not publish */
#define RDMA_CM_LISTEN 8

/* An id for each device and QPN, and an array of listeners for each port */
static json_object *connected, *listening;

static const char *qp_key(const char *device, uint64_t qpn)
{
	return cell("%s %" PRIu64, device, qpn);
}

/* Returns the port. */
static unsigned int read_address(json_object *id, const struct nlattr *attr)
{
	union {
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_ib ib;
		struct sockaddr_storage any;
	} address;
	struct in6_addr mapped = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(&address, mnl_attr_get_payload(attr), sizeof(address.any));
	switch (address.any.ss_family) {
	case AF_INET:
		mapped.s6_addr32[3] = address.in.sin_addr.s_addr;
		set_text(id, "address", gid_text(&mapped));
		return ntohs(address.in.sin_port);
	case AF_INET6:
		set_text(id, "address", gid_text(&address.in6.sin6_addr));
		return ntohs(address.in6.sin6_port);
	default:
		set_text(id, "address", gid_text(&address.ib.sib_addr));
		return (uint16_t)be64toh(address.ib.sib_sid);
	}
}

static void add_listener(json_object *id, unsigned int space, unsigned int port)
{
	const char *key = cell("%u", port);

	set_text(id, "service", service_text(rdma_cm_service_id(space, port)));
	if (!field(listening, key))
		json_object_object_add(listening, key, need(json_object_new_array()));
	append_row(id, field(listening, key));
}

static void read_id(const char *device, const struct nlattr *entry)
{
	json_object *id = need(json_object_new_object());
	unsigned int state = 0, space = 0, port = 0, qpn = 0;
	const struct nlattr *attr;

	set_text(id, "device", device);
	mnl_attr_for_each_nested(attr, entry) {
		switch (mnl_attr_get_type(attr)) {
		case RDMA_NLDEV_ATTR_RES_STATE:
			state = mnl_attr_get_u8(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_PS:
			space = mnl_attr_get_u32(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_SRC_ADDR:
			port = read_address(id, attr);
			break;
		case RDMA_NLDEV_ATTR_RES_LQPN:
			qpn = mnl_attr_get_u32(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_PID:
			set_number(id, "pid", mnl_attr_get_u32(attr));
			break;
		case RDMA_NLDEV_ATTR_RES_KERN_NAME:
			set_text(id, "kernel_user", mnl_attr_get_str(attr));
			break;
		}
	}
	if (state == RDMA_CM_LISTEN)
		add_listener(id, space, port);
	else if (qpn)
		json_object_object_add(connected, qp_key(text_of(id, "device"), qpn),
				       json_object_get(id));
	json_object_put(id);
}

static void read_ids(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *attr, *entry;
	const char *device = "";

	mnl_attr_for_each(attr, message, 0) {
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_NAME)
			device = mnl_attr_get_str(attr);
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_RES_CM_ID)
			mnl_attr_for_each_nested(entry, attr)
				read_id(device, entry);
	}
}

/* A failure only leaves the owners less exact. */
static void ask_core(unsigned int command, const struct nlattr *device, message_fn each)
{
	struct mnl_socket *socket = netlink_open(NETLINK_RDMA);
	struct nlmsghdr space[4];
	struct nlmsghdr *request = mnl_nlmsg_put_header(space);

	if (!socket)
		return;
	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_DUMP;
	if (device)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, mnl_attr_get_u32(device));
	netlink_ask(socket, request, each, NULL);
	mnl_socket_close(socket);
}

static void read_device(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, 0)
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_INDEX)
			ask_core(RDMA_NLDEV_CMD_RES_CM_ID_GET, attr, read_ids);
}

static void read_once(void)
{
	if (connected)
		return;
	connected = need(json_object_new_object());
	listening = need(json_object_new_object());
	ask_core(RDMA_NLDEV_CMD_GET, NULL, read_device);
}

/* An id has "device", "address", and "pid" or "kernel_user". This returns NULL for none. */
json_object *core_id_with_qp(json_object *row)
{
	read_once();
	return field(connected, qp_key(text_of(row, "device"), number_of(row, "qpn")));
}

/* The listeners for the row's port, on any device and in any port space; or NULL */
json_object *core_listeners(json_object *row)
{
	uint64_t service_id = strtoull(text_of(row, "service_id") ?: "0", NULL, 16);

	if (!is_rdma_cm_port(service_id, (uint16_t)service_id))
		return NULL;
	read_once();
	return field(listening, cell("%u", (uint16_t)service_id));
}

/* Is it one of those that the row's device has for the row's service? */
bool core_listener_serves(json_object *listener, json_object *row)
{
	return text_is(listener, "device", text_of(row, "device")) &&
	       text_is(listener, "service", text_of(row, "service"));
}
