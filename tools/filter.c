// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which rows the command line asks for. */
#include <unistd.h>

#include "ibcm.h"

static const char *const states[] = {
	"IDLE", "LISTEN", "REQ_SENT", "MRA_REQ_RCVD", "REP_RCVD", "MRA_REP_SENT",
	"REQ_RCVD", "MRA_REQ_SENT", "REP_SENT", "MRA_REP_RCVD", "ESTABLISHED",
	"LAP_IDLE", "LAP_SENT", "MRA_LAP_RCVD", "LAP_RCVD", "MRA_LAP_SENT",
	"DREQ_SENT", "DREQ_RCVD", "TIMEWAIT", "SIDR_REQ_SENT", "SIDR_REQ_RCVD",
	"HELD", "REQ_QUEUED", "SIDR_REQ_QUEUED", "CUT", "CUT_DREQ_SENT", "CUT_TIMEWAIT",
	"CLOSING", "DESTROYED",
};

/* The filters, in the form that rows have */
static const char *state;
static struct peer peer;
static uint64_t service_id;

static void prepare_state(void)
{
	char *name = need(strdup(options.state));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i < COUNT(states); i++)
		if (!strcasecmp(name, states[i]))
			state = states[i];
	free(name);
	if (state)
		return;

	fprintf(stderr, "ibcm: there is no state \"%s\"; the states are", options.state);
	for (size_t i = 0; i < COUNT(states); i++)
		fprintf(stderr, " %s", states[i]);
	fputc('\n', stderr);
	exit(STATUS_USAGE);
}

/* Only a warning: failures outlive their device, and one may yet come. */
void warn_of_missing_device(const char *name)
{
	if (access(cell("/sys/class/infiniband/%s", name), F_OK))
		warnx("there is now no device \"%s\"", name);
}

void filter_prepare(void)
{
	const char *error = options.peer ? parse_peer(options.peer, &peer) : NULL;

	if (options.state)
		prepare_state();
	if (!error && options.service)
		error = parse_service(options.service, &service_id);
	if (error)
		errx(STATUS_USAGE, "%s", error);
	if (options.device && !options.target)
		warn_of_missing_device(options.device);
}

static bool address_passes(const char *text)
{
	unsigned int bytes = peer.prefix / 8, bits = peer.prefix % 8;
	struct in6_addr gid;

	return text && parse_gid(text, &gid) && !memcmp(&gid, &peer.gid, bytes) &&
	       !(bits && (gid.s6_addr[bytes] ^ peer.gid.s6_addr[bytes]) >> (8 - bits));
}

/* A connection stays established while its alternate path changes. */
static bool state_passes(json_object *row)
{
	const char *its = text_of(row, "state");

	return its && (!strcmp(its, state) ||
		       (!strcmp(state, "ESTABLISHED") && strstr(its, "LAP_")));
}

/* A listener passes if it would take a request for the service. */
static bool service_passes(json_object *row)
{
	const char *mask = text_of(row, "service_mask");
	const char *text = text_of(row, "service_id");
	uint64_t its;

	if (!text)
		return false;
	its = strtoull(text, NULL, 16);
	return its == (service_id & (mask ? strtoull(mask, NULL, 16) : UINT64_MAX)) ||
	       is_rdma_cm_port(its, service_id);
}

bool filter_passes(json_object *row)
{
	/* A listener has no port, since it serves them all. */
	bool on_port = !options.port || !field(row, "port") ||
		       number_of(row, "port") == options.port;

	return on_port && (!options.device || text_is(row, "device", options.device)) &&
	       (!state || state_passes(row)) &&
	       (!peer.has_gid || address_passes(text_of(row, "peer")) ||
		address_passes(text_of(row, "peer_ip"))) &&
	       (!peer.lid || number_of(row, "peer_lid") == peer.lid) &&
	       (!options.service || service_passes(row));
}
