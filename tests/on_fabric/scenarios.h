/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steps that several scenarios share. */
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include "../scene.h"

#define PERMISSIVE_LID 0xffff
/* The values of "message rejected" and "message MRAed" */
enum { ABOUT_REQ, ABOUT_REP, ABOUT_OTHER };

/* A timeout code of 128 ms, for exchanges that nobody will answer */
#define SHORT_TIMEOUT 15

/* Makes every wait of the client short, and its timewait too. */
static inline void hurry(struct end *client)
{
	client->path.packet_life_time = 1;
	client->req.remote_cm_response_timeout = SHORT_TIMEOUT;
}

/*
 * For a REQ that gives the server so little time that no RTU could be relied
 * on to come: the server is established at once, and the client never hears.
 */
static inline struct end *establish_hurried_server(struct end *client,
						   struct end *listener)
{
	struct end *server = request(client, listener)->passive;

	drop_next(server->port, MSG_REP, UINT_MAX);
	must(send_rep(server));
	must(ib_cm_notify(server->id, IB_EVENT_COMM_EST));
	expect_packet(server->port, MSG_REP);
	expect_event(server, IB_CM_USER_ESTABLISHED);
	return server;
}

static inline struct end *client_in(u16 pkey, struct fabric_port *from,
				    struct fabric_port *to)
{
	struct end *client = client_of(from, to);

	client->path.pkey = cpu_to_be16(pkey);
	return client;
}

static inline struct fabric_packet *
check_rej(struct fabric_packet *rej, enum ib_cm_rej_reason reason, int about)
{
	scene_expect_eq("the REJ's reason", get_field(rej, REJ_REASON), reason);
	scene_expect_eq("the message rejected", get_field(rej, REJ_MESSAGE), about);
	return rej;
}

#define expect_rej(from, reason, about) \
	check_rej(expect_packet(from, MSG_REJ), reason, about)

#define expect_rejected(end, why) \
	expect_eq(expect_event(end, IB_CM_REJ_RECEIVED)->param.rej_rcvd.reason, why)

/* Both QPs have failed over, to a path between these ports. */
static inline void migrate(struct connection *c, struct fabric_port *active,
			   struct fabric_port *passive)
{
	must(ib_cm_notify(c->active->id, IB_EVENT_PATH_MIG));
	must(ib_cm_notify(c->passive->id, IB_EVENT_PATH_MIG));
	c->active->port = active;
	c->passive->port = passive;
}

/* A LAP from a connection's active side, as another stack would send it */
static inline struct fabric_packet *
forge_lap(struct connection *c, struct fabric_port *from, struct fabric_port *to)
{
	struct fabric_packet *lap = forge(c->active->port, c->passive->port, MSG_LAP);

	set_field(lap, LAP_LOCAL_ID, get_field(c->rtu, RTU_LOCAL_ID));
	set_field(lap, LAP_REMOTE_ID, get_field(c->rtu, RTU_REMOTE_ID));
	set_field(lap, LAP_REMOTE_QPN, c->passive->rep.qp_num);
	set_field(lap, LAP_REMOTE_CM_TIMEOUT, 24);
	set_field(lap, LAP_LOCAL_LID, lid_of(from));
	set_field(lap, LAP_REMOTE_LID, lid_of(to));
	memcpy(field_at(lap, LAP_LOCAL_GID), gid_of(from), sizeof(union ib_gid));
	memcpy(field_at(lap, LAP_REMOTE_GID), gid_of(to), sizeof(union ib_gid));
	set_field(lap, LAP_FLOW_LABEL, 0xfedcb);
	set_field(lap, LAP_TRAFFIC_CLASS, 0x24);
	set_field(lap, LAP_RATE, IB_RATE_40_GBPS);
	set_field(lap, LAP_SL, 9);
	set_field(lap, LAP_SUBNET_LOCAL, 1);
	set_field(lap, LAP_ACK_TIMEOUT, 19);
	return lap;
}

static inline u32 dlid_in(const struct rdma_ah_attr *ah)
{
	return rdma_ah_get_dlid(ah);
}

static inline u32 path_dlid(struct sa_path_rec *path)
{
	return be32_to_cpu(sa_path_get_dlid(path));
}

static inline u32 path_slid(struct sa_path_rec *path)
{
	return be32_to_cpu(sa_path_get_slid(path));
}

#endif /* SCENARIOS_H */
