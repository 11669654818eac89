/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Two hosts and the wire between them. A message stays on the wire for ever, and
 * may arrive at any time, any number of times or never: that is every loss,
 * repetition and reordering at once.
 */
#ifndef WORLD_H
#define WORLD_H

#include "base/state.h"

#define HOSTS		2
#define HOST_ENDS	3
#define ENDS		(HOSTS * HOST_ENDS)
#define WIRE_SIZE	28

/* Of a REJ */
enum why { WHY_OTHER, WHY_TIMEOUT, WHY_STALE, WHY_NO_LISTENER };

/* Ids are numbered from 1, and never used twice. 0 is "not known". */
struct message {
	u16 type:4;
	u16 about:2;
	u16 why:2;
	u16 from:3;
	u16 to:3;
	/*
	 * The QPN in a REQ, REP or DREQ, where a probing DREQ has 0; the number of a LAP's
	 * transaction; or 1 in REJ 6, and in the DREP for a probe.
	 */
	u16 detail:2;
};

/* An id, with what it has seen of its peer's request, which outlives it */
struct end {
	u8 state;
	u8 remote_id;
	u8 qpn:2, remote_qpn:2, laps_sent:2, last_lap:2;
	u8 passive:1, owns_qpn:1, crossing:1, destroyed:1, seen_type:4;
	struct message final_reply;
	u8 laps_got:7, probed:1;
	/* For the checks: what its consumer has been told */
	u8 laps_reported;
	u32 events;
};

struct world {
	struct end ends[ENDS];
	/* In order, so that equal worlds have equal bytes */
	struct message wire[WIRE_SIZE];
	u8 messages;
	u8 requests[HOSTS];
	u8 restarts;
	/* For the checks: the requests announced since each host started */
	u8 announced[HOSTS];
};

/* The bounds of one search */
struct scenario {
	const char *name;
	enum cm_input request;
	bool peer_to_peer;
	u8 requests[HOSTS];
	u8 ends[HOSTS];
	u8 laps[HOSTS];
	u8 restarts;
	bool mras;
	/* Requests may wait for the window, and be held by their listener. */
	bool full;
	/* Connections are probed, and may be ended by the operator or by dead-after. */
	bool probes;
};

extern const struct scenario *scenario;

#define for_each_end(end, world) \
	for (end = (world)->ends; end < (world)->ends + ENDS; end++)

static inline int id_of(const struct world *world, const struct end *end)
{
	return end - world->ends + 1;
}

static inline int host_of(int id)
{
	return (id - 1) / HOST_ENDS;
}

/* host.c. Those that return false have changed nothing. */
bool start_request(struct world *world, int host, bool queued);
bool give_input(struct world *world, struct end *end, enum cm_input input);
void receive(struct world *world, struct message message);
void restart(struct world *world, int host);

/* checks.c */
void check_event(struct world *world, struct end *end, enum ib_cm_event_type event);
void check_probed(const struct world *world, const struct end *end, struct message message,
		  const struct cm_rule *rule);
void check_agreement(const struct world *world);
void check_silence(struct world world);
void check_settling(struct world world);

/* search.c */
_Noreturn void fail(const char *what);

#endif /* WORLD_H */
