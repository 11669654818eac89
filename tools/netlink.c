// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Talks to the CM's generic netlink family. */
#include <errno.h>
#include <unistd.h>

#include <linux/genetlink.h>

#include "ibcm.h"

#define BUFFER_SIZE		32768
#define MONITOR_BUFFER_SIZE	(4 << 20)

struct family {
	struct mnl_socket *socket;
	uint16_t id;
	uint32_t monitor_group;
	uint32_t admin_group;
};

struct reader {
	row_fn each;
	void *context;
	bool interrupted;
};

static union {
	struct nlmsghdr first;
	char bytes[BUFFER_SIZE];
} buffer;

/* Returns NULL if the kernel lacks the protocol. */
struct mnl_socket *netlink_open(int protocol)
{
	struct mnl_socket *socket = mnl_socket_open(protocol);

	if (socket && mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		err(STATUS_FAILED, "cannot bind a netlink socket");
	return socket;
}

/*
 * Sends a request, and passes on the answers up to the last. Returns 0 or an
 * errno. mnl_cb_run() will not do: it abandons a dump that was interrupted.
 */
int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request,
		message_fn each, void *context)
{
	struct nlmsghdr *answers = need(malloc(BUFFER_SIZE));
	int error = -1;

	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		error = errno;
	while (error < 0) {
		int length = mnl_socket_recvfrom(socket, answers, BUFFER_SIZE);

		if (length < 0)
			error = errno;
		for (struct nlmsghdr *message = answers; mnl_nlmsg_ok(message, length);
		     message = mnl_nlmsg_next(message, &length))
			if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
				error = -*(int *)mnl_nlmsg_get_payload(message);
			else
				each(message, context);
	}
	free(answers);
	return error;
}

static struct nlmsghdr *begin_request(void *memory, uint16_t family, uint8_t command,
				      uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(memory);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = family;
	request->nlmsg_flags = flags;
	header->cmd = command;
	header->version = IB_CM_NL_VERSION;
	return request;
}

static void read_group(struct family *family, const struct nlattr *group)
{
	const struct nlattr *attr;
	const char *name = "";
	uint32_t id = 0;

	mnl_attr_for_each_nested(attr, group)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			name = mnl_attr_get_str(attr);
		else if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
	if (!strcmp(name, IB_CM_NL_GROUP_MONITOR))
		family->monitor_group = id;
	else if (!strcmp(name, IB_CM_NL_GROUP_ADMIN))
		family->admin_group = id;
}

static void read_family(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *attr, *group;
	struct family *family = context;

	mnl_attr_for_each(attr, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			family->id = mnl_attr_get_u16(attr);
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GROUPS)
			mnl_attr_for_each_nested(group, attr)
				read_group(family, group);
	}
}

static struct family find_family(void)
{
	struct nlmsghdr *request = begin_request(&buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	struct family family = { .socket = netlink_open(NETLINK_GENERIC) };

	if (!family.socket)
		err(STATUS_FAILED, "cannot open a netlink socket");
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, IB_CM_NL_FAMILY);
	errno = netlink_ask(family.socket, request, read_family, &family);
	if (!errno)
		return family;
	if (errno != ENOENT)
		err(STATUS_FAILED, "cannot look for the CM");
	if (access("/sys/module/ib_cm", F_OK))
		errx(STATUS_OTHER_CM, "no CM is loaded; try: modprobe ib_cm");
	errx(STATUS_OTHER_CM,
	     "the kernel's own (stock) ib_cm is loaded, and only ping works with it;\n"
	     "`modinfo -n ib_cm` names the one that the next boot will load");
}

static void read_row(const struct nlmsghdr *message, void *context)
{
	json_object *row = row_from(message);
	struct reader *reader = context;

	reader->interrupted |= message->nlmsg_flags & NLM_F_DUMP_INTR;
	if (filter_passes(row))
		reader->each(row, reader->context);
	json_object_put(row);
}

/* Calls @each for the rows that pass the filters. */
void netlink_dump(enum ib_cm_nl_command command, row_fn each, void *context)
{
	struct reader reader = { .each = each, .context = context };
	struct family family = find_family();

	errno = netlink_ask(family.socket, begin_request(&buffer, family.id, command, NLM_F_DUMP),
			    read_row, &reader);
	if (errno)
		err(STATUS_FAILED, "cannot read from the CM");
	if (reader.interrupted)
		warnx("the table changed while it was read; some entries may appear twice");
	mnl_socket_close(family.socket);
}

/* Only the host's administrator may exceed the limits in net.core. */
static void enlarge(struct mnl_socket *socket, int forced, int option, int size)
{
	if (setsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, forced, &size, sizeof(size)))
		setsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, option, &size, sizeof(size));
}

static struct family commanded;

/* Returns a command for netlink_do(), with @room for the payload of its attributes. */
struct nlmsghdr *netlink_request(enum ib_cm_nl_command command, size_t room)
{
	size_t size = MNL_NLMSG_HDRLEN + GENL_HDRLEN + MNL_ATTR_HDRLEN + MNL_ALIGN(room);
	int on = 1;

	if (!commanded.socket) {
		commanded = find_family();
		/* Or a refusal would bring the whole request back. */
		mnl_socket_setsockopt(commanded.socket, NETLINK_CAP_ACK, &on, sizeof(on));
	}
	if (size > BUFFER_SIZE)
		enlarge(commanded.socket, SO_SNDBUFFORCE, SO_SNDBUF, size);
	return begin_request(need(calloc(1, size)), commanded.id, command, 0);
}

/* Sends a command that has no answer, and frees it. Returns 0 or an errno. */
int netlink_do(struct nlmsghdr *request)
{
	int error = netlink_ask(commanded.socket, request, NULL, NULL);

	free(request);
	return error;
}

static int join(struct mnl_socket *socket, uint32_t group)
{
	return mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group));
}

static struct mnl_socket *subscribe(const struct family *family)
{
	struct mnl_socket *events = netlink_open(NETLINK_GENERIC);

	/* The controller's own group says when the family goes. */
	if (!events || join(events, GENL_ID_CTRL) ||
	    (join(events, family->admin_group) && join(events, family->monitor_group)))
		err(STATUS_FAILED, "cannot listen for the CM's events");
	enlarge(events, SO_RCVBUFFORCE, SO_RCVBUF, MONITOR_BUFFER_SIZE);

	errno = netlink_ask(family->socket,
			    begin_request(&buffer, family->id, IB_CM_NL_START_MONITOR, 0),
			    NULL, NULL);
	if (errno)
		err(STATUS_FAILED, "cannot start the CM's events");
	return events;
}

static bool announces_removal(const struct nlmsghdr *message, uint16_t id)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	struct family named = {};

	if (message->nlmsg_type != GENL_ID_CTRL || header->cmd != CTRL_CMD_DELFAMILY)
		return false;
	read_family(message, &named);
	return named.id == id;
}

/* Returns when the CM is unloaded. */
void netlink_monitor(row_fn each, void (*missed)(void))
{
	struct reader reader = { .each = each };
	struct family family = find_family();
	struct mnl_socket *events = subscribe(&family);

	warnx("monitoring; Ctrl-C ends it");
	for (;;) {
		/* Each event is a datagram of its own. */
		if (mnl_socket_recvfrom(events, &buffer, sizeof(buffer)) < 0) {
			if (errno != ENOBUFS)
				err(STATUS_FAILED, "cannot read the CM's events");
			missed();
		} else if (buffer.first.nlmsg_type == family.id) {
			read_row(&buffer.first, &reader);
		} else if (announces_removal(&buffer.first, family.id)) {
			return;
		}
		if (fflush(stdout))
			err(STATUS_FAILED, "cannot write");
	}
}
