// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What must hold in every world. */
#include "world.h"

#define SETTLED		(CM_IN(IDLE) | CM_IN(DESTROYED) | CM_QUIET)
#define MOST_ROUNDS	32

/* Of the events that end one wait, a consumer gets one. */
static enum ib_cm_event_type kind_of(enum ib_cm_event_type event)
{
	switch (event) {
	case IB_CM_REQ_ERROR:
		return IB_CM_REP_RECEIVED;
	case IB_CM_USER_ESTABLISHED:
	case IB_CM_REP_ERROR:
		return IB_CM_RTU_RECEIVED;
	case IB_CM_DREQ_ERROR:
		return IB_CM_DREP_RECEIVED;
	case IB_CM_LAP_ERROR:
		return IB_CM_APR_RECEIVED;
	case IB_CM_SIDR_REQ_ERROR:
		return IB_CM_SIDR_REP_RECEIVED;
	default:
		return event;
	}
}

void check_event(struct world *world, struct end *end, enum ib_cm_event_type event)
{
	u8 *announced = &world->announced[host_of(id_of(world, end))];
	bool twice;

	if (end->destroyed)
		fail("an event after destroy");

	if (event == IB_CM_LAP_RECEIVED) {
		twice = end->laps_reported & BIT(end->last_lap);
		end->laps_reported |= BIT(end->last_lap);
	} else if (event == IB_CM_REQ_RECEIVED || event == IB_CM_SIDR_REQ_RECEIVED) {
		twice = *announced & BIT(end->remote_id);
		*announced |= BIT(end->remote_id);
	} else {
		twice = end->events & BIT(kind_of(event));
		end->events |= BIT(kind_of(event));
	}
	if (twice)
		fail("an event comes twice");
}

static bool is_connected(const struct end *end)
{
	return cm_state_in(end->state, CM_CONNECTED);
}

/* An end that has sent a probe is about to report a message that is no DREQ. */
void check_probed(const struct world *world, const struct end *end, struct message message,
		  const struct cm_rule *rule)
{
	const struct end *other = &world->ends[end->remote_id - 1];

	if (is_connected(end) && is_connected(other) && other->remote_id == id_of(world, end))
		fail("a probe ends a live connection");
	if (rule->event == IB_CM_REJ_RECEIVED && message.detail)
		fail("the answer to a probe is reported as a rejection");
}

void check_agreement(const struct world *world)
{
	const struct end *end, *other;

	for_each_end(end, world) {
		if (!is_connected(end))
			continue;
		if (!end->remote_id || !end->remote_qpn)
			fail("a connection to nobody");
		other = &world->ends[end->remote_id - 1];
		if (is_connected(other) &&
		    (other->remote_id != id_of(world, end) || other->qpn != end->remote_qpn ||
		     other->passive == end->passive))
			fail("two established ends disagree");
	}
}

/* Consumers answer at once, and each message arrives once. */
static void run_without_faults(struct world *world)
{
	static const enum cm_input answers[] = {
		CM_DEQUEUE, CM_OFFER, CM_CALL_REP, CM_CALL_RTU, CM_CALL_APR, CM_CALL_DREP,
		CM_CALL_SIDR_REP,
	};
	struct message message;
	struct end *end;
	int step, i;

	for (step = 0; step < MOST_ROUNDS * ENDS; step++) {
		for_each_end(end, world)
			for (i = 0; end->state && !end->destroyed && i < ARRAY_SIZE(answers); i++)
				give_input(world, end, answers[i]);
		if (!world->messages)
			return;
		message = world->wire[--world->messages];
		receive(world, message);
	}
	fail("the messages never stop");
}

static bool is_alive(const struct end *end)
{
	return end->state && !cm_state_in(end->state, CM_ENDED);
}

static void time_out(struct world *world, struct end *end)
{
	const struct end *other;

	if (give_input(world, end, CM_TIMEWAIT_OVER))
		return;
	if (!cm_state_resends(end->state) || !give_input(world, end, CM_GIVE_UP))
		fail("an id never settles");

	for_each_end(other, world)
		if (is_alive(other) && other->remote_id == id_of(world, end) &&
		    (!end->remote_id || end->remote_id == id_of(world, other)) &&
		    !cm_state_resends(other->state))
			fail("resending does not mend a loss between live ends");
}

/* The peer is never heard from again. */
void check_silence(struct world world)
{
	struct end *end;

	for_each_end(end, &world) {
		if (!cm_state_resends(end->state))
			continue;
		world.messages = 0;
		give_input(&world, end, CM_GIVE_UP);
		if (cm_state_resends(end->state))
			fail("an id never settles");
	}
}

/* All that is on the wire is lost, and that is the last fault. */
void check_settling(struct world world)
{
	struct end before[ENDS], *end, *unsettled;
	int round;

	world.messages = 0;
	for (round = 0; round < MOST_ROUNDS; round++) {
		memcpy(before, world.ends, sizeof(before));
		for_each_end(end, &world)
			if (cm_state_resends(end->state))
				give_input(&world, end, CM_RESEND);
		run_without_faults(&world);

		unsettled = NULL;
		for_each_end(end, &world)
			if (end->state && (end->destroyed ? end->state != CM_DESTROYED :
					   !cm_state_in(end->state, SETTLED)))
				unsettled = end;
		if (!unsettled)
			return;
		if (!memcmp(before, world.ends, sizeof(before)))
			time_out(&world, unsettled);
	}
	fail("an id never settles");
}
