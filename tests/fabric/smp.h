/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What an adapter's subnet management agent and the switch's have in common. */
#ifndef FABRIC_SMP_H
#define FABRIC_SMP_H

#include "fabric_priv.h"

/* No router reaches the subnet that has a manager. */
#define FABRIC_MANAGED_SUBNET	0x10
#define FABRIC_PKEY_BLOCK	32
/* In PortInfo's clientrereg_resv_subnetto */
#define CLIENT_REREGISTER	0x80

#define SMP_UNSUPPORTED		IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define SMP_INVALID		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

static inline enum ib_port_state port_info_state(const struct ib_port_info *info)
{
	return info->linkspeed_portstate & 0xf;
}

static inline bool smp_sets(const struct ib_smp *smp)
{
	return smp->method == IB_MGMT_METHOD_SET;
}

void port_info_init(struct ib_port_info *info);
void port_info_set_link(struct ib_port_info *info, bool up);
u16 port_info_answer(struct ib_port_info *info, struct ib_smp *smp, u8 arrival_port);
void node_info_answer(struct ib_smp *smp, u8 type, u8 ports, __be64 guid, __be64 port_guid,
		      u8 arrival_port);
void smp_turn_round(struct ib_smp *smp, u16 status);

#endif /* FABRIC_SMP_H */
