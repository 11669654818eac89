/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What probes have shown of a host, and the pace at which a port sends them. */
#ifndef CM_PULSE_H
#define CM_PULSE_H

#include "peer.h"

/* The least time between a connection's probes, and between those to a silent host */
#define CM_PROBE_GAP_MS		300
/* A host that has answered nothing for this long is silent. */
#define CM_SILENT_MS		1000
/* A port hands out no turn further ahead than this. */
#define CM_PROBE_QUEUE_MS	60000

/**
 * struct cm_host_view - what a probe needs to know of its host
 * @silent_ms: For how long it has been asked, with no break, and has said nothing.
 * @checks_answered: Counts its answers to host checks.
 * @has_answered: It has answered a probe.
 * @may_ask: False while another connection is asking a silent host.
 */
struct cm_host_view {
	u32 silent_ms;
	u32 checks_answered;
	bool has_answered;
	bool may_ask;
};

/* Context: Any. These need cm_park_prepare() to have succeeded. */
void cm_pulse_view(struct cm_peer *peer, struct cm_host_view *view);
bool cm_pulse_asked(struct cm_peer *peer, bool check);

/* These do nothing for a peer that has never been probed. */
void cm_pulse_answered(struct cm_peer *peer, bool check);
void cm_pulse_end_silence(struct cm_park_queue *queue);

static inline void cm_pulse_heard(struct cm_peer *peer)
{
	struct cm_park_queue *queue = READ_ONCE(peer->queue);

	if (queue && READ_ONCE(queue->pulse.unanswered))
		cm_pulse_end_silence(queue);
}

int cm_pulse_take_turn(struct cm_port *port);

#endif /* CM_PULSE_H */
