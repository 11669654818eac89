// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A test's adapters, and the paths between their ports. */

#include "kit.h"

static struct fabric_adapter *adapters[FABRIC_STANDARD_ADAPTERS];

void plug(unsigned int adapter, const struct fabric_adapter_config *config)
{
	struct fabric_adapter *new = fabric_add_adapter(config);

	if (IS_ERR(new))
		kit_abort("cannot add %s: %pe", config->name, new);
	adapters[adapter] = new;
}
EXPORT_SYMBOL_GPL(plug);

struct fabric_port *plug_with(unsigned int adapter, unsigned int habits)
{
	struct fabric_adapter_config config;

	fabric_standard_config(adapter, &config);
	config.habits = habits;
	plug(adapter, &config);
	return fabric_port(adapters[adapter], 1);
}
EXPORT_SYMBOL_GPL(plug_with);

void unplug(unsigned int adapter)
{
	fabric_remove_adapter(adapters[adapter]);
	adapters[adapter] = NULL;
}
EXPORT_SYMBOL_GPL(unplug);

struct fabric_port *port_of(unsigned int adapter, u32 num)
{
	if (!adapters[adapter])
		plug_with(adapter, 0);
	return fabric_port(adapters[adapter], num);
}
EXPORT_SYMBOL_GPL(port_of);

struct sa_path_rec path_between(struct fabric_port *from, struct fabric_port *to)
{
	bool routed = from->config.subnet != to->config.subnet;
	bool global = routed || from->netdev || rdma_is_grh_required(from->device, from->num) ||
		      rdma_is_grh_required(to->device, to->num);
	struct sa_path_rec path = {
		.rec_type = rdma_cap_opa_ah(from->device, from->num) ?
			    SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.sgid = *gid_of(from),
		.dgid = *gid_of(to),
		.flow_label = cpu_to_be32(PATH_FLOW_LABEL),
		.hop_limit = global ? PATH_HOP_LIMIT : 0,
		.traffic_class = PATH_TRAFFIC_CLASS,
		.reversible = 1,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.sl = PATH_SL,
		.mtu = IB_MTU_2048,
		.rate = IB_RATE_100_GBPS,
		.packet_life_time = PATH_LIFE_TIME,
	};

	if (from->netdev) {
		path.rec_type = SA_PATH_REC_TYPE_ROCE_V2;
		path.roce.route_resolved = true;
		memcpy(path.roce.dmac, to->netdev->dev_addr, ETH_ALEN);
		return path;
	}
	sa_path_set_slid(&path, lid_of(from));
	sa_path_set_dlid(&path, routed ? FABRIC_ROUTER_LID(from->config.subnet) :
					 lid_of(to));
	return path;
}
EXPORT_SYMBOL_GPL(path_between);

void kit_remove_adapters(void)
{
	fabric_remove_all_adapters();
	memset(adapters, 0, sizeof(adapters));
}
