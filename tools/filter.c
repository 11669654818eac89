// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which rows the command line asks for. */
#include <netdb.h>
#include <time.h>

#include "ibcm.h"

#define MAX_QPN 0xffffff
#define PARTITION_BITS 0x7fff
#define COMM_LENGTH 15

static const char *const states[] = {
	"IDLE", "LISTEN", "DESTROYED", CONNECTION_STATES
};

/* The filters, in the form that rows have */
static const char *state, *device, *interface, *owner, *short_owner;
static struct peer *peers;
static size_t peer_count;
static uint64_t service_id, service_port, pid, qpn;
static double since;

/* Either case will do, and a dash for an underscore. */
static bool begins_with(const char *name, const char *typed)
{
	for (; *typed; name++, typed++)
		if (strncasecmp(name, typed, 1) && !(*name == '_' && *typed == '-'))
			return false;
	return true;
}

bool is_spelt(const char *name, const char *typed)
{
	return name && strlen(name) == strlen(typed) && begins_with(name, typed);
}

/* The names that begin with @typed, each after a space, for a message before the exit */
const char *choices(const char *const *names, size_t count, const char *typed)
{
	size_t length;
	char *text;
	FILE *list = need(open_memstream(&text, &length));

	for (size_t i = 0; i < count; i++)
		if (begins_with(names[i], typed))
			fprintf(list, " %s", names[i]);
	fclose(list);
	return need(text);
}

static void prepare_state(void)
{
	size_t matches = 0;

	for (size_t i = 0; i < COUNT(states); i++) {
		if (!begins_with(states[i], options.state))
			continue;
		state = states[i];
		if (is_spelt(state, options.state))
			return;
		matches++;
	}
	if (matches != 1)
		errx(STATUS_USAGE, matches ? "the state \"%s\" could be%s" :
					     "there is no state \"%s\"; the states are%s",
		     escaped(options.state),
		     choices(states, COUNT(states), matches ? options.state : ""));
}

static struct peer *new_peer(void)
{
	peers = need(reallocarray(peers, peer_count + 1, sizeof(*peers)));
	return memset(&peers[peer_count++], 0, sizeof(*peers));
}

static void prepare_peers(void)
{
	const struct addrinfo hints = {
		.ai_family = AF_INET6, .ai_flags = AI_V4MAPPED | AI_ALL, .ai_socktype = SOCK_DGRAM,
	};
	const char *text = options.peer, *error = parse_peer(text, new_peer());
	struct addrinfo *addresses;
	int failure;

	if (!error)
		return;
	/* A mistyped address is no name. */
	if (strpbrk(text, ":/") || !text[strspn(text, "0123456789.")] ||
	    !strncasecmp(text, "0x", 2))
		errx(STATUS_USAGE, "%s", error);
	failure = getaddrinfo(text, NULL, &hints, &addresses);
	if (failure)
		errx(STATUS_USAGE, "%s, and as a host's name: %s", error, gai_strerror(failure));
	peer_count = 0;
	for (struct addrinfo *each = addresses; each; each = each->ai_next)
		*new_peer() = (struct peer){
			true, ((struct sockaddr_in6 *)each->ai_addr)->sin6_addr, GID_BITS
		};
	freeaddrinfo(addresses);
}

/* What follows the seconds of a time: a fraction, and a zone unless it is local */
static bool finish_time(const char *rest, struct tm *time, double *seconds)
{
	size_t digits = *rest == '.' ? 1 + strspn(rest + 1, "0123456789") : 0;
	double fraction = digits ? strtod(rest, NULL) : 0;
	struct tm zone = {};

	rest += digits;
	if (!*rest) {
		*seconds = mktime(time) + fraction;
		return true;
	}
	rest = strptime(strcmp(rest, "z") ? rest : "Z", "%z", &zone);
	*seconds = timegm(time) - zone.tm_gmtoff + fraction;
	return rest && !*rest;
}

static void prepare_since(void)
{
	static const char *const formats[] = {
		"%FT%T", "%Ft%T", "%F %T", "%FT%R", "%F %R", "%F", "%T", "%R",
	};
	time_t now = time(NULL);
	struct timeval exactly;
	double ns;

	if (parse_time(options.since, &ns)) {
		gettimeofday(&exactly, NULL);
		since = exactly.tv_sec + exactly.tv_usec / 1e6 - ns / NS_PER_SECOND;
		return;
	}
	for (size_t i = 0; i < COUNT(formats); i++) {
		struct tm today = *localtime(&now), typed = {
			.tm_year = today.tm_year, .tm_mon = today.tm_mon, .tm_mday = today.tm_mday,
			.tm_isdst = -1,
		};
		const char *rest = strptime(options.since, formats[i], &typed);

		if (!rest || !finish_time(rest, &typed, &since))
			continue;
		/* A time of day is the latest such time. */
		if (since > now + 1 && !strstr(formats[i], "%F"))
			since -= 24 * 3600;
		return;
	}
	errx(STATUS_USAGE,
	     "since takes a time such as 10m, 14:30 or \"2026-03-01 14:30\", not \"%s\"",
	     escaped(options.since));
}

static void prepare_number(const char *word, const char *text, uint64_t most, uint64_t *number)
{
	if (text && !parse_number(text, most, number))
		errx(STATUS_USAGE, "%s takes a number up to %u, not \"%s\"", word,
		     (unsigned int)most, escaped(text));
}

static const char *prepare_name(const char *name)
{
	return name ? need(strdup(escaped(name))) : NULL;
}

/* find_device() must have turned an interface into its device. */
void filter_prepare(void)
{
	const char *error = options.service ? parse_service(options.service, &service_id) : NULL;

	if (error)
		errx(STATUS_USAGE, "%s", error);
	if (options.state)
		prepare_state();
	if (options.peer)
		prepare_peers();
	if (options.since)
		prepare_since();
	prepare_number("port", options.service_port, UINT16_MAX, &service_port);
	prepare_number("pid", options.pid, INT32_MAX, &pid);
	prepare_number("qpn", options.qpn, MAX_QPN, &qpn);
	device = prepare_name(options.device);
	interface = prepare_name(options.interface);
	owner = prepare_name(options.owner);
	/* The kernel keeps only the start of a process's name. */
	short_owner = owner ? need(strndup(owner, COMM_LENGTH)) : NULL;
}

/* A listener has no port, since it serves them all; and only RoCE has interfaces. */
bool filter_passes_device(json_object *row)
{
	unsigned int pkey = strtoul(text_of(row, "pkey") ?: "0", NULL, 16);

	return (!device || text_is(row, "device", device)) &&
	       (!options.port || !field(row, "port") || number_of(row, "port") == options.port) &&
	       (!interface || !field(row, "interface") || text_is(row, "interface", interface)) &&
	       (!options.partition || !pkey || !((pkey ^ options.partition) & PARTITION_BITS));
}

static bool address_passes(const struct peer *peer, const char *text)
{
	unsigned int bytes = peer->prefix / 8, bits = peer->prefix % 8;
	struct in6_addr gid;

	return text && parse_gid(text, &gid) && !memcmp(&gid, &peer->gid, bytes) &&
	       !(bits && (gid.s6_addr[bytes] ^ peer->gid.s6_addr[bytes]) >> (8 - bits));
}

static bool peer_passes(json_object *row)
{
	for (const struct peer *peer = peers; peer < peers + peer_count; peer++)
		if (peer->lid ? number_of(row, "peer_lid") == peer->lid :
				address_passes(peer, text_of(row, "peer")) ||
				address_passes(peer, text_of(row, "peer_ip")))
			return true;
	return false;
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

static bool port_passes(json_object *row)
{
	return is_rdma_cm_port(strtoull(text_of(row, "service_id") ?: "0", NULL, 16), service_port);
}

static bool owner_passes(json_object *row)
{
	return (!options.pid || (field(row, "pid") && number_of(row, "pid") == pid)) &&
	       (!owner || is_spelt(text_of(row, "process"), owner) ||
		is_spelt(text_of(row, "process"), short_owner) ||
		is_spelt(text_of(row, "kernel_user"), owner) ||
		is_spelt(text_of(row, "module"), owner));
}

/* A record goes by its time, and a connection by when its id was made. */
static bool since_passes(json_object *row)
{
	if (field(row, "time"))
		return seconds_of(row) >= since;
	return time(NULL) - (time_t)number_of(row, "age") >= (time_t)since;
}

bool filter_passes(json_object *row)
{
	if (!filter_passes_device(row) || (state && !state_passes(row)) ||
	    (peers && !peer_passes(row)) || (options.service && !service_passes(row)) ||
	    (options.service_port && !port_passes(row)) ||
	    (options.qpn && !(field(row, "qpn") && number_of(row, "qpn") == qpn)) ||
	    (options.since && !since_passes(row)) ||
	    (options.cause && !is_spelt(text_of(row, "cause"), options.cause)))
		return false;
	if (!options.pid && !options.owner)
		return true;
	add_owner(row);
	return owner_passes(row);
}
