/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that the layers know of diag/. They report each event here, once. */
#ifndef CM_DIAG_H
#define CM_DIAG_H

#include "capture.h"
#include "icm.h"
#include "base/state.h"

struct cm_address;
struct cm_device;
struct cm_id;
struct cm_peer;
struct cm_port;
struct cm_step;

enum cm_counter_group {
	CM_TX_MSGS,
	CM_TX_RETRIES,
	CM_RX_MSGS,
	CM_RX_DUPLICATES,
	CM_COUNTER_GROUPS
};

int cm_netlink_start(void);
void cm_netlink_stop(void);
void cm_netlink_add_port(struct cm_port *port);
void cm_netlink_remove_port(struct cm_port *port);

/* The handshakes that took up to 64 us, four times that, and so on; and the rest */
#define CM_HANDSHAKE_BUCKETS 12
#define CM_HANDSHAKE_BOUND_US(bucket) (64U << 2 * (bucket))

int cm_counters_start(struct cm_port *port);
void cm_counters_stop(struct cm_port *port);
unsigned long cm_count_messages(struct cm_port *port, enum cm_counter_group group,
				enum cm_msg_type type);
unsigned long cm_count_reason(struct cm_port *port, enum cm_reason reason);
unsigned long cm_count_handshakes(struct cm_port *port, unsigned int bucket);
u64 cm_count_handshake_us(struct cm_port *port);

void cm_report_sent(struct cm_peer *peer, const struct ib_mad *msg, bool again);
void cm_report_received(struct cm_port *port, const struct cm_address *peer,
			const struct ib_mad *msg);
void cm_report_duplicate(struct cm_port *port, const struct ib_mad *msg);
void cm_report_oddity(struct cm_port *port, enum cm_reason reason);
void cm_report_refusal(struct cm_port *port, const struct cm_address *peer,
		       const struct ib_mad *msg, enum cm_reason reason);
void cm_report_denial(struct cm_port *port, const struct cm_address *peer,
		      const struct ib_mad *msg, u32 rule);
void cm_report_bad_path(struct cm_device *dev, const struct ib_mad *request,
			struct sa_path_rec *path, const struct ib_gid_attr *sgid_attr,
			int error);

/* Under the id's lock */
void cm_report_resend(struct cm_id *id);
void cm_report_turned_away(struct cm_id *id, const void *private_data, int error);
void cm_report_limit(struct cm_id *id, enum cm_reason reason);
void cm_report_peer_time(struct cm_id *id, u8 code);
void cm_report_transition(struct cm_id *id, enum cm_state from,
			  const struct cm_step *step);

/* The step has its rule, which may be to refuse, and has changed nothing yet. */
static __always_inline void cm_report_decision(const struct cm_id *id, const struct cm_step *step)
{
	if (cm_icm_traced())
		cm_icm_decision(id, step);
}

static __always_inline void cm_report_no_qp_attr(const struct cm_id *id, enum ib_qp_state state)
{
	if (cm_icm_traced())
		cm_icm_no_qp_attr(id, state);
}

#endif /* CM_DIAG_H */
