// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which rows the command line asks for. */
#include <unistd.h>

#include "ibcm.h"

static const char *const states[] = {
	"IDLE", "LISTEN", "REQ_SENT", "MRA_REQ_RCVD", "REP_RCVD", "MRA_REP_SENT",
	"REQ_RCVD", "MRA_REQ_SENT", "REP_SENT", "MRA_REP_RCVD", "ESTABLISHED",
	"LAP_IDLE", "LAP_SENT", "MRA_LAP_RCVD", "LAP_RCVD", "MRA_LAP_SENT",
	"DREQ_SENT", "DREQ_RCVD", "TIMEWAIT", "SIDR_REQ_SENT", "SIDR_REQ_RCVD",
	"HELD", "REQ_QUEUED", "SIDR_REQ_QUEUED", "CLOSING", "DESTROYED",
};

/* The filters, in the form that rows have */
static const char *state;
static char *peer_gid;
static uint64_t peer_lid;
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

void filter_prepare(void)
{
	struct in6_addr gid;

	if (options.state)
		prepare_state();
	if (options.peer && parse_gid(options.peer, &gid))
		peer_gid = need(strdup(gid_text(&gid)));
	else if (options.peer && (!parse_number(options.peer, UINT32_MAX, &peer_lid) || !peer_lid))
		errx(STATUS_USAGE, "\"%s\" is not an IP address, a GID or a LID", options.peer);
	if (options.service && !parse_service(options.service, &service_id))
		errx(STATUS_USAGE, "\"%s\" is not a service ID, a port, or one such as tcp:4420",
		     options.service);
	/* Only a warning: failures outlive their device, and one may yet come. */
	if (options.device && !options.target &&
	    access(cell("/sys/class/infiniband/%s", options.device), F_OK))
		warnx("there is now no device \"%s\"", options.device);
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
	       (!peer_gid || text_is(row, "peer", peer_gid)) &&
	       (!peer_lid || number_of(row, "peer_lid") == peer_lid) &&
	       (!options.service || service_passes(row));
}
