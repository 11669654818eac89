/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a connection knows of its probes. exchange/keepalive.c decides when to send one. */
#ifndef CM_PROBE_H
#define CM_PROBE_H

#include "id.h"

struct cm_step;

enum cm_verdict {
	CM_NOT_ASKED,
	CM_ASKING,	/* By hand. Keepalive leaves the last verdict in place. */
	CM_STANDS,
	CM_NO_ANSWER,
};

/**
 * struct cm_probe - a connection's probes, which come in rounds
 * @timer: Fires at @due, and may do so earlier.
 * @used: It has been set. Until then, a rule with no keepalive costs nothing here.
 * @due: When to go on.
 * @began: When the latest round did.
 * @answered: When the peer last confirmed the connection, if @has_answered.
 * @checks_answered: The host's count, when our latest probe was sent.
 * @tries: Those of this round, or 0 between rounds.
 * @ignored: The REPs in a row that drew nothing, although a host check behind them did.
 * @dreqs: The DREQs of this round.
 * @verdict: An enum cm_verdict.
 * @has_asked: A probe has been sent, so an RTU or a REJ may be an answer to one.
 * @has_answered: See @answered.
 * @had_dreq: So has a DREQ.
 * @has_turn: The port's pace lets a probe go at @due.
 * @watching: The round is over, but the host is silent and dead-after runs.
 */
struct cm_probe {
	struct timer_list timer;
	bool used;
	u32 due;
	u32 began;
	u32 answered;
	u32 checks_answered;
	u8 tries;
	u8 ignored;
	u8 dreqs;
	u8 verdict;
	bool has_asked:1, has_answered:1, had_dreq:1, has_turn:1, watching:1;
};

static inline bool cm_is_connected(const struct cm_id *id)
{
	return cm_state_in(id->state, CM_CONNECTED) && id->av.peer;
}

/* All but the first are for an id that has a policy, under its lock. */
bool cm_can_probe(const struct cm_id *id);
void cm_probe_wait(struct cm_probe *probe, u32 ms);
void cm_probe_restart(struct cm_id *id);
void cm_probe_end_round(struct cm_id *id, enum cm_verdict verdict);
void cm_probe_note(struct cm_id *id, const struct cm_step *step, enum cm_state from);

#endif /* CM_PROBE_H */
