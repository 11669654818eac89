// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Asks a peer whether a connection still stands. Documentation/keepalive.rst has the
 * timelines and the risks.
 *
 * A REP draws an RTU from a peer that has the connection. One that has forgotten it may
 * say so only to a DREQ, and that is not harmless everywhere. So the DREQ waits until
 * many REPs have been ignored by a host that answered a SIDR_REQ behind each of them.
 */
#include "exchange.h"
#include "keepalive.h"
#include "base/clock.h"
#include "diag/diag.h"

#define CM_ROUND_TRIES		16
#define CM_IGNORED_REPS		8
#define CM_ROUND_DREQS		3
/* mlx4's proxy does for 30 s after a DREQ. A round that waits for its turns can take longer. */
#define CM_PROXY_REMEMBERS_MS	20000
/* The longest time between probes within a round, or while dead-after runs */
#define CM_PROBE_SLOW_MS	1000

static void cm_send_probe(struct cm_id *id, enum cm_input input, unsigned int flags)
{
	struct ib_mad msg __uninitialized;
	struct cm_step step = { .input = input, .msg = &msg, .send_flags = flags };

	cm_encode_probe(&msg, id, cm_decide(id->state, input)->send);
	cm_step(id, &step);
}

/* Once its proxy has forgotten our id, a live connection's DREQ would draw a DREP too. */
static bool cm_dreq_is_due(const struct cm_probe *probe, const struct cm_port *port)
{
	return probe->ignored == CM_IGNORED_REPS &&
	       (!port->mlx4 || !probe->had_dreq ||
		(probe->dreqs && cm_now() - probe->began < CM_PROXY_REMEMBERS_MS));
}

static void cm_ask(struct cm_id *id, struct cm_peer *peer, const struct cm_host_view *host)
{
	struct cm_probe *probe = &id->policy->probe;
	bool check = cm_pulse_asked(peer, probe->tries);
	/* The link that the shared handle picks may be what lost the first. */
	unsigned int flags = CM_SEND_UNASKED | (probe->tries ? CM_SEND_OWN_LABEL : 0);

	if (probe->tries && host->checks_answered != probe->checks_answered)
		probe->ignored = min(probe->ignored + 1, CM_IGNORED_REPS);
	probe->checks_answered = host->checks_answered;
	probe->has_asked = true;

	if (probe->tries && !id->passive && !probe->has_answered)
		cm_send_probe(id, CM_REPEAT_RTU, flags);
	if (cm_dreq_is_due(probe, peer->port)) {
		probe->dreqs++;
		probe->had_dreq = true;
		cm_send_probe(id, CM_PROBE_HARD, flags);
	} else {
		cm_send_probe(id, CM_PROBE, flags);
	}
	if (check)
		cm_send_probe(id, CM_CHECK_HOST, flags);
	/* If our own port sends nothing, the host has not been asked. */
	if (READ_ONCE(peer->port->send_failed) || cm_drain_waiting_ms(peer->port) >= CM_SILENT_MS)
		cm_pulse_heard(peer);
}

/* Returns false if the probe has to wait, which is then seen to. */
static bool cm_await_turn(struct cm_id *id, struct cm_port *port)
{
	struct cm_probe *probe = &id->policy->probe;
	int wait = probe->has_turn ? 0 : cm_pulse_take_turn(port);

	probe->has_turn = wait > 0;
	if (wait < 0 || wait > CM_PROBE_SLOW_MS)
		cm_report_limit(id, CM_REASON_PROBE_LIMIT);
	if (wait < 0)
		wait = CM_PROBE_SLOW_MS + CM_PROBE_SLOW_MS * get_random_u8() / 256;
	if (wait)
		cm_probe_wait(probe, wait);
	return !wait;
}

/* Returns false if the round has ended without an answer. */
static bool cm_round_goes_on(struct cm_id *id, bool dead_after_runs)
{
	struct cm_probe *probe = &id->policy->probe;

	if (probe->watching && !dead_after_runs) {
		/* The host is back, and may have been reset. */
		probe->watching = false;
		probe->tries = 1;
	}
	if (probe->tries < CM_ROUND_TRIES && probe->dreqs < CM_ROUND_DREQS)
		return true;

	if (probe->dreqs)
		probe->ignored = 0;
	if (!dead_after_runs) {
		cm_probe_end_round(id, CM_NO_ANSWER);
		return false;
	}
	probe->verdict = CM_NO_ANSWER;
	probe->dreqs = 0;
	probe->tries = CM_ROUND_TRIES;
	probe->watching = true;
	return true;
}

/* Returns 0 if no silence may end the connection. */
static u32 cm_dead_after(const struct cm_id *id, const struct cm_host_view *host)
{
	/* Probes take one path, and the QP may be using the other. */
	if (!host->has_answered || (id->alt && id->alt->loaded) ||
	    !cm_id_setting(id, CM_KEEPALIVE, 0))
		return 0;
	return cm_id_setting(id, CM_DEAD_AFTER, 0);
}

static void cm_keepalive_step(struct cm_id *id, struct cm_peer *peer)
	__must_hold(&id->lock)
{
	struct cm_step silent = { .input = CM_PEER_SILENT, .send_flags = CM_SEND_UNASKED };
	struct cm_probe *probe = &id->policy->probe;
	struct cm_host_view host;
	u32 dead_after;

	lockdep_assert_held(&id->lock);
	cm_pulse_view(peer, &host);
	dead_after = cm_dead_after(id, &host);
	if (dead_after && host.silent_ms >= dead_after && !cm_step(id, &silent))
		return;
	if (!cm_round_goes_on(id, dead_after && host.silent_ms >= CM_SILENT_MS))
		return;

	if (!probe->tries && !probe->has_turn)
		probe->began = probe->due;
	if (host.may_ask) {
		if (!cm_await_turn(id, peer->port))
			return;
		cm_ask(id, peer, &host);
	}
	probe->has_turn = false;
	probe->tries += !probe->watching;
	cm_probe_wait(probe, probe->watching ? CM_PROBE_SLOW_MS :
		      clamp_t(u32, cm_rtt_timeout(&peer->rtt), CM_PROBE_GAP_MS, CM_PROBE_SLOW_MS));
}

static void cm_keepalive_timeout(struct timer_list *timer)
{
	struct cm_id_policy *policy = container_of(timer, struct cm_id_policy, probe.timer);
	struct cm_probe *probe = &policy->probe;
	struct cm_id *id = policy->id;
	struct cm_peer *peer;
	unsigned long flags;
	s32 early;

	spin_lock_irqsave(&id->lock, flags);
	if (cm_can_probe(id) &&
	    (cm_id_setting(id, CM_KEEPALIVE, 0) || probe->verdict == CM_ASKING)) {
		peer = cm_alt_for_messages(id)->peer;
		early = probe->due - cm_now();
		if (early > 0)
			cm_probe_wait(probe, early);
		else if (cm_park_prepare(peer))
			cm_probe_wait(probe, CM_PROBE_GAP_MS);
		else
			cm_keepalive_step(id, peer);
	}
	spin_unlock_irqrestore(&id->lock, flags);
}

/* Gives a held id its struct cm_id_policy, if it has none. Context: Interrupts on. */
int cm_id_prepare_policy(struct cm_id *id, gfp_t gfp)
{
	struct cm_id_policy *policy;

	if (READ_ONCE(id->policy))
		return 0;
	policy = kzalloc(sizeof(*policy), gfp);
	if (!policy)
		return -ENOMEM;
	policy->id = id;
	timer_setup(&policy->probe.timer, cm_keepalive_timeout, 0);

	spin_lock_irq(&id->lock);
	if (!id->policy) {
		WRITE_ONCE(id->policy, policy);
		policy = NULL;
	}
	spin_unlock_irq(&id->lock);
	kfree(policy);
	return 0;
}

/**
 * cm_probe_now - start a round of probes by hand
 * @id: Held.
 *
 * Return: 0; -ENOTCONN; -EOPNOTSUPP for XRC; -EBUSY if max_port_probes is 0; or -ENOMEM.
 */
int cm_probe_now(struct cm_id *id)
{
	int ret = CM_PARAM(max_port_probes) ? cm_id_prepare_policy(id, GFP_KERNEL) : -EBUSY;
	struct cm_probe *probe;

	if (ret)
		return ret;
	spin_lock_irq(&id->lock);
	probe = &id->policy->probe;
	if (cm_can_probe(id)) {
		probe->verdict = CM_ASKING;
		probe->tries = 0;
		probe->watching = false;
		if (!probe->has_turn)
			cm_probe_wait(probe, 0);
	} else {
		ret = cm_is_connected(id) ? -EOPNOTSUPP : -ENOTCONN;
	}
	spin_unlock_irq(&id->lock);
	return ret;
}
