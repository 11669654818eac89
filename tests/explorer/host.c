// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the module does around its decisions, without memory, locks or time. It
 * follows conn/step.c, conn/learn.c, exchange/ and mad/reply.c.
 */
#include "world.h"

#define for_each_end_on(end, world, host)				\
	for (end = (world)->ends + (host) * HOST_ENDS;			\
	     end < (world)->ends + (host) * HOST_ENDS + scenario->ends[host]; end++)

static void send_message(struct world *world, struct message message)
{
	struct message *place = world->wire, *last = place + world->messages;

	while (place < last && memcmp(place, &message, sizeof(message)) < 0)
		place++;
	if (place < last && !memcmp(place, &message, sizeof(message)))
		return;
	if (world->messages++ == WIRE_SIZE)
		fail("the wire is full");
	memmove(place + 1, place, (last - place) * sizeof(message));
	*place = message;
}

static struct message compose(int id, const struct end *end, const struct cm_rule *rule)
{
	struct message message = {
		.type = rule->send, .about = rule->about, .from = id, .to = end->remote_id,
	};

	if (rule->send == CM_MSG_REQ || rule->send == CM_MSG_REP)
		message.detail = end->qpn;
	else if (rule->send == CM_MSG_DREQ)
		message.detail = rule->flags & CM_PROBING ? 0 : end->remote_qpn;
	else if (rule->send == CM_MSG_LAP)
		message.detail = end->laps_sent;
	else if (rule->send == CM_MSG_APR ||
		 (rule->send == CM_MSG_MRA && rule->about == CM_ABOUT_OTHER))
		message.detail = end->last_lap;

	if (rule->send == CM_MSG_REP && rule->flags & CM_PROBING)
		message.about = CM_ABOUT_OTHER;
	if (rule->send == CM_MSG_REJ && end->state == CM_REQ_RCVD)
		message.from = 0;
	if (rule->send == CM_MSG_REJ && rule->reason && rule->reason != CM_REASON_ID_DESTROYED)
		message.why = WHY_TIMEOUT;
	return message;
}

static void apply(struct world *world, struct end *end, const struct cm_rule *rule)
{
	struct message message = compose(id_of(world, end), end, rule);

	if (rule->flags & CM_REPORT && end->state == CM_HELD)
		fail("an event for a request that no consumer has");
	if (rule->send && !cm_state_in(rule->to, CM_QUEUED))
		send_message(world, message);
	if (end->state == CM_HELD && rule->to == CM_IDLE) {
		end->state = CM_DESTROYED;
		end->destroyed = true;
	} else if (rule->to) {
		end->state = rule->to;
	}
	if (cm_state_in(end->state, CM_ENDED | CM_OWNERLESS | CM_OWING_DREP | CM_CUT_RESENDING))
		end->owns_qpn = false;
	if (end->seen_type && (rule->send == CM_MSG_REJ || rule->send == CM_MSG_SIDR_REP))
		end->final_reply = message;
	if (rule->flags & CM_REPORT)
		check_event(world, end, rule->event);
}

bool give_input(struct world *world, struct end *end, enum cm_input input)
{
	const struct cm_rule *rule = cm_decide(end->state, input);
	int id = id_of(world, end);

	if (rule->flags & CM_REFUSE)
		return false;

	if (input == CM_CALL_LAP) {
		end->laps_sent++;
		end->events &= ~(BIT(IB_CM_APR_RECEIVED) | BIT(IB_CM_MRA_RECEIVED));
	} else if (rule->flags & CM_PROBING) {
		end->probed = true;
	} else if (input == CM_CALL_REP) {
		end->qpn = 1 + (id - 1) % HOST_ENDS;
	} else if (input == CM_HOLD) {
		world->announced[host_of(id)] &= ~BIT(end->remote_id);
	} else if (input == CM_OFFER) {
		check_event(world, end, IB_CM_REQ_RECEIVED);
	} else if ((input == CM_CALL_ABANDON && end->state == CM_REQ_RCVD) ||
		   (input == CM_GIVE_UP && cm_state_in(end->state, CM_AWAITING_RTU)) ||
		   input == CM_EXPIRE) {
		/* The peer's next try is a new request. */
		end->seen_type = CM_MSG_NONE;
		world->announced[host_of(id)] &= ~BIT(end->remote_id);
	}
	if (input == CM_CALL_DESTROY || input == CM_CALL_ABANDON) {
		end->destroyed = true;
		end->events = 0;
		end->laps_reported = 0;
	}
	apply(world, end, rule);
	return true;
}

static struct end *unused_end(struct world *world, int host)
{
	struct end *end;

	for_each_end_on(end, world, host)
		if (!end->state)
			return end;
	return NULL;
}

/* A host has one QP for its requests, so the peer sees that QPN again. */
bool start_request(struct world *world, int host, bool queued)
{
	struct end *end = unused_end(world, host), *other;

	if (!end || world->requests[host] == scenario->requests[host])
		return false;
	for_each_end_on(other, world, host)
		if (other->qpn && !cm_state_in(other->state, CM_ENDED | CM_OWNERLESS))
			return false;

	world->requests[host]++;
	end->state = CM_IDLE;
	end->qpn = scenario->request == CM_CALL_REQ;
	end->crossing = scenario->peer_to_peer;
	if (!queued)
		return give_input(world, end, scenario->request);
	return give_input(world, end, end->qpn ? CM_CALL_QUEUE_REQ : CM_CALL_QUEUE_SIDR_REQ);
}

void restart(struct world *world, int host)
{
	struct end *end;

	for_each_end_on(end, world, host)
		if (end->state)
			*end = (struct end){ .state = CM_DESTROYED, .destroyed = true };
	world->announced[host] = 0;
	world->restarts++;
}

static void answer_without_id(struct world *world, struct message message,
			      enum cm_msg_type type, enum why why)
{
	send_message(world, (struct message){
		.type = type, .why = why, .from = message.to, .to = message.from,
		.about = message.type == CM_MSG_REP ? CM_ABOUT_REP : CM_ABOUT_REQ,
		.detail = scenario->probes && why == WHY_OTHER &&
			  (type == CM_MSG_REJ || !message.detail),
	});
}

/* The latest, since a new entry pushes out a retired one. */
static struct end *find_seen(struct world *world, int host, int remote_id)
{
	struct end *end, *found = NULL;

	for_each_end_on(end, world, host)
		if (end->seen_type && end->remote_id == remote_id)
			found = end;
	return found;
}

static bool is_live(const struct end *seen)
{
	return seen && !cm_state_in(seen->state, CM_ENDED | CM_OWING_DREP);
}

static bool answer_copy(struct world *world, int host, struct message message)
{
	struct end *seen = find_seen(world, host, message.from);
	struct message reply;

	if (!seen || is_live(seen) || seen->seen_type != message.type)
		return false;
	reply = seen->final_reply;
	if (message.type == CM_MSG_REQ)
		reply.about = CM_ABOUT_REQ;
	if (reply.type)
		send_message(world, reply);
	return true;
}

/* Its bytes are not those of the handshake's REP, so it is no copy of that. */
static bool is_probe(struct message message)
{
	return message.type == CM_MSG_REP && message.about == CM_ABOUT_OTHER;
}

static void no_connection(struct world *world, int host, struct message message)
{
	if (message.type == CM_MSG_DREQ)
		answer_without_id(world, message, CM_MSG_DREP, WHY_OTHER);
	else if (message.type == CM_MSG_REP &&
		 (is_probe(message) || !answer_copy(world, host, message)))
		answer_without_id(world, message, CM_MSG_REJ, WHY_OTHER);
}

static bool refuse_stale(struct world *world, int host, struct message message)
{
	struct end *end;

	for_each_end_on(end, world, host) {
		if (end->remote_qpn != message.detail ||
		    !(end->owns_qpn || end->state == CM_CLOSING))
			continue;
		give_input(world, end, CM_PEER_FORGOT);
		if (end->state == CM_DESTROYED)
			continue;
		if (cm_state_in(end->state, CM_IN(DREQ_SENT) | CM_OWING_RTU))
			end->owns_qpn = false;
		answer_without_id(world, message, CM_MSG_REJ, WHY_STALE);
		return true;
	}
	return false;
}

static void bind_end(struct world *world, struct end *end, struct message message,
		     enum cm_input input)
{
	const struct cm_rule *rule = cm_decide(end->state, input);

	if (rule->flags & CM_REFUSE)
		return;
	end->remote_id = message.from;
	end->remote_qpn = message.detail;
	end->owns_qpn = message.detail;
	end->seen_type = message.type;
	end->passive = message.type != CM_MSG_REP;
	end->crossing = false;
	apply(world, end, rule);
}

static void receive_request(struct world *world, int host, struct message message)
{
	struct end *end = find_seen(world, host, message.from);

	if (is_live(end)) {
		give_input(world, end, CM_GOT_REQ_AGAIN);
		return;
	}
	if (answer_copy(world, host, message) || refuse_stale(world, host, message))
		return;

	if (!scenario->peer_to_peer) {
		end = unused_end(world, host);
		if (!end)
			return;
		end->state = CM_IDLE;
		bind_end(world, end, message,
			 message.type == CM_MSG_REQ ? CM_GOT_REQ : CM_GOT_SIDR_REQ);
		return;
	}
	for_each_end_on(end, world, host) {
		if (!end->crossing || !cm_state_in(end->state, CM_AWAITING_REP))
			continue;
		/* Host 0 has the smaller GUID. */
		if (!host)
			bind_end(world, end, message, CM_GOT_REQ_CROSSED);
		return;
	}
	answer_without_id(world, message, CM_MSG_REJ, WHY_NO_LISTENER);
}

static enum cm_input classify(struct message message, const struct end *end)
{
	static const u16 reasons[] = {
		[WHY_OTHER] = IB_CM_REJ_CONSUMER_DEFINED,
		[WHY_TIMEOUT] = IB_CM_REJ_TIMEOUT,
		[WHY_STALE] = IB_CM_REJ_STALE_CONN,
		[WHY_NO_LISTENER] = IB_CM_REJ_INVALID_SERVICE_ID,
	};
	enum cm_input input;
	struct ib_mad msg;

	cm_msg_init(&msg, message.type);
	CM_SET(ANY_LOCAL_COMM_ID, &msg, message.from);
	if (message.type == CM_MSG_MRA) {
		CM_SET(MRA_MESSAGE_MRAED, &msg, message.about);
	} else if (message.type == CM_MSG_REJ) {
		CM_SET(REJ_MESSAGE_REJECTED, &msg, message.about);
		CM_SET(REJ_REASON, &msg, message.detail ? IB_CM_REJ_INVALID_COMM_ID :
							  reasons[message.why]);
	}
	input = cm_classify(&msg, end->remote_id, cpu_to_be32(end->remote_id));
	return end->probed ? cm_classify_probed(&msg, input, message.detail) : input;
}

static bool details_match(const struct end *end, struct message message,
			  enum cm_input input)
{
	if (input == CM_GOT_DREQ)
		return message.detail == end->qpn || cm_state_in(end->state, CM_ENDED);
	if (input == CM_GOT_MRA_LAP || input == CM_GOT_APR)
		return !cm_state_in(end->state, CM_AWAITING_APR) ||
		       message.detail == end->laps_sent;
	return !(message.why == WHY_NO_LISTENER && end->crossing &&
		 end->state == CM_REQ_SENT);
}

static void receive_lap(struct world *world, struct end *end, int number)
{
	enum cm_input input = CM_GOT_LAP;

	if (number != end->last_lap && end->laps_got & BIT(number)) {
		const struct cm_rule *rule = cm_decide(end->state, CM_GOT_OLD_LAP);
		struct message apr = compose(id_of(world, end), end, rule);

		apr.detail = number;
		if (rule->send)
			send_message(world, apr);
		return;
	}

	if (number == end->last_lap)
		input = CM_GOT_LAP_AGAIN;
	else if (!end->passive && cm_state_in(end->state, CM_AWAITING_APR))
		input = CM_GOT_LAP_CROSSED;

	if (!(cm_decide(end->state, input)->flags & CM_REFUSE)) {
		end->last_lap = number;
		end->laps_got |= BIT(number);
		give_input(world, end, input);
	}
}

void receive(struct world *world, struct message message)
{
	int host = message.to ? host_of(message.to) : !host_of(message.from);
	const struct cm_rule *rule;
	enum cm_input input;
	struct end *end;

	if (message.type == CM_MSG_REQ || message.type == CM_MSG_SIDR_REQ) {
		receive_request(world, host, message);
		return;
	}
	if (message.why == WHY_TIMEOUT) {
		end = find_seen(world, host, message.from);
		end = is_live(end) ? end : NULL;
	} else {
		end = message.to ? &world->ends[message.to - 1] : NULL;
	}
	input = end && end->state != CM_DESTROYED ? classify(message, end) : CM_GOT_STRAY;
	if (input == CM_GOT_STRAY) {
		if (message.type != CM_MSG_REP || !end || end->state == CM_DESTROYED)
			no_connection(world, host, message);
		return;
	}
	if (!details_match(end, message, input))
		return;

	rule = cm_decide(end->state, input);
	if (end->probed && rule->flags & CM_REPORT && message.type != CM_MSG_DREQ)
		check_probed(world, end, message, rule);
	if (input == CM_GOT_LAP) {
		receive_lap(world, end, message.detail);
	} else if (rule->flags & CM_REFUSE) {
		if (rule->reason == CM_REASON_NO_CONNECTION)
			no_connection(world, host, message);
		else if (rule->reason == CM_REASON_LATE_COPY && !is_probe(message))
			answer_copy(world, host, message);
	} else if (input == CM_GOT_DREQ && !message.detail) {
		answer_without_id(world, message, CM_MSG_DREP, WHY_OTHER);
	} else if (input != CM_GOT_REP) {
		apply(world, end, rule);
	} else if (!is_live(find_seen(world, host, message.from)) &&
		   !refuse_stale(world, host, message)) {
		bind_end(world, end, message, input);
	}
}
