/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The words that only the fabric has. */
#ifndef ON_FABRIC_H
#define ON_FABRIC_H

#include "timeline.h"

/* On Ethernet. The client takes the first entry in its port's namespace. */
void use_gids(struct end *client, const union ib_gid *sgid, const union ib_gid *dgid,
	      enum ib_gid_type type);
/* Gives @from's entry for @to's IPv4 address a state such as NUD_FAILED. */
void set_neighbour(struct fabric_port *from, struct fabric_port *to, u8 state);

#define PERMISSIVE_LID 0xffff
/* A timeout code of 128 ms, for exchanges that nobody will answer */
#define SHORT_TIMEOUT 15

/* Makes every wait of the client short, and its timewait too. */
static inline void hurry(struct end *client)
{
	client->path.packet_life_time = 1;
	client->req.remote_cm_response_timeout = SHORT_TIMEOUT;
}

static inline struct end *client_in(u16 pkey, struct fabric_port *from,
				    struct fabric_port *to)
{
	struct end *client = client_of(from, to);

	client->path.pkey = cpu_to_be16(pkey);
	return client;
}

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

#define dlid_in(ah)	rdma_ah_get_dlid(ah)
#define path_dlid(path)	be32_to_cpu(sa_path_get_dlid(path))
#define path_slid(path)	be32_to_cpu(sa_path_get_slid(path))

#endif /* ON_FABRIC_H */
