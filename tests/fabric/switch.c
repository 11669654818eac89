// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The switch of the subnet that has a manager: its agent, its forwarding tables and its
 * directed routing. All of it is under fabric_mutex.
 */

#include "smp.h"

#define SWITCH_GUID		0x02fab0000000ff00ULL
/* Port 0 is its own. With so few, a multicast mask has one position. */
#define SWITCH_PORTS		((FABRIC_D + 1) * FABRIC_PORTS)
#define UNICAST_LIDS		1024
#define MULTICAST_LIDS		512
#define FIRST_MULTICAST_LID	0xc000
#define NO_PORT			0xff
#define PORT_STATE_CHANGE	BIT(2)
#define TRAP_LINK_STATE		128
#define GENERIC_URGENT_NOTICE	0x81

struct switch_info {
	__be16 linear_cap, random_cap, multicast_cap, linear_top;
	u8 default_ports[3];
	u8 life_time_and_change;
	__be16 lids_per_port, partition_enforcement_cap;
	u8 flags, reserved;
	__be16 multicast_top;
};

static struct {
	struct switch_info info;
	struct ib_port_info ports[SWITCH_PORTS + 1];
	/* What each cable leads to, while its link is up */
	struct fabric_port *peers[SWITCH_PORTS + 1];
	__be16 pkeys[FABRIC_PKEY_BLOCK];
	u8 unicast[UNICAST_LIDS];
	__be16 multicast[MULTICAST_LIDS];
	u32 traps;
} the_switch;

void fabric_switch_init(void)
{
	the_switch.info.linear_cap = cpu_to_be16(UNICAST_LIDS);
	the_switch.info.multicast_cap = cpu_to_be16(MULTICAST_LIDS);
	the_switch.pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	memset(the_switch.unicast, NO_PORT, sizeof(the_switch.unicast));
	for (int i = 0; i <= SWITCH_PORTS; i++)
		port_info_init(&the_switch.ports[i]);
	/* A port 0 that is not enhanced is always active. */
	port_info_set_link(&the_switch.ports[0], true);
	the_switch.ports[0].linkspeed_portstate += IB_PORT_ACTIVE - IB_PORT_INIT;
}

/* An adapter's number is the last byte but one of its GUID. */
static u8 cable_of(const struct fabric_port *port)
{
	return ((be64_to_cpu(port->device->node_guid) >> 8 & 0xff) - 1) * FABRIC_PORTS + port->num;
}

static u8 way_to(u32 lid)
{
	return lid < UNICAST_LIDS && lid <= be16_to_cpu(the_switch.info.linear_top) ?
	       the_switch.unicast[lid] : NO_PORT;
}

/* Has the subnet manager set up the way? The other subnets' switches know every way. */
bool fabric_switch_forwards(const struct fabric_packet *packet, const struct fabric_port *to)
{
	u32 group = packet->dlid - FIRST_MULTICAST_LID;

	if (!fabric_is_managed(to))
		return true;
	if (group < MULTICAST_LIDS)
		return be16_to_cpu(the_switch.multicast[group]) & BIT(cable_of(to));
	return way_to(packet->dlid) == cable_of(to);
}

static void send_smp(u8 number, const struct fabric_packet *packet)
{
	if (number <= SWITCH_PORTS && the_switch.peers[number])
		fabric_receive(the_switch.peers[number], packet, 0);
}

/* It is sent once. The manager's next sweep finds a change whose trap was lost. */
static void send_trap(void)
{
	const struct ib_port_info *own = &the_switch.ports[0];
	struct fabric_packet packet = {
		.slid = be16_to_cpu(own->lid),
		.dlid = be16_to_cpu(own->sm_lid),
		.length = IB_MGMT_MAD_SIZE,
	};
	struct ib_smp *smp = (void *)packet.bytes;
	struct ib_mad_notice_attr *notice = (void *)smp->data;

	ib_init_query_mad(smp);
	smp->method = IB_MGMT_METHOD_TRAP;
	smp->attr_id = IB_SMP_ATTR_NOTICE;
	smp->tid = cpu_to_be64(++the_switch.traps);
	notice->generic_type = GENERIC_URGENT_NOTICE;
	notice->prod_type_lsb = cpu_to_be16(RDMA_NODE_IB_SWITCH);
	notice->trap_num = cpu_to_be16(TRAP_LINK_STATE);
	notice->issuer_lid = own->lid;
	memcpy(notice->details.raw_data.details, &own->lid, sizeof(own->lid));
	send_smp(way_to(packet.dlid), &packet);
}

void fabric_switch_set_link(struct fabric_port *port, bool up)
{
	u8 number = cable_of(port);

	lockdep_assert_held(&fabric_mutex);
	the_switch.peers[number] = up ? port : NULL;
	port_info_set_link(&the_switch.ports[number], up);
	the_switch.info.life_time_and_change |= PORT_STATE_CHANGE;
	send_trap();
}

static u16 answer_switch_info(struct ib_smp *smp)
{
	struct switch_info *info = &the_switch.info, *asked = (void *)smp->data;
	/* Writing a 1 clears it. */
	u8 change = info->life_time_and_change & ~asked->life_time_and_change & PORT_STATE_CHANGE;

	if (smp_sets(smp)) {
		info->linear_top = asked->linear_top;
		info->life_time_and_change = (asked->life_time_and_change & ~PORT_STATE_CHANGE) |
					     change;
	}
	memset(smp->data, 0, sizeof(smp->data));
	*asked = *info;
	return 0;
}

/* One block of a table. The modifier is its number. */
static u16 answer_block(struct ib_smp *smp, void *table, size_t size)
{
	u32 block = be32_to_cpu(smp->attr_mod);

	if (block >= size / sizeof(smp->data))
		return SMP_INVALID;
	if (smp_sets(smp))
		memcpy(table + block * sizeof(smp->data), smp->data, sizeof(smp->data));
	memcpy(smp->data, table + block * sizeof(smp->data), sizeof(smp->data));
	return 0;
}

/* Returns the status of the answer, which it writes over the request's data. */
static u16 answer(struct ib_smp *smp, u8 arrival_port)
{
	__be64 guid = cpu_to_be64(SWITCH_GUID);
	u32 number = be32_to_cpu(smp->attr_mod);

	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO)
		return number > SWITCH_PORTS ? SMP_INVALID :
		       port_info_answer(&the_switch.ports[number], smp, arrival_port);
	if (smp->attr_id == IB_SMP_ATTR_SWITCH_INFO)
		return answer_switch_info(smp);
	if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		return answer_block(smp, the_switch.pkeys, sizeof(the_switch.pkeys));
	if (smp->attr_id == IB_SMP_ATTR_LINEAR_FORWARD_TABLE)
		return answer_block(smp, the_switch.unicast, sizeof(the_switch.unicast));
	if (smp->attr_id == IB_SMP_ATTR_MCAST_FORWARD_TABLE)
		return answer_block(smp, the_switch.multicast, sizeof(the_switch.multicast));

	memset(smp->data, 0, sizeof(smp->data));
	if (smp->attr_id == IB_SMP_ATTR_GUID_INFO && !number)
		memcpy(smp->data, &guid, sizeof(guid));
	else if (smp->attr_id == IB_SMP_ATTR_NODE_INFO && !smp_sets(smp))
		node_info_answer(smp, RDMA_NODE_IB_SWITCH, SWITCH_PORTS, guid, guid, arrival_port);
	else if (smp->attr_id == IB_SMP_ATTR_NODE_DESC && !smp_sets(smp))
		strscpy(smp->data, "software fabric switch");
	else
		return SMP_UNSUPPORTED;
	return 0;
}

static void answer_back(struct fabric_packet *packet, u8 arrival_port)
{
	struct ib_smp *smp = (void *)packet->bytes;

	if (smp->method != IB_MGMT_METHOD_GET && !smp_sets(smp))
		return;
	smp_turn_round(smp, answer(smp, arrival_port));
	swap(packet->slid, packet->dlid);
	send_smp(arrival_port, packet);
}

/* It is the only switch, so it is hop 1 of any route. */
static void route_directed(struct fabric_packet *packet, u8 arrival_port)
{
	struct ib_smp *smp = (void *)packet->bytes;

	packet->slid = be16_to_cpu(IB_LID_PERMISSIVE);
	packet->dlid = packet->slid;
	if (ib_get_smp_direction(smp)) {
		if (smp->hop_ptr-- == 2)
			send_smp(smp->return_path[1], packet);
	} else if (smp->hop_ptr == 1) {
		smp->return_path[1] = arrival_port;
		if (smp->hop_cnt == 1)
			answer_back(packet, arrival_port);
		else
			send_smp(smp->initial_path[++smp->hop_ptr], packet);
	}
}

/* An SMP needs a link, but neither an active port nor a partition. */
void fabric_switch_take_smp(struct fabric_port *from, struct fabric_packet *packet)
{
	u8 arrival_port = cable_of(from);

	lockdep_assert_held(&fabric_mutex);
	if (the_switch.peers[arrival_port] != from)
		return;
	if (packet->hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		route_directed(packet, arrival_port);
	else if (packet->dlid == be16_to_cpu(the_switch.ports[0].lid))
		answer_back(packet, arrival_port);
	else
		send_smp(way_to(packet->dlid), packet);
}
