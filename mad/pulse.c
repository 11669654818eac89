// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What probes have shown of a host, and the pace at which a port sends them. */
#include "pulse.h"
#include "base/clock.h"

/* Silence proves nothing about a time in which nobody asked, so such a break ends it. */
#define CM_PULSE_BREAK_MS 3000

static bool cm_silence_lasts(const struct cm_pulse *pulse, u32 now)
{
	return pulse->unanswered && now - pulse->last_asked <= CM_PULSE_BREAK_MS;
}

void cm_pulse_view(struct cm_peer *peer, struct cm_host_view *view)
{
	const struct cm_pulse *pulse = &peer->queue->pulse;
	unsigned long flags;
	u32 now;

	spin_lock_irqsave(&peer->queue->lock, flags);
	now = cm_now();
	view->silent_ms = cm_silence_lasts(pulse, now) ? pulse->last_asked - pulse->first_asked : 0;
	view->checks_answered = pulse->checks_answered;
	view->has_answered = pulse->has_answered;
	view->may_ask = view->silent_ms < CM_SILENT_MS ||
			now - pulse->last_asked >= CM_PROBE_GAP_MS;
	spin_unlock_irqrestore(&peer->queue->lock, flags);
}

/* A probe is being sent. Returns true if a host @check is wanted, and is due. */
bool cm_pulse_asked(struct cm_peer *peer, bool check)
{
	struct cm_pulse *pulse = &peer->queue->pulse;
	unsigned long flags;
	u32 now;

	spin_lock_irqsave(&peer->queue->lock, flags);
	now = cm_now();
	if (!cm_silence_lasts(pulse, now))
		pulse->first_asked = now;
	pulse->last_asked = now;
	WRITE_ONCE(pulse->unanswered, true);
	check = check && now - pulse->last_checked >= CM_PROBE_GAP_MS / 2;
	if (check)
		pulse->last_checked = now;
	spin_unlock_irqrestore(&peer->queue->lock, flags);
	return check;
}

void cm_pulse_end_silence(struct cm_park_queue *queue)
{
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	WRITE_ONCE(queue->pulse.unanswered, false);
	spin_unlock_irqrestore(&queue->lock, flags);
}

/* The host has answered a probe, which may have been a host @check. */
void cm_pulse_answered(struct cm_peer *peer, bool check)
{
	struct cm_park_queue *queue = READ_ONCE(peer->queue);
	unsigned long flags;

	if (!queue)
		return;
	spin_lock_irqsave(&queue->lock, flags);
	queue->pulse.has_answered = true;
	queue->pulse.checks_answered += check;
	spin_unlock_irqrestore(&queue->lock, flags);
}

/**
 * cm_pulse_take_turn - find when a probe may go
 * @port: Its port.
 *
 * Turns go in order of asking, and are evenly spaced: a second's worth at once would
 * overrun the peer.
 *
 * Context: Any.
 * Return: The ms until its turn; or -EBUSY if too many are waiting for theirs.
 */
int cm_pulse_take_turn(struct cm_port *port)
{
	unsigned int rate = CM_PARAM(max_port_probes);
	struct cm_probe_turns *turns = &port->probe_turns;
	unsigned long flags;
	int wait = -EBUSY;
	u32 now;

	spin_lock_irqsave(&turns->lock, flags);
	now = cm_now();
	turns->ahead_ms -= min(turns->ahead_ms, now - turns->since);
	turns->since = now;
	if (rate && turns->ahead_ms < CM_PROBE_QUEUE_MS) {
		wait = turns->ahead_ms;
		turns->ahead_ms += div_u64_rem((u64)min(turns->remainder, rate) + MSEC_PER_SEC,
					       rate, &turns->remainder);
		atomic_inc(cm_rate_now(&turns->taken));
	}
	spin_unlock_irqrestore(&turns->lock, flags);
	return wait;
}
