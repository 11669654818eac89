// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds to a failure's explanation: the reason in a REJ's data, and what listens. */
#include <inttypes.h>
#include <sys/stat.h>

#include "why.h"

#define NVME_PORT		4420
#define NVME_DISCOVERY_PORT	8009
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

static bool has_port(json_object *failure, unsigned int port)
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

static const char *listener_text(json_object *listener, json_object *failure)
{
	const char *address = text_of(listener, "address");

	if (!strcmp(address, "0.0.0.0"))
		address = "any IPv4 address";
	else if (!strcmp(address, "::"))
		address = "any IPv6 address (and IPv4, unless it is IPv6-only)";
	return cell("%s on %s%s%s%s", owner_cell(listener) ?: "a listener", address,
		    text_is(listener, "service", text_of(failure, "service")) ? "" :
		    cell(", for %s", text_of(listener, "service")),
		    text_is(listener, "device", text_of(failure, "device")) ? "" :
		    cell(", of %s", text_of(listener, "device")),
		    field(listener, "other_namespace") ? ", in another network namespace" : "");
}

/* It is bound to any address, and so has an id on the failure's device too. */
static bool is_repeat(json_object *listener, json_object *failure)
{
	return (text_is(listener, "address", "0.0.0.0") || text_is(listener, "address", "::")) &&
	       !text_is(listener, "device", text_of(failure, "device"));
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
}
