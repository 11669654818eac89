// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PortInfo and NodeInfo, for adapters and the switch alike. Every link is 4X QDR. */

#include "smp.h"

#define WIDTH_1X_OR_4X		3
#define UP_TO_QDR		7
#define DOWN_IS_POLLING		2
#define ONE_LANE		1
#define LINK_LOCAL_PREFIX	0xfe80000000000000ULL

static void set_state(struct ib_port_info *info, enum ib_port_state state)
{
	info->linkspeed_portstate = UP_TO_QDR << 4 | state;
}

void port_info_set_link(struct ib_port_info *info, bool up)
{
	set_state(info, up ? IB_PORT_INIT : IB_PORT_DOWN);
	info->portphysstate_linkdown = (up ? IB_PORT_PHYS_STATE_LINK_UP :
					     IB_PORT_PHYS_STATE_POLLING) << 4 | DOWN_IS_POLLING;
}

void port_info_init(struct ib_port_info *info)
{
	*info = (struct ib_port_info){
		.gid_prefix = cpu_to_be64(LINK_LOCAL_PREFIX),
		.link_width_enabled = WIDTH_1X_OR_4X,
		.link_width_supported = WIDTH_1X_OR_4X,
		.link_width_active = IB_WIDTH_4X,
		.linkspeedactive_enabled = IB_SPEED_QDR << 4 | UP_TO_QDR,
		.neighbormtu_mastersmsl = IB_MTU_4096 << 4,
		.vlcap_inittype = ONE_LANE << 4,
		.inittypereply_mtucap = IB_MTU_4096,
		.operationalvl_pei_peo_fpi_fpo = ONE_LANE << 4,
		.guid_cap = 1,
	};
	port_info_set_link(info, false);
}

/* A port goes from Init to Armed to Active. One that is told to go down trains anew. */
static bool change_state(struct ib_port_info *info, enum ib_port_state wanted)
{
	enum ib_port_state now = port_info_state(info);

	if (wanted == IB_PORT_DOWN && now != IB_PORT_DOWN)
		set_state(info, IB_PORT_INIT);
	else if (wanted >= IB_PORT_ARMED && wanted <= IB_PORT_ACTIVE && wanted == now + 1)
		set_state(info, wanted);
	else
		return wanted == IB_PORT_NOP || wanted == now;
	return true;
}

/* Returns the answer's status. */
u16 port_info_answer(struct ib_port_info *info, struct ib_smp *smp, u8 arrival_port)
{
	struct ib_port_info *asked = (void *)smp->data;
	u16 status = 0;

	if (smp_sets(smp)) {
		info->mkey = asked->mkey;
		info->gid_prefix = asked->gid_prefix;
		info->lid = asked->lid;
		info->sm_lid = asked->sm_lid;
		info->mkey_lease_period = asked->mkey_lease_period;
		info->mkeyprot_resv_lmc = asked->mkeyprot_resv_lmc;
		info->neighbormtu_mastersmsl = asked->neighbormtu_mastersmsl;
		info->vlstallcnt_hoqlife = asked->vlstallcnt_hoqlife;
		info->clientrereg_resv_subnetto = asked->clientrereg_resv_subnetto &
						  ~CLIENT_REREGISTER;
		info->localphyerrors_overrunerrors = asked->localphyerrors_overrunerrors;
		if (!change_state(info, port_info_state(asked)))
			status = SMP_INVALID;
	}
	memset(smp->data, 0, sizeof(smp->data));
	*asked = *info;
	asked->local_port_num = arrival_port;
	return status;
}

void node_info_answer(struct ib_smp *smp, u8 type, u8 ports, __be64 guid, __be64 port_guid,
		      u8 arrival_port)
{
	*(struct ib_node_info *)smp->data = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 1,
		.node_type = type,
		.num_ports = ports,
		.sys_guid = guid,
		.node_guid = guid,
		.port_guid = port_guid,
		.partition_cap = cpu_to_be16(FABRIC_PKEYS),
		.local_port_num = arrival_port,
	};
}

/* Makes a response of a request. */
void smp_turn_round(struct ib_smp *smp, u16 status)
{
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(status);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status |= IB_SMP_DIRECTION;
}
