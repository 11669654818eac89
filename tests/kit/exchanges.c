// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Plain exchanges, from an idle id to each state. */

#include "kit.h"

static const enum cm_state state_before[CM_STATE_COUNT] = {
	[CM_REQ_RCVD] = CM_REQ_SENT,		[CM_MRA_REQ_SENT] = CM_REQ_RCVD,
	[CM_REP_SENT] = CM_REQ_RCVD,		[CM_MRA_REQ_RCVD] = CM_MRA_REQ_SENT,
	[CM_REP_RCVD] = CM_REP_SENT,		[CM_MRA_REP_SENT] = CM_REP_RCVD,
	[CM_ESTABLISHED] = CM_REP_RCVD,		[CM_MRA_REP_RCVD] = CM_MRA_REP_SENT,
	[CM_LAP_SENT] = CM_ESTABLISHED,		[CM_LAP_RCVD] = CM_LAP_SENT,
	[CM_LAP_IDLE] = CM_LAP_RCVD,		[CM_MRA_LAP_SENT] = CM_LAP_RCVD,
	[CM_DREQ_SENT] = CM_ESTABLISHED,	[CM_MRA_LAP_RCVD] = CM_MRA_LAP_SENT,
	[CM_DREQ_RCVD] = CM_DREQ_SENT,		[CM_TIMEWAIT] = CM_DREQ_RCVD,
	[CM_SIDR_REQ_RCVD] = CM_SIDR_REQ_SENT,
};

static struct fabric_packet *sent(struct connection *c, struct end *end, enum message type)
{
	c->subject = end;
	c->last = kit_expect_packet(end->port, type);
	return c->last;
}

#define SEND(end, call, type) (kit_expect_call(#call, call, 0), sent(c, end, type))

static struct event *hear(struct connection *c, struct end *end, enum ib_cm_event_type type)
{
	struct event *event = kit_expect_event(end, type, patience_ms);

	c->subject = event->end;
	return event;
}

static struct fabric_port *other_port(struct end *end)
{
	return fabric_port(fabric_adapter_of(end->port->device), FABRIC_PORTS + 1 - end->port->num);
}

static void step_to(struct connection *c, enum cm_state state)
{
	struct end *active = c->active, *passive = c->passive;

	switch (state) {
	case CM_LISTEN:
		c->subject = c->listener;
		break;
	case CM_REQ_SENT:
		c->req = SEND(active, send_req(active), MSG_REQ);
		break;
	case CM_SIDR_REQ_SENT:
		c->req = SEND(active, send_sidr_req(active), MSG_SIDR_REQ);
		break;
	case CM_REQ_RCVD:
	case CM_SIDR_REQ_RCVD:
		c->request = hear(c, c->listener, state == CM_REQ_RCVD ? IB_CM_REQ_RECEIVED :
									 IB_CM_SIDR_REQ_RECEIVED);
		c->passive = c->request->end;
		break;
	case CM_MRA_REQ_SENT:
	case CM_MRA_LAP_SENT:
		SEND(passive, ib_send_cm_mra(passive->id, MRA_CODE, NULL, 0), MSG_MRA);
		break;
	case CM_MRA_REP_SENT:
		SEND(active, ib_send_cm_mra(active->id, MRA_CODE, NULL, 0), MSG_MRA);
		break;
	case CM_MRA_REQ_RCVD:
	case CM_MRA_REP_RCVD:
	case CM_MRA_LAP_RCVD:
		hear(c, state == CM_MRA_REP_RCVD ? passive : active, IB_CM_MRA_RECEIVED);
		break;
	case CM_REP_SENT:
		c->rep = SEND(passive, send_rep(passive), MSG_REP);
		break;
	case CM_REP_RCVD:
		c->reply = hear(c, active, IB_CM_REP_RECEIVED);
		break;
	case CM_ESTABLISHED:
		c->rtu = SEND(active, ib_send_cm_rtu(active->id, NULL, 0), MSG_RTU);
		kit_expect_event(passive, IB_CM_RTU_RECEIVED, patience_ms);
		break;
	case CM_LAP_SENT:
		active->alternate = path_between(other_port(active), other_port(passive));
		active->alternate.hop_limit = active->path.hop_limit;
		c->lap = SEND(active, ib_send_cm_lap(active->id, &active->alternate, NULL, 0),
			      MSG_LAP);
		break;
	case CM_LAP_RCVD:
		hear(c, passive, IB_CM_LAP_RECEIVED);
		break;
	case CM_LAP_IDLE:
		c->apr = SEND(passive, ib_send_cm_apr(passive->id, 0, NULL, 0, NULL, 0), MSG_APR);
		hear(c, active, IB_CM_APR_RECEIVED);
		break;
	case CM_DREQ_SENT:
		c->dreq = SEND(active, ib_send_cm_dreq(active->id, NULL, 0), MSG_DREQ);
		break;
	case CM_DREQ_RCVD:
		hear(c, passive, IB_CM_DREQ_RECEIVED);
		break;
	case CM_TIMEWAIT:
		c->drep = SEND(passive, ib_send_cm_drep(passive->id, NULL, 0), MSG_DREP);
		break;
	default:
		c->subject = active;
	}
}

struct connection *kit_advance(struct connection *connection, enum cm_state state)
{
	if (state && !cm_state_in(state, connection->reached)) {
		step_to(kit_advance(connection, state_before[state]), state);
		connection->reached |= BIT(state);
	}
	return connection;
}
EXPORT_SYMBOL_GPL(kit_advance);

struct connection *connection_between(struct end *client, struct end *listener)
{
	struct connection *connection = kit_alloc(sizeof(*connection));

	connection->active = client;
	connection->listener = listener;
	return connection;
}
EXPORT_SYMBOL_GPL(connection_between);

struct connection *kit_reach(enum cm_state state)
{
	struct end *client = client_of(A1, B1);

	return kit_advance(connection_between(client, listener_on(B1)), state);
}
EXPORT_SYMBOL_GPL(kit_reach);

struct fabric_packet *kit_ask(struct end *client, bool lose)
{
	drop_next(client->port, MSG_REQ, lose);
	return kit_advance(connection_between(client, NULL), CM_REQ_SENT)->req;
}
EXPORT_SYMBOL_GPL(kit_ask);

void kit_disconnect(struct connection *c, struct end *closer)
{
	struct end *other = closer == c->active ? c->passive : c->active;

	c->dreq = SEND(closer, ib_send_cm_dreq(closer->id, NULL, 0), MSG_DREQ);
	hear(c, other, IB_CM_DREQ_RECEIVED);
	c->drep = SEND(other, ib_send_cm_drep(other->id, NULL, 0), MSG_DREP);
	hear(c, closer, IB_CM_DREP_RECEIVED);
}
EXPORT_SYMBOL_GPL(kit_disconnect);
