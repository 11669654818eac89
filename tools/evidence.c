// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds to a failure's explanation: a REJ's reason, what listens, and our own port's faults. */
#include <inttypes.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ping.h"
#include "why.h"

#define SRP_LOGIN_REJ		0xc2
#define SRP_FIRST_REASON	0x00010000
#define MAX_LISTENERS_NAMED	8

/* By the status of NVMe over RDMA, from 1 */
static const char *const nvme_reasons[] = {
	"the request's private data has the wrong length, so the client is no NVMe host",
	"the request's format is unknown, so the client may be no NVMe host",
	"the queue's number is invalid",
	"the host's send queue is too large",
	"the host's receive queue is too large",
	"the target lacks the resources for the queue; try fewer or smaller queues",
	"the number of incoming RDMA reads is invalid",
	"the number of outgoing RDMA reads is invalid",
	"the controller's ID is invalid",
};

/* With what Linux's target means by each */
static const char *const srp_reasons[] = {
	"the target cannot establish the channel",
	"the target lacks resources, or its port is not enabled",
	"the initiator's largest information unit is too large, or too small",
	"the channel cannot be associated: the id_ext or ioc_guid is not this target's",
	"the target does not support the buffer descriptors' format",
	"the target does not support multiple channels",
	"the channel limit is reached, or the target has no ACL for this initiator",
};

bool has_port(json_object *failure, unsigned int port)
{
	return text_is(failure, "service", cell("tcp:%u", port));
}

static const char *refusal_text(json_object *failure)
{
	uint8_t data[8] = {};
	size_t length = strlen(text_of(failure, "data")) / 2;
	uint32_t srp_reason;

	bytes_of(failure, "data", data, sizeof(data));
	srp_reason = ((uint32_t)data[4] << 24 | data[5] << 16 | data[6] << 8 | data[7]) -
		     SRP_FIRST_REASON;
	if (data[0] == SRP_LOGIN_REJ && srp_reason < COUNT(srp_reasons))
		return cell("SRP says that %s.", srp_reasons[srp_reason]);

	/* A record format of 0, and a status, in 16 bits each. Any program may send as much. */
	if (length != 3 || data[0] || data[1] || data[2] > COUNT(nvme_reasons))
		return NULL;
	return cell(has_port(failure, NVME_PORT) || has_port(failure, NVME_DISCOVERY_PORT) ?
		    "NVMe-oF says that %s." : "If this is NVMe-oF, it says that %s.",
		    nvme_reasons[data[2] - 1]);
}

static void add_to_explanation(json_object *failure, const char *text)
{
	set_formatted(failure, "explanation", "%s%s", text_of(failure, "explanation"), text);
}

void add_refusal_text(json_object *failure)
{
	const char *text = field(failure, "data") ? refusal_text(failure) : NULL;

	if (text) {
		set_text(failure, "data_text", text);
		add_to_explanation(failure, cell(" %s", text));
	}
	if (field(failure, "data"))
		add_to_explanation(failure, cell(" The refusal's data is %s.",
						 text_of(failure, "data")));
	else if (field(failure, "has_data"))
		add_to_explanation(failure, " The refusal has data, which root may see.");
}

/* False if that cannot be told: the owner is the kernel, or another user. */
static bool is_in_another_namespace(json_object *listener)
{
	struct stat ours, its;

	return field(listener, "pid") && !stat("/proc/self/ns/net", &ours) &&
	       !stat(cell("/proc/%" PRIu64 "/ns/net", number_of(listener, "pid")), &its) &&
	       ours.st_ino != its.st_ino;
}

/* By a signal or a debugger. The state follows the name, which may itself have a ")". */
static bool is_stopped(json_object *listener)
{
	const char *end = strrchr(file_text(cell("/proc/%" PRIu64 "/stat",
						 number_of(listener, "pid"))), ')');

	return end && (!strncmp(end, ") T", 3) || !strncmp(end, ") t", 3));
}

static const char *listener_text(json_object *listener, json_object *failure)
{
	const char *address = text_of(listener, "address");

	if (!strcmp(address, "0.0.0.0"))
		address = "any IPv4 address";
	else if (!strcmp(address, "::"))
		address = "any IPv6 address (and IPv4, unless it is IPv6-only)";
	return cell("%s on %s%s%s%s%s", owner_cell(listener) ?: "a listener", address,
		    text_is(listener, "service", text_of(failure, "service")) ? "" :
		    cell(", for %s", text_of(listener, "service")),
		    text_is(listener, "device", text_of(failure, "device")) ? "" :
		    cell(", of %s", text_of(listener, "device")),
		    field(listener, "other_namespace") ? ", in another network namespace" : "",
		    is_stopped(listener) ? ", but its process is stopped" : "");
}

/* It is bound to any address, and so has an id on the failure's device too. */
static bool is_repeat(json_object *listener, json_object *failure)
{
	return (text_is(listener, "address", "0.0.0.0") || text_is(listener, "address", "::")) &&
	       !text_is(listener, "device", text_of(failure, "device"));
}

static void read_sockets(const char *path, bool *listens)
{
	FILE *file = fopen(path, "r");
	unsigned int port, state;
	char line[256];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "%*u: %*[0-9A-F]:%4x %*s %x", &port, &state) == 2) {
			/* The listeners come first, and the rest may be many. */
			if (state != TCP_LISTEN)
				break;
			listens[port] = true;
		}
	fclose(file);
}

/* rdma_cm's TCP ports are not the sockets', though they have the same numbers. */
static bool has_tcp_socket(json_object *failure)
{
	uint16_t port = strtoull(text_of(failure, "service_id") ?: "0", NULL, 16);
	static bool known, listens[UINT16_MAX + 1];

	if (!known) {
		read_sockets("/proc/net/tcp", listens);
		read_sockets("/proc/net/tcp6", listens);
		known = true;
	}
	return has_port(failure, port) && listens[port];
}

/* Adds "listening": rdma_cm's listeners for the same port, as they are now. */
void add_listening(json_object *failure)
{
	json_object *id, *listening = need(json_object_new_array());
	size_t count = 0;

	json_object_object_add(failure, "listening", listening);
	for_each_row(id, core_listeners(failure)) {
		json_object *listener;

		if (is_repeat(id, failure))
			continue;
		listener = copy_row(id);
		set_owner(listener, id);
		if (is_in_another_namespace(listener))
			json_object_object_add(listener, "other_namespace",
					       need(json_object_new_boolean(true)));
		if (count < MAX_LISTENERS_NAMED)
			add_to_explanation(failure, cell("%s%s", count ? "; " : " Listening now: ",
							 listener_text(listener, failure)));
		append_row(listener, listening);
		json_object_put(listener);
		count++;
	}
	if (count)
		add_to_explanation(failure, count > MAX_LISTENERS_NAMED ? "; and more." : ".");
	else if (has_tcp_socket(failure))
		add_to_explanation(failure,
				   " A plain TCP socket listens on that port now, so the server may be set up without RDMA.");
}

static const char *port_path(json_object *failure, const char *file)
{
	return cell("/sys/class/infiniband/%s/ports/%" PRIu64 "/%s", text_of(failure, "device"),
		    number_of(failure, "port"), file);
}

/* The port's "gids" or "pkeys" as they are now, as an object's keys; NULL if it has gone */
static json_object *port_table(json_object *failure, const char *name)
{
	static json_object *tables;
	char folder[PATH_MAX];
	struct in6_addr gid;
	json_object *table;

	snprintf(folder, sizeof(folder), "%s", port_path(failure, name));
	tables = tables ?: need(json_object_new_object());
	if (field(tables, folder) || access(folder, F_OK))
		return field(tables, folder);

	table = need(json_object_new_object());
	json_object_object_add(tables, folder, table);
	for (unsigned int i = 0; !access(cell("%s/%u", folder, i), F_OK); i++) {
		const char *entry = file_text(cell("%s/%u", folder, i));

		set_number(table, parse_gid(entry, &gid) ? gid_text(&gid) : entry, i);
	}
	return table;
}

static bool port_lacks_gid(json_object *failure, const char *name)
{
	json_object *gids = field(failure, name) ? port_table(failure, "gids") : NULL;

	return gids && !field(gids, text_of(failure, name));
}

bool is_for_another_gid(json_object *failure)
{
	return port_lacks_gid(failure, "asked_for");
}

/* A path's own P_Key does not tell: IPoIB's always has the full member's bit. */
static bool is_limited_member(json_object *failure)
{
	unsigned int pkey = strtoul(text_of(failure, "pkey") ?: "0", NULL, 16) & PARTITION_MASK;
	json_object *pkeys = port_table(failure, "pkeys");

	return pkey && field(pkeys, cell("0x%04x", pkey)) &&
	       !field(pkeys, cell("0x%04x", pkey | FULL_MEMBER));
}

/* Adds what this host has to do with a message that went unanswered. */
void add_own_faults(json_object *failure)
{
	const char *rule = text_is(failure, "message", "DREQ") ? "disconnect" : "connect";
	unsigned int state = file_number(port_path(failure, "state"));

	if (text_is(failure, "reason", "no_answer") && field(failure, cell("%s_timeout_ms", rule)))
		add_to_explanation(failure,
				   cell(" A %s-timeout in `ibcm policy show` set this wait.",
					rule));
	if (field(failure, "heard"))
		return;

	if (state && state != PORT_ACTIVE)
		add_to_explanation(failure, " Our own port is not active now.");
	else if (text_is(failure, "link", "roce") && port_lacks_gid(failure, "local"))
		add_to_explanation(failure, cell(" Our address %s has gone from the port.",
						 text_of(failure, "local")));
	else if (is_limited_member(failure))
		add_to_explanation(failure,
				   " Our port is a limited member of the partition, so only a full member hears it.");
}
