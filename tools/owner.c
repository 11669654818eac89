// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds who is behind an id. The CM knows the handler's module, and the process
 * that made an id of ib_ucm's. For rdma_cm's ids the RDMA core knows the user.
 */
#include <inttypes.h>

#include <rdma/rdma_netlink.h>

#include "ibcm.h"

/* enum rdma_cm_state, which the kernel sends but does not publish */
#define RDMA_CM_LISTEN 8

struct core_id {
	unsigned int state;
	unsigned int space;
	unsigned int port;
	uint32_t qpn;
	uint32_t pid;
	const char *kernel_user;
};

/* PIDs and modules' names, by the next two functions' keys */
static json_object *users;

static const char *qp_key(const char *device, uint64_t qpn)
{
	return cell("%s %" PRIu64, device, qpn);
}

static const char *listener_key(const char *device, const char *service_id)
{
	return cell("%s %s", device, service_id);
}

static struct core_id read_id(const struct nlattr *entry)
{
	const struct nlattr *attr;
	struct core_id id = {};

	mnl_attr_for_each_nested(attr, entry) {
		/* An IPv6 address has its port in the same place. */
		const struct sockaddr_in *address = mnl_attr_get_payload(attr);

		switch (mnl_attr_get_type(attr)) {
		case RDMA_NLDEV_ATTR_RES_STATE:
			id.state = mnl_attr_get_u8(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_PS:
			id.space = mnl_attr_get_u32(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_SRC_ADDR:
			id.port = ntohs(address->sin_port);
			break;
		case RDMA_NLDEV_ATTR_RES_LQPN:
			id.qpn = mnl_attr_get_u32(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_PID:
			id.pid = mnl_attr_get_u32(attr);
			break;
		case RDMA_NLDEV_ATTR_RES_KERN_NAME:
			id.kernel_user = mnl_attr_get_str(attr);
			break;
		}
	}
	return id;
}

static void remember(const char *device, struct core_id id)
{
	const char *key = qp_key(device, id.qpn);

	if (id.state == RDMA_CM_LISTEN)
		key = listener_key(device, cell("0x%016" PRIx64,
						rdma_cm_service_id(id.space, id.port)));
	else if (!id.qpn)
		return;
	if (id.kernel_user)
		set_text(users, key, id.kernel_user);
	else if (id.pid)
		set_number(users, key, id.pid);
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
				remember(device, read_id(entry));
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

static json_object *rdma_cm_user(json_object *row)
{
	const char *device = text_of(row, "device");
	json_object *user;

	if (!users) {
		users = need(json_object_new_object());
		ask_core(RDMA_NLDEV_CMD_GET, NULL, read_device);
	}
	user = field(users, qp_key(device, number_of(row, "qpn")));
	if (user || text_is(row, "role", "active"))
		return user;
	/* A request that has no QP yet is its listener's. */
	return field(users, listener_key(device, text_of(row, "service_id") ?: ""));
}

static void add_process(json_object *row, uint64_t pid)
{
	FILE *file = fopen(cell("/proc/%" PRIu64 "/comm", pid), "r");
	char name[64];
	size_t length;

	set_number(row, "pid", pid);
	if (!file)
		return;
	length = fread(name, 1, sizeof(name), file);
	fclose(file);
	if (length) {
		name[length - 1] = '\0';
		set_text(row, "process", name);
	}
}

/* Adds "pid" and "process", or "kernel_user". */
void add_owner(json_object *row)
{
	json_object *user = NULL;

	/* Any other module's ids are made by whichever process happens to call. */
	if (text_is(row, "module", "ib_ucm"))
		user = field(row, "creator");
	else if (text_is(row, "module", "rdma_cm"))
		user = rdma_cm_user(row);

	if (json_object_is_type(user, json_type_string))
		json_object_object_add(row, "kernel_user", json_object_get(user));
	else if (user)
		add_process(row, json_object_get_uint64(user));
	json_object_object_del(row, "creator");
}
