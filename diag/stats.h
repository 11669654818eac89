/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every message, transition and refusal is reported here, once. */
#ifndef CM_STATS_H
#define CM_STATS_H

#include "base/state.h"
#include "mad/peer.h"

struct cm_id;
struct cm_step;

enum cm_counter_group {
	CM_TX_MSGS,
	CM_TX_RETRIES,
	CM_RX_MSGS,
	CM_RX_DUPLICATES,
	CM_COUNTER_GROUPS
};

struct cm_counters {
	unsigned long messages[CM_COUNTER_GROUPS][CM_MSG_TYPES];
	unsigned long refusals[CM_REASON_COUNT];
};

int cm_stats_start(struct cm_port *port);
void cm_stats_stop(struct cm_port *port);

unsigned long cm_stats_messages(struct cm_port *port, enum cm_counter_group group,
				enum cm_msg_type type);
unsigned long cm_stats_refusals(struct cm_port *port, enum cm_reason reason);

void cm_report_sent(struct cm_peer *peer, const struct ib_mad *msg, bool again);
void cm_report_received(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg);
void cm_report_duplicate(struct cm_port *port, const struct ib_mad *msg);
void cm_report_oddity(struct cm_port *port, enum cm_reason reason);
void cm_report_refusal(struct cm_port *port, const struct cm_address *peer,
		       const struct ib_mad *msg, enum cm_reason reason);
void cm_report_limit(struct cm_id *id, enum cm_reason reason);
void cm_report_peer_time(struct cm_id *id, u8 code);
void cm_report_transition(struct cm_id *id, enum cm_state from,
			  const struct cm_step *step);

#endif /* CM_STATS_H */
