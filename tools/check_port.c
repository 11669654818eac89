// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps that ask whether this host's port can be used: its state, QP1 and P_Key. */
#include <rdma/rdma_netlink.h>

#include "check.h"

#define PHYSICAL_DISABLED	3
/* The RDMA core numbers each port's QP1 with the port in the top byte. */
#define QP1_OF_PORT(port)	((port) << 24 | 1)

static void read_qp_state(const struct nlmsghdr *message, void *state)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, 0)
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_RES_STATE)
			*(int *)state = mnl_attr_get_u8(attr);
}

bool has_qp1_stopped(const struct way *way)
{
	struct mnl_socket *socket = way->verbs ? netlink_open(NETLINK_RDMA) : NULL;
	union {
		struct nlmsghdr header;
		char bytes[64];
	} request = { .bytes = {} };
	int state = IBV_QPS_UNKNOWN;

	if (!socket)
		return false;
	mnl_nlmsg_put_header(&request)->nlmsg_type =
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_DEV_INDEX,
			 ibv_get_device_index(way->verbs->device));
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_PORT_INDEX, way->port.portnum);
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_RES_LQPN,
			 QP1_OF_PORT(way->port.portnum));
	netlink_ask(socket, &request.header, read_qp_state, &state);
	mnl_socket_close(socket);
	return state == IBV_QPS_ERR;
}

void blame_qp1(const struct way *way, json_object *step)
{
	const char *device = shell_word(way->port.ca_name);

	step_fails(step, "qp1_stopped", "QP1 of %s has stopped, so its CM is deaf and silent",
		   port_name(way));
	step_advises(step,
		     "On soft-RoCE one failed send does that: the link was down, the route was gone, or a firewall here drops UDP 4791.");
	step_advises(step,
		     "Mend that, then run `rdma link delete %s` and `rdma link add %s type rxe netdev INTERFACE`. That ends its connections.",
		     device, device);
	step_advises(step, "For an adapter, reload its driver.");
}

static void blame_port(const struct way *way, json_object *step)
{
	const umad_port_t *port = &way->port;

	if (way->infiniband && port->state != IBV_PORT_DOWN) {
		step_fails(step, "port_not_active",
			   "%s has a link, but no subnet manager has made it active",
			   port_name(way));
		step_advises(step, "See `sminfo`. If there is none, run `systemctl start opensm`.");
		return;
	}
	step_fails(step, "port_down", "%s is down", port_name(way));
	if (!way->infiniband)
		step_advises(step,
			     "Run `ip link set %s up`. If `ip link` says NO-CARRIER, check the cable and the switch's port.",
			     shell_word(way->interface.name));
	else if (port->phys_state == PHYSICAL_DISABLED)
		step_advises(step, "It is disabled. Run `ibportstate -C %s -P %d -D 0 %d enable`.",
			     shell_word(port->ca_name), port->portnum, port->portnum);
	else
		step_advises(step, "Check the cable and the switch's port. See `ibstat`.");
}

void check_port(struct way *way, json_object *step)
{
	static const char *const states[] = {
		[IBV_PORT_NOP] = "NOP", [IBV_PORT_DOWN] = "DOWN", [IBV_PORT_INIT] = "INIT",
		[IBV_PORT_ARMED] = "ARMED", [IBV_PORT_ACTIVE] = "ACTIVE",
		[IBV_PORT_ACTIVE_DEFER] = "ACTIVE_DEFER",
	};
	const umad_port_t *port = &way->port;

	set_text(step, "state", states[port->state < COUNT(states) ? port->state : IBV_PORT_NOP]);
	if (way->infiniband)
		set_number(step, "lid", port->base_lid);
	if (port->state != PORT_ACTIVE)
		blame_port(way, step);
	else if (has_qp1_stopped(way))
		blame_qp1(way, step);
	else
		step_passes(step, "%s is active%s", port_name(way),
			    way->infiniband ? cell(", with LID %u", port->base_lid) : "");
}

/* As ib_core does, prefers the partition's full member. Returns -1 for none. */
static int find_partition(const umad_port_t *port, unsigned int pkey)
{
	const unsigned int wanted[] = { pkey | FULL_MEMBER, pkey & PARTITION_MASK };

	for (size_t i = 0; pkey & PARTITION_MASK && i < COUNT(wanted); i++)
		for (unsigned int index = 0; index < port->pkeys_size; index++)
			if (port->pkeys[index] == wanted[i])
				return index;
	return -1;
}

void check_pkey(struct way *way, json_object *step)
{
	unsigned int pkey = (way->by_gid ? options.pkey : way->interface.pkey) ?: DEFAULT_PKEY;
	int index = find_partition(&way->port, pkey);
	const char *others = "";

	way->pkey = index < 0 ? pkey : way->port.pkeys[index];
	set_formatted(step, "pkey", "0x%04x", way->pkey);
	if (options.pkey && (options.pkey ^ pkey) & PARTITION_MASK) {
		step_fails(step, "other_pkey", "the route has P_Key 0x%04x, not 0x%04x", pkey,
			   options.pkey);
		step_advises(step, "The interface chooses the partition, and RoCE has only one.");
	} else if (index < 0) {
		for (unsigned int i = 0; i < way->port.pkeys_size; i++)
			if (way->port.pkeys[i] & PARTITION_MASK)
				others = cell("%s 0x%04x", others, way->port.pkeys[i]);
		step_fails(step, "no_pkey", "%s is not in partition 0x%04x; it has%s",
			   port_name(way), pkey, *others ? others : " none");
		step_advises(step,
			     "Add the port to the partition at the subnet manager, as in OpenSM's partitions.conf.");
	} else {
		set_number(step, "pkey_index", index);
		step_passes(step, "0x%04x, a %s member, at index %d", way->pkey,
			    way->pkey & FULL_MEMBER ? "full" : "limited", index);
	}
}
