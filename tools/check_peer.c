// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The steps that ask the peer: its CM, and its listener.
 *
 * Many servers take one request and exit, so the listener must not hear ours. A
 * CM looks for the listener first, and only then at the rest of a REQ. So we send
 * one that the peer's kernel must refuse, and read the answer from the REJ's code.
 */
#include <errno.h>
#include <unistd.h>

#include "check.h"

/* Stock resends only after seconds, so one lost packet would look like a dead peer. */
#define TRIES 3

enum {
	ACCEPTED, REJ_UNSUPPORTED = 5, REJ_SERVICE_ID = 8, REJ_STALE = 10, REJ_GID = 12,
	REJ_CONSUMER = 28,
};

static int ask_cm(const struct way *way, const struct target *target, double *sent)
{
	int status = -ETIMEDOUT;

	for (int try = 0; try < TRIES && status == -ETIMEDOUT; try++) {
		*sent = now();
		status = way->by_gid ?
			 af_ib_request(way, IBV_QPT_UD, rdma_cm_service_id(RDMA_PS_UDP, 0)) :
			 sidr_probe(target, sent);
	}
	return status;
}

/*
 * Linux 6.1 shows a stopped QP1 of soft-RoCE as ready. A request to our own
 * address tells, since it meets no wire and no firewall. Only rxe has a "parent".
 */
static bool is_soft_roce_deaf(const struct way *way)
{
	const struct target self = { .gid = way->source, .scope = way->interface.index };
	double sent;

	return !way->infiniband &&
	       !access(cell("/sys/class/infiniband/%s/parent", way->port.ca_name), F_OK) &&
	       ask_cm(way, &self, &sent) == -ETIMEDOUT;
}

static void advise_of_infiniband_silence(const struct way *way, json_object *step)
{
	if (options.lid)
		step_advises(step,
			     "The LID and the GID may not be one active port's: see `ibstat` there.");
	step_advises(step,
		     "The peer may not be %s partition 0x%04x: see /sys/class/infiniband/*/ports/*/pkeys there.",
		     way->pkey & FULL_MEMBER ? "in" : "a full member of", way->pkey);
	if (!(way->pkey & FULL_MEMBER))
		step_advises(step, "We are a limited member, and two of those cannot talk.");
	step_advises(step,
		     "The peer may have hung, or the fabric may be losing packets: see `ibqueryerrors`.");
}

/* The peer's rdma_cm refuses a request if no route leads back by the interface it came on. */
static void advise_of_way_back(const struct way *way, json_object *step)
{
	const char *peer = address_cell(&way->target.gid);

	step_advises(step,
		     "The way back may be wrong: on the peer, `ip route get %s from %s` should name the interface that has %s.",
		     gid_text(&way->source), peer, peer);
}

static void advise_of_link_address(const struct way *way, json_object *step)
{
	const char *hop = address_cell(&way->next_hop);

	if (way->is_permanent)
		step_advises(step,
			     "The permanent entry for %s may be out of date. If its MAC is not %s, run `ip neighbour delete %s dev %s`.",
			     hop, way->link_address, hop, shell_word(way->interface.name));
	else
		step_advises(step,
			     "If %s is not the MAC of the interface with %s, another host or interface answers for that address.",
			     way->link_address, hop);
}

static void advise_of_roce_silence(const struct way *way, json_object *step)
{
	if (!way->answers_echo)
		step_advises(step, "The peer may be down: no ICMP echo has come from it either.");
	step_advises(step,
		     "A firewall on either host, or between them, may drop UDP 4791: see `nft list ruleset`.");
	step_advises(step,
		     "The peer may have no RDMA device on the interface with %s, or another version of RoCE: see `rdma link` there.",
		     gid_text(&way->target.gid));
	advise_of_way_back(way, step);
	step_advises(step, "On soft-RoCE, a failed send may have stopped the peer's QP1.");
}

static void blame_silence(const struct way *way, int status, json_object *step)
{
	if (has_qp1_stopped(way) || is_soft_roce_deaf(way)) {
		blame_qp1(way, step);
		return;
	}
	if (status != -ETIMEDOUT) {
		step_fails(step, "send_failed", "the request could not be sent: %s",
			   strerror(-status));
		step_advises(step, "Run `ibcm why` on this host.");
		return;
	}
	step_fails(step, "no_answer", "the peer's CM answered none of %d requests", TRIES);
	if (way->link_address && !way->infiniband && !way->is_local)
		advise_of_link_address(way, step);
	step_advises(step, "The peer may have no CM loaded: run `modprobe rdma_cm` there.");
	if (way->infiniband)
		advise_of_infiniband_silence(way, step);
	else
		advise_of_roce_silence(way, step);
	step_advises(step, "On the peer, `ibcm check %s` tests its side.",
		     gid_text(&way->source));
}

void check_cm(struct way *way, json_object *step)
{
	double sent;
	int status = ask_cm(way, &way->target, &sent);
	double ms = (now() - sent) * 1000;

	if (status < 0) {
		blame_silence(way, status, step);
		return;
	}
	json_object_object_add(step, "ms", need(json_object_new_double_s(ms, cell("%.3f", ms))));
	step_passes(step, "the peer's CM answered in %.3f ms", ms);
}

/*
 * On RoCE, rdma_cm lets a program choose only the REQ's path. This one's GID for
 * our end is of the other IP family than the peer's, which no CM can route. The
 * packet itself has its usual addresses. RoCE has no limited members, so that P_Key
 * marks the request in the record of failures.
 */
static int ask_roce_listener(const struct way *way)
{
	static const union ibv_gid no_ipv4 = { .raw = { [10] = 0xff, 0xff } };
	static const union ibv_gid no_ipv6 = { .raw = { 0x01 } };	/* 100::, for discarding */
	struct ibv_path_record path = way->path;
	struct rdma_cm_id *id;
	int status;

	path.sgid = IN6_IS_ADDR_V4MAPPED(&way->target.gid) ? no_ipv6 : no_ipv4;
	path.pkey = htobe16(DEFAULT_PKEY & PARTITION_MASK);
	status = cma_resolve_address(&id, RDMA_PS_TCP, &way->target, way->service) ?:
		 cma_set_path(id, &path) ?: cma_request(id, CHECK_QPN);
	rdma_destroy_id(id);
	return status;
}

/* Listeners on TCP ports want an RC QP, so UC is a second reason to refuse. */
static int ask_listener(const struct way *way, uint64_t service_id)
{
	int status = -ETIMEDOUT;

	/* Another check from this host, at the same moment, makes ours look stale. */
	for (int try = 0; try < TRIES && (status == -ETIMEDOUT || status == REJ_STALE); try++)
		status = way->infiniband ? af_ib_request(way, IBV_QPT_UC, service_id) :
					   ask_roce_listener(way);
	return status;
}

static void report_listener(const struct way *way, const char *service, bool unseen,
			    json_object *step)
{
	json_object_object_add(step, "seen_by_server", need(json_object_new_boolean(!unseen)));
	step_passes(step, "something listens on %s", service);
	if (unseen)
		step_advises(step,
			     "The server's program saw nothing: the peer's kernel refused our test request, as it was meant to.");
	else
		step_advises(step,
			     "The peer did not refuse our test request as Linux does, so its program may have seen it. No connection was made.");
	step_advises(step,
		     "If a client still fails, the server may be bound to another address, or refuse it: run `ibcm why` on the peer.");
	if (!way->by_gid && !way->is_local)
		advise_of_way_back(way, step);
}

void check_listener(struct way *way, json_object *step)
{
	uint64_t service_id = rdma_cm_service_id(RDMA_PS_TCP, way->service);
	int expected = way->infiniband ? REJ_CONSUMER : REJ_GID;
	const char *service;
	int status;

	if (!way->service) {
		step_skipped(step, "no port was given");
		return;
	}
	status = ask_listener(way, service_id);
	service = service_text(service_id);
	if (status > 0)
		set_number(step, "code", status);

	if (status == expected || status == ACCEPTED || status == REJ_CONSUMER) {
		report_listener(way, service, status == expected, step);
	} else if (status == REJ_SERVICE_ID) {
		step_fails(step, "no_listener", "nothing listens on %s on the peer's device",
			   service);
		step_advises(step,
			     "The server is not running, does not use RDMA, has another port, or is bound to an address of another device.");
		step_advises(step,
			     "On the peer, run `ibcm why`, or with the stock CM `rdma resource show cm_id`.");
	} else if (status == REJ_UNSUPPORTED) {
		step_fails(step, "denied", "the peer denies us %s, with REJ 5 (unsupported)",
			   service);
		step_advises(step, "Run `ibcm why` on the peer, which names the rule.");
	} else if (status > 0) {
		step_fails(step, "rejected", "the peer sent REJ %d, which does not say who listens",
			   status);
		step_advises(step, "Run `ibcm why` on the peer, or see its log.");
	} else if (status == -ETIMEDOUT) {
		step_fails(step, "no_answer", "the peer's CM answered none of %d requests for %s",
			   TRIES, service);
		step_advises(step,
			     "It may be busy or at a limit: run `ibcm why` on the peer, or wait longer with -W.");
	} else {
		blame_silence(way, status, step);
	}
}
