// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An adapter's subnet management agent. ib_mad does the directed routing around it. */

#include "smp.h"

#define LMC_MASK 7

/* Makes the port what its PortInfo says. */
static void follow_info(struct fabric_port *port)
{
	const struct ib_port_info *info = &to_priv(port)->info;

	port->active = port_info_state(info) == IB_PORT_ACTIVE;
	port->config.lid = be16_to_cpu(info->lid);
	port->config.lmc = info->mkeyprot_resv_lmc & LMC_MASK;
	port->config.gids[0].global.subnet_prefix = info->gid_prefix;
}

/* It keeps its GUID, and has nothing else until a subnet manager comes. */
void fabric_agent_init(struct fabric_port *port)
{
	port->config = (struct fabric_port_config){
		.subnet = FABRIC_MANAGED_SUBNET,
		.gids = { port->config.gids[0] },
		.pkeys = { IB_DEFAULT_PKEY_FULL },
	};
	to_priv(port)->capabilities = IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;
	port_info_init(&to_priv(port)->info);
	port_info_set_link(&to_priv(port)->info, true);
	follow_info(port);
}

/* Under the adapter's lock */
void fabric_agent_query(struct fabric_port *port, struct ib_port_attr *attr)
{
	const struct ib_port_info *info = &to_priv(port)->info;

	attr->subnet_prefix = be64_to_cpu(info->gid_prefix);
	attr->state = port_info_state(info);
	attr->phys_state = info->portphysstate_linkdown >> 4;
	attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
	attr->active_speed = info->linkspeedactive_enabled >> 4;
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 0xf;
	attr->subnet_timeout = info->clientrereg_resv_subnetto;
}

/* Its cable is pulled, or put back. */
void fabric_agent_set_link(struct fabric_port *port, bool up)
{
	struct ib_port_info *info = &to_priv(port)->info;

	scoped_guard(mutex, &fabric_mutex) {
		if (up == (port_info_state(info) != IB_PORT_DOWN))
			return;
		scoped_guard(spinlock_irqsave, lock_of(port->device)) {
			port_info_set_link(info, up);
			follow_info(port);
		}
		fabric_switch_set_link(port, up);
	}
	if (!up)
		fabric_dispatch(port, IB_EVENT_PORT_ERR);
	flush_workqueue(ib_wq);
}

static u16 answer_port_info(struct fabric_port *port, struct ib_smp *smp, u8 arrival_port)
{
	struct ib_port_info *info = &to_priv(port)->info, old = *info;
	bool reregister = smp_sets(smp) && CLIENT_REREGISTER &
			  ((struct ib_port_info *)smp->data)->clientrereg_resv_subnetto;
	bool was_active = port->active;
	u16 status;

	scoped_guard(spinlock_irqsave, lock_of(port->device)) {
		info->cap_mask = cpu_to_be32(to_priv(port)->capabilities);
		status = port_info_answer(info, smp, arrival_port);
		follow_info(port);
	}
	if (info->gid_prefix != old.gid_prefix)
		fabric_dispatch(port, IB_EVENT_GID_CHANGE);
	if (info->lid != old.lid || info->mkeyprot_resv_lmc != old.mkeyprot_resv_lmc)
		fabric_dispatch(port, IB_EVENT_LID_CHANGE);
	if (info->sm_lid != old.sm_lid)
		fabric_dispatch(port, IB_EVENT_SM_CHANGE);
	if (reregister)
		fabric_dispatch(port, IB_EVENT_CLIENT_REREGISTER);
	if (port->active != was_active)
		fabric_dispatch(port, port->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	return status;
}

static u16 answer_pkeys(struct fabric_port *port, struct ib_smp *smp)
{
	__be16 *block = (void *)smp->data;
	u16 *pkeys = port->config.pkeys;
	bool changed = false;

	if (lower_16_bits(be32_to_cpu(smp->attr_mod)))
		return SMP_INVALID;
	scoped_guard(spinlock_irqsave, lock_of(port->device)) {
		for (int i = 0; i < FABRIC_PKEYS && smp_sets(smp); i++) {
			changed |= pkeys[i] != be16_to_cpu(block[i]);
			pkeys[i] = be16_to_cpu(block[i]);
		}
	}
	for (int i = 0; i < FABRIC_PKEY_BLOCK; i++)
		block[i] = i < FABRIC_PKEYS ? cpu_to_be16(pkeys[i]) : 0;
	if (changed)
		fabric_dispatch(port, IB_EVENT_PKEY_CHANGE);
	return 0;
}

/* Returns the status of the answer, which it writes over the request's data. */
static u16 answer(struct fabric_port *port, struct ib_smp *smp)
{
	__be64 port_guid = port->config.gids[0].global.interface_id;
	u32 number = be32_to_cpu(smp->attr_mod) ?: port->num;
	struct ib_device *device = port->device;

	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO)
		return number > FABRIC_PORTS ? SMP_INVALID :
		       answer_port_info(fabric_port(to_adapter(device), number), smp, port->num);
	if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		return answer_pkeys(port, smp);

	memset(smp->data, 0, sizeof(smp->data));
	if (smp->attr_id == IB_SMP_ATTR_GUID_INFO && !smp->attr_mod)
		memcpy(smp->data, &port_guid, sizeof(port_guid));
	else if (smp->attr_id == IB_SMP_ATTR_NODE_INFO && !smp_sets(smp))
		node_info_answer(smp, RDMA_NODE_IB_CA, FABRIC_PORTS, device->node_guid, port_guid,
				 port->num);
	else if (smp->attr_id == IB_SMP_ATTR_NODE_DESC && !smp_sets(smp))
		strscpy(smp->data, dev_name(&device->dev));
	else
		return SMP_UNSUPPORTED;
	return 0;
}

static int process_mad(struct ib_device *device, int flags, u32 num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;
	struct ib_smp *smp = (struct ib_smp *)out;

	/* Responses, traps and SMInfo are for a subnet manager on this port. */
	if ((header->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED &&
	     header->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) ||
	    (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET) ||
	    header->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	fabric_might_sleep();
	*out = *in;
	guard(mutex)(&fabric_mutex);
	smp_turn_round(smp, answer(fabric_port(to_adapter(device), num), smp));
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops fabric_agent_ops = {
	.process_mad = process_mad,
};
