// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Talks to the CM's generic netlink family. */
#include <errno.h>
#include <search.h>
#include <unistd.h>

#include <linux/genetlink.h>

#include "ibcm.h"

#define EVENTS_BUFFER_SIZE (4 << 20)

struct family {
	struct mnl_socket *socket;
	uint16_t id;
	uint32_t monitor_group;
	uint32_t admin_group;
	uint32_t capture_group;
};

struct reader {
	row_fn each;
	void *context;
	bool filtered;
	void *cookies;
};

static union {
	struct nlmsghdr first;
	char bytes[NETLINK_BUFFER_SIZE];
} buffer;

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
	else if (!strcmp(name, IB_CM_NL_GROUP_CAPTURE))
		family->capture_group = id;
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

/* Its id is 0 if our CM is not loaded. */
static struct family look_for_family(void)
{
	struct nlmsghdr *request = begin_request(&buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	struct family family = { .socket = netlink_open(NETLINK_GENERIC) };

	if (!family.socket)
		err(STATUS_FAILED, "cannot open a netlink socket");
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, IB_CM_NL_FAMILY);
	errno = netlink_ask(family.socket, request, read_family, &family);
	if (errno && errno != ENOENT)
		err(STATUS_FAILED, "cannot look for the CM");
	return family;
}

static struct family find_family(void)
{
	struct family family = look_for_family();

	if (family.id)
		return family;
	if (access("/sys/module/ib_cm", F_OK))
		errx(STATUS_OTHER_CM, "no CM is loaded; try: modprobe ib_cm");
	errx(STATUS_OTHER_CM,
	     "the kernel's own (stock) ib_cm is loaded, and only ping and check work with it;\n"
	     "`modinfo -n ib_cm` names the one that `ibcm reload` or a boot would load");
}

bool netlink_has_family(void)
{
	struct family family = look_for_family();

	mnl_socket_close(family.socket);
	return family.id;
}

static int by_value(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

/* The kernel starts again if it resizes its table, so an id may come twice. */
static bool is_repeat(struct reader *reader, json_object *row)
{
	uint64_t *cookie;

	if (!field(row, "cookie"))
		return false;
	cookie = need(malloc(sizeof(*cookie)));
	*cookie = number_of(row, "cookie");
	json_object_object_del(row, "cookie");
	if (*(uint64_t **)need(tsearch(cookie, &reader->cookies, by_value)) == cookie)
		return false;
	free(cookie);
	return true;
}

static void read_row(const struct nlmsghdr *message, void *context)
{
	json_object *row = row_from(message);
	struct reader *reader = context;

	if ((!reader->filtered || filter_passes(row)) && !is_repeat(reader, row))
		reader->each(row, reader->context);
	json_object_put(row);
}

static void dump(enum ib_cm_nl_command command, struct reader reader)
{
	struct family family = find_family();

	errno = netlink_ask(family.socket, begin_request(&buffer, family.id, command, NLM_F_DUMP),
			    read_row, &reader);
	if (errno)
		err(STATUS_FAILED, "cannot read from the CM");
	tdestroy(reader.cookies, free);
	mnl_socket_close(family.socket);
}

/* Calls @each for the rows that pass the filters. */
void netlink_dump(enum ib_cm_nl_command command, row_fn each, void *context)
{
	dump(command, (struct reader){ each, context, .filtered = true });
}

/* Returns an array of every row, for commands that add to a row before they filter it. */
json_object *netlink_rows(enum ib_cm_nl_command command)
{
	json_object *rows = need(json_object_new_array());

	dump(command, (struct reader){ append_row, rows });
	return rows;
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
	if (size > NETLINK_BUFFER_SIZE)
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

static struct family subscribed;

/* Returns the socket for netlink_next(). START_MONITOR or START_CAPTURE must follow. */
struct mnl_socket *netlink_subscribe(bool packets)
{
	struct mnl_socket *events = netlink_open(NETLINK_GENERIC);

	subscribed = find_family();
	/* The controller's own group says when the family goes. */
	if (!events || join(events, GENL_ID_CTRL) ||
	    (packets ? join(events, subscribed.capture_group) :
	     join(events, subscribed.admin_group) && join(events, subscribed.monitor_group)))
		err(STATUS_FAILED, "cannot listen for the CM's %s",
		    packets && errno == EPERM ? "packets, which needs CAP_NET_ADMIN" : "events");
	enlarge(events, SO_RCVBUFFORCE, SO_RCVBUF, EVENTS_BUFFER_SIZE);
	return events;
}

void netlink_unsubscribe(struct mnl_socket *events)
{
	mnl_socket_setsockopt(events, NETLINK_DROP_MEMBERSHIP, &subscribed.capture_group,
			      sizeof(subscribed.capture_group));
}

/* Passes any reply to @each. Returns 0 or an errno. */
int netlink_start(enum ib_cm_nl_command command, row_fn each, void *context)
{
	return netlink_ask(subscribed.socket, begin_request(&buffer, subscribed.id, command, 0),
			   read_row, &(struct reader){ each, context });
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

/* Waits for a message, and passes it to @each if it is an event. */
enum news netlink_next(struct mnl_socket *events, row_fn each, void *context)
{
	/* Each is a datagram of its own. */
	if (mnl_socket_recvfrom(events, &buffer, sizeof(buffer)) < 0) {
		if (errno != ENOBUFS)
			err(STATUS_FAILED, "cannot read the CM's events");
		return NEWS_MISSED;
	}
	if (buffer.first.nlmsg_type == subscribed.id)
		read_row(&buffer.first, &(struct reader){ each, context });
	return announces_removal(&buffer.first, subscribed.id) ? NEWS_UNLOADED : NEWS_READ;
}
